"""Finds the block of measurements among a file's titles, comments, headers and footers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from curvewise._base import InputError
from curvewise.data.cells import is_missing, is_number, is_word

_SAMPLE = 500  # rows enough to tell what a table looks like
_SYMBOL = (
    r"(?:[pnuµμmckMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|C|V|F|Ω|[oO]hm|S|T|H|eV|[lL]|rad|bar)"
    r"|°[CF]?|deg\w*|min|sec|h|%|ppm|dB|Å|counts?|a\.u\.|in|ft|lbf?|psi|rpm|mph|1|-|units?)"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|(?:{_SYMBOL}(?:\^?-?[\d²³])?(?:[/*· ]|$))*")


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]  # stripped, and without empty cells at the end
    comment: bool


@dataclass(frozen=True)
class Block:
    names: list[str]  # empty where there is no header
    rows: list[Row]
    skipped: list[int]  # lines outside the block that hold numbers


def sample(items: Sequence[object]) -> slice:
    return slice(None, None, len(items) // _SAMPLE + 1)


def find_block(rows: list[Row]) -> Block:
    """The longest run of rows with numbers in the usual columns, and the names above it."""
    live = [row for row in rows if not row.comment]
    columns, width = _usual_layout(live)
    runs = _runs(live, columns, width)
    run = max(runs, key=len)
    for other in runs:
        if other is not run:
            _refuse_if_data(live, run, other, width)
    start, stop = _with_damaged_ends(live, run, columns, width)
    inside = live[start:stop]
    above = [row for row in rows[: start + len(rows) - len(live)] if row.line < inside[0].line]
    names = _names(above, width)
    skipped = [
        row.line
        for row in live[:start] + live[stop:]
        if row.cells != names and any(map(is_number, row.cells))
    ]
    return Block(names, inside, skipped)


def _usual_layout(rows: list[Row]) -> tuple[tuple[int, ...], int]:
    """Which columns of a typical row of data hold numbers, and how many cells it has."""
    votes: Counter[tuple[tuple[int, ...], int]] = Counter()
    for row in rows[sample(rows)][::-1]:
        columns = tuple(j for j, cell in enumerate(row.cells) if is_number(cell))
        if columns:
            votes[columns, len(row.cells)] += min(len(columns), 2) ** 3
    if not votes:
        raise InputError("there are no rows of numbers.")
    return votes.most_common(1)[0][0]


def _runs(rows: list[Row], columns: tuple[int, ...], width: int) -> list[range]:
    """Stretches of data, from one sound row to another, that no row of words interrupts."""

    def has_numbers(place: int) -> bool:
        cells = rows[place].cells
        return any(map(is_number, cells)) or all(map(is_missing, cells))

    def is_sound(place: int) -> bool:
        cells = rows[place].cells
        usual = [cells[j] for j in columns if j < len(cells)]
        return (
            2 * len(cells) > width and any(map(is_number, usual)) and not any(map(is_word, usual))
        )

    runs = []
    for numeric, group in groupby(range(len(rows)), has_numbers):
        places = list(group)
        if numeric and (first := next(filter(is_sound, places), None)) is not None:
            runs.append(range(first, next(filter(is_sound, reversed(places))) + 1))
    return runs


def _refuse_if_data(rows: list[Row], run: range, other: range, width: int) -> None:
    """A line or two of numbers among the notes may be passed over; more than that may not."""
    heading = rows[other.start - 1].cells if other.start else []
    if len(other) > 2 or (len(heading) == width and not any(map(is_number, heading))):
        between = rows[min(run.stop, other.stop)]
        raise InputError(
            f"line {between.line} has text among the numbers ({' '.join(between.cells)[:40]!r}). "
            "Delete that line or start it with #; if it begins a second table, give that table "
            "a file of its own."
        )


def _with_damaged_ends(
    rows: list[Row], run: range, columns: tuple[int, ...], width: int
) -> tuple[int, int]:
    """Takes in neighbouring rows that are data with a bad cell, so that none is lost unseen."""

    def is_damaged(row: Row) -> bool:
        first = row.cells[columns[0]] if columns[0] < len(row.cells) else "word"
        return len(row.cells) <= width and not is_word(first)

    start, stop = run.start, run.stop
    while stop < len(rows) and is_damaged(rows[stop]):
        stop += 1
    top = start
    while top > 0 and any(map(is_number, rows[top - 1].cells)):
        top -= 1
    if top > 0 and len(rows[top - 1].cells) == width:  # all that is under a header is data
        return top, stop
    while start > top and len(rows[start - 1].cells) == width and is_damaged(rows[start - 1]):
        start -= 1
    return start, stop


def _names(above: list[Row], width: int) -> list[str]:
    """The nearest row of words as wide as the table, passing over a row of units."""
    rows = [row for row in above[-6:] if any(any(map(str.isalpha, cell)) for cell in row.cells)]
    rows.sort(key=lambda row: not row.comment and len(row.cells) >= width)
    headers = [
        row.cells
        for row in rows
        if (len(row.cells) == width if row.comment else len(row.cells) >= width)
        and any(map(is_word, row.cells))
    ]
    if len(headers) > 1 and all(map(_UNIT.fullmatch, headers[-1])):
        return headers[-2]
    return headers[-1] if headers else []
