"""One chain, as Python sees it between stretches of sweeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise._base import Array
from curvewise.inference.kernels.state import Chain
from curvewise.inference.sampler.plans import DRAWS
from curvewise.inference.sampler.setup import Model, aim_waves


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    chain: Chain

    @classmethod
    def start(cls, model: Model, correlation: float = 0.0) -> "Run":
        chain = model.new_chain(DRAWS)
        chain.noise.settings["correlation"] = correlation
        return cls(model, chain)

    def score(self) -> float:
        """An estimate of the log posterior mass around the chain's latest states."""
        status = self.chain.status
        return float(status["score"] / status["tallied"]) + self.model.log_weight

    def fork(self) -> "Run":
        """A new chain in the same state."""
        new, old = self.model.new_chain(DRAWS), self.chain
        used = old.basis.order[: old.status["size"]]
        new.basis.values[used] = old.basis.values[used]
        for to, source in zip(_settings(new), _settings(old), strict=True):
            to[...] = source
        for name in ("size", "busy"):
            new.status[name] = old.status[name]
        return Run(self.model, new)

    def aim_waves(self) -> None:
        """Aims new waves at what the terms have left unexplained."""
        basis = self.chain.basis
        used = basis.order[: self.chain.status["size"]]
        terms = (basis.terms["weight"][used, None] * basis.values[used]).sum(axis=0)
        aim_waves(self.chain, self.model.points.v - terms)

    def forget(self) -> None:
        status, history = self.chain.status, self.chain.history
        status["score"] = status["tallied"] = status["kept"] = 0
        history.curve[:] = history.log_sd[:] = history.outlying[:] = 0

    def moments(self) -> tuple[Array, Array]:
        """The mean and variance of the curve at each point, over the tallied sweeps."""
        mean, square = self.chain.history.curve / self.chain.status["tallied"]
        return mean, np.maximum(square - mean**2, 0)


def _settings(chain: Chain) -> tuple[np.ndarray, ...]:
    basis = chain.basis
    return basis.terms, basis.order, basis.counts, chain.background.settings, *chain.noise, *chain.guide


def disagreement(runs: Sequence[Run]) -> float:
    """The rms distance between two chains' curves, in units of the sd within a chain."""
    (first, one), (second, other) = (run.moments() for run in runs)
    return float(np.sqrt(np.mean((first - second) ** 2 / ((one + other) / 2 + 1e-14))))
