"""The curve that a formula must stay close to, and the measure of closeness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements, ShapeName
from curvewise.posterior.interface import Posterior
from curvewise.queries.pointwise import curve_and_sd, evaluate_exactly

_EVEN, _MOST_SITES, _MOST_STEPS = 301, 1500, 600  # x checked: evenly, at the data, at draws' jumps
LARGEST = 3  # tolerances: the distance allowed at any one x
_AIMED_RMS, _AIMED_LARGEST = 0.97, 2.8  # a little is kept in hand, for the x between those checked
_BATCH = 1000  # points of several inputs. Another size rounds otherwise, and changes long formulas.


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
    def of(cls, posterior: Posterior, data: Measurements, tolerance: float) -> Self:
        rows = np.linspace(0, data.x.size - 1, min(data.x.size, _MOST_SITES)).astype(int)
        sites = data.x[rows]
        spacings = (np.linspace, np.geomspace)[: 1 + posterior.x_axis.log]
        steps = [spacing(sites[0], sites[-1], _EVEN) for spacing in spacings]
        edges = posterior.form.corners(continuity=-1)
        edges = posterior.x_axis.back(edges[:: edges.size // _MOST_STEPS + 1]).clip(
            sites[0], sites[-1]
        )
        x = np.unique(np.concatenate([*steps, edges, sites, sites[1:] / 2 + sites[:-1] / 2]))
        groups = (np.arange(x.size), *map(x.searchsorted, steps))
        shape = data.shape or ("positive" if _is_positive(posterior, x) else None)
        return cls(x, *curve_and_scale(posterior, x), groups, tolerance, shape)

    @classmethod
    def measured(cls, posterior: Posterior, data: Measurements) -> Self:
        """The points themselves, with their noise."""
        noise = posterior.noise(posterior.x_axis.forward(data.x))
        return cls(data.x, data.y, noise * posterior.y_axis.transform.run(data.y), (), 1.0)

    def joined(self, other: "Target", rows: Indices) -> Self:
        """With some of another's points, which belong to no group."""
        x, curve = np.r_[self.x, other.x[rows]], np.r_[self.curve, other.curve[rows]]
        return replace(self, x=x, curve=curve, sd=np.r_[self.sd, other.sd[rows]])

    def residuals(self, values: Array) -> Array:
        """The distance at each x, in tolerances."""
        return np.nan_to_num(np.abs(values - self.curve) / self.sd / self.tolerance, nan=np.inf)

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
        """At most 1 if these values are within the tolerance."""
        rms, largest = self.distance(values)
        return max(rms / _AIMED_RMS, largest / _AIMED_LARGEST) / self.tolerance


def _is_positive(posterior: Posterior, x: Array) -> bool:
    """Whether the y axis is log, or a curve of no fixed form has a band above zero."""
    if posterior.y_axis.log or posterior.form.is_fixed:
        return posterior.y_axis.log
    band = evaluate_exactly(posterior, x, lambda u: posterior.band(u, 0.95))
    return bool(band.min() > 0)


def curve_and_scale(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """The curve, and its sd held above the rounding of a printed formula."""
    if x.ndim == 1:
        curve, sd = curve_and_sd(posterior, x)
    else:
        parts = (posterior.curve(x[i : i + _BATCH]) for i in range(0, len(x), _BATCH))
        curve, sd = np.hstack([[part.mean(), part.sd()] for part in parts])
    rounding = 1e-12 * (np.abs(curve) if posterior.y_axis.log else np.abs(curve).max())
    return curve, np.maximum(sd, rounding + 1e-300)


def subdivided(x: Array, parts: int) -> Array:
    """Sorted x, with each gap cut into equal parts."""
    return np.interp(np.arange((x.size - 1) * parts + 1) / parts, np.arange(x.size), x)
