"""A new chain's arrays and first state."""

import math

import numpy as np

from curvewise._types import Array
from curvewise.models.adaptive.catalogue import cumulative
from curvewise.models.adaptive.mcmc import state
from curvewise.models.adaptive.mcmc.state import BAND, Chain
from curvewise.models.adaptive.model import Model
from curvewise.posterior.likelihood import PARTS

_MARGIN = 256  # numbers


def new_chain(model: Model, draws: int) -> Chain:
    """A chain that holds only the fixed terms, with noise as large as y's own spread."""
    points, prior = model.points, model.prior
    slots, knots, width = prior.total_odds.size, int(prior.cells[-1]) + 4, points.u.size
    basis = state.Basis(
        terms=np.zeros(slots, state.TERM),
        order=np.arange(slots),
        counts=np.zeros(prior.kinds.size, np.intp),
        values=_aligned(slots + 1, width),
        white=_aligned(slots + 1, width),
        products=_apart(slots + 1, slots + 1),
        sums=_aligned(slots + 1, knots),
        shadow=_aligned(slots + 1, knots),
        links=_aligned(slots, slots),
        solved=_zeros(slots),
        chances=_zeros(prior.scales.size),
        steps=_zeros(4 * state.GROUP),
        spare=np.zeros((4, 4 * state.GROUP), np.intp),
    )
    basis.values[0], basis.values[1 : prior.fixed], basis.values[-1] = 1.0, 0.0, points.v
    basis.terms["size"][: prior.fixed], basis.terms["scale"][0] = 1.0, 10.0
    basis.counts[0] = prior.fixed
    background = state.Background(
        settings=np.zeros(2, state.SMOOTH),
        rows=_apart(points.n, BAND),
        swell=_zeros(knots),
        first=np.empty(points.n, np.intp),
        gram=_apart(knots, BAND),
        factor=_zeros(knots, BAND),
        coefficients=_zeros(knots),
    )
    lines = state.Noise._fields[1:-1]
    noise = state.Noise(
        settings=np.zeros(2, state.NOISE),
        mixture=_zeros(3, PARTS),
        **dict(zip(lines, _aligned(len(lines), width), strict=True)),
    )
    for line in noise[1:-1]:
        line[:] = 0
    noise.spread[: points.n] = 1 + points.suspect * (100 + points.v[: points.n] ** 2)
    noise.settings["log_rate"] = prior.fewest_outliers + 1.5
    noise.settings["log_reach"] = math.log(8)
    noise.settings["log_pedestal"] = prior.least_pedestal / 2
    noise.settings["log_sd"] = max(-np.inf if prior.quantile else 0.0, math.log(prior.least_sd))
    noise.settings["share"] = noise.settings["scatter_spread"] = 0.5
    noise.settings["log_drift"], noise.settings["least_scatter"] = -3.0, -np.inf
    noise.settings["log_bias"] = -1.5
    sizes = np.bincount(points.group).astype(float)
    experiments = state.Experiments(
        sizes, _holding(np.ones(sizes.size)), *(_zeros(sizes.size) for _ in range(3))
    )
    history = state.History(
        sizes=np.zeros(draws, np.intp),
        terms=np.empty((draws, slots), state.TERM),
        smooth=np.zeros(draws, state.SMOOTH),
        coefficients=_apart(draws, knots),
        noise=np.zeros(draws, state.NOISE),
        curve=_zeros(2, points.n),
        residuals=_zeros(2, points.n),
        log_excess=_zeros(2, points.n),
        log_sd=_zeros(points.n),
        biases=_apart(draws, prior.fixed - 1),
        outlying=_zeros(points.n),
    )
    status = np.zeros(1, state.STATUS)[0]
    status["size"] = prior.fixed
    guide = state.Guide(
        _holding(np.tile(prior.centres, (2, 1))),
        _holding(cumulative(np.diff(prior.log_frequencies))),
    )
    return Chain(status, points, prior, basis, background, noise, experiments, guide, history)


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


def _apart(*shape: int) -> Array:
    """An empty array that starts on a cache line and keeps its distance from all others.

    A compiled loop over arrays that lie close together takes a scalar path, which rounds
    differently. Without the margin, a fit would depend on where memory happened to be free.
    """
    size = math.prod(shape)
    memory = np.empty(size + 2 * _MARGIN + 8)
    start = _MARGIN + -memory.__array_interface__["data"][0] % 64 // 8
    return memory[start : start + size].reshape(shape)


def _aligned(rows: int, columns: int) -> Array:
    """An empty table whose rows start on cache lines, which vector loads are much faster from."""
    return _apart(rows, columns + -columns % 8)


def _holding(values: Array) -> Array:
    array = _apart(*values.shape)
    array[...] = values
    return array


def _zeros(*shape: int) -> Array:
    array = _apart(*shape)
    array.fill(0)
    return array
