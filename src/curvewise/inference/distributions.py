"""What a posterior says about y at each of n places, in the user's units."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from curvewise._base import Array
from curvewise.data.axes import Axis


class Distribution(Protocol):
    def mean(self) -> Array: ...

    def sd(self) -> Array: ...

    def central(self, level: float) -> Array:
        """The lower and upper ends of the equal-tailed interval, shape (2, n)."""


@dataclass(frozen=True)
class StudentT:
    """location + scale · t(dof) on the fitted axis; normal where `dof` is infinite.

    `sd` is the standard error, that is `scale`, which stays finite at any dof. On a log axis
    the moments are the log-normal's, since those of exp(t) do not exist.
    """

    location: Array
    scale: Array
    dof: float
    axis: Axis

    def mean(self) -> Array:
        lift = self.axis.unit * self.scale**2 / 2 if self.axis.log else 0.0
        return self.axis.back(self.location + lift)

    def sd(self) -> Array:
        spread = self.axis.unit * self.scale
        if not self.axis.log:
            return spread
        lift = (
            spread**2 + 0.5 * np.log(np.maximum(-np.expm1(-(spread**2)), 1e-300))
        ) / self.axis.unit
        return self.axis.back(self.location + lift)

    def central(self, level: float) -> Array:
        half = -scipy.special.stdtrit(self.dof, (1 - level) / 2) * self.scale
        return self.axis.back(np.stack([self.location - half, self.location + half]))
