"""Finds the local noise and the outliers among sorted points, before they vanish into means."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.binning.skew import BLOCK, Skewed, in_blocks
from curvewise.data.difference_estimators import pseudo_residuals, rounding_step

_SHELLS = 3.7 * 1.6 ** np.arange(12)  # distances from the local median, in sds
_SUSPECT, _CLIPPED, _RAISED = 3, 8, 2.5  # sds: to be judged; in a variance; to belong to a run
_MEDIAN_TO_SD = 1.45  # from the upper median of a block's absolute residuals
_MASKING = 0.02  # the share of outliers above which they hide each other
_SHOULDERS = 0.75  # of a window's median distance, which is the least sd that its middle is given
_FALSE_RUNS = 0.05  # expected among all the points
_SKEWED_TAIL, _HEAVY_TAIL = 5e-4, 1e-3  # shares of the points in the first shell, and beyond it
_THINNING = 1.2  # the least ratio of the first shell's count to any other's, in a skewed tail


@dataclass(frozen=True)
class Screened:
    variances: Array  # of a point in each block, as a multiple of its quoted one if it has any
    outliers: Indices
    sharp: Indices  # points on a peak that is only a few wide
    skewness: float = 0.0  # of the noise, if its core is skewed

    @classmethod
    def of(cls, x: Array, y: Array, sigma: Array | None) -> Self:
        """There must be two blocks of points at least."""
        if skewed := Skewed.of(x, y):
            variances = skewed.variances / (
                1 if sigma is None else in_blocks(sigma**2).mean(axis=1)
            )
            return cls(variances, skewed.outliers, skewed.raised, skewed.skewness)
        step = rounding_step(y[:: y.size // 5000 + 1]) if sigma is None else 0.0
        outliers, tidy = np.zeros(0, np.intp), y
        residuals = clean = _residuals(x, y, sigma)
        for _ in range(3):  # where outliers are many, they hide each other at first
            sds = np.maximum(_robust_sds(clean), step) + 1e-300
            suspects = np.flatnonzero(residuals > _SUSPECT * sds[:, None])
            suspects = np.union1d(suspects[suspects < x.size], outliers)
            unit = sds[suspects // BLOCK] * (1 if sigma is None else sigma[suspects])
            windows = _nine(tidy, suspects)
            windows[:, 4] = y[suspects]
            lone, in_run = _judged(windows, unit, x.size)
            outliers, clean = suspects[lone], _patched(residuals, suspects[lone])
            if outliers.size < _MASKING * x.size:
                break
            tidy = y.copy()
            tidy[outliers] = np.median(windows[lone], axis=1)
            residuals = np.maximum(residuals, _residuals(x, tidy, sigma))
        own = np.square(np.minimum(clean, _CLIPPED * sds[:, None])).mean(axis=1)
        # A block's own scatter would tie its weight to its luck, so its neighbours speak for it.
        around = np.delete(_windows(own), 3, axis=1).mean(axis=1)
        return cls(
            np.maximum(np.maximum(around, own / 3), step**2 / 12), outliers, suspects[in_run]
        )


def _residuals(x: Array, y: Array, sigma: Array | None) -> Array:
    """How far each point is from the line through its neighbours, in blocks."""
    sizes = np.abs(pseudo_residuals(x, y, sigma))
    return np.pad(sizes, (1, 1 + -x.size % BLOCK), "reflect").reshape(-1, BLOCK)


def _patched(residuals: Array, outliers: Indices) -> Array:
    """With the residuals that the outliers spoilt replaced by sound ones just before them."""
    if not outliers.size:
        return residuals
    spoilt, flat = np.zeros(residuals.size + 2, bool), residuals.flatten()
    spoilt[outliers[:, None] + np.arange(3)] = True
    bad, sound = np.flatnonzero(spoilt[1:-1]), np.flatnonzero(~spoilt[1:-1])
    flat[bad] = flat[sound[np.maximum(sound.searchsorted(bad) - 2, 0)]]
    return flat.reshape(residuals.shape)


def _robust_sds(residuals: Array) -> Array:
    return _MEDIAN_TO_SD * np.sort(_windows(np.sort(residuals)[:, BLOCK // 2]))[:, 3]


def _windows(values: Array) -> Array:
    return np.lib.stride_tricks.sliding_window_view(np.pad(values, 3, mode="reflect"), 7)


def _nine(y: Array, places: Indices) -> Array:
    """The values around each place, reflected at both ends."""
    return y[y.size - 1 - np.abs(y.size - 1 - np.abs(places[:, None] + np.arange(-4, 5)))]


def _judged(windows: Array, sds: Array, n: int) -> tuple[Flags, Flags]:
    """Which middle values are far from their window's median: alone, and in a run that is too long
    for chance among n points."""
    rises = windows - np.sort(windows)[:, 4:5]
    shoulders = np.sort(np.abs(rises))[:, 4]
    scores = rises[:, 4] / np.maximum(sds, _SHOULDERS * shoulders)
    far = (scores > _limit(scores, n)) | (-scores > _limit(-scores, n))
    raised = rises * np.sign(scores)[:, None] > np.maximum(_RAISED * sds, 2 * shoulders)[:, None]
    runs = 1 + sum(side.cumprod(axis=1).sum(axis=1) for side in (raised[:, 3::-1], raised[:, 5:]))
    share = (np.sum(np.abs(scores) > _SUSPECT) + 1) / (n + 2)
    in_run = runs >= np.clip(np.log(_FALSE_RUNS / n) / np.log(share), 3, 7)
    return far & ~in_run, far & in_run


def _limit(scores: Array, n: int) -> float:
    """The score above which a point is an outlier.

    A tail that thins out steadily, on one side only, is skewed noise and belongs to the mean.
    Outliers are a population of their own, or a heavy tail on both sides.
    """
    counts, opposite = (np.histogram(side, _SHELLS)[0] for side in (scores, -scores))
    if counts[0] > max(_SKEWED_TAIL * n + 3, 3 * opposite[0], _THINNING * counts[1:].max()):
        stops = (counts[1:] == 0) | (counts[1:] > counts[:-1] + 2)
        return float(_SHELLS[1 + np.r_[stops, True].argmax()])
    return float(_SHELLS[0] if counts[1:].sum() > _HEAVY_TAIL * n + 2 else _SHELLS[1])
