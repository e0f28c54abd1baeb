"""One chain, as Python sees it between stretches of sweeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise.models.adaptive.mcmc.state import NOW, Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.patches import EXPONENT_HANDICAP
from curvewise.models.adaptive.start import new_chain
from curvewise.models.adaptive.warmup.adaptation import adapt_frequencies

DRAWS = 100  # kept from each chain
_ASTRAY = 1e4  # the ratio of a curve's mean square to the data's at which rounding has won


@dataclass(frozen=True, eq=False)
class ChainRun:
    model: CandidateModel
    chain: Chain

    @classmethod
    def start(cls, model: CandidateModel) -> "ChainRun":
        chain = new_chain(model, DRAWS)
        adapt_frequencies(chain, model.points.v * (chain.noise.latent_sd == 1))
        return cls(model, chain)

    def score(self) -> float:
        """An estimate of the log posterior mass around the chain's latest states."""
        status, model = self.chain.status, self.model
        score = float(status["score"] / status["tallied"]) + model.log_weight
        if model.y_axis.log:
            exponent = float(self.chain.noise.settings[NOW]["exponent"])
            score -= EXPONENT_HANDICAP * model.points.n * exponent
        return score if self.is_sound() else -math.inf

    def is_sound(self) -> bool:
        """False if rounding has thrown a tallied curve far from the data."""
        squares = self.chain.history.curve[1] / self.chain.status["tallied"]
        return bool(squares.max() < _ASTRAY * (1 + np.square(self.model.points.v).max()))

    def fork(self) -> "ChainRun":
        """A new chain in the same state."""
        new, old = new_chain(self.model, DRAWS), self.chain
        used = old.basis.order[: old.status["size"]]
        new.basis.values[used] = old.basis.values[used]
        for to, source in zip(_settings(new), _settings(old), strict=True):
            to[...] = source
        for name in ("size", "usual_terms"):
            new.status[name] = old.status[name]
        return ChainRun(self.model, new)

    def adapt_frequencies(self) -> None:
        """Aims new waves at what the terms have left unexplained."""
        basis = self.chain.basis
        used = basis.order[: self.chain.status["size"]]
        terms = (basis.terms["weight"][used, None] * basis.values[used]).sum(axis=0)
        adapt_frequencies(self.chain, self.model.points.v - terms)

    def forget(self) -> None:
        """Discards the draws and the running sums."""
        status, history = self.chain.status, self.chain.history
        status["score"] = status["tallied"] = status["kept"] = 0
        for sums in (history.curve, history.residuals, history.log_excess, history.log_sd):
            sums[:] = 0
        history.outlying[:] = 0

    def thin(self) -> None:
        """Keeps every other draw, to make room for as many again."""
        history, kept = self.chain.history, int(self.chain.status["kept"])
        terms = history.terms[:, : history.sizes.max()]
        curves = (history.sizes, terms, history.smooth, history.coefficients)
        for table in (*curves, history.noise, history.biases):
            table[: kept // 2] = table[1:kept:2]
        self.chain.status["kept"] = kept // 2


def _settings(chain: Chain) -> tuple[np.ndarray, ...]:
    curve = (chain.basis.terms, chain.basis.order, chain.basis.counts, chain.background.settings)
    return (*curve, *chain.noise, *chain.experiments, *chain.birth_proposal)


def disagreement(runs: Sequence[ChainRun]) -> float:
    """The rms distance between two chains' mean curves, in units of the sd within a chain."""
    if not all(run.is_sound() for run in runs):
        return math.inf
    moments = [run.chain.history.curve / run.chain.status["tallied"] for run in runs]
    means, squares = np.stack(moments, axis=1)
    within = np.maximum(squares - means**2, 0).mean(axis=0)
    return float(np.sqrt(np.mean((means[0] - means[1]) ** 2 / (within + 1e-14))))
