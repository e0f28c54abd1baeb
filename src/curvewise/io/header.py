"""Finds the columns' names in the rows above a table."""

import re

from curvewise.exceptions import InputError
from curvewise.io.cells import is_missing, is_value, is_word
from curvewise.io.dates import is_date, is_time
from curvewise.io.lines import GAP
from curvewise.io.rows import Row

REACH = 8  # how many rows above the data the names may be
_SYMBOL = (
    r"(?:[pnuµμmckhMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|C|V|F|Ω|[oO]hm|S|T|H|eV|[lL]|rad|bar|u)"
    r"|°[CF]?|deg[a-zA-Z]*|min|sec|h|%|ppm|dB|Å|counts?|a\.u\.|in|ft"
    r"|(?i:(?:milli|micro|nano|kilo)?(?:second|volt|amp|ampere|met(?:er|re)|gram|newton|watt)s?)"
    r"|(?i:celsius|kelvin|hertz|minutes|hours|days|percent|cps|arb\.?|au|adu|barns?|mag|deg ?[CF])"
    r"|lbf?|psi|rpm|mph|1|-|units?|UTC|TS|RN|[yY]{4}-[mM]{2}-[dD]{2}|hh:mm(?::ss)?)"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|(?:{_SYMBOL}(?:\^?-?[\d²³])?(?:[/*· ]|$))*")
_NAME_WITH_UNIT = re.compile(r"\S+(?:\s+(?:\([^()]*\)|\[[^\[\]]*\]|/\s+\S+))?")
_LABEL = re.compile(r"\s*(?:columns|fields|data|variables|names)\s*[:=]\s*", re.I)
_RULE = re.compile(r"[-=_:+*~ ]*")


def is_rule(row: Row) -> bool:
    """A line drawn across the table."""
    return len(row.cells[-1]) > 2 and all(map(_RULE.fullmatch, row.cells))


def find_header(above: list[Row], first: Row, width: int) -> Row | None:
    """The nearest row of words as wide as the table, passing over a row of units."""
    rows = [_fitted(row, first, width) for row in above[-REACH:]]
    headers = [row for row in rows if row and any(map(str.isalpha, "".join(row.cells)))]
    if width == 2 and (len(above) > 1 or first.aligned):  # rather a key and its value
        keys = [row.line for row in headers if is_value(row.cell(1)) and not row.comment]
        floor = keys[-2] if keys[1:] else 0  # and so is a pair of words above several keys
        headers = [row for row in headers if not is_value(row.cell(1)) and row.line > floor]
    headers.sort(key=lambda row: (not any(map(is_value, row.cells)), not row.comment))
    while len(headers) > 1 and _is_units(headers[-1]) and _is_close(*headers[-2:]):
        headers.pop()
    return headers[-1] if headers else None


def check_row_numbers(last: Row, header: Row | None, rows: list[Row]) -> None:
    """R writes no name for its row numbers. Unquoted, they look like a column of data.

    `last` is the row just above the table, and `rows` are its first two.
    """
    count = len(last.cells)
    names = count > 1 and all(map(is_word, last.cells)) and not last.comment
    unsure = header.line == last.line and not header.cell(count) if header else not last.aligned
    numbered = [(row.cells[0], len(row.cells)) for row in rows] == [(n, count + 1) for n in "12"]
    if names and unsure and numbered:
        raise InputError(
            f"line {last.line} has {count} names for {count + 1} columns. Either the first column "
            "holds row numbers, as R writes them, or the last has no name. Add the missing name."
        )


def _is_units(row: Row) -> bool:
    """Most of its cells are; an instrument may have a unit that is not known here."""
    cells = [cell for cell in row.cells if cell]
    if not any(row.cells[:2]):  # no row of names begins with two gaps
        return True
    known = [cell for cell in cells if len(cell) < 40 and _UNIT.fullmatch(cell)]
    return len(known) == len(cells) or 3 * sum(len(cell) > 1 for cell in known) >= 2 * len(cells)


def _is_close(names: Row, units: Row) -> bool:
    return abs(units.line - names.line) <= 2 and (units.comment or not names.comment)


def _fitted(row: Row, first: Row, width: int) -> Row | None:
    """The row with one cell for each column, if it can be read so."""
    if not any(map(is_word, row.cells)) or row.cells[0].lower().startswith("sep="):
        return None
    for cells in _readings(row):
        if len(cells) == width - 1 and (place := _unnamed(first)) is not None and len(cells) > 1:
            cells = [*cells[:place], "", *cells[place:]]
        wider = len(cells) > width and not (row.comment or row.aligned)
        if all(is_missing(c) for c, v in zip(cells, first.cells, strict=False) if is_value(v)):
            continue
        noted = 1 < len(cells) < width and not any(map(is_value, first.cells[len(cells) :]))
        if (len(cells) == width or wider or noted) and not cells[0].endswith((":", "=")):
            return row._replace(cells=cells)
    return None


def _readings(row: Row) -> list[list[str]]:
    if not row.aligned:
        cells = [_LABEL.sub("", row.cells[0]), *row.cells[1:]]
        if not row.comment:
            return [cells]
        return [cells[0].split() if len(cells) == 1 else cells[not cells[0] :]]
    text = _LABEL.sub("", row.aligned).strip()
    if '"' in text:
        return [row.cells]
    return [GAP.split(text), re.split(r",\s*", text), _NAME_WITH_UNIT.findall(text)]


def _unnamed(first: Row) -> int | None:
    """The column that a header may leave out: the time after a date, R's row names, or notes."""
    for place, cell in enumerate(first.cells):
        if is_date(cell) and is_time(first.cell(place + 1)):
            return place + 1
    if first.labelled or first.aligned.startswith('"') or is_word(first.cells[0]):
        return 0
    return len(first.cells) - 1 if is_word(first.cells[-1]) else None
