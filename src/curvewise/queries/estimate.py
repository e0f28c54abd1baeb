"""A number with its uncertainty."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from curvewise._types import Array
from curvewise.data.dates import as_dates, as_durations
from curvewise.posterior.interface import Posterior

Value = TypeVar("Value", float, Array)


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    """A value, its standard error, and the ends of its interval at the level asked for."""

    value: Value
    sd: Value
    lower: Value
    upper: Value


def summarise(posterior: Posterior, rows: Array, level: float) -> Array:
    """The value, sd, lower end and upper end for each column of `linearised` rows, shape (4, n)."""
    size = np.ldexp(0.5, np.frexp(np.abs(rows).max(axis=0))[1])  # keeps the squares in range
    spread = posterior.spread(rows / size)
    return np.vstack([rows[0], size * spread.sd(), size * spread.central(level)])


def in_dates(days: Estimate[float]) -> Estimate[Any]:
    """A place on an axis of dates, as datetime64 with a timedelta64 sd. An open end is NaT."""
    value, lower, upper = as_dates([days.value, days.lower, days.upper])
    return Estimate(value, as_durations(days.sd), lower, upper)


def in_durations(days: Estimate[float]) -> Estimate[Any]:
    return Estimate(*as_durations([days.value, days.sd, days.lower, days.upper]))
