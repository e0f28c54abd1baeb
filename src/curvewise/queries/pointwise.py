"""The curve, its error and its intervals at any x, in bounded memory.

With several inputs, x has a last axis with a value for each.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from curvewise._types import Array
from curvewise.data.arrays import as_numbers
from curvewise.data.validation import check_sigma
from curvewise.exceptions import InputError
from curvewise.posterior.interface import Posterior
from curvewise.queries.interpolation import interpolate

Query = Callable[[Array], Array]

_BATCH = 1 << 19  # numbers worked on at a time
_MOST_EXACT = 20_000  # values of x in one call
_TOLERANCE = 0.005  # the error allowed in interpolation, as a share of the sd


def evaluate(
    posterior: Posterior, x: Array, query: Query, *, has_sd: bool = False, breaks: ArrayLike = ()
) -> Array:
    """`query(u)` for x of any shape. The last axis of its result takes x's shape.

    At very many x it is interpolated, though never across `breaks`, to a small share of an sd. That
    is the answer's second row if it `has_sd`; otherwise the curve's, so the answer must be in y's
    units.
    """
    edges = posterior.panel_edges() if x.size > _MOST_EXACT else None
    if edges is None:
        return evaluate_exactly(posterior, x, query)

    def with_tolerance(u: Array) -> Array:
        values = query(u)
        scale = values[1] if has_sd else posterior.curve(u).sd()
        if posterior.y_axis.log and not has_sd:  # small answers keep their digits
            scale = np.minimum(scale, np.abs(values))
        return np.stack(np.broadcast_arrays(values, _TOLERANCE * scale))

    batched = partial(in_batches, posterior, query=with_tolerance)
    return _shaped(interpolate(batched, model_axis(posterior, x), np.r_[edges, breaks]), x.shape)


def evaluate_exactly(posterior: Posterior, x: ArrayLike, query: Query) -> Array:
    """As `evaluate`, but never interpolated."""
    x = as_numbers(x, "x")
    return _shaped(in_batches(posterior, model_axis(posterior, x), query), _shape(posterior, x))


def prediction_interval(posterior: Posterior, x: Array, sigma: Array | None, level: float) -> Array:
    """Where a new measurement falls, if its quoted error is `sigma`: one, or one for each x."""

    def limits(u: Array, sds: Array | None = None) -> Array:
        return posterior.measurement(u, sds).central(level)

    if sigma is None:
        return evaluate(posterior, x, limits)
    check_sigma(sigma)
    if sigma.ndim == 0:
        return evaluate(posterior, x, lambda u: limits(u, np.full(len(u), sigma)))
    if (shape := _shape(posterior, x)) not in ((), sigma.shape):
        raise InputError(f"sigma must be one number or have x's shape, {shape}, not {sigma.shape}.")
    u, sds = model_axis(posterior, x), sigma.ravel()  # these are too rough to interpolate
    u = np.where(np.isnan(sds), np.nan, u.T).T
    return _shaped(in_batches(posterior, u, limits, np.nan_to_num(sds, nan=1.0)), sigma.shape)


def curve_and_sd(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """The posterior mean and its standard error, exactly and in one pass."""

    def both(u: Array) -> Array:
        curve = posterior.curve(u)
        return np.stack([curve.mean(), curve.sd()])

    curve, sd = evaluate_exactly(posterior, x, both)
    return curve, sd


def curve_and_intervals(posterior: Posterior, u: Array) -> Array:
    """Rows: the curve, its sd, the ends of its 95% credible band and, unless it is a quantile,
    those of the 95% prediction interval."""
    curve = posterior.curve(u)
    intervals = [] if posterior.quantile else [posterior.measurement(u).central(0.95)]
    return np.vstack([curve.mean(), curve.sd(), posterior.band(u, 0.95), *intervals])


def model_axis(posterior: Posterior, x: Array) -> Array:
    """x as one u after another, with NaN wherever the curve has no value."""
    inputs = x.shape[len(_shape(posterior, x)) :]
    return posterior.x_axis.forward(np.where(np.isfinite(x), x, np.nan).reshape(-1, *inputs))


def _shape(posterior: Posterior, x: Array) -> tuple[int, ...]:
    """The shape of an answer at x."""
    return x.shape[:-1] if len(posterior.input_axes) > 1 else x.shape


def _shaped(values: Array, shape: tuple[int, ...]) -> Array:
    return values.reshape(values.shape[:-1] + shape)[()]


def in_batches(posterior: Posterior, u: Array, query: Callable[..., Array], *more: Array) -> Array:
    """`more` are the query's further arguments, each with a value for every u."""
    size = max(_BATCH // posterior.size, 1)
    parts = [
        query(*(column[start : start + size] for column in (u, *more)))
        for start in range(0, max(len(u), 1), size)
    ]
    return np.concatenate(parts, axis=-1)
