"""Whether the data plainly contradict a shape, judged from the fit that was free of it."""

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.dates import date_text
from curvewise.data.measurements import Measurements
from curvewise.posterior.draws import Draws
from curvewise.wrappers.constraints.projection import Constraint

_PLAIN = 4.5  # standard errors; so many, since the worst of all places is taken
_COSTLY = 12.0  # in χ²
_MOST_SITES = 4000
_WILD = 4.0  # a residual of more sds than this counts in proportion, not by its square


def contradiction(data: Measurements, free: Draws, constraint: Constraint) -> str | None:
    """Where and by how much, in words.

    The free curve must break the shape by many standard errors, and the points must side with it:
    a basis that rings about a step breaks the shape too, but fits better without the ringing.
    """
    grid, sign, axis = constraint.grid, constraint.sign, free.y_axis
    draws = free.curve(grid).values
    mean, sds = draws.mean(axis=0), draws.std(axis=0)
    x, y = free.x_axis.back(grid), axis.back(mean)
    if sign:
        start, stop, score = _clearest_fall(sign * draws)
        claim = (
            f"{'falls' if sign > 0 else 'rises'} by {abs(y[stop] - y[start]):.3g} between "
            f"{data.x_name} = {_place(data, x, start)} and {_place(data, x, stop)}"
        )
    else:
        start, stop = 0, grid.size - 1
        scores = (axis.zero - mean) / (sds + 1e-12)
        worst, score = int(scores.argmax()), float(scores.max())
        claim = f"is {y[worst]:.3g} at {data.x_name} = {_place(data, x, worst)}"
    if score < _PLAIN or _cost(data, free, sign, grid[start], grid[stop]) < _COSTLY:
        return None
    return (
        f"the data contradict shape={constraint.shape!r}: fitted without it, {data.y_name} "
        f"{claim}, which is {score:.3g} standard errors. The curve obeys the shape regardless, "
        "so do not trust it or its band there"
    )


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


def _place(data: Measurements, x: Array, index: int) -> str:
    """With enough digits to tell it within the range."""
    if data.dated:
        return date_text(x[index], (x[-1] - x[0]) / 10)
    digits = 3 + max(int(np.log10(abs(x[index]) / (x[-1] - x[0]) + 1)), 0)
    return f"{x[index]:.{digits}g}"
