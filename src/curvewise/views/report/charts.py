"""A report's plots, each as the object that Bokeh embeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh import models

from curvewise._types import Array
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.queries.pointwise import curve_and_sd, evaluate_exactly
from curvewise.queries.surface import partial_dependence, ranked_importance
from curvewise.views.report import drawing
from curvewise.views.report.lookup import Lookup
from curvewise.views.report.points import Points
from curvewise.views.screen import short
from curvewise.views.style import BLUE

_MILLISECONDS = 86_400_000  # in a day
_MOST_VECTOR = 4000  # points drawn as SVG, which prints sharply; more go on a canvas
_MOST_EFFECTS = 20


def curve(
    seen: Points, result: Result, lookups: Sequence[Lookup], colours: Sequence[str]
) -> dict[str, Any]:
    """The data and the curves, above the residuals from the first curve, which is `result`'s."""
    data, axis, log = seen.data, result.posterior.x_axis, result.posterior.y_axis.log
    factor = _MILLISECONDS if data.dated else 1
    kind = "datetime" if data.dated else drawing.kind(axis.log)
    name = data.x_label
    top, below = _pair(seen, name, data.y_name, kind, log)
    for lookup, colour in zip(lookups, colours, strict=True):
        x, mean, ends = lookup.outline()
        drawing.curve(top, x * factor, mean, ends, colour)
        if lookup is lookups[0]:
            drawing.curve(below, x * factor, 0 * mean, _residual(ends, mean, log), colour)
    x = data.x * factor
    across = [] if data.sigma_x is None else [x + k * factor * data.sigma_x for k in (-1, 1)]
    mean = curve_and_sd(result.posterior, data.x)[0]
    return _finished(top, below, seen, x, mean, log, _visible(across, x, axis.log))


def agreement(seen: Points, result: Result) -> dict[str, Any]:
    """With several inputs: measured against predicted, above the residuals."""
    data, surface = seen.data, result.posterior
    mean, log = evaluate_exactly(surface, data.x, surface.mean), surface.y_axis.log
    top, below = _pair(
        seen, f"predicted {data.y_name}", f"measured {data.y_name}", drawing.kind(log), log
    )
    ends = [mean.min(), mean.max()]
    top.line(ends, ends, color=BLUE, line_width=1.5)
    below.line(ends, [0, 0], color=BLUE, line_width=1.5)
    return _finished(top, below, seen, mean, mean, log, [])


def effects(data: Measurements, result: Result) -> list[dict[str, Any]]:
    """Each input's effect, in order of importance and on one scale of y."""
    surface = result.posterior
    shares = list(ranked_importance(surface, data).items())[:_MOST_EFFECTS]
    places = [data.input_names.index(name) for name, _ in shares]
    found = [partial_dependence(surface, data.x, place) for place in places]
    bands = [mean + np.outer([-1.96, 1.96], sd) for _, mean, sd in found]
    low, high = np.hstack(bands).min(), np.hstack(bands).max()
    items = []
    for (name, share), place, (x, mean, _), band in zip(shares, places, found, bands, strict=True):
        kind = drawing.kind(surface.input_axes[place].log)
        figure = drawing.frame(
            f"{short(name)} ({share:.0%})", short(data.y_name), kind, "linear", 220
        )
        figure.y_range = models.Range1d(low - (high - low) / 20, high + (high - low) / 20)
        figure.toolbar_location, figure.toolbar.active_drag = None, None
        figure.xaxis.ticker.desired_num_ticks = 4
        if x.size > 2:
            drawing.curve(figure, x, mean, band, BLUE)
        else:
            figure.x_range.range_padding = 0.6
            figure.segment(x, band[0], x, band[1], color=BLUE)
            figure.scatter(x, mean, color=BLUE, size=6)
        items.append(drawing.item(figure))
    return items


def _pair(seen: Points, x: str, y: str, kind: str, log: bool) -> tuple[Any, Any]:
    """A plot, and a panel for residuals that shares its x axis."""
    vector = seen.data.y.size <= _MOST_VECTOR
    top = drawing.frame("", y, kind, drawing.kind(log), 390, vector)
    below = drawing.frame(x, "residual (%)" if log else "residual", kind, "linear", 190, vector)
    top.xaxis.major_label_text_alpha = 0
    below.x_range, below.toolbar_location = top.x_range, None
    below.yaxis.ticker.desired_num_ticks, below.y_range.range_padding = 4, 0.16
    return top, below


def _finished(
    top: Any, below: Any, seen: Points, x: Array, mean: Array, log: bool, across: list[Array]
) -> dict[str, Any]:
    """The pair, with the measurements drawn in both."""
    y, sigma = seen.data.y, seen.data.sigma
    spans = [] if sigma is None else [y - sigma, y + sigma]
    drawing.points(top, seen, x, y, _visible(spans, y, log), across)
    drawing.points(
        below, seen, x, _residual(y, mean, log), [_residual(k, mean, log) for k in spans], []
    )
    return drawing.item(models.Column(children=[top, below], sizing_mode="stretch_width"))


def _residual(y: Array, mean: Array, log: bool) -> Array:
    return 100 * (y / mean - 1) if log else y - mean


def _visible(ends: list[Array], values: Array, log: bool) -> list[Array]:
    """On a log axis, a bar that reaches zero is cut short."""
    return [end.clip(values.min() / 10) for end in ends] if log else ends
