"""The nearest rising curves to given ones, rising at any x and not only on a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Flags

_LEAST_SLOPE = 1e-6  # below it, rounding could undo a rise between two close x
_ROUNDING = 1e-14
_STEADY = 1 / 3  # the least ratio of a cell's slope to its neighbours'


def isotonic(grid: Array, rows: Array, sds: Array) -> Array:
    """For each row, the rising g that minimises ∫ (g − row)²/sd² du."""
    weights = np.gradient(grid) / np.maximum(sds / (sds.max() + 1e-300), 1e-6) ** 2
    nearest = rows.copy()
    for index in np.flatnonzero((np.diff(rows) < 0).any(axis=1)):
        nearest[index] = scipy.optimize.isotonic_regression(rows[index], weights=weights).x
    return nearest


def rising_draws(grid: Array, draws: Array) -> Array:
    """Rising draws about the rising curve nearest to their mean, with about their former spread.

    Projecting each draw alone would tilt a flat stretch, and narrow the band by more than it
    lessens the error. Where every draw rises already, nothing changes.
    """
    sds = draws.std(axis=0)
    centre, nearest = isotonic(grid, draws.mean(axis=0)[None], sds), isotonic(grid, draws, sds)
    middle, spread = nearest.mean(axis=0), nearest.std(axis=0)
    growth = np.maximum(sds - spread, 0) / (spread + 1e-6 * sds + 1e-300)
    return isotonic(grid, nearest + (centre - middle) + growth * (nearest - middle), sds)


@dataclass(frozen=True)
class Rising:
    """Rising versions of some curves.

    In a cell where a curve rose steadily already, it is kept exactly. In any other it is replaced
    by a straight line, since it could turn back unseen between two points of the grid.
    """

    grid: Array
    levels: Array  # (curves, grid)
    kept: Flags  # (curves, cells)
    shifts: Array  # (curves, 2): how far each end was moved

    @classmethod
    def of(cls, grid: Array, original: Array, levels: Array) -> Self:
        """`original` holds the curves on the grid, and `levels` what they are to become."""
        levels = np.maximum.accumulate(levels, axis=1)
        moved, slopes = levels - original, np.diff(original) / np.diff(grid)
        around = np.pad(slopes, [(0, 0), (1, 1)], "reflect", reflect_type="odd")
        least, most = (pick(around[:, :-2], around[:, 2:]) for pick in (np.minimum, np.maximum))
        kept = (least > _LEAST_SLOPE) & (slopes > _STEADY * most)
        kept &= np.maximum(np.abs(moved[:, :-1]), np.abs(moved[:, 1:])) < _ROUNDING
        return cls(grid, levels, kept, moved[:, [0, -1]])

    def __call__(self, u: Array, original: Array) -> Array:
        """Given the original curves at u. Beyond the grid they go on from their new ends."""
        grid = self.grid
        cell = np.clip(grid.searchsorted(u, "right") - 1, 0, grid.size - 2)
        low, high = self.levels[:, cell], self.levels[:, cell + 1]
        share = np.clip((u - grid[cell]) / (grid[cell + 1] - grid[cell]), 0, 1)
        values = np.where(self.kept[:, cell], original, low + share * (high - low))
        values = np.ascontiguousarray(np.clip(values, low, high))
        for end, outside in enumerate((u < grid[0], u > grid[-1])):
            values[:, outside] = original[:, outside] + self.shifts[:, end, None]
        return values
