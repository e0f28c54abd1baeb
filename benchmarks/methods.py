"""Every method on the same made-up measurements, with its default settings.

uv run benchmarks/methods.py [repeats]
"""

import sys
import time

import numpy as np
from problems import Problem, along_x, bell, counts, glitches, normal, wiggle

import curvewise as cw

METHODS = ("adaptive", "free-knot-spline", "piecewise-polynomial", "rbf", "polynomial", "line")
PROBLEMS = [
    Problem("straight line", lambda x: 1 + 2 * x, 0, 1, 40, normal(0.2)),
    Problem("saturation", lambda x: x / (0.3 + x), 0, 2, 60, normal(0.03)),
    Problem("smooth wiggles", wiggle(5, 4, 15), 0, 1, 200, normal(0.2), "random"),
    Problem("narrow peak", lambda x: np.exp(-x) + bell(x, 1.2, 0.04), 0, 3, 250, normal(0.05)),
    Problem(
        "jump and corner", lambda x: np.abs(x - 0.3) + 0.4 * (x > 0.7), 0, 1, 200, normal(0.05)
    ),
    Problem("growing noise", lambda x: np.sin(6 * x), 0, 1, 200, along_x(lambda x: 0.03 + 0.5 * x)),
    Problem("outliers", lambda x: np.sin(6 * x), 0, 1, 200, glitches(0.1, 0.04, 1, 4)),
    Problem("counts", lambda x: 8 + 900 * bell(x, 0.4, 0.03), 0, 1, 300, counts),
]


def trial(method, problem, repeat):
    """The squared error, the band's coverage and the seconds."""
    x, y = problem.sample(repeat)
    new, start = problem.test_points(x), time.perf_counter()
    fit = cw.fit(x, y, method=method)
    seconds, truth, (lower, upper) = time.perf_counter() - start, problem.truth(new), fit.band(new)
    return np.mean((fit(new) - truth) ** 2), np.mean((lower < truth) & (truth < upper)), seconds


def show(name, cells):
    print("|", " | ".join([name, *cells]), "|", flush=True)


repeats, seconds = int([*sys.argv, 20][1]), []
show("", METHODS)
for problem in PROBLEMS:
    table = np.array([[trial(m, problem, r) for r in range(repeats)] for m in METHODS])
    errors, covered = table[:, :, :2].mean(axis=1).T
    seconds.append(np.median(table[:, :, 2], axis=1))
    ratios = (f"{r:.1f}" if r < 10 else f"{float(f'{r:.2g}'):,.0f}" for r in errors / errors.min())
    show(problem.name, (f"{r} ({c:.0%})" for r, c in zip(ratios, covered, strict=True)))
show("median time", (f"{1000 * s:.2g} ms" for s in np.median(seconds, axis=0)))
