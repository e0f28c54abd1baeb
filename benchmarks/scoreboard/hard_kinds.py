"""Ordinary measurements that can mislead a flexible fit. A kind makes a sample from a generator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import interpolate, ndimage, signal, special


@dataclass(frozen=True)
class Sample:
    x: np.ndarray
    y: np.ndarray
    law: Callable  # the mean of y, as law(x, *theta)
    theta: tuple[float, ...]
    noise: np.ndarray | float  # the sd of independent noise that would carry as much information
    peaks: int = 0  # how many the true curve has
    at: np.ndarray | None = None  # where it is scored; else at and between the x

    def test_points(self):
        if self.at is not None:
            return self.at
        sites = np.unique(self.x)
        return np.interp(
            np.linspace(0, sites.size - 1, min(2 * sites.size - 1, 300)),
            np.arange(sites.size),
            sites,
        )

    def limit(self, at):
        """The curve's sd for a fit of the true law plus a straight line."""
        design = self._gradient(self.x) / np.reshape(self.noise, (-1, 1))
        size = np.linalg.norm(design, axis=0)
        return np.linalg.norm(
            self._gradient(at) / size @ np.linalg.pinv(design / size, rcond=1e-7), axis=1
        )

    def _gradient(self, x):
        theta = np.array(self.theta)
        steps = np.diag(1e-7 * np.abs(theta))
        slopes = [
            (self.law(x, *theta + step) - self.law(x, *theta - step)) / step.sum() for step in steps
        ]
        return np.column_stack([*slopes, np.ones_like(x), x - self.x.mean()])


def growth(x, a, rate):
    return a * np.exp(rate * x)


def peak(x, a, centre, width, base):
    return base + a * np.exp(-0.5 * ((x - centre) / width) ** 2)


def hill(x, top, bottom, middle, slope):
    return bottom + (top - bottom) / (1 + (x / middle) ** slope)


def sine(x, a, rate, phase, drift):
    return drift * x + a * np.sin(rate * x + phase)


def a_peak(rng):
    return rng.uniform(0.7, 2), rng.uniform(35, 65), rng.uniform(5, 11), rng.uniform(0.1, 1)


# Signal that can be mistaken for noise


def outbreak(rng):
    x, theta = (
        np.arange(-rng.integers(12, 40), 0.0) + 1,
        (rng.uniform(150, 900), rng.uniform(0.8, 1.3)),
    )
    mean = growth(x, *theta)
    return Sample(x, rng.poisson(mean).astype(float), growth, theta, np.sqrt(mean + 0.3), at=x[-8:])


def late_ramp(rng):
    def ramp(x, slope, start):
        return slope * np.maximum(x - start, 0)

    x = np.arange(float(rng.integers(16, 40)))
    theta = (rng.uniform(2, 8), x[-1] - rng.uniform(3.1, 3.9))
    return Sample(x, rng.normal(ramp(x, *theta), 0.05), ramp, theta, 0.05, at=x[-10:])


def fast_decay(rng):
    x, theta = (
        np.arange(float(rng.integers(16, 40))),
        (rng.uniform(50, 200), -rng.uniform(1.4, 2.2)),
    )
    return Sample(x, rng.normal(growth(x, *theta), 0.05), growth, theta, 0.05, at=x[:10])


def diode(rng):
    def law(x, leak, volt):
        return leak * np.expm1(x / volt)

    x, theta = np.linspace(-0.5, 0.75, 126), (rng.uniform(1e-9, 4e-9), rng.uniform(0.04, 0.055))
    noise = np.hypot(0.01 * law(x, *theta), 2e-11)
    return Sample(x, rng.normal(law(x, *theta), noise), law, theta, noise, at=x[:50])


def needle(rng):
    """One clear peak, about seven points wide, in a long record."""
    x = np.arange(float(rng.integers(100_000, 400_000)))
    theta = (rng.uniform(10, 30), rng.uniform(0.2, 0.8) * x[-1], rng.uniform(1.4, 2), 1.0)
    at = np.round(theta[1]) + np.arange(-4, 5)
    return Sample(x, rng.normal(peak(x, *theta), 0.1), peak, theta, 0.1, peaks=1, at=at)


def ripple_on_ramp(rng):
    x, theta = np.linspace(0, 20, 200), (1.0, rng.uniform(0.7, 1.4), rng.uniform(1, 6), 1e6)
    return Sample(x, rng.normal(sine(x, *theta), 0.01), sine, theta, 0.01)


# Noise whose mean is easy to lose


def skewed(sizes, rng):
    x, spread = np.linspace(0, 10, rng.integers(*sizes)), rng.uniform(0.9, 1.4)
    theta = (rng.uniform(1, 5), rng.uniform(0.1, 0.25))
    mean = growth(x, *theta)
    y = mean * rng.lognormal(-(spread**2) / 2, spread, x.size)
    return Sample(x, y, growth, theta, mean * np.sqrt(np.expm1(spread**2)))


def rain(sizes, rng):
    x, wet = np.linspace(0, 100, rng.integers(*sizes)), rng.uniform(0.1, 0.4)
    theta = (rng.uniform(1, 3), rng.uniform(35, 65), rng.uniform(12, 20), rng.uniform(1, 2))
    mean = peak(x, *theta)
    y = (rng.random(x.size) < wet) * rng.exponential(mean / wet)
    return Sample(x, y, peak, theta, mean * np.sqrt(2 / wet - 1), peaks=1)


def low_counts(rng):
    x, theta = np.arange(float(rng.integers(200, 700))), (rng.uniform(0.15, 1.5), -1e-4)
    mean = growth(x, *theta)
    return Sample(x, rng.poisson(mean).astype(float), growth, theta, np.sqrt(mean))


def pass_fail(rng):
    def law(x, middle, width):
        return special.expit((x - middle) / width)

    x, theta = (
        np.sort(rng.uniform(0, 10, rng.integers(100, 400))),
        (rng.uniform(4, 6), rng.uniform(0.6, 1.4)),
    )
    p = law(x, *theta)
    return Sample(
        x, (rng.random(x.size) < p).astype(float), law, theta, np.sqrt(p * (1 - p) + 0.01)
    )


# Noise that can be mistaken for signal


def smoothed(rng):
    """The instrument's software has filtered the spectrum."""
    x, theta = np.linspace(0, 100, rng.integers(400, 900)), a_peak(rng)
    filters = [
        partial(signal.savgol_filter, window_length=2 * rng.integers(3, 7) + 1, polyorder=2),
        partial(ndimage.uniform_filter1d, size=2 * rng.integers(1, 4) + 1),
        partial(ndimage.gaussian_filter1d, sigma=rng.uniform(1, 2)),
    ]
    y = peak(x, *theta) + filters[rng.integers(3)](rng.normal(0, 0.05, x.size))
    return Sample(x, y, peak, theta, 0.05, peaks=1)


def resampled(rng):
    """The instrument's software has interpolated it onto a finer grid."""
    raw, theta, factor = (
        np.linspace(0, 100, rng.integers(120, 250)),
        a_peak(rng),
        rng.uniform(2.5, 5),
    )
    spline = interpolate.make_interp_spline(
        raw, rng.normal(peak(raw, *theta), 0.05), k=rng.choice([1, 3])
    )
    x = np.linspace(0, 100, int(factor * raw.size))
    return Sample(x, spline(x), peak, theta, 0.05 * np.sqrt(factor), peaks=1)


def correlated(rng):
    x, theta, rho = np.linspace(0, 100, rng.integers(150, 500)), a_peak(rng), rng.uniform(0.3, 0.8)
    noise = signal.lfilter([1], [1, -rho], rng.normal(0, 0.1, x.size + 50))[50:]
    return Sample(x, peak(x, *theta) + noise, peak, theta, 0.1 / (1 - rho), peaks=1)


def encoder(rng):
    """A steady motion, read in whole steps, many times a step."""
    x = np.linspace(0, 5, rng.integers(800, 2400))
    theta = (rng.uniform(0.8, 1.4), rng.uniform(1, 1.6), rng.uniform(1, 6), rng.uniform(4, 7))
    y = np.round(rng.normal(sine(x, *theta), rng.choice([0, 0.1])))
    return Sample(x, y, sine, theta, np.sqrt(x.size / np.ptp(y) / 12))


def fill_values(rng):
    """A logger writes -999 while its sensor is away."""
    x, theta = np.linspace(0, 100, rng.integers(60, 300)), a_peak(rng)
    y, start = rng.normal(peak(x, *theta), 0.02), rng.integers(3, 12)
    y[start : start + rng.integers(4, 9)] = y[rng.integers(x.size, size=2)] = -999
    return Sample(x, y, peak, theta, 0.02, peaks=1)


# Designs


def blank_dose(rng):
    """A dilution series with replicates, and a blank at dose zero."""
    doses = np.r_[0, rng.choice([2.0, 3.0]) ** np.arange(rng.integers(6, 10))] * rng.uniform(0.1, 5)
    theta = (8.0, rng.uniform(0.2, 1), doses[3] * rng.uniform(0.8, 1.6), rng.uniform(2, 4))
    x = np.repeat(doses, rng.integers(2, 5))
    noise = 0.1 + 0.06 * hill(x, *theta)
    return Sample(
        x, rng.normal(hill(x, *theta), noise), hill, theta, noise, at=np.linspace(0, x[-1], 100)
    )


def zero_in_long_log(rng):
    x, theta = (
        np.r_[0, rng.lognormal(0, 2.5, rng.integers(2600, 6000))],
        (0.1, 1.0, rng.uniform(0.5, 2), 1.0),
    )
    return Sample(
        x,
        rng.normal(hill(x, *theta), 0.03),
        hill,
        theta,
        0.03,
        at=np.r_[0, np.geomspace(0.01, 100, 9)],
    )


def tensile(rng):
    """A long, precise record at two speeds, with a little smooth wander."""

    def law(x, modulus, plateau, gain, reach):
        return np.minimum(modulus * x, plateau + 0.5 * x) - gain * np.expm1(
            -np.maximum(x - 3.5, 0) / reach
        )

    x = np.cumsum(np.r_[np.full(7000, 0.0006), np.full(rng.integers(2000, 5000), 0.005)])
    theta = (rng.uniform(25, 35), rng.uniform(40, 48), rng.uniform(12, 20), rng.uniform(3, 5))
    window = np.hanning(60)
    wander = np.convolve(rng.normal(0, 0.01, x.size), window, "same")
    return Sample(x, rng.normal(law(x, *theta) + wander, 0.001), law, theta, 0.01 * window.sum())


KINDS = {
    "outbreak": outbreak,
    "late-ramp": late_ramp,
    "fast-decay": fast_decay,
    "diode": diode,
    "needle": needle,
    "ripple-on-ramp": ripple_on_ramp,
    "skewed": partial(skewed, (300, 1500)),
    "skewed-long": partial(skewed, (2600, 20000)),
    "rain": partial(rain, (300, 1500)),
    "rain-long": partial(rain, (2600, 6000)),
    "low-counts": low_counts,
    "pass-fail": pass_fail,
    "smoothed": smoothed,
    "resampled": resampled,
    "correlated": correlated,
    "encoder": encoder,
    "fill-values": fill_values,
    "blank-dose": blank_dose,
    "zero-in-long-log": zero_in_long_log,
    "tensile": tensile,
}
