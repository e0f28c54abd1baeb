"""Two chains over knots: a burn-in that settles the weights, then the draws."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curvewise._jit.workers import Workers
from curvewise._types import Array
from curvewise.exceptions import InputError
from curvewise.models.linear.scatter import Residuals, Scatter
from curvewise.models.splines.draws import SplineDraws
from curvewise.models.splines.moves import advance
from curvewise.models.splines.prior import LEAST_PIVOT, LIGHT_POINT, SplineSpace
from curvewise.models.splines.state import PLAN, KnotChain, new_chain

DRAWS = 200  # from each chain
_FIRST_KNOTS, _FEWER = 100, 3  # the most that one chain starts with; the other has 1/this as many
_BURN_IN, _QUANTILE_BURN_IN = 4, 8  # the first 1/this of the iterations
_ROUNDS, _ROUND_DRAWS = 4, 20  # of the burn-in, and the draws from each chain in each
_BEHIND = 10.0  # nats, at which a chain restarts from the other


@dataclass(frozen=True)
class KnotRun:
    chain: KnotChain

    @property
    def places(self) -> Array:
        splines, side = self.chain.splines, self.chain.status["side"]
        return splines.places[side, : splines.counts[side] + 2]

    def start_from(self, places: Array) -> None:
        self.chain.splines.counts[self.chain.status["side"]] = places.size - 2
        self.places[:] = places

    def score(self) -> float:
        evidence = self.chain.splines.scores[self.chain.status["side"]]
        return float(evidence + self.chain.log_prior[self.places.size - 2])


class KnotSampler(Workers):
    """The two chains, on sorted u and standardised v."""

    def __init__(
        self, space: SplineSpace, u: Array, rng: np.random.Generator, iterations: int
    ) -> None:
        self.space, self.u, self.iterations = space, u, iterations
        sites = np.unique(u)
        self._grid = sites if space.by_rank else sites[[0, -1]]
        self._log_prior = space.log_prior(sites.size)
        self._level, self.runs = 0.0, self._new_runs(layers=1)
        many = min(self._log_prior.size - 1, sites.size // (2 * space.repeats), _FIRST_KNOTS)
        for run, count in zip(self.runs, (many, many // _FEWER), strict=True):
            edges = np.quantile(sites, np.linspace(0, 1, count + 2))
            run.start_from(np.interp(edges, self._grid, np.linspace(0, 1, self._grid.size)))
        super().__init__(rng, advance)

    def _new_runs(self, layers: int) -> list[KnotRun]:
        space, u, grid = self.space, self.u, self._grid
        runs = [KnotRun(new_chain(u, layers, grid, self._log_prior, DRAWS)) for _ in range(2)]
        _set(runs, degree=space.degree, repeats=space.repeats, natural=space.natural)
        return runs

    def observe(self, v: Array, weights: Array, *, known: bool) -> None:
        """Normal noise, with precisions that are these weights if `known`, else a multiple."""
        self._level = float(np.average(v, weights=weights))
        for run in self.runs:
            run.chain.v[:] = run.chain.target[:] = v - self._level
            run.chain.weights[:] = weights
        _set(self.runs, known=known, least_pivot=LEAST_PIVOT * np.quantile(weights, LIGHT_POINT))

    def observe_quantile(self, v: Array, quantile: float) -> None:
        """Turns to asymmetric Laplace noise whose information is the present weights."""
        old, self.runs = self.runs, self._new_runs(layers=2)
        for run, before in zip(self.runs, old, strict=True):
            run.start_from(before.places)
            run.chain.weights[:], run.chain.target[:] = before.chain.weights, before.chain.target
            run.chain.v[:] = v - self._level
        kept = {name: old[0].chain.status[name] for name in ("log_g_over_n", "least_pivot")}
        _set(self.runs, known=True, quantile=quantile, **kept)
        self._stretch(self.iterations // _QUANTILE_BURN_IN, 0, "Settling")

    def burn_in(self, v: Array, quoted: Array | None = None) -> Scatter | None:
        """Returns what has to be added to the quoted errors, and weighs the points with it."""
        scatter = None
        for done in range(1, _ROUNDS + 1):
            self._stretch(self.iterations // (_BURN_IN * _ROUNDS), _ROUND_DRAWS, "Settling")
            if quoted is not None and done >= _ROUNDS - 1:
                left = self.residuals(self._draws(_ROUND_DRAWS), v, quoted)
                scatter = Scatter(1.0, np.zeros(1)) if left.are_as_quoted() else left.scatter()
                self.observe(v, scatter.sds(quoted, left.groups) ** -2, known=True)
            worse, better = sorted(self.runs, key=KnotRun.score)
            if done == _ROUNDS and worse.score() < better.score() - _BEHIND:
                worse.start_from(better.places)
        return scatter

    def sample(self) -> SplineDraws:
        self._stretch(self.iterations - self.iterations // _BURN_IN, DRAWS, "Sampling")
        return self._draws(DRAWS)

    def residuals(self, draws: SplineDraws, v: Array, quoted: Array) -> Residuals:
        mean, variance = draws.moments(self.u)
        leverage = variance * self.runs[0].chain.weights[0] / np.mean(draws.scales**2)
        return Residuals(v - mean, np.clip(1 - leverage, 0, 1), quoted, np.zeros(v.size, np.intp))

    def _draws(self, each: int) -> SplineDraws:
        return SplineDraws.of([run.chain.history for run in self.runs], each, self._level)

    def _stretch(self, iterations: int, draws: int, stage: str) -> None:
        self.advance(self.runs, [np.array([(iterations, draws)], PLAN)] * 2, stage)
        if not all(np.isfinite(run.score()) for run in self.runs):
            raise InputError(
                f"The x are too bunched to fix a polynomial of degree {self.space.degree}. "
                "Use a lower degree, or a log axis."
            )


def _set(runs: Sequence[KnotRun], **settings: float) -> None:
    for run in runs:
        for name, value in settings.items():
            run.chain.status[name] = value
