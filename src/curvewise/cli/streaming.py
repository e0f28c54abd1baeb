"""Reduces a long file in one pass, holding only a few blocks of its rows at a time."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from curvewise._types import Indices
from curvewise.binning.arrays import MOST_KEPT
from curvewise.binning.digest import SAMPLE, Digest
from curvewise.cli.source import Selection, select
from curvewise.cli.tally import Tally
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.io.rows import Block
from curvewise.io.table import Table

_MOST_LISTED = 1000  # lines left out, for each reason
_FAN = 8  # digests merged at once
_AHEAD = 2  # blocks that may wait to be digested

Stretch = tuple[dict[str, Any], Indices]  # arguments of `Measurements.of`, and the rows' lines


class Pass:
    """One pass over a table whose columns are chosen by its `head`."""

    def __init__(self, head: Table, columns: dict[str, Any], options: dict[str, Any]) -> None:
        self.selection = select(head, **columns)
        _check_choice(self.selection, columns)
        self.tally = Tally(_MOST_LISTED)
        self.lines: dict[int, int] = {}  # by row from 0, for the rows that the digest samples
        self._options = options
        self._levels: list[list[Digest]] = [[] for _ in range(9)]  # merges of the one before

    def measurements(self, blocks: Iterable[Block], head: Table) -> Measurements:
        """`head` is a fresh copy, whose columns have not been parsed."""
        waiting: deque[Future[None]] = deque()
        with ThreadPoolExecutor(1) as pool:
            for arguments, lines in self._stretches(blocks, head):
                if lines.size == self.tally.rows <= MOST_KEPT:  # the file is wide, not long
                    self.lines = dict(enumerate(lines.tolist()))
                    return Measurements.of(**arguments, **self._options)
                start = self.tally.rows - lines.size
                waiting.append(pool.submit(self._add, arguments, lines, start))
                if len(waiting) > _AHEAD:
                    waiting.popleft().result()
            for each in waiting:
                each.result()
        return Digest.merged(self._in_order()).measurements()

    def _stretches(self, blocks: Iterable[Block], table: Table) -> Iterator[Stretch]:
        """All but the last have more than `MOST_KEPT` rows."""
        few: list[Stretch] = []
        for block in blocks:
            if not block.pieces:
                self.tally.skip(block.skipped)
                continue
            table = table.continued(block)
            selection = self.selection.of(table)
            selection.tally(self.tally)
            few.append((selection.arguments(), table.lines))
            if sum(lines.size for _, lines in few) > MOST_KEPT:
                yield _joined(few)
                few = []
        if few:
            yield _joined(few)

    def _add(self, arguments: dict[str, Any], lines: Indices, start: int) -> None:
        room = SAMPLE * lines.size // (start + lines.size) + 1
        digest = Digest.of(**arguments, **self._options, room=room)
        rows = _sampled([digest])
        self.lines |= zip((start + rows).tolist(), lines[rows].tolist(), strict=True)
        self._levels[0].append(digest)
        for level, above in pairwise(self._levels):
            if len(level) == _FAN:
                above.append(Digest.merged(level))
                level.clear()
        if len(self.lines) > 20 * SAMPLE and not self._levels[0]:
            self.lines = {row: self.lines[row] for row in _sampled(self._in_order()).tolist()}

    def _in_order(self) -> list[Digest]:
        return [digest for level in self._levels[::-1] for digest in level]


def _joined(stretches: list[Stretch]) -> Stretch:
    arguments, lines = zip(*stretches, strict=True)
    columns = [name for name, value in arguments[0].items() if isinstance(value, np.ndarray)]
    joined = {name: np.concatenate([each[name] for each in arguments]) for name in columns}
    return arguments[0] | joined, np.concatenate(lines)


def _sampled(digests: list[Digest]) -> Indices:
    """The rows that these consecutive digests keep."""
    rows, start = [np.zeros(0)], 0
    for digest in digests:
        rows.append(start + digest.sampled_rows())
        start += digest.length
    return np.concatenate(rows).astype(np.intp)


def _check_choice(selection: Selection, columns: dict[str, Any]) -> None:
    """A column that is empty so far might have been chosen, had its values been seen."""
    table = selection.table
    for axis in (axis for axis in "xy" if not columns[axis] and not table.named(axis)):
        for place in range(selection.places[axis]):
            if place not in selection.places.values() and not table.sample(place):
                raise InputError(
                    f"{table.source}: {table.names[place]} is empty in the first {len(table):,} "
                    f"rows, so {axis} is in doubt. Choose with -x and -y."
                )


@contextmanager
def progress(name: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Gives the function that advances a bar, which only a terminal shows."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"Reading {escape(name)}", total=total)
        yield lambda amount: bar.advance(task, amount)
