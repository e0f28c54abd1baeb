"""A report's plots, made with Bokeh. Users' names enter only as `PlainText` or as column values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from bokeh import models, plotting
from bokeh.embed import json_item

from curvewise._base import Array, Indices
from curvewise.data.dates import date_text
from curvewise.data.measurements import Measurements
from curvewise.inference.surface import Surface
from curvewise.methods.interface import Result
from curvewise.queries.surface import at_points, effect, ranked_importance
from curvewise.views.report import points
from curvewise.views.report.lookup import Lookup
from curvewise.views.style import BLUE, DARK, RED
from curvewise.views.summary import short

_MILLISECONDS = 86_400_000  # in a day
_MOST_VECTOR = 4000  # points drawn as SVG, which prints sharply; more go on a canvas
_MOST_EFFECTS = 20
BAND, INTERVAL = 0.35, 0.12  # opacities


@dataclass(frozen=True)
class Points:
    """The measurements that are drawn."""

    data: Measurements
    outlying: Indices
    styles: list[points.Style]
    style: Indices
    labels: dict[str, list[Any]]  # for the hover

    @classmethod
    def of(cls, data: Measurements, result: Result, unit: str, lines: Indices) -> "Points":
        chosen, (styles, style) = points.thinned(data, result), points.styles(data)
        some = data.take(chosen)
        labels: dict[str, list[Any]] = {unit: list(map(str, lines[chosen].tolist()))}
        if data.dated:
            labels["date"] = list(map(date_text, some.x))
        if some.groups is not None:
            labels["experiment"] = [short(data.group_names[group]) for group in some.groups]
        outlying = np.isin(chosen, result.outliers).nonzero()[0]
        return cls(some, outlying, styles, style[chosen], labels)


def curve(
    seen: Points, result: Result, lookups: Sequence[Lookup], colours: Sequence[str]
) -> dict[str, Any]:
    """The data and the curves, above the residuals from the first curve, which is `result`'s."""
    data, axis, log = seen.data, result.posterior.x_axis, result.posterior.y_axis.log
    factor = _MILLISECONDS if data.dated else 1
    kind, vector = "datetime" if data.dated else _kind(axis.log), data.y.size <= _MOST_VECTOR
    name = data.x_name + (" (UTC)" if data.dated else " (s)" if data.elapsed else "")
    top = _figure("", data.y_name, kind, _kind(log), 400, vector)
    below = _figure(name, "residual (%)" if log else "residual", kind, "linear", 190, vector)
    below.x_range, below.toolbar_location = top.x_range, None
    below.yaxis.ticker.desired_num_ticks = 4

    def residual(y: Array, mean: Array) -> Array:
        return 100 * (y / mean - 1) if log else y - mean

    for lookup, colour in zip(lookups, colours, strict=True):
        u = lookup.places()
        x, mean, ends = axis.back(u) * factor, lookup.value(u)[0], lookup.limits(u)
        _curve(top, x, mean, ends, colour)
        if lookup is lookups[0]:
            _curve(below, x, 0 * mean, residual(ends, mean), colour)
    x, mean = data.x * factor, lookups[0].value(axis.forward(data.x))[0]
    spans = [] if data.sigma is None else [data.y - data.sigma, data.y + data.sigma]
    across = [] if data.sigma_x is None else [x + k * factor * data.sigma_x for k in (-1, 1)]
    if axis.log and across:
        across[0] = across[0].clip(x.min() / 10)
    _points(below, seen, x, residual(data.y, mean), [residual(y, mean) for y in spans], [])
    _points(top, seen, x, data.y, [y.clip(data.y.min() / 10) if log else y for y in spans], across)
    return _item(models.Column(children=[top, below], sizing_mode="stretch_width"))


def agreement(seen: Points, result: Result) -> dict[str, Any]:
    """With several inputs: measured against predicted, above the residuals."""
    data, surface = seen.data, cast(Surface, result.posterior)
    mean, log = at_points(surface, data.x, surface.mean), surface.y_axis.log
    kinds, vector = (_kind(log), _kind(log)), data.y.size <= _MOST_VECTOR
    top = _figure("", f"measured {data.y_name}", *kinds, 380, vector)
    names = f"predicted {data.y_name}", "residual (%)" if log else "residual"
    below = _figure(*names, kinds[0], "linear", 190, vector)
    below.x_range, below.toolbar_location = top.x_range, None
    ends = [mean.min(), mean.max()]
    top.line(ends, ends, color=BLUE, line_width=1.5)
    below.line(ends, [0, 0], color=BLUE, line_width=1.5)
    spans = [] if data.sigma is None else [data.y - data.sigma, data.y + data.sigma]
    _points(top, seen, mean, data.y, [y.clip(data.y.min() / 10) if log else y for y in spans], [])
    off = [100 * (y / mean - 1) if log else y - mean for y in (data.y, *spans)]
    _points(below, seen, mean, off[0], off[1:], [])
    return _item(models.Column(children=[top, below], sizing_mode="stretch_width"))


def effects(data: Measurements, result: Result) -> list[dict[str, Any]]:
    """Each input's effect, in order of importance and on one scale of y."""
    surface = cast(Surface, result.posterior)
    shares = list(ranked_importance(surface, data).items())[:_MOST_EFFECTS]
    places = [data.input_names.index(name) for name, _ in shares]
    found = [effect(surface, data.x, place) for place in places]
    bands = [mean + np.outer([-1.96, 1.96], sd) for _, mean, sd in found]
    low, high = np.hstack(bands).min(), np.hstack(bands).max()
    items = []
    for (name, share), place, (x, mean, _), band in zip(shares, places, found, bands, strict=True):
        kind = _kind(surface.input_axes[place].log)
        figure = _figure(f"{short(name)} ({share:.0%})", short(data.y_name), kind, "linear", 220)
        figure.y_range = models.Range1d(low - (high - low) / 20, high + (high - low) / 20)
        figure.toolbar_location, figure.toolbar.active_drag = None, None
        figure.xaxis.ticker.desired_num_ticks = 4
        if x.size > 2:
            _curve(figure, x, mean, band, BLUE)
        else:
            figure.x_range.range_padding = 0.6
            figure.segment(x, band[0], x, band[1], color=BLUE)
            figure.scatter(x, mean, color=BLUE, size=6)
        items.append(_item(figure))
    return items


def _kind(log: bool) -> str:
    return "log" if log else "linear"


def _figure(x: str, y: str, x_kind: str, y_kind: str, height: int, vector: bool = True) -> Any:
    options: dict[str, Any] = {"x_axis_type": x_kind, "y_axis_type": y_kind, "height": height}
    options |= {"tools": "box_zoom,pan,wheel_zoom,reset", "toolbar_location": "above"}
    options |= {"output_backend": "svg" if vector else "canvas", "sizing_mode": "stretch_width"}
    figure: Any = plotting.figure(**options, min_border_left=60, min_border_right=14)
    figure.toolbar.logo, figure.toolbar.active_drag = None, figure.tools[0]
    figure.x_range.range_padding, figure.y_range.range_padding = 0.04, 0.08
    figure.grid.grid_line_color, figure.outline_line_color = "#eef0f2", None
    for axis, name in ((figure.xaxis[0], x), (figure.yaxis[0], y)):
        axis.axis_label = models.PlainText(text=" ".join(name.split())) if name else None
        axis.update(axis_label_text_font_style="normal", axis_label_text_font_size="14px")
        axis.update(axis_label_text_color=DARK, major_label_text_font_size="12px")
        axis.update(axis_line_color="#8a9199", major_tick_line_color="#8a9199", major_tick_in=0)
        axis.minor_tick_line_color = "#c5cad0" if isinstance(axis, models.LogAxis) else None
    if x_kind == "datetime":
        days = {"days": "%d %b", "months": "%b %Y", "hours": "%H:%M", "minutes": "%H:%M"}
        figure.xaxis.formatter = models.DatetimeTickFormatter(**cast(Any, days))
    return figure


def _curve(figure: Any, x: Array, mean: Array, ends: Array, colour: str) -> None:
    known = np.isfinite(mean) & np.isfinite(ends).all(axis=0)
    columns = {"x": x, "y": mean} | {f"end{j}": end for j, end in enumerate(ends)}
    source = models.ColumnDataSource({name: column[known] for name, column in columns.items()})
    for j, opacity in zip(range(0, len(ends), 2), (BAND, INTERVAL), strict=False):
        figure.varea("x", f"end{j}", f"end{j + 1}", source=source, color=colour, alpha=opacity)
    figure.line("x", "y", source=source, color=colour, line_width=1.8, level="annotation")


def _points(
    figure: Any, seen: Points, x: Array, y: Array, spans: list[Array], across: list[Array]
) -> None:
    """`spans` and `across` are the ends of the error bars in y and in x, if there are any."""
    size = float(np.clip(24 / y.size**0.28, 2.5, 6)) + (len(seen.styles) > 1)
    drawn = []
    for j, style in enumerate(seen.styles):
        own = (seen.style == j).nonzero()[0]
        bars = {"color": style.colour, "alpha": 0.45 if y.size < 500 else 0.2}
        if spans:
            figure.segment(x[own], spans[0][own], x[own], spans[1][own], **bars)
        if across:
            figure.segment(across[0][own], y[own], across[1][own], y[own], **bars)
        labels = {f"label{k}": [v[i] for i in own] for k, v in enumerate(seen.labels.values())}
        source = models.ColumnDataSource({"x": x[own], "y": y[own], **labels})
        look = {"marker": style.marker, "fill_color": style.colour, "line_color": None}
        drawn.append(figure.scatter("x", "y", source=source, size=size, alpha=0.8, **look))
    if (odd := seen.outlying).size:
        ring = {"fill_color": None, "line_color": RED, "line_width": 1.3 if odd.size < 200 else 0.6}
        figure.scatter(x[odd], y[odd], size=size + (6 if odd.size < 200 else 2), **ring)
    tips = [(name, f"@label{k}") for k, name in enumerate(seen.labels)]
    tips += [("x", "@x{%.6g}")] * (not seen.data.dated) + [("y", "@y{%.6g}")]
    formats: Any = {"@x": "printf", "@y": "printf"}
    hover = models.HoverTool(renderers=drawn, tooltips=tips, formatters=formats, visible=False)
    figure.add_tools(hover)


def _item(model: Any) -> dict[str, Any]:
    return dict(json_item(model))
