"""Finds the runs of data among a file's titles, comments, headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from curvewise.data.cells import is_missing, is_value, is_word
from curvewise.data.files.header import REACH, find_header, is_rule
from curvewise.data.files.rows import Row, sample

_SUMMARY = re.compile(
    r"(?:(?:grand )?totals?|sum(?:me)?|mean|average|avg|median|std?\.? ?dev|m(?:in|ax)(?:imum)?):?",
    re.I,
)
_SPOILT = re.compile(r"(?<![\w^])\d|^#")  # a number with text stuck to it, or a sheet's error


class Layout(NamedTuple):
    """What a typical row of data is like."""

    columns: tuple[int, ...]  # those that hold values
    width: int
    written: int


@dataclass(frozen=True)
class Run:
    rows: list[Row]
    layout: Layout
    header: Row | None

    @property
    def size(self) -> int:
        return sum(row.size for row in self.rows)


def find_runs(rows: list[Row]) -> Iterator[Run]:
    """Every stretch of rows with values in the same columns, with the names above it."""
    floor = 0  # names are looked for no higher than the last table
    for places in _stretches(rows):
        live = [rows[place] for place in places]
        for start, stop, layout in _cores(live, 0, len(live), depth=2):
            top = places[start]
            header = find_header(rows[max(floor, top - REACH) : top], live[start], layout.width)
            if (
                header
                and top > places[0]
                and all(_is_under(header, r, layout) for r in live[:start])
            ):
                start = next((i for i in range(start) if live[i].line > header.line), start)
            if len(layout.columns) > 1 and stop - start > 2:
                floor = places[stop - 1] + 1
            yield Run(live[start:stop], layout, header)


def _stretches(rows: list[Row]) -> Iterator[list[int]]:
    """The places of the rows between one row of words and the next."""
    places: list[int] = []
    names: list[list[str]] = []  # the comments above the stretch
    for place, row in enumerate(rows):
        if row.comment:
            if not places:
                names = [*names[-2:], row.cells]
            if not places or not _starts_anew(row, names, rows[places[-1]]):
                continue
        elif is_rule(row):
            continue
        elif any(map(is_value, row.cells)) or all(map(is_missing, row.cells)):
            places.append(place)
            continue
        if places:
            yield places
            places, names = [], [row.cells]
    if places:
        yield places


def _starts_anew(comment: Row, names: list[list[str]], last: Row) -> bool:
    """A comment heads another table if it repeats the names, or has new ones after a gap."""
    if len(comment.cells) != len(last.cells) or not all(map(is_word, comment.cells)):
        return False
    return comment.cells in names or (bool(names) and comment.line > last.last_line + 1)


def _cores(rows: list[Row], low: int, high: int, depth: int) -> Iterator[tuple[int, int, Layout]]:
    """From the first sound row to the last, and likewise in what is left on either side."""
    layout = _usual_layout(rows[low:high]) if depth else None
    if layout is None:
        return
    start = next((i for i in range(low, high) if _is_sound(rows[i], layout)), None)
    if start is None:
        return
    stop = next(i + 1 for i in reversed(range(high)) if _is_sound(rows[i], layout))
    core = sample(rows[start:stop])
    even = all(row.written == layout.written for row in core)
    usual = _without_labels(layout, core)
    while stop < high and _is_damaged(rows[stop], rows[stop - 1], usual, even):
        stop += 1
    while start > low and _is_damaged(rows[start - 1], rows[start], usual, even=True):
        if start == 1 and is_word(first := rows[0].cell(layout.columns[0])):
            if first != rows[1].cell(layout.columns[0]):
                break  # names, of which some are numbers
        start -= 1
    yield from _cores(rows, low, start, depth - 1)
    yield start, stop, layout
    yield from _cores(rows, stop, high, depth - 1)


def _usual_layout(rows: list[Row]) -> Layout | None:
    votes: Counter[Layout] = Counter()
    step = len(rows) // len(sample(rows)) if rows else 1
    for row in [*(row for row in rows if row.bulk), *sample(rows)][::-1]:
        columns = tuple(j for j, cell in enumerate(row.cells) if is_value(cell))
        if columns:
            weight = row.size if row.bulk else step
            votes[Layout(columns, len(row.cells), row.written)] += weight * worth(columns)
    return votes.most_common(1)[0][0] if votes else None


def worth(columns: tuple[int, ...]) -> int:
    """A row with several values is likelier to be data than a key with its value."""
    return 1 if len(columns) < 2 else 50


def _is_sound(row: Row, layout: Layout) -> bool:
    usual = [row.cell(j) for j in layout.columns]
    fits = row.written == layout.written or len(row.cells) == layout.width
    return row.bulk is not None or (
        (fits or all(map(is_value, usual)))
        and not any(map(is_value, row.cells[max(layout.written, layout.width) :]))
        and any(map(is_value, usual))
        and not any(map(is_word, usual))
        and not _SUMMARY.fullmatch(row.cells[0])
    )


def _is_damaged(row: Row, neighbour: Row, layout: Layout, even: bool) -> bool:
    """Data with a bad or missing cell: taken in, so that it is not lost unseen."""
    first = row.cell(layout.columns[0])
    touches = row.line - neighbour.last_line <= 1 and neighbour.line - row.last_line <= 1
    padded = "  " in row.aligned and len(row.cells) < layout.width and len(row.cells) > 1
    fits = row.written == layout.written or ((padded or not even) and row.written < layout.written)
    if is_word(first):
        return fits and touches and bool(_SPOILT.search(first))
    return fits and not _SUMMARY.fullmatch(row.cells[0]) and not _is_blank(row, neighbour)


def _is_blank(row: Row, neighbour: Row) -> bool:
    """Dashes above the data stand where units would."""
    return row.line < neighbour.line and set(row.cells) <= {"-", "--", ""}


def _without_labels(layout: Layout, core: Sequence[Row]) -> Layout:
    """A first column that repeats itself, or has words, holds labels: a word there is no fault."""
    cells = [row.cell(layout.columns[0]) for row in core]
    labels = len(set(cells)) < len(cells) or any(map(is_word, cells))
    return layout._replace(columns=layout.columns[labels and len(layout.columns) > 2 :])


def _is_under(header: Row, row: Row, layout: Layout) -> bool:
    """All that is under a header is data, unless it is a key and its value, or units."""
    first = row.cell(layout.columns[0])
    if row.line <= header.line:
        return True
    if is_word(first):
        likely = bool(_SPOILT.search(first)) or sum(map(is_value, row.cells)) > 1
        return likely and row.written == layout.written
    return not header.comment and len(row.cells) > 1 and any(map(is_value, row.cells))
