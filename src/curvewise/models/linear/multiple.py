"""`Line` for several inputs: multiple regression."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.models.findings import UnusedInputs
from curvewise.models.gp.basis import Basis, Prior
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.linear.algebra import ROUNDING, triangle_of
from curvewise.models.linear.problem import Layout, Problem
from curvewise.models.linear.weighted import result_on
from curvewise.models.method import Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import EvenQuoted, Quoted


@dataclass(frozen=True)
class _Columns:
    """A design matrix as functions of the row's number, so that `Problem` can fit it."""

    matrix: Array

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def __call__(self, u: Array) -> Array:
        return self.matrix[u.astype(np.intp)].T


def multiple_regression(
    data: Measurements, alpha: float | None, beta: float | None, *, intercept: bool
) -> Result:
    """An input that adds nothing to those before it gets a weight of 0, unless `alpha` is given."""
    axes, t = scaled_inputs(data, keep_origin=not intercept)
    first, count = int(intercept), len(axes)
    design = np.column_stack([np.ones((len(t), first)), t])
    blur = np.append(np.zeros(first), rounding_of(axes))
    kept = np.arange(first + count) if alpha else _independent(design, blur)
    to_raw = np.diag([1.0] * first + [1 / axis.unit for axis in axes])
    to_raw[:first, first:] = [axis.zero for axis in axes]
    columns = _Columns(design[:, kept])
    layout = Layout(columns, to_raw[np.ix_(kept, kept)], first, 0 if intercept else None)
    numbered = replace(data, x=np.arange(len(t), dtype=float))
    problem = Problem.of(numbered, Axis(), alpha, beta, has_constant=intercept)
    model = f"a linear function of {count} inputs" + " through the origin" * (not intercept)
    labels = ["intercept"] * first + [
        name + " (input)" * (name == "intercept") for name in data.input_names
    ]
    result = result_on(layout, problem, data, model, {k: j for j, k in enumerate(labels)})

    found = result.coefficients
    assert found is not None
    assert isinstance(result.posterior, GaussianPosterior)
    weights, covariance = np.zeros(len(labels)), np.zeros((len(labels),) * 2)
    weights[kept], covariance[np.ix_(kept, kept)] = found.weights, found.covariance
    used = np.isin(np.arange(count) + first, kept)
    constant = np.ptp(t, axis=0) == 0
    return replace(
        result,
        posterior=_as_surface(
            result.posterior, axes, Prior(float(first), used.astype(float), np.zeros(count), ())
        ),
        coefficients=replace(found, weights=weights, covariance=covariance),
        findings=(unused_inputs(data, constant=~used & constant, collinear=~used & ~constant),),
    )


def scaled_inputs(
    data: Measurements, *, keep_origin: bool = False
) -> tuple[tuple[Axis, ...], Array]:
    transform = transform_for(data.xscale)
    axes = tuple(Axis.spanning(x, transform, keep_origin=keep_origin) for x in data.x.T)
    return axes, np.column_stack([axis.forward(x) for axis, x in zip(axes, data.x.T, strict=True)])


def rounding_of(axes: tuple[Axis, ...]) -> Array:
    """How far rounding may have moved each scaled input."""
    return np.array(
        [16 * ROUNDING * (1 + (axis.log + abs(axis.centre)) / axis.unit) for axis in axes]
    )


def unused_inputs(data: Measurements, **reasons: Flags) -> UnusedInputs:
    """Names the inputs marked under each reason."""
    return UnusedInputs(**{k: tuple(compress(data.input_names, v)) for k, v in reasons.items()})


def _independent(design: Array, blur: Array) -> Indices:
    """The columns that are not, to rounding, combinations of those before them."""
    triangle, kept = triangle_of(design) / len(design) ** 0.5, np.zeros(0, np.intp)
    for j, column in enumerate(triangle.T):
        mix = np.linalg.lstsq(triangle[:, kept], column)[0]
        slack = 1e3 * ROUNDING + blur[j] + np.abs(mix) @ blur[kept]
        if np.linalg.norm(column - triangle[:, kept] @ mix) > slack:
            kept = np.append(kept, j)
    return kept


def _as_surface(fit: GaussianPosterior, axes: tuple[Axis, ...], prior: Prior) -> SurfacePosterior:
    noise = fit.noise_model
    if isinstance(quoted := noise.quoted, Quoted):
        usual = quoted.factor * float(np.exp(np.median(quoted.log_sd)))
        noise = replace(noise, quoted=EvenQuoted(usual, quoted.factor))
    basis, bends = Basis(prior, np.zeros((0, len(axes)))), np.zeros(len(axes))
    return SurfacePosterior(
        fit.y_axis, noise, axes, bends, basis, fit.weights, fit.dof, fit.root, None
    )
