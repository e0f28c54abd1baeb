"""Sums of terms in the user's units, and their polishing by variable projection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value
from curvewise.basis.shapes import ShapeFunction
from curvewise.formula.least_squares import Extent, Frame

CENTRE, WIDTH, A, B = range(4)
_RIDGE = 1e-3  # the price of a term as large as the curve: it deters huge terms that cancel


@dataclass(frozen=True)
class Term:
    shape: ShapeFunction
    parameters: tuple[float, ...]  # centre, width, a, b
    free: tuple[int, ...]  # which of them are fitted

    @property
    def cost(self) -> int:
        return 1 + len(self.free)

    def __call__(self, t: Value, parameters: Value = None) -> Value:
        centre, width, a, b = self.parameters if parameters is None else parameters
        return self.shape((t - centre) / width, a, b)

    def having(self, values: Sequence[float]) -> "Term":
        """A centre is kept to the 15 digits that can be written, which matters far from x = 0."""
        parameters = list(self.parameters)
        for place, value in zip(self.free, values, strict=True):
            parameters[place] = float(f"{value:.15g}" if place == CENTRE else value)
        return Term(self.shape, tuple(parameters), self.free)

    @property
    def values(self) -> list[float]:
        return [self.parameters[place] for place in self.free]

    def is_sound(self, frame: Extent, column: Array) -> bool:
        """Whether it keeps clear of the guards in `terms.elementary`, which exports lack."""
        centre, width, a, _ = self.parameters
        if WIDTH in self.free and np.abs(column).max() < 1e-20:
            return False
        if self.shape in (shapes.decay, shapes.damped_wave):
            return max((centre - frame.t[0]) / width, (centre - frame.t[-1]) / width) < 50
        if self.shape in (shapes.pearson, shapes.tailed) and a < 0.01:
            return False
        return (
            WIDTH not in self.free or max(abs(width), abs(centre - frame.middle)) < 100 * frame.span
        )

    def with_slopes(self, t: Array) -> Array:
        """Its values, then its derivative with respect to each free parameter."""
        if not self.free:
            return self(t)[None]
        span, width = t.max() - t.min(), abs(self.parameters[WIDTH])
        reach = width if WIDTH in self.free else span
        units = (
            max(reach, 1e-6 * abs(self.parameters[CENTRE])),
            width,
            abs(self.parameters[A]) + 1e-9,
            1.0,
        )
        table = np.array([self.parameters] * self.cost)
        steps = 1e-6 * np.array([units[place] for place in self.free])
        table[range(1, self.cost), self.free] += steps
        values = self(t, table.T[:, :, None])
        values[1:] = (values[1:] - values[0]) / steps[:, None]
        return values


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
        if (
            not k
            or not np.isfinite(design).all()
            or not all(
                term.is_sound(frame, column) for term, column in zip(terms, columns, strict=True)
            )
        ):
            return cls(
                tuple(terms),
                np.zeros(k),
                np.inf if k else float(goal @ goal),
                goal,
                design.T,
                design,
            )
        packed, tau, _, _ = scipy.linalg.lapack.dgeqrf(design.T)
        q = scipy.linalg.lapack.dorgqr(packed, tau)[0]
        along = goal @ q
        weights = scipy.linalg.lapack.dtrtrs(packed[:k], along)[0]
        residuals = goal - q @ along
        slopes = np.concatenate([w * block[1:] for w, block in zip(weights, blocks, strict=True)])
        return cls(
            tuple(terms),
            weights,
            float(residuals @ residuals),
            residuals,
            q,
            slopes * frame.weights,
        )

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

    def in_order(self, rank: dict[ShapeFunction, int]) -> "Sum":
        """The same sum, with its terms by the rank of their shapes and then from left to right."""
        return self.sorted_by([(rank[term.shape], term.parameters[CENTRE]) for term in self.terms])

    def sorted_by(self, keys: Sequence[Any]) -> "Sum":
        """The same sum, with its terms in the order of their keys."""
        order = sorted(range(len(keys)), key=keys.__getitem__)
        return replace(self, terms=tuple(self.terms[j] for j in order), weights=self.weights[order])

    def polished(self, frame: Frame, steps: int, precision: float = 0.02) -> "Sum":
        """Levenberg–Marquardt steps on the centres, widths and shapes, with the weights solved for
        at each (Kaufman's form of variable projection)."""
        best, damping, n = self, 1e-3, len(frame.t)
        for _ in range(steps if self.cost > len(self.terms) and np.isfinite(self.error) else 0):
            lengths = np.sqrt(np.einsum("pn,pn->p", best.slopes, best.slopes)) + 1e-300
            slopes = best.slopes / lengths[:, None]
            shared = slopes @ best.q[:n]
            curvature = slopes @ slopes.T - shared @ shared.T
            curvature.flat[:: lengths.size + 1] += damping * curvature.diagonal() + 1e-13
            pull = slopes @ best.residuals[:n]
            step = scipy.linalg.lapack.dposv(curvature, pull)[1]
            if not step @ pull > precision * (best.error + 0.1):
                break
            trial = Sum.of(frame, best._moved(best.numbers[len(best.terms) :] + step / lengths))
            best, damping = (
                (trial, damping / 10) if trial.error < best.error else (best, damping * 20)
            )
        return best

    def _moved(self, values: Array) -> list[Term]:
        rest = iter(values.tolist())
        return [term.having([next(rest) for _ in term.free]) for term in self.terms]
