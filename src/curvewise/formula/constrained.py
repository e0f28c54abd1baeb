"""Formulas that have a shape by their construction, for when the shortest ones break it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Self

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value
from curvewise.data.measurements import SLOPES
from curvewise.formula.atoms import CENTRE, WIDTH, Family, Term
from curvewise.formula.least_squares import SAFE, Candidate, Frame, broken_lines
from curvewise.formula.sums import MET, Sum
from curvewise.models.linear.algebra import shortest_step

_MARGINS = (0.1, 2.0)  # least slopes, in tolerances over the whole range, lest one dip unseen
_LONGEST_SUM = 60  # numbers
_TRIALS, _LEAST_GAIN = 3, 0.99  # terms compared, each of which lowers the error by this factor
_PER_NUMBER = 1.1  # the factor on the error that each number must earn
_NEAR = np.array([-8, -3, -1, 0, 1, 3, 8])  # steps are tried so many x from the worst one
_SPREAD = 16  # and at so many x along the range
_WIDTHS = np.geomspace(3e-4, 0.1, 6)  # of those steps, in spans


@dataclass(frozen=True)
class Floored:
    """max(formula, floor). The floor is below the whole curve, so it only brings the two closer."""

    inner: Candidate
    numbers: Array

    @classmethod
    def of(cls, frame: Frame, inner: Candidate) -> Self:
        floor = max(frame.target.curve.min(), 1e-15 * frame.size)
        return cls(inner, np.append(inner.numbers, floor))

    def __call__(self, numbers: Array, t: Value) -> Value:
        return np.maximum(self.inner(numbers[:-1], t), numbers[-1])


@dataclass(frozen=True)
class Ramps:
    """A broken line, as its last height plus ramps that each fade from a weight to nothing."""

    numbers: Array  # the last height, the weights, then the corners

    @classmethod
    def through(cls, t: Array, heights: Array) -> Self:
        return cls(np.r_[heights[-1], -np.diff(heights), t])

    def __call__(self, numbers: Array, t: Value) -> Value:
        heights, corners = np.split(numbers, 2)
        total = heights[0] + 0.0 * t
        for weight, left, right in zip(heights[1:], corners, corners[1:], strict=False):
            length = float(f"{right - left:.12g}")
            total = total + weight * np.maximum(1.0 - np.maximum((t - left) / length, 0.0), 0.0)
        return total


def with_monotone_weights(frame: Frame, total: Sum) -> Sum | None:
    """The sum with the nearest weights that make it monotone, and a linear term if it needs one.

    This serves a curve whose slope only touches zero.
    """
    frame = frame.with_every_x()
    t, sign = frame.t_of(frame.finer), SLOPES[str(frame.target.shape)]
    line = Term(shapes.line, (frame.middle, 1.0, 0.0, 0.0), ())
    unit_rises = np.diff(t) / (frame.span * frame.weights.max() * frame.t.size**0.5)
    for terms, margin in product([total.terms, (*total.terms, line)], _MARGINS):
        free = Sum.of(frame, terms)
        columns = np.array([term(t) for term in terms])
        if not (np.isfinite(free.error) and np.isfinite(columns).all()):
            return None
        design = np.array([term(frame.t) for term in terms]) * frame.weights
        sizes = np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
        root = np.linalg.pinv(np.linalg.qr((design / sizes).T, "r")) / sizes
        rises = sign * np.diff(columns).T
        lengths = np.linalg.norm(rises @ root, axis=1) + 1e-300
        slack = (rises @ free.weights - margin * unit_rises) / lengths
        step = shortest_step(rises @ root / lengths[:, None], slack)
        if frame.accepts(found := replace(free, weights=free.weights + root @ step)):
            return found.in_order()
    return None


def monotone_formulas(frame: Frame, families: Sequence[Family], most: int) -> list[Candidate]:
    """Those of at most `most` numbers, among a sum of monotone terms and a broken line."""
    frame = frame.with_every_x()
    line = _broken_line(frame, most)
    total = _monotone_sum(frame, families, min(line.numbers.size if line else most, _LONGEST_SUM))
    return [found for found in (total, line) if found and frame.accepts(found)]


def _broken_line(frame: Frame, most: int) -> Ramps | None:
    """A broken line through points of the curve, which is monotone."""
    for corners, line in broken_lines(frame.t, frame.values, frame.weights):
        if 2 * len(corners) > most:
            break
        if frame.target.excess(np.exp(line) if frame.log_y else line) <= SAFE:
            return Ramps.through(frame.t[corners], frame.values[corners])
    return None


def _monotone_sum(frame: Frame, families: Sequence[Family], most: int) -> Sum | None:
    """Adds the best term that runs the right way, until the sum is within the tolerance."""
    offers = [_oriented(frame, family) for family in families]
    total = Sum.of(frame, [Term(shapes.constant, (0.0, 1.0, 0.0, 0.0), ())])
    for _ in range(most):
        if total.cost > most or not np.isfinite(total.error):
            return None
        if frame.accepts(total):
            return total.in_order()
        best = [_best(total, *each) for each in [*offers, _oriented(frame, _steps(frame, total))]]
        best.sort(key=lambda pair: -pair[0])
        trials = (_settled(frame, [*total.terms, term]) for gain, term in best if gain > 0)
        better = list(islice((t for t in trials if t.error < _LEAST_GAIN * total.error), _TRIALS))
        if not better:
            return None
        total = min(better, key=lambda t: max(t.error, MET) * _PER_NUMBER**t.cost)
    return None


def _oriented(frame: Frame, family: Family) -> tuple[Family, Array]:
    """A family and its normalised columns, each turned the right way; zero if it runs both ways."""
    columns = family(frame.t)
    return family, frame.normalised(columns * _directions(frame, columns)[:, None])


def _best(total: Sum, family: Family, columns: Array) -> tuple[float, Term]:
    """The term that would take a positive weight and do most, and how much for its cost."""
    quality, sparsity = total.projections(columns)
    gains = np.maximum(quality, 0) ** 2 / np.maximum(sparsity, 1e-10)
    term = family.term(int(gains.argmax()))
    return gains.max() / term.cost**0.5, term


def _directions(frame: Frame, columns: Array) -> Array:
    """1 for a column with the target's shape, −1 for one with the opposite shape, else 0."""
    steps = SLOPES[str(frame.target.shape)] * np.diff(columns)
    return np.subtract((steps >= 0).all(axis=1), (steps <= 0).all(axis=1), dtype=float)


def _steps(frame: Frame, total: Sum) -> Family:
    """Logistic steps of many widths, along the range and about the largest residual."""
    t, worst = frame.t, np.abs(total.residuals[: frame.t.size]).argmax()
    centres = np.r_[t[np.clip(worst + _NEAR, 0, t.size - 1)], t[:: t.size // _SPREAD + 1]]
    return Family.of(shapes.sigmoid, (CENTRE, WIDTH), centres[:, None], frame.span * _WIDTHS)


def _settled(frame: Frame, terms: Sequence[Term]) -> Sum:
    """The polished sum, less any terms that run the wrong way, unless the whole runs right."""
    total = Sum.of(frame, terms).polished(frame, steps=8)
    while np.isfinite(total.error) and not frame.obeys(total):
        columns = np.array([term(frame.t) for term in total.terms])
        rightness = np.sign(total.weights) * _directions(frame, columns)
        worst = 1 + int(rightness[1:].argmin())  # the constant comes first, and stays
        if rightness[worst] > 0:
            break
        total = Sum.of(frame, total.terms[:worst] + total.terms[worst + 1 :])
    return total
