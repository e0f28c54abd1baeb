"""Labelled rows as plain text that fits one screen."""

import textwrap

Row = tuple[str, str]

LABEL, WIDTH = 12, 80
_HEIGHT = 23  # which leaves a line for the prompt
# What may be cut, least useful first, and how many of its rows must stay.
_CUTS = [("Residuals", 0), ("Experiments", 5), ("Inputs", 6), ("Weights", 6)]
_CUTS += [("Formula", 1), ("Formula", 0)]


def as_text(rows: list[Row]) -> str:
    """A last row names what was cut. Nothing about the file, outliers or doubts ever is."""
    cut: list[str] = []
    for label, least in _CUTS:
        while len(_lines(rows + _note(cut))) > _HEIGHT:
            block = _block(rows, label)
            gone = block[least:] if least == 0 else block[least:][-1:]
            if not gone:
                break
            rows = [row for j, row in enumerate(rows) if j not in gone]
            cut += [label] * (label not in cut and label != "Residuals")
    return "\n".join(_lines(rows + _note(cut)))


def printable(text: str) -> str:
    """With no line breaks, and nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _block(rows: list[Row], label: str) -> range:
    """The places of the row with this label, and of the unlabelled ones under it."""
    start = next((j for j, row in enumerate(rows) if row[0] == label), len(rows))
    return range(start, next((j for j in range(start + 1, len(rows)) if rows[j][0]), len(rows)))


def _note(cut: list[str]) -> list[Row]:
    names = ", ".join(label.lower() for label in cut)
    return [("Cut short", f"{names}: the report has the rest")] if cut else []


def _lines(rows: list[Row]) -> list[str]:
    return [
        line
        for label, text in rows
        for line in textwrap.wrap(
            printable(text),
            WIDTH,
            initial_indent=f"{label:{LABEL}}",
            subsequent_indent=" " * LABEL,
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]
