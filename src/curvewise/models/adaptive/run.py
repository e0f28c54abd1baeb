"""One chain, as Python sees it between stretches of sweeps."""

import math
from dataclasses import dataclass

import numpy as np

from curvewise._types import Indices
from curvewise.models.adaptive.mcmc.state import Chain
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.start import new_chain
from curvewise.models.adaptive.warmup.adaptation import frequency_proposal

DRAWS = 200  # that a chain makes at most; it has room for each twice over
_ASTRAY = 1e4  # the ratio of a curve's mean square to the data's at which rounding has won


@dataclass(frozen=True, eq=False)
class ChainRun:
    model: CandidateModel
    chain: Chain

    @classmethod
    def start(cls, model: CandidateModel) -> "ChainRun":
        chain = new_chain(model, 2 * DRAWS)
        chain.birth_proposal.frequencies[:] = model.first_frequencies
        return cls(model, chain)

    @property
    def kept(self) -> int:
        return int(self.chain.status["kept"])

    @property
    def work(self) -> float:
        """All that it has done, as `mcmc/work.py` counts it."""
        return float(self.chain.status["work"])

    def score(self) -> float:
        """An estimate of the log posterior mass around the chain's latest states."""
        status = self.chain.status
        score = float(status["score"] / status["tallied"]) + self.model.log_weight
        return score if self.is_sound() and not math.isnan(score) else -math.inf

    def is_sound(self) -> bool:
        """False if rounding has thrown a tallied curve far from the data."""
        squares = self.chain.history.curve[1] / self.chain.status["tallied"]
        return bool(squares.max() < _ASTRAY * (1 + np.square(self.model.points.v).max()))

    def allow(self, work: float) -> None:
        """How much more its warm-up may do."""
        self.chain.status["allowance"] = self.work + work

    def fork(self) -> "ChainRun":
        """A new chain in the same state."""
        new, old = new_chain(self.model, 2 * DRAWS), self.chain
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
        proposal = frequency_proposal(
            self.model.points, self.model.prior, self.model.points.v - terms
        )
        self.chain.birth_proposal.frequencies[:] = proposal

    def forget(self) -> None:
        """Discards the draws and the running sums."""
        status, history = self.chain.status, self.chain.history
        status["score"] = status["tallied"] = status["kept"] = 0
        for sums in (history.curve, history.residuals, history.log_excess, history.log_sd):
            sums[:] = 0
        history.outlying[:] = 0

    def keep(self, draws: Indices) -> None:
        """Discards all draws but these."""
        history = self.chain.history
        terms = history.terms[:, : history.sizes.max()]
        curves = (history.sizes, terms, history.smooth, history.coefficients)
        for table in (*curves, history.noise, history.biases):
            table[: draws.size] = table[draws]
        self.chain.status["kept"] = draws.size


def _settings(chain: Chain) -> tuple[np.ndarray, ...]:
    curve = (chain.basis.terms, chain.basis.order, chain.basis.counts, chain.background.settings)
    return (*curve, *chain.noise, *chain.experiments, *chain.birth_proposal)
