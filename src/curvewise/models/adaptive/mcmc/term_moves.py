"""Reversible-jump moves (Green 1995) that add, remove, nudge and reshape terms.

Every move works on the first two free slots: the holder, which is the term under review, and
the rival, which is proposed in its place. Both are measured against the same remaining model.
"""

import math

from curvewise._jit.arithmetic import accept, uniform
from curvewise._jit.compiler import kernel
from curvewise.basis.elementary import exp
from curvewise.models.adaptive.mcmc import algebra, proposals
from curvewise.models.adaptive.mcmc.state import SPARE, Chain, Record


@kernel
def holder(chain: Chain) -> Record:
    return chain.basis.terms[chain.basis.order[chain.status.size]]


@kernel
def rival(chain: Chain) -> Record:
    return chain.basis.terms[chain.basis.order[chain.status.size + 1]]


@kernel
def swap(chain: Chain) -> None:
    order, size = chain.basis.order, chain.status.size
    order[size], order[size + 1] = order[size + 1], order[size]


@kernel
def _log_gain(chain: Chain, term: Record) -> float:
    """The log Bayes factor for a measured term, averaged over its weight's prior sd s:

        (1 + s²·sparsity)^−½ · exp(½ quality² / (sparsity + s⁻²)).

    Also draws s from its conditional posterior.
    """
    scales, prior, chances = chain.prior.scales, chain.prior.scale_chances, chain.basis.chances
    sparsity, energy = term.sparsity / term.size**2, 0.5 * (term.quality / term.size) ** 2
    most, total = energy / (sparsity + 1 / scales[scales.size - 1] ** 2), 0.0
    for j in range(scales.size):
        variance = scales[j] * scales[j]
        shrink = 1 / (1 + variance * sparsity)
        chances[j] = prior[j] * math.sqrt(shrink) * exp(energy * variance * shrink - most)
        total += chances[j]
    left, j = uniform() * total - chances[0], 0
    while left > 0 and j < scales.size - 1:
        j += 1
        left -= chances[j]
    term.scale = scales[j]
    return most + math.log(total)


@kernel
def appraise_rival(chain: Chain) -> float:
    new, slot = rival(chain), chain.basis.order[chain.status.size + 1]
    new.worth = proposals.log_odds(chain, new)
    if new.worth > -math.inf:
        algebra.introduce(chain, slot, 0, 0.0)
        new.worth += _log_gain(chain, new)
    return new.worth


@kernel
def take_out(chain: Chain, position: int) -> None:
    """Makes a term of the model the holder."""
    algebra.remove(chain, position)
    algebra.measure(chain, chain.basis.order[chain.status.size])
    old = holder(chain)
    old.worth = proposals.log_odds(chain, old) + _log_gain(chain, old)


@kernel
def challenge(chain: Chain, tries: int) -> None:
    """Metropolis–Hastings steps on the holder."""
    prior, steps = chain.prior, chain.basis.steps
    for _ in range(tries):
        old, new = holder(chain), rival(chain)
        nudge, boldness, log_ratio = uniform() < 0.75, 0.0, 0.0
        if not nudge:
            log_ratio = proposals.propose_change(chain, old, new)
        elif proposals.can_move(prior.kinds[old.kind]):
            boldness = proposals.propose_nudge(prior, old, new, steps)
        else:
            continue
        log_ratio += appraise_rival(chain) - old.worth
        if nudge and log_ratio > -20:
            log_ratio += proposals.log_nudge(prior, new, steps, boldness)
            log_ratio -= proposals.log_nudge(prior, old, steps, boldness)
        if accept(log_ratio):
            swap(chain)


@kernel
def has_room(chain: Chain) -> bool:
    return chain.status.size + SPARE < chain.basis.order.size


@kernel
def _keep_holder(chain: Chain) -> None:
    merit(chain, holder(chain))
    algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def revisit(chain: Chain, tries: int) -> None:
    """Nudges or reshapes one term."""
    if algebra.free_terms(chain) > 0:
        take_out(chain, algebra.any_free(chain))
        challenge(chain, tries)
        _keep_holder(chain)


@kernel
def birth_or_death(chain: Chain) -> None:
    free = algebra.free_terms(chain)
    if uniform() < 0.5:
        if has_room(chain):
            proposals.propose_birth(chain, rival(chain))
            worth = appraise_rival(chain)
            if accept(worth - proposals.log_birth(chain, rival(chain)) - math.log(free + 1)):
                swap(chain)
                _keep_holder(chain)
    elif free:
        take_out(chain, algebra.any_free(chain))
        old = holder(chain)
        if not accept(proposals.log_birth(chain, old) + math.log(free) - old.worth):
            _keep_holder(chain)


@kernel
def merit(chain: Chain, term: Record) -> float:
    """The log posterior odds of having a term like this one at all."""
    term.volume = proposals.log_volume(chain.prior, term)
    term.merit = term.worth + term.volume
    return term.merit
