"""Checks on the numbers that users give as settings."""

import math
from numbers import Integral, Real

from curvewise.exceptions import InputError


def check_count(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")


def check_positive(name: str, value: float | None, *, or_zero: bool = False) -> None:
    if value is None or (or_zero and value == 0):
        return
    if not isinstance(value, Real) or not 0 < value < math.inf:
        allowed = "zero or a positive number" if or_zero else "a positive number"
        raise InputError(f"{name} must be {allowed}, not {value!r}.")


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")


def check_finite(name: str, value: float) -> None:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be one finite number, not {value!r}.")
