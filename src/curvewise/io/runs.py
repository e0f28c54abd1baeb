"""Finds the runs of data among a file's titles, comments, headers and footers."""

from collections.abc import Iterator
from dataclasses import dataclass

from curvewise.io.cells import is_missing, is_value, is_word
from curvewise.io.edges import Layout, cores, is_key, is_under
from curvewise.io.header import REACH, check_row_numbers, find_header, is_rule
from curvewise.io.rows import Row


@dataclass(frozen=True)
class Run:
    rows: list[Row]
    layout: Layout
    header: Row | None

    @property
    def size(self) -> int:
        return sum(row.size for row in self.rows)


def find_runs(rows: list[Row]) -> list[Run]:
    """Every stretch of rows with values in the same columns, with the names above it."""
    runs: list[Run] = []
    floor = 0  # names are looked for no higher than the last table
    for places in _stretches(rows):
        live = [rows[place] for place in places]
        for start, stop, layout in cores(live, 0, len(live), depth=2):
            top = places[start]
            header = find_header(rows[max(floor, top - REACH) : top], live[start], layout.width)
            if top > floor:
                check_row_numbers(rows[top - 1], header, live[start : start + 2])
            if header and all(is_under(header, row, layout) for row in live[:start]):
                start = next((i for i in range(start) if live[i].line > header.line), start)
            while runs and runs[-1].rows[0].line >= live[start].line:
                runs.pop()
            if len(layout.columns) > 1 and stop - start > 2 and not is_word(live[start].cells[0]):
                floor = places[stop - 1] + 1
            runs.append(Run(live[start:stop], layout, header))
    return runs


def _stretches(rows: list[Row]) -> Iterator[list[int]]:
    """The places of the rows between one row of words and the next."""
    places: list[int] = []
    names: list[list[str]] = []  # the comments above the stretch
    last: Row | None = None  # the latest row with a value
    for place, row in enumerate(rows):
        if row.comment:
            if not places:
                names = [*names[-2:], row.cells]
            if not places or not _starts_anew(row, names, rows[places[-1]]):
                continue
        elif is_rule(row):
            continue
        elif places and is_key(row) and is_value(rows[places[-1]].cells[0]):
            pass
        elif (valued := any(map(is_value, row.cells))) or _is_gap(row, last if places else None):
            places.append(place)
            last = row if valued else last
            continue
        if places:
            yield places
            places, names = [], [row.cells]
    if places:
        yield places


def _is_gap(row: Row, last: Row | None) -> bool:
    """A row of data whose values are all missing, though it may have a label."""
    if last is None or row.written != last.written:
        return all(map(is_missing, row.cells))
    return all(is_missing(row.cell(j)) for j, cell in enumerate(last.cells) if is_value(cell))


def _starts_anew(comment: Row, names: list[list[str]], last: Row) -> bool:
    """A comment heads another table if it repeats the names, or has new ones after a gap."""
    if len(comment.cells) != len(last.cells) or not all(map(is_word, comment.cells)):
        return False
    return comment.cells in names or (bool(names) and comment.line > last.last_line + 1)
