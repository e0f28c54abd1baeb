"""From a file's name to the measurements in it, and an account of where they came from."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

from curvewise.binning.arrays import MOST_KEPT, reduced
from curvewise.cli.source import select
from curvewise.cli.streaming import Pass, progress
from curvewise.data.measurements import Measurements
from curvewise.io import stream
from curvewise.io.limits import LIMITS, TooLarge, check_limit
from curvewise.io.reading import block_in, check_options, name_of, named, read_table
from curvewise.io.rows import Block
from curvewise.io.table import Table
from curvewise.views.summary import Row

HELD = {"bytes": 1 << 26, "cells": 1 << 23}  # the most that is read whole only to be reduced


@dataclass(frozen=True)
class Gathered:
    data: Measurements
    rows: list[Row]  # for the summary
    facts: dict[str, Any]  # for JSON
    table: Table | None = None  # of a stream, only the head, with `lines` for the sampled rows


def gather(
    file: str,
    reading: dict[str, Any],
    columns: dict[str, Any],
    options: dict[str, Any],
    *,
    reduce: bool,
) -> Gathered:
    """The arguments of `read_table`, `select` and `Measurements.of`. With `reduce`, long columns
    are best reduced to bins. Without it, they are reduced only if the file is too long to hold."""
    request = _Request(file, reading, columns, options, reduce)
    check_options(reading.get("decimal"), reading.get("dates"), reading.get("table"))
    if need := request.need_of_whole():
        try:
            return request.whole(read_table(file, **reading))
        except TooLarge as error:
            raise TooLarge(f"{error} With {need}, a file cannot be read in parts.") from None
    if reading.get("sheet") is not None or (file == "-" and not sys.stdin):
        return request.whole(read_table(file, **reading))
    with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as source:
        return request.from_stream(source, 0 if file == "-" else os.fstat(source.fileno()).st_size)


@dataclass(frozen=True)
class _Request:
    file: str
    reading: dict[str, Any]
    columns: dict[str, Any]
    options: dict[str, Any]
    reduce: bool

    def need_of_whole(self) -> str | None:
        needs = {
            "--sigma-x": self.columns.get("sigma_x") is not None,
            "several inputs": len(self.columns["x"]) > 1,
            "a numbered --table": isinstance(self.reading.get("table"), int),
        }
        return next((name for name, given in needs.items() if given), None)

    def whole(self, table: Table) -> Gathered:
        selection = select(table, **self.columns)
        data = (reduced if self.reduce else Measurements.of)(
            **selection.arguments(), **self.options
        )
        tally = selection.tally()
        return Gathered(data, selection.rows(tally), selection.facts(tally), table)

    def from_stream(self, source: BinaryIO, size: int) -> Gathered:
        """`size` is 0 for a pipe. Its parts are held until it ends, or proves too long."""
        parts = iter(lambda: source.read(stream.PART), b"")
        held = deque([next(parts, b"")])
        if b"\0" not in held[0][:4096]:  # as there is in a spreadsheet, Parquet and UTF-16
            if self._is_long(held, parts, size):
                return self._from_text(
                    chain((held.popleft() for _ in range(len(held))), parts), size
                )
        elif size and held[0].startswith(b"PAR1") and (found := self._from_parquet(size)):
            return found
        if size:
            held.clear()
            return self.whole(read_table(self.file, **self.reading))
        with named(self.file):
            for part in parts:
                held.append(part)
                check_limit("bytes", sum(map(len, held)))
            content = b"".join(held.popleft() for _ in range(len(held)))
            table = self._table(block_in(content, None, self.reading.get("table")))
        return self.whole(table)

    def _is_long(self, held: deque[bytes], parts: Iterator[bytes], size: int) -> bool:
        """Reads on into `held` for as long as that is in doubt."""
        most = HELD["bytes"] if self.reduce else LIMITS["bytes"]
        if size and (size > most or self.reduce or size < LIMITS["lines"]):
            return size > most
        lines = _count_lines(held[0])
        if size * lines > 2 * LIMITS["lines"] * len(held[0]):
            return True
        for part in parts:
            held.append(part)
            lines += _count_lines(part)
            if sum(map(len, held)) > most or lines > LIMITS["lines"]:
                return True
        return False

    def _from_text(self, parts: Iterable[bytes], size: int) -> Gathered:
        with progress(name_of(self.file), size or None) as advance:
            counted = _counted(parts, len, advance)
            blocks = self._named(stream.text_blocks(counted, self.reading.get("table")))
            head = next(blocks)
            return self._streamed(head, lambda places: chain([head], blocks))

    def _from_parquet(self, size: int) -> Gathered | None:
        """None if the file is to be read whole."""
        from curvewise.io.parquet import Parquet

        with named(self.file):
            file = Parquet(self.file)
            sizes = file.sizes | {"bytes": size}
            long = self.reduce and file.rows > MOST_KEPT and sizes["cells"] > HELD["cells"]
            long = long or file.rows > LIMITS["lines"]
            if not long and all(count <= LIMITS[what] for what, count in sizes.items()):
                return None
            head = file.head()
        with progress(name_of(self.file), file.rows) as advance:
            return self._streamed(
                head,
                lambda places: _counted(
                    self._named(file.blocks(places)), lambda b: b.pieces[0].lines.size, advance
                ),
            )

    def _streamed(self, head: Block, blocks: Callable[[list[int]], Iterable[Block]]) -> Gathered:
        """`blocks` gives all the rows, and at least the columns in the places it is told."""
        run = Pass(self._table(head), self.columns, self.options)
        selection = run.selection
        data = run.measurements(blocks(list(selection.used().values())), self._table(head))
        table: Any = copy(selection.table)
        table.lines = run.lines
        return Gathered(data, selection.rows(run.tally), selection.facts(run.tally), table)

    def _table(self, block: Block) -> Table:
        decimal, dates = self.reading.get("decimal"), self.reading.get("dates")
        return Table(block, name_of(self.file), decimal, dates)

    def _named(self, blocks: Iterator[Block]) -> Iterator[Block]:
        with named(self.file):
            yield from blocks


def _count_lines(part: bytes) -> int:
    return part.count(b"\n") or part.count(b"\r")


def _counted(
    items: Iterable[Any], size: Callable[[Any], int], advance: Callable[[int], None]
) -> Iterator[Any]:
    for item in items:
        yield item
        advance(size(item))
