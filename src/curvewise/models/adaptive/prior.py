"""Fits a catalogue's priors to the spacing, spread and rounding of the measurements."""

import math

import numpy as np

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.data.difference_estimators import noise_guess, rounding_step
from curvewise.models.adaptive.catalogue import MOST_SLOTS, Catalogue, cumulative
from curvewise.models.adaptive.mcmc import state
from curvewise.models.adaptive.mcmc.state import FIRST, WIDTH, Points, Prior
from curvewise.models.group_prior import expected_bias

_MOST_CELLS = 4096
_LEAST_SD = 2e-6  # of y's sd. Below this, rounding in the sums of squares would steer the chain.


def _least_pedestal(y: Array) -> float:
    """Noise that grows with the curve's height cannot vanish until y nears its true zero."""
    low, high = float(y.min()), float(y.max())
    return min(max(low / 2 / (high - low), 1e-5), 0.5) if low < high else 0.5


def _resolved_gaps(gaps: Array) -> int:
    """How many even steps would resolve as much as these gaps do.

    Points in tight clusters resolve little more than the clusters: a finer wave could swing
    freely between them. The few largest gaps are breaks in the record, and do not count.
    """
    usual = np.sort(gaps)[: max(gaps.size - 3, 1)]
    lengths = np.cumsum(usual)
    typical = usual[lengths.searchsorted(lengths[-1] / 2)]  # the gap that a random x falls in
    steps = 2 / typical  # for points at random, 0.6 of their number
    return gaps.size if 2.5 * steps > gaps.size else max(int(0.8 * steps), 1)


def _noise_within(points: Points) -> float:
    """A guess at the noise that the experiments' disagreement does not inflate."""
    order = points.group.argsort(kind="stable")
    apart = noise_guess(points.u[order], points.v[order])
    return min(apart, noise_guess(points.u[: points.n], points.v[: points.n]), 1.0)


def prior_for(
    points: Points, sites: Array, x_axis: Axis, y: Array, y_axis: Axis, catalogue: Catalogue
) -> Prior:
    n, gaps = points.n, np.diff(sites)
    places = np.arange(gaps.size)
    low, high = np.maximum(places - 2, 0), np.minimum(places + 3, gaps.size)
    spacing = np.maximum((sites[high] - sites[low]) / (high - low), 0.7 * gaps)
    resolved = min(_resolved_gaps(gaps), _MOST_CELLS)
    finest = max(min(gaps.size, _MOST_CELLS) if len(points.warped) > 1 else resolved, 4)
    cells = np.ceil(finest / 2.0 ** np.arange(int(math.log2(finest / 4)), -1, -1)).astype(np.intp)
    leaps = (np.diff(points.warped) * points.linked[1:]).max(axis=1)
    top = max(np.pi / 2 * resolved, 3.0)
    log_frequencies = np.log(np.linspace(1.5, top, 2 * resolved + 1))
    kinds = catalogue.kinds.copy()
    kinds["low"][kinds["wave"], FIRST] = log_frequencies[0]
    kinds["high"][kinds["wave"], FIRST] = log_frequencies[-1]
    origin, term_odds = x_axis.centre / x_axis.unit - 1, catalogue.odds.copy()
    for bound in ("low", "high"):
        kinds[bound][kinds["from_origin"], WIDTH] = math.log(max(origin, 1e-9))
    if x_axis.log or not -1e-9 < origin < 2:
        term_odds[kinds["from_origin"]] = -np.inf
    most = max(min(sites.size // 2, 100 + sites.size // 8), 4)
    slots = min(most + state.SPARE + 1, MOST_SLOTS)
    scatter = noise_guess(points.u[:n], points.v[:n])
    least = min(max(scatter, 1e-4), 0.25)
    scales = least * (12 / least) ** np.linspace(0, 1, 8)
    chances = 1 / (1 + (scales / 5) ** 2)
    rounding = 0.0 if y_axis.log or points.quoted.size else rounding_step(y) / y_axis.unit
    odds = catalogue.noise_odds.copy()
    if rounding:  # the steps would pass for skew or correlation, and bias the mean
        odds[2:] = -np.inf
    if points.quoted.size and scatter**2 < 2 * np.median(points.quoted):
        odds[2:] = -np.inf  # they would serve only to shrink errors that were quoted too large
    if points.linked.sum() < max(0.6 * n, 20):
        odds[3] = -np.inf
    experiments = int(points.group.max(initial=-1)) + 1 + points.drifting.size
    noise = _noise_within(points) if experiments else 1.0
    quoted = points.quoted if points.quoted.size else np.ones(1)
    slight = (
        max(0.15 * float(np.quantile(quoted, 0.1)) ** 0.5, 3 * _LEAST_SD)
        if quoted.size > 1
        else 1.0
    )
    return Prior(
        fixed=1 + experiments,
        kinds=kinds,
        odds=term_odds,
        total_odds=np.concatenate([np.zeros(experiments), catalogue.total_odds[:slots]]),
        births=catalogue.births,
        changes=catalogue.changes,
        sites=sites,
        centres=cumulative(gaps / 2 + 1 / gaps.size),
        log_spacing=np.log(spacing),
        log_frequencies=log_frequencies,
        scales=scales,
        scale_chances=chances / chances.sum(),
        cells=cells,
        finest_linked=(leaps[:, None] * cells < 1 - 1e-9).sum(axis=1) - 1,
        smooth_odds=catalogue.smooth_odds,
        least_sd=max(_LEAST_SD, rounding / 12**0.5),
        log_unit=y_axis.unit * y_axis.log,
        least_pedestal=math.log(1e-5 if y_axis.log else _least_pedestal(y[points.suspect == 0])),
        noise_odds=odds,
        fewest_outliers=math.log(1e-12 if rounding else 2e-4),  # a rare count is no outlier
        most_outliers=math.log(1e-9 if rounding else 0.4),
        usual_quoted=math.exp(np.log(quoted).mean()),
        slight_excess=math.log(slight),
        log_bias=math.log(expected_bias(noise, 1.0)),
        zero=y_axis.zero,
    )
