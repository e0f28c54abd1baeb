"""Reversible-jump moves (Green 1995) that add, remove, move and reshape one term.

Every move works on the first two free slots, which hold the current term and the one proposed in
its place. Both are measured against the same remaining model.
"""

import math

from curvewise._jit.arithmetic import accept, uniform
from curvewise._jit.compiler import kernel
from curvewise.basis.elementary import exp
from curvewise.models.adaptive.mcmc import algebra, proposals, score
from curvewise.models.adaptive.mcmc.state import SPARE, Chain, Record

_RANDOM_WALK = 0.75  # the share of steps that move a term; the rest change its kind
_HOPELESS = -20  # a log ratio below which the Hastings correction is not worth working out


@kernel
def current(chain: Chain) -> Record:
    return chain.basis.terms[chain.basis.order[chain.status.size]]


@kernel
def proposed(chain: Chain) -> Record:
    return chain.basis.terms[chain.basis.order[chain.status.size + 1]]


@kernel
def swap(chain: Chain) -> None:
    order, size = chain.basis.order, chain.status.size
    order[size], order[size + 1] = order[size + 1], order[size]


@kernel
def has_room(chain: Chain) -> bool:
    return chain.status.size + SPARE < chain.basis.order.size


@kernel
def _log_bayes_factor(chain: Chain, term: Record) -> float:
    """The evidence for a measured term, averaged over its weight's prior sd s:

        (1 + s²·sparsity)^−½ · exp(½ quality² / (sparsity + s⁻²)).

    Also makes a Gibbs step for s.
    """
    scales, prior = chain.prior.scales, chain.prior.scale_probabilities
    sparsity, energy = term.sparsity / term.size**2, 0.5 * (term.quality / term.size) ** 2
    most = energy / (sparsity + 1 / scales[scales.size - 1] ** 2)
    posterior, total = chain.basis.probabilities, 0.0
    for j in range(scales.size):
        variance = scales[j] * scales[j]
        shrink = 1 / (1 + variance * sparsity)
        posterior[j] = prior[j] * math.sqrt(shrink) * exp(energy * variance * shrink - most)
        total += posterior[j]
    left, j = uniform() * total - posterior[0], 0
    while left > 0 and j < scales.size - 1:
        j += 1
        left -= posterior[j]
    term.scale = scales[j]
    return most + math.log(total)


@kernel
def evaluate_proposed(chain: Chain) -> float:
    """Finds the proposed term's log target density."""
    new = proposed(chain)
    new.log_target = proposals.log_prior_odds(chain, new)
    if new.log_target > -math.inf:
        algebra.build_column(chain, chain.basis.order[chain.status.size + 1], 0, 0.0)
        new.log_target += _log_bayes_factor(chain, new)
    return new.log_target


@kernel
def take_out(chain: Chain, position: int) -> None:
    """Makes a term of the model the current one."""
    algebra.remove(chain, position)
    algebra.measure(chain, chain.basis.order[chain.status.size])
    old = current(chain)
    old.log_target = proposals.log_prior_odds(chain, old) + _log_bayes_factor(chain, old)


@kernel
def put_in(chain: Chain) -> None:
    """Adds the current term to the model."""
    score.log_inclusion_odds(chain, current(chain))
    algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def mh_steps(chain: Chain, tries: int) -> None:
    """Metropolis–Hastings steps on the current term."""
    prior, steps = chain.prior, chain.basis.steps
    for _ in range(tries):
        old, new = current(chain), proposed(chain)
        walk, factor, log_ratio = uniform() < _RANDOM_WALK, 0.0, 0.0
        if not walk:
            log_ratio = proposals.propose_change(chain, old, new)
        elif prior.kinds[old.kind].movable:
            factor = proposals.propose_random_walk(prior, old, new, steps)
        else:
            continue
        log_ratio += evaluate_proposed(chain) - old.log_target
        if walk and log_ratio > _HOPELESS:
            log_ratio += proposals.log_random_walk(prior, new, steps, factor)
            log_ratio -= proposals.log_random_walk(prior, old, steps, factor)
        if accept(log_ratio):
            swap(chain)


@kernel
def update_term(chain: Chain, tries: int) -> None:
    """Moves or reshapes a random term."""
    if algebra.free_terms(chain) > 0:
        take_out(chain, algebra.any_free(chain))
        mh_steps(chain, tries)
        put_in(chain)


@kernel
def birth_or_death(chain: Chain) -> None:
    free = algebra.free_terms(chain)
    if uniform() < 0.5:
        if has_room(chain):
            proposals.propose_birth(chain, proposed(chain))
            log_ratio = evaluate_proposed(chain) - proposals.log_birth(chain, proposed(chain))
            if accept(log_ratio - math.log(free + 1)):
                swap(chain)
                put_in(chain)
    elif free:
        take_out(chain, algebra.any_free(chain))
        old = current(chain)
        if not accept(proposals.log_birth(chain, old) + math.log(free) - old.log_target):
            put_in(chain)
