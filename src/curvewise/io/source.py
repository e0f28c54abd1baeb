"""A file as the source of a fit's rows: read whole, or if it is long, in one pass."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from curvewise._progress import tracked
from curvewise.binning.fold import (
    MOST_KEPT,
    Binning,
    Chunk,
    InMemory,
    Options,
    Source,
    finished,
    fold,
    pooled,
)
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.io import stream
from curvewise.io.limits import LIMITS, TooLarge, check_limit
from curvewise.io.reading import block_in, check_options, name_of, named, read_table
from curvewise.io.rows import Block
from curvewise.io.selection import Selection, Tally, select
from curvewise.io.table import Table

HELD = {"bytes": 1 << 26, "cells": 1 << 23}  # the most that is read whole only to be binned
_MOST_LISTED = 1000  # lines left out of a stream, for each reason

# A stream's first rows, and a way to all of them with at least the columns in the places given.
Stream = tuple[Block, Callable[[list[int]], Iterable[Block]]]


class FileSource(Source):
    """Once it has been read, `selection` and `tally` say what was taken from it."""

    selection: Selection
    tally: Tally

    def __init__(self, file: str, reading: dict[str, Any], columns: dict[str, Any]) -> None:
        """The arguments of `read_table`, and those of `select`."""
        check_options(reading.get("decimal"), reading.get("dates"), reading.get("table"))
        self._file, self._reading, self._columns = file, reading, columns

    @property
    def needs_every_row(self) -> bool:
        return self._columns.get("sigma_x") is not None or len(self._columns["x"]) > 1

    def measurements(self, options: Options, binning: Binning) -> Measurements:
        file, piped = self._file, self._file == "-"
        if binning == "refused" or isinstance(self._reading.get("table"), int):
            try:
                return self._whole(read_table(file, **self._reading), options, binning)
            except TooLarge as error:
                raise TooLarge(
                    f"{error} With {self._need(binning)}, a file cannot be read in parts."
                ) from None
        if self._reading.get("sheet") is not None or (piped and not sys.stdin):
            return self._whole(read_table(file, **self._reading), options, binning)
        with nullcontext(sys.stdin.buffer) if piped else open(file, "rb") as source:
            found = self._opened(source, 0 if piped else os.fstat(source.fileno()).st_size, binning)
            if isinstance(found, Table):
                return self._whole(found, options, binning)
            return self._streamed(*found, options)

    def _need(self, binning: Binning) -> str:
        if self._columns.get("sigma_x") is not None:
            return "--sigma-x"
        if binning == "refused":
            return "several inputs" if self.needs_every_row else "--quantile"
        return "a numbered --table"

    def _whole(self, table: Table, options: Options, binning: Binning) -> Measurements:
        self.selection = select(table, **self._columns)
        self.tally = self.selection.tally(Tally())
        return InMemory(self.selection.arguments()).measurements(options, binning)

    def _streamed(
        self, head: Block, blocks: Callable[[list[int]], Iterable[Block]], options: Options
    ) -> Measurements:
        self.selection, self.tally = select(self._table(head), **self._columns), Tally(_MOST_LISTED)
        self._check_choice()
        arguments = self.selection.arguments()
        names = [name for name, value in arguments.items() if isinstance(value, np.ndarray)]
        options = options | {k: v for k, v in arguments.items() if k not in names}

        def chunks(table: Table) -> Iterator[Chunk]:
            for block in blocks(list(self.selection.used().values())):
                if not block.pieces:
                    self.tally.skip(block.skipped)
                    continue
                selection = self.selection.of(table := table.continued(block))
                selection.tally(self.tally)
                yield Chunk({k: v for k, v in selection.arguments().items() if k in names})

        return finished(fold(pooled(chunks(self._table(head))), options, threads=1), options)

    def _opened(self, source: BinaryIO, size: int, binning: Binning) -> Table | Stream:
        """`size` is 0 for a pipe. Its parts are held until it ends, or proves too long."""
        parts = iter(lambda: source.read(stream.PART), b"")
        held = deque([next(parts, b"")])
        if b"\0" not in held[0][:4096]:  # as there is in a spreadsheet, Parquet and UTF-16
            if _is_long(held, parts, size, binning):
                every = chain((held.popleft() for _ in range(len(held))), parts)
                counted = tracked(every, f"Reading {name_of(self._file)}", size or None, len)
                blocks = self._named(stream.text_blocks(counted, self._reading.get("table")))
                return (head := next(blocks)), lambda places: chain([head], blocks)
        elif size and held[0].startswith(b"PAR1") and (found := self._parquet(size, binning)):
            return found
        if size:
            held.clear()
            return read_table(self._file, **self._reading)
        with named(self._file):
            for part in parts:
                held.append(part)
                check_limit("bytes", sum(map(len, held)))
            content = b"".join(held.popleft() for _ in range(len(held)))
            return self._table(block_in(content, None, self._reading.get("table")))

    def _parquet(self, size: int, binning: Binning) -> Stream | None:
        """None if the file is to be read whole."""
        from curvewise.io.parquet import Parquet

        with named(self._file):
            file = Parquet(self._file)
            sizes = file.sizes | {"bytes": size, "lines": file.rows}
            long = binning == "wanted" and file.rows > MOST_KEPT and sizes["cells"] > HELD["cells"]
            if not long and all(count <= LIMITS[what] for what, count in sizes.items()):
                return None
            return file.head(), lambda places: tracked(
                self._named(file.blocks(places)),
                f"Reading {name_of(self._file)}",
                file.rows,
                lambda block: block.pieces[0].lines.size,
            )

    def _check_choice(self) -> None:
        """A column that is empty so far might have been chosen, had its values been seen."""
        table, places = self.selection.table, self.selection.places
        for axis in (axis for axis in "xy" if not self._columns[axis] and not table.named(axis)):
            for place in range(places[axis]):
                if place not in places.values() and not table.sample(place):
                    raise InputError(
                        f"{table.source}: {table.names[place]} is empty in the first "
                        f"{len(table):,} rows, so {axis} is in doubt. Choose with -x and -y."
                    )

    def _table(self, block: Block) -> Table:
        decimal, dates = self._reading.get("decimal"), self._reading.get("dates")
        return Table(block, name_of(self._file), decimal, dates)

    def _named(self, blocks: Iterator[Block]) -> Iterator[Block]:
        with named(self._file):
            yield from blocks


def _is_long(held: deque[bytes], parts: Iterator[bytes], size: int, binning: Binning) -> bool:
    """Reads on into `held` for as long as that is in doubt."""
    most = HELD["bytes"] if binning == "wanted" else LIMITS["bytes"]
    if size and (size > most or binning == "wanted" or size < LIMITS["lines"]):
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


def _count_lines(part: bytes) -> int:
    return part.count(b"\n") or part.count(b"\r")
