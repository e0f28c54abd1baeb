"""Turns scaled measurements and a catalogue of terms into the arrays that a chain works on."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._base import Array
from curvewise.data.axes import Axis
from curvewise.data.roughness import isolated_spikes, looks_correlated, noise_guess, rounding_step
from curvewise.inference.noise_shape import PARTS
from curvewise.inference.kernels import state
from curvewise.inference.sampler.catalogue import MOST_SLOTS, Catalogue, cumulative
from curvewise.inference.kernels.state import BAND, FIRST, TREND, Chain, Points, Prior
from curvewise.terms.spline import Warp

import os
G = dict(eval(os.environ.get("CWK", "{}"))).get
_REGISTER = 16
_MOST_CELLS = 4096
_LEAST_SD = 2e-6  # of y's sd. Below this, rounding in the sums of squares would steer the chain.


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
    def of(cls, x: Array, y: Array, log_x: bool, log_y: bool, catalogue: Catalogue, log_odds: float = 0.0) -> Self:
        x_axis = Axis.spanning(x, log=log_x)
        u = np.clip(x_axis.forward(x), -1, 1)
        u[0], u[-1] = -1, 1
        spikes = isolated_spikes(u, np.log(y) if log_y else y)
        y_axis = Axis.standardising(y[~spikes], log=log_y)
        v = np.clip(y_axis.forward(y), -1e12, 1e12)
        fresh = np.diff(u) > 0
        sites = u[np.r_[True, fresh]]
        uneven = np.abs(sites - np.linspace(-1, 1, sites.size)).max() > max(0.25, 2.5 / sites.size**0.5)
        warps = (Warp.even(), Warp.following(sites)) if uneven else (Warp.even(),)
        cell = np.r_[0, np.cumsum(fresh)]
        rank = cell / cell[-1]
        padding = (0, -u.size % _REGISTER)
        points = Points(
            n=u.size,
            u=np.concatenate([u, np.ones(padding[1])]),
            v=np.concatenate([v, np.zeros(padding[1])]),
            warped=np.array([np.clip(warp(u), 0, 1) for warp in warps]),
            cosines=np.cos(np.pi * np.arange(1, TREND + 1)[:, None] * rank),
            linked=_links(u),
            cell=np.minimum(cell, sites.size - 2),
            suspect=spikes.astype(float),
        )
        step = 0.0 if log_y else rounding_step(y) / y_axis.unit
        low, high = np.sort(y[~spikes])[[0, -1]]
        pedestal = 0.5 if log_y or low == high else min(max(low / 4 / (high / 2 - low / 2), 1e-5), 0.5)
        return cls(x_axis, y_axis, warps, points, _prior(points, sites, step, pedestal, catalogue), log_odds + y_axis.log_jacobian(v))

    def looks_correlated(self) -> bool:
        n, allowed = self.points.n, self.prior.noise_odds[3] > -np.inf
        return bool(allowed) and looks_correlated(self.points.u[:n], self.points.v[:n])

    def new_chain(self, draws: int) -> Chain:
        """A chain that holds only the constant, with noise as large as y's own spread."""
        points, prior = self.points, self.prior
        slots, knots, width = prior.total_odds.size, int(prior.cells[-1]) + 4, points.u.size
        basis = state.Basis(
            terms=np.zeros(slots, state.TERM),
            order=np.arange(slots),
            counts=np.zeros(prior.kinds.size, np.intp),
            values=np.empty((slots + 1, width)),
            white=np.empty((slots + 1, width)),
            products=np.empty((slots + 1, slots + 1)),
            sums=np.empty((slots + 1, knots)),
            shadow=np.empty((slots + 1, knots)),
            links=np.empty((slots, slots)),
            solved=np.zeros(slots),
            chances=np.zeros(prior.scales.size),
            steps=np.zeros(4 * state.GROUP),
            spare=np.zeros((4, 4 * state.GROUP), np.intp),
        )
        basis.values[0], basis.values[-1], basis.counts[0] = 1.0, points.v, 1
        basis.terms["size"][0], basis.terms["scale"][0] = 1.0, 10.0
        background = state.Background(
            settings=np.zeros(2, state.SMOOTH),
            rows=np.empty((points.n, BAND)),
            swell=np.zeros(knots),
            first=np.empty(points.n, np.intp),
            gram=np.empty((knots, BAND)),
            factor=np.zeros((knots, BAND)),
            coefficients=np.zeros(knots),
        )
        noise = state.Noise(np.zeros(2, state.NOISE), *np.zeros((11, width)), np.zeros((3, PARTS)))
        noise.spread[: points.n] = 1 + points.suspect * (100 + points.v[: points.n] ** 2)
        noise.settings["log_rate"] = math.log(9e-4)
        noise.settings["log_reach"], noise.settings["log_pedestal"] = math.log(8), prior.least_pedestal / 2
        noise.settings["log_sd"] = max(0.0, math.log(prior.least_sd))
        history = state.History(
            sizes=np.zeros(draws, np.intp),
            terms=np.empty((draws, slots), state.TERM),
            smooth=np.zeros(draws, state.SMOOTH),
            coefficients=np.empty((draws, knots)),
            noise=np.zeros(draws, state.NOISE),
            curve=np.zeros((2, points.n)),
            log_sd=np.zeros((2, points.n)),
            outlying=np.zeros(points.n),
        )
        status = np.zeros(1, state.STATUS)[0]
        status["size"] = 1
        guide = state.Guide(np.tile(prior.centres, (2, 1)), np.empty(prior.log_frequencies.size))
        chain = Chain(status, points, prior, basis, background, noise, guide, history)
        aim_waves(chain, points.v * (noise.spread == 1))
        return chain


def aim_waves(chain: Chain, signal: Array) -> None:
    """Aims the frequencies proposed for waves at the peaks of a signal's periodogram."""
    n, edges = chain.points.n, chain.prior.log_frequencies
    count = edges.size // 2 + 4
    even = np.interp(np.linspace(-1, 1, count), chain.points.u[:n], signal[:n])
    even -= np.linspace(even[: 1 + count // 20].mean(), even[-1 - count // 20 :].mean(), count)
    spectrum = np.abs(np.fft.rfft(even - even.mean(), 4 * count)) ** 2 + 1e-300
    frequencies = np.arange(spectrum.size) * (np.pi * (count - 1) / (4 * count))
    power = np.interp(np.exp((edges[1:] + edges[:-1]) / 2), frequencies, spectrum)
    sums, places = np.r_[0, np.cumsum(np.log(power))], np.arange(power.size)
    low, high = np.maximum(places - 24, 0), np.minimum(places + 25, power.size)
    contrast = np.minimum(power / np.exp((sums[high] - sums[low]) / (high - low)), 1e3) ** 3
    widths = np.diff(edges)
    chain.guide.frequencies[:] = cumulative(
        0.3 * widths / widths.sum() + 0.35 * power / power.sum() + 0.35 * contrast / contrast.sum()
    )


def _links(u: Array) -> Array:
    """Noise is not correlated across a gap, nor among tied x, whose order is not known."""
    gaps = np.diff(u)
    alone = np.r_[True, gaps > 0] & np.r_[gaps > 0, True]
    return np.r_[0.0, alone[1:] & alone[:-1] & (gaps < 8 / gaps.size)]


def _prior(points: Points, sites: Array, rounding: float, pedestal: float, catalogue: Catalogue) -> Prior:
    n, gaps = points.n, np.diff(sites)
    places = np.arange(gaps.size)
    low, high = np.maximum(places - 2, 0), np.minimum(places + 3, gaps.size)
    spacing = np.maximum((sites[high] - sites[low]) / (high - low), 0.7 * gaps)
    finest = min(max(gaps.size, 4), _MOST_CELLS)
    cells = np.ceil(finest / 2.0 ** np.arange(int(math.log2(finest / 4)), -1, -1)).astype(np.intp)
    leaps = (np.diff(points.warped) * points.linked[1:]).max(axis=1)
    top = max(np.pi / 2 * min(gaps.size, _MOST_CELLS), 3.0)
    log_frequencies = np.log(np.linspace(1.5, top, 2 * min(gaps.size, _MOST_CELLS) + 1))
    kinds = catalogue.kinds.copy()
    kinds["low"][kinds["wave"], FIRST] = log_frequencies[0]
    kinds["high"][kinds["wave"], FIRST] = log_frequencies[-1]
    slots = min(max(sites.size // 2, 4) + state.SPARE + 1, MOST_SLOTS)
    least = min(max(G("least",1.0) * noise_guess(points.u[:n], points.v[:n]), 1e-4), 0.25)
    scales = least * (12 / least) ** np.linspace(0, 1, 8)
    chances = 1 / (1 + (scales / 5) ** 2)
    odds = catalogue.noise_odds.copy()
    if rounding:  # the steps would pass for skew, and bias the mean
        odds[2] = -np.inf
    if points.linked.sum() < max(0.6 * n, 20):
        odds[3] = -np.inf
    return Prior(
        kinds=kinds,
        odds=catalogue.odds,
        total_odds=catalogue.total_odds[:slots],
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
        least_pedestal=math.log(pedestal),
        noise_odds=odds,
        most_outliers=math.log(1e-3 if rounding else 0.4),
    )
