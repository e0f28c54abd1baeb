"""Greedy changes to the set of terms: forward selection and backward elimination."""

import math

from curvewise._jit.arithmetic import below, uniform
from curvewise._jit.compiler import kernel
from curvewise.models.adaptive.mcmc import algebra, proposals, score, term_moves, work
from curvewise.models.adaptive.mcmc.likelihood import log_likelihood
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, NOW, SECOND, WIDTH, Chain, Record

_CANDIDATES, _REFINEMENTS = 40, 24  # births tried for each new term, and steps on the best
_TERMS_PER_BIRTH = 12  # one more term is sought for so many in the model
_IMITATE = 0.3  # the share of candidates that copy a term in the model
_HARMONICS, _FUNDAMENTALS = 6, 2  # a wave is copied at i/j times its frequency, up to these
_MOST_CREDIT = 15.0  # the nats by which a term's cost may count against it, beside outliers


@kernel
def add_terms(chain: Chain, rounds: int) -> None:
    """Forward selection: adds the best of many new terms, if it pays, and repeats."""
    for _ in range(rounds * (1 + (algebra.free_terms(chain) + 1) // _TERMS_PER_BIRTH)):
        if term_moves.has_room(chain) and not work.is_spent(chain) and _find_candidate(chain):
            term_moves.mh_steps(chain, _REFINEMENTS)
            term = term_moves.current(chain)
            if score.log_inclusion_odds(chain, term) > 0 and not score.is_hidden(term):
                algebra.append(chain, chain.basis.order[chain.status.size])


@kernel
def _find_candidate(chain: Chain) -> bool:
    """Makes the best of many births the current term. Returns whether the prior allowed any."""
    best = -math.inf
    for _ in range(_CANDIDATES):
        new = term_moves.proposed(chain)
        proposals.propose_birth(chain, new)
        perhaps_imitate(chain, new)
        allowed = term_moves.evaluate_proposed(chain) > -math.inf
        if allowed and score.log_inclusion_odds(chain, new) > best:
            best = new.log_inclusion_odds
            term_moves.swap(chain)
    return best > -math.inf


@kernel
def perhaps_imitate(chain: Chain, term: Record) -> None:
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
