"""A number with its uncertainty."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from curvewise._types import Array
from curvewise.data.dates import as_dates, as_durations

Value = TypeVar("Value", float, Array)


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    """A value, its standard error, and the ends of its interval at the level asked for."""

    value: Value
    sd: Value
    lower: Value
    upper: Value


def in_dates(days: Estimate[float]) -> Estimate[Any]:
    """A place on an axis of dates, as datetime64 with a timedelta64 sd. An open end is NaT."""
    value, lower, upper = as_dates([days.value, days.lower, days.upper])
    return Estimate(value, as_durations(days.sd), lower, upper)


def in_durations(days: Estimate[float]) -> Estimate[Any]:
    return Estimate(*as_durations([days.value, days.sd, days.lower, days.upper]))
