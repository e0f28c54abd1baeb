"""Fits a single basis, under any quoted errors and experiments that the points have.

The basis is chosen on whitened points, and the errors are estimated for the chosen basis, in turn.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curvewise._types import Array
from curvewise.exceptions import InputError
from curvewise.models.linear.algebra import Design
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.panels import CondensedPoints
from curvewise.models.linear.problem import Problem, RidgeFit, ScaledBasis
from curvewise.models.linear.regression import Observations, Regression, regress
from curvewise.models.method import Result
from curvewise.posterior.noise import Quoted

Chooser = Callable[[Problem], RidgeFit]


def fit_basis(problem: Problem, choose: Chooser) -> Result:
    """`choose` picks a basis for a problem, and tunes it."""
    if problem.data.sigma is not None or problem.data.groups is not None:
        problem = _weighted(problem, choose)
    if not (best := choose(problem)).is_determined:
        raise InputError(
            f"These {problem.v.size} points cannot determine {best.basis.description}: there are "
            "too few of them, too few different x, or basis functions that repeat each other. "
            "Use a smaller model, or give alpha and beta."
        )
    return problem.result(best)


def _weighted(problem: Problem, choose: Chooser) -> Problem:
    seen = Observations.of(problem.data, problem.y_axis, problem.beta)
    current = WeightedProblem(**vars(problem), seen=seen, whitening=seen.first_guess())
    current = current.with_noise(known=seen.trusted)
    for _ in range(1 if seen.groups is None else 2):
        best = choose(current)
        if not best.is_determined:  # too few points to estimate the noise, but it may be quoted
            return current.with_noise(known=seen.quoted is not None)
        if not best.prior.size:
            break
        fit = current.regression(best)
        current = replace(current, whitening=fit.whitening).with_noise(known=math.isinf(fit.dof))
    return current


@dataclass(frozen=True, kw_only=True)
class WeightedProblem(Problem):
    """A problem whose design is whitened. Its `beta` is that of the whitened points."""

    seen: Observations
    whitening: Whitening

    def with_noise(self, *, known: bool) -> "WeightedProblem":
        """Unless known, the noise's level is left free, lest the basis chase the excess."""
        return replace(self, beta=self.y_axis.unit**-2 if known else None)

    def design(self, basis: ScaledBasis) -> Design:
        features, whitening = basis.features, self.whitening
        if not CondensedPoints.suit(features, self.u, whitening.variances.size):
            return Design.whitened(features, self.u, self.v, whitening)
        points, v = self._condensed
        return Design(features, self.u, v, points.triangle(features), whitening)

    @cached_property
    def _condensed(self) -> tuple[CondensedPoints, Array]:
        """The points in panels, and the whitened v."""
        whitening = self.whitening
        return CondensedPoints.of(self.u, self.v, whitening), whitening(self.v[:, None])[:, 0]

    def regression(self, fit: RidgeFit) -> Regression:
        sd = math.sqrt(self.variance(fit))
        guess = sd * float(np.median(self.whitening.sds))
        return regress(fit.basis.features(self.u).T, fit.penalty / sd, self.seen, guess)

    def result(self, fit: RidgeFit) -> Result:
        found, basis, unit = self.regression(fit), fit.basis, self.y_axis.unit
        u, sds = self.u.reshape(self.v.size, -1)[:, 0], self.seen.quoted  # along the first input
        noise = found.noise_model(None if sds is None else Quoted.of(u, sds, found.scatter.factor))
        posterior = self._posterior(basis, noise, found.weights, found.root(), found.dof)
        ridge = fit.ridge / self.variance(fit)
        settings = {"alpha": self.alpha or ridge / unit / unit}
        if self.data.sigma is None:
            settings["beta"] = float(posterior.noise(u[:1])[0] ** -2)
        final = replace(self, whitening=found.whitening).with_noise(known=True)
        evidence = final.log_evidence(replace(fit, design=final.design(basis), ridge=ridge))
        result = self._result(basis, posterior, evidence + found.whitening.log_jacobian(), settings)
        return found.reported(result, self.data)
