"""A single basis under a constraint: its weights are drawn, and moved to the nearest that obey."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.linear.algebra import shortest_step
from curvewise.posterior.distributions import Range, Sample, normal_scores
from curvewise.posterior.draws import Draws
from curvewise.posterior.form import Form
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.wrappers.constraints.projection import Constraint

_DRAWS = 400
_NEGLIGIBLE = 1e-9  # the probability, at any one x, that a draw disobeys
_MOST_CONDITIONS, _PER_WEIGHT = 300, 20  # x at which the nearest weights must obey
_RCOND = 1e-3  # singular values below this share of the largest are not used to imitate a curve


@dataclass(frozen=True)
class BasisDraws(Draws):
    """A row of `weights` for each draw from a `gaussian` posterior, which still knows the noise."""

    gaussian: GaussianPosterior
    weights: Array

    @classmethod
    def of(cls, gaussian: GaussianPosterior, z: Array) -> Self:
        weights = gaussian.weights + z @ gaussian.root.T
        return cls(gaussian.x_axis, gaussian.y_axis, gaussian.noise_model, gaussian, weights)

    @property
    def form(self) -> Form:
        return self.gaussian.form

    @property
    def draw_count(self) -> int:
        return len(self.weights)

    def levels(self, u: Array) -> Sample:
        return Sample(self.weights @ self.gaussian.features(u), self.y_axis)

    def lognormal_correction(self, u: Array) -> float:
        return self.gaussian.lognormal_correction

    def about(self, levels: Sample, u: Array, sigma: Array | None) -> Range:
        return replace(self.gaussian.measurement(u, sigma), location=levels.values.mean(axis=0))


def conditions(
    posterior: GaussianPosterior, constraint: Constraint, grid: Array
) -> tuple[Array, Array]:
    """(A, b), such that the weights w + root·z obey on the grid if A·z + b ≥ 0.

    A's rows have length 1, so b is in standard errors.
    """
    columns, axis = posterior.features(grid), posterior.y_axis
    if constraint.sign:
        columns, offset = constraint.sign * np.diff(columns), 0.0
    else:
        offset = -axis.zero
    rows = columns.T @ posterior.root
    lengths = np.linalg.norm(rows, axis=1) + 1e-300
    with np.errstate(over="ignore"):
        return rows / lengths[:, None], (posterior.weights @ columns + offset) / lengths


def surely_obeys(posterior: GaussianPosterior, constraint: Constraint) -> bool:
    _, margins = conditions(posterior, constraint, constraint.grid)
    return bool(margins.min() > -scipy.special.stdtrit(posterior.dof, _NEGLIGIBLE))


def standard_draws(posterior: GaussianPosterior, rng: np.random.Generator) -> Array:
    """Rows z for the weights w + root·z.

    They are evenly spread and come in antithetic pairs, so that few of them give a steady answer.
    """
    half = _DRAWS // 2
    sizes = np.tile(normal_scores(_DRAWS)[half:, None], posterior.size)
    z = rng.permuted(sizes, axis=0) * rng.choice([-1, 1], sizes.shape)
    if posterior.size <= half // 2:  # makes the columns uncorrelated
        left, _, right = np.linalg.svd(z, full_matrices=False)
        z = half**0.5 * left @ right
    if math.isfinite(posterior.dof):
        probabilities = (np.arange(half) + 0.5) / half
        z *= np.sqrt(posterior.dof / scipy.special.chdtri(posterior.dof, probabilities))[:, None]
    return np.vstack([z, -z])


def nearest_obeying(posterior: GaussianPosterior, constraint: Constraint, z: Array) -> Array:
    """Each row of z, moved the least distance that meets the conditions on a thinned grid."""
    count = min(constraint.grid.size, _MOST_CONDITIONS, _PER_WEIGHT * posterior.size)
    grid = constraint.grid[np.linspace(0, constraint.grid.size - 1, count).astype(int)]
    rows, margins = conditions(posterior, constraint, grid)
    slacks = z @ rows.T + np.clip(margins, -1e15, 1e15)
    return z + [shortest_step(rows, slack) for slack in slacks]


def imitating(posterior: GaussianPosterior, z: Array, u: Array, changes: Array) -> Array:
    """Each row of z, moved so that its curve at u changes as nearly as it can by `changes`."""
    rows = posterior.features(u).T @ posterior.root
    sds = np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
    return z + np.linalg.lstsq(rows / sds, changes.T / sds, rcond=_RCOND)[0].T
