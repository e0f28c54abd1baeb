"""Cubic B-splines on even knots, and the warp that crowds those knots where the data are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array
from curvewise.basis.elementary import Value
from curvewise.basis.shapes import line, slow_sigmoid
from curvewise.basis.terms import Terms


def spline_weights(f: Value) -> tuple[Value, Value, Value, Value]:
    """The four B-splines that are not zero at a fraction f of the way between two knots."""
    g = 1.0 - f
    return g * g * g / 6, 2 / 3 - f * f * (1 - f / 2), 2 / 3 - g * g * (1 - g / 2), f * f * f / 6


@dataclass(frozen=True)
class Warp:
    """A smooth rising map from u in [-1, 1] to t in [0, 1]."""

    terms: Terms
    weights: Array
    offset: float

    @classmethod
    def even(cls) -> Self:
        return cls(Terms.of(line), np.array([0.5]), 0.5)

    @classmethod
    def following(cls, sites: Array) -> Self:
        """Mostly the smoothed share of `sites` below u, so that t spreads them evenly."""
        count = min(24, sites.size - 1)
        edges = np.interp(np.linspace(0, sites.size - 1, count + 1), np.arange(sites.size), sites)
        terms = Terms.of(line) + Terms.of(
            slow_sigmoid, (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        )
        weights = np.r_[0.1, np.full(count, 1 / count)]
        low, high = weights @ terms(np.array([-1.0, 1.0]))
        return cls(terms, weights / (high - low), -low / (high - low))

    def __call__(self, u: Array) -> Array:
        return self.offset + (self.weights[:, None] * self.terms(u)).sum(axis=0)


def spline_values(coefficients: Array, t: Array) -> Array:
    """Splines, one for each row of coefficients, at t in [0, 1]. Shape (rows, len(t))."""
    cells = coefficients.shape[1] - 3
    cell = np.clip(np.nan_to_num(t) * cells, 0, cells - 1).astype(np.intp)
    weights = spline_weights(t * cells - cell)
    values = coefficients[:, cell] * weights[0]
    for j in (1, 2, 3):
        values += coefficients[:, cell + j] * weights[j]
    return values
