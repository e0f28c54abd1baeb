"""A picture of a fit with several inputs: each input's effect, and predicted against measured."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from curvewise.data.measurements import Measurements
from curvewise.inference.surface import Surface
from curvewise.methods.interface import Result
from curvewise.queries.surface import at_points, effect, ranked_importance, sample_rows
from curvewise.views.style import BLUE, DARK, MANY
from curvewise.views.summary import short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 20
_PANEL = (2.7, 2.3)  # inches


def draw(figure: "Figure", data: Measurements, result: Result) -> "Axes":
    """The inputs come in order of importance, on one scale of y. Returns the last panel."""
    surface = cast(Surface, result.posterior)
    shares = list(ranked_importance(surface, data).items())[:_MOST_PANELS]
    columns = math.ceil((len(shares) + 1) ** 0.5) + (len(shares) == 2)
    rows = math.ceil((len(shares) + 1) / columns)
    figure.set_size_inches(_PANEL[0] * columns, _PANEL[1] * rows + 0.3)
    figure.suptitle(
        "Each input's effect, averaged over the others, with its 95% band", size="medium"
    )
    first = None
    for j, (name, share) in enumerate(shares):
        ax = figure.add_subplot(rows, columns, j + 1, sharey=first)
        first = first or ax
        _draw_effect(ax, data, surface, data.input_names.index(name))
        ax.set_xlabel(f"{short(name)} ({share:.0%})", parse_math=False)
        ax.set_ylabel("" if j % columns else short(data.y_name), parse_math=False)
    return draw_agreement(figure.add_subplot(rows, columns, len(shares) + 1), data, result)


def _draw_effect(ax: "Axes", data: Measurements, surface: Surface, along: int) -> None:
    values, mean, sd = effect(surface, data.x, along)
    ax.set_xscale("log" if surface.input_axes[along].log else "linear")
    if values.size <= 2:
        ax.errorbar(values, mean, 1.96 * sd, fmt="o", color=BLUE, ms=4)
        return
    ax.plot(values, mean, color=BLUE, lw=1.3)
    ax.fill_between(values, mean - 1.96 * sd, mean + 1.96 * sd, color=BLUE, alpha=0.3, lw=0)
    seen = np.unique(data.x[sample_rows(data.y.size, 300), along])
    rug = {"color": DARK, "alpha": 0.4, "ms": 5, "transform": ax.get_xaxis_transform()}
    ax.plot(seen, np.full(seen.size, 0.02), "|", **rug)  # type: ignore[arg-type]


def draw_agreement(ax: "Axes", data: Measurements, result: Result) -> "Axes":
    surface, rows = cast(Surface, result.posterior), sample_rows(data.y.size, MANY)
    ax.plot(data.y[rows], at_points(surface, data.x[rows], surface.mean), ".", color=DARK, ms=2.5)
    ax.plot(*[[data.y.min(), data.y.max()]] * 2, color=BLUE, lw=1)
    if surface.y_axis.log:
        ax.loglog()
    ax.set_xlabel(f"measured {short(data.y_name)}", parse_math=False)
    ax.set_ylabel("predicted")
    return ax
