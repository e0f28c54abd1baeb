"""What is asked of a fit with several inputs. Points have shape (..., d), in the user's units."""

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_level
from curvewise.posterior.distributions import Distribution
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate
from curvewise.queries.pointwise import evaluate_exactly

_ROWS = 1000  # on which importance is judged
_OTHERS, _STEPS, _DRAWS = 40, 25, 100  # for an input's effect


def partial_derivative(
    surface: Posterior, points: Array, along: int, order: int, level: float
) -> Estimate[Array]:
    check_count("order", order, 1, 2)
    check_level(level)

    def figures(found: Distribution) -> Array:
        return np.vstack([found.mean(), found.sd(), found.central(level)])

    return Estimate(
        *evaluate_exactly(
            surface, points, lambda u: figures(surface.partial_derivative(u, along, order))
        )
    )


def ranked_importance(surface: Posterior, data: Measurements) -> dict[str, float]:
    """Each input's share of the mean squared change in the fit when it alone is shuffled."""
    rows = data.x[sample_rows(data.y.size, _ROWS)]
    others = np.roll(rows, 1, axis=0)
    swapped = np.where(np.eye(rows.shape[1], dtype=bool)[:, None, :], others, rows)
    changes = evaluate_exactly(surface, swapped, surface.mean) - evaluate_exactly(
        surface, rows, surface.mean
    )
    squares = np.square(changes / (np.abs(changes).max() or 1.0)).mean(axis=1)
    shares = (squares / (squares.sum() or 1.0)).tolist()
    return {data.input_names[j]: shares[j] for j in np.argsort(-squares, kind="stable")}


def effect(surface: Posterior, x: Array, along: int) -> tuple[Array, Array, Array]:
    """Values of one input, the fit there averaged over the data's other inputs, and its sd."""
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
    return (
        values,
        evaluate_exactly(surface, points, surface.mean).mean(axis=1),
        draws.mean(axis=2).std(axis=0),
    )


def sample_rows(n: int, most: int) -> Indices:
    """In a random order, which is the same every time."""
    return np.random.default_rng(0).permutation(n)[:most]
