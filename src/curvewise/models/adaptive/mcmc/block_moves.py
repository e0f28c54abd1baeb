"""Gauss–Newton steps for a few terms at once, which overlapping or very clear terms need.

A term's derivative with respect to a coordinate, times its weight, enters the model as one more
column. The posterior of those columns' weights is then the Gauss–Newton step and its covariance,
with all else integrated out. A block is a short array of slots.
"""

import math

from curvewise._jit.arithmetic import accept, below, uniform
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, proposals
from curvewise.models.adaptive.mcmc.state import BLOCK, CENTRE, COORDINATES, SPARE, Chain, Record

OLD, NEW, TRIAL, SLOPES = range(4)  # the rows of spare slots
_MOST_IN_WINDOW, _WIDEST = 6, 1.5  # terms, on average; and the u beyond which it takes in all
_WITH_PINNED = 0.4  # the probability that it takes in the terms that have no free centre
_DIFFERENCE = 1e-5  # the step for a derivative, in radii


@kernel
def _is_within(chain: Chain, term: Record, low: float, high: float, pinned: bool) -> bool:
    if proposals.is_free(chain.prior.kinds[term.kind], CENTRE):
        return low <= term.theta[CENTRE] <= high
    return pinned


@kernel
def window(chain: Chain) -> tuple[float, float, bool]:
    """A random stretch of u that holds a few terms, and whether pinned terms count as in it."""
    width = 2 * _MOST_IN_WINDOW * uniform() / (algebra.free_terms(chain) + 1)
    low = -1 - width + (2 + width) * uniform()
    return (-1.0, 1.0, True) if width > _WIDEST else (low, low + width, uniform() < _WITH_PINNED)


@kernel
def take_out(chain: Chain, low: float, high: float, pinned: bool, most: int) -> int:
    """Moves up to `most` random terms in a window out of the model, to the first spare slots."""
    basis, count = chain.basis, 0
    while count < most:
        chosen = seen = 0
        for position in range(chain.prior.fixed, chain.status.size):
            if _is_within(chain, basis.terms[basis.order[position]], low, high, pinned):
                seen += 1
                chosen = position if below(seen) == 0 else chosen
        if seen == 0:
            break
        algebra.remove(chain, chosen)
        count += 1
    for j in range(SPARE):
        row = min(j // BLOCK, SLOPES)
        basis.spare[row, j - row * BLOCK] = basis.order[chain.status.size + j]
    return count


@kernel
def append_block(chain: Chain, block: Indices, fresh: bool) -> float:
    """Adds a block to the model. Returns the gain in log posterior density."""
    total = 0.0
    for j in range(block.size):
        total += proposals.log_prior_odds(chain, chain.basis.terms[block[j]])
        if total == -math.inf:
            break
        if fresh:
            algebra.build_column(chain, block[j], 0, 0.0)
        else:
            algebra.measure(chain, block[j])
        total += algebra.append(chain, block[j])
    return total


@kernel
def _is_smooth(chain: Chain, term: Record, d: int) -> bool:
    kind = chain.prior.kinds[term.kind]
    return proposals.is_free(kind, d) and kind.step_size[d] > 0


@kernel
def linearise(chain: Chain, block: Indices) -> int:
    """Adds the derivatives of a block that ends the model, in the SLOPES row, and counts them."""
    basis, count = chain.basis, 0
    algebra.find_weights(chain, chain.status.size - block.size, False)
    for j in range(block.size):
        term = basis.terms[block[j]]
        for d in range(COORDINATES):
            if _is_smooth(chain, term, d):
                slot = basis.spare[SLOPES, count]
                basis.terms[slot] = term
                slope, radius = basis.terms[slot], proposals.radius(chain.prior, term, d)
                slope.theta[d] += _DIFFERENCE * radius
                proposals.keep_phase(chain.prior, term, slope)
                times = (term.weight + 1e-100) / (_DIFFERENCE * radius)
                algebra.build_column(chain, slot, block[j], times)
                slope.kind, slope.size, slope.scale, slope.radius = 0, 1.0, radius, radius
                algebra.append(chain, slot)
                count += 1
    return count


@kernel
def take_step(chain: Chain, start: Indices, end: Indices, slopes: Indices) -> None:
    """end = start, moved by the weights of its derivatives."""
    terms, count = chain.basis.terms, 0
    for j in range(start.size):
        terms[end[j]] = terms[start[j]]
        for d in range(COORDINATES):
            if _is_smooth(chain, terms[start[j]], d):
                terms[end[j]].theta[d] += terms[slopes[count]].weight
                count += 1
        proposals.keep_phase(chain.prior, terms[start[j]], terms[end[j]])


@kernel
def gauss_newton_mh(chain: Chain) -> None:
    """A Metropolis–Hastings move of a block, proposed from its Gauss–Newton posterior."""
    low, high, pinned = window(chain)
    count = take_out(chain, low, high, pinned, 1 + below(BLOCK - 1))
    old, new = chain.basis.spare[OLD, :count], chain.basis.spare[NEW, :count]
    base = chain.status.size
    log_ratio = -append_block(chain, old, False)
    slopes, terms = chain.basis.spare[SLOPES, : linearise(chain, old)], chain.basis.terms
    if slopes.size == 0:
        return
    algebra.find_weights(chain, base + count, True)
    log_ratio -= algebra.log_weight_density(chain, base + count)
    take_step(chain, old, new, slopes)
    for j in range(slopes.size):
        chain.basis.steps[j] = terms[slopes[j]].weight
    algebra.truncate(chain, base)
    log_ratio += append_block(chain, new, True)
    for j in range(count):
        if not _is_within(chain, terms[new[j]], low, high, pinned):
            log_ratio = -math.inf
    if log_ratio > -math.inf:
        linearise(chain, new)
        for j in range(slopes.size):
            terms[slopes[j]].weight = -chain.basis.steps[j]
        log_ratio += algebra.log_weight_density(chain, base + count)
    if accept(log_ratio):
        algebra.truncate(chain, base + count)
    else:
        algebra.truncate(chain, base)
        append_block(chain, old, False)
