"""The transcendental functions that shapes are made of.

They have names of their own so that the compiler can swap in versions that vectorise.
"""

from typing import Any

import numpy as np

Value = Any  # a float, an array, or anything else that ufuncs accept
FADED = 100.0


def exp(t: Value) -> Value:
    """Held within e^±100, since arithmetic on numbers near underflow is many times slower."""
    return np.exp(np.minimum(np.maximum(t, -FADED), FADED))


def log(t: Value) -> Value:
    """Finite at and below zero, so that exp(a·log(t)) is a power that vanishes there."""
    return np.log(np.maximum(t, 1e-300))


def cos(t: Value) -> Value:
    return np.cos(t)
