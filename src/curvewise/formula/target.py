"""The curve that a formula must stay close to, and the measure of closeness."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements, ShapeName
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import curve_and_sd, evaluate_exactly

_EVEN, _MOST_SITES = 301, 1500
_FINER = 8


@dataclass(frozen=True)
class Target:
    """The curve and its sd at even steps and at the data's own x."""

    x: Array
    curve: Array
    sd: Array
    groups: tuple[Indices, ...]  # of x, in each of which the rms must hold
    tolerance: float
    shape: ShapeName | None = None  # that the formula must obey

    @classmethod
    def of(cls, posterior: Posterior, data: Measurements, tolerance: float) -> "Target":
        rows = np.linspace(0, data.x.size - 1, min(data.x.size, _MOST_SITES)).astype(int)
        sites = data.x[rows]
        spacings = (np.linspace, np.geomspace)[: 1 + posterior.x_axis.log]
        steps = [spacing(sites[0], sites[-1], _EVEN) for spacing in spacings]
        edges = posterior.form.corners(continuity=-1)
        edges = posterior.x_axis.back(edges[:: edges.size // 600 + 1]).clip(sites[0], sites[-1])
        x = np.unique(np.concatenate([*steps, edges, sites, sites[1:] / 2 + sites[:-1] / 2]))
        groups = (np.arange(x.size), *map(x.searchsorted, steps))
        shape = data.shape or ("positive" if _is_positive(posterior, x) else None)
        return cls(x, *curve_and_scale(posterior, x), groups, tolerance, shape)

    @classmethod
    def measured(cls, posterior: Posterior, data: Measurements) -> "Target":
        """The points themselves, with their noise."""
        noise = posterior.noise(posterior.x_axis.forward(data.x)) * posterior.y_axis.transform.run(
            data.y
        )
        return cls(data.x, data.y, noise, (), 1.0)

    @cached_property
    def finer(self) -> Array:
        """x, with more places between each two."""
        return np.interp(np.arange(0, self.x.size - 0.99, 1 / _FINER), range(self.x.size), self.x)

    def distance(self, values: Array) -> tuple[float, float]:
        """The rms and the largest distance in sds. The rms is the worst of any group's: for
        one input, even steps on each axis, and all x, which lean to where the data are."""
        with np.errstate(all="ignore"):
            squares = np.square((values - self.curve) / self.sd)
            if not np.isfinite(squares.sum()):
                return np.inf, np.inf
        rms = max(squares[group].mean() for group in self.groups) ** 0.5
        return float(rms), float(squares.max() ** 0.5)

    def excess(self, values: Array) -> float:
        """At most 1 if these values are within the tolerance. A little is kept in hand, for the
        x that lie between those checked."""
        rms, largest = self.distance(values)
        return max(rms / 0.97, largest / 2.8) / self.tolerance


def _is_positive(posterior: Posterior, x: Array) -> bool:
    """Whether the y axis is log, or a curve of no fixed form has a band above zero."""
    if posterior.y_axis.log or posterior.form.is_fixed:
        return posterior.y_axis.log
    return bool(
        evaluate_exactly(posterior, x, lambda u: posterior.curve(u).central(0.95)).min() > 0
    )


def curve_and_scale(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """The curve, and its sd held above the rounding of a printed formula."""
    return above_rounding(posterior, *curve_and_sd(posterior, x))


def above_rounding(posterior: Posterior, curve: Array, sd: Array) -> tuple[Array, Array]:
    rounding = 1e-12 * (np.abs(curve) if posterior.y_axis.log else np.abs(curve).max())
    return curve, np.maximum(sd, rounding + 1e-300)
