from curvewise.data.measurements import Measurements
from curvewise.methods.interface import Result, Seed


def obeying_shape(data: Measurements, result: Result, rng: Seed) -> Result:
    raise NotImplementedError
