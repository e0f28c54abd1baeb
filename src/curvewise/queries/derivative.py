"""The curve's derivatives, by finite differences on the model's axis."""

import math

import numpy as np
from numpy.polynomial import polynomial

from curvewise._types import Array
from curvewise.data.measurements import SLOPES
from curvewise.data.settings import check_count, check_level
from curvewise.posterior.form import gaps
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate, summarise
from curvewise.queries.grid import data_sites
from curvewise.queries.pointwise import evaluate, evaluate_exactly

_ARM = 3  # points on each side of a fine stencil
_STEPS_IN_GAP, _STEPS_IN_RANGE = 16, 1000  # at least, of that stencil, unless rounding forbids


def derivative(
    posterior: Posterior, data_x: Array, x: Array, order: int, level: float
) -> Estimate[Array]:
    """dⁿy/dxⁿ in the user's units, in x's shape."""
    check_count("order", order, 1, 4)
    check_level(level)
    sites = data_sites(posterior, data_x)
    sign = SLOPES.get(posterior.shape, 0.0)

    def query(u: Array) -> Array:
        answer = summarise(posterior, _derivatives(posterior, sites, u, order), level)
        if order == 1 and sign:
            inside = (sites[0] <= u) & (u <= sites[-1])
            wrong = inside & (sign * answer < 0)  # a stencil overshot a corner
            wrong[1] = False  # the sd
            answer[wrong] = 0.0
        return answer

    if posterior.shape:  # which leaves small corners anywhere
        return Estimate(*evaluate_exactly(posterior, x, query))
    breakpoints, _ = posterior.form.breakpoints(sites)
    near = breakpoints + np.outer([-1, 0, 1], order * gaps(sites, breakpoints))
    return Estimate(*evaluate(posterior, x, query, has_sd=True, breaks=near.ravel()))


def _derivatives(posterior: Posterior, sites: Array, u: Array, order: int) -> Array:
    """The derivative of each of the `linearised` rows.

    The data place a jump or a corner no better than the gap between two points. So a draw with
    one close by is differenced across that gap, where a fine step would see nothing or a spike.
    """
    gap = gaps(sites, u)
    step = _fine_step(sites, u, gap, order)
    fine = _differences(posterior, u, _centres(sites, u, _ARM * step), step, _ARM, order)
    breakpoints, owners = posterior.form.breakpoints(sites)
    broken = posterior.constrained(u) if order > 1 else None
    if breakpoints.size == 0 and broken is None:
        return fine
    arm, step = math.ceil(order / 2), np.maximum(gap / 2, _ARM * step)
    centres = _centres(sites, u, arm * step)
    coarse = _differences(posterior, u, centres, step, arm, order)
    broken = np.zeros(fine[1:].shape, bool) if broken is None else broken
    which, columns = (np.abs(breakpoints[:, None] - centres) <= arm * step).nonzero()
    broken[owners[which], columns] = True
    draws = np.where(broken, coarse[1:], fine[1:])
    value = np.where(broken.any(axis=0), coarse[0] + (draws - coarse[1:]).mean(axis=0), fine[0])
    return np.vstack([value, draws])


def _fine_step(sites: Array, u: Array, gap: Array, order: int) -> Array:
    """A step well within the data's spacing: a power of two, so that it adds exactly."""
    scale = np.maximum(np.abs(u - sites[0]), np.abs(u - sites[-1]))
    least = np.maximum(scale * 1e-16 ** (1 / (order + 2)), 2 * np.abs(np.spacing(u)))
    wanted = np.minimum(gap / _STEPS_IN_GAP, scale / _STEPS_IN_RANGE)
    return 2.0 ** np.floor(np.log2(np.maximum(wanted, least)))


def _centres(sites: Array, u: Array, reach: Array) -> Array:
    """u, moved inward where a stencil inside the data would cross their end."""
    inside = (sites[0] <= u) & (u <= sites[-1])
    return np.where(inside, np.clip(u, sites[0] + reach, sites[-1] - reach), u)


def _differences(
    posterior: Posterior, u: Array, centres: Array, step: Array, arm: int, order: int
) -> Array:
    """The derivative at u of the polynomial through the points centres + k·step, |k| ≤ arm.

    Faà di Bruno's formula takes derivatives by the axis's transform g to those by x.
    """
    axis, nodes = posterior.x_axis, np.arange(-arm, arm + 1.0)
    lagrange = np.linalg.inv(polynomial.polyvander(nodes, 2 * arm))
    weights = np.zeros((nodes.size, u.size))
    for k, factor in enumerate(_bell(order, *axis.transform.derivatives(axis.back(u))), 1):
        in_steps = polynomial.polyval((u - centres) / step, polynomial.polyder(lagrange, k))
        weights += in_steps * (1 / (axis.unit * step)) ** k * factor
    middle = posterior.linearised(centres)
    return np.add.reduce(
        [
            weight * (posterior.linearised(centres + node * step) - middle)
            for node, weight in zip(nodes, weights, strict=True)
            if node
        ]
    )


def _bell(order: int, *derivatives: Array | float) -> tuple[Array | float, ...]:
    """The partial Bell polynomials B(order, k), for k from 1."""
    a, b, c, d = derivatives
    rows = (a,), (b, a**2), (c, 3 * a * b, a**3), (d, 4 * a * c + 3 * b**2, 6 * a**2 * b, a**4)
    return rows[order - 1]
