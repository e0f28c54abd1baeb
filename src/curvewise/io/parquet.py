"""The rows of a Parquet file, all at once or a batch at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from curvewise.exceptions import InputError
from curvewise.io.bulk import Bulk
from curvewise.io.limits import check_limit
from curvewise.io.rows import Block

BATCH = 1 << 19  # rows


def read_parquet(content: bytes) -> Block:
    file = Parquet(pa.BufferReader(content))
    for what, count in file.sizes.items():
        check_limit(what, count)
    return file.whole()


class Parquet:
    def __init__(self, source: Any) -> None:
        with _readable():
            about = parquet.read_metadata(source)
            check_limit("columns", about.num_columns)
            names = about.schema.names  # repeated text stays packed until it is asked for
            flat = [name for j, name in enumerate(names) if about.schema.column(j).path == name]
            self._file = parquet.ParquetFile(
                source, metadata=about, read_dictionary=flat, pre_buffer=False, buffer_size=1 << 20
            )
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        self.rows: int = about.num_rows
        self.sizes: dict[str, int] = {
            "cells": sum(g.column(j).num_values for g in groups for j in range(about.num_columns)),
            "bytes when unpacked": sum(group.total_byte_size for group in groups),
        }
        if not self.rows:
            raise InputError("there are no rows of numbers.")
        schema = self._file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._order = sorted(range(len(schema)), key=lambda j: schema.names[j] not in index)
        self._names: list[str] = [schema.names[j] for j in self._order]

    def whole(self) -> Block:
        with _readable():
            return self._block(self._file.read().select(self._order).columns, 0)

    def head(self) -> Block:
        """The first rows, with every column."""
        with _readable():
            batch = next(self._file.iter_batches(max(BATCH // len(self._names), 100)))
        return self._block(pa.table(batch).select(self._order).columns, 0)

    def blocks(self, places: Collection[int]) -> Iterator[Block]:
        """All the rows. Columns in other places are not read, and seem empty."""
        wanted, start = {self._names[place] for place in places}, 0
        twins = len(set(self._names)) < len(self._names)  # which a name cannot pick out
        with _readable():
            for batch in self._file.iter_batches(BATCH, columns=None if twins else sorted(wanted)):
                table, empty = pa.table(batch), pa.chunked_array([pa.nulls(len(batch))])
                columns = [
                    table[j if twins else name] if name in wanted else empty
                    for j, name in zip(self._order, self._names, strict=True)
                ]
                yield self._block(columns, start)
                start += len(batch)

    def _block(self, columns: list[Any], start: int) -> Block:
        names = ["" if name.startswith("__index_level_") else name for name in self._names]
        lines = np.arange(start + 1, start + len(columns[0]) + 1)
        return Block(names, [Bulk(columns, lines)], unit="row")


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this Parquet file cannot be read: {error}") from None
