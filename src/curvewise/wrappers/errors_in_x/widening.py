"""The uncertainty that errors in x add to a curve, beyond what their scatter in y accounts for."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.method import Result
from curvewise.posterior.distributions import Sample
from curvewise.posterior.draws import Draws, Wrapper
from curvewise.posterior.gaussian import GaussianPosterior


@dataclass(frozen=True)
class Widened(Wrapper):
    """Each draw's distance from the mean is multiplied by a smooth factor, given at `sites`."""

    sites: Array
    factors: Array

    def levels(self, u: Array) -> Sample:
        inside = np.clip(np.nan_to_num(u), self.sites[0], self.sites[-1])
        growth = scipy.interpolate.pchip_interpolate(self.sites, self.factors, inside) - 1
        levels = self.inner.levels(u)
        values = levels.values
        return replace(levels, values=values + growth * (values - values.mean(axis=0)))


def inflated(result: Result, factor: float) -> Result:
    """With the curve's sd multiplied by the same `factor` everywhere."""
    posterior = result.posterior
    if isinstance(posterior, Draws):
        ends = np.array([-1.0, 1.0])
        return replace(result, posterior=Widened(posterior, ends, np.full(ends.size, factor)))
    assert isinstance(posterior, GaussianPosterior)
    return _with_root(result, posterior, factor * posterior.root)


def _with_root(result: Result, posterior: GaussianPosterior, root: Array) -> Result:
    assert result.coefficients
    assert posterior.to_raw is not None
    raw_root = posterior.to_raw @ root
    coefficients = replace(result.coefficients, covariance=raw_root @ raw_root.T)
    return replace(result, posterior=replace(posterior, root=root), coefficients=coefficients)
