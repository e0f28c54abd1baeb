"""The data, the curve and its bands on one Axes; and the same as residuals."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import evaluate, evaluate_exactly, prediction_interval
from curvewise.views import frame, points
from curvewise.views.style import COLOURS, DARK, MANY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEVEL = 0.95


@dataclass(frozen=True)
class Trace:
    """A fit along a fine grid. The rows of `y` are the curve, its band's ends and, unless it is a
    quantile, those of a new measurement's interval."""

    x: Array
    y: Array
    quantile: float | None

    @classmethod
    def of(cls, data: Measurements, posterior: Posterior) -> Self:
        low, high = posterior.x_axis.forward(data.x[[0, -1]])
        x = posterior.x_axis.back(np.linspace(low, high, 1200))
        x = np.union1d(x, data.x[:: data.x.size // MANY + 1])  # so as to miss no narrow peak
        rows = [
            _curve(posterior, x),
            evaluate(posterior, x, lambda u: posterior.curve(u).central(_LEVEL)),
        ]
        if not (quantile := posterior.quantile):
            rows.append(prediction_interval(posterior, x, None, _LEVEL))
        return cls(x, np.vstack(rows), quantile)


def _curve(posterior: Posterior, x: Array) -> Array:
    return evaluate(posterior, x, lambda u: posterior.curve(u).mean())


def draw_fit(
    ax: "Axes", data: Measurements, traces: list[Trace], result: Result, spans: float = 2
) -> tuple[points.Entries, tuple[Any, Array]]:
    """Returns the experiments' entries, and the (x, y) that a legend must not cover.

    The scale is set by the curves and the ordinary points. Bands and error bars may add `spans`
    times their range at each end, and outliers half of it.
    """
    log, before = result.posterior.y_axis.log, ax.dataLim.intervaly.copy()
    frame.use_log(ax, "x", result.posterior.x_axis.log)
    frame.use_log(ax, "y", log)
    entries = points.draw(ax, data)
    for trace, colour in zip(traces, cycle(COLOURS if data.groups is None else [DARK])):
        _draw_trace(ax, data, trace, colour)
    core = np.concatenate([np.delete(data.y, result.outliers), *(trace.y[0] for trace in traces)])
    limits = frame.reach(core, 0.5, log)
    x, y = _content(data, traces, ((limits[0] <= data.y) & (data.y <= limits[1])).nonzero()[0], log)
    low, high = np.clip([np.nanmin(y), np.nanmax(y)], *frame.reach(core, spans, log))
    ax.dataLim.intervaly = min(before[0], low), max(before[1], high)
    ax.autoscale_view()
    points.mark_outliers(
        ax, data, result.outliers, np.r_[min(limits[0], low), max(limits[1], high)]
    )
    return entries, (points.shown(data, np.r_[x, data.x]), np.r_[y, data.y])


def _content(data: Measurements, traces: list[Trace], near: Indices, log: bool) -> Array:
    """The x and y of the points on the scale, their bars' ends, and the curves and bands."""
    x, y = data.x[near], data.y[near]
    bars = [] if data.sigma is None else [y - data.sigma[near], y + data.sigma[near]]
    found = np.hstack(
        [[x, each] for each in (y, *bars)] + [[t.x, row] for t in traces for row in t.y]
    )
    return found[:, found[1] > 0] if log else found


def _draw_trace(ax: "Axes", data: Measurements, trace: Trace, colour: str) -> None:
    x, quantile = points.shown(data, trace.x), trace.quantile
    label = f"{quantile:g} quantile, 95% band" if quantile else "curve"
    ax.plot(x, trace.y[0], color=colour, lw=1, zorder=3, label=label)
    shade = partial(ax.fill_between, x, color=colour, lw=0)
    shade(*trace.y[1:3], alpha=0.35, label="" if quantile else "95%: true curve")
    if not quantile:
        new = "measurement" if data.groups is None else "experiment"
        shade(*trace.y[3:], alpha=0.13, label=f"95%: new {new}")


def draw_residuals(
    ax: "Axes", data: Measurements, traces: list[Trace], results: tuple[Result, ...]
) -> None:
    """The same picture less the curve, or over it on a log axis. Of several quantiles, the one
    nearest the median is taken. Where the noise varies widely, it is the unit."""
    middle = int(np.argmin([abs((trace.quantile or 0.5) - 0.5) for trace in traces]))
    posterior, grid = results[middle].posterior, traces[middle]
    curve, noise = _curve(posterior, data.x), evaluate_exactly(posterior, grid.x, posterior.noise)
    if posterior.y_axis.log:
        label, zero, unit, grid_unit = "data / curve", 0, curve, grid.y[0]
    elif noise.max() > 8 * noise.min() > 0:
        label, zero, unit, grid_unit = "residual / σ", 1, np.interp(data.x, grid.x, noise), noise
    else:
        label, zero, unit, grid_unit = "residual", 1, np.ones(1), np.ones(1)
    sigma = None if data.sigma is None else data.sigma / unit
    flat = [replace(trace, y=(trace.y - zero * grid.y[0]) / grid_unit) for trace in traces]
    draw_fit(
        ax, replace(data, y=(data.y - zero * curve) / unit, sigma=sigma), flat, results[0], 0.5
    )
    ax.set_ylabel(label)
