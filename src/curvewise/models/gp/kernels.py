"""Functions of several inputs. Points have shape (n, d), and the data span [-1, 1] in each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from curvewise._types import Array

Profile = Literal["gaussian", "matern"]

_BUMP_WIDTH = 0.3
BUMP_CENTRES = np.linspace(-1.65, 1.65, 12)


def profile(shape: Profile, squares: Array, order: int) -> list[Array]:
    """g(s) and its derivatives up to `order`, where s = r² is the squared distance in widths.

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
class Radial:
    """k(a, b) = size² · g(‖(a − b)·rates‖²). A rate is 1/width, and 0 leaves an input out."""

    shape: Profile
    size: float
    rates: Array

    def squares(self, a: Array, b: Array) -> Array:
        return scipy.spatial.distance.cdist(a * self.rates, b * self.rates, "sqeuclidean")

    def __call__(self, a: Array, b: Array) -> Array:
        return self.size**2 * profile(self.shape, self.squares(a, b), 0)[0]

    def derivatives(self, a: Array, b: Array, along: int) -> Array:
        """k and its first two derivatives along one input of a, shape (3, len(a), len(b))."""
        value, first, second = profile(self.shape, self.squares(a, b), 2)
        bend = 2 * self.rates[along] ** 2
        rise = bend * (a[:, along, None] - b[:, along])
        return self.size**2 * np.stack([value, first * rise, second * rise**2 + first * bend])

    def moments(self, along: int) -> Array:
        """The variances of a function with this covariance, its slope and its curvature."""
        square = self.rates[along] ** 2
        at_zero = np.concatenate(profile(self.shape, np.zeros(1), 2))
        return self.size**2 * at_zero * [1, -2 * square, 12 * square**2]

    def waves(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Frequencies, shape (count, d), and amplitudes that stand for k's spectrum.

        Matérn's is Student's t with 5 dof. Its tail, which holds the fine detail, is given more
        waves than its share, and weaker ones.
        """
        normal = rng.standard_normal((count, self.rates.size)) * self.rates
        if self.shape == "gaussian":
            return normal, np.full(count, self.size)
        even = (np.arange(count) + 0.5) / count
        chi2 = 2 * scipy.special.gammaincinv(2.5, even**5)
        return normal * np.sqrt(5 / chi2)[:, None], self.size * np.sqrt(5 * even**4)


def bumps(w: Array, order: int = 0) -> Array:
    """Evenly spaced Gaussians of each value, or a derivative, along a new last axis.

    Within the data their squares sum to 1.
    """
    z = np.clip((w[..., None] - BUMP_CENTRES) / _BUMP_WIDTH, -14, 14)
    values = np.exp(-0.5 * z * z) / np.pi**0.25
    return values * (-z if order == 1 else z * z - 1) / _BUMP_WIDTH**order if order else values


def bent(t: Array, bends: Array) -> tuple[Array, Array, Array]:
    """w(t) and its two derivatives. It maps [-1, 1] to itself, as the log of a shifted t would.

    The slope at −1 is exp(bend) times that at 1. So a bend of 0 changes nothing, and one of
    log(greatest / least) is the input's own logarithm. Past its steep end, w goes straight on.
    """
    side, size = np.where(bends < 0, -1.0, 1.0), np.maximum(np.abs(bends), 1e-12)
    growth, reach = np.expm1(size) / 2, 1 + side * t
    inside = np.maximum(reach, 0)
    rate = growth / (1 + growth * inside)
    slope = 2 * rate / size
    w = side * (2 * np.log1p(growth * inside) / size - 1 + slope * (reach - inside))
    return w, slope, -side * slope * rate * (reach >= 0)
