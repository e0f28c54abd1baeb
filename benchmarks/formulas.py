"""Formulas for NIST's nonlinear sets beside the certified models, then for several inputs.

uv run benchmarks/formulas.py [several]
"""

import os
import re
import sys
import time
from pathlib import Path

import numpy as np

import curvewise as cw

DATA = Path(os.environ.get("CURVEWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def timed(job):
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def compare(file):
    """Whether the formula is nearly as close and short as NIST's, and its time over the fit's."""
    text, table = file.read_text(), cw.read_table(file)
    x, y = table["x"], table["y"]
    certified = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
    count = len(re.findall(r"^ +b\d+ =", text, re.M))
    fit, fitting = timed(lambda: cw.fit(x, y))
    formula, finding = timed(fit.formula)
    ratio = np.sqrt(np.sum((formula(x) - y) ** 2) / certified)
    print(
        f"{file.stem:9} {formula.n_parameters:2} numbers for {count}, rms ratio {ratio:5.3g}, "
        f"{1000 * finding:4.0f} ms after {1000 * fitting:3.0f}: {str(formula)[:100]}"
    )
    return ratio <= 1.1 and formula.n_parameters <= 2 * count + 2, finding / fitting


def several(file):
    """Its length and time, and its distance at new points: half near rows, half anywhere."""
    table = np.loadtxt(file, delimiter=",", skiprows=1)
    x, rng = table[:, :-1], np.random.default_rng(1)
    fit = cw.fit(x, table[:, -1])
    formula, finding = timed(fit.formula)
    low, high = x.min(axis=0), x.max(axis=0)
    anywhere = rng.uniform(low, high, (2, 5000, low.size))
    near = 0.95 * rng.choice(x, 5000) + 0.05 * anywhere[1]
    points = np.r_[anywhere[0], near].clip(low, high)
    distances = np.abs(formula(points) - fit(points)) / fit.sd(points)
    print(
        f"{file.stem:9} {formula.n_parameters:5} numbers in {finding:4.1f} s; at new points "
        f"{np.mean(distances**2) ** 0.5:.2f} rms, {distances.max():.1f} at most, "
        f"{(distances > 3).sum()} of {distances.size} over 3"
    )


def one_input():
    cw.fit([1, 2, 3], [1, 2, 4]).formula()
    files = sorted(DATA.glob("nist/*.dat"))
    files = [f for f in files if "Nonlinear Least" in f.read_text() and "x" in cw.read_table(f)]
    good, times = np.transpose([compare(file) for file in files])
    print(f"{good.sum():.0f} of {good.size} close and short; time ratio {np.median(times):.2f}")


if __name__ == "__main__":
    if "several" not in sys.argv:
        one_input()
    for file in sorted(DATA.glob("multi/*.csv")):
        several(file)
