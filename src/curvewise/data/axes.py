"""The map between an axis in the user's units and the one that models work on."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

import numpy as np

from curvewise._types import Array
from curvewise.exceptions import InputError

Scale = Literal["auto", "linear", "log"]


@dataclass(frozen=True)
class Axis:
    """u = (g(x) − centre) / unit, where g is the natural log or nothing."""

    log: bool = False
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def spanning(cls, values: Array, *, log: bool, keep_origin: bool = False) -> Self:
        """The axis that puts `values` in [-1, 1]."""
        low, high = float(values.min()), float(values.max())
        if log:
            low, high = float(np.log(low)), float(np.log(high))
        centre = 0.0 if keep_origin else low / 2 + high / 2
        return cls(log, centre, max(high - centre, centre - low) or abs(centre) or 1.0)

    @classmethod
    def standardising(cls, values: Array, *, log: bool) -> Self:
        """The axis that gives `values` mean 0 and standard deviation 1."""
        outer = cls.spanning(values, log=log)  # keeps the squares from overflowing
        scaled = outer.forward(values)
        mean, sd = float(scaled.mean()), float(scaled.std())
        return cls(log, outer.centre + outer.unit * mean, outer.unit * (sd or 1.0))

    @property
    def zero(self) -> float:
        """The u at which x is 0; on a log axis, at which log x is."""
        return -self.centre / self.unit

    def log_jacobian(self, u: Array) -> float:
        """Σ log |du/dx| over points, which turns a density of u into one of x."""
        stretch = u.size * self.centre + self.unit * float(u.sum()) if self.log else 0.0
        return -u.size * float(np.log(self.unit)) - stretch

    def forward(self, values: Array) -> Array:
        """User's units to the model's. A log axis has no place for values ≤ 0: they give NaN."""
        if self.log:
            values = np.log(np.where(values > 0, values, np.nan))
        return (values - self.centre) / self.unit

    def back(self, u: Array) -> Array:
        values = self.centre + self.unit * u
        return _bounded_exp(values) if self.log else values


def _bounded_exp(values: Array) -> Array:
    """exp, held low enough that a band far beyond the data stays finite."""
    return np.exp(np.minimum(values, 700.0))


def check_scale(option: str, scale: Scale, values: Array, name: str) -> None:
    if scale not in get_args(Scale):
        raise InputError(f"{option} must be 'auto', 'linear' or 'log', not {scale!r}.")
    if scale == "log" and values.min() <= 0:
        raise InputError(
            f"{option}='log' needs positive values, but {name} goes down to {values.min():g}."
        )
