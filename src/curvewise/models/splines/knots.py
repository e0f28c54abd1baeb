"""The posterior of a spline's knots."""

from dataclasses import dataclass

import numpy as np

from curvewise._types import Array, Indices


@dataclass(frozen=True)
class Knots:
    """Equally likely sets of interior knots.

    >>> knots = Knots(np.array([1, 2]), np.array([0.4, 0.3, 0.8]))
    >>> knots.probabilities()
    {1: 0.5, 2: 0.5}
    >>> knots.typical()
    array([0.4])
    """

    counts: Indices  # the number of knots in each draw
    places: Array  # in x's units: the first draw's knots in order, then the second's, and so on

    def probabilities(self) -> dict[int, float]:
        """The probability of each number of knots that was drawn."""
        counts, times = np.unique(self.counts, return_counts=True)
        return dict(zip(counts.tolist(), (times / self.counts.size).tolist(), strict=True))

    def draws(self) -> list[Array]:
        """Each draw's knots."""
        return np.split(self.places, self.counts.cumsum()[:-1])

    def typical(self) -> Array:
        """Each knot's median place, among the draws with the likeliest number of knots."""
        likeliest = np.bincount(self.counts).argmax()
        return np.median([draw for draw in self.draws() if draw.size == likeliest], axis=0)
