"""What `FreeKnotSpline` and `PiecewisePolynomial` share: from measurements to a result."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np

from curvewise._types import Array, Seed
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_positive
from curvewise.exceptions import InputError
from curvewise.models.findings import KnotCount
from curvewise.models.method import Method, Result
from curvewise.models.splines.draws import Draws
from curvewise.models.splines.knots import Knots
from curvewise.models.splines.space import Space
from curvewise.models.splines.state import LEAST_NOISE, PLAN, new_chain
from curvewise.posterior.noise import NoiseModel, Quoted, SdProfile
from curvewise.posterior.sampled import SampledPosterior

if TYPE_CHECKING:
    from curvewise.models.splines.schedule import Sampler

Prior = Literal["poisson", "uniform"]
MOST_POINTS = 1_000_000
_FEW = 10


def check_knots(prior: Prior, mean_knots: float, max_knots: int, iterations: int | None) -> None:
    if prior not in get_args(Prior):
        raise InputError(f"prior must be 'poisson' or 'uniform', not {prior!r}.")
    check_positive("mean_knots", 0 if mean_knots is None else mean_knots)
    check_count("max_knots", max_knots, 0, 1000)
    if iterations is not None:
        check_count("iterations", iterations, 1000, 100_000_000)


class KnotMethod(Method):
    def warm_cache(self) -> None:
        from curvewise.models.splines.moves import advance  # brings in Numba

        two = np.zeros(2)
        advance.compiled(new_chain(two, two, 1, two, two, 1), np.zeros(1, PLAN), 0)


@dataclass(frozen=True)
class Knotted:
    """Measurements on scaled axes, and the splines to fit to them."""

    space: Space
    name: str
    iterations: int
    data: Measurements
    x_axis: Axis
    y_axis: Axis

    @classmethod
    def of(cls, space: Space, name: str, iterations: int | None, data: Measurements) -> Self:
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
        if (sites := np.unique(x_axis.forward(data.x)).size) < space.size(0):
            raise InputError(
                f"Degree {space.degree} needs {space.size(0)} different x, and there are {sites}. "
                "Use a lower degree."
            )
        y_axis = Axis.standardising(data.y, transform_for(data.yscale))
        iterations = iterations or int(np.clip(min(100 * n, 4e9 / n), 30_000, 200_000))
        return cls(space, name, iterations, data, x_axis, y_axis)

    @property
    def u(self) -> Array:
        return self.x_axis.forward(self.data.x)

    @property
    def v(self) -> Array:
        return self.y_axis.forward(self.data.y)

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
        noise = _noise(
            self.u, np.full(draws.scales.size, max(scatter.excess[0], 1e-3 * quoted.min()))
        )
        result = self._result(
            draws, replace(noise, quoted=Quoted.of(self.u, quoted, scatter.factor))
        )
        return replace(result, chi2_per_dof=sampler.residuals(draws, v, quoted).chi2_per_dof())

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

    def _sampler(self, rng: Seed) -> "Sampler":
        from curvewise.models.splines.schedule import Sampler  # brings in Numba

        return Sampler(self.space, self.u, np.random.default_rng(rng), self.iterations)

    def _result(self, draws: Draws, noise: NoiseModel) -> Result:
        curves, u = draws.curves(jumps=self.space.continuity < 0), np.linspace(-1, 1, 64)
        mean = draws.moments(u)[0]
        bends = mean - np.polyval(np.polyfit(u, mean, 1), u)
        sd = float(np.median(noise.typical(u)))
        knots = Knots(draws.counts, self.x_axis.back(draws.knots()))
        low, high = np.quantile(knots.counts, [0.025, 0.975], method="nearest").tolist()
        return Result(
            SampledPosterior.of(self.x_axis, self.y_axis, noise, curves, bends, sd),
            self.name,
            {"iterations": self.iterations},
            findings=(KnotCount(knots.typical(), low, high, high == self.space.max_knots > 0),),
            knots=knots,
        )


def _noise(u: Array, sds: Array) -> NoiseModel:
    """Normal and even along the curve, with these equally likely sds."""
    logs, sites = np.log(sds), np.unique(u)
    centre, se = np.full(sites.size, logs.mean()), np.full(sites.size, logs.std())
    scores = (logs - logs.mean()) / (logs.std() + 1e-12)
    return NoiseModel(SdProfile(sites, centre, se, scores))
