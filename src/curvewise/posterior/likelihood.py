"""The distribution of a standardised error, which always has mean zero.

It is normal or skewed, but for a small share of outliers, which are Cauchy.
"""

import math

from curvewise._types import Array

PARTS = 7  # normals in the mixture for skewed noise


def skewed_mixture(skew: float, mixture: Array) -> int:
    """Fills the rows of `mixture` with the weights, means and sds of normals. Returns how many.

    Together they imitate a log-normal, exp(skew·Z), moved and scaled to mean 0 and sd 1.
    """
    if skew == 0:
        mixture[0, 0], mixture[1, 0], mixture[2, 0] = 1.0, 0.0, 1.0
        return 1
    parts = mixture.shape[1]
    total = mean = square = 0.0
    for j in range(parts):
        z = 0.85 * (j - (parts - 1) / 2)
        growth = math.exp(skew * z)
        weight, centre, sd = math.exp(-z * z / 1.5), (growth - 1) / skew, 0.5 * growth
        mixture[0, j], mixture[1, j], mixture[2, j] = weight, centre, sd
        total, mean, square = (
            total + weight,
            mean + weight * centre,
            square + weight * (centre**2 + sd**2),
        )
    mean /= total
    spread = math.sqrt(square / total - mean**2)
    for j in range(parts):
        mixture[0, j] /= total
        mixture[1, j] = (mixture[1, j] - mean) / spread
        mixture[2, j] /= spread
    return parts
