"""Takes the sampling noise out of a band's edges.

An edge rests on the few outermost draws, and shows their every ripple. So its distance from the
mean curve is smoothed along u. What smoothing took off, r half-widths, is put back as
r³/(r² + t²): hardly at all if it is a ripple, and nearly in full at a peak or a step. No edge moves
by more than t/2, nor over halfway to the median, which in a lopsided band may be close.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from curvewise._types import Array
from curvewise.posterior.distributions import Sample

GRID = np.linspace(-1, 1, 97)
_KERNEL = np.exp(-0.5 * (np.arange(-9, 10) / 3) ** 2)  # its sd is a 32nd of the range
_MEDIAN = 7  # places on the grid
_RIPPLE = 0.22  # t


@dataclass(frozen=True)
class SmoothEdges:
    level: float
    distances: Array  # on the y axis, shape (2, len(GRID))

    @classmethod
    def of(cls, on_grid: Sample, level: float) -> Self:
        return cls(level, np.array([_smoothed(row) for row in _distances(on_grid, level)[1]]))

    def band(self, u: Array, curve: Sample) -> Array:
        mean, distances = _distances(curve, self.level)
        lost = distances - [np.interp(u, GRID, row) for row in self.distances]
        ripple = _RIPPLE * (distances[1] - distances[0]) / 2
        share = (ripple / (np.hypot(lost, ripple) + 1e-300)) ** 2
        lower, upper = mean + distances - share * lost
        inmost = (mean + distances + np.median(curve.all(), axis=0)) / 2
        return curve.axis.back(
            np.stack([np.minimum(lower, inmost[0]), np.maximum(upper, inmost[1])])
        )


def _distances(curve: Sample, level: float) -> tuple[Array, Array]:
    mean = curve.values.mean(axis=0)
    return mean, curve.quantiles(level) - mean


def _smoothed(values: Array) -> Array:
    """A running median first, so that a narrow feature does not spread."""
    windows = sliding_window_view(np.pad(values, _MEDIAN // 2, "reflect"), _MEDIAN)
    medians = np.pad(
        np.sort(windows)[:, _MEDIAN // 2], _KERNEL.size // 2, "reflect", reflect_type="odd"
    )
    return np.convolve(medians, _KERNEL / _KERNEL.sum(), "valid")
