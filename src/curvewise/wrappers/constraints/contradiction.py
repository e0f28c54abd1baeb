"""Whether the data plainly contradict a shape, judged from the fit that was free of it."""

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.measurements import Measurements
from curvewise.models.findings import ShapeConflict
from curvewise.posterior.draws import Draws
from curvewise.wrappers.constraints.projection import Constraint

_PLAIN = 4.5  # standard errors; so many, since the worst of all places is taken
_COSTLY = 12.0  # in χ²
_MOST_SITES = 4000
_WILD = 4.0  # a residual of more sds than this counts in proportion, not by its square


def contradiction(data: Measurements, free: Draws, constraint: Constraint) -> ShapeConflict | None:
    """Where and by how much, if they do.

    The free curve must break the shape by many standard errors, and the points must side with it:
    a basis that rings about a step breaks the shape too, but fits better without the ringing.
    """
    grid, sign, axis = constraint.grid, constraint.sign, free.y_axis
    draws = free.curve(grid).values
    mean, sds = draws.mean(axis=0), draws.std(axis=0)
    x, y = free.x_axis.back(grid), axis.back(mean)
    if sign:
        start, stop, score = _clearest_fall(sign * draws)
        conflict = ShapeConflict(abs(y[stop] - y[start]), (x[start], x[stop]), score)
    else:
        start, stop = 0, grid.size - 1
        scores = (axis.zero - mean) / (sds + 1e-12)
        worst = scores.argmax()
        conflict = ShapeConflict(y[worst], (x[worst],), float(scores[worst]))
    plain = conflict.score >= _PLAIN and _cost(data, free, sign, *grid[[start, stop]]) >= _COSTLY
    return conflict if plain else None


def _clearest_fall(draws: Array) -> tuple[int, int, float]:
    """Two places on the grid, and the fall from one to the other in its own standard errors."""
    mean, sds, places = draws.mean(axis=0), draws.std(axis=0), np.arange(draws.shape[1])
    surely = mean - 2 * sds
    starts = np.maximum.accumulate(places * (surely == np.maximum.accumulate(surely)))
    falls = draws[:, starts] - draws
    scores = falls.mean(axis=0) / (falls.std(axis=0) + 1e-12)
    stop = int(np.argmax(falls.mean(axis=0) * (scores >= _PLAIN)))
    return int(starts[stop]), stop, float(scores[stop])


def _cost(data: Measurements, free: Draws, sign: float, low: float, high: float) -> float:
    """The rise in a robust χ² from low to high, when the free curve is given the shape."""
    u, axis = free.x_axis.forward(data.x), free.y_axis
    near = slice(max(u.searchsorted(low) - 1, 0), u.searchsorted(high, "right") + 1)
    u, v = u[near], axis.forward(data.y[near])
    sites = np.unique(u[:: u.size // _MOST_SITES + 1])
    curve = np.interp(u, sites, free.curve(sites).values.mean(axis=0))
    sds = free.noise(u) / axis.unit + 1e-12
    v = v + (axis.unit * sds**2 / 2 if axis.log else 0.0)
    if sign:
        order = np.lexsort((-sign * v, u))  # tied points then share one value
        v, curve = v[order], curve[order]
        mended = scipy.optimize.isotonic_regression(v, weights=sds**-2, increasing=sign > 0).x
    else:
        mended = np.maximum(curve, axis.zero)
    before, after = (scipy.special.huber(_WILD, (v - fit) / sds) for fit in (curve, mended))
    return 2 * float(np.sum(after - before))
