"""Everything that one chain reads and writes, as arrays that the kernels can share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array, Indices

Record = Any  # one element of a structured array
Records = NDArray[np.void]

CENTRE, WIDTH, FIRST, SECOND = range(4)  # a term's coordinates; the width's is its log
NOW, TRIAL = 0, 1  # the two rows of a table of settings
BAND = 5  # a whitened row of the background touches this many B-splines
GROUP = 5  # the most terms that move together
SPARE = 7 * GROUP  # slots for three groups, and the derivatives of one
TREND = 4  # cosines in the noise's log sd, and in the background's log roughness
RARE_OUTLIERS = -6.9  # the greatest log rate in correlated noise, where many could mimic steps


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


KIND = _record(
    shape="i8",
    factor="f8",  # the shape's width over exp(the width coordinate); negative to mirror it
    low="4f8",  # each coordinate's prior range; it is fixed where low equals high
    high="4f8",
    stride="4f8",  # each coordinate's posterior sd, for a term one standard error tall
    narrowest="f8",  # the log of the least width, in local spacings of the data
    wave="?",  # the last two coordinates are log frequency and phase
    from_origin="?",
)
TERM = _record(
    kind="i8",
    place="4f8",  # its coordinates
    size="f8",  # its values are divided by this, to keep them near 1
    scale="f8",  # its weight's prior sd
    weight="f8",
    sparsity="f8",  # φ'C⁻¹φ, where C is the covariance of y without this term
    quality="f8",  # φ'C⁻¹y
    volume="f8",  # the log of the room that its coordinates have in the posterior
    merit="f8",  # the log posterior odds of having a term like it
    worth="f8",  # the log of its Bayes factor times its prior density
)
SMOOTH = _record(
    order="i8",  # of the autoregression on the coefficients; 0 if there is no background
    warp="i8",
    level="i8",  # which grid of knots
    log_size="f8",
    exponent="f8",  # its size grows as the curve's height to this power
    turn="f8",  # radians from knot to knot, if it tends to oscillate
    log_length="f8",  # the correlation length, in knots
    trend=f"{TREND}f8",
)
NOISE = _record(
    log_sd="f8",
    trend=f"{TREND}f8",
    exponent="f8",  # the sd grows as (the curve's height + pedestal) to this power
    log_pedestal="f8",
    skew="f8",
    correlation="f8",
    log_rate="f8",  # the share of points that are outliers
    log_reach="f8",  # their Cauchy scale, in sds
    share="f8",  # of the excess variance, the part that is in proportion to the quoted one
    log_bias="f8",  # the scale of the experiments' systematic errors
    least_scatter="f8",  # the log of the least noise level that an experiment is credited with
    log_drift="f8",  # the scale of their change along x
    proportional="?",  # whether those are scale factors, and not offsets
    scatter_spread="f8",  # the sd of the logs of the experiments' scatter
)
PLAN = _record(  # a stretch of sweeps
    sweeps="i8",
    patience="i8",  # go on until this many sweeps in a row have found nothing better
    most="i8",  # but no longer than this, unless it is 0
    background_moves="i8",
    restart="?",  # draw the background's settings afresh
    jumps="i8",  # births and deaths
    visits="f8",  # to each term
    glides="f8",  # for each term
    reworks="f8",
    grows="i8",  # greedy births
    prune="?",
    noise_moves="i8",
    deep_moves="i8",  # on the noise, with the curve integrated out
    doubt="?",  # remove terms that outliers explain better
    correlate="?",
    robust="?",  # allow outliers and skew
    adapt="f8",  # how fast the noise's idea of the curve's level follows the draws
    focus="f8",  # the share of births aimed at the residuals
    tally="?",
    keep_every="i8",
)
STATUS = _record(
    size="i8",  # terms in the model, the fixed ones included
    busy="f8",  # the usual number of other terms, which sets how many moves a sweep makes
    grid="i8",  # the grid that the background's sums are for; −1 if they are stale
    knots="i8",  # coefficients in the background as last factored
    log_det="f8",  # the background's share of the evidence's determinant
    score="f8",  # a running sum of estimates of the log evidence for this mode
    usual_level="f8",  # the curve's rms, which the columns of scale factors are divided by
    shared_bias="f8",  # the systematic error that all experiments have, in the latest draw
    tallied="i8",  # sweeps in the running sums
    kept="i8",  # draws in the history
    sweeps="i8",  # for showing progress
    correlated="?",  # whether the whitening has any carry
    open_minded="?",  # while searching, a kind in use has little edge over the others
    stop="?",  # set from outside to abandon the run
)


class Points(NamedTuple):
    """The scaled data. `u` and `v` are padded to a whole number of vector registers."""

    n: int
    u: Array
    v: Array
    warped: Array  # (warps, n): each point's place in [0, 1] among the knots
    cosines: Array  # (TREND, n), of each point's rank
    linked: Array  # 1 where the noise may be correlated with the previous point's
    cell: Indices  # the gap between distinct u that starts at each point
    suspect: Array  # how far each isolated spike stands out; 0 elsewhere
    quoted: Array  # each point's quoted variance; empty if there are none
    group: Indices  # each point's experiment; likewise
    along: Array  # its standardised place among that experiment's points
    drifting: Indices  # the experiments whose error may change along x


class Prior(NamedTuple):
    fixed: int  # terms that every model starts with: the constant, and the experiments'
    kinds: Records
    odds: Array  # (kinds, count): log of (k + 1)·p(k + 1)/p(k) for k terms of a kind
    total_odds: Array  # the same, for a further factor on the number of all terms
    births: Array  # cumulative chances of proposing each kind
    changes: Array  # (kinds, kinds + 1): the same, from each kind
    sites: Array  # the distinct u
    centres: Array  # cumulative prior of a centre over the gaps between sites
    log_spacing: Array  # of the data around each gap
    log_frequencies: Array  # edges of the histogram that guides waves
    scales: Array  # the possible prior sds of a weight
    scale_chances: Array
    cells: Indices  # between the knots, on each grid
    finest_linked: Indices  # for each warp, the finest grid that allows correlated noise
    smooth_odds: float  # log odds of having a background
    log_unit: float  # of v, in nats, if y is on a log axis; else 0
    least_sd: float
    least_pedestal: float  # its log
    noise_odds: Array  # log odds of a trend, an exponent, skew and correlation
    fewest_outliers: float  # log rates
    most_outliers: float
    usual_quoted: float  # variance
    slight_excess: float  # the log of an excess sd that the quoted errors would hide
    log_bias: float  # the prior's centre
    zero: float  # v where y = 0
    quantile: float = 0.0  # unless 0, the noise is asymmetric Laplace, and its scale is `least_sd`


class Basis(NamedTuple):
    """The terms. A term keeps its slot; `order` lists the slots in use first, then the free."""

    terms: Records
    order: Indices
    counts: Indices  # of each kind in the model
    values: Array  # (slots, n); the last slot holds y
    white: Array  # the same, whitened by the noise
    products: Array  # (slots, slots) of the whitened values
    sums: Array  # (slots, knots): D'white, where D is the whitened spline basis
    shadow: Array  # (slots, knots): L⁻¹D'white, the part that the background could explain
    links: Array  # (slots, slots): each term's row of the Cholesky factor, in the model's order
    solved: Array  # the factor's inverse times Φ'C⁻¹y
    chances: Array  # scratch, for each prior scale
    steps: Array  # scratch, for each coordinate of a group
    spare: Indices  # the slots that a move of a group may use


class Background(NamedTuple):
    settings: Records
    rows: Array  # (n, BAND): D
    swell: Array  # the greatest swell of the points under each B-spline
    first: Indices  # the column that each row starts at
    gram: Array  # (knots, BAND): D'D, from the diagonal leftwards
    factor: Array  # L, the same way, but with the diagonal inverted
    coefficients: Array


class Noise(NamedTuple):
    """A column is whitened as gain[i]·φ[i] − carry[i]·φ[i − 1], and y also loses shift[i]."""

    settings: Records
    gain: Array
    carry: Array
    shift: Array  # the mean of the normal that each point is labelled with, over its sd
    spread: Array  # that sd
    residuals: Array
    level: Array  # the curve, as estimated during the burn-in
    height: Array  # the same, from 0 to 1; on a log axis, y's lowest over its value
    swell: Array  # the log of its height in units of 30 sds, plus 1
    bias: Array  # each point's systematic error
    log_excess: Array  # the log sd, before quoted errors and experiments are allowed for
    log_sd: Array
    errors: Array  # the standardised innovations
    density: Array  # of each error
    mixture: Array  # (3, PARTS): weights, means and sds


class Experiments(NamedTuple):
    sizes: Array  # in points
    tails: Array  # the factor on the prior sd of each one's error
    log_scatters: Array
    steps: Array  # scratch
    log_ratios: Array  # scratch


class Guide(NamedTuple):
    """Cumulative chances for proposing new terms, adapted during the burn-in only."""

    centres: Array  # two rows: for smooth terms, and for those that jump
    frequencies: Array


class History(NamedTuple):
    sizes: Indices
    terms: Records  # (draws, slots)
    smooth: Records
    coefficients: Array  # (draws, knots)
    noise: Records
    curve: Array  # (2, n): running sums of the curve and its square
    residuals: Array  # (2, n), likewise
    log_excess: Array  # (2, n), likewise
    log_sd: Array  # running sum
    biases: Array  # for each draw, the offsets (or scale factors less 1), then their drifts
    outlying: Array  # running sum of each point's chance of being an outlier


class Chain(NamedTuple):
    status: Record
    points: Points
    prior: Prior
    basis: Basis
    background: Background
    noise: Noise
    experiments: Experiments
    guide: Guide
    history: History
