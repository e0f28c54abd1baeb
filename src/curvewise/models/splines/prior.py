"""The whole prior of the splines with free knots.

The number of knots is Poisson or uniform, and their places are uniform. Given them, the
coefficients have Zellner's g-prior N(0, gσ²(B'WB)⁻¹) about y's weighted mean, and p(σ) ∝ 1/σ.
The unit-information prior, g = n, shrinks the curve by 1/n and counts that as noise, which would
ruin precise data. So with small odds g is larger, with a density ∝ g^−3/2.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from curvewise._types import Array

KnotPrior = Literal["poisson", "uniform"]
MEAN_KNOTS, MAX_KNOTS = 5.0, 200  # unless the user says otherwise
UNIT_INFORMATION_ODDS = 9.0  # that g = n
MOST_LOG_G_OVER_N = 35.0
CLOSEST_KNOTS = 1e-9  # in u
LEAST_PIVOT = 0.02  # each B-spline must be fixed by this share of a light point, at least
LIGHT_POINT = 0.1  # the quantile of the weights that is such a point's
LEAST_NOISE = 2e-6  # in units of y's sd: below it, the sum of squares is lost to rounding


@dataclass(frozen=True)
class SplineSpace:
    """A family of splines, and the prior on its knots."""

    degree: int
    continuity: int  # the highest derivative that is continuous at a knot; −1 allows jumps
    natural: bool  # no curvature at the ends. For cubics of continuity 2 only.
    by_rank: bool  # knots are uniform over the gaps between points, rather than in u
    mean_knots: float | None  # of a Poisson prior; None for a uniform one
    max_knots: int

    @property
    def repeats(self) -> int:
        """A knot's multiplicity: the coefficients that it adds."""
        return self.degree - self.continuity

    def size(self, knots: int) -> int:
        """The number of coefficients."""
        return self.degree + 1 - 2 * self.natural + self.repeats * knots

    def log_prior(self, sites: int) -> Array:
        """log p(0), log p(1), … less a constant, for as many knots as the distinct x can fix."""
        most = min(self.max_knots, (sites - self.size(0)) // self.repeats)
        if self.mean_knots is None:
            return np.zeros(most + 1)
        return np.r_[0, np.log(self.mean_knots / np.arange(1, most + 1)).cumsum()]
