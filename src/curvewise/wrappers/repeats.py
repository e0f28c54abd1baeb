"""Repeated readings that share an error, as those of one batch or one specimen do.

Taken as independent, they would pin the curve to the mean at every x, and make a comb of it.
"""

import numpy as np

from curvewise.basis.maxima import Maxima
from curvewise.binning.bins import MOST_UNBINNED
from curvewise.data.difference_estimators import neighbour_correlation, pseudo_residuals
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.interface import FEW_DRAWS

_REPEATED, _TOOTH = 1.3, 0.15  # points at each x; and a maximum's least prominence, in noise sds
_FEWEST_SITES = 25  # with fewer distinct x, each may well have a mean of its own
_FEWEST_TEETH, _SITES_PER_TOOTH = 4, 40
_MOST_CORRELATION = 0.3


def teeth(data: Measurements, result: Result) -> int:
    """How many maxima the curve has among repeated readings, if enough for a comb; else 0."""
    sites, fit = np.unique(data.x), result.posterior
    is_repeated = not data.total and data.x.size >= _REPEATED * sites.size
    if not (is_repeated and _FEWEST_SITES <= sites.size <= MOST_UNBINNED):
        return 0
    u = fit.x_axis.forward(sites)
    least = _TOOTH * fit.noise(u) / fit.y_axis.unit
    count = Maxima.of(u, fit.rough_mean(u, FEW_DRAWS), least).indices.size
    return count if count >= max(_FEWEST_TEETH, sites.size / _SITES_PER_TOOTH) else 0


def neighbours_disagree(means: Measurements) -> bool:
    """Whether the means at neighbouring x differ more than their repeats allow."""
    return bool(np.mean(pseudo_residuals(means.x, means.y, means.sigma) ** 2) > 1)


def are_independent(means: Measurements, result: Result) -> bool:
    """Whether the means' residuals are unlike their neighbours', as a lost feature's are not."""
    fit = result.posterior
    assert means.sigma is not None
    u = fit.x_axis.forward(means.x)
    errors = means.y - fit.y_axis.back(fit.rough_mean(u, FEW_DRAWS))
    errors /= np.hypot(means.sigma, np.median(means.sigma))
    return neighbour_correlation(errors) < _MOST_CORRELATION
