"""The steps from scaled points to a prior that suits them."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from curvewise._types import Array, Indices
from curvewise.models.gp.basis import Basis
from curvewise.models.gp.checking import calibration, outliers
from curvewise.models.gp.conditioning import Sites, independent
from curvewise.models.gp.evidence import Evidence, Points, excess_of, prior_of
from curvewise.models.gp.kernels import bent
from curvewise.models.gp.learning import BLOCK, Search, sample
from curvewise.models.linear.algebra import Solution
from curvewise.models.linear.regression import Observations
from curvewise.posterior.noise import EvenSd, NoiseModel, height

_LOOK = 150  # points, for rough settings
_FEW = 5000  # points, which can be screened again and again
_MOST_CENTRES = 2000
_WORK = 5e10  # points × centres², at most
_WELL_PREDICTED = -1.2  # the cost of a point that is predicted to a fifth of the sd of y
_IGNORED = 1e6  # the sd given to an outlier


@dataclass(frozen=True)
class Attempt:
    """The points, the search for their settings, and the places of those set aside."""

    points: Points
    search: Search
    aside: Indices

    @classmethod
    def of(cls, t: Array, seen: Observations, search: Search) -> Self:
        """Rounding keeps the last bits, which depend on the units, from steering the search."""
        quoted = 0 * seen.v if seen.quoted is None else seen.quoted
        points = Points(t.round(8), seen.v.round(8), quoted, seen.labels, 0 * seen.v)
        return cls(points, search, np.zeros(0, np.intp))

    @property
    def kept(self) -> Indices:
        return np.delete(np.arange(self.points.v.size), self.aside)

    @property
    def places(self) -> Array:
        return bent(self.points.t, self.search.settings["bends"])[0]

    @property
    def sds(self) -> Array:
        """Of each point's error, its experiment's included."""
        own = np.hypot(self.points.quoted, excess_of(self.search.settings, self.points))
        return np.hypot(own, np.exp(self.search.settings["bias"]))

    @property
    def most_centres(self) -> int:
        return min(max(int(math.sqrt(_WORK / self.points.v.size)), 300), _MOST_CENTRES)

    def sites(self, rows: Indices | slice = slice(None)) -> Sites:
        sds = self.sds
        sds[self.aside] = _IGNORED
        return Sites(self.places[rows], independent(sds[rows]))

    def basis(self, most: int, rng: np.random.Generator, *, exactly: bool = False) -> Basis:
        """Centres are added until what they leave out is far below the noise."""
        kept, settings = self.kept, self.search.settings
        noise = np.hypot(self.points.quoted, excess_of(settings, self.points))
        tolerance = 0.0 if exactly else min(0.02, 30 / kept.size) * np.quantile(noise, 0.1) ** 2
        candidates = self.places[kept[sample(kept.size, min(max(3 * most, 1000), 3000), rng)]]
        prior = prior_of(settings, self.search.constant)
        return Basis.among(prior, candidates, most, float(tolerance))

    def left_out(self, basis: Basis, solution: Solution, rows: Indices) -> tuple[Array, Array]:
        """For these points: the leave-one-out residuals, and their sds."""
        misses, doubts = self.sites(rows).leave_one_out(basis, solution, self.points.v[rows])
        return misses, np.sqrt(doubts + self.sds[rows] ** 2)

    def noise(
        self, basis: Basis, solution: Solution, widening: float, rng: np.random.Generator
    ) -> NoiseModel:
        """With intervals fitted to the leave-one-out residuals. Those flatter the fit, whose
        settings saw every point, the more so as they owe less to the noise."""
        rows, settings = sample(self.points.v.size, 4000, rng), self.search.settings
        misses, sds = self.left_out(basis, solution, rows)
        scale, tails = calibration(misses / sds)
        stretch = scale * widening ** float(1 - np.median(self.sds[rows] / sds) ** 2)
        sd, growth = math.exp(settings["noise"][0]), float(settings["growth"][0])
        return NoiseModel(EvenSd(sd, growth), stretch=stretch, dof=tails)

    def screened(self, rng: np.random.Generator, limit: float = 6.0) -> Self:
        """Predicts each point from the others, to set gross outliers aside and to learn the level
        that its noise may grow with. A point set aside before may come back."""
        v, basis = self.points.v, self.basis(min(self.most_centres // 3, 300), rng)
        misses, sds = self.left_out(basis, self.sites().solve(basis, v), np.arange(v.size))
        points = replace(self.points, heights=height(v - misses).round(6))
        places = self.places * self.search.rates
        return replace(
            self, points=points, aside=outliers(misses / sds, points.heights, places, limit)
        )

    def suspects(self, rows: Indices, rng: np.random.Generator) -> Indices:
        """Those of `rows` that stand out from a stiff surface. They are kept from the first
        search, which could otherwise narrow the widths until it passed through them."""
        part = replace(self, points=self.points.take(rows), aside=rows[:0])
        part = part.screened(rng, 4.0)
        return rows[(part.screened(rng, 4.0) if part.aside.size else part).aside]

    def cleaned(self, rng: np.random.Generator) -> Self:
        """Outliers inflate the noise and so hide lesser ones, which takes a few rounds to undo."""
        for lap in range(4 if self.points.v.size <= _FEW else 2):
            before, self = self.aside, self.screened(rng)
            if np.setxor1d(before, self.aside).size <= (self.points.v.size // 100) * (lap > 0):
                break
            self = self.glanced(self.sample(rng), 15)
        return self

    def sample(self, rng: np.random.Generator, looks: int = 1) -> Indices:
        inputs = np.count_nonzero(self.search.rates)
        return sample(self.points.v.size, looks * max(_LOOK, 15 * int(inputs)), rng)

    def glanced(self, rows: Indices, steps: int) -> Self:
        """With settings improved on a sample of the points."""
        block = self.points.take(np.setdiff1d(rows, self.aside))
        return replace(self, search=self.search.improved([block], steps))

    def rescued(self, start: Search, rng: np.random.Generator) -> Self:
        """A small sample takes fine structure for noise, and the search does not come back from
        there. So a second one begins from Gaussians as narrow as the points allow."""
        kept, used = self.kept, start.rates > 0
        block = self.points.take(kept[sample(kept.size, BLOCK, rng)])
        cost = Evidence(self.search.settings, start.constant, block).cost
        if cost / block.v.size < _WELL_PREDICTED or "gaussian" in start.fixed:
            return self
        if cost / block.v.size < _WELL_PREDICTED / 4:
            block = block.take(sample(block.v.size, BLOCK // 2, rng))
        rate = min(0.9 * block.v.size ** (1 / used.sum()), 10)
        narrow = start.having(
            gaussian=np.where(used, math.log(rate), -np.inf),
            sizes=np.minimum(start.settings["sizes"], -1) + np.array([0.7, 0]),
            noise=start.settings["noise"] - 0.3,
        )
        old, new = self.search.improved([block], 6), narrow.improved([block], 20)
        return replace(self, search=new if new.cost < old.cost - 2 else old)

    def refined(self, rng: np.random.Generator, *, prune: bool, grow: bool) -> Self:
        """With the final settings. `grow` lets the noise follow the level, unless that predicts
        worse: it can write a lone peak off as a patch of large noise."""
        blocks = self.search.blocks(self.points.take(self.kept), rng)
        start = self.search
        search = replace(start, fixed=start.fixed - {"growth"}) if grow else start
        search = search.improved(blocks, 50)
        steep = abs(search.settings["growth"][0]) > 0.5
        if steep and search.squared_error(blocks) > 1.2 * start.squared_error(blocks):
            search = start.improved(blocks, 50)
        better = replace(self, search=search.pruned(blocks) if prune else search)
        return better.screened(rng) if self.aside.size and self.points.v.size <= _FEW else better
