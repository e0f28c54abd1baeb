"""Coverage of the intervals for derivatives, integrals, peaks and inverses, on planted peaks.

uv run benchmarks/questions.py
"""

from collections import defaultdict

import numpy as np
import scipy
from numpy.polynomial import Polynomial

import curvewise as cw

X = np.linspace(0, 10, 100)
FWHM = np.sqrt(8 * np.log(2))


def noisy(y, sd, seed=0):
    return y + np.random.default_rng(seed).normal(0, sd, y.size)


def bump(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def holds(estimate, truth):
    return (estimate.lower <= truth) & (truth <= estimate.upper)


def gaussian_peak(rng):
    centre, width, height = rng.uniform([4, 0.7, 1], [6, 1.1, 2])
    return (
        lambda x: height * bump(x, centre, width),
        lambda x: height * bump(x, centre, width) * (centre - x) / width**2,
    )


def cubic_peak(rng):
    curve = Polynomial.fromroots(rng.uniform([0, 8, 14], [2, 10, 20])) / 150
    return curve, curve.deriv()


def true_peak(curve):
    x = np.linspace(0, 10, 20001)
    y = curve(x)
    half = (y.max() + max(y[: y.argmax()].min(), y[y.argmax() :].min())) / 2
    return {"position": x[y.argmax()], "height": y.max(), "width": np.ptp(x[y > half])}


def coverage(method, family, repeats, noise=0.1):
    """The share of 95% intervals that hold the truth, over random curves and questions."""
    hits = defaultdict(list)
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        curve, slope = family(rng)
        fit = cw.fit(X, curve(X) + rng.normal(0, noise, X.size), method=method)
        truth = true_peak(curve)
        x = truth["position"] + truth["width"] * rng.uniform(-0.7, 0.7, 8)
        hits["derivative"] += holds(fit.derivative(x), slope(x)).tolist()
        for a, b in x.reshape(-1, 2)[:2]:
            hits["integral"].append(holds(fit.integral(a, b), scipy.integrate.quad(curve, a, b)[0]))
        peak = max(fit.peaks(), key=lambda peak: peak.height.value)
        for part, value in truth.items():
            hits[part].append(holds(getattr(peak, part), value))
        at, sigma = x[0].clip(0, 10), (None, 0, 0.03)[seed % 3]
        reading = curve(at) + rng.normal(0, noise if sigma is None else sigma)
        hits["solve"].append(any(holds(root, at) for root in fit.solve(reading, sigma=sigma)))
    return {question: float(np.mean(found)) for question, found in hits.items()}


def false_alarms(method, repeats):
    """The share of samples of pure noise with a peak of probability above 0.9."""
    fits = (cw.fit(X, noisy(0 * X, 1, seed), method=method) for seed in range(repeats))
    return float(np.mean([any(peak.probability > 0.9 for peak in fit.peaks()) for fit in fits]))


if __name__ == "__main__":
    for method, family in [(cw.Adaptive(), gaussian_peak), (cw.Polynomial(3), cubic_peak)]:
        shares = coverage(method, family, 300)
        print(type(method).__name__, *(f"{name} {share:.3f}" for name, share in shares.items()))
    for method in (cw.Adaptive(), cw.Polynomial(8), cw.RBF()):
        print(type(method).__name__, "false peaks", false_alarms(method, 200))
