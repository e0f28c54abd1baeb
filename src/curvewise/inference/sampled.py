"""A posterior made of equally likely draws, each with a basis of its own."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from curvewise._base import Array
from curvewise.data.axes import Axis
from curvewise.inference.distributions import Sample
from curvewise.inference.noise_shape import PARTS, skewed_mixture
from curvewise.terms.curves import Curves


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


@dataclass(frozen=True)
class SampledPosterior:
    x_axis: Axis
    y_axis: Axis
    curves: Curves
    noise_model: SampledNoise
    novelty: float  # the size of what may be new, one half-range beyond the data
    surprises: Array  # (draws, 2): normal scores for what is new beyond each end
    _latest: list[tuple[Array, Array]] = field(default_factory=list, repr=False, compare=False)

    @property
    def size(self) -> int:
        return 2 * self.curves.count

    def curve(self, u: Array) -> Sample:
        values = self._values(u)
        if self.y_axis.log:  # from the mean of log y to the log of y's mean
            unit = self.y_axis.unit
            values = values + self.noise_model.log_mean_exp(unit * self.noise_model.sds(u)) / unit
        return Sample(values, self.y_axis, self._unknown(u))

    def measurement(self, u: Array) -> Measurement:
        curves = Sample(self._values(u), self.y_axis, self._unknown(u))
        return Measurement(curves, self.noise_model.sds(u), self.noise_model)

    def noise(self, u: Array) -> Array:
        return self.y_axis.unit * self.noise_model.typical(u)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        chosen = np.resize(rng.permutation(self.curves.count), count)
        return self.y_axis.back(self.curve(u).all()[chosen])

    def _values(self, u: Array) -> Array:
        """Remembers its last answer, since a curve and its band are asked for at the same x."""
        for places, values in self._latest[:]:
            if np.array_equal(places, u):
                return values
        values = self.curves(u)
        self._latest[:] = [(u.copy(), values)]
        return values

    def _unknown(self, u: Array) -> Array | None:
        """What the data cannot foretell beyond their ends. It grows without bound."""
        distance = np.maximum(np.abs(u) - 1, 0)
        if not distance.any():
            return None
        sds = np.tile(
            self.novelty * distance * (2 * distance / (1 + distance)), (self.curves.count, 1)
        )
        for group in self.curves.splines:
            sds[group.owners] = np.hypot(sds[group.owners], group.unknown(u))
        return sds * self.surprises[:, (u > 0).astype(np.intp)]
