"""Error and coverage with and without `sigma` and `groups`, on planted curves.

uv run benchmarks/errors.py [repeats]
"""

import sys

import numpy as np

import curvewise as cw

CURVES = (
    lambda x: 3 + 2 * x,
    lambda x: 4 + np.sin(7 * x),
    lambda x: 1 + 5 * np.exp(-3 * x) + 2 * np.exp(-(((x - 0.6) / 0.08) ** 2)),
    lambda x: 1 + 6 * x / (0.2 + x),
)
GRID = np.linspace(0.03, 0.97, 60)


def quoted(true_sd):
    """Errors that vary tenfold from point to point. The real scatter is `true_sd` of them."""

    def measure(rng, curve):
        x, sigma = rng.random(80), 0.05 * 10 ** rng.random(80)
        return x, rng.normal(curve(x), true_sd(sigma)), {"sigma": sigma}

    return measure


def counts(rng, curve):
    x = rng.random(300)
    y = rng.poisson(4 * curve(x))
    return x, y / 4, {"sigma": np.sqrt(np.maximum(y, 1)) / 4}


def labs(sizes, *, scale=False, reach=1.0, with_sigma=False):
    """Each lab covers a share `reach` of the range, with a bias and a scatter of its own."""

    def measure(rng, curve):
        count = len(sizes)
        group = np.repeat(np.arange(count), sizes)
        starts = rng.permutation(np.linspace(0, 1 - reach, count))
        x = starts[group] + reach * rng.random(group.size)
        bias = rng.normal(0, 0.3, count)[group]
        sd = 0.1 * np.exp(rng.normal(0, 0.5, count))[group]
        y = rng.normal(curve(x) * (1 + bias / 4) if scale else curve(x) + bias, sd)
        return x, y, {"groups": group} | ({"sigma": sd} if with_sigma else {})

    return measure


CASES = {
    "sigma right": quoted(lambda sigma: sigma),
    "sigma 3 times too small": quoted(lambda sigma: 3 * sigma),
    "scatter added to sigma": quoted(lambda sigma: np.hypot(sigma, 0.15)),
    "sigma = √counts": counts,
    "8 labs, offsets": labs([15] * 8, reach=0.5),
    "8 labs, scale factors": labs([15] * 8, scale=True, reach=0.5),
    "8 labs, with sigma": labs([15] * 8, reach=0.5, with_sigma=True),
    "one lab of 200, five of 10": labs([200] + [10] * 5),
    "5 labs that do not overlap": labs([20] * 5, reach=0.19),
    "30 labs of 1 to 3 points": labs([1, 2, 3] * 10, reach=0.3),
}


def trial(measure, curve, rng):
    """With the options and without: the squared error, and the band's coverage."""
    x, y, options = measure(rng, curve)
    truth, figures = curve(GRID), []
    for fit in (cw.fit(x, y, **options), cw.fit(x, y)):
        lower, upper = fit.band(GRID)
        figures += [np.mean((fit(GRID) - truth) ** 2), np.mean((lower < truth) & (truth < upper))]
    return figures


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    print(f"{'':28} error ratio  coverage  coverage without")
    for number, (name, measure) in enumerate(CASES.items()):
        rng = np.random.default_rng(number)
        trials = [trial(measure, curve, rng) for curve in CURVES for _ in range(repeats)]
        error, covered, plain_error, plain_covered = np.mean(trials, axis=0)
        print(
            f"{name:28} {error / plain_error:11.2f} {covered:9.3f} {plain_covered:17.3f}",
            flush=True,
        )
