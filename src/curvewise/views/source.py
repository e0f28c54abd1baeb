"""An account of a file's rows and columns: what was used, and what was left out."""

from collections.abc import Iterator
from typing import Any

from curvewise.io.choosing import likely_errors
from curvewise.io.selection import Selection, Tally
from curvewise.io.table import Table
from curvewise.views.screen import Section, some


def as_object(selection: Selection, tally: Tally) -> dict[str, Any]:
    """Ready for JSON."""
    table, used = selection.table, selection.used()
    unused = [j for j in range(len(table.names)) if j not in used.values()]
    errors = None if "sigma" in selection.values else likely_errors(table, used["y"], unused)
    return {
        "columns": {role: table.names[index] for role, index in used.items()},
        "unused_columns": [table.names[index] for index in unused],
        "sheet": table.sheet,
        "rows_read": tally.rows,
        "skipped_lines": tally.skipped_lines(),
        "left_out": tally.left_out(),
        "hint": None if errors is None else _hint(selection, errors),
    }


def sections(selection: Selection, tally: Tally) -> Iterator[Section]:
    table, facts = selection.table, as_object(selection, tally)
    sheet = f", sheet {table.sheet!r}" if table.sheet else ""
    span = f"{table.unit}s {tally.first} to {tally.last}"
    yield Section("File", [f"{table.source}{sheet}: {tally.rows} rows of data, {span}"])
    used = [f"{role}: {name}" for role, name in facts["columns"].items()]
    used += [
        f"{k}: {v:g} in every row" for k, v in selection.values.items() if isinstance(v, float)
    ]
    clocks = [
        f"{table.names[index]} is in seconds since 0:00."
        for index in selection.places.values()
        if table.kinds[index] == "time" and index != selection.places.get("group")
    ]
    yield Section("Columns", ["; ".join(used), *clocks])
    yield from _omitted(table, facts["unused_columns"], facts["left_out"])
    if facts["hint"]:
        yield Section("Hint", [facts["hint"]])


def keyed_sections(table: Table, used: dict[str, Any], unused: list[str]) -> Iterator[Section]:
    """For a file of many curves. `used` has the columns' names for each role."""
    yield Section("File", [f"{table.source}: {len(table)} rows of data"])
    yield Section("Columns", ["; ".join(f"{role}: {', '.join(v)}" for role, v in used.items())])
    yield from _omitted(
        table, unused, [{"reason": k, "lines": v} for k, v in table.skipped.items()]
    )


def _omitted(table: Table, unused: list[str], left_out: list[dict[str, Any]]) -> Iterator[Section]:
    if unused:
        yield Section("Unused", [f"columns: {', '.join(unused)}"])
    for left in left_out:
        lines = some(left["lines"], total=len(left["lines"]) + left.get("more", 0))
        yield Section("Left out", [f"{table.unit} {lines}: {left['reason']}"])


def _hint(selection: Selection, index: int) -> str:
    name = selection.table.names[index]
    of_x = name.lower().strip("d_ ").startswith("x") or name.lower().endswith("x")
    option = "--sigma-x" if of_x and "sigma_x" not in selection.values else "--sigma"
    column = name if name.isidentifier() else index + 1
    return f"If {name!r} holds error bars, add {option} {column}"
