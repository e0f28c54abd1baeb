"""What the draws say about the terms, the noise, the outliers and the experiments."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise._types import Array, Flags, Indices
from curvewise.data.difference_estimators import neighbour_correlation
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.collect_draws import drawn, drawn_terms, posterior_of, tallied
from curvewise.models.adaptive.mcmc.state import Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.other_axes import merged
from curvewise.models.adaptive.pooling import Pool
from curvewise.models.adaptive.prior import KINDS
from curvewise.models.adaptive.watching import models_of
from curvewise.models.findings import (
    ChainsDisagree,
    Finding,
    NoiseTraits,
    SearchUnfinished,
    TypicalDraw,
)
from curvewise.models.method import Experiment, Result

_OUTLIER, _FAR_OUTLIER, _FAR = 0.8, 0.4, 5  # the probability to list a point; beyond so many sds
_PATTERN = 0.5  # the correlation between neighbouring residuals
_NOTABLE_EXCESS = 1.15  # of the scatter over the quoted errors
_NOTABLE_TREND, _HEAVY_TAILS = 0.7, 0.08  # a share of the draws; and of the points, as outliers


def result_of(pool: Pool, data: Measurements) -> Result:
    model, names = pool.principal, data.group_names
    chains = pool.chains_on(model)
    posterior = posterior_of(model, chains)
    for other in models_of(pool.runs):
        if other is not model and (others := pool.chains_on(other)):
            posterior = merged(posterior, posterior_of(other, others))
    findings: list[Finding] = [_noise(chains)]
    was_cut_short = all(chain.status["cut_short"] for chain in chains)
    if not (convergence := pool.convergence).is_reached:
        findings.append(ChainsDisagree(convergence.r_hat))
    elif was_cut_short and _is_patterned(chains):
        findings.append(SearchUnfinished())
    scores = np.abs(tallied(chains, "residuals")[0]) * np.exp(-tallied(chains, "log_sd"))
    outlying = tallied(chains, "outlying") > np.where(scores > _FAR, _FAR_OUTLIER, _OUTLIER)
    return Result(
        posterior,
        replace(_typical_draw(chains), draws=posterior.draw_count),
        findings=tuple(findings),
        outliers=outlying.nonzero()[0],
        experiments=_experiments(model, chains, names, ~outlying) if names else (),
        chi2_per_dof=None if data.sigma is None else _chi2_per_dof(chains, ~outlying),
        r_hat=convergence.r_hat,
        effective_draws=convergence.effective_draws,
        was_cut_short=was_cut_short,
    )


def _is_patterned(chains: Sequence[Chain]) -> bool:
    errors = tallied(chains, "residuals")[0] * np.exp(-tallied(chains, "log_sd"))
    return neighbour_correlation(errors) > _PATTERN


def _residuals(chains: Sequence[Chain]) -> tuple[Array, Array]:
    """Each point's residual, and the part of its degree of freedom that the fit has left."""
    mean, square = tallied(chains, "residuals")
    return mean, np.maximum(1 - (square - mean**2) * np.exp(-2 * tallied(chains, "log_sd")), 0)


def _chi2_per_dof(chains: Sequence[Chain], used: Flags) -> float:
    residuals, freedom = _residuals(chains)
    chi2 = np.sum(residuals**2 / chains[0].points.quoted, where=used)
    return float(chi2 / max(freedom[used].sum(), 1))


def _experiments(
    model: CandidateModel, chains: Sequence[Chain], names: Sequence[str], used: Flags
) -> tuple[Experiment, ...]:
    """Their errors, from the draws that agree with most on whether those are offsets or factors."""
    points, axis = model.points, model.y_axis
    proportional = drawn(chains, "noise")["proportional"]
    scales = bool(proportional.mean() > 0.5)
    weights = drawn(chains, "biases")[proportional == scales] * (1 if scales else axis.unit)
    errors, drifts = weights[:, : len(names)], np.zeros((len(weights), len(names)))
    for g, slopes in zip(points.drifting, weights[:, len(names) :].T, strict=True):
        drifts[:, g] = slopes * np.ptp(points.along[points.group == g])
    errors = np.expm1(np.minimum(errors, 50)) if axis.log else errors
    scatters = axis.unit * _scatters(chains, points.group, used)
    return tuple(
        Experiment(
            name,
            int(np.sum(points.group == g)),
            "scale" if scales or axis.log else "offset",
            float(errors[:, g].mean()),
            float(errors[:, g].std()),
            float(scatters[g]),
            drift=float(drifts[:, g].mean()),
            drift_sd=float(drifts[:, g].std()),
        )
        for g, name in enumerate(names)
    )


def _scatters(chains: Sequence[Chain], group: Indices, used: Flags) -> Array:
    """Each experiment's residual sd. The modelled one counts as half a point, for small ones."""
    residuals, freedom = _residuals(chains)
    modelled = np.exp(2 * np.bincount(group, tallied(chains, "log_sd")) / np.bincount(group))
    squares = np.bincount(group, used * residuals**2) + modelled / 2
    return np.sqrt(squares / (np.bincount(group, used * freedom) + 0.5))


def _typical_draw(chains: Sequence[Chain]) -> TypicalDraw:
    """The median number of terms of each sort."""
    owners, terms = drawn_terms(chains)
    smooth = drawn(chains, "smooth")["order"] > 0
    nouns = list(dict.fromkeys(kind.noun for kind in KINDS))
    sorts = np.array([len(nouns)] + [nouns.index(kind.noun) for kind in KINDS])[terms["kind"]]
    counts = np.zeros((len(nouns) + 1, smooth.size), int)
    np.add.at(counts, (sorts, owners), 1)
    usual = np.sort(counts[:-1], axis=1)[:, smooth.size // 2].tolist()
    has_more = np.median(counts[:-1].sum(axis=0) + smooth) > sum(usual)
    present = {noun: count for noun, count in zip(nouns, usual, strict=True) if count}
    return TypicalDraw(smooth.size, present, bool(smooth.mean() > 0.5), bool(has_more))


def _noise(chains: Sequence[Chain]) -> NoiseTraits:
    noise = drawn(chains, "noise")

    def usual(name: str) -> float:
        return float(np.median(noise[name]))

    ratio, quoted = None, chains[0].points.quoted
    if quoted.size:
        ratio = float(np.exp(np.mean(tallied(chains, "log_sd") - np.log(quoted) / 2)))
        ratio = ratio if ratio > _NOTABLE_EXCESS else None
    unquoted = not quoted.size or ratio is not None
    power = 1 - usual("exponent") if chains[0].prior.log_unit else usual("exponent")
    are_counts = chains[0].prior.count_size > 0
    return NoiseTraits(
        quoted_ratio=ratio,
        power=power if unquoted and usual("exponent") > 0 else 0.5 if are_counts else None,
        varies_along_x=bool(unquoted and np.mean(noise["trend"].any(axis=1)) > _NOTABLE_TREND),
        skew=usual("skew"),
        heavy_tailed=bool(usual("log_outlier_rate") > np.log(_HEAVY_TAILS)),
        correlation=usual("correlation"),
    )
