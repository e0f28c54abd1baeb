"""What a method returns for several inputs."""

from typing import Protocol, runtime_checkable

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import Distribution
from curvewise.posterior.gaussian import Posterior


@runtime_checkable
class Surface(Posterior, Protocol):
    """Its `x_axis` changes nothing: u is the inputs in the user's units, shape (n, d).

    A row with a NaN, or with a value that a log axis has no place for, gives NaN.
    """

    @property
    def input_axes(self) -> tuple[Axis, ...]:
        """How the model scales each input."""

    def mean(self, u: Array) -> Array:
        """`curve(u).mean()`, or very nearly, without the cost of the variance."""

    def derivative(self, u: Array, along: int, order: int) -> Distribution:
        """The partial derivative along one input, in the user's units."""
