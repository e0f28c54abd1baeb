"""Whether independent chains agree, and how much their draws are worth.

Each chain is cut in two, as in Gelman and Rubin's split R̂. At each of a few places along the
curve, with the halves weighted as they are pooled, W is the variance within them and B that
between their means:

    R̂² = 1 + B/W,    effective draws = (W + B) / (B · Σ weight²)

B/(W + B) is averaged over the places first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array

_MOST_R_HAT = 1.4  # at which the halves' means scatter as much as the draws within them
_FEWEST_HALVES = 2.0  # effective ones


@dataclass(frozen=True)
class Convergence:
    r_hat: float
    effective_draws: float
    band_error: float  # the Monte Carlo error of the log of the curve's sd, where that is largest

    @property
    def is_reached(self) -> bool:
        return self.r_hat < _MOST_R_HAT

    @classmethod
    def of(cls, draws: Sequence[Array], weights: Array) -> Self:
        """Each chain's `draws` have shape (count, places), and the `weights` sum to 1."""
        halves = [half for each in draws for half in np.array_split(each, 2)]
        shares = weights.repeat(2) / 2
        count = max(1 / float(shares @ shares), _FEWEST_HALVES)
        means = np.array([half.mean(axis=0) for half in halves])
        offsets = (means - shares @ means) ** 2
        squares = np.array([half.var(axis=0) for half in halves]) + offsets
        total = shares @ squares + 1e-300
        between = min(float(np.mean(shares @ offsets / total)), 1 - 1e-6)
        unevenness = float((shares @ (squares / total - 1) ** 2).max())
        return cls(
            (1 - between) ** -0.5,
            min((count - 1) / (between + 1e-300), sum(map(len, draws))),
            0.5 * (unevenness / (count - 1)) ** 0.5,
        )
