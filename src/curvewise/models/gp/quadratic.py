"""The second-order terms of a response surface, Σ cⱼwⱼ² + Σ cⱼₖwⱼwₖ, with normal coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Flags
from curvewise.models.gp.kernels import ArdKernel
from curvewise.models.gp.prior import Hyperparameters, Values

_FLAT = 0.03  # ε. If greater, third-order terms would show; if less, rounding would


@dataclass(frozen=True)
class QuadraticKernel:
    """k(a, b) = Σ squaresⱼ² aⱼ² bⱼ² + products² (a·b)² / 2, over the inputs `used`."""

    squares: Array
    products: float
    used: Flags

    @classmethod
    def of(cls, theta: Hyperparameters) -> Self | None:
        products = float(np.exp(theta["products"][0]))
        return cls(np.exp(theta["squares"]), products, theta.used) if products else None

    def covariance(self, w: Array) -> Array:
        columns, dots = self.squares * w**2, (w * self.used) @ w.T
        return columns @ columns.T + (self.products * dots) ** 2 / 2

    def gradient(self, w: Array, twice: Array) -> tuple[Values, Array]:
        """Of ½ Σ twice∘K: with respect to the logs of the sds, and to w."""
        columns, dots = self.squares * w**2, (w * self.used) @ w.T
        by_column, by_dot = twice @ columns, self.products**2 * twice * dots
        by_log = {
            "squares": (by_column * columns).sum(axis=0),
            "products": np.array([(by_dot * dots).sum() / 2]),
        }
        return by_log, 2 * self.squares * w * by_column + by_dot @ w * self.used

    def flat_limit(self) -> tuple[ArdKernel, ...]:
        """Gaussian kernels that stand for this one, so that a posterior needs no other kind.

            ε⁻⁴ exp(−ε²‖a − b‖²/2) = (a·b)²/2 + terms with a factor of 1, aⱼ or bⱼ + O(ε²)

        The middle terms make the prior of the constant and the slopes vague. That suits the
        posterior, but would spoil the evidence.
        """
        alone = np.eye(self.used.size)
        return (
            ArdKernel("gaussian", self.products / _FLAT**2, np.where(self.used, _FLAT, 0.0)),
            *(
                ArdKernel("gaussian", float(2**0.5 * sd / _FLAT**2), _FLAT * alone[j])
                for j, sd in enumerate(self.squares)
                if sd
            ),
        )
