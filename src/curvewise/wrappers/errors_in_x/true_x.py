"""Where each point's true x is likely to be, given the x that was written down."""

import math

import numpy as np
import scipy

from curvewise._types import Array, Indices

_ROOT_TAU = math.sqrt(math.tau)
_PARTS = (1, 2, 3, 5)  # of a mixture: two are tried from 16 points, three from 32, five from 64
_EM_STEPS, _EM_GAIN = 200, 1e-3  # at most; and the least gain in log likelihood
_LEAST_VALUES, _LEAST_REPEATS = 5, 3  # either of which may show that x was set
_JITTER, _ON_GRID = 0.2, 0.85  # of a step, by which a gap may be off; and the share that are not
_NARROWEST = 0.2  # a part's sd, as a share of the whole sd over the number of parts
_MOST_POINTS = 3000  # that the distribution of true x is fitted to


def is_berkson(x: Array, sds: Array, groups: Indices | None) -> bool:
    """Whether sorted x are settings that the truth jitters about, rather than noisy readings:
    whether the errors are Berkson's, rather than classical.

    Readings would not fall on an even grid, in x or in log x, with equal numbers at each value.
    """
    if _is_grid(x, sds) or (x[0] > 0 and _is_grid(np.log(x), sds / x)):
        return True
    if groups is None:
        return False
    members = (groups == group for group in np.unique(groups))
    return 2 * sum(own.sum() for own in members if is_berkson(x[own], sds[own], None)) > x.size


def _is_grid(x: Array, sds: Array) -> bool:
    values, counts = np.unique(x, return_counts=True)
    if values.size < _LEAST_VALUES and counts.min() < _LEAST_REPEATS:
        return False
    if np.ptp(counts) == 0 and counts[0] >= _LEAST_REPEATS:  # at whatever spacing
        return True
    gaps = np.diff(values)
    step = np.median(gaps) if gaps.size else 0.0
    even = np.abs(gaps - step) < _JITTER * min(step, sds.mean())
    alike = counts == np.median(counts)
    return bool(even.sum() > _ON_GRID * even.size and alike.mean() > _ON_GRID)


def calibrated(u: Array, sds: Array) -> tuple[Array, Array]:
    """The mean and sd of the true u behind each sorted reading.

    True values may be spread evenly over a range, or come from a mixture of normals. Each
    account is fitted through the errors, and they are averaged with Schwarz's (BIC) weights.
    """
    some = slice(None, None, u.size // _MOST_POINTS + 1)
    sds = np.maximum(sds, 1e-7 * np.ptp(u))
    cost = math.log(u[some].size) / 2  # of a parameter
    ends, score = _uniform_ends(u[some], sds[some])
    scores, moments = [score - 2 * cost], [_truncated_moments(u, sds, ends)]
    for count in _PARTS[: max(1, int(math.log2(u.size / 4)))]:
        mixture, score = _mixture(u[some], sds[some], count)
        probabilities, shift, variance, _ = _posterior(u, sds, mixture)
        scores.append(score - (3 * count - 1) * cost)
        moments.append((probabilities * [shift, variance + shift**2]).sum(axis=1))
    shift, square = np.average(moments, axis=0, weights=scipy.special.softmax(scores))
    return u + shift, np.sqrt(np.maximum(square - shift**2, 0))


def _uniform_ends(u: Array, sds: Array) -> tuple[Array, float]:
    """The ends of the likeliest even spread, and the log likelihood."""

    def loss(ends: Array) -> float:
        if ends[0] >= ends[1]:
            return math.inf
        return u.size * math.log(ends[1] - ends[0]) - float(_log_inside(u, sds, ends).sum())

    steps = 0.1 * u.std() * np.array([[0, 0], [1, 0], [0, -1]])
    best = scipy.optimize.minimize(
        loss, u[[0, -1]], method="Nelder-Mead", options={"initial_simplex": u[[0, -1]] + steps}
    )
    ends = best.x + np.array([-1, 1]) * np.ptp(best.x) / (u.size - 1)  # the likeliest fall short
    return ends, -loss(ends)


def _log_inside(u: Array, sds: Array, ends: Array) -> Array:
    """log P(u + error lies between the ends)."""
    half, distance = np.ptp(ends) / 2, np.abs(u - ends.mean())
    near, far = scipy.special.log_ndtr([(half - distance) / sds, (-half - distance) / sds])
    return near + np.log1p(-np.exp(far - near))


def _truncated_moments(u: Array, sds: Array, ends: Array) -> Array:
    """The mean shift to the true u, and its mean square: those of a truncated normal."""
    z = (ends[:, None] - u) / sds
    edges = np.exp(np.minimum(-(z**2) / 2 - _log_inside(u, sds, ends), 50)) / _ROOT_TAU
    return np.array([sds * (edges[0] - edges[1]), sds**2 * (1 + z[0] * edges[0] - z[1] * edges[1])])


def _mixture(u: Array, sds: Array, count: int) -> tuple[Array, float]:
    """Shares, centres and variances, shape (3, count, 1), by EM; and the log likelihood."""
    least = (_NARROWEST * u.std() / count) ** 2
    parts = [[1 / count, part.mean(), part.var() + least] for part in np.array_split(u, count)]
    mixture, last = np.array(parts).T[..., None], -math.inf
    for _ in range(_EM_STEPS):
        probabilities, shifts, variances, score = _posterior(u, sds, mixture)
        if score - last < _EM_GAIN:
            break
        last, totals = score, probabilities.sum(axis=1, keepdims=True) + 1e-300
        centres = (probabilities * (u + shifts)).sum(axis=1, keepdims=True) / totals
        squares = probabilities * (variances + (u + shifts - centres) ** 2)
        spreads = squares.sum(axis=1, keepdims=True) / totals
        spreads += u.var() / u.size if count == 1 else 0  # as Bessel's correction does
        mixture = np.array([totals / u.size, centres, np.maximum(spreads, least)])
    return mixture, score


def _posterior(u: Array, sds: Array, mixture: Array) -> tuple[Array, Array, Array, float]:
    """By part and point: the probability, the true u's shift and variance; the log likelihood."""
    shares, centres, variances = mixture
    totals, pull = variances + sds**2, centres - u
    densities = shares * np.exp(-0.5 * pull**2 / totals) / np.sqrt(math.tau * totals) + 1e-300
    density, shrinkage = densities.sum(axis=0), sds**2 / totals
    score = float(np.log(density).sum())
    return densities / density, shrinkage * pull, shrinkage * variances, score
