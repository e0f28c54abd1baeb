"""Counts the rows that were read, and lists those left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from curvewise._types import Indices


class Tally:
    def __init__(self, most: int | None = None) -> None:
        """Up to `most` lines are listed for each reason, and the rest only counted."""
        self.rows = self.first = self.last = 0
        self._most = most
        self._skipped: dict[str, list[int]] = {}
        self._missing: dict[str, list[int]] = {}
        self._counts: Counter[str] = Counter()

    def read(self, lines: Indices) -> None:
        self.rows += lines.size
        self.first, self.last = self.first or int(lines[0]), int(lines[-1])

    def skip(self, reasons: Mapping[str, Sequence[int]]) -> None:
        """Lines that are not rows of the table."""
        for reason, lines in reasons.items():
            self._add(self._skipped, reason, np.array(lines, np.intp))

    def miss(self, reason: str, lines: Indices) -> None:
        """Rows that lack a value."""
        self._add(self._missing, reason, lines)

    def skipped_lines(self) -> tuple[int, ...]:
        return tuple(sorted(line for lines in self._skipped.values() for line in lines))

    def left_out(self) -> list[dict[str, Any]]:
        return [
            {"reason": reason, "lines": lines}
            | ({"more": more} if (more := self._counts[reason] - len(lines)) else {})
            for reason, lines in (self._skipped | self._missing).items()
            if lines
        ]

    def _add(self, reasons: dict[str, list[int]], reason: str, lines: Indices) -> None:
        listed = reasons.setdefault(reason, [])
        listed += lines[: self._most and self._most - len(listed)].tolist()
        self._counts[reason] += lines.size
