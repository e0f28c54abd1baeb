"""The curve, its error and its intervals at any x, in bounded memory."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from curvewise._base import Array, InputError
from curvewise.data.measurements import as_numbers
from curvewise.inference.posterior import Posterior

_BATCH = 1 << 19  # numbers worked on at a time


def evaluate(posterior: Posterior, x: ArrayLike, query: Callable[[Array], Array]) -> Array:
    """`query(u)` for x of any shape. The last axis of its result takes x's shape."""
    places = as_numbers(x, "x")
    u = model_axis(posterior, places)
    step = max(_BATCH // posterior.size, 1)
    parts = [query(u[start : start + step]) for start in range(0, max(u.size, 1), step)]
    values = np.concatenate(parts, axis=-1)
    return values.reshape(values.shape[:-1] + places.shape)[()]


def model_axis(posterior: Posterior, x: Array) -> Array:
    """x as a flat array of u, with NaN wherever the curve has no value."""
    return posterior.x_axis.forward(np.where(np.isfinite(x), x, np.nan).ravel())


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
