"""What the points' scores say: each one's leave-one-out residual, in units of its sd."""

import math

import numpy as np
import scipy

from curvewise._types import Array, Indices

_TAILS = np.array([3.0, 4, 6, 10, 20, 1e6])


def outliers(scores: Array, heights: Array, places: Array, limit: float) -> Indices:
    """The points whose scores exceed `limit` times those usual at their height, and are far
    beyond their neighbours'. Neighbours that miss alike mark a sharp feature instead."""
    sizes, order = np.abs(scores), heights.argsort(kind="stable")
    usual = np.empty(sizes.size)
    for part in np.array_split(order, min(max(order.size // 40, 1), 10)):
        usual[part] = np.quantile(sizes[part], 0.75) / scipy.special.ndtri(0.875)
    suspects = (sizes > limit * np.maximum(usual, min(15 / sizes.size + 0.1, 1))).nonzero()[0]
    if not 0 < suspects.size <= 1000:
        return suspects
    near = scipy.spatial.KDTree(places).query(places[suspects], min(9, sizes.size))[1]
    near, own = near[:, 1:], scores[suspects, None]
    alike = np.isin(near, suspects) & (scores[near] * own > 0)
    return suspects[
        (sizes[suspects] > 5 * np.median(sizes[near], axis=1)) & (alike.sum(axis=1) < 2)
    ]


def calibration(scores: Array) -> tuple[float, float]:
    """The scale and dof of a Student's t with the scores' tails and their central 95%.

    Few scores say little of either, so both are drawn towards the standard normal's.
    """
    sizes, trust = np.abs(scores), scores.size / (scores.size + 30)
    reach = np.clip(np.quantile(sizes, 0.95, method="weibull"), 1.6, 4)
    reach = trust * reach + (1 - trust) * scipy.special.ndtri(0.975)
    scales = reach / scipy.special.stdtrit(_TAILS, 0.975)
    squares = np.square(np.minimum(sizes, 3 * reach)[:, None] / scales)
    densities = -(_TAILS + 1) / 2 * np.log1p(squares / _TAILS) - np.log(scales * _TAILS**0.5)
    densities -= scipy.special.betaln(0.5, _TAILS / 2)
    best = int((densities.sum(axis=0) - 12 / _TAILS).argmax())
    return float(scales[best]), float(_TAILS[best]) if best + 1 < _TAILS.size else math.inf
