"""Numbers that a logger writes in place of a reading, such as −999."""

import re

import numpy as np

from curvewise._types import Array, Flags

_CUSTOMARY = re.compile(r"9{2,}(\.9+|\.25)?|3276[78]|65535|214748364[78]")
_OVERLOAD = 1e20  # any value as large as this is customary too
_FAR, _VERY_FAR = 3, 100  # ranges of the readings: for a customary value, and for any repeated one
_FEWEST_READINGS = 3  # distinct ones


def fill_values(y: Array) -> Flags:
    """The points at y's least or greatest value, if that lies far from all the rest and is either
    customary or repeated exactly. Zero is too often a true reading to count."""
    low, high = y.min(), y.max()
    filled = np.zeros(y.size, bool)
    for suspects in ((low,), (high,), (low, high)):
        marked = np.isin(y, suspects)
        if all(_is_fill(value, y, y[~marked]) for value in suspects):
            filled |= marked
    return filled


def _is_fill(value: float, y: Array, readings: Array) -> bool:
    is_customary = abs(value) >= _OVERLOAD or _CUSTOMARY.fullmatch(f"{abs(value):.12g}")
    is_repeated = value != 0 and 1 < np.sum(y == value) < (y.size if is_customary else y.size / 2)
    if (
        not (is_customary or is_repeated)
        or np.unique(readings[:: y.size // 1000 + 1]).size < _FEWEST_READINGS
    ):
        return False
    low, high = readings.min() / 2, readings.max() / 2  # halves cannot overflow
    distance = max(low - value / 2, value / 2 - high)
    return bool(distance / (_FAR if is_customary and is_repeated else _VERY_FAR) > high - low)
