"""A single basis fitted to points with quoted errors, or from several experiments.

The basis is chosen on whitened points, and the errors are estimated for the chosen basis, in turn.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.linear.algebra import Design
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.panels import Panels
from curvewise.models.linear.problem import Candidate, Layout, Problem
from curvewise.models.linear.regression import Observations, Regression, regress
from curvewise.models.method import Experiment, Result
from curvewise.posterior.noise import EvenSd, NoiseModel, Quoted


def weighted(
    problem: Problem, data: Measurements, choose: Callable[[Problem], Candidate | None]
) -> Problem:
    """`problem` under the data's sigma and groups, if any. `choose` picks a problem's basis."""
    if data.sigma is None and data.groups is None:
        return problem
    seen = observations_of(data, problem.y_axis, problem.beta)
    current = WeightedProblem(**vars(problem), data=data, seen=seen, whitening=seen.first_guess())
    current = current.with_noise(known=seen.trusted)
    for _ in range(1 if data.groups is None else 2):
        best = choose(current)
        if best is None:  # too few points to estimate the noise, but perhaps it was quoted
            return current.with_noise(known=seen.quoted is not None)
        if not current.penalty(best.layout, best.ridge).size:
            break
        fit = current.regression(best)
        current = replace(current, whitening=fit.whitening).with_noise(known=math.isinf(fit.dof))
    return current


def result_on(
    layout: Layout, problem: Problem, data: Measurements, model: str, names: dict[str, int]
) -> Result:
    """The fit of a basis that is given, and so need not be chosen."""
    problem = weighted(problem, data, lambda each: each.consider(layout))
    return problem.result(problem.consider(layout), model, names)


def observations_of(data: Measurements, axis: Axis, beta: float | None) -> Observations:
    if beta is not None and data.sigma is not None:
        raise InputError("beta and sigma both state the noise in y: give only one of them.")
    quoted = None if data.sigma is None else axis.errors(data.sigma, data.y)
    if beta is not None:
        quoted = np.full(data.y.size, 1 / math.sqrt(beta) / axis.unit)
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    zero = None if axis.log else axis.zero
    return Observations(axis.forward(data.y), quoted, groups, zero, trusted=beta is not None)


@dataclass(frozen=True)
class WeightedProblem(Problem):
    """Its `beta` is that of the whitened points."""

    data: Measurements
    seen: Observations
    whitening: Whitening

    def with_noise(self, *, known: bool) -> "WeightedProblem":
        """Unless known, the noise's level is left free, lest the basis chase the excess."""
        return replace(self, beta=self.y_axis.unit**-2 if known else None)

    def design(self, layout: Layout) -> Design:
        features, whitening = layout.features, self.whitening
        if not Panels.suit(features, self.u, whitening.variances.size):
            return Design.whitened(features, self.u, self.v, whitening)
        panels, v = self._condensed
        return Design(features, self.u, v, panels.triangle(features), whitening)

    @cached_property
    def _condensed(self) -> tuple[Panels, Array]:
        """The points as panels, and the whitened v."""
        return Panels.of(self.u, self.v, self.whitening), self.whitening(self.v[:, None])[:, 0]

    def regression(self, best: Candidate) -> Regression:
        sd = math.sqrt(self.variance(best, self.solve(best.layout, best.design, best.ridge)))
        penalty = self.penalty(best.layout, best.ridge) / sd
        guess = sd * float(np.median(self.whitening.sds))
        return regress(best.layout.features(self.u).T, penalty, self.seen, guess)

    def fitted(
        self, best: Candidate, model: str, names: dict[str, int], settings: dict[str, float]
    ) -> Result:
        fit, layout, axis = self.regression(best), best.layout, self.y_axis
        sds, scatter = self.seen.quoted, fit.scatter
        quoted = None if sds is None else Quoted.of(self.u, sds, scatter.factor)
        noise = NoiseModel(EvenSd(scatter.usual), quoted, fit.systematics())
        posterior = self.posterior(layout, noise, fit.weights, fit.root, fit.dof)
        ridge = best.ridge / self.variance(best, self.solve(layout, best.design, best.ridge))
        settings |= {"alpha": self.alpha or ridge / axis.unit / axis.unit}
        if self.data.sigma is None:
            settings["beta"] = float(posterior.noise(self.u[:1])[0] ** -2)
        return Result(
            posterior,
            model,
            settings,
            self.coefficients(layout, posterior, self._evidence(layout, fit, ridge), names),
            experiments=experiments_of(fit, self.data, axis),
            chi2_per_dof=None if self.data.sigma is None else fit.chi2_per_dof,
        )

    def _evidence(self, layout: Layout, fit: Regression, ridge: float) -> float:
        """log p(v), given the errors as estimated."""
        final = replace(self, whitening=fit.whitening).with_noise(known=True)
        solution = final.solve(layout, final.design(layout), ridge)
        return final.log_evidence(layout, solution, ridge) + fit.whitening.log_jacobian()


def experiments_of(fit: Regression, data: Measurements, axis: Axis) -> tuple[Experiment, ...]:
    if fit.biases is None or data.groups is None:
        return ()
    are_scales = fit.biases.are_scales
    unit = 1.0 if are_scales else axis.unit
    errors: Array = unit * fit.biases.means
    sds: Array = unit * fit.biases.sds
    if axis.log:
        errors, sds = np.expm1(errors), np.exp(errors) * sds
    places, counts = np.unique(data.groups, return_counts=True)
    noise = np.split(fit.whitening.sds[data.groups.argsort()], counts.cumsum()[:-1])
    return tuple(
        Experiment(
            data.group_names[place],
            own.size,
            "scale" if are_scales or axis.log else "offset",
            float(error),
            float(sd),
            axis.unit * float(np.median(own)),
        )
        for place, own, error, sd in zip(places, noise, errors, sds, strict=True)
    )
