"""A linear model whose groups each have a systematic error: v = Φw + lever·b[group] + noise.

The lever is 1 for an offset, and the curve's height for a scale factor. Each b is normal with
variance τ²·stretch. Only a group's weighted mean row depends on τ, so the points are factored
once, and each τ costs one row a group.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.group_prior import BIAS_DOF, log_bias_prior
from curvewise.models.linear.algebra import ROUNDING, Solution, add_rows, triangle_of


@dataclass(frozen=True)
class Whitening:
    """The map that makes errors independent and of unit variance."""

    sds: Array
    groups: Indices
    lever: Array
    variances: Array  # of each group's b

    def __call__(self, rows: Array) -> Array:
        """`rows` has a row for each point."""
        if self.variances.any():
            means, kept = self.means(rows), 1 / np.sqrt(1 + self.precisions() * self.variances)
            rows = self.less(self.less(rows, means), -kept[:, None] * means)  # 1 − kept may round
        return rows / self.sds[:, None]

    def log_jacobian(self) -> float:
        return -float(
            np.log(self.sds).sum() + np.log1p(self.precisions() * self.variances).sum() / 2
        )

    def precisions(self) -> Array:
        """How well each group's own points would measure its b, were the curve known."""
        return np.bincount(self.groups, (self.lever / self.sds) ** 2).astype(float) + ROUNDING**2

    def means(self, rows: Array) -> Array:
        """Each group's regression of `rows` on the lever."""
        places = self.groups, np.arange(self.groups.size)
        summing = scipy.sparse.coo_array((self.lever / self.sds**2, places))
        return (summing @ rows) / self.precisions()[:, None]

    def less(self, rows: Array, by_group: Array) -> Array:
        return rows - self.lever[:, None] * by_group[self.groups]


@dataclass(frozen=True)
class Split:
    """[Φ v] as what varies within groups, with the weights' prior, and the groups' mean rows."""

    within: Array
    means: Array
    precisions: Array

    @classmethod
    def of(cls, rows: Array, prior: Array, whitening: Whitening) -> Self:
        means = whitening.means(rows)
        within = triangle_of(whitening.less(rows, means) / whitening.sds[:, None], prior)
        return cls(within, means, whitening.precisions())

    def solve(self, variances: Array) -> tuple[Solution, float]:
        """The weights for these variances of b, and the log evidence up to a constant."""
        rows = self.means / np.sqrt(1 / self.precisions + variances)[:, None]
        solution = Solution.of_triangle(add_rows(self.within, rows))
        occam = solution.log_det + float(np.log1p(self.precisions * variances).sum())
        return solution, -0.5 * (solution.misfit + occam)

    def shares(self, variances: Array) -> Array:
        """How much of each group's mean residual is put down to its b."""
        return variances / (variances + 1 / self.precisions)

    def biases(self, solution: Solution, variances: Array) -> tuple[Array, Array]:
        """The posterior mean and variance of each b."""
        columns, share = self.means[:, :-1], self.shares(variances)
        doubt = np.square(columns @ solution.root).sum(axis=1)
        misses = self.means[:, -1] - columns @ solution.mean
        return share * misses, share / self.precisions + share**2 * doubt


@dataclass(frozen=True)
class Sizes:
    """The posterior of τ on a grid, with the weights' posterior at each τ."""

    taus: Array
    chances: Array
    solutions: list[Solution]
    log_evidence: float

    @classmethod
    def of(cls, split: Split, stretch: Array, expected: float, largest: float) -> Self:
        """τ's prior is centred on `expected`. A coarse scan places a fine one."""
        centre = math.log(expected / largest)

        def scan(logs: Array) -> tuple[list[Solution], Array]:
            fits = [split.solve(stretch * (expected * math.exp(log)) ** 2) for log in logs]
            prior = log_bias_prior(centre + logs, centre, stretch.size)
            scores = np.array([score for _, score in fits]) + prior
            return [solution for solution, _ in fits], scores

        logs = np.arange(-7, 3 - centre)
        scores = scan(logs)[1]
        likely = logs[scores >= scores.max() - 5]
        logs = np.linspace(likely[0] - 0.7, likely[-1] + 0.7, 15)
        solutions, scores = scan(logs)
        evidence = float(scipy.special.logsumexp(scores)) + math.log(logs[1] - logs[0])
        return cls(expected * np.exp(logs), scipy.special.softmax(scores), solutions, evidence)

    def usual(self) -> float:
        return math.exp(self.chances @ np.log(self.taus))

    def quantiles(self, chances: Array) -> Array:
        below = np.cumsum(self.chances) - self.chances / 2
        return np.exp(np.interp(chances, below, np.log(self.taus)))

    def mean(self) -> Array:
        """The mean of the weights over τ."""
        return self.chances @ np.array([each.mean for each in self.solutions])

    def root(self, split: Split, stretch: Array) -> Array:
        """A root of the weights' covariance over τ.

        Holding the stretches fixed overstates what a Student's t value tells of its centre, by
        (ν + 3)/(ν + 1), so the covariance is worked out with variances that much larger.
        """
        wider = stretch * (BIAS_DOF + 3) / (BIAS_DOF + 1)
        mean = self.mean()
        parts = [
            math.sqrt(chance) * np.vstack([split.solve(wider * tau**2)[0].root.T, each.mean - mean])
            for chance, tau, each in zip(self.chances, self.taus, self.solutions, strict=True)
        ]
        return triangle_of(*parts).T

    def biases(self, split: Split, stretch: Array) -> tuple[Array, Array, Array]:
        """For each b: its mean, its sd, and the mean of (b/τ)²."""
        pairs = zip(self.solutions, self.taus, strict=True)
        each = np.array([split.biases(solution, stretch * tau**2) for solution, tau in pairs])
        means, variances = each[:, 0], each[:, 1]
        mean = self.chances @ means
        sd = np.sqrt(self.chances @ (variances + (means - mean) ** 2))
        return mean, sd, (self.chances / self.taus**2) @ (variances + means**2)
