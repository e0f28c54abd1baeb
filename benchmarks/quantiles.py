"""The 0.1, 0.5 and 0.9 curves beside R's qgam, on planted curves and measured data.

uv run benchmarks/quantiles.py planted|measured [repeats]       (needs Rscript with qgam)
"""

import sys
import time

import numpy as np
from peers import DATA, rscript
from scipy import stats

import curvewise as cw

QUANTILES = np.array([0.1, 0.5, 0.9])
GRID = np.linspace(0.02, 0.98, 100)
CURVES = {
    "sine": lambda x: 2 * np.sin(8 * x),
    "peak": lambda x: x + 3 * np.exp(-(((x - 0.4) / 0.06) ** 2)),
    "saturation": lambda x: 4 * x / (0.1 + x),
    "chirp": lambda x: 2 * x * np.sin(3 + 14 * x**2),
}
NOISES = {
    "normal": (stats.norm(), lambda x: 0.4 + 0 * x),
    "growing": (stats.norm(), lambda x: 0.15 + 0.6 * x),
    "skewed": (stats.gamma(2, scale=0.7), lambda x: 0.3 + 0.2 * x),
    "heavy": (stats.t(3), lambda x: 0.3 + 0 * x),
}
# qgam is given a smooth for the scatter as well, or goes without where that does not converge.
QGAM = """
library(qgam)
answer <- lapply(given$trials, function(trial) {
  d <- data.frame(x = trial$x, y = trial$y); k <- min(20, length(unique(d$x)) - 2)
  form <- list(as.formula(sprintf("y ~ s(x, k = %d)", k)), ~ s(x, k = 6))
  run <- function(form) {
    system.time(fits <<- suppressWarnings(mqgam(form, d, given$quantiles)))[["elapsed"]]
  }
  seconds <- tryCatch(run(form), error = function(e) run(form[[1]]))
  new <- data.frame(x = trial$new)
  curves <- sapply(given$quantiles, qdo, obj = fits, fun = predict, newdata = new)
  list(curves = t(curves), seconds = seconds)
})
"""


def ours(x, y, new):
    start = time.perf_counter()
    fits = cw.fit(x, y, quantile=QUANTILES)
    curves = np.array([fit(new) for fit in fits])
    return curves, time.perf_counter() - start, np.array([fit.band(new) for fit in fits])


def theirs(trials):
    named = {str(j): dict(zip(("x", "y", "new"), t, strict=True)) for j, t in enumerate(trials)}
    answers = rscript(QGAM, trials=named, quantiles=QUANTILES).values()
    return np.array([a["seconds"] for a in answers]), [np.array(a["curves"]) for a in answers]


def planted_cases(repeats, n=250):
    for j, (name, curve) in enumerate(CURVES.items()):
        for k, (kind, (noise, size)) in enumerate(NOISES.items()):
            rng = np.random.default_rng([j, k])
            xs = rng.random((repeats, n))
            trials = [(x, curve(x) + size(x) * noise.rvs(n, random_state=rng), GRID) for x in xs]
            truth = curve(GRID) + size(GRID) * noise.ppf(QUANTILES)[:, None]
            yield f"{name}, {kind}", trials, truth


def planted(repeats):
    print(f"{'':20} squared error / qgam's   coverage          time / qgam's")
    rows = []
    for name, trials, truth in planted_cases(repeats):
        curves, seconds, bands = map(np.array, zip(*(ours(*t) for t in trials), strict=True))
        their_seconds, their_curves = theirs(trials)
        errors = [np.mean((np.array(c) - truth) ** 2, axis=(0, 2)) for c in (curves, their_curves)]
        covered = np.mean((bands[:, :, 0] < truth) & (truth < bands[:, :, 1]), axis=(0, 2))
        rows.append([*errors[0] / errors[1], *covered, np.median(seconds / their_seconds)])
        show(name, rows[-1])
    show("geometric mean", np.exp(np.log(rows).mean(axis=0)))


def measured_cases(shuffles):
    for name in ("immunoglobulin_g", "engel", "mcycle", "lidar"):
        table = cw.read_table(DATA / "curves" / f"{name}.csv")
        x, y = table[0], table[1]
        folds = [np.random.default_rng(seed).permutation(x.size) % 5 for seed in range(shuffles)]
        held_out = [fold == k for fold in folds for k in range(5)]
        trials = [(x[~out], y[~out], x[out]) for out in held_out]
        yield name, trials, np.concatenate([y[out] for out in held_out])


def pinball(curves, y):
    misses = y - np.concatenate(curves, axis=1)
    return np.mean(misses * (QUANTILES[:, None] - (misses < 0)), axis=1)


def measured(shuffles):
    print(f"{'':20} pinball loss / qgam's, time / qgam's")
    for name, trials, y in measured_cases(shuffles):
        curves, seconds, _ = zip(*(ours(*trial) for trial in trials), strict=True)
        their_seconds, their_curves = theirs(trials)
        ratios = pinball(curves, y) / pinball(their_curves, y)
        show(name, [*ratios, np.median(seconds / their_seconds)])


def show(name, figures):
    print(f"{name:20}", *(f"{figure:6.3f}" for figure in figures), flush=True)


if __name__ == "__main__":
    {"planted": planted, "measured": measured}[sys.argv[1]](int([*sys.argv, 10][2]))
