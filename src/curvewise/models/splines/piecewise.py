"""Denison, Mallick and Smith's piecewise polynomials, and Chen and Yu's quantiles of them."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from curvewise._types import Array, Seed
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count
from curvewise.models.method import Pilot, Result
from curvewise.models.splines.problem import KnotMethod, Knotted, Prior, check_knots
from curvewise.models.splines.space import Space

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
    prior: Prior = "poisson"
    mean_knots: float = 5.0
    max_knots: int = 200
    iterations: int | None = None

    def __post_init__(self) -> None:
        check_count("degree", self.degree, 0, 3)
        if self.continuity is not None:
            check_count(
                f"With degree {self.degree}, continuity", self.continuity, -1, self.degree - 1
            )
        check_knots(self.prior, self.mean_knots, self.max_knots, self.iterations)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        return self._problem(data).mean(rng)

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
        return self._problem(data).quantile(quantile, scales, guess, rng)

    def _problem(self, data: Measurements) -> Knotted:
        continuity = self.degree - 1 if self.continuity is None else self.continuity
        mean = self.mean_knots if self.prior == "poisson" else None
        space = Space(
            self.degree,
            continuity,
            natural=False,
            by_rank=True,
            mean_knots=mean,
            max_knots=self.max_knots,
        )
        name = f"{_PIECES[self.degree]} pieces {_JOINS[continuity + 1]}"
        return Knotted.of(space, name, self.iterations, data)
