"""Refuses a small spreadsheet file that would unpack to more than the limits."""

import re
import zipfile
from io import BytesIO
from xml.parsers import expat

from curvewise.io.limits import check_limit

_FILLED = rb'c [^>]*?r="(%b)(\d+)"[^>/]*>'  # a cell of an xlsx sheet, by its column and row


def check_unpacked(content: bytes) -> None:
    """Calamine lays out a sheet's whole rectangle, and a copy of its text for each cell."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        check_limit("bytes when unpacked", sum(part.file_size for part in archive.infolist()))
        longest = 0
        for name in sorted(archive.namelist(), key=lambda name: "sharedStrings" not in name):
            if "sharedStrings" in name:
                longest = max(map(len, archive.read(name).split(b"si>")))
            elif name == "content.xml":
                _check_repeats(archive.read(name))
            elif "worksheets/" in name:
                xml = archive.read(name)
                check_limit("bytes when unpacked", xml.count(b't="s"') * longest // 4)
                check_limit("cells in a sheet", _rectangle(xml))


def _rectangle(xml: bytes) -> int:
    """The cells from A1 to the last filled one; 0 up to column Z, where they are always few."""
    far = {match[1] for match in re.finditer(_FILLED % b"[A-Z]{2,}", xml)}
    if not far:
        return 0
    letters = max(far, key=lambda column: (len(column), column))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
    return width * max(int(match[2]) for match in re.finditer(_FILLED % b"[A-Z]+", xml))


def _check_repeats(xml: bytes) -> None:
    """In ods, a row or a cell may stand for any number of copies."""
    row = column = height = width = earlier = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, earlier
        if tag == "table:table":
            earlier += height * width
            row = height = width = 0
        elif tag == "table:table-row":
            row, column = row + _copies(attributes, "rows"), 0
        elif tag.endswith("table-cell"):
            column += _copies(attributes, "columns")
            if "office:value-type" in attributes:
                height, width = row, max(width, column)
                check_limit("cells in a sheet", earlier + height * width)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(xml, True)


def _copies(attributes: dict[str, str], of: str) -> int:
    count = attributes.get(f"table:number-{of}-repeated", "")
    return int(count[:20]) if count.isdecimal() else 1
