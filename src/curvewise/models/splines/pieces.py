"""One piece of a spline: its B-splines, and its share of the normal equations."""

from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.models.splines.state import ORDER, POWERS, KnotChain


@kernel
def set_moments(chain: KnotChain, side: int, piece: int) -> None:
    """Σ weight·tʲ and Σ weight·target·tʲ, over the piece's points."""
    splines = chain.splines
    first, last = splines.starts[side, piece], splines.starts[side, piece + 1]
    left = splines.edges[side, piece]
    rate = 1 / (splines.edges[side, piece + 1] - left)
    u, target = chain.u[first:last], chain.target[first:last]
    for layer in range(len(chain.weights)):
        weights = chain.weights[layer][first:last]
        m0 = m1 = m2 = m3 = m4 = m5 = m6 = b0 = b1 = b2 = b3 = 0.0  # scalars, so that it vectorises
        for i in range(u.size):
            t, y, w0 = (u[i] - left) * rate, target[i], weights[i]
            w1, w2, cube = w0 * t, w0 * t * t, t * t * t
            w3 = w0 * cube
            m0, m1, m2, m3 = m0 + w0, m1 + w1, m2 + w2, m3 + w3
            m4, m5, m6 = m4 + w1 * cube, m5 + w2 * cube, m6 + w3 * cube
            b0, b1, b2, b3 = b0 + w0 * y, b1 + w1 * y, b2 + w2 * y, b3 + w3 * y
        sums = (m0, m1, m2, m3, m4, m5, m6, b0, b1, b2, b3)
        for j in range(POWERS + ORDER):
            splines.moments[side, piece, layer, j] = sums[j]


@kernel
def set_basis(chain: KnotChain, side: int, piece: int) -> None:
    """The B-splines that are not zero on this piece, by de Boor's recursion on polynomials."""
    basis, edges, count = chain.basis, chain.splines.edges[side], chain.splines.counts[side]
    repeats, origin = chain.status.repeats, edges[piece]
    rate = 1 / (edges[piece + 1] - origin)
    for row in range(ORDER):
        for power in range(ORDER):
            basis[row, power] = row + power == 0
    for degree in range(chain.status.degree):
        for row in range(degree, -1, -1):
            low = (edges[max(piece - _away(degree - row, repeats), 0)] - origin) * rate
            high = (edges[min(piece + 1 + _away(row, repeats), count + 1)] - origin) * rate
            scale, lower = 1 / (high - low), 0.0
            for power in range(ORDER):
                value = basis[row, power] * scale
                basis[row + 1, power] += lower - low * value
                basis[row, power] = high * value - lower
                lower = value
    if chain.status.natural and piece == 0:
        _straighten(basis, 0, 0.0)
    if chain.status.natural and piece == count:
        _straighten(basis, ORDER - 1, 1.0)


@kernel
def _away(steps: int, repeats: int) -> int:
    """steps // repeats for steps up to 2, without the cost of dividing."""
    return (steps >= repeats) + (steps >= 2 * repeats)


@kernel
def _straighten(basis: Array, outer: int, t: float) -> None:
    """Spends the outermost B-spline on making the others' second derivatives vanish at t."""
    bend = basis[outer, 2] + 3 * t * basis[outer, 3]
    for row in range(ORDER):
        if row != outer:
            share = (basis[row, 2] + 3 * t * basis[row, 3]) / bend
            for power in range(ORDER):
                basis[row, power] -= share * basis[outer, power]
    for power in range(ORDER):
        basis[outer, power] = 0.0


@kernel
def set_block(chain: KnotChain, side: int, piece: int) -> None:
    """Row a holds ⟨Bₐ, Bₐ⟩, ⟨Bₐ, Bₐ₊₁⟩, … and lastly ⟨Bₐ, target⟩."""
    set_basis(chain, side, piece)
    basis = chain.basis
    for layer in range(len(chain.weights)):
        sums = chain.splines.moments[side, piece, layer]
        block = chain.splines.blocks[side, piece, layer]
        for a in range(ORDER):
            c = (basis[a, 0], basis[a, 1], basis[a, 2], basis[a, 3])
            mixed = (_dot(c, sums, 0), _dot(c, sums, 1), _dot(c, sums, 2), _dot(c, sums, 3))
            for b in range(a, ORDER):
                block[a * (ORDER + 1) + b - a] = _dot(mixed, basis[b], 0)
            block[a * (ORDER + 1) + ORDER] = _dot(c, sums, POWERS)


@kernel
def _dot(c: tuple[float, float, float, float], values: Array, at: int) -> float:
    return c[0] * values[at] + c[1] * values[at + 1] + c[2] * values[at + 2] + c[3] * values[at + 3]
