"""Fits a block of terms by Levenberg–Marquardt steps, and says how much it is worth."""

import math

from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, block_moves, proposals, score
from curvewise.models.adaptive.mcmc.state import Chain

_SCALE_OVER_WEIGHT, _SCALE_COST, _HIDDEN_COST = 1.5, 0.7, 6  # the costs are in nats
_EARLY_STEPS, _EARLY_SLACK = 2, 4  # the first few go on even this many nats short of their goal
_TRUST_FACTOR, _TRUST_CUT, _LEAST_TRUST = 3, 5, 1e-7  # the cut is after a failed step
_LONGEST_STEP, _LEAST_GAIN = 2, 0.5  # in radii; in nats


@kernel
def polished(chain: Chain, block: Indices, goal: float, steps: int) -> float:
    """The log odds of a block at its best."""
    cost = _fit_scales(chain, block)
    return _levenberg_marquardt(chain, block, goal + cost, steps) - cost


@kernel
def exchange(first: Indices, second: Indices) -> None:
    for j in range(first.size):
        first[j], second[j] = second[j], first[j]


@kernel
def _fit_scales(chain: Chain, block: Indices) -> float:
    """Gives a block's weights prior sds that suit them. Returns the cost of that freedom."""
    base, scales, cost = chain.status.size, chain.prior.scales, _SCALE_COST * block.size
    for j in range(block.size):
        chain.basis.terms[block[j]].scale = scales[scales.size - 2]
    if block_moves.append_block(chain, block, True) > -math.inf:
        algebra.find_weights(chain, base, False)
        for j in range(block.size):
            term = chain.basis.terms[block[j]]
            cost += _HIDDEN_COST * score.is_hidden(term)
            scale = _SCALE_OVER_WEIGHT * abs(term.weight) * term.size
            term.scale = min(max(scale, scales[0]), scales[scales.size - 1])
    algebra.truncate(chain, base)
    return cost


@kernel
def _levenberg_marquardt(chain: Chain, block: Indices, goal: float, steps: int) -> float:
    """Climbs to a block's posterior mode, giving up if `goal` is out of reach.

    Returns Laplace's estimate of the log posterior odds of having such a block. The model is left
    without it.
    """
    base, trial = chain.status.size, chain.basis.spare[block_moves.TRIAL, : block.size]
    value, log_volume, trust, moved = block_moves.append_block(chain, block, False), 0.0, 1.0, True
    slopes = chain.basis.spare[block_moves.SLOPES, :0]
    for step in range(steps if value > -math.inf else 0):
        if moved:
            slopes = chain.basis.spare[block_moves.SLOPES, : block_moves.linearise(chain, block)]
            algebra.truncate(chain, base + block.size)
            gain, log_volume, _ = _damp(chain, slopes, 1.0)
            slack = _EARLY_SLACK * (step < _EARLY_STEPS)
            if gain < _LEAST_GAIN or value + log_volume + 2 * gain + slack < goal:
                break
        while _damp(chain, slopes, trust)[2] > _LONGEST_STEP and trust > _LEAST_TRUST:
            trust /= _TRUST_FACTOR
        block_moves.take_step(chain, block, trial, slopes)
        for j in range(block.size):
            proposals.confine(chain.prior, chain.basis.terms[trial[j]])
        algebra.truncate(chain, base)
        reached = block_moves.append_block(chain, trial, True)
        moved = reached > value
        if moved:
            value, trust = reached, min(_TRUST_FACTOR * trust, 1.0)
            exchange(block, trial)
        else:
            trust /= _TRUST_CUT
            algebra.truncate(chain, base)
            block_moves.append_block(chain, block, False)
    algebra.truncate(chain, base)
    for j in range(block.size):
        log_volume += score.log_rough_volume(chain, chain.basis.terms[block[j]])
    return value + log_volume


@kernel
def _damp(chain: Chain, slopes: Indices, trust: float) -> tuple[float, float, float]:
    """Solves for the step with the radii shrunk by `trust` (Levenberg's damping).

    Returns the gain that it promises, the log volume around it, and its length in radii.
    """
    terms, first = chain.basis.terms, chain.status.size
    gain = log_volume = longest = 0.0
    for j in range(slopes.size):
        terms[slopes[j]].scale = trust * terms[slopes[j]].radius
        algebra.measure(chain, slopes[j])
        algebra.append(chain, slopes[j])
        gain += 0.5 * chain.basis.solved[first + j] ** 2
        log_volume += math.log(score.ROOT_TAU / chain.basis.chol_rows[slopes[j], first + j])
    algebra.find_weights(chain, first, False)
    for j in range(slopes.size):
        longest = max(longest, abs(terms[slopes[j]].weight) / terms[slopes[j]].radius)
    algebra.truncate(chain, first)
    return gain, log_volume, longest
