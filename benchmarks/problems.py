"""Made-up measurements whose true curve is known, of the kinds that trouble curve fitters.

`PRACTICE` was used while choosing the default's priors and moves. `UNSEEN` was kept back until
the end; only its "logarithm" then led to a change, the terms that start from x = 0.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import signal, special


def normal(sd):
    return lambda rng, x, f: rng.normal(f, sd)


def relative(share, floor=0.0):
    return lambda rng, x, f: rng.normal(f, np.hypot(share * f, floor))


def along_x(sd):
    return lambda rng, x, f: rng.normal(f, sd(x))


def counts(rng, x, f):
    return rng.poisson(f).astype(float)


def skewed(sd, shape):
    return lambda rng, x, f: (
        f + sd * (rng.gamma(abs(shape), size=x.size) - abs(shape)) / shape * abs(shape) ** 0.5
    )


def gamma_factor(shape):
    return lambda rng, x, f: f * rng.gamma(shape, 1 / shape, x.size)


def correlated(sd, rho):
    def measure(rng, x, f):
        shocks = rng.normal(0, sd * (1 - rho**2) ** 0.5, x.size + 200)
        return f + signal.lfilter([1], [1, -rho], shocks)[200:]

    return measure


def student(sd, dof):
    return lambda rng, x, f: f + sd * rng.standard_t(dof, x.size)


def glitches(sd, share, low, high):
    def measure(rng, x, f):
        return rng.normal(f, sd) + (rng.random(x.size) < share) * rng.uniform(low, high, x.size)

    return measure


def contaminated(sd, share, factor):
    return lambda rng, x, f: (
        f + sd * (rng.normal(size=x.size) * np.where(rng.random(x.size) < share, factor, 1))
    )


def rounded(sd, step):
    return lambda rng, x, f: step * np.round(rng.normal(f, sd) / step)


DESIGNS = {
    "even": lambda rng, n: np.linspace(0, 1, n),
    "random": lambda rng, n: np.sort(rng.random(n)),
    "crowded": lambda rng, n: np.sort(rng.random(n) ** 3),
    "zoom": lambda rng, n: np.sort(
        np.r_[np.linspace(0, 1, n // 4), rng.uniform(0.45, 0.55, n - n // 4)]
    ),
    "gap": lambda rng, n: np.sort((0.8 * rng.random(n) + 0.6) % 1),
    "hole": lambda rng, n: 0.85 * (u := np.sort(rng.random(n))) + 0.15 * (u >= 0.5),
    "repeats": lambda rng, n: np.repeat(np.linspace(0, 1, n // 6), 6),
}


@dataclass(frozen=True)
class Problem:
    name: str
    truth: Callable
    low: float
    high: float
    n: int
    measure: Callable
    design: str = "even"  # a key of DESIGNS, or "log"

    def sample(self, repeat):
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), repeat])
        if self.design == "log":
            x = self.low * (self.high / self.low) ** DESIGNS["random"](rng, self.n)
        else:
            x = self.low + (self.high - self.low) * DESIGNS[self.design](rng, self.n)
        return x, self.measure(rng, x, self.truth(x))

    def test_points(self, x):
        """An even design is scored at its own points, any other also between them."""
        if self.design in ("even", "repeats"):
            return x
        if self.design in ("random", "gap"):
            return np.linspace(x[0], x[-1], 400)
        return np.interp(np.linspace(0, x.size - 1, 400), np.arange(x.size), x)


def bell(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def lines(seed, count, width, profile, base, tallest):
    """A spectrum on [0, 1] of peaks whose heights span two decades."""
    rng = np.random.default_rng(seed)
    centres, heights = rng.uniform(0.04, 0.96, count), tallest * 10 ** rng.uniform(-2, 0, count)
    widths = width * rng.uniform(0.8, 1.3, count)
    return lambda x: base * (1.3 - 0.6 * x) + profile((x[:, None] - centres) / widths) @ heights


def tailed(z):
    return (
        0.5
        * np.exp(0.18 - 0.6 * z)
        * special.erfc(np.clip((0.6 - z) / 2**0.5, None, 25))
        * (z > -12)
    )


def wiggle(seed, falloff, corner):
    """A random curve on [0, 1] whose amplitude spectrum falls as a power beyond a corner."""
    rng = np.random.default_rng(seed)
    rates = np.arange(1, 300) * 2.7
    sizes = rng.normal(size=rates.size) / (1 + (rates / corner) ** 2) ** (falloff / 2)
    phases = rng.uniform(0, 2 * np.pi, rates.size)
    return lambda x: np.sin(x[:, None] * rates + phases) @ sizes / np.sqrt(sizes @ sizes / 2)


def sphere(q):
    return 1e4 * (3 * special.spherical_jn(1, 40 * q) / (40 * q)) ** 2 + 0.3


P = Problem
PRACTICE = [
    P("flat", lambda x: 0 * x + 4, 0, 1, 60, normal(1)),
    P("slope", lambda x: 3 - 0.5 * x, 1, 9, 30, normal(0.5), "random"),
    P("cubic", lambda x: x**3 - 2 * x, -2, 2.2, 50, normal(0.6), "random"),
    P("saturation", lambda x: 8 * x / (1.5 + x), 0.1, 15, 36, normal(0.25), "repeats"),
    P("root", np.sqrt, 0, 4, 80, normal(0.06)),
    P("two decays", lambda x: 6 * np.exp(-3 * x) + 2 * np.exp(-x / 3), 0, 10, 150, normal(0.05)),
    P("gompertz", lambda x: 5 * np.exp(-6 * np.exp(-0.7 * x)), 0, 12, 45, normal(0.15)),
    P("planck", lambda x: x**3 / np.expm1(x), 0.05, 14, 120, normal(0.03), "random"),
    P("bessel", special.j0, 0, 30, 200, normal(0.08), "random"),
    P("beats", lambda x: np.sin(9 * x) + 0.7 * np.sin(10.5 * x + 1), 0, 10, 300, normal(0.3)),
    P("chirp", lambda x: np.sin(30 * x**2), 0, 1.5, 400, normal(0.15)),
    P("wiggle soft", wiggle(11, 5, 25), 0, 1, 120, normal(0.25), "random"),
    P("wiggle rough", wiggle(12, 1.3, 8), 0, 1, 400, normal(0.1)),
    P("wiggle faint", wiggle(13, 2.5, 12), 0, 1, 150, normal(1.0), "random"),
    P("wiggle dense", wiggle(14, 4, 250), 0, 1, 600, normal(0.03)),
    P("wiggle gap", wiggle(15, 3, 10), 0, 1, 100, normal(0.15), "gap"),
    P(
        "fano",
        lambda x: (1.5 + (x - 5) / 0.08) ** 2 / (1 + ((x - 5) / 0.08) ** 2) + 0.1 * x,
        0,
        10,
        240,
        normal(0.05),
        "zoom",
    ),
    P(
        "edge",
        lambda x: (
            special.expit((x - 2) * 25)
            * (1 + 0.3 * np.sin(14 * np.abs(x - 2) ** 0.6) * np.exp(-np.abs(x - 2) / 2))
        ),
        0,
        10,
        500,
        normal(0.004),
    ),
    P("sawtooth", lambda x: (3.3 * x) % 1, 0, 1, 250, normal(0.06)),
    P("triangle", lambda x: np.abs((2.4 * x) % 1 - 0.5), 0, 1, 150, normal(0.03), "random"),
    P("critical", lambda x: np.maximum(1 - x / 7, 0) ** 0.35, 0, 10, 100, normal(0.02)),
    P("gamma lines", lines(1, 14, 0.003, lambda z: np.exp(-z * z / 2), 40, 3e4), 0, 1, 900, counts),
    P("tailed lines", lines(2, 7, 0.005, tailed, 100, 2e5), 0, 1, 600, counts),
    P(
        "many lines",
        lines(3, 45, 0.003, lambda z: 1 / (1 + z * z), 1, 50),
        0,
        1,
        1200,
        normal(0.05),
    ),
    P("few counts", lambda x: 0.15 + 5 * bell(x, 6, 0.7), 0, 10, 200, counts),
    P("dying counts", lambda x: 200 * np.exp(-x), 0, 10, 150, counts),
    P("power law", lambda x: 3 * x**-2.2, 0.01, 100, 70, relative(0.1), "log"),
    P("sphere", sphere, 0.005, 0.5, 300, relative(0.04), "log"),
    P("growth", lambda x: np.exp(1.5 * x - 0.04 * x**2), 0, 12, 60, relative(0.08)),
    P("crowded", lambda x: np.sin(12 * x**0.4), 0, 1, 200, normal(0.12), "crowded"),
    P("skewed", lambda x: 2 * np.sin(x) + x / 2, 0, 10, 250, skewed(0.6, 1.5), "random"),
    P("speckle", lambda x: 1 + 6 * bell(x, 3, 1), 0, 10, 300, gamma_factor(2)),
    P("drift", lambda x: np.tanh(x - 4) + 0.1 * x, 0, 10, 300, correlated(0.15, 0.7)),
    P("drift wiggle", wiggle(16, 4, 12), 0, 1, 400, correlated(0.25, 0.5)),
    P(
        "cosmic rays",
        lambda x: 2 + 3 * bell(x, 4, 0.4) + np.sin(x / 2),
        0,
        10,
        300,
        glitches(0.1, 0.04, 1, 30),
    ),
    P("wild", lambda x: np.log(1 + x), 0, 10, 80, student(0.08, 1.5), "random"),
    P(
        "noisy middle",
        lambda x: np.cos(x),
        0,
        9,
        200,
        along_x(lambda x: 0.04 + 0.5 * bell(x, 5, 1)),
    ),
    P("rounded", lambda x: 20 + 3 * np.sin(x), 0, 7, 200, rounded(0.4, 1)),
]

UNSEEN = [
    P("logarithm", np.log, 0.5, 40, 40, normal(0.1), "random"),
    P("hill", lambda x: 100 / (1 + (3e-7 / x) ** 1.3), 1e-9, 1e-4, 48, normal(4), "log"),
    P("morse", lambda x: (1 - np.exp(1.2 * (1.5 - x))) ** 2, 0.8, 7, 70, normal(0.02)),
    P("resonance", lambda x: 1 / np.hypot(1 - x**2, 0.15 * x), 0, 3, 160, normal(0.08), "random"),
    P("fringes", lambda x: np.sinc(x) ** 2 * np.cos(9 * x) ** 2, -3, 3, 450, normal(0.015)),
    P("stretched", lambda x: np.exp(-(x**0.55)), 0, 20, 200, normal(0.01), "crowded"),
    P(
        "seasons",
        lambda x: 0.05 * x**1.5 + np.exp(np.sin(6.283 * x)),
        0,
        12,
        400,
        normal(0.2),
        "random",
    ),
    P("wiggle a", wiggle(21, 2, 15), 0, 1, 250, normal(0.3), "random"),
    P("wiggle b", wiggle(22, 6, 60), 0, 1, 300, normal(0.01), "random"),
    P("wiggle c", wiggle(23, 3, 6), 0, 1, 40, normal(0.3)),
    P("stairs", lambda x: np.floor(x) + 0.3 * np.sin(2 * x), 0.3, 6.6, 320, normal(0.15)),
    P(
        "pearson lines",
        lines(24, 10, 0.006, lambda z: (1 + z * z / 3) ** -2, 300, 8e4),
        0,
        1,
        800,
        counts,
    ),
    P(
        "dips",
        lambda x: (
            900 - lines(25, 12, 0.008, lambda z: 1 / np.cosh(np.clip(z, -99, 99)), 50, 600)(x)
        ),
        0,
        1,
        500,
        normal(2),
    ),
    P("rare counts", lambda x: 0.05 + 2 * np.exp(-x / 2), 0, 12, 240, counts),
    P("arrhenius", lambda x: 1e9 * np.exp(-9000 / x), 280, 900, 45, relative(0.15), "random"),
    P(
        "broken power",
        lambda x: x**-0.7 / (1 + (x / 30) ** 2),
        0.01,
        1e4,
        150,
        gamma_factor(30),
        "log",
    ),
    P(
        "subtracted",
        lambda x: 500 * np.exp(-(x**2)) + 0.3 * np.cos(2 * x),
        0,
        8,
        260,
        relative(0.02, 0.1),
    ),
    P("left skew", lambda x: np.sqrt(1 + x) + bell(x, 7, 1), 0, 12, 220, skewed(0.25, -2)),
    P(
        "slow drift",
        lambda x: 3 * np.exp(-x / 3) + bell(x, 6, 0.5),
        0,
        10,
        400,
        correlated(0.08, 0.8),
    ),
    P(
        "dropouts",
        lambda x: 5 + np.sin(x) * x / 5,
        0,
        14,
        180,
        glitches(0.15, 0.08, -6, -2),
        "random",
    ),
]
