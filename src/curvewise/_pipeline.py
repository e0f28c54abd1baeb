"""From columns to results. Whether to bin, and every refit of a method, is in this file.

solved ── several inputs: the method's surface
       ├─ quantiles: the default's ordinary fit, then the method once for each
       └─ `_with_errors_in_x`: one fit; with sigma_x, two or three more
            └─ `_through_bins`: the method once; through bins, once or twice
and last the `shape`, which needs no refit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from curvewise._types import Array, Flags, Seed
from curvewise.binning.dask import DaskSource, is_dask
from curvewise.binning.digest import Binned, Digest
from curvewise.binning.fold import InMemory, Options, Source
from curvewise.binning.skew import Skewed
from curvewise.data.axes import transform_for
from curvewise.data.fill_values import fill_values
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.findings import FillValues, TwoBranches
from curvewise.models.method import Method, Result, check_quantiles
from curvewise.wrappers import quantiles
from curvewise.wrappers.bins import BinMeans, digest_of, finest_series
from curvewise.wrappers.branches import midline
from curvewise.wrappers.checking import Check
from curvewise.wrappers.constraints.imposing import obeying_shape
from curvewise.wrappers.errors_in_x.calibration import RegressionCalibration
from curvewise.wrappers.long_run import LongRun, repeats_share_error, strides, thinned


def gathered(
    method: Method, columns: dict[str, Any], options: Options, *, mean: bool
) -> Measurements:
    """A method that would bin long data anyway need never hold them. The others bin only what
    could not be held. Only the `mean` of y against one exact x can be fitted through bins."""
    source = columns["x"]  # the command line gives a whole file in its place
    if not isinstance(source, Source):
        source = (DaskSource if any(map(is_dask, columns.values())) else InMemory)(columns)
    if not mean or source.needs_every_row:
        return source.measurements(options, "refused")
    return source.measurements(options, "wanted" if method.most_unbinned < math.inf else "allowed")


def solved(
    method: Method, data: Measurements, probabilities: Array | None, rng: Seed
) -> list[Result]:
    """The fit of the mean, or one for the quantile at each of the `probabilities`."""
    if probabilities is not None:
        return _quantiles(method, data, probabilities.ravel().tolist(), rng)
    if data.input_names:
        return [method.solve_surface(data, rng)]
    return [obeying_shape(data, _with_errors_in_x(method, data, rng), rng)]


def _quantiles(
    method: Method, data: Measurements, probabilities: Sequence[float], rng: Seed
) -> list[Result]:
    check_quantiles(probabilities, method, data)
    plain = data.on_axes(transform_for(data.xscale), transform_for(data.yscale))
    ordinary = _of_points(Adaptive(), data if method.chooses_axes else plain, rng)
    pilot, results = quantiles.pilot_of(data, ordinary), []
    for probability in map(float, probabilities):
        scales = quantiles.laplace_scales(data, pilot, probability)
        result = method.solve_quantile(data, probability, scales, pilot, rng)
        results.append(obeying_shape(data, quantiles.as_quantile(result, probability, pilot), rng))
    return quantiles.in_order(data, results)


def _with_errors_in_x(method: Method, data: Measurements, rng: Seed) -> Result:
    if data.sigma_x is None:
        return _of_points(method, data, rng)
    result = _of_points(method, replace(data, sigma_x=None), rng)
    calibration = RegressionCalibration.of(method, data, result)
    for _ in range(calibration.rounds):
        corrected = calibration.corrected(result)
        result = corrected.in_order(_of_points(calibration.method, corrected.data, rng))
    return calibration.finished(result, corrected)


def _of_points(method: Method, data: Measurements, rng: Seed) -> Result:
    if isinstance(data, Binned):
        result = _through_bins(method, data.sample(), data.digest, rng)
        return _naming_fill(result, data.y[fill_values(data.y)])
    is_long = data.count > method.most_unbinned
    if not (is_long or method.reads_noise):
        return method.solve(data, rng)
    filled = fill_values(data.y)
    if filled.any() and np.ptp(data.x[~filled]) > 0:
        result = _leaving_out(filled, data, lambda rest: _of_points(method, rest, rng))
        return _naming_fill(result, data.y[filled])
    if is_long:
        return _through_bins(method, data, digest_of(data), rng)
    if data.groups is not None:
        return method.solve(data, rng)
    return _point_by_point(method, data, rng)


def _point_by_point(method: Method, data: Measurements, rng: Seed) -> Result:
    """Noise that neighbours share, or whose tail the fit would lose, goes through bins as long data
    do. Otherwise the fit is checked against the points, and mended if it fails."""
    if middle := midline(data):
        return _between_branches(method, data, middle, rng)
    mixed = data.with_ties_shuffled()
    skewed = Skewed.of(mixed.x, mixed.y)
    if skewed and data.y.min() <= 0:
        return _of_means(method, BinMeans.of(data, digest_of(data)), rng)
    if long_run := _long_run(method, data, 1.0, rng):
        return _of_means(method, BinMeans.of(data, digest_of(data), long_run), rng)
    if repeats_share_error(data):
        return _of_means(method, BinMeans.at_sites(data), rng)
    result = method.solve(data, rng)
    check = Check.of(data, result)
    if skewed and (not result.posterior.y_axis.log or check.loses_tail(result)):
        return _of_means(method, BinMeans.of(data, digest_of(data)), rng)
    if (belong := check.wrongly_listed()).any() or check.misfit():
        result = _with_every_point(method, data, check.listed & ~belong, rng)
        if misfit := Check.of(data, result).misfit():
            return result.noting(misfit)
    return result


def _between_branches(
    method: Method, data: Measurements, middle: Measurements, rng: Seed
) -> Result:
    result = method.solve(middle, rng)
    return replace(result, chi2_per_dof=None).noting(TwoBranches())


def _with_every_point(method: Method, data: Measurements, outliers: Flags, rng: Seed) -> Result:
    """But for these `outliers`."""
    return _leaving_out(
        outliers, data, lambda rest: method.solve(replace(rest, screened=True), rng)
    )


def _leaving_out(
    outliers: Flags, data: Measurements, solve: Callable[[Measurements], Result]
) -> Result:
    rest = np.flatnonzero(~outliers)
    result = solve(data.take(rest))
    return replace(result, outliers=np.union1d(outliers.nonzero()[0], rest[result.outliers]))


def _naming_fill(result: Result, values: Array) -> Result:
    return result.noting(FillValues(tuple(np.unique(values).tolist()))) if values.size else result


def _long_run(method: Method, series: Measurements, each: float, rng: Seed) -> LongRun | None:
    if series.sigma is None and (rounding := LongRun.of_rounding(series.x, series.y, each)):
        return rounding
    for stride in strides(series.x, series.y):
        pilot = method.solve(thinned(series, stride), rng).posterior
        if found := LongRun.about(pilot, series, stride, each):
            return found
    return None


def _through_bins(method: Method, data: Measurements, digest: Digest, rng: Seed) -> Result:
    is_read = method.reads_noise and data.groups is None
    if is_read and data.total is None and repeats_share_error(data):
        return _of_means(method, BinMeans.at_sites(data), rng)
    long_run = _long_run(method, *finest_series(data, digest), rng) if is_read else None
    return _of_means(method, BinMeans.of(data, digest, long_run), rng)


def _of_means(method: Method, bins: BinMeans, rng: Seed) -> Result:
    result = method.solve(bins.means, rng)
    if recentred := bins.recentred(result.posterior):
        result = method.solve(recentred, rng)
    return bins.for_points(result)
