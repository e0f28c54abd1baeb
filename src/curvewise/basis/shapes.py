"""The mathematics of every shape of basis function, written once.

A term is `shape(z, a, b)` with z = (u − centre) / width; `a` and `b` are the shape's own
parameters, if it has any, and a negative width mirrors it. Each shape is a plain function of
NumPy ufuncs, so that the same text can be run on arrays, compiled or traced.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise.basis.elementary import Value, cos, exp, log

ShapeFunction = Callable[[Value, Value, Value], Value]


@dataclass(frozen=True, eq=False)
class Shape:
    """All that is known of one shape, whichever model uses it."""

    function: ShapeFunction
    index: int  # its place in SHAPES
    family: str
    continuity: float = math.inf  # the highest derivative that is continuous at z = 0; −1 jumps
    has_width: bool = True  # if not, the width only scales or mirrors it
    runs_away: bool = False  # beyond the data, if it lies at their end and is narrow
    least_z: float = -math.inf  # it is held level below this, where it would explode
    reach: float = math.inf  # the |z| past which it is far below rounding

    @property
    def name(self) -> str:
        return self.function.__name__

    def __call__(self, z: Value, a: Value, b: Value) -> Value:
        return self.function(z, a, b)


SHAPES: list[Shape] = []


def _shape(family: str, **traits: Any) -> Callable[[ShapeFunction], Shape]:
    def register(function: ShapeFunction) -> Shape:
        SHAPES.append(Shape(function, len(SHAPES), family, **traits))
        return SHAPES[-1]

    return register


@_shape("polynomial")
def constant(z: Value, a: Value, b: Value) -> Value:
    return 0.0 * z + 1.0


@_shape("polynomial")
def line(z: Value, a: Value, b: Value) -> Value:
    return z


@_shape("polynomial")
def square(z: Value, a: Value, b: Value) -> Value:
    return z * z


@_shape("polynomial")
def cube(z: Value, a: Value, b: Value) -> Value:
    return z * z * z


@_shape("polynomial")
def monomial(z: Value, a: Value, b: Value) -> Value:
    return z**a


@_shape("peak", reach=14.0)
def gaussian(z: Value, a: Value, b: Value) -> Value:
    return exp(-0.5 * z * z)


@_shape("peak")
def lorentzian(z: Value, a: Value, b: Value) -> Value:
    return 1.0 / (1.0 + z * z)


@_shape("peak")
def voigt(z: Value, a: Value, b: Value) -> Value:
    """The pseudo-Voigt profile: a share `a` of Lorentzian, and a Gaussian of the same width."""
    return a / (1.0 + z * z) + (1.0 - a) * exp(-0.6931471805599453 * z * z)


@_shape("peak")
def winged(z: Value, a: Value, b: Value) -> Value:
    """A Gaussian core, and a share `a` of Lorentzian wings that are b times as wide."""
    return a * b * b / (b * b + z * z) + (1.0 - a) * exp(-0.6931471805599453 * z * z)


@_shape("peak")
def pearson(z: Value, a: Value, b: Value) -> Value:
    """Pearson's type VII: a Lorentzian at a = 1, tending to a Gaussian as a tends to zero.

    Its width changes smoothly from 1/(1 − b) on the left to 1/(1 + b) on the right.
    """
    t = z * (1.0 + b * z / np.sqrt(1.0 + z * z))
    return exp(-log(1.0 + a * t * t) / a)


@_shape("peak")
def tailed(z: Value, a: Value, b: Value) -> Value:
    """The log-gamma profile: a steep rise and an exponential tail, or Gaussian as a tends to 0."""
    return exp((1.0 - a * z - exp(-a * z)) / (a * a))


@_shape("peak")
def dispersion(z: Value, a: Value, b: Value) -> Value:
    """The odd partner of the Lorentzian."""
    return 2.0 * z / (1.0 + z * z)


@_shape("edge")
def sigmoid(z: Value, a: Value, b: Value) -> Value:
    return 1.0 / (1.0 + exp(-z))


@_shape("edge")
def slow_sigmoid(z: Value, a: Value, b: Value) -> Value:
    return 0.5 * z / np.sqrt(1.0 + z * z)


@_shape("edge", continuity=-1, has_width=False)
def step(z: Value, a: Value, b: Value) -> Value:
    return 1.0 * (z >= 0.0)


@_shape("onset", continuity=0, has_width=False, runs_away=True)
def kink(z: Value, a: Value, b: Value) -> Value:
    return np.maximum(z, 0.0)


@_shape("onset", runs_away=True)
def bend(z: Value, a: Value, b: Value) -> Value:
    """A rounded kink."""
    return 0.5 * (z + np.sqrt(1.0 + z * z))


@_shape("onset", runs_away=True)
def softplus(z: Value, a: Value, b: Value) -> Value:
    """log(1 + exp(z)). On a log y axis, it is where one exponential or power overtakes another."""
    return np.maximum(z, 0.0) + log(1.0 + exp(-np.abs(z)))


@_shape("onset", continuity=0, has_width=False, runs_away=True)
def threshold(z: Value, a: Value, b: Value) -> Value:
    """Zero, then zᵃ."""
    return (z > 0.0) * exp(a * log(z))


@_shape("onset", continuity=0, runs_away=True)
def rise(z: Value, a: Value, b: Value) -> Value:
    """Zero, then a charging curve."""
    return 1.0 - exp(-np.maximum(z, 0.0))


@_shape("onset", continuity=-1)
def pulse(z: Value, a: Value, b: Value) -> Value:
    """A jump, then a decay."""
    return (z >= 0.0) * exp(-np.abs(z))


@_shape("end", least_z=-2.0, runs_away=True)
def decay(z: Value, a: Value, b: Value) -> Value:
    return exp(-z)


@_shape("end", least_z=-0.7)
def power(z: Value, a: Value, b: Value) -> Value:
    """Box and Cox's family, which tends to log(1 + z) as a tends to zero."""
    return (exp(a * log(1.0 + z)) - 1.0) / a


@_shape("wave")
def wave(z: Value, a: Value, b: Value) -> Value:
    return cos(a * z + b)


@_shape("wave", least_z=-2.0, runs_away=True)
def damped_wave(z: Value, a: Value, b: Value) -> Value:
    return exp(-z) * cos(a * z + b)


@_shape("wave")
def wave_packet(z: Value, a: Value, b: Value) -> Value:
    return exp(-0.5 * z * z) * cos(a * z + b)


@_shape("piece")
def ramp(z: Value, a: Value, b: Value) -> Value:
    """Zero, then z + az² + bz³ as far as z = 1, then level: one piece of a spline."""
    t = np.minimum(np.maximum(z, 0.0), 1.0)
    return t * (1.0 + t * (a + t * b))
