"""Noise that neighbouring points share: that of smoothed, resampled, held or coarsely rounded
readings. Taken as independent, its every ripple would be real.

Such noise tells no more of a curve than independent noise of its long-run variance,

    sd² · τ,    τ = 1 + 2 Σ ρ(lag),

so the points are fitted with errors of that size.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.cycles import has_cycle
from curvewise.data.difference_estimators import (
    MAD_TO_SD,
    fourth_differences,
    rounding_step,
)
from curvewise.data.measurements import Measurements
from curvewise.models.findings import RoundedReadings, SharedNoise
from curvewise.posterior.interface import FEW_DRAWS, Posterior

_FEWEST_INDEPENDENT, _MOST_THINNED = 32, 800  # points, once thinned
_FEWEST_LEVEL = 48  # points, at the stride where the scatter levels off
_RISE, _LEVEL, _NEARLY_LEVEL = 1.5, 0.3, 0.8  # a factor; and slopes of log scatter on log stride
# A filter's noise rises by this factor at once, and is level by this stride. Any other must rise
# by this factor in all, and be under this share of y's range.
_AT_ONCE, _FILTER, _PLAIN_RISE, _WANDER = 1.2, 12, 3.0, 0.03
_MOST_CORRELATION, _LEAST_TAU = 0.25, 1.8  # the first is an rms, from the stride onward
_FEWEST_SPANS = 44  # of τ points each: fewer wiggles than this are the curve's
_STRETCHES, _ALIKE = 5, 2.8  # the most factor between their roughness
_LEAST_NEXT = 0.38  # the correlation of neighbours; it is 0.5 for a running mean of two
# The more of y's range the noise would be, the plainer the curve must be. These are shares of that
# range, and the most leverage that the pilot's points may then have, at so many places.
_NOISE_SHARES, _MOST_LEVERAGE, _SAMPLED = (0.004, 0.02, 0.15), (0.44, 0.24, 0.12), 50
_MOST_SKEW, _TAILS = 0.28, (1.85, 4.0)  # by octiles; and Q₉₀/Q₅₀ of sizes, which is 2.4 if normal
_JUMPS = 8.0  # Q₉₇/Q₅₀ of the sizes of changes, which is 3.2 if they are normal
_SOME_TURNS, _MANY_TURNS = 0.5, 0.58  # shares of the points
_PLATEAU = 2.0  # the most that the scatter which levelled off may be, in the residuals' sds
_CLIPPED, _QUOTED = 3.0, 3.0  # in sds; and the most that the noise may exceed quoted errors by
_FEWEST_LEVELS, _UNIT_STEPS, _LEAST_DWELL = 6, 0.9, 3.0  # see `of_rounding`


@dataclass(frozen=True)
class LongRun:
    """The long-run sd of a single point at each x, in y's units."""

    x: Array
    sds: Array
    finding: SharedNoise | RoundedReadings

    @classmethod
    def of_rounding(cls, x: Array, y: Array, each: float) -> Self | None:
        """For a curve that is read in whole steps, many times a step.

        The error is a sawtooth of variance step²/12, shared for as long as a reading dwells on one
        step. Noise of sd s, which shows as flicker, shrinks that by exp(−(2πs/step)²).
        """
        if not (step := rounding_step(y)) or np.ptp(y) < (_FEWEST_LEVELS - 1.5) * step:
            return None
        changes = np.diff(y) / step
        if np.mean(np.abs(changes[changes != 0]) < 1.5) < _UNIT_STEPS:
            return None
        starts = np.flatnonzero(np.r_[True, changes != 0])
        dwells = np.diff(np.r_[0, starts[2:][y[starts[2:]] != y[starts[:-2]]], y.size])
        flicker = np.mean(changes**2) - 1 / dwells.mean()
        shared = math.exp(-(math.pi**3) * flicker**2)
        if shared * dwells.mean() < _LEAST_DWELL:
            return None
        spans = shared * np.maximum(dwells, dwells.mean()).repeat(dwells)
        return cls(x, step * np.sqrt(each * (1 + spans) / 12), RoundedReadings(step))

    @classmethod
    def about(cls, pilot: Posterior, series: Measurements, stride: int, each: float) -> Self | None:
        """From the residuals about a `pilot` fit to every stride-th point, if they are like noise:
        bell-shaped, soon forgotten, alike all along x, and about a curve that needs far fewer
        numbers than there are points. Dense peaks, a cycle, fringes and a random walk each fail one
        of these. `each` is how many of the user's points one of the series stands for."""
        u = pilot.x_axis.forward(series.x).clip(-1, 1)
        curve = pilot.rough_mean(u, FEW_DRAWS)
        sds = pilot.noise(u) * pilot.y_axis.transform.run(pilot.y_axis.back(curve))
        errors = (series.y - pilot.y_axis.back(curve)) / sds
        errors -= np.median(errors)
        relative = float(np.median(sds) / np.ptp(series.y))
        if _rides_on_white_noise(errors, stride, is_small=relative < _WANDER):
            return None
        low, high = np.quantile(errors, [0.125, 0.875])
        middle, far = np.quantile(np.abs(errors), [0.5, 0.9])
        errors = np.clip(errors, -_CLIPPED * MAD_TO_SD * middle, _CLIPPED * MAD_TO_SD * middle)
        size, some = float(errors.std()), slice(None, None, u.size // _SAMPLED + 1)
        level = max(fourth_differences(series.x, series.y, max(stride // k, 1)) for k in (2, 3))
        leverage = np.median(pilot.curve(u[some]).sd() / sds[some]) ** 2
        if not (
            level < _PLATEAU * np.median(size * sds)
            and not has_cycle(series.x, errors)
            and _is_filtered_alike(errors)
            and _TAILS[0] * middle < far < _TAILS[1] * middle
            and abs(high + low) < _MOST_SKEW * (high - low)
            and leverage < np.interp(math.log(relative), np.log(_NOISE_SHARES), _MOST_LEVERAGE)
            and (series.sigma is None or np.median(size * sds / series.sigma) < _QUOTED)
        ):
            return None
        rho = _autocorrelation(errors, 4 * stride)
        tau = 2 * float(rho[: 2 * stride].cumsum().max()) - 1
        is_forgotten = np.sqrt(np.mean(rho[stride:] ** 2)) < _MOST_CORRELATION
        if not (
            is_forgotten and rho[1] > _LEAST_NEXT and _LEAST_TAU < tau < u.size / _FEWEST_SPANS
        ):
            return None
        return cls(series.x, size * sds * math.sqrt(tau * each), SharedNoise(tau * each))


def strides(x: Array, y: Array) -> Iterator[int]:
    """Those at which the noise may have become independent.

    The scatter of fourth differences is the same at every stride for independent noise, and rises
    for ever for a curve. For shared noise it rises and then levels off.
    """
    most = x.size // _FEWEST_INDEPENDENT
    tried = np.unique(np.outer([2, 3], 2 ** np.arange(max(most, 1).bit_length() + 1)) // 2)
    tried = tried[tried <= 2 * most]
    if tried.size < 4:
        return
    scatters = np.array([fourth_differences(x, y, stride) for stride in tried.tolist()])
    with np.errstate(all="ignore"):
        slopes = np.log(scatters[2:] / scatters[:-2]) / np.log(tried[2:] / tried[:-2])
    tried, scatters = tried[:-2], scatters[:-2]
    possible = scatters > _RISE * np.minimum.accumulate(scatters)
    is_wander = scatters > _PLAIN_RISE * scatters[0]
    is_filtered = not scatters[1] < _AT_ONCE * scatters[0]
    possible &= (is_filtered & (tried <= _FILTER)) | (is_wander & (scatters < _WANDER * np.ptp(y)))
    possible &= tried * _FEWEST_LEVEL <= x.size
    possible &= slopes < _NEARLY_LEVEL
    if possible.any():
        first = int(tried[np.where(possible, np.maximum(slopes, _LEVEL), np.inf).argmin()])
        order = (2 * first, 4 * first) if 4 * first <= most else (first, 2 * first)
        yield from (stride for stride in order if stride <= most)


def thinned(series: Measurements, stride: int) -> Measurements:
    """Without quoted errors, which the pilot is to find for itself."""
    step = stride * math.ceil(series.x.size / stride / _MOST_THINNED)
    return replace(series.take(np.arange(0, series.x.size, step)), sigma=None)


def _rides_on_white_noise(errors: Array, stride: int, *, is_small: bool) -> bool:
    """A filter leaves no white noise, which would turn at two points in three. With that beneath
    them, wiggles are the curve's, unless they are small and bell-shaped, as a wander is."""
    changes = np.diff(errors)
    turns = np.mean(changes[1:] * changes[:-1] < 0)
    lags = 2 ** np.arange((stride // 2).bit_length())
    sizes = (np.quantile(np.abs(errors[lag:] - errors[:-lag]), [0.5, 0.97]) for lag in lags)
    jumps = any(far > _JUMPS * middle for middle, far in sizes)
    return bool(turns > (_SOME_TURNS if jumps else math.inf if is_small else _MANY_TURNS))


def _is_filtered_alike(errors: Array) -> bool:
    """A filter makes every stretch equally smooth for its size. Wiggles that fade into the white
    noise beneath them, as those above an absorption edge do, are the curve's."""
    roughness = [
        np.abs(np.diff(each, 2)).mean() / (np.abs(each - np.median(each)).mean() + 1e-300)
        for each in np.array_split(errors, _STRETCHES)
    ]
    return bool(max(roughness) < _ALIKE * min(roughness))


def _autocorrelation(errors: Array, lags: int) -> Array:
    size = scipy.fft.next_fast_len(errors.size + lags)
    products = np.fft.irfft(np.abs(np.fft.rfft(errors - errors.mean(), size)) ** 2, size)
    return products[:lags] / products[0]
