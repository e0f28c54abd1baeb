"""Dates and times of day in the text of cells."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array

DateOrder = Literal["dmy", "mdy", "ymd"]
Dates = NDArray[np.datetime64]

DAY = 86400.0
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|[12]\d{3}-[01]\d|\d{8}(?=T)"
    rf"|\d\d?[-/. ]*{_MONTH}[-/, ]*(?:\d{{4}}|\d\d)|{_MONTH}[- ](?:\d\d?,? +)?\d{{4}}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?"
)
_CLOCK = r"\d{1,6}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?"
_ZONE = r"z|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?|[a-z]{2,3}t|utc"
_TIME = re.compile(rf"({_CLOCK}) ?({_ZONE})?", re.I | re.A)
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_DATE})"
    rf"(?:(?:[T_]|,? +)({_CLOCK}|(?<=T)\d{{6}}(?:\.\d+)?) ?({_ZONE})?)?",
    re.I | re.A,
)
_ALWAYS = ("%Y %m %d", "%Y %m", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y %b %d")
_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y", "%d %b %y"),
    "mdy": ("%m %d %Y", "%m %d %y", "%d %b %y"),
    "ymd": ("%y %m %d", "%y %b %d"),
}


def is_date(cell: str) -> bool:
    return bool(_STAMP.fullmatch(cell))


def is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def has_time(cell: str) -> bool:
    return bool((match := _STAMP.fullmatch(cell)) and match[2])


def possible_orders(cells: Sequence[str]) -> list[DateOrder]:
    """How these dates may be meant. With a short year, 24-03-01 may begin with it."""
    if any(re.match(r"\d\d-\d\d-\d\d\b", cell) for cell in cells):
        return ["dmy", "mdy", "ymd"]
    return ["dmy", "mdy"] if any(re.search(r"\b\d\d?[-/.]\d+[-/.]", c) for c in cells) else ["dmy"]


def to_dates(cells: Sequence[str], order: DateOrder) -> Dates:
    """Instants in UTC, with NaT for whatever is not one."""
    day = cache(lambda text: _day(text, order))
    days, seconds = np.full((2, len(cells)), np.nan)
    for i, match in enumerate(map(_STAMP.fullmatch, cells)):
        if match:
            days[i], seconds[i] = day(match[1]), _seconds(match[2], match[3], DAY + 1)
    return np.datetime64(0, "us") + days.astype("m8[D]") + as_duration(seconds)


def to_seconds(cells: Sequence[str]) -> Array:
    """Seconds since 0:00, with NaN for whatever is not a time."""
    matches = map(_TIME.fullmatch, cells)
    return np.array([_seconds(m[1], m[2], np.inf) if m else np.nan for m in matches])


def as_duration(seconds: Array) -> NDArray[np.timedelta64]:
    return np.round(seconds * 1e6).astype("m8[us]")


def past_midnight(seconds: Array) -> Array:
    """Adds a day wherever the clock starts again, if that puts all the times in order."""
    known = ~np.isnan(seconds)
    times = seconds[known]
    times[1:] += DAY * np.cumsum(np.diff(times) < -DAY / 2)
    if (np.diff(times) < 0).any() or (seconds[known] > DAY).any():
        return seconds
    counted = seconds.copy()
    counted[known] = times
    return counted


def _day(text: str, order: DateOrder) -> float:
    """Days since 1970."""
    parts = " ".join(p if p.isdigit() else p[:3] for p in re.findall(r"\d+|[a-zA-Z]+", text))
    for form in _ALWAYS + _BY_ORDER[order]:
        if form.count(" ") == parts.count(" "):
            try:
                return (datetime.strptime(parts, form) - datetime(1970, 1, 1)).days
            except ValueError:
                continue
    return np.nan


@lru_cache(maxsize=2**17)
def _seconds(clock: str | None, zone: str | None, most: float) -> float:
    """h:mm, h:mm:ss.s, m:ss.s or hhmmss, less the zone's offset."""
    if clock is None:
        return 0.0
    text = clock.lower().replace(",", ".")
    digits = text.rstrip(" apm")
    parts = digits.split(":") if ":" in digits else [digits[:2], digits[2:4], digits[4:]]
    if len(parts) == 2 and "." in digits:
        return 60 * float(parts[0]) + float(parts[1])
    hours, minutes, seconds = map(float, [*parts, "0"][:3])
    if text.endswith("m"):
        hours = hours % 12 + 12 * text.endswith("pm") if hours <= 12 else np.nan
    total = 3600 * hours + 60 * minutes + seconds
    return total - _offset(zone or "") if minutes < 60 and seconds < 61 and total < most else np.nan


def _offset(zone: str) -> float:
    """In seconds. NaN for a name such as CST, which means different things in different places."""
    text = zone.lower().removeprefix("utc").removeprefix("gmt").replace(":", "")
    if text in ("", "z"):
        return 0.0
    if text[0] not in "+-":
        return np.nan
    return int(text[0] + "1") * (3600 * int(text[1:3]) + 60 * int(text[3:] or 0))
