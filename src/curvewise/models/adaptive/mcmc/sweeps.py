"""The order in which one chain makes its moves, and what it records."""

import math

import numpy as np

from curvewise._jit.arithmetic import uniform
from curvewise._jit.compiler import by_reference, kernel
from curvewise._jit.entry_point import EntryPoint
from curvewise._types import Array
from curvewise.models.adaptive.mcmc import (
    adaptation,
    algebra,
    background_moves,
    noise,
    noise_moves,
    proposals,
    search,
    term_moves,
)
from curvewise.models.adaptive.mcmc import block_moves as groups
from curvewise.models.adaptive.mcmc import group_effects as experiments
from curvewise.models.adaptive.mcmc.columns import whiten
from curvewise.models.adaptive.mcmc.state import NOW, TREND, Chain, Record, Records


@kernel
def _log_complexity(chain: Chain) -> float:
    """The prior chance of landing on terms and settings as particular as these."""
    basis, prior, total = chain.basis, chain.prior, 0.0
    for kind in range(1, basis.counts.size):
        for count in range(basis.counts[kind]):
            total += prior.odds[kind, count]
    for position in range(prior.fixed, chain.status.size):
        term = basis.terms[basis.order[position]]
        room = proposals.log_prior(prior, term) + term.volume
        total += prior.total_odds[position] + room + math.log1p(math.exp(-max(term.merit, -5.0)))
    smooth, now = chain.background.settings[NOW], chain.noise.settings[NOW]
    extras = (now.exponent != 0) + (now.skew != 0) + (now.correlation != 0) + (now.log_rate > -4.5)
    for j in range(TREND):
        extras += (now.trend[j] != 0) + (smooth.order > 0 and smooth.trend[j] != 0)
    extras += (smooth.order > 0) * ((smooth.turn != 0) + (smooth.exponent != 0))
    return (
        total
        - 2.5 * extras
        + (prior.smooth_odds - 2.0 - 0.5 * smooth.level if smooth.order else 0.0)
    )


@kernel
def _log_occam(chain: Chain) -> float:
    """log p(y) − log p(y | the curve just drawn), given the labels: the price of the weights."""
    white, shift = chain.basis.white[chain.basis.order[chain.status.size]], chain.noise.shift
    whiten(chain, chain.noise.residuals, white)
    total = algebra.log_evidence(chain)
    for i in range(chain.points.n):
        total += 0.5 * (white[i] - shift[i]) ** 2
    return total


@kernel
def _add_moments(sums: Array, i: int, value: float) -> None:
    sums[0, i] += value
    sums[1, i] += value * value


@kernel
def _tally(chain: Chain) -> None:
    history, now = chain.history, chain.noise.settings[NOW]
    rate, reach = math.exp(now.log_rate), math.exp(now.log_reach)
    for i in range(chain.points.n):
        residual = chain.noise.residuals[i]
        _add_moments(history.curve, i, chain.points.v[i] - residual - chain.noise.bias[i])
        _add_moments(history.residuals, i, residual)
        _add_moments(history.log_excess, i, chain.noise.log_excess[i])
        history.log_sd[i] += chain.noise.log_sd[i]
        history.outlying[i] += noise.outlier_chance(chain, i, rate, reach)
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
        experiments.keep(chain, draw)
    status.kept += 1


@kernel
def _times(chain: Chain, rate: float) -> int:
    return int(rate * chain.status.busy + uniform())


@kernel
def sweep(chain: Chain, plan: Record, count: int) -> float:
    """Updates the background, the terms, the curve and the noise. Returns the state's score, if
    the plan has a use for it."""
    chain.status.open_minded = not plan.robust
    if plan.adapt:
        chain.status.busy += plan.adapt * (algebra.free_terms(chain) - chain.status.busy)
    grouped = chain.prior.fixed > 1
    if grouped:
        experiments.lay_out(chain, chain.noise.settings[NOW])
    evidence = noise_moves.update_deeply(
        chain, plan.deep_moves, plan.noise_moves if plan.correlate else min(plan.noise_moves, 3)
    )
    if grouped:
        evidence = experiments.update_size(chain, evidence)
    background_moves.update(chain, evidence, plan.background_moves, plan.restart)
    for _ in range(plan.grows * (1 + (algebra.free_terms(chain) + 1) // 12)):
        search.grow(chain)
    for _ in range(_times(chain, plan.reworks)):
        search.rework(chain, 4)
    for _ in range(plan.jumps):
        term_moves.birth_or_death(chain)
    for _ in range(_times(chain, plan.glides)):
        groups.glide(chain)
    for _ in range(_times(chain, plan.visits)):
        term_moves.revisit(chain, 4)
    if plan.prune:
        search.prune(chain)
    algebra.draw_curve(chain)
    kept = plan.keep_every > 0 and count % plan.keep_every == 0
    tallied = plan.tally and (kept or not plan.keep_every)
    occam = _log_occam(chain) + _log_complexity(chain) if tallied or plan.patience else 0.0
    if grouped:
        experiments.follow_draw(chain)
    if plan.doubt:
        search.doubt(chain)
    if plan.adapt:
        adaptation.follow_level(chain, plan.adapt)
    if not plan.robust and not chain.prior.quantile:
        noise_moves.rescale(chain)
    if grouped and plan.adapt and not chain.points.quoted.size:
        experiments.limit_credit(chain)
    noise_moves.update(chain, plan.noise_moves, plan.robust, plan.correlate)
    if grouped and plan.noise_moves:
        experiments.update_scatters(chain)
        noise_moves.recentre(chain)
    likelihood = noise.relabel(chain, plan.robust)
    if plan.adapt:
        adaptation.aim_births(chain, plan.focus)
    if tallied:
        chain.status.score += occam + likelihood
        _tally(chain)
    if kept:
        _keep(chain)
    return occam + likelihood


@kernel
def run(chain: Chain, plans: Records, seed: int) -> None:
    np.random.seed(seed)
    for p in range(plans.size):
        plan, count, idle, best = plans[p], 0, 0, -math.inf
        while (
            count < plan.sweeps or (idle < plan.patience and count != plan.most)
        ) and not chain.status.stop:
            count += 1
            score = sweep(chain, plan, count)
            if score > best + 3:
                idle, best = 0, score
            else:
                idle += 1 if adaptation.sees_pattern(chain) else 3
            chain.status.sweeps += 1


@EntryPoint
def advance(chain: Chain, plans: Records, seed: int) -> None:
    run(by_reference(chain), plans, seed)
