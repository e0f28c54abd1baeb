"""Rounds a formula's numbers to the digits that matter."""

import numpy as np

from curvewise._base import Array
from curvewise.formula.target import Candidate, Frame, round_to


def rounded(frame: Frame, candidate: Candidate) -> Array:
    """The coarsest numbers that keep the shape and the tolerance, and spend at most a sixth of it.

    Each is rounded to a step in inverse proportion to its effect on the curve.
    """
    target, numbers = frame.target, candidate.numbers
    exact = frame.y_of(candidate, numbers, target.x)
    allowed = min(1.0, float(np.hypot(target.excess(exact), 1 / 6)))
    steps = np.array([_step(frame, candidate, exact, j) for j in range(numbers.size)])
    for share in 3.0 ** -np.arange(30):
        trial = np.array([round_to(*pair) for pair in zip(numbers, share * steps, strict=True)])
        close = target.excess(frame.y_of(candidate, trial, target.x)) <= allowed
        if close and frame.obeys(candidate, trial):
            return trial
    return numbers


def _step(frame: Frame, candidate: Candidate, exact: Array, place: int) -> float:
    """Twice the change in one number that moves the curve by the tolerance, but leaving it at
    least three digits."""
    target, moved = frame.target, candidate.numbers.copy()
    size = abs(moved[place])
    moved[place] *= 1 + 1e-10
    change = (frame.y_of(candidate, moved, target.x) - exact) / target.sd
    effect = float(np.hypot.reduce(change)) / change.size**0.5 / 1e-10
    return (
        size * min(2 * target.tolerance / effect, 0.01)
        if effect > 0
        else min(size, frame.span) / 100
    )
