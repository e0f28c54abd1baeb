"""The order in which one chain makes its moves, and what it records."""

import math

import numpy as np

from curvewise._jit.arithmetic import uniform
from curvewise._jit.compiler import by_reference, kernel
from curvewise._jit.entry_point import EntryPoint
from curvewise._types import Array
from curvewise.models.adaptive.mcmc import (
    algebra,
    background_moves,
    block_moves,
    group_effects,
    likelihood,
    noise_moves,
    term_moves,
    work,
)
from curvewise.models.adaptive.mcmc.score import log_occam_factor
from curvewise.models.adaptive.mcmc.state import NOW, Chain, Record, Records
from curvewise.models.adaptive.warmup import adaptation, rebuilding, search

_TRIES = 4  # steps in each move of one term
_PROGRESS = 3  # the rise in score, in nats, that renews a search's patience
_IMPATIENCE = 3  # it runs out this many times as fast once the errors show no pattern


@EntryPoint
def advance(arrays: Chain, plans: Records, seed: int) -> None:
    np.random.seed(seed)
    chain = by_reference(arrays)
    for p in range(plans.size):
        plan, count, idle, best = plans[p], 0, 0, -math.inf
        while count < plan.sweeps or (idle < plan.patience and count != plan.most):
            if chain.status.stop:
                return
            if count > 0 and not plan.keep_every and work.is_spent(chain):
                chain.status.cut_short = True
                break
            count += 1
            score = _sweep(chain, plan, count)
            if score > best + _PROGRESS:
                idle, best = 0, score
            else:
                idle += 1 if adaptation.errors_are_correlated(chain) else _IMPATIENCE
            chain.status.sweeps += 1


@kernel
def _sweep(chain: Chain, plan: Record, count: int) -> float:
    """Returns the state's score, if the plan has a use for it. The calls to `search`,
    `rebuilding` and `adaptation` are the warm-up's, and the rest are MCMC."""
    grouped, chain.status.searching = chain.prior.fixed > 1, plan.searching
    if plan.adapt:
        adaptation.adapt_effort(chain, plan.adapt)

    # With the weights and the background integrated out: the settings, then the terms.
    if grouped:
        group_effects.build_columns(chain, chain.noise.settings[NOW])
    evidence = noise_moves.collapsed_update(chain, plan)
    if grouped:
        evidence = group_effects.update_size(chain, evidence)
    background_moves.update(chain, evidence, plan.background_moves, plan.restart)
    search.add_terms(chain, plan.greedy_births)
    for _ in range(_times(chain, plan.rebuilds)):
        rebuilding.rebuild_block(chain)
    if plan.survey:
        rebuilding.survey_kinds(chain)
    for _ in range(plan.jumps):
        term_moves.birth_or_death(chain)
    for _ in range(_times(chain, plan.block_moves)):
        block_moves.gauss_newton_mh(chain)
    for _ in range(_times(chain, plan.term_moves)):
        term_moves.update_term(chain, _TRIES)
    if plan.prune:
        search.prune(chain)

    # A Gibbs step for the weights and the background.
    kept = plan.keep_every > 0 and count % plan.keep_every == 0
    for _ in range(plan.extra_draws if kept else 0):
        algebra.draw_curve(chain)
        if grouped:
            group_effects.update_t_scales(chain)
        _keep(chain)
    algebra.draw_curve(chain)
    tallied = plan.tally and (kept or not plan.keep_every)
    score = log_occam_factor(chain) if tallied or plan.patience else 0.0
    if grouped:
        group_effects.update_t_scales(chain)
    if plan.prune_outliers:
        search.prune_outlier_terms(chain)

    # Given the residuals: the noise's settings, then a Gibbs step for its latent variables.
    if plan.follow or plan.adapt:
        adaptation.adapt_heights(chain, plan.follow + plan.adapt)
    if plan.adapt:
        adaptation.adapt_noise(chain, plan)
    noise_moves.update(chain, plan)
    if grouped and plan.noise_moves:
        group_effects.update_scatters(chain)
        noise_moves.recentre(chain)
    score += likelihood.update_latents(chain, plan.searching)
    if plan.adapt:
        adaptation.adapt_births(chain, plan.focus)
    if tallied:
        _tally(chain, score)
    if kept:
        _keep(chain)
    return score


@kernel
def _times(chain: Chain, rate: float) -> int:
    """`rate` times the usual number of terms, rounded at random; or 0, in a warm-up cut short."""
    if work.is_spent(chain):
        return 0
    return int(rate * chain.status.usual_terms + uniform())


@kernel
def _add_moments(sums: Array, i: int, value: float) -> None:
    sums[0, i] += value
    sums[1, i] += value * value


@kernel
def _tally(chain: Chain, score: float) -> None:
    history, noise, now = chain.history, chain.noise, chain.noise.settings[NOW]
    rate, scale = math.exp(now.log_outlier_rate), math.exp(now.log_outlier_scale)
    for i in range(chain.points.n):
        residual = noise.residuals[i]
        _add_moments(history.curve, i, chain.points.v[i] - residual - noise.bias[i])
        _add_moments(history.residuals, i, residual)
        _add_moments(history.log_excess, i, noise.log_excess[i])
        history.log_sd[i] += noise.log_sd[i]
        as_outlier = likelihood.outlier_density(
            noise.errors[i], rate * chain.points.witnessed[i], scale
        )
        history.outlying[i] += as_outlier / noise.density[i]
    chain.status.score += score
    chain.status.tallied += 1


@kernel
def _keep(chain: Chain) -> None:
    history, status, draw = chain.history, chain.status, chain.status.kept
    terms, skipped = chain.basis.terms, chain.prior.fixed - 1
    history.sizes[draw], history.terms[draw, 0] = status.size - skipped, terms[0]
    for position in range(chain.prior.fixed, status.size):
        history.terms[draw, position - skipped] = terms[chain.basis.order[position]]
    for j in range(status.knots):
        history.coefficients[draw, j] = chain.background.coefficients[j]
    history.smooth[draw] = chain.background.settings[NOW]
    history.noise[draw] = chain.noise.settings[NOW]
    if skipped:
        group_effects.keep(chain, draw)
    status.kept += 1
