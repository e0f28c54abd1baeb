"""Fits many points through their bins' means, and then restores the noise of single points."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Flags
from curvewise.binning.bins import Bins
from curvewise.binning.digest import Digest
from curvewise.data.measurements import Measurements
from curvewise.models.findings import BinsUsed, Finding, LongTail, NoiseTraits, RepeatsShareError
from curvewise.models.method import Result
from curvewise.posterior.interface import Posterior
from curvewise.posterior.likelihood import NormalMixture
from curvewise.posterior.noise import Quoted
from curvewise.wrappers.long_run import LongRun

_DEPTH, _MOST_EXTRA = 9, 3000  # 2⁹ even bins, and more where the curve needs them
_SHARED_DEPTH = 0.7  # that each doubling of the experiments takes from each one's
_FIRST_BINS = 30_000  # that points in memory are first summed in
_GAUSS_REACH, _GAUSS_WEIGHT = 1.8, 5 / 18  # three-point Gauss–Legendre: (node/sd)², outer weight
_OUTLIER_SCALE = 12.0  # in sds
_CHECKED = 3000  # points on which the noise's shape is measured
_ENDS, _SKEWS = np.array([0.025, 0.975]), np.linspace(-1.5, 1.5, 21)
_LEAST_END, _LEAST_SKEW, _LEAST_CHANGE = 0.1, 0.1, 0.04  # below these, errors are left as normal
_CHANCE_RIPPLE, _LEAST_POINTS = 3.5, 190  # in a log sd found from three bins: sds, and points


@dataclass(frozen=True)
class BinMeans:
    data: Measurements  # the points, or a sample of them
    digest: Digest
    by_group: list[Bins]
    every: Bins  # in order of x
    means: Measurements  # the same, for a method to fit
    reading: Finding | None  # of the noise, if it is shared

    @classmethod
    def of(cls, data: Measurements, digest: Digest, long_run: LongRun | None = None) -> Self:
        if long_run:
            series = digest.series[""]
            sds = np.interp(series.bins.x, long_run.x, long_run.sds) / np.sqrt(series.bins.points)
            digest = replace(digest, series={"": series.with_errors(sds)})
        names = data.group_names or ("",)
        depth = max(round(_DEPTH - _SHARED_DEPTH * np.log2(len(names))), 2)
        bins = [digest.series[k].coarsened(depth, _MOST_EXTRA // len(names)) for k in names]
        return cls(data, digest, bins, *_pooled(data, bins), long_run.finding if long_run else None)

    @classmethod
    def at_sites(cls, data: Measurements) -> Self:
        """One bin for each distinct x."""
        digest = Digest.of_sorted(data.with_ties_shuffled(), 1, 2)
        points = digest.series[""].bins
        bins = [points.joined(np.unique(points.x, return_index=True)[1])]
        return cls(data, digest, bins, *_pooled(data, bins), RepeatsShareError(bins[0].x.size))

    def recentred(self, posterior: Posterior) -> Measurements | None:
        """The means less the bias that the fitted curvature implies, if that would move the fit."""
        bins, used = self.every, self.means.y
        reach = np.sqrt(_GAUSS_REACH * bins.spread)
        x = np.clip(bins.x + np.outer([-1, 0, 1], reach), bins.x[0], bins.x[-1])
        u = posterior.x_axis.forward(x.ravel())
        curve = posterior.y_axis.back(posterior.rough_mean(u)).reshape(3, -1)
        inside = (x[0] > x[0, 0]) & (x[2] < x[2, -1])
        bias = _GAUSS_WEIGHT * np.diff(curve, 2, axis=0)[0] * inside
        centres, scores = bins.y - bias, bias / (bins.sds + 1e-150)
        shift = np.sum(scores * (used - centres) / (bins.sds + 1e-150))
        matters = abs(shift) > np.linalg.norm(scores) > 0
        return (
            replace(self.means, y=np.where(centres * used > 0, centres, used)) if matters else None
        )

    def for_points(self, result: Result) -> Result:
        """The fit of the means, with the noise, outliers and counts of the points themselves."""
        data, series, posterior = self.data, self.digest.series, result.posterior
        outlying = np.isin(data.rows, self.digest.outlier_rows())
        found = sum(each.outliers for each in series.values())
        used = BinsUsed(self.every.x.size, found if found > outlying.sum() else None)
        skewness = max(each.skewness for each in series.values())
        read: list[Finding] = [LongTail(skewness)] if skewness else []
        read += [self.reading] if self.reading else []
        return replace(
            result,
            posterior=_with_point_noise(posterior, data, self.every, outlying, found / data.count),
            findings=(used, *read, *(k for k in result.findings if not isinstance(k, NoiseTraits))),
            outliers=outlying.nonzero()[0],
            experiments=tuple(
                replace(
                    lab,
                    n=int(bins.points.sum()) + series[lab.name].outliers,
                    scatter=posterior.y_axis.unit * float(np.median(_point_sds(bins, posterior))),
                )
                for lab, bins in zip(result.experiments, self.by_group, strict=False)
            ),
            chi2_per_dof=None if data.sigma is None else self._chi2(result, outlying),
        )

    def _chi2(self, result: Result, outlying: Flags) -> float:
        """That within the bins, and that of their means. Where noise is shared, differences say
        nothing of it, so residuals are taken."""
        data, bins, fit = self.data, self.every, result.posterior
        if self.reading is None or data.sigma is None:
            share = bins.x.size / bins.points.sum()
            return _chi2(bins) * float(1 + share * max((result.chi2_per_dof or 0) - 1, 0))
        curve = fit.y_axis.back(fit.rough_mean(fit.x_axis.forward(data.x)))
        return float(np.mean(((data.y - curve) / data.sigma)[~outlying] ** 2))


def digest_of(data: Measurements) -> Digest:
    return Digest.of_sorted(data.with_ties_shuffled(), max(data.x.size // _FIRST_BINS, 1), 2)


def finest_series(data: Measurements, digest: Digest) -> tuple[Measurements, float]:
    """The points, or if only a sample of them was kept, the digest's smallest bins; and how many
    points each stands for."""
    if data.total is None:
        return data, 1.0
    bins = digest.series[""].bins
    sigma = None if data.sigma is None else (bins.points / bins.weight) ** 0.5
    rows = np.arange(bins.x.size)
    series = replace(data, x=bins.x, y=bins.y, rows=rows, sigma=sigma, lines=None, total=None)
    return series, float(np.median(bins.points))


def _pooled(data: Measurements, bins: list[Bins]) -> tuple[Bins, Measurements]:
    """The bins as one set, and as measurements in the same order."""
    groups = np.repeat(np.arange(len(bins)), [each.x.size for each in bins])
    every = Bins(*map(np.concatenate, zip(*bins, strict=True)))
    sds = np.maximum(every.sds, 1e-14 * np.abs(every.y).max() + 1e-150)
    if data.sigma is not None:  # quoted errors are never scaled down
        sds = np.maximum(sds, every.weight**-0.5)
    y = np.concatenate([each.centres() for each in bins])
    y = np.where(y * every.y > 0, y, every.y)  # so that a log axis stays possible
    means = replace(data, x=every.x, y=y, rows=np.arange(sds.size), sigma=sds)
    means = replace(
        means, groups=None if data.groups is None else groups, total=None, screened=True
    )
    order = every.x.argsort(kind="stable")
    return Bins(*(column[order] for column in every)), means.take(order)


def _point_sds(bins: Bins, posterior: Posterior) -> Array:
    """A single point's sd in each bin, on the model's axis."""
    axis = posterior.y_axis
    sds = axis.errors(bins.sds * np.sqrt(bins.points), bins.y) + 1e-150
    return np.sqrt(np.log1p((axis.unit * sds) ** 2)) / axis.unit if axis.log else sds


def _with_point_noise(
    posterior: Posterior, data: Measurements, bins: Bins, outlying: Flags, rate: float
) -> Posterior:
    """The bins' own excess stays, as noise that neighbours share."""
    rows = np.flatnonzero(~outlying)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_CHECKED])
    u, axis = posterior.x_axis.forward(data.x[rows]), posterior.y_axis
    if data.sigma is None:
        sites, sds = posterior.x_axis.forward(bins.x), _point_sds(bins, posterior)
        quoted = _smoothed(sites, sds, bins) if data.groups is None else Quoted.of(sites, sds, 1.0)
        own = quoted.typical(u)
    else:
        own = axis.errors(data.sigma[rows], data.y[rows])
        quoted = Quoted.of(u, own, 1.0)
    if data.groups is None:
        whole = np.hypot(own, excess := posterior.noise_model.excess.median(u))
        width, skew = _shape((axis.forward(data.y[rows]) - posterior.rough_mean(u)) / whole)
        left = np.maximum((width * whole) ** 2 - excess**2, (width * own / 2) ** 2)
        width = float(np.median(np.sqrt(left) / own))
    else:  # those residuals would hold the systematic errors
        width, skew = 1.0 if data.sigma is None else _chi2(bins) ** 0.5, 0.0
    if data.sigma is None:
        quoted = replace(quoted, log_sd=quoted.log_sd + np.log(width))
    else:
        quoted = replace(quoted, factor=max(width, 1.0))
    likelihood = NormalMixture(skew, rate, _OUTLIER_SCALE)
    noise = replace(posterior.noise_model, quoted=quoted, excess_parts=None, likelihood=likelihood)
    return replace(posterior, noise_model=noise)


def _smoothed(sites: Array, sds: Array, bins: Bins) -> Quoted:
    """The smoothest profile that the bins' own estimates allow."""
    rough = scipy.ndimage.median_filter(np.log(sds), 7, mode="mirror")
    points = max(3 * float(np.median(bins.points)), _LEAST_POINTS)
    allowed = max(_CHANCE_RIPPLE / math.sqrt(points), _LEAST_CHANGE)
    for width in (sites.size, sites.size // 8, sites.size // 32):
        smooth = scipy.ndimage.uniform_filter1d(rough, width + 1, mode="mirror")
        if np.abs(smooth - rough).max() < allowed:
            kept = np.unique(np.r_[0 : sites.size : width // 3 + 1, sites.size - 1])
            return Quoted(sites[kept], smooth[kept], 1.0)
    return Quoted(sites, rough, 1.0)


def _chi2(bins: Bins) -> float:
    return float(np.average(bins.variance / bins.weight, weights=bins.points))


def _shape(errors: Array) -> tuple[float, float]:
    """The factor on the sd, and the skew, that put the 95% interval where these errors' is.

    Neighbours' differences, which the sds came from, miss correlated noise and heavy tails.
    """
    low, high = np.quantile(errors, _ENDS)
    if not low < -_LEAST_END < _LEAST_END < high:  # exact or coarsely rounded data
        return 1.0, 0.0
    lows, highs = _limits()
    skew = float(np.interp(-high / low, -highs / lows, _SKEWS))
    skew *= abs(skew) > _LEAST_SKEW
    width = float((high - low) / np.interp(skew, _SKEWS, highs - lows))
    return width if abs(width - 1) > _LEAST_CHANGE else 1.0, skew


@functools.cache
def _limits() -> Array:
    """The 95% limits of a standardised error with each of the skews."""
    return np.transpose([NormalMixture(skew).quantiles(_ENDS) for skew in _SKEWS])
