"""What `RBF`, `Line`, `Polynomial` and `Basis` share: the meaning of α and β.

A given α or β refers to the user's raw x and y (or their logs), as in the papers. A tuned α
refers to the scaled basis and spares its `flat` leading terms, so that units and origins
cannot matter. The algebra runs on scaled axes either way.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from curvewise._types import Array
from curvewise.basis.terms import Features
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_positive
from curvewise.models.linear.algebra import Design, Solution, log_likelihood
from curvewise.models.linear.tuning import RidgePath
from curvewise.models.method import Coefficients, Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import EvenSd, NoiseModel

Tuning = Literal["evidence", "cv"]


@dataclass(frozen=True)
class ScaledBasis:
    """A basis on the scaled axes, and its relation to the raw one that the user has in mind."""

    description: str
    features: Features
    to_raw: Array  # raw weights = to_raw @ scaled weights, apart from y's scaling
    flat: int  # how many leading terms a tuned prior leaves alone
    constant: int | None  # the index of the raw basis's constant, which takes y's centre
    names: tuple[str, ...] = ()  # of the raw weights, if they are worth printing
    settings: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class RidgeFit:
    """A basis with the penalty λ‖prior·w‖², where the `ridge` λ is α/β."""

    basis: ScaledBasis
    design: Design
    prior: Array
    dof: float  # of the noise estimate
    ridge: float = 0.0
    score: float = -math.inf  # by which bases are compared
    is_determined: bool = True  # by the data; if not, it has no solution

    @property
    def penalty(self) -> Array:
        return math.sqrt(self.ridge) * self.prior

    @cached_property
    def solution(self) -> Solution:
        return Solution.of(self.design, self.penalty)


@dataclass(frozen=True)
class Problem:
    """Measurements on scaled axes, as u and v, with what the user said about α and β."""

    data: Measurements
    x_axis: Axis
    y_axis: Axis
    u: Array
    v: Array
    alpha: float | None
    beta: float | None
    tuning: Tuning = "evidence"

    @classmethod
    def of(
        cls,
        data: Measurements,
        x_axis: Axis,
        alpha: float | None,
        beta: float | None,
        *,
        has_constant: bool,
    ) -> "Problem":
        keep_origin = bool(alpha) or not has_constant  # a given prior is centred on y = 0
        y_axis = Axis.spanning(data.y, transform_for(data.yscale), keep_origin=keep_origin)
        u, v = x_axis.forward(data.x), y_axis.forward(data.y)
        return cls(data, x_axis, y_axis, u, v, alpha, beta)

    def design(self, basis: ScaledBasis) -> Design:
        return Design.of(basis.features, self.u, self.v)

    def tuned(self, basis: ScaledBasis) -> RidgeFit:
        """The fit of this basis, with whichever of α and β was not given tuned."""
        design, size = self.design(basis), len(basis.features)
        flat = basis.flat if self.alpha is None else 0 if self.alpha else size
        prior = basis.to_raw if self.alpha else np.eye(size)[flat:]
        dof = float(self.v.size - flat)
        if dof < (self.beta is None) or (flat == size and design.is_degenerate()):
            return RidgeFit(basis, design, prior, dof, is_determined=False)
        if flat == size:
            ridge = 0.0
        elif self.alpha is None:
            path, noise = RidgePath.of(design, flat), self._given_variance
            cross = self.tuning == "cv"
            ridge, score = path.by_cross_validation() if cross else path.by_evidence(None, noise)
            return RidgeFit(basis, design, prior, dof, ridge, score)
        elif self.beta is None:
            path = RidgePath.of(design, 0, np.linalg.inv(prior).astype(float))
            ridge, _ = path.by_evidence(self.alpha * self.y_axis.unit**2, None)
            dof = max(dof - path.effective_size(ridge), 1.0)
        else:
            ridge = self.alpha / self.beta
        fit = RidgeFit(basis, design, prior, dof, ridge)
        if self.tuning == "evidence":
            return replace(fit, score=self.log_evidence(fit))
        error = float(np.mean(fit.solution.leave_one_out(design) ** 2))
        return replace(fit, score=-math.log(error + 1e-300))

    def result(self, fit: RidgeFit) -> Result:
        variance, unit = self.variance(fit), self.y_axis.unit
        sd, dof = math.sqrt(variance), fit.dof if self.beta is None else math.inf
        noise, root = NoiseModel(EvenSd(sd)), sd * fit.solution.root
        beta = self.beta or 1 / variance / unit / unit
        settings = {"alpha": self.alpha or fit.ridge * beta, "beta": beta}
        posterior = self._posterior(fit.basis, noise, fit.solution.mean, root, dof)
        return self._result(fit.basis, posterior, self.log_evidence(fit), settings)

    def variance(self, fit: RidgeFit) -> float:
        """σ² on the scaled axis, as known or as estimated."""
        return self._known_variance(fit.ridge) or fit.solution.misfit / fit.dof

    def log_evidence(self, fit: RidgeFit) -> float:
        """log p(v). A flat prior has no evidence, so each flat weight is charged as if its
        prior were worth one measurement and centred on its estimate: ½ log(n + 1)."""
        n, solution, penalised = self.v.size, fit.solution, len(fit.prior)
        flat = solution.mean.size - penalised
        occam = flat * math.log(n + 1)
        if penalised:
            log_det = solution.log_det + 2 * np.log(np.abs(solution.root.diagonal()[:flat])).sum()
            occam += log_det - penalised * math.log(fit.ridge)
        if self.alpha:
            occam -= 2 * np.linalg.slogdet(fit.prior)[1]
        variance = self._known_variance(fit.ridge)
        return log_likelihood(solution.misfit, n, variance) - float(occam) / 2

    def _posterior(
        self, basis: ScaledBasis, noise: NoiseModel, weights: Array, root: Array, dof: float
    ) -> GaussianPosterior:
        to_raw = self.y_axis.unit * basis.to_raw
        return GaussianPosterior(
            self.x_axis, self.y_axis, noise, basis.features, weights, root, dof, to_raw
        )

    def _result(
        self,
        basis: ScaledBasis,
        posterior: GaussianPosterior,
        evidence: float,
        settings: dict[str, float],
    ) -> Result:
        """With the weights and the log evidence taken from the scaled axes to the user's."""
        to_raw = self.y_axis.unit * basis.to_raw
        weights, raw_root = to_raw @ posterior.weights, to_raw @ posterior.root
        if basis.constant is not None:
            weights[basis.constant] += self.y_axis.centre
        with np.errstate(over="ignore"):
            covariance = raw_root @ raw_root.T
        names = {name: index for index, name in enumerate(basis.names)}
        raw = Coefficients(weights, covariance, evidence + self.y_axis.log_jacobian(self.v), names)
        return Result(posterior, basis.description, basis.settings | settings, raw)

    @property
    def _given_variance(self) -> float | None:
        return None if self.beta is None else 1 / (self.beta * self.y_axis.unit**2)

    def _known_variance(self, ridge: float) -> float | None:
        """σ² on the scaled axis, where β gives it or α and λ together do."""
        if self.beta is None and self.alpha:
            return ridge / (self.alpha * self.y_axis.unit**2)
        return self._given_variance


def check_precisions(alpha: float | None, beta: float | None) -> None:
    check_positive("alpha", alpha, or_zero=True)
    check_positive("beta", beta)


def powers_to_raw(axis: Axis, degree: int) -> Array:
    """Column j holds the coefficients of uʲ = ((x − centre) / unit)ʲ in powers of x."""
    matrix = np.zeros((degree + 1, degree + 1))
    matrix[0, 0] = 1.0
    for j in range(degree):
        matrix[1:, j + 1] = matrix[:-1, j] / axis.unit
        matrix[:, j + 1] += matrix[:, j] * axis.zero
    return matrix
