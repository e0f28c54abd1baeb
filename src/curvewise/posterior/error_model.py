"""What a fit has learnt about quoted errors and about experiments, to predict new measurements.

    y = curve + the experiment's systematic error + noise
    noise variance = (factor · quoted)² + (the experiment's scatter · excess)²

Sizes are on the model's y axis.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy

from curvewise._types import Array

BIAS_DOF = 4  # systematic errors are Student's t, so one rogue experiment does not discredit all
LOG_BIAS_SPREAD = 1.3  # the prior sd of the log of their scale, about `expected_bias`
SCATTER_SPREAD = 0.7  # the half-normal prior's scale, for the sd of the experiments' log scatter


def expected_bias(noise: float, spread: float) -> float:
    """The prior's median for the systematic errors' scale, given the noise and y's own sd."""
    return max(1.5 * noise, 0.02 * spread)


@dataclass(frozen=True)
class Quoted:
    """The usual quoted error along the curve, and the factor by which quotes fall short."""

    sites: Array
    log_sd: Array
    factor: float

    @classmethod
    def of(cls, u: Array, sds: Array, factor: float) -> Self:
        """`u` is sorted. The usual error is the median of the nearest few."""
        window = 2 * min(int(u.size**0.5 / 2), 50) + 1
        usual = scipy.ndimage.median_filter(np.log(sds), window, mode="nearest")
        step = u.size // 1000 + 1
        return cls(u[::step], usual[::step], factor)

    def typical(self, u: Array) -> Array:
        return np.exp(np.interp(u, self.sites, self.log_sd))


@dataclass(frozen=True)
class Systematics:
    """How a new experiment may differ. Each field holds equally likely values."""

    offsets: Array  # its offset, in the units of the model's axis
    scales: Array  # its scale factor, less 1; zeros on a log axis, where that is an offset
    scatters: Array  # the factor on its excess scatter


@dataclass(frozen=True)
class Widening:
    """A smooth factor of at least 1 on each draw's distance from the mean curve."""

    sites: Array
    factors: Array

    def __call__(self, u: Array) -> Array:
        inside = np.clip(np.nan_to_num(u), self.sites[0], self.sites[-1])
        return scipy.interpolate.pchip_interpolate(self.sites, self.factors, inside)


def log_bias_prior(log_size: Any, log_expected: float, experiments: int) -> Any:
    """The log prior of the log of the systematic errors' scale, in units of y's own sd.

    Student's t with 3 dof, so that a few experiments that disagree widely are believed. The errors
    may be as large as y's whole spread, but not much more. A lone experiment tells nothing of the
    scale, so a heavy tail would only swamp its curve. Numba can compile this.
    """
    distance = (log_size - log_expected) / LOG_BIAS_SPREAD
    fall = 2 * np.log1p(distance**2 / 3) if experiments > 1 else distance**2
    return -fall - np.exp(2 * log_size) / 4
