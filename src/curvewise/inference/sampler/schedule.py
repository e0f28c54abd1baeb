"""Which chains run, for how long, and when they have run enough."""

from collections.abc import Sequence

import numpy as np

from curvewise.inference.sampler import plans
from curvewise.inference.sampler.model import Model
from curvewise.inference.sampler.run import Run, disagreement
from curvewise.inference.sampler.workers import Workers

AGREEMENT = 0.6  # chains this close, in sds, have sampled enough
_THINNINGS = (3, 5)
_HOPELESS = 10.0  # a chain this far behind in log posterior mass is stuck, and is replaced


def sample(models: Sequence[Model], rng: np.random.Generator) -> list[Run]:
    """Two chains on the best of `models`, with their draws."""
    runs = [Run.start(model) for model in models for _ in range(2)]
    with Workers(rng, runs[0]) as workers:
        workers.advance(runs, [plans.TERMS_FIRST, plans.SMOOTH_FIRST] * len(models), "Searching")
        best = max(runs, key=Run.score).model
        forks = [
            run.with_correlated_noise()
            for run in runs
            if run.model is best and best.looks_correlated()
        ]
        if forks:
            workers.advance(forks, [plans.CORRELATED] * len(forks), "Searching")
        runs = _finalists(runs + forks)
        for run in runs:
            run.aim_waves()
        workers.advance(runs, [plans.BURN_IN] * len(runs), "Settling")
        for thinning in _THINNINGS:
            runs = _best_pair(runs, _HOPELESS)
            workers.advance(runs, [plans.sampling(thinning)] * 2, "Sampling")
            if disagreement(runs) < AGREEMENT:
                break
    return runs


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
        run for run in runs if run.model is not best.model and run.score() > best.score() - margin
    ]
    return _best_pair(runs, margin) + sorted(rivals, key=Run.score)[-1:]
