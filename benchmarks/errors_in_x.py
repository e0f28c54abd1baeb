"""Coverage and error with and without `sigma_x`, on planted curves. See docs/errors-in-x.md."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import curvewise as cw

PLACES = 60  # at which the band is scored, over the middle nine tenths of the range
JITTERS = 300  # of each x, from which the scatter that they cause is found


@dataclass(frozen=True)
class Case:
    name: str
    truth: Callable
    sigma_x: float
    sigma: float  # on a log y axis, relative to y
    n: int = 150
    quoted: bool = True
    design: str = "uniform"  # or "normal"; or "grid", where x is set and not read
    varied: bool = False
    decades: tuple[float, float] | None = None  # x is even in log x between these, not 0 to 10
    relative: bool = False  # sigma_x is the error of log x
    xscale: str = "auto"
    yscale: str = "auto"

    def at(self, tenths):
        """The x that lie so many tenths of the way along the range."""
        if self.decades is None:
            return tenths
        low, high = self.decades
        return low * (high / low) ** (tenths / 10)

    def jittered(self, x, sds, rng):
        """What must be positive, as a true x over decades or any x on a log axis, is drawn again
        until it is."""
        if self.relative:
            return x * np.exp(rng.normal(0, sds))
        moved = x + rng.normal(0, sds)
        if self.xscale == "log" or (self.decades and self.design == "grid"):
            while (again := moved <= 0).any():
                moved[again] = rng.normal(x[again], sds[again])
        return moved

    def simulate(self, rng):
        """x, y, sigma_x and sigma."""
        sds = self.sigma_x * np.exp(rng.normal(0, 0.5 * self.varied, self.n))
        if self.design == "grid":
            x = self.at(np.linspace(0, 10, self.n))
            true = self.jittered(x, sds, rng)
        else:
            normal = self.design == "normal"
            true = self.at(rng.normal(5, 2.5, self.n) if normal else rng.uniform(0, 10, self.n))
            x = self.jittered(true, sds, rng)
        y, sigma = self.truth(true), np.full(self.n, self.sigma)
        if self.yscale == "log":
            y = y * (1 + rng.normal(0, sigma))
            sigma = sigma * y
        else:
            y = y + rng.normal(0, sigma)
        return x, y, sds * x if self.relative else sds, sigma if self.quoted else None


def line(x):
    return 1 + 2 * x


def power(x):
    return 3 * x**1.5


def peak(x):
    return np.exp(-((x - 4.5) ** 2) / 2)


def saturation(x):
    return x / (1 + x)


def decay(x):
    return np.exp(-x)


def log_wave(x):
    return np.sin(np.log(x))


LOG_X, LOG_LOG = {"xscale": "log"}, {"xscale": "log", "yscale": "log"}
TWO, SIX, TWELVE = {"decades": (1, 148)}, {"decades": (1e-4, 100)}, {"decades": (1e-8, 1e4)}
SET, RELATIVE = {"design": "grid"}, {"relative": True}

LINES = [
    Case("line", line, 1.25, 1.0, design="normal"),
    Case("line, uniform x", line, 1.45, 1.0),
    Case("line, 15 points", line, 0.7, 1.0, n=15),
    Case("line, varied sigma_x", line, 1.0, 1.0, varied=True),
    Case("line, no sigma", line, 1.25, 1.0, quoted=False, design="normal"),
    Case("line, x set on a grid", line, 1.0, 1.0, design="grid"),
    Case("power law, log axes", power, 0.4, 0.1, **TWO, **RELATIVE, **LOG_LOG),
]
CURVES = [
    Case("sine", np.sin, 0.4, 0.1),
    Case("sine, no sigma", np.sin, 0.4, 0.1, quoted=False),
    Case("sine, x set on a grid", np.sin, 0.4, 0.1, design="grid"),
    Case("peak", peak, 0.4, 0.05),
    Case("sigmoid", lambda x: np.tanh(x - 5.5), 0.5, 0.08),
    Case("exponential", lambda x: np.exp(-x / 2.5), 0.4, 0.02),
]
WIDE_LINES = [
    Case("line, 6 decades, linear x", line, 0.05, 0.05, **SIX),
    Case("line, 6 decades, linear x, relative", line, 0.05, 0.05, **SIX, **RELATIVE),
    Case("logarithm, 6 decades", np.log, 0.05, 0.1, **SIX, **LOG_X),
    Case("logarithm, 12 decades, set", np.log, 0.05, 0.1, **TWELVE, **SET, **LOG_X),
    Case("power law, 6 decades", power, 0.05, 0.1, **SIX, **LOG_LOG),
    Case("power law, 6 decades, set", power, 0.05, 0.1, **SIX, **SET, **LOG_LOG),
]
WIDE_CURVES = [
    Case("saturation, 6 decades", saturation, 0.05, 0.02, **SIX, **LOG_X),
    Case("saturation, 6 decades, set", saturation, 0.05, 0.02, **SIX, **SET, **LOG_X),
    Case("decay, 12 decades, no sigma", decay, 0.05, 0.02, quoted=False, **TWELVE, **LOG_X),
    Case("wave, 2 decades", log_wave, 0.5, 0.1, **TWO, **LOG_X),
    Case("wave, 6 decades, relative", log_wave, 0.3, 0.1, **SIX, **RELATIVE, **LOG_X),
    Case("sine, linear x, relative", np.sin, 0.08, 0.1, **RELATIVE),
]
CASES = {
    "line": [*LINES, *WIDE_LINES],
    "rbf": [*CURVES, *WIDE_CURVES],
    "adaptive": [
        LINES[0],
        LINES[-1],
        *CURVES,
        *WIDE_CURVES,
        Case("decay, 6 decades, readings below zero", decay, 0.05, 0.02, **SIX),
        *WIDE_LINES[-2:],
    ],
}


def score(case, method, repeats, seed):
    """Rows: without sigma_x, and with it. Columns: the share of the curve that is in the 95% band,
    the share of new measurements that are in the 95% interval, and the mean squared error."""
    rng, rows = np.random.default_rng(seed), []
    places = case.at(np.linspace(0.5, 9.5, PLACES))
    truth = case.truth(places)
    unit = truth if case.yscale == "log" else 1
    options = {"method": method, "xscale": case.xscale, "yscale": case.yscale}
    for _ in range(repeats):
        x, y, sigma_x, sigma = case.simulate(rng)
        new_x, new_y, *_ = case.simulate(rng)
        for given in (None, sigma_x):
            fit = cw.fit(x, y, sigma=sigma, sigma_x=given, **options)
            error = np.mean(np.square((fit(places) - truth) / unit))
            rows.append(
                [inside(truth, fit.band(places)), inside(new_y, fit.interval(new_x)), error]
            )
    return np.reshape(rows, (repeats, 2, 3)).mean(axis=0)


def score_with_exact_x(case, method, repeats, seed):
    """The band's coverage if x is exact, and y has normal errors of the same whole size: what the
    method can do at best."""
    rng, shares = np.random.default_rng(seed), []
    places = case.at(np.linspace(0.5, 9.5, PLACES))
    for _ in range(repeats):
        x = case.at(rng.uniform(0, 10, case.n))
        scatter = case.truth(rng.normal(x, case.sigma_x, (JITTERS, case.n))).std(axis=0)
        sigma = np.hypot(case.sigma, scatter)
        fit = cw.fit(x, rng.normal(case.truth(x), sigma), sigma=sigma, method=method)
        shares.append(inside(case.truth(places), fit.band(places)))
    return np.mean(shares)


def inside(values, limits):
    return np.mean((limits[0] < values) & (values < limits[1]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=CASES)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--exact", action="store_true", help="score the method with exact x")
    arguments = parser.parse_args()
    if arguments.exact:
        for case in (each for each in CURVES if each.quoted and each.design == "uniform"):
            share = score_with_exact_x(case, arguments.method, arguments.repeats, arguments.seed)
            print(f"{case.name}: {share:.1%}", flush=True)
        return
    print("| Truth | Band without | Band with | Interval with | Squared error, with ÷ without |")
    print("|---|---|---|---|---|")
    for case in CASES[arguments.method]:
        before, after = score(case, arguments.method, arguments.repeats, arguments.seed)
        shares = " | ".join(f"{share:.1%}" for share in (before[0], *after[:2]))
        print(f"| {case.name} | {shares} | {after[2] / before[2]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
