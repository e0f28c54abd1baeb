"""Fits a design matrix to points with quoted errors, or from several groups, or both.

The model is that of `posterior/noise.py`. The weights, the groups' biases and the scatter are
refined in turn until none moves. Nothing here knows what the columns are functions of.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.group_prior import BIAS_DOF, expected_bias
from curvewise.models.linear.algebra import Solution, triangle_of
from curvewise.models.linear.group_effects import TauPosterior, Whitening, WithinBetween
from curvewise.models.linear.scatter import Residuals, Scatter
from curvewise.models.method import Experiment, Result
from curvewise.posterior.noise import EvenQuoted, EvenSd, NoiseModel, Quoted, Systematics

_MOST_ROUNDS, _SETTLED = 25, 0.02  # and the relative change in the errors that ends them
_FIRST_BIAS = 5  # the biases' sd in the first round, in usual errors
_NEW_GROUPS, _LATTICE, _TAU_SHIFT = 233, [1, 144, 55], 0.3  # a Fibonacci lattice of probabilities


@dataclass(frozen=True)
class Observations:
    """The values to fit and what is known of their errors, on the model's axis."""

    v: Array
    quoted: Array | None
    groups: Indices | None  # every number from 0 to the largest must occur
    zero: float | None  # where y = 0 lies; None on a log axis, where scale factors are offsets
    trusted: bool = False  # the quoted errors are exact, whatever the scatter
    heights: Array | None = None  # what a scale factor multiplies, if not the latest curve

    @classmethod
    def of(cls, data: Measurements, axis: Axis, beta: float | None) -> Self:
        if beta is not None and data.sigma is not None:
            raise InputError("beta and sigma both state the noise in y: give only one of them.")
        quoted = None if data.sigma is None else axis.errors(data.sigma, data.y)
        if beta is not None:
            quoted = np.full(data.y.size, 1 / math.sqrt(beta) / axis.unit)
        groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
        zero = None if axis.log else axis.zero
        return cls(axis.forward(data.y), quoted, groups, zero, trusted=beta is not None)

    @property
    def labels(self) -> Indices:
        return np.zeros(self.v.size, np.intp) if self.groups is None else self.groups

    @property
    def quoted_or_zero(self) -> Array:
        return np.zeros(self.v.size) if self.quoted is None else self.quoted

    def first_guess(self) -> Whitening:
        """A whitening that is right only up to a common factor, unless the quoted errors are."""
        ones = np.ones(self.v.size)
        sds = ones if self.quoted is None else self.quoted
        bias = 0.0 if self.groups is None else _FIRST_BIAS * np.median(sds)
        return Whitening(sds, self.labels, ones, np.full(self.labels.max() + 1, bias**2))


@dataclass(frozen=True)
class Regression:
    solution: Solution  # at the usual τ
    tau: TauPosterior | None  # if there are groups
    are_scales: bool  # the groups' biases; or else they are offsets
    whitening: Whitening
    residuals: Residuals
    scatter: Scatter
    dof: float = math.inf  # of the scatter's estimate
    chi2_per_dof: float | None = None

    @property
    def weights(self) -> Array:
        return self.tau.mean() if self.tau else self.solution.mean

    def root(self) -> Array:
        """root @ root.T is the weights' covariance."""
        return self.tau.root() if self.tau else self.solution.root

    def noise_model(self, quoted: Quoted | EvenQuoted | None) -> NoiseModel:
        """With evenly spread values for a new group's bias and scatter."""
        noise = NoiseModel(EvenSd(self.scatter.usual), quoted)
        if self.tau is None:
            return noise
        ranks = np.outer(_LATTICE, np.arange(_NEW_GROUPS)) % _NEW_GROUPS
        of_bias, of_tau, of_scatter = (ranks + 0.5) / _NEW_GROUPS
        taus = self.tau.quantiles((of_tau + _TAU_SHIFT) % 1)
        errors = scipy.special.stdtrit(BIAS_DOF, of_bias) * taus
        offsets, scales = (0 * errors, errors) if self.are_scales else (errors, 0 * errors)
        scatters = np.exp(self.scatter.spread * scipy.special.ndtri(of_scatter))
        return replace(noise, systematics=Systematics(offsets, scales, scatters))

    def reported(self, result: Result, data: Measurements) -> Result:
        """The result, with χ² and with each experiment's bias and scatter in the user's units."""
        result, axis = replace(result, chi2_per_dof=self.chi2_per_dof), result.posterior.y_axis
        if self.tau is None or data.groups is None:
            return result
        errors, sds, _ = (1.0 if self.are_scales else axis.unit) * self.tau.biases
        if axis.log:
            errors, sds = np.expm1(errors), np.exp(errors) * sds
        groups, counts = np.unique(data.groups, return_counts=True)
        noise = np.split(self.whitening.sds[data.groups.argsort()], counts.cumsum()[:-1])
        experiments = tuple(
            Experiment(
                data.group_names[group],
                own.size,
                "scale" if self.are_scales or axis.log else "offset",
                float(error),
                float(sd),
                axis.unit * float(np.median(own)),
            )
            for group, own, error, sd in zip(groups, noise, errors, sds, strict=True)
        )
        return replace(result, experiments=experiments)


def regress(design: Array, penalty: Array, seen: Observations, sd_guess: float) -> Regression:
    """`design` has a row for each point, and the weights' prior is exp(−‖penalty·w‖² / 2).

    Quoted errors that explain the scatter are left as they are. `sd_guess` starts the search
    where none were quoted.
    """
    rounds = _Rounds(np.column_stack([design, seen.v]), np.pad(penalty, [(0, 0), (0, 1)]), seen)
    groups, chi2 = seen.labels.max() + 1, None
    fit = rounds.fit(Scatter(1.0, np.full(groups, sd_guess if seen.quoted is None else 0.0)), None)
    if seen.quoted is not None:
        fit = rounds.settle(fit, rescale=False)
        chi2 = None if seen.trusted else fit.residuals.chi2_per_dof()
        if seen.trusted or fit.residuals.are_as_quoted():
            return replace(fit, chi2_per_dof=chi2)
    fit = rounds.settle(fit, rescale=True)
    # What the biases absorb is not lost: it tells of their scale, already averaged over.
    return replace(fit, dof=fit.residuals.dof(fit.scatter) + int(groups) - 1, chi2_per_dof=chi2)


@dataclass(frozen=True)
class _Rounds:
    rows: Array  # [Φ v]
    prior: Array  # [penalty 0]
    seen: Observations

    def settle(self, fit: Regression, *, rescale: bool) -> Regression:
        for _ in range(_MOST_ROUNDS if rescale or fit.tau else 0):
            old = fit.whitening
            fit = self.fit(fit.residuals.scatter() if rescale else fit.scatter, fit)
            new = fit.whitening
            pairs = (old.sds, new.sds), (old.variances, new.variances)
            if all(np.allclose(before, after, rtol=_SETTLED, atol=0) for before, after in pairs):
                break
        return fit

    def fit(self, scatter: Scatter, last: Regression | None) -> Regression:
        quoted, groups = self.seen.quoted_or_zero, self.seen.labels
        sds = scatter.sds(quoted, groups)
        whitening = offsets = Whitening(sds, groups, np.ones(sds.size), 0 * scatter.excess)
        if self.seen.groups is None:
            solution = Solution.of_triangle(triangle_of(whitening(self.rows), self.prior))
            tau, are_scales, rows, own_variance = None, False, self.rows, 0 * sds
        else:
            whitening, tau = self._likelier_biases(offsets, last)
            are_scales, variances = whitening is not offsets, tau.stretch * tau.usual() ** 2
            whitening, split = replace(whitening, variances=variances), tau.split
            solution, shares = split.solve(variances)[0], split.shares(variances)
            rows = whitening.less(self.rows, shares[:, None] * split.means)
            own_variance = whitening.lever**2 * (shares / split.precisions)[groups]
        leverage = (np.square(rows[:, :-1] @ solution.root).sum(axis=1) + own_variance) / sds**2
        values = rows[:, -1] - rows[:, :-1] @ solution.mean
        residuals = Residuals(values, np.maximum(1 - leverage, 0), quoted, groups)
        return Regression(solution, tau, are_scales, whitening, residuals, scatter)

    def _likelier_biases(
        self, offsets: Whitening, last: Regression | None
    ) -> tuple[Whitening, TauPosterior]:
        """Offsets or scale factors, whichever has the greater evidence."""
        options = [offsets]
        if last and self.seen.zero is not None:
            heights = self.rows[:, :-1] @ last.weights - self.seen.zero
            heights = heights if self.seen.heights is None else self.seen.heights
            options += [replace(offsets, lever=heights)] if heights.any() else []
        stretch = last.tau.next_stretch if last and last.tau else np.ones(offsets.variances.size)
        spread = float(self.seen.v.std())
        expected = expected_bias(float(np.median(offsets.sds)), spread)
        tried = []
        for option in options:
            split = WithinBetween.of(self.rows, self.prior, option)
            lever = np.mean(option.lever**2) ** 0.5
            tau = TauPosterior.of(split, stretch, expected / lever, (spread + expected) / lever)
            tried.append((option, tau))
        return max(tried, key=lambda pair: pair[1].log_evidence)
