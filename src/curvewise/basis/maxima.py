"""The maxima of a tabulated curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Indices


@dataclass(frozen=True)
class Maxima:
    """The local maxima of one curve on a grid, as `scipy.signal.find_peaks` gives them. Importing
    that takes longer than most fits."""

    indices: Indices
    prominences: Array
    left: Array  # the x on each side at which the curve has fallen by `fall` × prominence
    right: Array

    @classmethod
    def of(cls, x: Array, curve: Array, least_prominence: Array, fall: float = 0.5) -> Self:
        changes = np.diff(curve).nonzero()[0]
        rises = curve[changes + 1] > curve[changes]
        turns = (rises[:-1] & ~rises[1:]).nonzero()[0]
        tops = (changes[turns] + 1 + changes[turns + 1]) // 2  # the middle of a flat top
        found = []
        for top in tops[curve[tops] - curve.min() >= least_prominence[tops]]:
            sides = (slice(top, None, -1), slice(top, None))
            prominence = min(_depth(curve[side]) for side in sides)
            if prominence >= least_prominence[top]:
                level = curve[top] - fall * prominence
                found.append((top, prominence, *(_crossing(x[s], curve[s], level) for s in sides)))
        indices, prominences, left, right = np.array(found).reshape(-1, 4).T
        return cls(indices.astype(np.intp), prominences, left, right)


def _depth(side: Array) -> float:
    """How far the curve drops from a top before it next rises above it."""
    return float(side[0] - side[: (side > side[0]).argmax() or None].min())


def _crossing(x: Array, side: Array, level: float) -> float:
    """Where the curve first falls to `level`."""
    below = max(int((side <= level).argmax()), 1)
    return float(np.interp(level, side[[below, below - 1]], x[[below, below - 1]]))
