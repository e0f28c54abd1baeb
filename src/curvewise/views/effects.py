"""A picture of a fit with several inputs: each input's effect, and predicted against measured."""

import math
from typing import TYPE_CHECKING

import numpy as np

from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import evaluate_exactly
from curvewise.queries.surface import partial_dependence, ranked_importance, sample_rows
from curvewise.views import frame
from curvewise.views.screen import short
from curvewise.views.style import BLUE, DARK, MANY, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 20
_PANEL, _WIDEST = (2.2, 1.8), 7  # inches; the second is a journal's page


def draw(figure: "Figure", data: Measurements, result: Result) -> "Axes":
    """The inputs come in order of importance, on one scale of y. Returns the last panel."""
    surface = result.posterior
    shares = list(ranked_importance(surface, data).items())[:_MOST_PANELS]
    columns = min(math.ceil((len(shares) + 1) ** 0.5) + (len(shares) == 2), 4)
    rows = math.ceil((len(shares) + 1) / columns)
    figure.set_size_inches(min(_PANEL[0] * columns, _WIDEST), min(_PANEL[1] * rows + 0.2, 9))
    figure.suptitle(
        "Each input's effect, averaged over the others, with its 95% band", size=frame.TYPE
    )
    first = None
    for j, (name, share) in enumerate(shares):
        ax = frame.for_print(figure.add_subplot(rows, columns, j + 1, sharey=first))
        first = first or ax
        _draw_effect(ax, data, surface, data.input_names.index(name))
        ax.set_xlabel(f"{short(name)} ({share:.0%})", parse_math=False)
        ax.set_ylabel("" if j % columns else short(data.y_name), parse_math=False)
    last = frame.for_print(figure.add_subplot(rows, columns, len(shares) + 1))
    return draw_agreement(last, data, result)


def _draw_effect(ax: "Axes", data: Measurements, surface: Posterior, along: int) -> None:
    values, mean, sd = partial_dependence(surface, data.x, along)
    frame.use_log(ax, "x", surface.input_axes[along].log)
    if values.size <= 2:
        ax.errorbar(values, mean, 1.96 * sd, fmt="o", color=BLUE, ms=4)
        return
    ax.plot(values, mean, color=BLUE, lw=1)
    ax.fill_between(values, mean - 1.96 * sd, mean + 1.96 * sd, color=BLUE, alpha=0.3, lw=0)
    seen = np.unique(data.x[sample_rows(data.y.size, 300), along])
    rug = {"color": DARK, "alpha": 0.4, "ms": 5, "transform": ax.get_xaxis_transform()}
    ax.plot(seen, np.full(seen.size, 0.02), "|", **rug)  # type: ignore[arg-type]


def draw_agreement(ax: "Axes", data: Measurements, result: Result) -> "Axes":
    surface, rows = result.posterior, sample_rows(data.y.size, MANY)
    measured, predicted = data.y[rows], evaluate_exactly(surface, data.x[rows], surface.mean)
    ax.plot(measured, predicted, ".", color=DARK, ms=3, mew=0)
    ax.plot(*[[predicted.min(), predicted.max()]] * 2, color=BLUE, lw=1)
    if (odd := np.isin(rows, result.outliers)).any():
        ax.plot(measured[odd], predicted[odd], "o", mfc="none", mec=RED, ms=4, mew=0.7)
    frame.use_log(ax, "x", surface.y_axis.log)
    frame.use_log(ax, "y", surface.y_axis.log)
    ax.set_xlabel(f"measured {short(data.y_name)}", parse_math=False)
    ax.set_ylabel("predicted")
    return ax
