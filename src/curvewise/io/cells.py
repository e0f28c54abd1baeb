"""What the text of a cell means: a number, a date, a missing value or a word."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from curvewise._types import Array
from curvewise.io.dates import is_date, is_time

Decimal = Literal[".", ","]

MARKS: tuple[Decimal, Decimal] = (".", ",")
MISSING = frozenset(
    {"", "na", "n/a", "nan", "-nan", "nat", "<na>", "null", "none", "?"}
    | {"-", "--", "---", "\u2013", "\u2014"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
_SPACES = " '\u2019\u00a0\u2009\u202f"  # marks between thousands that are never a decimal mark


def _number(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+"
    fraction = r"\.\d*" if decimal == "." else r",\d+"  # "3," is a number and a separator
    digits = rf"(?:\d+|{grouped})(?:{fraction})?|[{decimal}]\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:[ed][-+−]?\d+)?|inf|infinity)", re.I | re.A)


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_COMMON = dict.fromkeys(_SPACES) | {"−": "-", "d": "e", "D": "e"}
_PLAIN = {
    ".": str.maketrans(_COMMON | {",": None}),
    ",": str.maketrans(_COMMON | {".": None, ",": "."}),
}


def is_number(cell: str) -> bool:
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell) or is_time(cell)


def is_word(cell: str) -> bool:
    return not is_value(cell) and not is_missing(cell)


def first_misfit(cells: Sequence[str], decimal: Decimal) -> int | None:
    """The place of the first cell that is neither missing nor a number with this decimal mark."""
    match = _NUMBER[decimal].fullmatch
    return next(
        (i for i, cell in enumerate(cells) if not match(cell) and not is_missing(cell)), None
    )


def to_numbers(cells: Sequence[str], decimal: Decimal) -> Array:
    table = _PLAIN[decimal]
    return np.array(
        [np.nan if is_missing(cell) else float(cell.translate(table)) for cell in cells]
    )
