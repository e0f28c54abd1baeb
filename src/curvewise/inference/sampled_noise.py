"""The noise that goes with a sample of curves, and where a new measurement will fall."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from curvewise._base import Array
from curvewise.inference.distributions import Sample
from curvewise.inference.noise_shape import PARTS, skewed_mixture


@dataclass(frozen=True)
class SampledNoise:
    """Draw s has log sd = log_sd(u) + scores[s] · doubt(u), held level beyond the data."""

    sites: Array
    log_sd: Array
    doubt: Array
    scores: Array
    skew: float
    outlier_rate: float
    outlier_reach: float

    def typical(self, u: Array) -> Array:
        return np.exp(np.interp(u, self.sites, self.log_sd))

    def sds(self, u: Array) -> Array:
        return self.typical(u) * np.exp(self.scores[:, None] * np.interp(u, self.sites, self.doubt))

    def around(self, curves: Sample, u: Array, sigma: Array | None) -> "Measurement":
        return Measurement(curves, self.sds(u), self)

    def log_mean_exp(self, sds: Array) -> Array:
        """log E[exp(sd · error)], outliers apart."""
        if self.skew == 0:
            return sds**2 / 2
        parts = (np.log(w) + sds * mean + (sds * sd) ** 2 / 2 for w, mean, sd in self._mixture.T)
        return np.logaddexp.reduce(list(parts), axis=0)

    def errors(self, chances: Array) -> Array:
        """The standardised error's quantiles."""
        grid = np.sinh(np.linspace(-14, 14, 701)) / 2
        weights, means, sds = self._mixture[:, :, None]
        usual = (weights * scipy.special.ndtr((grid - means) / sds)).sum(axis=0)
        wild = 0.5 + np.arctan(grid / self.outlier_reach) / np.pi
        return np.interp(chances, usual + self.outlier_rate * (wild - usual), grid)

    @cached_property
    def _mixture(self) -> Array:
        mixture = np.empty((3, PARTS))
        return mixture[:, : skewed_mixture(self.skew, mixture)]


@dataclass(frozen=True)
class Measurement:
    """Where a new measurement falls: each curve drawn, plus evenly spread errors."""

    curves: Sample
    sds: Array
    noise: SampledNoise

    def central(self, level: float) -> Array:
        values = self.curves.all()
        repeats = min(math.ceil(100 / (1 - level) / len(values)), 64)
        count = repeats * len(values)
        shuffled = (np.arange(count) * _GOLDEN % 1).argsort()
        errors = self.noise.errors((shuffled + 0.625) / (count + 0.25)).reshape(repeats, -1)
        points = values.T[:, None, :] + self.sds.T[:, None, :] * errors
        return Sample(points.reshape(-1, count).T, self.curves.axis).central(level)


_GOLDEN = (5**0.5 - 1) / 2
