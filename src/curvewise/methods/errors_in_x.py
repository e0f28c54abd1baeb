from curvewise.data.measurements import Measurements
from curvewise.methods.interface import Method, Result, Seed


def solve_with_errors_in_x(method: Method, data: Measurements, rng: Seed) -> Result:
    raise NotImplementedError
