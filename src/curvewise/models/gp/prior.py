"""The Gaussian process's whole prior: its constants, its hyperparameters, and their own priors.

    v = constant + Σ slopeⱼ·wⱼ + Σ curveⱼ(wⱼ) + Gaussian part + Matérn part + group's bias + noise

v is y, standardised. Each wⱼ is an input, scaled to [-1, 1] and warped. The default
also tries a response surface, which has no warps, and a Matérn part of fixed length scales:

    v = constant + Σ slopeⱼ·wⱼ + Σ cⱼ·wⱼ² + Σ cⱼₖ·wⱼwₖ + Matérn part + group's bias + noise
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from curvewise._types import Array, Flags, Indices

Profile = Literal["gaussian", "matern"]
Values = dict[str, Array]  # an array under each name in HYPERPRIORS


class Hyperprior(NamedTuple):
    centre: float
    sd: float
    bounds: tuple[float, float]


# All are logs, but for "warps" and "growth". A log of −inf leaves a term out.
HYPERPRIORS = {
    "slopes": Hyperprior(-0.5, 1.5, (-12, 3)),  # the sd of each input's slope
    "squares": Hyperprior(-0.2, 1.5, (-12, 3)),  # the sd of each cⱼ
    "products": Hyperprior(-1.0, 1.5, (-12, 3)),  # the sd of every cⱼₖ
    "curves": Hyperprior(-2.0, 1.5, (-12, 2)),  # the sd of each input's additive curve
    "gaussian": Hyperprior(0.0, 1.0, (-9, 4)),  # 1 / each input's length scale in that part
    "matern": Hyperprior(0.5, 1.0, (-9, 5)),  # likewise
    "amplitudes": Hyperprior(-1.3, 1.5, (-9, 4)),  # the sds of those two parts
    "warps": Hyperprior(0.0, 0.6, (-12, 12)),  # of each input: see `kernels.input_warp`
    "noise": Hyperprior(-1.0, 2.0, (-9.5, 1)),  # its sd, beyond any quoted errors
    "growth": Hyperprior(0.0, 0.3, (-1.5, 1.5)),  # of the log of that, with the curve's height
    "bias": Hyperprior(-1.5, 1.5, (-9, 1)),  # the sd of the groups' offsets
}
PROFILES: tuple[Profile, ...] = ("gaussian", "matern")
POOLED = ("slopes", "squares", "curves", *PROFILES)  # their mean is normal about centre − ½ log d
_AMONG_INPUTS = 1.5  # the sd of one input's value about that mean
_DOF = 4  # the other hyperpriors are Student's t

CONSTANT_SD = 3.0
BUMP_CENTRES, BUMP_WIDTH = np.linspace(-1.65, 1.65, 12), 0.3  # of the Gaussians in each curve
_PER_LENGTH_SCALE = 0.8  # the log evidence that fitting one costs
PER_INPUT = 1.5  # the log evidence that an input must be worth, to be kept
PER_HYPERPARAMETER = 4  # the points' worth of information that fitting one uses up
AGAINST_LOG = 3  # the log odds that y is best fitted on a linear axis
TAIL_DOFS = np.array([3.0, 4, 6, 10, 20, 1e6])  # of a new point's Student's t; the last is normal
AGAINST_TAILS = 12  # their log prior is −AGAINST_TAILS / dof
NORMAL_POINTS = 30  # the points' worth of belief that the predictive sd needs no correction

# The response surface
FOR_QUADRATIC = (-2.0, 3.0)  # its log odds if no input has three levels or fewer, and if all have
_CHANCE_WARP = 2.0  # that a few uniformly random values may seem to need
_LACK_OF_FIT = -2.0  # the log sd from which the search for its Matérn part starts
BETWEEN_LEVELS = 0.3  # the sd of an input's unseen cubic term, as a share of its effect
AGAINST_OUTLIER = 4.0  # the log odds that a point is not one, when the two priors are compared

# Wild cells
AGAINST_WILD = 4.0  # the log odds that a value one span beyond its column's bulk is real
GAP_POWER = 2.5  # for an input, those odds fall as this power of the gap
WILD_SPREAD = 40.0  # the range of the log of a wild y's distance from the bulk, over both sides


@dataclass(frozen=True)
class Hyperparameters:
    """Values that are −inf, or are named in `fixed`, are not optimised."""

    values: Values
    fixed: frozenset[str]
    constant: float  # its prior sd
    cost: float = math.inf  # −log posterior, when they were last optimised

    @classmethod
    def start(cls, inputs: int, given: Values, constant: float) -> Self:
        """At the hyperpriors' centres, but for those `given`, which are fixed."""
        sizes = dict.fromkeys((*POOLED, "warps"), inputs) | {"amplitudes": len(PROFILES)}
        values = {
            k: np.full(sizes.get(k, 1), given.get(k, _centre(k, inputs))) for k in HYPERPRIORS
        }
        return cls(values, frozenset(given), constant)

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    @property
    def free(self) -> list[str]:
        return [name for name in self.values if name not in self.fixed]

    @property
    def used(self) -> Flags:
        """The inputs that have not been left out."""
        return np.isfinite(self["gaussian"])

    @property
    def quadratic(self) -> bool:
        return bool(np.isfinite(self["products"][0]))

    @property
    def inverse_lengths(self) -> Array:
        """1 / each input's shortest length scale."""
        return np.exp(np.max([self[name] for name in PROFILES], axis=0))

    def having(self, **values: Array) -> Self:
        return replace(self, values=self.values | values)

    def without(self, inputs: Indices) -> Self:
        gone = np.isin(np.arange(self["warps"].size), inputs)
        changes = {name: np.where(gone, -np.inf, self[name]) for name in POOLED}
        return self.having(**changes, warps=np.where(gone, 0, self["warps"]))

    def as_response_surface(self) -> Self:
        """The start of the search for one, with the same inputs and sources of error."""
        off, zero = np.array(-np.inf), np.zeros(1)
        given = {"curves": off, "gaussian": zero, "matern": zero, "warps": zero, "growth": zero}
        given |= {name: self[name] for name in self.fixed & {"noise", "bias"}}
        start = self.start(self.used.size, given, self.constant)
        start = start.having(amplitudes=np.array([-np.inf, _LACK_OF_FIT]))
        return start.without(np.flatnonzero(~self.used))

    def excess_sd(self, heights: Array) -> Array:
        """The noise beyond the quoted errors, where the curve has these heights."""
        return np.exp(self["noise"] + self["growth"] * heights)

    def effective_count(self) -> float:
        """About how many the data have fixed. One drawn z sds from its prior's centre counts
        (2z)² / (1 + (2z)²)."""
        count = 0.0
        for name in sorted(self.free):
            values, (centre, sd, _) = self[name][np.isfinite(self[name])], HYPERPRIORS[name]
            if name in POOLED and values.size:
                centre, sd = values.mean(), _AMONG_INPUTS
            squares = np.square(2 * (values - centre) / sd)
            count += float((squares / (1 + squares)).sum())
        return count

    def penalty(self) -> tuple[float, Values]:
        """−log hyperprior, and its gradient."""
        cost, gradient = 0.0, {name: np.zeros(self[name].size) for name in self.free}
        for name in self.free:
            if (used := np.isfinite(self[name])).any():
                offsets = self[name][used] - _centre(name, used.sum())
                density = _pooled_normal if name in POOLED else _student
                part, gradient[name][used] = density(offsets, HYPERPRIORS[name].sd)
                cost += part
        return cost, gradient

    def skew_penalty(self) -> float:
        """What the warps cost, once each is brought back by as much as chance explains."""
        beyond = np.maximum(np.abs(self["warps"]) - _CHANCE_WARP, 0)
        return _student(beyond, HYPERPRIORS["warps"].sd)[0]

    def occam_penalty(self, quoted: float) -> tuple[float, Values]:
        """A charge for each part that rises above the noise, and its gradient. That part's length
        scales are fitted; uncharged, a few well-chosen ones would pass noise off as structure."""
        if self.quadratic:  # whose length scales are fixed
            return 0.0, {}
        signal, excess = np.exp(2 * self["amplitudes"]), np.exp(2 * self["noise"])
        noise, charge = excess + quoted**2, _PER_LENGTH_SCALE * np.isfinite(self["gaussian"]).sum()
        share = signal / (signal + noise)
        slope = 2 * charge * share * (1 - share)
        gradient = {"amplitudes": slope, "noise": -slope.sum() * excess / noise}
        return float(charge * share.sum()), gradient


def _centre(name: str, inputs: int) -> float:
    return HYPERPRIORS[name].centre - math.log(inputs) / 2 * (name in POOLED)


def _student(offsets: Array, sd: float) -> tuple[float, Array]:
    cost = (_DOF + 1) / 2 * float(np.log1p((offsets / sd) ** 2 / _DOF).sum())
    return cost, (_DOF + 1) * offsets / (_DOF * sd**2 + offsets**2)


def _pooled_normal(offsets: Array, sd: float) -> tuple[float, Array]:
    mean = offsets.mean()
    cost = float(np.square((offsets - mean) / _AMONG_INPUTS).sum() + (mean / sd) ** 2) / 2
    return cost, (offsets - mean) / _AMONG_INPUTS**2 + mean / sd**2 / offsets.size
