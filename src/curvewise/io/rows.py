"""Rows of cells, one by one or in bulk, and the block that a table is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from curvewise._types import Array, Indices
from curvewise.io.cells import Decimal
from curvewise.io.dates import Dates

_SAMPLE = 200  # rows enough to tell what a table looks like
_Item = TypeVar("_Item")


class Piece(Protocol):
    """Consecutive rows of a table. The two conversions are shortcuts, and may decline."""

    lines: Indices

    def cells(self, place: int, most: int | None = None) -> list[str]: ...
    def numbers(self, place: int, decimal: Decimal) -> Array | None: ...
    def dates(self, place: int) -> Dates | None: ...


class Row(NamedTuple):
    line: int  # in the file, from 1
    cells: list[str]  # stripped, and without empty cells at the end
    written: int  # the number of cells, with those at the end
    comment: bool = False
    aligned: str = ""  # the line itself, where spaces part the columns
    bulk: Piece | None = None  # many rows of data, for which this one stands
    labelled: bool = False  # the first cell is in quotes and some other is not, as R writes rows

    @property
    def size(self) -> int:
        return 1 if self.bulk is None else self.bulk.lines.size

    @property
    def last_line(self) -> int:
        return self.line if self.bulk is None else int(self.bulk.lines[-1])

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


def row_of(line: int, cells: list[str], comment: bool = False, aligned: str = "") -> Row:
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return Row(line, stripped, len(cells), comment, aligned)


class Rows:
    """A piece whose cells are Python's strings."""

    def __init__(self, rows: list[Row]) -> None:
        self.lines = np.array([row.line for row in rows], np.intp)
        self._rows = rows

    def cells(self, place: int, most: int | None = None) -> list[str]:
        return [row.cell(place) for row in (sample(self._rows, most) if most else self._rows)]

    def after(self, line: int) -> "Rows":
        return Rows([row for row in self._rows if row.line > line])

    def numbers(self, place: int, decimal: Decimal) -> None:
        return None

    def dates(self, place: int) -> None:
        return None


def pieces_of(rows: list[Row]) -> list[Piece]:
    pieces: list[Piece] = []
    for bulk, group in groupby(rows, lambda row: row.bulk):
        pieces.append(bulk or Rows(list(group)))
    return pieces


@dataclass(frozen=True)
class Block:
    names: list[str]  # one for each column; empty where the header gives none
    pieces: list[Piece]
    skipped: dict[str, list[int]] = field(default_factory=dict)  # lines with numbers, by reason
    likely: Decimal | None = None  # the decimal mark that goes with the separator
    unit: str = "line"  # what the file's rows are called
    sheet: str | None = None


def sample(items: Sequence[_Item], most: int = _SAMPLE) -> Sequence[_Item]:
    return items[:: len(items) // most + 1]
