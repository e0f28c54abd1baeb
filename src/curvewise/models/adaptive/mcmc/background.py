"""The smooth background: B-splines whose coefficients follow an autoregression.

With D the whitened spline basis and P the coefficients' prior precision, D'D + P = LL' is banded.
Integrating the coefficients out turns the inner product of two whitened columns into
z₁·z₂ − s₁·s₂, where s = L⁻¹D'z is a column's shadow.
"""

import math

import numpy as np

from curvewise._jit.arithmetic import normal
from curvewise._jit.compiler import also_compiled, kernel
from curvewise._types import Array
from curvewise.basis.elementary import cos, exp
from curvewise.basis.spline import spline_weights
from curvewise.models.adaptive.mcmc.state import BAND, NOW, Background, Chain, Record

also_compiled(spline_weights)


@kernel
def _locate(t: float, cells: int) -> tuple[int, float]:
    cell = min(int(t * cells), cells - 1)
    return cell, t * cells - cell


@kernel
def lay_out(chain: Chain, smooth: Record) -> None:
    """Builds D and D'D. Coefficient 0 is a spare, so that every row can start one early."""
    rows, first, gram = chain.background.rows, chain.background.first, chain.background.gram
    gain, carry, swell = chain.noise.gain, chain.noise.carry, chain.background.swell
    warped, cells = chain.points.warped[smooth.warp], chain.prior.cells[smooth.level]
    for j in range(cells + 4):
        for d in range(BAND):
            gram[j, d] = 0.0
        swell[j] = 0.0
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
            swell[at + np.uint64(j)] = max(swell[at + np.uint64(j)], chain.noise.swell[i])
        last_cell, last = cell, w


@kernel
def gather(chain: Chain, white: Array, sums: Array, knots: int) -> None:
    """sums = D'white. The five sums in progress slide along with the rows."""
    rows, first = chain.background.rows, chain.background.first
    s0 = s1 = s2 = s3 = s4 = 0.0
    at = 0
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
def _filter(order: int, keep: float, turn: float) -> tuple[float, float, float, float, float]:
    """The taps of the filter with `order` roots at keep·e^(±i·turn); an odd one out is real."""
    real, a, b = -keep * math.cos(turn), -2 * keep * math.cos(turn), keep * keep
    if order < 2:
        return 1.0, real * order, 0.0, 0.0, 0.0
    c, d = (a, b) if order == 4 else (real * (order - 2), 0.0)
    return 1.0, a + c, b + a * c + d, b * c + a * d, b * d


@kernel
def _log_attenuation(order: int, keep: float, turn: float) -> float:
    """Roughly, the log of the factor by which that filter shrinks the process."""
    single = 0.5 * math.log(1 - 2 * keep * math.cos(turn) + keep * keep)
    pair = math.log(1 - keep) + 0.5 * math.log(1 - 2 * keep * math.cos(2 * turn) + keep * keep)
    return (order // 2) * pair + (order % 2) * single


@kernel
def _find_precisions(
    smooth: Record, keep: float, turn: float, swell: Array, precisions: Array, knots: int
) -> float:
    """The precision of each filtered coefficient. Returns the sum of their logs."""
    order, (t1, t2, t3, t4) = (
        smooth.order,
        (smooth.trend[0], smooth.trend[1], smooth.trend[2], smooth.trend[3]),
    )
    shock = (
        _log_attenuation(order, keep, turn) + 1.2 * math.log(1 + keep) - 0.5 * math.log(1 - keep)
    )
    log_sd, exponent, total = smooth.log_size + shock, smooth.exponent, 0.0
    for j in range(knots):
        c = cos(math.pi * j / (knots - 1))
        c2 = 2 * c * c - 1
        value = -2 * (
            log_sd
            + exponent * swell[j]
            + t1 * c
            + t2 * c2
            + t3 * c * (2 * c2 - 1)
            + t4 * (2 * c2 * c2 - 1)
        )
        precisions[j] = exp(value)
        total += value
    for j in range(order):
        change = 2 * (shock - _log_attenuation(j, keep, turn))
        precisions[j] *= math.exp(change)
        total += change
    return total


@kernel
def _add_prior(background: Background, smooth: Record, knots: int) -> float:
    """Sets the factor's storage to D'D + P, and returns log |P|.

    The filtered coefficients are independent. With no turn this is the discrete form of a Matérn
    process of smoothness order − ½. Shorter filters start it off.
    """
    band, gram, precisions = background.factor, background.gram, background.coefficients
    keep = math.exp(-math.exp(-smooth.log_length))
    turn = smooth.turn
    if smooth.order == 4:  # flattens the spectrum's top and steepens its edge, like a Gaussian's
        turn = math.sqrt(turn * turn + (1.1 * (1 - keep)) ** 2)
    log_det = _find_precisions(smooth, keep, turn, background.swell, precisions, knots)
    taps = (1.0, 0.0, 0.0, 0.0, 0.0)
    for j in range(knots):
        if j <= smooth.order:
            taps = _filter(j, keep, turn)
        for d in range(BAND):
            band[j, d] = gram[j, d]
        for back in range(BAND):
            row, share = band[max(j - back, 0)], precisions[j] * taps[back]
            for d in range(BAND - back):
                row[d] += share * taps[back + d]
    return log_det


@kernel
def factorise(background: Background, smooth: Record, knots: int) -> float:
    """Finds L, and returns log |D'D + P| − log |P|."""
    log_det, band = -_add_prior(background, smooth, knots), background.factor
    product = 1.0
    for j in range(knots):
        one, two, three, four = (
            band[max(j - 1, 0)],
            band[max(j - 2, 0)],
            band[max(j - 3, 0)],
            band[max(j - 4, 0)],
        )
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
def cast_shadow(factor: Array, sums: Array, shadow: Array, knots: int) -> None:
    """shadow = L⁻¹·sums."""
    s1 = s2 = s3 = s4 = 0.0
    for j in range(knots):
        scale = factor[j, 0]
        early = (sums[j] - factor[j, 4] * s4 - factor[j, 3] * s3 - factor[j, 2] * s2) * scale
        s1, s2, s3, s4 = early - (factor[j, 1] * scale) * s1, s1, s2, s3
        shadow[j] = s1


@kernel
def subtract_draw(chain: Chain) -> None:
    """Draws the coefficients, given the terms' weights, and takes that curve off the residuals.

    On entry the coefficients' storage holds the shadow of the residuals.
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
