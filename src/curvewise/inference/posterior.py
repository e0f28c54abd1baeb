"""What every method returns, and its closed form for a single basis."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from curvewise._base import Array
from curvewise.data.axes import Axis
from curvewise.inference.distributions import Distribution, Range, StudentT
from curvewise.terms.sets import Features


class Posterior(Protocol):
    """Beliefs about the curve. Arguments are on the model's x axis, results in y's units."""

    @property
    def x_axis(self) -> Axis: ...

    @property
    def y_axis(self) -> Axis: ...

    @property
    def size(self) -> int:
        """How many numbers are worked out for each value of u."""

    def curve(self, u: Array) -> Distribution:
        """Where the true curve, the mean of y, is."""

    def measurement(self, u: Array, sigma: Array | None = None) -> Range:
        """Where a new measurement will fall, if its quoted error in y's units is `sigma`."""

    def noise(self, u: Array) -> Array:
        """The noise's standard deviation; on a log axis, that of log y."""

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        """Plausible curves, shape (count, n)."""


@dataclass(frozen=True)
class GaussianPosterior:
    """One basis with Gaussian weights, or Student-t ones where the noise level was estimated."""

    x_axis: Axis
    y_axis: Axis
    features: Features
    weights: Array
    root: Array  # root @ root.T is the weights' covariance
    noise_sd: float
    dof: float

    @property
    def size(self) -> int:
        return len(self.weights)

    def curve(self, u: Array) -> StudentT:
        """The lecture's equation 5: σ_y² = φ'Vφ."""
        location, variance = self._moments(u)
        return StudentT(location + self._lift, np.sqrt(variance), self.dof, self.y_axis)

    def measurement(self, u: Array, sigma: Array | None = None) -> StudentT:
        """Li's equation 15: s² = 1/β + φ'Sφ."""
        location, variance = self._moments(u)
        return StudentT(location, np.sqrt(variance + self.noise_sd**2), self.dof, self.y_axis)

    def noise(self, u: Array) -> Array:
        return np.full(u.size, self.noise_sd * self.y_axis.unit)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        steps = rng.standard_normal((count, self.size))
        if math.isfinite(self.dof):
            steps *= np.sqrt(self.dof / rng.chisquare(self.dof, (count, 1)))
        weights = self.weights + steps @ self.root.T
        return self.y_axis.back(weights @ self.features(u) + self._lift)

    @property
    def _lift(self) -> float:
        """From the mean of log y to the log of y's mean: E[exp(ε)] = exp(σ²/2)."""
        return self.y_axis.unit * self.noise_sd**2 / 2 if self.y_axis.log else 0.0

    def _moments(self, u: Array) -> tuple[Array, Array]:
        columns = self.features(u)
        spread = self.root.T @ columns
        return self.weights @ columns, np.einsum("kn,kn->n", spread, spread)
