"""Draws that obey a shape: each is moved to the nearest curve that does.

A draw that does not obey lands on the constraint's boundary. So a flat stretch or a zero baseline
keeps a share of the posterior, which it would lose if the offending draws were thrown away.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.data.axes import Axis
from curvewise.data.measurements import LEAST, SLOPES, ShapeName
from curvewise.posterior.distributions import Sample
from curvewise.posterior.draws import Wrapper
from curvewise.wrappers.constraints.monotone import Rising, rising_draws

_DEEPEST = 1.0  # how far below zero the draws' mean may lie, in their sds
_PLAIN_LEVEL = 0.98  # up to here a band's ends are averages of sorted draws, so they obey too


@dataclass(frozen=True)
class Constraint:
    shape: ShapeName
    grid: Array  # spans the data, finely enough to show every turn of every draw

    @property
    def sign(self) -> float:
        """That of the slope; 0 if it is free."""
        return SLOPES.get(self.shape, 0.0)


@dataclass(frozen=True)
class Constrained(Wrapper):
    constraint: Constraint

    @property
    def shape(self) -> ShapeName:
        return self.constraint.shape

    def curve(self, u: Array) -> Sample:
        free = self.inner.curve(u)
        return self._projection(u, free) if self.constraint.sign else Positive.of(free)

    def levels(self, u: Array) -> Sample:
        curve = self.curve(u)
        return Sample(curve.values - self.lognormal_correction(u), self.y_axis, curve.extrapolation)

    def constrained(self, u: Array) -> Flags:
        return self.curve(u).values != self.inner.curve(u).values

    @cached_property
    def _projection(self) -> "Projection":
        """Found at the first question, since it is too large to save or to pickle."""
        return Projection.of(self.constraint, self.inner.curve(self.constraint.grid).values)


@dataclass(frozen=True)
class Positive(Sample):
    """Draws held above zero."""

    @classmethod
    def of(cls, free: Sample) -> Self:
        """Where nearly all lie below zero they are first raised together, to leave a band."""
        axis, values = free.axis, free.values
        zero = axis.zero - 1e-14 * abs(axis.zero)  # lest rounding leave a held draw above `LEAST`
        deficit = zero - _DEEPEST * values.std(axis=0) - values.mean(axis=0)
        values = values + np.maximum(deficit, 0)
        held = np.maximum(values, zero)
        if free.extrapolation is None:
            return cls(held, axis, smooth=free.smooth)
        return cls(
            held, axis, np.maximum(values + free.extrapolation, zero) - held, smooth=free.smooth
        )

    def mean(self) -> Array:
        return np.maximum(super().mean(), LEAST)

    def central(self, level: float) -> Array:
        return np.maximum(super().central(level), LEAST)

    def chosen(self, draws: Indices) -> Array:
        return np.maximum(super().chosen(draws), LEAST)


@dataclass(frozen=True)
class Projection:
    """Makes a posterior's draws monotone."""

    sign: float
    rising: Rising  # the draws times `sign`

    @classmethod
    def of(cls, constraint: Constraint, free: Array) -> Self:
        """`free` holds the draws on the constraint's grid."""
        grid, rows = constraint.grid, np.ascontiguousarray(constraint.sign * free)
        return cls(constraint.sign, Rising.of(grid, rows, rising_draws(grid, rows)))

    def __call__(self, u: Array, free: Sample) -> "Monotone":
        values = self.sign * self.rising(u, self.sign * free.values)
        extrapolation = None if free.extrapolation is None else free.extrapolation * self.outside(u)
        return Monotone(values, free.axis, extrapolation, smooth=free.smooth, u=u, projection=self)

    def widened(self, plain: Array, level: float, *, smooth: bool) -> Array:
        """A band's ends at a high level, as rising functions of its ends at `_PLAIN_LEVEL`."""
        tabled, turn = (
            Sample(self.rising.levels, Axis(), smooth=smooth),
            slice(None, None, int(self.sign)),
        )
        lower, upper = tabled.central(level)
        wide = np.minimum.accumulate(lower[::-1])[::-1], np.maximum.accumulate(upper)
        ends = map(np.interp, self.sign * plain[turn], tabled.central(_PLAIN_LEVEL), wide)
        return self.sign * np.array(list(ends))[turn]

    def outside(self, u: Array) -> Flags:
        return (u < self.rising.grid[0]) | (u > self.rising.grid[-1])


@dataclass(frozen=True, kw_only=True)
class Monotone(Sample):
    """Monotone draws at u, whose mean and band are monotone to the last bit."""

    u: Array
    projection: Projection

    def mean(self) -> Array:
        return self._several(self.axis).mean()[: self.u.size]

    def central(self, level: float) -> Array:
        ends = self._several(Axis()).central(level)[:, : self.u.size]
        if level > _PLAIN_LEVEL:
            plain = self._several(Axis()).central(_PLAIN_LEVEL)[:, : self.u.size]
            inside = ~self.projection.outside(self.u)
            ends = np.where(inside, self.projection.widened(plain, level, smooth=self.smooth), ends)
        return self.axis.back(ends)

    def _several(self, axis: Axis) -> Sample:
        """NumPy sums a lone column in another order, which rounds differently. So it is doubled."""
        if self.u.size != 1:
            return Sample(self.values, axis, self.extrapolation, smooth=self.smooth)
        extrapolation = None if self.extrapolation is None else self.extrapolation.repeat(2, axis=1)
        return Sample(self.values.repeat(2, axis=1), axis, extrapolation, smooth=self.smooth)
