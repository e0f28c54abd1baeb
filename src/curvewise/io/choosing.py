"""Chooses x and y among a table's columns."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from curvewise.exceptions import InputError
from curvewise.io.cells import is_word
from curvewise.io.table import Table

_WITH_UNIT = re.compile(
    r"[-+]?[\d.,]+(?: +[^\d\s]\S*|%|°\w?)|[$€£] ?[-\d.,]+|[-+]?\d+[.,]\d+[a-zA-Zµ]+"
)
_ERRORS = re.compile(
    r"(?<![a-z])(?:[xy]?(?:sigma|sig|err|errors?|unc)[xy]?|uncertainty|sd|s\.d\.|sem?|std\w*|d[xy])"
    r"(?![a-z])|σ|±|\+/-",
    re.I,
)


def choose_columns(
    table: Table, x: str | None, y: str | None, taken: Collection[int] = ()
) -> tuple[int, int]:
    """The places of x and y. Each is given as a name or a number from 1, or left to be found.

    Columns named x and y come first; otherwise the first columns of values serve, but only in a
    table so small that there is little doubt. Those `taken` for something else do not count.
    """
    given = {"x": x, "y": y}
    chosen = {axis: place_of(table, text) for axis, text in given.items() if text is not None}
    for axis in "xy":
        if axis not in chosen and table.named(axis):
            place = table.place(axis)
            chosen |= {} if place in [*chosen.values(), *taken] else {axis: place}
    if len(chosen) < 2:
        chosen = _completed(table, chosen, taken)
    if chosen["x"] == chosen["y"]:
        raise InputError(f"x and y are the same column, {table.names[chosen['x']]}.")
    return chosen["x"], chosen["y"]


def choose_several(
    table: Table, x: Sequence[str], y: str | None, taken: Collection[int]
) -> tuple[list[int], int]:
    """The places of several inputs, and of y: the column so named, or the only one left."""
    inputs = [place_of(table, text) for text in x]
    for place in (place for place in inputs if table.kinds[place] == "text"):
        if all(map(is_word, table.sample(place))):
            raise InputError(
                f"{table.names[place]} holds labels, and an input must be a number. To fit each "
                "label's curve use --by; to pool them as experiments, --group."
            )
    left = [j for j in table.numeric if j not in inputs and j not in taken]
    found = [place_of(table, y)] if y else [j for j in table.named("y") if j in left] or left
    if len(found) != 1:
        columns = ", ".join(f"{j + 1} ({table.names[j]})" for j in left)
        raise InputError(
            f"Choose y with -y among: {columns}." if left else "No column is left for y."
        )
    names = [table.names[place] for place in inputs + found]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"{name} is named twice among the inputs and y.")
    return inputs, found[0]


def place_of(table: Table, text: str) -> int:
    if text.isdecimal() and text not in table.names and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    return table.place(text)


def likely_errors(table: Table, y: int, unused: list[int]) -> int | None:
    """An unused column that looks like error bars: by its name, or unnamed, small and after y."""
    for place in (place for place in unused if place in table.numeric):
        if _ERRORS.search(table.names[place]):
            return place
        if place == y + 1 == 2 and _is_unnamed(table, place):
            try:
                errors, values = table.numbers(place), table.numbers(y)
            except InputError:
                continue
            if not (errors <= 0).any() and np.mean(errors < np.abs(values) / 2) > 0.5:
                return place
    return None


def _completed(table: Table, chosen: dict[str, int], taken: Collection[int]) -> dict[str, int]:
    clocks = {table.clock(place) for place in range(len(table.names))}
    free = [j for j in range(len(table.names)) if j not in taken and j not in clocks]
    values = [j for j in free if table.kinds[j] != "text"]
    if len(values) > 2 and _is_row_number(table, values[0]):
        values.pop(0)
    numeric = [j for j in values if table.kinds[j] == "number"]
    columns = ", ".join(f"{place + 1} ({name})" for place, name in enumerate(table.names))
    if len(numeric) > 3:
        raise InputError(
            f"{table.source} has {len(numeric)} columns of numbers. "
            f"Choose with -x and -y among: {columns}."
        )
    spare = [j for j in values if j not in chosen.values()]
    heights = [j for j in spare if j in numeric]
    for axis in (axis for axis in "xy" if axis not in chosen):
        options = heights if axis == "y" else [j for j in spare if "y" in chosen or heights != [j]]
        if left := [j for j in options if j not in chosen.values()]:
            chosen = chosen | {axis: left[0]}
    for place in (j for j in free if table.kinds[j] == "text"):
        cells = table.sample(place)
        passed_over = cells and place < max(chosen.values(), default=0)
        if len(chosen) < 2 or (passed_over and all(map(_WITH_UNIT.fullmatch, cells))):
            table.numbers(place)  # names the first cell of text
    if len(chosen) < 2:
        raise InputError(
            f"{table.source} needs two columns of numbers. Its columns are: {columns}."
        )
    return chosen


def _is_unnamed(table: Table, place: int) -> bool:
    return table.names[place] in (f"column {place + 1}", "Unnamed: 0")


def _is_row_number(table: Table, place: int) -> bool:
    """The index that pandas and R write, without a name, before named columns."""
    if place not in table.numeric or not _is_unnamed(table, place) or _is_unnamed(table, place + 1):
        return False
    return all(map(str.isdecimal, table.sample(place)))
