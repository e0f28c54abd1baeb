"""The chains' draws at a few places, for judging their agreement and how far each draw swings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise._types import Array
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.collect_draws import curves_of, largest_sd, likelihood_of, tallied
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.run import ChainRun
from curvewise.posterior.form import among

_PLACES = 16  # so many evenly along x, and as many again among the points
_ACROSS = np.linspace(0, 1, 5)  # each wide gap
_LEAST_PRIOR = 1e-4  # so that if all draws swing, they all still count
_UNLIKELY = 0.1  # of a chain's greatest prior factor
_LARGEST = 1e6  # of y's range


@dataclass(frozen=True)
class Watched:
    values: Array  # (draws, places), in units of y's range
    priors: Array  # each draw's factor for its swings, as `prior.py` gives it

    def likely(self) -> Array:
        likely = self.values[self.priors >= _UNLIKELY * self.priors.max()]
        return likely if 4 * len(likely) > len(self.values) else self.values


def watched(runs: Sequence[ChainRun]) -> list[Watched]:
    """The places follow the first chain's axes."""
    principal = runs[0].model
    axis, sites, n = principal.x_axis, principal.prior.sites, principal.points.n
    gaps = np.diff(sites)
    wide = gaps.argsort(kind="stable")[-prior.WIDE_GAPS :]
    wide = wide[gaps[wide] > 2 * prior.WIDE_GAP]
    u = np.r_[
        among(sites, 2 * _PLACES + 1)[1::2],
        (sites[wide, None] + gaps[wide, None] * _ACROSS).ravel(),
    ]
    x = np.r_[np.linspace(axis.back(sites[0]), axis.back(sites[-1]), _PLACES), axis.back(u)]
    sd = prior.SWING_SD * (1 + (prior.FEW_POINTS / n) ** 2)
    y_range = _y_range(runs[0])
    found: dict[ChainRun, Watched] = {}
    for model in models_of(runs):
        own = [run for run in runs if run.model is model]
        values = _heights(model, own, x, y_range)
        across = values[:, 2 * _PLACES :].reshape(len(values), wide.size, _ACROSS.size)
        sides = np.sort(across[:, :, [0, -1]])
        in_gaps = np.maximum(
            across.max(axis=2) - sides[:, :, 1], sides[:, :, 0] - across.min(axis=2)
        )
        beyond = np.maximum(np.abs(values - 0.5).max(axis=1) - 0.5, 0)
        squares = beyond**2 + in_gaps.max(axis=1, initial=0) ** 2
        priors = np.exp(-squares / (2 * sd**2)) + _LEAST_PRIOR / (1 + squares / sd**2)
        ends = np.cumsum([run.kept for run in own])[:-1]
        found |= dict(
            zip(own, map(Watched, np.split(values, ends), np.split(priors, ends)), strict=True)
        )
    return [found[run] for run in runs]


def models_of(runs: Sequence[ChainRun]) -> list[CandidateModel]:
    return list({id(run.model): run.model for run in runs}.values())


def _y_range(run: ChainRun) -> tuple[float, float]:
    """Of the points, but for the isolated spikes that the chain takes for outliers."""
    outlying = tallied([run.chain], "outlying") * run.model.points.spike > 0.5
    return run.model.y[~outlying].min(), run.model.y[~outlying].max()


def _heights(
    model: CandidateModel, runs: Sequence[ChainRun], x: Array, y_range: tuple[float, float]
) -> Array:
    """The draws of the mean of y, from 0 at the lowest point to 1 at the highest."""
    chains, axis = [run.chain for run in runs], model.y_axis
    u = np.clip(model.x_axis.forward(x), -1, 1)
    levels = curves_of(model, chains)(u)
    if axis.log:
        likelihood, sds = likelihood_of(chains), np.exp(tallied(chains, "log_excess")[0])
        sds = np.interp(u, model.points.u[: sds.size], sds)
        largest = largest_sd(model, chains, likelihood)
        levels += likelihood.lognormal_correction(np.minimum(sds, largest), axis)
    low, high = y_range
    with np.errstate(over="ignore"):
        heights = (axis.back(levels) / 2 - low / 2) / ((high / 2 - low / 2) or axis.unit)
    return np.clip(np.nan_to_num(heights), -_LARGEST, _LARGEST)
