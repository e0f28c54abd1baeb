"""The curve's peaks: found on the curve itself, then measured on each draw."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from curvewise._types import Array
from curvewise.data.axes import LINEAR, Axis
from curvewise.data.settings import check_level
from curvewise.posterior.distributions import Sample
from curvewise.posterior.interface import Posterior
from curvewise.queries.estimate import Estimate
from curvewise.queries.grid import data_sites, fine_grid
from curvewise.queries.pointwise import curve_and_sd, evaluate_exactly
from curvewise.queries.tops import Tops

_CANDIDATE = 0.5  # the prominence, in standard errors, that earns a top of the curve a look
_LEAST_PROBABILITY = 0.1


@dataclass(frozen=True)
class Peak:
    """A local maximum. Its estimates suppose that it is real."""

    position: Estimate[float]
    height: Estimate[float]  # the curve's value at the top
    width: Estimate[float]  # the full width at half prominence
    probability: float


def peaks(posterior: Posterior, data_x: Array, level: float) -> list[Peak]:
    """The peaks inside the data's range, in order of position."""
    check_level(level)
    x = posterior.x_axis.back(fine_grid(posterior, data_sites(posterior, data_x)))
    x, curve, sd = _sharpened(posterior, np.unique(x))
    windows = _windows(x, curve, sd)
    if not windows:
        return []
    count = posterior.draw_count
    draws = evaluate_exactly(
        posterior, x, lambda u: posterior.draws(u, count, np.random.default_rng(0))
    )
    bars = np.full(x.size, np.inf)
    for window in windows:
        across = np.linspace(x[window][0], x[window][-1], 9)
        bars[window] = _bar(posterior) * np.interp(across, x, sd).mean()
    measured = np.array([_measure(x, draw, bars, windows) for draw in draws])
    found = []
    for values in measured.swapaxes(0, 1):
        present = values[~np.isnan(values[:, 0])]
        if len(present) >= _LEAST_PROBABILITY * count:
            position, height, width = (_estimate(column, level) for column in present.T)
            found.append(Peak(position, height, width, len(present) / count))
    return found


def _bar(posterior: Posterior) -> float:
    """The prominence, in standard errors, at which a draw has a peak. It grows like the largest
    difference among k independent errors, as 2·√(1 + log k)."""
    return 2 * math.sqrt(1 + math.log(posterior.ripples))


def _above_rounding(curve: Array, sd: Array) -> Array:
    """Rounding error must not pass for a peak."""
    return np.maximum(sd, 1e-13 * np.abs(curve).max() + 1e-300)


def _sharpened(posterior: Posterior, x: Array) -> tuple[Array, Array, Array]:
    """The grid, curve and sd, with points added at each top and flank until the grid's step
    is small beside the uncertainty."""
    curve, sd = curve_and_sd(posterior, x)
    sd = _above_rounding(curve, sd)
    for share in 4.0 ** -np.arange(3, 12):
        tops = Tops.of(x, curve, _CANDIDATE * sd)
        coarse = (share == 4.0**-3) | (sd[tops.places] < 80 * share * tops.prominences)
        if not coarse.any():
            break
        marks = np.stack([tops.left, x[tops.places], tops.right])
        steps = share * (tops.right - tops.left)[coarse, None] * np.arange(-24, 25)
        new = np.setdiff1d(np.clip(marks[:, coarse, None] + steps, x[0], x[-1]), x)
        both = np.hstack([[x, curve, sd], [new, *curve_and_sd(posterior, new)]])
        x, curve, sd = both[:, both[0].argsort()]
        sd = _above_rounding(curve, sd)
    return x, curve, sd


def _windows(x: Array, curve: Array, sd: Array) -> list[slice]:
    """The stretch that belongs to each top: down to its foot, or to the valley before the next."""
    tops = Tops.of(x, curve, _CANDIDATE * sd, fall=0.9)
    valleys = [left + curve[left:right].argmin() for left, right in pairwise(tops.places)]
    starts = np.maximum(x.searchsorted(tops.left), [0, *valleys])
    stops = np.minimum(x.searchsorted(tops.right, "right"), [*valleys, x.size])
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


def _measure(x: Array, draw: Array, bars: Array, windows: list[slice]) -> Array:
    """The position, height and width of the draw's most prominent top in each window, else NaN."""
    tops = Tops.of(x, draw, bars)
    measured = np.full((len(windows), 3), np.nan)
    for row, window in zip(measured, windows, strict=True):
        first, last = tops.places.searchsorted([window.start, window.stop])
        if first < last:
            best = first + tops.prominences[first:last].argmax()
            place = tops.places[best]
            row[:] = x[place], draw[place], tops.right[best] - tops.left[best]
    return measured


def _estimate(values: Array, level: float) -> Estimate[float]:
    """The median, since a few draws may see a quite different peak."""
    axis = Axis.spanning(values, LINEAR)
    sample = Sample(axis.forward(values)[:, None], axis)
    lower, upper = sample.central(level)[:, 0].tolist()
    return Estimate(float(np.median(values)), float(sample.sd()[0]), lower, upper)
