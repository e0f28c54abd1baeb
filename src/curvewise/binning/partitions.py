"""What a worker makes of consecutive partitions: their rows while they are few, then a digest."""

import re
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from curvewise.binning.arrays import MOST_KEPT
from curvewise.binning.digest import SAMPLE, Digest
from curvewise.data.arrays import check_indexes, plain
from curvewise.data.labels import as_labels
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError

_LONGEST = 1 << 20  # rows digested at once


@dataclass(frozen=True)
class Few:
    columns: dict[str, Any]  # NumPy arrays
    length: int


@dataclass(frozen=True)
class Fault:
    """Passed up the tree, so that its row comes to be counted from the start of the column."""

    message: str
    length: int = 0
    ragged: bool = False  # the columns are not partitioned alike

    def after(self, rows: int) -> "Fault":
        return Fault(
            re.sub(r"(?<=in row )\d+(?=\.$)", lambda n: str(int(n[0]) + rows), self.message)
        )


Stretch = Few | Digest | Fault


def leaf(columns: dict[str, Any], options: dict[str, Any]) -> Stretch:
    length = len(columns["x"])
    if any(len(column) != length for column in columns.values()):
        return Fault("The columns have unequal lengths.", ragged=True)
    try:
        check_indexes(columns)
    except InputError as error:
        return Fault(str(error))
    arrays = {k: as_labels(v) if k == "groups" else plain(v) for k, v in columns.items()}
    return joined([Few(arrays, length)], options)


def joined(stretches: list[Stretch], options: dict[str, Any]) -> Stretch:
    for each in stretches:
        if isinstance(each, Fault) and each.ragged:
            return each
    stretches = [each for each in stretches if each.length or isinstance(each, Fault)]
    parts: list[Stretch] = []
    for _, group in groupby(stretches, type):
        same = list(group)
        few = [each for each in same if isinstance(each, Few)]
        parts += [_pooled(few)] if few else same
    if not parts:
        return Few({"x": np.zeros(0), "y": np.zeros(0)}, 0)
    if len(parts) == 1 and isinstance(parts[0], Few) and parts[0].length <= MOST_KEPT:
        return parts[0]
    return _digested(parts, options)


def finished(stretch: Stretch, options: dict[str, Any]) -> Measurements:
    if isinstance(stretch, Fault):
        raise InputError(stretch.message)
    if isinstance(stretch, Few):
        return Measurements.of(**stretch.columns, **options)
    return stretch.measurements()


def _pooled(parts: list[Few]) -> Few:
    if len(parts) == 1:
        return parts[0]
    columns = {k: np.concatenate([part.columns[k] for part in parts]) for k in parts[0].columns}
    return Few(columns, sum(part.length for part in parts))


def _digested(parts: list[Stretch], options: dict[str, Any]) -> Digest | Fault:
    digests: list[Digest] = []
    total = sum(part.length for part in parts)
    try:
        for part in parts:
            if isinstance(part, Fault):
                raise InputError(part.message)
            if isinstance(part, Digest):
                digests.append(part)
                continue
            edges = np.linspace(0, part.length, part.length // _LONGEST + 2).astype(int).tolist()
            for start, stop in pairwise(edges):
                columns = {name: column[start:stop] for name, column in part.columns.items()}
                room = SAMPLE * (stop - start) // total + 1
                digests.append(Digest.of(**columns, **options, room=room))
        return Digest.merged(digests)
    except InputError as error:
        return Fault(str(error)).after(sum(digest.length for digest in digests))
