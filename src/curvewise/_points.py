"""One fit of the mean of y: how the noise is read, whether to bin, and the check of the result.

fitted ── sets aside fill values and copied rows
       ├─ two branches: `_of_midline`
       ├─ long data: `_through_bins`
       └─ short data: `_point_by_point`, which goes through bins for the same kinds of noise

Short data of other methods than the default, and those with groups, go straight to the method.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from curvewise._types import Array, Flags, Seed
from curvewise.binning.digest import Binned, Digest
from curvewise.binning.skew import Skewed
from curvewise.data.difference_estimators import copied_rows
from curvewise.data.fill_values import fill_values
from curvewise.data.measurements import Measurements
from curvewise.models.findings import CopiedRows, FillValues, TwoBranches
from curvewise.models.method import Method, Result
from curvewise.wrappers.bins import BinMeans, digest_of, finest_series
from curvewise.wrappers.branches import midline
from curvewise.wrappers.checking import Check
from curvewise.wrappers.long_run import LongRun, strides, thinned
from curvewise.wrappers.repeats import are_independent, neighbours_disagree, teeth

_PILOT, _SECOND_TRY = 0.25, 0.6  # shares of a fit's work


def fitted(method: Method, data: Measurements, rng: Seed) -> Result:
    if isinstance(data, Binned):  # whose digest has set its fill values aside
        result = _through_bins(method, data.sample(), data.digest, rng)
        return _naming_fill(result, data.y[fill_values(data.y)])
    is_long = data.count > method.most_unbinned
    if not (is_long or method.reads_noise):
        return method.solve(data, rng)
    filled = fill_values(data.y)
    if filled.any() and np.ptp(data.x[~filled]) > 0:
        result = _without(filled, data, lambda rest: fitted(method, rest, rng))
        return _naming_fill(_listing(result, filled), data.y[filled])
    is_bare = method.reads_noise and data.sigma is None and data.groups is None
    if is_bare and (copies := copied_rows(data.x, data.y)).any():
        result = _without(copies, data, lambda rest: fitted(method, rest, rng))
        return result.noting(CopiedRows(int(copies.sum())))
    if method.reads_noise and data.groups is None and (middle := midline(data)):
        return _of_midline(method, middle, rng)
    if is_long:
        return _through_bins(method, data, digest_of(data), rng)
    return _point_by_point(method, data, rng) if data.groups is None else method.solve(data, rng)


def _of_midline(method: Method, middle: Measurements, rng: Seed) -> Result:
    if middle.count > method.most_unbinned:
        digest = digest_of(replace(middle, screened=True))
        result = _of_means(method, BinMeans.of(middle, digest), rng)
    else:
        result = method.solve(middle, rng)
    return replace(result, chi2_per_dof=None).noting(TwoBranches())


def _point_by_point(method: Method, data: Measurements, rng: Seed) -> Result:
    mixed = data.with_ties_shuffled()
    skewed = Skewed.of(mixed.x, mixed.y)
    if skewed and data.y.min() <= 0:  # so no log axis could make the noise normal
        return _of_means(method, BinMeans.of(data, digest_of(data)), rng)
    if long_run := _long_run(method, data, 1.0):
        return _of_means(method, BinMeans.of(data, digest_of(data), long_run), rng)
    result = method.solve(data, rng)
    check, method = Check.of(data, result), method.limited(_SECOND_TRY)
    if skewed and (not result.posterior.y_axis.log or check.loses_tail(result)):
        return _of_means(method, BinMeans.of(data, digest_of(data)), rng)
    if combed := _without_comb(method, data, result, rng):
        return combed
    if (belong := check.wrongly_listed()).any() or check.misfit():
        return _mended(method, data, check.listed & ~belong, rng)
    return result


def _mended(method: Method, data: Measurements, outliers: Flags, rng: Seed) -> Result:
    """A fit in which every point counts, but for these `outliers`."""
    screened = replace(data, screened=True)
    result = _listing(_without(outliers, screened, lambda rest: method.solve(rest, rng)), outliers)
    misfit = Check.of(data, result).misfit()
    return result.noting(misfit) if misfit else result


def _through_bins(method: Method, data: Measurements, digest: Digest, rng: Seed) -> Result:
    if not method.reads_noise or data.groups is not None:
        return _of_means(method, BinMeans.of(data, digest), rng)
    long_run = _long_run(method, *finest_series(data, digest))
    result = _of_means(method, BinMeans.of(data, digest, long_run), rng)
    return _without_comb(method.limited(_SECOND_TRY), data, result, rng) or result


def _without_comb(method: Method, data: Measurements, result: Result, rng: Seed) -> Result | None:
    """The fit of the means at each x, if an error that repeats share explains most of the teeth."""
    if not (before := teeth(data, result)):
        return None
    sites = BinMeans.at_sites(data)
    if not neighbours_disagree(sites.means):
        return None
    of_means = method.solve(replace(sites.means, batched=True), rng)
    result = sites.for_points(of_means)
    is_explained = 2 * teeth(data, result) < before and are_independent(sites.means, of_means)
    return result if is_explained else None


def _of_means(method: Method, bins: BinMeans, rng: Seed) -> Result:
    """The bias of the means matters only to a curve that has otherwise been found in full."""
    result = method.solve(bins.means, rng)
    if not result.was_cut_short and (recentred := bins.recentred(result.posterior)):
        result = method.limited(_SECOND_TRY).solve(recentred, rng)
    return bins.for_points(result)


def _long_run(method: Method, series: Measurements, each: float) -> LongRun | None:
    """The pilot's seed is fixed, so that how the noise is read depends on the data alone."""
    if series.sigma is None and (rounding := LongRun.of_rounding(series.x, series.y, each)):
        return rounding
    for stride in strides(series.x, series.y):
        pilot = method.limited(_PILOT, roughly=True).solve(thinned(series, stride), 0).posterior
        if found := LongRun.about(pilot, series, stride, each):
            return found
    return None


def _without(points: Flags, data: Measurements, solve: Callable[[Measurements], Result]) -> Result:
    rest = np.flatnonzero(~points)
    result = solve(data.take(rest))
    return replace(result, outliers=rest[result.outliers])


def _listing(result: Result, outliers: Flags) -> Result:
    return replace(result, outliers=np.union1d(result.outliers, outliers.nonzero()[0]))


def _naming_fill(result: Result, values: Array) -> Result:
    return result.noting(FillValues(tuple(np.unique(values).tolist()))) if values.size else result
