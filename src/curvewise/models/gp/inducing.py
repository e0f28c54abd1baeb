"""The low-rank form of the process: a basis at inducing points, and the posterior of its weights.

The variance that the basis cannot carry counts as noise at the data, which is the fully independent
training conditional (FITC) of Snelson and Ghahramani (2006).
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.gp.kernels import SumKernel, bumps
from curvewise.models.linear.algebra import Solution, add_rows
from curvewise.models.linear.group_effects import Whitening

WAVES = 512  # random Fourier features, for each ARD part of a draw
_COVERED = 0.999  # of an additive curve's variance, that its bumps carry within the data
_CELLS = 1_000_000  # of the design matrix, held at a time


@dataclass(frozen=True)
class InducingBasis:
    """The kernel's features, then L⁻¹k(centres, w) where LL' = k(centres, centres).

    Every weight then has the prior N(0, 1). What the centres cannot carry is the `remainder`,
    which the data never narrow: it is what makes error bars grow away from them.
    """

    kernel: SumKernel
    centres: Array  # the inducing points

    @classmethod
    def among(cls, kernel: SumKernel, points: Array, most: int, tolerance: float) -> Self:
        """Each centre is the point worst served by those before it, until no remainder exceeds
        `tolerance`. That is the pivoted Cholesky factorisation."""
        if not kernel.ard:
            return cls(kernel, points[:0])
        matrix = kernel.ard_covariance(points, points).T
        _, order, rank, _ = scipy.linalg.lapack.dpstrf(matrix, tolerance, overwrite_a=True)
        return cls(kernel, points[order[: min(max(rank, 1), most)] - 1])

    def __len__(self) -> int:
        return self.kernel.owners().size + len(self.centres)

    def __call__(self, u: Array) -> Array:
        """Φ' at warped inputs, shape (size, n)."""
        ard = self._whitened(self.kernel.ard_covariance(u, self.centres))
        return np.hstack([self.kernel.features(u), ard]).T

    def at(self, w: Array) -> tuple[Array, Array]:
        """The columns Φ, and the remainder's variance."""
        kernel, columns = self.kernel, self(w).T
        ard = columns[:, len(self) - len(self.centres) :]
        faded = np.maximum(_COVERED - np.square(bumps(w)).sum(axis=2), 0) @ kernel.curves**2
        return columns, np.maximum(kernel.ard_variance - np.einsum("nk,nk->n", ard, ard), 0) + faded

    def batches(self, count: int) -> Iterator[slice]:
        step = max(_CELLS // len(self), 1)
        return (slice(start, start + step) for start in range(0, count, step))

    def values(self, w: Array, weights: Array) -> Array:
        """columns @ weights, without the cost of the columns."""
        plain, ard = np.split(weights, [weights.size - len(self.centres)])
        if ard.size:
            ard = scipy.linalg.solve_triangular(self._factor, ard, lower=True, trans="T")
        kernel, blocks = self.kernel, (w[rows] for rows in self.batches(len(w)))
        parts = [
            kernel.features(b) @ plain + kernel.ard_covariance(b, self.centres) @ ard
            for b in blocks
        ]
        return np.concatenate([[], *parts])

    def derivatives(self, w: Array, along: int) -> Array:
        """The columns and their first two derivatives along one input, shape (3, n, size)."""
        ard = np.zeros((3, len(w), len(self.centres)))
        for each in self.kernel.ard:
            ard += each.derivatives(w, self.centres, along)
        moves = self.kernel.owners() == along
        plain = [self.kernel.features(w, order) * (moves | (order == 0)) for order in range(3)]
        return np.concatenate([plain, [self._whitened(each) for each in ard]], axis=2)

    def mixed_remainder(self, mix: Array, columns: Array, along: int) -> Array:
        """The remainder's variance for mix · (f, f', f''), whose `columns` are given."""
        value, slope, curvature = sum((k.moments(along) for k in self.kernel.ard), np.zeros(3))
        whole = value * mix[0] ** 2 + slope * (mix[1] ** 2 - 2 * mix[0] * mix[2])
        carried = np.square(columns[:, len(self) - len(self.centres) :]).sum(axis=1)
        return np.maximum(whole + curvature * mix[2] ** 2 - carried, 0)

    def remainder_directions(self, w: Array, columns: Array, rng: np.random.Generator) -> Array:
        """Unit rows whose products are nearly the remainder's correlations: random waves from the
        prior's spectrum, less what the centres carry of them."""
        if not self.kernel.ard:
            return np.zeros((len(w), 0))
        waves = [each.fourier_features(WAVES, rng) for each in self.kernel.ard]
        frequencies, sizes = map(np.concatenate, zip(*waves, strict=True))
        phases = rng.uniform(0, 2 * np.pi, sizes.size)
        here, there = (sizes * np.cos(at @ frequencies.T + phases) for at in (w, self.centres))
        left = here - columns[:, -len(self.centres) :] @ self._whitened(there.T).T
        return left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-300)

    @functools.cached_property
    def _factor(self) -> Array:
        matrix = self.kernel.ard_covariance(self.centres, self.centres)
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12
        return scipy.linalg.cholesky(matrix, lower=True)

    def _whitened(self, rows: Array) -> Array:
        if not rows.size:
            return rows
        return scipy.linalg.solve_triangular(self._factor, rows.T, lower=True, check_finite=False).T


@dataclass(frozen=True)
class TrainingSet:
    """Where the points are and how well each was measured. This fixes the weights' covariance,
    in far fewer numbers than that has."""

    w: Array
    whitening: Whitening

    def solve(self, basis: InducingBasis, v: Array) -> Solution:
        """The basis's remainder at each point counts as noise there.

        Points are taken a batch at a time. Only a group's mean row feels its systematic error,
        so those rows are held back, and whitened together at the end.
        """
        errors, triangle = self.whitening, np.eye(len(basis) + 1, order="F")
        triangle[-1, -1] = 0
        order, held = errors.groups.argsort(kind="stable"), []
        for rows in (order[batch] for batch in basis.batches(v.size)):
            columns, remainder = basis.at(self.w[rows])
            block, sds = np.c_[columns, v[rows]], np.sqrt(errors.sds[rows] ** 2 + remainder)
            if errors.variances.any():
                groups, labels = np.unique(errors.groups[rows], return_inverse=True)
                own = Whitening(sds, labels, errors.lever[rows], errors.variances[groups])
                means = own.means(block)
                block = own.less(block, means)
                held.append((means, own.precisions() ** -0.5, groups))
            triangle = add_rows(triangle, block / sds[:, None])
        if held:
            means, sds, groups = map(np.concatenate, zip(*held, strict=True))
            whiten = Whitening(sds, groups, np.ones(sds.size), errors.variances)
            triangle = add_rows(triangle, whiten(means))
        return Solution.of_triangle(triangle)

    def leave_one_out(
        self, basis: InducingBasis, solution: Solution, v: Array
    ) -> tuple[Array, Array]:
        """Each point's residual from the fit without it, and that fit's variance there.

        `solution` was fitted to these points and perhaps to others, with independent errors.
        """
        residuals, variances = np.empty(v.size), np.empty(v.size)
        for rows in basis.batches(v.size):
            columns, remainder = basis.at(self.w[rows])
            products = scipy.linalg.blas.dtrmm(1.0, solution.root, columns.T, trans_a=True)
            carried = np.einsum("kn,kn->n", products, products)
            freedom = np.maximum(1 - carried / (self.whitening.sds[rows] ** 2 + remainder), 1e-12)
            residuals[rows] = (v[rows] - columns @ solution.mean) / freedom
            variances[rows] = carried / freedom + remainder
        return residuals, variances
