"""Several inputs: measured data, made-up surfaces, small designs, wild cells and a large fit.

uv run --group benchmarks python benchmarks/several.py measured --methods default gp boosting
uv run --group benchmarks python benchmarks/several.py measured --whole
uv run --group benchmarks python benchmarks/several.py made-up --methods default rbf gp
uv run python benchmarks/several.py designs --methods default quadratic
uv run python benchmarks/several.py wild
uv run python benchmarks/several.py large
"""

import argparse
import itertools
import os
import resource
import time
import warnings
from pathlib import Path

import numpy as np

import curvewise as cw

DATA = Path(os.environ.get("CURVEWISE_DATA", Path(__file__).parents[2] / "shared" / "data"))
RUNS = {"airfoil": slice(1, 5), "concrete": slice(0, 7), "yacht": slice(0, 5)}  # name a specimen


def ours(method):
    def predict(x, y, at):
        posterior = cw.fit(x, y, method=method)._result.posterior
        return (
            posterior.mean(at),
            posterior.measurement(at).central(0.95),
            posterior.curve(at).central(0.95),
        )

    return predict


def gaussian_process(x, y, at):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    centre, unit = x.mean(axis=0), x.std(axis=0)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(x.shape[1]), nu=2.5)
    model = GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1), normalize_y=True)
    with warnings.catch_warnings(action="ignore"):
        mean, sd = model.fit((x - centre) / unit, y).predict((at - centre) / unit, return_std=True)
    return mean, np.array([mean - 1.96 * sd, mean + 1.96 * sd]), None


def boosting(x, y, at):
    from sklearn.ensemble import GradientBoostingRegressor

    model = GradientBoostingRegressor(n_estimators=500, max_depth=4, subsample=0.7, random_state=0)
    return model.fit(x, y).predict(at), None, None


def quadratic_regression(x, y, at):
    def columns(x):
        padded = np.c_[np.ones(len(x)), x]
        first, second = np.triu_indices(padded.shape[1])
        return padded[:, first] * padded[:, second]

    return columns(at) @ np.linalg.lstsq(columns(x), y)[0], None, None


METHODS = {
    "default": ours(cw.Adaptive()),
    "rbf": ours(cw.RBF()),
    "gp": gaussian_process,
    "boosting": boosting,
    "quadratic": quadratic_regression,
}


def friedman(x):
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def circuit(x):
    """The phase of a series circuit: Friedman's third function."""
    omega = 40 * np.pi + 520 * np.pi * x[:, 1]
    return np.arctan2(omega * x[:, 2] - 1 / (omega * (1 + 10 * x[:, 3])), 100 * x[:, 0])


def pipe(x):
    """A product of powers."""
    return (0.5 + x[:, 0]) ** 4 * (1 + 4 * x[:, 1]) / (1 + 9 * x[:, 2]) / (1 + x[:, 3]) ** 0.5


def switched(x):
    return np.where(x[:, 0], np.sin(5 * x[:, 2]), x[:, 3] ** 2) + 0.5 * x[:, 1]


# name: function, points, inputs, noise as a share of the function's sd, and any twist
PROBLEMS = {
    "friedman": (friedman, 250, 10, 0.2, ""),
    "friedman, 20 inputs": (friedman, 150, 20, 0.2, ""),
    "friedman, 40 points": (friedman, 40, 6, 0.2, ""),
    "friedman, exact": (friedman, 200, 5, 0.0, ""),
    "heavy tails": (friedman, 250, 6, 0.1, "tails"),
    "outliers": (friedman, 250, 6, 0.1, "outliers"),
    "circuit": (circuit, 250, 4, 0.1, ""),
    "pipe": (pipe, 150, 6, 0.05, "relative"),
    "switches": (switched, 150, 5, 0.15, "binary"),
    "plane": (lambda x: x @ np.linspace(-1, 2, 8), 60, 8, 0.4, ""),
    "ridge": (lambda x: np.sin(2.5 * x.sum(axis=1)), 250, 4, 0.15, ""),
    "cone": (lambda x: np.linalg.norm(x - 0.4, axis=1), 200, 2, 0.02, ""),
    "cliff": (lambda x: 1.0 * (x[:, 0] + x[:, 1] > 1) + x[:, 2], 250, 3, 0.05, ""),
    "12 points": (lambda x: np.exp(x[:, 0]) + x[:, 1], 12, 3, 0.2, ""),
    "fewer points than inputs": (lambda x: 3 * x[:, 0] + x[:, 1], 10, 15, 0.1, ""),
    "weak": (lambda x: np.sin(4 * x[:, 0]) + x[:, 1], 100, 8, 2.0, ""),
}


def simulate(problem, rng):
    """Inputs, the truth and measurements: the points to fit, then 500 more."""
    function, count, inputs, noise, twist = problem
    x = rng.random((count + 500, inputs))
    if twist == "binary":
        x[:, :2] = x[:, :2].round()
    truth = function(x)
    errors = rng.standard_t(2.5, len(x)) if twist == "tails" else rng.standard_normal(len(x))
    if twist == "outliers":
        errors[: count // 30] *= 60
    return x, truth, truth + noise * errors * (truth if twist == "relative" else truth.std())


def covered(ends, values):
    return np.nan if ends is None else np.mean((ends[0] <= values) & (values <= ends[1]))


def made_up(options):
    print("rms error over the function's sd, and coverage of the interval and the band")
    for name, problem in PROBLEMS.items():
        line, count = f"{name:25}", problem[1]
        for method in options.methods:
            scores = []
            for seed in range(options.seed, options.seed + options.repeats):
                x, truth, y = simulate(problem, np.random.default_rng(seed))
                mean, interval, band = METHODS[method](x[:count], y[:count], x[count:])
                error = np.mean((mean - truth[count:]) ** 2) / truth.var()
                scores.append([error, covered(interval, y[count:]), covered(band, truth[count:])])
            error, interval, band = np.mean(scores, axis=0)
            line += f" | {method} {error**0.5:.4f} {interval:4.0%} {band:4.0%}"
        print(line, flush=True)


def factorial(inputs, levels, centres=0):
    grid = itertools.product(np.linspace(-1, 1, levels), repeat=inputs)
    return np.r_[list(grid), np.zeros((centres, inputs))]


def box_behnken(inputs, centres):
    grid = factorial(inputs, 3)
    return np.r_[grid[np.count_nonzero(grid, axis=1) == 2], np.zeros((centres, inputs))]


def central_composite(inputs, centres, arm):
    return np.r_[factorial(inputs, 2, centres) / arm, np.eye(inputs), -np.eye(inputs)]


# The runs, within [-1, 1]; or the shape of a random design
DESIGNS = {
    "Box–Behnken, 3": box_behnken(3, 3),
    "Box–Behnken, 4": box_behnken(4, 3),
    "Box–Behnken, 5": box_behnken(5, 6),
    "composite, 2": central_composite(2, 5, 2**0.5),
    "composite, 3": central_composite(3, 6, 8**0.25),
    "face-centred, 3": central_composite(3, 3, 1),
    "face-centred, 4": central_composite(4, 4, 1),
    "3 levels, 2": factorial(2, 3),
    "3 levels, 3": factorial(3, 3),
    "2 levels, 3": factorial(3, 2, 3),
    "random, 2": (12, 2),
    "random, 3": (18, 3),
    "random, 5": (35, 5),
}


def dome(x, rng):
    """A quadratic with interactions, whose maximum is inside the region."""
    d = x.shape[1]
    root, offsets = np.eye(d) + rng.normal(0, 0.25, (d, d)), x - rng.uniform(-0.5, 0.5, d)
    return -np.square(offsets @ root).sum(axis=1)


def any_quadratic(x, rng):
    d = x.shape[1]
    return x @ rng.normal(size=d) + np.sum(x @ rng.normal(0, 0.4, (d, d)) * x, axis=1)


def sparse_quadratic(x, rng):
    return np.c_[x[:, :2], x[:, 0] ** 2, x[:, 0] * x[:, -1]] @ rng.normal(size=4)


TRUTHS = {
    "dome": dome,
    "bowl": lambda x, rng: (
        np.square(x - rng.uniform(-0.5, 0.5, x.shape[1])) @ rng.uniform(1, 3, x.shape[1])
    ),
    "any quadratic": any_quadratic,
    "sparse quadratic": sparse_quadratic,
    "plane": lambda x, rng: x @ rng.normal(size=x.shape[1]),
    "exponential": lambda x, rng: np.exp(x @ rng.normal(0, 0.6, x.shape[1])),
    "saturating": lambda x, rng: np.log(x + 1.2) @ rng.normal(size=x.shape[1]),
    "hill": lambda x, rng: np.exp(dome(x, rng) / x.shape[1] * 2),
    "wave": lambda x, rng: np.sin(2.5 * x[:, 0] + rng.uniform(0, 6)) + x[:, 1] * x[:, -1],
    "sigmoid": lambda x, rng: np.tanh(2 * x @ rng.dirichlet(np.ones(x.shape[1])) + rng.random()),
    "kink": lambda x, rng: np.abs(x[:, 0] - rng.uniform(-0.4, 0.4)) + x[:, 1] / 2,
}
QUADRATICS, NOISES = list(TRUTHS)[:4], (0.03, 0.1, 0.3)


def experiment(design, truth, seed):
    """Runs and their measurements, then 500 points all over the region and the truth there."""
    rng, runs = np.random.default_rng([seed, *design.encode()]), DESIGNS[design]
    runs = rng.uniform(-1, 1, runs) if isinstance(runs, tuple) else runs
    at = rng.uniform(runs.min(axis=0), runs.max(axis=0), (500, runs.shape[1]))
    exact, true = np.split(TRUTHS[truth](np.r_[runs, at], rng), [len(runs)])
    return runs, exact + rng.normal(0, NOISES[seed % 3] * true.std(), len(runs)), at, true


def designs(options):
    print("geometric mean of the rms error over the truth's sd, and the band's coverage")
    seeds = range(options.seed, options.seed + options.repeats)
    scores = {}
    for design, truth, seed in itertools.product(DESIGNS, TRUTHS, seeds):
        x, y, at, true = experiment(design, truth, seed)
        for method in options.methods:
            mean, _, band = METHODS[method](x, y, at)
            score = np.log(np.mean((mean - true) ** 2) / true.var()) / 2, covered(band, true)
            for name in [truth] + [f"quadratics: {design}"] * (truth in QUADRATICS):
                scores.setdefault(name, {}).setdefault(method, []).append(score)
    for name in [*TRUTHS, *(f"quadratics: {design}" for design in DESIGNS)]:
        means = {method: np.mean(each, axis=0) for method, each in scores[name].items()}
        print(f"{name:28}", *(f"| {k} {np.exp(e):.3f} {c:4.0%}" for k, (e, c) in means.items()))


# name: the columns spoiled, of which the last is y; the share of rows, or one row; and the value
FAULTS = {
    "none": ([], 0, 0),
    "input −9999": ([0], 0, -9999),
    "input 1e30": ([1], 0, 1e30),
    "input 99": ([0], 0, 99),
    "input 0": ([0], 0, 0),
    "input −999, a fifth": ([0], 0.2, -999),
    "two inputs 9999": ([0, 1], 0.05, 9999),
    "y −9999": ([-1], 0, -9999),
    "y 9999, a fifth": ([-1], 0.2, 9999),
    "whole rows −9999": ([0, 1, 2, -1], 0.05, -9999),
}


def wild(options):
    print("rms error over the truth's sd, the band's coverage, and good rows set aside in a fit")
    for name, (columns, share, value) in FAULTS.items():
        line = f"{name:20}"
        for count in (20, 60, 200):
            scores = []
            for seed in range(options.seed, options.seed + options.repeats):
                problem = (lambda x: np.exp(np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2])), count, 3
                x, truth, y = simulate((*problem, 0.1, ""), np.random.default_rng(seed))
                table, bad = np.c_[10 + 4 * x, y], np.arange(max(round(share * count), 1))
                table[np.ix_(bad, columns)] = value
                fit, true = cw.fit(table[:count, :-1], table[:count, -1]), truth[count:]
                error = np.mean((fit(table[count:, :-1]) - true) ** 2) / true.var()
                lost = np.setdiff1d(fit.outliers, bad if columns else []).size
                scores.append([error, covered(fit.band(table[count:, :-1]), true), lost])
            error, band, lost = np.mean(scores, axis=0)
            line += f" | {count} rows {error**0.5:.3f} {band:4.0%} {lost:.1f}"
        print(line, flush=True)


def measured(options):
    for name in options.sets:
        table = np.loadtxt(DATA / "multi" / f"{name}.csv", delimiter=",", skiprows=1)
        x, y = table[:, :-1], table[:, -1]
        units = np.arange(y.size)
        if options.whole:
            units = np.unique(x[:, RUNS[name]], axis=0, return_inverse=True)[1].ravel()
        folds = np.random.default_rng(options.seed).permutation(units.max() + 1)[units] % 5
        for method in options.methods:
            METHODS[method](x[::20], y[::20], x[:2])  # imports are not timed
            start, scores, sizes = time.perf_counter(), [], np.bincount(folds)[: options.folds]
            for held in (folds == fold for fold in range(options.folds)):
                mean, interval, _ = METHODS[method](x[~held], y[~held], x[held])
                scores.append([np.mean((mean - y[held]) ** 2), covered(interval, y[held])])
            error, coverage = np.average(scores, axis=0, weights=sizes)
            seconds = (time.perf_counter() - start) / options.folds
            print(f"{name:9}{method:9}rms {error**0.5:.3f}, covers {coverage:.1%}, ", end="")
            print(f"{seconds:.2f} s a fold", flush=True)


def large(options):
    count = 100_000
    function = lambda x: friedman(x) + 5 * np.sin(3 * x[:, 5:].sum(axis=1))  # noqa: E731
    x, truth, y = simulate((function, count, 8, 0.1, ""), np.random.default_rng(options.seed))
    for method in options.methods:
        start = time.perf_counter()
        mean, interval, band = METHODS[method](x[:count], y[:count], x[count:])
        print(
            f"{method}: {time.perf_counter() - start:.1f} s,",
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB,",
            f"error {np.std(mean - truth[count:]) / truth.std():.4f} of the function's sd,",
            f"interval {covered(interval, y[count:]):.0%}, band {covered(band, truth[count:]):.0%}",
        )


if __name__ == "__main__":
    parts = {"measured": measured, "made-up": made_up, "large": large}
    parts |= {"designs": designs, "wild": wild}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["default"])
    parser.add_argument("--sets", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--whole", action="store_true", help="hold out whole runs, mixes, hulls")
    parser.add_argument("--folds", type=int, default=5, help="how many of the five to run")
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
