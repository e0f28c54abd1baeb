"""Gathers the chains' draws into a posterior."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from curvewise._types import Array, Indices
from curvewise.basis import shapes
from curvewise.basis.curves import Curves, Splines
from curvewise.basis.terms import Terms
from curvewise.models.adaptive.ends import barely_seen
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, SECOND, WIDTH, Chain, Records
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.group_prior import BIAS_DOF
from curvewise.posterior.distributions import even_probabilities
from curvewise.posterior.likelihood import NormalMixture
from curvewise.posterior.noise import NoiseModel, Quoted, SdProfile, Systematics
from curvewise.posterior.sampled import SampledPosterior

_LEAST_SKEW = 0.02  # a mean skew below this is taken for none
_SHARES = np.geomspace(1e-3, 1, 60)  # of the largest residual
_POWERS = shapes.line, shapes.square, shapes.cube
_COSINES_AT_ENDS = np.array([[1, -1], [1, 1], [1, -1], [1, 1]])


def drawn(chains: Sequence[Chain], name: str) -> NDArray[Any]:
    """One of the history's tables, for the draws of all chains."""
    return _joined([getattr(chain.history, name)[: chain.status["kept"]] for chain in chains])


def tallied(chains: Sequence[Chain], name: str) -> Array:
    """One of the history's running sums, as a mean over the chains, each by its draws."""
    means = [getattr(chain.history, name) / chain.status["tallied"] for chain in chains]
    return np.average(means, axis=0, weights=[chain.status["kept"] for chain in chains])


def posterior_of(model: CandidateModel, chains: Sequence[Chain]) -> SampledPosterior:
    curves, noise = curves_of(model, chains), _noise(model, chains)
    u, mean = model.points.u[: model.points.n], tallied(chains, "curve")[0]
    sd = np.exp(tallied(chains, "log_excess")[0].mean())
    return SampledPosterior.of((model.x_axis, model.y_axis), noise, curves, u, mean, sd)


def drawn_terms(chains: Sequence[Chain]) -> tuple[Indices, Records]:
    """Every term of every draw, and the draw that it belongs to."""
    sizes, terms = drawn(chains, "sizes"), []
    for chain in chains:
        own = chain.history.sizes[: chain.status["kept"]]
        terms.append(chain.history.terms[(np.arange(own.max()) < own[:, None]).nonzero()])
    return np.arange(sizes.size).repeat(sizes), _joined(terms)


def _joined(tables: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`np.concatenate`, which is slow to compare the types of records unless it is given one."""
    return np.concatenate(tables, dtype=tables[0].dtype, casting="no")


def curves_of(model: CandidateModel, chains: Sequence[Chain]) -> Curves:
    owners, terms = drawn_terms(chains)
    order = model.prior.kinds["shape"][terms["kind"]].argsort(kind="stable")
    terms = terms[order]
    kinds, theta = model.prior.kinds[terms["kind"]], terms["theta"]
    widths = kinds["factor"] * np.exp(theta[:, WIDTH])
    a = np.where(kinds["wave"], np.exp(theta[:, FIRST]) * widths, theta[:, FIRST])
    parameters = np.column_stack([theta[:, CENTRE], widths, a, theta[:, SECOND]])
    held = barely_seen(kinds, theta, model.prior.sites)
    count, degree = int(owners[-1]) + 1, model.trend.size
    powers = np.repeat([shape.index for shape in _POWERS[:degree]], count).astype(np.intp)
    trend = Terms(powers, np.tile([0.0, 1.0, 0.0, 0.0], (powers.size, 1)))
    return Curves(
        count,
        Terms(kinds["shape"].copy(), parameters) + trend,
        np.r_[terms["weight"], model.trend.repeat(count)],
        np.r_[owners[order], np.tile(np.arange(count), degree)],
        tuple(_splines(model, chains)),
        held=held if held.size else None,
    )


def _splines(model: CandidateModel, chains: Sequence[Chain]) -> Iterator[Splines]:
    smooth = drawn(chains, "smooth")
    grids = np.where(smooth["order"] > 0, 2 * smooth["level"] + smooth["warp"], -1)
    for grid in sorted(set(grids.tolist()) - {-1}):
        owners, knots = (grids == grid).nonzero()[0], model.prior.cells[grid // 2] + 4
        rows = [chain.history.coefficients[: chain.status["kept"], 1:knots] for chain in chains]
        chosen = smooth[owners]
        at_ends = chosen["trend"] @ _COSINES_AT_ENDS
        sizes = np.exp(chosen["log_size"][:, None] + at_ends)
        lengths = np.exp(chosen["log_length"])
        yield Splines(model.warps[grid % 2], owners, np.concatenate(rows)[owners], lengths, sizes)


def _noise(model: CandidateModel, chains: Sequence[Chain]) -> NoiseModel:
    settings, (mean, square) = drawn(chains, "noise"), tallied(chains, "log_excess")
    level = settings["log_sd"] - settings["log_sd"].mean()
    likelihood = likelihood_of(chains)
    quoted, shares = model.points.quoted, settings["share"]
    sites = model.points.u[: model.points.n]
    parts = np.stack([1 - shares, shares / model.prior.usual_quoted])
    log_sd_se = np.sqrt(np.maximum(square - mean**2, 0))
    return NoiseModel(
        SdProfile(sites, mean, log_sd_se, level / (level.std() or 1.0)),
        likelihood=likelihood,
        quoted=Quoted.of(sites, np.sqrt(quoted), 1.0) if quoted.size else None,
        excess_parts=parts if quoted.size else None,
        systematics=_systematics(chains) if model.points.group.size else None,
        largest_residual=largest_sd(model, chains, likelihood),
    )


def likelihood_of(chains: Sequence[Chain]) -> NormalMixture:
    settings = drawn(chains, "noise")
    rates, skew = np.exp(settings["log_outlier_rate"]), float(settings["skew"].mean())
    scale = float(np.exp(np.average(settings["log_outlier_scale"], weights=rates)))
    return NormalMixture(skew if abs(skew) > _LEAST_SKEW else 0.0, float(rates.mean()), scale)


def largest_sd(model: CandidateModel, chains: Sequence[Chain], likelihood: NormalMixture) -> float:
    """That may lift a curve on a log axis. The lift is at most half of the largest residual, and
    ½ log n nats. Beyond that, the mean of n points is ruled by a tail that they have not shown."""
    largest, axis = float(np.sqrt(tallied(chains, "residuals")[1].max())), model.y_axis
    if not axis.log:
        return largest
    sds, most = largest * _SHARES, min(largest, math.log(model.points.n) / axis.unit) / 2
    return float(np.interp(most, likelihood.lognormal_correction(sds, axis), sds))


def _systematics(chains: Sequence[Chain]) -> Systematics:
    """One new experiment for each draw, with errors and scatter spread evenly over their priors."""
    settings = drawn(chains, "noise")
    probabilities = even_probabilities(settings.size, 3, 5)
    drifts = np.exp(settings["log_drift"]) * bool(chains[0].points.drifting.size)
    errors = np.hypot(np.exp(settings["log_bias"]), drifts)
    errors *= scipy.special.stdtrit(BIAS_DOF, probabilities[0])
    proportional, level = settings["proportional"], chains[0].status["usual_level"]
    return Systematics(
        offsets=np.where(proportional, 0.0, errors),
        scales=np.where(proportional, errors / level, 0.0),
        scatters=np.exp(settings["scatter_spread"] * scipy.special.ndtri(probabilities[1])),
    )
