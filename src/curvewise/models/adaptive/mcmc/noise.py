"""The noise's likelihood, and the latent labels that make it normal point by point.

residual[i] = sd[i]·e[i],   e[i] = ρ·e[i − 1] + √(1 − ρ²)·error[i]
log excess = log_sd + Σ trend[j]·cosine[j] + exponent·log(height + pedestal), centred
sd² = quoted + (scatter·excess)²·(1 − share + share·quoted / usual quoted)
"""

import math

from curvewise._jit.arithmetic import uniform
from curvewise._jit.compiler import also_compiled, kernel
from curvewise.basis.elementary import exp, log
from curvewise.models.adaptive.mcmc import laplace
from curvewise.models.adaptive.mcmc.state import NOW, TREND, Chain, Record
from curvewise.posterior.likelihood import skewed_mixture

also_compiled(skewed_mixture)

_ROOT_TAU = math.sqrt(math.tau)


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
        value = log_sd[i] + base
        log_sd[i] = value if value > least else least


@kernel
def _find_sds(chain: Chain, settings: Record) -> None:
    _find_excess(chain, settings)
    log_sd, excess, scatters = (
        chain.noise.log_sd,
        chain.noise.log_excess,
        chain.experiments.log_scatters,
    )
    group, quoted, least = chain.points.group, chain.points.quoted, math.log(chain.prior.least_sd)
    for i in range(chain.points.n):
        log_sd[i] = excess[i]
    lowest = settings.least_scatter - settings.log_sd
    for i in range(group.size):
        log_sd[i] = max(log_sd[i] + max(scatters[group[i]], lowest), least)
    added, multiple = 1 - settings.share, settings.share / chain.prior.usual_quoted
    for i in range(quoted.size):
        log_sd[i] = 0.5 * log(quoted[i] + exp(2 * log_sd[i]) * (added + multiple * quoted[i]))


@kernel
def standardise(chain: Chain, settings: Record) -> float:
    """Turns the residuals into errors. Returns the log Jacobian of that map."""
    _find_sds(chain, settings)
    n, noise, linked = chain.points.n, chain.noise, chain.points.linked
    errors, residuals, log_sd = noise.errors, noise.residuals, noise.log_sd
    jacobian, rho = 0.0, settings.correlation
    for i in range(n):
        errors[i] = residuals[i] * exp(-log_sd[i])
        jacobian -= log_sd[i]
    if rho != 0:
        stretch, links = 1 / math.sqrt(1 - rho * rho), 0
        for i in range(n - 1, 0, -1):
            if linked[i]:
                errors[i] = (errors[i] - rho * errors[i - 1]) * stretch
                links += 1
        jacobian += links * math.log(stretch)
    return jacobian


@kernel
def _outlier_density(error: float, rate: float, reach: float) -> float:
    return rate * reach / (math.pi * (reach * reach + error * error))


@kernel
def _part_density(error: float, weight: float, mean: float, sd: float) -> float:
    z = (error - mean) / sd
    return weight / (sd * _ROOT_TAU) * exp(-0.5 * z * z)


@kernel
def log_likelihood(chain: Chain, settings: Record, robust: bool) -> float:
    """log p(residuals), with the labels summed out.

    Unless `robust`, the noise is normal and only isolated spikes can be outliers.
    """
    total = standardise(chain, settings)
    n, errors, density, mixture = (
        chain.points.n,
        chain.noise.errors,
        chain.noise.density,
        chain.noise.mixture,
    )
    if chain.prior.quantile:
        for i in range(n):
            total += laplace.log_density(errors[i], chain.prior.quantile)
        return total
    if not robust:
        suspect = chain.points.suspect
        for i in range(n):
            square = errors[i] * errors[i]
            total -= 0.5 * (9.0 if suspect[i] and square > 9 else square)
        return total - n * math.log(_ROOT_TAU)
    rate, reach = math.exp(settings.log_rate), math.exp(settings.log_reach)
    for i in range(n):
        density[i] = _outlier_density(errors[i], rate, reach)
    for j in range(skewed_mixture(settings.skew, mixture)):
        weight, mean, sd = (1 - rate) * mixture[0, j], mixture[1, j], mixture[2, j]
        for i in range(n):
            density[i] += _part_density(errors[i], weight, mean, sd)
    for i in range(n):
        total += log(density[i])
    return total


@kernel
def _label(chain: Chain, i: int, parts: int, rate: float, reach: float) -> tuple[float, float]:
    """Draws the normal that an error came from, and returns its mean and sd."""
    error, mixture = chain.noise.errors[i], chain.noise.mixture
    left = uniform() * chain.noise.density[i] - _outlier_density(error, rate, reach)
    if left < 0:  # a Cauchy variable is normal, with a precision whose posterior is exponential
        return 0.0, math.sqrt(
            (reach**2 + error**2) / (-2 * math.log(1e-12 + uniform() * (1 - 2e-12)))
        )
    for j in range(parts - 1):
        left -= _part_density(error, (1 - rate) * mixture[0, j], mixture[1, j], mixture[2, j])
        if left < 0:
            return mixture[1, j], mixture[2, j]
    return mixture[1, parts - 1], mixture[2, parts - 1]


@kernel
def relabel(chain: Chain, robust: bool) -> float:
    """Draws every point's label. Returns the log likelihood."""
    noise, settings, points = chain.noise, chain.noise.settings[NOW], chain.points
    total = log_likelihood(chain, settings, robust)
    parts = skewed_mixture(settings.skew, noise.mixture)
    rate, reach = math.exp(settings.log_rate), math.exp(settings.log_reach)
    for i in range(points.n):
        mean, sd = 0.0, 1.0
        if chain.prior.quantile and robust:
            mean, sd = laplace.draw_label(noise.errors[i], chain.prior.quantile)
        elif chain.prior.quantile:
            mean, sd = laplace.scoring_label(noise.errors[i], chain.prior.quantile)
        elif robust:
            mean, sd = _label(chain, i, parts, rate, reach)
        elif points.suspect[i] and abs(noise.errors[i]) > 3:
            sd = noise.errors[i] ** 2 / 3
        noise.shift[i], noise.spread[i] = mean / sd, sd
    return total


@kernel
def set_whitening(chain: Chain, settings: Record) -> float:
    """Whitens for these settings and the labels. Returns the log Jacobian, less a constant."""
    _find_sds(chain, settings)
    n, noise, linked = chain.points.n, chain.noise, chain.points.linked
    gain, carry, spread, log_sd = noise.gain, noise.carry, noise.spread, noise.log_sd
    rho, jacobian = settings.correlation, 0.0
    stretch = 1 / math.sqrt(1 - rho * rho)
    log_stretch = math.log(stretch)
    for i in range(n):
        gain[i] = exp(-log_sd[i])
        jacobian += linked[i] * log_stretch - log_sd[i]
    for i in range(n - 1):
        carry[i + 1] = gain[i] * linked[i + 1] * rho * stretch / spread[i + 1]
    for i in range(n):
        gain[i] *= (1 + linked[i] * (stretch - 1)) / spread[i]
    chain.status.correlated = rho != 0
    return jacobian


@kernel
def outlier_chance(chain: Chain, i: int, rate: float, reach: float) -> float:
    """After `relabel`, the chance that point i is an outlier."""
    return _outlier_density(chain.noise.errors[i], rate, reach) / chain.noise.density[i]
