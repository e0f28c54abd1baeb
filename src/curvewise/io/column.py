"""One column of a block: what kind it is, and its values."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array
from curvewise.exceptions import InputError
from curvewise.io import dates
from curvewise.io.cells import MARKS, Decimal, first_misfit, is_missing, is_number, to_numbers
from curvewise.io.dates import DateOrder, Dates
from curvewise.io.rows import Block, Piece

Kind = Literal["number", "date", "time", "text"]


@dataclass
class Known:
    """What the rows so far have settled, for the rows of a stream that are still to come."""

    mark: Decimal | None = None
    order: DateOrder | None = None
    clock: float = np.nan  # the latest time of day; infinite once the times are out of order
    days: float = 0.0  # in seconds: the midnights passed


class Column:
    def __init__(self, block: Block, place: int, source: str, before: Known) -> None:
        self._before, self.known = before, replace(before)
        self.name = block.names[place] or f"column {place + 1}"
        self._block, self._place, self._source = block, place, source

    @cached_property
    def sample(self) -> list[str]:
        """Some filled cells from every part of the column."""
        pieces = self._block.pieces
        cells = [c for p in pieces for c in p.cells(self._place, 300 // len(pieces) + 2)]
        if all(map(is_missing, cells)):
            cells = list(dict.fromkeys(self.cells()))[:300]
        return [cell for cell in cells if not is_missing(cell)]

    @cached_property
    def kind(self) -> Kind:
        """What most of its cells are."""
        counts = Counter(map(_kind, self.sample))
        kinds: tuple[Kind, ...] = ("number", "date", "time", "text")
        return max(kinds, key=counts.__getitem__) if counts else "text"

    def cells(self) -> list[str]:
        return [cell for piece in self._block.pieces for cell in piece.cells(self._place)]

    def numbers(self, decimal: Decimal | None, others: Callable[[], list[str]]) -> Array:
        """`others` gives cells of the whole table, in case these do not show the decimal mark."""
        mark = decimal or self._before.mark or self._decimal_mark(others)
        parts = []
        for piece in self._block.pieces:
            numbers = piece.numbers(self._place, mark)
            if numbers is None:
                cells = piece.cells(self._place)
                if (misfit := first_misfit(cells, mark)) is not None:
                    mixed = is_number(cells[misfit])
                    cause = "a mix of decimal marks" if mixed else "text among the numbers"
                    raise self._error(
                        piece, misfit, f"which is {cause}. Correct it, or leave it empty"
                    )
                numbers = to_numbers(cells, mark)
            if not self.known.mark and (np.floor(numbers) < numbers).any():
                self.known.mark = mark
            parts.append(numbers)
        return np.concatenate(parts)

    def seconds(self) -> Array:
        pieces = self._block.pieces
        return np.concatenate([self._parsed(p, dates.to_seconds, "a time") for p in pieces])

    def times(self) -> Array:
        """Seconds that count on past midnight, if that puts all the rows in order."""
        before, seconds = self._before, self.seconds()
        if np.isinf(before.clock):
            return seconds
        clock = np.append(before.clock, seconds)
        counted, filled = dates.past_midnight(clock), ~np.isnan(clock)
        if (np.diff(counted[filled]) < 0).any() or (seconds > dates.DAY).any():
            if before.days:
                raise InputError(
                    f"{self._source}: {self.name} runs past midnight, and is out of order after "
                    f"{self._block.unit} {self._block.pieces[0].lines[0] - 1}. Add the dates."
                )
            self.known.clock = np.inf
            return seconds
        if filled.any():
            self.known.clock = clock[filled][-1]
            self.known.days = before.days + round(counted[filled][-1] - self.known.clock)
        return counted[1:] + before.days

    def dates(self, order: DateOrder | None) -> Dates:
        """The one reading that makes a date of every cell."""
        readings, errors, order = {}, [], order or self._before.order
        for each in [order] if order else dates.possible_orders(self.sample):
            try:
                readings[each] = np.concatenate([self._dates(p, each) for p in self._block.pieces])
            except InputError as error:
                errors.append(error)
        if not readings:
            raise errors[0]
        if errors and len(readings) == 1:
            [self.known.order] = readings
        first, *others = readings.values()
        for other in others:
            if (differs := first.view(np.int64) != other.view(np.int64)).any():
                raise self._error_in_row(
                    int(differs.argmax()),
                    "where the day or the month may come first. Give the order, "
                    f"{' or '.join(readings)}, with --dates or dates=",
                )
        return first

    def _dates(self, piece: Piece, order: DateOrder) -> Dates:
        if (quick := piece.dates(self._place)) is not None:
            return quick
        what = f"a date (read as {order}, and with any time zone as an offset such as +01:00)"
        return self._parsed(piece, lambda cells: dates.to_dates(cells, order), what)

    def _parsed(
        self, piece: Piece, parse: Callable[[list[str]], NDArray[Any]], what: str
    ) -> NDArray[Any]:
        cells = piece.cells(self._place)
        values = parse(cells)
        for row in np.isnan(values).nonzero()[0].tolist():
            if not is_missing(cells[row]):
                raise self._error(piece, row, f"which is not {what}. Correct it, or leave it empty")
        return values

    def _decimal_mark(self, others: Callable[[], list[str]]) -> Decimal:
        """What the column's own cells show, or failing that the other columns'."""
        likely = self._block.likely
        marked = [
            cell
            for piece in self._block.pieces
            for cell in self._telling(piece)
            if "." in cell or "," in cell
        ]
        if not any("," in cell for cell in marked) and not (likely and marked):
            return "."
        own = list(filter(is_number, marked))
        if mark := _only_mark(own) or _only_mark(list(filter(is_number, others()))):
            return mark
        if not own or first_misfit(own, ",") is not None:
            return "."
        if likely and any("," in cell for cell in own):
            return likely
        raise self._error_in_row(
            self.cells().index(own[0]),
            f"where the {'comma' if ',' in own[0] else 'point'} may mark thousands or decimals. "
            "Say which is the decimal mark, with --decimal or decimal=",
        )

    def _telling(self, piece: Piece) -> list[str]:
        """Cells that show the piece's marks: a few will do if all are plain and these agree."""
        for mark in MARKS[::-1] if self._block.likely else MARKS:
            if (numbers := piece.numbers(self._place, mark)) is not None:
                cells = piece.cells(self._place, 10)
                if mark == "." and not self._block.likely:
                    return cells
                if _only_mark(list(filter(is_number, cells))) or not (numbers % 1 > 0).any():
                    return cells
                break
        return piece.cells(self._place)

    def _error_in_row(self, row: int, cause: str) -> InputError:
        for piece in self._block.pieces:
            if row < piece.lines.size:
                break
            row -= piece.lines.size
        return self._error(piece, row, cause)

    def _error(self, piece: Piece, row: int, cause: str) -> InputError:
        where = f"{self._source}, {self._block.unit} {piece.lines[row]}"
        return InputError(
            f"{where}: {self.name} holds {piece.cells(self._place)[row][:60]!r}, {cause}."
        )


def _kind(cell: str) -> Kind:
    if is_number(cell):
        return "number"
    return "date" if dates.is_date(cell) else "time" if dates.is_time(cell) else "text"


def _only_mark(numbers: list[str]) -> Decimal | None:
    possible = [mark for mark in MARKS if first_misfit(numbers, mark) is None]
    return possible[0] if len(possible) == 1 else None
