"""The area under the curve, by Gauss–Legendre panels on the model's axis."""

import math

import numpy as np

from curvewise._types import Array
from curvewise.data.measurements import LEAST
from curvewise.data.settings import check_finite, check_level
from curvewise.exceptions import InputError
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate, summarise
from curvewise.queries.grid import beyond, data_sites, fine_grid

_NODES, _LEAST_PANELS = 4, 64  # in each panel, and between the limits
_BATCH = 2048  # nodes worked on at a time


def integral(
    posterior: Posterior, data_x: Array, a: float, b: float, level: float
) -> Estimate[float]:
    """∫ y dx from a to b, in the user's units."""
    check_level(level)
    axis = posterior.x_axis
    for name, limit in (("a", a), ("b", b)):
        check_finite(name, limit)
        if axis.log and limit <= 0:
            raise InputError(
                f"{name} must be positive, not {limit:g}: this fit has a log x axis. "
                "Fit with xscale='linear' to reach zero."
            )
    low, high = np.sort(axis.forward(np.array([a, b], float)))
    u, du = _quadrature(_edges(posterior, data_sites(posterior, data_x), low, high))
    dx = math.copysign(axis.unit, b - a) * du * axis.transform.run(axis.back(u))
    batches = [slice(start, start + _BATCH) for start in range(0, max(u.size, 1), _BATCH)]
    areas = np.add.reduce([posterior.linearised(u[batch]) @ dx[batch] for batch in batches])
    value, sd, lower, upper = summarise(posterior, areas[:, None], level)[:, 0].tolist()
    below = 0.0 if posterior.y_axis.log else posterior.y_axis.centre * (float(b) - float(a))
    value, lower, upper = below + value, below + lower, below + upper
    if posterior.shape == "positive" and a != b:
        sign = math.copysign(1.0, b - a)
        value, lower, upper = (sign * max(sign * area, LEAST) for area in (value, lower, upper))
    return Estimate(value, sd, lower, upper)


def _edges(posterior: Posterior, sites: Array, low: float, high: float) -> Array:
    """Panels from low to high, none with a jump or a corner inside."""
    outside = beyond(sites, max(sites[0] - low, high - sites[-1], 0))
    sharp, _ = posterior.form.breakpoints(sites)
    edges = [np.linspace(low, high, _LEAST_PANELS + 1), fine_grid(posterior, sites), sharp, outside]
    return np.unique(np.clip(np.concatenate(edges), low, high))


def _quadrature(edges: Array) -> tuple[Array, Array]:
    """Nodes and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()
