"""Metropolis–Hastings steps on the noise's settings."""

import math

from curvewise._jit.arithmetic import accept, below, normal, propose_sparse, uniform
from curvewise._jit.compiler import kernel
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.mcmc import algebra, state, work
from curvewise.models.adaptive.mcmc.likelihood import log_likelihood
from curvewise.models.adaptive.mcmc.noise import set_whitening
from curvewise.models.adaptive.mcmc.state import NOW, TREND, TRIAL, Chain, Record

_SKIP = 0.3  # the probability of leaving out each move but the level's
_POINTS_PER_KNOT = 3  # with fewer than this, the collapsed steps are made too
_TREND_STEP, _EXPONENT_STEP, _CORRELATION_STEP, _SKEW_STEP = 1.5, 1.2, 1.2, 1.5  # over the level's
_LONG_STEP, _NEW_SHARE = 2, 0.3  # beside quoted errors: a step's most sd; how often the form varies
_PEDESTAL_STEP, _EXPONENT_FOLLOWS = 1.5, 0.15  # a step's most sd; the log exponent's most share
_RATE_STEP, _RATE_STEP_RANGE, _SCALE_STEP = 0.3, 1.5, 0.5  # for the outliers


@kernel
def _log_sd_density(log_sd: float) -> float:
    return prior.SD_POWER * log_sd - math.exp(2 * log_sd) / prior.SD_CUTOFF


@kernel
def _log_level_prior(chain: Chain, log_sd: float) -> float:
    density = _log_sd_density(log_sd)
    if chain.points.quoted.size == 0:
        return density
    slight = _log_sd_density(log_sd - chain.prior.slight_excess)
    return math.log(math.exp(density) + math.exp(slight))


@kernel
def _log_usual_exponent(exponent: float) -> float:
    """The factor on the exponent's normal prior that favours shot noise and proportional noise."""
    if exponent == 0:
        return 0.0
    distance = min(abs(exponent - 0.5), abs(exponent - 1)) / prior.USUAL_EXPONENT_SD
    return math.log(prior.UNUSUAL_EXPONENT + prior.USUAL_EXPONENT * math.exp(-0.5 * distance**2))


@kernel
def _log_prior(chain: Chain, noise: Record) -> float:
    """The prior, apart from the settings that can be switched off, whose moves bring their own."""
    tables, smooth = chain.prior, chain.background.settings[NOW]
    too_fine = smooth.order > 0 and smooth.level > tables.finest_linked[smooth.warp]
    exact = noise.log_sd < prior.NEARLY_EXACT and chain.points.quoted.size == 0
    most_outliers = tables.most_outliers if noise.correlation == 0 else prior.RARE_OUTLIERS
    if (
        noise.log_sd >= math.log(tables.least_sd)
        and 0 <= noise.exponent <= (0.0 if noise.correlation else prior.MOST_EXPONENT)
        and tables.least_pedestal <= noise.log_pedestal <= 0
        and abs(noise.skew) <= (0.0 if exact else prior.MOST_SKEW)
        and 0 <= noise.correlation <= (0.0 if too_fine or exact else tables.most_correlation)
        and tables.fewest_outliers <= noise.log_outlier_rate <= most_outliers
        and prior.LOG_OUTLIER_SCALES[0] <= noise.log_outlier_scale <= prior.LOG_OUTLIER_SCALES[1]
    ):
        density = _log_level_prior(chain, noise.log_sd) + _log_usual_exponent(noise.exponent)
        return density - prior.RATE_POWER * noise.log_outlier_rate
    return -math.inf


@kernel
def _propose_excess(trial: Record, step: float) -> None:
    """Beside quoted errors the excess may be barely seen, so half of the steps are long. Its form
    is drawn from the prior."""
    choice = uniform()
    trial.log_sd += normal() * (step if choice < 0.5 else _LONG_STEP * uniform())
    if choice > 1 - _NEW_SHARE:
        form, pure = uniform(), prior.ALL_ADDED + prior.ALL_PROPORTIONAL
        trial.share = 0.0 if form < prior.ALL_ADDED else 1.0 if form < pure else uniform()


@kernel
def _propose_exponent(chain: Chain, now: Record, trial: Record, step: float) -> float:
    """Switches or moves the exponent; or, half the time that it is on, moves the pedestal."""
    sd, odds = prior.EXPONENT_SD, chain.prior.exponent_odds
    if now.exponent == 0 or uniform() < 0.5:
        trial.exponent, log_ratio = propose_sparse(now.exponent, sd, odds, _EXPONENT_STEP * step)
        if now.exponent == 0:
            trial.log_pedestal = chain.prior.least_pedestal * uniform()
        return log_ratio + math.log(2) * ((now.exponent != 0) - (trial.exponent != 0))
    change = normal() * _PEDESTAL_STEP * uniform()
    trial.log_pedestal += change
    trial.exponent *= math.exp(_EXPONENT_FOLLOWS * change * uniform())
    old, new = now.exponent, trial.exponent
    return math.log(new / old) + (old**2 - new**2) / (2 * sd**2)


@kernel
def _propose(chain: Chain, move: int) -> float:
    """Fills in the trial settings, with the level following so that the fit changes little.
    Returns the log acceptance ratio, but for the likelihood."""
    settings, log_ratio = chain.noise.settings, 0.0
    settings[TRIAL] = settings[NOW]
    now, trial = settings[NOW], settings[TRIAL]
    step = (1 + 2 * uniform()) / math.sqrt(chain.points.n)
    if move == state.LEVEL and chain.points.quoted.size:
        _propose_excess(trial, step)
    elif move == state.LEVEL:
        trial.log_sd += step * normal()
    elif move == state.COSINES:
        j = below(TREND)
        sd = prior.TREND_SD / (1 + prior.TREND_SD_FALL * j)
        odds = chain.prior.trend_odds - prior.TREND_COST * j
        trial.trend[j], log_ratio = propose_sparse(now.trend[j], sd, odds, _TREND_STEP * step)
    elif move == state.EXPONENT:
        log_ratio = _propose_exponent(chain, now, trial, step)
    elif move == state.OUTLIERS:
        trial.log_outlier_rate += normal() * (_RATE_STEP + _RATE_STEP_RANGE * uniform())
        trial.log_outlier_scale += _SCALE_STEP * normal()
        more = math.exp(min(trial.log_outlier_rate, 0)) - math.exp(now.log_outlier_rate)
        trial.log_sd -= more * uniform()
    elif move == state.SKEW:
        odds = chain.prior.skew_odds
        trial.skew, log_ratio = propose_sparse(now.skew, prior.SKEW_SD, odds, _SKEW_STEP * step)
        trial.log_sd += 0.5 * (trial.skew**2 - now.skew**2) * uniform()
    else:
        rho, sd, odds = now.correlation, prior.CORRELATION_SD, chain.prior.correlation_odds
        trial.correlation, log_ratio = propose_sparse(rho, sd, odds, _CORRELATION_STEP * step)
        if abs(trial.correlation) < 1:
            trial.log_sd += 0.5 * uniform() * math.log((1 - rho**2) / (1 - trial.correlation**2))
    return log_ratio + _log_prior(chain, trial) - _log_prior(chain, now)


@kernel
def _log_evidence(chain: Chain, settings: Record) -> float:
    jacobian = set_whitening(chain, settings)
    algebra.rewhiten(chain)
    return jacobian + algebra.refactor(chain, chain.background.settings[NOW])


@kernel
def collapsed_update(chain: Chain, plan: Record) -> float:
    """Steps given the latent variables, with the curve integrated out. Leaves the model whitened
    and factored, and returns its log evidence.

    Where a background nearly passes through the points, the residuals say little about the noise
    and only these steps can move it.
    """
    settings = chain.noise.settings
    evidence, stale = _log_evidence(chain, settings[NOW]), False
    moves = min(plan.noise_moves, state.COVARIANCE_MOVES if plan.correlate else state.SD_MOVES)
    needed = moves > 0 and _POINTS_PER_KNOT * chain.status.knots > chain.points.n
    for _ in range(plan.collapsed_moves if needed and not work.is_spent(chain) else 0):
        log_ratio = _propose(chain, below(moves))
        if log_ratio > -math.inf:
            proposed = _log_evidence(chain, settings[TRIAL])
            stale = not accept(log_ratio + proposed - evidence)
            if not stale:
                settings[NOW], evidence = settings[TRIAL], proposed
    if stale:
        _log_evidence(chain, settings[NOW])
    return algebra.log_evidence(chain)


@kernel
def update(chain: Chain, plan: Record) -> None:
    """Steps given the residuals, with the latent variables summed out."""
    settings = chain.noise.settings
    current = log_likelihood(chain, settings[NOW], plan.searching)
    for move in range(plan.noise_moves):
        barred = move == state.CORRELATION and not plan.correlate
        skipped = barred or (move != state.LEVEL and uniform() < _SKIP)
        log_ratio = -math.inf if skipped else _propose(chain, move)
        if log_ratio > -math.inf:
            proposed = log_likelihood(chain, settings[TRIAL], plan.searching)
            if accept(log_ratio + proposed - current):
                settings[NOW], current = settings[TRIAL], proposed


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
