"""Sums over neighbouring points. Bins are joined only as far as the curve's detail allows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.binning.skew import normal_equivalent
from curvewise.data.axes import LOG, Asinh
from curvewise.data.difference_estimators import MAD_TO_SD, pseudo_residuals

MOST_UNBINNED = 2500  # points that the default fits one by one
_DEPTH = 24  # the finest division of x is into 2²⁴
_PLAIN = 4.5  # standard errors, at which a bend is taken for real
_QUARTERED = 2.5  # times that score, at which a bin is cut in four rather than two
_RARE, _DEEPEST = 0.01, 4  # but if under this share of bins bend, it is halved so many times
_NEW_LEVEL = 0.7  # of the last level's bins, that a level must be under to be worth scoring
_Z99, _HEAVIEST = 2.58, 1.36  # a normal |score|'s 99% point; the most that tails may exceed it
_SMALL_BINS, _PATTERNED, _RUN = 2000, 256, 64  # bins: to show such tails, or a pattern; in its runs

Level = tuple[int, Indices, Array]


class Bins(NamedTuple):
    """In order of x. A point's weight is 1/sigma², or 1."""

    x: Array  # weighted means
    y: Array
    weight: Array  # sums
    variance: Array  # of the weighted sum of y
    points: Array
    spread: Array  # the weighted variance of x

    @property
    def sds(self) -> Array:
        """Of the means of y."""
        return np.sqrt(self.variance) / self.weight

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = columns[0].argsort(kind="stable")
        return cls(*(column[order] for column in columns))

    def joined(self, starts: Indices) -> "Bins":
        """Sums are taken from each new bin's first member, so a large origin costs no digits."""
        weight, variance, count = (np.add.reduceat(each, starts) for each in self[2:5])
        lengths = np.diff(starts, append=self.x.size)

        def mean(values: Array) -> Array:
            return np.add.reduceat(values * self.weight, starts) / weight

        dx, dy = (values - values[starts].repeat(lengths) for values in (self.x, self.y))
        shift = mean(dx)
        spread = np.maximum(mean(dx * dx + self.spread) - shift**2, 0)
        return Bins(
            self.x[starts] + shift, self.y[starts] + mean(dy), weight, variance, count, spread
        )

    def centres(self) -> Array:
        """y at each bin's x. A bin's mean is higher by ½·curvature·spread.

        The curvature is the median of three neighbours', which a step does not disturb.
        """
        if self.x.size < 8 or not (gaps := np.diff(self.x)).all():
            return self.y
        halves = np.diff(np.diff(self.y) / gaps) / (gaps[1:] + gaps[:-1])
        steady = np.pad(np.median([halves[:-2], halves[1:-1], halves[2:]], axis=0), 2, "edge")
        wide = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf]) ** 2 / 4
        return self.y - steady * np.minimum(self.spread, wide)

    def coarsened(self, depth: int, most: int, skewness: float = 0.0) -> "Bins":
        """2^depth even bins, and up to `most` more where the means bend significantly."""
        cells = (evenly(self.x, self.points) * (2**_DEPTH - 1)).astype(np.intp)
        changes = np.r_[1 << _DEPTH, cells[1:] ^ cells[:-1]]  # its top bit says how coarse a cut is
        needs = np.zeros(self.x.size)
        for level, starts, scores in _beyond_noise(list(self._bends(changes, depth - 2, skewness))):
            bent = np.convolve(scores > _PLAIN, [1, 1, 1], "same") > 0
            if bent.any():
                scores = np.max([np.r_[scores[1:], 0], scores, np.r_[0, scores[:-1]]], axis=0)
                near = (bent * scores).repeat(np.diff(starts, append=self.x.size))
                for j in range(_DEEPEST if bent.mean() < _RARE else 2):
                    cut = changes >> max(_DEPTH - level - j - 1, 0) > 0
                    np.maximum(needs, cut * near / _QUARTERED ** min(j, 1), out=needs)
        cuts = changes >> (_DEPTH - depth) > 0
        # Repeats at one x stay in several bins, whose agreement shows how small the noise is.
        turns = np.diff(np.cumsum(self.points) * 2 ** (depth - 2) // self.points.sum()) > 0
        cuts[1:] |= turns & (changes[1:] == 0)
        cuts[1:] |= (self.x[1:] > 0) & (self.x[:-1] <= 0)  # lest log x seem possible
        # The ends stand alone, lest the outer points lie beyond every mean and be extrapolated to.
        cuts[[min(1, cuts.size - 1), -1]] |= not skewness
        needs[cuts] = 0
        least = np.partition(needs, -most)[-most] if needs.size > most else 0.0
        return self.joined(np.flatnonzero(cuts | (needs > max(least, _PLAIN))))

    def _bends(self, changes: Indices, depth: int, skewness: float) -> Iterator[Level]:
        """At each level of joining: where the bins start, and how far each is out of line."""
        bins, starts = self, np.arange(self.x.size)
        for level in range(_DEPTH, depth - 1, -1):
            kept = np.flatnonzero(changes[starts] >> (_DEPTH - level))
            if kept.size > 2 and (kept.size < _NEW_LEVEL * starts.size or level == _DEPTH):
                bins, starts = bins.joined(kept), starts[kept]
                scores = np.abs(pseudo_residuals(bins.x, bins.y, bins.sds))
                if skewness:
                    scores = normal_equivalent(scores, skewness / np.sqrt(bins.points[1:-1]))
                yield level, starts, np.minimum(scores, 1e12)


def _beyond_noise(levels: list[Level]) -> Iterator[Level]:
    """Correlated noise puts every bin out of line. But its scores never fall from one level to the
    next, and at most double, whereas a bend's grow sixfold."""
    typical = [MAD_TO_SD * np.median(scores[:: scores.size // 2000 + 1]) for _, _, scores in levels]
    usual = 1.0
    for j, (level, starts, scores) in enumerate(levels):
        usual = np.clip(min(typical[j:]), 1, 2 * usual)
        tails = np.quantile(scores[:: scores.size // 20_000 + 1], 0.99) / (_Z99 * usual)
        # The means of small bins are not normal.
        heavy = np.clip(tails, 1, _HEAVIEST) ** 3 if scores.size > _SMALL_BINS else 1.0
        plain = scores / (usual * heavy)
        if scores.size > _PATTERNED:  # a faint pattern that is everywhere
            squares = np.minimum(scores / usual, _PLAIN) ** 2
            power = np.add.reduceat(squares, np.arange(0, scores.size, _RUN)) / _RUN
            plain = np.maximum(plain, np.sqrt(8 * power).repeat(_RUN)[: scores.size])
        yield level, starts, np.r_[0, plain, 0]


def evenly(x: Array, counts: Array | None = None) -> Array:
    """Sorted x mapped to [0, 1]: a blend of its value, or its log, and its rank."""
    step = x.size // 512 + 1
    ranks = np.arange(x.size) if counts is None else np.cumsum(counts) - counts / 2
    marks, which = np.unique(np.r_[x[::step], x[-1]], return_index=True)
    if marks.size < 2:
        return np.zeros(x.size)
    shares = _unit(np.r_[ranks[::step], ranks[-1]][which])
    along = _unit(marks)
    if marks[0] >= 0:
        log = Asinh(x[x.searchsorted(0, "right")] / 4) if marks[0] == 0 else LOG
        if np.abs(_unit(log(marks)) - shares).sum() < np.abs(along - shares).sum():
            return np.interp(log(x), log(marks), (_unit(log(marks)) + shares) / 2)
    return np.interp(x, marks, (along + shares) / 2)


def _unit(values: Array) -> Array:
    return (values - values[0]) / (values[-1] - values[0])
