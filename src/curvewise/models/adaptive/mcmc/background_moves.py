"""The prior on the background's settings, and moves that change them."""

import math

import numpy as np

from curvewise._jit.arithmetic import (
    accept,
    below,
    choose,
    log_chance,
    normal,
    propose_sparse,
    uniform,
)
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra
from curvewise.models.adaptive.mcmc.state import NOW, TREND, TRIAL, Chain, Prior, Record

# By order. What is both rough and brief counts as noise; longer would ill-condition the prior.
_LOG_SHORTEST = np.log([1, 3.9, 0.4, 0.4, 0.4])
_LOG_LONGEST = np.log([1, 1000, 300, 30, 10])
_ORDERS = np.array([0, 0, 0.1, 0.35, 0.68, 1])  # cumulative chances
_LOG_LARGEST = math.log(8.0)
_FINER = 0.3  # the log odds against each doubling of the knots
_TREND_ODDS = -2.3
_TURN_ODDS = -0.5  # half of these are negative, and refused
_SWELLING = 0.2  # the chance that the size grows with the curve's height
_SWITCH_ON, _SWITCH_OFF = 0.3, 0.15  # the share of moves that try each


@kernel
def _log_longest(prior: Prior, smooth: Record) -> float:
    return min(_LOG_LONGEST[smooth.order], math.log(prior.cells[smooth.level]))


@kernel
def _log_smallest(prior: Prior, smooth: Record) -> float:
    return math.log(prior.scales[0]) - 3 * smooth.exponent


@kernel
def _log_prior(chain: Chain, smooth: Record) -> float:
    """The density of order, grid, log length and log size; −inf outside the settings' ranges."""
    prior = chain.prior
    if not (1 <= smooth.order <= 4 and 0 <= smooth.level < prior.cells.size):
        return -math.inf
    shortest, longest = _LOG_SHORTEST[smooth.order], _log_longest(prior, smooth)
    smallest, correlated = _log_smallest(prior, smooth), chain.noise.settings[NOW].correlation != 0
    if (
        shortest <= smooth.log_length <= longest
        and smallest <= smooth.log_size <= _LOG_LARGEST
        and 0 <= smooth.turn <= 1.6
        and not (correlated and smooth.level > prior.finest_linked[smooth.warp])
    ):
        room = (longest - shortest) * (_LOG_LARGEST - smallest)
        return log_chance(_ORDERS, smooth.order) - _FINER * smooth.level - math.log(room)
    return -math.inf


@kernel
def _draw_exponent() -> float:
    return 0.3 + 0.9 * uniform() if uniform() < _SWELLING else 0.0


@kernel
def _draw(chain: Chain, smooth: Record, searching: bool) -> None:
    """A background from the prior, given that it has no trend and no turn.

    A search tries fine grids, and sizes that follow the curve's height, more often.
    """
    prior, levels = chain.prior, chain.prior.cells.size
    smooth.order, smooth.warp = choose(_ORDERS), below(chain.points.warped.shape[0])
    smooth.level = int(-math.log1p(uniform() * math.expm1(-_FINER * levels)) / _FINER)
    smooth.turn, smooth.exponent = 0.0, _draw_exponent()
    if searching:
        smooth.level, smooth.exponent = below(levels), max(smooth.exponent, _draw_exponent())
    shortest, smallest = _LOG_SHORTEST[smooth.order], _log_smallest(prior, smooth)
    smooth.log_length = shortest + uniform() * (_log_longest(prior, smooth) - shortest)
    smooth.log_size = smallest + uniform() * (_LOG_LARGEST - smallest)
    for j in range(TREND):
        smooth.trend[j] = 0.0


@kernel
def _switch(chain: Chain, now: Record, trial: Record) -> float:
    """Proposes a background where there is none, or none where `_draw` could have made it."""
    log_odds = chain.prior.smooth_odds + math.log(_SWITCH_OFF / _SWITCH_ON)
    log_odds -= TREND * math.log1p(math.exp(_TREND_ODDS)) + math.log1p(0.49 * math.exp(_TURN_ODDS))
    if now.order == 0:
        _draw(chain, trial, False)
        return log_odds if _log_prior(chain, trial) > -math.inf else -math.inf
    trial.order, plain = 0, now.turn == 0
    for j in range(TREND):
        plain = plain and now.trend[j] == 0
    return -log_odds if plain else -math.inf


@kernel
def _regrid(cells: Indices, now: Record, trial: Record) -> float:
    """Halves or doubles the knots, and keeps lengths in u about as they were."""
    trial.level += 1 if uniform() < 0.5 else -1
    if not 0 <= trial.level < cells.size:
        return -math.inf
    finer = cells[trial.level] / cells[now.level]
    trial.log_length += math.log(finer) * (1 + 0.2 * normal())
    trial.turn /= finer
    return (now.turn**2 - trial.turn**2) / (2 * 0.7**2) - math.log(finer) if now.turn else 0.0


@kernel
def _vary(chain: Chain, now: Record, trial: Record) -> float:
    """Changes one setting, with others following so that the fit changes little."""
    choice, log_ratio = uniform(), 0.0
    if choice < 0.18:
        trial.log_size += normal() * (0.1 + 0.9 * uniform() ** 2)
    elif choice < 0.4:
        change = normal() * (0.1 + 0.7 * uniform())
        trial.log_length += change
        trial.log_size += change * uniform() * (now.order - 0.5)
    elif choice < 0.52:
        way = 1 if uniform() < 0.5 else -1
        trial.order += way
        trial.log_length -= way * uniform() * (3.0 if min(now.order, trial.order) == 1 else 1.1)
    elif choice < 0.66:
        log_ratio = _regrid(chain.prior.cells, now, trial)
    elif choice < 0.7 and chain.points.warped.shape[0] > 1:
        trial.warp = 1 - now.warp
        trial.log_length += 0.5 * normal()
    elif choice < 0.79:
        trial.exponent = _draw_exponent()
        trial.log_size -= (trial.exponent - now.exponent) * 4 * uniform() ** 2
    elif choice < 0.86:
        trial.turn, log_ratio = propose_sparse(now.turn, 0.7, _TURN_ODDS, 0.1)
        trial.log_length += 0.7 * uniform() * ((trial.turn != 0) - (now.turn != 0))
    else:
        j = below(TREND)
        trial.trend[j], log_ratio = propose_sparse(now.trend[j], 1.5, _TREND_ODDS, 0.4)
        trial.log_size -= (abs(trial.trend[j]) - abs(now.trend[j])) * 0.5 * uniform()
    return log_ratio + _log_prior(chain, trial) - _log_prior(chain, now)


@kernel
def _propose(chain: Chain, now: Record, trial: Record, restart: bool) -> float:
    """Fills in `trial`. Returns the log acceptance ratio, but for the evidence."""
    if restart:
        _draw(chain, trial, True)
        return -3.0 if _log_prior(chain, trial) > -math.inf else -math.inf
    if uniform() < (_SWITCH_OFF if now.order else _SWITCH_ON):
        return _switch(chain, now, trial)
    return _vary(chain, now, trial) if now.order else -math.inf


@kernel
def update(chain: Chain, evidence: float, tries: int, restart: bool) -> None:
    """Metropolis–Hastings steps on the background's settings, from a freshly factored model.

    With `restart`, for the burn-in only, every proposal is a new background.
    """
    settings, stale = chain.background.settings, False
    for _ in range(tries):
        settings[TRIAL] = settings[NOW]
        log_ratio = _propose(chain, settings[NOW], settings[TRIAL], restart)
        if log_ratio > -math.inf:
            proposed = algebra.refactor(chain, settings[TRIAL])
            stale = not accept(log_ratio + proposed - evidence)
            if not stale:
                settings[NOW], evidence = settings[TRIAL], proposed
    if stale:
        algebra.refactor(chain, settings[NOW])
