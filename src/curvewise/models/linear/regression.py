"""Fits a design matrix to points with quoted errors, or from several groups, or both.

The model is that of `errors`. The weights, the systematic errors and the scatter are refined in
turn until none moves. Nothing here knows what the columns are functions of.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.group_prior import BIAS_DOF, expected_bias
from curvewise.models.linear.algebra import Solution, triangle_of
from curvewise.models.linear.group_effects import Sizes, Split, Whitening
from curvewise.models.linear.scatter import Residuals, Scatter
from curvewise.posterior.noise import Systematics

_MOST_ROUNDS = 25
_NEW_GROUPS = 233  # a Fibonacci number, so that multiples of others pair its quantiles evenly


@dataclass(frozen=True)
class Observations:
    """The values to fit and what is known of their errors, on the model's axis."""

    v: Array
    quoted: Array | None
    groups: Indices | None  # every number from 0 to the largest must occur
    zero: float | None  # where y = 0 lies; None on a log axis, where scale factors are offsets
    trusted: bool = False  # the quoted errors are exact, whatever the scatter
    heights: Array | None = None  # what a scale factor multiplies, if not the latest curve

    @property
    def labels(self) -> Indices:
        return np.zeros(self.v.size, np.intp) if self.groups is None else self.groups

    def first_guess(self) -> Whitening:
        """Right only up to a common factor, unless the quoted errors are."""
        ones = np.ones(self.v.size)
        sds = ones if self.quoted is None else self.quoted
        bias = 0.0 if self.groups is None else 5 * np.median(sds)
        return Whitening(sds, self.labels, ones, np.full(self.labels.max() + 1, bias**2))


@dataclass(frozen=True)
class Biases:
    """Each group's systematic error, and the posterior of their common scale."""

    are_scales: bool
    means: Array
    sds: Array
    stretch: Array  # the factor on each one's prior variance that makes the prior Student's t
    sizes: Sizes


@dataclass(frozen=True)
class Regression:
    weights: Array
    find_root: Callable[[], Array]  # put off, since only the last round's is wanted
    whitening: Whitening
    residuals: Residuals
    scatter: Scatter
    biases: Biases | None
    dof: float = math.inf  # of the scatter's estimate
    chi2_per_dof: float | None = None

    @property
    def root(self) -> Array:
        """root @ root.T is the weights' covariance."""
        return self.find_root()

    def systematics(self) -> Systematics | None:
        """Evenly spread values for a new group."""
        if self.biases is None:
            return None
        chances = (np.outer([1, 144, 55], np.arange(_NEW_GROUPS)) % _NEW_GROUPS + 0.5) / _NEW_GROUPS
        taus = self.biases.sizes.quantiles((chances[1] + 0.3) % 1)
        errors = scipy.special.stdtrit(BIAS_DOF, chances[0]) * taus
        offsets, scales = (0 * errors, errors) if self.biases.are_scales else (errors, 0 * errors)
        scatters = np.exp(self.scatter.spread * scipy.special.ndtri(chances[2]))
        return Systematics(offsets, scales, scatters)


def regress(design: Array, penalty: Array, seen: Observations, sd_guess: float) -> Regression:
    """`design` has a row for each point, and the weights' prior is exp(−‖penalty·w‖² / 2).

    Quoted errors that explain the scatter are left as they are. `sd_guess` starts the search
    where none were quoted.
    """
    rounds = _Rounds(np.column_stack([design, seen.v]), np.pad(penalty, [(0, 0), (0, 1)]), seen)
    nothing = np.zeros(seen.labels.max() + 1)
    if seen.quoted is None:
        fit = rounds.settle(rounds.fit(Scatter(1.0, nothing + sd_guess), None), rescale=True)
    else:
        fit = rounds.settle(rounds.fit(Scatter(1.0, nothing), None), rescale=False)
        chi2 = fit.residuals.chi2_per_dof()
        if seen.trusted or fit.residuals.are_as_quoted():
            return replace(fit, chi2_per_dof=chi2)
        fit = replace(rounds.settle(fit, rescale=True), chi2_per_dof=chi2)
    # What the systematic errors absorb is not lost: it tells of their scale, already averaged over.
    return replace(fit, dof=fit.residuals.dof(fit.scatter) + nothing.size - 1)


@dataclass(frozen=True)
class _Rounds:
    rows: Array  # [Φ v]
    prior: Array  # [penalty 0]
    seen: Observations

    def settle(self, fit: Regression, *, rescale: bool) -> Regression:
        for _ in range(_MOST_ROUNDS if rescale or fit.biases else 0):
            old = fit.whitening
            fit = self.fit(fit.residuals.scatter() if rescale else fit.scatter, fit)
            new = fit.whitening
            pairs = (old.sds, new.sds), (old.variances, new.variances)
            if all(np.allclose(before, after, rtol=0.02, atol=0) for before, after in pairs):
                break
        return fit

    def fit(self, scatter: Scatter, last: Regression | None) -> Regression:
        seen = self.seen
        quoted = 0 * seen.v if seen.quoted is None else seen.quoted
        sds = scatter.sds(quoted, seen.labels)
        whitening = Whitening(sds, seen.labels, np.ones(sds.size), 0 * scatter.excess)
        if seen.groups is None:
            solution = Solution.of_triangle(triangle_of(whitening(self.rows), self.prior))
            weights, root, biases = solution.mean, lambda: solution.root, None
            rows, own_variance = self.rows, 0 * sds
        else:
            whitening, split, biases = self._biases(whitening, last)
            weights = biases.sizes.mean()
            root = functools.partial(biases.sizes.root, split, biases.stretch)
            solution, shares = (
                split.solve(whitening.variances)[0],
                split.shares(whitening.variances),
            )
            rows = whitening.less(self.rows, shares[:, None] * split.means)
            own_variance = whitening.lever**2 * (shares / split.precisions)[seen.groups]
        leverage = (np.square(rows[:, :-1] @ solution.root).sum(axis=1) + own_variance) / sds**2
        misses = rows[:, -1] - rows[:, :-1] @ solution.mean
        residuals = Residuals(misses, np.maximum(1 - leverage, 0), quoted, seen.labels)
        return Regression(weights, root, whitening, residuals, scatter, biases)

    def _biases(self, plain: Whitening, last: Regression | None) -> tuple[Whitening, Split, Biases]:
        """Offsets or scale factors, whichever has the greater evidence."""
        options = [plain]
        if last and self.seen.zero is not None:
            heights = self.rows[:, :-1] @ last.weights - self.seen.zero
            heights = heights if self.seen.heights is None else self.seen.heights
            options += [replace(plain, lever=heights)] if heights.any() else []
        stretch = last.biases.stretch if last and last.biases else np.ones(plain.variances.size)
        spread = float(self.seen.v.std())
        expected = expected_bias(float(np.median(plain.sds)), spread)
        tried = []
        for option in options:
            split, reach = Split.of(self.rows, self.prior, option), np.mean(option.lever**2) ** 0.5
            sizes = Sizes.of(split, stretch, expected / reach, (spread + expected) / reach)
            tried.append((option, split, sizes))
        option, split, sizes = max(tried, key=lambda each: each[2].log_evidence)
        means, sds, squares = sizes.biases(split, stretch)
        biases = Biases(
            option is not plain, means, sds, (BIAS_DOF + squares) / (BIAS_DOF + 1), sizes
        )
        return replace(option, variances=stretch * sizes.usual() ** 2), split, biases
