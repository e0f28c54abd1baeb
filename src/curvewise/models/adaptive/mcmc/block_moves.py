"""Gauss–Newton steps for a few terms at once, which overlapping or very clear terms need.

A term's derivative with respect to a coordinate, times its weight, enters the model as one more
column. The posterior of those columns' weights is then the Gauss–Newton step and its covariance,
with all else integrated out. A group is a short array of slots.
"""

import math

from curvewise._jit.arithmetic import accept, below, uniform
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, proposals
from curvewise.models.adaptive.mcmc.state import CENTRE, GROUP, SPARE, Chain, Record

OLD, NEW, TRIAL, SLOPES = range(4)  # the rows of spare slots


@kernel
def _is_within(chain: Chain, term: Record, low: float, high: float, pinned: bool) -> bool:
    if proposals.is_free(chain.prior.kinds[term.kind], CENTRE):
        return low <= term.place[CENTRE] <= high
    return pinned


@kernel
def window(chain: Chain) -> tuple[float, float, bool]:
    """A random stretch of u that holds a few terms, and whether pinned terms count as in it."""
    width = 12 * uniform() / (algebra.free_terms(chain) + 1)
    low = -1 - width + (2 + width) * uniform()
    return (-1.0, 1.0, True) if width > 1.5 else (low, low + width, uniform() < 0.4)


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
        row = min(j // GROUP, SLOPES)
        basis.spare[row, j - row * GROUP] = basis.order[chain.status.size + j]
    return count


@kernel
def admit(chain: Chain, group: Indices, fresh: bool) -> float:
    """Adds a group to the model. Returns the gain in log posterior density."""
    total = 0.0
    for j in range(group.size):
        total += proposals.log_odds(chain, chain.basis.terms[group[j]])
        if total == -math.inf:
            break
        if fresh:
            algebra.introduce(chain, group[j], 0, 0.0)
        else:
            algebra.measure(chain, group[j])
        total += algebra.append(chain, group[j])
    return total


@kernel
def _is_smooth(chain: Chain, term: Record, d: int) -> bool:
    kind = chain.prior.kinds[term.kind]
    return proposals.is_free(kind, d) and kind.stride[d] > 0


@kernel
def _linearise(chain: Chain, group: Indices) -> int:
    """Adds the derivatives of a group that ends the model, in the SLOPES row, and counts them."""
    basis, count = chain.basis, 0
    algebra.find_weights(chain, chain.status.size - group.size, 0.0)
    for j in range(group.size):
        term = basis.terms[group[j]]
        for d in range(4):
            if _is_smooth(chain, term, d):
                slot = basis.spare[SLOPES, count]
                basis.terms[slot] = term
                slope, radius = basis.terms[slot], proposals.radius(chain.prior, term, d)
                slope.place[d] += 1e-5 * radius
                proposals.keep_phase(chain.prior, term, slope)
                algebra.introduce(chain, slot, group[j], (term.weight + 1e-100) / (1e-5 * radius))
                slope.kind, slope.size, slope.scale, slope.volume = 0, 1.0, radius, radius
                algebra.append(chain, slot)
                count += 1
    return count


@kernel
def _step(chain: Chain, start: Indices, end: Indices, slopes: Indices) -> None:
    """end = start, moved by the weights of its derivatives."""
    terms, count = chain.basis.terms, 0
    for j in range(start.size):
        terms[end[j]] = terms[start[j]]
        for d in range(4):
            if _is_smooth(chain, terms[start[j]], d):
                terms[end[j]].place[d] += terms[slopes[count]].weight
                count += 1
        proposals.keep_phase(chain.prior, terms[start[j]], terms[end[j]])


@kernel
def glide(chain: Chain) -> None:
    """A Metropolis–Hastings move of a group, proposed from its Gauss–Newton posterior."""
    low, high, pinned = window(chain)
    count = take_out(chain, low, high, pinned, 1 + below(GROUP - 1))
    old, new, base = (
        chain.basis.spare[OLD, :count],
        chain.basis.spare[NEW, :count],
        chain.status.size,
    )
    log_ratio = -admit(chain, old, False)
    slopes, terms = chain.basis.spare[SLOPES, : _linearise(chain, old)], chain.basis.terms
    if slopes.size == 0:
        return
    algebra.find_weights(chain, base + count, 1.0)
    log_ratio -= algebra.log_weight_density(chain, base + count)
    _step(chain, old, new, slopes)
    for j in range(slopes.size):
        chain.basis.steps[j] = terms[slopes[j]].weight
    algebra.truncate(chain, base)
    log_ratio += admit(chain, new, True)
    for j in range(count):
        if not _is_within(chain, terms[new[j]], low, high, pinned):
            log_ratio = -math.inf
    if log_ratio > -math.inf:
        _linearise(chain, new)
        for j in range(slopes.size):
            terms[slopes[j]].weight = -chain.basis.steps[j]
        log_ratio += algebra.log_weight_density(chain, base + count)
    if accept(log_ratio):
        algebra.truncate(chain, base + count)
    else:
        algebra.truncate(chain, base)
        admit(chain, old, False)


@kernel
def _damp(chain: Chain, slopes: Indices, trust: float) -> tuple[float, float, float]:
    """Solves for the step with the radii shrunk by `trust` (Levenberg's damping).

    Returns the gain that it promises, the log volume around it, and its length in radii.
    """
    terms, first = chain.basis.terms, chain.status.size
    promise = volume = longest = 0.0
    for j in range(slopes.size):
        terms[slopes[j]].scale = trust * terms[slopes[j]].volume
        algebra.measure(chain, slopes[j])
        algebra.append(chain, slopes[j])
        promise += 0.5 * chain.basis.solved[first + j] ** 2
        volume += math.log(2.5 / chain.basis.links[slopes[j], first + j])
    algebra.find_weights(chain, first, 0.0)
    for j in range(slopes.size):
        longest = max(longest, abs(terms[slopes[j]].weight) / terms[slopes[j]].volume)
    algebra.truncate(chain, first)
    return promise, volume, longest


@kernel
def polish(chain: Chain, group: Indices, fresh: bool, steps: int, goal: float) -> float:
    """Climbs to a group's best place, giving up if `goal` is out of reach. For the burn-in only.

    Returns Laplace's estimate of the log posterior odds of having such a group. The model is left
    without it.
    """
    base, trial, terms = (
        chain.status.size,
        chain.basis.spare[TRIAL, : group.size],
        chain.basis.terms,
    )
    value, volume, trust, moved = admit(chain, group, fresh), 0.0, 1.0, True
    slopes = chain.basis.spare[SLOPES, :0]
    for step in range(steps if value > -math.inf else 0):
        if moved:
            slopes = chain.basis.spare[SLOPES, : _linearise(chain, group)]
            algebra.truncate(chain, base + group.size)
            promise, volume, _ = _damp(chain, slopes, 1.0)
            if promise < 0.5 or value + volume + 2 * promise + 4 * (step < 2) < goal:
                break
        while _damp(chain, slopes, trust)[2] > 2 and trust > 1e-7:
            trust /= 3
        _step(chain, group, trial, slopes)
        for j in range(group.size):
            proposals.confine(chain.prior, terms[trial[j]])
        algebra.truncate(chain, base)
        reached = admit(chain, trial, True)
        moved = reached > value
        if moved:
            value, trust = reached, min(3 * trust, 1.0)
            for j in range(group.size):
                group[j], trial[j] = trial[j], group[j]
        else:
            trust /= 5
            algebra.truncate(chain, base)
            admit(chain, group, False)
    algebra.truncate(chain, base)
    for j in range(group.size):
        volume += proposals.log_rough_volume(chain.prior, terms[group[j]])
    return value + volume
