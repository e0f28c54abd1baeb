"""Sums of terms in the user's units, and their polishing by variable projection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis.elementary import Value
from curvewise.formula.least_squares import Frame

_RIDGE = 1e-3  # the price of a term as large as the curve: it deters huge terms that cancel
_DAMPING, _EASING, _STIFFENING = 1e-3, 10, 20  # Marquardt's λ, and its factors on success, failure
_ROUGH, FINE = 0.02, 1e-3  # the share of the error that a step must promise to gain
NEGLIGIBLE = 0.1  # a change in the error that is too small to pursue
MET = 0.5  # an error below this earns no further credit
HOPEFUL, CLOSE = 400, 1.2  # a sum with less error is worth polishing, and worth checking


@dataclass(frozen=True)
class Sum:
    """Terms with their best weights. `error` is the mean squared distance, in tolerances."""

    terms: tuple[Any, ...]  # each a `Term`, or for several inputs a `Product`
    weights: Array
    error: float
    residuals: Array
    q: Array  # an orthonormal basis of the weighted columns
    slopes: Array  # of the weighted sum, for each free parameter

    @classmethod
    def of(cls, frame: Frame, terms: Sequence[Any]) -> "Sum":
        n, k = len(frame.t), len(terms)
        blocks = [term.with_slopes(frame.t) for term in terms]
        columns = np.array([block[0] for block in blocks]).reshape(k, n)
        sizes = np.abs(columns).max(axis=1, initial=0) / frame.size
        goal, design = np.zeros(n + k), np.zeros((k, n + k))
        goal[:n], design[:, :n] = frame.values * frame.weights, columns * frame.weights
        design[range(k), range(n, n + k)] = _RIDGE * sizes + 1e-300
        sound = (term.is_sound(frame, column) for term, column in zip(terms, columns, strict=True))
        if not (k and np.isfinite(design).all() and all(sound)):
            error = np.inf if k else float(goal @ goal)
            return cls(tuple(terms), np.zeros(k), error, goal, design.T, design)
        packed, tau, _, _ = scipy.linalg.lapack.dgeqrf(design.T)
        q = scipy.linalg.lapack.dorgqr(packed, tau)[0]
        along = goal @ q
        weights = scipy.linalg.lapack.dtrtrs(packed[:k], along)[0]
        residuals = goal - q @ along
        slopes = np.concatenate([w * block[1:] for w, block in zip(weights, blocks, strict=True)])
        error = float(residuals @ residuals)
        return cls(tuple(terms), weights, error, residuals, q, slopes * frame.weights)

    @property
    def cost(self) -> int:
        return sum(term.cost for term in self.terms)

    @cached_property
    def numbers(self) -> Array:
        return np.array([*self.weights, *(value for term in self.terms for value in term.values)])

    def __call__(self, numbers: Array, t: Value) -> Value:
        total: Value = 0.0 if self.terms else 0.0 * t
        for weight, term in zip(numbers, self._moved(numbers[len(self.terms) :]), strict=False):
            total = total + weight * term(t)
        return total

    def projections(self, columns: Array) -> tuple[Array, Array]:
        """The quality q and sparsity s of each normalised column (Tipping and Faul 2003, with a
        flat prior): its product with the residuals, and its squared length outside the sum's own
        columns. As a new term it would lower the error by q²/s."""
        n = columns.shape[1]
        return columns @ self.residuals[:n], 1 - np.square(columns @ self.q[:n]).sum(axis=1)

    def in_order(self) -> Self:
        """The same sum, with the simplest terms first."""
        order = sorted(range(len(self.terms)), key=lambda j: self.terms[j].rank)
        return replace(self, terms=tuple(self.terms[j] for j in order), weights=self.weights[order])

    def polished(self, frame: Frame, *, steps: int, precision: float = _ROUGH) -> "Sum":
        """Levenberg–Marquardt steps on the centres, widths and shapes, with the weights solved for
        at each (Kaufman's form of variable projection)."""
        best, damping, n = self, _DAMPING, len(frame.t)
        for _ in range(steps if self.cost > len(self.terms) and np.isfinite(self.error) else 0):
            lengths = np.sqrt(np.einsum("pn,pn->p", best.slopes, best.slopes)) + 1e-300
            slopes = best.slopes / lengths[:, None]
            shared = slopes @ best.q[:n]
            curvature = slopes @ slopes.T - shared @ shared.T
            curvature.flat[:: lengths.size + 1] += damping * curvature.diagonal() + 1e-13
            gradient = slopes @ best.residuals[:n]
            step = scipy.linalg.lapack.dposv(curvature, gradient)[1]
            if not step @ gradient > precision * (best.error + NEGLIGIBLE):
                break
            trial = Sum.of(frame, best._moved(best.numbers[len(best.terms) :] + step / lengths))
            damping = damping / _EASING if trial.error < best.error else damping * _STIFFENING
            best = trial if trial.error < best.error else best
        return best

    def _moved(self, values: Array) -> list[Any]:
        rest = iter(values.tolist())
        return [term.having([next(rest) for _ in range(term.cost - 1)]) for term in self.terms]
