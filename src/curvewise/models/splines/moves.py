"""Births, deaths and relocations of knots, and the latent weights of a quantile."""

import math

import numpy as np

from curvewise._jit.arithmetic import accept, below, cell_of, normal, uniform
from curvewise._jit.compiler import by_reference, kernel
from curvewise._jit.entry_point import EntryPoint
from curvewise._types import Array
from curvewise.models.splines.evidence import draw_curve, set_score
from curvewise.models.splines.pieces import set_block, set_moments
from curvewise.models.splines.state import Chain, Records

_JUMPS = 0.3  # the chance of proposing a birth, and that of a death
_NEARBY = 0.6  # the share of births that are proposed near a knot
_REACH = 0.3  # the longest step
_CLOSEST = 1e-9  # between two knots, in u
_UNIT_ODDS = 9.0  # that g = n
_VAGUEST = 35.0


@kernel
def run(chain: Chain, plans: Records, seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002 (Numba's own generator)
    status, iterations, draws = chain.status, plans[0]["iterations"], plans[0]["draws"]
    _rebuild(chain)
    while chain.splines.scores[status["side"]] == -math.inf:
        if not _thin(chain):
            return
    for _ in range(60):  # before any knot is judged under too tight a prior
        _move_vagueness(chain)
    between, kept = max(4, int(chain.u.size**0.5 / 4)), 0
    for iteration in range(iterations):
        if status["stop"]:
            return
        if status["quantile"] and iteration % between == 0:
            _redraw_latents(chain, min(kept, len(chain.history.counts) - 1))
        if iteration % 16 == 0:
            _move_vagueness(chain)
        _move(chain)
        status["sweeps"] += 1
        while (kept + 1) * iterations <= (iteration + 1) * draws:
            draw_curve(chain, kept)
            kept += 1


@kernel
def _move(chain: Chain) -> None:
    splines, side = chain.splines, chain.status["side"]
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
        if _propose(chain, gone, new) and accept(
            log_ratio + splines.scores[1 - side] - splines.scores[side]
        ):
            chain.status["side"] = 1 - side


@kernel
def _move_vagueness(chain: Chain) -> None:
    """g = n shrinks the curve by 1/n and counts that as noise, which would ruin precise data. So
    with small odds g is larger, with a density ∝ g^−3/2."""
    status, scores = chain.status, chain.splines.scores
    side, old = status["side"], status["vagueness"]
    new, before = old + 2.5 * normal(), scores[side]
    log_ratio = (abs(old) - abs(new)) / 2 + math.log(_UNIT_ODDS) * (int(old > 0) - int(new > 0))
    status["vagueness"] = new
    set_score(chain, side)
    if new > _VAGUEST or not accept(log_ratio + scores[side] - before):
        status["vagueness"] = old
        set_score(chain, side)


@kernel
def _finest(chain: Chain) -> float:
    return min(0.5 / chain.u.size, 0.02)


@kernel
def _step(chain: Chain) -> float:
    """Its size is about log-uniform, from half the points' spacing to `_REACH`."""
    finest = _finest(chain)
    return finest * math.sinh((2 * uniform() - 1) * math.asinh(_REACH / finest))


@kernel
def _birth_density(chain: Chain, places: Array, count: int, new: float, absent: int) -> float:
    """Of proposing `new`, from these knots less the one that is `absent`."""
    others, finest, total = count - (absent > 0), _finest(chain), 0.0
    if others == 0:
        return 1.0
    for j in range(1, count + 1):
        distance = abs(new - places[j])
        total += (j != absent and distance < _REACH) / math.sqrt(finest**2 + distance**2)
    return 1 - _NEARBY + _NEARBY * total / (2 * others * math.asinh(_REACH / finest))


@kernel
def _propose(chain: Chain, gone: int, new: float) -> bool:
    """Scores the other side: these knots, less the one numbered `gone`, plus the place `new`."""
    splines, side = chain.splines, chain.status["side"]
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
        if splines.edges[other, j] - splines.edges[other, j - 1] < _CLOSEST:
            return False
    _update_pieces(chain, other, head - 1, filled - tail)
    set_score(chain, other)
    return True


@kernel
def _update_pieces(chain: Chain, other: int, first: int, last: int) -> None:
    """Pieces from `first` up to `last` are new. Their neighbours' B-splines change too."""
    splines, side, status = chain.splines, 1 - other, chain.status
    reach = max(status["degree"] - 1, 0) // status["repeats"]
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
def _put(chain: Chain, side: int, j: int, place: float) -> None:
    grid, splines = chain.grid, chain.splines
    position = place * (grid.size - 1)
    cell = min(int(position), grid.size - 2)
    edge = grid[cell] + (position - cell) * (grid[cell + 1] - grid[cell])
    splines.places[side, j], splines.edges[side, j] = place, edge
    splines.starts[side, j] = cell_of(chain.u, edge) + 1 + (place == 1) if place else 0


@kernel
def _rebuild(chain: Chain) -> None:
    """Everything that follows from the current places, weights and targets."""
    side, total = chain.status["side"], 0.0
    for i in range(chain.u.size):
        total += chain.weights[-1, i] * chain.target[i] ** 2
    chain.status["total"] = total
    for j in range(chain.splines.counts[side] + 2):
        _put(chain, side, j, chain.splines.places[side, j])
    for piece in range(chain.splines.counts[side] + 1):
        set_moments(chain, side, piece)
        set_block(chain, side, piece)
    set_score(chain, side)


@kernel
def _thin(chain: Chain) -> bool:
    """Drops every other knot, if there are any."""
    splines, side = chain.splines, chain.status["side"]
    count = splines.counts[side]
    for j in range(1, count // 2 + 1):
        splines.places[side, j] = splines.places[side, 2 * j]
    splines.counts[side], splines.places[side, count // 2 + 1] = count // 2, 1.0
    _rebuild(chain)
    return count > 0


@kernel
def _redraw_latents(chain: Chain, slot: int) -> None:
    """Asymmetric Laplace noise of scale s is normal with mean (1 − 2q)·z and variance 2sz, where z
    is exponential with mean s/q(1 − q). Given a residual r, 1/z is Wald(1/|r|, 1/2s)."""
    draw_curve(chain, slot)
    splines, side, q = chain.splines, chain.status["side"], chain.status["quantile"]
    for piece in range(splines.counts[side] + 1):
        c, left = chain.history.pieces[slot, piece], splines.edges[side, piece]
        rate = 1 / (splines.edges[side, piece + 1] - left)
        for i in range(splines.starts[side, piece], splines.starts[side, piece + 1]):
            t, scale = (chain.u[i] - left) * rate, math.sqrt(q * (1 - q) / chain.weights[0, i])
            miss = abs(chain.v[i] - c[0] - t * (c[1] + t * (c[2] + t * c[3])))
            z = max(_reciprocal_wald(miss, scale), 1e-6 * scale)
            chain.weights[1, i], chain.target[i] = 0.5 / (scale * z), chain.v[i] - (1 - 2 * q) * z
    _rebuild(chain)


@kernel
def _reciprocal_wald(miss: float, scale: float) -> float:
    """Michael, Schucany and Haas's method, arranged to stay exact as `miss` tends to zero."""
    spread = scale * normal() ** 2
    z = miss + spread + math.sqrt(spread * (spread + 2 * miss))
    return z if uniform() * (z + miss) <= z else miss * miss / z


@EntryPoint
def advance(chain: Chain, plans: Records, seed: int) -> None:
    run(by_reference(chain), plans, seed)
