"""y as the sampler sees it, arranged so that its sums of squares lose the fewest digits.

Those sums can resolve an sd down to `LEAST_SD` of v's size at each point, and no further. So where
the noise is smaller than that, v is made small too: a polynomial trend is taken off, or v's zero
is put at the level where the noise is least.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial import polynomial

from curvewise._types import Array, Flags
from curvewise.data.axes import LINEAR, Axis, Transform
from curvewise.data.difference_estimators import quietest_stretch
from curvewise.models.adaptive.prior import FINEST_SD, LEAST_SD, QUIET_SHARE

_MOST_DEGREE, _POINTS_PER_DEGREE = 3, 8
_LEFT_OVER = 1e-4  # of y's sd: a trend must leave less than this
_ROUNDING = 1e-13  # of y's size: what leaves less than this is exact
_LARGEST = 1e12


@dataclass(frozen=True)
class Scaled:
    axis: Axis
    v: Array
    trend: Array  # the coefficients of u, u² and u³, or of fewer, that have been taken off v
    least_sds: Array

    @classmethod
    def of(
        cls, u: Array, y: Array, transform: Transform, spikes: Flags, *, may_detrend: bool
    ) -> Self:
        axis, trend = Axis.standardising(y[~spikes], transform), np.zeros(0)
        if may_detrend and transform == LINEAR and (trend := _trend(u, y, spikes, axis)).size:
            y = y - polynomial.polyval(u, np.r_[0, trend])
            axis = Axis.standardising(y[~spikes], transform)
        v, least = np.clip(axis.forward(y), -_LARGEST, _LARGEST), LEAST_SD
        noise, quiet = quietest_stretch(u, v)
        if (finest := max(QUIET_SHARE * noise, LEAST_SD * np.ptp(quiet), FINEST_SD)) < least:
            axis, least = replace(axis, centre=axis.centre + axis.unit * np.median(quiet)), finest
            v = np.clip(axis.forward(y), -_LARGEST, _LARGEST)
        return cls(axis, v, trend / axis.unit, np.clip(LEAST_SD * np.abs(v), least, LEAST_SD))


def _trend(u: Array, y: Array, spikes: Flags, axis: Axis) -> Array:
    """The simplest polynomial that is nearly all of y, less its constant; or none."""
    u, v = u[~spikes], axis.forward(y[~spikes])
    rounding = _ROUNDING * (1 + abs(axis.zero))
    for degree in range(1, min(_MOST_DEGREE, np.unique(u).size // _POINTS_PER_DEGREE) + 1):
        design = polynomial.polyvander(u, degree)
        coefficients = np.linalg.lstsq(design, v)[0]
        if (left := np.std(v - design @ coefficients)) < _LEFT_OVER:
            return axis.unit * coefficients[1:] if left > rounding else np.zeros(0)
    return np.zeros(0)
