"""All that is kept of a stretch of rows. Digests of separate stretches merge, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.binning.bins import Bins, evenly
from curvewise.binning.screening import Screened
from curvewise.binning.skew import BLOCK, batches
from curvewise.data.difference_estimators import noise_guess, pseudo_residuals, steadied_errors
from curvewise.data.fill_values import fill_values
from curvewise.data.labels import check_group_count
from curvewise.data.measurements import Measurements
from curvewise.data.validation import no_rows

SAMPLE = 20_000  # rows kept to stand for the rest, and five times as many outliers
_MOST_BINS = 1 << 19  # that a digest holds
_BENT, _MOST_BENT = 5.0, 50  # standard errors; and blocks
_COLUMNS = _X, _Y, _SIGMA, _ROW, _LINE, _LOT, _OUTLYING = range(7)  # the lowest lots are kept


@dataclass(frozen=True)
class Series:
    """One experiment's part."""

    bins: Bins
    sample: Array
    outliers: int
    skewness: float = 0.0  # of the noise, if its core is skewed

    @classmethod
    def of(cls, data: Measurements, block: int, room: int) -> Self:
        """`data` are sorted by x alone. Up to `block` neighbours share a bin."""
        filled = fill_values(data.y)
        read = data.take(np.flatnonzero(~filled)) if filled.any() else data
        x, y, n = read.x, read.y, read.x.size
        sigma = None if read.sigma is None else steadied_errors(x, y, read.sigma)[0]
        if n < 2 * BLOCK:
            guess = 1.0 if sigma is not None else noise_guess(x, y) ** 2
            found = Screened(np.full(2, guess), np.zeros(0, np.intp), np.arange(n))
        else:
            found = Screened.of(x, y, sigma)
        found = replace(found, outliers=found.outliers[:0]) if data.screened else found
        weights = np.ones(n) if sigma is None else sigma**-2
        variances = weights * found.variances.repeat(BLOCK)[:n]
        x, y, weights, variances = (
            np.delete(column, found.outliers) if found.outliers.size else column
            for column in (x, y, weights, variances)
        )
        sharp = found.sharp - found.outliers.searchsorted(found.sharp)
        points = Bins(x, y, weights, variances, np.ones(x.size), np.zeros(x.size))
        bins = points.joined(_starts(x, block, np.r_[sharp, _in_bends(points, block)]))
        outliers = found.outliers
        if filled.any():
            outliers = np.union1d(np.flatnonzero(~filled)[outliers], filled.nonzero()[0])
        return cls(bins, _sample(data, outliers, room), outliers.size, found.skewness)

    def coarsened(self, depth: int, most: int) -> Bins:
        """Skewed noise needs larger bins, for their means to be normal."""
        if self.skewness:
            depth = min(depth, batches(int(self.bins.points.sum()), self.skewness).bit_length() - 1)
        return self.bins.coarsened(depth, most, self.skewness)

    def with_errors(self, sds: Array) -> Self:
        """With the errors of the bins' means no smaller than these."""
        variance = np.maximum(self.bins.variance, (sds * self.bins.weight) ** 2)
        return replace(self, bins=self.bins._replace(variance=variance))

    @classmethod
    def merged(cls, parts: Sequence[Self], share: float) -> Self:
        """`share` is its part of the room in a digest."""
        bins = Bins.pooled([part.bins for part in parts])
        if bins.x.size > (most := int(share * _MOST_BINS)):
            bins = bins.coarsened(int(np.log2(most)) - 2, most // 4)
        sample = np.concatenate([part.sample for part in parts])
        order, room = sample[:, _LOT].argsort(kind="stable"), int(share * SAMPLE)
        outlying = sample[order, _OUTLYING] > 0
        usual = order[~outlying & (sample[order, _LOT] <= 1)]
        kept = np.r_[usual[:room], order[outlying][: 5 * room]]
        sample = sample[np.union1d(kept, _extremes(sample[:, _X], sample[:, _Y]))]
        sizes = [part.bins.points.sum() for part in parts]
        skewness = float(np.average([part.skewness for part in parts], weights=sizes))
        return cls(bins, sample, sum(part.outliers for part in parts), skewness)


def _in_bends(points: Bins, block: int) -> Indices:
    """The points of the few blocks whose means stand furthest out of line, and of their neighbours.
    A feature there may be narrower than a block."""
    n = points.x.size
    if block == 1 or n < 3 * block:
        return np.zeros(0, np.intp)
    starts = np.arange(0, n, block)
    weight, variance, x, y = (
        np.add.reduceat(each, starts)
        for each in (points.weight, points.variance, *(points.weight * a for a in points[:2]))
    )
    scores = np.abs(pseudo_residuals(x / weight, y / weight, np.sqrt(variance) / weight))
    bent = np.flatnonzero(scores > _BENT)
    bent = bent[scores[bent].argsort()[-_MOST_BENT:]]
    return np.minimum(starts[bent, None] + np.arange(3 * block), n - 1).ravel()


def _starts(x: Array, block: int, sharp: Indices) -> Indices:
    """Bins end at each block, at any gap in x, and around every point that stands out."""
    cuts = np.zeros(x.size + 1, bool)
    cuts[::block] = cuts[sharp] = cuts[sharp + 1] = cuts[1] = cuts[-2] = True
    edges = np.r_[np.arange(0, x.size, block), x.size - 1]
    wide = np.flatnonzero(np.diff(evenly(x[edges])) > max(2.0**-12, 3 * block / x.size))
    cuts[np.minimum(edges[wide, None] + np.arange(block), x.size)] = True
    return np.flatnonzero(cuts[:-1])


def _extremes(x: Array, y: Array) -> Indices:
    return np.array([x.argmin(), x.argmax(), y.argmin(), y.argmax()])


def _sample(data: Measurements, outliers: Indices, room: int) -> Array:
    """Evenly spread rows, the extremes, and the outliers. Lots are spaced as the lowest of n
    uniform numbers would be, so that merging keeps every row equally likely."""
    n, rng = data.x.size, np.random.default_rng(0)
    spread = np.linspace(0, n - 1, min(n, room)).astype(np.intp)
    lots = np.full(n, np.inf, np.float32)
    lots[spread] = (rng.permutation(spread.size) + 0.5) / n
    lots[outliers] = np.inf
    listed = outliers[: 5 * SAMPLE]
    lots[listed] = 1.0
    ends = _extremes(data.x, data.y)
    lots[ends] = np.minimum(lots[ends], 1.5)
    kept = np.flatnonzero(lots < 2)
    sigma = np.ones(kept.size) if data.sigma is None else data.sigma[kept]
    rows, lines = data.rows[kept], (data.rows if data.lines is None else data.lines)[kept]
    outlying = np.isin(kept, outliers)
    return np.column_stack([data.x[kept], data.y[kept], sigma, rows, lines, lots[kept], outlying])


@dataclass(frozen=True)
class Digest:
    series: dict[str, Series]  # by the experiment's name; "" if there are no groups
    length: int  # rows, the dropped ones included
    missing: int
    about: Measurements  # no points: their names, options and first dropped rows

    @classmethod
    def of(cls, x: Any, y: Any, *, room: int = SAMPLE, **options: Any) -> Self:
        """Takes the arguments of `Measurements.of`, for about 100,000 to 1,000,000 rows. `room` is
        how many rows to keep; it need be no more than this stretch's share of the final sample."""
        data = Measurements.of(x, y, **options, partial=True)
        return cls.of_sorted(data, int(np.clip(data.x.size >> 13, 1, BLOCK)), room)

    @classmethod
    def of_sorted(cls, data: Measurements, block: int, room: int) -> Self:
        parts = {"": data} if data.x.size else {}
        if data.groups is not None:
            order, ends = data.groups.argsort(kind="stable"), np.bincount(data.groups).cumsum()
            parts = dict(
                zip(data.group_names, map(data.take, np.split(order, ends[:-1])), strict=False)
            )
        series = {name: Series.of(part, block, room) for name, part in parts.items()}
        return cls(
            series,
            data.x.size + data.dropped.size,
            data.dropped.size,
            data.take(np.zeros(0, np.intp)),
        )

    @classmethod
    def merged(cls, digests: Sequence[Self]) -> Self:
        starts = np.cumsum([0, *(digest.length for digest in digests)])
        parts: dict[str, list[Series]] = {}
        for digest, start in zip(digests, starts, strict=False):
            for name, series in digest.series.items():
                sample = series.sample + start * (np.array(_COLUMNS) == _ROW)
                parts.setdefault(name, []).append(replace(series, sample=sample))
        check_group_count(len(parts))
        dropped = [digest.about.dropped + s for digest, s in zip(digests, starts, strict=False)]
        about = next((digest for digest in digests if digest.series), digests[0]).about
        return cls(
            {name: Series.merged(each, 1 / len(parts)) for name, each in parts.items()},
            int(starts[-1]),
            sum(digest.missing for digest in digests),
            replace(about, dropped=np.concatenate(dropped)[:SAMPLE].copy()),
        )

    def measurements(self) -> "Binned":
        if not self.series:
            raise no_rows(empty=not self.length)
        about, samples = self.about, [series.sample for series in self.series.values()]
        table = np.concatenate(samples)
        groups = np.repeat(np.array(list(self.series), object), list(map(len, samples)))
        data = Measurements.of(
            table[:, _X],
            table[:, _Y],
            x_name=about.x_name,
            y_name=about.y_name,
            xscale=about.xscale,
            yscale=about.yscale,
            sigma=None if about.sigma is None else table[:, _SIGMA],
            groups=None if about.groups is None else groups,
            shape=about.shape,
            lines=None if about.lines is None else table[:, _LINE].astype(np.intp),
            line_unit=about.line_unit,
        )
        whole: dict[str, Any] = {"total": self.length - self.missing, "missing": self.missing}
        whole |= {"rows": table[data.rows, _ROW].astype(np.intp), "dropped": about.dropped}
        whole |= {"dated": about.dated, "elapsed": about.elapsed}
        return Binned(**vars(data) | whole, digest=self)

    def outlier_rows(self) -> Array:
        """Those that are in the sample."""
        samples = (series.sample for series in self.series.values())
        return np.concatenate([sample[sample[:, _OUTLYING] > 0, _ROW] for sample in samples])


@dataclass(frozen=True, kw_only=True)
class Binned(Measurements):
    """A sample of many points, with the digest that a fit uses in its place."""

    digest: Digest

    def sample(self) -> Measurements:
        return Measurements(**{k: v for k, v in vars(self).items() if k != "digest"})
