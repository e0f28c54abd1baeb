"""Tries other terms in place of a block of the model's, each fitted before it is judged."""

import math

import numpy as np

from curvewise._jit.arithmetic import below, choose, normal
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, block_moves, proposals, term_moves, work
from curvewise.models.adaptive.mcmc.state import BLOCK, CENTRE, WIDTH, Chain
from curvewise.models.adaptive.warmup.polishing import exchange, polished
from curvewise.models.adaptive.warmup.search import perhaps_imitate

_REBUILDS, _STEPS = 4, 6  # tried for each block; and the most steps in fitting each
_STARTS, _REACH, _SURVEY_STEPS = 10, 2.5, 16  # for each kind; their scatter, in widths
_DROP, _SPLIT, _ADD, _MERGE, _RESHAPE = range(5)
_ALTERATIONS = np.array([0, 0.18, 0.28, 0.4, 0.65, 1])  # the cumulative probabilities of those
_SPLIT_STEP, _SPLIT_NARROWING = 0.5, 0.2  # the sd in widths and log width; the latter's fall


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
        log_odds = polished(chain, block, best_odds, _STEPS)
        if log_odds > best_odds:
            best, best_odds = chain.basis.spare[block_moves.OLD, : block.size], log_odds
            exchange(best, block)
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
    perhaps_imitate(chain, last)
    proposals.confine(chain.prior, last)
    return count


@kernel
def survey_kinds(chain: Chain) -> None:
    """Tries one term of every kind in place of a few, and keeps the best. Forward selection judges
    its candidates unfitted, so it may patch a wrong shape and never meet the right one."""
    if not term_moves.has_room(chain) or work.is_spent(chain):
        return
    count = block_moves.take_out(chain, -1.0, 1.0, True, 1 + below(BLOCK - 1))
    best, kinds = chain.basis.spare[block_moves.OLD, :count], chain.prior.kinds
    best_odds = polished(chain, best, -math.inf, _STEPS)
    for kind in range(1, kinds.size if count else 0):
        if kinds[kind].movable and not kinds[kind].wave and _find_start(chain, kind, best):
            block = chain.basis.spare[block_moves.NEW, :1]
            log_odds = polished(chain, block, best_odds, _SURVEY_STEPS)
            if log_odds > best_odds:
                best, best_odds = chain.basis.spare[block_moves.OLD, :1], log_odds
                exchange(best, block)
    block_moves.append_block(chain, best, False)


@kernel
def _find_start(chain: Chain, kind: int, near: Indices) -> bool:
    """Puts the best of a few terms of a kind, each near one of a block, in the first NEW slot."""
    new, base, best = chain.basis.spare[block_moves.NEW], chain.status.size, -math.inf
    for _ in range(_STARTS):
        term, model = chain.basis.terms[new[1]], chain.basis.terms[near[below(near.size)]]
        proposals.propose_kind(chain, term, kind)
        term.theta[CENTRE] = model.theta[CENTRE] + _REACH * normal() * math.exp(model.theta[WIDTH])
        term.theta[WIDTH], term.scale = model.theta[WIDTH] + normal(), chain.prior.scales[-1]
        proposals.confine(chain.prior, term)
        value = block_moves.append_block(chain, new[1:2], True)
        algebra.truncate(chain, base)
        if value > best:
            best, new[0], new[1] = value, new[1], new[0]
    return best > -math.inf
