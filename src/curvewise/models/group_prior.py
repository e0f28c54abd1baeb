"""The prior on the experiments' systematic errors and scatter, which every model shares."""

from typing import Any

import numpy as np

BIAS_DOF = 4  # systematic errors are Student's t, so one rogue experiment does not discredit all
LOG_BIAS_SPREAD = 1.3  # the prior sd of the log of their scale, about `expected_bias`
SCATTER_SPREAD = 0.7  # the half-normal prior's scale, for the sd of the experiments' log scatter


def expected_bias(noise: float, spread: float) -> float:
    """The prior's median for the systematic errors' scale, given the noise and y's own sd."""
    return max(1.5 * noise, 0.02 * spread)


def log_bias_prior(log_size: Any, log_expected: float, experiments: int) -> Any:
    """The log prior of the log of the systematic errors' scale, in units of y's own sd.

    Student's t with 3 dof, so that a few experiments that disagree widely are believed. The errors
    may be as large as y's whole spread, but not much more. A lone experiment tells nothing of the
    scale, so a heavy tail would only swamp its curve. Numba can compile this.
    """
    distance = (log_size - log_expected) / LOG_BIAS_SPREAD
    fall = 2 * np.log1p(distance**2 / 3) if experiments > 1 else distance**2
    return -fall - np.exp(2 * log_size) / 4
