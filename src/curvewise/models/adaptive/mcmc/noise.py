"""The noise's sd and correlation, which turn residuals into independent standardised errors.

residual[i] = sd[i]·e[i],   e[i] = ρ·e[i − 1] + √(1 − ρ²)·error[i]
log excess = log_sd + Σ trend[j]·cosine[j] + exponent·log(height + pedestal), centred
sd² = quoted + (scatter·excess)²·(1 − share + share·quoted / usual quoted)
"""

import math

from curvewise._jit.compiler import kernel
from curvewise.basis.elementary import exp, log
from curvewise.models.adaptive.mcmc import work
from curvewise.models.adaptive.mcmc.state import TREND, Chain, Record


@kernel
def _find_excess(chain: Chain, settings: Record) -> None:
    n, log_sd, height = chain.points.n, chain.noise.log_excess, chain.noise.height
    base, exponent, pedestal = settings.log_sd, settings.exponent, math.exp(settings.log_pedestal)
    total = 0.0
    for i in range(n):
        log_sd[i] = 0.0
    if exponent != 0:
        for i in range(n):
            log_sd[i] = exponent * log(height[i] + pedestal)
            total += log_sd[i]
    for j in range(TREND):
        size, cosine = settings.trend[j], chain.points.cosines[j]
        if size != 0:
            for i in range(n):
                log_sd[i] += size * cosine[i]
    base, least = base - total / n, math.log(chain.prior.least_sd)
    for i in range(n):
        value, floor = log_sd[i] + base, chain.noise.log_floor[i]
        floor = floor if floor > least else least
        log_sd[i] = value if value > floor else floor


@kernel
def _find_sds(chain: Chain, settings: Record) -> None:
    work.spend(chain, work.PROPOSAL + work.NOISE_SDS * chain.points.n)
    _find_excess(chain, settings)
    log_sd, excess = chain.noise.log_sd, chain.noise.log_excess
    group, quoted, least = chain.points.group, chain.points.quoted, math.log(chain.prior.least_sd)
    for i in range(chain.points.n):
        log_sd[i] = excess[i]
    scatters, lowest = chain.experiments.log_scatters, settings.least_scatter - settings.log_sd
    for i in range(group.size):
        log_sd[i] = max(log_sd[i] + max(scatters[group[i]], lowest), least)
    added, multiple = 1 - settings.share, settings.share / chain.prior.usual_quoted
    for i in range(quoted.size):
        log_sd[i] = 0.5 * log(quoted[i] + exp(2 * log_sd[i]) * (added + multiple * quoted[i]))


@kernel
def _log_resolution_prior(chain: Chain, settings: Record) -> float:
    """−cost·exponent²/χ², where χ² is that of the estimated curve about a constant. Call it once
    the sds have been found."""
    if settings.exponent == 0 or chain.prior.unresolved_cost == 0:
        return 0.0
    curve, log_sd, total, mean, square = chain.noise.curve, chain.noise.log_excess, 0.0, 0.0, 0.0
    for i in range(chain.points.n):
        weight = exp(-2 * log_sd[i])
        total, mean = total + weight, mean + weight * curve[i]
        square += weight * curve[i] * curve[i]
    chi2 = max(square - mean * mean / total, 0.0) + 1e-9
    chi2 *= (1 - settings.correlation) / (1 + settings.correlation)
    return float(-chain.prior.unresolved_cost * settings.exponent**2 / chi2)


@kernel
def standardise(chain: Chain, settings: Record) -> float:
    """Turns the residuals into errors. Returns the log Jacobian of that map, plus the part of
    the settings' log prior that depends on the sds."""
    _find_sds(chain, settings)
    n, noise, linked = chain.points.n, chain.noise, chain.points.linked
    errors, residuals, log_sd = noise.errors, noise.residuals, noise.log_sd
    jacobian, rho = _log_resolution_prior(chain, settings), settings.correlation
    for i in range(n):
        errors[i] = residuals[i] * exp(-log_sd[i])
        jacobian -= log_sd[i]
    if rho != 0:
        stretch, pairs = 1 / math.sqrt(1 - rho * rho), 0
        for i in range(n - 1, 0, -1):
            if linked[i]:
                errors[i] = (errors[i] - rho * errors[i - 1]) * stretch
                pairs += 1
        jacobian += pairs * math.log(stretch)
    return jacobian


@kernel
def set_whitening(chain: Chain, settings: Record) -> float:
    """Whitens given the latent variables. Returns what `standardise` does, less a constant."""
    _find_sds(chain, settings)
    n, noise, linked = chain.points.n, chain.noise, chain.points.linked
    gain, carry, latent_sd, log_sd = noise.gain, noise.carry, noise.latent_sd, noise.log_sd
    rho, jacobian = settings.correlation, _log_resolution_prior(chain, settings)
    stretch = 1 / math.sqrt(1 - rho * rho)
    log_stretch = math.log(stretch)
    for i in range(n):
        gain[i] = exp(-log_sd[i])
        jacobian += linked[i] * log_stretch - log_sd[i]
    for i in range(n - 1):
        carry[i + 1] = gain[i] * linked[i + 1] * rho * stretch / latent_sd[i + 1]
    for i in range(n):
        gain[i] *= (1 + linked[i] * (stretch - 1)) / latent_sd[i]
    chain.status.correlated = rho != 0
    return jacobian
