"""Posteriors made of equally likely curves, and the wrappers that alter such curves."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from curvewise._types import Array, Flags
from curvewise.data.axes import Axis
from curvewise.data.measurements import ShapeName
from curvewise.posterior.band_edges import GRID, SmoothEdges
from curvewise.posterior.distributions import Range, Sample
from curvewise.posterior.form import Form
from curvewise.posterior.interface import Posterior
from curvewise.posterior.noise import NoiseModel


class Draws(Posterior):
    """On the y axis, each curve is its `levels`, about which the errors have mean zero, plus the
    `lognormal_correction`, which on a log axis makes it the log of y's mean."""

    @abstractmethod
    def levels(self, u: Array) -> Sample: ...

    @abstractmethod
    def lognormal_correction(self, u: Array) -> Array | float: ...

    @abstractmethod
    def about(self, levels: Sample, u: Array, sigma: Array | None) -> Range:
        """Where a new measurement would fall, were these the levels."""

    @property
    def size(self) -> int:
        return 2 * self.draw_count

    def curve(self, u: Array) -> Sample:
        levels = self.levels(u)
        if not self.y_axis.log:
            return levels
        return replace(levels, values=levels.values + self.lognormal_correction(u))

    def band(self, u: Array, level: float) -> Array:
        """Smoothing could break a `shape`, so those edges are left as they are."""
        curve = self.curve(u)
        if self.shape or not curve.smooth:
            return curve.central(level)
        if level not in self._edges:
            self._edges[level] = SmoothEdges.of(self._on_grid, level)
        return self._edges[level].band(u, curve)

    @cached_property
    def _on_grid(self) -> Sample:
        return self.curve(GRID)

    @cached_property
    def _edges(self) -> dict[float, SmoothEdges]:
        return {}

    def measurement(self, u: Array, sigma: Array | None = None) -> Range:
        return self.about(self.levels(u), u, sigma)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        return self.curve(u).chosen(np.resize(rng.permutation(self.draw_count), count))

    def linearised(self, u: Array) -> Array:
        """The other rows are the draws."""
        axis, sample = self.y_axis, self.curve(u)
        if axis.log:
            return np.vstack([sample.mean(), axis.back(sample.all())])
        return axis.unit * np.vstack([sample.values.mean(axis=0), sample.all()])

    def spread(self, rows: Array) -> Sample:
        return Sample(rows[1:], Axis())


@dataclass(frozen=True)
class Wrapper(Draws):
    """The `inner` posterior, in all that a subclass does not override."""

    x_axis: Axis = field(init=False)
    y_axis: Axis = field(init=False)
    noise_model: NoiseModel = field(init=False)
    inner: Draws

    def __post_init__(self) -> None:
        for name in ("x_axis", "y_axis", "noise_model"):
            object.__setattr__(self, name, getattr(self.inner, name))

    @property
    def form(self) -> Form:
        return self.inner.form

    @property
    def draw_count(self) -> int:
        return self.inner.draw_count

    @property
    def quantile(self) -> float | None:
        return self.inner.quantile

    @property
    def shape(self) -> ShapeName | None:
        return self.inner.shape

    def constrained(self, u: Array) -> Flags | None:
        return self.inner.constrained(u)

    def levels(self, u: Array) -> Sample:
        return self.inner.levels(u)

    def lognormal_correction(self, u: Array) -> Array | float:
        return self.inner.lognormal_correction(u)

    def about(self, levels: Sample, u: Array, sigma: Array | None) -> Range:
        return self.inner.about(levels, u, sigma)

    def noise(self, u: Array) -> Array:
        return self.inner.noise(u)
