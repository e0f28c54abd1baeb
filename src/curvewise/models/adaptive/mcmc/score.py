"""Laplace estimates of the posterior mass around a term, and around a state.

They steer the search and rank the chains. No acceptance ratio depends on them.
"""

import math

from curvewise._jit.arithmetic import cell_of, log_density
from curvewise._jit.compiler import kernel
from curvewise.models.adaptive.mcmc import algebra, proposals
from curvewise.models.adaptive.mcmc.columns import whiten
from curvewise.models.adaptive.mcmc.state import CENTRE, COORDINATES, NOW, TREND, Chain, Record

ROOT_TAU = 2.5  # √2π: the volume of a normal, in sds
_SETTING_COST, _BACKGROUND_COST, _GRID_COST = 2.5, 2.0, 0.5  # in nats; the last for each doubling
_NOTABLE_OUTLIERS = -4.5  # the log rate above which they count as a setting
_LEAST_LOG_ODDS = -5.0  # at which a term is held, in crediting it with the states that lack it


@kernel
def log_occam_factor(chain: Chain) -> float:
    """log p(y, terms and settings like these) − log p(y | the curve just drawn)."""
    white = chain.basis.white[chain.basis.order[chain.status.size]]
    whiten(chain, chain.noise.residuals, white)
    total, shift = algebra.log_evidence(chain), chain.noise.latent_shift
    for i in range(chain.points.n):
        total += 0.5 * (white[i] - shift[i]) ** 2
    return total + _log_prior_mass(chain)


@kernel
def _log_prior_mass(chain: Chain) -> float:
    """The prior probability of terms and settings as particular as these."""
    basis, prior, total = chain.basis, chain.prior, 0.0
    for kind in range(1, basis.counts.size):
        for count in range(basis.counts[kind]):
            total += prior.odds[kind, count]
    for position in range(prior.fixed, chain.status.size):
        term = basis.terms[basis.order[position]]
        total += prior.total_odds[position] + proposals.log_prior(prior, term) + term.log_volume
        total += math.log1p(math.exp(-max(term.log_inclusion_odds, _LEAST_LOG_ODDS)))
    smooth, now = chain.background.settings[NOW], chain.noise.settings[NOW]
    settings = (now.exponent != 0) + (now.skew != 0) + (now.correlation != 0)
    settings += now.log_outlier_rate > _NOTABLE_OUTLIERS
    for j in range(TREND):
        settings += (now.trend[j] != 0) + (smooth.order > 0 and smooth.trend[j] != 0)
    if smooth.order:
        settings += (smooth.angle != 0) + (smooth.exponent != 0)
        total += prior.background_odds - _BACKGROUND_COST - _GRID_COST * smooth.level
    return total - _SETTING_COST * settings


@kernel
def log_inclusion_odds(chain: Chain, term: Record) -> float:
    """The log posterior odds of having a term like this one at all, which it notes in the term."""
    kind = chain.prior.kinds[term.kind]
    total = _log_evenness(chain, term) if proposals.is_free(kind, CENTRE) else 0.0
    for d in range(COORDINATES):
        if proposals.is_free(kind, d):
            total += math.log(ROOT_TAU * proposals.step_size(chain.prior, term, d))
    term.log_volume, term.log_inclusion_odds = total, term.log_target + total
    return term.log_inclusion_odds


@kernel
def log_rough_volume(chain: Chain, term: Record) -> float:
    """The part of θ's log volume that derivatives cannot measure."""
    kind = chain.prior.kinds[term.kind]
    if not proposals.is_free(kind, CENTRE):
        return 0.0
    jumps = kind.step_size[CENTRE] == 0
    return proposals.log_spacing(chain.prior, term) if jumps else _log_evenness(chain, term)


@kernel
def _log_evenness(chain: Chain, term: Record) -> float:
    """The centre's prior density averaged over its posterior, against that at the centre itself."""
    prior, centre = chain.prior, term.theta[CENTRE]
    reach = ROOT_TAU / 2 * proposals.step_size(prior, term, CENTRE) + 1e-12
    mass = _mass_below(chain, centre + reach) - _mass_below(chain, centre - reach)
    return math.log(mass / (2 * reach) + 1e-300) - log_density(prior.sites, prior.centres, centre)


@kernel
def _mass_below(chain: Chain, u: float) -> float:
    sites, centres, cell = chain.prior.sites, chain.prior.centres, cell_of(chain.prior.sites, u)
    share = min(max((u - sites[cell]) / (sites[cell + 1] - sites[cell]), 0.0), 1.0)
    return centres[cell] + share * (centres[cell + 1] - centres[cell])


@kernel
def is_hidden(term: Record) -> bool:
    """Whether the data could not see it even at the height of y's sd, as in a wide gap. Such terms
    cost nothing, and a greedy search would add them without end."""
    return term.sparsity < term.size**2
