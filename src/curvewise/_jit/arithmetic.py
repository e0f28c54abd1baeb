"""Random draws and other small kernels, and polynomial forms of exp, log and cos.

The C library's versions take one number at a time. These, good to about 10⁻¹², let the compiler
work on a whole vector register at once.
"""

import math
from typing import Any

import numpy as np
from numba.extending import overload

from curvewise._jit.compiler import INNER, also_compiled, kernel
from curvewise._types import Array
from curvewise.basis import elementary
from curvewise.basis.elementary import FADED

_LN2 = math.log(2)
_EXP = tuple(1 / math.factorial(k) for k in range(10, -1, -1))
_ATANH = tuple(2 / k for k in range(15, 0, -2))
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1))
_SWITCH_OFF = 0.4  # the share of a spike-and-slab number's moves that set it to zero
_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))


@kernel
def _horner(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@overload(elementary.exp, jit_options=INNER | {"forceinline": True}, strict=False)
def _exp(t: Any) -> Any:
    def exp(t: float) -> float:
        t = t if t > -FADED else -FADED
        t = t if t < FADED else FADED
        twos = np.rint(t / _LN2)
        return _horner(_EXP, t - twos * _LN2) * np.int64((np.int32(twos) + 1023) << 52).view(
            np.float64
        )

    return exp


@overload(elementary.log, jit_options=INNER | {"forceinline": True}, strict=False)
def _log(t: Any) -> Any:
    def log(t: float) -> float:
        bits = np.float64(t if t > 1e-300 else 1e-300).view(np.int64)
        twos = (bits - _ROOT_HALF) >> 52
        rest = np.int64(bits - (twos << 52)).view(np.float64)
        ratio = (rest - 1) / (rest + 1)
        return np.int32(twos) * _LN2 + ratio * _horner(_ATANH, ratio * ratio)

    return log


@overload(elementary.cos, jit_options=INNER | {"forceinline": True}, strict=False)
def _cos(t: Any) -> Any:
    def cos(t: float) -> float:
        angle = math.pi / 2 - abs(t - math.tau * np.rint(t / math.tau))
        return angle * _horner(_SINE, angle * angle)

    return cos


@kernel
def dot(first: Array, second: Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += first[i] * second[i]
    return total


@kernel
def uniform() -> float:
    return np.random.random()


@kernel
def normal() -> float:
    return np.random.standard_normal()


@kernel
def below(count: int) -> int:
    """A random whole number from 0 to count − 1."""
    return int(uniform() * count)


@kernel
def accept(log_ratio: float) -> bool:
    """The Metropolis–Hastings decision. A ratio that is NaN is refused."""
    return log_ratio >= 0 or uniform() < math.exp(log_ratio)


@kernel
def cell_of(edges: Array, value: float) -> int:
    """i such that edges[i] ≤ value < edges[i + 1], held within the table."""
    low, high = 0, edges.size - 1
    while high - low > 1:
        middle = (low + high) >> 1
        if edges[middle] <= value:
            low = middle
        else:
            high = middle
    return low


@kernel
def choose(cumulative: Array) -> int:
    """A random cell of a table of cumulative probabilities that runs from 0 to 1."""
    return cell_of(cumulative, uniform())


@kernel
def log_probability(cumulative: Array, cell: int) -> float:
    return math.log(cumulative[cell + 1] - cumulative[cell])


@kernel
def draw_from(edges: Array, cumulative: Array) -> float:
    """A draw from a histogram."""
    cell = choose(cumulative)
    return edges[cell] + uniform() * (edges[cell + 1] - edges[cell])


@kernel
def log_density(edges: Array, cumulative: Array, value: float) -> float:
    """The log density of a histogram."""
    cell = cell_of(edges, value)
    return math.log((cumulative[cell + 1] - cumulative[cell]) / (edges[cell + 1] - edges[cell]))


@kernel
def propose_sparse(value: float, sd: float, log_odds: float, step: float) -> tuple[float, float]:
    """A proposal under a spike-and-slab prior: zero, or with odds e^log_odds N(0, sd²).

    Returns the new value and the log of the prior and proposal ratios. A value that is switched
    on comes from an even mixture of that normal and one two steps wide, which the data favour.
    """
    if value != 0 and uniform() < 1 - _SWITCH_OFF:
        new = value + step * normal()
        return new, (value * value - new * new) / (2 * sd * sd)
    near = min(2 * step, sd)
    on = value if value != 0 else normal() * (sd if uniform() < 0.5 else near)
    excess = 0.5 + 0.5 * sd / near * math.exp(0.5 * on * on * (1 / sd**2 - 1 / near**2))
    log_ratio = log_odds + math.log(_SWITCH_OFF / excess)
    return (0.0, -log_ratio) if value != 0 else (on, log_ratio)


def laplace_latent(distance: float, scale: float) -> float:
    """A draw of z, where 1/z is inverse Gaussian with mean 1/distance and shape 1/(2·scale).

    That is the Gibbs step for the exponential variable that makes asymmetric Laplace noise normal.
    The method is Michael, Schucany and Haas's, arranged to stay exact as `distance` tends to zero.
    """
    chi = scale * normal() ** 2
    z = distance + chi + math.sqrt(chi * (2 * distance + chi))
    return z if uniform() * (z + distance) <= z else distance * distance / z


also_compiled(laplace_latent, forceinline=True)
