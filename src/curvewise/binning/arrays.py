"""Reduces long columns that are in memory, a stretch at a time."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from curvewise.binning.digest import SAMPLE, Digest
from curvewise.data.inputs import columns_of
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError

MOST_KEPT = 200_000  # with more rows than this, a fit keeps only a sample
_THREADS = 2


def reduced(x: Any, y: Any, **options: Any) -> Measurements:
    """As `Measurements.of`, which also serves for what is short, misshapen or cannot be reduced."""
    columns = {"x": x, "y": y} | {name: options.get(name) for name in ("sigma", "groups")}
    columns = {name: column for name, column in columns.items() if _length(column)}
    n = _length(x)
    alike = "y" in columns and all(_length(column) == n for column in columns.values())
    reducible = n > MOST_KEPT and alike and options.get("sigma_x") is None
    if reducible and not columns_of(stretch_of(x, 0, 9)):
        count = max(n >> 20, min(n // 200_000, 5)) * _THREADS  # few, yet small beside the input
        edges = [n * j // count for j in range(count + 1)]

        def digest(start: int, stop: int) -> Digest:
            stretch = {name: stretch_of(column, start, stop) for name, column in columns.items()}
            return Digest.of(**options | stretch, room=SAMPLE * (stop - start) // n + 1)

        # A bad row is found again below, where its number is that of the whole column.
        with contextlib.suppress(InputError), ThreadPoolExecutor(_THREADS) as pool:
            return Digest.merged(list(pool.map(digest, edges, edges[1:]))).measurements()
    return Measurements.of(x, y, **options)


def _length(column: Any) -> int:
    try:
        return 0 if isinstance(column, str | dict) else len(column)
    except TypeError:
        return 0


def stretch_of(column: Any, start: int, stop: int) -> Any:
    return getattr(column, "iloc", column)[start:stop]
