"""Which chains run, for how long, and when they have run enough."""

import math
from collections.abc import Sequence

import numpy as np

from curvewise._jit.workers import Workers
from curvewise.data.difference_estimators import looks_correlated
from curvewise.models.adaptive import plans
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.prior import RARE_OUTLIERS
from curvewise.models.adaptive.run import DRAWS, ChainRun, disagreement

AGREEMENT = 0.6  # chains further apart than this, in sds, have not found the same curve
_ROUNDS = ((2, 0.42), (4, 0.9), (8, 0.0))  # each one's thinning, and the disagreement that will do
_HOPELESS = 10.0  # a chain this far behind in log posterior mass is stuck, and is replaced
_MARGIN, _MARGIN_PER_POINT = 12, 0.15  # the same after the search, which ends further from its goal
_OTHER_AXES = 0.3  # the share of that margin for other axes, unless they are a linear y against log
_TRIAL_CORRELATION = 0.6
_QUANTILE_THINNING, _MOST_THINNING = 0.5, 40  # the first is divided by q(1 − q)


def sample(models: Sequence[CandidateModel], rng: np.random.Generator) -> list[ChainRun]:
    """Two chains on the best of `models`, with their draws: a search, a burn-in, then MCMC."""
    runs = [run for first in map(ChainRun.start, models) for run in (first, first.fork())]
    with Workers(rng, advance) as workers:
        workers.advance(runs, [plans.TERMS_FIRST, plans.SMOOTH_FIRST] * len(models), "Searching")
        best = max(runs, key=ChainRun.score).model
        u, v, n = best.points.u, best.points.v, best.points.n
        if best.prior.correlation_odds > -math.inf and looks_correlated(u[:n], v[:n]):
            forks = [_with_correlated_noise(run) for run in runs if run.model is best]
            workers.advance(forks, [plans.CORRELATED] * len(forks), "Searching")
            runs += forks
        runs = _finalists(runs)
        for run in runs:
            run.adapt_frequencies()
            run.forget()
        workers.advance(runs, [plans.BURN_IN] * len(runs), "Settling")
        return _draw(workers, runs)


def sample_quantile(model: CandidateModel, rng: np.random.Generator) -> list[ChainRun]:
    """Two chains. The further out the quantile, the smaller their steps, so the more they take."""
    runs, q = [ChainRun.start(model), ChainRun.start(model)], model.prior.quantile
    thinning = min(math.ceil(_QUANTILE_THINNING / (q * (1 - q))), _MOST_THINNING)
    with Workers(rng, advance) as workers:
        workers.advance(runs, [plans.quantile(thinning, DRAWS)] * 2, "Sampling the quantile")
    return runs


def _with_correlated_noise(run: ChainRun) -> ChainRun:
    """A fork that puts the short wiggles down to noise. No single move could get there."""
    run = run.fork()
    run.chain.background.settings["order"] = 0
    run.chain.noise.settings["correlation"] = _TRIAL_CORRELATION
    run.chain.noise.settings["log_outlier_rate"] = RARE_OUTLIERS
    return run


def _draw(workers: Workers, runs: list[ChainRun]) -> list[ChainRun]:
    """Samples, doubling the length while the chains disagree. If they were far apart, what they
    drew so far counts as burn-in."""
    distance = math.inf
    for thinning, enough in _ROUNDS:
        runs = _best_pair(runs, _HOPELESS) if distance > AGREEMENT else runs
        afresh = distance > 2 * AGREEMENT or not runs[1].chain.status["kept"]
        for run in runs:
            if afresh:
                run.forget()
            else:
                run.thin()
        plan = plans.sampling(thinning, DRAWS if afresh else DRAWS // 2)
        workers.advance(runs, [plan, plan], "Sampling")
        distance = disagreement(runs)
        if distance < enough:
            break
    return runs if distance < math.inf else [max(runs, key=ChainRun.score)] * 2


def _best_pair(runs: Sequence[ChainRun], margin: float) -> list[ChainRun]:
    """The best chain, and the next on the same axes if it is within `margin`; else a copy."""
    best, *others = sorted(runs, key=ChainRun.score, reverse=True)
    close = (run for run in others if run.score() > best.score() - margin)
    return [best, next((run for run in close if run.model is best.model), None) or best.fork()]


def _finalists(runs: Sequence[ChainRun]) -> list[ChainRun]:
    """The best pair, and the best chain on other axes if it is close."""
    best = max(runs, key=ChainRun.score)
    margin = _MARGIN + _MARGIN_PER_POINT * best.model.points.n

    def is_close(run: ChainRun) -> bool:
        share = 1 if best.model.y_axis.log > run.model.y_axis.log else _OTHER_AXES
        return run.model is not best.model and run.score() > best.score() - margin * share

    return _best_pair(runs, margin) + sorted(filter(is_close, runs), key=ChainRun.score)[-1:]
