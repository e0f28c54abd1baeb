"""Chooses x and y among a table's columns."""

from curvewise._base import InputError
from curvewise.data.table import Table


def choose_columns(table: Table, x: str | None, y: str | None) -> tuple[int, int]:
    """The places of x and y. Each is given as a name or a number from 1, or left to be found.

    Columns named x and y come first; otherwise the first numeric columns serve, but only in a
    table so small that there is little doubt.
    """
    chosen = {axis: _place(table, text) for axis, text in (("x", x), ("y", y)) if text is not None}
    for axis in "xy":
        if axis not in chosen and table.named(axis) and table.place(axis) not in chosen.values():
            chosen[axis] = table.place(axis)
    wanted = [axis for axis in "xy" if axis not in chosen]
    spare = [place for place in table.numeric if place not in chosen.values()]
    columns = ", ".join(f"{place + 1} ({name})" for place, name in enumerate(table.names))
    if len(spare) < len(wanted):
        for place in set(range(len(table.names))) - set(table.numeric):
            table.numbers(place)  # names the first cell of text
        raise InputError(
            f"{table.source} needs two columns of numbers. Its columns are: {columns}."
        )
    if wanted and len(table.numeric) > 3:
        raise InputError(
            f"{table.source} has {len(table.numeric)} columns of numbers. "
            f"Choose with -x and -y among: {columns}."
        )
    chosen |= dict(zip(wanted, spare, strict=False))
    if chosen["x"] == chosen["y"]:
        raise InputError(f"x and y are the same column, {table.names[chosen['x']]}.")
    return chosen["x"], chosen["y"]


def _place(table: Table, text: str) -> int:
    if text.isdecimal() and text not in table.names and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    return table.place(text)
