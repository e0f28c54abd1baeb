"""The free-knot methods on the problems of their papers.

python benchmarks/knots.py accuracy | speed | quantiles
"""

import sys
import time

import numpy as np
from scipy import stats
from scipy.interpolate import BSpline

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.wrappers.quantiles import pilot_of


def cubic(knots, coefficients):
    return BSpline([0] * 4 + knots + [1] * 4, coefficients, 3)


BARS = {  # truth, x, noise
    "bars-1": (
        cubic([0.2, 0.6, 0.7], [-0.730597, 4.4295, 19.909792, 4, 7.418919, 7.689189, 7.891892]),
        np.linspace(0, 1, 101),
        0.9,
    ),
    "spike": (lambda x: np.sin(x) + 2 * np.exp(-30 * x**2), np.linspace(-2, 2, 101), 0.3),
    "bars-3": (
        cubic(
            [0.4, 0.4, 0.4, 0.4, 0.7],
            [-1.689368, -0.089556, 1.510256, -5, 5, 2, -3.285714, -0.142857, 1.428571],
        ),
        np.linspace(0, 1, 201),
        0.55,
    ),
}
PLACES = np.array([10, 13, 15, 23, 25, 40, 44, 65, 76, 78, 81]) / 100
RISES = np.array([4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2])
HEIGHTS = np.array([4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2])
WIDTHS = np.array([5, 5, 6, 10, 10, 30, 10, 10, 5, 8, 5]) / 1000
SIGNALS = {  # Donoho and Johnstone's
    "Blocks": lambda x: RISES @ (x > PLACES[:, None]),
    "Bumps": lambda x: HEIGHTS @ (1 + np.abs(x - PLACES[:, None]) / WIDTHS[:, None]) ** -4,
    "HeaviSine": lambda x: 4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x),
    "Doppler": lambda x: np.sqrt(x - x * x) * np.sin(2.1 * np.pi / (x + 0.05)),
}
METHODS = {
    "FreeKnotSpline()": cw.FreeKnotSpline(),
    "PiecewisePolynomial()": cw.PiecewisePolynomial(),
    "PiecewisePolynomial(2, 0)": cw.PiecewisePolynomial(2, 0),
    "PiecewisePolynomial(1, -1)": cw.PiecewisePolynomial(1, -1),
}


def judged(posterior, x, truth):
    """The mean squared error, and the share of the truth inside the 95% band."""
    curve = posterior.curve(posterior.x_axis.forward(x))
    low, high = curve.central(0.95)
    return np.mean((curve.mean() - truth) ** 2), np.mean((low <= truth) & (truth <= high))


def accuracy(samples=40):
    for label, method in METHODS.items():
        for name, (f, x, sd) in BARS.items():
            rows = []
            for seed in range(samples):
                y = f(x) + np.random.default_rng(seed).normal(0, sd, x.size)
                rows.append(judged(method.solve(Measurements.of(x, y), seed).posterior, x, f(x)))
            (error, covered), doubt = np.mean(rows, axis=0), stats.sem(rows)[0]
            print(f"{label} {name}: {error:.4f} ± {doubt:.4f}, coverage {covered:.1%}", flush=True)


def timed(x, y, method):
    start = time.perf_counter()
    fit = cw.fit(x, y, method=method)
    return time.perf_counter() - start, fit


def speed():
    rng = np.random.default_rng(0)
    for name, (f, x, sd) in BARS.items():
        y, method = rng.normal(f(x), sd), cw.FreeKnotSpline(iterations=11_000)
        print(f"{name}: {np.median([timed(x, y, method)[0] for _ in range(9)]):.3f} s")
    x = np.linspace(0, 1, 2048)
    for name, f in SIGNALS.items():
        truth = 7 * f(x) / f(x).std()
        for label, method in METHODS.items():
            seconds, fit = timed(x, rng.normal(truth), method)
            error = np.mean((fit(x) - truth) ** 2)
            print(f"{label} {name}: {seconds:.2f} s, squared error {error:.3f}", flush=True)
    x = np.linspace(-2, 2, 100_000)
    y = rng.normal(BARS["spike"][0](x), 0.3)
    print(f"100,000 points: {timed(x, y, cw.PiecewisePolynomial())[0]:.2f} s")


def quantiles(samples=12):
    """Coverage of the true quantile, with the scales that the true density gives."""
    for name, noise in {"normal": stats.norm(), "skewed": stats.gamma(3), "t": stats.t(3)}.items():
        for q in (0.1, 0.5, 0.9):
            rows = []
            for seed in range(samples):
                rng = np.random.default_rng(seed)
                x = np.sort(rng.random(300))
                curve, sd = np.sin(7 * x) + x, (0.15 + 0.2 * x) / noise.std()
                data = Measurements.of(x, curve + sd * noise.rvs(x.size, random_state=rng))
                scales = q * (1 - q) * sd / noise.pdf(noise.ppf(q))
                pilot = pilot_of(data, cw.Adaptive().solve(data, seed))
                found = cw.PiecewisePolynomial().solve_quantile(data, q, scales, pilot, seed)
                rows.append(judged(found.posterior, x, curve + sd * noise.ppf(q)))
            error, covered = np.mean(rows, axis=0)
            print(f"{name} {q}: squared error {error:.4f}, coverage {covered:.1%}", flush=True)


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed, "quantiles": quantiles}[sys.argv[1]]()
