"""The smooth background: a P-spline, whose coefficients' prior is an autoregression.

With D the whitened spline basis and P the coefficients' prior precision, D'D + P = LL' is banded.
Integrating the coefficients out turns the inner product of two whitened columns into
z₁·z₂ − s₁·s₂, where s = L⁻¹D'z is a column's projection.
"""

import math

import numpy as np

from curvewise._jit.arithmetic import normal
from curvewise._jit.compiler import also_compiled, kernel
from curvewise._types import Array
from curvewise.basis.elementary import cos, exp
from curvewise.basis.spline import spline_weights
from curvewise.models.adaptive.mcmc import work
from curvewise.models.adaptive.mcmc.state import BAND, NOW, Background, Chain, Record
from curvewise.models.adaptive.prior import FLAT_TOP, SIZE_CALIBRATION

also_compiled(spline_weights)


@kernel
def _locate(t: float, cells: int) -> tuple[int, float]:
    cell = min(int(t * cells), cells - 1)
    return cell, t * cells - cell


@kernel
def build_design(chain: Chain, smooth: Record) -> None:
    """Builds D and D'D. Coefficient 0 is a spare, so that every row can start one early."""
    rows, first, gram = chain.background.rows, chain.background.first, chain.background.gram
    gain, carry, log_height = chain.noise.gain, chain.noise.carry, chain.background.log_height
    warped, cells = chain.points.warped[smooth.warp], chain.prior.cells[smooth.level]
    for j in range(cells + 4):
        for d in range(BAND):
            gram[j, d] = 0.0
        log_height[j] = 0.0
    work.spend(chain, work.SPLINE_DESIGN * chain.points.n)
    last_cell, last = 0, (0.0, 0.0, 0.0, 0.0)
    for i in range(chain.points.n):
        cell, fraction = _locate(warped[i], cells)
        w, g, c = spline_weights(fraction), gain[i], carry[i]
        same, behind = (c, 0.0) if cell == last_cell else (0.0, c)
        row = (
            -behind * last[0],
            g * w[0] - same * last[0] - behind * last[1],
            g * w[1] - same * last[1] - behind * last[2],
            g * w[2] - same * last[2] - behind * last[3],
            g * w[3] - same * last[3],
        )
        at = np.uint64(cell)
        first[i] = cell
        for j in range(BAND):
            rows[i, j] = row[j]
            for d in range(j + 1):
                gram[at + np.uint64(j), d] += row[j] * row[j - d]
        for j in range(2, BAND):
            knot = at + np.uint64(j)
            log_height[knot] = max(log_height[knot], chain.noise.log_height[i])
        last_cell, last = cell, w


@kernel
def multiply(chain: Chain, slot: int) -> None:
    """sums = D'white. The five sums in progress slide along with the rows."""
    white, sums, knots = chain.basis.white[slot], chain.basis.sums[slot], chain.status.knots
    rows, first = chain.background.rows, chain.background.first
    s0 = s1 = s2 = s3 = s4 = 0.0
    at = 0
    work.spend(chain, work.SPLINE_SUMS * chain.points.n)
    for i in range(chain.points.n):
        while at < first[i]:
            sums[at] = s0
            s0, s1, s2, s3, s4, at = s1, s2, s3, s4, 0.0, at + 1
        z = white[i]
        s0, s1, s2 = s0 + rows[i, 0] * z, s1 + rows[i, 1] * z, s2 + rows[i, 2] * z
        s3, s4 = s3 + rows[i, 3] * z, s4 + rows[i, 4] * z
    for j in range(at, knots):
        sums[j] = s0
        s0, s1, s2, s3, s4 = s1, s2, s3, s4, 0.0


@kernel
def _filter(order: int, r: float, angle: float) -> tuple[float, float, float, float, float]:
    """The taps of the filter with `order` roots at r·e^(±i·angle); an odd one out is real."""
    real, a, b = -r * math.cos(angle), -2 * r * math.cos(angle), r * r
    if order < 2:
        return 1.0, real * order, 0.0, 0.0, 0.0
    c, d = (a, b) if order == 4 else (real * (order - 2), 0.0)
    return 1.0, a + c, b + a * c + d, b * c + a * d, b * d


@kernel
def _log_attenuation(order: int, r: float, angle: float) -> float:
    """Roughly, the log of the factor by which that filter shrinks the process."""
    single = 0.5 * math.log(1 - 2 * r * math.cos(angle) + r * r)
    pair = math.log(1 - r) + 0.5 * math.log(1 - 2 * r * math.cos(2 * angle) + r * r)
    return (order // 2) * pair + (order % 2) * single


@kernel
def _find_precisions(
    smooth: Record, r: float, angle: float, log_height: Array, precisions: Array, knots: int
) -> float:
    """The precision of each innovation. Returns the sum of their logs."""
    order = smooth.order
    t1, t2, t3, t4 = smooth.trend[0], smooth.trend[1], smooth.trend[2], smooth.trend[3]
    log_factor = _log_attenuation(order, r, angle) + SIZE_CALIBRATION * math.log(1 + r)
    log_factor -= 0.5 * math.log(1 - r)
    log_sd, exponent, total = smooth.log_size + log_factor, smooth.exponent, 0.0
    for j in range(knots):
        c = cos(math.pi * j / (knots - 1))
        c2 = 2 * c * c - 1
        low = log_sd + exponent * log_height[j] + t1 * c + t2 * c2
        value = -2 * (low + t3 * c * (2 * c2 - 1) + t4 * (2 * c2 * c2 - 1))
        precisions[j] = exp(value)
        total += value
    for j in range(order):
        change = 2 * (log_factor - _log_attenuation(j, r, angle))
        precisions[j] *= math.exp(change)
        total += change
    return total


@kernel
def _add_prior(background: Background, smooth: Record, knots: int) -> float:
    """Sets the factor's storage to D'D + P, and returns log |P|.

    The filtered coefficients are the innovations, and are independent. With no angle this is the
    discrete form of a Matérn process of smoothness order − ½. Shorter filters start it off.
    """
    band, gram, precisions = background.factor, background.gram, background.coefficients
    r = math.exp(-math.exp(-smooth.log_length))
    angle = smooth.angle
    if smooth.order == 4:  # flattens the spectrum's top and steepens its edge, like a Gaussian's
        angle = math.sqrt(angle * angle + (FLAT_TOP * (1 - r)) ** 2)
    log_det = _find_precisions(smooth, r, angle, background.log_height, precisions, knots)
    taps = (1.0, 0.0, 0.0, 0.0, 0.0)
    for j in range(knots):
        if j <= smooth.order:
            taps = _filter(j, r, angle)
        for d in range(BAND):
            band[j, d] = gram[j, d]
        for back in range(BAND):
            row, share = band[max(j - back, 0)], precisions[j] * taps[back]
            for d in range(BAND - back):
                row[d] += share * taps[back + d]
    return log_det


@kernel
def factorise(background: Background, smooth: Record, knots: int) -> float:
    """Finds L, by the banded Cholesky algorithm, and returns log |D'D + P| − log |P|."""
    log_det, band = -_add_prior(background, smooth, knots), background.factor
    product = 1.0
    for j in range(knots):
        one, two = band[max(j - 1, 0)], band[max(j - 2, 0)]
        three, four = band[max(j - 3, 0)], band[max(j - 4, 0)]
        row = band[j]
        l4 = row[4] * four[0]
        l3 = (row[3] - l4 * three[1]) * three[0]
        l2 = (row[2] - l4 * two[2] - l3 * two[1]) * two[0]
        l1 = (row[1] - l4 * one[3] - l3 * one[2] - l2 * one[1]) * one[0]
        pivot = max(row[0] - l4 * l4 - l3 * l3 - l2 * l2 - l1 * l1, 1e-14 * row[0])
        row[0], row[1], row[2], row[3], row[4] = 1 / math.sqrt(pivot), l1, l2, l3, l4
        product *= pivot
        if j & 3 == 3:
            log_det, product = log_det + math.log(product), 1.0
    return log_det + math.log(product)


@kernel
def forward_solve(chain: Chain, slot: int) -> None:
    """projection = L⁻¹·sums."""
    factor, sums = chain.background.factor, chain.basis.sums[slot]
    projection = chain.basis.projection[slot]
    s1 = s2 = s3 = s4 = 0.0
    work.spend(chain, work.SOLVE * chain.status.knots)
    for j in range(chain.status.knots):
        scale = factor[j, 0]
        early = (sums[j] - factor[j, 4] * s4 - factor[j, 3] * s3 - factor[j, 2] * s2) * scale
        s1, s2, s3, s4 = early - (factor[j, 1] * scale) * s1, s1, s2, s3
        projection[j] = s1


@kernel
def subtract_draw(chain: Chain) -> None:
    """Draws the coefficients, given the terms' weights, and takes that curve off the residuals.

    On entry the coefficients' storage holds the projection of the residuals.
    """
    factor, coefficients = chain.background.factor, chain.background.coefficients
    smooth, knots = chain.background.settings[NOW], chain.status.knots
    for j in range(knots - 1, -1, -1):
        value = coefficients[j] + normal()
        for d in range(1, min(BAND, knots - j)):
            value -= factor[j + d, d] * coefficients[j + d]
        coefficients[j] = value * factor[j, 0]
    warped, residuals = chain.points.warped[smooth.warp], chain.noise.residuals
    for i in range(chain.points.n):
        cell, fraction = _locate(warped[i], knots - 4)
        weights = spline_weights(fraction)
        for j in range(4):
            residuals[i] -= weights[j] * coefficients[cell + 1 + j]
