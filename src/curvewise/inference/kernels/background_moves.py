"""The prior on the background's settings, and moves that change them."""

import math

import numpy as np

from curvewise.inference.kernels import algebra
from curvewise.inference.kernels.arithmetic import accept, below, normal, propose_sparse, uniform
from curvewise.inference.kernels.compiler import kernel
from curvewise.inference.kernels.state import NOW, TREND, TRIAL, Chain, Prior, Record

_LOG_SHORTEST = np.log([1, 3.9, 0.4, 0.4, 0.4])  # by order; what is rough and brief is noise
_LOG_LONGEST = np.log([1, 1000, 300, 30, 10])  # by order; longer would ill-condition the prior
_LOG_LARGEST = math.log(8.0)
_FINER = 0.3  # the log odds against each doubling of the knots
TREND_ODDS = -2.3
TURN_ODDS = EXPONENT_ODDS = -0.5  # half of these values are negative, and refused


@kernel
def _log_longest(prior: Prior, smooth: Record) -> float:
    return min(_LOG_LONGEST[smooth.order], math.log(prior.cells[smooth.level]))


@kernel
def _log_prior(chain: Chain, smooth: Record) -> float:
    """Uniform over orders, grids, log lengths and log sizes; −inf outside their ranges."""
    prior = chain.prior
    if not (1 <= smooth.order <= 4 and 0 <= smooth.level < prior.cells.size):
        return -math.inf
    shortest, longest = _LOG_SHORTEST[smooth.order], _log_longest(prior, smooth)
    correlated = chain.noise.settings[NOW].correlation != 0
    if (
        shortest <= smooth.log_length <= longest
        and 0 <= smooth.exponent <= 1.5
        and 0 <= smooth.turn <= 1.6
        and math.log(prior.scales[0]) - 2 * smooth.exponent <= smooth.log_size <= _LOG_LARGEST
        and not (correlated and smooth.level > prior.finest_linked[smooth.warp])
    ):
        return -math.log(longest - shortest) - _FINER * smooth.level
    return -math.inf


@kernel
def draw_settings(chain: Chain, smooth: Record) -> None:
    """A background from the prior, given that it is equally rough everywhere."""
    prior = chain.prior
    smooth.order = 1 + below(4)
    smooth.level = int(-math.log1p(uniform() * math.expm1(-_FINER * prior.cells.size)) / _FINER)
    smooth.warp = below(chain.points.warped.shape[0])
    shortest = _LOG_SHORTEST[smooth.order]
    smooth.log_length = shortest + uniform() * (_log_longest(prior, smooth) - shortest)
    least = math.log(prior.scales[0])
    smooth.log_size = least + uniform() * (_LOG_LARGEST - least)
    smooth.turn = smooth.exponent = 0.0
    for j in range(TREND):
        smooth.trend[j] = 0.0


@kernel
def _switch(chain: Chain, now: Record, trial: Record) -> float:
    """Proposes a background where there is none, or none where there is an even one."""
    log_odds = chain.prior.smooth_odds - TREND * math.log1p(math.exp(TREND_ODDS)) + math.log(0.15)
    log_odds -= math.log1p(0.49 * math.exp(TURN_ODDS)) + math.log1p(0.47 * math.exp(EXPONENT_ODDS))
    if now.order == 0:
        draw_settings(chain, trial)
        return log_odds if _log_prior(chain, trial) > -math.inf else -math.inf
    trial.order = 0
    for j in range(TREND):
        if now.trend[j] != 0:
            return -math.inf
    return -log_odds if now.turn == 0 and now.exponent == 0 else -math.inf


@kernel
def _vary(chain: Chain, now: Record, trial: Record) -> float:
    """Proposes a change of one setting, with the others following so that the fit changes little."""
    cells, choice, log_ratio = chain.prior.cells, uniform(), 0.0
    way = 1 if uniform() < 0.5 else -1
    if choice < 0.18:
        trial.log_size += normal() * (0.1 + 0.9 * uniform() ** 2)
    elif choice < 0.4:
        change = normal() * (0.1 + 0.7 * uniform())
        trial.log_length += change
        trial.log_size += change * uniform() * (now.order - 0.5)
    elif choice < 0.52:
        trial.order += way
        trial.log_length -= way * uniform() * (3.0 if min(now.order, trial.order) == 1 else 1.1)
    elif choice < 0.66:
        trial.level += way
        if 0 <= trial.level < cells.size:
            finer = cells[trial.level] / cells[now.level]
            trial.log_length += math.log(finer) * (1 + 0.2 * normal())
            trial.turn /= finer
            if now.turn != 0:
                log_ratio = (now.turn**2 - trial.turn**2) / (2 * 0.7**2) - math.log(finer)
    elif choice < 0.7 and chain.points.warped.shape[0] > 1:
        trial.warp = 1 - now.warp
        trial.log_length += 0.5 * normal()
    elif choice < 0.79:
        trial.exponent, log_ratio = propose_sparse(now.exponent, 0.8, EXPONENT_ODDS, 0.15)
        trial.log_size -= (trial.exponent - now.exponent) * 4 * uniform() ** 2
    elif choice < 0.87:
        trial.turn, log_ratio = propose_sparse(now.turn, 0.7, TURN_ODDS, 0.1)
        trial.log_length += 0.7 * uniform() * ((trial.turn != 0) - (now.turn != 0))
    else:
        j = below(TREND)
        trial.trend[j], log_ratio = propose_sparse(now.trend[j], 1.5, TREND_ODDS, 0.4)
        trial.log_size -= (abs(trial.trend[j]) - abs(now.trend[j])) * 0.5 * uniform()
    return log_ratio + _log_prior(chain, trial) - _log_prior(chain, now)


@kernel
def update(chain: Chain, evidence: float, tries: int, restart: bool) -> None:
    """Metropolis–Hastings steps on the background's settings.

    With `restart`, for the burn-in only, the best of `tries` backgrounds from the prior is taken.
    """
    settings = chain.background.settings
    now, trial = settings[NOW], settings[TRIAL]
    stale = False
    for _ in range(tries):
        settings[TRIAL] = now
        if restart:
            draw_settings(chain, trial)
            trial.exponent = 0.5 * below(3)
            trial.log_size = max(trial.log_size - 4 * trial.exponent * uniform(), math.log(chain.prior.scales[0]) - 2 * trial.exponent)
            log_ratio = _log_prior(chain, trial) + chain.prior.smooth_odds
        elif now.order == 0 or uniform() < 0.15:
            log_ratio = _switch(chain, now, trial)
        else:
            log_ratio = _vary(chain, now, trial)
        if log_ratio > -math.inf:
            proposed = algebra.refactor(chain, trial)
            stale = not accept(log_ratio + proposed - evidence)
            if not stale:
                settings[NOW], evidence = trial, proposed
    if stale:
        algebra.refactor(chain, now)
