"""Applies what the user knows around any method."""

from curvewise.data.measurements import Measurements
from curvewise.methods.errors_in_x import solve_with_errors_in_x
from curvewise.methods.interface import Method, Result, Seed
from curvewise.methods.shape import obeying_shape


def fitted(method: Method, data: Measurements, rng: Seed) -> Result:
    exact_x = data.sigma_x is None
    result = method.solve(data, rng) if exact_x else solve_with_errors_in_x(method, data, rng)
    return obeying_shape(data, result, rng) if data.shape else result
