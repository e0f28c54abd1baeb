"""Sets of basis functions. Calling one on n values of u gives an array of shape (terms, n)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curvewise._types import Array, Flags, Indices
from curvewise.basis.shapes import SHAPES, Shape
from curvewise.exceptions import InputError


class Features(Protocol):
    def __len__(self) -> int: ...

    def __call__(self, u: Array) -> Array: ...


@dataclass(frozen=True)
class Terms:
    """Terms of the built-in shapes. Keep equal shapes together: each run is one NumPy call."""

    shapes: Indices  # places in SHAPES
    parameters: Array  # a row for each term: centre, width, a, b

    @classmethod
    def of(
        cls,
        shape: Shape,
        centre: float | Array = 0.0,
        width: float | Array = 1.0,
        a: float | Array = 0.0,
        b: float | Array = 0.0,
    ) -> Self:
        """Terms of one shape: as many as `centre` or `a` has values."""
        parameters = np.zeros((np.broadcast(centre, a).size, 4))
        parameters[:, 0], parameters[:, 1], parameters[:, 2], parameters[:, 3] = centre, width, a, b
        return cls(np.full(len(parameters), shape.index), parameters)

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(
            np.concatenate([self.shapes, other.shapes]),
            np.concatenate([self.parameters, other.parameters]),
        )

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, chosen: Indices | Flags) -> "Terms":
        return Terms(self.shapes[chosen], self.parameters[chosen])

    @property
    def centres(self) -> Array:
        return self.parameters[:, 0]

    @property
    def widths(self) -> Array:
        return np.abs(self.parameters[:, 1])

    def each(self, trait: str) -> NDArray[Any]:
        """One field of each term's `Shape`."""
        return np.array([getattr(shape, trait) for shape in SHAPES])[self.shapes]

    def __call__(self, u: Array) -> Array:
        centre, width, a, b = self.parameters.T[:, :, None]
        values = u - centre
        values *= 1 / width
        for shape, run in self.runs():
            z = np.maximum(values[run], shape.least_z) if shape.least_z > -np.inf else values[run]
            values[run] = shape(z, a[run], b[run])
        return values

    def runs(self) -> list[tuple[Shape, slice]]:
        """Each stretch of terms that share a shape."""
        changes = (self.shapes[1:] != self.shapes[:-1]).nonzero()[0] + 1
        starts = [0, *changes.tolist()] if len(self) else []
        return [
            (SHAPES[self.shapes[start]], slice(start, stop))
            for start, stop in zip(starts, [*starts[1:], len(self)], strict=False)
        ]


@dataclass(frozen=True)
class Functions:
    """The user's own basis functions, each divided by its size."""

    functions: Sequence[Callable[[Array], ArrayLike]]
    sizes: Array | float = 1.0

    def __len__(self) -> int:
        return len(self.functions)

    def __call__(self, u: Array) -> Array:
        values = np.empty((len(self), u.size))
        for place, function in enumerate(self.functions):
            result = np.asarray(function(u.copy()))
            if result.shape not in ((), u.shape) or result.dtype.kind not in "biuf":
                raise InputError(
                    f"Basis function {place + 1} must give one real number for each x, but gave "
                    f"{result.dtype} of shape {result.shape} for {u.size} values."
                )
            values[place] = result
        return (values.T / self.sizes).T
