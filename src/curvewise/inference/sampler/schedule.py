"""Which chains run, for how long, and when they have run enough."""

from collections.abc import Sequence

import numpy as np

from curvewise.inference.sampler import plans
from curvewise.inference.sampler.run import Run, disagreement
from curvewise.inference.sampler.setup import G, Model
from curvewise.inference.sampler.workers import Workers

AGREEMENT = G("agree", 0.6)  # chains this close, in sds, have sampled enough
_THINNINGS = G("every", (2, 4))
_HOPELESS = G("m2", 10.0)  # a chain this far behind in log posterior mass is stuck, and is replaced
LOG = []


def _log(runs):
    LOG.append([(int(r.model.x_axis.log), int(r.model.y_axis.log), np.round(r.score()).item(), int(r.chain.status["size"]), int(r.chain.background.settings["order"][0])) for r in runs])


def sample(models: Sequence[Model], rng: np.random.Generator) -> list[Run]:
    """Two chains on the best of `models`, with their draws."""
    starts = [(Run.start(m), plan) for m in models for plan in (plans.TERMS_FIRST, plans.SMOOTH_FIRST)]
    starts += [(Run.start(m, 0.6), plans.CORRELATED) for m in models if m.looks_correlated()]
    runs = [run for run, _ in starts]
    LOG.clear()
    with Workers(rng, runs[0]) as workers:
        workers.advance(runs, [plan for _, plan in starts], "Searching")
        _log(runs)
        for run in (runs := _finalists(runs)):
            run.aim_waves()
        workers.advance(runs, [plans.BURN_IN] * len(runs), "Settling")
        for thinning in _THINNINGS:
            _log(runs)
            runs = _best_pair(runs, _HOPELESS)
            workers.advance(runs, [plans.sampling(thinning)] * 2, "Sampling")
            if disagreement(runs) < AGREEMENT:
                break
        _log(runs)
        LOG.append(round(disagreement(runs), 2))
    return runs


def _best_pair(runs: Sequence[Run], margin: float) -> list[Run]:
    """The best chain, and the next on the same axes if it is within `margin`; else a copy."""
    best, *others = sorted(runs, key=Run.score, reverse=True)
    close = (run for run in others if run.model is best.model and run.score() > best.score() - margin)
    return [best, next(close, None) or best.fork()]


def _finalists(runs: Sequence[Run]) -> list[Run]:
    """The best pair and its closest rival on other axes. A search of more points ends further
    from its goal, so the margin grows with them."""
    best = max(runs, key=Run.score)
    margin = 12 + G("m1", 0.15) * best.model.points.n
    rivals = [run for run in runs if run.model is not best.model and run.score() > best.score() - margin]
    return _best_pair(runs, margin) + sorted(rivals, key=Run.score)[-1:]
