"""Coverage and error with and without `shape`, on planted curves.

python benchmarks/shapes.py [method] [repeats]
"""

import sys
import warnings
from dataclasses import replace

import numpy as np

import curvewise as cw
from curvewise.wrappers.constraints.imposing import obeying_shape

PROBLEMS = {  # shape, truth on [0, 1], noise, points
    "flat": ("increasing", lambda x: 0 * x, 1.0, 40),
    "weak trend": ("increasing", lambda x: x, 1.0, 50),
    "plateau": ("increasing", lambda x: np.clip(3 * x - 1, 0, 1), 0.15, 80),
    "steps": ("increasing", lambda x: 1.0 * (x > 0.3) + 0.6 * (x > 0.72), 0.2, 100),
    "sigmoid": ("decreasing", lambda x: -np.tanh(9 * (x - 0.4)), 0.3, 60),
    "saturating": ("increasing", lambda x: x / (x + 0.08), 0.1, 40),
    "terraces": ("increasing", lambda x: x + np.sin(16 * x) / 16, 0.04, 120),
    "falling tail": ("decreasing", lambda x: np.exp(-((4 * x) ** 1.5)), 0.1, 30),
    "peak": ("positive", lambda x: np.exp(-(((x - 0.45) / 0.07) ** 2)), 0.1, 80),
    "peaks, baseline": ("positive", lambda x: 0.02 + np.sin(7 * x) ** 8, 0.1, 100),
    "decay": ("positive", lambda x: np.exp(-9 * x), 0.1, 50),
    "faint": ("positive", lambda x: 0.1 + 0.3 * x**2, 1.0, 30),
}
GRID = np.linspace(0, 1, 400)


def trial(name, method, seed):
    """Coverage and mean squared error without the shape, the same with it, and any alarm."""
    shape, truth, noise, n = PROBLEMS[name]
    rng = np.random.default_rng([seed, n])
    x = np.r_[0, rng.uniform(size=n - 2), 1]
    free = cw.fit(x, truth(x) + rng.normal(0, noise, n), method=method)
    data = replace(free._data, shape=shape)  # as `fit` does, without fitting twice
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", cw.ShapeWarning)
        shaped = cw.Fit(data, obeying_shape(data, free._result, 0))
    scores = []
    for fit in (free, shaped):
        (lower, upper), y = fit.band(GRID), truth(GRID)
        scores += [np.mean((lower <= y) & (y <= upper)), np.mean((fit(GRID) - y) ** 2)]
    return *scores, len(caught)


def main(method="adaptive", repeats=40):
    print(f"{'curve':16} {'free':>6} {'shaped':>6} {'rms error ratio':>16} {'alarms':>7}")
    for name in PROBLEMS:
        trials = np.array([trial(name, method, seed) for seed in range(int(repeats))])
        before, error, after, shaped_error, _ = trials.mean(axis=0)
        ratio, alarms = (shaped_error / error) ** 0.5, trials[:, -1].sum()
        print(f"{name:16} {before:6.1%} {after:6.1%} {ratio:16.3f} {alarms:7.0f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
