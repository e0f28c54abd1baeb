"""A linear model whose groups each have a systematic error: v = Φw + lever·b[group] + noise.

The lever is 1 for an offset, and the curve's height for a scale factor. Each b is normal with
variance τ²·stretch. Only a group's weighted mean row depends on τ, so the points are factored
once, and each τ costs one row a group.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.group_prior import BIAS_DOF, log_bias_prior
from curvewise.models.linear.algebra import ROUNDING, Solution, add_rows, triangle_of

# The grid of log τ. A coarse one, from `_BELOW` the expected τ to `_ABOVE` the largest, finds where
# the log density is within `_LIKELY` of its top. The fine one spans that, and a `_MARGIN` more.
_BELOW, _ABOVE, _LIKELY, _MARGIN, _FINE = 7, 3, 5, 0.7, 15


@dataclass(frozen=True)
class Whitening:
    """The map that makes errors independent and of unit variance."""

    sds: Array
    groups: Indices
    lever: Array
    variances: Array  # of each group's b

    @classmethod
    def independent(cls, sds: Array) -> Self:
        return cls(sds, np.zeros(sds.size, np.intp), np.ones(sds.size), np.zeros(1))

    def __call__(self, rows: Array) -> Array:
        """`rows` has a row for each point."""
        if self.variances.any():
            means, kept = self.means(rows), 1 / np.sqrt(1 + self.precisions() * self.variances)
            rows = self.less(self.less(rows, means), -kept[:, None] * means)  # 1 − kept may round
        return rows / self.sds[:, None]

    def log_jacobian(self) -> float:
        of_groups = np.log1p(self.precisions() * self.variances).sum() / 2
        return -float(np.log(self.sds).sum() + of_groups)

    def precisions(self) -> Array:
        """How well each group's own points would measure its b, were the curve known."""
        return np.bincount(self.groups, (self.lever / self.sds) ** 2).astype(float) + ROUNDING**2

    def means(self, rows: Array) -> Array:
        """Each group's regression of `rows` on the lever."""
        indices = self.groups, np.arange(self.groups.size)
        summing = scipy.sparse.coo_array((self.lever / self.sds**2, indices))
        return (summing @ rows) / self.precisions()[:, None]

    def less(self, rows: Array, by_group: Array) -> Array:
        return rows - self.lever[:, None] * by_group[self.groups]


@dataclass(frozen=True)
class WithinBetween:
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
        of_curve = np.square(columns @ solution.root).sum(axis=1)
        residuals = self.means[:, -1] - columns @ solution.mean
        return share * residuals, share / self.precisions + share**2 * of_curve


@dataclass(frozen=True)
class TauPosterior:
    """The posterior of τ on a grid, with the weights' posterior at each τ."""

    split: WithinBetween
    stretch: Array  # the factor on each b's prior variance that makes the prior Student's t
    taus: Array
    probabilities: Array
    solutions: list[Solution]
    log_evidence: float

    @classmethod
    def of(cls, split: WithinBetween, stretch: Array, expected: float, largest: float) -> Self:
        """τ's prior is centred on `expected`."""
        centre = math.log(expected / largest)

        def scan(logs: Array) -> tuple[list[Solution], Array]:
            fits = [split.solve(stretch * (expected * math.exp(log)) ** 2) for log in logs]
            prior = log_bias_prior(centre + logs, centre, stretch.size)
            return [fit for fit, _ in fits], np.array([score for _, score in fits]) + prior

        logs = np.arange(-_BELOW, _ABOVE - centre)
        scores = scan(logs)[1]
        likely = logs[scores >= scores.max() - _LIKELY]
        logs = np.linspace(likely[0] - _MARGIN, likely[-1] + _MARGIN, _FINE)
        solutions, scores = scan(logs)
        evidence = float(scipy.special.logsumexp(scores)) + math.log(logs[1] - logs[0])
        taus, probabilities = expected * np.exp(logs), scipy.special.softmax(scores)
        return cls(split, stretch, taus, probabilities, solutions, evidence)

    def usual(self) -> float:
        return math.exp(self.probabilities @ np.log(self.taus))

    def quantiles(self, probabilities: Array) -> Array:
        below = np.cumsum(self.probabilities) - self.probabilities / 2
        return np.exp(np.interp(probabilities, below, np.log(self.taus)))

    def mean(self) -> Array:
        """The mean of the weights over τ."""
        return self.probabilities @ np.array([each.mean for each in self.solutions])

    def root(self) -> Array:
        """A root of the weights' covariance over τ.

        Holding the stretches fixed overstates what a Student's t value tells of its centre, by
        (ν + 3)/(ν + 1), so the covariance is worked out with variances that much larger.
        """
        wider, mean = self.next_stretch * (BIAS_DOF + 3) / (BIAS_DOF + 1), self.mean()
        parts = [
            math.sqrt(p) * np.vstack([self.split.solve(wider * tau**2)[0].root.T, each.mean - mean])
            for p, tau, each in zip(self.probabilities, self.taus, self.solutions, strict=True)
        ]
        return triangle_of(*parts).T

    @cached_property
    def biases(self) -> Array:
        """Three rows: each b's mean, its sd, and the mean of (b/τ)²."""
        pairs, p = zip(self.solutions, self.taus, strict=True), self.probabilities
        each = np.array([self.split.biases(fit, self.stretch * tau**2) for fit, tau in pairs])
        means, variances = each[:, 0], each[:, 1]
        sd = np.sqrt(p @ (variances + (means - p @ means) ** 2))
        return np.array([p @ means, sd, (p / self.taus**2) @ (variances + means**2)])

    @property
    def next_stretch(self) -> Array:
        """The EM update for Student's t: (ν + (b/τ)²) / (ν + 1)."""
        return (BIAS_DOF + self.biases[2]) / (BIAS_DOF + 1)
