"""The asymmetric Laplace likelihood of a quantile q, for errors in units of its scale.

    p(error) = q(1 − q)·exp(−error·(q − [error < 0]))

It is a mixture of normals: error ~ N(θw, τ²w) with w ~ Exp(1), where θ = (1 − 2q)/(q(1 − q)) and
τ² = 2/(q(1 − q)).
"""

import math

from curvewise._jit.arithmetic import normal, uniform
from curvewise._jit.compiler import kernel


@kernel
def log_density(error: float, q: float) -> float:
    return math.log(q * (1 - q)) - error * (q - (error < 0))


@kernel
def draw_label(error: float, q: float) -> tuple[float, float]:
    """Draws the normal that an error came from, and returns its mean and sd.

    Given the error, 1/w is inverse Gaussian, with mean 1/m and shape 1/2c.
    """
    c = q * (1 - q)
    m, chi = c * abs(error), c * normal() ** 2
    w = m + chi + math.sqrt(chi * (2 * m + chi)) + 1e-300
    w = max(w if uniform() * (w + m) < w else m * m / w, 1e-8)
    return (1 - 2 * q) / c * w, math.sqrt(2 * w / c)


@kernel
def scoring_label(error: float, q: float) -> tuple[float, float]:
    """The normal that makes a least-squares step one of Fisher's scoring. For the search only:
    drawn labels pin the curve to the nearest points, and so hide what it still misses."""
    c = q * (1 - q)
    return error - (q - (error < 0)) / c, 1 / math.sqrt(c)
