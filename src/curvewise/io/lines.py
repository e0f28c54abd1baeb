"""Splits lines of text into cells, and finds the separator that does it best."""

import csv
import re
from collections.abc import Iterator, Sequence

from curvewise.io.cells import is_number, is_value, is_word
from curvewise.io.rows import Row, row_of

WIDE = "  "  # as a separator, two spaces or more: the cells hold single spaces
GAP = re.compile(r"\s{2,}|\t")
_SEPARATORS = ("\t", ";", "|", " ", ",")  # ties go to the earlier: a comma may be a decimal mark
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]|N/A)|%|!|//)+")
_NOTE = re.compile(r"(?<=\s)#\s")
_STUCK = re.compile(r"(?=-\d)(?<=\d[EeDd][-+]\d\d)")  # Fortran leaves no room for a sign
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
            labelled = text.startswith('"') and text.count('"') < 2 * len(row.cells)
            yield row._replace(labelled=True) if labelled else row


def find_separator(lines: Sequence[str]) -> str:
    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    separator = max(present, key=lambda mark: _digits_found(lines, mark), default="\t")
    if separator == "\t" and _is_padded_with_tabs(lines):
        return " "
    return WIDE if separator == " " and _has_spaces_in_cells(lines) else separator


def _comment(line: str, separator: str) -> int:
    """The length of the comment's mark. A first column may be named # or %."""
    mark = _COMMENT.match(line) or (separator != ";" and re.match(";+ ", line))
    if not mark or (separator in ",;|" and line[mark.end() :].startswith(separator)):
        return 0
    return mark.end()


def _without_note(line: str) -> str:
    note = "#" in line and _NOTE.search(line, line.rfind('"') + 1)
    return line[: note.start()] if note else line


def _cells(text: str, separator: str) -> list[str]:
    if separator == WIDE:
        return GAP.split(text.strip())
    if '"' not in text:
        return _STUCK.sub(" ", text).split() if separator == " " else text.split(separator)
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
    """How much of the text this separator turns into values: in rows of several, then in any.

    A row that begins with a word may be one of a header's settings, and counts for less.
    """
    in_several = in_any = 0
    for row in split(lines, 1, separator):
        if not row.comment and row.written > 1:
            lengths = [_length(cell) for cell in row.cells if is_value(cell)]
            in_any += sum(lengths)
            in_several += sum(lengths) * (len(lengths) > 1) * (1 if is_word(row.cells[0]) else 10)
    return in_several, in_any


def _length(value: str) -> int:
    """A comma after a time is likelier to part two cells than to begin a fraction of a second."""
    return len(re.sub(r"(?<=:\d\d),.*| ", "", value))


def _is_padded_with_tabs(lines: Sequence[str]) -> bool:
    """Whether rows have the same number of values, but as many tabs as it takes to align them."""
    rows = [row for row in split(lines, 1, "\t") if is_value(row.cells[-1]) and not row.comment]
    filled = [list(filter(None, row.cells)) for row in rows]
    rows = [row for row, cells in zip(rows, filled, strict=True) if all(map(is_number, cells))]
    counts = {len(row.cells) - row.cells.count("") for row in rows}
    return len(counts) == 1 and len({row.written for row in rows}) > 1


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
