"""Each experiment's systematic error and scatter.

Experiment g's error is the weight of the column in slot 1 + g, so it is integrated out together
with the curve. The column is 1 at the experiment's own points and 0 elsewhere, centred by taking
off the experiment's share of the errors' prior precision; for a scale factor it is multiplied by
the curve. So the chain sees only how the experiments differ. The error that they have in common,
Σ share·error, is left at its prior and is taken off each curve that is kept. Otherwise a common
scale factor could stand in for the curve itself. The columns that follow are drifts: errors that
change steadily across one experiment's points.
"""

import math

from curvewise._jit.arithmetic import accept, normal, uniform
from curvewise._jit.compiler import also_compiled, kernel
from curvewise.basis.elementary import log
from curvewise.models.adaptive import prior
from curvewise.models.adaptive.mcmc import algebra
from curvewise.models.adaptive.mcmc.likelihood import log_likelihood
from curvewise.models.adaptive.mcmc.state import NOW, TRIAL, Chain, Record
from curvewise.models.group_prior import BIAS_DOF, SCATTER_SPREAD, log_bias_prior

also_compiled(log_bias_prior)

_SIZE_STEP, _DRIFT_STEP, _SPREAD_STEP = 4, 4, 1.5  # on log scales; two shrink as 1/√experiments


@kernel
def build_columns(chain: Chain, settings: Record) -> None:
    """Fills in the experiments' columns, and their weights' prior sds."""
    points, curve, groups = chain.points, chain.noise.curve, chain.experiments
    count, squares, precision = groups.sizes.size, 1e-300, 0.0
    for i in range(points.n):
        squares += (curve[i] - chain.prior.zero) ** 2
    for g in range(count):
        precision += groups.t_scales[g] ** -2
    size = chain.status.usual_level = math.sqrt(squares / points.n)
    for j in range(chain.prior.fixed - 1):
        term, values = chain.basis.terms[1 + j], chain.basis.values[1 + j]
        if j < count:
            term.scale = math.exp(settings.log_bias) * groups.t_scales[j]
            share = groups.t_scales[j] ** -2 / precision
            for i in range(points.n):
                values[i] = (points.group[i] == j) - share
        else:
            term.scale = math.exp(settings.log_drift)
            for i in range(points.n):
                values[i] = (points.group[i] == points.drifting[j - count]) * points.along[i]
        for i in range(points.n if settings.proportional else 0):
            values[i] *= (curve[i] - chain.prior.zero) / size


@kernel
def _log_evidence(chain: Chain, settings: Record, new_columns: bool) -> float:
    build_columns(chain, settings)
    if new_columns:
        algebra.rewhiten(chain)
    return algebra.refactor(chain, chain.background.settings[NOW])


@kernel
def _log_prior(chain: Chain, settings: Record) -> float:
    """The prior density of the log scales of the errors and of their drifts."""
    log_ratio = settings.log_drift - settings.log_bias
    if not prior.NO_DRIFT < log_ratio < prior.MOST_DRIFT:
        return -math.inf
    end = prior.MOST_DRIFT if log_ratio > prior.SOME_DRIFT else prior.NO_DRIFT
    drift = -math.log(abs(end - prior.SOME_DRIFT))
    count = chain.experiments.sizes.size
    return drift + log_bias_prior(settings.log_bias, chain.prior.log_bias, count)


@kernel
def update_size(chain: Chain, evidence: float) -> float:
    """Metropolis–Hastings steps on the errors' scale, and from offsets to scale factors or back.
    Returns the log evidence of the model, which it leaves factored."""
    settings, count = chain.noise.settings, chain.experiments.sizes.size
    now, trial = settings[NOW], settings[TRIAL]
    for attempt in range(2):
        settings[TRIAL] = now
        switch = attempt == 1 and chain.prior.log_unit == 0 and uniform() < 0.5
        trial.proportional = now.proportional != switch
        trial.log_bias += _SIZE_STEP * uniform() * normal() / math.sqrt(count)
        trial.log_drift += (attempt == 0) * normal() * _DRIFT_STEP * uniform() ** 2
        log_ratio = _log_prior(chain, trial) - _log_prior(chain, now)
        if log_ratio == -math.inf:
            continue
        proposed = _log_evidence(chain, trial, switch)
        if accept(proposed - evidence + log_ratio):
            settings[NOW], evidence = trial, proposed
        else:
            _log_evidence(chain, now, switch)
    return evidence


@kernel
def _draw_shared(chain: Chain) -> None:
    """A Gibbs step that moves all errors alike: their common part is drawn from its prior."""
    terms, groups = chain.basis.terms, chain.experiments
    total = precision = 0.0
    for g in range(groups.sizes.size):
        total += terms[1 + g].weight / terms[1 + g].scale ** 2
        precision += terms[1 + g].scale ** -2
    chain.status.shared_bias = normal() / math.sqrt(precision)
    for g in range(groups.sizes.size):
        terms[1 + g].weight += chain.status.shared_bias - total / precision


@kernel
def update_t_scales(chain: Chain) -> None:
    """Notes each point's drawn error, and makes a Gibbs step for the errors' latent scales.

    The step ignores that the columns' centring depends on those scales. That is exact only as far
    as the terms can take up the change: a constant, or for scale factors a multiple of the curve.
    """
    basis, scales = chain.basis, chain.experiments.t_scales
    _draw_shared(chain)
    for i in range(chain.points.n):
        chain.noise.bias[i] = 0.0
    for slot in range(1, chain.prior.fixed):
        weight = basis.terms[slot].weight
        algebra.subtract(chain.noise.bias, -weight, basis.values[slot], chain.points.n)
    size = math.exp(chain.noise.settings[NOW].log_bias)
    for g in range(scales.size):
        chi_squared = 0.0
        for _ in range(BIAS_DOF + 1):
            chi_squared += normal() ** 2
        scales[g] = math.sqrt((BIAS_DOF + (basis.terms[1 + g].weight / size) ** 2) / chi_squared)


@kernel
def keep(chain: Chain, draw: int) -> None:
    """Records the errors, and takes the shared one off the curve just recorded."""
    history, status = chain.history, chain.status
    proportional, terms = chain.noise.settings[NOW].proportional, history.terms[draw]
    unit = status.usual_level if proportional else 1.0
    for j in range(chain.prior.fixed - 1):
        history.biases[draw, j] = chain.basis.terms[1 + j].weight / unit
    factor = math.exp(-status.shared_bias / unit) if proportional else 1.0
    for position in range(history.sizes[draw]):
        terms[position].weight *= factor
    for j in range(status.knots):
        history.coefficients[draw, j] *= factor
    terms[0].weight += chain.prior.zero * (1 - factor) if proportional else -status.shared_bias


@kernel
def _add_likelihoods(chain: Chain, sign: float) -> None:
    log_likelihood(chain, chain.noise.settings[NOW], False)
    for i in range(chain.points.n):
        point = log(chain.noise.density[i]) - chain.noise.log_sd[i]
        chain.experiments.log_ratios[chain.points.group[i]] += sign * point


@kernel
def update_scatters(chain: Chain) -> None:
    """A Metropolis step for every experiment at once: given the residuals they are independent."""
    groups, spread = chain.experiments, chain.noise.settings[NOW].scatter_spread
    for g in range(groups.sizes.size):
        groups.log_ratios[g] = 0.0
    _add_likelihoods(chain, -1.0)
    for g in range(groups.sizes.size):
        old = groups.log_scatters[g]
        groups.steps[g] = (1 + 2 * uniform()) * normal() / math.sqrt(groups.sizes[g] + spread**-2)
        groups.log_scatters[g] += groups.steps[g]
        groups.log_ratios[g] += (old**2 - groups.log_scatters[g] ** 2) / (2 * spread**2)
    _add_likelihoods(chain, 1.0)
    for g in range(groups.sizes.size):
        if not accept(groups.log_ratios[g]):
            groups.log_scatters[g] -= groups.steps[g]
    _update_spread(chain)


@kernel
def _update_spread(chain: Chain) -> None:
    """A Metropolis step on the sd of the log scatters."""
    now, scatters = chain.noise.settings[NOW], chain.experiments.log_scatters
    step, squares = _SPREAD_STEP * normal() / math.sqrt(scatters.size), 0.0
    for g in range(scatters.size):
        squares += scatters[g] ** 2
    old, new = now.scatter_spread, now.scatter_spread * math.exp(step)
    log_ratio = (1 - scatters.size) * step + squares / 2 * (old**-2 - new**-2)
    log_ratio += (old**2 - new**2) / (2 * SCATTER_SPREAD**2)
    if new > prior.LEAST_SCATTER_SPREAD and accept(log_ratio):
        now.scatter_spread = new
