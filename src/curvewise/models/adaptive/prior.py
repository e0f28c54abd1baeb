"""The default's whole prior. docs/model.md sets it out in equations.

    v = constant + Σ wⱼ·shapeⱼ((u − cⱼ)/widthⱼ) + background(u) + experiment's error + noise(u)

u is x or log x mapped to [−1, 1], v is y or log y standardised, and a site is a distinct u.
`tables.py` works out the ranges that follow the data's spacing and scatter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from curvewise.basis import shapes

# The axes. x's unevenness is its mean distance from an even grid, as a share of its range.
LOG_SPAN, GROUPED_LOG_SPAN = 20, 4  # the factor that values must span; that for y with groups
DECADE = 10  # if x is certainly log and y spans this, experiments differ by factors, not offsets
EVEN, UNEVEN = 0.15, 0.3  # log x is certain if it is this even, and x this uneven
LOG_X_TOLERANCE = 1.15  # it is ruled out if it is this many times as uneven as x
LOG_Y_TOLERANCE, LOG_Y_SLACK = 0.05, 3  # the nats that log y may lose: at each point, and in all
EVENNESS = 10  # its log odds rise by this times how much more even it is
LOG_X_LOG_ODDS, LOG_Y_LOG_ODDS = -2.0, -3.0


@dataclass(frozen=True)
class Kind:
    """A shape, with the prior on its number and on θ = (centre, log width, a, b).

    Each coordinate is uniform over its range. But the centre is half uniform in u and half
    uniform over the gaps between sites, and a wave's a and b are its log frequency and phase.
    """

    shape: shapes.Shape
    odds: float  # p(1)/p(0), for the number of such terms
    noun: str  # what a summary calls it
    centre: float | None = None  # where it is pinned; if None, anywhere among the data
    widths: tuple[float, float] | None = None  # the least in local spacings, the greatest in u
    factor: float = 1.0  # turns that width into the shape's own, so that relatives match
    a: tuple[float, float] = (0.0, 0.0)
    b: tuple[float, float] = (0.0, 0.0)
    from_origin: bool = False  # its width is the distance from x = 0 to the first point
    least_size: float = 1.0  # its weight is its height at an end, taken to be at least this
    on_log: float = 1.0  # a factor on its odds where y is on a log axis
    repeat_odds: float = 0.6  # p(k + 1)/p(k) = repeat_odds·(k + COUNT_SHAPE)/(k + 1), for k ≥ 1


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The parts that a model may have, with their odds. Odds of 0 rule a part out."""

    kinds: Sequence[Kind]
    first_term: float = 1.0  # a further factor on the odds of the model's first term
    later_term: float = 1.0  # and on those of every other
    background: float = 0.0
    trend: float = 0.0  # this and the rest refine the noise, as described below
    exponent: float = 0.0
    skew: float = 0.0
    correlation: float = 0.0
    unresolved_cost: float = 0.0  # see the exponent, below


def _both_ways(kind: Kind) -> list[Kind]:
    return [replace(kind, odds=kind.odds / 2, factor=way * kind.factor) for way in (1.0, -1.0)]


def _from_each_end(kind: Kind) -> list[Kind]:
    return [
        replace(kind, odds=LEFT_SHARE * kind.odds, centre=-1.0),
        replace(kind, odds=(1 - LEFT_SHARE) * kind.odds, centre=1.0, factor=-1.0),
    ]


# The terms.
LEFT_SHARE = 0.65  # of the terms that start from an end
_polynomial = partial(Kind, centre=0.0, repeat_odds=0)
_peak = partial(Kind, noun="peak", widths=(0.6, 1.5))
_edge = partial(Kind, noun="step", widths=(0.5, 1.5))
_ramp = partial(Kind, noun="bend", least_size=0.08)  # so that a short one may be steep
_power = partial(Kind, shapes.power, noun="power law")
_of_x = partial(_power, centre=-1.0, from_origin=True, repeat_odds=0)
KINDS = (
    _polynomial(shapes.line, 2.5, "straight line"),
    _polynomial(shapes.square, 0.15, "quadratic term"),
    _polynomial(shapes.cube, 0.04, "cubic term"),
    _peak(shapes.gaussian, 0.17, factor=0.85),
    _peak(shapes.lorentzian, 0.03),
    _peak(shapes.voigt, 0.015, a=(0, 1)),
    _peak(shapes.pearson, 0.01, widths=(0.4, 1.5), factor=1.1, a=(0.1, 1.2)),
    _peak(shapes.pearson, 0.007, factor=1.1, a=(0.1, 1.2), b=(-0.6, 0.6)),
    _peak(shapes.winged, 0.007, a=(0, 1), b=(0.5, 3)),
    _peak(shapes.tailed, 0.01, factor=0.8, a=(0.1, 2.0)),
    _peak(shapes.tailed, 0.005, factor=-0.8, a=(0.1, 2.0)),
    _peak(shapes.dispersion, 0.005, noun="resonance"),
    _edge(shapes.sigmoid, 0.05, factor=0.5),
    _edge(shapes.slow_sigmoid, 0.015, factor=0.9),
    _edge(shapes.step, 0.015, widths=None),
    *_both_ways(_ramp(shapes.kink, 0.06)),
    *_both_ways(Kind(shapes.bend, 0.015, "bend", widths=(0.5, 1.5))),
    *_both_ways(Kind(shapes.softplus, 0.015, "bend", widths=(0.5, 1.5), factor=0.7, on_log=10)),
    *_both_ways(_ramp(shapes.threshold, 0.007, a=(0.25, 3.2))),
    *_both_ways(Kind(shapes.rise, 0.007, "bend", widths=(1, 2))),
    Kind(shapes.pulse, 0.005, "pulse", widths=(4, 0.6), repeat_odds=0.3),
    *_from_each_end(Kind(shapes.decay, 0.14, "exponential", widths=(0.3, 3), repeat_odds=0.4)),
    *_from_each_end(_power(0.05, widths=(0.05, 3), a=(-3, 2.5), repeat_odds=0.3)),
    _of_x(0.06, a=(-3, 3)),
    _of_x(0.04, noun="logarithm", a=(1e-5, 1e-5)),
    Kind(shapes.wave, 0.1, "wave", centre=0.0),
    *_from_each_end(Kind(shapes.damped_wave, 0.02, "wave", widths=(6, 8))),
    Kind(shapes.wave_packet, 0.015, "wave", widths=(2, 2)),
)
DEFAULT = Catalogue(
    KINDS,
    later_term=0.7,
    background=1.4,
    trend=0.04,
    exponent=0.25,
    skew=0.05,
    correlation=0.02,
    unresolved_cost=200.0,
)
COUNT_SHAPE = 0.1  # of the negative binomial: small, so a kind in use is cheap to use again
ALWAYS_ROOM, MOST_TERMS = 4, 304  # between these, at most one term for every two sites
PLENTY, SITES_PER_EXTRA = 100, 8  # and at most `PLENTY` more than one for so many sites
SPACING_GAPS, LEAST_SPACING = 2, 0.7  # the gaps averaged on each side; its least share of its own
INTERLEAVED_WIDTH = 3  # more spacings where experiments interleave, so that several see a feature
LEAST_LOG_WIDTH_RANGE = 0.5
FARTHEST_ORIGIN = 2.0  # in u before the first point, for the terms that start from x = 0
LOWEST_FREQUENCY = 1.5  # radians per unit of u. The highest is Nyquist's, or at least twice this.
BREAKS = 3  # the largest gaps, which do not count in the resolution that sets Nyquist's
CLUSTERED, CLUSTER_RESOLUTION = 2.5, 0.8  # see `tables._resolved_gaps`

# The weights are N(0, s²). s is on a geometric grid, with p(s) ∝ 1/(1 + (s/WEIGHT_SD_SCALE)²).
WEIGHT_SDS, WEIGHT_SD_SCALE, GREATEST_WEIGHT_SD = 8, 5, 12
LEAST_WEIGHT_SD = (1e-4, 0.25)  # a first guess at the noise, held within these
CONSTANT_SD = 10.0

# The background is a cubic P-spline whose coefficients are an autoregression of order 1 to 4. Its
# correlation length and size are log-uniform; the least size is the least weight sd.
ORDERS = np.array([0, 0, 0.1, 0.35, 0.68, 1])  # cumulative probabilities, from order 0
LOG_SHORTEST = np.log([1, 3.9, 0.4, 0.4, 0.4])  # in knots, by order: rough and brief is noise
LOG_LONGEST = np.log([1, 1000, 300, 30, 10])  # longer would ill-condition the prior
LOG_LARGEST = math.log(8.0)
SIZE_CALIBRATION = 1.2  # a power in the innovations' sd, so that the size is about the process's sd
FEWEST_CELLS, MOST_CELLS = 4, 4096  # between the knots
BATCHES_PER_CELL = 8  # at least: a finer background would stand in for the batches' own errors
DOUBLING_COST = 0.3  # the log odds against each doubling of the knots
WARP_BEYOND, WARP_BY_CHANCE = 0.25, 2.5  # knots may follow sites uneven by max(this, that/√sites)
ANGLE_LOG_ODDS, ANGLE_SD, MOST_ANGLE = -0.5, 0.7, 1.6  # of complex roots, which make it oscillate
ANGLE_MASS = 0.49  # the share of that normal which lies between 0 and `MOST_ANGLE`
FLAT_TOP = 1.1  # order 4 gains an angle of this times (1 − modulus), for a Gaussian's spectrum
ROUGHNESS_LOG_ODDS, ROUGHNESS_SD = -2.3, 1.5  # of each cosine in the innovations' log sd
GROWTH_PROBABILITY = 0.2  # that the size grows as a power of the curve's height
LEAST_GROWTH, GROWTH_RANGE = 0.3, 0.9  # that power is uniform
GROWTH_ALLOWANCE = 3  # the least log size falls by this times the power
HEIGHT_SDS, HEIGHT_SHARE = 30, 1e-4  # that height's unit: these least sds, plus this of the range

# The curve as a whole is unlikely to swing where no point holds it. A draw's prior has the further
# factor exp(−½ Σ (e/s)²), for two distances e in y's units: how far it leaves the range of the
# points, and how far in a wide gap it leaves the range of its own values on either side.
SWING_SD, FEW_POINTS = 0.2, 8  # s is the first times y's range, times 1 + (the second/points)²
WIDE_GAPS, WIDE_GAP = 8, 0.03  # the most gaps that count, and their least share of the range

# The noise: log sd = s₀ + Σ tⱼ·cos(π(j + 1)·rank) + exponent·log(height + pedestal), centred.
# p(s₀) ∝ sd^SD_POWER·exp(−sd²/SD_CUTOFF), so that a few points are not simply joined up. Each
# refinement is 0, or with the catalogue's odds is drawn from N(0, its sd²) and kept if in range.
SD_POWER, SD_CUTOFF = 0.5, 4
LEAST_SD = 2e-6  # of v's size: below this, rounding in the sums of squares would steer the chain
QUIET_SHARE, FINEST_SD = 0.1, 1e-14  # where v is small, the floor is this share of the noise seen
NEARLY_EXACT = math.log(2e-5)  # below this, skew and correlation would only slip under that floor
TREND_SD, TREND_SD_FALL = 0.8, 0.4  # tⱼ's sd is TREND_SD/(1 + TREND_SD_FALL·j)
ON_FLOOR = 0.3  # if this share of the points have the least y, the scatter follows the curve alone
TREND_COST = 0.5  # and its log odds fall by this for each j
# The heights are a running mean of the draws, scaled to run from 0 to 1. Noise could so follow the
# faintest curve, were it not made to leave that curve plain: the exponent costs cost·exponent²/χ²
# nats, where χ² is that of the curve about a constant. With correlation it could stand in for the
# whole curve, so the two exclude each other.
EXPONENT_SD, MOST_EXPONENT = 0.8, 1.2
# Counts have ½ and proportional errors 1, so the exponent's density has the further factor
# unusual + usual·exp(−½(d/sd)²), where d is its distance from the nearer of those.
UNUSUAL_EXPONENT, USUAL_EXPONENT, USUAL_EXPONENT_SD = 0.1, 3.0, 0.05
LEAST_PEDESTAL = (1e-5, 0.5)  # half y's distance from zero, held within these; log-uniform up to 1
SKEW_SD, MOST_SKEW = 0.6, 0.75
CORRELATION_SD, MOST_CORRELATION = 0.6, 0.9  # AR(1)
FEWEST_INDEPENDENT = 12  # n(1 − ρ)/(1 + ρ): what lasts longer beside the record is the curve's
LONGEST_LINK = 4  # in mean gaps: there is no correlation across a longer one
LINKED_SHARE, FEWEST_LINKED = 0.6, 20  # of the points, for there to be any

# Whole numbers from zero may be counts, whose sd is at least the root of the curve. That is a model
# of its own, tried if the scatter among `MANY_COUNTS` is within this range of that root.
COUNTS_LOG_ODDS, COUNTING_RANGE = 1.0, (0.4, 2.0)
FEWEST_COUNTS, MANY_COUNTS = 0.1, 3  # the first is the least that the curve is taken for

# A share of the errors are outliers, which are Cauchy. p(log rate) ∝ rate^−RATE_POWER.
RATES, RATE_POWER = (2e-4, 0.4), 0.3
ROUNDED_RATES = (1e-12, 1e-9)  # for coarsely rounded y: a rare count is no outlier
NO_OUTLIERS = (1e-200, 1e-198)  # for points that have been screened
RARE_OUTLIERS = -6.9  # the greatest log rate in correlated noise, where many could mimic steps
# Only its neighbours can show that a point is off the curve. So a point's own rate is divided by
# 1 + (d/remote)^power, where d is the distance to its second nearest.
REMOTE_GAPS, REMOTE, REMOTE_POWER = 3, 0.2, 6  # remote is so many mean gaps, and this much of u
LOG_OUTLIER_SCALES = (math.log(1.5), math.log(300))  # in sds; uniform between these

# With quoted errors, the sd above is an excess. As likely as not it is slight, and s₀ has the same
# prior on a smaller scale: this share of a low quantile of the errors, or the least.
SLIGHT_SHARE, SLIGHT_QUANTILE, LEAST_SLIGHT = 0.15, 0.1, 3 * LEAST_SD
ALL_ADDED, ALL_PROPORTIONAL = 0.4, 0.4  # probabilities of its forms; else a uniform mixture of them
REFINABLE = 2  # the least ratio of scatter to quoted variance that allows skew and correlation

# The experiments' errors and scatter are in `models/group_prior.py`. The errors may also drift
# along x. The log of the drifts' scale over the errors' is uniform on either of two ranges.
NO_DRIFT, SOME_DRIFT, MOST_DRIFT = -16.0, -2.5, 0.5  # the ends of those, which are equally likely
MOST_DRIFTING, DRIFT_POINTS, DRIFT_SPREAD = 40, 4, 1e-3  # experiments; their least size and sd of u
LEAST_SCATTER_SPREAD = 0.1
# An experiment's own wiggles must not dictate the shape. A series much smoother than its peers has
# often been smoothed, and errors that drift do not drift evenly. So without quoted errors, a
# scatter is at least the median one over the first, and the second times the drifts' scale.
SMOOTHEST, UNEVEN_DRIFT = 3, 0.7

# A quantile's second curve, which `quantile.py` describes.
QUANTILE_KINDS = (
    _polynomial(shapes.line, 0.3, "straight line"),
    _peak(shapes.gaussian, 0.03, widths=(5, 1.5), factor=0.85),
    _edge(shapes.sigmoid, 0.03, widths=(1, 1.5), factor=0.5),
)
QUANTILE = Catalogue(QUANTILE_KINDS, first_term=0.75, later_term=0.75, background=0.2)
