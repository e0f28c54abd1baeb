"""Labelled sections of sentences and tables, and how a terminal shows them on one screen."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

TextTable = list[list[str]]  # a table, by rows
_Line = tuple[str, str]  # a label, which only a section's first line has, and text

LABEL, WIDTH = 12, 80
_HEIGHT = 23  # which leaves a line for the prompt
_LONGEST_NAME = 24
# What may be cut, least useful first, and how many of its lines must stay.
_CUTS = [("Residuals", 0), ("Experiments", 5), ("Inputs", 6), ("Weights", 6)]
_CUTS += [("Formula", 1), ("Formula", 0)]


class Section(NamedTuple):
    label: str
    parts: Sequence[str | TextTable]


def as_text(sections: Iterable[Section], said: Iterable[Section] = ()) -> str:
    """The sections, without any line that was `said` already. If they overflow the screen, a last
    line names what was cut. Nothing about the file, outliers or doubts ever is."""
    known = _lines(said)
    lines = [line for line in _lines(sections) if line not in known]
    cut: list[str] = []
    for label, least in _CUTS:
        while len(_wrapped(lines, cut)) > _HEIGHT and len(block := _block(lines, label)) > least:
            del lines[block[-1] if least else block.start : block.stop]
            cut += [label] * (label not in cut and label != "Residuals")
    return "\n".join(_wrapped(lines, cut))


def aligned(table: TextTable, justify: Callable[[str, int], str] = str.ljust) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(justify, row, widths)).rstrip() for row in table]


def short(name: str) -> str:
    """A user's label on one line, with no control characters, and cut in the middle if long."""
    text = _printable(name)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 11]}...{text[-8:]}"


def some(items: Sequence[int | str], most: int = 10, total: int | None = None) -> str:
    """A list for reading, cut short if it is long. `items` may be only the first of a `total`."""
    more = (total or len(items)) - len(items[:most])
    return ", ".join(map(str, items[:most])) + f" and {more} more" * (more > 0)


def _printable(text: str) -> str:
    """With no line breaks, and nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _lines(sections: Iterable[Section]) -> list[_Line]:
    lines = []
    for label, parts in sections:
        texts = [t for part in parts for t in ([part] if isinstance(part, str) else aligned(part))]
        lines += [("" if j else label, text) for j, text in enumerate(texts)]
    return lines


def _block(lines: list[_Line], label: str) -> range:
    """The indices of the line with this label, and of the unlabelled ones under it."""
    end = len(lines)
    start = next((j for j in range(end) if lines[j][0] == label), end)
    return range(start, next((j for j in range(start + 1, end) if lines[j][0]), end))


def _wrapped(lines: list[_Line], cut: list[str]) -> list[str]:
    note = [("Cut short", f"{', '.join(cut).lower()}: the report has the rest")] if cut else []
    return [
        piece
        for label, text in lines + note
        for piece in textwrap.wrap(
            _printable(text),
            WIDTH,
            initial_indent=f"{label:{LABEL}}",
            subsequent_indent=" " * LABEL,
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]
