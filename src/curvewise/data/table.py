"""Named columns read from a file."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._base import Array, InputError
from curvewise.data.block import Block, sample
from curvewise.data.cells import Decimal, first_misfit, is_number, is_word, to_numbers

_MARKS: tuple[Decimal, Decimal] = (".", ",")


class Table:
    """`table["name"]` or `table[0]` is a NumPy column: float64 if it holds numbers, else text.

    An empty cell is NaN. A column is parsed when asked for, so a bad cell in a column that is
    never used does no harm.
    """

    def __init__(
        self, block: Block, source: str, decimal: Decimal | None, likely: Decimal | None
    ) -> None:
        width = max(len(block.names), *(len(row.cells) for row in block.rows))
        given = block.names + [""] * (width - len(block.names))
        self.names = tuple(name or f"column {j + 1}" for j, name in enumerate(given))
        self.source = source
        self.skipped_lines = tuple(block.skipped)
        self._rows = block.rows
        self._decimal = decimal
        self._likely = likely

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, column: str | int) -> NDArray[Any]:
        place = self.place(column)
        return self.numbers(place) if place in self.numeric else np.array(self._cells(place))

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.names)}>"

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The places of the columns that hold numbers, and no more words than numbers."""
        places = []
        for place in range(len(self.names)):
            cells = [cell for cell in self._cells(place) if cell]
            cells = cells[sample(cells)]
            if sum(map(is_number, cells)) >= max(sum(map(is_word, cells)), 1):
                places.append(place)
        return tuple(places)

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
        cells = self._cells(place)
        decimal = self._decimal or self._decimal_mark(place, cells)
        misfit = first_misfit(cells, decimal)
        if misfit is not None:
            cause = (
                "a mix of decimal marks" if is_number(cells[misfit]) else "text among the numbers"
            )
            raise self._error(place, misfit, f"which is {cause}. Correct it, or leave it empty")
        return to_numbers(cells, decimal)

    def _cells(self, place: int) -> list[str]:
        return [row.cells[place] if place < len(row.cells) else "" for row in self._rows]

    def _decimal_mark(self, place: int, cells: list[str]) -> Decimal:
        """What the column's own cells show, or failing that the other columns'."""
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if not any("," in cell for cell in marked) and not self._likely:
            return "."
        everywhere = [cell for row in self._rows[sample(self._rows)] for cell in row.cells]
        for evidence in (marked, everywhere):
            numbers = list(filter(is_number, evidence))
            possible = [mark for mark in _MARKS if first_misfit(numbers, mark) is None]
            if len(possible) == 1:
                return possible[0]
        comma = next((i for i, cell in enumerate(cells) if "," in cell and is_number(cell)), None)
        if comma is None or first_misfit(list(filter(is_number, marked)), ",") is not None:
            return "."
        if self._likely:
            return self._likely
        raise self._error(
            place,
            comma,
            "where the comma may mark thousands or decimals. Say which is the decimal mark, "
            "with --decimal or decimal=",
        )

    def _error(self, place: int, row: int, cause: str) -> InputError:
        line, cells, _ = self._rows[row]
        return InputError(
            f"{self.source}, line {line}: {self.names[place]} holds {cells[place]!r}, {cause}."
        )
