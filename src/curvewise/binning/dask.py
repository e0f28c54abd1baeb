"""Reduces Dask's columns where they lie. The graph's shape depends on the partitions alone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from curvewise._types import Indices
from curvewise.binning.fold import (
    MOST_KEPT,
    Binning,
    Chunk,
    Options,
    Part,
    Source,
    finished,
    fold,
    length_of,
    pooled,
    rows_of,
)
from curvewise.data.arrays import check_indexes, name_of, plain
from curvewise.data.labels import as_labels
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError

_FAN = 8  # parts folded by one task


def is_dask(column: Any) -> bool:
    if isinstance(column, dict):
        return any(map(is_dask, column.values()))
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(column)


@dataclass(frozen=True)
class DaskSource(Source):
    columns: dict[str, Any]  # arguments of `Measurements.of`, of which at least one is Dask's

    @property
    def needs_every_row(self) -> bool:
        x = self.columns["x"]
        several = isinstance(x, dict) or (getattr(x, "ndim", 1) > 1 and x.shape[1] != 1)
        return several or self.columns.get("sigma_x") is not None

    def measurements(self, options: Options, binning: Binning) -> Measurements:
        columns = {name: column for name, column in self.columns.items() if column is not None}
        constants = {name: column for name, column in columns.items() if _is_number(column)}
        lazy = [each for name, each in columns.items() if is_dask(each) and name not in constants]
        divisible = all(hasattr(each, "to_delayed") for each in lazy)
        if binning == "refused" or constants.keys() - {"sigma"} or not divisible:
            return _gathered(columns, options)
        return _by_partitions(columns, constants, options)


class _Ragged(InputError):
    """The columns are not partitioned alike."""


def _by_partitions(
    columns: dict[str, Any], constants: dict[str, Any], options: Options
) -> Measurements:
    options = options | _compute(constants) | _names(columns["x"], columns["y"])
    columns = {name: column for name, column in columns.items() if name not in constants}
    parts = {name: _partitions(column, name) for name, column in columns.items() if is_dask(column)}
    if not parts:
        return Measurements.of(**columns, **options)
    unknown = any(np.isnan(_known_lengths(columns[name])).any() for name in parts)
    if unknown and parts.keys() == columns.keys() and len(set(map(len, parts.values()))) == 1:
        leaves = [dict(zip(parts, each, strict=True)) for each in zip(*parts.values(), strict=True)]
        found = _reduced(leaves, options)
        if not isinstance(found, _Ragged):
            return finished(found, options)
    return finished(_reduced(_aligned(columns, parts), options), options)


def _compute(graph: Any) -> Any:
    return sys.modules["dask"].compute(graph)[0]


def _task(function: Any, *arguments: Any) -> Any:
    return sys.modules["dask"].delayed(function)(*arguments)


def _is_number(column: Any) -> bool:
    if is_dask(column):
        return getattr(column, "ndim", None) == 0 or type(column).__name__ == "Scalar"
    return not hasattr(column, "__len__") or getattr(column, "ndim", 1) == 0


def _names(x: Any, y: Any) -> dict[str, str | None]:
    """An array's `name` is only its key in the graph."""
    first, second = (name_of(c._meta if is_dask(c) else c) for c in (x, y))
    return {
        "x_name": None if first == second == "y" else first,
        "y_name": None if first == second else second,
    }


def _gathered(columns: dict[str, Any], options: Options) -> Measurements:
    sizes = [getattr(column, "shape", ())[:1] for column in columns.values() if is_dask(column)]
    counts = [size[0] for size in _compute(sizes) if size]
    if np.isnan(counts).any():
        unsized = next(c for c in columns.values() if np.isnan(_known_lengths(c)).any())
        counts = [sum(_compute([_task(len, part) for part in _partitions(unsized, None)]))]
    if max(counts, default=0) > MOST_KEPT:
        raise InputError(
            f"Quantiles, sigma_x and several inputs need every row in memory, and these Dask "
            f"columns have more than {MOST_KEPT:,}. If they fit, pass them with .compute()."
        )
    return Measurements.of(**_compute(columns), **options)


def _partitions(column: Any, name: str | None) -> list[Any]:
    """Left unoptimised, so that what the columns share is computed once."""
    if name and column.ndim > 1 and (column.ndim > 2 or column.shape[1] != 1):
        raise InputError(f"{name} must be one column, but has {column.shape[1]}.")
    parts = column.to_delayed(optimize_graph=False)
    return parts if isinstance(parts, list) else list(parts.reshape(len(parts), -1)[:, 0])


def _known_lengths(column: Any) -> Sequence[float]:
    """NaN for a partition that has to be computed first."""
    if not is_dask(column) or _is_number(column):
        return []
    return column.chunks[0] if hasattr(column, "chunks") else [np.nan]


def _aligned(columns: dict[str, Any], parts: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every column cut where the most finely divided one is."""
    lengths = {name: _known_lengths(columns[name]) for name in parts}
    unknown = (name for name in parts if np.isnan(lengths[name]).any())
    lengths |= _compute({name: [_task(len, part) for part in parts[name]] for name in unknown})
    edges = {name: np.cumsum([0, *each], dtype=np.intp) for name, each in lengths.items()}
    totals = {name: edges[name][-1] if name in edges else len(columns[name]) for name in columns}
    for name in (name for name in totals if totals[name] != totals["x"]):
        raise InputError(f"x and {name} have unequal lengths: {totals['x']} and {totals[name]}.")
    cuts = np.unique(max(edges.values(), key=len)).tolist()
    return [
        {
            name: _rows(parts[name], edges[name], start, stop)
            if name in parts
            else sys.modules["dask"].delayed(rows_of(column, start, stop), traverse=False)
            for name, column in columns.items()
        }
        for start, stop in pairwise(cuts)
    ]


def _rows(parts: list[Any], edges: Indices, start: int, stop: int) -> Any:
    first, last = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
    if last == first + 1 and (edges[first], edges[last]) == (start, stop):
        return parts[first]
    spans = [(j, max(start - int(edges[j]), 0), stop - int(edges[j])) for j in range(first, last)]
    return _task(_end_to_end, [_task(rows_of, parts[j], a, b) for j, a, b in spans])


def _end_to_end(pieces: list[Any]) -> Any:
    if hasattr(pieces[0], "iloc"):
        return sys.modules["pandas"].concat(pieces)
    if hasattr(pieces[0], "append"):  # an index
        return pieces[0].append(pieces[1:])
    return (np.ma.concatenate if any(map(np.ma.is_masked, pieces)) else np.concatenate)(pieces)


def _reduced(leaves: list[dict[str, Any]], options: Options) -> Part:
    level = [_task(_leaf, columns, options) for columns in leaves]
    while len(level) != 1:
        starts = range(0, max(len(level), 1), _FAN)
        level = [_task(_folded, level[i : i + _FAN], options) for i in starts]
    return _compute(level[0])


def _leaf(columns: dict[str, Any], options: Options) -> Part:
    if len(set(map(len, columns.values()))) > 1:
        return _Ragged("The columns have unequal lengths.")
    try:
        check_indexes(columns)
    except InputError as error:
        return error
    arrays = {k: as_labels(v) if k == "groups" else plain(v) for k, v in columns.items()}
    return _folded([Chunk(arrays)], options)


def _folded(parts: list[Part], options: Options) -> Part:
    """An error is passed up the tree, so that its row comes to be counted from the very first."""
    for part in parts:
        if isinstance(part, _Ragged):
            return part
    try:
        return fold(pooled(parts), options, sum(map(length_of, parts)))
    except InputError as error:
        return error
