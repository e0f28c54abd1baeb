"""The posterior of every model of several inputs."""

import functools
import math
from dataclasses import dataclass, field

import numpy as np

from curvewise._threads import one_thread
from curvewise._types import Array
from curvewise.data.axes import LOG, Axis
from curvewise.models.gp.inducing import WAVES, InducingBasis, TrainingSet
from curvewise.models.gp.kernels import input_warp
from curvewise.posterior.distributions import StudentT, student_steps
from curvewise.posterior.form import Form
from curvewise.posterior.interface import Posterior

_FARTHEST = 1e100  # on a scaled axis, so that squares stay finite
_CURVE_LENGTH = 0.42  # an additive curve's length scale, about √2 times the width of its bumps
_STEP = 1e-3  # in the level, for differences of the lognormal correction


class _Curve(StudentT):
    """On a log axis the curve's own variance does not raise it: far from the data, that is vast."""

    def mean(self) -> Array:
        return self.axis.back(self.location)


@dataclass(frozen=True)
class SurfacePosterior(Posterior):
    """Gaussian or Student-t weights on a basis of the inputs, each scaled and then warped."""

    x_axis: Axis = field(default=Axis(), init=False)
    axes: tuple[Axis, ...]
    warps: Array
    basis: InducingBasis
    weights: Array
    dof: float
    root: Array | None  # root @ root.T is the weights' covariance
    training_set: TrainingSet | None = None  # from which `root` can be rebuilt
    widening: float = 1.0  # of the curve's sd, since the prior was itself fitted

    @property
    def size(self) -> int:
        return self.weights.size + WAVES * len(self.basis.kernel.ard)

    @property
    def input_axes(self) -> tuple[Axis, ...]:
        """An input that is warped much as its logarithm would warp it is given a log axis."""
        return tuple(map(_nearest_axis, self.axes, self.warps))

    @property
    def form(self) -> Form:
        """A length scale is infinite along an input in which the surface is straight."""
        kernel = self.basis.kernel
        if not kernel.ard:
            return Form()
        amplitudes = np.array([part.amplitude for part in kernel.ard])
        inverse_lengths = np.array([part.inverse_lengths for part in kernel.ard])
        steepness = amplitudes**2 @ inverse_lengths**2 + (kernel.curves / _CURVE_LENGTH) ** 2
        with np.errstate(divide="ignore"):
            variance = kernel.ard_variance + kernel.curves**2 + 1e-300
            return Form(length_scales=(steepness / variance) ** -0.5)

    def mean(self, u: Array) -> Array:
        level = self.basis.values(self._warped(u)[0], self.weights)
        return self.y_axis.back(self._corrected(level))

    def curve(self, u: Array) -> StudentT:
        level, variance = self._moments(u)
        return _Curve(self._corrected(level), np.sqrt(variance), self.dof, self.y_axis)

    def measurement(self, u: Array, sigma: Array | None = None) -> StudentT:
        level, variance = self._moments(u)
        axis = self.y_axis
        if sigma is not None:
            sigma = axis.errors(sigma, axis.back(self._corrected(level)))
        about = StudentT(level, np.sqrt(variance), self.dof, axis)
        return self.noise_model.about_moments(about, u, sigma)

    def noise(self, u: Array) -> Array:
        level = self.basis.values(self._warped(u)[0], self.weights)
        return self.y_axis.unit * self.noise_model.typical(u, level)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        w = self._warped(u)[0]
        columns, remainder = self.basis.at(w)
        unseen = np.sqrt(remainder)[:, None] * self.basis.remainder_directions(w, columns, rng)
        spread = self.widening * np.hstack([columns @ self.covariance_root, unseen])
        steps = student_steps(count, spread.shape[1], self.dof, rng)
        return self.y_axis.back(self._corrected(columns @ self.weights) + steps @ spread.T)

    def partial_derivative(self, u: Array, along: int, order: int) -> StudentT:
        """By the chain rule, through the input's warp and y's axis. On a log axis its sd is
        right to first order in the curve's."""
        w, dw, ddw = self._warped(u)
        dw, ddw = dw[:, along], ddw[:, along]
        columns = self.basis.derivatives(w, along)
        level, slope, curvature = columns @ self.weights
        df, ddf = slope * dw, curvature * dw**2 + slope * ddw
        dy, ddy, dddy = self._link_derivatives(level)
        if order == 1:
            value, mix = dy * df, np.array([ddy * df, dy * dw, 0 * dw])
        else:
            value = ddy * df**2 + dy * ddf
            mix = np.array([dddy * df**2 + ddy * ddf, 2 * ddy * df * dw + dy * ddw, dy * dw**2])
        size = np.abs(mix).max(axis=0) + 1e-300
        mixed = np.einsum("kn,knm->nm", mix / size, columns)
        variance = self._variance(mixed, self.basis.mixed_remainder(mix / size, mixed, along))
        return StudentT(value, size * np.sqrt(variance), self.dof, Axis())

    @functools.cached_property
    def covariance_root(self) -> Array:
        if self.root is not None:
            return self.root
        assert self.training_set is not None
        with one_thread():
            return self.training_set.solve(self.basis, np.zeros(len(self.training_set.w))).root

    def _warped(self, u: Array) -> tuple[Array, Array, Array]:
        """The model's coordinates, and their two derivatives in the user's units."""
        t = np.column_stack([axis.forward(x) for axis, x in zip(self.axes, u.T, strict=True)])
        t[np.isnan(t).any(axis=1)] = np.nan
        w, slope, curvature = input_warp(np.clip(t, -_FARTHEST, _FARTHEST), self.warps)
        logs, units = np.array([(axis.log, axis.unit) for axis in self.axes]).T
        with np.errstate(all="ignore"):
            dt = 1 / units / np.where(logs, u, 1)
            return w, slope * dt, (curvature - slope * logs * units) * dt**2

    def _moments(self, u: Array) -> tuple[Array, Array]:
        columns, remainder = self.basis.at(self._warped(u)[0])
        return columns @ self.weights, self._variance(columns, remainder)

    def _variance(self, columns: Array, remainder: Array) -> Array:
        carried = np.square(columns @ self.covariance_root).sum(axis=1)
        return self.widening**2 * (carried + remainder)

    def _corrected(self, level: Array) -> Array:
        """With the lognormal correction. The noise depends on the inputs only through the level."""
        if not self.y_axis.log:
            return level
        sd = self.noise_model.typical(level, level)
        return level + self.noise_model.likelihood.lognormal_correction(sd, self.y_axis)

    def _link_derivatives(self, level: Array) -> tuple[Array, Array, Array]:
        """The first three derivatives of the curve with respect to the level."""
        unit = self.y_axis.unit
        if not self.y_axis.log:
            return unit + 0 * level, 0 * level, 0 * level
        below, here, above = (self._corrected(level + shift) for shift in (-_STEP, 0, _STEP))
        rate = unit * (above - below) / 2 / _STEP
        change = unit * (above - 2 * here + below) / _STEP**2
        y = self.y_axis.back(here)
        return y * rate, y * (rate**2 + change), y * rate * (rate**2 + 3 * change)


def _nearest_axis(axis: Axis, warp: float) -> Axis:
    ends = axis.back(np.array([-1.0, 1.0]))
    if axis.log or ends[0] <= 0 or warp < max(1, math.log(ends[1] / ends[0]) / 2):
        return axis
    return Axis.spanning(ends, LOG)
