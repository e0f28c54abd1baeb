"""Rounds a formula's numbers to the digits that matter."""

import numpy as np

from curvewise._types import Array
from curvewise.formula.least_squares import Candidate, Frame, round_to

_SPENT, _COARSEST = 1 / 6, 0.01  # of the tolerance; and a step, as a share of its number
_SHARES = 3.0 ** -np.arange(30)  # of the first steps, which are tried in turn


def rounded(frame: Frame, candidate: Candidate, effects: Array | None = None) -> Array:
    """The coarsest numbers that keep the shape and the tolerance, and spend little of it.

    Each is rounded to a step in inverse proportion to its effect on the curve: the rms distance
    moved for each relative change in it, which is measured here unless `effects` are given.
    """
    target, numbers = frame.target, candidate.numbers
    exact = frame.fitted(candidate)
    allowed = min(1.0, float(np.hypot(target.excess(exact), _SPENT)))
    if effects is None:
        effects = np.array([_effect(frame, candidate, exact, j) for j in range(numbers.size)])
    steps = np.array([_step(frame, *pair) for pair in zip(np.abs(numbers), effects, strict=True)])
    for share in _SHARES:
        trial = np.array([round_to(*pair) for pair in zip(numbers, share * steps, strict=True)])
        close = target.excess(frame.y_of(candidate, trial, target.x)) <= allowed
        if close and frame.obeys(candidate, trial):
            return trial
    return numbers


def _effect(frame: Frame, candidate: Candidate, exact: Array, index: int) -> float:
    target, moved = frame.target, candidate.numbers.copy()
    moved[index] *= 1 + 1e-10
    change = (frame.y_of(candidate, moved, target.x) - exact) / target.sd
    return float(np.hypot.reduce(change) / change.size**0.5 / 1e-10)


def _step(frame: Frame, size: float, effect: float) -> float:
    """Twice the change in one number that moves the curve by the tolerance, but leaving it at
    least three digits."""
    if effect > 0:
        return size * min(2 * frame.target.tolerance / effect, _COARSEST)
    return min(size, float(np.ptp(frame.t))) / 100
