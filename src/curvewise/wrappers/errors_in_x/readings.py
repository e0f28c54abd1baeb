"""The x that were written down, on the axis where their errors are normal. That need not be the
axis of the fit.

An error of 0.05 is normal in x, and one of 5% is normal in log x, however x is plotted. Carrying
either to another axis by its derivative fails as soon as the error is not small beside x.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.axes import LINEAR, Asinh, Axis, Transform

_CROSSOVERS = 60  # that are tried, evenly spaced in their logarithm
_BELOW = 1e-3  # the least of them, as a share of the least |x|: errors are then purely relative
_GAIN = 3  # the factor by which a crossover must cut the variance of the errors' logs
_MOST_POINTS = 3000  # that choose among them
_EXACT = 1e-6  # the error that stands for none, as a share of the usual one
_ROUNDING = 1e-14  # the least error, as a share of the largest value


@dataclass(frozen=True)
class Readings:
    """Sorted x, and the same as z on the `error_axis`, where their errors have these `sds`."""

    fit_axis: Axis
    error_axis: Axis
    x: Array
    sigma_x: Array
    z: Array
    sds: Array

    @classmethod
    def of(cls, x: Array, sigma_x: Array, fit_axis: Axis) -> Self:
        axis = error_axis(x, sigma_x)
        z, sds = axis.forward(x), axis.errors(sigma_x, x)
        least = max(_EXACT * np.median(sds[sds > 0]), _ROUNDING * np.abs(z).max())
        return cls(fit_axis, axis, x, sigma_x, z, np.maximum(sds, least))

    def take(self, some: slice) -> Self:
        return replace(
            self, x=self.x[some], sigma_x=self.sigma_x[some], z=self.z[some], sds=self.sds[some]
        )

    @cached_property
    def lowest(self) -> float:
        """The z at which the fit's axis ends: that of x = 0 for a log axis, and otherwise −∞."""
        return float(self.error_axis.forward(self.fit_axis.back(np.array(-np.inf))))

    def kept(self, z: Array, sds: Array) -> Array:
        """The probability that z plus an error is on the fit's axis. Errors are cut off there."""
        return scipy.special.ndtr((z - self.lowest) / sds)

    def jittered(self, probabilities: Array) -> Array:
        """The quantiles of u, shape (probabilities, n), if each x is moved by its error."""
        above = self.kept(self.z, self.sds) * (1 - probabilities[:, None])
        z = self.z - self.sds * scipy.special.ndtri(above)
        return self.fit_axis.forward(self.error_axis.back(z))


def error_axis(x: Array, sigma_x: Array) -> Axis:
    """The variance-stabilising axis: that on which the errors are most nearly of one size.

    asinh(x/c) evens out errors that are absolute below the crossover c, and relative above it.
    The choice minimises the variance of log(sigma_x / run(x)). A crossover must explain most of
    that, since large errors put their own readings far out, and so seem to grow a little with |x|.
    The axis is not centred, so that small x keep their digits.
    """
    some = np.flatnonzero(sigma_x)
    some = some[:: some.size // _MOST_POINTS + 1]
    places, sds = x[some], sigma_x[some]
    variances: dict[Transform, float] = {LINEAR: float(np.log(sds).var())}
    if np.ptp(sds) and (sizes := np.abs(places[places != 0])).size:
        for crossover in np.geomspace(_BELOW * sizes.min(), sizes.max(), _CROSSOVERS):
            transform = Asinh(float(crossover))
            variances[transform] = _GAIN * float(np.log(sds / transform.run(places)).var())
    best = min(variances, key=variances.__getitem__)
    return Axis(best, 0.0, Axis.spanning(x, best).unit)
