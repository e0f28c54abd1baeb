"""The summary's rows, regrouped for a page."""

import re
from dataclasses import dataclass, field
from itertools import groupby

from curvewise.views.summary import Row


@dataclass(frozen=True)
class Finding:
    label: str
    parts: list[str | list[list[str]]] = field(default_factory=list)  # sentences and tables


def findings(rows: list[Row]) -> list[Finding]:
    """A row with no label continues the one before. The formula has a section of its own."""
    blocks: list[tuple[str, list[str]]] = []
    for label, text in rows:
        if label or not blocks:
            blocks.append((label, []))
        blocks[-1][1].append(text)
    return [Finding(label, _parts(lines)) for label, lines in blocks if label != "Formula"]


def _parts(lines: list[str]) -> list[str | list[list[str]]]:
    parts: list[str | list[list[str]]] = []
    for aligned, run in groupby(lines, lambda line: len(lines) > 1 and "  " in line):
        together = list(run)
        parts += [_cells(together)] if aligned else together
    return parts


def _cells(lines: list[str]) -> list[list[str]]:
    """Cuts aligned text wherever every line has two blanks.

    >>> _cells(["name  n", "a  b  10"])
    [['name', 'n'], ['a  b', '10']]
    """
    width = max(map(len, lines))
    columns = zip(*(line.ljust(width) for line in lines), strict=True)
    ink = "".join("x" if "".join(column).strip() else " " for column in columns)
    spans = [match.span() for match in re.finditer("x+(?: x+)*", ink)]
    return [[line[start:stop].strip() for start, stop in spans] for line in lines]
