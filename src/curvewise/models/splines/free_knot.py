"""DiMatteo, Genovese and Kass's Bayesian adaptive regression splines (BARS)."""

from dataclasses import dataclass

from curvewise._types import Seed
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.models.splines.prior import MAX_KNOTS, MEAN_KNOTS, KnotPrior
from curvewise.models.splines.problem import KnotMethod


@dataclass(frozen=True, kw_only=True)
class FreeKnotSpline(KnotMethod):
    """A natural cubic spline, averaged over the number and places of its knots.

    The number has a Poisson `prior` of mean `mean_knots`, or a uniform one, up to `max_knots`.
    Each of two chains runs for `iterations`: by default 30,000, and more on many points.
    docs/earlier-systems.md gives the model, and its departures from the paper.
    """

    prior: KnotPrior = "poisson"
    mean_knots: float = MEAN_KNOTS
    max_knots: int = MAX_KNOTS
    iterations: int | None = None

    def solve(self, data: Measurements, rng: Seed) -> Result:
        name = "a natural cubic spline with free knots"
        return self._problem(data, name, degree=3, continuity=2, natural=True).mean(rng)
