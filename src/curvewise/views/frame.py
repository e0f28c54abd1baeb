"""An Axes' scales, type and limits."""

from datetime import UTC
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from curvewise._types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

TYPE, SMALL_TYPE = 8, 6.5  # points
_CORNERS: tuple[Any, ...] = ("upper right", "upper left", "lower right", "lower left")
_TIGHT: dict[str, Any] = {"labelspacing": 0.25, "handlelength": 1.2, "handletextpad": 0.5}
_TIGHT |= {"columnspacing": 1, "borderpad": 0.2}
_GAP = 0.08  # inches, from a legend to the frame and to the data


def for_print(ax: "Axes") -> "Axes":
    """Type and rules for a journal, set on this Axes and not in the user's rcParams."""
    ax.tick_params(which="both", labelsize=TYPE - 1, direction="in", width=0.5)
    ax.tick_params(length=3)
    ax.spines[:].set_linewidth(0.6)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(TYPE)
        axis.get_offset_text().set_fontsize(TYPE - 1)
    ax.title.set_fontsize(TYPE)
    return ax


def use_log(ax: "Axes", name: Literal["x", "y"], log: bool) -> None:
    from curvewise.views.ticks import use_log_ticks

    ax.set(**{f"{name}scale": "log" if log else "linear"})
    if log:
        use_log_ticks(getattr(ax, f"{name}axis"))


def use_dates(ax: "Axes") -> None:
    from matplotlib import dates

    ticks = dates.AutoDateLocator(UTC, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_locator(ticks)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC))  # type: ignore[no-untyped-call]


def reach(values: Array, spans: float, log: bool) -> Array:
    """The range of `values`, with this many times its length added at each end."""
    low, high = np.log([values.min(), values.max()]) if log else (values.min(), values.max())
    ends = np.array([low - spans * (high - low), high + spans * (high - low)])
    return np.exp(np.clip(ends, -700, 700)) if log else ends


def add_key(ax: "Axes", size: float | str, x: Any, y: Array) -> "Legend":
    """A legend where there is most room. The y axis grows until it covers none of (x, y)."""
    to_frame = ax.transData + ax.transAxes.inverted()
    numbers = ax.convert_xunits(x)  # type: ignore[no-untyped-call]
    across, up = to_frame.transform(np.column_stack([numbers, y])).T
    legend = partial(ax.legend, frameon=False, fontsize=size, **_TIGHT)
    stretches = {}
    for columns in (1, 2):
        key = legend(loc="upper right", ncols=columns)
        width, height = (np.add(key.get_window_extent().size, _GAP * ax.figure.dpi)) / ax.bbox.size
        free = max(1 - height, 0.4)
        for corner in _CORNERS if columns == 1 or width < 1 else ():
            beside = (across < width) if "left" in corner else (across > 1 - width)
            toward = up if "upper" in corner else 1 - up
            stretches[columns, corner] = _stretch(toward[beside], free)
    columns, corner = min(stretches, key=stretches.__getitem__)
    if (factor := min(stretches[columns, corner], 2.5)) > 1:
        edge = to_frame.inverted().transform([0.5, factor if "upper" in corner else 1 - factor])
        ax.update_datalim([edge], updatex=False)
        ax.autoscale_view()
    key = legend(loc=corner, ncols=columns)
    for mark in key.get_lines():
        mark.set(alpha=1, markersize=max(mark.get_markersize(), 4))
    return key


def _stretch(heights: Array, free: float) -> float:
    """How much a frame of height 1 must grow to hold these in its `free` part. Those that even then
    lie well outside it do not count."""
    heights = np.sort(np.r_[free, heights[heights > free]])
    in_view = np.r_[heights[1:] < 1.15 * heights[:-1] / free, False]
    return float(heights[in_view.argmin()] / free)
