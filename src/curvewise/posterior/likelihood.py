"""The distribution of a standardised error, which always has mean zero."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.axes import Axis

PARTS = 7  # normals in the mixture for skewed noise
_SPACING, _WIDTH = 0.85, 0.5  # of those, on the scale of the Z below
_TWICE_THE_REST = 2 * (1 - _WIDTH**2)  # of Z's variance, which their centres carry
_ERRORS = np.sinh(np.linspace(-14, 14, 701)) / 2  # at which the distribution is tabulated


@dataclass(frozen=True)
class NormalMixture:
    """Normal or skewed, but for a share of outliers, which are Cauchy."""

    skew: float = 0.0
    outlier_rate: float = 0.0
    outlier_scale: float = 1.0

    def quantiles(self, probabilities: Array) -> Array:
        weights, means, sds = self._parts[:, :, None]
        usual = (weights * scipy.special.ndtr((_ERRORS - means) / sds)).sum(axis=0)
        wild = 0.5 + np.arctan(_ERRORS / self.outlier_scale) / np.pi
        return np.interp(probabilities, usual + self.outlier_rate * (wild - usual), _ERRORS)

    def lognormal_correction(self, sds: Array, axis: Axis) -> Array:
        """From the mean of log y to the log of y's mean, on that log `axis`: log E[exp(sd·error)],
        outliers apart. For normal errors it is sd²/2."""
        sds = axis.unit * sds
        if self.skew == 0:
            return sds**2 / 2 / axis.unit
        parts = [np.log(w) + sds * mean + (sds * sd) ** 2 / 2 for w, mean, sd in self._parts.T]
        with np.errstate(invalid="ignore"):  # a NaN x gives NaN
            return np.logaddexp.reduce(parts, axis=0) / axis.unit

    @cached_property
    def _parts(self) -> Array:
        mixture = np.empty((3, PARTS))
        return mixture[:, : skewed_mixture(self.skew, mixture)]


NORMAL = NormalMixture()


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
        z = _SPACING * (j - (parts - 1) / 2)
        growth = math.exp(skew * z)
        weight, centre, sd = (
            math.exp(-z * z / _TWICE_THE_REST),
            (growth - 1) / skew,
            _WIDTH * growth,
        )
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
