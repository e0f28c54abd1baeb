"""How much each chain counts, and the draws that stand for them all.

A chain's score estimates the log posterior mass of the mode that it is in. Chains on one pair of
axes count equally unless their scores plainly differ, and each pair of axes counts by its chains'
mean score. Scores are rough, so their differences are halved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.adaptive.collect_draws import curves_of, tallied
from curvewise.models.adaptive.convergence import Convergence
from curvewise.models.adaptive.mcmc.state import Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.run import ChainRun
from curvewise.models.adaptive.watching import Watched, models_of, watched

_CHANCE, _TEMPERATURE = 4.0, 2.0  # in nats: how far scores differ within a mode; their divisor
_NEGLIGIBLE = 0.03  # of the heaviest chain's weight
_FEWEST_DRAWS, _MOST_DRAWS, _WORTH_MORE = 200, 400, 500  # the last is an effective number


@dataclass(frozen=True)
class Pool:
    runs: list[ChainRun]
    weights: Array

    @classmethod
    def of(cls, runs: Sequence[ChainRun]) -> Self:
        scores = np.nan_to_num([run.score() for run in runs], neginf=-1e300)
        weights, masses = np.zeros(len(runs)), np.zeros(len(runs))
        for model in models_of(runs):
            own = np.array([run.model is model for run in runs])
            behind = np.minimum(scores[own] - scores[own].max() + _CHANCE, 0)
            weights[own] = scipy.special.softmax(behind / _TEMPERATURE)
            masses[own] = weights[own] @ scores[own]
        weights *= np.exp((masses - masses.max()) / _TEMPERATURE)
        counted = np.flatnonzero(weights > _NEGLIGIBLE * weights.max())
        return cls([runs[j] for j in counted], weights[counted] / weights[counted].sum())

    @cached_property
    def principal(self) -> CandidateModel:
        """The axes that count most."""
        return max(
            models_of(self.runs), key=lambda m: self.weights @ [r.model is m for r in self.runs]
        )

    def chains_on(self, model: CandidateModel) -> list[Chain]:
        return [run.chain for run in self.runs if run.model is model and run.kept]

    def convergence(self) -> Convergence:
        shares = np.array([each.priors.mean() for each in self._watched]) * self.weights
        return Convergence.of([each.likely() for each in self._watched], shares / shares.sum())

    def select(self) -> None:
        """Leaves each chain its share of the draws, by systematic resampling."""
        pairs = zip(self._watched, self.weights, strict=True)
        weights = [weight * each.priors / each.priors.size for each, weight in pairs]
        every = np.concatenate(weights) / sum(map(np.sum, weights))
        total = _MOST_DRAWS if 1 / (every @ every) >= _WORTH_MORE else _FEWEST_DRAWS
        chosen = every.cumsum().searchsorted((np.arange(total) + 0.5) / total)
        starts = np.cumsum([0, *(run.kept for run in self.runs)])
        for run, start, stop in zip(self.runs, starts, starts[1:], strict=False):
            run.keep(chosen[(start <= chosen) & (chosen < stop)] - start)

    @cached_property
    def _watched(self) -> list[Watched]:
        return watched(self.runs, self.principal)
