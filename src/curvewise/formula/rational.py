"""Polynomials and ratios of polynomials, which serve most smooth curves in few numbers."""

from dataclasses import dataclass

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis.elementary import Value
from curvewise.data.axes import LINEAR, Axis
from curvewise.formula.least_squares import Frame
from curvewise.models.linear.problem import powers_to_raw

_MOST_CANCELLATION = 1e3  # beyond this, languages that round differently would disagree
_HOPEFUL = (100, 3, 1.5, 1.2)  # the squared error, in tolerances, allowed after each iteration


@dataclass(frozen=True)
class Rational:
    """(p₀ + p₁s + …) / (1 + q₁s + …), where s = t − origin."""

    numbers: Array
    degree: int  # of the numerator
    origin: float

    @property
    def is_polynomial(self) -> bool:
        return self.numbers.size == self.degree + 1

    def __call__(self, numbers: Array, t: Value) -> Value:
        s, split = t - self.origin, self.degree + 1
        return _polynomial(numbers[:split], s) / _polynomial(np.append(1.0, numbers[split:]), s)


def _polynomial(coefficients: Array, s: Value) -> Value:
    total, power = coefficients[0] + 0.0 * s, s
    for coefficient in coefficients[1:]:
        total, power = total + coefficient * power, power * s
    return total


def fit_rational(frame: Frame, top: int, bottom: int) -> Rational | None:
    """The ratio of these degrees, if it is near the curve and has no pole among the data.

    P − v·Q is linear in the coefficients. Dividing it by the last Q, again and again, makes it the
    true error (Sanathanan and Koerner's iteration).
    """
    half, v = frame.span / 2, frame.values / frame.size
    powers = np.vander((frame.t - frame.middle) / half, max(top, bottom) + 1, increasing=True)
    design = np.column_stack([powers[:, : top + 1], -v[:, None] * powers[:, 1 : bottom + 1], v])
    weights, below = frame.weights * frame.size, np.ones(v.size)
    for allowed in _HOPEFUL if bottom else _HOPEFUL[-1:]:
        rows = design * (weights / below)[:, None]
        solution = scipy.linalg.lapack.dgels(rows[:, :-1], rows[:, -1])[1][: top + bottom + 1]
        p, q = solution[: top + 1], np.append(1.0, solution[top + 1 :])
        below = np.abs(powers[:, : bottom + 1] @ q) + 1e-12
        error = weights * (powers[:, : top + 1] @ p / below - v)
        if not error @ error < allowed:
            return None
    roots = np.roots(q[::-1]) if bottom else np.zeros(0)
    low, high = powers[[0, -1], 1] if bottom else (0, 0)
    if ((np.abs(roots.imag) < 1e-6) & (low <= roots.real) & (roots.real <= high)).any():
        return None
    candidates = (_about(frame, origin, p * frame.size, q) for origin in (0.0, frame.middle))
    return next(filter(None, candidates), None)


def _about(frame: Frame, origin: float, p: Array, q: Array) -> Rational | None:
    """The same function in powers of t − origin, unless those nearly cancel."""
    axis, s = Axis(LINEAR, frame.middle - origin, frame.span / 2), frame.t - origin
    with np.errstate(all="ignore"):
        p, q = (powers_to_raw(axis, c.size - 1) @ c for c in (p, q))
        below = np.abs(_polynomial(q, s))
        bulk = _polynomial(np.abs(p), np.abs(s)) / frame.size + _polynomial(np.abs(q), np.abs(s))
        numbers = np.append(p, q[1:]) / q[0]
        sound = np.isfinite(numbers).all() and (bulk < _MOST_CANCELLATION * below).all()
    return Rational(numbers, p.size - 1, origin) if sound else None
