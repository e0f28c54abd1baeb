"""The splines that chains have drawn, as curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis import shapes
from curvewise.basis.curves import Curves
from curvewise.basis.terms import Terms
from curvewise.models.splines.state import ORDER, KnotHistory


@dataclass(frozen=True)
class SplineDraws:
    counts: Indices  # of knots
    scales: Array  # the noise's sd at weight 1
    edges: Array  # (pieces, 2), for one draw after another
    pieces: Array  # (pieces, ORDER): coefficients of the powers of t

    @classmethod
    def of(cls, histories: Sequence[KnotHistory], each: int, level: float) -> Self:
        """The first few of each history, raised by `level`."""
        counts, edges, pieces, scales = (
            np.concatenate([table[:each] for table in tables])
            for tables in zip(*histories, strict=True)
        )
        used = np.arange(pieces.shape[1]) <= counts[:, None]
        bounds = np.column_stack([edges[:, :-1][used], edges[:, 1:][used]])
        return cls(counts, scales, bounds, pieces[used] + level * np.eye(ORDER)[0])

    @property
    def firsts(self) -> Indices:
        """Each draw's first piece."""
        return (self.counts + 1).cumsum() - self.counts - 1

    def knots(self) -> Array:
        return np.delete(self.edges[:, 0], self.firsts)

    def moments(self, u: Array) -> tuple[Array, Array]:
        """The curve's mean and variance at sorted u."""
        sums = np.zeros((2, u.size))
        starts = u.searchsorted(self.edges[:, 0])
        starts[self.firsts] = 0
        stops = np.roll(starts, -1)
        stops[self.firsts + self.counts] = u.size
        sizes = stops - starts
        step = max(2**16 // u.size, 1)  # draws at a time
        table = np.vstack([self.edges[:, 0], np.diff(self.edges)[:, 0], self.pieces.T])
        for part in np.split(np.arange(sizes.size), self.firsts[step::step]):
            left, width, *c = (
                table[:, part].repeat(sizes[part], axis=1).reshape(2 + ORDER, -1, u.size)
            )
            t = (u - left) / width
            values = c[0] + t * (c[1] + t * (c[2] + t * c[3]))
            sums += values.sum(axis=0), np.square(values).sum(axis=0)
        mean, square = sums / self.counts.size
        return mean, np.maximum(square - mean**2, 0)

    def curves(self, *, jumps: bool) -> Curves:
        """Each draw as a constant, a ramp for each piece, perhaps steps, and straight ends.

        No term outgrows its own piece. Truncated powers would cancel badly where knots crowd.
        """
        left, width = self.edges[:, 0], np.diff(self.edges)[:, 0]
        draws, first, last = np.arange(self.counts.size), self.firsts, self.firsts + self.counts
        owners, c = draws.repeat(self.counts + 1), self.pieces
        parts = [(Terms.of(shapes.constant, np.zeros(draws.size)), c[first, 0], draws)]
        if c[:, 1:].any():
            slope = np.where(np.abs(c[:, 1]) > 1e-30, c[:, 1], 1e-30)
            ramps = Terms.of(shapes.ramp, left, width, c[:, 2] / slope, c[:, 3] / slope)
            final = c[last] @ np.arange(ORDER) / width[last]
            parts += [
                (ramps, slope, owners),
                (Terms.of(shapes.kink, left[first], -1.0), -c[first, 1] / width[first], draws),
                (Terms.of(shapes.kink, self.edges[last, 1]), final, draws),
            ]
        if jumps:
            inner = np.delete(np.arange(left.size), first)
            rises = c[inner, 0] - c[inner - 1].sum(axis=1)
            parts.append((Terms.of(shapes.step, left[inner]), rises, owners[inner]))
        terms, weights, whose = zip(*parts, strict=True)
        return Curves(
            draws.size, sum(terms[1:], terms[0]), np.concatenate(weights), np.concatenate(whose)
        )
