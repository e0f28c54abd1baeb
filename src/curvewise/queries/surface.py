"""What is asked of a fit with several inputs. Points have shape (..., d), in the user's units."""

import numpy as np
import scipy

from curvewise._types import Array, Flags, Indices
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_level
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate
from curvewise.queries.pointwise import evaluate_exactly

_ROWS = 1000  # on which importance is judged
_REGION = 1000  # points, over which the typical error is taken
_EDGE = 1.01  # of an input's scaled axis, with room for rounding
_OTHERS, _STEPS, _DRAWS = 40, 25, 100  # of a partial dependence: rows, values of x, and draws


def partial_derivative(
    surface: Posterior, points: Array, along: int, order: int, level: float
) -> Estimate[Array]:
    check_count("order", order, 1, 2)
    check_level(level)

    def query(u: Array) -> Array:
        found = surface.partial_derivative(u, along, order)
        return np.vstack([found.mean(), found.sd(), found.central(level)])

    return Estimate(*evaluate_exactly(surface, points, query))


def ranked_importance(surface: Posterior, data: Measurements) -> dict[str, float]:
    """Permutation importance: each input's share of the mean squared change in the fit when it
    alone is shuffled."""
    x = data.x[in_region(surface, data.x)]
    rows = x[sample_rows(len(x), _ROWS)]
    others = np.roll(rows, 1, axis=0)
    swapped = np.where(np.eye(rows.shape[1], dtype=bool)[:, None, :], others, rows)
    before, after = (evaluate_exactly(surface, x, surface.mean) for x in (rows, swapped))
    changes = after - before
    squares = np.square(changes / (np.abs(changes).max() or 1.0)).mean(axis=1)
    shares = (squares / (squares.sum() or 1.0)).tolist()
    return {data.input_names[j]: shares[j] for j in np.argsort(-squares, kind="stable")}


def partial_dependence(surface: Posterior, x: Array, along: int) -> tuple[Array, Array, Array]:
    """Values of one input, the fit there averaged over the data's other inputs, and its sd."""
    x = x[in_region(surface, x)]
    axis, column = surface.input_axes[along], x[:, along]
    values = np.unique(column)
    if values.size > 2:
        low, high = axis.forward(values[[0, -1]])
        values = axis.back(np.linspace(low, high, _STEPS))
    points = np.tile(x[sample_rows(len(x), _OTHERS)], (values.size, 1, 1))
    points[:, :, along] = values[:, None]
    draws = evaluate_exactly(
        surface, points, lambda u: surface.draws(u, _DRAWS, np.random.default_rng(0))
    )
    means = evaluate_exactly(surface, points, surface.mean)
    return values, means.mean(axis=1), draws.mean(axis=2).std(axis=0)


def in_region(surface: Posterior, x: Array) -> Flags:
    """The rows within the ranges that were fitted: not those set aside for a wild input."""
    inside = (np.abs(_scaled(surface, x)) <= _EDGE).all(axis=1)
    return np.where(inside.any(), inside, True)


def across_region(surface: Posterior, x: Array) -> Array:
    """Points spread evenly over each input's range, on its own axis.

    A Gaussian copula gives them the data's rank correlations, so that inputs which move together
    still do. An input that is only ever 0 or 1 is a switch, and stays one.
    """
    x = x[in_region(surface, x)]
    t = _scaled(surface, x)
    ranks = np.column_stack([_ranks(column) for column in t[sample_rows(len(t), _ROWS)].T])
    ranks -= ranks.mean(axis=0)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), np.finfo(float).tiny)
    variances, directions = np.linalg.eigh(ranks.T @ ranks)
    root = directions * np.sqrt(variances.clip(0)) @ directions.T
    shares = scipy.special.ndtr(np.random.default_rng(0).normal(size=(_REGION, len(root))) @ root)
    shares = np.where(np.isin(x, (0, 1)).all(axis=0), shares.round(), shares)
    even = t.min(axis=0) + shares * np.ptp(t, axis=0)
    return np.column_stack([a.back(u) for a, u in zip(surface.input_axes, even.T, strict=True)])


def _scaled(surface: Posterior, x: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.column_stack([a.forward(c) for a, c in zip(surface.input_axes, x.T, strict=True)])


def _ranks(values: Array) -> Array:
    """Ties share the mean of theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def sample_rows(n: int, most: int) -> Indices:
    """Up to `most` of the indices below n, in a random order that is the same every time."""
    return np.random.default_rng(0).permutation(n)[:most]
