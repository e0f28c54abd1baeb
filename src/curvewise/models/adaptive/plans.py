"""The stretches of sweeps that a chain goes through. `state.PLAN` says what each setting means."""

import math
from collections.abc import Mapping

import numpy as np

from curvewise.models.adaptive.mcmc.state import ALL_MOVES, PLAN, SD_MOVES, Records


def plans(*stretches: Mapping[str, float]) -> Records:
    table = np.zeros(len(stretches), PLAN)
    for plan, stretch in zip(table, stretches, strict=True):
        for name, value in stretch.items():
            plan[name] = value
    return table


# Valid MCMC. The draws that are kept come from these moves alone.
_NOISE = dict(noise_moves=ALL_MOVES, collapsed_moves=1, correlate=True)
_MCMC = _NOISE | dict(jumps=16, term_moves=1.8, block_moves=0.25, background_moves=4)
_QUANTILE_MCMC = dict(jumps=3, term_moves=1, background_moves=1)

# The warm-up. Noise is a cheap excuse for whatever has not been found yet, so its refinements are
# allowed late: first those of its sd, then outliers and skew, and correlation last.
_SEARCH = dict(searching=True, rescale=True, adapt=1)
_GROW = _SEARCH | dict(greedy_births=1, rebuilds=0.25, term_moves=0.5, prune=True, focus=0.8)
_GROW |= dict(sweeps=2, patience=12)
_SD = dict(noise_moves=SD_MOVES)
_SETTLE = _MCMC | dict(sweeps=6, jumps=8, background_moves=8, collapsed_moves=2, correlate=False)
_SETTLE |= dict(greedy_births=1, rebuilds=0.2, adapt=0.4, focus=0.6)
_FINISH = (
    _SETTLE | dict(patience=9),
    _SETTLE | dict(sweeps=1, prune_outliers=True, prune=True),
    _SETTLE | dict(sweeps=8, tally=True),
)
TERMS_FIRST = plans(
    _GROW | dict(most=24),
    _GROW | dict(sweeps=3, patience=0, survey=True),
    _GROW | _SD | dict(most=24),
    _GROW | _SD | dict(sweeps=1, patience=0, background_moves=20, restart=True),
    _GROW | _SD | dict(background_moves=10),
    *_FINISH,
)
SMOOTH_FIRST = plans(
    _SEARCH | dict(sweeps=4, background_moves=10, restart=True),
    _SEARCH | dict(sweeps=3, patience=6, background_moves=25),
    _SEARCH | _SD | dict(sweeps=4, patience=6, background_moves=15, collapsed_moves=8, focus=0.8),
    _GROW | _SD | dict(background_moves=10, collapsed_moves=2),
    *_FINISH,
)
SEARCHES = (TERMS_FIRST, SMOOTH_FIRST)  # chains take these in turn
CORRELATED = plans(  # for a chain that has just been given correlated noise and no background
    _SEARCH | dict(sweeps=2, focus=0.8),
    _GROW | dict(sweeps=3, patience=0, background_moves=12, restart=True),
    _SETTLE | dict(sweeps=10, correlate=True),
    _SETTLE | dict(sweeps=10, correlate=True, tally=True),
)
BURN_IN = plans(
    _MCMC | dict(sweeps=2, background_moves=25, restart=True, adapt=0.2, focus=0.5),
    _MCMC | dict(sweeps=12, patience=24, greedy_births=1, rebuilds=0.2, adapt=0.2, focus=0.5),
    _MCMC | dict(sweeps=1, prune_outliers=True, adapt=0.1, focus=0.4),
)
TRIAL = plans(_MCMC | dict(sweeps=10, adapt=0.1, focus=0.4, tally=True))  # ends the burn-in
_QUANTILE_SEARCH = dict(searching=True, greedy_births=1, term_moves=1, adapt=0.5, focus=0.5)
_QUANTILE_WARM_UP = (
    dict(sweeps=8, searching=True),
    _QUANTILE_SEARCH | dict(sweeps=1, background_moves=12, restart=True),
    _QUANTILE_SEARCH | dict(sweeps=8, background_moves=4, jumps=6, prune=True),
)
_QUANTILE_BURN_IN = 10  # draws
_FEWEST_SWEEPS = 6
_FOLLOW = 0.05  # the pace at which the heights follow the draws


def sampling(sweeps: float, draws: int) -> Records:
    """About so many `draws`, for the work of so many `sweeps` at most. If those are very few, it
    makes more, which move fewer of the terms."""
    effort, sweeps = min(sweeps / _FEWEST_SWEEPS, 1), max(sweeps, _FEWEST_SWEEPS)
    thinning, each = max(int(sweeps // max(draws, 1)), 1), max(math.ceil(draws / sweeps), 1)
    moves = {name: effort * _MCMC[name] for name in ("term_moves", "block_moves")}
    keeping = dict(sweeps=thinning * (draws // each), keep_every=thinning, extra_draws=each - 1)
    return plans(_MCMC | moves | keeping | dict(tally=True, follow=_FOLLOW))


def quantile(thinning: int, draws: int) -> Records:
    """The whole run for a quantile curve, whose noise is given. Its latent variables mix slowly."""
    return plans(
        *_QUANTILE_WARM_UP,
        _QUANTILE_MCMC | dict(sweeps=thinning * _QUANTILE_BURN_IN),
        _QUANTILE_MCMC | dict(sweeps=thinning * draws, keep_every=thinning, tally=True),
    )
