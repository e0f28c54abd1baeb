"""From a reading y back to x: inverse prediction, or every x whose interval holds y.

For a straight line these are Fieller's limits.
"""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import scipy

from curvewise._types import Array, Flags
from curvewise.data.settings import check_finite, check_level, check_positive
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate
from curvewise.queries.grid import beyond, data_sites, fine_grid
from curvewise.queries.pointwise import evaluate_exactly

_PARTS, _ROUNDS = 16, 9  # a change is narrowed to one part in 16⁹ of a step of the grid


def solve(
    posterior: Posterior, data_x: Array, y: float, sigma: float | None, level: float
) -> list[Estimate[float]]:
    """One estimate for each stretch of x that could have given y, in order of x."""
    check_finite("y", y)
    if sigma is not None:
        check_finite("sigma", sigma)
        check_positive("sigma", sigma, or_zero=True)
    elif posterior.quantile:
        sigma = 0.0  # readings do not scatter about a quantile
    check_level(level)
    z = -float(scipy.special.ndtri((1 - level) / 2))

    def excludes(x: Array, sigma: float | None) -> Flags:
        """Whether the prediction interval lies above y, and whether below."""
        lower, upper = evaluate_exactly(
            posterior, x, lambda u: _limits(posterior, u, sigma, level, z)
        )
        return np.stack([lower > y, upper < y])

    def excess(x: Array) -> Array:
        return evaluate_exactly(posterior, x, posterior.mean) - y

    sites = data_sites(posterior, data_x)
    within = np.clip(posterior.x_axis.back(fine_grid(posterior, sites)), data_x[0], data_x[-1])
    outside = posterior.x_axis.back(beyond(sites, sites[-1] - sites[0]))
    with np.errstate(all="ignore"):  # the user's own functions may have no value out there
        stretches = _stretches(lambda x: excludes(x, sigma), np.union1d(within, outside))
    crossings = _changes(lambda x: excess(x)[None] > 0, within)
    distances = np.abs(excess(within))
    clear = excludes(within, 0.0).any(axis=0) if crossings.size > 1 else False
    cuts = _cuts(crossings, within, distances * clear)
    found = []
    for start, stop in stretches:
        if stop < data_x[0] or start > data_x[-1]:
            continue
        for lower, upper in pairwise([start, *_among(cuts, start, stop).tolist(), stop]):
            value = _best(crossings, within, distances, lower, upper)
            found.append(Estimate(value, (upper - lower) / (2 * z), lower, upper))
    return found


def _limits(posterior: Posterior, u: Array, sigma: float | None, level: float, z: float) -> Array:
    """Where a reading falls. A given sigma widens each side of the band in quadrature."""
    if sigma is None:
        return posterior.measurement(u).central(level)
    band = posterior.band(u, level)
    half = (band[1] - band[0]) / 2
    return band + np.array([[-1], [1]]) * (np.hypot(half, z * sigma) - half)


def _stretches(excludes: Callable[[Array], Flags], grid: Array) -> list[tuple[float, float]]:
    """Where no row of `excludes(x)` is true. A stretch that runs off the grid is open-ended."""
    edges = [-math.inf, *_changes(excludes, grid).tolist(), math.inf]
    return list(pairwise(edges))[int(excludes(grid[:1]).any()) :: 2]


def _changes(tests: Callable[[Array], Flags], grid: Array) -> Array:
    """The x, in order, where any row of `tests(x)` turns from true to false or back."""
    answers = tests(grid)
    rows, cells = (answers[:, 1:] != answers[:, :-1]).nonzero()
    left, right, each = grid[cells], grid[cells + 1], np.arange(cells.size)
    for _ in range(_ROUNDS if cells.size else 0):
        x = np.linspace(left, right, _PARTS + 1, axis=1)
        changed = tests(x[:, 1:])[rows, each] != answers[rows, cells, None]
        changed[:, -1] = True
        first = changed.argmax(axis=1)
        left, right = x[each, first], x[each, first + 1]
    return np.sort(left + (right - left) / 2)


def _cuts(crossings: Array, grid: Array, clearance: Array) -> Array:
    """The curve's turning point between two crossings, wherever its band leaves y between them."""
    spans = [slice(*ends) for ends in pairwise(grid.searchsorted(crossings))]
    return np.array([grid[s][clearance[s].argmax()] for s in spans if clearance[s].any()])


def _best(crossings: Array, grid: Array, distances: Array, lower: float, upper: float) -> float:
    """Where between lower and upper the curve meets y, or else comes closest within the data."""
    exact = _among(crossings, lower, upper)
    if exact.size:
        return float(exact[exact.size // 2])
    inside = (lower <= grid) & (grid <= upper)
    return float(grid[inside][distances[inside].argmin()]) if inside.any() else (lower + upper) / 2


def _among(x: Array, lower: float, upper: float) -> Array:
    return x[(lower <= x) & (x <= upper)]
