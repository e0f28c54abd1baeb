"""Many rows at once, parsed by Arrow: the middle of a long text file, or a Parquet file."""

import re
from itertools import filterfalse
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from curvewise._types import Array, Indices
from curvewise.io.cells import MISSING, Decimal, is_missing
from curvewise.io.dates import Dates
from curvewise.io.rows import Row, row_of

_MISSING = f"(?i)^(?:{'|'.join(re.escape(mark) for mark in sorted(MISSING))})$"


class Bulk:
    """A piece whose columns are Arrow's: text from a text file, or any type from Parquet."""

    def __init__(self, columns: list[Any], lines: Indices) -> None:
        self.lines = lines
        self._columns = columns
        self._numbers: dict[tuple[int, Decimal], Array | None] = {}

    def cells(self, place: int, most: int | None = None) -> list[str]:
        if place >= len(self._columns):
            return [""] * min(most or self.lines.size, self.lines.size)
        column = self._columns[place]
        if most:
            column = (column.drop_null() if column.null_count else column).slice(0, most)
        if pa.types.is_dictionary(column.type):
            column = column.combine_chunks()
            labels = _as_text(column.dictionary)
            return ["" if i is None else labels[i] for i in column.indices.to_pylist()]
        return _as_text(column)

    def numbers(self, place: int, decimal: Decimal) -> Array | None:
        if place < len(self._columns) and (place, decimal) not in self._numbers:
            self._numbers[place, decimal] = _as_numbers(self._columns[place], decimal)
        return self._numbers.get((place, decimal))

    def dates(self, place: int) -> Dates | None:
        for column in self._columns[place : place + 1]:
            for zone in (None, "UTC"):
                stamps = _cast(column, pa.timestamp("us", zone))
                if stamps is not None:
                    return _to_numpy(stamps.cast(pa.int64()), np.iinfo(np.int64).min).view("M8[us]")
        return None


def parse(text: bytes, lines: Indices, separator: str, width: int) -> Row | None:
    """The row that stands for these lines, if each is `width` cells wide. Empty lines aside."""
    names = list(map(str, range(width)))
    if b'"' in text and (text.count(b'"') % 2 or (separator != " " and b' "' in text)):
        return None
    try:
        table = csv.read_csv(
            pa.py_buffer(_single_spaced(text) if separator == " " else text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines.size:
        return None
    bulk = Bulk(table.columns, lines)
    first = [next(filterfalse(is_missing, bulk.cells(j, 8)), "") for j in range(width)]
    return row_of(int(lines[0]), first)._replace(bulk=bulk)


def _single_spaced(text: bytes) -> NDArray[np.uint8]:
    """With one space between cells, and none at the ends of lines."""
    codes = np.frombuffer(b"\n" + text.replace(b"\t", b" "), np.uint8)
    codes = codes[1:][(codes[1:] != 32) | (codes[:-1] > 32)]
    trailing = np.append((codes[:-1] == 32) & (codes[1:] == 10), False)
    return codes[~trailing] if trailing.any() else codes


def _cast(column: Any, kind: Any) -> Any:
    try:
        column.slice(0, 8).cast(kind, safe=False)  # Arrow is slow to fail on many cells
        return column.cast(kind, safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _as_text(column: Any) -> list[str]:
    if pa.types.is_duration(column.type):
        column = column.cast(pa.duration("us"), safe=False).to_pylist()
        return ["" if value is None else repr(value.total_seconds()) for value in column]
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))
    text = _cast(column, pa.string())
    values = (column if text is None else text).to_pylist()
    return ["" if value is None else str(value).strip() for value in values]


def _as_numbers(column: Any, decimal: Decimal) -> Array | None:
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        return _to_numpy(_cast(column, pa.float64()), np.nan)
    if not pa.types.is_string(column.type):
        return None
    if decimal == ",":
        column = pc.replace_substring(pc.replace_substring(column, ".", "!"), ",", ".")
    numbers = _cast(column, pa.float64())
    if numbers is None and _cast(_tidied(column.slice(0, 8)), pa.float64()) is not None:
        numbers = _cast(_tidied(column), pa.float64())
    return None if numbers is None else _to_numpy(numbers, np.nan)


def _tidied(column: Any) -> Any:
    column = pc.replace_substring_regex(pc.ascii_trim_whitespace(column), _MISSING, "nan")
    return pc.replace_substring(pc.ascii_upper(column), "D", "E")


def _to_numpy(column: Any, missing: float) -> NDArray[Any]:
    if column.null_count:
        return column.fill_null(missing).to_numpy()
    return np.from_dlpack(column.combine_chunks())  # to_numpy would import pandas
