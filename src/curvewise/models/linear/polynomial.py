"""The Bayesian straight line of Bhadeshia and Sourmail's lecture, and its higher degrees."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from curvewise._types import Seed
from curvewise.basis.shapes import monomial
from curvewise.basis.terms import Terms
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count
from curvewise.models.linear.multiple import multiple_regression
from curvewise.models.linear.problem import Problem, ScaledBasis, check_precisions, powers_to_raw
from curvewise.models.linear.weighted import fit_basis
from curvewise.models.method import Method, Result

_MOST_DEGREE = 30


@dataclass(frozen=True)
class Polynomial(Method):
    """y = w₀ + w₁x + … + w_d·xᵈ, with the prior w ~ N(0, I/α) and noise N(0, 1/β).

    `alpha=0` is a flat prior, which gives least squares; `None` tunes it by evidence.
    Without `beta` the noise level is estimated, and intervals are Student's.
    `intercept=False` leaves out w₀.
    """

    degree: int = 2
    alpha: float | None = 0.0
    beta: float | None = None
    _: KW_ONLY
    intercept: bool = True

    def __post_init__(self) -> None:
        check_count("degree", self.degree, 0 if self.intercept else 1, _MOST_DEGREE)
        check_precisions(self.alpha, self.beta)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        lowest = 0 if self.intercept else 1
        x_axis = Axis.spanning(data.x, transform_for(data.xscale), keep_origin=not self.intercept)
        powers = range(lowest, self.degree + 1)
        model = "a straight line" if self.degree == 1 else f"a polynomial of degree {self.degree}"
        basis = ScaledBasis(
            model + " through the origin" * (not self.intercept),
            Terms.of(monomial, a=np.array(powers, dtype=float)),
            powers_to_raw(x_axis, self.degree)[lowest:, lowest:],
            flat=int(self.intercept),
            constant=0 if self.intercept else None,
            names=tuple(map(self._name, powers)),
        )
        problem = Problem.of(data, x_axis, self.alpha, self.beta, has_constant=self.intercept)
        return fit_basis(problem, lambda each: each.tuned(basis))

    def _name(self, power: int) -> str:
        if self.degree == 1:
            return ("intercept", "slope")[power]
        return f"x^{power}" if power else "constant"


@dataclass(frozen=True)
class Line(Method):
    """y = intercept + slope · x: a `Polynomial` of degree 1, with its weights in that order.

    With several inputs it is multiple regression: the intercept, then a slope for each input.

    >>> import curvewise as cw
    >>> cw.fit([0, 1, 2, 3], [1.1, 2.9, 5.1, 6.9], method=cw.Line()).weights.round(2)
    array([1.06, 1.96])
    """

    alpha: float | None = 0.0
    beta: float | None = None
    _: KW_ONLY
    intercept: bool = True

    def __post_init__(self) -> None:
        check_precisions(self.alpha, self.beta)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        return Polynomial(1, self.alpha, self.beta, intercept=self.intercept).solve(data, rng)

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        return multiple_regression(data, self.alpha, self.beta, intercept=self.intercept)
