"""Where each point's true x is likely to be, given the x that was written down.

Averages over a true x are taken by Gauss–Hermite quadrature. Its nodes are quantiles of that x's
own distribution, so they stay among possible values however large the error is beside x itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.posterior.form import among
from curvewise.wrappers.errors_in_x.deconvolution import Histogram
from curvewise.wrappers.errors_in_x.readings import Readings

_SCORES, WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
WEIGHTS /= WEIGHTS.sum()
_LEAST_VALUES, _LEAST_REPEATS = 5, 3  # either of which may show that x was set
_JITTER, _ON_GRID = 0.2, 0.85  # of a step, by which a gap may be off; and the share that are not
_LEAST_SPREAD = 1.1  # of the readings' variance, over that which their errors explain
_MOST_STRETCH = 3  # of a point's scatter
_GRID = 500  # places in the table of a curve that are evenly spaced; and that follow the points
_NEAR = 11  # points, whose median sd is the usual one
_LEAST_RUN = 1e-12  # over which a slope is taken, as a share of the range


@dataclass(frozen=True)
class TrueX:
    """The distribution of each point's true x, as u on the `axis` of the fit."""

    axis: Axis
    x: Array  # where each point is put: at the mean of its u, in the user's units
    nodes: Array  # (nodes, n): values of u, whose probabilities are the `WEIGHTS`
    stretch: Array  # on the scatter, where a small sd rests on knowing where the true x end
    reliability: float  # the share of the readings' variance that is real

    @classmethod
    def of(cls, data: Measurements, sigma_x: Array, axis: Axis) -> Self:
        readings, probabilities = Readings.of(data.x, sigma_x, axis), scipy.special.ndtr(_SCORES)
        _check_spread(readings, data.x_name)
        if is_berkson(data.x, sigma_x, data.groups):
            nodes, stretch, reliability = (
                readings.jittered(probabilities),
                np.ones(data.x.size),
                1.0,
            )
        else:
            nodes = Histogram.fitted(readings).posterior_quantiles(readings, probabilities)
            means, sds = moments(readings.error_axis.forward(axis.back(nodes)))
            usual = readings.sds / np.hypot(1, readings.sds / means.std())  # if true x were normal
            stretch = np.clip(usual / (sds + 1e-300), 1, _MOST_STRETCH)
            means, sds = moments(nodes)
            reliability = 1 / float(1 + np.median(sds) ** 2 / means.var())
        nodes = np.where(sigma_x > 0, nodes, axis.forward(data.x))
        x = np.where(sigma_x > 0, axis.back(WEIGHTS @ nodes), data.x)
        return cls(axis, x, nodes, stretch, reliability)

    @cached_property
    def means(self) -> Array:
        return self.axis.forward(self.x)

    @cached_property
    def grid(self) -> Array:
        """The u at which a curve is tabulated: from the first point to the last."""
        ordered = np.sort(self.means)
        return np.union1d(np.linspace(ordered[0], ordered[-1], _GRID), among(ordered, _GRID))

    @cached_property
    def sds(self) -> Array:
        """The usual sd of a true u, along the `grid`."""
        order = np.argsort(self.means)
        usual = scipy.ndimage.median_filter(moments(self.nodes)[1][order], _NEAR, mode="nearest")
        return np.interp(self.grid, self.means[order], usual)

    def continued(self, table: Array) -> Callable[[Array], Array]:
        """The function of u whose values on the `grid` are the rows of the `table`. Beyond each
        end it goes straight on, with the slope that it has over the last sd."""
        joined = partial(scipy.interpolate.make_interp_spline, k=1)
        ends, within = self.grid[[0, -1]], joined(self.grid, table)
        inward = np.clip(self.sds[[0, -1]], _LEAST_RUN * np.ptp(ends), np.ptp(ends)) * [1, -1]
        places, values = ends - inward, 2 * within(ends) - within(ends + inward)
        return joined(np.r_[places[0], self.grid, places[1]], np.r_[values[:1], table, values[1:]])


def moments(values: Array) -> tuple[Array, Array]:
    """The mean and sd of a quantity that has these values at the nodes."""
    mean = WEIGHTS @ values
    return mean, np.sqrt(WEIGHTS @ (values - mean) ** 2)


def _check_spread(readings: Readings, name: str) -> None:
    z, precisions = readings.z, readings.sds**-2.0
    if precisions @ (z - np.average(z, weights=precisions)) ** 2 < _LEAST_SPREAD * (z.size - 1):
        raise InputError(
            f"sigma_x (typically {np.median(readings.sigma_x):.3g}) accounts for the whole spread "
            f"of {name} (sd {readings.x.std(ddof=1):.3g}), so the data cannot show a curve. "
            f"It must be a standard deviation, in the units of {name}."
        )


def is_berkson(x: Array, sds: Array, groups: Indices | None) -> bool:
    """Whether sorted x are settings that the truth jitters about, rather than noisy readings:
    whether the errors are Berkson's, rather than classical.

    Readings would not fall on an even grid, in x or in log x, with equal numbers at each value.
    """
    if _is_grid(x, sds) or (x[0] > 0 and _is_grid(np.log(x), sds / x)):
        return True
    if groups is None:
        return False
    members = (groups == group for group in np.unique(groups))
    return 2 * sum(own.sum() for own in members if is_berkson(x[own], sds[own], None)) > x.size


def _is_grid(x: Array, sds: Array) -> bool:
    values, counts = np.unique(x, return_counts=True)
    if values.size < _LEAST_VALUES and counts.min() < _LEAST_REPEATS:
        return False
    if np.ptp(counts) == 0 and counts[0] >= _LEAST_REPEATS:  # at whatever spacing
        return True
    gaps = np.diff(values)
    step = np.median(gaps) if gaps.size else 0.0
    even = np.abs(gaps - step) < _JITTER * min(step, sds.mean())
    alike = counts == np.median(counts)
    return bool(even.sum() > _ON_GRID * even.size and alike.mean() > _ON_GRID)
