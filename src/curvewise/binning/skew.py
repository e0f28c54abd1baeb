"""Noise that is skewed through and through, as rainfall is. Its long tail belongs to the mean.

Outliers are judged against the shape of the noise's core. Beside a symmetric core, a far point is
an outlier. Beside a skewed one, it is an outlier only if a wide gap parts it from the tail.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Flags, Indices
from curvewise.data.cycles import has_cycle
from curvewise.data.difference_estimators import pseudo_residuals, rounding_step

BLOCK = 32  # neighbours that share an estimate of the noise
_NEARBY, _MOST_BLOCKS = 7, 500  # blocks: that share a scale; that show the core's shape
_CALM = 1.3  # the most sd within a block, over that of its differences, for noise to rule it
_SKEWED, _CHANCE = 1.2, 6.0  # `_lopsidedness` must pass the first plus the second over √points
_LEAST_SKEWNESS = 1.0
_COARSE = 2.5  # steps: rounded y that scatters by less than this has no long tail
_RAISED, _RUN = 5, 3  # so many points in a row, each so many sds up, are the curve's
_GAP, _TOP_SHARE = 6.0, 0.02  # a factor that parts outliers from the tail; the most that they are
_BATCH_SKEW, _FEWEST_BATCHES, _BATCHES_NEARBY = 0.5, 16, 6


@dataclass(frozen=True)
class Skewed:
    skewness: float  # of a point's noise, without its sign
    variances: Array  # of a point in each block
    outliers: Indices
    raised: Indices  # points on a narrow feature of the curve

    @classmethod
    def of(cls, x: Array, y: Array) -> Self | None:
        """None unless the core is skewed. Points at one x must be in random order."""
        if y.size < 2 * BLOCK or not (side := _long_side(blocks := in_blocks(y))):
            return None
        rises = side * (blocks - np.median(blocks, axis=1, keepdims=True))
        sds = scipy.ndimage.median_filter(
            np.sqrt(np.mean(rises**2, axis=1)), _NEARBY, mode="mirror"
        )
        scores = (rises / np.where(sds > 0, sds, sds.max() or rises.max())[:, None]).ravel()[
            : y.size
        ]
        raised = scipy.ndimage.binary_opening(scores > _RAISED, np.ones(_RUN))
        outliers = ~raised & (np.abs(scores) > _end_of_tail(np.abs(scores[~raised])))
        has_feature = np.bincount(np.arange(y.size) // BLOCK, raised) > 0
        usual = ~outliers & ~has_feature.repeat(BLOCK)[: y.size]
        if usual.sum() < BLOCK:
            return None
        centred = scores[usual] - scores[usual].mean()
        skewness = abs(float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 + 1e-300)))
        if skewness < _LEAST_SKEWNESS or has_cycle(x, np.minimum(scores, _RAISED)):
            return None

        squares = np.zeros(y.size)
        squares[~outliers] = np.pad(pseudo_residuals(x[~outliers], y[~outliers]), 1, "edge") ** 2
        own = in_blocks(squares).mean(axis=1)
        width = max(_BATCHES_NEARBY * y.size // batches(y.size, skewness) // BLOCK, _NEARBY)
        sums, counts = scipy.ndimage.uniform_filter1d(
            np.array([own, np.ones(own.size)]) * ~has_feature, width | 1, mode="mirror"
        )
        variances = np.maximum(sums / np.maximum(counts, 1 / width), own * has_feature)
        places = outliers.nonzero()[0], raised.nonzero()[0]
        return cls(skewness, np.maximum(variances, 0), *places)


def in_blocks(values: Array) -> Array:
    return np.pad(values, (0, -values.size % BLOCK), "reflect").reshape(-1, BLOCK)


def batches(n: int, skewness: float) -> int:
    """How many means n points can make, if each is to be nearly normal."""
    return max(n // max(math.ceil((skewness / _BATCH_SKEW) ** 2), 1), _FEWEST_BATCHES)


def normal_equivalent(scores: Array, skewness: Array) -> Array:
    """The normal scores that are as rare as these, for a gamma variable (Wilson and Hilferty)."""
    return 6 / skewness * (np.cbrt(1 + skewness * scores / 2) - 1)


def _long_side(blocks: Array) -> int:
    """1 or −1 if the noise's core is skewed upward or downward, and otherwise 0."""
    blocks = blocks[:: len(blocks) // _MOST_BLOCKS + 1]
    blocks = blocks / (np.abs(blocks).max() or 1.0)
    sds = blocks.std(axis=1)
    calm: Flags = (sds > 0) & (sds < _CALM * np.diff(blocks).std(axis=1) / 2**0.5)
    if 2 * calm.sum() < len(blocks) or np.median(sds[calm]) < _COARSE * rounding_step(
        blocks.ravel()
    ):
        return 0
    ordered = np.sort(blocks[calm])
    least = _SKEWED + _CHANCE / ordered.size**0.5
    sides = [_lopsidedness(each) > least for each in (ordered, -ordered[:, ::-1])]
    return int(sides[0]) - int(sides[1])


def _lopsidedness(ordered: Array) -> float:
    """(Q₇₅ − Q₅₀)/(Q₂₅ − Q₅) of sorted blocks: 0.7 for normal noise, 2.9 for exponential, and
    about 0.8 for normal noise with a tenth of outliers above it. It is infinite for blocks that
    rest on a floor, as rainfall does."""
    low, first, middle, third = (ordered[:, int(q * BLOCK)] for q in (0.05, 0.25, 0.5, 0.75))
    rests = first == ordered[:, 0]
    if rests.mean() >= 0.5:
        return math.inf
    spreads = (third - low)[~rests] + 1e-300
    return float(
        np.sum((third - middle)[~rests] / spreads)
        / (np.sum((first - low)[~rests] / spreads) + 1e-300)
    )


def _end_of_tail(sizes: Array) -> float:
    """The size after which the first wide gap opens, among the largest few."""
    ordered = np.sort(sizes[sizes > 0])[-int(_TOP_SHARE * sizes.size) - 2 :]
    gaps = np.flatnonzero(ordered[1:] > _GAP * np.maximum(ordered[:-1], 1))
    return float(ordered[gaps[0]]) if gaps.size else math.inf
