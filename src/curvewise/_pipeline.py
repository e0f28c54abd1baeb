"""Applies what the user knows, and asks for, around any method."""

from collections.abc import Sequence
from dataclasses import replace

from curvewise._types import Seed
from curvewise.data.axes import transform_for
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.method import Method, Result
from curvewise.posterior.sampled import SampledPosterior
from curvewise.wrappers.bins import solve_binned
from curvewise.wrappers.constraints.imposing import obeying_shape
from curvewise.wrappers.errors_in_x.calibration import solve_with_errors_in_x
from curvewise.wrappers.quantiles import (
    QuantileCurves,
    as_draws,
    check_quantiles,
    in_order,
    laplace_scales,
)


def fitted(method: Method, data: Measurements, rng: Seed) -> Result:
    if data.input_names:
        return method.solve_surface(data, rng)
    if data.sigma_x is not None:
        result = solve_with_errors_in_x(method, data, rng)
    elif data.total and not isinstance(method, Adaptive):
        result = solve_binned(lambda means: method.solve(means, rng), data)
    else:
        result = method.solve(data, rng)
    return obeying_shape(data, result, rng) if data.shape else result


def fitted_quantiles(
    method: Method, data: Measurements, quantiles: Sequence[float], rng: Seed
) -> list[Result]:
    """One result for each quantile. The default's ordinary fit tells them about the noise."""
    check_quantiles(quantiles, method, data)
    pilot = Adaptive().solve(data if isinstance(method, Adaptive) else _plain_axes(data), rng)
    ordinary, results = pilot.posterior, []
    assert isinstance(ordinary, SampledPosterior)
    for quantile in map(float, quantiles):
        scales = laplace_scales(data, ordinary, quantile)
        result = method.solve_quantile(data, quantile, scales, pilot, rng)
        result = replace(result, posterior=QuantileCurves(as_draws(result), quantile, ordinary))
        results.append(obeying_shape(data, result, rng) if data.shape else result)
    return in_order(data, results)


def can_reduce(method: Method, quantile: object) -> bool:
    """Whether long columns in memory are best reduced first. The other methods use every point."""
    return isinstance(method, Adaptive) and quantile is None


def _plain_axes(data: Measurements) -> Measurements:
    """Only the default chooses log axes unasked."""
    return data.on_axes(transform_for(data.xscale), transform_for(data.yscale))
