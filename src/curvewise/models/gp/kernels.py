"""The covariance functions. Points have shape (n, d), and the data span [-1, 1] in each input."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.gp.prior import BUMP_CENTRES, BUMP_WIDTH, PROFILES, Hyperparameters, Profile

_FIRST_WARPS, _PER_WARP = np.arange(-10.0, 11), 0.03  # those tried, and a penalty on their size


def profile(shape: Profile, squares: Array, order: int) -> list[Array]:
    """g(s) and its derivatives up to `order`, where s = r² and r is the distance in length scales.

    Gaussian: g = exp(−r²/2).  Matérn 5/2: g = (1 + ρ + ρ²/3)·exp(−ρ), with ρ = √5·r.
    This is the innermost loop, so it works in place, and overwrites `squares`.
    """
    np.minimum(squares, 200 if shape == "gaussian" else 2000, out=squares)  # against denormals
    if shape == "gaussian":
        squares *= -0.5
        value = np.exp(squares, out=squares)
        return [value] + [(-0.5) ** k * value for k in range(1, order + 1)]
    squares *= 5
    first = np.sqrt(squares)  # ρ, and then (1 + ρ)·exp(−ρ)
    fall = np.exp(-first)
    first += 1
    first *= fall
    squares *= fall
    squares /= 3
    squares += first
    first *= -5 / 6
    return [squares, first, 25 / 12 * fall] if order == 2 else [squares, first][: order + 1]


@dataclass(frozen=True)
class ArdKernel:
    """k(a, b) = amplitude² · g(‖(a − b) / lengths‖²). Each input has its own length scale, which
    is automatic relevance determination: an infinite one leaves the input out."""

    profile: Profile
    amplitude: float
    inverse_lengths: Array

    def squares(self, a: Array, b: Array) -> Array:
        a, b = a * self.inverse_lengths, b * self.inverse_lengths
        return scipy.spatial.distance.cdist(a, b, "sqeuclidean")

    def __call__(self, a: Array, b: Array) -> Array:
        return self.amplitude**2 * profile(self.profile, self.squares(a, b), 0)[0]

    def derivatives(self, a: Array, b: Array, along: int) -> Array:
        """k and its first two derivatives along one input of a, shape (3, len(a), len(b))."""
        value, first, second = profile(self.profile, self.squares(a, b), 2)
        dds = 2 * self.inverse_lengths[along] ** 2
        ds = dds * (a[:, along, None] - b[:, along])
        return self.amplitude**2 * np.stack([value, first * ds, second * ds**2 + first * dds])

    def moments(self, along: int) -> Array:
        """The variances of a function with this covariance, its slope and its curvature."""
        square = self.inverse_lengths[along] ** 2
        at_zero = np.concatenate(profile(self.profile, np.zeros(1), 2))
        return self.amplitude**2 * at_zero * [1, -2 * square, 12 * square**2]

    def fourier_features(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Random frequencies, shape (count, d), and amplitudes that stand for k's spectrum.

        Matérn's is Student's t with 5 dof. Its tail, which holds the fine detail, is given more
        waves than its share, and weaker ones.
        """
        normal = rng.standard_normal((count, self.inverse_lengths.size)) * self.inverse_lengths
        if self.profile == "gaussian":
            return normal, np.full(count, self.amplitude)
        even = (np.arange(count) + 0.5) / count
        chi2 = 2 * scipy.special.gammaincinv(2.5, even**5)
        return normal * np.sqrt(5 / chi2)[:, None], self.amplitude * np.sqrt(5 * even**4)


@dataclass(frozen=True)
class SumKernel:
    """The covariance of constant + Σ slopeⱼ·wⱼ + Σ curveⱼ(wⱼ) + the `ard` parts.

    The first three have finitely many `features`. Their fields are sds, and 0 leaves a term out.
    """

    constant: float
    slopes: Array
    curves: Array
    ard: tuple[ArdKernel, ...]

    @classmethod
    def of(cls, theta: Hyperparameters) -> Self:
        pairs = zip(PROFILES, np.exp(theta["amplitudes"]), strict=True)
        ard = tuple(ArdKernel(name, float(sd), np.exp(theta[name])) for name, sd in pairs if sd)
        return cls(theta.constant, np.exp(theta["slopes"]), np.exp(theta["curves"]), ard)

    def features(self, w: Array, order: int = 0) -> Array:
        """The columns of all but the ARD parts, or their derivatives, each along its input."""
        straight, curved = self.slopes > 0, self.curves > 0
        ones = np.full((len(w), int(self.constant > 0)), self.constant * (order == 0))
        lines = w if order == 0 else np.full_like(w, order == 1)
        curves = bumps(w[:, curved], order) * self.curves[curved, None]
        flat = curves.reshape(len(w), curves.shape[1] * curves.shape[2])
        return np.hstack([ones, (lines * self.slopes)[:, straight], flat])

    def owners(self) -> Array:
        """The input that each feature depends on; −1 for the constant."""
        curved = np.repeat(self.curves.nonzero()[0], BUMP_CENTRES.size)
        return np.concatenate([[-1] * (self.constant > 0), self.slopes.nonzero()[0], curved])

    @property
    def ard_variance(self) -> float:
        return sum(part.amplitude**2 for part in self.ard)

    def ard_covariance(self, a: Array, b: Array) -> Array:
        return sum((part(a, b) for part in self.ard), np.zeros((len(a), len(b))))


def bumps(w: Array, order: int = 0) -> Array:
    """Evenly spaced Gaussians of each value, or a derivative, along a new last axis.

    Within the data their squares sum to 1.
    """
    z = np.clip((w[..., None] - BUMP_CENTRES) / BUMP_WIDTH, -14, 14)
    values = np.exp(-0.5 * z * z) / np.pi**0.25
    return values * (-z if order == 1 else z * z - 1) / BUMP_WIDTH**order if order else values


def input_warp(t: Array, warps: Array) -> tuple[Array, Array, Array]:
    """w(t) and its two derivatives. It maps [-1, 1] to itself, as the log of a shifted t would.

    The slope at −1 is exp(warp) times that at 1. So a warp of 0 changes nothing, and one of
    log(greatest / least) is the input's own logarithm. Past its steep end, w goes straight on.
    """
    side, size = np.where(warps < 0, -1.0, 1.0), np.maximum(np.abs(warps), 1e-12)
    growth, reach = np.expm1(size) / 2, 1 + side * t
    inside = np.maximum(reach, 0)
    rate = growth / (1 + growth * inside)
    slope = 2 * rate / size
    w = side * (2 * np.log1p(growth * inside) / size - 1 + slope * (reach - inside))
    return w, slope, -side * slope * rate * (reach >= 0)


def evening_warp(t: Array) -> float:
    """The warp that leaves an input's distinct values most evenly spread, if much more so."""
    even = np.linspace(0, 1, 21)
    w = input_warp(np.quantile(np.unique(t), even)[:, None], _FIRST_WARPS)[0]
    unevenness = np.abs(w.T + 1 - 2 * even).mean(axis=1)
    return _FIRST_WARPS[(unevenness + _PER_WARP * np.abs(_FIRST_WARPS)).argmin()]
