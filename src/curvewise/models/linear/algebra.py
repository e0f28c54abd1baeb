"""The Bayesian linear model, v = Φw + noise, for a fixed basis.

With noise N(0, σ²) and a prior proportional to exp(−‖Pw‖² / 2σ²), the weights are Gaussian with

    mean = A⁻¹Φ'v,   covariance = σ²A⁻¹,   A = Φ'Φ + P'P.

The papers' prior is P = √(α/β)·I with σ² = 1/β (Li 2018, equations 14 and 16). Φ'Φ is never
formed, since that would lose half the digits: everything comes from triangular factors.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis.terms import Features
from curvewise.exceptions import InputError

ROUNDING = float(np.finfo(np.float64).eps)
DEGENERATE = 1e3 * ROUNDING  # a column with no more than this share of its length new adds nothing
_BLOCK = 1024  # rows factored at a time, so that they stay in the processor's cache


@dataclass(frozen=True)
class Design:
    """All that the likelihood needs of n points: R of the QR factorisation of [Φ v]."""

    features: Features
    u: Array
    v: Array
    triangle: Array
    whiten: Callable[[Array], Array] | None = None  # applies to Φ; `v` has had it already

    @classmethod
    def of(cls, features: Features, u: Array, v: Array) -> "Design":
        size = len(features) + 1
        triangle = np.zeros((size, size), order="F")
        for start in range(0, v.size, _BLOCK):
            rows = slice(start, start + _BLOCK)
            triangle = add_rows(triangle, np.vstack([features(u[rows]), v[rows]]).T)
        return cls(features, u, v, _finite(triangle))

    @classmethod
    def whitened(
        cls, features: Features, u: Array, v: Array, whiten: Callable[[Array], Array]
    ) -> "Design":
        """`whiten` maps a matrix with a row for each point to one whose errors are N(0, σ²I)."""
        rows = whiten(_finite(np.vstack([features(u), v]).T))
        return cls(features, u, rows[:, -1].copy(), triangle_of(rows), whiten)

    def columns(self) -> Array:
        """Φ', shape (terms, n)."""
        columns = self.features(self.u)
        return columns if self.whiten is None else self.whiten(columns.T).T

    def is_degenerate(self) -> bool:
        """Whether some column is, to rounding, a combination of those before it."""
        factor = self.triangle[:-1, :-1]
        lengths = np.hypot.reduce(factor, axis=0)
        return bool((np.abs(factor.diagonal()) <= DEGENERATE * lengths).any())


@dataclass(frozen=True)
class Solution:
    """The weights' posterior for one prior."""

    mean: Array
    root: Array  # root @ root.T = A⁻¹
    misfit: float  # ‖v − Φ·mean‖² + ‖P·mean‖²
    log_det: float  # log |A|

    @classmethod
    def of(cls, design: Design, penalty: Array) -> "Solution":
        """`penalty` is P. The prior enters as extra rows of data whose target is zero."""
        rows = np.zeros((len(penalty), len(design.triangle)), order="F")
        rows[:, :-1] = penalty
        return cls.of_triangle(add_rows(design.triangle, rows) if len(rows) else design.triangle)

    @classmethod
    def of_triangle(cls, triangle: Array) -> "Solution":
        """From R of [Φ v], with the prior's rows among them."""
        factor = triangle[:-1, :-1]
        root, _ = scipy.linalg.lapack.dtrtri(factor)
        mean, _ = scipy.linalg.lapack.dtrtrs(factor, triangle[:-1, -1])
        log_det = 2 * float(np.log(np.abs(factor.diagonal())).sum())
        return cls(mean, root, max(float(triangle[-1, -1]) ** 2, ROUNDING**2), log_det)

    def leave_one_out(self, design: Design) -> Array:
        """Each point's residual from the fit without it: (v − φ'mean) / (1 − φ'A⁻¹φ)."""
        columns = design.columns()
        leverage = np.square(self.root.T @ columns).sum(axis=0)
        return (design.v - self.mean @ columns) / np.maximum(1 - leverage, ROUNDING)


def log_likelihood(misfit: float, count: int, variance: float | None) -> float:
    """log of (2πσ²)^(−count/2) · exp(−misfit / 2σ²); an unknown σ is integrated over dσ/σ."""
    if variance is None:
        return math.lgamma(count / 2) - count / 2 * math.log(math.pi * misfit) - math.log(2)
    return -0.5 * (count * math.log(2 * math.pi * variance) + misfit / variance)


def triangle_of(*parts: Array) -> Array:
    """R of the matrix made by stacking `parts`."""
    triangle = np.zeros((parts[0].shape[1],) * 2, order="F")
    for part in parts:
        for start in range(0, len(part), _BLOCK):
            triangle = add_rows(triangle, np.array(part[start : start + _BLOCK], order="F"))
    return triangle


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise InputError("A basis function is NaN or infinite at some of the data's x.")
    return values


def add_rows(triangle: Array, rows: Array) -> Array:
    """R of the matrix made by stacking `triangle` on `rows`, which may be overwritten."""
    panel = min(len(triangle), 4 if len(triangle) < 200 else 32)  # LAPACK's quickest block size
    return scipy.linalg.lapack.dtpqrt(0, panel, triangle, rows, overwrite_b=True)[0]


def shortest_step(rows: Array, slack: Array) -> Array:
    """The shortest s with rows·s + slack ≥ 0, by Lawson and Hanson's reduction to non-negative
    least squares. Zero if there is none."""
    size, goal = -slack.min(), np.append(np.zeros(rows.shape[1]), 1.0)
    if size <= 0:
        return goal[:-1]
    system = np.vstack([rows.T, -np.minimum(slack / size, 1e6)])
    residual = system @ scipy.optimize.nnls(system, goal, maxiter=100 * slack.size)[0] - goal
    return -size * residual[:-1] / residual[-1] if residual[-1] < -1e-8 else goal[:-1]
