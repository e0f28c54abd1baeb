"""Times what is asked of a finished fit: uv run benchmarks/queries_speed.py"""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from problems import PRACTICE
from timing import race

import curvewise as cw


def jobs(fit, x, y, file):
    million = np.random.default_rng(0).uniform(x[0], x[-1], 1_000_000)
    formula = fit.formula()
    fit.save(file)
    return {
        "find the formula": fit.formula,
        "formula at 1e6 x": lambda: formula(million),
        "curve and band at 1e6 x": lambda: (fit(million), fit.band(million)),
        "derivative": lambda: fit.derivative(x),
        "integral": lambda: fit.integral(x[0], x[-1]),
        "peaks": fit.peaks,
        "solve": lambda: fit.solve(np.median(y)),
        "save": lambda: fit.save(file),
        "load": lambda: cw.load(file),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for problem in (p for p in PRACTICE if p.name in ("planck", "fano", "gamma lines")):
            x, y = problem.sample(0)
            work = jobs(cw.fit(x, y), x, y, Path(folder, "fit.json"))
            times = race(work, seconds=0, least=3)
            tracemalloc.start()
            work["curve and band at 1e6 x"]()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            figures = "; ".join(f"{name} {1000 * t:.0f} ms" for name, t in times.items())
            print(f"{problem.name}, {x.size} points: {figures}; peak memory {peak / 1e6:.0f} MB")
