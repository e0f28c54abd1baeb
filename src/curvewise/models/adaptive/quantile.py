"""The default's quantile curve: its ordinary curve, plus the scatter times a second curve.

All points inform the first two, so the second, which only the points near the quantile can see,
is usually a constant. It is sampled under the asymmetric Laplace likelihood, or for many points
fitted to the quantiles of runs of them, whose errors are normal.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from curvewise._types import Array, Indices, Seed
from curvewise.basis.curves import Splines
from curvewise.basis.spline import Warp
from curvewise.binning.bins import MOST_UNBINNED
from curvewise.data.axes import LINEAR
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.collect_draws import posterior_of
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.prior import QUANTILE
from curvewise.models.adaptive.run import ChainRun
from curvewise.models.adaptive.schedule import sample, sample_quantile
from curvewise.models.method import Pilot
from curvewise.posterior.distributions import even_probabilities, normal_scores
from curvewise.posterior.sampled import SampledPosterior

_FEWEST_CELLS, _MOST_CELLS, _FINE = 16, 400, 2000  # of the added spline; steps to invert its warp
_LEAST_RUNS, _MOST_RUNS = 4, 300
_SCATTER_RUN = 20  # points
_BEYOND = 8  # points that a run should have beyond its quantile
_FAR, _WILD = 5, 6  # errors are winsorised at this over q(1 − q); residuals at so many medians
_LOG_SIZE_SD = 0.7  # of one point's log size: a little under a normal error's
_MOST_SCATTER_VARIANCE = 0.25  # of its log
_HEIGHT_POINTS = 1000  # at which a draw's overall height is measured

CurveDraws = Callable[[Array], Array]  # from u to values, shape (draws, len(u))


def quantile_posterior(
    data: Measurements, quantile: float, scales: Array, ordinary: Pilot, rng: Seed
) -> SampledPosterior:
    pilot = ordinary.posterior
    u, scales = pilot.x_axis.forward(data.x), scales / pilot.y_axis.unit
    residuals, (warp, knots) = ordinary.residuals, _knots(u)
    data = replace(data, x=u, y=residuals)
    if data.sigma is None and (smooth := _smooth_scatter(data, knots, rng)):
        shape, scatter_errors = smooth
        scales = shape * np.median(scales / shape)
    else:
        scatter_errors = _scatter_errors(pilot, knots, u.size)
    errors = residuals / scales
    starts = _run_starts(u, int(u.size * min(quantile, 1 - quantile) / _BEYOND))
    if starts.size < _LEAST_RUNS:
        second = _through_points(replace(data, y=errors, sigma=None), quantile, rng)
    else:
        second = _through_runs(replace(data, y=errors), starts, quantile, rng)
    sizes = np.interp(knots, u, scales)
    count = pilot.curves.count
    offsets = sizes * _spread_over(count, second(knots))
    offsets += offsets.mean(axis=0) * _spread_over(count, scatter_errors)
    offsets -= sizes * _counted_twice(pilot, u, scales)[:, None]
    added = Splines(warp, np.arange(count), offsets, np.ones(count), np.zeros((count, 2)))
    return replace(pilot, curves=replace(pilot.curves, splines=(*pilot.curves.splines, added)))


def _spread_over(count: int, draws: Array) -> Array:
    """One of these for each of `count` curves."""
    return draws[np.arange(count) * len(draws) // count]


def _through_points(errors: Measurements, quantile: float, rng: Seed) -> CurveDraws:
    """Only its side of the curve matters for a far point, so those are winsorised."""
    centre, reach = np.quantile(errors.y, quantile), _FAR / (quantile * (1 - quantile))
    near = np.clip(errors.y, centre - reach, centre + reach)
    model = CandidateModel.of(replace(errors, y=near), LINEAR, LINEAR, QUANTILE)
    return _draws(sample_quantile(model.for_quantile(quantile), np.random.default_rng(rng)))


def _through_runs(errors: Measurements, starts: Indices, quantile: float, rng: Seed) -> CurveDraws:
    """In these units the quantile of m errors has variance 1/mq(1 − q).

    It also has a bias of order 1/m, which would not average out. So the curve's level is set
    by all the points at once.
    """
    counts = np.diff(starts, append=errors.x.size)
    values = [np.quantile(run, quantile, method="hazen") for run in np.split(errors.y, starts[1:])]
    sds = (counts * quantile * (1 - quantile)) ** -0.5
    draws = _curve_of_runs(errors, starts, np.array(values), sds, rng)
    sites = np.r_[errors.x[starts], errors.x[-1]]
    residuals = errors.y - np.interp(errors.x, sites, draws(sites).mean(axis=0))
    level = np.quantile(residuals, quantile, method="hazen")
    return lambda u: draws(u) + level


def _smooth_scatter(residuals: Measurements, knots: Array, rng: Seed) -> tuple[Array, Array] | None:
    """For many points: their scatter up to a factor, and each draw's relative error at the knots.

    The ordinary fit measured it bin by bin, and a quantile would inherit those chance ripples.
    """
    starts = _run_starts(residuals.x, residuals.x.size // _SCATTER_RUN)
    if starts.size < _LEAST_RUNS:
        return None
    runs = np.split(np.abs(residuals.y), starts[1:])
    sizes = np.array([np.minimum(run, _WILD * np.median(run)).mean() for run in runs])
    if not sizes.all():  # exact data
        return None
    sds = np.array([_LOG_SIZE_SD / run.size**0.5 for run in runs])
    logs = _curve_of_runs(residuals, starts, np.log(sizes), sds, rng)(knots)
    mean = logs.mean(axis=0)
    errors = logs - mean
    return np.exp(np.interp(residuals.x, knots, mean)), errors - errors.mean(axis=1, keepdims=True)


def _curve_of_runs(
    points: Measurements, starts: Indices, values: Array, sds: Array, rng: Seed
) -> CurveDraws:
    u = np.add.reduceat(points.x, starts) / np.diff(starts, append=points.x.size)
    runs = replace(points.take(starts), x=u, y=values, sigma=sds)
    model = CandidateModel.of(runs, LINEAR, LINEAR, QUANTILE)
    return _draws(sample([model], np.random.default_rng(rng)).runs)


def _run_starts(u: Array, count: int) -> Indices:
    """Cuts many sorted points into runs of about equal length. Tied ones stay together."""
    count = min(count, _MOST_RUNS)
    if u.size <= MOST_UNBINNED or count == 0:
        return np.zeros(1, np.intp)
    starts = np.unique(u.searchsorted(u[np.arange(count) * u.size // count]))
    return starts[np.r_[True, np.diff(starts) > u.size / count / 2]]


def _draws(runs: Sequence[ChainRun]) -> CurveDraws:
    fit = posterior_of(runs[0].model, [run.chain for run in runs if run.kept])
    return lambda u: fit.y_axis.back(fit.curves(fit.x_axis.forward(u)))


def _knots(u: Array) -> tuple[Warp, Array]:
    """A spline whose coefficients are a function's values at these places follows it smoothly."""
    sites = np.unique(u)
    warp, cells = Warp.following(sites), int(np.clip(sites.size, _FEWEST_CELLS, _MOST_CELLS))
    fine = np.union1d(sites[:: sites.size // _FINE + 1], np.linspace(-1, 1, _FINE + 1))
    return warp, np.interp(np.arange(-1, cells + 2) / cells, warp(fine), fine)


def _scatter_errors(pilot: SampledPosterior, u: Array, n: int) -> Array:
    """Each draw's relative error in the scatter. The second curve already has that of its level."""
    profile, count = pilot.profile, pilot.curves.count
    if pilot.noise_model.quoted:
        return np.zeros((count, 1))
    variances = np.interp(u, profile.sites, profile.log_sd_se) ** 2 - 1 / (2 * n)
    scores = normal_scores(count)[even_probabilities(count, 11)[0].argsort()]
    return scores[:, None] * np.sqrt(np.clip(variances, 0, _MOST_SCATTER_VARIANCE))


def _counted_twice(pilot: SampledPosterior, u: Array, scales: Array) -> Array:
    """The part of each draw's overall height whose uncertainty the second curve has too."""
    step = u.size // _HEIGHT_POINTS + 1
    draws = pilot.curves(u[::step])
    heights = ((draws - draws.mean(axis=0)) / scales[::step]).mean(axis=1)
    independent = np.mean((pilot.noise(u) / pilot.y_axis.unit / scales) ** 2) / u.size
    return heights * (1 - np.sqrt(max(1 - independent / (heights.var() + 1e-300), 0)))
