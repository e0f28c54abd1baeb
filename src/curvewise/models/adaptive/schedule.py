"""Which chains run, for how long, and when they have run enough.

Every chain makes its own search, so chains are independent. Rounds add chains and lengthen them
until the pooled draws are worth enough, or the work allowed is done.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from curvewise._jit.workers import Workers
from curvewise.data.difference_estimators import looks_correlated
from curvewise.models.adaptive import plans
from curvewise.models.adaptive.mcmc.state import NOW, Records
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.mcmc.work import PER_SECOND
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.pooling import Pool
from curvewise.models.adaptive.prior import RARE_OUTLIERS
from curvewise.models.adaptive.run import DRAWS, ChainRun
from curvewise.models.adaptive.watching import models_of

_ROUNDS = ((4, 100), (8, 100), (8, 200), (16, 200), (16, 400), (32, 400))  # chains; sweeps of each
_ENOUGH_DRAWS, _BAND_ERROR = 45, 0.22  # effective ones; and the error allowed in the band's log

# Work, in nominal seconds. More chains than the first are run only within a total of `_SPARE`; of
# `_SPARE_ALONE` while no other has matched the best; or of `_SPARE_IN_DOUBT` while they disagree.
_SEARCH, _BURN_IN, _TRIAL, _SAMPLING = 1.2, 0.3, 0.1, 0.6
_SPARE, _SPARE_ALONE, _SPARE_IN_DOUBT = 0.5, 0.9, 1.8

_CHAINS_IF_OPEN = 12  # where wiggles may be either curve or correlated noise

_HOPELESS = 12.0  # a chain this far behind in log posterior mass is stuck, and is given up
_REFUTED = 30.0  # after several searches, one this far behind is no longer another reading
_MARGIN, _MARGIN_PER_POINT = 12, 0.1  # the same after the search, which ends further from its goal
_BUILT_OF = 6  # terms of one kind
_CHECKING = 0.15  # the share of the sweeps made by a hopeless chain that is kept as a check
_TRIAL_CORRELATION, _CORRELATED = 0.6, 0.35  # that a fork starts with; that it must keep to count
_QUANTILE_THINNING, _MOST_THINNING = 0.5, 40  # the first is divided by q(1 − q)


def sample(
    models: Sequence[CandidateModel],
    rng: np.random.Generator,
    share: float = 1.0,
    *,
    roughly: bool = False,
) -> Pool:
    """Chains with their draws: for each a search, a burn-in, then MCMC. They may do this `share` of
    the usual work. `roughly` is one round."""
    with Workers(rng, advance) as workers:
        chains, spare = _Chains(workers, share * PER_SECOND), _SPARE
        chains.add([ChainRun.start(model) for model in models for _ in plans.SEARCHES])
        for count, sweeps in _ROUNDS[: 1 if roughly else None]:
            added = chains.affordable(count, sweeps, spare)
            if chains.sweeps and not added and (sweeps == chains.sweeps or added is None):
                continue
            if added:
                chains.add_more(added)
            chains.lengthen(sweeps)
            pool = Pool.of(chains.runs)
            found = pool.convergence
            is_enough = found.effective_draws >= _ENOUGH_DRAWS and found.band_error <= _BAND_ERROR
            is_open = chains.may_be_correlated and chains.started < _CHAINS_IF_OPEN
            if is_enough and pool.is_confirmed and not is_open:
                break
            spare = _SPARE if pool.is_confirmed else _SPARE_ALONE
            spare = spare if found.is_reached and not is_open else _SPARE_IN_DOUBT
    best, *others = sorted(chains.runs, key=ChainRun.score, reverse=True)
    if chains.started >= _ROUNDS[0][0] and others[0].score() < best.score() - _REFUTED:
        pool = Pool.of([best])
    pool.select()
    return pool


def sample_quantile(model: CandidateModel, rng: np.random.Generator) -> list[ChainRun]:
    """Two chains. The further out the quantile, the smaller their steps, so the more they take."""
    runs, q = [ChainRun.start(model), ChainRun.start(model)], model.prior.quantile
    thinning = min(math.ceil(_QUANTILE_THINNING / (q * (1 - q))), _MOST_THINNING)
    with Workers(rng, advance) as workers:
        workers.advance(runs, [plans.quantile(thinning, DRAWS // 2)] * 2, "Sampling the quantile")
    return runs


@dataclass
class _Chains:
    workers: Workers
    unit: float  # of work, in the chains' own count
    runs: list[ChainRun] = field(default_factory=list)  # those that have not been given up
    started: int = 0  # on the axes that are still in the running
    sweeps: int = 0  # that each has sampled
    work: float = 0.0
    warm_up_work: float = 0.0  # of a usual chain
    may_be_correlated: bool = True  # until that has been tried, and has lost
    sweep_work: dict[ChainRun, float] = field(default_factory=dict)

    def affordable(self, count: int, sweeps: int, spare: float) -> int | None:
        """How many chains may be added, towards `count`, with all the work within `spare`. None
        if the present ones cannot even be brought to so many sweeps."""
        usual = np.mean([self.sweep_work[run] for run in self._hopeful()])
        left = spare - self.work - self._work_to(sweeps)
        if left < 0:
            return None
        pairs = min(
            (count - self.started + 1) // 2, left / 2 // (self.warm_up_work + sweeps * usual)
        )
        return 2 * max(int(pairs), 0)

    def add_more(self, count: int) -> None:
        """On the axes that are still in the running. If the best chain is built of one kind of
        term, every other new chain must search without it, to see what else there is."""
        best = max(self.runs, key=ChainRun.score)
        models = models_of(self._hopeful())
        runs = [ChainRun.start(models[j // 2 % len(models)]) for j in range(count)]
        counts = best.chain.basis.counts[1:]
        if counts.max() < _BUILT_OF or best.chain.background.settings[NOW]["order"]:
            return self.add(runs)
        for run in runs[1::2]:
            run.chain.status["tabu"] = 1 + counts.argmax()
        return self.add(runs, [plans.TERMS_FIRST] * 2)

    def add(self, runs: list[ChainRun], searches: Sequence[Records] = plans.SEARCHES) -> None:
        """Brings new chains through their warm-up. They take the two `searches` in turn."""
        before, models = self.work, [run.model for run in runs]
        self._advance(runs, [*searches] * (len(runs) // 2), _SEARCH, "Searching")
        runs = self._trying_correlation(runs) if self.may_be_correlated else runs
        runs = self._within(runs, _MARGIN + _MARGIN_PER_POINT * models[0].points.n)
        for run in runs:
            run.adapt_frequencies()
            run.forget()
        self._advance(runs, [plans.BURN_IN] * len(runs), _BURN_IN, "Settling")
        for run in runs:
            run.forget()
        before_trial = {run: run.work for run in runs}
        self._advance(runs, [plans.TRIAL] * len(runs), _TRIAL, "Settling")
        for run in runs:
            self.sweep_work[run] = (
                (run.work - before_trial[run]) / self.unit / run.chain.status["tallied"]
            )
        self.runs += runs
        self.runs = self._within(self.runs, _HOPELESS)
        self.started += sum(any(model is run.model for run in self.runs) for model in models)
        self.warm_up_work = (self.work - before) / len(models)

    def lengthen(self, sweeps: int) -> None:
        """Samples until each chain has made so many sweeps, or fewer if they are dear."""
        hopeful = self._hopeful()
        draws = DRAWS if len(hopeful) < _ROUNDS[0][0] else DRAWS // 2
        afforded, stretches = min(_SAMPLING / (self._work_to(sweeps) + 1e-9), 1), []
        for run in self.runs:
            if not run.kept:
                run.forget()
            done = self.sweeps if run.kept else 0
            run.keep(
                np.linspace(0, run.kept - 1, min(draws * done // sweeps, run.kept)).astype(np.intp)
            )
            more, share = sweeps - done, afforded * (1.0 if run in hopeful else _CHECKING)
            stretches.append(plans.sampling(more * share, more * draws // sweeps))
        self._advance(self.runs, stretches, math.inf, "Sampling")
        self.runs, self.sweeps = self._within(self.runs, _HOPELESS), sweeps

    def _hopeful(self) -> list[ChainRun]:
        best = max(map(ChainRun.score, self.runs))
        return [run for run in self.runs if run.score() >= best - _HOPELESS]

    def _work_to(self, sweeps: int) -> float:
        """That of bringing every chain to so many sweeps."""
        hopeful = self._hopeful()
        return sum(
            (sweeps - self.sweeps * bool(run.kept))
            * self.sweep_work[run]
            * (1.0 if run in hopeful else _CHECKING)
            for run in self.runs
        )

    def _trying_correlation(self, runs: list[ChainRun]) -> list[ChainRun]:
        """Each chain, or if it does better, a fork that puts the short wiggles down to noise. No
        single move could get there."""
        best = max(runs, key=ChainRun.score).model
        u, v, n = best.points.u, best.points.v, best.points.n
        self.may_be_correlated = best.prior.correlation_odds > -math.inf and looks_correlated(
            u[:n], v[:n]
        )
        if not self.may_be_correlated:
            return runs
        forks = {run: run.fork() for run in runs if run.model is best}
        for fork in forks.values():
            fork.chain.background.settings["order"] = fork.chain.noise.settings["exponent"] = 0
            fork.chain.noise.settings["correlation"] = min(
                _TRIAL_CORRELATION, best.prior.most_correlation
            )
            fork.chain.noise.settings["log_outlier_rate"] = RARE_OUTLIERS
        self._advance([*forks.values()], [plans.CORRELATED] * len(forks), _BURN_IN, "Searching")
        least = max(map(ChainRun.score, runs)) - _HOPELESS
        self.may_be_correlated = any(
            fork.score() > least and fork.chain.noise.settings[NOW]["correlation"] > _CORRELATED
            for fork in forks.values()
        )
        return [max(run, forks.get(run, run), key=ChainRun.score) for run in runs]

    def _within(self, runs: list[ChainRun], margin: float) -> list[ChainRun]:
        """Those close to the best chain so far. The next best is kept too, as a check on it."""
        *_, second, best = sorted(run.score() for run in {*self.runs, *runs})
        return [run for run in runs if run.score() >= min(best - margin, second)]

    def _advance(
        self, runs: list[ChainRun], stretches: Sequence[Records], work: float, stage: str
    ) -> None:
        """The warm-up steps of all these chains together may do so much `work`."""
        if not runs:
            return
        before = sum(run.work for run in runs)
        for run in runs:
            run.allow(self.unit * work / len(runs))
        self.workers.advance(runs, stretches, stage)
        self.work += (sum(run.work for run in runs) - before) / self.unit
