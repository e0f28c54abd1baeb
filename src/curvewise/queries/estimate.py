"""A number with its uncertainty."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Generic, TypeVar

from curvewise._base import Array, InputError

Value = TypeVar("Value", float, Array)


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    """A value, its standard error, and the ends of its interval at the level asked for."""

    value: Value
    sd: Value
    lower: Value
    upper: Value


def check_finite(name: str, value: float) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {value!r}.")
