"""Metropolis–Hastings steps on the background's settings, with the curve integrated out."""

import math

import numpy as np

from curvewise._jit import arithmetic
from curvewise._jit.arithmetic import accept, below, choose, normal, propose_sparse, uniform
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.mcmc import algebra, work
from curvewise.models.adaptive.mcmc.state import BAND, NOW, TREND, TRIAL, Chain, Record

_SWITCH_ON, _SWITCH_OFF = 0.3, 0.15  # the share of moves that try each
_SIZE, _LENGTH, _ORDER, _GRID, _WARP, _GROWTH, _ANGLE, _ROUGHNESS = range(8)  # the other moves
_MOVES = np.array([0, 0.18, 0.4, 0.52, 0.66, 0.7, 0.79, 0.86, 1])  # their cumulative probabilities
_LEAST_STEP, _SIZE_STEP, _LENGTH_STEP = 0.1, 0.9, 0.7  # a step's sd: the least, and the most added
_GRID_STEP, _WARP_STEP, _ANGLE_STEP, _ROUGHNESS_STEP = 0.2, 0.5, 0.1, 0.4  # sds
_FIRST_ORDER_SHIFT, _ORDER_SHIFT, _ANGLE_SHIFT = 3.0, 1.1, 0.7  # the most that log length follows
_GROWTH_SHIFT, _ROUGHNESS_SHIFT = 4, 0.5  # the most that log size follows, for each unit
_RESTART_COST = 3.0  # in nats


@kernel
def _ranges(chain: Chain, smooth: Record) -> tuple[float, float, float]:
    """The least and greatest log length, and the least log size."""
    longest = min(prior.LOG_LONGEST[smooth.order], math.log(chain.prior.cells[smooth.level]))
    smallest = math.log(chain.prior.scales[0]) - prior.GROWTH_ALLOWANCE * smooth.exponent
    return prior.LOG_SHORTEST[smooth.order], longest, smallest


@kernel
def _log_prior(chain: Chain, smooth: Record) -> float:
    """The density of order, grid, log length and log size; −inf outside the settings' ranges."""
    if not (1 <= smooth.order < BAND and 0 <= smooth.level < chain.prior.cells.size):
        return -math.inf
    shortest, longest, smallest = _ranges(chain, smooth)
    correlated = chain.noise.settings[NOW].correlation != 0
    if (
        shortest <= smooth.log_length <= longest
        and smallest <= smooth.log_size <= prior.LOG_LARGEST
        and 0 <= smooth.angle <= prior.MOST_ANGLE
        and not (correlated and smooth.level > chain.prior.finest_linked[smooth.warp])
    ):
        volume = (longest - shortest) * (prior.LOG_LARGEST - smallest)
        of_order = arithmetic.log_probability(prior.ORDERS, smooth.order)
        return of_order - prior.DOUBLING_COST * smooth.level - math.log(volume)
    return -math.inf


@kernel
def _draw_exponent() -> float:
    grows = uniform() < prior.GROWTH_PROBABILITY
    return prior.LEAST_GROWTH + prior.GROWTH_RANGE * uniform() if grows else 0.0


@kernel
def _draw(chain: Chain, smooth: Record, restart: bool) -> bool:
    """A background from the prior, given no trend and no angle. Returns whether it is allowed.

    A restart tries fine grids, and sizes that follow the curve's height, more often.
    """
    levels, cost = chain.prior.cells.size, prior.DOUBLING_COST
    smooth.order, smooth.warp = choose(prior.ORDERS), below(chain.points.warped.shape[0])
    smooth.level = int(-math.log1p(uniform() * math.expm1(-cost * levels)) / cost)
    smooth.angle, smooth.exponent = 0.0, _draw_exponent()
    if restart:
        smooth.level, smooth.exponent = below(levels), max(smooth.exponent, _draw_exponent())
    shortest, longest, smallest = _ranges(chain, smooth)
    smooth.log_length = shortest + uniform() * (longest - shortest)
    smooth.log_size = smallest + uniform() * (prior.LOG_LARGEST - smallest)
    for j in range(TREND):
        smooth.trend[j] = 0.0
    return _log_prior(chain, smooth) > -math.inf


@kernel
def _switch(chain: Chain, now: Record, trial: Record) -> float:
    """A reversible jump: to a background from none, or to none if `_draw` could have made it."""
    log_odds = chain.prior.background_odds + math.log(_SWITCH_OFF / _SWITCH_ON)
    log_odds -= TREND * math.log1p(math.exp(prior.ROUGHNESS_LOG_ODDS))
    log_odds -= math.log1p(prior.ANGLE_MASS * math.exp(prior.ANGLE_LOG_ODDS))
    if now.order == 0:
        return log_odds if _draw(chain, trial, False) else -math.inf
    trial.order, plain = 0, now.angle == 0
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
    trial.log_length += math.log(finer) * (1 + _GRID_STEP * normal())
    trial.angle /= finer
    log_ratio = (now.angle**2 - trial.angle**2) / (2 * prior.ANGLE_SD**2)
    return log_ratio - math.log(finer) if now.angle else 0.0


@kernel
def _vary(chain: Chain, now: Record, trial: Record) -> float:
    """Changes one setting, with others following so that the fit changes little."""
    move, log_ratio = choose(_MOVES), 0.0
    if move == _SIZE:
        trial.log_size += normal() * (_LEAST_STEP + _SIZE_STEP * uniform() ** 2)
    elif move == _LENGTH:
        change = normal() * (_LEAST_STEP + _LENGTH_STEP * uniform())
        trial.log_length += change
        trial.log_size += change * uniform() * (now.order - 0.5)
    elif move == _ORDER:
        way = 1 if uniform() < 0.5 else -1
        trial.order += way
        first = min(now.order, trial.order) == 1
        trial.log_length -= way * uniform() * (_FIRST_ORDER_SHIFT if first else _ORDER_SHIFT)
    elif move == _GRID:
        log_ratio = _regrid(chain.prior.cells, now, trial)
    elif move == _WARP and chain.points.warped.shape[0] > 1:
        trial.warp = 1 - now.warp
        trial.log_length += _WARP_STEP * normal()
    elif move in (_WARP, _GROWTH):
        trial.exponent = _draw_exponent()
        trial.log_size -= (trial.exponent - now.exponent) * _GROWTH_SHIFT * uniform() ** 2
    elif move == _ANGLE:
        sd, odds = prior.ANGLE_SD, prior.ANGLE_LOG_ODDS
        trial.angle, log_ratio = propose_sparse(now.angle, sd, odds, _ANGLE_STEP)
        trial.log_length += _ANGLE_SHIFT * uniform() * ((trial.angle != 0) - (now.angle != 0))
    else:
        j, sd, odds = below(TREND), prior.ROUGHNESS_SD, prior.ROUGHNESS_LOG_ODDS
        trial.trend[j], log_ratio = propose_sparse(now.trend[j], sd, odds, _ROUGHNESS_STEP)
        trial.log_size -= (abs(trial.trend[j]) - abs(now.trend[j])) * _ROUGHNESS_SHIFT * uniform()
    return log_ratio + _log_prior(chain, trial) - _log_prior(chain, now)


@kernel
def update(chain: Chain, evidence: float, tries: int, restart: bool) -> None:
    """Steps from a freshly factored model, whose log `evidence` is given.

    With `restart`, for the warm-up only, every proposal is a new background.
    """
    settings, stale = chain.background.settings, False
    now, trial = settings[NOW], settings[TRIAL]
    for attempt in range(tries):
        if attempt and work.is_spent(chain):
            break
        settings[TRIAL] = now
        if restart:
            log_ratio = -_RESTART_COST if _draw(chain, trial, True) else -math.inf
        elif uniform() < (_SWITCH_OFF if now.order else _SWITCH_ON):
            log_ratio = _switch(chain, now, trial)
        else:
            log_ratio = _vary(chain, now, trial) if now.order else -math.inf
        if log_ratio > -math.inf:
            proposed = algebra.refactor(chain, trial)
            stale = not accept(log_ratio + proposed - evidence)
            if not stale:
                settings[NOW], evidence = trial, proposed
    if stale:
        algebra.refactor(chain, now)
