"""What every model returns, and all that questions, formulas and views may know of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from curvewise._types import Array, Flags
from curvewise.data.axes import Axis
from curvewise.data.measurements import ShapeName
from curvewise.posterior.distributions import Distribution, Range
from curvewise.posterior.form import Form
from curvewise.posterior.noise import NoiseModel

_SMALL_BASIS = 16  # up to this size, a basis is about as cheap as interpolating it
_ENOUGH_DRAWS = 1000
FEW_DRAWS = 24  # whose mean stands for the curve, where residuals are judged


@dataclass(frozen=True)
class Posterior(ABC):
    """Beliefs about the curve and the noise. Arguments are on the model's x axis, as u, and
    answers are in y's units.

    With several inputs u has shape (n, d), and is in the user's units: `x_axis` changes nothing.
    """

    x_axis: Axis
    y_axis: Axis
    noise_model: NoiseModel

    @property
    @abstractmethod
    def form(self) -> Form:
        """What the curve is made of."""

    @property
    @abstractmethod
    def size(self) -> int:
        """How many numbers are worked out for each value of u."""

    @abstractmethod
    def curve(self, u: Array) -> Distribution:
        """Where the true curve is: the mean of y, or its `quantile`."""

    @abstractmethod
    def measurement(self, u: Array, sigma: Array | None = None) -> Range:
        """Where a new measurement will fall, if its quoted error in y's units is `sigma`."""

    @abstractmethod
    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        """Plausible curves, shape (count, n)."""

    def mean(self, u: Array) -> Array:
        """`curve(u).mean()`, which a model may find without the cost of the variance."""
        return self.curve(u).mean()

    def band(self, u: Array, level: float) -> Array:
        """The pointwise credible band's ends, shape (2, n)."""
        return self.curve(u).central(level)

    def rough_mean(self, u: Array, draws: int = 4) -> Array:
        """The curve on the y axis, well enough to set beside a single point's noise."""
        if curves := self.form.curves:
            return curves.few(draws)(u).mean(axis=0)
        return self.y_axis.forward(self.mean(u))

    def noise(self, u: Array) -> Array:
        """A usual point's standard deviation; on a log axis, that of log y."""
        return self.y_axis.unit * self.noise_model.typical(u)

    # What a wrapper may have done

    @property
    def quantile(self) -> float | None:
        """Which quantile of y the curve is; None if it is the mean."""
        return None

    @property
    def shape(self) -> ShapeName | None:
        """The constraint that is imposed on every draw."""
        return None

    def constrained(self, u: Array) -> Flags | None:
        """Where the constraint has changed each draw, which may leave it small corners."""
        return None

    # One input

    def linearised(self, u: Array) -> Array:
        """Rows that carry the uncertainty through any linear operation, such as a slope or an
        area: apply it to each row, and give the results to `spread`. The first row is the curve.
        On a linear y axis they leave out its centre, which would cost a difference its digits."""
        raise NotImplementedError

    def spread(self, rows: Array) -> Distribution:
        """The distribution that each column of such rows stands for."""
        raise NotImplementedError

    def panel_edges(self) -> Array | None:
        """Where interpolation's panels must end. None if it would be unsafe, or save nothing."""
        return self.form.panel_edges() if self.size > _SMALL_BASIS else None

    @property
    def draw_count(self) -> int:
        """How many draws say all that draws can."""
        return _ENOUGH_DRAWS

    @property
    def ripples(self) -> int:
        """How many independent errors may each raise a bump that the prior did not charge for."""
        return 1

    # Several inputs

    @property
    def input_axes(self) -> tuple[Axis, ...]:
        """How the model scales each input."""
        return (self.x_axis,)

    def partial_derivative(self, u: Array, along: int, order: int) -> Distribution:
        """Along one input, in the user's units."""
        raise NotImplementedError
