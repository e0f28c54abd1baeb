"""Draws one panel of a picture on a Matplotlib Axes."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from curvewise._types import Array
from curvewise.data.dates import as_dates
from curvewise.views import frame
from curvewise.views.plot_data import BAND, DARK, GREY, INTERVAL, RED, Effect, Markers, Panel

_SHAPES = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D", "inverted_triangle": "v"}
_MANY = 2000  # points: more are pale, drawn as pixels, and have only some of their error bars
_MANY_RINGS = 100  # more are small
_ON_SCALE = 0.5  # how far beyond the other points, as a share of their range, an outlier may be


def draw_panel(ax: Axes, panel: Panel, margin: float, grouped: bool) -> list[Line2D]:
    """Returns a line for each of the panel's markers.

    The scale is set by the curves and the ordinary points. Bands and error bars may add `margin`
    times their range at each end.
    """
    before = ax.dataLim.intervaly.copy()
    frame.use_scales(ax, panel.x_scale, panel.y_scale)
    lines = [_draw_points(ax, panel, markers, grouped) for markers in panel.markers]
    for trace in panel.traces:
        x, quantile = _shown(panel, trace.x), trace.quantile
        label = f"{quantile:g} quantile, 95% band" if quantile else "curve"
        ax.plot(x, trace.y[0], color=trace.colour, lw=1, zorder=3, label=label)
        shade = partial(ax.fill_between, x, color=trace.colour, lw=0)
        shade(*trace.y[1:3], alpha=BAND, label="" if quantile else "95%: true curve")
        if not quantile:
            new = "experiment" if grouped else "measurement"
            shade(*trace.y[3:], alpha=INTERVAL, label=f"95%: new {new}")
    _, y = _content(panel)
    low, high = np.clip([np.nanmin(y), np.nanmax(y)], *panel.y_range(margin))
    ax.dataLim.intervaly = min(before[0], low), max(before[1], high)
    ax.autoscale_view()
    least, most = panel.y_range(_ON_SCALE)
    _mark_outliers(ax, panel, min(least, low), max(most, high))
    return lines


def add_legend(ax: Axes, panel: Panel, size: float | str) -> Legend:
    x, y = np.hstack([_content(panel), [panel.x, panel.y]])
    return frame.legend_clear_of(ax, _shown(panel, x), y, size)


def _content(panel: Panel) -> Array:
    """The x and y of the points on the scale, their bars' ends, and the curves and bands."""
    low, high = panel.y_range(_ON_SCALE)
    near = (low <= panel.y) & (panel.y <= high)
    rows = [panel.y, *([] if panel.y_bars is None else panel.y_bars)]
    parts = [[panel.x[near], row[near]] for row in rows]
    found = np.hstack(parts + [[trace.x, row] for trace in panel.traces for row in trace.y])
    return found[:, found[1] > 0] if panel.y_scale == "log" else found


def _shown(panel: Panel, x: Array) -> Any:
    return as_dates(x) if panel.x_scale == "datetime" else x


def _draw_points(ax: Axes, panel: Panel, markers: Markers, grouped: bool) -> Line2D:
    n, own, colour = panel.y.size, markers.indices, markers.colour
    size = float(np.interp(np.log10(n), [1, 2, 3, 4], [4, 2.6, 1.7, 0.7])) * (1.2 if grouped else 1)
    style: dict[str, Any] = {"color": colour, "ms": size, "mew": 0, "rasterized": n > _MANY}
    style |= {"alpha": 0.35 if n > _MANY else 1, "zorder": 1.8 if colour == GREY else 2}
    x, label = _shown(panel, panel.x[own]), "" if grouped else markers.label
    (line,) = ax.plot(x, panel.y[own], _SHAPES[markers.shape], label=label, **style)
    some = own[:: n // _MANY + 1]
    bars: dict[str, Any] = {"color": colour, "lw": 0.5, "alpha": 0.5, "zorder": 1.5}
    if panel.y_bars is not None:
        ax.vlines(_shown(panel, panel.x[some]), *panel.y_bars[:, some], **bars)
    if panel.x_bars is not None:
        ax.hlines(panel.y[some], *_shown(panel, panel.x_bars[:, some]), **bars)
    return line


def _mark_outliers(ax: Axes, panel: Panel, low: float, high: float) -> None:
    """A ring round each; for one that is not from `low` to `high`, an arrowhead on the frame."""
    x, y = _shown(panel, panel.x[panel.outliers]), panel.y[panel.outliers]
    style: dict[str, Any] = {"color": RED, "mew": 0.7, "rasterized": y.size > _MANY, "zorder": 4}
    if (near := (low <= y) & (y <= high)).any():
        size = 5.5 if y.size < _MANY_RINGS else 2.5
        ax.plot(x[near], y[near], "o", mfc="none", ms=size, label="outlier", **style)
    style |= {"transform": ax.get_xaxis_transform(), "clip_on": False, "ms": 3.5}
    label = "outlier, off the scale"
    for far, edge, marker in ((y > high, 1, "^"), (y < low, 0, "v")):
        if far.any():
            ax.plot(x[far], np.full(far.sum(), edge), marker, label=label, **style)
            label = ""


def draw_effect(ax: Axes, effect: Effect) -> None:
    x, (mean, lower, upper), colour = effect.trace.x, effect.trace.y, effect.trace.colour
    frame.use_scales(ax, effect.x_scale, "linear")
    ax.set_xlabel(effect.x_label, parse_math=False)
    if x.size <= 2:
        ax.errorbar(x, mean, upper - mean, fmt="o", color=colour, ms=4)
        return
    ax.plot(x, mean, color=colour, lw=1)
    ax.fill_between(x, lower, upper, color=colour, alpha=BAND, lw=0)
    style: dict[str, Any] = {"color": DARK, "alpha": 0.4, "transform": ax.get_xaxis_transform()}
    ax.plot(effect.rug, np.full(effect.rug.size, 0.02), "|", ms=5, **style)


def draw_agreement(ax: Axes, panel: Panel, y_name: str) -> Axes:
    """The main panel of several inputs, small and plain, with the measurements along x."""
    (diagonal,), outliers = panel.traces, panel.outliers
    frame.use_scales(ax, panel.y_scale, panel.x_scale)
    ax.plot(panel.y, panel.x, ".", color=DARK, ms=3, mew=0)
    ax.plot(diagonal.y[0], diagonal.x, color=diagonal.colour, lw=1)
    ax.plot(panel.y[outliers], panel.x[outliers], "o", mfc="none", mec=RED, ms=4, mew=0.7)
    ax.set_xlabel(f"measured {y_name}", parse_math=False)
    ax.set_ylabel("predicted")
    return ax
