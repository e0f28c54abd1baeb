"""The prior density of a term's coordinates θ, and the proposals for new ones."""

import math

from curvewise._jit.arithmetic import (
    below,
    cell_of,
    choose,
    draw_from,
    log_density,
    log_probability,
    normal,
    uniform,
)
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.models.adaptive.mcmc.state import (
    CENTRE,
    COORDINATES,
    FIRST,
    SECOND,
    WIDTH,
    Chain,
    PriorTables,
    Record,
)
from curvewise.models.adaptive.prior import LEAST_LOG_WIDTH_RANGE

LEAST_SPARSITY = 0.01  # added, so that a term which the data cannot see has no signal
_SEARCH_EDGE = 1  # while searching, the most log odds that a kind gains by being in use
_WIDTH_JITTER = 0.7  # the most sd of the log width's step, in a change of kind
_LOG_WIDEST_WAVE = -0.5  # a wider wave takes the same steps in frequency as this one
_LINEAR_UNITS, _LINEAR_SHARE, _MOST_LINEAR = 0.4, 0.15, 0.5  # bounds on `radius`
_LEAST_JUMP, _FAINT_JUMP = 0.4, 20  # for a sharp step, in spacings: this + that/snr²
_LONGEST_STEP = 0.25  # of a coordinate's range
_LEAST_FACTOR, _LOG_FACTOR_RANGE = 0.7, 2.2  # on the step size, in a random walk
_JOINT, _JOINT_FACTOR = 0.35, 0.6  # how often all coordinates move at once; a further factor then


@kernel
def is_free(kind: Record, d: int) -> bool:
    return kind.low[d] < kind.high[d]


@kernel
def log_spacing(prior: PriorTables, term: Record) -> float:
    return prior.log_spacing[cell_of(prior.sites, term.theta[CENTRE])]


@kernel
def _lowest(prior: PriorTables, term: Record, d: int) -> float:
    """A coordinate's lower bound. No term may be so narrow that it hides between the points."""
    kind = prior.kinds[term.kind]
    if d == WIDTH:
        return min(kind.narrowest + log_spacing(prior, term), kind.high[d] - LEAST_LOG_WIDTH_RANGE)
    return kind.low[d]


@kernel
def log_prior(prior: PriorTables, term: Record) -> float:
    """The prior density of a term's coordinates."""
    kind, total = prior.kinds[term.kind], 0.0
    for d in range(COORDINATES):
        if is_free(kind, d):
            low = _lowest(prior, term, d)
            if not low <= term.theta[d] <= kind.high[d]:
                return -math.inf
            if d == CENTRE:
                total += log_density(prior.sites, prior.centres, term.theta[d])
            else:
                total -= math.log(kind.high[d] - low)
    return total


@kernel
def log_prior_odds(chain: Chain, term: Record) -> float:
    """The prior density of the model with this term, over that of the model without it."""
    prior = chain.prior
    odds = prior.odds[term.kind, chain.basis.counts[term.kind]]
    if chain.status.searching:
        tabu = chain.status.tabu
        if term.kind == tabu or (prior.kinds[tabu].wave and prior.kinds[term.kind].wave):
            return -math.inf
        odds = min(odds, prior.odds[term.kind, 0] + _SEARCH_EDGE)
    return odds + prior.total_odds[chain.status.size] + log_prior(prior, term)


@kernel
def confine(prior: PriorTables, term: Record) -> None:
    """Brings a term's coordinates within the prior's bounds."""
    kind = prior.kinds[term.kind]
    for d in range(COORDINATES):
        low = _lowest(prior, term, d) if is_free(kind, d) else kind.low[d]
        term.theta[d] = min(max(term.theta[d], low), kind.high[d])


@kernel
def _draw(chain: Chain, term: Record, d: int) -> float:
    """A fresh value for one coordinate, given the earlier ones."""
    prior, kind, births = chain.prior, chain.prior.kinds[term.kind], chain.birth_proposal
    if not is_free(kind, d):
        return kind.low[d]
    if d == CENTRE:
        return draw_from(prior.sites, births.centres[int(kind.step_size[CENTRE] == 0)])
    if d == FIRST and kind.wave:
        return draw_from(prior.log_frequencies, births.frequencies)
    low = _lowest(prior, term, d)
    return low + uniform() * (kind.high[d] - low)


@kernel
def _log_draw(chain: Chain, term: Record, d: int) -> float:
    """The log density of `_draw`."""
    prior, kind, births = chain.prior, chain.prior.kinds[term.kind], chain.birth_proposal
    if not is_free(kind, d):
        return 0.0
    if d == CENTRE:
        centres = births.centres[int(kind.step_size[CENTRE] == 0)]
        return log_density(prior.sites, centres, term.theta[d])
    if d == FIRST and kind.wave:
        return log_density(prior.log_frequencies, births.frequencies, term.theta[d])
    return -math.log(kind.high[d] - _lowest(prior, term, d))


@kernel
def propose_birth(chain: Chain, new: Record) -> None:
    propose_kind(chain, new, choose(chain.prior.births))


@kernel
def propose_kind(chain: Chain, new: Record, kind: int) -> None:
    new.kind = kind
    for d in range(COORDINATES):
        new.theta[d] = _draw(chain, new, d)


@kernel
def log_birth(chain: Chain, term: Record) -> float:
    """The log density of `propose_birth`."""
    total = log_probability(chain.prior.births, term.kind)
    for d in range(COORDINATES):
        total += _log_draw(chain, term, d)
    return total


@kernel
def keep_phase(prior: PriorTables, old: Record, new: Record) -> None:
    """Turns a wave's phase so that its crests stay put when its centre moves."""
    if prior.kinds[old.kind].wave and prior.kinds[new.kind].wave:
        frequency = math.exp(0.5 * (old.theta[FIRST] + new.theta[FIRST]))
        phase = new.theta[SECOND] + frequency * (new.theta[CENTRE] - old.theta[CENTRE])
        new.theta[SECOND] = phase - math.tau * math.floor(phase / math.tau)


@kernel
def propose_change(chain: Chain, old: Record, new: Record) -> float:
    """Another kind of term, keeping what the two share. Returns the log Hastings ratio."""
    prior = chain.prior
    new.kind = choose(prior.changes[old.kind])
    before, after = prior.kinds[old.kind], prior.kinds[new.kind]
    log_ratio = log_probability(prior.changes[new.kind], old.kind)
    log_ratio -= log_probability(prior.changes[old.kind], new.kind)
    waves, jitter = before.wave and after.wave, _WIDTH_JITTER * uniform() ** 3
    for d in range(COORDINATES):
        if is_free(before, d) and is_free(after, d) and (d <= WIDTH or waves):
            new.theta[d] = old.theta[d] + (jitter * normal() if d == WIDTH else 0.0)
        else:
            new.theta[d] = _draw(chain, new, d)
            log_ratio += _log_draw(chain, old, d) - _log_draw(chain, new, d)
    keep_phase(prior, old, new)
    return log_ratio


@kernel
def _unit(kind: Record, term: Record, d: int) -> float:
    """The change in a coordinate that makes the term a different one."""
    if d == CENTRE:
        return kind.step_size[d] * math.exp(term.theta[WIDTH])
    if d == FIRST and kind.wave:
        log_width = min(term.theta[WIDTH], _LOG_WIDEST_WAVE)
        return kind.step_size[d] * math.exp(-term.theta[FIRST] - log_width)
    return kind.step_size[d]


@kernel
def radius(prior: PriorTables, term: Record, d: int) -> float:
    """How far a term is roughly linear in a coordinate."""
    kind = prior.kinds[term.kind]
    extent = kind.high[d] - kind.low[d]
    return min(_LINEAR_UNITS * _unit(kind, term, d), _LINEAR_SHARE * extent, _MOST_LINEAR)


@kernel
def step_size(prior: PriorTables, term: Record, d: int) -> float:
    """About the posterior sd of one coordinate, which falls with the signal-to-noise ratio."""
    kind = prior.kinds[term.kind]
    snr = math.sqrt(1 + term.quality**2 / (term.sparsity + LEAST_SPARSITY))
    if kind.step_size[d] == 0:  # a step's centre is only ever known to lie between two points
        return math.exp(log_spacing(prior, term)) * (_LEAST_JUMP + _FAINT_JUMP / snr**2)
    return min(_unit(kind, term, d) / snr, _LONGEST_STEP * (kind.high[d] - kind.low[d]))


@kernel
def propose_random_walk(prior: PriorTables, old: Record, new: Record, steps: Array) -> float:
    """Moves one coordinate or all, by `steps`. Returns the random factor on their step sizes."""
    kind = prior.kinds[old.kind]
    factor, only = _LEAST_FACTOR * math.exp(_LOG_FACTOR_RANGE * uniform()), below(COORDINATES)
    while not is_free(kind, only):
        only = below(COORDINATES)
    together = uniform() < _JOINT
    new.kind = old.kind
    factor *= _JOINT_FACTOR if together else 1.0
    for d in range(COORDINATES):
        moves = d == only or (together and is_free(kind, d))
        steps[d] = factor * step_size(prior, old, d) * normal() if moves else 0.0
        new.theta[d] = old.theta[d] + steps[d]
    keep_phase(prior, old, new)
    return factor


@kernel
def log_random_walk(prior: PriorTables, start: Record, steps: Array, factor: float) -> float:
    """The log density of taking `steps`, or their opposites, from `start`."""
    total = 0.0
    for d in range(COORDINATES):
        if steps[d] != 0:
            sd = factor * step_size(prior, start, d)
            total -= math.log(sd) + 0.5 * (steps[d] / sd) ** 2
    return total
