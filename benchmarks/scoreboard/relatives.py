"""More kinds like those of `hard_kinds.py`, with other curves, filters and distributions."""

from functools import partial

import numpy as np
from scipy import ndimage, signal, special

from scoreboard.hard_kinds import Sample, a_peak, growth, hill, peak, sine


def peaks(x, base, slope, *each):
    shapes = zip(each[::3], each[1::3], each[2::3], strict=True)
    return base + slope * x + sum(peak(x, *shape, 0) for shape in shapes)


def some_peaks(rng, count, narrowest, widest):
    centres = np.linspace(8, 92, count) + rng.uniform(-0.25, 0.25, count) * 84 / count
    table = [rng.uniform(1, 5, count), centres, rng.uniform(narrowest, widest, count)]
    return (1.0, 0.01, *np.column_stack(table).ravel())


def cut_peak(rng):
    """The record starts at the top of a narrow peak."""

    def law(x, height, rate):
        return height * np.exp(-((rate * x) ** 2)) + 1

    x, theta = np.arange(float(rng.integers(15, 40))), (rng.uniform(20, 90), rng.uniform(0.45, 0.7))
    return Sample(x, rng.normal(law(x, *theta), 0.1), law, theta, 0.1, at=x[:8])


def pole(rng):
    def law(x, size, place):
        return size / (place - x) ** 2

    x = np.linspace(0, 1, rng.integers(20, 50))
    theta = (rng.uniform(1, 3), 1 + rng.uniform(0.01, 0.03))
    noise = 0.5 + 0.01 * law(x, *theta)
    return Sample(x, rng.normal(law(x, *theta), noise), law, theta, noise, at=x[-10:])


def resistive_diode(rng):
    """Ten decades of current, and no exact exponential."""

    def law(x, leak, volt, ohms):
        drive = leak * ohms / volt * np.exp((x + leak * ohms) / volt)
        return volt / ohms * special.lambertw(drive).real - leak

    x = np.linspace(-0.6, 1, rng.integers(100, 200))
    theta = (rng.uniform(1, 5) * 1e-10, rng.uniform(0.035, 0.05), rng.uniform(2, 10))
    noise = np.hypot(0.005 * law(x, *theta), 5e-12)
    return Sample(x, rng.normal(law(x, *theta), noise), law, theta, noise, at=x[: x.size // 2])


def narrow_dip(rng):
    x = np.arange(float(rng.integers(5000, 80_000)))
    theta = (-rng.uniform(2, 5), rng.uniform(0.2, 0.8) * x[-1], rng.uniform(1.2, 4), 3.0)
    at = np.round(theta[1]) + np.arange(-5, 6)
    return Sample(x, rng.normal(peak(x, *theta), 0.1), peak, theta, 0.1, at=at)


def ageing_clock(rng):
    def law(x, *theta):
        return sine(x, *theta[:4]) + theta[4] * x * x

    x, theta = np.linspace(0, 30, 300), (1.0, rng.uniform(0.7, 1.4), rng.uniform(1, 6), 1e7, 1e3)
    return Sample(x, rng.normal(law(x, *theta), 0.05), law, theta, 0.05)


def speckle(sizes, rng):
    x = np.linspace(0, 10, rng.integers(*sizes))
    theta = (rng.uniform(5, 50), -rng.uniform(0.1, 0.5))
    mean, shape = growth(x, *theta), rng.choice([0.5, 1, 2])
    return Sample(x, rng.gamma(shape, mean / shape), growth, theta, mean / shape**0.5)


def delays(rng):
    """Log-normal noise that is added, so that no axis makes it normal."""
    x, theta = np.linspace(0, 100, rng.integers(200, 4000)), a_peak(rng)
    spread = rng.uniform(0.7, 1.1)
    y = peak(x, *theta) + 0.2 * (rng.lognormal(-(spread**2) / 2, spread, x.size) - 1)
    return Sample(x, y, peak, theta, 0.2 * np.expm1(spread**2) ** 0.5, peaks=1)


def rain_gauge(rng):
    def law(x, size, rate, phase, base):
        return base + size * np.sin(rate * x + phase)

    x, wet = np.arange(float(rng.integers(100, 3000))), rng.uniform(0.15, 0.5)
    theta = (1.5, 6.3 / x.size * rng.uniform(1, 2), rng.uniform(1, 6), 3.0)
    mean = law(x, *theta)
    y = np.round((rng.random(x.size) < wet) * rng.gamma(0.8, mean / wet / 0.8), 1)
    return Sample(x, y, law, theta, mean * (2.25 / wet - 1) ** 0.5, peaks=3)


def counted(x, theta, rng):
    mean = peak(x, *theta)
    return Sample(x, rng.poisson(mean).astype(float), peak, theta, mean**0.5, peaks=1)


def low_counts_long(rng):
    x = np.linspace(0, 100, rng.integers(3000, 30_000))
    return counted(x, (rng.uniform(0.3, 1), 50.0, 12.0, rng.uniform(0.03, 0.3)), rng)


def line_in_counts(rng):
    x = np.arange(float(rng.integers(300, 4000)))
    theta = (rng.uniform(40, 300), x.size * rng.uniform(0.3, 0.7), rng.uniform(1.5, 4), 0.4)
    return counted(x, theta, rng)


def smoothed_peaks(rng):
    count = rng.integers(3, 8)
    x, theta = np.linspace(0, 100, rng.integers(800, 4000)), some_peaks(rng, count, 0.5, 2)
    window = 2 * rng.integers(4, 9) + 1
    y = peaks(x, *theta) + signal.savgol_filter(rng.normal(0, 0.15, x.size), window, 2)
    return Sample(x, y, peaks, theta, 0.15, peaks=count)


def held(rng):
    x, theta, hold = np.linspace(0, 100, rng.integers(500, 1500)), a_peak(rng), rng.integers(3, 9)
    y = peak(x, *theta) + rng.normal(0, 0.1, x.size).repeat(hold)[: x.size]
    return Sample(x, y, peak, theta, 0.1 * hold**0.5, peaks=1)


def lock_in(rng):
    x, theta = np.linspace(0, 100, rng.integers(600, 6000)), a_peak(rng)
    low_pass = signal.butter(rng.integers(1, 4), rng.uniform(0.06, 0.2))
    y = peak(x, *theta) + signal.lfilter(*low_pass, rng.normal(0, 0.1, x.size + 99))[99:]
    return Sample(x, y, peak, theta, 0.1, peaks=1)


def dense_peaks(rng):
    """Real peaks, which must not pass for smoothed noise."""
    count = rng.integers(20, 32)
    x, theta = np.linspace(0, 100, rng.integers(700, 1500)), some_peaks(rng, count, 0.25, 0.5)
    return Sample(x, rng.normal(peaks(x, *theta), 0.01), peaks, theta, 0.01, peaks=count)


def thermometer(rng):
    def law(x, size, rate, base):
        return base + growth(x, size, rate)

    x = np.linspace(0, 60, rng.integers(400, 6000))
    theta = (rng.uniform(6, 15), -rng.uniform(0.01, 0.03), 20.0)
    y = np.round(2 * rng.normal(law(x, *theta), rng.choice([0, 0.03, 0.1]))) / 2
    return Sample(x, y, law, theta, 0.5 * (x.size / np.ptp(y) / 24) ** 0.5)


def overload(rng):
    x, theta = np.linspace(0, 100, rng.integers(30, 5000)), a_peak(rng)
    y, start = rng.normal(peak(x, *theta), 0.05), rng.integers(0, x.size // 6)
    y[start : start + x.size // 15] = rng.choice([9999, -99.99, 9.9e37, -32768])
    return Sample(x, y, peak, theta, 0.05, peaks=1)


def hysteresis(rng):
    """The truth is the loop's midline."""

    def branch(x, size, width, shift):
        return size * np.tanh((x - shift) / width)

    def law(x, *theta):
        return (branch(x, *theta, 0.3) + branch(x, *theta, -0.3)) / 2

    theta, n = (rng.uniform(1, 3), rng.uniform(0.3, 0.6)), rng.integers(40, 200)
    x = np.r_[np.linspace(-2, 2, n), np.linspace(1.99, -1.98, n)]
    y = branch(x, *theta, np.repeat([0.3, -0.3], n))
    return Sample(x, rng.normal(y, 0.01), law, theta, np.hypot(y - law(x, *theta), 0.01))


def titration(rng):
    x = np.r_[0, 10.0 ** np.arange(-3, 2.1, rng.choice([0.5, 1]))].repeat(3)
    theta = (rng.uniform(0, 0.2), 1.5, 10 ** rng.uniform(-1.5, 0), rng.uniform(0.8, 1.5))
    at = np.r_[0, np.geomspace(1e-3, 100, 40)]
    return Sample(x, rng.normal(hill(x, *theta), 0.05), hill, theta, 0.05, at=at)


def early_ramp(rng):
    def law(x, size, end):
        return 5 - size * np.maximum(end - x, 0) ** 2

    x, theta = np.arange(float(rng.integers(16, 50))), (rng.uniform(1, 4), rng.uniform(3.5, 5))
    return Sample(x, rng.normal(law(x, *theta), 0.05), law, theta, 0.05, at=x[:10])


def zero_filled(rng):
    """Interpolated by a Fourier transform, so that the noise's spectrum ends at a cliff."""
    n, factor, theta = rng.integers(100, 300), rng.choice([2, 4, 8]), a_peak(rng)
    x = np.linspace(0, 100, n * factor)
    y = peak(x, *theta) + signal.resample(rng.normal(0, 0.05, n), x.size)
    return Sample(x, y, peak, theta, 0.05 * factor**0.5, peaks=1)


def short_smoothed(rng):
    x, theta = np.linspace(0, 100, rng.integers(120, 300)), a_peak(rng)
    noise = ndimage.uniform_filter1d(rng.normal(0, 0.08, x.size), rng.integers(3, 6))
    return Sample(x, peak(x, *theta) + noise, peak, theta, 0.08, peaks=1)


def digitised(rng):
    """On the baseline one reading lasts for a long time, and so does its rounding error."""
    x, theta = np.linspace(0, 100, rng.integers(200, 3000)), a_peak(rng)
    step = theta[0] / rng.uniform(8, 40)
    y = step * np.round(rng.normal(peak(x, *theta) / step, rng.choice([0, 0.1, 0.3])))
    return Sample(x, y, peak, theta, step * (x.size / 480) ** 0.5, peaks=1)


RELATIVES = {
    "cut-peak": cut_peak,
    "pole": pole,
    "resistive-diode": resistive_diode,
    "narrow-dip": narrow_dip,
    "ageing-clock": ageing_clock,
    "speckle": partial(speckle, (100, 2000)),
    "speckle-long": partial(speckle, (2600, 20_000)),
    "delays": delays,
    "rain-gauge": rain_gauge,
    "low-counts-long": low_counts_long,
    "line-in-counts": line_in_counts,
    "smoothed-peaks": smoothed_peaks,
    "held": held,
    "lock-in": lock_in,
    "dense-peaks": dense_peaks,
    "thermometer": thermometer,
    "overload": overload,
    "hysteresis": hysteresis,
    "titration": titration,
    "early-ramp": early_ramp,
    "zero-filled": zero_filled,
    "short-smoothed": short_smoothed,
    "digitised": digitised,
}
