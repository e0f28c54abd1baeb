"""A family of splines, and the prior on its knots."""

from dataclasses import dataclass

import numpy as np

from curvewise._types import Array


@dataclass(frozen=True)
class Space:
    degree: int
    continuity: int  # the highest derivative that is continuous at a knot; −1 allows jumps
    natural: bool  # no curvature at the ends. For cubics of continuity 2 only.
    by_rank: bool  # knots are uniform over the gaps between points, rather than in u
    mean_knots: float | None  # of a Poisson prior; None for a uniform one
    max_knots: int

    @property
    def repeats(self) -> int:
        return self.degree - self.continuity

    def size(self, knots: int) -> int:
        """The number of coefficients."""
        return self.degree + 1 - 2 * self.natural + self.repeats * knots

    def log_prior(self, sites: int) -> Array:
        """Of 0, 1, … knots, apart from a constant, as far as so many different x can fix."""
        most = min(self.max_knots, (sites - self.size(0)) // self.repeats)
        if self.mean_knots is None:
            return np.zeros(most + 1)
        return np.r_[0, np.log(self.mean_knots / np.arange(1, most + 1)).cumsum()]
