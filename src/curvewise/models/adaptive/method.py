"""The default: Li's model, averaged over bases of many shapes and over models of the noise."""

from dataclasses import dataclass, replace

import numpy as np

from curvewise._types import Array, Seed
from curvewise.binning.bins import MOST_UNBINNED
from curvewise.data.measurements import Measurements
from curvewise.models.gp.method import Options, radial_surface
from curvewise.models.method import Method, Pilot, Result


@dataclass(frozen=True)
class Adaptive(Method):
    """y = line + Σ wⱼ·termⱼ(x) + smooth background + noise, with nothing to set.

    It averages over how many terms there are, their shapes and places, the background's
    smoothness and the form of the noise, and it chooses linear or log axes. docs/model.md gives
    the priors and the sampler.
    """

    most_unbinned = MOST_UNBINNED
    chooses_axes = reads_noise = True

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        return radial_surface(data, Options(rich=True), rng)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        return _Limited(1.0, False).solve(data, rng)

    def limited(self, share: float, *, roughly: bool = False) -> Method:
        return _Limited(share, roughly)

    def solve_quantile(
        self, data: Measurements, quantile: float, scales: Array, pilot: Pilot, rng: Seed
    ) -> Result:
        from curvewise.models.adaptive.quantile import quantile_posterior  # brings in Numba

        posterior = quantile_posterior(data, quantile, scales, pilot, rng)
        return replace(pilot.result, posterior=posterior, outliers=pilot.result.outliers[:0])

    def warm_cache(self) -> None:
        x = np.linspace(0, 1, 20)
        self.solve(Measurements.of(x, x + np.random.default_rng(0).normal(0, 0.1, x.size)), 0)


@dataclass(frozen=True)
class _Limited(Adaptive):
    share: float
    roughly: bool

    def solve(self, data: Measurements, rng: Seed) -> Result:
        from curvewise.models.adaptive.model import candidate_models  # these bring in Numba
        from curvewise.models.adaptive.result import result_of
        from curvewise.models.adaptive.schedule import sample

        models, rng = candidate_models(data), np.random.default_rng(rng)
        return result_of(sample(models, rng, self.share, roughly=self.roughly), data)

    def limited(self, share: float, *, roughly: bool = False) -> Method:
        return _Limited(self.share * share, roughly or self.roughly)
