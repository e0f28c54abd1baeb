"""Rules that treat symptoms. None follows from the prior: each mends one kind of failure."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.shapes import SHAPES, power
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, NOW, WIDTH, Chain, Records

if TYPE_CHECKING:
    from curvewise.models.adaptive.model import CandidateModel
    from curvewise.models.adaptive.run import ChainRun

# Handicaps on the axes, in nats for each point. They grow with n, so no data can swamp them.
EVENNESS_BONUS = 0.1  # for log x, times how much more even it is
LOG_Y_HANDICAP = 0.03
GROUPED_BONUS, GROUPED_SPAN = 0.2, 10  # for log y with groups, if y spans this factor
EXPONENT_HANDICAP = 0.4  # on log y, times the noise's exponent: logs blur tall peaks of counts

_FOLLOWING = 0.5  # the correlation of residuals with heights at which noise hides the curve
_MANY_WAVES, _MANY_OUTLIERS = 4, 0.02  # a count, and a share of the points
_END_SITES, _END_GAPS, _WIDEST_END = 2, 2, 0.15  # an end: these sites or mean gaps, up to this in u
_NARROW, _STEEP_POWER = 1.5, -1  # a width, in such ends; and an exponent
_RUNAWAY = [shape.index for shape in SHAPES if shape.runs_away]


def with_refits(
    sample: Callable[[Sequence["CandidateModel"], np.random.Generator], list["ChainRun"]],
    models: Sequence["CandidateModel"],
    rng: np.random.Generator,
) -> list["ChainRun"]:
    """Samples, and after either of two failures samples again with part of the prior ruled out."""
    runs = sample(models, rng)
    if any(_noise_hides_curve(run.chain) for run in runs):
        return sample([model.with_prior(correlation_odds=-math.inf) for model in models], rng)
    if any(_waves_imitate_edges(run.chain) for run in runs):
        model = runs[0].model
        odds = np.where(model.prior.kinds["wave"][:, None], -np.inf, model.prior.odds)
        without = sample([model.with_prior(odds=odds)], rng)
        return max(runs, without, key=lambda pair: max(run.score() for run in pair))
    return runs


def _noise_hides_curve(chain: Chain) -> bool:
    """As with sunspots. The heights that the noise grows with are learnt from the data and then
    held, so correlated noise can stand in for the curve. The residuals then follow the heights."""
    drawn = chain.history.noise[: chain.status["kept"]]
    if not (drawn["correlation"] * drawn["exponent"]).any():
        return False
    residuals, heights = chain.history.residuals[0], chain.noise.height[: chain.points.n]
    covariance = np.mean(residuals * (heights - heights.mean()))
    return bool(abs(covariance) > _FOLLOWING * residuals.std() * heights.std())


def _waves_imitate_edges(chain: Chain) -> bool:
    """As with a square wave: harmonics take the flats, and the points at the edges are outliers."""
    waves = chain.basis.counts[chain.prior.kinds["wave"]].sum()
    log_rate = chain.noise.settings[NOW]["log_outlier_rate"]
    return bool(waves >= _MANY_WAVES and log_rate > math.log(_MANY_OUTLIERS))


def barely_seen(kinds: Records, theta: Array, sites: Array) -> Indices:
    """The terms that only the last point or two can see, and that would run away beyond them."""
    inner = min(_END_SITES, sites.size - 1)
    end = np.where(theta[:, CENTRE] > 0, 1 - sites[-1 - inner], sites[inner] + 1)
    end = np.minimum(np.maximum(end, _END_GAPS * 2 / sites.size), _WIDEST_END)
    at_end = (np.abs(theta[:, CENTRE]) > 1 - end) & ~kinds["from_origin"]
    has_width = kinds["low"][:, WIDTH] < kinds["high"][:, WIDTH]
    narrow = ~has_width | (np.exp(theta[:, WIDTH]) < _NARROW * end)
    steep_power = (kinds["shape"] == power.index) & (theta[:, FIRST] < _STEEP_POWER)
    return np.flatnonzero(at_end & narrow & (np.isin(kinds["shape"], _RUNAWAY) | steep_power))
