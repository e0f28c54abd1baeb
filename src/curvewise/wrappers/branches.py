"""Points that lie on two curves, as a hysteresis loop's do. The fit is their midline."""

from dataclasses import replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.difference_estimators import noise_guess, pseudo_residuals
from curvewise.data.measurements import Measurements

_FEWEST_POINTS, _LEAST_SHARE = 12, 0.15  # on each branch
_DISTINCT = 0.2  # the share of the y that must differ: counts lie on several lines too
_TRIPLES = 0.05  # the most x that may be read thrice: repeats, being sorted, look like branches
_WINDOW = np.array([1, 2, 2, 2, 2, 2, 2, 2, 1]) / 16  # blind to points that alternate
_APART, _ROUGHEST = 5.0, 0.8  # see `midline`; and the quantile of pseudo-residuals that is compared


def midline(data: Measurements) -> Measurements | None:
    """The points moved to the midline, with half the branches' distance for an error; or None if
    there are no two branches.

    Split about their running mean, two branches are each far smoother than the whole. Ordinary
    noise, so split, is less than twice as smooth.
    """
    x, y = data.x, data.y
    if x.size < 2 * _FEWEST_POINTS or np.unique(y).size < _DISTINCT * y.size:
        return None
    if np.mean(x[2:] == x[:-2]) > _TRIPLES:
        return None
    padded = np.pad(y, _WINDOW.size // 2, "edge")
    upper = y > np.convolve(padded, _WINDOW, "valid")
    if min(upper.sum(), (~upper).sum()) < max(_FEWEST_POINTS, _LEAST_SHARE * x.size):
        return None
    sides = [(x[side], y[side]) for side in (upper, ~upper)]
    if not _APART * max(_roughness(*side) for side in sides) < _roughness(x, y):
        return None
    high, low = (np.interp(x, *side) for side in sides)
    half = scipy.ndimage.median_filter((high - low) / 2, _WINDOW.size, mode="nearest")
    noise = max(noise_guess(*side) for side in sides) if data.sigma is None else data.sigma
    between = (max(side[0][0] for side in sides) <= x) & (x <= min(side[0][-1] for side in sides))
    middle = np.where(between, (high + low) / 2, y - np.where(upper, half, -half))
    return replace(data, y=middle, sigma=np.hypot(half, noise) + 1e-9 * np.ptp(y))


def _roughness(x: Array, y: Array) -> float:
    return float(np.quantile(np.abs(pseudo_residuals(x, y)), _ROUGHEST))
