"""The likelihoods of the standardised errors. Each is a mixture of normals.

Given a latent variable for each point, the errors are normal and the curve can be integrated out.
So a likelihood is a density, and a Gibbs step for those variables. For the warm-up search, each
also has a stand-in that cannot excuse what the curve still misses.
"""

import math

from curvewise._jit.arithmetic import laplace_latent, uniform
from curvewise._jit.compiler import also_compiled, kernel
from curvewise.basis.elementary import exp, log
from curvewise.models.adaptive.mcmc import work
from curvewise.models.adaptive.mcmc.noise import standardise
from curvewise.models.adaptive.mcmc.state import ASYMMETRIC_LAPLACE, NOW, Chain, Record
from curvewise.posterior.likelihood import skewed_mixture

also_compiled(skewed_mixture)

_ROOT_TAU = math.sqrt(math.tau)
_SPIKE_SDS = 3.0  # while searching, an isolated spike counts as no further off than this


@kernel
def log_likelihood(chain: Chain, settings: Record, searching: bool) -> float:
    """log p(residuals | settings), with the latent variables summed out."""
    jacobian = standardise(chain, settings)
    if chain.prior.likelihood == ASYMMETRIC_LAPLACE:
        return jacobian + _log_laplace(chain)
    return jacobian + (_log_normal(chain) if searching else _log_mixture(chain, settings))


@kernel
def update_latents(chain: Chain, searching: bool) -> float:
    """Finds the normal that each error came from. Returns the log likelihood."""
    noise, settings = chain.noise, chain.noise.settings[NOW]
    total = log_likelihood(chain, settings, searching)
    parts = skewed_mixture(settings.skew, noise.mixture)
    rate, scale = math.exp(settings.log_outlier_rate), math.exp(settings.log_outlier_scale)
    for i in range(chain.points.n):
        if chain.prior.likelihood == ASYMMETRIC_LAPLACE:
            mean, sd = _score_laplace(chain, i) if searching else _draw_laplace(chain, i)
        else:
            mean, sd = _weigh_spike(chain, i) if searching else _draw(chain, i, parts, rate, scale)
        noise.latent_shift[i], noise.latent_sd[i] = mean / sd, sd
    return total


@kernel
def outlier_density(error: float, rate: float, scale: float) -> float:
    return rate * scale / (math.pi * (scale * scale + error * error))


@kernel
def _part_density(error: float, weight: float, mean: float, sd: float) -> float:
    z = (error - mean) / sd
    return weight / (sd * _ROOT_TAU) * exp(-0.5 * z * z)


@kernel
def _log_mixture(chain: Chain, settings: Record) -> float:
    """p(error) = rate·Cauchy(error; scale) + (1 − rate)·Σ weightⱼ·N(error; meanⱼ, sdⱼ²)."""
    n, errors = chain.points.n, chain.noise.errors
    density, mixture = chain.noise.density, chain.noise.mixture
    rate, scale = math.exp(settings.log_outlier_rate), math.exp(settings.log_outlier_scale)
    witnessed = chain.points.witnessed
    for i in range(n):
        density[i] = outlier_density(errors[i], rate * witnessed[i], scale)
    for j in range(skewed_mixture(settings.skew, mixture)):
        weight, mean, sd = mixture[0, j], mixture[1, j], mixture[2, j]
        work.spend(chain, work.NOISE_PART * n)
        for i in range(n):
            density[i] += _part_density(errors[i], (1 - rate * witnessed[i]) * weight, mean, sd)
    total = 0.0
    for i in range(n):
        total += log(density[i])
    return total


@kernel
def _draw(chain: Chain, i: int, parts: int, rate: float, scale: float) -> tuple[float, float]:
    """Draws a component of that mixture for point i, and returns its mean and sd."""
    error, mixture = chain.noise.errors[i], chain.noise.mixture
    rate *= chain.points.witnessed[i]
    left = uniform() * chain.noise.density[i] - outlier_density(error, rate, scale)
    if left < 0:  # a Cauchy variable is normal, with a precision whose posterior is exponential
        chi_squared = -2 * math.log(1e-12 + uniform() * (1 - 2e-12))
        return 0.0, math.sqrt((scale**2 + error**2) / chi_squared)
    for j in range(parts - 1):
        left -= _part_density(error, (1 - rate) * mixture[0, j], mixture[1, j], mixture[2, j])
        if left < 0:
            return mixture[1, j], mixture[2, j]
    return mixture[1, parts - 1], mixture[2, parts - 1]


@kernel
def _log_normal(chain: Chain) -> float:
    """The mixture's stand-in: normal errors, among which only isolated spikes can be outliers."""
    errors, spike, total = chain.noise.errors, chain.points.spike, 0.0
    for i in range(chain.points.n):
        square = errors[i] * errors[i]
        total -= 0.5 * (_SPIKE_SDS**2 if spike[i] and square > _SPIKE_SDS**2 else square)
    return total - chain.points.n * math.log(_ROOT_TAU)


@kernel
def _weigh_spike(chain: Chain, i: int) -> tuple[float, float]:
    error = chain.noise.errors[i]
    return 0.0, error**2 / _SPIKE_SDS if chain.points.spike[i] and abs(error) > _SPIKE_SDS else 1.0


@kernel
def _log_laplace(chain: Chain) -> float:
    """For a quantile q, p(error) = q(1 − q)·exp(−error·(q − [error < 0]))."""
    errors, q, total = chain.noise.errors, chain.prior.quantile, 0.0
    for i in range(chain.points.n):
        total += math.log(q * (1 - q)) - errors[i] * (q - (errors[i] < 0))
    return total


@kernel
def _draw_laplace(chain: Chain, i: int) -> tuple[float, float]:
    """With c = q(1 − q), error ~ N((1 − 2q)·w/c, 2w/c) where w ~ Exp(1)."""
    error, q = chain.noise.errors[i], chain.prior.quantile
    c = q * (1 - q)
    w = max(laplace_latent(c * abs(error), c), 1e-8)
    return (1 - 2 * q) / c * w, math.sqrt(2 * w / c)


@kernel
def _score_laplace(chain: Chain, i: int) -> tuple[float, float]:
    """The Laplace's stand-in: the normal that makes a least-squares step one of Fisher scoring.
    Drawn latent variables would pin the curve to the nearest points."""
    error, q = chain.noise.errors[i], chain.prior.quantile
    c = q * (1 - q)
    return error - (q - (error < 0)) / c, 1 / math.sqrt(c)
