"""A report's table of values, worked out exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from curvewise._types import Array
from curvewise.data.dates import as_datetime, date_text
from curvewise.data.measurements import Measurements
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import curve_and_intervals, evaluate_exactly
from curvewise.views.table import as_csv

_ROWS, _SHOWN = 400, 12  # at most
_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)
_FIGURES = ("standard error", "band low", "band high", "interval low", "interval high")


@dataclass(frozen=True)
class Values:
    csv: bytes
    count: int
    header: list[str]
    excerpt: list[list[str]]


def of(data: Measurements, posteriors: Sequence[Posterior]) -> Values:
    """At round values of x; with several inputs, at the points of `data`."""
    if data.input_names:
        x = data.x[np.argsort(data.rows)]
        header, inputs = list(data.input_names), x.tolist()
        few = np.arange(min(len(x), _SHOWN // 2))
    else:
        log = posteriors[0].x_axis.log
        rough = _round_numbers(data, log, _SHOWN)
        x = np.union1d(_round_numbers(data, log, _ROWS), np.r_[rough, data.x[[0, -1]]])
        header = [data.x_label]
        inputs = [[as_datetime(each) if data.dated else each] for each in x.tolist()]
        few = np.searchsorted(x, rough)
    every = [evaluate_exactly(each, x, partial(curve_and_intervals, each)) for each in posteriors]
    full, brief = list(header), list(header)
    for posterior, rows in zip(posteriors, every, strict=True):
        quantile = posterior.quantile
        tag = f" ({quantile:g} quantile)" if quantile else ""
        full += [name + tag for name in (f"fitted {data.y_name}", *_FIGURES)[: len(rows)]]
        brief += [f"{quantile:g} quantile" if quantile else data.y_name, "standard error"]
    lines = [a + b for a, b in zip(inputs, np.vstack(every).T.tolist(), strict=True)]
    digits, excerpt = 6 if data.input_names else 15, []
    for j in few:
        given = [date_text(x[j])] if data.dated else [f"{each:.{digits}g}" for each in inputs[j]]
        excerpt.append(given + [text for rows in every for text in _rounded(*rows[:2, j])])
    return Values(as_csv([full, *lines]), len(lines), brief, excerpt)


def _round_numbers(data: Measurements, log: bool, most: int) -> Array:
    """Up to about `most` round values of x within the data's range."""
    low, high = data.x[[0, -1]]
    if log and (decades := math.log10(high / low)) > 1:
        per_decade = max(int(most / decades), 1)
        step, digits = math.ceil(decades / most) / per_decade, 0 if per_decade < 10 else 2
        powers = np.arange(math.floor(math.log10(low)), math.log10(high) + 1, step)
        x = np.unique([float(f"{10**power:.{digits}e}") for power in powers])
    else:
        step = _round_step((high - low) / most, data.dated)
        x = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
        x = x if data.dated else np.array([float(f"{each:.15g}") for each in x])
    return x[(low <= x) & (x <= high)]


def _round_step(least: float, dated: bool) -> float:
    if dated and least < 1:
        seconds = least * 86400
        steps = _SECONDS if seconds > 1 else [_round_step(seconds, False)]
        return next(step for step in steps if step >= seconds) / 86400
    power = 10.0 ** math.floor(math.log10(least))
    return next(k * power for k in (1, 2, 5, 10) if k * power >= least)


def _rounded(value: float, sd: float) -> list[str]:
    """The sd to two digits, and the value to the same place."""
    if not (0 < sd < math.inf and math.isfinite(value)):
        return [f"{value:.6g}", f"{sd:.2g}"]
    places = 1 - math.floor(math.log10(sd))
    if -4 < places < 8:
        return [f"{round(number, places):.{max(places, 0)}f}" for number in (value, sd)]
    digits = places + math.floor(math.log10(abs(value) or sd))
    return [f"{value:.{min(max(digits, 0), 15)}e}", f"{sd:.1e}"]
