"""The types, the error and the warning that every layer shares."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause."""


class ShapeWarning(UserWarning):
    """The data plainly contradict the `shape` that the curve was made to obey."""
