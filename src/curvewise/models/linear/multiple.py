"""`Line` for several inputs: multiple regression."""

from dataclasses import replace
from itertools import compress

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.models.findings import UnusedInputs
from curvewise.models.gp.inducing import InducingBasis
from curvewise.models.gp.kernels import SumKernel
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.linear.algebra import DEGENERATE, ROUNDING, triangle_of
from curvewise.models.linear.problem import Problem, ScaledBasis
from curvewise.models.linear.weighted import fit_basis
from curvewise.models.method import Result
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import EvenQuoted, Quoted


def multiple_regression(
    data: Measurements, alpha: float | None, beta: float | None, *, intercept: bool
) -> Result:
    """An input that adds nothing to those before it gets a weight of 0, unless `alpha` is given.

    The basis is that of a Gaussian process with a linear kernel alone.
    """
    axes, t = scaled_inputs(data, keep_origin=not intercept)
    first, count = int(intercept), len(axes)
    design = np.column_stack([np.ones((len(t), first)), t])
    rounding = np.append(np.zeros(first), rounding_of(axes))
    kept = np.arange(first + count) if alpha else _independent(design, rounding)
    used, constant = np.isin(np.arange(count) + first, kept), np.ptp(t, axis=0) == 0
    plane = InducingBasis(SumKernel(float(first), used.astype(float), np.zeros(count), ()), t[:0])
    to_raw = np.diag([1.0] * first + [1 / axis.unit for axis in axes])
    to_raw[:first, first:] = [axis.zero for axis in axes]
    model = f"a linear function of {count} inputs" + " through the origin" * (not intercept)
    inputs = (name + " (input)" * (name == "intercept") for name in data.input_names)
    names = (*["intercept"] * first, *inputs)
    basis = ScaledBasis(model, plane, to_raw[:, kept], first, 0 if intercept else None, names)
    problem = Problem.of(replace(data, x=t), Axis(), alpha, beta, has_constant=intercept)
    result = fit_basis(problem, lambda each: each.tuned(basis))

    fit, noise, warps = result.posterior, result.posterior.noise_model, np.zeros(count)
    assert isinstance(fit, GaussianPosterior)
    if isinstance(quoted := noise.quoted, Quoted):
        usual = quoted.factor * float(np.exp(np.median(quoted.log_sd)))
        noise = replace(noise, quoted=EvenQuoted(usual, quoted.factor))
    surface = SurfacePosterior(
        fit.y_axis, noise, axes, warps, plane, fit.weights, fit.dof, fit.root
    )
    unused = unused_inputs(data, constant=~used & constant, collinear=~used & ~constant)
    return replace(result, posterior=surface, findings=(unused,))


def scaled_inputs(
    data: Measurements, *, keep_origin: bool = False
) -> tuple[tuple[Axis, ...], Array]:
    transform = transform_for(data.xscale)
    axes = tuple(Axis.spanning(x, transform, keep_origin=keep_origin) for x in data.x.T)
    return axes, np.column_stack([axis.forward(x) for axis, x in zip(axes, data.x.T, strict=True)])


def rounding_of(axes: tuple[Axis, ...]) -> Array:
    """How far rounding may have moved each scaled input."""
    return (
        16 * ROUNDING * np.array([1 + (axis.log + abs(axis.centre)) / axis.unit for axis in axes])
    )


def unused_inputs(data: Measurements, **reasons: Flags) -> UnusedInputs:
    """Names the inputs marked under each reason."""
    return UnusedInputs(**{k: tuple(compress(data.input_names, v)) for k, v in reasons.items()})


def _independent(design: Array, rounding: Array) -> Indices:
    """The columns that are not, to rounding, combinations of those before them."""
    triangle, kept = triangle_of(design) / len(design) ** 0.5, np.zeros(0, np.intp)
    for j, column in enumerate(triangle.T):
        mix = np.linalg.lstsq(triangle[:, kept], column)[0]
        slack = DEGENERATE + rounding[j] + np.abs(mix) @ rounding[kept]
        if np.linalg.norm(column - triangle[:, kept] @ mix) > slack:
            kept = np.append(kept, j)
    return kept
