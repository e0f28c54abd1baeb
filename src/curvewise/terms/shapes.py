"""The mathematics of every shape of basis function, written once.

A term is `shape(z, a, b)` with z = (u − centre) / width; `a` and `b` are the shape's own
parameters, if it has any. Each shape is a plain function of NumPy ufuncs, so that the same
text can be run on arrays, compiled or traced.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Value = Any  # a float, an array, or anything else that ufuncs accept
Shape = Callable[[Value, Value, Value], Value]


def fade(t: Value) -> Value:
    """exp(−t), stopped at 10⁻⁴³: arithmetic on numbers near underflow is many times slower."""
    return np.exp(-np.minimum(t, 100.0))


def constant(z: Value, a: Value, b: Value) -> Value:
    return 0.0 * z + 1.0


def line(z: Value, a: Value, b: Value) -> Value:
    return z


def monomial(z: Value, a: Value, b: Value) -> Value:
    return z**a


def gaussian(z: Value, a: Value, b: Value) -> Value:
    return fade(0.5 * z * z)


SHAPES: tuple[Shape, ...] = (constant, line, monomial, gaussian)
