"""One chain, as Python sees it between stretches of sweeps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise._types import Array
from curvewise.models.adaptive.mcmc.state import RARE_OUTLIERS, Chain
from curvewise.models.adaptive.model import Model
from curvewise.models.adaptive.plans import DRAWS
from curvewise.models.adaptive.start import aim_waves, new_chain


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    chain: Chain

    @classmethod
    def start(cls, model: Model) -> "Run":
        chain = new_chain(model, DRAWS)
        aim_waves(chain, model.points.v * (chain.noise.spread == 1))
        return cls(model, chain)

    def score(self) -> float:
        """An estimate of the log posterior mass around the chain's latest states."""
        status, model = self.chain.status, self.model
        score = float(status["score"] / status["tallied"]) + model.log_weight
        # Logs suit proportional noise; with counts they blur the tallest peaks.
        if model.y_axis.log:
            score -= 0.4 * model.points.n * float(self.chain.noise.settings["exponent"][0])
        return score if self.is_sound() else -math.inf

    def is_sound(self) -> bool:
        """False if rounding has thrown a tallied curve far from the data."""
        squares = self.chain.history.curve[1] / self.chain.status["tallied"]
        return bool(squares.max() < 1e4 * (1 + np.square(self.model.points.v).max()))

    def hides_curve_in_noise(self) -> bool:
        """The heights that the noise grows with are learnt from the data and then held. Correlated
        noise in proportion to them can stand in for the curve: the residuals then follow them."""
        chain, n = self.chain, self.model.points.n
        drawn = chain.history.noise[: chain.status["kept"]]
        if not (drawn["correlation"] * drawn["exponent"]).any():
            return False
        residuals, heights = chain.history.residuals[0], chain.noise.height[:n]
        shared = np.mean(residuals * (heights - heights.mean()))
        return bool(abs(shared) > 0.5 * residuals.std() * heights.std())

    def rings(self) -> bool:
        """Many waves and many outliers: harmonics may be standing in for edges that recur."""
        chain = self.chain
        waves = chain.basis.counts[chain.prior.kinds["wave"]].sum()
        return bool(waves >= 4 and chain.noise.settings["log_rate"][0] > math.log(0.02))

    def fork(self) -> "Run":
        """A new chain in the same state."""
        new, old = new_chain(self.model, DRAWS), self.chain
        used = old.basis.order[: old.status["size"]]
        new.basis.values[used] = old.basis.values[used]
        for to, source in zip(_settings(new), _settings(old), strict=True):
            to[...] = source
        for name in ("size", "busy"):
            new.status[name] = old.status[name]
        return Run(self.model, new)

    def with_correlated_noise(self) -> "Run":
        """A fork that puts the short wiggles down to noise. No single move could get there."""
        run = self.fork()
        run.chain.background.settings["order"] = 0
        run.chain.noise.settings["correlation"] = 0.6
        run.chain.noise.settings["log_rate"] = RARE_OUTLIERS
        return run

    def aim_waves(self) -> None:
        """Aims new waves at what the terms have left unexplained."""
        basis = self.chain.basis
        used = basis.order[: self.chain.status["size"]]
        terms = (basis.terms["weight"][used, None] * basis.values[used]).sum(axis=0)
        aim_waves(self.chain, self.model.points.v - terms)

    def forget(self) -> None:
        status, history = self.chain.status, self.chain.history
        status["score"] = status["tallied"] = status["kept"] = 0
        for sums in (history.curve, history.residuals, history.log_excess, history.log_sd):
            sums[:] = 0
        history.outlying[:] = 0

    def thin(self) -> None:
        """Keeps every other draw, to make room for as many again."""
        history, kept = self.chain.history, int(self.chain.status["kept"])
        most = history.sizes.max()
        for table in (
            history.sizes,
            history.terms[:, :most],
            history.smooth,
            history.coefficients,
            history.noise,
            history.biases,
        ):
            table[: kept // 2] = table[1:kept:2]
        self.chain.status["kept"] = kept // 2

    def moments(self) -> tuple[Array, Array]:
        """The mean and variance of the curve at each point, over the tallied sweeps."""
        mean, square = self.chain.history.curve / self.chain.status["tallied"]
        return mean, np.maximum(square - mean**2, 0)


def _settings(chain: Chain) -> tuple[np.ndarray, ...]:
    basis = chain.basis
    return (
        basis.terms,
        basis.order,
        basis.counts,
        chain.background.settings,
        *chain.noise,
        *chain.experiments,
        *chain.guide,
    )


def disagreement(runs: Sequence[Run]) -> float:
    """The rms distance between two chains' curves, in units of the sd within a chain."""
    if not all(run.is_sound() for run in runs):
        return math.inf
    (first, one), (second, other) = (run.moments() for run in runs)
    return float(np.sqrt(np.mean((first - second) ** 2 / ((one + other) / 2 + 1e-14))))
