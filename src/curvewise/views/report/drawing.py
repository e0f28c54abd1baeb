"""What a report's plots are made of. Users' names enter only as `PlainText` or as column values."""

from typing import Any

import numpy as np
from bokeh import models, plotting
from bokeh.embed import json_item

from curvewise._types import Array
from curvewise.views.frame import reach
from curvewise.views.report.points import Points
from curvewise.views.style import DARK, RED

BAND, INTERVAL = 0.35, 0.12  # opacities


def kind(log: bool) -> str:
    return "log" if log else "linear"


def frame(x: str, y: str, x_kind: str, y_kind: str, height: int, vector: bool = True) -> Any:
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


def curve(figure: Any, x: Array, mean: Array, ends: Array, colour: str) -> None:
    columns = {"x": x, "y": mean} | {f"end{j}": end for j, end in enumerate(ends)}
    source = models.ColumnDataSource(columns)
    for j, opacity in zip(range(0, len(ends), 2), (BAND, INTERVAL), strict=False):
        figure.varea("x", f"end{j}", f"end{j + 1}", source=source, color=colour, alpha=opacity)
    figure.line("x", "y", source=source, color=colour, line_width=1.8, level="annotation")


def points(
    figure: Any, seen: Points, x: Array, y: Array, spans: list[Array], across: list[Array]
) -> None:
    """`spans` and `across` are the ends of the error bars in y and in x, if there are any.

    An outlier that would flatten the rest is drawn nearer, in a triangle.
    """
    size = float(np.clip(24 / y.size**0.28, 2.5, 6)) + (len(seen.styles) > 1)
    log = isinstance(figure.y_scale, models.LogScale)
    shown = y.clip(*reach(np.delete(y, seen.outlying), 2.0, log)) if seen.outlying.size else y
    spans = [np.where(shown == y, end, shown) for end in spans]
    drawn = []
    for j, style in enumerate(seen.styles):
        own = (seen.style == j).nonzero()[0]
        bars = {"color": style.colour, "alpha": 0.45 if y.size < 500 else 0.2}
        if spans:
            figure.segment(x[own], spans[0][own], x[own], spans[1][own], **bars)
        if across:
            figure.segment(across[0][own], shown[own], across[1][own], shown[own], **bars)
        labels = {f"label{k}": [v[i] for i in own] for k, v in enumerate(seen.labels.values())}
        source = models.ColumnDataSource({"x": x[own], "y": shown[own], "true": y[own], **labels})
        look = {"marker": style.marker, "fill_color": style.colour, "line_color": None}
        drawn.append(figure.scatter("x", "y", source=source, size=size, alpha=0.8, **look))
    if (odd := seen.outlying).size:
        ring: Any = {
            "fill_color": None,
            "line_color": RED,
            "line_width": 1.3 if odd.size < 200 else 0.6,
        }
        sides = np.sign(y - shown).astype(int)[odd]
        ring["marker"] = [("circle", "triangle", "inverted_triangle")[side] for side in sides]
        figure.scatter(x[odd], shown[odd], size=size + (6 if odd.size < 200 else 2), **ring)
    tips = [(name, f"@label{k}") for k, name in enumerate(seen.labels)]
    tips += [("x", "@x{%.6g}")] * (not seen.data.dated) + [("y", "@true{%.6g}")]
    formats: Any = {"@x": "printf", "@true": "printf"}
    hover = models.HoverTool(renderers=drawn, tooltips=tips, formatters=formats, visible=False)
    figure.add_tools(hover)


def item(model: Any) -> dict[str, Any]:
    return dict(json_item(model))
