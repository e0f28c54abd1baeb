"""What every method returns, and its closed form for a single basis."""

from dataclasses import KW_ONLY, dataclass
from typing import Protocol

import numpy as np

from curvewise._types import Array
from curvewise.basis.terms import Features
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import Distribution, Range, StudentT, student_steps
from curvewise.posterior.error_model import Quoted, Systematics


class Posterior(Protocol):
    """Beliefs about the curve. Arguments are on the model's x axis, results in y's units."""

    @property
    def x_axis(self) -> Axis: ...

    @property
    def y_axis(self) -> Axis: ...

    @property
    def size(self) -> int:
        """How many numbers are worked out for each value of u."""

    @property
    def quantile(self) -> float | None:
        """Which quantile of y the curve is; None if it is the mean."""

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
    noise_sd: float  # beyond the quoted errors, if there are any
    dof: float
    _: KW_ONLY
    quoted: Quoted | None = None
    systematics: Systematics | None = None
    to_raw: Array | None = None  # to the user's weights; kept where the band may yet be widened

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def quantile(self) -> float | None:
        return None

    def curve(self, u: Array) -> StudentT:
        """The lecture's equation 5: σ_y² = φ'Vφ."""
        location, variance = self._moments(u)
        return StudentT(location + self.lift, np.sqrt(variance), self.dof, self.y_axis)

    def measurement(self, u: Array, sigma: Array | None = None) -> StudentT:
        """Li's equation 15: s² = 1/β + φ'Sφ, plus a new experiment's systematic error."""
        location, variance = self._moments(u)
        axis = self.y_axis
        shared, scatter = new_experiment(self.systematics, location, axis)
        variance, excess = variance + shared, scatter * self.noise_sd
        own = None if sigma is None else axis.errors(sigma, axis.back(location + self.lift))
        if self.quoted:
            own = self.quoted.factor * (self.quoted.typical(u) if own is None else own)
            variance += own**2 + excess**2
        else:
            variance += excess**2 if own is None else own**2
        return StudentT(location, np.sqrt(variance), self.dof, axis)

    def noise(self, u: Array) -> Array:
        quoted = self.quoted.factor * self.quoted.typical(u) if self.quoted else np.zeros(u.size)
        return np.hypot(quoted, self.noise_sd) * self.y_axis.unit

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        steps = student_steps(count, self.size, self.dof, rng)
        weights = self.weights + steps @ self.root.T
        return self.y_axis.back(weights @ self.features(u) + self.lift)

    @property
    def lift(self) -> float:
        """From the mean of log y to the log of y's mean: E[exp(ε)] = exp(σ²/2).

        Where σ² varies, it is averaged with the weights that the fit gave the points.
        """
        if not self.y_axis.log:
            return 0.0
        variance = self.noise_sd**2
        if self.quoted:
            variances = variance + np.square(self.quoted.factor * np.exp(self.quoted.log_sd))
            variance = 1 / float(np.mean(1 / variances))
        return self.y_axis.unit * variance / 2

    def _moments(self, u: Array) -> tuple[Array, Array]:
        columns = self.features(u)
        spread = self.root.T @ columns
        return self.weights @ columns, np.einsum("kn,kn->n", spread, spread)


def new_experiment(new: Systematics | None, level: Array, axis: Axis) -> tuple[Array, float]:
    """The variance of its systematic error, and the factor on its excess scatter."""
    if new is None:
        return np.zeros_like(level), 1.0
    heights = level - axis.zero
    variance = _normal_sd(new.offsets) ** 2 + (_normal_sd(new.scales) * heights) ** 2
    return variance, float(np.mean(new.scatters**2)) ** 0.5


def _normal_sd(errors: Array) -> float:
    """The sd of the normal distribution that has the same central 95% as `errors`."""
    return float(np.quantile(np.abs(errors), 0.95)) / 1.96
