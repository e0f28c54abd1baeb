"""Generated measurements for `curvewise demo`."""

import numpy as np

from curvewise._types import Array


def demo_curve(x: Array) -> Array:
    """A peak on a decaying baseline."""
    return 1 + 4 * np.exp(-x / 3) + 2.5 * np.exp(-0.5 * ((x - 6) / 0.5) ** 2)


def demo_measurements() -> tuple[Array, Array]:
    """120 points of `demo_curve`, with noise of standard deviation 0.2."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 120)
    return x, demo_curve(x) + rng.normal(0, 0.2, x.size)
