"""What a chain learns from its residuals. After the warm-up, only the heights go on changing."""

import math

import numpy as np

from curvewise._jit.arithmetic import dot
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.basis.elementary import exp, log
from curvewise.models.adaptive.mcmc.algebra import free_terms
from curvewise.models.adaptive.mcmc.noise import standardise
from curvewise.models.adaptive.mcmc.state import NOW, Chain, PriorTables, Record, ScaledData
from curvewise.models.adaptive.prior import (
    FEWEST_COUNTS,
    HEIGHT_SDS,
    HEIGHT_SHARE,
    SMOOTHEST,
    UNEVEN_DRIFT,
)
from curvewise.models.adaptive.tables import cumulative

_SPIKE_SQUARE = 4.0  # the most that an isolated spike adds to χ², in rescaling the noise
_FULL_VOTE = 10.0  # points, for a whole vote in the experiments' median scatter
_MEMORY, _LEAP_SQUARE = 0.7, 30.0  # of a running sum of residuals; the most that a leap counts
_END_PART, _PADDING = 20, 4  # the ends that set the periodogram's trend, as 1/this; its padding
_NEIGHBOURS, _MOST_CONTRAST = 24, 1e3  # frequencies each side that a peak must stand out from
_BY_PRIOR, _BY_POWER, _BY_CONTRAST = 0.3, 0.35, 0.35  # the shares of new waves


@kernel
def adapt_effort(chain: Chain, pace: float) -> None:
    chain.status.usual_terms += pace * (free_terms(chain) - chain.status.usual_terms)


@kernel
def adapt_noise(chain: Chain, plan: Record) -> None:
    if plan.rescale:
        _rescale(chain)
    if chain.prior.fixed > 1 and not chain.points.quoted.size:
        _floor_scatters(chain)


@kernel
def adapt_heights(chain: Chain, pace: float) -> None:
    """Moves the estimate of the curve, on which the noise may depend, towards this draw."""
    noise, v = chain.noise, chain.points.v
    low, high, quiet = 1e300, -1e300, 1e300
    for i in range(chain.points.n):
        noise.curve[i] += pace * (v[i] - noise.residuals[i] - noise.bias[i] - noise.curve[i])
        low, high = min(low, noise.curve[i]), max(high, noise.curve[i])
    for i in range(chain.points.n):
        quiet = min(quiet, noise.log_sd[i])
    log_unit = chain.prior.log_unit
    pedestal = HEIGHT_SDS * math.exp(quiet) + HEIGHT_SHARE * chain.prior.fineness * (high - low)
    foot = max(low - chain.prior.lowest, 0.0) / 2  # lest faint ripples pass for heights
    span = high - low + foot + 1e-300
    for i in range(chain.points.n):
        rise = noise.curve[i] - low
        noise.height[i] = exp(-log_unit * rise) if log_unit else (rise + foot) / span
        noise.log_height[i] = log(1 + rise / pedestal)
    one = chain.prior.count_size
    for i in range(chain.points.n if one else 0):
        noise.log_floor[i] = 0.5 * log(
            one * max(noise.curve[i] - chain.prior.zero, FEWEST_COUNTS * one)
        )


@kernel
def _rescale(chain: Chain) -> None:
    """Jumps to the noise level that the residuals suggest."""
    now, points, errors = chain.noise.settings[NOW], chain.points, chain.noise.errors
    standardise(chain, now)
    total = 1.0
    for i in range(points.n):
        total += min(errors[i] ** 2, _SPIKE_SQUARE) if points.spike[i] else errors[i] ** 2
    log_sd = now.log_sd + 0.5 * math.log(total / (points.n + 1))
    now.log_sd = max(log_sd, math.log(chain.prior.least_sd))


@kernel
def _floor_scatters(chain: Chain) -> None:
    """Sets the least scatter that an experiment is credited with, as `prior.py` gives it."""
    now, scatters, median = chain.noise.settings[NOW], chain.experiments.log_scatters, math.inf
    for g in range(scatters.size):
        balance = 0.0
        for other in range(scatters.size):
            weight = min(chain.experiments.sizes[other], _FULL_VOTE)
            balance += weight if scatters[other] <= scatters[g] else -weight
        if balance >= 0:
            median = min(median, scatters[g])
    now.least_scatter = now.log_sd + median - math.log(SMOOTHEST)
    if chain.points.drifting.size:
        now.least_scatter = max(now.least_scatter, now.log_drift + math.log(UNEVEN_DRIFT))


@kernel
def _blend(proposal: Array, prior: Array, focus: float) -> None:
    """Turns weights into cumulative probabilities, with a share 1 − focus of the prior's."""
    for j in range(1, proposal.size):
        proposal[j] += proposal[j - 1] + 1e-12
    total = proposal[proposal.size - 1]
    for j in range(proposal.size):
        proposal[j] = focus * proposal[j] / total + (1 - focus) * prior[j]


@kernel
def adapt_births(chain: Chain, focus: float) -> None:
    """Aims a share `focus` of new smooth terms where the residuals bunch up, and as much of new
    steps where they, or the data, jump."""
    bumps, jumps = chain.birth_proposal.centres[0], chain.birth_proposal.centres[1]
    gain, residuals, v, n = chain.noise.gain, chain.noise.residuals, chain.points.v, chain.points.n
    for j in range(bumps.size):
        bumps[j] = jumps[j] = 0.0
    cell, running = chain.points.cell, 0.0
    for i in range(n - 1):
        here, after = gain[i] * residuals[i], gain[i + 1] * residuals[i + 1]
        running = _MEMORY * running + 0.5 * (here + after)
        bumps[cell[i] + 1] += (here + after) ** 4 / 4 + running**4 / 2
        back, on, least = max(i - 1, 0), min(i + 2, n - 1), min(gain[i], gain[i + 1])
        leap = least * (v[i + 1] - v[i] - (v[i] - v[back] + v[on] - v[i + 1]) / 2)
        wide = after - here + gain[on] * residuals[on] - gain[back] * residuals[back]
        step = (after - here) * wide
        jumps[cell[i] + 1] += step**3 * (step > 0) + min(leap**2, _LEAP_SQUARE) ** 2
    _blend(bumps, chain.prior.centres, focus)
    _blend(jumps, chain.prior.centres, focus)


def frequency_proposal(points: ScaledData, prior: PriorTables, signal: Array) -> Array:
    """Aims the frequencies proposed for waves at the peaks of a signal's periodogram."""
    n, edges = points.n, prior.log_frequencies
    count = edges.size // 2 + 4
    even = np.interp(np.linspace(-1, 1, count), points.u[:n], signal[:n])
    end = 1 + count // _END_PART
    even -= np.linspace(even[:end].mean(), even[-end:].mean(), count)
    spectrum = np.abs(np.fft.rfft(even - even.mean(), _PADDING * count)) ** 2 + 1e-300
    frequencies = np.arange(spectrum.size) * (np.pi * (count - 1) / (_PADDING * count))
    power = np.interp(np.exp((edges[1:] + edges[:-1]) / 2), frequencies, spectrum)
    sums, index = np.r_[0, np.cumsum(np.log(power))], np.arange(power.size)
    low, high = np.maximum(index - _NEIGHBOURS, 0), np.minimum(index + _NEIGHBOURS + 1, power.size)
    usual = np.exp((sums[high] - sums[low]) / (high - low))
    contrast = np.minimum(power / usual, _MOST_CONTRAST) ** 3
    parts = ((_BY_PRIOR, np.diff(edges)), (_BY_POWER, power), (_BY_CONTRAST, contrast))
    mixture = np.sum([share * weights / weights.sum() for share, weights in parts], axis=0)
    return cumulative(mixture)


@kernel
def errors_are_correlated(chain: Chain) -> bool:
    """Whether neighbouring errors are correlated by more than two standard errors."""
    errors, n = chain.noise.errors, chain.points.n
    return dot(errors[1:], errors, n - 1) > 2 * dot(errors, errors, n) / math.sqrt(n)
