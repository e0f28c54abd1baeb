"""Trials, and how an answer to one is scored."""

import contextlib
import io
import time
from typing import NamedTuple

import numpy as np

import curvewise as cw

FOLDS = 5


class Trial(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_new: np.ndarray
    target: np.ndarray  # the true curve, or held-back measurements


class Case(NamedTuple):
    name: str
    trials: list[Trial]
    measured: bool


def known_cases(problems, repeats):
    for problem in problems:
        samples = [problem.sample(repeat) for repeat in range(repeats)]
        places = [problem.test_points(x) for x, _ in samples]
        trials = [
            Trial(x, y, t, problem.truth(t)) for (x, y), t in zip(samples, places, strict=True)
        ]
        yield Case(problem.name, trials, measured=False)


def folds(x, y):
    """They never hold back the two end points, so no tool is scored on extrapolation."""
    fold = np.random.default_rng(0).permutation(x.size) % FOLDS
    fold[[x.argmin(), x.argmax()]] = -1
    held = [fold == k for k in np.unique(fold[fold >= 0])]
    return [Trial(x[~out], y[~out], x[out], y[out]) for out in held]


def measured_cases(files):
    for file in files:
        x, y = np.loadtxt(file, delimiter=",", skiprows=1, usecols=(0, 1), quotechar='"').T
        yield Case(file.stem, folds(x, y), measured=True)


def judge(trial, mean, bounds, seconds):
    row = {"mse": float(np.mean((mean - trial.target) ** 2)), "seconds": seconds}
    if bounds is not None:
        lower, upper = bounds
        miss = np.maximum(lower - trial.target, 0) + np.maximum(trial.target - upper, 0)
        row["coverage"] = float(np.mean(miss == 0))
        row["interval"] = float(np.mean(upper - lower + 40 * miss))  # Winkler's score at 95%
    return row


def run_product(trial, measured):
    start = time.perf_counter()
    fit = cw.fit(trial.x, trial.y)
    mean = fit(trial.x_new)
    bounds = fit.interval(trial.x_new) if measured else fit.band(trial.x_new)
    row = judge(trial, mean, bounds, time.perf_counter() - start)
    return {key: np.inf if np.isnan(value) else value for key, value in row.items()}


def run_peer(peer, trial, measured):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            mean, sd, noise, seconds = peer(trial.x, trial.y, trial.x_new)
    except Exception as error:  # a peer's failure leaves it out of that trial
        print(f"  peer failed: {error!r:.100}")
        return {}
    if sd is None:
        return judge(trial, mean, None, seconds)
    half = 1.96 * (np.hypot(sd, noise) if measured else sd)
    return judge(trial, mean, (mean - half, mean + half), seconds)


def average(rows, key):
    values = [row.get(key, np.nan) for row in rows]
    return float(np.median(values) if key == "seconds" else np.mean(values))


def paired_ratio(ours, theirs, key):
    """Our figure over a peer's, on the trials that the peer answered."""
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=False) if np.isfinite(b.get(key, np.nan))]
    if 2 * len(pairs) <= len(ours):
        return np.nan
    return average([a for a, _ in pairs], key) / average([b for _, b in pairs], key)


def geometric_mean(values):
    return float(np.exp(np.nanmean(np.log(values))))
