"""The default fit's error beside two peers', on made-up measurements with known curves.

uv run --group benchmarks benchmarks/accuracy.py [practice|unseen]
"""

import sys
import time
import warnings

import numpy as np
from problems import PRACTICE, UNSEEN
from scipy.interpolate import make_smoothing_spline
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import curvewise as cw

REPEATS = 8


def spline(x, y, new):
    sites, which, counts = np.unique(x, return_inverse=True, return_counts=True)
    stretch = 0.2 * sites.size / np.ptp(x)  # SciPy's search for a penalty depends on x's units
    return make_smoothing_spline(sites * stretch, np.bincount(which, y) / counts, counts)(
        new * stretch
    )


def process(x, y, new):
    kernel = kernels.ConstantKernel() * kernels.Matern(0.03, nu=2.5) + kernels.WhiteKernel(
        0.01, (1e-9, 10)
    )
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:, None] / np.ptp(x), y)
    return model.predict(new[:, None] / np.ptp(x))


def trial(problem, repeat):
    """Squared errors of curvewise and the peers, then curvewise's coverage and seconds."""
    x, y = problem.sample(repeat)
    new = problem.test_points(x)
    truth, start = problem.truth(new), time.perf_counter()
    fit = cw.fit(x, y)
    curves, (lower, upper) = [fit(new)], fit.band(new)
    seconds = time.perf_counter() - start
    for peer in (spline, process):
        try:
            curves.append(peer(x, y, new))
        except (ValueError, np.linalg.LinAlgError):
            curves.append(np.full(new.size, np.nan))
    errors = np.mean((np.array(curves) - truth) ** 2, axis=1)
    return *errors, np.mean((lower <= truth) & (truth <= upper)), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cw.fit([1, 2, 3], [1, 2, 4])
    rows = []
    print(f"{'problem':16}{'error/best':>11}{'coverage':>10}{'ms':>7}")
    for problem in PRACTICE if sys.argv[1:] == ["practice"] else UNSEEN:
        ours, *theirs, coverage, seconds = np.nanmean(
            [trial(problem, r) for r in range(REPEATS)], 0
        )
        rows.append((ours / np.nanmin(theirs), coverage))
        print(
            f"{problem.name:16}{rows[-1][0]:11.2f}{coverage:10.2f}{1000 * seconds:7.0f}", flush=True
        )
    ratios, coverages = np.transpose(rows)
    print(
        f"error/best: geometric mean {np.exp(np.log(ratios).mean()):.2f}, worst {ratios.max():.2f}"
    )
    print(f"coverage: mean {coverages.mean():.3f}, lowest {coverages.min():.2f}")
