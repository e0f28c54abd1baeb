"""Dates and durations as numbers, and back. A date with no time zone is in UTC."""

from datetime import date, datetime, timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curvewise._types import Array

Kind = Literal["number", "date", "duration"]
UNITS: dict[Kind, str] = {"date": "days since 1970-01-01 UTC", "duration": "seconds"}
Time = np.datetime64 | np.timedelta64

_TICKS = {name: 1000**k for k, name in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])}
_MICROSECONDS = 86_400_000_000  # in a day
_STEPS: dict[Any, int] = {"D": _MICROSECONDS, "m": 60_000_000, "s": 1_000_000, "ms": 1000, "us": 1}
_SPANS = {"days": 1, "hours": 24, "minutes": 1440, "s": 86_400}


def as_time(value: Any) -> Time | None:
    """A Python, pandas or NumPy date or duration, or ISO 8601 text, as NumPy's. Else None."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if not isinstance(value, date | timedelta):
        return value if isinstance(value, np.datetime64 | np.timedelta64) else None
    if hasattr(value, "to_numpy"):  # pandas, which keeps nanoseconds
        return value.to_numpy()
    if isinstance(value, datetime) and value.tzinfo:
        offset = value.utcoffset() or timedelta()
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(value) if isinstance(value, date) else np.timedelta64(value)


def counted(times: NDArray[Any], unit: Literal["D", "s"]) -> Array:
    """Durations, or dates since 1970, in days or seconds. NaT gives NaN.

    Whole units and the remainder are each exact before they are divided and added, so one instant
    gives one number at any resolution.
    """
    kind, resolution = times.dtype.kind, np.datetime_data(times.dtype)[0]
    if kind == "m" and resolution in ("Y", "M"):
        raise ValueError("a month or a year has no fixed length")
    if resolution not in _TICKS:
        resolution = "s"
    elif unit == "D" and _TICKS[resolution] > _TICKS["ns"]:  # a day of them would overflow
        resolution = "ns"
    ticks = times.astype(f"{kind}8[{resolution}]", copy=False).view(np.int64)
    per_unit = _TICKS[resolution] * (86_400 if unit == "D" else 1)
    whole, remainder = np.divmod(np.abs(ticks), per_unit)
    return np.where(np.isnat(times), np.nan, np.sign(ticks) * (whole + remainder / per_unit))


def as_dates(days: ArrayLike) -> Any:
    """Days since 1970 as datetime64. What is infinite, or beyond its reach, is NaT."""
    return np.datetime64(0, "us") + as_durations(days)


def as_durations(days: ArrayLike) -> Any:
    """Days as timedelta64, to the microsecond."""
    part, whole = np.modf(np.where(np.abs(days) < 1e8, days, np.nan))
    return whole.astype("m8[D]") + np.rint(part * _MICROSECONDS).astype("m8[us]")


def as_datetime(days: float) -> Any:
    """Python's `datetime`, in UTC."""
    return _rounded(days, 0.0).astype("M8[us]").item()


def _rounded(days: float, sd: float) -> Any:
    """To a tenth of `sd` or finer; but far from 1970 a float holds no microseconds."""
    coarsest = max(sd / 10, 1000 * np.spacing(abs(days)) * (abs(days) >= 2**16)) * _MICROSECONDS
    unit = next((unit for unit, step in _STEPS.items() if step <= coarsest), "us")
    return (as_dates(days) + np.timedelta64(_STEPS[unit] // 2, "us")).astype(f"M8[{unit}]")


def date_text(days: float, sd: float = 0.0) -> str:
    """ISO 8601, rounded to a tenth of `sd` or finer.

    >>> date_text(19783.0), date_text(19783.52, sd=0.1), date_text(19783.52, sd=30)
    ('2024-03-01', '2024-03-01T12:29Z', '2024-03-02')
    """
    if np.isnat(as_dates(days)):
        return str(days)
    text = str(np.datetime_as_string(_rounded(days, sd), unit="auto"))
    return text + "Z" * ("T" in text)


def duration_text(days: float) -> str:
    """In the longest unit of which there are two.

    >>> duration_text(0.25)
    '6 hours'
    """
    unit = next((unit for unit, count in _SPANS.items() if days * count >= 2), "s")
    return f"{days * _SPANS[unit]:.3g} {unit}"
