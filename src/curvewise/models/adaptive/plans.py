"""The stretches of sweeps that a chain goes through. `state.PLAN` says what each setting means."""

from collections.abc import Mapping

import numpy as np

from curvewise.models.adaptive.mcmc.state import PLAN, Records

DRAWS = 100  # kept from each chain


def plans(*stretches: Mapping[str, float]) -> Records:
    table = np.zeros(len(stretches), PLAN)
    for plan, stretch in zip(table, stretches, strict=True):
        for name, value in stretch.items():
            plan[name] = value
    return table


# Only these moves are used for the draws that are kept. All of them are reversible.
_EXACT = dict(
    jumps=16, visits=1.8, glides=0.25, background_moves=4, noise_moves=6, deep_moves=1,
    robust=True, correlate=True,
)  # fmt: skip

# The search. Noise is a cheap excuse for whatever has not been found yet, so its refinements are
# allowed late: first a trend, then outliers and skew, and correlation last.
_GROW = dict(
    sweeps=2, patience=12, grows=1, reworks=0.25, visits=0.5, prune=True, adapt=1, focus=0.8
)
_SETTLE = _EXACT | dict(
    sweeps=6, grows=1, reworks=0.2, jumps=8, background_moves=8, deep_moves=2, adapt=0.4, focus=0.6,
    correlate=False,
)  # fmt: skip
_FINISH = (
    _SETTLE | dict(patience=9),
    _SETTLE | dict(sweeps=1, doubt=True, prune=True),
    _SETTLE | dict(sweeps=8, tally=True),
)
TERMS_FIRST = plans(
    _GROW | dict(most=24),
    _GROW | dict(most=24, noise_moves=3),
    _GROW | dict(sweeps=1, patience=0, noise_moves=3, background_moves=20, restart=True),
    _GROW | dict(noise_moves=3, background_moves=10),
    *_FINISH,
)
SMOOTH_FIRST = plans(
    dict(sweeps=4, background_moves=10, restart=True, adapt=1),
    dict(sweeps=3, patience=6, background_moves=25, adapt=1),
    dict(
        sweeps=4, patience=6, background_moves=15, noise_moves=3, deep_moves=8, adapt=1, focus=0.8
    ),
    _GROW | dict(background_moves=10, noise_moves=3, deep_moves=2),
    *_FINISH,
)
CORRELATED = plans(  # for a chain that has just been given correlated noise and no background
    dict(sweeps=2, adapt=1, focus=0.8),
    _GROW | dict(sweeps=3, patience=0, background_moves=12, restart=True),
    _SETTLE | dict(sweeps=10, correlate=True),
    _SETTLE | dict(sweeps=10, correlate=True, tally=True),
)
BURN_IN = plans(
    _EXACT | dict(sweeps=2, background_moves=25, restart=True, adapt=0.2, focus=0.5),
    _EXACT | dict(sweeps=12, patience=24, grows=1, reworks=0.2, adapt=0.2, focus=0.5),
    _EXACT | dict(sweeps=1, doubt=True, adapt=0.1, focus=0.4),
    _EXACT | dict(sweeps=10, adapt=0.1, focus=0.4, tally=True),
)


def sampling(thinning: int, draws: int) -> Records:
    return plans(_EXACT | dict(sweeps=thinning * draws, keep_every=thinning, tally=True))


def quantile(thinning: int) -> Records:
    """The whole run for a quantile curve, whose noise is given. Its labels mix slowly."""
    search = dict(grows=1, visits=1, background_moves=4, adapt=0.5, focus=0.5)
    exact = dict(jumps=3, visits=1, background_moves=1, robust=True)
    return plans(
        dict(sweeps=8),
        search | dict(sweeps=1, background_moves=12, restart=True),
        search | dict(sweeps=8, jumps=6, prune=True),
        exact | dict(sweeps=10 * thinning),
        exact | dict(sweeps=thinning * DRAWS, keep_every=thinning, tally=True),
    )
