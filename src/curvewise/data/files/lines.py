"""Splits lines of text into cells, and finds the separator that does it best."""

import csv
import re
from collections.abc import Iterator, Sequence

from curvewise.data.cells import is_value
from curvewise.data.files.rows import Row, row_of

WIDE = "  "  # as a separator, two spaces or more: the cells hold single spaces
GAP = re.compile(r"\s{2,}|\t")
_SEPARATORS = ("\t", ";", "|", " ", ",")  # ties go to the earlier: a comma may be a decimal mark
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|%|!|//)+")
_NOTE = re.compile(r"(?<=\s)#\s[^\"]*$")
_LONGEST_CELL = 20  # lines


def split(lines: Sequence[str], first: int, separator: str) -> Iterator[Row]:
    """The rows that hold anything. `first` is the first line's number."""
    aligned, resume = separator in (" ", WIDE), 0
    for i, line in enumerate(lines):
        if i < resume:
            continue
        comment = _comment(line, separator)
        text = line[comment:] if comment else _without_note(line)
        if not comment and not aligned and text.count('"') % 2:
            more = _rest_of_cell(text, lines[i + 1 : i + _LONGEST_CELL], separator)
            text, resume = " ".join([text, *more]), i + 1 + len(more)
        row = row_of(first + i, _cells(text, separator), bool(comment), text if aligned else "")
        if row.cells:
            yield row


def find_separator(lines: Sequence[str]) -> str:
    separator = max(_SEPARATORS, key=lambda mark: _digits_found(lines, mark))
    return WIDE if separator == " " and _has_spaces_in_cells(lines) else separator


def _comment(line: str, separator: str) -> int:
    """The length of the comment's mark. A first column may be named # or %."""
    mark = _COMMENT.match(line)
    if not mark or (separator in ",;|" and line[mark.end() :].startswith(separator)):
        return 0
    return mark.end()


def _without_note(line: str) -> str:
    return _NOTE.sub("", line) if "#" in line else line


def _cells(text: str, separator: str) -> list[str]:
    if separator == WIDE:
        return GAP.split(text.strip())
    if '"' not in text:
        return text.split(None if separator == " " else separator)
    if separator == " ":
        text = " ".join(text.split())
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def _rest_of_cell(line: str, following: Sequence[str], separator: str) -> Sequence[str]:
    """The lines over which a quoted cell goes on. A stray quote never swallows a row of data."""
    if line.rpartition('"')[0].rstrip(" ")[-1:] not in ("", separator):
        return []
    for count, other in enumerate(following, 1):
        if any(is_value(cell.strip()) for cell in other.partition('"')[0].split(separator)[:-1]):
            break
        if other.count('"') % 2 or (count == 1 and re.match(rf'[^"]*"[{separator}]', other)):
            return following[:count]
    return []


def _digits_found(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """How much of the text this separator turns into values: in rows of several, then in any."""
    in_several = in_any = 0
    for row in split(lines, 1, separator):
        if not row.comment and row.written > 1:
            lengths = [_length(cell) for cell in row.cells if is_value(cell)]
            in_any += sum(lengths)
            in_several += sum(lengths) * (len(lengths) > 1)
    return in_several, in_any


def _length(value: str) -> int:
    """A comma after a time is likelier to part two cells than to begin a fraction of a second."""
    return len((value.partition(",")[0] if ":" in value else value).replace(" ", ""))


def _has_spaces_in_cells(lines: Sequence[str]) -> bool:
    """Whether wide gaps alone give even columns, of which some hold labels such as 'Lab 2'."""
    rows = [row.cells for row in split(lines, 1, WIDE) if not row.comment]
    rows = [cells for cells in rows if sum(map(is_value, cells)) > 1]
    spaced = [cell for cells in rows for cell in cells if " " in cell]
    return (
        len(set(map(len, rows))) == 1
        and bool(spaced)
        and not any(
            is_value(cell.split()[0]) or re.search(r'"| -?\d+[.,]\d', cell) for cell in spaced
        )
    )
