"""Quantile curves: the scale of their likelihood, and their order. docs/quantiles.md has more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._types import Array, Flags
from curvewise.basis.curves import Curves
from curvewise.data.measurements import Measurements
from curvewise.models.method import Pilot, Result
from curvewise.posterior.distributions import Range, Sample
from curvewise.posterior.draws import Draws, Wrapper
from curvewise.posterior.interface import Posterior
from curvewise.posterior.sampled import SampledPosterior

_MOST_SITES = 4096
_MOST_LEVERAGE = 0.6
_WIDEST = 0.7  # of the way from a quantile to the nearer end, over which its density is measured
_MODEL_POINTS = 4  # on each side of it, that the modelled density is worth
_CLEAR_GAP = 0.05  # of the usual one between neighbouring quantiles


@dataclass(frozen=True)
class QuantileCurves(Wrapper):
    """Draws of a quantile of y. Measurements scatter about the `ordinary` fit, not about these."""

    probability: float
    ordinary: Posterior

    @property
    def quantile(self) -> float:
        return self.probability

    def lognormal_correction(self, u: Array) -> float:
        """A quantile of log y is the log of that quantile of y."""
        return 0.0

    def about(self, levels: Sample, u: Array, sigma: Array | None) -> Range:
        return self.ordinary.measurement(u, sigma)

    def noise(self, u: Array) -> Array:
        return self.ordinary.noise(u)


@dataclass(frozen=True)
class Rearranged(Wrapper):
    """One of a `family` of rising quantiles. At each u its draws are moved so that their mean
    takes its rank among the family's: the rearrangement of Chernozhukov and others (2010)."""

    family: tuple[Posterior, ...]

    def curve(self, u: Array) -> Sample:
        own, means = self.inner.curve(u), np.array([each.mean(u) for each in self.family])
        rank = [each.quantile for each in self.family].index(self.quantile)
        ours, due = self.y_axis.forward(np.stack([means[rank], np.sort(means, axis=0)[rank]]))
        return replace(own, values=own.values + (due - ours))

    def constrained(self, u: Array) -> Flags | None:
        changed = self.inner.constrained(u)
        if changed is None:
            return None
        return changed | (self.curve(u).values != self.inner.curve(u).values)

    def panel_edges(self) -> None:
        """Interpolated quantiles might cross."""


def pilot_of(data: Measurements, ordinary: Result) -> Pilot:
    fit = ordinary.posterior
    assert isinstance(fit, SampledPosterior)
    u = fit.x_axis.forward(data.x)
    mean, variance = _moments(fit.curves, u)
    leverage = np.minimum(variance * (fit.y_axis.unit / fit.noise(u)) ** 2, _MOST_LEVERAGE)
    return Pilot(ordinary, fit, (fit.y_axis.forward(data.y) - mean) / np.sqrt(1 - leverage))


def as_quantile(result: Result, probability: float, pilot: Pilot) -> Result:
    return replace(result, posterior=QuantileCurves(_draws(result), probability, pilot.posterior))


def laplace_scales(data: Measurements, pilot: Pilot, quantile: float) -> Array:
    """q(1 − q)/f for each point, where f is the density of y (or log y) at its quantile.

    With this scale the posterior's variance is the estimate's, q(1 − q)/nf². With the scale that
    fits the errors best, it is not. f is measured over Bofinger's (1975) bandwidth.
    """
    fit, n = pilot.posterior, data.x.size
    sds = fit.noise(fit.x_axis.forward(data.x))
    errors = fit.y_axis.unit * pilot.residuals / sds
    z = float(scipy.special.ndtri(quantile))
    bofinger = (4.5 * np.exp(-2 * z * z) / (2 * np.pi * (2 * z * z + 1)) ** 2 / n) ** 0.2
    reach = min(bofinger, _WIDEST * min(quantile, 1 - quantile))
    ends = np.array([quantile - reach, quantile + reach])
    seen, modelled = (
        np.ptp(np.quantile(errors, ends)),
        np.ptp(fit.noise_model.likelihood.quantiles(ends)),
    )
    trust = reach * n / (reach * n + _MODEL_POINTS)
    sparsity = sds * (trust * seen + (1 - trust) * modelled) / (2 * reach)
    return (
        quantile
        * (1 - quantile)
        * sparsity
        * (_design_effect(data.x, errors) if data.batched else 1)
    )


def _design_effect(x: Array, errors: Array) -> float:
    """Kish's 1 + (m − 1)ρ, for m points at each x whose errors have the correlation ρ."""
    _, starts, counts = np.unique(x, return_index=True, return_counts=True)
    sums = np.add.reduceat(errors, starts)
    return max(float(np.mean(sums**2 / counts) / np.mean(errors**2)), 1.0)


def _moments(curves: Curves, u: Array) -> tuple[Array, Array]:
    """The draws' mean and variance at sorted u.

    Of many u, a few draws are computed at all. The rest differ from them by little, so that
    difference is interpolated.
    """
    if u.size <= _MOST_SITES:
        draws = curves(u)
        return draws.mean(axis=0), draws.var(axis=0)
    sites = np.union1d(u[:: 2 * u.size // _MOST_SITES], np.linspace(u[0], u[-1], _MOST_SITES // 4))
    draws, few = curves(sites), curves.few(4)
    rest = draws.mean(axis=0) - few(sites).mean(axis=0)
    return few(u).mean(axis=0) + np.interp(u, sites, rest), np.interp(u, sites, draws.var(axis=0))


def in_order(data: Measurements, results: Sequence[Result]) -> list[Result]:
    """Where the curves of several quantiles would cross, each is given the others, to sort with."""
    family = tuple(sorted((each.posterior for each in results), key=lambda p: p.quantile or 0))
    if len(family) == 1 or _stay_apart(data, family):
        return list(results)
    return [replace(each, posterior=Rearranged(_draws(each), family)) for each in results]


def _draws(result: Result) -> Draws:
    """Only the samplers fit quantiles."""
    assert isinstance(result.posterior, Draws)
    return result.posterior


def _stay_apart(data: Measurements, ranked: Sequence[Posterior]) -> bool:
    """Whether the gap between neighbours stays well open, among the data and far beyond."""
    far, axis = np.geomspace(1, 1e4, 40), ranked[0].y_axis
    sites = ranked[0].x_axis.forward(data.x[:: data.x.size // 500 + 1])
    u = np.concatenate([-far, np.linspace(-1, 1, 300), sites, far])
    gaps = np.diff([axis.forward(each.mean(u)) for each in ranked], axis=0)
    return bool((gaps > _CLEAR_GAP * np.abs(np.median(gaps, axis=1, keepdims=True))).all())
