"""Fits many points through their bins' means, and then restores the noise of single points."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from curvewise._types import Array, Flags
from curvewise.binning.bins import Bins
from curvewise.binning.digest import Digest
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.interface import Posterior
from curvewise.posterior.likelihood import NormalMixture
from curvewise.posterior.noise import Quoted

MOST_UNBINNED = 2500
_DEPTH, _MOST_EXTRA = 9, 3000  # 2⁹ even bins, and more where the curve needs them
_OUTLIER_SCALE = 12.0  # in sds
_CHECKED = 3000  # points on which the noise's shape is measured


def solve_binned(solve: Callable[[Measurements], Result], data: Measurements) -> Result:
    digest: Digest = data._digest or _digest_of(data)
    names = data.group_names or ("",)
    depth = max(round(_DEPTH - 0.7 * np.log2(len(names))), 2)
    bins = [digest.series[name].bins.coarsened(depth, _MOST_EXTRA // len(names)) for name in names]
    means, every = _means(data, bins)
    result = solve(means)
    if (centres := _better_centres(result.posterior, every, means.y)) is not None:
        result = solve(replace(means, y=centres))
    outlying = np.isin(data.rows, digest.outlier_rows())
    found = sum(series.outliers for series in digest.series.values())
    words = f"{data.count:,} points were fitted as the means of {every.x.size:,} bins"
    words += f"; {found:,} were outliers" if found > outlying.sum() else ""
    scatters = [_scatter(each, result.posterior) for each in bins]
    return replace(
        result,
        posterior=_with_point_noise(result.posterior, data, every, outlying, found / data.count),
        findings={"Bins": words} | {k: v for k, v in result.findings.items() if k != "Scatter"},
        outliers=outlying.nonzero()[0],
        experiments=tuple(
            replace(
                lab, n=int(each.points.sum()) + digest.series[lab.name].outliers, scatter=scatter
            )
            for lab, each, scatter in zip(result.experiments, bins, scatters, strict=False)
        ),
        chi2_per_dof=None if data.sigma is None else _chi2(every),
    )


def _digest_of(data: Measurements) -> Digest:
    """Tied x must not be left in order of y, which would hide their scatter."""
    mixed = data
    if (np.diff(data.x) == 0).any():
        order = np.random.default_rng(0).permutation(data.x.size)
        mixed = data.take(order[data.x[order].argsort(kind="stable")])
    return Digest.of_sorted(mixed, max(data.x.size // 30_000, 1), 2)


def _means(data: Measurements, bins: list[Bins]) -> tuple[Measurements, Bins]:
    """The bins as measurements, and as one set in the same order."""
    groups = np.repeat(np.arange(len(bins)), [each.x.size for each in bins])
    every = Bins(*map(np.concatenate, zip(*bins, strict=True)))
    sds = np.maximum(every.sds, 1e-14 * np.abs(every.y).max() + 1e-150)
    if data.sigma is not None:  # quoted errors are never scaled down
        sds = np.maximum(sds, every.weight**-0.5)
    y = np.concatenate([each.centres() for each in bins])
    y = np.where(y * every.y > 0, y, every.y)  # so that a log axis stays possible
    means = replace(data, x=every.x, y=y, rows=np.arange(sds.size), sigma=sds, _digest=None)
    means = replace(means, groups=None if data.groups is None else groups, total=None)
    order = every.x.argsort(kind="stable")
    return means.take(order), Bins(*(column[order] for column in every))


def _better_centres(posterior: Posterior, bins: Bins, used: Array) -> Array | None:
    """The means less the bias that the fitted curve implies, if that would move the fit."""
    reach = np.sqrt(1.8 * bins.spread)  # three-point Gauss–Legendre
    x = np.clip(bins.x + np.outer([-1, 0, 1], reach), bins.x[0], bins.x[-1])
    u = posterior.x_axis.forward(x.ravel())
    curve = posterior.y_axis.back(_rough_mean(posterior, u)).reshape(3, -1)
    bias = 5 / 18 * np.diff(curve, 2, axis=0)[0] * ((x[0] > x[0, 0]) & (x[2] < x[2, -1]))
    centres, scores = bins.y - bias, bias / (bins.sds + 1e-150)
    shift = np.sum(scores * (used - centres) / (bins.sds + 1e-150))
    matters = abs(shift) > np.linalg.norm(scores) > 0
    return np.where(centres * used > 0, centres, used) if matters else None


def _point_sds(bins: Bins, posterior: Posterior) -> Array:
    """A single point's sd in each bin, on the model's axis."""
    axis = posterior.y_axis
    sds = axis.errors(bins.sds * np.sqrt(bins.points), bins.y) + 1e-150
    return np.sqrt(np.log1p((axis.unit * sds) ** 2)) / axis.unit if axis.log else sds


def _scatter(bins: Bins, posterior: Posterior) -> float:
    return posterior.y_axis.unit * float(np.median(_point_sds(bins, posterior)))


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
        width, skew = _shape((axis.forward(data.y[rows]) - _rough_mean(posterior, u)) / own)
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
    allowed = max(3.5 / math.sqrt(max(3 * float(np.median(bins.points)), 190)), 0.04)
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
    low, high = np.quantile(errors, [0.025, 0.975])
    if not low < -0.3 < 0.3 < high:  # exact or coarsely rounded data
        return 1.0, 0.0
    skews, (lows, highs) = _limits()
    skew = float(np.interp(-high / low, -highs / lows, skews))
    skew *= abs(skew) > 0.1
    width = float((high - low) / np.interp(skew, skews, highs - lows))
    return width if abs(width - 1) > 0.04 else 1.0, skew


@functools.cache
def _limits() -> tuple[Array, Array]:
    """Skews, and the 95% limits of a standardised error with each."""
    skews, ends = np.linspace(-0.75, 0.75, 11), np.array([0.025, 0.975])
    return skews, np.transpose([NormalMixture(skew).quantiles(ends) for skew in skews])


def _rough_mean(posterior: Posterior, u: Array) -> Array:
    """Good enough beside a single point's noise."""
    if curves := posterior.form.curves:
        return curves.first(4)(u).mean(axis=0)
    return posterior.y_axis.forward(posterior.mean(u))
