"""Widens a fit's band, by a factor and until it is nowhere narrower than another fit's."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis.terms import Functions
from curvewise.models.method import Result
from curvewise.posterior.distributions import Distribution, Sample
from curvewise.posterior.draws import Draws, Wrapper
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.interface import Posterior

_INSIDE, _OUTSIDE = 801, 200  # values of x that are checked, within the data and beyond each end
# The next two pairs are for a single basis, and for a band made of draws.
_MARGIN, _ROUGH_MARGIN = 1.005, 1.03  # covers what lies between the x that are checked
_REACH, _ROUGH_REACH = 1e3, 3.0  # how far beyond the data, in their own range
# The largest factors, within the data and beyond: for a basis, for draws, and on a log axis.
_MOST, _MOST_ROUGH, _MOST_LOG = (1e6, 30), (1e3, 30.0), (10.0, 3.0)
_STEP = 1.2  # the largest stretch of a covariance at one time
_ROUNDS, _ENOUGH = 4, 1.01  # of stretching draws, until no shortfall exceeds this
_WIDEST, _SMOOTHED = 7, 5  # neighbours, over which a factor is the largest, and then is averaged


@dataclass(frozen=True)
class Widened(Wrapper):
    """Each draw's distance from the mean is multiplied by a smooth factor, given at `sites`."""

    sites: Array
    factors: Array

    def levels(self, u: Array) -> Sample:
        inside = np.clip(np.nan_to_num(u), self.sites[0], self.sites[-1])
        growth = scipy.interpolate.pchip_interpolate(self.sites, self.factors, inside) - 1
        levels = self.inner.levels(u)
        values = levels.values
        return replace(levels, values=values + growth * (values - values.mean(axis=0)))


def widened(result: Result, factor: float, floor: Posterior, x: Array) -> Result:
    """`floor` is a fit by the same method on the same kinds of axis, and `x` is the data's."""
    posterior = result.posterior
    low, high = posterior.x_axis.forward(x[[0, -1]])
    inside = np.linspace(low, high, _INSIDE)
    if isinstance(posterior, Draws):
        return replace(result, posterior=_sampled(posterior, factor, floor, inside))
    assert isinstance(posterior, GaussianPosterior)
    assert isinstance(floor, GaussianPosterior)
    posterior = replace(posterior, root=factor * posterior.root, dof=min(posterior.dof, floor.dof))
    root = _gaussian_root(posterior, floor, inside)
    assert result.coefficients
    assert posterior.to_raw is not None
    raw_root = posterior.to_raw @ root
    coefficients = replace(result.coefficients, covariance=raw_root @ raw_root.T)
    return replace(result, posterior=replace(posterior, root=root), coefficients=coefficients)


def _with_outside(inside: Array, farthest: float) -> Array:
    beyond = np.ptp(inside) * np.geomspace(1 / inside.size, farthest, _OUTSIDE)
    return np.concatenate([inside[0] - beyond[::-1], inside, inside[-1] + beyond])


def _moved(u: Array, source: Posterior, target: Posterior) -> Array:
    """u, from one fit's axis to the other's."""
    old, new = source.x_axis, target.x_axis
    return (old.centre - new.centre + old.unit * u) / new.unit


def _gaussian_root(posterior: GaussianPosterior, floor: GaussianPosterior, inside: Array) -> Array:
    """Stretches the covariance along the weights that move the narrowest place, until none is."""
    given = isinstance(posterior.features, Functions)  # which may not exist beyond the data
    u = inside if given else _with_outside(inside, _REACH)
    within = (inside[0] <= u) & (u <= inside[-1])
    root = _enclosing(posterior, floor) if given else posterior.root
    with np.errstate(all="ignore"):
        mine, other = posterior.curve(u), floor.curve(_moved(u, posterior, floor))
        wanted = other.scale * floor.y_axis.unit / posterior.y_axis.unit
        if posterior.y_axis.log:  # within the data, in y's units as well as relative ones
            taller = floor.y_axis.back(other.location) / posterior.y_axis.back(mine.location)
            half = posterior.y_axis.unit / 2  # a band of ±s in log y is 2·sinh(s) wide in y
            wanted = np.fmax(wanted, within * np.arcsinh(taller * np.sinh(half * wanted)) / half)
        reachable = (wanted < np.where(within, *_MOST) * mine.scale) & (mine.scale > 1e-150)
    if not reachable.any():
        return root
    errors, wanted = root.T @ posterior.features(u[reachable]), _MARGIN * wanted[reachable]
    for _ in range(wanted.size):
        sds = np.linalg.norm(errors, axis=0)
        worst = (wanted / sds).argmax()
        if wanted[worst] <= sds[worst]:
            break
        direction = errors[:, worst] / sds[worst]
        gain = min(_MARGIN * wanted[worst] / sds[worst], _STEP) - 1
        errors += gain * np.outer(direction, direction @ errors)
        root = root + gain * np.outer(root @ direction, direction)
    return root


def _enclosing(posterior: GaussianPosterior, floor: GaussianPosterior) -> Array:
    """A root of a covariance that exceeds both, for two fits of the same functions."""
    assert isinstance(posterior.features, Functions)
    assert isinstance(floor.features, Functions)
    units = floor.y_axis.unit / posterior.y_axis.unit * posterior.features.sizes
    other = (floor.root.T * units / floor.features.sizes).T
    directions, ratios, _ = np.linalg.svd(np.linalg.solve(posterior.root, other))
    return posterior.root @ directions * np.maximum(ratios, 1)


def _sampled(posterior: Draws, factor: float, floor: Posterior, inside: Array) -> Widened:
    u = _with_outside(inside, _ROUGH_REACH)
    within = (inside[0] <= u) & (u <= inside[-1])
    other, factors = floor.curve(_moved(u, posterior, floor)), np.full(u.size, factor)
    most = np.where(within, *(_MOST_LOG if posterior.y_axis.log else _MOST_ROUGH))
    for _ in range(_ROUNDS):  # one would do, but for log axes and for what is new beyond the data
        wider = Widened(posterior, u, factors)
        with np.errstate(all="ignore"):
            short = shortfall(wider.curve(u), other, log=posterior.y_axis.log)
        short = np.clip(_ROUGH_MARGIN * np.nan_to_num(short, nan=0.0, posinf=0.0), 1, most)
        if short.max() < _ENOUGH:
            return wider
        factors = scipy.ndimage.maximum_filter1d(np.minimum(factors * short, most), _WIDEST)
        factors = scipy.ndimage.uniform_filter1d(factors, _SMOOTHED)
    return Widened(posterior, u, factors)


def shortfall(mine: Distribution, other: Distribution, *, log: bool) -> Array:
    """The factor by which `mine` must spread, on the model's axis, to be as wide as `other`.

    On a log axis only the 95% band counts: one wild draw can rule the sd in y's units, and
    matching that would sweep the curve itself upward.
    """
    band = mine.central(0.95)
    ratio: Array = np.ptp(other.central(0.95), axis=0) / np.ptp(band, axis=0)
    if log:
        half = np.log(band[1] / band[0]) / 2
        return np.arcsinh(ratio * np.sinh(half)) / half
    inner = np.ptp(other.central(0.68), axis=0) / np.ptp(mine.central(0.68), axis=0)
    return np.max([ratio, inner, other.sd() / mine.sd()], axis=0)
