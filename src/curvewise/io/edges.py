"""Where data begin and end, within a stretch of rows that all hold some value."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from curvewise._types import Array
from curvewise.io.cells import MARKS, first_misfit, is_number, is_value, is_word, to_numbers
from curvewise.io.rows import Row, sample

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


def cores(rows: list[Row], low: int, high: int, depth: int) -> Iterator[tuple[int, int, Layout]]:
    """From the first sound row to the last, and likewise in what is left on either side."""
    layout = _usual_layout(rows[low:high]) if depth else None
    if layout is None:
        return
    start = next((i for i in range(low, high) if _is_sound(rows[i], layout)), None)
    if start is None:
        return
    stop = next(i + 1 for i in reversed(range(high)) if _is_sound(rows[i], layout))
    start, stop = _with_damaged_ends(rows, range(start, stop), range(low, high), layout)
    stop -= _stragglers(rows[start:stop], layout)
    yield from cores(rows, low, start, depth - 1)
    yield start, stop, layout
    yield from cores(rows, stop, high, depth - 1)


def goes_on(rows: Sequence[Row], row: Row, columns: Sequence[int]) -> bool | None:
    """Whether `row` keeps up the steady rise or fall of the first column; None if there is none.

    It may leap ahead by a decade, if its other values blend in.
    """
    numbers = _numbers([each.cell(columns[0]) for each in (*rows[-20:], row)])
    if numbers is None:
        return None
    with np.errstate(all="ignore"):
        steps = np.diff(numbers)
        steps *= np.sign(steps[0])
        if not (steps[:-1] > 0).all():
            return None
        near = steps[-1] <= 2.5 * steps[:-1].max()
        leaps = steps[-1] <= 10 * steps[:-1].sum() and blends_in(rows, row, columns[1:])
    return bool(steps[-1] >= 0 and (near or leaps))


def blends_in(rows: Sequence[Row], row: Row, columns: Sequence[int]) -> bool:
    """Whether `row` has values here that are written like the others, and lie near them."""
    return bool(columns) and all(_is_like(rows, row, column) for column in columns)


def _is_like(rows: Sequence[Row], row: Row, column: int) -> bool:
    cells = [cell for each in rows[-50:] if is_value(cell := each.cell(column))]
    cells.append(row.cell(column))
    forms = [re.sub(r"[-+]?\d+", "0", cell) for cell in cells]
    numbers = _numbers(cells)
    if forms[-1] not in forms[:-1] or numbers is None:
        return forms[-1] in forms[:-1] and not is_number(cells[-1])
    low, high = float(numbers[:-1].min()), float(numbers[:-1].max())
    return low - (high - low) / 2 <= float(numbers[-1]) <= high + (high - low) / 2


def _numbers(cells: list[str]) -> Array | None:
    """None unless all are numbers, and enough of them to show a pattern."""
    marks = [mark for mark in MARKS if first_misfit(cells, mark) is None]
    if len(cells) < 4 or not marks or not all(map(is_number, cells)):
        return None
    return to_numbers(cells, marks[0])


def is_key(row: Row) -> bool:
    """A word and its value, or a row of totals."""
    first = row.cells[0]
    if row.bulk or not is_word(first) or _SPOILT.search(first):
        return False
    short = len(row.cells) <= 2 or (bool(row.aligned) and sum(map(is_value, row.cells)) < 2)
    return short or bool(_SUMMARY.fullmatch(first))


def _with_damaged_ends(
    rows: list[Row], core: range, bounds: range, layout: Layout
) -> tuple[int, int]:
    start, stop = core.start, core.stop
    some = sample(rows[start:stop])
    even = all(row.written == layout.written for row in some)
    usual, column = _without_labels(layout, some), layout.columns[0]
    while stop < bounds.stop:
        row, before = rows[stop], rows[max(start, stop - 20) : stop]
        short = len(row.cells) > 1 and row.line == before[-1].last_line + 1
        short = short and goes_on(before, row, [column]) is not False
        if not _is_damaged(row, before[-1], usual, even and not short):
            break
        stop += 1
    while start > bounds.start and _is_damaged(rows[start - 1], rows[start], usual, even=True):
        if start == 1 and is_word(name := rows[0].cell(column)) and name != rows[1].cell(column):
            break  # names, of which some are numbers
        start -= 1
    return start, stop


def _stragglers(rows: list[Row], layout: Layout) -> int:
    """A row or two that stand apart after an unbroken, ordered table are its footer."""
    for count in (1, 2):
        body = rows[-count - 20 : -count]
        if len(body) >= 5 and body[-1].line - body[0].line == len(body) - 1:
            apart = rows[-count].line > body[-1].last_line + 1
            if apart and goes_on(body, rows[-count], layout.columns) is False:
                return count
    return 0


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


def is_under(header: Row, row: Row, layout: Layout) -> bool:
    """All that is under a header is data, unless it is a key and its value, or units."""
    first = row.cell(layout.columns[0])
    if row.line <= header.line:
        return True
    if is_word(first):
        likely = bool(_SPOILT.search(first)) or sum(map(is_value, row.cells)) > 1
        return likely and row.written == layout.written
    return not header.comment and len(row.cells) > 1 and any(map(is_value, row.cells))
