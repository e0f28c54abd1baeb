"""A picture of the data, the curve and both bands."""

from datetime import UTC
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from curvewise._base import Array, Indices, InputError
from curvewise.data.dates import as_dates
from curvewise.data.measurements import Measurements
from curvewise.methods.interface import Result
from curvewise.queries.pointwise import evaluate, measurement_limits
from curvewise.views import effects
from curvewise.views.style import COLOURS, DARK, MANY, RED
from curvewise.views.summary import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MARKERS = "os^Dvx+"  # seven, so that 42 pairs with the six colours differ
_MOST_NAMED = 28  # experiments in the legend
_LEVEL = 0.95
SIZE = (7, 4.5)  # inches


def draw(ax: "Axes", data: Measurements, result: Result, *others: Result) -> "Axes":
    """`others` are further quantiles of the same data."""
    posterior = result.posterior
    ax.set_xscale("log" if posterior.x_axis.log else "linear")
    ax.set_yscale("log" if posterior.y_axis.log else "linear")
    if data.groups is None:
        _points(ax, data, np.arange(data.x.size), DARK, ".", label="data")
    else:
        experiments = _experiments(ax, data, data.groups)
    if (odd := result.outliers).size:
        x = _shown(data, data.x[odd])
        ax.plot(x, data.y[odd], "o", mfc="none", mec=RED, ms=7, label="outlier")
    for each, colour in zip((result, *others), cycle(COLOURS if data.groups is None else [DARK])):
        _curve(ax, data, each, colour)
    _label_axes(ax, data)
    place: Any = "upper left" if data.x.size > MANY else "best"
    key = ax.legend(frameon=False, fontsize="small", loc=place)
    if data.groups is not None:
        ax.add_artist(key)
        _name_experiments(ax, experiments)
    return ax


def _curve(ax: "Axes", data: Measurements, result: Result, colour: str) -> None:
    posterior = result.posterior
    low, high = posterior.x_axis.forward(data.x[[0, -1]])
    x = posterior.x_axis.back(np.linspace(low, high, 1200))
    band = evaluate(posterior, x, lambda u: posterior.curve(u).central(_LEVEL))
    curve = evaluate(posterior, x, lambda u: posterior.curve(u).mean())
    shown, quantile = _shown(data, x), getattr(posterior, "quantile", None)
    label = f"{quantile:g} quantile, with its 95% band" if quantile else "curve"
    ax.plot(shown, curve, color=colour, lw=1.3, zorder=3, label=label)
    shade = partial(ax.fill_between, shown, color=colour, lw=0)
    shade(*band, alpha=0.4, label="" if quantile else "95% band: the true curve")
    if not quantile:
        new = "measurement" if data.groups is None else "experiment"
        interval = measurement_limits(posterior, x, None, _LEVEL)
        shade(*interval, alpha=0.14, label=f"95% interval: a new {new}")


def _points(
    ax: "Axes", data: Measurements, chosen: Indices, colour: str, marker: str, label: str = ""
) -> "Line2D":
    """Draws these points. Among very many, only an even share get error bars."""
    many = data.x.size > MANY
    size = (1 if many else 4) if marker == "." else (2 if many else 3.5)
    style: dict[str, Any] = {"color": colour, "ms": size, "rasterized": many, "label": label}
    (line,) = ax.plot(_shown(data, data.x[chosen]), data.y[chosen], marker, **style)
    some = chosen[:: data.x.size // MANY + 1]
    x, y = data.x[some], data.y[some]
    bars: dict[str, Any] = {"color": colour, "lw": 0.6, "alpha": 0.5, "zorder": 1.5}
    if data.sigma is not None:
        ax.vlines(_shown(data, x), y - data.sigma[some], y + data.sigma[some], **bars)
    if data.sigma_x is not None:
        ax.hlines(y, *(_shown(data, x + side * data.sigma_x[some]) for side in (-1, 1)), **bars)
    return line


def _experiments(ax: "Axes", data: Measurements, groups: Indices) -> list[tuple["Line2D", str]]:
    """Draws each in its own style. Past what a legend can hold, the smallest share one."""
    counts = np.bincount(groups)
    room = _MOST_NAMED - (counts.size > _MOST_NAMED)
    named = np.sort(np.argsort(-counts, kind="stable")[:room])
    entries = []
    for group, colour, marker in zip(named, cycle(COLOURS), cycle(_MARKERS)):
        line = _points(ax, data, (groups == group).nonzero()[0], colour, marker)
        entries.append((line, short(data.group_names[group])))
    if counts.size > named.size:
        line = _points(ax, data, (~np.isin(groups, named)).nonzero()[0], "0.6", ".")
        line.set_zorder(1.8)
        entries.append((line, f"{counts.size - named.size} others"))
    return entries


def _name_experiments(ax: "Axes", entries: list[tuple["Line2D", str]]) -> None:
    """Names go in afterwards, since a legend would drop "_a" and typeset "$a$"."""
    legend = ax.legend(
        [line for line, _ in entries],
        [""] * len(entries),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="x-small",
        labelspacing=0.25,
        handletextpad=0.2,
        markerscale=1.3,
    )
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, parse_math=False)


def _label_axes(ax: "Axes", data: Measurements) -> None:
    unit = " (UTC)" if data.dated else " (s)" if data.elapsed else ""
    ax.set_xlabel(data.x_name + unit, parse_math=False)
    ax.set_ylabel(data.y_name, parse_math=False)
    if data.dated:
        from matplotlib import dates

        ticks = dates.AutoDateLocator(UTC, minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(ticks)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks, UTC))  # type: ignore[no-untyped-call]


def _shown(data: Measurements, x: Array) -> Any:
    return as_dates(x) if data.dated else x


def check_destination(path: Path) -> None:
    """Fails before a long fit rather than after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps"):
        raise InputError(f"The plot's name must end in .png, .svg, .pdf, .jpg or .eps: {path}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to put the plot in.")


def save(path: Path, data: Measurements, *results: Result) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=SIZE, layout="constrained")
    if data.input_names:
        effects.draw(figure, data, results[0])
    else:
        draw(figure.add_subplot(), data, *results)
    figure.savefig(path, dpi=150)
