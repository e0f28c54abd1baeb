"""Errors in x for any method, by regression calibration.

Each point is moved to its expected true x. The variance that remains in x blurs the curve and
scatters y, so the blur is taken off y and the scatter is added to its error. Both depend on the
curve, so the method is run a few times.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.findings import NoiseTraits
from curvewise.models.linear.scatter import Residuals
from curvewise.models.method import Method, Result
from curvewise.posterior.interface import Posterior
from curvewise.wrappers.errors_in_x.true_x import calibrated, is_berkson
from curvewise.wrappers.errors_in_x.widening import inflated

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()
_LEAST_SPREAD = 1.1  # of the readings' variance, over that which their errors explain
_SMOOTHING = 0.7  # of the errors in x: the width below which the curve's detail is chance
_LEAST_NOISE = 0.1  # of that found without sigma_x, which stays in y
_ROUNDS_FIXED, _ROUNDS_SAMPLED = 3, 2  # refits, of a single basis and of an average over many
_MOST_STRETCH = 3  # of a point's scatter
_GRID, _END = 1000, 30  # values of the curve that are tabulated; and that give its slope at an end


@dataclass(frozen=True)
class Corrected:
    """The measurements that one round fits."""

    data: Measurements
    order: Indices  # their indices among the originals
    share: float  # of the variance in y, that the errors in x cause

    def in_order(self, result: Result) -> Result:
        return replace(result, outliers=np.sort(self.order[result.outliers]))


@dataclass(frozen=True)
class RegressionCalibration:
    method: Method
    data: Measurements  # on the pilot's axes
    pilot: Result  # the fit that ignored the errors in x
    true_x: "_TrueX"
    was_quoted: bool

    @classmethod
    def of(cls, method: Any, data: Measurements, pilot: Result) -> Self:
        """A method's own `beta` states the errors in y, to which those from x must be added."""
        fit, was_quoted = pilot.posterior, data.sigma is not None
        assert data.sigma_x is not None
        true_x = _TrueX.of(data, data.sigma_x, fit)
        data = replace(data, sigma_x=None).on_axes(fit.x_axis.transform, fit.y_axis.transform)
        if beta := getattr(method, "beta", None):
            sigma = beta**-0.5 * fit.y_axis.transform.run(data.y) * np.ones(data.y.size)
            method, data = replace(method, beta=None), replace(data, sigma=sigma)
        return cls(method, data, pilot, true_x, was_quoted)

    @property
    def rounds(self) -> int:
        return _ROUNDS_FIXED if self.pilot.posterior.form.is_fixed else _ROUNDS_SAMPLED

    def corrected(self, latest: Result) -> Corrected:
        data, x, y_axis = self.data, self.true_x.x, self.pilot.posterior.y_axis
        curve, blur, scatter = self.true_x.effects(latest.posterior)
        v = y_axis.forward(data.y) - blur
        own = _errors_in_y(data, v - curve, scatter, latest, self.pilot)
        y, sds = y_axis.back(v), np.hypot(own, scatter)
        sigma, order = sds / y_axis.errors(np.ones(y.size), y), np.lexsort((y, x))
        share = float(np.mean(np.square(scatter / sds)))
        return Corrected(replace(data, x=x, y=y, sigma=sigma).take(order), order, share)

    def finished(self, result: Result, last: Corrected) -> Result:
        """The band allows for having learnt the distribution of true x from the same points: with
        reliability λ, the variance that x adds to a line's slope grows by (2 − λ)/λ."""
        if not self.was_quoted:  # so nothing compares the scatter with quoted errors
            findings = tuple(
                replace(each, quoted_ratio=None) if isinstance(each, NoiseTraits) else each
                for each in result.findings
            )
            result = replace(result, chi2_per_dof=None, findings=findings)
        inflation = (1 + 2 * last.share * (1 / self.true_x.reliability - 1)) ** 0.5
        return inflated(result, inflation)


@dataclass(frozen=True)
class _TrueX:
    """The true x of each point. Its mean and sd are on the axes of the fit that ignored them."""

    pilot: Posterior
    x: Array
    means: Array
    sds: Array
    stretch: Array  # on the scatter, where a small sd rests on knowing where the true x end
    reliability: float  # the share of the readings' variance that is real

    @classmethod
    def of(cls, data: Measurements, sigma_x: Array, pilot: Posterior) -> "_TrueX":
        u, sds = pilot.x_axis.forward(data.x), pilot.x_axis.errors(sigma_x, data.x)
        precisions = 1 / np.square(np.maximum(sds, 1e-9 * np.ptp(u)))
        if precisions @ (u - np.average(u, weights=precisions)) ** 2 < _LEAST_SPREAD * (u.size - 1):
            raise InputError(
                f"sigma_x (typically {np.median(sigma_x):.3g}) accounts for the whole spread of "
                f"{data.x_name} (sd {data.x.std(ddof=1):.3g}), so the data cannot show a curve. "
                f"It must be a standard deviation, in the units of {data.x_name}."
            )
        if is_berkson(data.x, sigma_x, data.groups):
            return cls(pilot, data.x, u, sds, np.ones(u.size), 1.0)
        means, posterior_sds = calibrated(u, sds)
        usual = sds / np.hypot(1, sds / means.std())  # the sd if true x were normal
        stretch = np.clip(usual / (posterior_sds + 1e-300), 1, _MOST_STRETCH)
        x = np.where(sigma_x > 0, pilot.x_axis.back(means), data.x)
        if not pilot.form.is_fixed:  # lest the data's own ends be extrapolated
            x[[0, -1]] = data.x[[0, -1]]
        reliability = 1 / float(1 + np.median(posterior_sds) ** 2 / means.var())
        return cls(pilot, x, means, posterior_sds, stretch, reliability)

    def effects(self, posterior: Posterior) -> tuple[Array, Array, Array]:
        """For each point: f where it is put, E[f(true x)] less that, and the sd of f(true x)."""
        y_axis = self.pilot.y_axis
        curve = self._curve(posterior)
        centre = curve(self.pilot.x_axis.forward(self.x))
        changes = curve(self.means + self.sds * _NODES[:, None]) - centre
        blur = _WEIGHTS @ changes
        scatter = self.stretch * np.sqrt(_WEIGHTS @ (changes - blur) ** 2)
        if y_axis.log:  # the curve is the mean of y, not of its log
            blur = scipy.special.logsumexp(y_axis.unit * changes.T, 1, _WEIGHTS) / y_axis.unit
        return centre, blur, scatter

    def _curve(self, posterior: Posterior) -> Callable[[Array], Array]:
        """The mean curve, tabulated among the points and continued straight beyond them."""
        grid = np.linspace(self.means.min(), self.means.max(), _GRID)
        u = posterior.x_axis.forward(self.pilot.x_axis.back(grid))
        if posterior.form.is_fixed:  # its median, since the mean may overflow on a log axis
            v = self.pilot.y_axis.forward(posterior.curve(u).central(0.0)[0])
        else:  # detail finer than the errors is chance, which a correction would only amplify
            v = self.pilot.y_axis.forward(posterior.mean(u))
            v = _smoothed(v, _SMOOTHING * np.median(self.sds) / (grid[1] - grid[0]))
        grid, v = (np.r_[2 * a[0] - a[_END], a, 2 * a[-1] - a[-1 - _END]] for a in (grid, v))
        return scipy.interpolate.make_interp_spline(grid, v, k=1)


def _smoothed(values: Array, width: float) -> Array:
    """A Gaussian average over `width` values, which leaves a straight line as it is."""
    padded = np.pad(values, values.size, "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(padded, max(width, 0.1))[values.size : -values.size]


def _errors_in_y(
    data: Measurements, residuals: Array, scatter: Array, latest: Result, pilot: Result
) -> Array:
    """As quoted; or else what the `scatter` from x leaves unexplained of the curve's `residuals`.

    That is either even, or follows the noise that was found without sigma_x.
    """
    axis = pilot.posterior.y_axis
    if data.sigma is not None:
        return axis.errors(data.sigma, data.y)
    groups = np.zeros(residuals.size, np.intp)
    if data.groups is not None:
        groups = np.unique(data.groups, return_inverse=True)[1]
        errors = np.array([each.error for each in latest.experiments])[groups]
        scaled = latest.experiments[0].kind == "scale"
        corrected = data.y / (1 + errors) if scaled else data.y - errors
        residuals = residuals + axis.forward(corrected) - axis.forward(data.y)
    usual = np.ones(residuals.size)
    usual[latest.outliers] = 0
    noise = pilot.posterior.noise(pilot.posterior.x_axis.forward(data.x)) / axis.unit
    options = []
    for shape in (np.full(noise.size, np.median(noise)), noise):
        found, score = Residuals(usual * residuals / shape, usual, scatter / shape, groups).added()
        sds = shape * np.maximum(found.excess[groups], _LEAST_NOISE)
        options.append((score - usual @ np.log(shape), sds))
    return max(options, key=lambda option: option[0])[1]
