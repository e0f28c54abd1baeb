"""Denison, Mallick and Smith's piecewise polynomials, and Chen and Yu's quantiles of them."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from curvewise._types import Array, Seed
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count
from curvewise.models.method import Pilot, Result
from curvewise.models.splines.prior import MAX_KNOTS, MEAN_KNOTS, KnotPrior
from curvewise.models.splines.problem import KnotMethod, KnotProblem

_PIECES = ("constant", "straight", "quadratic", "cubic")
_JOINS = (
    "that may jump",
    "joined at corners",
    "with a continuous slope",
    "with continuous curvature",
)
_GUESSES = 4096  # places at which a pilot's curve is worked out


@dataclass(frozen=True)
class PiecewisePolynomial(KnotMethod):
    """Polynomials of one `degree`, 0 to 3, averaged over the number and places of their joins.

    `continuity` is the highest derivative that is continuous at a join: −1 allows jumps, 0 corners,
    and the default, degree − 1, is the smoothest. The other settings are `FreeKnotSpline`'s.
    """

    degree: int = 2
    continuity: int | None = None
    _: KW_ONLY
    prior: KnotPrior = "poisson"
    mean_knots: float = MEAN_KNOTS
    max_knots: int = MAX_KNOTS
    iterations: int | None = None

    def __post_init__(self) -> None:
        check_count("degree", self.degree, 0, 3)
        if self.continuity is not None:
            name = f"With degree {self.degree}, continuity"
            check_count(name, self.continuity, -1, self.degree - 1)
        super().__post_init__()

    def solve(self, data: Measurements, rng: Seed) -> Result:
        return self._pieces(data).mean(rng)

    def solve_quantile(
        self, data: Measurements, quantile: float, scales: Array, pilot: Pilot, rng: Seed
    ) -> Result:
        """The posterior under the likelihood Π exp(−check(yᵢ − f(xᵢ)) / scalesᵢ), without noise.

        It is on the pilot's kind of axes. On a log axis, y and the scales are those of log y.
        """
        fitted = pilot.posterior
        data = data.on_axes(fitted.x_axis.transform, fitted.y_axis.transform)
        u = fitted.x_axis.forward(data.x)
        sites = np.unique(np.r_[u[:: u.size // _GUESSES + 1], u[-1]])
        guess = np.interp(u, sites, fitted.mean(sites))
        return self._pieces(data).quantile(quantile, scales, guess, rng)

    def _pieces(self, data: Measurements) -> KnotProblem:
        continuity = self.degree - 1 if self.continuity is None else self.continuity
        name = f"{_PIECES[self.degree]} pieces {_JOINS[continuity + 1]}"
        return self._problem(data, name, self.degree, continuity, natural=False)
