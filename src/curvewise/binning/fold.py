"""The one fold over consecutive chunks of rows, whether they come from memory, a file or Dask."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any, Literal

import numpy as np

from curvewise.binning.digest import SAMPLE, Digest
from curvewise.data.arrays import unwrapped
from curvewise.data.inputs import columns_of
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError, RowError

Options = dict[str, Any]  # the arguments of `Measurements.of` that are not columns
Binning = Literal["wanted", "allowed", "refused"]

MOST_KEPT = 200_000  # with more rows than this, a fit keeps only a sample
_LONGEST = 1 << 20  # rows digested at once
_FAN = 8  # digests merged at once
_AHEAD = 2  # chunks that may wait to be digested
_THREADS, _MOST_EACH = 2, 5  # for columns in memory; and each one's chunks, short of the longest


@dataclass(frozen=True)
class Chunk:
    columns: dict[str, Any]

    @property
    def length(self) -> int:
        return len(self.columns["y"])

    def cut(self, count: int) -> Iterator["Chunk"]:
        for start, stop in pairwise(self.length * j // count for j in range(count + 1)):
            yield Chunk({name: rows_of(each, start, stop) for name, each in self.columns.items()})


Part = Chunk | Digest | InputError  # an error stands in for the rows that caused it


def fold(
    parts: Iterable[Part], options: Options, total: int = 0, threads: int = 0
) -> Chunk | Digest:
    """The parts as one digest; or a lone chunk as it is, if it is short enough to keep. Only a few
    are held at a time. Knowing the `total` of their rows spares sampling the first ones densely.
    With `threads`, parts are digested while the next are being read."""
    parts = iter(parts)
    first = list(islice(parts, 1)) or [Chunk({"x": [], "y": []})]
    if isinstance(first[0], Chunk) and first[0].length <= MOST_KEPT:
        first += islice(parts, 1)
        if len(first) == 1:
            return first[0]
    levels: list[list[Digest]] = [[] for _ in range(9)]  # each holds merges of the one before
    for digest in _digests(chain((first.pop(0) for _ in first[:]), parts), options, total, threads):
        for level, above in pairwise(levels):
            if len(level) == _FAN:
                above.append(Digest.merged(level))
                level.clear()
        levels[0].append(digest)
    return Digest.merged([digest for level in levels[::-1] for digest in level])


def pooled(parts: Iterable[Part]) -> Iterator[Part]:
    """With chunks of NumPy columns joined until they are too long to keep, and cut if very long."""
    held: list[Chunk] = []
    for part in chain(parts, [None]):
        if isinstance(part, Chunk):
            held += [part] * bool(part.length)
            if sum(chunk.length for chunk in held) <= MOST_KEPT:
                continue
        if held:
            joined = _joined(held)
            yield from joined.cut(joined.length // _LONGEST + 1)
            held = []
        if isinstance(part, Digest | InputError):
            yield part


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    return Chunk(
        {k: np.concatenate([each.columns[k] for each in chunks]) for k in chunks[0].columns}
    )


def finished(part: Part, options: Options) -> Measurements:
    if isinstance(part, InputError):
        raise part
    if isinstance(part, Chunk):
        return Measurements.of(**part.columns, **options)
    return part.measurements()


def _digests(parts: Iterable[Part], options: Options, total: int, threads: int) -> Iterator[Digest]:
    def digest(part: Part, start: int) -> Digest:
        try:
            if isinstance(part, InputError):
                raise part
            if isinstance(part, Digest):
                return part
            room = SAMPLE * part.length // max(total, start + part.length) + 1
            return Digest.of(**part.columns, **options, room=room)
        except RowError as error:
            raise RowError(error.problem, start + error.row) from None

    start, waiting = 0, deque[Callable[[], Digest]]()
    with ThreadPoolExecutor(threads or 1) as pool:
        for part in parts:
            task = partial(digest, part, start)
            waiting.append(pool.submit(task).result if threads else task)
            start += length_of(part)
            if len(waiting) > _AHEAD * threads:
                yield waiting.popleft()()
        yield from (each() for each in waiting)


def length_of(part: Part) -> int:
    return 0 if isinstance(part, InputError) else part.length


def rows_of(column: Any, start: int, stop: int) -> Any:
    return getattr(column, "iloc", column)[start:stop]


class Source(ABC):
    """Where a fit's rows come from."""

    @property
    @abstractmethod
    def needs_every_row(self) -> bool:
        """Whether there are several inputs or errors in x, which bins cannot stand for."""

    @abstractmethod
    def measurements(self, options: Options, binning: Binning) -> Measurements:
        """Where binning is only allowed, it is for rows that could not all be held."""


@dataclass(frozen=True)
class InMemory(Source):
    arguments: dict[str, Any]  # of `Measurements.of`

    @property
    def needs_every_row(self) -> bool:
        x = unwrapped(self.arguments["x"])[1]
        several = _length(x) > MOST_KEPT and columns_of(rows_of(x, 0, 9))
        return self.arguments.get("sigma_x") is not None or bool(several)

    def measurements(self, options: Options, binning: Binning) -> Measurements:
        """Columns that do not match are left whole, to be refused as short ones would be."""
        options, columns = options | self.arguments, {}
        for axis in "xy":
            name, columns[axis] = unwrapped(options.pop(axis))
            options |= {f"{axis}_name": name} if name else {}
        if binning != "wanted" or (n := _length(columns["y"])) <= MOST_KEPT:
            return Measurements.of(**columns, **options)
        for name in ("sigma", "groups", "lines"):
            columns |= {name: options.pop(name)} if _length(options.get(name)) else {}
        if {*map(_length, columns.values())} != {n}:
            return Measurements.of(**columns, **options)
        count = _THREADS * max(n // _LONGEST, min(n // MOST_KEPT, _MOST_EACH))
        return finished(fold(Chunk(columns).cut(count), options, n, _THREADS), options)


def _length(column: Any) -> int:
    try:
        return 0 if isinstance(column, str | dict) else len(column)
    except TypeError:
        return 0
