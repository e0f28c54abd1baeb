"""The posterior of a basis's weights, given points and their errors."""

from dataclasses import dataclass

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.gp.basis import Basis
from curvewise.models.linear.algebra import Solution, add_rows
from curvewise.models.linear.group_effects import Whitening


@dataclass(frozen=True)
class Sites:
    """Where the points are and how well each was measured. This fixes the weights' covariance,
    in far fewer numbers than that has."""

    points: Array
    whitening: Whitening

    def solve(self, basis: Basis, v: Array) -> Solution:
        """The basis's remainder at each point counts as noise there.

        Points are taken a batch at a time. Only a group's mean row feels its systematic error,
        so those rows are held back, and whitened together at the end.
        """
        errors, triangle = self.whitening, np.eye(basis.size + 1, order="F")
        triangle[-1, -1] = 0
        order, held = errors.groups.argsort(kind="stable"), []
        for rows in (order[batch] for batch in basis.batches(v.size)):
            columns, remainder = basis(self.points[rows])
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

    def leave_one_out(self, basis: Basis, solution: Solution, v: Array) -> tuple[Array, Array]:
        """Each point's residual from the fit without it, and that fit's variance there.

        `solution` was fitted to these points and perhaps to others, with independent errors.
        """
        misses, doubts = np.empty(v.size), np.empty(v.size)
        for rows in basis.batches(v.size):
            columns, remainder = basis(self.points[rows])
            doubt = spread_of(columns, solution.root)
            freedom = np.maximum(1 - doubt / (self.whitening.sds[rows] ** 2 + remainder), 1e-12)
            misses[rows] = (v[rows] - columns @ solution.mean) / freedom
            doubts[rows] = doubt / freedom + remainder
        return misses, doubts


def spread_of(columns: Array, root: Array) -> Array:
    """φ'·root·root'·φ for each row φ, where `root` is upper triangular."""
    products = scipy.linalg.blas.dtrmm(1.0, root, columns.T, trans_a=True)
    return np.einsum("kn,kn->n", products, products)


def independent(sds: Array) -> Whitening:
    return Whitening(sds, np.zeros(sds.size, np.intp), np.ones(sds.size), np.zeros(1))
