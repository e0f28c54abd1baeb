"""Measurements on one choice of axes, as the sampler sees them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.spline import Warp
from curvewise.data.axes import LINEAR, LOG, Axis
from curvewise.data.difference_estimators import isolated_spikes, looks_correlated, steadied_errors
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.catalogue import Catalogue
from curvewise.models.adaptive.mcmc.state import TREND, Points, Prior
from curvewise.models.adaptive.prior import prior_for

_REGISTER = 16
_MOST_DRIFTS = 40


@dataclass(frozen=True)
class Model:
    """What the chains for one choice of axes have in common."""

    x_axis: Axis
    y_axis: Axis
    warps: tuple[Warp, ...]
    points: Points
    prior: Prior
    log_weight: float  # its prior odds, and the Jacobian that makes its scores comparable

    @classmethod
    def of(
        cls,
        data: Measurements,
        log_x: bool,
        log_y: bool,
        catalogue: Catalogue,
        log_odds: float = 0.0,
    ) -> Self:
        x, y = data.x, data.y
        x_axis = Axis.spanning(x, LOG if log_x else LINEAR)
        u = np.clip(x_axis.forward(x), -1, 1)
        u[0], u[-1] = -1, 1
        spikes = isolated_spikes(u, np.log(y) if log_y else y)
        y_axis = Axis.standardising(y[~spikes], LOG if log_y else LINEAR)
        v = np.clip(y_axis.forward(y), -1e12, 1e12)
        jacobian, quoted = y_axis.log_jacobian(v), np.zeros(0)
        if data.sigma is not None:
            quoted = np.clip(y_axis.errors(*steadied_errors(u, y, data.sigma)), 1e-9, 1e9) ** 2
            v += (
                log_y * y_axis.unit * quoted / 2
            )  # the mean of log y lies below the log of its mean
        fresh = np.diff(u) > 0
        sites = u[np.r_[True, fresh]]
        by_chance = max(0.25, 2.5 / sites.size**0.5)
        uneven = np.abs(sites - np.linspace(-1, 1, sites.size)).max() > by_chance
        warps = (Warp.even(), Warp.following(sites)) if uneven else (Warp.even(),)
        cell = np.r_[0, np.cumsum(fresh)]
        rank = cell / cell[-1]
        group = np.zeros(0, np.intp) if data.groups is None else data.groups.astype(np.intp)
        along, drifting = _drifts(u[: group.size], group)
        padding = -u.size % _REGISTER
        points = Points(
            n=u.size,
            u=np.concatenate([u, np.ones(padding)]),
            v=np.concatenate([v, np.zeros(padding)]),
            warped=np.array([np.clip(warp(u), 0, 1) for warp in warps]),
            cosines=np.cos(np.pi * np.arange(1, TREND + 1)[:, None] * rank),
            linked=_links(u) * (data.groups is None),
            cell=np.minimum(cell, sites.size - 2),
            suspect=spikes.astype(float),
            quoted=quoted,
            group=group,
            along=along,
            drifting=drifting,
        )
        return cls(
            x_axis,
            y_axis,
            warps,
            points,
            prior_for(points, sites, x_axis, y, y_axis, catalogue),
            log_odds + jacobian,
        )

    def for_quantile(self, quantile: float) -> Self:
        """With the asymmetric Laplace likelihood, whose scale is 1 in y's units."""
        prior = self.prior._replace(quantile=quantile, least_sd=1 / self.y_axis.unit)
        points = self.points._replace(suspect=np.zeros(self.points.n))
        return replace(self, prior=prior, points=points)

    def with_independent_noise(self) -> Self:
        odds = self.prior.noise_odds.copy()
        odds[3] = -np.inf
        return replace(self, prior=self.prior._replace(noise_odds=odds))

    def without_waves(self) -> Self:
        odds = np.where(self.prior.kinds["wave"][:, None], -np.inf, self.prior.odds)
        return replace(self, prior=self.prior._replace(odds=odds))

    def looks_correlated(self) -> bool:
        n, allowed = self.points.n, self.prior.noise_odds[3] > -np.inf
        return bool(allowed) and looks_correlated(self.points.u[:n], self.points.v[:n])


def _links(u: Array) -> Array:
    """Noise is not correlated across a gap, nor among tied x, whose order is not known."""
    gaps = np.diff(u)
    alone = np.r_[True, gaps > 0] & np.r_[gaps > 0, True]
    return np.r_[0.0, alone[1:] & alone[:-1] & (gaps < 8 / gaps.size)]


def _drifts(u: Array, group: Indices) -> tuple[Array, Indices]:
    """Each point's standardised place in its experiment, and the largest experiments that reach
    far enough along x to show a drift."""
    sizes = np.bincount(group)
    centred = u - (np.bincount(group, u) / sizes)[group]
    spreads = np.sqrt(np.bincount(group, centred**2) / sizes)
    able = ((sizes > 3) & (spreads > 1e-3) & (sizes.size > 1)).nonzero()[0]
    largest = able[np.argsort(-sizes[able], kind="stable")[:_MOST_DRIFTS]]
    return centred / np.maximum(spreads, 1e-3)[group], largest
