"""Reads a text file of measurements into a `Table`."""

import csv
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from curvewise._base import InputError
from curvewise.data.block import Block, Row, find_block, sample
from curvewise.data.cells import Decimal, is_number
from curvewise.data.table import Table

_SEPARATORS = ("\t", ";", "|", " ", ",")  # ties go to the earlier: a comma may be a decimal mark
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|%|!|//)+")
_NOTE = re.compile(r"\s+#\s.*")


def read_table(path: str | PathLike[str], *, decimal: Decimal | None = None) -> Table:
    """Reads CSV, TSV, columns aligned with spaces, or one of NIST's reference data sets.

    The separator, the decimal mark, the header and the block of numbers are found by looking.
    Give `decimal`, "." or ",", where a number such as 1,234 could be read both ways.
    """
    from charset_normalizer import from_bytes

    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    file = Path(path)
    try:
        text = from_bytes(file.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if text is None:
            raise InputError("this is not a text file. Save the table as CSV.")
        lines = _numbered_lines(str(text))
        separator = max(_SEPARATORS, key=lambda mark: _digits_found(lines[sample(lines)], mark))
        block = find_block(list(_split(lines, separator)))
        _check_widths(block, separator)
    except (InputError, csv.Error) as error:
        raise InputError(f"{file.name}: {error}") from None
    return Table(block, file.name, decimal, likely="," if separator == ";" else None)


def _numbered_lines(text: str) -> list[tuple[int, str]]:
    """Lines with their numbers. Of a NIST file, only those from its last 'Data:' on."""
    lines = list(enumerate(text.lstrip("\ufeff").splitlines(), 1))
    if text.lstrip("\ufeff \r\n").startswith("NIST/ITL StRD"):
        start = max((i for i, (_, line) in enumerate(lines) if line.startswith("Data:")), default=0)
        return [(number, line.removeprefix("Data:")) for number, line in lines[start:]]
    return lines


def _split(lines: list[tuple[int, str]], separator: str) -> Iterator[Row]:
    """The rows that hold anything. Each line is parsed alone, so a stray quote spoils one."""
    for number, line in lines:
        comment = _COMMENT.match(line)
        text = line[comment.end() :] if comment else _NOTE.sub("", line) if "#" in line else line
        if separator == " ":
            text = " ".join(text.split())
        if '"' in text:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        else:
            cells = text.split(separator)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(number, cells, bool(comment))


def _digits_found(lines: list[tuple[int, str]], separator: str) -> tuple[int, int]:
    """How much of the text this separator turns into numbers: in rows of several, then in any."""
    in_several = in_any = 0
    for row in _split(lines, separator):
        lengths = [len(cell) for cell in row.cells if is_number(cell)]
        if not row.comment and len(row.cells) > 1:
            in_any += sum(lengths)
            in_several += sum(lengths) * (len(lengths) > 1)
    return in_several, in_any


def _check_widths(block: Block, separator: str) -> None:
    """Refuses rows whose cells cannot be matched with the columns."""
    widths = sorted(len(row.cells) for row in block.rows)
    usual = widths[len(widths) // 2]
    for row in block.rows:
        extra = any(map(is_number, row.cells[max(usual, len(block.names)) :]))
        if extra or (separator == " " and len(row.cells) < usual):
            raise InputError(
                f"line {row.line} has {len(row.cells)} cells where the other rows have {usual}, "
                "so its values cannot be matched with the columns. Write nan for a missing value."
            )
