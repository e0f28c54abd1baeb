"""The closed form for a single basis."""

from dataclasses import dataclass

import numpy as np

from curvewise._types import Array
from curvewise.basis.terms import Features, Terms
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import StudentT, student_steps
from curvewise.posterior.form import Form
from curvewise.posterior.interface import Posterior
from curvewise.posterior.likelihood import NORMAL
from curvewise.posterior.noise import Quoted


@dataclass(frozen=True)
class GaussianPosterior(Posterior):
    """One basis with Gaussian weights, or Student-t ones where the noise level was estimated."""

    features: Features
    weights: Array
    root: Array  # root @ root.T is the weights' covariance
    dof: float
    to_raw: Array | None  # from these weights to the user's; a saved fit may lack it

    @property
    def form(self) -> Form:
        return Form(self.features) if isinstance(self.features, Terms) else Form()

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def ripples(self) -> int:
        return self.size

    def curve(self, u: Array) -> StudentT:
        """The lecture's equation 5: σ_y² = φ'Vφ."""
        return self._level(u, self.lognormal_correction)

    def measurement(self, u: Array, sigma: Array | None = None) -> StudentT:
        """Li's equation 15: s² = 1/β + φ'Sφ, plus a new experiment's systematic error."""
        level, axis = self._level(u), self.y_axis
        if sigma is not None:
            sigma = axis.errors(sigma, axis.back(level.location + self.lognormal_correction))
        return self.noise_model.about_moments(level, u, sigma)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        weights = self.weights + student_steps(count, self.size, self.dof, rng) @ self.root.T
        return self.y_axis.back(weights @ self.features(u) + self.lognormal_correction)

    def linearised(self, u: Array) -> Array:
        """The other rows are the change made by each independent error. That is exact, or on a
        log axis right to first order, with no random numbers."""
        axis, curve = self.y_axis, self.curve(u)
        errors = axis.unit * self.root.T @ self.features(u)
        if axis.log:
            return curve.mean() * np.vstack([np.ones(u.size), errors])
        return np.vstack([axis.unit * curve.location, errors])

    def spread(self, rows: Array) -> StudentT:
        return StudentT(rows[0], np.linalg.norm(rows[1:], axis=0), self.dof, Axis())

    @property
    def lognormal_correction(self) -> float:
        """One for the whole curve: the noise's variance is averaged with the points' weights."""
        if not self.y_axis.log:
            return 0.0
        noise = self.noise_model
        sites = noise.quoted.sites if isinstance(noise.quoted, Quoted) else np.zeros(1)
        with np.errstate(divide="ignore"):
            sd = np.mean(noise.typical(sites) ** -2.0, keepdims=True) ** -0.5
        return float(NORMAL.lognormal_correction(sd, self.y_axis)[0])

    def _level(self, u: Array, shift: float = 0.0) -> StudentT:
        columns = self.features(u)
        errors = self.root.T @ columns
        sd = np.sqrt(np.einsum("kn,kn->n", errors, errors))
        return StudentT(self.weights @ columns + shift, sd, self.dof, self.y_axis)
