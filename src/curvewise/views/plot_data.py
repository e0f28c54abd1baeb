"""What a picture of a fit shows. Matplotlib (`plot.py`) and Bokeh (`report/charts.py`) draw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle
from typing import Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.distributions import Z95
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import curve_and_intervals, evaluate, evaluate_exactly
from curvewise.queries.surface import in_region, partial_dependence, ranked_importance, sample_rows
from curvewise.views.screen import short

# The colours are Okabe and Ito's, which suit the colour-blind. With the markers they make 30 pairs.
BLUE, RED, DARK, GREY = "#0072b2", "#d55e00", "#333333", "#999999"
_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RED)
_MARKERS = ("circle", "square", "triangle", "diamond", "inverted_triangle")
BAND, INTERVAL = 0.35, 0.13  # opacities

_EVEN, _AT_DATA = 1000, 1000  # a curve is drawn through so many even x, and so many of the data's
_UNEVEN = 8  # the ratio of the greatest noise to the least, beyond which it is the residuals' unit
_MOST_EFFECTS, _MOST_IN_RUG = 20, 300
# More than `_MOST_POINTS` may be thinned to a random sample, points evenly spread along x, points
# shared equally among the experiments, and outliers.
_MOST_POINTS, _SAMPLED, _SPREAD, _SHARED, _MOST_OUTLIERS = 3000, 2500, 400, 1000, 10_000


@dataclass(frozen=True)
class Markers:
    """Points that are drawn alike: one experiment's, or all."""

    indices: Indices
    label: str
    colour: str
    shape: str = "circle"


@dataclass(frozen=True)
class Trace:
    x: Array
    y: Array  # rows: a curve; then any credible band's ends; then any prediction interval's
    colour: str = BLUE
    quantile: float | None = None


@dataclass(frozen=True)
class Panel:
    """Points and curves on one pair of axes. A scale is "linear", "log" or "datetime", in days."""

    x: Array
    y: Array
    x_bars: Array | None  # the error bars' ends, shape (2, n)
    y_bars: Array | None
    markers: list[Markers]
    outliers: Indices
    traces: list[Trace]
    x_label: str
    y_label: str
    x_scale: str
    y_scale: str

    def y_range(self, margin: float) -> Array:
        """That of the curves and all but the outliers, with `margin` times it added at each end."""
        y = np.concatenate([np.delete(self.y, self.outliers), *(t.y[0] for t in self.traces)])
        log, ends = self.y_scale == "log", np.array([np.nanmin(y), np.nanmax(y)])
        low, high = np.log(ends) if log else ends
        ends = np.array([low - margin * (high - low), high + margin * (high - low)])
        return np.exp(np.clip(ends, -700, 700)) if log else ends


@dataclass(frozen=True)
class Effect:
    """The partial dependence of the fit on one input. One of two values has only those two x."""

    trace: Trace
    rug: Array  # some of the values that were measured
    x_label: str
    x_scale: str


@dataclass(frozen=True)
class PlotData:
    """Each part is worked out when it is first asked for."""

    data: Measurements
    results: Sequence[Result]  # several are quantiles of the same data
    drawn: Indices  # which of the points

    @classmethod
    def of(cls, data: Measurements, results: Sequence[Result], *, thin: bool = False) -> Self:
        """Many points of several inputs are always thinned, since each is costly to predict."""
        thinned = (thin or data.input_names) and data.y.size > _MOST_POINTS
        drawn = _thinned(data, results[0]) if thinned else np.arange(data.y.size)
        if data.input_names:  # there is no prediction at a wild input
            drawn = drawn[in_region(results[0].posterior, data.x[drawn])]
        return cls(data, results, drawn)

    @cached_property
    def main(self) -> Panel:
        """The data and the curves; or with several inputs, measured against predicted."""
        data, posterior = self.data.take(self.drawn), self.results[0].posterior
        y_scale: str = posterior.y_axis.transform.name
        if data.input_names:
            x, x_scale = evaluate_exactly(posterior, data.x, posterior.mean), y_scale
            ends = np.array([x.min(), x.max()])
            traces = [Trace(ends, ends[None])]
            labels = f"predicted {data.y_name}", f"measured {data.y_name}"
        else:
            x, x_scale = data.x, "log" if posterior.x_axis.log else "linear"
            x_scale = "datetime" if data.dated else x_scale
            colours = cycle(_COLOURS if data.groups is None else [DARK])
            traces = [_trace(result.posterior, x, next(colours)) for result in self.results]
            labels = data.x_label, data.y_name
        bars = _bars(x, data.sigma_x), _bars(data.y, data.sigma)
        markers = _markers(self.data, self.drawn)
        outliers = np.isin(self.drawn, self.results[0].outliers).nonzero()[0]
        return Panel(x, data.y, *bars, markers, outliers, traces, *labels, x_scale, y_scale)

    @property
    def reference(self) -> int:
        """Which curve the residuals are from: of several quantiles, that nearest the median."""
        return int(np.argmin([abs((trace.quantile or 0.5) - 0.5) for trace in self.main.traces]))

    @cached_property
    def residuals(self) -> Panel:
        """The main panel less the curve, or over it on a log axis."""
        main, posterior = self.main, self.results[self.reference].posterior
        grid, curve = main.traces[self.reference].x, main.traces[self.reference].y[0]
        fitted, noise = main.x, np.ones(1)
        if not self.data.input_names:
            fitted = evaluate(posterior, main.x, posterior.mean)
            noise = evaluate_exactly(posterior, grid, posterior.noise)
        log, uneven = main.y_scale == "log", noise.max() > _UNEVEN * noise.min() > 0

        def relative(x: Array, y: Array, fitted: Array) -> Array:
            if log:
                return y / fitted
            return (y - fitted) / (np.interp(x, grid, noise) if uneven else 1)

        return replace(
            main,
            y=relative(main.x, main.y, fitted),
            y_bars=None if main.y_bars is None else relative(main.x, main.y_bars, fitted),
            traces=[
                replace(t, y=relative(t.x, t.y, np.interp(t.x, grid, curve))) for t in main.traces
            ],
            y_label="data / curve" if log else "residual / σ" if uneven else "residual",
        )

    @cached_property
    def effects(self) -> list[Effect]:
        """Of several inputs, in order of importance."""
        data, surface, found = self.data, self.results[0].posterior, []
        for name, share in list(ranked_importance(surface, data).items())[:_MOST_EFFECTS]:
            j = data.input_names.index(name)
            x, mean, sd = partial_dependence(surface, data.x, j)
            trace = Trace(x, mean + np.outer([0, -Z95, Z95], sd))
            rug = np.unique(data.x[sample_rows(data.y.size, _MOST_IN_RUG), j])
            scale = surface.input_axes[j].transform.name
            found.append(Effect(trace, rug, f"{short(name)} ({share:.0%})", scale))
        return found


def _trace(posterior: Posterior, data_x: Array, colour: str) -> Trace:
    """The curve on a grid that misses no narrow peak and no jump."""
    axis, form = posterior.x_axis, posterior.form
    low, high = axis.forward(data_x[[0, -1]])
    u = np.r_[np.linspace(low, high, _EVEN), form.detail_grid(parts=2), form.corners(-1)]
    x = np.union1d(axis.back(u.clip(low, high)), data_x[:: data_x.size // _AT_DATA + 1])
    rows = evaluate_exactly(posterior, x, partial(curve_and_intervals, posterior))
    return Trace(x, np.delete(rows, 1, axis=0), colour, posterior.quantile)


def _bars(values: Array, sds: Array | None) -> Array | None:
    return None if sds is None else np.stack([values - sds, values + sds])


def _markers(data: Measurements, drawn: Indices) -> list[Markers]:
    """Each experiment has its own colour and shape. When those run out, the smallest share grey."""
    if data.groups is None:
        return [Markers(np.arange(drawn.size), "data", DARK)]
    sizes, groups = np.bincount(data.groups), data.groups[drawn]
    named = np.sort(np.argsort(-sizes, kind="stable")[: len(_COLOURS) * len(_MARKERS)])
    found = [
        Markers((groups == group).nonzero()[0], data.group_names[group], colour, shape)
        for group, colour, shape in zip(named, cycle(_COLOURS), cycle(_MARKERS))
    ]
    if rest := sizes.size - named.size:
        found.append(Markers((~np.isin(groups, named)).nonzero()[0], f"{rest} more", GREY))
    return found


def _thinned(data: Measurements, result: Result) -> Indices:
    count = data.y.size
    outliers = result.outliers[sample_rows(result.outliers.size, _MOST_OUTLIERS)]
    parts = [sample_rows(count, _SAMPLED), outliers, np.array([data.y.argmin(), data.y.argmax()])]
    if not data.input_names:
        u = result.posterior.x_axis.forward(data.x)
        parts.append(np.searchsorted(u, np.linspace(u[0], u[-1], _SPREAD)).clip(max=count - 1))
    if data.groups is not None:
        sizes = np.bincount(data.groups)
        probabilities = _SHARED / sizes.size / sizes[data.groups]
        parts.append((np.random.default_rng(0).random(count) < probabilities).nonzero()[0])
    return np.unique(np.concatenate(parts))
