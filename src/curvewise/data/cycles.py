"""Whether what looks like noise is a fast cycle."""

import math

import numpy as np
import scipy

from curvewise._types import Array

_MOST_POINTS, _MOST_STEPS = 30_000, 8  # that are looked at; and steps of the grid for each
_NEIGHBOURS = 21  # frequencies, whose median power is the noise's; a filter may empty one side
_PLAIN, _LEAST_SHARE = 8.0, 0.01  # nats beyond the highest that chance gives; of all the power


def has_cycle(x: Array, errors: Array) -> bool:
    """Fisher's test: one frequency stands far above its neighbours in the periodogram, whose
    ordinates are exponential for noise. The errors are put on a grid of x's usual spacing."""
    x, errors = x[:_MOST_POINTS], errors[:_MOST_POINTS]
    step = max(float(np.median(np.diff(x))), (x[-1] - x[0]) / (_MOST_STEPS * x.size))
    if not step > 0:
        return False
    grid = np.bincount(np.rint((x - x[0]) / step).astype(np.intp), errors - errors.mean())
    power = np.abs(np.fft.rfft(grid))[1:] ** 2
    sides = [
        scipy.ndimage.median_filter(
            power, _NEIGHBOURS, mode="mirror", origin=way * (_NEIGHBOURS // 2)
        )
        for way in (1, -1)
    ]
    usual = np.maximum(*sides) / math.log(2)
    stands_out = power > (math.log(power.size + 1) + _PLAIN) * usual
    return bool((stands_out & (power > _LEAST_SHARE * power.sum())).any())
