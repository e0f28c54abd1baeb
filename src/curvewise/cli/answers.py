"""Prints rows of numbers as a table, or as JSON."""

import json
import math
from typing import Any

import numpy as np

from curvewise.data.dates import date_text, duration_text
from curvewise.data.measurements import Measurements
from curvewise.views.facts import extent
from curvewise.views.summary import short

Row = dict[str, Any]

_GIVEN = ("x", "from", "to", "reading")  # columns that repeat what the user typed
_PLACES = ("x", "from", "to", "position", "position_lower", "position_upper")
_SPANS = ("position_sd", "width")  # how the names of distances along x begin
_OUTSIDE = "outside the data's range"


def is_outside(data: Measurements, *places: Any) -> bool:
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    return not all(np.all((low <= x) & (x <= high)) for x in places)


def show(data: Measurements, rows: list[Row], as_json: bool, **asked: float | None) -> None:
    if as_json:
        rows = [row | _dates(row, exact=True) if data.dated else row for row in map(nulled, rows)]
        answer = extent(data) | nulled(asked) | {"rows": rows}
        print(json.dumps(answer, allow_nan=False))
    else:
        print(_table(rows, data.dated) if rows else "None found.")


def nulled(row: Row) -> Row:
    """JSON has no NaN or infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }


def _dates(row: Row, *, exact: bool) -> dict[str, str]:
    """The columns that are places along x, as dates."""
    names = [*_PLACES, *(("solution", "lower", "upper") if "solution" in row else ())]
    sd: Any = 0.0 if exact else row.get("position_sd", row["sd"] if "solution" in row else 0.0)
    return {name: date_text(row[name], sd) for name in names if row.get(name) is not None}


def _cells(row: Row, names: list[str], dated: bool) -> list[str]:
    cells = {name: _cell(row, name) for name in names}
    if dated:
        spans = ["sd"] if "solution" in row else [name for name in names if name.startswith(_SPANS)]
        cells |= _dates(row, exact=False) | {name: duration_text(row[name]) for name in spans}
    return list(cells.values())


def _table(rows: list[Row], dated: bool) -> str:
    names = [name for name in rows[0] if name != "outside"]
    lines = [names, *(_cells(row, names, dated) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    notes = ["", *(_OUTSIDE if row.get("outside") else "" for row in rows)]
    return "\n".join(
        "  ".join([*map(str.rjust, line, widths), note]).rstrip()
        for line, note in zip(lines, notes, strict=True)
    )


def _cell(row: Row, name: str) -> str:
    if name in _GIVEN:
        return ",".join(f"{value:.15g}" for value in np.atleast_1d(row[name]))
    if name == "along":
        return short(row[name])
    if name.endswith("sd") or name == "probability":
        return f"{row[name]:.3g}"
    sd = row["sd"] if "sd" in row else row[name.partition("_")[0] + "_sd"]
    return f"{row[name]:.{_digits(row[name], sd)}g}"


def _digits(value: float, sd: float) -> int:
    """Six, or as many more as reach the second digit of the sd."""
    if not 0 < sd < abs(value) < math.inf:
        return 6
    return min(max(3 + math.floor(math.log10(abs(value)) - math.log10(sd)), 6), 17)
