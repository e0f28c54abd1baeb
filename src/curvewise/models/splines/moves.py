"""Reversible-jump MCMC over the knots, and a Gibbs step for a quantile's latent weights."""

import math

import numpy as np

from curvewise._jit.arithmetic import accept, below, cell_of, laplace_latent, normal, uniform
from curvewise._jit.compiler import by_reference, kernel
from curvewise._jit.entry_point import EntryPoint
from curvewise._types import Array
from curvewise.models.splines import prior
from curvewise.models.splines.evidence import draw_curve, set_score
from curvewise.models.splines.pieces import set_block, set_moments
from curvewise.models.splines.state import KnotChain, Records

# Proposal tuning.
_JUMPS = 0.3  # the probability of proposing a birth, and that of a death
_NEARBY = 0.6  # the share of births that are proposed near a knot
_FINEST, _REACH = 0.02, 0.3  # the shortest scale of a step, at most; and the longest step
_G_STEP, _G_EVERY = 2.5, 16  # the sd of a step in log g, and the iterations between them
_FIRST_G_STEPS = 60  # before any knot is judged under too tight a prior
_LATENTS_EVERY = 4  # the latent weights are drawn every max(this, √n/this) iterations


@EntryPoint
def advance(arrays: KnotChain, plans: Records, seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    chain = by_reference(arrays)
    status, iterations, draws = chain.status, plans[0].iterations, plans[0].draws
    _rebuild(chain)
    while chain.splines.scores[status.side] == -math.inf:
        if not _thin(chain):
            return
    for _ in range(_FIRST_G_STEPS):
        _update_g(chain)
    between, kept = max(_LATENTS_EVERY, int(chain.u.size**0.5 / _LATENTS_EVERY)), 0
    for iteration in range(iterations):
        if status.stop:
            return
        if status.quantile and iteration % between == 0:
            _redraw_latents(chain, min(kept, len(chain.history.counts) - 1))
        if iteration % _G_EVERY == 0:
            _update_g(chain)
        _move(chain)
        status.sweeps += 1
        while (kept + 1) * iterations <= (iteration + 1) * draws:
            draw_curve(chain, kept)
            kept += 1


@kernel
def _move(chain: KnotChain) -> None:
    """A birth, a death or a relocation."""
    splines, scores, side = chain.splines, chain.splines.scores, chain.status.side
    count, places, kind = splines.counts[side], splines.places[side], uniform()
    chosen = 1 + below(count)
    if kind < _JUMPS:
        nearby = count > 0 and uniform() < _NEARBY
        gone, new = -1, places[chosen] + _step(chain) if nearby else uniform()
        log_ratio = -math.log(_birth_density(chain, places, count, new, gone))
    elif count == 0:
        return
    elif kind < 2 * _JUMPS:
        gone, new = chosen, math.inf
        log_ratio = math.log(_birth_density(chain, places, count, places[gone], gone))
    else:
        gone, new, log_ratio = chosen, places[chosen] + _step(chain), 0.0
    proposed = count + (new < math.inf) - (gone > 0)
    if proposed < chain.log_prior.size and (0 < new < 1 or new == math.inf):
        log_ratio += chain.log_prior[proposed] - chain.log_prior[count]
        if _propose(chain, gone, new) and accept(log_ratio + scores[1 - side] - scores[side]):
            chain.status.side = 1 - side


@kernel
def _update_g(chain: KnotChain) -> None:
    """A Metropolis step on log(g/n), whose negative values hold the prior's mass at g = n."""
    status, scores = chain.status, chain.splines.scores
    side, old = status.side, status.log_g_over_n
    new, before = old + _G_STEP * normal(), scores[side]
    log_ratio = (abs(old) - abs(new)) / 2
    log_ratio += math.log(prior.UNIT_INFORMATION_ODDS) * (int(old > 0) - int(new > 0))
    status.log_g_over_n = new
    set_score(chain, side)
    if new > prior.MOST_LOG_G_OVER_N or not accept(log_ratio + scores[side] - before):
        status.log_g_over_n = old
        set_score(chain, side)


@kernel
def _finest(chain: KnotChain) -> float:
    return min(0.5 / chain.u.size, _FINEST)


@kernel
def _step(chain: KnotChain) -> float:
    """A random step, whose size is about log-uniform, from half the points' spacing to `_REACH`."""
    finest = _finest(chain)
    return finest * math.sinh((2 * uniform() - 1) * math.asinh(_REACH / finest))


@kernel
def _birth_density(chain: KnotChain, places: Array, count: int, new: float, absent: int) -> float:
    """The density of proposing `new`, from these knots less the one that is `absent`."""
    others, finest, total = count - (absent > 0), _finest(chain), 0.0
    if others == 0:
        return 1.0
    for j in range(1, count + 1):
        distance = abs(new - places[j])
        total += (j != absent and distance < _REACH) / math.sqrt(finest**2 + distance**2)
    return 1 - _NEARBY + _NEARBY * total / (2 * others * math.asinh(_REACH / finest))


@kernel
def _propose(chain: KnotChain, gone: int, new: float) -> bool:
    """Scores the other side: these knots, less the one numbered `gone`, plus the place `new`."""
    splines, side = chain.splines, chain.status.side
    other, filled = 1 - side, 0
    head = tail = splines.counts[side] + 2  # how many edges at each end are as they were
    for j in range(splines.counts[side] + 2):
        remaining = splines.counts[side] + 2 - j
        if new < splines.places[side, j]:
            _put(chain, other, filled, new)
            head, tail, filled, new = min(head, j), remaining, filled + 1, math.inf
        if j == gone:
            head, tail = min(head, j), remaining - 1
            continue
        splines.places[other, filled] = splines.places[side, j]
        splines.edges[other, filled] = splines.edges[side, j]
        splines.starts[other, filled] = splines.starts[side, j]
        filled += 1
    splines.counts[other] = filled - 2
    for j in range(head, filled - tail + 1):
        if splines.edges[other, j] - splines.edges[other, j - 1] < prior.CLOSEST_KNOTS:
            return False
    _update_pieces(chain, other, head - 1, filled - tail)
    set_score(chain, other)
    return True


@kernel
def _update_pieces(chain: KnotChain, other: int, first: int, last: int) -> None:
    """Pieces from `first` up to `last` are new. Their neighbours' B-splines change too."""
    splines, side, status = chain.splines, 1 - other, chain.status
    reach = max(status.degree - 1, 0) // status.repeats
    for piece in range(splines.counts[other] + 1):
        old = piece if piece < first else piece + splines.counts[side] - splines.counts[other]
        if first <= piece < last:
            set_moments(chain, other, piece)
        else:
            _copy(splines.moments[side, old], splines.moments[other, piece])
        if first - reach <= piece < last + reach:
            set_block(chain, other, piece)
        else:
            _copy(splines.blocks[side, old], splines.blocks[other, piece])


@kernel
def _copy(source: Array, to: Array) -> None:
    for j in range(source.size):
        to.flat[j] = source.flat[j]


@kernel
def _put(chain: KnotChain, side: int, j: int, place: float) -> None:
    grid, splines = chain.grid, chain.splines
    position = place * (grid.size - 1)
    cell = min(int(position), grid.size - 2)
    edge = grid[cell] + (position - cell) * (grid[cell + 1] - grid[cell])
    splines.places[side, j], splines.edges[side, j] = place, edge
    splines.starts[side, j] = cell_of(chain.u, edge) + 1 + (place == 1) if place else 0


@kernel
def _rebuild(chain: KnotChain) -> None:
    """Everything that follows from the current places, weights and targets."""
    side, total = chain.status.side, 0.0
    for i in range(chain.u.size):
        total += chain.weights[-1, i] * chain.target[i] ** 2
    chain.status.total = total
    for j in range(chain.splines.counts[side] + 2):
        _put(chain, side, j, chain.splines.places[side, j])
    for piece in range(chain.splines.counts[side] + 1):
        set_moments(chain, side, piece)
        set_block(chain, side, piece)
    set_score(chain, side)


@kernel
def _thin(chain: KnotChain) -> bool:
    """Drops every other knot, if there are any."""
    splines, side = chain.splines, chain.status.side
    count = splines.counts[side]
    for j in range(1, count // 2 + 1):
        splines.places[side, j] = splines.places[side, 2 * j]
    splines.counts[side], splines.places[side, count // 2 + 1] = count // 2, 1.0
    _rebuild(chain)
    return count > 0


@kernel
def _redraw_latents(chain: KnotChain, slot: int) -> None:
    """Asymmetric Laplace noise of scale s is normal with mean (1 − 2q)·z and variance 2sz, where z
    is exponential with mean s/q(1 − q)."""
    draw_curve(chain, slot)
    splines, side, q = chain.splines, chain.status.side, chain.status.quantile
    for piece in range(splines.counts[side] + 1):
        c, left = chain.history.pieces[slot, piece], splines.edges[side, piece]
        rate = 1 / (splines.edges[side, piece + 1] - left)
        for i in range(splines.starts[side, piece], splines.starts[side, piece + 1]):
            t, scale = (chain.u[i] - left) * rate, math.sqrt(q * (1 - q) / chain.weights[0, i])
            residual = abs(chain.v[i] - c[0] - t * (c[1] + t * (c[2] + t * c[3])))
            z = max(laplace_latent(residual, scale), 1e-6 * scale)
            chain.weights[1, i], chain.target[i] = 0.5 / (scale * z), chain.v[i] - (1 - 2 * q) * z
    _rebuild(chain)
