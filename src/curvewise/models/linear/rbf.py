"""Li's (2018) model: Gaussian basis functions plus a linear term."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from curvewise._types import Seed
from curvewise.basis.shapes import constant, gaussian, line
from curvewise.basis.terms import Terms
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_positive
from curvewise.exceptions import InputError
from curvewise.models.gp.method import Options, radial_surface
from curvewise.models.linear.problem import (
    Problem,
    RidgeFit,
    ScaledBasis,
    Tuning,
    check_precisions,
    powers_to_raw,
)
from curvewise.models.linear.weighted import fit_basis
from curvewise.models.method import Method, Result

_MOST_GIVEN = 2000
_COUNTS, _LEAST_TRIED = (4, 6, 9, 13, 20, 30, 45, 67, 100, 150), 9  # of Gaussians, tried in turn
_WIDTH_STEP, _MOST_STEPS = 1.25, 8  # the factor by which their width is varied, and how often
_PATTERN = 2  # standard errors: a correlation between residuals that calls for more Gaussians
_STRAIGHT = Terms.of(constant) + Terms.of(line)


@dataclass(frozen=True)
class RBF(Method):
    """y = Σ wⱼ exp(−(x − cⱼ)² / 2·width²) + ax + b  (Li 2018, equation 13).

    The `n_basis` centres are spread evenly over the data's range, and `width` is in x's units
    (in those of log x on a log axis). `linear=False` leaves out ax + b. The weights have the
    prior N(0, I/α) and the noise is N(0, 1/β). Whatever is not given is tuned, by MacKay's
    `"evidence"` or by leave-one-out cross-validation, `"cv"`. Weights come in the order of
    the paper: the Gaussians, then a, then b.

    One width and one noise level serve the whole curve, so the band is too narrow at a feature
    much sharper than the rest.

    With several inputs the centres are data points, and each input has a width of its own,
    unless `width` gives one for all.
    """

    n_basis: int | None = None
    width: float | None = None
    linear: bool = True
    alpha: float | None = None
    beta: float | None = None
    tuning: Tuning = "evidence"

    def __post_init__(self) -> None:
        if self.n_basis is not None:
            check_count("n_basis", self.n_basis, 1, _MOST_GIVEN)
        check_positive("width", self.width)
        check_precisions(self.alpha, self.beta)
        if self.tuning not in get_args(Tuning):
            raise InputError(f"tuning must be 'evidence' or 'cv', not {self.tuning!r}.")

    def solve(self, data: Measurements, rng: Seed) -> Result:
        x_axis = Axis.spanning(data.x, transform_for(data.xscale))
        problem = Problem.of(data, x_axis, self.alpha, self.beta, has_constant=self.linear)
        return fit_basis(replace(problem, tuning=self.tuning), self._best_fit)

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        if self.alpha is not None or self.tuning != "evidence":
            raise InputError(
                "With several inputs RBF's weights have a prior that follows the spacing of its "
                "centres, and is tuned by evidence: leave out alpha and tuning."
            )
        options = Options(False, self.linear, self.n_basis, self.width, self.beta)
        return radial_surface(data, options, rng)

    def _best_fit(self, problem: Problem) -> RidgeFit:
        """Tries ever more Gaussians, until more stop helping and no pattern is left over. Then
        widens or narrows them for as long as that helps."""
        tried: dict[tuple[int, float], RidgeFit] = {}  # by count, and width on the scaled axis

        def score(count: int, width: float) -> float:
            if (count, width) not in tried:
                tried[count, width] = problem.tuned(self._basis(problem.x_axis, count, width))
            return tried[count, width].score

        def best() -> tuple[int, float]:
            return max(tried, key=lambda key: tried[key].score)

        for count in _COUNTS if self.n_basis is None else (self.n_basis,):
            score(count, self.width / problem.x_axis.unit if self.width else _spacing(count))
            past_best = count > best()[0] and count >= _LEAST_TRIED
            if count >= problem.v.size or (past_best and not _leaves_a_pattern(tried[best()])):
                break
        for step in () if self.width else (_WIDTH_STEP, 1 / _WIDTH_STEP):
            count, width = best()
            for _ in range(_MOST_STEPS):
                if score(count, width) >= score(count, width := width * step):
                    break
        return tried[best()]

    def _basis(self, axis: Axis, count: int, width: float) -> ScaledBasis:
        terms = Terms.of(gaussian, (np.arange(count) - (count - 1) / 2) * _spacing(count), width)
        model = f"{count} Gaussians of width {width * axis.unit:.4g}" + " in log x" * axis.log
        settings = {"n_basis": count, "width": width * axis.unit}
        if not self.linear:
            return ScaledBasis(model, terms, np.eye(count), 0, None, settings=settings)
        model, to_raw = model + " plus a straight line", np.eye(count + 2, k=2)
        to_raw[count:, :2] = powers_to_raw(axis, 1)[::-1]
        return ScaledBasis(model, _STRAIGHT + terms, to_raw, 2, count + 1, settings=settings)


def _leaves_a_pattern(fit: RidgeFit) -> bool:
    """Whether neighbouring residuals are correlated."""
    if not fit.is_determined:
        return False
    r = fit.design.v - fit.solution.mean @ fit.design.columns()
    return r[1:] @ r[:-1] > _PATTERN * (r @ r) / r.size**0.5


def _spacing(count: int) -> float:
    return 2 / max(count - 1, 1)
