"""Errors in x for any method, by regression calibration.

Each point is moved to its expected true x. What doubt remains about x blurs the curve and
scatters y, so the blur is taken off y and the scatter is added to its error. Both depend on the
curve, so the method is run a few times.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from curvewise._types import Array, Seed
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.linear.scatter import Residuals
from curvewise.models.method import Method, Result
from curvewise.posterior.interface import Posterior
from curvewise.wrappers.errors_in_x.true_x import calibrated, were_set
from curvewise.wrappers.errors_in_x.widening import widened

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()


def solve_with_errors_in_x(method: Method, data: Measurements, rng: Seed) -> Result:
    sigma_x, data = data.sigma_x, replace(data, sigma_x=None)
    result = pilot = method.solve(data, rng)
    if sigma_x is None or not sigma_x.any():
        return pilot
    places = _Places.of(data, sigma_x, pilot.posterior)
    was_quoted = data.sigma is not None
    method, data = _with_beta_as_sigma(method, data)
    y_axis = pilot.posterior.y_axis
    data = data.on_axes(pilot.posterior.x_axis.transform, y_axis.transform)
    for _ in range(3 if pilot.posterior.form.is_fixed else 2):
        curve, blur, scatter = places.effects(result.posterior)
        v = y_axis.forward(data.y) - blur
        own = _errors_in_y(data, v - curve, scatter, result, pilot)
        y, sds = y_axis.back(v), np.hypot(own, scatter)
        sigma = sds / y_axis.errors(np.ones(y.size), y)
        order = np.lexsort((y, places.x))
        result = method.solve(replace(data, x=places.x, y=y, sigma=sigma).take(order), rng)
        result = replace(result, outliers=np.sort(order[result.outliers]))
    result = result if was_quoted else _unquoted(result)
    return widened(result, places.inflation(scatter, sds), pilot.posterior, data.x)


def _unquoted(result: Result) -> Result:
    """Without what compares the scatter with quoted errors, for the user quoted none."""
    findings = dict(result.findings)
    remarks = findings.pop("Scatter", "").split("; ")
    if others := "; ".join(remark for remark in remarks if "quoted" not in remark):
        findings["Scatter"] = others
    return replace(result, chi2_per_dof=None, findings=findings)


@dataclass(frozen=True)
class _Places:
    """The true x of each point. Its mean and sd are on the axes of the fit that ignored them."""

    pilot: Posterior
    x: Array
    means: Array
    sds: Array
    stretch: Array  # on the scatter, where a small sd rests on knowing where the true x end
    reliability: float  # the share of the readings' variance that is real

    @classmethod
    def of(cls, data: Measurements, sigma_x: Array, pilot: Posterior) -> "_Places":
        u, sds = pilot.x_axis.forward(data.x), pilot.x_axis.errors(sigma_x, data.x)
        precisions = 1 / np.square(np.maximum(sds, 1e-9 * np.ptp(u)))
        if precisions @ (u - np.average(u, weights=precisions)) ** 2 < 1.1 * (u.size - 1):
            raise InputError(
                f"sigma_x (typically {np.median(sigma_x):.3g}) accounts for the whole spread of "
                f"{data.x_name} (sd {data.x.std(ddof=1):.3g}), so the data cannot show a curve. "
                f"It must be a standard deviation, in the units of {data.x_name}."
            )
        if were_set(data.x, sigma_x, data.groups):
            return cls(pilot, data.x, u, sds, np.ones(u.size), 1.0)
        means, doubts = calibrated(u, sds)
        usual = sds / np.hypot(1, sds / means.std())  # the sd if true x were normal
        stretch = np.clip(usual / (doubts + 1e-300), 1, 3)
        x = np.where(sigma_x > 0, pilot.x_axis.back(means), data.x)
        if not pilot.form.is_fixed:  # lest the data's own ends be extrapolated
            x[[0, -1]] = data.x[[0, -1]]
        return cls(
            pilot, x, means, doubts, stretch, 1 / float(1 + np.median(doubts) ** 2 / means.var())
        )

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

    def inflation(self, scatter: Array, sds: Array) -> float:
        """The factor on the band for having learnt the distribution of true x from the same points.

        With reliability λ, the variance that x adds to a line's slope grows by (2 − λ)/λ.
        """
        share = float(np.mean(np.square(scatter / sds)))
        return float((1 + 2 * share * (1 / self.reliability - 1)) ** 0.5)

    def _curve(self, posterior: Posterior) -> Any:
        """The mean curve, tabulated among the points and continued straight beyond them."""
        grid = np.linspace(self.means.min(), self.means.max(), 1000)
        u = posterior.x_axis.forward(self.pilot.x_axis.back(grid))
        if posterior.form.is_fixed:  # its median, since the mean may overflow on a log axis
            v = self.pilot.y_axis.forward(posterior.curve(u).central(0.0)[0])
        else:  # detail finer than the errors is chance, which a correction would only amplify
            v = self.pilot.y_axis.forward(posterior.curve(u).mean())
            v = _smoothed(v, 0.7 * np.median(self.sds) / (grid[1] - grid[0]))
        grid = np.r_[2 * grid[0] - grid[30], grid, 2 * grid[-1] - grid[-31]]
        v = np.r_[2 * v[0] - v[30], v, 2 * v[-1] - v[-31]]
        return scipy.interpolate.make_interp_spline(grid, v, k=1)


def _smoothed(values: Array, width: float) -> Array:
    """A Gaussian average over `width` places, which leaves a straight line as it is."""
    padded = np.pad(values, values.size, "reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(padded, max(width, 0.1))[values.size : -values.size]


def _with_beta_as_sigma(method: Any, data: Measurements) -> tuple[Method, Measurements]:
    """A method's own `beta` states the errors in y, to which those from x must be added."""
    if getattr(method, "beta", None) is None:
        return method, data
    sigma = method.beta**-0.5 * (data.y if data.yscale == "log" else np.ones(data.y.size))
    return replace(method, beta=None), replace(data, sigma=sigma)


def _errors_in_y(
    data: Measurements, misses: Array, scatter: Array, latest: Result, pilot: Result
) -> Array:
    """As quoted; or else what the `scatter` from x leaves unexplained of the curve's `misses`.

    That is either even, or follows the noise that was found without sigma_x.
    """
    axis = pilot.posterior.y_axis
    if data.sigma is not None:
        return axis.errors(data.sigma, data.y)
    groups = np.zeros(misses.size, np.intp)
    if data.groups is not None:
        groups = np.unique(data.groups, return_inverse=True)[1]
        errors = np.array([each.error for each in latest.experiments])[groups]
        scaled = latest.experiments[0].kind == "scale"
        corrected = data.y / (1 + errors) if scaled else data.y - errors
        misses = misses + axis.forward(corrected) - axis.forward(data.y)
    usual = np.ones(misses.size)
    usual[latest.outliers] = 0
    noise = pilot.posterior.noise(pilot.posterior.x_axis.forward(data.x)) / axis.unit
    options = []
    for shape in (np.full(noise.size, np.median(noise)), noise):
        found, score = Residuals(usual * misses / shape, usual, scatter / shape, groups).added()
        sds = shape * np.maximum(found.excess[groups], 0.1)
        options.append((score - usual @ np.log(shape), sds))
    return max(options, key=lambda option: option[0])[1]
