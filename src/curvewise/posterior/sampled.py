"""A posterior made of equally likely draws, each with a basis of its own."""

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from curvewise._types import Array
from curvewise.basis.curves import Curves
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import Range, Sample
from curvewise.posterior.error_model import Widening
from curvewise.posterior.gaussian import GaussianPosterior, Posterior
from curvewise.posterior.noise import SampledNoise
from curvewise.wrappers.constraints.projection import LEAST, Constraint, Positive, Projection


@dataclass(frozen=True)
class SampledPosterior:
    x_axis: Axis
    y_axis: Axis
    curves: Curves
    noise_model: SampledNoise
    novelty: float  # the size of what may be new, one half-range beyond the data
    surprises: Array  # (draws, 2): normal scores for what is new beyond each end
    _: KW_ONLY
    widening: Widening | None = None
    constraint: Constraint | None = None
    origin: Posterior | None = None  # the fit that the draws were made from; it knows the noise
    quantile: float | None = None  # which quantile of y the curves are, if not its mean
    family: tuple[Posterior, ...] = ()  # rising quantiles, this among them, that must not cross
    _latest: list[tuple[Array, Array]] = field(
        default_factory=list, init=False, repr=False, compare=False
    )

    @property
    def size(self) -> int:
        return 2 * self.curves.count

    def curve(self, u: Array) -> Sample:
        own = self.free_curve(u)
        if self.constraint:
            own = self._projection(u, own) if self.constraint.sign else Positive.of(own)
        return self._sorted(u, own) if self.family else own

    def free_curve(self, u: Array) -> Sample:
        """The curve before any constraint."""
        values = self._values(u) + self._lift(u) if self.y_axis.log else self._values(u)
        return Sample(values, self.y_axis, self._unknown(u))

    def measurement(self, u: Array, sigma: Array | None = None) -> Range:
        if self.quantile and self.origin:
            return self.origin.measurement(u, sigma)
        if isinstance(self.origin, GaussianPosterior):
            free = self.origin.measurement(u, sigma)
            return replace(free, location=(self.curve(u).values - self._lift(u)).mean(axis=0))
        if self.constraint is None:
            curves = Sample(self._values(u), self.y_axis, self._unknown(u))
        else:
            shaped = self.curve(u)
            curves = Sample(shaped.values - self._lift(u), self.y_axis, shaped.surprises)
        return self.noise_model.around(curves, u, sigma)

    def noise(self, u: Array) -> Array:
        if self.origin:
            return self.origin.noise(u)
        return self.y_axis.unit * self.noise_model.typical(u)

    def draws(self, u: Array, count: int, rng: np.random.Generator) -> Array:
        chosen = np.resize(rng.permutation(self.curves.count), count)
        curves = self.y_axis.back(self.curve(u).all()[chosen])
        return np.maximum(curves, LEAST) if self.is_held_positive else curves

    @property
    def is_held_positive(self) -> bool:
        return self.constraint is not None and self.constraint.shape == "positive"

    @cached_property
    def _projection(self) -> Projection:
        assert self.constraint
        return Projection.of(self.constraint, self.free_curve(self.constraint.grid).values)

    def _sorted(self, u: Array, own: Sample) -> Sample:
        """Moves the draws so that their mean takes its rank among the family's, at each u."""
        means = np.array([each.curve(u).mean() for each in self.family])
        rank = [each.quantile for each in self.family].index(self.quantile)
        ours, due = self.y_axis.forward(np.stack([means[rank], np.sort(means, axis=0)[rank]]))
        return replace(own, values=own.values + (due - ours))

    def _lift(self, u: Array) -> Array | float:
        """On a log axis, from the mean of log y to the log of y's mean."""
        if not self.y_axis.log or self.quantile:
            return 0.0
        unit, noise = self.y_axis.unit, self.noise_model
        # exp(sd²/2) has no mean over a doubtful sd, so only scatter that was seen counts.
        sds = np.minimum(noise.sds(u), noise.largest_miss or np.inf)
        return noise.log_mean_exp(unit * sds) / unit

    def _values(self, u: Array) -> Array:
        """Remembers its last answer, since a curve and its band are asked for at the same x."""
        for places, values in self._latest[:]:
            if np.array_equal(places, u):
                return values
        values = self.curves(u)
        if self.widening:
            values += (self.widening(u) - 1) * (values - values.mean(axis=0))
        self._latest[:] = [(u.copy(), values)]
        return values

    def _unknown(self, u: Array) -> Array | None:
        """What the data cannot foretell beyond their ends. It grows without bound."""
        distance = np.maximum(np.abs(u) - 1, 0)
        if not distance.any():
            return None
        sds = np.tile(
            self.novelty * distance * (2 * distance / (1 + distance)), (self.curves.count, 1)
        )
        for group in self.curves.splines:
            sds[group.owners] = np.hypot(sds[group.owners], group.unknown(u))
        return np.hypot(sds, self.curves.withheld(u)) * self.surprises[:, (u > 0).astype(np.intp)]
