"""Makes any method's result obey the `shape` that the user knows the curve to have."""

import warnings
from dataclasses import replace

import numpy as np

from curvewise._types import Array, Seed
from curvewise.basis.places import across, among, is_sharp
from curvewise.basis.shapes import SHAPES, gaussian, monomial
from curvewise.basis.terms import Features, Functions, Terms
from curvewise.data.measurements import Measurements
from curvewise.exceptions import ShapeWarning
from curvewise.models.linear.problem import powers_to_raw
from curvewise.models.method import Coefficients, Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.sampled import SampledPosterior
from curvewise.wrappers.constraints import gaussian as restricted
from curvewise.wrappers.constraints.contradiction import contradiction
from curvewise.wrappers.constraints.projection import Constraint

_EVEN = 1025
_CLOSEST = 2.0**-30  # of the range: the least step of the grid


def obeying_shape(data: Measurements, result: Result, rng: Seed) -> Result:
    posterior = result.posterior
    assert data.shape
    assert isinstance(posterior, GaussianPosterior | SampledPosterior)
    if data.shape == "positive" and posterior.y_axis.log:
        return result
    constraint = Constraint(data.shape, _grid(posterior, posterior.x_axis.forward(data.x)))
    if isinstance(posterior, SampledPosterior):
        free = posterior
        result = replace(result, posterior=replace(free, constraint=constraint))
    elif restricted.surely_obeys(posterior, constraint):
        return result
    else:
        z = restricted.standard_draws(posterior, np.random.default_rng(rng))
        free = restricted.as_sampled(posterior, z)
        shaped, z = _shaped_basis(posterior, constraint, z)
        known = result.coefficients and _restated(result.coefficients, posterior, z)
        result = replace(result, posterior=shaped, coefficients=known)
    if complaint := contradiction(data, free, constraint):
        warnings.warn(f"T{complaint[1:]}.", ShapeWarning, stacklevel=4)
        result = replace(result, findings=result.findings | {"Shape": complaint})
    return result


def _shaped_basis(
    posterior: GaussianPosterior, constraint: Constraint, z: Array
) -> tuple[SampledPosterior, Array]:
    """The obeying draws, and their standardised weights.

    A polynomial or the user's own basis is the model, and the draws stay within it. Gaussians only
    stand in for a smooth curve and cannot lie flat, so their draws are free to leave the basis.
    """
    basis, grid = posterior.features, constraint.grid
    radial = isinstance(basis, Terms) and SHAPES[basis.shapes[-1]] is gaussian
    if not radial:
        z = restricted.nearest_obeying(posterior, constraint, z)
    shaped = replace(restricted.as_sampled(posterior, z), constraint=constraint)
    if radial:
        u = grid[:: grid.size // (300 + 4 * posterior.size) + 1]
        changes = shaped.curve(u).values - shaped.free_curve(u).values
        z = restricted.imitating(posterior, z, u, changes)
    return shaped, z


def _grid(posterior: GaussianPosterior | SampledPosterior, u: Array) -> Array:
    """Steps even in u and even among the data, four to each knot; and more across narrow terms."""
    sites = np.unique(u)
    terms: Features
    if isinstance(posterior, SampledPosterior):
        terms = posterior.curves.terms
        knots = [group.coefficients.shape[1] for group in posterior.curves.splines]
    else:
        terms, knots = posterior.features, []
    count = 4 * max([*knots, min(sites.size, _EVEN // 16)])
    low, high, least = sites[0], sites[-1], _CLOSEST * (sites[-1] - sites[0])
    parts = [np.linspace(low, high, max(count, _EVEN)), among(sites, count)]
    if isinstance(terms, Terms):
        corners = terms.parameters[is_sharp(terms), 0]
        parts += [across(terms, 4), corners - least, corners + least]
    grid = np.unique(np.concatenate(parts))
    grid = grid[(low < grid) & (grid < high - least)]
    return np.r_[low, grid[np.diff(grid, prepend=low) > least], high]


def _restated(known: Coefficients, posterior: GaussianPosterior, z: Array) -> Coefficients:
    """The mean and covariance of the weights that obey."""
    steps = posterior.y_axis.unit * z @ (_to_raw(posterior) @ posterior.root).T
    with np.errstate(over="ignore", invalid="ignore"):
        covariance = np.atleast_2d(np.cov(steps.T, bias=True))
    return replace(known, weights=known.weights + steps.mean(axis=0), covariance=covariance)


def _to_raw(posterior: GaussianPosterior) -> Array:
    """The `Layout.to_raw` of the posterior's basis."""
    basis, size = posterior.features, posterior.size
    if isinstance(basis, Functions):
        return np.eye(size) / basis.sizes
    assert isinstance(basis, Terms)
    if SHAPES[basis.shapes[-1]] is monomial:
        return powers_to_raw(posterior.x_axis, int(basis.parameters[-1, 2]))[-size:, -size:]
    if basis.shapes[0] == basis.shapes[-1]:
        return np.eye(size)
    matrix = np.eye(size, k=2)
    matrix[-2:, :2] = powers_to_raw(posterior.x_axis, 1)[::-1]
    return matrix
