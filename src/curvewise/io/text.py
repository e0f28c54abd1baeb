"""The rows of a text file. Its head and tail are split line by line, and the rest in bulk."""

import re
from collections import Counter
from itertools import groupby, pairwise

import numpy as np

from curvewise._types import Indices
from curvewise.exceptions import InputError
from curvewise.io.cells import Decimal, is_value
from curvewise.io.limits import check_limit
from curvewise.io.lines import WIDE, find_separator, split
from curvewise.io.rows import Row

_ENCODINGS = ["ascii", "utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]  # the likelier first
_EDGE = 200  # lines at each end, where titles and footers are expected
SEAM = 25  # the same, where one part of a streamed file meets the next
_CHUNK = 20_000  # lines parsed at once
_FEW = 2_000  # fewer lines than this do not repay Arrow's import
_PADDING = b"\0\x1a"  # left by fixed-width exports, and at the end of DOS files


class Text:
    """A file's lines, by their places from 0. Or some whole lines that follow the text `before`."""

    def __init__(self, content: bytes, before: "Text | None" = None) -> None:
        self._first: int = before._first + before._lengths.size if before else 1
        self._bytes = _decoded(content)
        ends = np.frombuffer(self._bytes, np.uint8) == ord("\n")
        check_limit("lines", int(np.count_nonzero(ends)))
        self._starts: Indices = np.append(0, ends.nonzero()[0] + 1)
        self._lengths: Indices = np.diff(self._starts)
        check_limit("bytes in a line", int(self._lengths.max()))
        filled = (self._lengths > 1).nonzero()[0]
        step = filled.size // (SEAM if before else _EDGE) + 1
        self._sample = [self._lines(i, i + 1)[0] for i in filled[::step].tolist()]
        self.separator: str = before.separator if before else find_separator(self._sample)
        self.likely: Decimal | None = "," if self.separator == ";" else None

    def rows(self, *, last: bool = True) -> list[Row]:
        """Unless this is the `last` of the file, no footer is expected."""
        count = self._lengths.size
        head, tail = _EDGE if self._first == 1 else SEAM, count - (_EDGE if last else SEAM)
        if count < _FEW or self.separator == WIDE:
            return self._split(0, count)
        from concurrent.futures import ThreadPoolExecutor

        widths = Counter(row.written for row in split(self._sample, 1, self.separator))
        width = max(widths, key=widths.__getitem__, default=1)
        check_limit("columns", width)
        check_limit("cells", width * count)
        spans = pairwise([*range(head, tail, _CHUNK), tail])
        with ThreadPoolExecutor(4) as pool:
            middle = [
                part
                for parts in pool.map(lambda s: self._parts(s[0], s[1], width), spans)
                for part in parts
            ]
        rows: list[Row] = []
        parts = [range(head), *middle, range(tail, count)]
        for _, group in groupby(parts, type):
            same = list(group)
            if left := [part for part in same if isinstance(part, range)]:
                rows += self._split(left[0].start, left[-1].stop)
            rows += [part for part in same if isinstance(part, Row)]
        return rows

    def _parts(self, start: int, stop: int, width: int) -> list[Row | range]:
        """Rows in bulk, and the ranges of lines that need a closer look."""
        if row := self._in_bulk(start, stop, width):
            return [row]
        if stop - start <= _CHUNK // 40:
            return [range(start, stop)]
        cuts = np.linspace(start, stop, 8).astype(int).tolist()
        return [part for span in pairwise(cuts) for part in self._parts(*span, width)]

    def _in_bulk(self, start: int, stop: int, width: int) -> Row | None:
        """These lines at once, if all are surely data: no comment, and values in every row."""
        from curvewise.io.bulk import parse

        text = self._bytes[self._starts[start] : self._starts[stop]]
        lines = start + self._first + (self._lengths[start:stop] > 1).nonzero()[0]
        marked = any(mark in text for mark in (b"#", b"%", b"!", b"/"))
        if not lines.size or (
            marked and re.search(rb"\n[ \t]*(?:#(?!N/A)|[%!/])|\s#\s", b"\n" + text)
        ):
            return None
        row = parse(text, lines, self.separator, width)
        return row if row and _holds_data(row, self.likely or ".") else None

    def _lines(self, start: int, stop: int) -> list[str]:
        return self._bytes[self._starts[start] : self._starts[stop] - 1].decode().split("\n")

    def _split(self, start: int, stop: int) -> list[Row]:
        return list(split(self._lines(start, stop), start + self._first, self.separator))


def _holds_data(row: Row, decimal: Decimal) -> bool:
    """Whether some column has only numbers, or only values, and no row is empty."""
    if row.bulk is None:
        return False
    places = [place for place, cell in enumerate(row.cells) if is_value(cell)]
    columns = [row.bulk.numbers(place, decimal) for place in places]
    empty = [np.isnan(numbers) for numbers in columns if numbers is not None]
    if empty and not np.logical_and.reduce(empty).any():
        return True
    return any(all(map(is_value, row.bulk.cells(place))) for place in places)


def _decoded(content: bytes) -> bytes:
    """UTF-8, with a line feed after every line."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=np.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    text = "\0" if match is None else str(match)
    if match is None or len(re.findall("[\1-\10\16-\31]", text[:4000])) > 4:
        raise InputError("this is not a text, Excel or Parquet file. Save the table as CSV.")
    plain = content if match.encoding == "ascii" else text.lstrip("\ufeff").encode()
    if any(code in plain for code in _PADDING):
        plain = plain.translate(None, _PADDING)
    if b"\r" in plain:
        plain = _with_line_feeds(plain)
    return _without_certificate(plain if plain.endswith(b"\n") else plain + b"\n")


def _with_line_feeds(text: bytes) -> bytes:
    codes = np.frombuffer(text, np.uint8)
    following = codes[1:][codes[:-1] == ord("\r")]
    if (following == ord("\n")).all():
        return text.translate(None, b"\r")  # much the faster
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _without_certificate(text: bytes) -> bytes:
    """One of NIST's reference files is emptied up to its last 'Data:'."""
    if not text[:100].lstrip().startswith(b"NIST/ITL StRD"):
        return text
    above, found, below = text.rpartition(b"\nData:")
    return b"\n" * (above + found).count(b"\n") + below
