"""The curve, its error and its intervals at any x, in bounded memory."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from curvewise._types import Array
from curvewise.basis.curves import Curves, Shared
from curvewise.basis.shapes import kink, step, threshold
from curvewise.basis.terms import Terms
from curvewise.data.arrays import as_numbers
from curvewise.data.validation import check_sigma
from curvewise.exceptions import InputError
from curvewise.posterior.gaussian import GaussianPosterior, Posterior
from curvewise.posterior.sampled import SampledPosterior
from curvewise.queries.grid import gaps
from curvewise.queries.interpolation import interpolate

Query = Callable[[Array], Array]

_BATCH = 1 << 19  # numbers worked on at a time
_MANY = 20_000  # up to this many x, every answer is exact
_SMALL_BASIS = 16  # up to this size, a basis is about as cheap as the interpolation
_TOLERANCE = 0.005  # of the curve's sd
_PANEL = 1 / 32  # the widest within the data, whose range in u is 2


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
    edges = _edges(posterior) if places.size > _MANY else None
    if edges is None:
        return evaluate_exactly(posterior, places, query)

    def batched(u: Array) -> tuple[Array, Array]:
        values, allowed = in_batches(posterior, u, with_tolerance)
        return values, allowed

    u = model_axis(posterior, places)
    return _shaped(interpolate(batched, u, np.r_[edges, breaks]), places)


def evaluate_exactly(posterior: Posterior, x: ArrayLike, query: Query) -> Array:
    """As `evaluate`, but never interpolated."""
    places = as_numbers(x, "x")
    return _shaped(in_batches(posterior, model_axis(posterior, places), query), places)


def measurement_limits(posterior: Posterior, x: Array, sigma: Array | None, level: float) -> Array:
    """Where a new measurement falls, if its quoted error is `sigma`: one, or one for each x."""
    if sigma is None:
        return evaluate(posterior, x, lambda u: posterior.measurement(u).central(level))
    check_sigma(sigma)

    def limits(u: Array, sds: Array) -> Array:
        return posterior.measurement(u, sds).central(level)

    if sigma.ndim == 0:
        return evaluate(posterior, x, lambda u: limits(u, np.full(u.size, sigma)))
    if x.ndim and x.shape != sigma.shape:
        raise InputError(
            f"sigma must be one number or have x's shape, {x.shape}, not {sigma.shape}."
        )
    u = model_axis(posterior, np.where(np.isnan(sigma), np.nan, x))
    sds = np.nan_to_num(sigma, nan=1.0).ravel()
    return _shaped(in_batches(posterior, u, limits, sds), sigma)  # too rough to interpolate


def curve_and_sd(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """Both, exactly, from one pass over the posterior."""

    def both(u: Array) -> Array:
        curve = posterior.curve(u)
        return np.stack([curve.mean(), curve.sd()])

    curve, sd = evaluate_exactly(posterior, x, both)
    return curve, sd


def model_axis(posterior: Posterior, x: Array) -> Array:
    """x as a flat array of u, with NaN wherever the curve has no value."""
    return posterior.x_axis.forward(np.where(np.isfinite(x), x, np.nan).ravel())


def _shaped(values: Array, places: Array) -> Array:
    return values.reshape(values.shape[:-1] + places.shape)[()]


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


def _edges(posterior: Posterior) -> Array | None:
    """Where interpolation's panels must end. None if it would be unsafe, or would save nothing."""
    match posterior:
        case SampledPosterior(family=(_, *_)):  # interpolated quantiles might cross
            return None
        case SampledPosterior(curves=Curves(shared=None)):
            terms = posterior.curves.terms
            return _around(terms.parameters[:, 0], _widths(terms, posterior.noise_model.sites))
        case GaussianPosterior(features=Terms() as terms) if len(terms) > _SMALL_BASIS:
            return _around(terms.parameters[:, 0], np.abs(terms.parameters[:, 1]))
        case SampledPosterior(curves=Curves(shared=Shared(features=Terms() as terms))):
            return _around(terms.parameters[:, 0], np.abs(terms.parameters[:, 1]))
    return None


def _widths(terms: Terms, sites: Array) -> Array:
    """Shapes with no width of their own are given that of the gap in the data where they lie."""
    centres, widths = terms.parameters[:, 0], np.abs(terms.parameters[:, 1])
    for shape, run in terms.runs():
        if shape in (step, kink, threshold):
            widths[run] = gaps(np.unique(sites), centres[run])
    return widths


def _around(centres: Array, widths: Array) -> Array:
    """An even grid, and a panel of four to eight widths about each narrow term.

    Panels' lengths are powers of two, so that like terms share them.
    """
    lengths = np.minimum(2 ** np.floor(np.log2(8 * widths)), _PANEL)
    starts = np.floor(centres / lengths) * lengths
    return np.r_[np.arange(-1, 1 + _PANEL, _PANEL), starts, starts + lengths]
