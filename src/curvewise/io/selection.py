"""From a table and the options that name its columns, to those columns."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Indices
from curvewise.exceptions import InputError
from curvewise.io.choosing import choose_columns, choose_several, place_of
from curvewise.io.table import Table

_ARGUMENTS = {"group": "groups"}  # where Measurements has another name for a role


class Tally:
    """Counts the rows that were read, and lists those left out."""

    def __init__(self, most: int | None = None) -> None:
        """Up to `most` lines are listed for each reason, and the rest only counted."""
        self.rows = self.first = self.last = 0
        self._most = most
        self._skipped: dict[str, list[int]] = {}
        self._missing: dict[str, list[int]] = {}
        self._counts: Counter[str] = Counter()

    def read(self, lines: Indices) -> None:
        self.rows += lines.size
        self.first, self.last = self.first or int(lines[0]), int(lines[-1])

    def skip(self, reasons: Mapping[str, Sequence[int]]) -> None:
        """Lines that are not rows of the table."""
        for reason, lines in reasons.items():
            self._add(self._skipped, reason, np.array(lines, np.intp))

    def miss(self, reason: str, lines: Indices) -> None:
        """Rows that lack a value."""
        self._add(self._missing, reason, lines)

    def skipped_lines(self) -> tuple[int, ...]:
        return tuple(sorted(line for lines in self._skipped.values() for line in lines))

    def left_out(self) -> list[dict[str, Any]]:
        return [
            {"reason": reason, "lines": lines}
            | ({"more": more} if (more := self._counts[reason] - len(lines)) else {})
            for reason, lines in (self._skipped | self._missing).items()
            if lines
        ]

    def _add(self, reasons: dict[str, list[int]], reason: str, lines: Indices) -> None:
        listed = reasons.setdefault(reason, [])
        listed += lines[: self._most and self._most - len(listed)].tolist()
        self._counts[reason] += lines.size


@dataclass(frozen=True)
class Selection:
    """The part that each column plays: x (or x1, x2 and so on), y, sigma, sigma_x or group."""

    table: Table
    places: dict[str, int]
    values: dict[str, Any]  # a column for each role, or one number for a constant error

    def arguments(self) -> dict[str, Any]:
        """Those of `Measurements.of`."""
        arguments = {_ARGUMENTS.get(role, role): values for role, values in self.values.items()}
        names = {role: self.table.names[place] for role, place in self.places.items()}
        if "x" not in names:
            arguments["x"] = {names[role]: arguments.pop(role) for role in names if role[0] == "x"}
        arguments |= {"lines": self.table.lines, "line_unit": self.table.unit}
        return arguments | {"x_name": names.get("x"), "y_name": names["y"]}

    def of(self, table: Table) -> "Selection":
        """The same columns of further rows."""
        columns = {role: _column(table, role, place) for role, place in self.places.items()}
        return Selection(table, self.places, self.values | columns)

    def used(self) -> dict[str, int]:
        """The places of the columns that are read, with the times that go with x's dates."""
        clock = self.table.clock(self.places["x"]) if "x" in self.places else None
        return self.places | ({} if clock is None else {"time": clock})

    def tally(self, tally: Tally) -> Tally:
        """Counts these rows in. One with several values missing counts under the first."""
        kept = np.ones(len(self.table), bool)
        tally.read(self.table.lines)
        tally.skip(self.table.skipped)
        for role, place in self.places.items():
            column = self.values[role]
            missing = kept & (np.equal(column, None) if role == "group" else np.isnan(column))  # type: ignore[call-overload]
            tally.miss(f"no value for {self.table.names[place]}", self.table.lines[missing])
            kept &= ~missing
        return tally


def select(table: Table, x: list[str], y: str | None, **others: str | None) -> Selection:
    places, constants = roles_of(table, x, y, others)
    return Selection(table, places, dict.fromkeys(places) | constants).of(table)


def roles_of(
    table: Table, x: list[str], y: str | None, others: dict[str, str | None], by: Sequence[int] = ()
) -> tuple[dict[str, int], dict[str, float]]:
    """The place of each role's column, and the errors that are given as constants. `others` has
    the text of --sigma, --sigma-x and --group, and `by` the places of keys."""
    given = {role: text for role, text in others.items() if text is not None}
    constants = {k: float(v) for k, v in given.items() if k != "group" and _is_constant(table, v)}
    places = {role: place_of(table, text) for role, text in given.items() if role not in constants}
    taken = [*places.items(), *(("by", place) for place in by)]
    if len(x) < 2:
        chosen = choose_columns(table, x[0] if x else None, y, [place for _, place in taken])
        axes = dict(zip("xy", chosen, strict=True))
    else:
        inputs, y_place = choose_several(table, x, y, [place for _, place in taken])
        axes = {f"x{j + 1}": place for j, place in enumerate(inputs)} | {"y": y_place}
    for role, place in taken:
        if place == axes["y"] or (place in axes.values() and role != "group"):
            option = "--" + role.replace("_", "-")
            raise InputError(f"{table.names[place]} is x or y, so it cannot serve {option} too.")
    return axes | places, constants


def _is_constant(table: Table, text: str) -> bool:
    """Digits alone are a column's number; 2.0 is a constant."""
    if text.isdecimal() and text not in table.names and not 1 <= int(text) <= len(table.names):
        raise InputError(
            f"{table.source} has no column {text}. For an error of {text} in every row, "
            f"write {text}.0."
        )
    try:
        return not text.isdecimal() and not table.named(text) and math.isfinite(float(text))
    except ValueError:
        return False


def _column(table: Table, role: str, place: int) -> NDArray[Any]:
    if role == "group":
        return table.labels(place)
    if table.kinds[place] == "date":
        if role != "x":
            raise InputError(f"{table.names[place]} holds dates, which can only be a single x.")
        return table[place]
    numbers = table.numbers(place)
    wrong = np.isinf(numbers) | (numbers <= 0 if role == "sigma" else False)
    if wrong.any():
        row = wrong.argmax()
        problem = (
            "infinite" if np.isinf(numbers[row]) else f"{numbers[row]:g}, not a positive error"
        )
        raise InputError(
            f"{table.source}, {table.unit} {table.lines[row]}: {table.names[place]} is {problem}. "
            "Correct it, or leave it empty."
        )
    return numbers
