"""Reads a file of measurements into a `Table`."""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from curvewise.exceptions import InputError
from curvewise.io.block import Which, block_of, find_tables
from curvewise.io.cells import Decimal
from curvewise.io.dates import DateOrder
from curvewise.io.limits import LIMITS, TooLarge, check_limit
from curvewise.io.rows import Block
from curvewise.io.table import Table
from curvewise.io.text import Text


def read_table(
    path: str | PathLike[str],
    *,
    decimal: Decimal | None = None,
    dates: DateOrder | None = None,
    sheet: str | int | None = None,
    table: Which = None,
) -> Table:
    """Reads delimited or aligned text, a spreadsheet or Parquet. The path "-" is standard input.

    The format, the separator, the header and the block of measurements are found by looking.
    The options are needed only where a file could be read in two ways, and an error then asks:

    decimal: "." or ",", for a number such as 1,234.
    dates: "dmy", "mdy" or "ymd", for a date such as 01/02/2024.
    sheet: a sheet's name, or its number from 1.
    table: a table's number from 1, or "all" to join them.
    """
    check_options(decimal, dates, table)
    with named(path):
        return Table(block_in(_content(path), sheet, table), name_of(path), decimal, dates)


def check_options(decimal: Decimal | None, dates: DateOrder | None, table: Which) -> None:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if dates not in (None, "dmy", "mdy", "ymd"):
        raise InputError(f"dates must be 'dmy', 'mdy' or 'ymd', not {dates!r}.")
    if table not in (None, "all") and not isinstance(table, int):
        raise InputError(f"table must be a number from 1 or 'all', not {table!r}.")


def name_of(path: str | PathLike[str]) -> str:
    return "standard input" if path == "-" else Path(path).name


@contextmanager
def named(path: str | PathLike[str]) -> Iterator[None]:
    """Puts the file's name before an error."""
    try:
        yield
    except (InputError, csv.Error) as error:
        kind = TooLarge if isinstance(error, TooLarge) else InputError
        raise kind(f"{name_of(path)}: {error}") from None


def _content(path: str | PathLike[str]) -> bytes:
    if path == "-":
        return _limited(sys.stdin.buffer) if sys.stdin else b""
    with open(path, "rb") as file:
        check_limit("bytes", size := os.fstat(file.fileno()).st_size)
        return file.read() if size else _limited(file)


def _limited(stream: BinaryIO) -> bytes:
    """All of a pipe, whose size is not known beforehand."""
    parts, size = [], 0
    while size <= LIMITS["bytes"] and (part := stream.read(2**22)):
        parts.append(part)
        size += len(part)
    check_limit("bytes", size)
    return b"".join(parts)


def block_in(content: bytes, sheet: str | int | None, table: Which) -> Block:
    """The format is told by the first bytes, as a name may be absent or wrong."""
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):  # xlsx and ods; xls
        from curvewise.io.sheets import read_sheet

        return read_sheet(content, sheet, table)
    if sheet is not None:
        raise InputError("only a spreadsheet has sheets to choose from.")
    if content.startswith(b"PAR1") and b"\0" in content[-8:]:
        from curvewise.io.parquet import read_parquet

        return read_parquet(content)
    text = Text(content)
    rows = text.rows()
    return replace(block_of(rows, find_tables(rows), table), likely=text.likely)
