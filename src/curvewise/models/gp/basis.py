"""The prior on a function of several inputs, and the finite basis that stands for it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.gp.kernels import Radial, bumps

_WAVES = 512  # for each radial part of a draw
_CELLS = 1_000_000  # of the design matrix, held at a time


@dataclass(frozen=True)
class Prior:
    """f(w) = constant + Σ slopeⱼ·wⱼ + Σ (a curve in wⱼ alone) + radial parts.

    The first three fields are prior sds, and a term whose sd is 0 is left out.
    """

    constant: float
    slopes: Array
    curves: Array
    radials: tuple[Radial, ...]

    @property
    def variance(self) -> float:
        return sum(radial.size**2 for radial in self.radials)

    def plain(self, w: Array, order: int = 0) -> Array:
        """The columns of all but the radial parts, or their derivatives, each along its input."""
        straight, curved = self.slopes > 0, self.curves > 0
        ones = np.full((len(w), int(self.constant > 0)), self.constant * (order == 0))
        lines = w if order == 0 else np.full_like(w, order == 1)
        curves = bumps(w[:, curved], order) * self.curves[curved, None]
        flat = curves.reshape(len(w), curves.shape[1] * curves.shape[2])
        return np.hstack([ones, (lines * self.slopes)[:, straight], flat])

    def owners(self) -> Array:
        """The input that each plain column depends on; −1 for the constant."""
        curved = np.repeat(self.curves.nonzero()[0], bumps(np.zeros(1)).size)
        return np.concatenate([[-1] * (self.constant > 0), self.slopes.nonzero()[0], curved])

    def covariance(self, a: Array, b: Array) -> Array:
        """Of the radial parts."""
        return sum((radial(a, b) for radial in self.radials), np.zeros((len(a), len(b))))


@dataclass(frozen=True)
class Basis:
    """The plain columns, then L⁻¹k(centres, w) where LL' = k(centres, centres).

    Every weight then has the prior N(0, 1). What the centres cannot carry is the `remainder`,
    which the data never narrow: it is what makes error bars grow away from them.
    """

    prior: Prior
    centres: Array

    @classmethod
    def among(cls, prior: Prior, points: Array, most: int, tolerance: float) -> Self:
        """Each centre is the point worst served by those before it, until no remainder exceeds
        `tolerance`. That is Cholesky's factorisation with pivoting."""
        if not prior.radials:
            return cls(prior, points[:0])
        floor = max(tolerance, 1e-10 * prior.variance)
        matrix = prior.covariance(points, points).T
        _, order, rank, _ = scipy.linalg.lapack.dpstrf(matrix, floor, overwrite_a=True)
        return cls(prior, points[order[: min(max(rank, 1), most)] - 1])

    @property
    def size(self) -> int:
        return self.prior.owners().size + len(self.centres)

    def __call__(self, w: Array) -> tuple[Array, Array]:
        """The columns, shape (n, size), and the remainder's variance."""
        radial = self._whitened(self.prior.covariance(w, self.centres))
        faded = np.maximum(0.999 - np.square(bumps(w)).sum(axis=2), 0) @ self.prior.curves**2
        remainder = np.maximum(self.prior.variance - np.einsum("nk,nk->n", radial, radial), 0)
        return np.hstack([self.prior.plain(w), radial]), remainder + faded

    def batches(self, count: int) -> Iterator[slice]:
        step = max(_CELLS // self.size, 1)
        return (slice(start, start + step) for start in range(0, count, step))

    def values(self, w: Array, weights: Array) -> Array:
        """columns @ weights, without the cost of the columns."""
        plain, radial = np.split(weights, [weights.size - len(self.centres)])
        if radial.size:
            radial = scipy.linalg.solve_triangular(self._factor, radial, lower=True, trans="T")
        return self.prior.plain(w) @ plain + self.prior.covariance(w, self.centres) @ radial

    def derivatives(self, w: Array, along: int) -> Array:
        """The columns and their first two derivatives along one input, shape (3, n, size)."""
        radial = np.zeros((3, len(w), len(self.centres)))
        for each in self.prior.radials:
            radial += each.derivatives(w, self.centres, along)
        moves = self.prior.owners() == along
        plain = [self.prior.plain(w, order) * (moves | (order == 0)) for order in range(3)]
        return np.concatenate([plain, [self._whitened(each) for each in radial]], axis=2)

    def mixed_remainder(self, mix: Array, columns: Array, along: int) -> Array:
        """The remainder's variance for mix · (f, f', f''), whose `columns` are given."""
        value, slope, bend = sum((each.moments(along) for each in self.prior.radials), np.zeros(3))
        whole = value * mix[0] ** 2 + slope * (mix[1] ** 2 - 2 * mix[0] * mix[2])
        carried = np.square(columns[:, self.size - len(self.centres) :]).sum(axis=1)
        return np.maximum(whole + bend * mix[2] ** 2 - carried, 0)

    def remainder_directions(self, w: Array, columns: Array, rng: np.random.Generator) -> Array:
        """Unit rows whose products are nearly the remainder's correlations: random waves from the
        prior's spectrum, less what the centres carry of them."""
        if not self.prior.radials:
            return np.zeros((len(w), 0))
        waves = [each.waves(_WAVES, rng) for each in self.prior.radials]
        frequencies, sizes = map(np.concatenate, zip(*waves, strict=True))
        phases = rng.uniform(0, 2 * np.pi, sizes.size)
        here, there = (sizes * np.cos(at @ frequencies.T + phases) for at in (w, self.centres))
        left = here - columns[:, -len(self.centres) :] @ self._whitened(there.T).T
        return left / (np.linalg.norm(left, axis=1, keepdims=True) + 1e-300)

    @functools.cached_property
    def _factor(self) -> Array:
        matrix = self.prior.covariance(self.centres, self.centres)
        matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12
        return scipy.linalg.cholesky(matrix, lower=True)

    def _whitened(self, rows: Array) -> Array:
        if not rows.size:
            return rows
        return scipy.linalg.solve_triangular(self._factor, rows.T, lower=True, check_finite=False).T
