"""The target as a least-squares problem, and the test of whether a formula meets it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.elementary import Value
from curvewise.data.measurements import SLOPES
from curvewise.formula.target import Target, subdivided

SAFE = 0.98  # of the tolerance: the excess that leaves room for rounding the numbers
_FINER = 8  # a shape is checked at this many times as many x
_NUDGE = 1e-7  # and this share of the range beside each
_UNDERFLOW = 1e-200  # a tail below this share of the curve could reach zero in an export


class Candidate(Protocol):
    """A formula in t, which is x or log x."""

    @property
    def numbers(self) -> Array:
        """Every fitted number."""

    def __call__(self, numbers: Array, t: Value) -> Value:
        """Its value with these numbers. t is an array, or a symbol."""


class Extent:
    """The range of one input, on a linear or log axis."""

    log_x: bool

    @cached_property
    def t(self) -> Array:
        """Places on that axis, in order."""
        raise NotImplementedError

    def t_of(self, x: Value) -> Value:
        return np.log(x) if self.log_x else x

    @cached_property
    def middle(self) -> float:
        """A round number near the middle of t's range."""
        return round_to((self.t[0] + self.t[-1]) / 2, self.span / 4)

    @cached_property
    def span(self) -> float:
        return float(self.t[-1] - self.t[0])


@dataclass(frozen=True)
class Frame(Extent):
    """The target on linear or log axes, as a weighted least-squares problem on a few of its x.

    With several inputs, x and t have a column for each, and `log_x` is False.
    """

    target: Target
    log_x: bool
    log_y: bool
    chosen: Indices

    @classmethod
    def whole(cls, target: Target, log_x: bool, log_y: bool) -> Self:
        """On all of the target's x."""
        return cls(target, log_x, log_y, np.arange(len(target.x)))

    def with_every_x(self) -> Self:
        return self.whole(self.target, self.log_x, self.log_y)

    def with_more(self, rows: Indices) -> Self:
        """An x that is chosen twice has twice the weight."""
        return replace(self, chosen=np.r_[self.chosen, rows])

    def y_of(self, candidate: Candidate, numbers: Array, x: Value) -> Value:
        with np.errstate(all="ignore"):
            values = candidate(numbers, self.t_of(x))
            return np.exp(values) if self.log_y else values

    def fitted(self, candidate: Candidate) -> Array:
        return self.y_of(candidate, candidate.numbers, self.target.x)

    def excess(self, candidate: Candidate) -> float:
        return self.target.excess(self.fitted(candidate))

    def obeys(self, candidate: Candidate, numbers: Array | None = None) -> bool:
        """Whether it has the target's shape, at many more x than the distance is checked at.

        Each x has a close neighbour, which shows a slope so slight that rounding could undo it.
        Any number may be the place of a jump or a cusp, so each is looked at from both sides.
        """
        shape, x = self.target.shape, self.target.x
        if shape is None or (shape == "positive" and self.log_y):
            return True
        numbers = candidate.numbers if numbers is None else numbers
        with np.errstate(all="ignore"):
            places = np.r_[self.finer, np.exp(numbers) if self.log_x else numbers]
            nudge = _NUDGE * (places * self.span if self.log_x else self.span)
            places = np.r_[places, places + nudge, (places - nudge)[-numbers.size :]]
        places = np.sort(places[(x[0] <= places) & (places <= x[-1])])
        values = self.y_of(candidate, numbers, places)
        if shape == "positive":
            nudged = np.r_[numbers[0] * (1 + 1e-11), numbers[1:]]  # shows terms that cancel
            cancellation = np.abs(self.y_of(candidate, nudged, places) - values)
            return bool((values > cancellation + _UNDERFLOW * self.size).all())
        return bool((SLOPES[shape] * np.diff(values) >= 0).all())

    def accepts(self, candidate: Candidate) -> bool:
        return self.excess(candidate) <= 1 and self.obeys(candidate)

    def normalised(self, columns: Array) -> Array:
        """Rows of values at t, weighted and scaled to length 1; zeros if that cannot be done."""
        columns = columns * self.weights
        return np.nan_to_num(columns / np.sqrt(np.einsum("kn,kn->k", columns, columns))[:, None])

    @cached_property
    def finer(self) -> Array:
        return subdivided(self.target.x, _FINER)

    @cached_property
    def t(self) -> Array:
        return self.t_of(self.target.x[self.chosen])

    @cached_property
    def values(self) -> Array:
        curve = self.target.curve[self.chosen]
        return np.log(curve) if self.log_y else curve

    @cached_property
    def weights(self) -> Array:
        """These make the sum of squares the mean squared distance, in tolerances."""
        sd = self.target.sd[self.chosen] / (self.target.curve[self.chosen] if self.log_y else 1)
        return 1 / (sd * self.target.tolerance * self.chosen.size**0.5)

    @cached_property
    def size(self) -> float:
        return max(float(np.abs(self.values).max()), 1.0 * self.log_y, 1e-300)


def broken_lines(
    t: Array, values: Array, weights: Value = 1.0
) -> Iterator[tuple[list[int], Array]]:
    """Ever closer broken lines through the points, as their corners' indices and their values.
    Each new corner is at the largest weighted residual, as in Douglas and Peucker's method."""
    corners = [0, t.size - 1]
    while True:
        line = np.interp(t, t[corners], values[corners])
        yield corners, line
        corners = sorted([*corners, int(np.argmax(np.abs(line - values) * weights))])


def round_to(value: float, spacing: float) -> float:
    """`value` to the decimal place that is no coarser than `spacing`."""
    return float(round(float(value), -int(np.floor(np.log10(min(max(spacing, 1e-300), 1e300))))))
