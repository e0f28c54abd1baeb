"""How a method tells the sampler which terms it may use, and their prior."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array
from curvewise.basis.shapes import Shape, constant
from curvewise.models.adaptive.mcmc.state import KIND, Records

MOST_SLOTS = 340


@dataclass(frozen=True)
class Kind:
    """A shape, with the prior on its coordinates. u runs from −1 to 1."""

    shape: Shape
    odds: float  # of one such term against none
    noun: str  # what a summary calls it
    family: str  # kinds in a family are often proposed in each other's place
    centre: float | None = None  # where it is pinned; if None, anywhere among the data
    widths: tuple[float, float] | None = None  # the least in local spacings, the greatest in u
    factor: float = 1.0  # turns that width into the shape's own, so that relatives match
    a: tuple[float, float] = (0.0, 0.0)  # the range of the shape's first parameter
    b: tuple[float, float] = (0.0, 0.0)
    wave: bool = False
    from_origin: bool = False  # its width is the distance from x = 0 to the first point
    strides: tuple[float, float, float] = (1.2, 1.3, 2.0)  # see `state.KIND`
    eager: float = 1.0  # how much more often than usual it is proposed
    again: float = 0.6  # what the odds of one more tend to when there are many

    def record(self) -> tuple[object, ...]:
        centre = (-1.0, 1.0) if self.centre is None else (self.centre, self.centre)
        width = (-30.0, math.log(self.widths[1])) if self.widths else (0.0, 0.0)
        low, high = zip(
            centre, width, self.a, (0.0, math.tau) if self.wave else self.b, strict=True
        )
        narrowest = math.log(self.widths[0]) if self.widths else 0.0
        shape = self.shape.index
        return (
            shape,
            self.factor,
            low,
            high,
            (*self.strides, 1.0 if self.wave else 3.0),
            narrowest,
            self.wave,
            self.from_origin,
        )


@dataclass(frozen=True)
class Catalogue:
    """The tables that `state.Prior` describes. Kind 0 is the constant, which every model has."""

    kinds: Records
    odds: Array
    total_odds: Array
    births: Array
    changes: Array
    smooth_odds: float
    noise_odds: Array

    @classmethod
    def of(
        cls,
        kinds: Sequence[Kind],
        *,
        one_more: Callable[[int], float],
        smooth: float,
        trend: float,
        exponent: float,
        skew: float,
        correlation: float,
    ) -> Self:
        """`one_more(k)` multiplies the odds of a term beside k others. The rest are the prior
        odds of a smooth background and of each refinement of the noise; 0 rules it out."""
        kinds = [Kind(constant, 0.0, "constant", "constant", centre=0.0), *kinds]
        counts = np.arange(MOST_SLOTS)
        odds = np.array([np.where(counts, k.again * (counts + 0.1), k.odds) for k in kinds])
        births = np.sqrt(np.minimum(odds[:, 0], 0.1)) * [kind.eager for kind in kinds]
        related = np.array([[a.family == b.family for b in kinds] for a in kinds])
        changes = births * np.where(related, 10, 1) * (1 - 0.9 * np.eye(len(kinds)))
        changes[0] = births
        odds[0, 0] = 1.0
        with np.errstate(divide="ignore"):
            return cls(
                kinds=np.array([kind.record() for kind in kinds], KIND),
                odds=np.log(odds),
                total_odds=np.log([one_more(max(count - 1, 0)) for count in range(MOST_SLOTS)]),
                births=cumulative(births),
                changes=np.array([cumulative(row) for row in changes]),
                smooth_odds=float(np.log(smooth)),
                noise_odds=np.log([trend, exponent, skew, correlation]),
            )


def cumulative(weights: Array) -> Array:
    sums = np.concatenate([[0.0], np.cumsum(weights)])
    return sums / sums[-1]
