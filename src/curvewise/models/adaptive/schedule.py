"""Which chains run, for how long, and when they have run enough."""

import math
from collections.abc import Sequence

import numpy as np

from curvewise._jit.workers import Workers
from curvewise.models.adaptive import plans
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.model import Model
from curvewise.models.adaptive.run import Run, disagreement

AGREEMENT = 0.6  # chains further apart than this, in sds, have not found the same curve
_HOPELESS = 10.0  # a chain this far behind in log posterior mass is stuck, and is replaced


def sample(models: Sequence[Model], rng: np.random.Generator) -> list[Run]:
    """Two chains on the best of `models`, with their draws."""
    runs = _sample(models, rng)
    if any(run.hides_curve_in_noise() for run in runs):
        return _sample([model.with_independent_noise() for model in models], rng)
    if any(run.rings() for run in runs):
        rivals = _sample([runs[0].model.without_waves()], rng)
        return max(runs, rivals, key=lambda pair: max(map(Run.score, pair)))
    return runs


def _sample(models: Sequence[Model], rng: np.random.Generator) -> list[Run]:
    runs = [run for first in map(Run.start, models) for run in (first, first.fork())]
    with Workers(rng, advance) as workers:
        workers.advance(runs, [plans.TERMS_FIRST, plans.SMOOTH_FIRST] * len(models), "Searching")
        best = max(runs, key=Run.score).model
        if best.looks_correlated():
            forks = [run.with_correlated_noise() for run in runs if run.model is best]
            workers.advance(forks, [plans.CORRELATED] * len(forks), "Searching")
            runs += forks
        runs = _finalists(runs)
        for run in runs:
            run.aim_waves()
            run.forget()
        workers.advance(runs, [plans.BURN_IN] * len(runs), "Settling")
        return _draw(workers, runs)


def sample_quantile(model: Model, rng: np.random.Generator) -> list[Run]:
    """Two chains. The further out the quantile, the smaller their steps, so the more they take."""
    runs, q = [Run.start(model), Run.start(model)], model.prior.quantile
    thinning = min(math.ceil(0.5 / (q * (1 - q))), 40)
    with Workers(rng, advance) as workers:
        workers.advance(runs, [plans.quantile(thinning)] * 2, "Sampling the quantile")
    return runs


def _draw(workers: Workers, runs: list[Run]) -> list[Run]:
    """Samples, doubling the length while the chains disagree. If they were far apart, what they
    drew so far counts as burn-in."""
    distance = math.inf
    for thinning, enough in ((2, 0.42), (4, 0.9), (8, 0.0)):
        runs = _best_pair(runs, _HOPELESS) if distance > AGREEMENT else runs
        afresh = distance > 2 * AGREEMENT or not runs[1].chain.status["kept"]
        for run in runs:
            if afresh:
                run.forget()
            else:
                run.thin()
        plan = plans.sampling(thinning, plans.DRAWS if afresh else plans.DRAWS // 2)
        workers.advance(runs, [plan, plan], "Sampling")
        distance = disagreement(runs)
        if distance < enough:
            break
    return runs if distance < math.inf else [max(runs, key=Run.score)] * 2


def _best_pair(runs: Sequence[Run], margin: float) -> list[Run]:
    """The best chain, and the next on the same axes if it is within `margin`; else a copy."""
    best, *others = sorted(runs, key=Run.score, reverse=True)
    close = (
        run for run in others if run.model is best.model and run.score() > best.score() - margin
    )
    return [best, next(close, None) or best.fork()]


def _finalists(runs: Sequence[Run]) -> list[Run]:
    """The best pair and its closest rival on other axes. A search of more points ends further
    from its goal, so the margin grows with them."""
    best = max(runs, key=Run.score)
    margin = 12 + 0.15 * best.model.points.n
    rivals = [
        run
        for run in runs
        if run.model is not best.model
        and run.score()
        > best.score() - margin * (1 if best.model.y_axis.log > run.model.y_axis.log else 0.3)
    ]
    return _best_pair(runs, margin) + sorted(rivals, key=Run.score)[-1:]
