"""Errors in x for any method, by regression calibration.

Each point is moved to its expected true x. The variance that remains in x blurs the curve and
scatters y, so the blur is taken off y and the scatter is added to its error. Both depend on the
curve, so the method is run a few times.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.findings import NoiseTraits
from curvewise.models.linear.scatter import Residuals
from curvewise.models.method import Method, Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import Quoted
from curvewise.wrappers.errors_in_x.true_x import TrueX, moments
from curvewise.wrappers.errors_in_x.widening import deblurred, inflated

_SMOOTHING = 0.7  # of the errors in x: the width below which the curve's detail is chance
_KERNEL = np.linspace(-4, 4, 81)  # normal scores, at which that smoothing takes the curve
_LEAST_NOISE = 0.1  # of that found without sigma_x, which stays in y
_MOST_RELATIVE = 1.9  # scatter of log y that is quoted to the default, which takes none above 2
_ROUNDS_FIXED, _ROUNDS_SAMPLED = 3, 2  # refits, of a single basis and of an average over many


@dataclass(frozen=True)
class Corrected:
    """The measurements that one round fits."""

    data: Measurements
    order: Indices  # their indices among the originals
    sds: Array  # the whole error of each original point, on the pilot's y axis
    misses: Array  # likewise, its root mean square distance from the curve at the x that was read
    share: float  # of the variance in y, that the errors in x cause

    def in_order(self, result: Result) -> Result:
        return replace(result, outliers=np.sort(self.order[result.outliers]))


@dataclass(frozen=True)
class RegressionCalibration:
    method: Method
    data: Measurements  # on the pilot's axes
    pilot: Result  # the fit that ignored the errors in x
    true_x: TrueX
    was_quoted: bool

    @classmethod
    def of(cls, method: Any, data: Measurements, pilot: Result) -> Self:
        """A method's own `beta` states the errors in y, to which those from x must be added."""
        fit, was_quoted = pilot.posterior, data.sigma is not None
        assert data.sigma_x is not None
        true_x = TrueX.of(data, data.sigma_x, fit.x_axis)
        data = replace(data, sigma_x=None).on_axes(fit.x_axis.transform, fit.y_axis.transform)
        if beta := getattr(method, "beta", None):
            sigma = beta**-0.5 * fit.y_axis.transform.run(data.y) * np.ones(data.y.size)
            method, data = replace(method, beta=None), replace(data, sigma=sigma)
        return cls(method, data, pilot, true_x, was_quoted)

    @property
    def rounds(self) -> int:
        return _ROUNDS_FIXED if self.pilot.posterior.form.is_fixed else _ROUNDS_SAMPLED

    def corrected(self, latest: Result) -> Corrected:
        """For a point that is put at x and whose true x is t, the blur is E[f(t)] − f(x) and the
        scatter is the sd of f(t). It is `off` the curve by the rms of f(t) − f(reading)."""
        data, true_x, y_axis = self.data, self.true_x, self.pilot.posterior.y_axis
        curve = true_x.continued(self._table(latest))
        expected, spread = moments(curve(true_x.nodes))
        off = np.hypot(spread, expected - curve(true_x.axis.forward(data.x)))
        unmoved = self._unmoved(off)
        x = np.where(unmoved, data.x, true_x.x)
        blur = expected - curve(true_x.axis.forward(x))
        scatter = self._quotable(np.maximum(true_x.stretch * spread, unmoved * off))
        v = y_axis.forward(data.y)
        own = _errors_in_y(data, v - expected, scatter, latest, self.pilot)
        sds, misses = np.hypot(own, scatter), np.hypot(own, self._quotable(off))
        y = y_axis.back(v - blur - self._lognormal_excess(own, sds, misses))
        sigma, order = sds / y_axis.errors(np.ones(y.size), y), np.lexsort((y, x))
        moved = replace(data, x=x, y=y, sigma=sigma).take(order)
        return Corrected(moved, order, sds, misses, float(np.mean(np.square(scatter / sds))))

    def finished(self, result: Result, last: Corrected) -> Result:
        """The band allows for having learnt the distribution of true x from the same points: with
        reliability λ, the variance that x adds to a line's slope grows by (2 − λ)/λ."""
        if not self.was_quoted:  # so nothing compares the scatter with quoted errors
            findings = tuple(
                replace(each, quoted_ratio=None) if isinstance(each, NoiseTraits) else each
                for each in result.findings
            )
            result = replace(result, chi2_per_dof=None, findings=findings)
        units = self.pilot.posterior.y_axis.unit / result.posterior.y_axis.unit
        if isinstance(result.posterior, GaussianPosterior):
            result = deblurred(result, self.true_x, units * last.sds)
        result = _with_usual_errors(result, self.data.x, units * last.misses)
        return inflated(result, (1 + 2 * last.share * (1 / self.true_x.reliability - 1)) ** 0.5)

    def _table(self, latest: Result) -> Array:
        """The latest curve along the grid of true x, on the pilot's y axis."""
        true_x, posterior = self.true_x, latest.posterior
        u = true_x.grid
        if latest is self.pilot:  # which knows only the readings, and may be wild away from them
            u = np.interp(u, np.sort(true_x.means), true_x.axis.forward(self.data.x))
        u = posterior.x_axis.forward(true_x.axis.back(u))
        # On a log axis the median, since the mean of an uncertain curve lies far above it.
        y = posterior.curve(u).central(0.0)[0] if posterior.y_axis.log else posterior.mean(u)
        # A basis may swing without bound in a gap, so it is held within a range of the data's y.
        y_axis = self.pilot.posterior.y_axis
        seen = y_axis.forward(self.data.y)
        bounds = y_axis.back(np.array([seen.min() - np.ptp(seen), seen.max() + np.ptp(seen)]))
        v = y_axis.forward(np.clip(y, *bounds))
        if posterior.form.is_fixed:
            return v
        # Detail finer than the errors is chance, which a correction would only amplify.
        nearby = true_x.continued(v)(true_x.grid + _SMOOTHING * true_x.sds * _KERNEL[:, None])
        return np.average(nearby, axis=0, weights=np.exp(-(_KERNEL**2) / 2))

    def _unmoved(self, off: Array) -> Flags:
        """The end points stay where they were read, lest the data's own ends be extrapolated.
        Their blur is then a guess, so all that they are `off` counts as their error, unless that
        is too large to quote."""
        y_axis, ends = self.pilot.posterior.y_axis, np.zeros(off.size, bool)
        ends[[0, -1]] = True
        return ends & (y_axis.unit * off < _MOST_RELATIVE) if y_axis.log else ends

    def _quotable(self, scatter: Array) -> Array:
        """No more than the method can be told of. It finds any more in the residuals."""
        y_axis = self.pilot.posterior.y_axis
        if y_axis.log and isinstance(self.method, Adaptive):
            return np.minimum(scatter, _MOST_RELATIVE / y_axis.unit)
        return scatter

    def _lognormal_excess(self, own: Array, sds: Array, misses: Array) -> Array | float:
        """On a log axis, what the method will wrongly add to the curve for the scatter from x.

        Half a variance takes the mean of log y to the log of its mean, which is right for y's
        `own` errors alone. The default adds each point's, a single basis one weighted mean of the
        usual errors', and the splines none.
        """
        y_axis = self.pilot.posterior.y_axis
        if y_axis.log and isinstance(self.method, Adaptive):
            return y_axis.unit * (sds**2 - own**2) / 2
        if y_axis.log and self.pilot.posterior.form.is_fixed:
            return y_axis.unit * float(1 / np.mean(misses**-2.0) - 1 / np.mean(own**-2.0)) / 2
        return 0.0


def _with_usual_errors(result: Result, x: Array, sds: Array) -> Result:
    """With these as the quoted errors of new measurements that are read at the sorted x."""
    posterior, noise = result.posterior, result.posterior.noise_model
    assert noise.quoted
    quoted = Quoted.of(posterior.x_axis.forward(x), sds, noise.quoted.factor)
    return replace(result, posterior=replace(posterior, noise_model=replace(noise, quoted=quoted)))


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
