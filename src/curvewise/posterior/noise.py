"""The noise that goes with a sample of curves, and where a new measurement will fall."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.posterior.distributions import Sample, normal_scores
from curvewise.posterior.error_model import Quoted, Systematics
from curvewise.posterior.likelihood import PARTS, skewed_mixture

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class SampledNoise:
    """Draw s has log sd = log_sd(u) + scores[s] · doubt(u), held level beyond the data.

    Beside a quoted error σ that sd is an excess, whose variance is multiplied by a + bσ².
    """

    sites: Array
    log_sd: Array
    doubt: Array
    scores: Array
    skew: float
    outlier_rate: float
    outlier_reach: float
    _: KW_ONLY
    quoted: Quoted | None = None
    excess_parts: Array | None = None  # (2, draws): a and b
    systematics: Systematics | None = None
    largest_miss: float | None = None  # of any point from the curve

    def typical(self, u: Array) -> Array:
        """The whole sd of a usual point."""
        if self.quoted is None:
            return self._centre(u)
        scores = self.scores
        if self.excess_parts is None:  # then the sd rises with the score, so the middle ones decide
            scores = np.sort(scores)[[(scores.size - 1) // 2, scores.size // 2]]
        excess = replace(self, scores=scores).sds(u)
        return np.median(self._with_quoted(excess, self.quoted.typical(u)), axis=0)

    def sds(self, u: Array) -> Array:
        return self._centre(u) * np.exp(self.scores[:, None] * np.interp(u, self.sites, self.doubt))

    def around(self, curves: Sample, u: Array, sigma: Array | None) -> "Measurement":
        """A new measurement, whose quoted error in y's units is `sigma`, or else the usual one."""
        axis, sds = curves.axis, self.sds(u)
        quoted = self.quoted.typical(u) if self.quoted else None
        if sigma is not None:
            quoted = axis.errors(sigma, curves.mean())
        if self.systematics:
            sds = sds * np.resize(self.systematics.scatters, len(sds))[:, None]
        if quoted is None:
            return Measurement(curves, sds, self)
        if axis.log:  # the mean of log y lies below the log of its mean
            curves = replace(curves, values=curves.values - axis.unit * quoted**2 / 2)
        return Measurement(curves, self._with_quoted(sds, quoted), self)

    def _centre(self, u: Array) -> Array:
        return np.exp(np.interp(u, self.sites, self.log_sd))

    def _with_quoted(self, excess: Array, quoted: Array) -> Array:
        """In a fit made without quoted errors, a quoted one takes the fitted noise's place."""
        if self.quoted is None:
            return np.broadcast_to(quoted, excess.shape)
        a, b = (1.0, 0.0) if self.excess_parts is None else self.excess_parts[:, :, None]
        return np.sqrt((self.quoted.factor * quoted) ** 2 + excess**2 * (a + b * quoted**2))

    def log_mean_exp(self, sds: Array) -> Array:
        """log E[exp(sd · error)], outliers apart."""
        if self.skew == 0:
            return sds**2 / 2
        parts = (np.log(w) + sds * mean + (sds * sd) ** 2 / 2 for w, mean, sd in self._mixture.T)
        with np.errstate(invalid="ignore"):  # a NaN x gives NaN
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
        if labs := self.noise.systematics:
            chosen = (
                (even_chances(count, 7)[0] * labs.offsets.size).astype(np.intp).reshape(repeats, -1)
            )
            levels = values.T[:, None, :] - self.curves.axis.zero
            points += labs.offsets[chosen] + labs.scales[chosen] * levels
        return Sample(points.reshape(-1, count).T, self.curves.axis).central(level)


def even_chances(count: int, *primes: int) -> Array:
    """For each prime, `count` evenly spread chances in an order unrelated to the others'."""
    return (_unrelated_ranks(count, primes) + 0.5) / count


def surprises_for(count: int) -> Array:
    """Normal scores for what each of `count` curves does beyond either end, shape (count, 2)."""
    return normal_scores(count)[_unrelated_ranks(count, (2, 3)).T]


def _unrelated_ranks(count: int, primes: tuple[int, ...]) -> Indices:
    turns = np.sqrt(primes)[:, None] * np.arange(count) % 1
    return turns.argsort().argsort()
