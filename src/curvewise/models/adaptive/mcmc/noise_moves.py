"""The prior on the noise's settings, and moves that change them given the residuals."""

import math

from curvewise._jit.arithmetic import accept, below, normal, propose_sparse, uniform
from curvewise._jit.compiler import kernel
from curvewise.models.adaptive.mcmc import algebra
from curvewise.models.adaptive.mcmc.noise import log_likelihood, set_whitening, standardise
from curvewise.models.adaptive.mcmc.state import NOW, RARE_OUTLIERS, TREND, TRIAL, Chain, Record

_NEARLY_EXACT = math.log(2e-5)
_LOG_REACHES = (math.log(1.5), math.log(300))


@kernel
def _log_level_prior(chain: Chain, log_sd: float) -> float:
    """The density of log sd falls as √sd towards zero, so that a few points are not simply joined
    up. Quoted errors are as likely as not to be right, and the excess then slight."""
    density = 0.5 * log_sd - math.exp(2 * log_sd) / 4
    if chain.points.quoted.size == 0:
        return density
    small = log_sd - chain.prior.slight_excess
    return math.log(math.exp(density) + math.exp(0.5 * small - math.exp(2 * small) / 4))


@kernel
def _propose_excess(trial: Record, stride: float) -> None:
    """Beside quoted errors the excess may be barely seen, so some steps are long. Its share is
    drawn from the prior: all added, all in proportion, or a mixture."""
    choice = uniform()
    trial.log_sd += normal() * (stride if choice < 0.5 else 2 * uniform())
    if choice > 0.7:
        form = uniform()
        trial.share = 0.0 if form < 0.4 else 1.0 if form < 0.8 else uniform()


@kernel
def _log_prior(chain: Chain, noise: Record) -> float:
    """Apart from the settings that can be switched off, whose moves bring their own ratios."""
    prior, smooth = chain.prior, chain.background.settings[NOW]
    too_fine = smooth.order > 0 and smooth.level > prior.finest_linked[smooth.warp]
    # On exact data, skew and correlation would only serve to slip under the floor.
    exact = noise.log_sd < _NEARLY_EXACT and chain.points.quoted.size == 0
    if (
        noise.log_sd >= math.log(prior.least_sd)
        and 0 <= noise.exponent <= 1.2
        and prior.least_pedestal <= noise.log_pedestal <= 0
        and abs(noise.skew) <= (0.0 if exact else 0.75)
        and 0 <= noise.correlation <= (0.0 if too_fine or exact else 0.9)
        and prior.fewest_outliers
        <= noise.log_rate
        <= (prior.most_outliers if noise.correlation == 0 else RARE_OUTLIERS)
        and _LOG_REACHES[0] <= noise.log_reach <= _LOG_REACHES[1]
    ):
        return _log_level_prior(chain, noise.log_sd) - 0.3 * noise.log_rate
    return -math.inf


@kernel
def _propose(chain: Chain, now: Record, trial: Record, move: int) -> float:
    """Returns the log of the proposal ratio, and of the prior ratio of what can be switched off."""
    odds, log_ratio = chain.prior.noise_odds, 0.0
    stride = (1 + 2 * uniform()) / math.sqrt(chain.points.n)
    if move == 0 and chain.points.quoted.size:
        _propose_excess(trial, stride)
    elif move == 0:
        trial.log_sd += stride * normal()
    elif move == 1:
        j = below(TREND)
        trial.trend[j], log_ratio = propose_sparse(
            now.trend[j], 0.8 / (1 + 0.4 * j), odds[0] - 0.5 * j, 1.5 * stride
        )
    elif move == 2:
        if now.exponent == 0 or uniform() < 0.5:
            trial.exponent, log_ratio = propose_sparse(now.exponent, 0.8, odds[1], 1.2 * stride)
            log_ratio += math.log(2) * ((now.exponent != 0) - (trial.exponent != 0))
            if now.exponent == 0:
                trial.log_pedestal = chain.prior.least_pedestal * uniform()
        else:
            change = normal() * 1.5 * uniform()
            trial.log_pedestal += change
            trial.exponent *= math.exp(0.15 * change * uniform())
            log_ratio = (
                math.log(trial.exponent / now.exponent)
                + (now.exponent**2 - trial.exponent**2) / 1.28
            )
    elif move == 4:
        change = normal() * (0.3 + 1.5 * uniform())
        trial.log_rate += change
        trial.log_reach += 0.5 * normal()
        trial.log_sd -= (math.exp(min(trial.log_rate, 0)) - math.exp(now.log_rate)) * uniform()
    elif move == 5:
        trial.skew, log_ratio = propose_sparse(now.skew, 0.6, odds[2], 1.5 * stride)
        trial.log_sd += 0.5 * (trial.skew**2 - now.skew**2) * uniform()
    else:
        trial.correlation, log_ratio = propose_sparse(now.correlation, 0.6, odds[3], 1.2 * stride)
        if abs(trial.correlation) < 1:
            trial.log_sd += (
                0.5 * uniform() * math.log((1 - now.correlation**2) / (1 - trial.correlation**2))
            )
    return log_ratio


@kernel
def _log_evidence(chain: Chain, settings: Record) -> float:
    jacobian = set_whitening(chain, settings)
    algebra.rewhiten(chain)
    return jacobian + algebra.refactor(chain, chain.background.settings[NOW])


@kernel
def _offer(chain: Chain, move: int) -> float:
    """Fills in the trial settings. Returns the log acceptance ratio, but for the likelihood."""
    settings = chain.noise.settings
    settings[TRIAL] = settings[NOW]
    log_ratio = _propose(chain, settings[NOW], settings[TRIAL], move)
    return log_ratio + _log_prior(chain, settings[TRIAL]) - _log_prior(chain, settings[NOW])


@kernel
def update_deeply(chain: Chain, tries: int, sorts: int) -> float:
    """Whitens and factors the model, after steps with the curve integrated out.

    Where a background nearly passes through the points, the residuals say little about the noise
    and only these steps can move it. Returns the log evidence, as `refactor` does.
    """
    settings = chain.noise.settings
    evidence, stale = _log_evidence(chain, settings[NOW]), False
    for _ in range(tries if sorts and 3 * chain.status.knots > chain.points.n else 0):
        log_ratio = _offer(chain, below(min(sorts, 4)))
        if log_ratio > -math.inf:
            proposed = _log_evidence(chain, settings[TRIAL])
            stale = not accept(log_ratio + proposed - evidence)
            if not stale:
                settings[NOW], evidence = settings[TRIAL], proposed
    if stale:
        _log_evidence(chain, settings[NOW])
    return algebra.log_evidence(chain)


@kernel
def update(chain: Chain, moves: int, robust: bool, correlate: bool) -> None:
    """Metropolis–Hastings steps of the first `moves` sorts, given the residuals."""
    settings = chain.noise.settings
    now, trial = settings[NOW], settings[TRIAL]
    likelihood = log_likelihood(chain, now, robust)
    for move in range(moves):
        skipped = (move == 3 and not correlate) or (move > 0 and uniform() < 0.3)
        log_ratio = -math.inf if skipped else _offer(chain, move)
        if log_ratio > -math.inf:
            proposed = log_likelihood(chain, trial, robust)
            if accept(log_ratio + proposed - likelihood):
                settings[NOW], likelihood = trial, proposed


@kernel
def recentre(chain: Chain) -> None:
    """Trades the noise's level against all experiments' scatter, which leaves each sd alone."""
    now, scatters = chain.noise.settings[NOW], chain.experiments.log_scatters
    total = 0.0
    for g in range(scatters.size):
        total += scatters[g]
    step = total / scatters.size + now.scatter_spread * normal() / math.sqrt(scatters.size)
    log_ratio = _log_level_prior(chain, now.log_sd + step) - _log_level_prior(chain, now.log_sd)
    if now.log_sd + step >= math.log(chain.prior.least_sd) and accept(log_ratio):
        now.log_sd += step
        for g in range(scatters.size):
            scatters[g] -= step


@kernel
def rescale(chain: Chain) -> None:
    """Jumps to the noise level that the residuals suggest. For the burn-in only."""
    now, points, errors = chain.noise.settings[NOW], chain.points, chain.noise.errors
    standardise(chain, now)
    total = 1.0
    for i in range(points.n):
        total += min(errors[i] ** 2, 4.0) if points.suspect[i] else errors[i] ** 2
    now.log_sd = max(
        now.log_sd + 0.5 * math.log(total / (points.n + 1)), math.log(chain.prior.least_sd)
    )
