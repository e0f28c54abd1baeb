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
_MANY = 20_000  # up to this many x, every answer is exact
_TOLERANCE = 0.005  # of the curve's sd


def evaluate(posterior: Posterior, x: ArrayLike, query: Query) -> Array:
    """`query(u)` for x of any shape. The last axis of its result takes x's shape.

    At very many x it is interpolated, to a small share of the curve's sd. That suits a query
    whose answers are in y's units; for any other, use `evaluate_exactly`.
    """
    return _evaluate(posterior, x, query, partial(_with_tolerance, posterior, query), np.zeros(0))


def evaluate_estimate(posterior: Posterior, x: ArrayLike, query: Query, breaks: Array) -> Array:
    """As `evaluate`, for a query that gives a value, its own sd and its interval's ends.

    No interpolation reaches across `breaks`.
    """

    def with_tolerance(u: Array) -> Array:
        values = query(u)
        return np.stack(np.broadcast_arrays(values, _TOLERANCE * values[1]))

    return _evaluate(posterior, x, query, with_tolerance, breaks)


def _evaluate(
    posterior: Posterior, x: ArrayLike, query: Query, with_tolerance: Query, breaks: Array
) -> Array:
    places = as_numbers(x, "x")
    edges = posterior.panel_edges() if places.size > _MANY else None
    if edges is None:
        return evaluate_exactly(posterior, places, query)

    def batched(u: Array) -> tuple[Array, Array]:
        values, allowed = in_batches(posterior, u, with_tolerance)
        return values, allowed

    u = model_axis(posterior, places)
    return _shaped(interpolate(batched, u, np.r_[edges, breaks]), places.shape)


def evaluate_exactly(posterior: Posterior, x: ArrayLike, query: Query) -> Array:
    """As `evaluate`, but never interpolated."""
    places = as_numbers(x, "x")
    return _shaped(
        in_batches(posterior, model_axis(posterior, places), query), _shape(posterior, places)
    )


def measurement_limits(posterior: Posterior, x: Array, sigma: Array | None, level: float) -> Array:
    """Where a new measurement falls, if its quoted error is `sigma`: one, or one for each x."""
    if sigma is None:
        return evaluate(posterior, x, lambda u: posterior.measurement(u).central(level))
    check_sigma(sigma)

    def limits(u: Array, sds: Array) -> Array:
        return posterior.measurement(u, sds).central(level)

    if sigma.ndim == 0:
        return evaluate(posterior, x, lambda u: limits(u, np.full(len(u), sigma)))
    if (shape := _shape(posterior, x)) not in ((), sigma.shape):
        raise InputError(f"sigma must be one number or have x's shape, {shape}, not {sigma.shape}.")
    u, sds = model_axis(posterior, x), sigma.ravel()
    u = np.where(np.isnan(sds), np.nan, u.T).T
    found = in_batches(
        posterior, u, limits, np.nan_to_num(sds, nan=1.0)
    )  # too rough to interpolate
    return _shaped(found, sigma.shape)


def curve_and_sd(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """Both, exactly, from one pass over the posterior."""

    def both(u: Array) -> Array:
        curve = posterior.curve(u)
        return np.stack([curve.mean(), curve.sd()])

    curve, sd = evaluate_exactly(posterior, x, both)
    return curve, sd


def model_axis(posterior: Posterior, x: Array) -> Array:
    """x as one u after another, with NaN wherever the curve has no value."""
    inputs = x.shape[len(_shape(posterior, x)) :]
    return posterior.x_axis.forward(np.where(np.isfinite(x), x, np.nan).reshape(-1, *inputs))


def _shape(posterior: Posterior, x: Array) -> tuple[int, ...]:
    """That of an answer."""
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


def _with_tolerance(posterior: Posterior, query: Query, u: Array) -> Array:
    """The answers and the error allowed in each. On a log axis, small answers keep their digits."""
    values = query(u)
    scale = np.minimum(posterior.curve(u).sd(), np.abs(values) if posterior.y_axis.log else np.inf)
    return np.stack(np.broadcast_arrays(values, _TOLERANCE * scale))
