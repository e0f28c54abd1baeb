"""The map between an axis in the user's units and the one that models work on."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self, get_args

import numpy as np

from curvewise._types import Array
from curvewise.exceptions import InputError

Scale = Literal["auto", "linear", "log"]
_LARGEST_LOG = 700.0  # so that a band far beyond the data stays finite


@dataclass(frozen=True)
class Transform:
    """A rising function g of a value in the user's units. This one is g(x) = x."""

    name: ClassVar[str] = "linear"
    scale: float | None = None  # in x's units, if it has one

    def __call__(self, values: Array) -> Array:
        return values

    def inverse(self, g: Array) -> Array:
        return g

    def run(self, values: Array) -> Array | float:
        """dx/dg at these values."""
        return 1.0

    def log_run(self, g: Array) -> Array | float:
        """log dx/dg where the transform is g."""
        return 0.0

    def derivatives(self, values: Array) -> tuple[Array | float, ...]:
        """The first four of g, at these values."""
        return 1.0, 0.0, 0.0, 0.0


class Logarithm(Transform):
    name = "log"

    def __call__(self, values: Array) -> Array:
        """NaN for values ≤ 0."""
        return np.log(np.where(values > 0, values, np.nan))

    def inverse(self, g: Array) -> Array:
        return np.exp(np.minimum(g, _LARGEST_LOG))

    def run(self, values: Array) -> Array:
        return values

    def log_run(self, g: Array) -> Array:
        return g

    def derivatives(self, values: Array) -> tuple[Array | float, ...]:
        r = 1 / values
        return r, -(r**2), 2 * r**3, -6 * r**4


@dataclass(frozen=True)
class Asinh(Transform):
    """asinh(x / scale): linear near zero, and a logarithm well above the `scale`."""

    name = "asinh"
    scale: float = 1.0

    def __call__(self, values: Array) -> Array:
        return np.arcsinh(values / self.scale)

    def inverse(self, g: Array) -> Array:
        return self.scale * np.sinh(np.clip(g, -_LARGEST_LOG, _LARGEST_LOG))

    def run(self, values: Array) -> Array:
        return np.hypot(values, self.scale)

    def log_run(self, g: Array) -> Array:
        return np.log(self.scale / 2) + np.logaddexp(g, -g)

    def derivatives(self, values: Array) -> tuple[Array | float, ...]:
        r = 1 / self.run(values)
        t = values * r
        return r, -t * r**2, (3 * t**2 - 1) * r**3, (9 - 15 * t**2) * t * r**4


LINEAR, LOG = Transform(), Logarithm()


@dataclass(frozen=True)
class Axis:
    """u = (g(x) − centre) / unit, where g is the `transform`."""

    transform: Transform = LINEAR
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def spanning(cls, values: Array, transform: Transform, *, keep_origin: bool = False) -> Self:
        """The axis that puts `values` in [-1, 1]."""
        low, high = transform(np.array([values.min(), values.max()])).tolist()
        centre = 0.0 if keep_origin else low / 2 + high / 2
        return cls(transform, centre, max(high - centre, centre - low) or abs(centre) or 1.0)

    @classmethod
    def standardising(cls, values: Array, transform: Transform) -> Self:
        """The axis that gives `values` mean 0 and standard deviation 1."""
        outer = cls.spanning(values, transform)  # keeps the squares from overflowing
        scaled = outer.forward(values)
        mean, sd = float(scaled.mean()), float(scaled.std())
        return cls(transform, outer.centre + outer.unit * mean, outer.unit * (sd or 1.0))

    @property
    def log(self) -> bool:
        return self.transform == LOG

    @property
    def zero(self) -> float:
        """The u at which g(x) is 0."""
        return -self.centre / self.unit

    def forward(self, values: Array) -> Array:
        """From the user's units to the model's."""
        return (self.transform(values) - self.centre) / self.unit

    def back(self, u: Array) -> Array:
        return self.transform.inverse(self.centre + self.unit * u)

    def errors(self, sds: Array, values: Array) -> Array:
        """Errors in the user's units, at these values, as errors of u."""
        return sds / (self.unit * self.transform.run(values))

    def log_jacobian(self, u: Array) -> float:
        """Σ log |du/dx| over points, which turns a density of u into one of x."""
        runs = self.transform.log_run(self.centre + self.unit * u)
        return -u.size * float(np.log(self.unit)) - float(np.sum(runs))


def transform_for(scale: Scale) -> Transform:
    """For a model that does not choose its own axes, "auto" is linear."""
    return LOG if scale == "log" else LINEAR


def check_scale(option: str, scale: Scale, values: Array, name: str) -> None:
    if scale not in get_args(Scale):
        raise InputError(f"{option} must be 'auto', 'linear' or 'log', not {scale!r}.")
    if scale == "log" and values.min() <= 0:
        raise InputError(
            f"{option}='log' needs positive values, but {name} goes down to {values.min():g}."
        )
