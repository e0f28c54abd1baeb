"""DiMatteo, Genovese and Kass's Bayesian adaptive regression splines (BARS)."""

from dataclasses import dataclass

from curvewise._types import Seed
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.models.splines.problem import KnotMethod, Knotted, Prior, check_knots
from curvewise.models.splines.space import Space


@dataclass(frozen=True, kw_only=True)
class FreeKnotSpline(KnotMethod):
    """A natural cubic spline, averaged over the number and places of its knots.

    The number has a Poisson `prior` of mean `mean_knots`, or a uniform one, up to `max_knots`.
    Each of two chains runs for `iterations`: by default 30,000, and more on many points.
    docs/earlier-systems.md gives the model, and its departures from the paper.
    """

    prior: Prior = "poisson"
    mean_knots: float = 5.0
    max_knots: int = 200
    iterations: int | None = None

    def __post_init__(self) -> None:
        check_knots(self.prior, self.mean_knots, self.max_knots, self.iterations)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        mean = self.mean_knots if self.prior == "poisson" else None
        space = Space(3, 2, natural=True, by_rank=False, mean_knots=mean, max_knots=self.max_knots)
        name = "a natural cubic spline with free knots"
        return Knotted.of(space, name, self.iterations, data).mean(rng)
