"""The evidence for a set of knots, and a draw of the curve given them.

The coefficients' prior is N(0, g·(B'W₀B)⁻¹), so their posterior precision is A = B'WB + B'W₀B/g.
With b = B'W·target, and apart from a constant,

    2 log evidence = log g + log|B'W₀B/g| − log|A| + b'A⁻¹b

The first term makes the prior on the curve's level flat, in effect: the target has been centred.
If the noise's scale is unknown, the last term becomes −(n − 1)·log(total − b'A⁻¹b).
"""

import math

import numpy as np

from curvewise._jit.arithmetic import normal
from curvewise._jit.compiler import kernel
from curvewise._types import Array
from curvewise.models.splines.pieces import set_basis
from curvewise.models.splines.prior import LEAST_NOISE
from curvewise.models.splines.state import ORDER, KnotChain


@kernel
def _rows(chain: KnotChain, side: int) -> tuple[int, int]:
    """The range of the B-splines in use. A natural spline has spent the outer two."""
    status = chain.status
    spent = int(status.natural)
    return spent, chain.splines.counts[side] * status.repeats + status.degree + 1 - spent


@kernel
def _assemble(chain: KnotChain, side: int, layer: int, factor: float, clear: bool) -> None:
    """Adds a layer's B'WB, times `factor`, to the last band; or starts the layer's own band."""
    band = chain.bands[layer if clear else -1]
    count, repeats = chain.splines.counts[side], chain.status.repeats
    if clear:
        for row in range(count * repeats + 2 * ORDER):
            for j in range(ORDER + 1):
                band[row, j] = 0.0
    for piece in range(count + 1):
        block = chain.splines.blocks[side, piece, layer]
        for a in range(ORDER):
            row = piece * repeats + a
            for j in range(ORDER - a):
                band[row, j] += factor * block[a * (ORDER + 1) + j]
            band[row, ORDER] += clear * block[a * (ORDER + 1) + ORDER]


@kernel
def _eliminate(band: Array, first: int, last: int, least: float) -> float:
    """Gaussian elimination in place. Returns b'A⁻¹b, or NaN if a pivot is too small."""
    explained = 0.0
    for row in range(first, last):
        if not band[row, 0] > least:
            return math.nan
        inverse = 1 / band[row, 0]
        for i in range(1, ORDER):
            share = band[row, i] * inverse
            for j in range(i, ORDER):
                band[row + i, j - i] -= share * band[row, j]
            band[row + i, ORDER] -= share * band[row, ORDER]
        explained += band[row, ORDER] ** 2 * inverse
    return explained


@kernel
def _residual_squares(chain: KnotChain, side: int) -> float:
    total = chain.status.total
    return max(total - chain.splines.explained[side], 0.0) + total * LEAST_NOISE**2 + 1e-30


@kernel
def set_score(chain: KnotChain, side: int) -> None:
    """The log evidence: −∞ if the points hardly fix some B-spline, which could swing wildly."""
    status, bands = chain.status, chain.bands
    g = chain.u.size * math.exp(max(status.log_g_over_n, 0.0))
    first, last = _rows(chain, side)
    least = status.least_pivot * (1.0 if chain.splines.counts[side] else 1e-12)
    _assemble(chain, side, 0, 1 + 1 / g if len(bands) == 1 else 1.0, True)
    explained = _eliminate(bands[0], first, last, least)
    occam = (last - first - 1) * math.log(1 + g if len(bands) == 1 else g)
    if len(bands) > 1 and explained >= 0:
        _assemble(chain, side, 1, 1.0, True)
        _assemble(chain, side, 0, 1 / g, False)
        explained = _eliminate(bands[1], first, last, 0.0)
        for row in range(first, last):
            occam += math.log(bands[1, row, 0] / bands[0, row, 0])
    chain.splines.explained[side] = explained
    gain = (
        explained if status.known else (1 - chain.u.size) * math.log(_residual_squares(chain, side))
    )
    chain.splines.scores[side] = (gain - occam) / 2 if explained >= 0 else -math.inf


@kernel
def draw_curve(chain: KnotChain, slot: int) -> None:
    """Puts the current knots in the history, with a Gibbs step for σ and the coefficients."""
    side, history = chain.status.side, chain.history
    set_score(chain, side)
    scale = 1.0
    if not chain.status.known:
        chi2 = np.random.chisquare(chain.u.size - 1.0)  # noqa: NPY002 (Numba's own generator)
        scale = math.sqrt(_residual_squares(chain, side) / chi2)
    _draw_coefficients(chain, side, scale)
    count = chain.splines.counts[side]
    history.counts[slot], history.scales[slot] = count, scale
    for edge in range(count + 2):
        history.edges[slot, edge] = chain.splines.edges[side, edge]
    for piece in range(count + 1):
        set_basis(chain, side, piece)
        first = piece * chain.status.repeats
        for power in range(ORDER):
            value = 0.0
            for a in range(ORDER):
                value += chain.coefficients[first + a] * chain.basis[a, power]
            history.pieces[slot, piece, power] = value


@kernel
def _draw_coefficients(chain: KnotChain, side: int, scale: float) -> None:
    band, coefficients = chain.bands[-1], chain.coefficients
    first, last = _rows(chain, side)
    for row in range(last + ORDER):
        coefficients[row] = 0.0
    for row in range(last - 1, first - 1, -1):
        value = band[row, ORDER] + scale * math.sqrt(band[row, 0]) * normal()
        for j in range(1, ORDER):
            value -= band[row, j] * coefficients[row + j]
        coefficients[row] = value / band[row, 0]
