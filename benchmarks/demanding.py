"""CPU time of the default on the most demanding inputs of up to 20,000 points.

    uv run benchmarks/demanding.py [--only peaks-150 steps] [--seed 0]

Beside each time are the curve's error, the share of the truth inside its band, and the warnings.
"""

import argparse
import time
import warnings

import numpy as np

import curvewise as cw


def peaks(rng, n, count):
    x, width = np.linspace(0, 1, n), 0.08 / count
    shapes = np.exp(-0.5 * ((x[:, None] - rng.random(count)) / width) ** 2)
    return x, shapes @ rng.uniform(0.2, 1, count), 0.01, {}


def steps(rng, n):
    x = np.linspace(0, 1, n)
    return x, rng.normal(size=101)[np.sort(rng.random(100)).searchsorted(x)], 0.05, {}


def chirp(n, noise):
    x = np.linspace(0, 1, n)
    return x, np.sqrt(x) * np.sin(2 / (x + 0.04)) + np.abs(x - 0.6), noise, {}


def walk(rng, n):
    return np.arange(n, dtype=float), rng.normal(size=n).cumsum(), 0.1, {}


def experiments(rng, n, count):
    x = np.sort(rng.uniform(0, 10, n))
    return x, np.sin(x), 0.1, {"groups": rng.integers(0, count, n)}


def blurred(rng):
    x, truth, noise, _ = peaks(rng, 2400, 30)
    return x, truth, noise, {"sigma_x": 1e-4}


CASES = {
    "peaks-40": lambda rng: peaks(rng, 2500, 40),
    "peaks-150": lambda rng: peaks(rng, 20_000, 150),
    "steps": lambda rng: steps(rng, 2500),
    "steps-long": lambda rng: steps(rng, 20_000),
    "exact": lambda rng: chirp(2500, 0.0),
    "exact-long": lambda rng: chirp(20_000, 0.0),
    "chirp": lambda rng: chirp(20_000, 0.01),
    "walk": lambda rng: walk(rng, 2500),
    "walk-long": lambda rng: walk(rng, 20_000),
    "sigma-x": blurred,
    "groups-30": lambda rng: experiments(rng, 20_000, 30),
    "groups-300": lambda rng: experiments(rng, 2500, 300),
}


def report(names, seed):
    cw.fit(range(9), [0, 1, 3, 2, 4, 6, 5, 7, 9])  # compiles, before anything is timed
    print(f"{'case':12}{'points':>7}{'CPU s':>7}{'rms error':>11}{'coverage':>9}")
    for name in names:
        rng = np.random.default_rng(seed)
        x, truth, noise, options = CASES[name](rng)
        y, start = rng.normal(truth, noise), time.process_time()
        with warnings.catch_warnings(record=True, action="always", category=cw.FitWarning) as said:
            fit = cw.fit(x, y, **options)
        seconds, some = time.process_time() - start, slice(None, None, x.size // 1000)
        x_some, truth = x[some], truth[some]
        lower, upper = fit.band(x_some)
        print(
            f"{name:12}{x.size:7}{seconds:7.1f}{np.sqrt(np.mean((fit(x_some) - truth) ** 2)):11.2g}"
            f"{np.mean((lower <= truth) & (truth <= upper)):9.2f}",
            *(each.category.__name__ for each in said),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="CASE")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    report(options.only or list(CASES), options.seed)
