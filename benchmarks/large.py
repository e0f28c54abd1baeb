"""The default on long curves: error, coverage and time, from 1,000 points up.

uv run benchmarks/large.py kinds N     awkward data of N points
uv run benchmarks/large.py sizes       beside mgcv's bam (needs Rscript)
"""

import sys
import time
import tracemalloc

import numpy as np
from peers import rscript
from problems import bell, correlated, counts, glitches, normal, relative, rounded, skewed, student

import curvewise as cw

GRID = np.linspace(0.001, 0.999, 4000)
BAM = """
library(mgcv)
set.seed(1); n <- given$n; f <- function(x) sin(9 * x) + 0.7 * exp(-0.5 * ((x - 0.6) / 0.03)^2)
d <- data.frame(x = runif(n)); d$y <- f(d$x) + rnorm(n, sd = 0.5)
seconds <- system.time(fit <- bam(y ~ s(x, k = 60), data = d, discrete = TRUE))[["elapsed"]]
answer <- c(seconds, mean((predict(fit, data.frame(x = given$grid)) - f(given$grid))^2))
"""


def smooth(x):
    return np.sin(9 * x) + 0.7 * bell(x, 0.6, 0.03)


def with_sigma(rng, x, f):
    sigma = 0.1 * 10 ** rng.random(x.size)
    return rng.normal(f, sigma), {"sigma": sigma}


def with_groups(rng, x, f):
    groups = rng.integers(8, size=x.size)
    return rng.normal(f + rng.normal(0, 0.1, 8)[groups], 0.3), {"groups": groups}


KINDS = {
    "normal": (smooth, normal(0.5)),
    "precise": (smooth, normal(1e-3)),
    "narrow peak": (lambda x: smooth(x) + 3 * bell(x, 0.3, 4e-4), normal(0.3)),
    "step": (lambda x: smooth(x) + (x > 0.4321), normal(0.3)),
    "200 cycles": (lambda x: np.sin(400 * np.pi * x), normal(0.5)),
    "outliers": (smooth, glitches(0.2, 0.03, 2, 20)),
    "heavy tails": (smooth, student(0.3, 2.5)),
    "skewed": (smooth, skewed(0.5, 1)),
    "correlated": (smooth, correlated(0.3, 0.9)),
    "rounded": (smooth, rounded(0.3, 0.5)),
    "counts": (lambda x: 0.5 + 300 * bell(x, 0.5, 0.02), counts),
    "decades": (lambda x: np.exp(-9 * x), relative(0.2)),
    "sigma": (smooth, with_sigma),
    "groups": (smooth, with_groups),
}


def trial(curve, measure, n, seed, in_order=False):
    """The squared error, the band's and the interval's coverage, and the seconds."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.random(n)) if in_order else rng.random(n)
    y = measure(rng, x, curve(x))
    y, known = y if isinstance(y, tuple) else (y, {})
    start = time.perf_counter()
    fit = cw.fit(x, y, **known)
    seconds, truth, some = time.perf_counter() - start, curve(GRID), slice(0, n, n // 1000)
    band = fit.band(GRID)
    new = fit.interval(x[some], sigma=known["sigma"][some] if "sigma" in known else None)
    covered = [np.mean((a <= v) & (v <= b)) for (a, b), v in ((band, truth), (new, y[some]))]
    return np.mean((fit(GRID) - truth) ** 2), *covered, seconds


def kinds(n, repeats=4):
    print(f"{'':12} n × squared error  band  interval  seconds")
    for name, (curve, measure) in KINDS.items():
        rows = [trial(curve, measure, n, s, s % 2 or name == "correlated") for s in range(repeats)]
        error, band, interval, seconds = np.mean(rows, axis=0)
        print(f"{name:12} {n * error:17.3g} {band:5.2f} {interval:9.2f} {seconds:8.2f}", flush=True)


def sizes():
    print("points  n × squared error  band  seconds;  bam's two;  memory over the input's")
    for n in (10**3, 3000, 5000, 10**4, 10**5, 10**6, 10**7):
        rows = [trial(smooth, normal(0.5), n, seed) for seed in range(5)]
        (error, band, *_), seconds = np.mean(rows, axis=0), np.median(rows, axis=0)[3]
        their_seconds, their_error = rscript(BAM, n=n, grid=GRID)
        x = np.random.default_rng(0).random(n)
        y = smooth(x) + np.random.default_rng(1).normal(0, 0.5, n)
        tracemalloc.start()
        cw.fit(x, y)
        memory = tracemalloc.get_traced_memory()[1] / (16 * n)
        tracemalloc.stop()
        figures = (n * error, band, seconds, n * their_error, their_seconds, memory)
        print(f"{n:<9,}", *(f"{figure:8.3g}" for figure in figures), flush=True)


if __name__ == "__main__":
    cw.fit(GRID[::40], smooth(GRID[::40]))
    kinds(*map(int, sys.argv[2:])) if sys.argv[1] == "kinds" else sizes()
