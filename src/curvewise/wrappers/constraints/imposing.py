"""Makes any method's result obey the `shape` that the user knows the curve to have."""

from dataclasses import replace

import numpy as np

from curvewise._types import Array, Seed
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.posterior.draws import Draws
from curvewise.posterior.form import Form, among
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.wrappers.constraints import gaussian
from curvewise.wrappers.constraints.contradiction import contradiction
from curvewise.wrappers.constraints.gaussian import BasisDraws
from curvewise.wrappers.constraints.projection import Constrained, Constraint

_EVEN, _IMITATED = 1025, 300  # the least places in the grid, and at which weights are matched
_MOST_POINTS = 3000  # on which χ² is measured
_CLOSEST = 2.0**-30  # of the range: the least step of the grid


def obeying_shape(data: Measurements, result: Result, rng: Seed) -> Result:
    free = result.posterior
    if data.shape is None or (data.shape == "positive" and free.y_axis.log):
        return result
    constraint = Constraint(data.shape, _grid(free.form, free.x_axis.forward(data.x)))
    if isinstance(free, Draws):
        result = replace(result, posterior=Constrained(free, constraint))
    else:
        assert isinstance(free, GaussianPosterior)
        if gaussian.surely_obeys(free, constraint):
            return result
        z = gaussian.standard_draws(free, np.random.default_rng(rng))
        result, free = _shaped_basis(result, free, constraint, z), BasisDraws.of(free, z)
    result = replace(result, chi2_per_dof=_chi2_per_dof(data, result, free))
    conflict = contradiction(data, free, constraint)
    return result.noting(conflict) if conflict else result


def _chi2_per_dof(data: Measurements, shaped: Result, free: Draws) -> float | None:
    """The free fit's, plus what the shape adds to χ²."""
    if shaped.chi2_per_dof is None or data.sigma is None:
        return shaped.chi2_per_dof
    rows = np.delete(np.arange(data.x.size), shaped.outliers)
    rows = rows[:: rows.size // _MOST_POINTS + 1]
    sigma, data = data.sigma[rows], data.take(rows)
    u, y = free.x_axis.forward(data.x), data.y
    if data.groups is not None and shaped.experiments:
        errors = np.array([each.error for each in shaped.experiments])[data.groups]
        y = y / (1 + errors) if shaped.experiments[0].kind == "scale" else y - errors
    before, after = (np.sum(((y - each.mean(u)) / sigma) ** 2) for each in (free, shaped.posterior))
    dof = np.clip(before / (shaped.chi2_per_dof + 1e-300), y.size / 2, y.size)
    return max(shaped.chi2_per_dof + float((after - before) / dof), 0.0)


def _shaped_basis(
    result: Result, free: GaussianPosterior, constraint: Constraint, z: Array
) -> Result:
    """With draws that obey, from the standardised weights z, and with their mean and covariance.

    A polynomial or the user's own basis is the model, and the draws stay within it. Gaussians only
    stand in for a smooth curve and cannot lie flat, so their draws are free to leave the basis.
    """
    radial = "peak" in free.form.terms.each("family")
    if not radial:
        z = gaussian.nearest_obeying(free, constraint, z)
    shaped = Constrained(BasisDraws.of(free, z), constraint)
    if radial:
        u = constraint.grid[:: constraint.grid.size // (_IMITATED + 4 * free.size) + 1]
        z = gaussian.imitating(free, z, u, shaped.curve(u).values - shaped.inner.curve(u).values)
    known = result.coefficients
    assert known is not None
    assert free.to_raw is not None
    steps = z @ (free.to_raw @ free.root).T
    with np.errstate(over="ignore", invalid="ignore"):
        covariance = np.atleast_2d(np.cov(steps.T, bias=True))
    known = replace(known, weights=known.weights + steps.mean(axis=0), covariance=covariance)
    return replace(result, posterior=shaped, coefficients=known)


def _grid(form: Form, u: Array) -> Array:
    """Steps even in u and even among the data, four to each knot; and more across narrow terms."""
    sites, corners = np.unique(u), form.corners()
    count = 4 * max(form.most_knots, min(sites.size, _EVEN // 16))
    low, high, least = sites[0], sites[-1], _CLOSEST * (sites[-1] - sites[0])
    parts = [np.linspace(low, high, max(count, _EVEN)), among(sites, count), form.detail_grid(4)]
    grid = np.unique(np.concatenate([*parts, corners - least, corners + least]))
    grid = grid[(low < grid) & (grid < high - least)]
    return np.r_[low, grid[np.diff(grid, prepend=low) > least], high]
