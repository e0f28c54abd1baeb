"""Measurements on an Axes: their markers, error bars and experiments."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.dates import as_dates
from curvewise.data.measurements import Measurements
from curvewise.views.screen import short
from curvewise.views.style import COLOURS, DARK, MANY, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend
    from matplotlib.lines import Line2D

Entries = list[tuple["Line2D", str]]  # for a legend

_MARKERS = "os^Dvx+"  # seven, so that 42 pairs with the six colours differ
_MOST_NAMED = 28  # experiments in the legend


def shown(data: Measurements, x: Array) -> Any:
    return as_dates(x) if data.dated else x


def draw(ax: "Axes", data: Measurements) -> Entries:
    """Each experiment has its own style. Past what a legend can hold, the smallest share one."""
    if data.groups is None:
        _points(ax, data, np.arange(data.x.size), DARK, ".").set_label("data")
        return []
    counts = np.bincount(data.groups)
    room = _MOST_NAMED - (counts.size > _MOST_NAMED)
    named = np.sort(np.argsort(-counts, kind="stable")[:room])
    entries = []
    for group, colour, marker in zip(named, cycle(COLOURS), cycle(_MARKERS)):
        line = _points(ax, data, (data.groups == group).nonzero()[0], colour, marker)
        entries.append((line, short(data.group_names[group])))
    if counts.size > named.size:
        line = _points(ax, data, (~np.isin(data.groups, named)).nonzero()[0], "0.6", ".")
        line.set_zorder(1.8)
        entries.append((line, f"{counts.size - named.size} others"))
    return entries


def _points(ax: "Axes", data: Measurements, chosen: Indices, colour: str, marker: str) -> "Line2D":
    """Draws these points. Among very many, only an even share get error bars."""
    n = data.x.size
    size = float(np.interp(np.log10(n), [1, 2, 3, 4], [4, 2.6, 1.7, 0.7]))
    style: dict[str, Any] = {"color": colour, "rasterized": n > MANY}
    style |= {"ms": size * (2 if marker == "." else 1.2), "mew": 0.6 * (marker in "x+")}
    style["alpha"] = 0.35 if n > MANY else 1
    (line,) = ax.plot(shown(data, data.x[chosen]), data.y[chosen], marker, **style)
    some = chosen[:: n // MANY + 1]
    x, y = data.x[some], data.y[some]
    bars: dict[str, Any] = {"color": colour, "lw": 0.5, "alpha": 0.5, "zorder": 1.5}
    if data.sigma is not None:
        ax.vlines(shown(data, x), y - data.sigma[some], y + data.sigma[some], **bars)
    if data.sigma_x is not None:
        ax.hlines(y, *(shown(data, x + side * data.sigma_x[some]) for side in (-1, 1)), **bars)
    return line


def mark_outliers(ax: "Axes", data: Measurements, outliers: Indices, limits: Array) -> None:
    """A ring round each; for one beyond `limits`, an arrowhead on the frame."""
    x, y = shown(data, data.x[outliers]), data.y[outliers]
    style: dict[str, Any] = {"color": RED, "mew": 0.7, "rasterized": y.size > MANY, "zorder": 4}
    if (near := (limits[0] <= y) & (y <= limits[1])).any():
        size = 5.5 if y.size < 100 else 2.5
        ax.plot(x[near], y[near], "o", mfc="none", ms=size, label="outlier", **style)
    style |= {"transform": ax.get_xaxis_transform(), "clip_on": False, "ms": 3.5}
    label = "outlier, off the scale"
    for far, edge, marker in ((y > limits[1], 1, "^"), (y < limits[0], 0, "v")):
        if far.any():
            ax.plot(x[far], np.full(far.sum(), edge), marker, label=label, **style)
            label = ""


def name_experiments(holder: Any, entries: Entries, **place: Any) -> "Legend":
    """A legend on an Axes or a figure. Names go in afterwards, since it would drop "_a" and
    typeset "$a$"."""
    legend: Legend = holder.legend(
        [line for line, _ in entries],
        [""] * len(entries),
        frameon=False,
        labelspacing=0.25,
        handlelength=1,
        handletextpad=0.3,
        columnspacing=1,
        **place,
    )
    for text, mark, (_, name) in zip(legend.get_texts(), legend.get_lines(), entries, strict=True):
        text.set(text=name, parse_math=False)
        mark.set(markersize=3.5, alpha=1)
    return legend
