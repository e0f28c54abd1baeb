"""The evidence for a prior and a noise model, with its gradient.

With K the covariance of the values v, −log p(v) = ½ v'K⁻¹v + ½ log|K| + constant, and its change
is Σ W∘dK, where W = ½(K⁻¹ − K⁻¹vv'K⁻¹).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.gp.basis import Prior
from curvewise.models.gp.kernels import BUMP_CENTRES, Profile, Radial, bent, profile

# Each is an array. All are logs, but for "bends" and "growth"; a log of −inf leaves a term out.
#   slopes, curves, bends, and each radial shape's rates under its name: one for each input
#   sizes: one for each radial shape;  noise, growth, bias: one number
Settings = dict[str, Array]

SHAPES: tuple[Profile, ...] = ("gaussian", "matern")


@dataclass(frozen=True)
class Points:
    """Measurements on scaled axes."""

    t: Array
    v: Array
    quoted: Array  # zeros if no errors were quoted
    groups: Indices
    heights: Array  # what the noise grows with

    def take(self, rows: Indices) -> Self:
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


def prior_of(settings: Settings, constant: float) -> Prior:
    radials = tuple(
        Radial(shape, float(size), np.exp(settings[shape]))
        for shape, size in zip(SHAPES, np.exp(settings["sizes"]), strict=True)
        if size
    )
    return Prior(constant, np.exp(settings["slopes"]), np.exp(settings["curves"]), radials)


def excess_of(settings: Settings, points: Points) -> Array:
    """The noise's sd at each point, beyond its quoted error."""
    return np.exp(settings["noise"] + settings["growth"] * points.heights)


class Evidence:
    """`cost` is −log p(v), up to a constant. Raises LinAlgError if K is singular to rounding."""

    def __init__(self, settings: Settings, constant: float, points: Points) -> None:
        self.settings, self.points, self.prior = settings, points, prior_of(settings, constant)
        self.w = w = bent(points.t, settings["bends"])[0]
        self.plain = self.prior.plain(w)
        self.profiles = [profile(each.shape, each.squares(w, w), 1) for each in self.prior.radials]
        matrix = self.plain @ self.plain.T
        for radial, (values, _) in zip(self.prior.radials, self.profiles, strict=True):
            matrix += radial.size**2 * values
        self.bias = float(np.exp(2 * settings["bias"][0]))
        if self.bias:
            matrix += self.bias * np.equal.outer(points.groups, points.groups)
        self.excess = excess_of(settings, points) ** 2
        diagonal = np.einsum("ii->i", matrix)
        diagonal += self.excess + points.quoted**2 + 1e-12 * diagonal
        self.factor = scipy.linalg.cholesky(matrix.T, True, overwrite_a=True, check_finite=False)
        self.pull = scipy.linalg.cho_solve((self.factor, True), points.v, check_finite=False)
        self.cost = float(self.pull @ points.v / 2 + np.log(self.factor.diagonal()).sum())

    def precision(self) -> Array:
        half = scipy.linalg.lapack.dpotri(self.factor, lower=True)[0]
        whole = half + half.T
        np.fill_diagonal(whole, half.diagonal())
        return whole

    def gradient(self) -> Settings:
        twice = self.precision() - np.outer(self.pull, self.pull)  # 2W
        found = {name: np.zeros(value.size) for name, value in self.settings.items()}
        by_place = self._plain_gradient(twice, found) + self._radial_gradient(twice, found)
        t, bends, step = self.points.t, self.settings["bends"], 1e-5
        moves = (bent(t, bends + step)[0] - bent(t, bends - step)[0]) / (2 * step)
        found["bends"] = (by_place * moves).sum(axis=0)
        by_noise = twice.diagonal() * self.excess
        found["noise"][0], found["growth"][0] = by_noise.sum(), by_noise @ self.points.heights
        if self.bias:
            groups = self.points.groups
            found["bias"][0] = self.bias * twice[np.equal.outer(groups, groups)].sum()
        return found

    def _plain_gradient(self, twice: Array, found: Settings) -> Array:
        """Fills in `found`, and returns the gradient with respect to w."""
        prior, by_column = self.prior, twice @ self.plain
        by_size = (by_column * self.plain).sum(axis=0)
        first, straight, curved = int(prior.constant > 0), prior.slopes > 0, prior.curves > 0
        last = first + straight.sum()
        found["slopes"][straight] = by_size[first:last]
        found["curves"][curved] = by_size[last:].reshape(-1, BUMP_CENTRES.size).sum(axis=1)
        owned = np.equal.outer(prior.owners(), np.arange(self.w.shape[1]))
        return (by_column * prior.plain(self.w, 1)) @ owned.astype(float)

    def _radial_gradient(self, twice: Array, found: Settings) -> Array:
        by_place, w = np.zeros_like(self.w), self.w
        for radial, (values, slopes) in zip(self.prior.radials, self.profiles, strict=True):
            pairs = twice * slopes
            own = pairs.sum(axis=1)[:, None] * w - pairs @ w
            own *= 2 * (radial.size * radial.rates) ** 2
            total = np.einsum("ij,ij->", twice, values)
            found["sizes"][SHAPES.index(radial.shape)] = radial.size**2 * total
            found[radial.shape] = (own * w).sum(axis=0)
            by_place += own
        return by_place
