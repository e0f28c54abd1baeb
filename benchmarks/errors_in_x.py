"""Coverage and error with and without `sigma_x`, on planted curves. See docs/errors-in-x.md."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import curvewise as cw


@dataclass(frozen=True)
class Case:
    name: str
    truth: Callable
    sigma_x: float  # on a log axis, relative to x
    sigma: float  # likewise
    n: int = 150
    quoted: bool = True
    design: str = "uniform"  # or "normal", "grid", "log"
    varied: bool = False

    def simulate(self, rng):
        """The arguments of `fit`, and the places at which to score it."""
        spread = np.exp(rng.normal(0, 0.5 * self.varied, self.n))
        true = rng.normal(5, 2.5, self.n) if self.design == "normal" else rng.uniform(0, 10, self.n)
        sigma_x, sigma = self.sigma_x * spread, np.full(self.n, self.sigma)
        x, places, options = true + rng.normal(0, sigma_x), np.linspace(0.5, 9.5, 60), {}
        if self.design == "grid":
            x = np.linspace(0, 10, self.n)
            true = x + rng.normal(0, sigma_x)
        if self.design == "log":
            true, x, places = (np.exp(values / 2) for values in (true, x, places))
            sigma_x, options = sigma_x * x / 2, {"xscale": "log", "yscale": "log"}
        y = self.truth(true)
        if self.design == "log":
            y = y * (1 + rng.normal(0, sigma))
            sigma = sigma * y
        else:
            y = y + rng.normal(0, sigma)
        return x, y, sigma_x, options | {"sigma": sigma if self.quoted else None}, places


def line(x):
    return 1 + 2 * x


def peak(x):
    return np.exp(-((x - 4.5) ** 2) / 2)


LINES = [
    Case("line", line, 1.25, 1.0, design="normal"),
    Case("line, uniform x", line, 1.45, 1.0),
    Case("line, 15 points", line, 0.7, 1.0, n=15),
    Case("line, varied sigma_x", line, 1.0, 1.0, varied=True),
    Case("line, no sigma", line, 1.25, 1.0, quoted=False, design="normal"),
    Case("line, x set on a grid", line, 1.0, 1.0, design="grid"),
    Case("power law, log axes", lambda x: 3 * x**1.5, 0.8, 0.1, design="log"),
]
CURVES = [
    Case("sine", np.sin, 0.4, 0.1),
    Case("sine, no sigma", np.sin, 0.4, 0.1, quoted=False),
    Case("sine, x set on a grid", np.sin, 0.4, 0.1, design="grid"),
    Case("peak", peak, 0.4, 0.05),
    Case("sigmoid", lambda x: np.tanh(x - 5.5), 0.5, 0.08),
    Case("exponential", lambda x: np.exp(-x / 2.5), 0.4, 0.02),
]


def score(case, method, repeats):
    """Coverage of the 95% band and mean squared error: without sigma_x, then with it."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(repeats):
        x, y, sigma_x, options, places = case.simulate(rng)
        truth = case.truth(places)
        unit = truth if case.design == "log" else 1
        for given in (None, sigma_x):
            fit = cw.fit(x, y, sigma_x=given, method=method, **options)
            lower, upper = fit.band(places)
            covered = np.mean((lower < truth) & (truth < upper))
            rows.append([covered, np.mean(np.square((fit(places) - truth) / unit))])
    return np.reshape(rows, (repeats, 4)).mean(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["line", "rbf", "adaptive"])
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    cases = {"line": LINES, "rbf": CURVES, "adaptive": [LINES[0], LINES[-1], *CURVES]}
    print("| Truth | Coverage without | Coverage with | Squared error, with ÷ without |")
    print("|---|---|---|---|")
    for case in cases[arguments.method]:
        before, error_before, after, error = score(case, arguments.method, arguments.repeats)
        print(
            f"| {case.name} | {before:.1%} | {after:.1%} | {error / error_before:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
