"""What `RBF`, `Line`, `Polynomial` and `Basis` share: the meaning of α and β.

A given α or β refers to the user's raw x and y (or their logs), as in the papers. A tuned α
refers to the scaled basis and spares its `flat` leading terms, so that units and origins
cannot matter. The algebra runs on scaled axes either way.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from curvewise._types import Array
from curvewise.basis.terms import Features
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_positive
from curvewise.exceptions import InputError
from curvewise.models.linear.algebra import Design, Solution, log_likelihood
from curvewise.models.linear.tuning import Spectrum
from curvewise.models.method import Coefficients, Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import EvenSd, NoiseModel

Tuning = Literal["evidence", "cv"]


@dataclass(frozen=True)
class Layout:
    """A scaled basis, and its relation to the raw one that the user has in mind."""

    features: Features
    to_raw: Array  # raw weights = to_raw @ scaled weights, apart from y's scaling
    flat: int  # how many leading terms a tuned prior leaves alone
    constant: int | None  # the place of the raw basis's constant, which takes y's centre


@dataclass(frozen=True)
class Candidate:
    """A basis with its λ = α/β chosen, and the score to compare it with others by."""

    layout: Layout
    design: Design
    ridge: float
    score: float
    dof: float  # of the noise estimate


@dataclass(frozen=True)
class Problem:
    """Measurements on scaled axes, with what the user said about α and β."""

    x_axis: Axis
    y_axis: Axis
    u: Array
    v: Array
    alpha: float | None
    beta: float | None
    tuning: Tuning

    @classmethod
    def of(
        cls,
        data: Measurements,
        x_axis: Axis,
        alpha: float | None,
        beta: float | None,
        *,
        has_constant: bool,
        tuning: Tuning = "evidence",
    ) -> "Problem":
        keep_origin = bool(alpha) or not has_constant  # a given prior is centred on y = 0
        y_axis = Axis.spanning(data.y, transform_for(data.yscale), keep_origin=keep_origin)
        u, v = x_axis.forward(data.x), y_axis.forward(data.y)
        return cls(x_axis, y_axis, u, v, alpha, beta, tuning)

    def consider(self, layout: Layout) -> Candidate | None:
        """Tunes what was not given. None if the data cannot determine this basis."""
        design = self.design(layout)
        flat = self._flat(layout)
        dof = float(self.u.size - flat)
        if dof < (self.beta is None) or (flat == len(layout.features) and design.is_degenerate()):
            return None
        if flat == len(layout.features):
            ridge = 0.0
        elif self.alpha is None:
            spectrum = Spectrum.of(design, flat)
            if self.tuning == "cv":
                return Candidate(layout, design, *spectrum.by_cross_validation(), dof)
            return Candidate(layout, design, *spectrum.by_evidence(None, self._variance), dof)
        elif self.beta is None:
            spectrum = Spectrum.of(design, 0, np.linalg.inv(layout.to_raw).astype(float))
            ridge, _ = spectrum.by_evidence(self.alpha * self.y_axis.unit**2, None)
            dof = max(dof - spectrum.effective_size(ridge), 1.0)
        else:
            ridge = self.alpha / self.beta
        return Candidate(layout, design, ridge, self._score(layout, design, ridge), dof)

    def residuals(self, candidate: Candidate) -> Array:
        solution = self.solve(candidate.layout, candidate.design, candidate.ridge)
        return candidate.design.v - solution.mean @ candidate.design.columns()

    def result(
        self, best: Candidate | None, model: str, names: dict[str, int], **settings: float
    ) -> Result:
        if best is None:
            raise InputError(
                f"These {self.u.size} points cannot determine {model}: there are too few of them, "
                "too few different x, or basis functions that repeat each other. Use a smaller "
                "model, or give alpha and beta."
            )
        return self.fitted(best, model, names, settings)

    def fitted(
        self, best: Candidate, model: str, names: dict[str, int], settings: dict[str, float]
    ) -> Result:
        layout, y_axis = best.layout, self.y_axis
        solution = self.solve(layout, best.design, best.ridge)
        variance = self.variance(best, solution)
        root = math.sqrt(variance) * solution.root
        dof = best.dof if self.beta is None else math.inf
        posterior = self.posterior(
            layout, NoiseModel(EvenSd(math.sqrt(variance))), solution.mean, root, dof
        )
        evidence = self.log_evidence(layout, solution, best.ridge)
        beta = self.beta or 1 / variance / y_axis.unit / y_axis.unit
        settings |= {"alpha": self.alpha or best.ridge * beta, "beta": beta}
        coefficients = self.coefficients(layout, posterior, evidence, names)
        return Result(posterior, model, settings, coefficients)

    def posterior(
        self, layout: Layout, noise: NoiseModel, weights: Array, root: Array, dof: float
    ) -> GaussianPosterior:
        to_raw = self.y_axis.unit * layout.to_raw
        return GaussianPosterior(
            self.x_axis, self.y_axis, noise, layout.features, weights, root, dof, to_raw
        )

    def coefficients(
        self, layout: Layout, posterior: GaussianPosterior, evidence: float, names: dict[str, int]
    ) -> Coefficients:
        """The weights and the log evidence, taken from the scaled axes to the user's."""
        to_raw = self.y_axis.unit * layout.to_raw
        weights, raw_root = to_raw @ posterior.weights, to_raw @ posterior.root
        if layout.constant is not None:
            weights[layout.constant] += self.y_axis.centre
        with np.errstate(over="ignore"):
            covariance = raw_root @ raw_root.T
        return Coefficients(weights, covariance, evidence + self.y_axis.log_jacobian(self.v), names)

    def design(self, layout: Layout) -> Design:
        return Design.of(layout.features, self.u, self.v)

    def variance(self, candidate: Candidate, solution: Solution) -> float:
        return self._known_variance(candidate.ridge) or solution.misfit / candidate.dof

    @property
    def _variance(self) -> float | None:
        return None if self.beta is None else 1 / (self.beta * self.y_axis.unit**2)

    def _known_variance(self, ridge: float) -> float | None:
        """σ² on the scaled axis, where β gives it or α and λ together do."""
        if self.beta is None and self.alpha:
            return ridge / (self.alpha * self.y_axis.unit**2)
        return self._variance

    def _flat(self, layout: Layout) -> int:
        if self.alpha is None:
            return layout.flat
        return 0 if self.alpha else len(layout.features)

    def solve(self, layout: Layout, design: Design, ridge: float) -> Solution:
        return Solution.of(design, self.penalty(layout, ridge))

    def penalty(self, layout: Layout, ridge: float) -> Array:
        rows = layout.to_raw if self.alpha else np.eye(len(layout.features))[self._flat(layout) :]
        return math.sqrt(ridge) * rows

    def _score(self, layout: Layout, design: Design, ridge: float) -> float:
        solution = self.solve(layout, design, ridge)
        if self.tuning == "evidence":
            return self.log_evidence(layout, solution, ridge)
        residuals, _ = solution.leave_one_out(design)
        return -math.log(float(np.mean(residuals**2)) + 1e-300)

    def log_evidence(self, layout: Layout, solution: Solution, ridge: float) -> float:
        """log p(v). A flat prior has no evidence, so each flat weight is charged as if its
        prior were worth one measurement and centred on its estimate: ½ log(n + 1)."""
        n, flat, size = self.u.size, self._flat(layout), len(layout.features)
        occam = flat * math.log(n + 1)
        if flat < size:
            flat_root = np.abs(solution.root.diagonal()[:flat])
            occam += (
                solution.log_det + 2 * np.log(flat_root).sum() - (size - flat) * math.log(ridge)
            )
        if self.alpha:
            occam -= 2 * np.linalg.slogdet(layout.to_raw)[1]
        return log_likelihood(solution.misfit, n, self._known_variance(ridge)) - float(occam) / 2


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
