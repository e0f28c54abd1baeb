"""The one model of the noise, and where a new measurement will fall. Sizes are on the y axis.

    y = curve + the experiment's systematic error + sd · error
    sd² = (factor · quoted)² + (the experiment's scatter · excess)² · (a + b · quoted²)

The error has the `likelihood`'s distribution. With no quoted errors, the excess is all the noise.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.posterior.distributions import (
    Z95,
    Sample,
    StudentT,
    even_probabilities,
    plotting_positions,
)
from curvewise.posterior.likelihood import NORMAL, NormalMixture

_GOLDEN = (5**0.5 - 1) / 2
_TAIL_POINTS, _MOST_REPEATS = 100, 64  # simulated beyond an interval's ends, and for each draw
_MOST_NEIGHBOURS, _MOST_SITES = 50, 1000  # on each side for the usual quoted error, and kept


@dataclass(frozen=True)
class EvenSd:
    """sd · exp(growth · height(level)), where the level is the curve's."""

    sd: float
    growth: float = 0.0

    def median(self, u: Array, level: Array | None = None) -> Array:
        if level is None:
            return np.full(len(u), self.sd)
        return self.sd * np.exp(self.growth * height(level))

    def draws(self, u: Array, level: Array | None = None, *, middle: bool = False) -> Array:
        return self.median(u, level)[None]


def height(level: Array) -> Array:
    """The standardised level, held within bounds so that the noise is."""
    return 2 * np.tanh(level / 2)


@dataclass(frozen=True)
class SdProfile:
    """Draw s has log sd = log_sd(u) + scores[s] · log_sd_se(u), held level beyond the data."""

    sites: Array
    log_sd: Array
    log_sd_se: Array
    scores: Array

    def median(self, u: Array, level: Array | None = None) -> Array:
        return np.exp(np.interp(u, self.sites, self.log_sd))

    def draws(self, u: Array, level: Array | None = None, *, middle: bool = False) -> Array:
        """Shape (draws, n); or only the `middle` two, which decide a median."""
        count = self.scores.size
        scores = np.sort(self.scores)[[(count - 1) // 2, count // 2]] if middle else self.scores
        return self.median(u) * np.exp(scores[:, None] * np.interp(u, self.sites, self.log_sd_se))


@dataclass(frozen=True)
class Quoted:
    """The usual quoted error along the curve, and the factor by which quotes fall short."""

    sites: Array
    log_sd: Array
    factor: float

    @classmethod
    def of(cls, u: Array, sds: Array, factor: float) -> Self:
        """`u` is sorted. The usual error is the median of the nearest few."""
        window = 2 * min(int(u.size**0.5 / 2), _MOST_NEIGHBOURS) + 1
        usual = scipy.ndimage.median_filter(np.log(sds), window, mode="nearest")
        step = u.size // _MOST_SITES + 1
        return cls(u[::step], usual[::step], factor)

    def typical(self, u: Array) -> Array:
        return np.exp(np.interp(u, self.sites, self.log_sd))


@dataclass(frozen=True)
class EvenQuoted:
    """The same for several inputs, where one usual error serves everywhere."""

    sd: float  # with the factor in it
    factor: float

    def typical(self, u: Array) -> Array:
        return np.full(len(u), self.sd / self.factor)


@dataclass(frozen=True)
class Systematics:
    """How a new experiment may differ. Each field holds equally likely values."""

    offsets: Array
    scales: Array  # its scale factor, less 1; zeros on a log axis, where that is an offset
    scatters: Array  # the factor on its excess

    def variance(self, heights: Array) -> Array:
        """That of the normal error with the same central 95%, where y is at these heights."""
        offset, scale = np.quantile(np.abs([self.offsets, self.scales]), 0.95, axis=1) / Z95
        return offset**2 + (scale * heights) ** 2


@dataclass(frozen=True)
class NoiseModel:
    excess: EvenSd | SdProfile
    quoted: Quoted | EvenQuoted | None = None
    systematics: Systematics | None = None
    likelihood: NormalMixture = NORMAL
    excess_parts: Array | None = None  # (2, draws): a and b, unless they are 1 and 0
    largest_residual: float | None = None
    stretch: float = 1.0  # of an interval, so that it covers points left out of the fit
    dof: float = math.inf  # of those points' scores

    def typical(self, u: Array, level: Array | None = None) -> Array:
        """The whole sd of a usual point."""
        if self.quoted is None:
            return self.excess.median(u, level)
        excess = self.excess.draws(u, level, middle=self.excess_parts is None)
        return np.median(self._sds(excess, self.quoted.typical(u)), axis=0)

    def about_moments(self, level: StudentT, u: Array, quoted: Array | None) -> StudentT:
        """A new measurement about a level in closed form, with the errors taken as normal.
        `quoted` is its own quoted error; otherwise it has the usual one."""
        variance, excess = level.scale**2, self.excess.draws(u, level.location)
        if labs := self.systematics:
            variance = variance + labs.variance(level.location - level.axis.zero)
            excess = excess * np.mean(labs.scatters**2) ** 0.5
        sds = self._sds(excess, self._usual(u) if quoted is None else quoted)[0]
        if quoted is not None and self.quoted is None:  # none of the fitted noise is in it
            return replace(level, scale=np.sqrt(variance + sds**2))
        scale = self.stretch * np.sqrt(variance + sds**2)
        return replace(level, scale=scale, dof=min(level.dof, self.dof))

    def about_draws(self, levels: Sample, u: Array, quoted: Array | None) -> "_Simulated":
        """The same about equally likely levels."""
        axis, excess = levels.axis, self.excess.draws(u)
        quoted = self._usual(u) if quoted is None else quoted
        if self.systematics:
            excess = excess * np.resize(self.systematics.scatters, len(excess))[:, None]
        if axis.log and quoted is not None:  # the mean of log y lies below the log of its mean
            levels = replace(levels, values=levels.values - axis.unit * quoted**2 / 2)
        return _Simulated(levels, self._sds(excess, quoted), self)

    def _usual(self, u: Array) -> Array | None:
        return self.quoted.typical(u) if self.quoted else None

    def _sds(self, excess: Array, quoted: Array | None) -> Array:
        """In a fit made without quoted errors, a quoted one takes the fitted noise's place."""
        if quoted is None:
            return excess
        if self.quoted is None:
            return np.broadcast_to(quoted, excess.shape)
        a, b = (1.0, 0.0) if self.excess_parts is None else self.excess_parts[:, :, None]
        return np.sqrt((self.quoted.factor * quoted) ** 2 + excess**2 * (a + b * quoted**2))


@dataclass(frozen=True)
class _Simulated:
    """Each level drawn, plus evenly spread errors."""

    levels: Sample
    sds: Array
    noise: NoiseModel

    def central(self, level: float) -> Array:
        values, axis = self.levels.all(), self.levels.axis
        repeats = min(math.ceil(_TAIL_POINTS / (1 - level) / len(values)), _MOST_REPEATS)
        count = repeats * len(values)
        shuffled = (np.arange(count) * _GOLDEN % 1).argsort()
        errors = self.noise.likelihood.quantiles(plotting_positions(count)[shuffled])
        points = values.T[:, None, :] + self.sds.T[:, None, :] * errors.reshape(repeats, -1)
        if labs := self.noise.systematics:
            chosen = (even_probabilities(count, 7)[0] * labs.offsets.size).astype(np.intp)
            chosen, heights = chosen.reshape(repeats, -1), values.T[:, None, :] - axis.zero
            points += labs.offsets[chosen] + labs.scales[chosen] * heights
        return Sample(points.reshape(-1, count).T, axis).central(level)
