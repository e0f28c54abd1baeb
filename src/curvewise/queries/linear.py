"""Carries the posterior's uncertainty through a linear operation, such as a slope or an area.

Apply the operation to each row of `curve_rows`, and hand the results to `summarise`. For a single
basis that is exact (to first order, on a log y axis), with no random numbers.
"""

import numpy as np

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import Distribution, Sample, StudentT
from curvewise.posterior.gaussian import GaussianPosterior, Posterior
from curvewise.posterior.sampled import SampledPosterior


def curve_rows(posterior: Posterior, u: Array) -> Array:
    """The curve, less `baseline`, and below it the rows that describe its spread.

    Those are the draws; or, for a single basis, the change made by each independent error.
    """
    axis = posterior.y_axis
    if isinstance(posterior, GaussianPosterior):
        curve, errors = posterior.curve(u), axis.unit * posterior.root.T @ posterior.features(u)
        if axis.log:
            return curve.mean() * np.vstack([np.ones(u.size), errors])
        return np.vstack([axis.unit * curve.location, errors])
    assert isinstance(posterior, SampledPosterior)
    sample = posterior.curve(u)
    if axis.log:
        return np.vstack([sample.mean(), axis.back(sample.all())])
    return axis.unit * np.vstack([sample.values.mean(axis=0), sample.all()])


def baseline(posterior: Posterior) -> float:
    """The constant left out of the rows, where it would cost a difference its digits."""
    return 0.0 if posterior.y_axis.log else posterior.y_axis.centre


def summarise(posterior: Posterior, rows: Array, level: float) -> Array:
    """The value, sd, lower end and upper end for each column, shape (4, n)."""
    size = np.abs(rows[1:]).max(axis=0) + 1e-300  # keeps the squares from overflowing
    scaled = rows[1:] / size
    if isinstance(posterior, GaussianPosterior):
        sd = size * np.linalg.norm(scaled, axis=0)
        spread: Distribution = StudentT(rows[0], sd, posterior.dof, Axis())
    else:
        sd, spread = size * scaled.std(axis=0), Sample(rows[1:], Axis())
    return np.vstack([rows[0], sd, spread.central(level)])
