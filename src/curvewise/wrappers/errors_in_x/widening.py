"""The uncertainty that errors in x add to a curve, beyond what their scatter in y accounts for."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.method import Result
from curvewise.posterior.distributions import Sample
from curvewise.posterior.draws import Draws, Wrapper
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.wrappers.errors_in_x.true_x import WEIGHTS, TrueX

_LEAST_PRECISION = 1e-12  # of a weight that the blur hides wholly, as a share of what it had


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


def deblurred(result: Result, true_x: TrueX, quoted: Array) -> Result:
    """For a single basis, allows for the blur having been worked out from the fitted curve itself.

    The fit saw the design Φ, at the places where the points were put. But y has the mean Ψw, where
    Ψ = E[Φ(true x)], which tells less of the weights. So their precision V⁻¹ becomes

        V⁻¹ − ΦᵀWΦ + ΨᵀWΨ = R⁻ᵀ(I − PᵀP + QᵀQ)R⁻¹,

    where V = RRᵀ, P = W½ΦR, Q = W½ΨR, and W holds the points' precisions. Their `quoted` errors
    are on the posterior's y axis.
    """
    posterior = result.posterior
    assert isinstance(posterior, GaussianPosterior)
    noise, u = posterior.noise_model, posterior.x_axis.forward(true_x.axis.back(true_x.grid))
    assert noise.quoted
    sds = np.hypot(noise.quoted.factor * quoted, noise.excess.median(u[:1]))[:, None]
    design = true_x.continued(posterior.features(u).T @ posterior.root)
    p = design(true_x.means) / sds
    q = sum(weight * design(node) for weight, node in zip(WEIGHTS, true_x.nodes, strict=True)) / sds
    # PᵀP cannot exceed I. Where it seems to, the experiments' systematic errors took the rest.
    left, singular, _ = np.linalg.svd(p, full_matrices=False)
    lost = left * (1 - 1 / np.maximum(singular, 1))
    p, q = (each - lost @ (left.T @ each) for each in (p, q))
    precisions, directions = np.linalg.eigh(np.eye(p.shape[1]) - p.T @ p + q.T @ q)
    root = posterior.root @ directions / np.sqrt(np.maximum(precisions, _LEAST_PRECISION))
    return _with_root(result, posterior, root)


def _with_root(result: Result, posterior: GaussianPosterior, root: Array) -> Result:
    assert result.coefficients
    assert posterior.to_raw is not None
    raw_root = posterior.to_raw @ root
    coefficients = replace(result.coefficients, covariance=raw_root @ raw_root.T)
    return replace(result, posterior=replace(posterior, root=root), coefficients=coefficients)
