"""What `FreeKnotSpline` and `PiecewisePolynomial` share: from measurements to a result."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

import numpy as np

from curvewise._types import Array, Seed
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_positive
from curvewise.exceptions import InputError
from curvewise.models.findings import KnotCount
from curvewise.models.method import Method, Result
from curvewise.models.splines.draws import SplineDraws
from curvewise.models.splines.knots import Knots
from curvewise.models.splines.prior import LEAST_NOISE, KnotPrior, SplineSpace
from curvewise.models.splines.state import PLAN, new_chain
from curvewise.posterior.noise import NoiseModel, Quoted, SdProfile
from curvewise.posterior.sampled import SampledPosterior

if TYPE_CHECKING:
    from curvewise.models.splines.schedule import KnotSampler

MOST_POINTS, _MOST_KNOTS, _ALLOWED_ITERATIONS = 1_000_000, 1000, (1000, 100_000_000)
_ITERATIONS, _PER_POINT, _MOST_WORK = (30_000, 200_000), 100, 4e9  # the last is iterations × points
_FEW = 10  # points, below which quoted errors cannot be checked
_LEAST_EXCESS = 1e-3  # of the least quoted error
_BEND_POINTS = 64  # at which the mean curve is compared with a line


class KnotMethod(Method):
    prior: KnotPrior
    mean_knots: float
    max_knots: int
    iterations: int | None

    def __post_init__(self) -> None:
        if self.prior not in get_args(KnotPrior):
            raise InputError(f"prior must be 'poisson' or 'uniform', not {self.prior!r}.")
        check_positive("mean_knots", 0 if self.mean_knots is None else self.mean_knots)
        check_count("max_knots", self.max_knots, 0, _MOST_KNOTS)
        if self.iterations is not None:
            check_count("iterations", self.iterations, *_ALLOWED_ITERATIONS)

    def warm_cache(self) -> None:
        from curvewise.models.splines.moves import advance  # brings in Numba

        two = np.zeros(2)
        advance.compiled(new_chain(two, 1, two, two, 1), np.zeros(1, PLAN), 0)

    def _problem(
        self, data: Measurements, name: str, degree: int, continuity: int, *, natural: bool
    ) -> "KnotProblem":
        mean = self.mean_knots if self.prior == "poisson" else None
        space = SplineSpace(degree, continuity, natural, not natural, mean, self.max_knots)
        n = data.x.size
        if data.groups is not None:
            raise InputError(
                f"Groups cannot be fitted with {name}. "
                "Use the default method, or leave out the groups."
            )
        if n > MOST_POINTS:
            raise InputError(
                f"At most {MOST_POINTS:,} points can be fitted with {name}, and there are {n:,}. "
                "Average neighbouring points first, or use the method rbf."
            )
        x_axis = Axis.spanning(data.x, transform_for(data.xscale))
        u = x_axis.forward(data.x)
        if (sites := np.unique(u).size) < space.size(0):
            raise InputError(
                f"Degree {space.degree} needs {space.size(0)} different x, and there are {sites}. "
                "Use a lower degree."
            )
        y_axis = Axis.standardising(data.y, transform_for(data.yscale))
        iterations = int(np.clip(min(_PER_POINT * n, _MOST_WORK / n), *_ITERATIONS))
        v = y_axis.forward(data.y)
        return KnotProblem(space, name, self.iterations or iterations, data, x_axis, y_axis, u, v)


@dataclass(frozen=True)
class KnotProblem:
    """Measurements on scaled axes, and the splines to fit to them."""

    space: SplineSpace
    name: str
    iterations: int
    data: Measurements
    x_axis: Axis
    y_axis: Axis
    u: Array
    v: Array

    def mean(self, rng: Seed) -> Result:
        """The curve under normal noise."""
        data, v, quoted = self.data, self.v, None
        if data.sigma is not None:
            quoted = np.clip(self.y_axis.errors(data.sigma, data.y), LEAST_NOISE, 1e50)
        elif v.size < 3:
            raise InputError("Two points cannot show their own noise. Give sigma, or more points.")
        trusted = quoted is not None and v.size < _FEW  # else mere weights, until they are checked
        with self._sampler(rng) as sampler:
            sampler.observe(v, np.ones(v.size) if quoted is None else quoted**-2, known=trusted)
            scatter = sampler.burn_in(v, quoted)
            draws = sampler.sample()
        if quoted is None or scatter is None:
            return self._result(draws, _noise(self.u, draws.scales))
        excess = np.full(draws.scales.size, max(scatter.excess[0], _LEAST_EXCESS * quoted.min()))
        noise = replace(_noise(self.u, excess), quoted=Quoted.of(self.u, quoted, scatter.factor))
        chi2_per_dof = sampler.residuals(draws, v, quoted).chi2_per_dof()
        return replace(self._result(draws, noise), chi2_per_dof=chi2_per_dof)

    def quantile(self, quantile: float, scales: Array, guess: Array, rng: Seed) -> Result:
        """The curve under asymmetric Laplace noise. `guess` is a curve of about the right shape.

        The knots first settle on one Newton step from the guess, which makes normal pseudo-data.
        """
        v, share = self.v, quantile * (1 - quantile)
        scales = np.maximum(scales / self.y_axis.unit, LEAST_NOISE * share**0.5)
        start = self.y_axis.forward(guess)
        start += scales * np.quantile((v - start) / scales, quantile)
        pseudo = start + scales * (quantile - (v < start)) / share
        with self._sampler(rng) as sampler:
            sampler.observe(pseudo, share / scales**2, known=True)
            sampler.burn_in(pseudo)
            sampler.observe_quantile(v, quantile)
            draws = sampler.sample()
        return self._result(draws, _noise(self.u, LEAST_NOISE * draws.scales))

    def _sampler(self, rng: Seed) -> "KnotSampler":
        from curvewise.models.splines.schedule import KnotSampler  # brings in Numba

        return KnotSampler(self.space, self.u, np.random.default_rng(rng), self.iterations)

    def _result(self, draws: SplineDraws, noise: NoiseModel) -> Result:
        curves, u = draws.curves(jumps=self.space.continuity < 0), np.linspace(-1, 1, _BEND_POINTS)
        mean, sd = draws.moments(u)[0], float(np.median(noise.typical(u)))
        knots = Knots(draws.counts, self.x_axis.back(draws.knots()))
        low, high = np.quantile(knots.counts, [0.025, 0.975], method="nearest").tolist()
        return Result(
            SampledPosterior.of((self.x_axis, self.y_axis), noise, curves, u, mean, sd),
            self.name,
            {"iterations": self.iterations},
            findings=(KnotCount(knots.typical(), low, high, high == self.space.max_knots > 0),),
            knots=knots,
        )


def _noise(u: Array, sds: Array) -> NoiseModel:
    """Noise that is normal and even along the curve, with these equally likely sds."""
    logs, sites = np.log(sds), np.unique(u)
    centre, se = np.full(sites.size, logs.mean()), np.full(sites.size, logs.std())
    scores = (logs - logs.mean()) / (logs.std() + 1e-12)
    return NoiseModel(SdProfile(sites, centre, se, scores))
