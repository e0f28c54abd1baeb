"""Draws a report's plots with Bokeh. Users' names enter only as `PlainText` or as column values."""

from typing import Any

import numpy as np
from bokeh import models, plotting
from bokeh.embed import json_item

from curvewise._types import Array
from curvewise.data.dates import date_text
from curvewise.views.plot_data import BAND, DARK, INTERVAL, RED, Panel, PlotData, Trace
from curvewise.views.screen import short

_MILLISECONDS = 86_400_000  # in a day
_MOST_VECTOR = 4000  # points drawn as SVG, which prints sharply; more go on a canvas
_MANY_BARS, _MANY_RINGS = 500, 200  # more are drawn lightly
_ON_SCALE = 2  # how far beyond the other points, in multiples of their range, an outlier may be


def main(plot: PlotData) -> Any:
    """The main panel above the residuals, as the object that Bokeh embeds."""
    data = plot.data.take(plot.drawn)
    unit, numbers = plot.data.named(plot.drawn)
    tips = {unit: list(map(str, numbers))}
    if data.dated:
        tips["date"] = list(map(date_text, data.x))
    if data.groups is not None:
        tips["experiment"] = [short(data.group_names[group]) for group in data.groups]
    top, below = _panel(plot.main, 390, tips), _panel(plot.residuals, 190, tips)
    top.xaxis.update(axis_label=None, major_label_text_alpha=0)
    below.x_range, below.toolbar_location = top.x_range, None
    below.yaxis.ticker.desired_num_ticks, below.y_range.range_padding = 4, 0.16
    return json_item(models.Column(children=[top, below], sizing_mode="stretch_width"))


def effects(plot: PlotData) -> list[Any]:
    """Each input's effect, on one scale of y."""
    every = np.hstack([effect.trace.y for effect in plot.effects])
    margin, items = np.ptp(every) / 20, []
    for effect in plot.effects:
        figure = _figure(effect.x_label, short(plot.data.y_name), effect.x_scale, "linear", 220)
        figure.y_range = models.Range1d(every.min() - margin, every.max() + margin)
        figure.toolbar_location, figure.toolbar.active_drag = None, None
        figure.xaxis.ticker.desired_num_ticks = 4
        x, (mean, lower, upper) = effect.trace.x, effect.trace.y
        if x.size > 2:
            _draw_trace(figure, x, effect.trace)
        else:
            figure.x_range.range_padding = 0.6
            figure.segment(x, lower, x, upper, color=effect.trace.colour)
            figure.scatter(x, mean, color=effect.trace.colour, size=6)
        items.append(json_item(figure))
    return items


def _panel(panel: Panel, height: int, tips: dict[str, list[str]]) -> Any:
    """`tips` are what the pointer shows of each point, besides x and y."""
    figure = _figure(panel.x_label, panel.y_label, panel.x_scale, panel.y_scale, height)
    if panel.y.size > _MOST_VECTOR:
        figure.output_backend = "canvas"
    dated = panel.x_scale == "datetime"
    factor = _MILLISECONDS if dated else 1
    for trace in panel.traces:
        _draw_trace(figure, factor * trace.x, trace)
    drawn = _draw_points(figure, panel, factor, tips)
    lines = [(name, f"@label{k}") for k, name in enumerate(tips)]
    lines += [("x", "@x{%.6g}")] * (not dated) + [("y", "@true{%.6g}")]
    formats: Any = {"@x": "printf", "@true": "printf"}
    hover = models.HoverTool(renderers=drawn, tooltips=lines, formatters=formats, visible=False)
    figure.add_tools(hover)
    return figure


def _figure(x_label: str, y_label: str, x_scale: str, y_scale: str, height: int) -> Any:
    options: dict[str, Any] = {"x_axis_type": x_scale, "y_axis_type": y_scale, "height": height}
    options |= {"tools": "box_zoom,pan,wheel_zoom,reset", "toolbar_location": "above"}
    options |= {"output_backend": "svg", "sizing_mode": "stretch_width"}
    figure: Any = plotting.figure(**options, min_border_left=60, min_border_right=14)
    figure.toolbar.logo, figure.toolbar.active_drag = None, figure.tools[0]
    figure.x_range.range_padding, figure.y_range.range_padding = 0.04, 0.08
    figure.grid.grid_line_color, figure.outline_line_color = "#eef0f2", None
    for axis, name in ((figure.xaxis[0], x_label), (figure.yaxis[0], y_label)):
        axis.axis_label = models.PlainText(text=" ".join(name.split())) if name else None
        axis.update(axis_label_text_font_style="normal", axis_label_text_font_size="14px")
        axis.update(axis_label_text_color=DARK, major_label_text_font_size="12px")
        axis.update(axis_line_color="#8a9199", major_tick_line_color="#8a9199", major_tick_in=0)
        axis.minor_tick_line_color = "#c5cad0" if isinstance(axis, models.LogAxis) else None
    if x_scale == "datetime":
        figure.xaxis.formatter = _date_ticks()
    return figure


def _date_ticks() -> Any:
    """What the ticks leave out, such as the year or the day, stands under the first of them."""
    ticks: Any = models.DatetimeTickFormatter
    clock = dict.fromkeys(("minutes", "hourmin", "hours"), "%H:%M")
    clock |= dict.fromkeys(("seconds", "minsec"), "%H:%M:%S")
    clock |= {"milliseconds": "%H:%M:%S.%3N", "microseconds": "%S.%f"}
    rest = dict.fromkeys(clock, "%d %b %Y") | {"days": "%Y", "months": "", "years": ""}
    return ticks(**clock, days="%d %b", months="%b %Y", context=ticks(**rest))


def _draw_trace(figure: Any, x: Array, trace: Trace) -> None:
    source = models.ColumnDataSource({"x": x} | {f"y{j}": row for j, row in enumerate(trace.y)})
    for j, alpha in zip(range(1, len(trace.y), 2), (BAND, INTERVAL), strict=False):
        figure.varea("x", f"y{j}", f"y{j + 1}", source=source, color=trace.colour, alpha=alpha)
    figure.line("x", "y0", source=source, color=trace.colour, line_width=1.8, level="annotation")


def _draw_points(figure: Any, panel: Panel, factor: int, tips: dict[str, list[str]]) -> list[Any]:
    """An outlier that would flatten the rest is drawn nearer, in a triangle."""
    x, y = factor * panel.x, panel.y.clip(*panel.y_range(_ON_SCALE))
    size = float(np.clip(24 / y.size**0.28, 2.5, 6)) + (len(panel.markers) > 1)
    bars = []
    if panel.y_bars is not None:
        lower, upper = np.where(y == panel.y, _visible(panel.y_bars, panel.y, panel.y_scale), y)
        bars.append(np.stack([x, lower, x, upper]))
    if panel.x_bars is not None:
        left, right = _visible(factor * panel.x_bars, x, panel.x_scale)
        bars.append(np.stack([left, y, right, y]))
    drawn = []
    for markers in panel.markers:
        own, alpha = markers.indices, 0.45 if y.size < _MANY_BARS else 0.2
        for ends in bars:
            figure.segment(*ends[:, own], color=markers.colour, alpha=alpha)
        labels = {f"label{k}": [texts[i] for i in own] for k, texts in enumerate(tips.values())}
        source = models.ColumnDataSource({"x": x[own], "y": y[own], "true": panel.y[own], **labels})
        look = {"marker": markers.shape, "fill_color": markers.colour, "line_color": None}
        drawn.append(figure.scatter("x", "y", source=source, size=size, alpha=0.8, **look))
    if (odd := panel.outliers).size:
        sides = np.sign(panel.y - y).astype(int)[odd]
        shapes = [("circle", "triangle", "inverted_triangle")[side] for side in sides]
        gap, width = (6, 1.3) if odd.size < _MANY_RINGS else (2, 0.6)
        ring = {"fill_color": None, "line_color": RED, "line_width": width}
        figure.scatter(x[odd], y[odd], marker=shapes, size=size + gap, **ring)
    return drawn


def _visible(ends: Array, values: Array, scale: str) -> Array:
    """On a log axis, a bar that reaches zero is cut short."""
    return ends.clip(values.min() / 10) if scale == "log" else ends
