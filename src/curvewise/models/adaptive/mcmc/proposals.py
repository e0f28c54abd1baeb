"""The prior on a term's coordinates, and the ways of proposing new ones."""

import math

from curvewise._jit.arithmetic import (
    below,
    cell_of,
    choose,
    draw_from,
    log_chance,
    log_density,
    normal,
    uniform,
)
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, SECOND, WIDTH, Chain, Prior, Record


@kernel
def is_free(kind: Record, d: int) -> bool:
    return kind.low[d] < kind.high[d]


@kernel
def _log_spacing(prior: Prior, term: Record) -> float:
    return prior.log_spacing[cell_of(prior.sites, term.place[CENTRE])]


@kernel
def _lowest(prior: Prior, term: Record, d: int) -> float:
    """A coordinate's lower bound. No term may be so narrow that it hides between the points."""
    kind = prior.kinds[term.kind]
    if d == WIDTH:
        return min(kind.narrowest + _log_spacing(prior, term), kind.high[d] - 0.5)
    return kind.low[d]


@kernel
def log_prior(prior: Prior, term: Record) -> float:
    """The prior density of a term's coordinates."""
    kind, total = prior.kinds[term.kind], 0.0
    for d in range(4):
        if is_free(kind, d):
            low = _lowest(prior, term, d)
            if not low <= term.place[d] <= kind.high[d]:
                return -math.inf
            if d == CENTRE:
                total += log_density(prior.sites, prior.centres, term.place[d])
            else:
                total -= math.log(kind.high[d] - low)
    return total


@kernel
def log_odds(chain: Chain, term: Record) -> float:
    """The prior density of adding this term to the model."""
    prior = chain.prior
    odds = prior.odds[term.kind, chain.basis.counts[term.kind]]
    if chain.status.open_minded:
        odds = min(odds, prior.odds[term.kind, 0] + 1)
    return odds + prior.total_odds[chain.status.size] + log_prior(prior, term)


@kernel
def confine(prior: Prior, term: Record) -> None:
    """Brings a term's coordinates within the prior's bounds."""
    kind = prior.kinds[term.kind]
    for d in range(4):
        low = _lowest(prior, term, d) if is_free(kind, d) else kind.low[d]
        term.place[d] = min(max(term.place[d], low), kind.high[d])


@kernel
def _draw(chain: Chain, term: Record, d: int) -> float:
    """A fresh value for one coordinate, given the earlier ones."""
    prior, kind = chain.prior, chain.prior.kinds[term.kind]
    if not is_free(kind, d):
        return kind.low[d]
    if d == CENTRE:
        return draw_from(prior.sites, chain.guide.centres[int(kind.stride[CENTRE] == 0)])
    if d == FIRST and kind.wave:
        return draw_from(prior.log_frequencies, chain.guide.frequencies)
    low = _lowest(prior, term, d)
    return low + uniform() * (kind.high[d] - low)


@kernel
def _log_draw(chain: Chain, term: Record, d: int) -> float:
    """The log density of `_draw`."""
    prior, kind = chain.prior, chain.prior.kinds[term.kind]
    if not is_free(kind, d):
        return 0.0
    if d == CENTRE:
        return log_density(
            prior.sites, chain.guide.centres[int(kind.stride[CENTRE] == 0)], term.place[d]
        )
    if d == FIRST and kind.wave:
        return log_density(prior.log_frequencies, chain.guide.frequencies, term.place[d])
    return -math.log(kind.high[d] - _lowest(prior, term, d))


@kernel
def propose_birth(chain: Chain, new: Record) -> None:
    new.kind = choose(chain.prior.births)
    for d in range(4):
        new.place[d] = _draw(chain, new, d)


@kernel
def log_birth(chain: Chain, term: Record) -> float:
    """The log density of `propose_birth`."""
    total = log_chance(chain.prior.births, term.kind)
    for d in range(4):
        total += _log_draw(chain, term, d)
    return total


@kernel
def keep_phase(prior: Prior, old: Record, new: Record) -> None:
    """Turns a wave's phase so that its crests stay put when its centre moves."""
    if prior.kinds[old.kind].wave and prior.kinds[new.kind].wave:
        frequency = math.exp(0.5 * (old.place[FIRST] + new.place[FIRST]))
        phase = new.place[SECOND] + frequency * (new.place[CENTRE] - old.place[CENTRE])
        new.place[SECOND] = phase - math.tau * math.floor(phase / math.tau)


@kernel
def propose_change(chain: Chain, old: Record, new: Record) -> float:
    """Another kind of term, keeping what the two share. Returns the log Hastings ratio."""
    prior = chain.prior
    new.kind = choose(prior.changes[old.kind])
    before, after = prior.kinds[old.kind], prior.kinds[new.kind]
    log_ratio = log_chance(prior.changes[new.kind], old.kind) - log_chance(
        prior.changes[old.kind], new.kind
    )
    waves, jitter = before.wave and after.wave, 0.7 * uniform() ** 3
    for d in range(4):
        if is_free(before, d) and is_free(after, d) and (d <= WIDTH or waves):
            new.place[d] = old.place[d] + (jitter * normal() if d == WIDTH else 0.0)
        else:
            new.place[d] = _draw(chain, new, d)
            log_ratio += _log_draw(chain, old, d) - _log_draw(chain, new, d)
    keep_phase(prior, old, new)
    return log_ratio


@kernel
def _unit(kind: Record, term: Record, d: int) -> float:
    """The change in a coordinate that makes the term a different one."""
    if d == CENTRE:
        return kind.stride[d] * math.exp(term.place[WIDTH])
    if d == FIRST and kind.wave:
        return kind.stride[d] * math.exp(-term.place[FIRST] - min(term.place[WIDTH], -0.5))
    return kind.stride[d]


@kernel
def radius(prior: Prior, term: Record, d: int) -> float:
    """How far a term is roughly linear in a coordinate."""
    kind = prior.kinds[term.kind]
    return min(0.4 * _unit(kind, term, d), 0.15 * (kind.high[d] - kind.low[d]), 0.5)


@kernel
def stride(prior: Prior, term: Record, d: int) -> float:
    """About the posterior sd of one coordinate: the clearer the term, the smaller."""
    kind = prior.kinds[term.kind]
    clarity = math.sqrt(1 + term.quality**2 / (term.sparsity + 0.01))
    if kind.stride[d] == 0:  # a step's place is only ever known to lie between two points
        return math.exp(_log_spacing(prior, term)) * (0.4 + 20 / clarity**2)
    return min(_unit(kind, term, d) / clarity, 0.25 * (kind.high[d] - kind.low[d]))


@kernel
def propose_nudge(prior: Prior, old: Record, new: Record, steps: Array) -> float:
    """A small move of some coordinates, recorded in `steps`. Returns how many strides it is."""
    kind = prior.kinds[old.kind]
    boldness, only = 0.7 * math.exp(2.2 * uniform()), below(4)
    while not is_free(kind, only):
        only = below(4)
    together = uniform() < 0.35
    new.kind = old.kind
    boldness *= 0.6 if together else 1.0
    for d in range(4):
        moves = d == only or (together and is_free(kind, d))
        steps[d] = boldness * stride(prior, old, d) * normal() if moves else 0.0
        new.place[d] = old.place[d] + steps[d]
    keep_phase(prior, old, new)
    return boldness


@kernel
def log_nudge(prior: Prior, start: Record, steps: Array, boldness: float) -> float:
    """The log density of taking `steps`, or their opposites, from `start`."""
    total = 0.0
    for d in range(4):
        if steps[d] != 0:
            sd = boldness * stride(prior, start, d)
            total -= math.log(sd) + 0.5 * (steps[d] / sd) ** 2
    return total


@kernel
def _mass_below(prior: Prior, u: float) -> float:
    cell = cell_of(prior.sites, u)
    share = min(
        max((u - prior.sites[cell]) / (prior.sites[cell + 1] - prior.sites[cell]), 0.0), 1.0
    )
    return prior.centres[cell] + share * (prior.centres[cell + 1] - prior.centres[cell])


@kernel
def _log_evenness(prior: Prior, term: Record) -> float:
    """The centre's prior density averaged over a stride, against that at the centre itself."""
    centre, reach = term.place[CENTRE], 1.25 * stride(prior, term, CENTRE) + 1e-12
    mass = _mass_below(prior, centre + reach) - _mass_below(prior, centre - reach)
    return math.log(mass / (2 * reach) + 1e-300) - log_density(prior.sites, prior.centres, centre)


@kernel
def log_volume(prior: Prior, term: Record) -> float:
    """Laplace's estimate of the log volume that a term's coordinates roam over."""
    total = _log_evenness(prior, term) if is_free(prior.kinds[term.kind], CENTRE) else 0.0
    for d in range(4):
        if is_free(prior.kinds[term.kind], d):
            total += math.log(2.5 * stride(prior, term, d))
    return total


@kernel
def log_rough_volume(prior: Prior, term: Record) -> float:
    """The part of that volume which derivatives cannot measure."""
    kind = prior.kinds[term.kind]
    if not is_free(kind, CENTRE):
        return 0.0
    return _log_spacing(prior, term) if kind.stride[CENTRE] == 0 else _log_evenness(prior, term)


@kernel
def can_move(kind: Record) -> bool:
    return is_free(kind, 0) or is_free(kind, 1) or is_free(kind, 2) or is_free(kind, 3)
