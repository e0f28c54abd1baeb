"""Greedy changes to the set of terms: forward selection, rebuilding, backward elimination."""

import math

import numpy as np

from curvewise._jit.arithmetic import below, choose, normal, uniform
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, block_moves, proposals, score, term_moves, work
from curvewise.models.adaptive.mcmc.likelihood import log_likelihood
from curvewise.models.adaptive.mcmc.state import (
    BLOCK,
    CENTRE,
    FIRST,
    NOW,
    SECOND,
    WIDTH,
    Chain,
    Record,
)

_CANDIDATES, _REFINEMENTS = 40, 24  # births tried for each new term, and steps on the best
_TERMS_PER_BIRTH = 12  # one more term is sought for so many in the model
_IMITATE = 0.3  # the share of candidates that copy a term in the model
_HARMONICS, _FUNDAMENTALS = 6, 2  # a wave is copied at i/j times its frequency, up to these
_REBUILDS = 4  # tried for each block
_DROP, _SPLIT, _ADD, _MERGE, _RESHAPE = range(5)
_ALTERATIONS = np.array([0, 0.18, 0.28, 0.4, 0.65, 1])  # the cumulative probabilities of those
_SPLIT_STEP, _SPLIT_NARROWING = 0.5, 0.2  # the sd in widths and log width; the latter's fall
_SCALE_OVER_WEIGHT, _SCALE_COST, _HIDDEN_COST = 1.5, 0.7, 6  # the costs are in nats
_MOST_CREDIT = 15.0  # the nats by which a term's cost may count against it, beside outliers
_LM_STEPS, _LONGEST_STEP, _LEAST_GAIN = 6, 2, 0.5  # the last two in radii and in nats
_EARLY_STEPS, _EARLY_SLACK = 2, 4  # the first few go on even this many nats short of their goal
_TRUST_FACTOR, _TRUST_CUT, _LEAST_TRUST = 3, 5, 1e-7  # the cut is after a failed step


@kernel
def add_terms(chain: Chain, rounds: int) -> None:
    """Forward selection: adds the best of many new terms, if it pays, and repeats."""
    for _ in range(rounds * (1 + (algebra.free_terms(chain) + 1) // _TERMS_PER_BIRTH)):
        if term_moves.has_room(chain) and not work.is_spent(chain) and _find_candidate(chain):
            term_moves.mh_steps(chain, _REFINEMENTS)
            term = term_moves.current(chain)
            if score.log_inclusion_odds(chain, term) > 0 and not _is_hidden(term):
                algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def _find_candidate(chain: Chain) -> bool:
    """Makes the best of many births the current term. Returns whether the prior allowed any."""
    best = -math.inf
    for _ in range(_CANDIDATES):
        new = term_moves.proposed(chain)
        proposals.propose_birth(chain, new)
        _perhaps_imitate(chain, new)
        allowed = term_moves.evaluate_proposed(chain) > -math.inf
        if allowed and score.log_inclusion_odds(chain, new) > best:
            best = new.log_inclusion_odds
            term_moves.swap(chain)
    return best > -math.inf


@kernel
def _is_hidden(term: Record) -> bool:
    """Whether the data could not see it even at the height of y's sd, as in a wide gap. Such terms
    cost nothing, and a greedy search would add them without end."""
    return term.sparsity < term.size**2


@kernel
def _perhaps_imitate(chain: Chain, term: Record) -> None:
    """Makes a term like one in the model, but where it is: features often come in families, and
    waves with harmonics."""
    if algebra.free_terms(chain) > 0 and uniform() < _IMITATE:
        model = chain.basis.terms[chain.basis.order[algebra.any_free(chain)]]
        if proposals.is_free(chain.prior.kinds[model.kind], CENTRE):
            term.kind = model.kind
            for d in range(WIDTH, term.theta.size):
                term.theta[d] = model.theta[d]
            proposals.confine(chain.prior, term)
        elif chain.prior.kinds[model.kind].wave:
            term.kind = model.kind
            term.theta[CENTRE], term.theta[WIDTH] = model.theta[CENTRE], model.theta[WIDTH]
            ratio = (1 + below(_HARMONICS)) / (1 + below(_FUNDAMENTALS))
            term.theta[FIRST], term.theta[SECOND] = (
                model.theta[FIRST] + math.log(ratio),
                math.tau * uniform(),
            )
            proposals.confine(chain.prior, term)


@kernel
def rebuild_block(chain: Chain) -> None:
    """Tries other ways to build a block of neighbouring terms, and keeps the best."""
    if not term_moves.has_room(chain) or work.is_spent(chain):
        return
    low, high, pinned = block_moves.window(chain)
    count = block_moves.take_out(chain, low, high, pinned, BLOCK - 1)
    best, best_odds = chain.basis.spare[block_moves.OLD, :count], -math.inf
    for attempt in range(_REBUILDS + 1):
        if not 0 < best.size < BLOCK:
            break
        j = below(best.size)
        best[j], best[best.size - 1] = best[best.size - 1], best[j]
        block = chain.basis.spare[block_moves.NEW, : _alter(chain, best)] if attempt else best
        cost = _fit_scales(chain, block)
        log_odds = _levenberg_marquardt(chain, block, best_odds + cost) - cost
        if log_odds > best_odds:
            best, best_odds = chain.basis.spare[block_moves.OLD, : block.size], log_odds
            for j in range(block.size):
                best[j], block[j] = block[j], best[j]
    block_moves.append_block(chain, best, False)


@kernel
def _alter(chain: Chain, old: Indices) -> int:
    """Copies a block to the NEW slots, with a change to its last terms. Returns its new size."""
    terms, count, change = chain.basis.terms, old.size, choose(_ALTERATIONS)
    new = chain.basis.spare[block_moves.NEW, : count + 1]
    for j in range(count + 1):
        terms[new[j]] = terms[old[min(j, count - 1)]]
    last, extra = terms[new[count - 1]], terms[new[count]]
    if change == _DROP:
        return count - 1
    if change == _SPLIT:
        apart = _SPLIT_STEP * normal() * math.exp(last.theta[WIDTH])
        for side in (1, -1):
            term = last if side > 0 else extra
            term.theta[CENTRE] += side * apart
            term.theta[WIDTH] += side * _SPLIT_STEP * normal() - _SPLIT_NARROWING
            proposals.confine(chain.prior, term)
        return count + 1
    if change == _ADD:
        proposals.propose_change(chain, last, extra)
        proposals.confine(chain.prior, extra)
        return count + 1
    if change == _MERGE and count > 1:
        count -= 1
        last = terms[new[count - 1]]
    proposals.propose_change(chain, terms[old[count - 1]], last)
    _perhaps_imitate(chain, last)
    proposals.confine(chain.prior, last)
    return count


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
            cost += _HIDDEN_COST * _is_hidden(term)
            scale = _SCALE_OVER_WEIGHT * abs(term.weight) * term.size
            term.scale = min(max(scale, scales[0]), scales[scales.size - 1])
    algebra.truncate(chain, base)
    return cost


@kernel
def _levenberg_marquardt(chain: Chain, block: Indices, goal: float) -> float:
    """Climbs to a block's posterior mode, giving up if `goal` is out of reach.

    Returns Laplace's estimate of the log posterior odds of having such a block. The model is left
    without it.
    """
    base, trial = chain.status.size, chain.basis.spare[block_moves.TRIAL, : block.size]
    value, log_volume, trust, moved = block_moves.append_block(chain, block, False), 0.0, 1.0, True
    slopes = chain.basis.spare[block_moves.SLOPES, :0]
    for step in range(_LM_STEPS if value > -math.inf else 0):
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
            for j in range(block.size):
                block[j], trial[j] = trial[j], block[j]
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


@kernel
def prune(chain: Chain) -> None:
    """Backward elimination: takes each term out, and puts it back if it pays."""
    for _ in range(algebra.free_terms(chain)):
        term_moves.take_out(chain, chain.prior.fixed)
        if score.log_inclusion_odds(chain, term_moves.current(chain)) > 0:
            algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def prune_outlier_terms(chain: Chain) -> None:
    """Peak or outlier? Removes each term whose points are more likely to be outliers.

    The latent variables hold a chain to one answer, so this compares the two with those summed
    out. It works on a drawn curve, and leaves the factor stale.
    """
    basis, residuals, settings = chain.basis, chain.noise.residuals, chain.noise.settings[NOW]
    current = log_likelihood(chain, settings, False)
    for position in range(chain.status.size - 1, chain.prior.fixed - 1, -1):
        term, values = basis.terms[basis.order[position]], basis.values[basis.order[position]]
        gain = 0.5 * term.quality**2 / (term.sparsity + proposals.LEAST_SPARSITY)
        cost = min(max(gain - term.log_inclusion_odds, 0.0), _MOST_CREDIT)
        algebra.subtract(residuals, -term.weight, values, values.size)
        without = log_likelihood(chain, settings, False)
        if without > current - cost:
            algebra.remove(chain, position)
            current = without
        else:
            algebra.subtract(residuals, term.weight, values, values.size)
