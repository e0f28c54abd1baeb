"""Named columns read from a file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array
from curvewise.exceptions import InputError
from curvewise.io.cells import Decimal
from curvewise.io.column import Column, Kind, Known
from curvewise.io.dates import DateOrder, as_duration, has_time
from curvewise.io.rows import Block

_CLOCK = re.compile(
    r"(?:(?:local|utc|clock)[ _]?)?(?:time|(?:uhr)?zeit|heure|hora|ora|tijd|tid|hour|clock|utc)"
    r"(?:[\W_].*)?|column \d+",
    re.I,
)


class Table:
    """`table["name"]` or `table[0]` is a NumPy column: float64, datetime64 in UTC, or text.

    An empty cell is NaN or NaT. A column is parsed when asked for, so a bad cell in a column that
    is never used does no harm. `lines` has each row's line in the file, and `skipped` the other
    lines that hold numbers, by the reason why they are not rows.
    """

    def __init__(
        self,
        block: Block,
        source: str,
        decimal: Decimal | None,
        dates: DateOrder | None,
        known: Sequence[Known] = (),
    ) -> None:
        known = known or [Known() for _ in block.names]
        self._columns = [Column(block, place, source, each) for place, each in enumerate(known)]
        self._clocks: dict[int, int | None] = {}
        self.decimal, self._dates = decimal, dates
        self.names = tuple(column.name for column in self._columns)
        self.source = source
        self.sheet = block.sheet
        self.unit = block.unit
        self.lines = np.concatenate([piece.lines for piece in block.pieces])
        self.skipped = block.skipped

    def continued(self, block: Block) -> "Table":
        """The next rows of a stream, to be understood as these were."""
        known = [column.known for column in self._columns]
        block = replace(block, names=list(self.names))
        table = Table(block, self.source, self.decimal, self._dates, known)
        table.kinds, table._clocks = self.kinds, self._clocks
        return table

    def __len__(self) -> int:
        return self.lines.size

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, column: str | int) -> NDArray[Any]:
        place = self.place(column)
        if self.kinds[place] == "text":
            cells = self._columns[place].cells()  # one long note must not widen every cell
            return np.array(cells, object if max(map(len, cells)) > 200 else str)
        if self.kinds[place] != "date":
            return self.numbers(place)
        dates = self._columns[place].dates(self._dates)
        if (clock := self.clock(place)) is not None:
            return dates + as_duration(self.seconds(clock))
        return dates

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.names)}>"

    @property
    def skipped_lines(self) -> tuple[int, ...]:
        return tuple(sorted(line for lines in self.skipped.values() for line in lines))

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """What most cells of each column are."""
        return tuple(column.kind for column in self._columns)

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The places of the columns that hold numbers, and no more words than numbers."""
        return tuple(place for place, kind in enumerate(self.kinds) if kind == "number")

    def place(self, column: str | int) -> int:
        """A column's place from 0. A name in the wrong letter case will do if it is unique."""
        if isinstance(column, str):
            found = [j for j, name in enumerate(self.names) if name == column] or self.named(column)
        else:
            found = [column % len(self.names)] * (-len(self.names) <= column < len(self.names))
        if len(found) == 1:
            return found[0]
        problem = "more than one column" if found else "no column"
        raise InputError(
            f"{self.source} has {problem} {column!r}. Its columns are: {', '.join(self.names)}."
        )

    def named(self, name: str) -> list[int]:
        """The places of the columns with this name in any letter case."""
        return [j for j, other in enumerate(self.names) if other.casefold() == name.casefold()]

    def numbers(self, place: int) -> Array:
        """The column as numbers, or an error that names the first cell that is not one."""
        if self.kinds[place] == "time":
            return self._columns[place].times()
        return self._columns[place].numbers(
            self.decimal, lambda: [cell for column in self._columns for cell in column.sample]
        )

    def seconds(self, place: int) -> Array:
        """A column of times of day, with no day added where the clock starts again."""
        return self._columns[place].seconds()

    def labels(self, column: str | int) -> NDArray[np.object_]:
        """The column's text as the file has it, with None for an empty cell."""
        cells = self._columns[self.place(column)].cells()
        return np.array([cell or None for cell in cells], object)

    def sample(self, place: int) -> list[str]:
        """The text of some filled cells, from all along the column."""
        return self._columns[place].sample

    def clock(self, place: int) -> int | None:
        """The place of the times of day that go with a column of bare dates."""
        if place not in self._clocks:
            self._clocks[place] = self._find_clock(place)
        return self._clocks[place]

    def _find_clock(self, place: int) -> int | None:
        days = self.sample(place)
        if self.kinds[place] != "date" or any(map(has_time, days)):
            return None
        repeated = len(set(days)) < len(days)
        for other in (j for j in (place + 1, place - 1) if 0 <= j < len(self.names)):
            if self.kinds[other] == "time" and (repeated or _CLOCK.fullmatch(self.names[other])):
                return other
        return None
