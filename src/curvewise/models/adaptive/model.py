"""The axes that are worth trying, and the measurements on each as the sampler sees them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.spline import Warp
from curvewise.data.axes import LINEAR, LOG, Asinh, Axis, Transform, transform_for
from curvewise.data.difference_estimators import (
    MAD_TO_SD,
    isolated_spikes,
    lattice_step,
    pseudo_residuals,
    steadied_errors,
)
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.mcmc.state import ASYMMETRIC_LAPLACE, TREND, PriorTables, ScaledData
from curvewise.models.adaptive.prior import Catalogue
from curvewise.models.adaptive.scaling import Scaled
from curvewise.models.adaptive.tables import tabulate
from curvewise.models.adaptive.warmup.adaptation import frequency_proposal

_REGISTER = 16  # numbers that the widest vector loop takes at once
_FEWEST_TO_COMPARE, _FEWEST_TO_JUDGE = 5, 16  # points, for the scatter: on two axes; as counts


@dataclass(frozen=True)
class CandidateModel:
    """What the chains for one choice of axes have in common."""

    x_axis: Axis
    y_axis: Axis
    warps: tuple[Warp, ...]
    points: ScaledData
    prior: PriorTables
    log_weight: float  # its prior odds, and the Jacobian that makes its scores comparable
    y: Array  # as measured
    trend: Array  # the coefficients of a polynomial in u that has been taken off v

    @classmethod
    def of(
        cls,
        data: Measurements,
        x_transform: Transform,
        y_transform: Transform,
        catalogue: Catalogue,
        log_odds: float = 0.0,
    ) -> Self:
        x, y = data.x, data.y
        x_axis = Axis.spanning(x, x_transform)
        u = np.clip(x_axis.forward(x), -1, 1)
        u[0], u[-1] = -1, 1
        witnessed = _witnessed(u)
        spikes = isolated_spikes(u, y_transform(y), witnessed) & (not data.screened)
        scaled = Scaled.of(u, y, y_transform, spikes, may_detrend=data.groups is None)
        y_axis, v = scaled.axis, scaled.v
        jacobian, quoted = y_axis.log_jacobian(v), np.zeros(0)
        if data.sigma is not None:
            quoted = (
                np.clip(y_axis.errors(*steadied_errors(u, y, data.sigma)), prior.FINEST_SD, 1e9)
                ** 2
            )
            if y_axis.log:  # the mean of log y lies below the log of its mean
                v += y_axis.unit * quoted / 2
        fresh, least_sds = np.diff(u) > 0, scaled.least_sds
        if data.sigma is None and (spikes.any() or np.diff(y)[~fresh].any()):  # so y is not exact
            rounding = np.full(y.size, lattice_step(y) / 12**0.5)
            least_sds = np.maximum(least_sds, y_axis.errors(rounding, y))
        sites = u[np.r_[True, fresh]]
        limit = max(prior.WARP_BEYOND, prior.WARP_BY_CHANCE / sites.size**0.5)
        uneven = np.abs(sites - np.linspace(-1, 1, sites.size)).max() > limit
        warps = (Warp.even(), Warp.following(sites)) if uneven else (Warp.even(),)
        cell = np.r_[0, np.cumsum(fresh)]
        rank = cell / cell[-1]
        group = np.zeros(0, np.intp) if data.groups is None else data.groups.astype(np.intp)
        along, drifting = _drifts(u[: group.size], group)
        padding = -u.size % _REGISTER
        points = ScaledData(
            n=u.size,
            u=np.concatenate([u, np.ones(padding)]),
            v=np.concatenate([v, np.zeros(padding)]),
            warped=np.array([np.clip(warp(u), 0, 1) for warp in warps]),
            cosines=np.cos(np.pi * np.arange(1, TREND + 1)[:, None] * rank),
            linked=_linked(u) * (data.groups is None),
            cell=np.minimum(cell, sites.size - 2),
            log_least_sd=np.log(least_sds),
            spike=spikes.astype(float),
            witnessed=witnessed,
            quoted=quoted,
            group=group,
            along=along,
            drifting=drifting,
        )
        tables = tabulate(catalogue, points, sites, data, (x_axis, y_axis))
        return cls(
            x_axis,
            y_axis,
            warps,
            points,
            tables,
            log_odds + jacobian,
            y,
            scaled.trend,
        )

    @cached_property
    def first_frequencies(self) -> Array:
        """The proposal for waves that every chain starts with."""
        signal = self.points.v[: self.points.n] * (1 - self.points.spike)
        return frequency_proposal(self.points, self.prior, signal)

    def with_prior(self, **changes: Any) -> Self:
        return replace(self, prior=self.prior._replace(**changes))

    def for_counts(self) -> Self:
        model = replace(self, log_weight=self.log_weight + prior.COUNTS_LOG_ODDS)
        return model.with_prior(count_size=1 / self.y_axis.unit)

    def for_quantile(self, quantile: float) -> Self:
        """With the asymmetric Laplace likelihood, whose scale is 1 in y's units."""
        model = replace(self, points=self.points._replace(spike=np.zeros(self.points.n)))
        scale = 1 / self.y_axis.unit
        return model.with_prior(likelihood=ASYMMETRIC_LAPLACE, quantile=quantile, least_sd=scale)


def candidate_models(data: Measurements) -> list[CandidateModel]:
    of_x = _x_transforms(data)
    of_y = _y_transforms(data, is_log_x=LINEAR not in of_x)
    models = [
        CandidateModel.of(data, x_transform, y_transform, prior.DEFAULT, x_odds + y_odds)
        for x_transform, x_odds in of_x.items()
        for y_transform, y_odds in of_y.items()
    ]
    if _may_be_counts(data):
        models += [each.for_counts() for each in models if not each.y_axis.log]
    return models


def _may_be_counts(data: Measurements) -> bool:
    y = data.y
    if data.sigma is not None or y.min() < 0 or not 1 < y.max() < 2**53 or (y % 1).any():
        return False
    mixed = data.with_ties_shuffled()
    levels = np.convolve(mixed.y, np.ones(3) / 3, "valid")[: y.size - 2]
    many = levels > prior.MANY_COUNTS
    if many.sum() < _FEWEST_TO_JUDGE:
        return bool(y.min() < prior.MANY_COUNTS)
    scores = pseudo_residuals(mixed.x, mixed.y)[many] / np.sqrt(levels[many])
    return bool(
        prior.COUNTING_RANGE[0] < MAD_TO_SD * np.median(np.abs(scores)) < prior.COUNTING_RANGE[1]
    )


def _x_transforms(data: Measurements) -> dict[Transform, float]:
    """The candidates, and the log odds of each. The axis on which the points are spread more
    evenly is probably the one that they were laid out for."""
    positive = data.x[data.x > 0]
    if data.xscale == "auto" and data.x[0] >= 0 and _spans(positive, prior.LOG_SPAN):
        other = LOG if data.x[0] > 0 else Asinh(float(positive[0]))
        linear, log = _unevenness(data.x), _unevenness(other(data.x))
        if log < prior.EVEN and linear > prior.UNEVEN:
            return {other: 0.0}
        if log < prior.LOG_X_TOLERANCE * linear:
            return {LINEAR: 0.0, other: prior.LOG_X_LOG_ODDS + prior.EVENNESS * (linear - log)}
    return {transform_for(data.xscale): 0.0}


def _y_transforms(data: Measurements, *, is_log_x: bool) -> dict[Transform, float]:
    """As for x. Logs are tried only if they leave the scatter about as even, or more so."""
    x, y, n = data.x, data.y, data.y.size
    if data.yscale != "auto" or (data.sigma is not None and (data.sigma > y).any()):
        return {transform_for(data.yscale): 0.0}
    if data.groups is not None and _spans(y, prior.GROUPED_LOG_SPAN):  # logs suit scale factors
        return {LOG: 0.0} if is_log_x and _spans(y, prior.DECADE) else {LINEAR: 0.0, LOG: 0.0}
    if n >= _FEWEST_TO_COMPARE and _spans(y, prior.LOG_SPAN):
        logs = np.log(y)
        loss = _log_scatter(x, logs) + logs.mean() - _log_scatter(x, y)
        if loss < prior.LOG_Y_TOLERANCE + prior.LOG_Y_SLACK / n:
            return {LINEAR: 0.0, LOG: prior.LOG_Y_LOG_ODDS}
    return {LINEAR: 0.0}


def _spans(values: Array, ratio: float) -> bool:
    return bool(0 < values.min() < values.max() / ratio)


def _unevenness(x: Array) -> float:
    return float(np.abs((x - x[0]) / (x[-1] - x[0]) - np.linspace(0, 1, x.size)).mean())


def _log_scatter(x: Array, y: Array) -> float:
    return math.log(np.abs(pseudo_residuals(x, y)).mean() + 1e-300)


def _linked(u: Array) -> Array:
    """Noise is not correlated across a gap, nor among tied x, whose order is not known."""
    gaps = np.diff(u)
    alone = np.r_[True, gaps > 0] & np.r_[gaps > 0, True]
    return np.r_[0.0, alone[1:] & alone[:-1] & (gaps < prior.LONGEST_LINK * 2 / gaps.size)]


def _witnessed(u: Array) -> Array:
    """How well each point's neighbours could contradict it, as `prior.py` gives it."""
    around = np.r_[-np.inf, -np.inf, u, np.inf, np.inf]
    second = np.sort([np.abs(around[j : j + u.size] - u) for j in (0, 1, 3, 4)], axis=0)[1]
    remote = max(prior.REMOTE_GAPS * 2 / u.size, prior.REMOTE)
    return 1 / (1 + (second / remote) ** prior.REMOTE_POWER)


def _drifts(u: Array, group: Indices) -> tuple[Array, Indices]:
    """Each point's standardised u within its experiment, and the largest experiments that reach
    far enough along x to show a drift."""
    sizes = np.bincount(group)
    centred = u - (np.bincount(group, u) / sizes)[group]
    sds = np.sqrt(np.bincount(group, centred**2) / sizes)
    able = np.flatnonzero((sizes >= prior.DRIFT_POINTS) & (sds > prior.DRIFT_SPREAD))
    largest = able[np.argsort(-sizes[able], kind="stable")[: prior.MOST_DRIFTING]]
    along = centred / np.maximum(sds, prior.DRIFT_SPREAD)[group]
    return along, largest if sizes.size > 1 else largest[:0]
