"""The mathematics of every shape of basis function, written once.

A term is `shape(z, a, b)` with z = (u − centre) / width; `a` and `b` are the shape's own
parameters, if it has any, and a negative width mirrors it. Each shape is a plain function of
NumPy ufuncs, so that the same text can be run on arrays, compiled or traced.
"""

from collections.abc import Callable

import numpy as np

from curvewise.basis.elementary import Value, cos, exp, log

Shape = Callable[[Value, Value, Value], Value]


def constant(z: Value, a: Value, b: Value) -> Value:
    return 0.0 * z + 1.0


def line(z: Value, a: Value, b: Value) -> Value:
    return z


def square(z: Value, a: Value, b: Value) -> Value:
    return z * z


def cube(z: Value, a: Value, b: Value) -> Value:
    return z * z * z


def monomial(z: Value, a: Value, b: Value) -> Value:
    return z**a


def gaussian(z: Value, a: Value, b: Value) -> Value:
    return exp(-0.5 * z * z)


def lorentzian(z: Value, a: Value, b: Value) -> Value:
    return 1.0 / (1.0 + z * z)


def voigt(z: Value, a: Value, b: Value) -> Value:
    """The pseudo-Voigt profile: a share `a` of Lorentzian, and a Gaussian of the same width."""
    return a / (1.0 + z * z) + (1.0 - a) * exp(-0.6931471805599453 * z * z)


def pearson(z: Value, a: Value, b: Value) -> Value:
    """Pearson's type VII: a Lorentzian at a = 1, tending to a Gaussian as a tends to zero.

    Its width changes smoothly from 1/(1 − b) on the left to 1/(1 + b) on the right.
    """
    t = z * (1.0 + b * z / np.sqrt(1.0 + z * z))
    return exp(-log(1.0 + a * t * t) / a)


def winged(z: Value, a: Value, b: Value) -> Value:
    """A Gaussian core, and a share `a` of Lorentzian wings that are b times as wide."""
    return a * b * b / (b * b + z * z) + (1.0 - a) * exp(-0.6931471805599453 * z * z)


def tailed(z: Value, a: Value, b: Value) -> Value:
    """The log-gamma profile: a steep rise and an exponential tail, or Gaussian as a tends to 0."""
    return exp((1.0 - a * z - exp(-a * z)) / (a * a))


def dispersion(z: Value, a: Value, b: Value) -> Value:
    """The odd partner of the Lorentzian."""
    return 2.0 * z / (1.0 + z * z)


def sigmoid(z: Value, a: Value, b: Value) -> Value:
    return 1.0 / (1.0 + exp(-z))


def slow_sigmoid(z: Value, a: Value, b: Value) -> Value:
    return 0.5 * z / np.sqrt(1.0 + z * z)


def step(z: Value, a: Value, b: Value) -> Value:
    return 1.0 * (z >= 0.0)


def kink(z: Value, a: Value, b: Value) -> Value:
    return np.maximum(z, 0.0)


def bend(z: Value, a: Value, b: Value) -> Value:
    """A rounded kink."""
    return 0.5 * (z + np.sqrt(1.0 + z * z))


def threshold(z: Value, a: Value, b: Value) -> Value:
    """Zero, then zᵃ."""
    return (z > 0.0) * exp(a * log(z))


def rise(z: Value, a: Value, b: Value) -> Value:
    """Zero, then a charging curve."""
    return 1.0 - exp(-np.maximum(z, 0.0))


def pulse(z: Value, a: Value, b: Value) -> Value:
    """A jump, then a decay."""
    return (z >= 0.0) * exp(-np.abs(z))


def decay(z: Value, a: Value, b: Value) -> Value:
    return exp(-z)


def power(z: Value, a: Value, b: Value) -> Value:
    """Box and Cox's family, which tends to log(1 + z) as a tends to zero."""
    return (exp(a * log(1.0 + z)) - 1.0) / a


def wave(z: Value, a: Value, b: Value) -> Value:
    return cos(a * z + b)


def damped_wave(z: Value, a: Value, b: Value) -> Value:
    return exp(-z) * cos(a * z + b)


def wave_packet(z: Value, a: Value, b: Value) -> Value:
    return exp(-0.5 * z * z) * cos(a * z + b)


def ramp(z: Value, a: Value, b: Value) -> Value:
    """Zero, then z + az² + bz³ as far as z = 1, then level: one piece of a spline."""
    t = np.minimum(np.maximum(z, 0.0), 1.0)
    return t * (1.0 + t * (a + t * b))


SHAPES: tuple[Shape, ...] = (
    *(constant, line, square, cube, monomial),
    *(gaussian, lorentzian, voigt, winged, pearson, tailed, dispersion),
    *(sigmoid, slow_sigmoid, step, kink, bend, threshold, rise, pulse),
    *(decay, power, wave, damped_wave, wave_packet),
    ramp,
)

# These shapes start at z = 0, at one end of the data. Followed far the other way they would
# explode, so they are held at these values of z.
LEAST_Z: dict[Shape, float] = {decay: -2.0, power: -0.7, damped_wave: -2.0}
