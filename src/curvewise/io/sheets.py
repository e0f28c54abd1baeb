"""The rows of a spreadsheet: xlsx, xls or ods."""

import re
import zipfile
import zlib
from dataclasses import replace
from datetime import timedelta
from io import BytesIO
from typing import Any
from xml.parsers.expat import ExpatError

from curvewise.exceptions import InputError
from curvewise.io.block import Which, block_of, find_tables
from curvewise.io.limits import check_limit
from curvewise.io.rows import Block, Row, row_of
from curvewise.io.unpacking import check_unpacked

_DURATION = re.compile(r"PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")  # of a day or more, in ods


def read_sheet(content: bytes, sheet: str | int | None, which: Which) -> Block:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            check_unpacked(content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = shown if sheet is None else [_named(sheet, book.sheet_names)]
        rows = {
            name: _rows(book.get_sheet_by_name(name, load_merged_cells=False)) for name in names
        }
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ExpatError,
        RuntimeError,
        EOFError,
    ) as error:
        raise InputError(f"it cannot be read as a spreadsheet ({error}).") from None
    tables = {name: find_tables(rows[name]) for name in names}
    filled = [name for name in names if tables[name]]
    filled = [
        name for name in filled if any(len(t.layout.columns) > 1 < t.size for t in tables[name])
    ] or filled
    if len(filled) > 1:
        raise InputError(
            f"several sheets hold tables. Choose with --sheet or sheet=: {', '.join(filled)}."
        )
    if not filled:
        raise InputError("there are no rows of numbers.")
    name = filled[0]
    return replace(block_of(rows[name], tables[name], which), unit="row", sheet=name)


def _named(sheet: str | int, names: list[str]) -> str:
    """The sheet with this name, or failing that with this number from 1."""
    for known in (names, [str(number + 1) for number in range(len(names))]):
        for name, other in zip(names, known, strict=True):
            if other.casefold() == str(sheet).casefold():
                return name
    raise InputError(f"there is no sheet {sheet!r}. Its sheets are: {', '.join(names)}.")


def _rows(sheet: Any) -> list[Row]:
    if sheet.start is None:
        return []
    check_limit("cells in a sheet", sheet.height * sheet.width)
    rows = []
    for line, values in enumerate(sheet.to_python(), sheet.start[0] + 1):
        cells = list(map(_as_text, values))
        comment = cells[0].startswith("# ")
        row = row_of(line, [cells[0].removeprefix("# "), *cells[1:]], comment)
        if row.cells:
            rows.append(row)
    return rows


def _as_text(value: object) -> str:
    """Text that reads back as exactly this value."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        match = _DURATION.fullmatch(text := str(value))
        return ":".join(match.groups()) if match else text
    text = repr(value).removesuffix(".0")
    return text + "0" * (
        text[-4:-3] == "." and "e" not in text
    )  # lest 1.234 be taken for thousands
