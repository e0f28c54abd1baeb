"""The curve that a formula must stay close to, and the measure of closeness."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from curvewise._base import Array, Indices
from curvewise.data.measurements import Measurements, Shape
from curvewise.inference.posterior import Posterior
from curvewise.inference.sampled import SampledPosterior
from curvewise.inference.shaped import SIGNS
from curvewise.queries.pointwise import curve_and_sd, evaluate_exactly
from curvewise.terms.elementary import Value
from curvewise.terms.shapes import SHAPES, pulse, step

JUMPING = (step, pulse)
_EVEN, _MOST_SITES = 301, 1500
_FINER, _NUDGE = 8, 1e-7
_UNDERFLOW = 1e-200  # a tail below this share of the curve could reach zero in an export


class Candidate(Protocol):
    """A formula in t, which is x or log x."""

    @property
    def numbers(self) -> Array:
        """Every fitted number."""

    def __call__(self, numbers: Array, t: Value) -> Value:
        """Its value with these numbers. t is an array, or a symbol."""


@dataclass(frozen=True)
class Target:
    """The curve and its sd at even steps and at the data's own x."""

    x: Array
    curve: Array
    sd: Array
    groups: tuple[Indices, ...]  # of x, in each of which the rms must hold
    tolerance: float
    shape: Shape | None = None  # that the formula must obey

    @classmethod
    def of(cls, posterior: Posterior, data: Measurements, tolerance: float) -> "Target":
        rows = np.linspace(0, data.x.size - 1, min(data.x.size, _MOST_SITES)).astype(int)
        sites = data.x[rows]
        spacings = (np.linspace, np.geomspace)[: 1 + posterior.x_axis.log]
        steps = [spacing(sites[0], sites[-1], _EVEN) for spacing in spacings]
        edges = jumps(posterior)
        edges = posterior.x_axis.back(edges[:: edges.size // 600 + 1]).clip(sites[0], sites[-1])
        x = np.unique(np.concatenate([*steps, edges, sites, sites[1:] / 2 + sites[:-1] / 2]))
        groups = (np.arange(x.size), *map(x.searchsorted, steps))
        shape = data.shape or ("positive" if _is_positive(posterior, x) else None)
        return cls(x, *curve_and_scale(posterior, x), groups, tolerance, shape)

    @classmethod
    def measured(cls, posterior: Posterior, data: Measurements) -> "Target":
        """The points themselves, with their noise."""
        noise = posterior.noise(posterior.x_axis.forward(data.x)) * (
            data.y if posterior.y_axis.log else 1
        )
        return cls(data.x, data.y, noise, (), 1.0)

    @cached_property
    def finer(self) -> Array:
        """x, with more places between each two."""
        return np.interp(np.arange(0, self.x.size - 0.99, 1 / _FINER), range(self.x.size), self.x)

    def distance(self, values: Array) -> tuple[float, float]:
        """The rms and the largest distance in sds. The rms is the worst of any group's: for
        one input, even steps on each axis, and all x, which lean to where the data are."""
        with np.errstate(all="ignore"):
            squares = np.square((values - self.curve) / self.sd)
            if not np.isfinite(squares.sum()):
                return np.inf, np.inf
        rms = max(squares[group].mean() for group in self.groups) ** 0.5
        return float(rms), float(squares.max() ** 0.5)

    def excess(self, values: Array) -> float:
        """At most 1 if these values are within the tolerance. A little is kept in hand, for the
        x that lie between those checked."""
        rms, largest = self.distance(values)
        return max(rms / 0.97, largest / 2.8) / self.tolerance


def _is_positive(posterior: Posterior, x: Array) -> bool:
    """Whether the y axis is log, or a sampled curve's band is above zero throughout."""
    if posterior.y_axis.log or not isinstance(posterior, SampledPosterior):
        return posterior.y_axis.log
    return bool(
        evaluate_exactly(posterior, x, lambda u: posterior.curve(u).central(0.95)).min() > 0
    )


def jumps(posterior: Posterior) -> Array:
    """The u at which any draw has a sharp step, in order."""
    if not isinstance(posterior, SampledPosterior):
        return np.zeros(0)
    terms = posterior.curves.terms
    return np.sort(terms.parameters[np.isin(terms.shapes, [SHAPES.index(s) for s in JUMPING]), 0])


def curve_and_scale(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """The curve, and its sd held above the rounding of a printed formula."""
    return above_rounding(posterior, *curve_and_sd(posterior, x))


def above_rounding(posterior: Posterior, curve: Array, sd: Array) -> tuple[Array, Array]:
    rounding = 1e-12 * (np.abs(curve) if posterior.y_axis.log else np.abs(curve).max())
    return curve, np.maximum(sd, rounding + 1e-300)


class Extent:
    """The range of one input, on a linear or log axis."""

    log_x: bool

    @cached_property
    def t(self) -> Array:
        """Places on that axis, in order."""
        raise NotImplementedError

    def t_of(self, x: Value) -> Value:
        return np.log(x) if self.log_x else x

    @cached_property
    def middle(self) -> float:
        """A round number near the middle of t's range."""
        return round_to((self.t[0] + self.t[-1]) / 2, self.span / 4)

    @cached_property
    def span(self) -> float:
        return float(self.t[-1] - self.t[0])


@dataclass(frozen=True)
class Frame(Extent):
    """The target on linear or log axes, as a weighted least-squares problem on a few of its x.

    With several inputs, x and t have a column for each, and `log_x` is False.
    """

    target: Target
    log_x: bool
    log_y: bool
    chosen: Indices

    def y_of(self, candidate: Candidate, numbers: Array, x: Value) -> Value:
        with np.errstate(all="ignore"):
            values = candidate(numbers, self.t_of(x))
            return np.exp(values) if self.log_y else values

    def excess(self, candidate: Candidate) -> float:
        return self.target.excess(self.y_of(candidate, candidate.numbers, self.target.x))

    def obeys(self, candidate: Candidate, numbers: Array | None = None) -> bool:
        """Whether it has the target's shape, at many more x than the distance is checked at.

        Each x has a close neighbour, which shows a slope so slight that rounding could undo it.
        Any number may be the place of a jump or a cusp, so each is looked at from both sides.
        """
        shape, x = self.target.shape, self.target.x
        if shape is None or (shape == "positive" and self.log_y):
            return True
        numbers = candidate.numbers if numbers is None else numbers
        with np.errstate(over="ignore"):
            centres = np.exp(numbers) if self.log_x else numbers
        places = np.r_[self.target.finer, centres]
        nudge = _NUDGE * (places * self.span if self.log_x else self.span)
        with np.errstate(all="ignore"):
            places = np.r_[places, places + nudge, (places - nudge)[-numbers.size :]]
        places = np.sort(places[(x[0] <= places) & (places <= x[-1])])
        values = self.y_of(candidate, numbers, places)
        if shape == "positive":
            nudged = np.r_[numbers[0] * (1 + 1e-11), numbers[1:]]  # shows terms that cancel
            doubt = np.abs(self.y_of(candidate, nudged, places) - values)
            return bool((values > doubt + _UNDERFLOW * self.size).all())
        return bool((SIGNS[shape] * np.diff(values) >= 0).all())

    def accepts(self, candidate: Candidate) -> bool:
        return self.excess(candidate) <= 1 and self.obeys(candidate)

    @cached_property
    def t(self) -> Array:
        return self.t_of(self.target.x[self.chosen])

    @cached_property
    def values(self) -> Array:
        curve = self.target.curve[self.chosen]
        return np.log(curve) if self.log_y else curve

    @cached_property
    def weights(self) -> Array:
        """These make the sum of squares the mean squared distance, in tolerances."""
        sd = self.target.sd[self.chosen] / (self.target.curve[self.chosen] if self.log_y else 1)
        return 1 / (sd * self.target.tolerance * self.chosen.size**0.5)

    @cached_property
    def size(self) -> float:
        return max(float(np.abs(self.values).max()), 1.0 * self.log_y, 1e-300)


def round_to(value: float, spacing: float) -> float:
    """`value` to the decimal place that is no coarser than `spacing`."""
    return float(round(float(value), -int(np.floor(np.log10(min(max(spacing, 1e-300), 1e300))))))
