"""Everything that one chain reads and writes, as arrays that the kernels can share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array, Indices

Record = Any  # one element of a structured array
Records = NDArray[np.void]

COORDINATES = 4  # in a term's θ
CENTRE, WIDTH, FIRST, SECOND = range(COORDINATES)  # the width's is its log
NOW, TRIAL = 0, 1  # the two rows of a table of settings
BAND = 5  # a whitened row of the background touches this many B-splines
BLOCK = 5  # the most terms that move together
SPARE = (3 + COORDINATES) * BLOCK  # slots for three blocks, and the derivatives of one
TREND = 4  # cosines in the noise's log sd, and in the background's log roughness
NORMAL_MIXTURE, ASYMMETRIC_LAPLACE = range(2)  # the likelihoods
LEVEL, COSINES, EXPONENT, CORRELATION, OUTLIERS, SKEW = range(6)  # the moves on the noise
SD_MOVES, COVARIANCE_MOVES, ALL_MOVES = EXPONENT + 1, CORRELATION + 1, SKEW + 1  # the first few


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


KIND = _record(
    shape="i8",
    factor="f8",  # the shape's width over exp(the width coordinate); negative to mirror it
    low="4f8",  # each coordinate's prior range; it is fixed where low equals high
    high="4f8",
    step_size="4f8",  # each coordinate's posterior sd, for a term one standard error tall
    narrowest="f8",  # the log of the least width, in local spacings of the data
    least_size="f8",  # as in `prior.Kind`
    wave="?",  # the last two coordinates are log frequency and phase
    from_origin="?",
    movable="?",  # whether any coordinate is free
)
TERM = _record(
    kind="i8",
    theta="4f8",
    size="f8",  # its largest value at an end, or the kind's least; the prior divides it by this
    scale="f8",  # its weight's prior sd
    weight="f8",
    sparsity="f8",  # φ'C⁻¹φ, where C is y's covariance without it (Tipping and Faul 2003)
    quality="f8",  # φ'C⁻¹y
    log_volume="f8",  # that θ has in the posterior
    log_inclusion_odds="f8",  # the log posterior odds of having a term like it
    log_target="f8",  # the log of its Bayes factor times its prior density
    radius="f8",  # for a derivative's column: how far the term is roughly linear
)
SMOOTH = _record(
    order="i8",  # of the autoregression on the coefficients; 0 if there is no background
    warp="i8",
    level="i8",  # which grid of knots
    log_size="f8",
    exponent="f8",  # its size grows as the curve's height to this power
    angle="f8",  # of the autoregression's roots, in radians from knot to knot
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
    log_outlier_rate="f8",  # the share of points that are outliers
    log_outlier_scale="f8",  # their Cauchy scale, in sds
    share="f8",  # of the excess variance, the part that is in proportion to the quoted one
    log_bias="f8",  # the scale of the experiments' systematic errors
    least_scatter="f8",  # the log of the least noise level that an experiment is credited with
    log_drift="f8",  # the scale of their change along x
    proportional="?",  # whether those are scale factors, and not offsets
    scatter_spread="f8",  # the sd of the logs of the experiments' scatter
)
WARM_UP = dict(  # what is not valid MCMC. A plan that keeps draws leaves all of these at 0.
    patience="i8",  # go on until this many sweeps in a row have found nothing better
    most="i8",  # but no longer than this, unless it is 0
    searching="?",  # use the likelihood's stand-in, and give a kind in use little edge
    restart="?",  # draw the background's settings afresh
    greedy_births="i8",
    rebuilds="f8",  # of blocks, for each term
    survey="?",  # of all kinds, in place of a few terms
    prune="?",
    prune_outliers="?",  # remove terms that outliers explain better
    adapt="f8",  # how fast the estimate of the curve, and all that follows from it, is updated
    rescale="?",  # while adapting, jump to the residuals' noise level
    focus="f8",  # while adapting, the share of births to aim at the residuals
)
PLAN = _record(  # a stretch of sweeps, and the moves in each
    sweeps="i8",
    background_moves="i8",
    jumps="i8",  # births and deaths
    term_moves="f8",  # for each term
    block_moves="f8",  # for each term
    noise_moves="i8",  # the first few, such as SD_MOVES
    collapsed_moves="i8",  # on the noise, with the curve integrated out
    correlate="?",  # whether the noise's correlation may change
    follow="f8",  # how fast the heights follow the draws; with any, the MCMC is adaptive
    tally="?",
    keep_every="i8",
    extra_draws="i8",  # of the weights alone, that are kept with each draw
    **WARM_UP,
)
STATUS = _record(
    size="i8",  # terms in the model, the fixed ones included
    usual_terms="f8",  # the usual number of other terms, which sets how many moves a sweep makes
    grid="i8",  # the grid that the background's sums are for; −1 if they are stale
    knots="i8",  # coefficients in the background as last factored
    log_det="f8",  # the background's share of the evidence's determinant
    score="f8",  # a running sum of estimates of the log evidence for this mode
    usual_level="f8",  # the curve's rms, which the columns of scale factors are divided by
    shared_bias="f8",  # the systematic error that all experiments have, in the latest draw
    tallied="i8",  # sweeps in the running sums
    kept="i8",  # draws in the history
    sweeps="i8",  # for showing progress
    work="f8",  # all that the chain has done, as `work.py` counts it
    allowance="f8",  # the work at which its warm-up is cut short
    correlated="?",  # whether the whitening has any carry
    searching="?",  # as in the plan
    tabu="i8",  # a kind that the search may not use, nor if it is a wave any other; 0 for none
    cut_short="?",  # whether the warm-up has run out of its allowance
    stop="?",  # set from outside to abandon the run
)


class ScaledData(NamedTuple):
    """`u` and `v` are padded to a whole number of vector registers."""

    n: int
    u: Array
    v: Array
    warped: Array  # (warps, n): each point's position in [0, 1] among the knots
    cosines: Array  # (TREND, n), of each point's rank
    linked: Array  # 1 where the noise may be correlated with the previous point's
    cell: Indices  # the gap between distinct u that starts at each point
    log_least_sd: Array  # that rounding allows each point
    spike: Array  # 1 at each isolated spike
    witnessed: Array  # the factor on each point's probability of being an outlier
    quoted: Array  # each point's quoted variance; empty if there are none
    group: Indices  # each point's experiment; likewise
    along: Array  # its standardised u among that experiment's points
    drifting: Indices  # the experiments whose error may change along x


class PriorTables(NamedTuple):
    """`../prior.py`, worked out for these data. All odds are logs."""

    fixed: int  # terms that every model starts with: the constant, and the experiments'
    kinds: Records
    odds: Array  # (kinds, count): log of (k + 1)·p(k + 1)/p(k) for k terms of a kind
    total_odds: Array  # the same, for a further factor on the number of all terms
    births: Array  # cumulative probabilities of proposing each kind
    changes: Array  # (kinds, kinds + 1): the same, from each kind
    sites: Array  # the distinct u
    centres: Array  # cumulative prior of a centre over the gaps between sites
    log_spacing: Array  # of the data around each gap
    log_frequencies: Array  # edges of the histogram that waves are proposed from
    scales: Array  # the possible prior sds of a weight
    scale_probabilities: Array
    cells: Indices  # between the knots, on each grid
    finest_linked: Indices  # for each warp, the finest grid that allows correlated noise
    background_odds: float
    log_unit: float  # of v, in nats, if y is on a log axis; else 0
    least_sd: float
    fineness: float  # the least sd that rounding allows anywhere, over the usual `LEAST_SD`
    least_pedestal: float  # its log
    trend_odds: float
    exponent_odds: float
    unresolved_cost: float
    skew_odds: float
    correlation_odds: float
    most_correlation: float
    fewest_outliers: float  # log rates
    most_outliers: float
    usual_quoted: float  # variance
    slight_excess: float  # the log of an excess sd that the quoted errors would hide
    log_bias: float  # the prior's centre
    zero: float  # v where y = 0
    lowest: float  # of v, spikes apart
    count_size: float = 0.0  # one count in v, if the noise is at least Poisson's
    likelihood: int = NORMAL_MIXTURE
    quantile: float = 0.0  # of the asymmetric Laplace, whose scale is `least_sd`


class TermSlots(NamedTuple):
    """The terms. A term keeps its slot; `order` lists the slots in use first, then the free."""

    terms: Records
    order: Indices
    counts: Indices  # of each kind in the model
    values: Array  # (slots, n); the last slot holds y
    white: Array  # the same, whitened by the noise
    products: Array  # (slots, slots) of the whitened values
    sums: Array  # (slots, knots): D'white, where D is the whitened spline basis
    projection: Array  # (slots, knots): L⁻¹D'white, the part that the background could explain
    chol_rows: Array  # (slots, slots): each term's row of the Cholesky factor, in the model's order
    solved: Array  # the factor's inverse times Φ'C⁻¹y
    probabilities: Array  # scratch, for each prior scale
    steps: Array  # scratch, for each coordinate of a block
    spare: Indices  # the slots that a move of a block may use


class Background(NamedTuple):
    settings: Records
    rows: Array  # (n, BAND): D
    log_height: Array  # the greatest among the points under each B-spline
    first: Indices  # the column that each row starts at
    gram: Array  # (knots, BAND): D'D, from the diagonal leftwards
    factor: Array  # L, the same way, but with the diagonal inverted
    coefficients: Array


class Noise(NamedTuple):
    """A column is whitened as gain[i]·φ[i] − carry[i]·φ[i − 1]; y also loses latent_shift[i]."""

    settings: Records
    gain: Array
    carry: Array
    latent_shift: Array  # the mean of the normal that each error came from, over its sd
    latent_sd: Array  # that sd
    residuals: Array
    curve: Array  # a running mean of the draws
    height: Array  # the same, from 0 to 1; on a log axis, y's lowest over its value
    log_height: Array  # log(1 + its height), in the unit that the prior gives
    log_floor: Array  # of the sd: that of rounding, or for counts Poisson's at that curve
    bias: Array  # each point's systematic error
    log_excess: Array  # the log sd, before quoted errors and experiments are allowed for
    log_sd: Array
    errors: Array  # the standardised innovations
    density: Array  # of each error
    mixture: Array  # (3, PARTS): weights, means and sds


class Experiments(NamedTuple):
    sizes: Array  # in points
    t_scales: Array  # the latent factor on each error's prior sd, which makes it Student's t
    log_scatters: Array
    steps: Array  # scratch
    log_ratios: Array  # scratch


class BirthProposal(NamedTuple):
    """Cumulative probabilities for proposing new terms, adapted during the warm-up only."""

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
    outlying: Array  # running sum of each point's probability of being an outlier


class Chain(NamedTuple):
    status: Record
    points: ScaledData
    prior: PriorTables
    basis: TermSlots
    background: Background
    noise: Noise
    experiments: Experiments
    birth_proposal: BirthProposal
    history: History
