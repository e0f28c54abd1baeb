"""From a table and the options that name its columns, to those columns and an account of them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise.cli.tally import Tally
from curvewise.exceptions import InputError
from curvewise.io.choosing import choose_columns, choose_several, likely_errors, place_of
from curvewise.io.table import Table
from curvewise.views.summary import Row, some

_SHOWN = 10  # lines left out that the summary lists
_ARGUMENTS = {"group": "groups"}  # where Measurements has another name for a role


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
        return arguments | {"x_name": names.get("x"), "y_name": names["y"]}

    def of(self, table: Table) -> "Selection":
        """The same columns of further rows."""
        columns = {role: _column(table, role, place) for role, place in self.places.items()}
        return Selection(table, self.places, self.values | columns)

    def used(self) -> dict[str, int]:
        """The places of the columns that are read, with the times that go with x's dates."""
        clock = self.table.clock(self.places["x"]) if "x" in self.places else None
        return self.places | ({} if clock is None else {"time": clock})

    def tally(self, tally: Tally | None = None) -> Tally:
        """Counts these rows in. One with several values missing counts under the first."""
        tally, kept = tally or Tally(), np.ones(len(self.table), bool)
        tally.read(self.table.lines)
        tally.skip(self.table.skipped)
        for role, place in self.places.items():
            column = self.values[role]
            missing = kept & (np.equal(column, None) if role == "group" else np.isnan(column))  # type: ignore[call-overload]
            tally.miss(f"no value for {self.table.names[place]}", self.table.lines[missing])
            kept &= ~missing
        return tally

    def facts(self, tally: Tally) -> dict[str, Any]:
        """What was used and what was left out, ready for JSON."""
        table, places = self.table, self.used()
        unused = [j for j in range(len(table.names)) if j not in places.values()]
        errors = None if "sigma" in self.values else likely_errors(table, places["y"], unused)
        return {
            "columns": {role: table.names[place] for role, place in places.items()},
            "unused_columns": [table.names[place] for place in unused],
            "sheet": table.sheet,
            "rows_read": tally.rows,
            "skipped_lines": tally.skipped_lines(),
            "left_out": tally.left_out(),
            "hint": None if errors is None else self._hint(errors),
        }

    def rows(self, tally: Tally) -> list[Row]:
        """The same, as rows of the summary."""
        table, facts = self.table, self.facts(tally)
        sheet = f", sheet {table.sheet!r}" if table.sheet else ""
        span = f"{table.unit}s {tally.first} to {tally.last}"
        used = [f"{role}: {name}" for role, name in facts["columns"].items()]
        used += [
            f"{role}: {v:g} in every row" for role, v in self.values.items() if isinstance(v, float)
        ]
        rows = [("File", f"{table.source}{sheet}: {tally.rows} rows of data, {span}")]
        rows.append(("Columns", "; ".join(used)))
        for place in self.places.values():
            if table.kinds[place] == "time" and place != self.places.get("group"):
                rows.append(("", f"{table.names[place]} is in seconds since 0:00."))
        if facts["unused_columns"]:
            rows.append(("Unused", f"columns: {', '.join(facts['unused_columns'])}"))
        for left in facts["left_out"]:
            more = len(left["lines"]) + left.get("more", 0) - _SHOWN
            lines = some(left["lines"][:_SHOWN]) + f" and {more} more" * (more > 0)
            rows.append(("Left out", f"{table.unit} {lines}: {left['reason']}"))
        return rows + [("Hint", facts["hint"])] * bool(facts["hint"])

    def _hint(self, place: int) -> str:
        name = self.table.names[place]
        of_x = name.lower().strip("d_ ").startswith("x") or name.lower().endswith("x")
        option = "--sigma-x" if of_x and "sigma_x" not in self.values else "--sigma"
        column = name if name.isidentifier() else place + 1
        return f"If {name!r} holds error bars, add {option} {column}"


def select(table: Table, x: list[str], y: str | None, **others: str | None) -> Selection:
    """`others` has the text of --sigma, --sigma-x and --group."""
    places, constants = roles_of(table, others)
    axes = axes_of(table, x, y, list(places.values()))
    for role, place in places.items():
        if place == axes["y"] or (place in axes.values() and role != "group"):
            option = "--" + role.replace("_", "-")
            raise InputError(f"{table.names[place]} is x or y, so it cannot serve {option} too.")
    places = axes | places
    return Selection(table, places, dict.fromkeys(places) | constants).of(table)


def roles_of(
    table: Table, others: dict[str, str | None]
) -> tuple[dict[str, int], dict[str, float]]:
    """The options that name a column, and those that give a constant error."""
    given = {role: text for role, text in others.items() if text is not None}
    constants = {
        role: float(text)
        for role, text in given.items()
        if role != "group" and _is_constant(table, text)
    }
    places = {role: place_of(table, text) for role, text in given.items() if role not in constants}
    return places, constants


def axes_of(table: Table, x: list[str], y: str | None, taken: list[int]) -> dict[str, int]:
    """The places of x, or of x1, x2 and so on, and last of y."""
    if len(x) < 2:
        return dict(zip("xy", choose_columns(table, x[0] if x else None, y, taken), strict=True))
    inputs, y_place = choose_several(table, x, y, taken)
    return {f"x{j + 1}": place for j, place in enumerate(inputs)} | {"y": y_place}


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
