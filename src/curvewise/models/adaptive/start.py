"""A new chain's arrays and first state."""

import math

import numpy as np

from curvewise._types import Array
from curvewise.models.adaptive.mcmc import state
from curvewise.models.adaptive.mcmc.state import BAND, Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.prior import CONSTANT_SD
from curvewise.models.adaptive.tables import cumulative
from curvewise.posterior.likelihood import PARTS

_MARGIN = 256  # numbers
_SPIKE_SD = 100  # isolated spikes start with errors this much larger, at least
_FIRST_RATE = 1.5  # the outliers' log rate starts this far above its least
_FIRST_NOISE = dict(log_outlier_scale=math.log(8), share=0.5, scatter_spread=0.5)
_FIRST_NOISE |= dict(log_bias=-1.5, log_drift=-3.0, least_scatter=-math.inf)


def new_chain(model: CandidateModel, draws: int) -> Chain:
    """A chain that holds only the fixed terms, with noise as large as y's own spread."""
    points, prior = model.points, model.prior
    slots, knots, width = prior.total_odds.size, int(prior.cells[-1]) + 4, points.u.size
    basis = state.TermSlots(
        terms=np.zeros(slots, state.TERM),
        order=np.arange(slots),
        counts=np.zeros(prior.kinds.size, np.intp),
        values=_aligned(slots + 1, width),
        white=_aligned(slots + 1, width),
        products=_apart(slots + 1, slots + 1),
        sums=_aligned(slots + 1, knots),
        projection=_aligned(slots + 1, knots),
        chol_rows=_aligned(slots, slots),
        solved=_zeros(slots),
        probabilities=_zeros(prior.scales.size),
        steps=_zeros(state.COORDINATES * state.BLOCK),
        spare=np.zeros((4, state.COORDINATES * state.BLOCK), np.intp),
    )
    basis.values[0], basis.values[1 : prior.fixed], basis.values[-1] = 1.0, 0.0, points.v
    basis.terms["size"][: prior.fixed], basis.terms["scale"][0] = 1.0, CONSTANT_SD
    basis.counts[0] = prior.fixed
    background = state.Background(
        settings=np.zeros(2, state.SMOOTH),
        rows=_apart(points.n, BAND),
        log_height=_zeros(knots),
        first=np.empty(points.n, np.intp),
        gram=_apart(knots, BAND),
        factor=_zeros(knots, BAND),
        coefficients=_zeros(knots),
    )
    lines = _zeros(len(state.Noise._fields) - 2, width)  # all but the first and last fields
    noise = state.Noise._make([np.zeros(2, state.NOISE), *lines, _zeros(3, PARTS)])
    noise.latent_sd[: points.n] = 1 + points.spike * (_SPIKE_SD + points.v[: points.n] ** 2)
    noise.log_floor[: points.n] = points.log_least_sd
    for name, value in _FIRST_NOISE.items():
        noise.settings[name] = value
    noise.settings["log_outlier_rate"] = prior.fewest_outliers + _FIRST_RATE
    noise.settings["log_pedestal"] = prior.least_pedestal / 2
    if prior.least_sd > 1 or prior.likelihood == state.ASYMMETRIC_LAPLACE:  # whose scale is given
        noise.settings["log_sd"] = math.log(prior.least_sd)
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
    status["size"], status["allowance"] = prior.fixed, math.inf
    births = state.BirthProposal(
        _holding(np.tile(prior.centres, (2, 1))),
        _holding(cumulative(np.diff(prior.log_frequencies))),
    )
    return Chain(status, points, prior, basis, background, noise, experiments, births, history)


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
