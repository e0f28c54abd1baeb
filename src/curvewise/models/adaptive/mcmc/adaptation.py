"""What a chain learns from its residuals during the burn-in, and then holds fixed."""

import math

from curvewise._jit.arithmetic import dot
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.basis.elementary import exp, log
from curvewise.models.adaptive.mcmc.state import Chain


@kernel
def follow_level(chain: Chain, pace: float) -> None:
    """Moves the estimate of the curve's level, on which the noise may depend, towards this draw."""
    noise, v = chain.noise, chain.points.v
    low, high = 1e300, -1e300
    for i in range(chain.points.n):
        noise.level[i] += pace * (v[i] - noise.residuals[i] - noise.bias[i] - noise.level[i])
        low, high = min(low, noise.level[i]), max(high, noise.level[i])
    quiet = 1e300
    for i in range(chain.points.n):
        quiet = min(quiet, noise.log_sd[i])
    log_unit = chain.prior.log_unit
    pedestal = 30 * math.exp(quiet) + 1e-4 * (high - low)
    for i in range(chain.points.n):
        rise = noise.level[i] - low
        noise.height[i] = exp(-log_unit * rise) if log_unit else rise / (high - low + 1e-300)
        noise.swell[i] = log(1 + rise / pedestal)


@kernel
def _blend(guide: Array, prior: Array, focus: float) -> None:
    """Turns clues into cumulative chances, with a share 1 − focus of the prior's."""
    for j in range(1, guide.size):
        guide[j] += guide[j - 1] + 1e-12
    total = guide[guide.size - 1]
    for j in range(guide.size):
        guide[j] = focus * guide[j] / total + (1 - focus) * prior[j]


@kernel
def aim_births(chain: Chain, focus: float) -> None:
    """Aims a share `focus` of new smooth terms where the residuals bunch up, and as much of new
    steps where they, or the data, jump."""
    bumps, jumps, cell = chain.guide.centres[0], chain.guide.centres[1], chain.points.cell
    gain, residuals, v, n = chain.noise.gain, chain.noise.residuals, chain.points.v, chain.points.n
    for j in range(bumps.size):
        bumps[j] = jumps[j] = 0.0
    running = 0.0
    for i in range(n - 1):
        here, after = gain[i] * residuals[i], gain[i + 1] * residuals[i + 1]
        running = 0.7 * running + 0.5 * (here + after)
        bumps[cell[i] + 1] += (here + after) ** 4 / 4 + running**4 / 2
        back, on, least = max(i - 1, 0), min(i + 2, n - 1), min(gain[i], gain[i + 1])
        leap = least * (v[i + 1] - v[i] - (v[i] - v[back] + v[on] - v[i + 1]) / 2)
        wide = after - here + gain[on] * residuals[on] - gain[back] * residuals[back]
        jumps[cell[i] + 1] += ((after - here) * wide) ** 3 * ((after - here) * wide > 0) + min(
            leap**2, 30.0
        ) ** 2
    _blend(bumps, chain.prior.centres, focus)
    _blend(jumps, chain.prior.centres, focus)


@kernel
def sees_pattern(chain: Chain) -> bool:
    """Whether neighbouring errors are correlated by more than two standard errors."""
    errors, n = chain.noise.errors, chain.points.n
    return dot(errors[1:], errors, n - 1) > 2 * dot(errors, errors, n) / math.sqrt(n)
