"""Test curves from the literature, and others like those that laboratories measure."""

import numpy as np
from problems import Problem, along_x, contaminated, normal, relative, student
from scipy.interpolate import BSpline


class P(Problem):
    def test_points(self, x):
        """An even design is scored at its own points, any other evenly across its range."""
        if self.design == "even":
            return x
        return (np.geomspace if self.design == "log" else np.linspace)(x.min(), x.max(), 400)


def gauss1(x):
    """NIST Gauss1 at its certified parameters."""
    return (
        98.778210871 * np.exp(-0.010497276517 * x)
        + 100.48990633 * np.exp(-(((x - 67.481111276) / 23.129773360) ** 2))
        + 71.994503004 * np.exp(-(((x - 178.99805021) / 18.389389025) ** 2))
    )


def hahn1(x):
    """NIST Hahn1 at its certified parameters."""
    top = [-1.4262662514e-6, 4.0863750610e-3, -1.2269296921e-1, 1.0776351733]
    bottom = [-1.2314450199e-7, 2.4053735503e-4, -5.7609940901e-3, 1]
    return np.polyval(top, x) / np.polyval(bottom, x)


def bragg(x):
    """The shape of a stopping-power curve against energy."""
    return 1 / (1 / (18 * x**0.45) + x / (5.5 * np.log(1 + 0.1 / x + 12 * x)))


def spike(x):
    return np.sin(x) + 2 * np.exp(-30 * x**2)


_AT = np.array([0.1, 0.13, 0.15, 0.23, 0.25, 0.40, 0.44, 0.65, 0.76, 0.78, 0.81])


def blocks(x):
    return (x[:, None] > _AT) @ np.array([4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2])


def bumps(x):
    widths = np.array([5, 5, 6, 10, 10, 30, 10, 10, 5, 8, 5]) / 1000
    heights = np.array([4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2])
    return (1 + np.abs(x[:, None] - _AT) / widths) ** -4.0 @ heights


def heavisine(x):
    return 4 * np.sin(4 * np.pi * x) - np.sign(x - 0.3) - np.sign(0.72 - x)


def doppler(x):
    return np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))


def spectrum(x):
    peaks = [(22, 0.5, 9), (31, 1.2, 4), (34, 0.7, 6), (58, 2.5, 2.5)]
    return 3 + 40 / x + sum(h / (1 + ((x - c) / w) ** 2) for c, w, h in peaks)


def diffraction(x):
    peaks = [(17, 0.12, 40000), (26.3, 0.15, 2500), (27.1, 0.15, 900), (38, 0.2, 7000)]
    z = [((x - c) / w, h) for c, w, h in peaks]
    return 60 + sum(h * (0.7 * np.exp(-(d**2) / 2) + 0.3 / (1 + d**2)) for d, h in z)


def scattering(x):
    return 1e7 / (1 + (x / 0.002) ** 2) ** 2 + 0.05


def precise(x):
    """A steep rise with fine ripples, for noise a thousandth of its height."""
    return np.arctan(60 * (x - 0.3)) + 0.05 * random_curve(3, 3, 40)(x)


def random_curve(seed, decay, cutoff):
    """A stationary random function on [0, 1], the case that splines and GPs are made for."""
    rng = np.random.default_rng(seed)
    k = np.arange(1, 200)
    size = rng.normal(size=k.size) * (1 + (k / cutoff) ** 2) ** (-decay / 2)
    phase = rng.uniform(0, 2 * np.pi, k.size)
    size /= np.sqrt(np.sum(size**2) / 2)
    return lambda x: np.cos(np.pi * x[:, None] * k + phase) @ size


def spline(knots, coefficients):
    return BSpline([0] * 4 + knots + [1] * 4, coefficients, 3)


# Examples 1 and 3 of DiMatteo, Genovese and Kass (2001), as B-splines; their example 2 is `spike`.
bars_1 = spline([0.2, 0.6, 0.7], [-0.730597, 4.4295, 19.909792, 4, 7.418919, 7.689189, 7.891892])
bars_3 = spline(
    [0.4] * 4 + [0.7], [-1.689368, -0.089556, 1.510256, -5, 5, 2, -3.285714, -0.142857, 1.428571]
)

STANDARD = [
    P("sinc-0.1", lambda x: np.sinc(x / np.pi), -10, 10, 100, normal(0.1), "random"),
    P("sinc-0.2", lambda x: np.sinc(x / np.pi), -10, 10, 100, normal(0.2), "random"),
    P("gauss1", gauss1, 1, 250, 250, normal(2.5)),
    P("hahn1", hahn1, 14, 850, 236, normal(0.08), "random"),
    P("bragg", bragg, 1e-3, 100, 200, relative(0.04), "log"),
    P("line", lambda x: 2 * x + 1, 0, 5, 15, normal(0.6), "random"),
    P("parabola", lambda x: 3 + x - 0.2 * x**2, 0, 8, 25, normal(0.25)),
    P("decay", lambda x: 5 * np.exp(-x / 1.3) + 0.4, 0, 10, 60, normal(0.1)),
    P("logistic", lambda x: 1 / (1 + np.exp(-3 * (x - 1))), -4, 6, 80, normal(0.05)),
    P("ringdown", lambda x: np.exp(-x / 4) * np.cos(5 * x), 0, 12, 250, normal(0.06)),
    P("random-smooth", random_curve(1, 3, 6), 0, 1, 200, normal(0.2), "random"),
    P("random-rough", random_curve(2, 1.6, 5), 0, 1, 300, normal(0.15), "random"),
    P("gap", lambda x: np.sin(x) + 0.1 * x, 0, 12, 90, normal(0.15), "hole"),
    P("bars-1", bars_1, 0, 1, 101, normal(0.9)),
    P("spike", spike, -2, 2, 101, normal(0.3)),
    P("bars-3", bars_3, 0, 1, 201, normal(0.55)),
    P("spike-jump", lambda x: spike(x) - 1.5 * (x > 1), -2, 2, 201, normal(0.2)),
    P("yield", lambda x: np.minimum(200 * x, 290 + 25 * np.sqrt(x)), 0, 10, 120, normal(5)),
    P("spectrum", spectrum, 10, 80, 400, normal(0.2)),
    P("blocks", blocks, 0, 1, 512, normal(0.3)),
    P("bumps", bumps, 0, 1, 512, normal(0.1)),
    P("heavisine", heavisine, 0, 1, 512, normal(0.4)),
    P("doppler", doppler, 0, 1, 512, normal(0.04)),
    P("precise", precise, 0, 1, 600, normal(0.003), "random"),
    P("diffraction", diffraction, 10, 45, 700, along_x(lambda x: np.sqrt(diffraction(x)))),
    P("decades", scattering, 2e-4, 1, 120, relative(0.03), "log"),
    P(
        "fanning",
        lambda x: np.sin(2 * x),
        0,
        5,
        250,
        along_x(lambda x: 0.02 + 0.03 * x**2),
        "random",
    ),
    P("outliers", lambda x: x * np.cos(x), 0, 9, 150, contaminated(0.3, 0.06, 15), "random"),
    P("heavy-tails", spike, -2, 2, 200, student(0.15, 3), "random"),
]
