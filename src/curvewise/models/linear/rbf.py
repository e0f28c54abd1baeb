"""Li's (2018) model: Gaussian basis functions plus a linear term."""

import math
from dataclasses import dataclass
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
    Candidate,
    Layout,
    Problem,
    Tuning,
    check_precisions,
    powers_to_raw,
)
from curvewise.models.linear.weighted import weighted
from curvewise.models.method import Method, Result

_MOST_GIVEN = 2000
_COUNTS = (4, 6, 9, 13, 20, 30, 45, 67, 100, 150)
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
        problem = Problem.of(
            data, x_axis, self.alpha, self.beta, has_constant=self.linear, tuning=self.tuning
        )
        problem = weighted(problem, data, lambda each: self._search(each).winner())
        search = self._search(problem)
        count, width = search.best()
        model = f"{count} Gaussians of width {width * x_axis.unit:.4g}"
        model += " in log x" if x_axis.log else ""
        model += " plus a straight line" if self.linear else ""
        return problem.result(search.winner(), model, {}, n_basis=count, width=width * x_axis.unit)

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        if self.alpha is not None or self.tuning != "evidence":
            raise InputError(
                "With several inputs RBF's weights have a prior that follows the spacing of its "
                "centres, and is tuned by evidence: leave out alpha and tuning."
            )
        options = Options(False, self.linear, self.n_basis, self.width, self.beta)
        return radial_surface(data, options, rng)

    def _search(self, problem: Problem) -> "_Search":
        search = _Search(problem, self.linear)
        counts = _COUNTS if self.n_basis is None else (self.n_basis,)
        if self.width is None:
            search.widths(search.counts(counts, None))
        else:
            search.counts(counts, self.width / problem.x_axis.unit)
        return search


class _Search:
    """A search for the best number and width of Gaussians, on the scaled axis."""

    def __init__(self, problem: Problem, linear: bool) -> None:
        self.problem = problem
        self.linear = linear
        self.tried: dict[tuple[int, float], Candidate | None] = {}

    def best(self) -> tuple[int, float]:
        return max(self.tried, key=lambda basis: self.score(*basis))

    def winner(self) -> Candidate | None:
        return self.tried[self.best()]

    def score(self, count: int, width: float) -> float:
        if (count, width) not in self.tried:
            self.tried[count, width] = self.problem.consider(self._layout(count, width))
        candidate = self.tried[count, width]
        return -math.inf if candidate is None else candidate.score

    def counts(self, counts: tuple[int, ...], width: float | None) -> int:
        """Tries ever more Gaussians, until more stop helping and no pattern is left over."""
        for count in counts:
            self.score(count, width or _spacing(count))
            past_best = count > max(self.best()[0], 7)
            if count >= self.problem.u.size or (past_best and not self._leaves_a_pattern()):
                break
        return self.best()[0]

    def widths(self, count: int) -> None:
        """Widens or narrows the Gaussians for as long as it helps."""
        for step in (1.25, 1 / 1.25):
            _, width = self.best()
            for _ in range(8):
                if self.score(count, width) >= self.score(count, width := width * step):
                    break

    def _leaves_a_pattern(self) -> bool:
        """Whether the best fit's neighbouring residuals are correlated, by two standard errors."""
        best = self.winner()
        if best is None:
            return False
        residuals = self.problem.residuals(best)
        return residuals[1:] @ residuals[:-1] > 2 * (residuals @ residuals) / residuals.size**0.5

    def _layout(self, count: int, width: float) -> Layout:
        gaussians = Terms.of(
            gaussian, (np.arange(count) - (count - 1) / 2) * _spacing(count), width
        )
        if not self.linear:
            return Layout(gaussians, np.eye(count), flat=0, constant=None)
        to_raw = np.eye(count + 2, k=2)
        to_raw[count:, :2] = powers_to_raw(self.problem.x_axis, 1)[::-1]
        return Layout(_STRAIGHT + gaussians, to_raw, flat=2, constant=count + 1)


def _spacing(count: int) -> float:
    return 2 / max(count - 1, 1)
