"""The posterior of a basis's weights, given points and their errors."""

from dataclasses import dataclass

import numpy as np

from curvewise._base import Array
from curvewise.inference.biases import Whitening
from curvewise.inference.linear import Solution, add_rows
from curvewise.inference.surfaces.basis import Basis


@dataclass(frozen=True)
class Sites:
    """Where the points are and how well each was measured. This fixes the weights' covariance,
    in far fewer numbers than that has."""

    points: Array
    whitening: Whitening

    def solve(self, basis: Basis, v: Array) -> Solution:
        """The basis's remainder at each point counts as noise there."""
        errors, triangle = self.whitening, np.eye(basis.size + 1, order="F")
        triangle[-1, -1] = 0
        linked = errors.variances.any()  # then the points cannot be taken a batch at a time
        for rows in [slice(None)] if linked else basis.batches(v.size):
            columns, remainder = basis(self.points[rows])
            sds = np.sqrt(errors.sds[rows] ** 2 + remainder)
            whiten = Whitening(sds, errors.groups[rows], errors.lever[rows], errors.variances)
            triangle = add_rows(triangle, whiten(np.column_stack([columns, v[rows]])))
        return Solution.of_triangle(triangle)

    def leave_one_out(self, basis: Basis, v: Array) -> tuple[Array, Array]:
        """Each point's residual from the fit without it, and that residual's sd. The points'
        errors must be independent."""
        solution, misses, sds = self.solve(basis, v), np.empty(v.size), np.empty(v.size)
        for rows in basis.batches(v.size):
            columns, remainder = basis(self.points[rows])
            variances = self.whitening.sds[rows] ** 2 + remainder
            leverage = np.square(columns @ solution.root).sum(axis=1) / variances
            freedom = np.maximum(1 - leverage, 1e-12)
            misses[rows] = (v[rows] - columns @ solution.mean) / freedom
            sds[rows] = np.sqrt(variances / freedom)
        return misses, sds


def independent(sds: Array) -> Whitening:
    return Whitening(sds, np.zeros(sds.size, np.intp), np.ones(sds.size), np.zeros(1))
