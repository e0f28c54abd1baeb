"""The answers to questions about a saved fit, as a table or as JSON."""

import json
import math
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from curvewise.data.dates import Kind, date_text, duration_text
from curvewise.data.measurements import Measurements
from curvewise.queries.estimate import Estimate
from curvewise.views.facts import DataRange
from curvewise.views.screen import aligned


class Cell(NamedTuple):
    value: Any  # for JSON
    text: str


def typed(x: Any, dated: bool = False) -> Cell:
    """A number, a point or a date that the user gave."""
    return _date(x) if dated else Cell(x, ",".join(f"{each:.15g}" for each in np.atleast_1d(x)))


def brief(value: float) -> Cell:
    return Cell(value, f"{value:.3g}")


def precise(value: float, sd: float) -> Cell:
    """To six digits, or as many more as reach the second digit of the sd."""
    digits = 0
    if 0 < sd < abs(value) < math.inf:
        digits = 3 + math.floor(math.log10(abs(value)) - math.log10(sd))
    return Cell(value, f"{value:.{min(max(digits, 6), 17)}g}")


def estimated(
    estimate: Estimate[Any], name: str, prefix: str = "", kind: Kind = "number"
) -> dict[str, Cell]:
    """A column for each part of an estimate. Dates and durations are given in days."""

    def cell(part: str, value: float) -> Cell:
        if kind == "number":
            return brief(value) if part == "sd" else precise(value, estimate.sd)
        if kind == "date" and part != "sd":
            return _date(value, estimate.sd)
        return Cell(value, duration_text(value))

    parts = asdict(estimate).items()
    return {name if part == "value" else prefix + part: cell(part, float(v)) for part, v in parts}


def outside(data: Measurements, *x: Any) -> dict[str, Cell]:
    """The column that says whether any of these x is beyond the data."""
    low, high = data.x.min(axis=0), data.x.max(axis=0)
    beyond = not all(np.all((low <= each) & (each <= high)) for each in x)
    return {"outside": Cell(beyond, "outside the data's range" * beyond)}


def show(data: Measurements, rows: list[dict[str, Cell]], as_json: bool, **asked: Any) -> None:
    if as_json:
        values = [nulled({name: cell.value for name, cell in row.items()}) for row in rows]
        answer = DataRange.of(data).as_object() | nulled(asked) | {"rows": values}
        print(json.dumps(answer, allow_nan=False))
    elif rows:
        header = ["" if name == "outside" else name for name in rows[0]]
        texts = [[cell.text for cell in row.values()] for row in rows]
        print(*aligned([header, *texts], str.rjust), sep="\n")
    else:
        print("None found.")


def nulled(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN or infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }


def _date(days: float, sd: float = 0.0) -> Cell:
    return Cell(date_text(days) if math.isfinite(days) else None, date_text(days, sd))
