"""Greedy changes to the set of terms, which bring a chain to a good start. None is reversible."""

import math

from curvewise._jit.arithmetic import below, normal, uniform
from curvewise._jit.compiler import kernel
from curvewise._types import Indices
from curvewise.models.adaptive.mcmc import algebra, noise, proposals, term_moves
from curvewise.models.adaptive.mcmc import block_moves as groups
from curvewise.models.adaptive.mcmc.state import CENTRE, GROUP, NOW, WIDTH, Chain, Record


@kernel
def _is_hidden(term: Record) -> bool:
    """Whether the data could not see it even at the height of y's sd, as in a wide gap. Such terms
    cost nothing, and a greedy search would add them without end."""
    return term.sparsity < term.size**2


@kernel
def _imitate(chain: Chain, term: Record) -> None:
    """Makes a term like one in the model, but where it is: features often come in families."""
    model = chain.basis.terms[chain.basis.order[algebra.any_free(chain)]]
    if proposals.is_free(chain.prior.kinds[model.kind], CENTRE):
        term.kind = model.kind
        for d in range(1, 4):
            term.place[d] = model.place[d]
        proposals.confine(chain.prior, term)


@kernel
def _scout(chain: Chain, births: int, tries: int) -> float:
    """Makes the best of many new terms the holder, refines it, and returns its merit."""
    best = -math.inf
    for _ in range(births):
        rival = term_moves.rival(chain)
        proposals.propose_birth(chain, rival)
        if algebra.free_terms(chain) > 0 and uniform() < 0.3:
            _imitate(chain, rival)
        if term_moves.appraise_rival(chain) > -math.inf and term_moves.merit(chain, rival) > best:
            best = rival.merit
            term_moves.swap(chain)
    if best == -math.inf:
        return best
    term_moves.challenge(chain, tries)
    return term_moves.merit(chain, term_moves.holder(chain))


@kernel
def _fit_scales(chain: Chain, group: Indices) -> float:
    """Gives a group's weights priors that suit them. Returns the price of that freedom."""
    base, scales, price = chain.status.size, chain.prior.scales, -0.7 * group.size
    for j in range(group.size):
        chain.basis.terms[group[j]].scale = scales[scales.size - 2]
    if groups.admit(chain, group, True) > -math.inf:
        algebra.find_weights(chain, base, 0.0)
        for j in range(group.size):
            term = chain.basis.terms[group[j]]
            price -= 6 * _is_hidden(term)
            term.scale = min(
                max(1.5 * abs(term.weight) * term.size, scales[0]), scales[scales.size - 1]
            )
    algebra.truncate(chain, base)
    return price


@kernel
def _alter(chain: Chain, old: Indices) -> int:
    """A copy of a group with one term dropped, split or reshaped, or two merged or replaced."""
    terms, count, choice = chain.basis.terms, old.size, uniform()
    new = chain.basis.spare[groups.NEW, : count + 1]
    for j in range(count + 1):
        terms[new[j]] = terms[old[min(j, count - 1)]]
    last, extra = terms[new[count - 1]], terms[new[count]]
    if choice < 0.18:
        return count - 1
    if choice < 0.28:
        apart = 0.5 * normal() * math.exp(last.place[WIDTH])
        for side in (1, -1):
            term = last if side > 0 else extra
            term.place[CENTRE] += side * apart
            term.place[WIDTH] += side * 0.5 * normal() - 0.2
            proposals.confine(chain.prior, term)
        return count + 1
    if choice < 0.4:
        proposals.propose_change(chain, last, extra)
        proposals.confine(chain.prior, extra)
        return count + 1
    if choice < 0.65 and count > 1:
        count -= 1
        last = terms[new[count - 1]]
    proposals.propose_change(chain, terms[old[count - 1]], last)
    if algebra.free_terms(chain) > 0 and uniform() < 0.3:
        _imitate(chain, last)
    proposals.confine(chain.prior, last)
    return count


@kernel
def rework(chain: Chain, tries: int) -> None:
    """Tries other ways to build a group of neighbouring terms, and keeps the best."""
    if not term_moves.has_room(chain):
        return
    low, high, pinned = groups.window(chain)
    count = groups.take_out(chain, low, high, pinned, GROUP - 1)
    best, merit = chain.basis.spare[groups.OLD, :count], -math.inf
    for attempt in range(tries + 1 if count else 0):
        if not 0 < best.size < GROUP:
            break
        j = below(best.size)
        best[j], best[best.size - 1] = best[best.size - 1], best[j]
        group = chain.basis.spare[groups.NEW, : _alter(chain, best)] if attempt else best
        price = _fit_scales(chain, group)
        rival = price + groups.polish(chain, group, False, 6, merit - price)
        if rival > merit:
            merit, kept = rival, chain.basis.spare[groups.OLD, : group.size]
            for j in range(group.size):
                kept[j], group[j] = group[j], kept[j]
            best = kept
    groups.admit(chain, best, False)


@kernel
def grow(chain: Chain) -> None:
    """Adds a promising term, if it pays."""
    if not term_moves.has_room(chain):
        return
    merit = _scout(chain, 40, 24)
    if merit > 0 and not _is_hidden(term_moves.holder(chain)):
        algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def prune(chain: Chain) -> None:
    """Takes each term out, and puts it back if it pays."""
    for _ in range(algebra.free_terms(chain)):
        term_moves.take_out(chain, chain.prior.fixed)
        if term_moves.merit(chain, term_moves.holder(chain)) > 0:
            algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def doubt(chain: Chain) -> None:
    """Peak or outlier? Removes each term whose points are more likely to be outliers.

    The labels hold a chain to one answer, so this compares the two with the labels summed out.
    It works on a drawn curve, and leaves the factor stale.
    """
    basis, residuals, settings = chain.basis, chain.noise.residuals, chain.noise.settings[NOW]
    likelihood = noise.log_likelihood(chain, settings, True)
    for position in range(chain.status.size - 1, chain.prior.fixed - 1, -1):
        term, values = basis.terms[basis.order[position]], basis.values[basis.order[position]]
        price = min(term.merit - 0.5 * term.quality**2 / (term.sparsity + 0.01), 0.0)
        algebra.subtract(residuals, -term.weight, values, values.size)
        without = noise.log_likelihood(chain, settings, True)
        if without > likelihood + max(price, -15.0):
            algebra.remove(chain, position)
            likelihood = without
        else:
            algebra.subtract(residuals, term.weight, values, values.size)
