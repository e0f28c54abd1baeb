"""Many curves at once, each a weighted sum of terms plus perhaps a spline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.basis.spline import Warp, spline_values
from curvewise.basis.terms import Terms


@dataclass(frozen=True)
class Splines:
    """The splines that share one grid of knots."""

    warp: Warp
    owners: Indices  # the curve that each belongs to
    coefficients: Array  # (splines, cells + 3)
    lengths: Array  # correlation lengths, in cells
    sizes: Array  # (splines, 2): prior sd at the left and right ends

    def __call__(self, u: Array) -> Array:
        """Beyond an end, each spline keeps its slope for a correlation length, then levels off."""
        t = self.warp(u)
        values = spline_values(self.coefficients, np.clip(t, 0, 1))
        for end, outside, distance in self._beyond(t):
            c = self.coefficients[:, ::-1] if end else self.coefficients
            values[:, outside] += ((c[:, 0] - c[:, 2]) / 2 * self.lengths)[:, None] * np.tanh(
                distance
            )
        return values

    def extrapolation_sds(self, u: Array) -> Array:
        """The sd of what each spline's process may add beyond the ends."""
        sds = np.zeros((self.owners.size, u.size))
        for end, outside, distance in self._beyond(self.warp(u)):
            sds[:, outside] = -self.sizes[:, end, None] * np.expm1(-(distance**1.5))
        return sds

    def _beyond(self, t: Array) -> list[tuple[int, Indices, Array]]:
        """For each end that t passes: which t do, and by how many correlation lengths."""
        rate = (self.coefficients.shape[1] - 3) / self.lengths[:, None]
        ends = [(end, (past > 0).nonzero()[0], past) for end, past in enumerate((-t, t - 1))]
        return [(end, outside, rate * past[outside]) for end, outside, past in ends if outside.size]


@dataclass(frozen=True)
class Curves:
    count: int
    terms: Terms
    weights: Array
    owners: Indices  # the curve that each term belongs to
    splines: tuple[Splines, ...] = ()
    held: Indices | None = None  # terms that keep their end values beyond u = ±1

    def __call__(self, u: Array) -> Array:
        """Shape (count, len(u))."""
        values = np.zeros((self.count, u.size))
        step = max((1 << 17) // len(self.terms), 32)  # columns that fit in the processor's cache
        for start in range(0, u.size, step):
            values[:, start : start + step] = self._terms_at(u[start : start + step])
        for group in self.splines:
            values[group.owners] += group(u)
        if self.held is not None and (beyond := np.abs(u) > 1).any():
            values[:, beyond] -= self.withheld(u[beyond])
        return values

    def withheld(self, u: Array) -> Array:
        """What the held terms would add to each curve if they went on."""
        held = np.zeros(0, np.intp) if self.held is None else self.held
        terms = self.terms[held]
        mixer = _mixer(self.count, self.weights[held], self.owners[held])
        return mixer @ (terms(u) - terms(np.clip(u, -1, 1)))

    def few(self, count: int) -> Self:
        """About so many of the curves, from all through the set."""
        step = max(self.count // count, 1)
        own = self.owners % step == 0
        splines = tuple(
            Splines(g.warp, g.owners[k] // step, g.coefficients[k], g.lengths[k], g.sizes[k])
            for g in self.splines
            if (k := g.owners % step == 0).any()
        )
        terms, owners = self.terms[own], self.owners[own] // step
        return type(self)(-(-self.count // step), terms, self.weights[own], owners, splines)

    def _terms_at(self, u: Array) -> Array:
        """Gaussians that have faded far below rounding at every u are left out, if that is many."""
        starts, stops = self._reaches
        alive = ~((stops < u.min()) | (starts > u.max()))
        if alive.mean() > 0.8:
            return self._mixer @ self.terms(u)
        return _mixer(self.count, self.weights[alive], self.owners[alive]) @ self.terms[alive](u)

    @cached_property
    def _reaches(self) -> Array:
        centres, reach = self.terms.centres, self.terms.each("reach") * self.terms.widths
        return np.stack([centres - reach, centres + reach])

    @cached_property
    def _mixer(self) -> Any:
        return _mixer(self.count, self.weights, self.owners)


def _mixer(count: int, weights: Array, owners: Indices) -> Any:
    """The matrix that takes terms to curves."""
    places = np.arange(weights.size + 1)
    return scipy.sparse.csc_array((weights, owners, places), (count, weights.size))
