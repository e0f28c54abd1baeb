"""The arrays that a chain over knots works in.

A knot's `place` runs from 0 to 1 and is uniform under the prior; its `edge` is its u. With the two
ends, k knots bound k + 1 pieces, each a polynomial in a t of its own that runs from 0 to 1.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array, Indices

Records = NDArray[Any]
ORDER = 4  # coefficients in a cubic, the highest degree
POWERS = 2 * ORDER - 1

PLAN = np.dtype([("iterations", np.intp), ("draws", np.intp)])
STATUS = np.dtype(
    [
        ("degree", np.intp),
        ("repeats", np.intp),  # coefficients that each knot adds: degree − continuity
        ("natural", np.bool_),
        ("known", np.bool_),  # whether the weights are precisions, or only proportional to them
        ("quantile", float),  # 0 for normal noise
        ("log_g_over_n", float),  # negative values all stand for g = n
        ("least_pivot", float),
        ("total", float),  # Σ weight·target²
        ("side", np.intp),  # which of the two splines is the current one
        ("sweeps", np.intp),
        ("stop", np.bool_),
    ],
    align=True,
)


class SplinePair(NamedTuple):
    """The current spline and the proposed one, along the first axis."""

    counts: Indices
    scores: Array  # log evidence
    explained: Array  # the part of `total` that the posterior mean accounts for
    places: Array
    edges: Array
    starts: Indices  # each piece's first point
    moments: Array  # (2, pieces, layers, ·): Σ weight·tʲ, then Σ weight·target·tʲ
    blocks: Array  # (2, pieces, layers, ·): each piece's share of [B'WB | B'W·target]


class KnotHistory(NamedTuple):
    counts: Indices
    edges: Array
    pieces: Array  # (draws, pieces, ORDER): coefficients of the powers of t
    scales: Array  # the noise's sd at weight 1


class KnotChain(NamedTuple):
    """The first layer of weights shapes the prior, and the last the likelihood.

    They are one layer, except for a quantile, whose latent weights and targets are redrawn.
    """

    status: Any
    u: Array
    v: Array
    weights: Array  # (layers, points)
    target: Array
    grid: Array  # the u of evenly spaced places
    log_prior: Array  # of each number of knots
    splines: SplinePair
    history: KnotHistory
    basis: Array  # (ORDER, ORDER): the B-splines of one piece, as polynomials in t
    bands: Array  # (layers, coefficients, ORDER + 1): a banded matrix, and its right-hand side
    coefficients: Array


def new_chain(u: Array, layers: int, grid: Array, log_prior: Array, draws: int) -> KnotChain:
    pieces = log_prior.size
    rows = ORDER * (pieces + 1)
    splines = SplinePair(
        np.zeros(2, np.intp),
        np.zeros(2),
        np.zeros(2),
        np.zeros((2, pieces + 1)),
        np.zeros((2, pieces + 1)),
        np.zeros((2, pieces + 1), np.intp),
        np.zeros((2, pieces, layers, POWERS + ORDER)),
        np.zeros((2, pieces, layers, ORDER * (ORDER + 1))),
    )
    history = KnotHistory(
        np.zeros(draws, np.intp),
        np.zeros((draws, pieces + 1)),
        np.zeros((draws, pieces, ORDER)),
        np.zeros(draws),
    )
    return KnotChain(
        np.zeros(1, STATUS)[0],
        np.array(u),
        np.zeros(u.size),
        np.ones((layers, u.size)),
        np.zeros(u.size),
        np.array(grid),
        np.array(log_prior),
        splines,
        history,
        np.zeros((ORDER, ORDER)),
        np.zeros((layers, rows, ORDER + 1)),
        np.zeros(rows),
    )
