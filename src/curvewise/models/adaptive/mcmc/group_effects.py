"""Each experiment's systematic error and scatter.

Experiment g's error is the weight of the column in slot 1 + g, so it is integrated out together
with the curve. The column is 1 at the experiment's own points and 0 elsewhere, less the
experiment's vote, and for a scale factor it is multiplied by the curve's level. So the chain sees
only how the experiments differ. The error that they share, Σ vote·error, is left at its prior and
is taken off each curve that is kept. Otherwise a shared scale factor could stand in for the curve
itself. The columns that follow are drifts: errors that change
steadily across one experiment's points. `inference/errors.py` has the priors.
"""

import math

from curvewise._jit.arithmetic import accept, normal, uniform
from curvewise._jit.compiler import also_compiled, kernel
from curvewise.basis.elementary import log
from curvewise.models.adaptive.mcmc import algebra, noise
from curvewise.models.adaptive.mcmc.state import NOW, TRIAL, Chain, Record
from curvewise.models.group_prior import BIAS_DOF, SCATTER_SPREAD, log_bias_prior

also_compiled(log_bias_prior)


@kernel
def lay_out(chain: Chain, settings: Record) -> None:
    """Fills in the experiments' columns, and their weights' prior sds."""
    points, level, labs = chain.points, chain.noise.level, chain.experiments
    count, squares, votes = labs.sizes.size, 1e-300, 0.0
    for i in range(points.n):
        squares += (level[i] - chain.prior.zero) ** 2
    for g in range(count):
        votes += labs.tails[g] ** -2
    size = chain.status.usual_level = math.sqrt(squares / points.n)
    for j in range(chain.prior.fixed - 1):
        term, values = chain.basis.terms[1 + j], chain.basis.values[1 + j]
        if j < count:
            term.scale, vote = (
                math.exp(settings.log_bias) * labs.tails[j],
                labs.tails[j] ** -2 / votes,
            )
            for i in range(points.n):
                values[i] = (points.group[i] == j) - vote
        else:
            term.scale = math.exp(settings.log_drift)
            for i in range(points.n):
                values[i] = (points.group[i] == points.drifting[j - count]) * points.along[i]
        for i in range(points.n if settings.proportional else 0):
            values[i] *= (level[i] - chain.prior.zero) / size


@kernel
def _log_evidence(chain: Chain, settings: Record, new_columns: bool) -> float:
    lay_out(chain, settings)
    if new_columns:
        algebra.rewhiten(chain)
    return algebra.refactor(chain, chain.background.settings[NOW])


@kernel
def _log_prior(chain: Chain, settings: Record) -> float:
    """The errors' drift is as likely to be negligible as to be of their own size."""
    log_ratio = settings.log_drift - settings.log_bias
    if not -16 < log_ratio < 0.5:
        return -math.inf
    drift = -math.log(3.0 if log_ratio > -2.5 else 13.5)
    count = chain.experiments.sizes.size
    return drift + log_bias_prior(settings.log_bias, chain.prior.log_bias, count)


@kernel
def update_size(chain: Chain, evidence: float) -> float:
    """Changes the errors' pooled size, and offsets to scale factors or back. Returns the log
    evidence of the model, which it leaves factored."""
    settings = chain.noise.settings
    now, trial = settings[NOW], settings[TRIAL]
    for attempt in range(2):
        settings[TRIAL] = now
        switch = attempt == 1 and chain.prior.log_unit == 0 and uniform() < 0.5
        trial.proportional = now.proportional != switch
        trial.log_bias += 4 * uniform() * normal() / math.sqrt(chain.experiments.sizes.size)
        trial.log_drift += (attempt == 0) * normal() * 4 * uniform() ** 2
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
    """Moves all errors alike, so that their shared part is a fresh draw from its prior."""
    terms, labs = chain.basis.terms, chain.experiments
    total = votes = 0.0
    for g in range(labs.sizes.size):
        total += terms[1 + g].weight / terms[1 + g].scale ** 2
        votes += terms[1 + g].scale ** -2
    chain.status.shared_bias = normal() / math.sqrt(votes)
    for g in range(labs.sizes.size):
        terms[1 + g].weight += chain.status.shared_bias - total / votes


@kernel
def follow_draw(chain: Chain) -> None:
    """Notes each point's drawn error, and draws the factors that make the errors Student's t."""
    basis, tails = chain.basis, chain.experiments.tails
    _draw_shared(chain)
    for i in range(chain.points.n):
        chain.noise.bias[i] = 0.0
    for slot in range(1, chain.prior.fixed):
        weight = basis.terms[slot].weight
        algebra.subtract(chain.noise.bias, -weight, basis.values[slot], chain.points.n)
    size = math.exp(chain.noise.settings[NOW].log_bias)
    for g in range(tails.size):
        chi_squared = 0.0
        for _ in range(BIAS_DOF + 1):
            chi_squared += normal() ** 2
        tails[g] = math.sqrt((BIAS_DOF + (basis.terms[1 + g].weight / size) ** 2) / chi_squared)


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
    noise.log_likelihood(chain, chain.noise.settings[NOW], True)
    for i in range(chain.points.n):
        point = log(chain.noise.density[i]) - chain.noise.log_sd[i]
        chain.experiments.log_ratios[chain.points.group[i]] += sign * point


@kernel
def update_scatters(chain: Chain) -> None:
    """A Metropolis step for every experiment at once: given the residuals they are independent."""
    labs, spread = chain.experiments, chain.noise.settings[NOW].scatter_spread
    for g in range(labs.sizes.size):
        labs.log_ratios[g] = 0.0
    _add_likelihoods(chain, -1.0)
    for g in range(labs.sizes.size):
        old = labs.log_scatters[g]
        labs.steps[g] = (1 + 2 * uniform()) * normal() / math.sqrt(labs.sizes[g] + spread**-2)
        labs.log_scatters[g] += labs.steps[g]
        labs.log_ratios[g] += (old**2 - labs.log_scatters[g] ** 2) / (2 * spread**2)
    _add_likelihoods(chain, 1.0)
    for g in range(labs.sizes.size):
        if not accept(labs.log_ratios[g]):
            labs.log_scatters[g] -= labs.steps[g]
    _update_spread(chain)


@kernel
def _update_spread(chain: Chain) -> None:
    """A Metropolis step on the sd of the log scatters, which is at least 0.1."""
    now, scatters = chain.noise.settings[NOW], chain.experiments.log_scatters
    step, squares = 1.5 * normal() / math.sqrt(scatters.size), 0.0
    for g in range(scatters.size):
        squares += scatters[g] ** 2
    old, new = now.scatter_spread, now.scatter_spread * math.exp(step)
    log_ratio = (1 - scatters.size) * step + squares / 2 * (old**-2 - new**-2)
    if new > 0.1 and accept(log_ratio + (old**2 - new**2) / (2 * SCATTER_SPREAD**2)):
        now.scatter_spread = new


@kernel
def limit_credit(chain: Chain) -> None:
    """Credits no experiment with under a third of the median scatter. For the burn-in only.

    A series much smoother than its peers has often been smoothed, and would dictate the shape.
    """
    now, labs, median = chain.noise.settings[NOW], chain.experiments, math.inf
    for g in range(labs.sizes.size):
        balance = 0.0
        for other in range(labs.sizes.size):
            weight = min(labs.sizes[other], 10.0)
            balance += weight if labs.log_scatters[other] <= labs.log_scatters[g] else -weight
        if balance >= 0:
            median = min(median, labs.log_scatters[g])
    now.least_scatter = now.log_sd + median - math.log(3)
