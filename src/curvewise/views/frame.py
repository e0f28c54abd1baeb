"""The type, scales, ticks and legend of a Matplotlib Axes.

Matplotlib's own log ticks collide at a journal's width, and its "best" legend covers bands.
"""

import math
from datetime import UTC
from functools import partial
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from curvewise._types import Array

TYPE, SMALL_TYPE = 8, 6.5  # points
_FEW_DECADES = 2.5  # a log axis with fewer has ticks between the powers of ten
_PLAIN = (5e-4, 1e5)  # one within these is labelled without exponents
_CORNERS: tuple[Any, ...] = ("upper right", "upper left", "lower right", "lower left")
_TIGHT: dict[str, Any] = {"labelspacing": 0.25, "handlelength": 1.2, "handletextpad": 0.5}
_TIGHT |= {"columnspacing": 1, "borderpad": 0.2}
_GAP = 0.08  # inches, from a legend to the frame and to the data
_MOST_STRETCH = 2.5  # of the y axis, to make room for a legend
_WELL_OUTSIDE = 1.15  # times the frame's height


def for_print(ax: Axes) -> Axes:
    """Type and rules for a journal, set on this Axes and not in the user's rcParams."""
    ax.tick_params(which="both", labelsize=TYPE - 1, direction="in", width=0.5)
    ax.tick_params(length=3)
    ax.spines[:].set_linewidth(0.6)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(TYPE)
        axis.get_offset_text().set_fontsize(TYPE - 1)
    ax.title.set_fontsize(TYPE)
    return ax


def use_scales(ax: Axes, x_scale: str, y_scale: str) -> None:
    ax.set(xscale="linear" if x_scale == "datetime" else x_scale, yscale=y_scale)
    for axis, scale in ((ax.xaxis, x_scale), (ax.yaxis, y_scale)):
        if scale == "log":
            axis.set_major_locator(_LogTicks())
            axis.set_major_formatter(labels := _LogLabels(useMathText=True))
            labels.set_powerlimits((-3, 4))
            axis.set_minor_formatter(ticker.NullFormatter())
        elif scale == "datetime":
            ticks = dates.AutoDateLocator(UTC, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set_major_locator(ticks)
            axis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC))  # type: ignore[no-untyped-call]


def _decades(low: float, high: float) -> float:
    return abs(math.log10(high) - math.log10(low)) if min(low, high) > 0 else math.inf


class _LogTicks(ticker.LogLocator):
    """Round numbers within a decade; then 1, 2, 5; then 1, 3; then powers of ten."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        decades = _decades(vmin, vmax)
        room = self.axis.get_tick_space() if self.axis else 6
        if decades < 1:
            even = ticker.MaxNLocator(min(max(room - 2, 3), 5), steps=[1, 2, 5, 10])
            return [value for value in even.tick_values(vmin, vmax) if value > 0]
        if decades < _FEW_DECADES:
            steps = (1, 2, 5) if 3 * decades < min(room, 6) else (1, 3)
            return ticker.LogLocator(subs=steps, numticks=9).tick_values(vmin, vmax)
        return ticker.LogLocator(numticks=min(max(room - 1, 3), 8)).tick_values(vmin, vmax)


class _LogLabels(ticker.ScalarFormatter):
    """Within a decade, those of a linear axis; otherwise plain numbers where all are short."""

    axis: Any

    def __call__(self, x: float, pos: int | None = None) -> str:
        if _decades(*(ends := self.axis.get_view_interval())) < 1:
            return super().__call__(x, pos)
        if all(_PLAIN[0] < end < _PLAIN[1] for end in ends):
            return f"{x:g}"
        digit, power = f"{x:.0e}".split("e")
        return "$" + (digit + r"{\times}") * (digit != "1") + f"10^{{{int(power)}}}$"

    def get_offset(self) -> str:
        return super().get_offset() if _decades(*self.axis.get_view_interval()) < 1 else ""


def legend_clear_of(ax: Axes, x: Any, y: Array, size: float | str) -> Legend:
    """A legend where there is most room. The y axis grows until it covers none of (x, y)."""
    to_frame = ax.transData + ax.transAxes.inverted()
    numbers = ax.convert_xunits(x)  # type: ignore[no-untyped-call]
    across, up = to_frame.transform(np.column_stack([numbers, y])).T
    legend = partial(ax.legend, frameon=False, fontsize=size, **_TIGHT)
    stretches = {}
    for columns in (1, 2):
        key = legend(loc="upper right", ncols=columns)
        width, height = (np.add(key.get_window_extent().size, _GAP * ax.figure.dpi)) / ax.bbox.size
        free = max(1 - height, 1 / _MOST_STRETCH)
        for corner in _CORNERS if columns == 1 or width < 1 else ():
            beside = (across < width) if "left" in corner else (across > 1 - width)
            toward = up if "upper" in corner else 1 - up
            stretches[columns, corner] = _stretch(toward[beside], free)
    columns, corner = min(stretches, key=stretches.__getitem__)
    if (factor := min(stretches[columns, corner], _MOST_STRETCH)) > 1:
        edge = to_frame.inverted().transform([0.5, factor if "upper" in corner else 1 - factor])
        ax.update_datalim([edge], updatex=False)
        ax.autoscale_view()
    key = legend(loc=corner, ncols=columns)
    for mark in key.get_lines():
        mark.set(alpha=1, markersize=max(mark.get_markersize(), 3))
    return key


def _stretch(heights: Array, free: float) -> float:
    """How much a frame of height 1 must grow to hold these in its `free` part. Those that even then
    lie well outside it do not count."""
    heights = np.sort(np.r_[free, heights[heights > free]])
    in_view = np.r_[heights[1:] < _WELL_OUTSIDE * heights[:-1] / free, False]
    return float(heights[in_view.argmin()] / free)
