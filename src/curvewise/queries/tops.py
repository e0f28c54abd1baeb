"""The local maxima of one curve on a grid.

`scipy.signal.find_peaks` gives the same, but importing it takes longer than most fits.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Indices


@dataclass(frozen=True)
class Tops:
    """Those with a prominence of at least `least`, and where each has fallen by a share of it."""

    places: Indices
    prominences: Array
    left: Array
    right: Array

    @classmethod
    def of(cls, x: Array, curve: Array, least: Array, fall: float = 0.5) -> Self:
        changes = np.diff(curve).nonzero()[0]
        rises = curve[changes + 1] > curve[changes]
        turns = (rises[:-1] & ~rises[1:]).nonzero()[0]
        places = (changes[turns] + 1 + changes[turns + 1]) // 2  # the middle of a flat top
        found = []
        for top in places[curve[places] - curve.min() >= least[places]]:
            sides = (slice(top, None, -1), slice(top, None))
            prominence = min(_depth(curve[side]) for side in sides)
            if prominence >= least[top]:
                level = curve[top] - fall * prominence
                found.append((top, prominence, *(_fall(x[s], curve[s], level) for s in sides)))
        tops, prominences, left, right = np.array(found).reshape(-1, 4).T
        return cls(tops.astype(np.intp), prominences, left, right)


def _depth(side: Array) -> float:
    """How far the curve drops from a top before it next rises above it."""
    return float(side[0] - side[: (side > side[0]).argmax() or None].min())


def _fall(x: Array, side: Array, level: float) -> float:
    """Where it first falls to `level`."""
    below = max(int((side <= level).argmax()), 1)
    return float(np.interp(level, side[[below, below - 1]], x[[below, below - 1]]))
