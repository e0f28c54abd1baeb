"""Chooses the table among a file's runs of data, and accounts for the lines left out."""

import re
from collections import defaultdict
from itertools import compress, pairwise
from typing import Literal

from curvewise.exceptions import InputError
from curvewise.io.cells import is_number, is_value, is_word
from curvewise.io.edges import blends_in, goes_on, worth
from curvewise.io.limits import check_limit
from curvewise.io.rows import Block, Row, pieces_of, sample
from curvewise.io.runs import Run, find_runs

Which = int | Literal["all"] | None


def find_tables(rows: list[Row]) -> list[Run]:
    """The largest run, and any other that is more than a few numbers among the notes."""
    check_limit("columns", max((row.written for row in rows), default=0))
    runs = find_runs(rows)
    if any(run.layout.columns[1:] and run.size > 2 and not _is_settings(run) for run in runs):
        runs = _without_settings(runs)
    if not runs:
        return []
    main = max(reversed(runs), key=lambda run: run.size * worth(run.layout.columns))
    size = main.size
    top = main.header.line if main.header else 0
    alike = [run.layout == main.layout and run.rows[0].line > top for run in runs]
    scattered = sum(run.size for run in compress(runs, alike)) - size > max(5, size / 4)
    return [
        run
        for run, part in zip(runs, alike, strict=True)
        if run is main or (scattered and part) or _is_table(run, main, size)
    ]


def block_of(rows: list[Row], tables: list[Run], which: Which) -> Block:
    chosen = _chosen(rows, tables, which)
    _check_commas(rows, chosen[0])
    inside = [row for run in chosen for row in _matched(run)]
    names = chosen[0].header.cells if chosen[0].header else []
    width = max(len(names), max(len(row.cells) for row in inside), _bulk_width(inside, names))
    check_limit("cells", width * sum(row.size for row in inside))
    names = [" ".join(name.split()) if "\n" in name else name for name in names]
    names += [""] * (width - len(names))
    return Block(names, pieces_of(inside), _skipped(rows, tables, chosen))


def _check_commas(rows: list[Row], run: Run) -> None:
    """Too few names over whole numbers alone: commas may part the cells and mark decimals too."""
    first = run.rows[0]
    above = next((row for row in rows if row.line == first.line - 1), None)
    if run.header or first.aligned or above is None or above.comment:
        return
    names = 1 < len(above.cells) < run.layout.width and all(map(is_word, above.cells))
    if names and all(c.lstrip("-").isdecimal() for row in sample(run.rows) for c in row.cells):
        raise InputError(
            f"line {above.line} has {len(above.cells)} names for {run.layout.width} columns. If "
            "commas mark the decimals as well, save the file with semicolons between the columns; "
            "if that line is a title, start it with #."
        )


def _bulk_width(rows: list[Row], names: list[str]) -> int:
    """The last column that holds anything in the rows that were parsed in bulk."""
    known = max(len(names), max(len(row.cells) for row in rows))
    places = ((row.bulk, j) for row in rows if row.bulk for j in range(known, row.written))
    return max((j + 1 for bulk, j in places if any(bulk.cells(j))), default=0)


def _without_settings(runs: list[Run]) -> list[Run]:
    """A few labelled rows look like settings, but are data if a table goes on into them."""
    kept = [not _is_settings(run) for run in runs]
    for j, (first, second) in enumerate(pairwise(runs)):
        if kept[j] != kept[j + 1] and first.layout.columns[1:] and _is_interrupted(first, second):
            kept[j] = kept[j + 1] = True
    return list(compress(runs, kept))


def _is_settings(run: Run) -> bool:
    """Rows under no header that each begin with a different word."""
    keys = [row.cells[0] for row in sample(run.rows)]
    unnamed = run.header is None or any(map(is_value, run.header.cells))
    return unnamed and len(set(keys)) == run.size and all(map(is_word, keys))


def _is_interrupted(first: Run, second: Run) -> bool:
    """Whether one series goes on from the first run into the second, past a line of text."""
    gap = second.rows[0].line - first.rows[-1].last_line
    if gap > 4 or first.layout.columns != second.layout.columns:
        return False
    above = first.size < second.size
    body, row = (second.rows[::-1], first.rows[-1]) if above else (first.rows, second.rows[0])
    columns = first.layout.columns
    ordered, alike = goes_on(body, row, columns), blends_in(body, row, columns)
    if ordered is None:
        return gap <= 2 and alike
    if above and second.header and not first.header:  # perhaps settings, such as a start and a step
        return ordered and alike and row.cell(columns[0]) != body[-1].cell(columns[0])
    return ordered and (alike or gap <= 2)


def _is_table(run: Run, main: Run, size: int) -> bool:
    alike = run.layout.columns == main.layout.columns
    if len(run.layout.columns) < 2 and not alike:
        return False
    if _is_interrupted(*sorted([run, main], key=lambda each: each.rows[0].line)):
        return True
    large = run.size > 20 or (run.size > 2 and 4 * run.size > size)
    if run.header and run.rows[0].line - run.header.line <= 3:
        same = main.header and run.header.cells == main.header.cells
        return bool(same) or run.size > 2 or (alike and 2 * run.size >= size)
    in_preamble = main.header is not None and run.rows[0].line < main.header.line
    return (large and run.size > 5) if in_preamble else large or (alike and run.size > 2)


def _chosen(rows: list[Row], tables: list[Run], which: Which) -> list[Run]:
    if not tables:
        raise InputError("there are no rows of numbers.")
    if which == "all":
        anew = [tables[0], *(b for a, b in pairwise(tables) if not _is_interrupted(a, b))]
        headers = [run.header.cells for run in anew if run.header]
        if len({run.layout.width for run in tables}) > 1 or any(h != headers[0] for h in headers):
            raise InputError(f"its tables have different columns: {_listed(tables)}.")
        return tables
    if which is not None:
        if not 1 <= which <= len(tables):
            raise InputError(f"there is no table {which}. It has {_listed(tables)}.")
        return [tables[which - 1]]
    if len(tables) > 1:
        between = next(row for row in rows if row.line > tables[0].rows[-1].line)
        cause = "other columns" if between is tables[1].rows[0] else "text among the numbers"
        raise InputError(
            f"line {between.line} has {cause} ({' '.join(between.cells)[:40]!r}), and a second "
            f"table follows. Choose with --table or table=: {_listed(tables)}; or 'all' to join "
            "them."
        )
    return tables


def _listed(tables: list[Run]) -> str:
    spans = [f"lines {run.rows[0].line} to {run.rows[-1].last_line}" for run in tables[:6]]
    more = f" and {len(tables) - 6} more" if len(tables) > 6 else ""
    return ", ".join(f"{number} ({span})" for number, span in enumerate(spans, 1)) + more


def _skipped(rows: list[Row], tables: list[Run], chosen: list[Run]) -> dict[str, list[int]]:
    used = {row.line for run in chosen for row in run.rows}
    headers = [run.header for run in tables if run.header]
    names = chosen[0].header.cells if chosen[0].header else None
    used |= {row.line for row in headers if len(chosen) == 1 or row.cells == names}
    elsewhere = {row.line for run in tables for row in run.rows}
    first, last = chosen[0].rows[0].line, chosen[-1].rows[-1].line
    skipped = defaultdict(list)
    for row in rows:
        if row.line in used:
            continue
        within = first < row.line < last
        if row.comment:
            if is_value(row.cells[0]) and len(row.cells) == chosen[0].layout.width:
                skipped["commented out"].append(row.line)
        elif row.line in elsewhere:
            skipped["in another table"] += row.bulk.lines.tolist() if row.bulk else [row.line]
        elif within:
            skipped["not a row of data"].append(row.line)
        elif any(map(is_number, row.cells)) or re.match(r"[-+]?\.?\d", row.cells[0]):
            side = "above" if row.line < first else "below"
            lines = row.bulk.lines.tolist() if row.bulk else [row.line]
            skipped[f"{side} the table, and unlike its rows"] += lines
    return dict(skipped)


def _matched(run: Run) -> list[Row]:
    """The rows, each with its cells in their columns."""
    width = run.layout.width
    room = max(width, len(run.header.cells) if run.header else 0)
    full = [row for row in sample(run.rows) if len(row.cells) == width and row.aligned]
    spans = _spans(full)
    rows = []
    for row in run.rows:
        cells: list[str] | None = row.cells
        if row.aligned and len(row.cells) < width:
            cells = _by_position(row, spans, run.layout.columns)
        elif (
            row.aligned
            and len(row.cells) > width
            and all(map(is_word, row.cells[width - 1 : width]))
        ):
            cells = [*row.cells[: width - 1], " ".join(row.cells[width - 1 :])]
        elif row.written > run.layout.written and any(map(is_number, row.cells[room:])):
            cells = None
        if cells is None:
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells where the other rows have {width}, "
                "so its values cannot be matched with the columns. Write nan for a missing value."
            )
        rows.append(row if cells is row.cells else row._replace(cells=cells))
    return rows


def _spans(rows: list[Row]) -> list[tuple[int, int]]:
    """Where on the line each column lies."""
    words = [[word.span() for word in re.finditer(r"\S+", row.aligned)] for row in rows]
    words = [spans for spans, row in zip(words, rows, strict=True) if len(spans) == len(row.cells)]
    columns = zip(*words, strict=True)
    return [(min(a for a, _ in column), max(b for _, b in column)) for column in columns]


def _by_position(
    row: Row, spans: list[tuple[int, int]], values: tuple[int, ...]
) -> list[str] | None:
    """The cells of an aligned row with gaps in it, if each lies under just one column."""
    if values == tuple(range(len(row.cells))) and all(map(is_value, row.cells)):
        return row.cells  # only the notes at the end are missing
    cells = [""] * len(spans)
    for word in re.finditer(r"\S+", row.aligned):
        under = [j for j, (a, b) in enumerate(spans) if a < word.end() and word.start() < b]
        if len(under) != 1 or cells[under[0]]:
            return None
        cells[under[0]] = word[0]
    return cells if "  " in row.aligned else None
