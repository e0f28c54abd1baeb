"""Which points a report draws, and in what style."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.dates import date_text
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.queries.surface import sample_rows
from curvewise.views.screen import short
from curvewise.views.style import COLOURS, DARK

_MOST, _MOST_OUTLIERS, _MOST_NAMED = 3000, 10_000, 30
_MARKERS = {"circle": "●", "square": "■", "triangle": "▲", "diamond": "◆", "inverted_triangle": "▼"}


@dataclass(frozen=True)
class Style:
    label: str
    colour: str
    marker: str = "circle"

    @property
    def symbol(self) -> str:
        return _MARKERS[self.marker]


@dataclass(frozen=True)
class Points:
    """The measurements that are drawn."""

    data: Measurements
    outlying: Indices
    styles: list[Style]
    style: Indices
    labels: dict[str, list[str]]  # for the hover

    @classmethod
    def of(cls, data: Measurements, result: Result) -> "Points":
        chosen, (styles, style) = _thinned(data, result), _styles(data)
        some = data.take(chosen)
        unit, places = data.named(chosen)
        labels = {unit: list(map(str, places))}
        if data.dated:
            labels["date"] = list(map(date_text, some.x))
        if some.groups is not None:
            labels["experiment"] = [short(data.group_names[group]) for group in some.groups]
        outlying = np.isin(chosen, result.outliers).nonzero()[0]
        return cls(some, outlying, styles, style[chosen], labels)


def _thinned(data: Measurements, result: Result) -> Indices:
    """A random sample, with the outliers, and with points where x or an experiment has few."""
    count = data.y.size
    if count <= _MOST:
        return np.arange(count)
    odd = result.outliers[sample_rows(result.outliers.size, _MOST_OUTLIERS)]
    parts = [sample_rows(count, _MOST - 500), odd, np.array([data.y.argmin(), data.y.argmax()])]
    if not data.input_names:
        u: Array = result.posterior.x_axis.forward(data.x)
        parts.append(np.searchsorted(u, np.linspace(u[0], u[-1], 400)).clip(max=count - 1))
    if data.groups is not None:
        sizes = np.bincount(data.groups)
        chances = _MOST / 3 / sizes.size / sizes[data.groups]
        parts.append((np.random.default_rng(0).random(count) < chances).nonzero()[0])
    return np.unique(np.concatenate(parts))


def _styles(data: Measurements) -> tuple[list[Style], Indices]:
    """The styles, and each point's. Past what a key can hold, the smallest experiments share one.

    Five markers and six colours give thirty pairs.
    """
    if data.groups is None:
        return [Style("measured", DARK)], np.zeros(data.y.size, np.intp)
    sizes = np.bincount(data.groups)
    named = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_NAMED])
    names = [data.group_names[group] for group in named]
    found = list(map(Style, names, cycle(COLOURS), cycle(_MARKERS)))
    found += [Style(f"{sizes.size - named.size} more", "#999999")] * (sizes.size > named.size)
    places = np.full(sizes.size, named.size)
    places[named] = np.arange(named.size)
    return found, places[data.groups]
