"""A `Fit` of several inputs."""

from dataclasses import astuple
from typing import Any, NoReturn

import numpy as np

from curvewise._fit import Fit, Places
from curvewise._types import Array, Seed
from curvewise.data.inputs import as_points, place_among
from curvewise.data.settings import check_count
from curvewise.exceptions import InputError
from curvewise.queries import surface
from curvewise.queries.estimate import Estimate


class SurfaceFit(Fit):
    """Its methods take points of shape (..., d), or a frame or mapping of the inputs by name."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs' names, in order."""
        return self._data.input_names

    @property
    def importance(self) -> dict[str, float]:
        """Each input's share of what moves the fit, from the largest down."""
        return surface.ranked_importance(self._result.posterior, self._data)

    def draws(self, x: Places, n: int, *, rng: Seed = 0) -> Array:
        check_count("n", n, 0, 10**8)
        seed = np.random.default_rng(rng).integers(1 << 62)
        return self._evaluate(
            x, lambda u: self._result.posterior.draws(u, n, np.random.default_rng(seed))
        )

    def derivative(
        self, x: Places, order: int = 1, *, along: str | int | None = None, level: float = 0.95
    ) -> Estimate[Array]:
        """The first or second partial derivative `along` an input: its name, or its place from 0.
        Without `along`, all of them, on a last axis."""
        points = self._places(x)
        if along is not None:
            place = place_among(self.inputs, along)
            return surface.partial_derivative(self._result.posterior, points, place, order, level)
        each = [
            self.derivative(points, order, along=j, level=level) for j in range(len(self.inputs))
        ]
        return Estimate(*np.stack([astuple(estimate) for estimate in each], axis=-1))

    def integral(self, *_: Any, **__: Any) -> NoReturn:
        raise self._needs_one_input("An integral")

    def peaks(self, **_: Any) -> NoReturn:
        raise self._needs_one_input("A list of peaks")

    def solve(self, *_: Any, **__: Any) -> NoReturn:
        raise self._needs_one_input("Solving for x")

    def _places(self, x: Places) -> Array:
        return as_points(x, self.inputs)

    def _needs_one_input(self, what: str) -> InputError:
        return InputError(f"{what} needs a fit of one input, and this has {len(self.inputs)}.")
