"""An account of a file's rows and columns: what was used, and what was left out."""

from typing import Any

from curvewise.io.choosing import likely_errors
from curvewise.io.selection import Selection
from curvewise.io.tally import Tally
from curvewise.views.summary import Row, some

_SHOWN = 10  # lines left out that the summary lists


def as_object(selection: Selection, tally: Tally) -> dict[str, Any]:
    """Ready for JSON."""
    table, places = selection.table, selection.used()
    unused = [j for j in range(len(table.names)) if j not in places.values()]
    errors = None if "sigma" in selection.values else likely_errors(table, places["y"], unused)
    return {
        "columns": {role: table.names[place] for role, place in places.items()},
        "unused_columns": [table.names[place] for place in unused],
        "sheet": table.sheet,
        "rows_read": tally.rows,
        "skipped_lines": tally.skipped_lines(),
        "left_out": tally.left_out(),
        "hint": None if errors is None else _hint(selection, errors),
    }


def summary_rows(selection: Selection, tally: Tally) -> list[Row]:
    table, facts = selection.table, as_object(selection, tally)
    sheet = f", sheet {table.sheet!r}" if table.sheet else ""
    span = f"{table.unit}s {tally.first} to {tally.last}"
    used = [f"{role}: {name}" for role, name in facts["columns"].items()]
    used += [
        f"{k}: {v:g} in every row" for k, v in selection.values.items() if isinstance(v, float)
    ]
    rows = [("File", f"{table.source}{sheet}: {tally.rows} rows of data, {span}")]
    rows.append(("Columns", "; ".join(used)))
    for place in selection.places.values():
        if table.kinds[place] == "time" and place != selection.places.get("group"):
            rows.append(("", f"{table.names[place]} is in seconds since 0:00."))
    if facts["unused_columns"]:
        rows.append(("Unused", f"columns: {', '.join(facts['unused_columns'])}"))
    for left in facts["left_out"]:
        more = len(left["lines"]) + left.get("more", 0) - _SHOWN
        lines = some(left["lines"][:_SHOWN]) + f" and {more} more" * (more > 0)
        rows.append(("Left out", f"{table.unit} {lines}: {left['reason']}"))
    return rows + [("Hint", facts["hint"])] * bool(facts["hint"])


def _hint(selection: Selection, place: int) -> str:
    name = selection.table.names[place]
    of_x = name.lower().strip("d_ ").startswith("x") or name.lower().endswith("x")
    option = "--sigma-x" if of_x and "sigma_x" not in selection.values else "--sigma"
    column = name if name.isidentifier() else place + 1
    return f"If {name!r} holds error bars, add {option} {column}"
