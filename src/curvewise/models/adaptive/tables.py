"""Turns `prior.py` into tables for the kernels, fitted to the data's spacing and scatter."""

import functools
import math
from typing import Any

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.data.axes import Axis
from curvewise.data.difference_estimators import noise_guess, rounding_step
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.mcmc.state import FIRST, KIND, SPARE, WIDTH, PriorTables, ScaledData
from curvewise.models.group_prior import expected_bias

# Proposal tuning. The step sizes are `state.KIND`'s, for the centre, log width and a.
_STEP_SIZES = {
    **dict.fromkeys([shapes.voigt, shapes.pearson, shapes.winged], (1.2, 1.3, 4)),
    **dict.fromkeys([shapes.sigmoid, shapes.slow_sigmoid], (1.2, 3, 0)),
    shapes.step: (0, 0, 0),
    shapes.kink: (0.2, 0, 0),
    **dict.fromkeys([shapes.bend, shapes.softplus], (1.5, 4, 0)),
    shapes.threshold: (0.2, 0, 2),
    shapes.rise: (0.7, 2, 0),
    shapes.pulse: (0, 1.5, 0),
    shapes.decay: (0, 1.7, 0),
    shapes.power: (0, 3, 1.5),
    shapes.wave: (0, 0, 1),
    shapes.damped_wave: (0, 1.5, 1.5),
    shapes.wave_packet: (1.4, 1.3, 1.4),
}
_USUAL_STEP_SIZES, _B_STEP_SIZE, _PHASE_STEP_SIZE = (1.2, 1.3, 2.0), 3.0, 1.0
_MOST_BIRTH_ODDS = 0.1  # a kind is proposed as the root of its odds, up to these
_SHARP_STEP_BIRTHS = 3  # but a sharp step this many times as often, since it must hit one gap
_TO_RELATIVE, _TO_SAME = 10, 0.1  # further factors on that, for a change of kind

_MOST_SLOTS = prior.MOST_TERMS + SPARE + 1
_ANY_WIDTH = -30.0  # a log width that is below every spacing


def tabulate(
    catalogue: prior.Catalogue,
    points: ScaledData,
    sites: Array,
    data: Measurements,
    axes: tuple[Axis, Axis],
) -> PriorTables:
    y_axis, gaps = axes[1], np.diff(sites)
    resolved = min(_resolved_gaps(gaps), prior.MOST_CELLS)
    finest = min(gaps.size, prior.MOST_CELLS) if len(points.warped) > 1 else resolved
    finest = max(finest // prior.BATCHES_PER_CELL if data.batched else finest, prior.FEWEST_CELLS)
    halvings = np.arange(int(math.log2(finest / prior.FEWEST_CELLS)), -1, -1)
    cells = np.ceil(finest / 2.0**halvings).astype(np.intp)
    leaps = (np.diff(points.warped) * points.linked[1:]).max(axis=1)
    nyquist = max(np.pi / 2 * resolved, 2 * prior.LOWEST_FREQUENCY)
    log_frequencies = np.log(np.linspace(prior.LOWEST_FREQUENCY, nyquist, 2 * resolved + 1))
    scatter = noise_guess(points.u[: points.n], points.v[: points.n])
    fineness = min(math.exp(points.log_least_sd.min()) / prior.LEAST_SD, 1.0)
    least = np.clip(scatter, fineness * prior.LEAST_WEIGHT_SD[0], prior.LEAST_WEIGHT_SD[1])
    scales = least * (prior.GREATEST_WEIGHT_SD / least) ** np.linspace(0, 1, prior.WEIGHT_SDS)
    probabilities = 1 / (1 + (scales / prior.WEIGHT_SD_SCALE) ** 2)
    experiments = int(points.group.max(initial=-1)) + 1 + points.drifting.size
    most = min(sites.size // 2, prior.PLENTY + sites.size // prior.SITES_PER_EXTRA)
    slots = min(max(most, prior.ALWAYS_ROOM) + SPARE + 1, _MOST_SLOTS)
    per_term = np.where(np.arange(slots) > 1, catalogue.later_term, catalogue.first_term)
    return PriorTables(
        fixed=1 + experiments,
        total_odds=np.r_[np.zeros(experiments), np.log(per_term)],
        sites=sites,
        centres=cumulative(gaps / 2 + 1 / gaps.size),
        log_spacing=np.log(_local_spacing(sites)),
        log_frequencies=log_frequencies,
        scales=scales,
        scale_probabilities=probabilities / probabilities.sum(),
        cells=cells,
        finest_linked=(leaps[:, None] * cells < 1 - 1e-9).sum(axis=1) - 1,
        background_odds=_log(catalogue.background),
        log_unit=y_axis.unit * y_axis.log,
        log_bias=math.log(expected_bias(_noise_within(points, scatter), 1.0)),
        zero=y_axis.zero,
        lowest=float(points.v[: points.n][points.spike == 0].min()),
        fineness=fineness,
        **_kinds_on(catalogue, axes, log_frequencies, _interleaving(points)),
        **_noise(catalogue, points, data, y_axis, scatter, fineness),
    )


def cumulative(weights: Array) -> Array:
    sums = np.concatenate([[0.0], np.cumsum(weights)])
    return sums / sums[-1]


def _log(odds: float) -> float:
    return math.log(odds) if odds else -math.inf


def _record(kind: prior.Kind) -> tuple[object, ...]:
    """A row of `state.KIND`."""
    wave, sizes = kind.shape.family == "wave", _STEP_SIZES.get(kind.shape, _USUAL_STEP_SIZES)
    centre = (-1.0, 1.0) if kind.centre is None else (kind.centre, kind.centre)
    width = (_ANY_WIDTH, math.log(kind.widths[1])) if kind.widths else (0.0, 0.0)
    low, high = zip(centre, width, kind.a, (0.0, math.tau) if wave else kind.b, strict=True)
    steps = (*sizes, _PHASE_STEP_SIZE if wave else _B_STEP_SIZE)
    narrowest = math.log(kind.widths[0]) if kind.widths else 0.0
    flags = (wave, kind.from_origin, low != high)
    return kind.shape.index, kind.factor, low, high, steps, narrowest, kind.least_size, *flags


@functools.cache
def _kinds(catalogue: prior.Catalogue, log_y: bool) -> dict[str, Any]:
    """The tables that no data affect. Kind 0 is the constant, which every model has."""
    kinds = [prior.Kind(shapes.constant, 0.0, "constant", centre=0.0), *catalogue.kinds]
    counts = np.arange(_MOST_SLOTS)
    odds = np.outer([kind.repeat_odds for kind in kinds], counts + prior.COUNT_SHAPE)
    odds[:, 0] = [kind.odds * kind.on_log**log_y for kind in kinds]
    births = np.sqrt(np.minimum(odds[:, 0], _MOST_BIRTH_ODDS))
    births[[kind.shape is shapes.step for kind in kinds]] *= _SHARP_STEP_BIRTHS
    families = [(k.shape.family, k.shape.family == "onset" and k.factor < 0) for k in kinds]
    changes = births * [[_TO_RELATIVE if a == b else 1 for b in families] for a in families]
    changes[np.diag_indices(len(kinds))] *= _TO_SAME
    with np.errstate(divide="ignore"):
        return {
            "kinds": np.array([_record(kind) for kind in kinds], KIND),
            "odds": np.log(odds),
            "births": cumulative(births),
            "changes": np.array([cumulative(row) for row in changes]),
        }


def _interleaving(points: ScaledData) -> float:
    """The share of steps from one point to the next that go to a new x and another experiment."""
    others = np.diff(points.group) != 0
    return float(np.sum(others & (np.diff(points.u[: points.group.size]) > 0)) / points.n)


def _kinds_on(
    catalogue: prior.Catalogue, axes: tuple[Axis, Axis], log_frequencies: Array, interleaving: float
) -> dict[str, Any]:
    """Those tables, with the least widths, the waves' frequencies and the place of x = 0."""
    x_axis, tables = axes[0], _kinds(catalogue, axes[1].log)
    kinds, odds = tables["kinds"].copy(), tables["odds"].copy()
    kinds["narrowest"] += math.log1p(prior.INTERLEAVED_WIDTH * interleaving)
    origin = x_axis.centre / x_axis.unit - 1
    for bound, end in (("low", 0), ("high", -1)):
        kinds[bound][kinds["wave"], FIRST] = log_frequencies[end]
        kinds[bound][kinds["from_origin"], WIDTH] = math.log(max(origin, 1e-9))
    if x_axis.log or not -1e-9 < origin < prior.FARTHEST_ORIGIN:
        odds[kinds["from_origin"]] = -np.inf
    return tables | {"kinds": kinds, "odds": odds}


def _local_spacing(sites: Array) -> Array:
    """The mean of the gaps around each gap."""
    gaps, reach = np.arange(sites.size - 1), prior.SPACING_GAPS
    low, high = np.maximum(gaps - reach, 0), np.minimum(gaps + reach + 1, gaps.size)
    mean = (sites[high] - sites[low]) / (high - low)
    return np.maximum(mean, prior.LEAST_SPACING * np.diff(sites))


def _resolved_gaps(gaps: Array) -> int:
    """How many even steps would resolve as much as these gaps do.

    Points in tight clusters resolve little more than the clusters: a finer wave could swing
    freely between them. They count as clustered if there are `CLUSTERED` gaps to a typical step.
    """
    usual = np.sort(gaps)[: max(gaps.size - prior.BREAKS, 1)]
    lengths = np.cumsum(usual)
    typical = usual[lengths.searchsorted(lengths[-1] / 2)]  # the gap that a random x falls in
    steps = 2 / typical  # for points at random, 0.6 of their number
    if prior.CLUSTERED * steps > gaps.size:
        return gaps.size
    return max(int(prior.CLUSTER_RESOLUTION * steps), 1)


def _noise(
    catalogue: prior.Catalogue,
    points: ScaledData,
    data: Measurements,
    y_axis: Axis,
    scatter: float,
    fineness: float,
) -> dict[str, Any]:
    """The noise's odds and ranges. Skew and correlation are ruled out where they would only
    imitate the steps of rounded y, or shrink errors that were quoted too large."""
    quoted, rounding, usual, slight = points.quoted, 0.0, 1.0, 1.0
    if quoted.size:
        refinable = scatter**2 >= prior.REFINABLE * float(np.median(quoted))
        usual = math.exp(np.log(quoted).mean())
        small = float(np.quantile(quoted, prior.SLIGHT_QUANTILE)) ** 0.5
        slight = max(prior.SLIGHT_SHARE * small, fineness * prior.LEAST_SLIGHT)
    else:
        rounding = 0.0 if y_axis.log else rounding_step(data.y) / y_axis.unit
        refinable = not rounding
    linked = points.linked.sum() >= max(prior.LINKED_SHARE * points.n, prior.FEWEST_LINKED)
    pedestal = 0.0 if y_axis.log else _least_pedestal(data.y[points.spike == 0])
    fewest, most = prior.ROUNDED_RATES if rounding else prior.RATES
    fewest, most = prior.NO_OUTLIERS if data.screened else (fewest, most)
    few = prior.FEWEST_INDEPENDENT
    lowest, highest = prior.LEAST_PEDESTAL
    return {
        "trend_odds": _log(catalogue.trend * (np.mean(data.y == data.y.min()) < prior.ON_FLOOR)),
        "exponent_odds": _log(catalogue.exponent),
        "unresolved_cost": catalogue.unresolved_cost,
        "skew_odds": _log(catalogue.skew * refinable * (not data.screened)),
        "correlation_odds": _log(catalogue.correlation * refinable * linked),
        "most_correlation": min((points.n - few) / (points.n + few), prior.MOST_CORRELATION)
        * (points.n > few),
        "least_sd": max(fineness * prior.LEAST_SD, rounding / 12**0.5),
        "least_pedestal": math.log(np.clip(pedestal, fineness * lowest, highest)),
        "fewest_outliers": math.log(fewest),
        "most_outliers": math.log(most),
        "usual_quoted": usual,
        "slight_excess": math.log(slight),
    }


def _least_pedestal(y: Array) -> float:
    """Noise that grows with the curve's height cannot vanish until y nears its true zero."""
    low, high = float(y.min()), float(y.max())
    return low / 2 / (high - low) if low < high else math.inf


def _noise_within(points: ScaledData, scatter: float) -> float:
    """A guess at the noise that the experiments' disagreement does not inflate."""
    if not points.group.size:
        return 1.0
    order = points.group.argsort(kind="stable")
    return min(noise_guess(points.u[order], points.v[order]), scatter, 1.0)
