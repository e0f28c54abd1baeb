"""How much each chain counts, and the draws that stand for them all.

A chain's score estimates the log posterior mass of the mode that it is in. Chains on one pair of
axes count equally unless their scores plainly differ, and each pair of axes counts by its chains'
mean score. Scores are rough, so their differences are halved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.adaptive.convergence import Convergence
from curvewise.models.adaptive.mcmc.state import Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.run import ChainRun
from curvewise.models.adaptive.watching import Watched, models_of, watched

_CHANCE = 2.0  # scores differ within a mode by this times 1 + √terms
_TEMPERATURE = 2.0  # which divides their differences
_NEGLIGIBLE = 0.03  # of the heaviest chain's weight
_DISSENT = 0.1  # enough for the band to span it
_FEWEST_DRAWS, _MOST_DRAWS, _WORTH_MORE = 200, 400, 500  # the last is an effective number


@dataclass(frozen=True)
class Pool:
    runs: list[ChainRun]
    weights: Array
    draws: list[Watched]
    convergence: Convergence
    is_confirmed: bool  # more than one chain found what counts

    @classmethod
    def of(cls, runs: Sequence[ChainRun]) -> Self:
        """A chain that stands alone is compared with the next best, which is given a share if they
        disagree."""
        runs = sorted(runs, key=ChainRun.score, reverse=True)
        weights = _weights(runs)
        counted = np.flatnonzero(weights > _NEGLIGIBLE * weights.max())
        is_confirmed = counted.size > 1
        if not is_confirmed and len(runs) > 1 and runs[1].is_sound():
            counted, weights = np.arange(2), np.ones(2)
        runs, weights = [runs[j] for j in counted], weights[counted]
        draws = watched(runs)
        shares = weights * [each.priors.mean() for each in draws] if is_confirmed else weights
        found = Convergence.of([each.likely() for each in draws], shares / shares.sum())
        if not is_confirmed:
            weights = np.array([1.0, 0.0 if found.is_reached else _DISSENT])[: len(runs)]
        return cls(runs, weights, draws, found, is_confirmed)

    @property
    def principal(self) -> CandidateModel:
        """The axes that have most draws."""
        return max(
            models_of(self.runs), key=lambda m: sum(r.kept for r in self.runs if r.model is m)
        )

    def chains_on(self, model: CandidateModel) -> list[Chain]:
        return [run.chain for run in self.runs if run.model is model and run.kept]

    def select(self) -> None:
        """Leaves each chain its share of the draws, by systematic resampling."""
        pairs = zip(self.draws, self.weights, strict=True)
        weights = [weight * each.priors / each.priors.size for each, weight in pairs]
        every = np.concatenate(weights) / sum(map(np.sum, weights))
        total = _MOST_DRAWS if 1 / (every @ every) >= _WORTH_MORE else _FEWEST_DRAWS
        chosen = every.cumsum().searchsorted((np.arange(total) + 0.5) / total)
        starts = np.cumsum([0, *(run.kept for run in self.runs)])
        for run, start, stop in zip(self.runs, starts, starts[1:], strict=False):
            run.keep(chosen[(start <= chosen) & (chosen < stop)] - start)


def _weights(runs: Sequence[ChainRun]) -> Array:
    scores = np.nan_to_num([run.score() for run in runs], neginf=-1e300)
    weights, masses = np.zeros(len(runs)), np.zeros(len(runs))
    for model in models_of(runs):
        own = np.array([run.model is model for run in runs])
        terms = max(run.chain.status["usual_terms"] for run in runs if run.model is model)
        behind = np.minimum(scores[own] - scores[own].max() + _CHANCE * (1 + terms**0.5), 0)
        weights[own] = scipy.special.softmax(behind / _TEMPERATURE)
        masses[own] = weights[own] @ scores[own]
    return weights * np.exp((masses - masses.max()) / _TEMPERATURE)
