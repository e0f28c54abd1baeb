"""What the points' scores say: each one's leave-one-out residual, in units of its sd."""

import math

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.gp.prior import AGAINST_TAILS, NORMAL_POINTS, TAIL_DOFS

_MOST_BANDS, _PER_BAND = 10, 40  # of height, each with its own robust sd; and the points in each
_LEAST_SD, _FEW = 0.1, 15  # that sd is at least _LEAST_SD + _FEW / n, or else 1
_NEIGHBOURS = 8  # that a suspect is compared with
_MOST_COMPARED = 1000  # suspects; if there are more, all are outliers
_BEYOND, _ALIKE = 5, 2  # an outlier is this many times its neighbours, and has fewer like it
_REACH = (1.6, 4)  # bounds on the 95% point of |score|
_WINSORISED = 3  # no |score| counts as more than this many times that


def outliers(scores: Array, heights: Array, positions: Array, limit: float) -> Indices:
    """The points whose scores exceed `limit` times those usual at their height, and are far
    beyond their neighbours'. Neighbours that miss alike mark a sharp feature instead."""
    n, sizes, usual = scores.size, np.abs(scores), np.empty(scores.size)
    bands = min(max(n // _PER_BAND, 1), _MOST_BANDS)
    for band in np.array_split(heights.argsort(kind="stable"), bands):
        usual[band] = np.quantile(sizes[band], 0.75) / scipy.special.ndtri(0.875)
    suspects = (sizes > limit * np.maximum(usual, min(_FEW / n + _LEAST_SD, 1))).nonzero()[0]
    if not 0 < suspects.size <= _MOST_COMPARED:
        return suspects
    tree = scipy.spatial.KDTree(positions)
    near = tree.query(positions[suspects], min(_NEIGHBOURS + 1, n))[1][:, 1:]
    alike = np.isin(near, suspects) & (scores[near] * scores[suspects, None] > 0)
    beyond = sizes[suspects] > _BEYOND * np.median(sizes[near], axis=1)
    return suspects[beyond & (alike.sum(axis=1) < _ALIKE)]


def matching_t(scores: Array) -> tuple[float, float]:
    """The scale and dof of a Student's t with the scores' tails and their central 95%.

    Few scores say little of either, so both are drawn towards the standard normal's.
    """
    sizes, dofs, trust = np.abs(scores), TAIL_DOFS, scores.size / (scores.size + NORMAL_POINTS)
    reach = np.clip(np.quantile(sizes, 0.95, method="weibull"), *_REACH)
    reach = trust * reach + (1 - trust) * scipy.special.ndtri(0.975)
    scales = reach / scipy.special.stdtrit(dofs, 0.975)
    squares = np.square(np.minimum(sizes, _WINSORISED * reach)[:, None] / scales)
    densities = -(dofs + 1) / 2 * np.log1p(squares / dofs) - np.log(scales * dofs**0.5)
    densities -= scipy.special.betaln(0.5, dofs / 2)
    best = int((densities.sum(axis=0) - AGAINST_TAILS / dofs).argmax())
    return float(scales[best]), float(dofs[best]) if best + 1 < dofs.size else math.inf
