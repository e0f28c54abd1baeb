"""What a posterior says about y at each of n places, in the user's units."""

import functools
import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.data.axes import Axis

Z95 = 1.96  # half of a normal distribution's central 95%, in sds
_NEARBY = 4  # over the root of the draws: the normal scores that steady a quantile
_KERNEL_REACH, _KERNEL_STEPS = 0.7, 15  # in normal scores
_WINSORISED = 25  # on a log axis, one draw in this many is drawn in at each end


class Range(Protocol):
    def central(self, level: float) -> Array:
        """The lower and upper ends of the equal-tailed interval, shape (2, n)."""


class Distribution(Range, Protocol):
    def mean(self) -> Array: ...

    def sd(self) -> Array: ...


@dataclass(frozen=True)
class StudentT:
    """location + scale · t(dof) on the fitted axis; normal where `dof` is infinite.

    `sd` is the standard error, that is `scale`, which stays finite at any dof. On a log axis
    the moments are the log-normal's, since those of exp(t) do not exist.
    """

    location: Array
    scale: Array
    dof: float
    axis: Axis

    def mean(self) -> Array:
        correction = self.axis.unit * self.scale**2 / 2 if self.axis.log else 0.0
        return self.axis.back(self.location + correction)

    def sd(self) -> Array:
        spread = self.axis.unit * self.scale
        if not self.axis.log:
            return spread
        correction = (
            spread**2 + 0.5 * np.log(np.maximum(-np.expm1(-(spread**2)), 1e-300))
        ) / self.axis.unit
        return self.axis.back(self.location + correction)

    def central(self, level: float) -> Array:
        half = -scipy.special.stdtrit(self.dof, (1 - level) / 2) * self.scale
        return self.axis.back(np.stack([self.location - half, self.location + half]))


@dataclass(frozen=True)
class Sample:
    """Equally likely values on the fitted axis, shape (draws, n).

    `extrapolation` is added for the spread but not for the mean: it is symmetric about zero, and
    on a log axis its exponential would otherwise sweep the curve upward.
    """

    values: Array
    axis: Axis
    extrapolation: Array | None = None
    smooth: bool = field(default=False, kw_only=True)  # whether a band's ends rest on many draws

    def mean(self) -> Array:
        """On a log axis it is winsorised, lest one wild draw rule it."""
        if not self.axis.log:
            return self.axis.back(self.values.mean(axis=0))
        ordered, tail = np.sort(self.values, axis=0), len(self.values) // _WINSORISED
        return self.axis.back(np.clip(ordered, ordered[tail], ordered[-1 - tail])).mean(axis=0)

    def sd(self) -> Array:
        if not self.axis.log:
            return self.axis.unit * self.all().std(axis=0)
        values = self.axis.back(self.all())
        size = values.max(axis=0) + 1e-300
        return size * (values / size).std(axis=0)

    def central(self, level: float) -> Array:
        return self.axis.back(self.quantiles(level))

    def quantiles(self, level: float) -> Array:
        """The central interval's ends, on the fitted axis."""
        ordered = np.sort(np.ascontiguousarray(self.all().T), axis=1)
        reach = -scipy.special.ndtri((1 - level) / 2)
        weights = (_kernel_weights if self.smooth else _quantile_weights)(ordered.shape[1], reach)
        used = weights.nonzero()[0]
        ends = [(rows[:, used] * weights[used]).sum(axis=1) for rows in (ordered[:, ::-1], ordered)]
        return np.sort(ends, axis=0)

    def all(self) -> Array:
        return self.values if self.extrapolation is None else self.values + self.extrapolation

    def chosen(self, draws: Indices) -> Array:
        """Those draws, in the user's units."""
        return self.axis.back(self.all()[draws])


def student_steps(count: int, size: int, dof: float, rng: np.random.Generator) -> Array:
    """`count` rows of a standard multivariate t; normal where `dof` is infinite."""
    steps = rng.standard_normal((count, size))
    if math.isfinite(dof):
        steps *= np.sqrt(dof / rng.chisquare(dof, (count, 1)))
    return steps


def plotting_positions(count: int) -> Array:
    """Blom's estimate of the probability below each of `count` sorted draws."""
    return (np.arange(count) + 0.625) / (count + 0.25)


def normal_scores(count: int) -> Array:
    return scipy.special.ndtri(plotting_positions(count))


def even_probabilities(count: int, *primes: int) -> Array:
    """For each prime, `count` evenly spread probabilities in an order unrelated to the others'."""
    return (unrelated_ranks(count, *primes) + 0.5) / count


def unrelated_ranks(count: int, *primes: int) -> Indices:
    """The ranks of a Weyl sequence for each prime."""
    return (np.sqrt(primes)[:, None] * np.arange(count) % 1).argsort().argsort()


@functools.lru_cache(maxsize=64)
def _kernel_weights(count: int, score: float) -> Array:
    """As `_quantile_weights`, but averaged over a triangle of scores, as wide as the values allow.

    No one draw then shows in a band's edge, and a normal's quantile is still found exactly.
    """
    room = normal_scores(count)[-1] - score - _NEARBY / count**0.5
    reach = float(np.clip(room, 0, min(_KERNEL_REACH, score)))
    steps = np.linspace(-1, 1, _KERNEL_STEPS + 2)[1:-1]
    rows = [_quantile_weights(count, score + reach * step) for step in steps]
    return np.average(rows, axis=0, weights=1 - np.abs(steps))


def _quantile_weights(count: int, score: float) -> Array:
    """Weights on `count` sorted values that estimate their quantile at a normal score ≥ 0.

    A few nearby scores are averaged, which steadies the estimate. Past the last value, the line
    from the median through it is continued.
    """
    scores, weights = normal_scores(count), np.zeros(count)
    for near in score + np.linspace(-_NEARBY, _NEARBY, 5) / count**0.5:
        upper = min(int(np.searchsorted(scores, near)), count - 1)
        lower = upper - 1 if near <= scores[-1] else count // 2
        share = (near - scores[lower]) / (scores[upper] - scores[lower])
        weights[[lower, upper]] += (1 - share) / 5, share / 5
    return weights
