"""The steps from scaled points to hyperparameters that suit them."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from curvewise._types import Array, Indices
from curvewise.data.axes import Axis
from curvewise.models.gp.checking import matching_t, outliers
from curvewise.models.gp.evidence import Evidence, ScaledPoints, loo_error, optimised, pruned
from curvewise.models.gp.inducing import InducingBasis, TrainingSet
from curvewise.models.gp.kernels import SumKernel, input_warp
from curvewise.models.gp.prior import Hyperparameters
from curvewise.models.gp.quadratic import QuadraticKernel
from curvewise.models.linear.algebra import Solution
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.regression import Observations
from curvewise.posterior.noise import EvenSd, NoiseModel, height

# Numbers of points
_SUBSET, _SUBSET_AN_INPUT = 150, 15  # that give rough hyperparameters: at least, and per input
_BLOCK, _MOST_BLOCKS = 500, 5  # whose joint evidence is worked out
_ONE_BLOCK, _SMALL_BLOCK = 400, 320  # more than the first are cut into blocks of the second
_FEW = 5000  # that can be screened again and again
_MOST_CALIBRATED = 4000  # that the prediction interval is fitted to
PARABOLA = 3  # through which one passes, whatever the truth
# Inducing points
_CENTRES = (300, 2000)  # bounds on how many are allowed
_WORK = 5e10  # points × centres², at most
_CANDIDATES, _CANDIDATES_EACH = (1000, 3000), 3  # the points that they are chosen among
_REMAINDER, _TOTAL_REMAINDER = 0.02, 30  # at one point and at all, in a quiet point's variances
_QUIET = 0.1  # that point's quantile
_FLOOR = 1e-10  # the least remainder sought, as a share of the variance
_FLAT_FLOOR = 3e-12  # for a quadratic, where nearly all of that variance is the constant's
# Outliers
_SCREEN_CENTRES = 300  # at most, or a third of those allowed
_SUSPECT, _OUTLIER = 4.0, 6.0  # robust sds
_ROUNDS, _SETTLED = 4, 100  # of screening, until only one point in so many changes sides
_IGNORED = 1e6  # the sd given to an outlier
# The restart
_WELL_PREDICTED, _FAIRLY = -1.2, -0.3  # a point's cost, if predicted to a fifth or half of y's sd
_NARROW, _NARROWEST = 0.9, 10  # it starts at 1 / length scale = min(0.9·n^(1/d), 10)
_AMPLITUDE_CHANGES, _NOISE_CHANGE = np.array([0.7, 0]), -0.3  # to their first logs
_RESTART_GAIN = 2  # the log evidence by which it must win
# The final search
_FINAL_STEPS = 50
_STEEP, _WORSE = 0.5, 1.2  # noise that grows faster may predict only so much worse than even noise


@dataclass(frozen=True)
class Training:
    """The points, their hyperparameters so far, and the indices of the outliers set aside."""

    points: ScaledPoints
    theta: Hyperparameters
    aside: Indices = field(default_factory=lambda: np.zeros(0, np.intp))

    @classmethod
    def of(cls, t: Array, seen: Observations, theta: Hyperparameters) -> Self:
        """Rounding keeps the last bits, which depend on the units, from steering the search."""
        t, v = t.round(8), seen.v.round(8)
        return cls(ScaledPoints(t, v, seen.quoted_or_zero, seen.labels, 0 * v), theta)

    @property
    def count(self) -> int:
        return self.points.v.size

    @property
    def kept(self) -> Indices:
        return np.delete(np.arange(self.count), self.aside)

    @property
    def w(self) -> Array:
        return input_warp(self.points.t, self.theta["warps"])[0]

    @property
    def kernel(self) -> SumKernel:
        """The posterior's, in which radial functions stand for any quadratic."""
        kernel, quadratic = SumKernel.of(self.theta), QuadraticKernel.of(self.theta)
        return replace(kernel, ard=kernel.ard + quadratic.flat_limit()) if quadratic else kernel

    @property
    def levels(self) -> Indices:
        """How many values each input takes."""
        return np.array([np.unique(column).size for column in self.points.t.T])

    @property
    def noise_sds(self) -> Array:
        return np.hypot(self.points.quoted, self.theta.excess_sd(self.points.heights))

    @property
    def sds(self) -> Array:
        """Of each point's whole error, its group's bias included."""
        return np.hypot(self.noise_sds, np.exp(self.theta["bias"]))

    @property
    def most_centres(self) -> int:
        return int(np.clip(math.sqrt(_WORK / self.count), *_CENTRES))

    def log_evidence(self, y_axis: Axis, rows: Indices) -> float:
        """The log density of y at these rows, in its own units."""
        points, constant = self.points.take(rows), rows.size * math.log(2 * math.pi) / 2
        return y_axis.log_jacobian(points.v) - Evidence(self.theta, points).cost - constant

    def training_set(self, rows: Indices | slice = slice(None)) -> TrainingSet:
        sds = self.sds
        sds[self.aside] = _IGNORED
        return TrainingSet(self.w[rows], Whitening.independent(sds[rows]))

    def basis(self, most: int, rng: Generator, *, exactly: bool = False) -> InducingBasis:
        """Inducing points are added until what they leave out is far below the noise."""
        kept, noise = self.kept, float(np.quantile(self.noise_sds, _QUIET))
        tolerance = 0.0 if exactly else min(_REMAINDER, _TOTAL_REMAINDER / kept.size) * noise**2
        rows = kept[sample(kept.size, np.clip(_CANDIDATES_EACH * most, *_CANDIDATES), rng)]
        kernel = self.kernel
        floor = _FLAT_FLOOR if self.theta.quadratic else _FLOOR
        tolerance = max(tolerance, floor * kernel.ard_variance)
        return InducingBasis.among(kernel, self.w[rows], most, tolerance)

    def noise_model(
        self, basis: InducingBasis, solution: Solution, widening: float, rng: Generator
    ) -> NoiseModel:
        """With intervals fitted to the leave-one-out residuals. Those flatter the fit, whose
        hyperparameters saw every point, the more so as they owe less to the noise."""
        rows = sample(self.count, _MOST_CALIBRATED, rng)
        residuals, sds = self._leave_one_out(basis, solution, rows)
        scale, dof = matching_t(residuals / sds)
        stretch = scale * widening ** float(1 - np.median(self.sds[rows] / sds) ** 2)
        sd, growth = math.exp(self.theta["noise"][0]), float(self.theta["growth"][0])
        return NoiseModel(EvenSd(sd, growth), stretch=stretch, dof=dof)

    def subset(self, rng: Generator, times: int = 1) -> Indices:
        inputs = int(np.count_nonzero(self.theta.inverse_lengths))
        return sample(self.count, times * max(_SUBSET, _SUBSET_AN_INPUT * inputs), rng)

    def optimise_on_subset(self, rows: Indices, *, steps: int) -> Self:
        block = self.points.take(np.setdiff1d(rows, self.aside))
        return replace(self, theta=optimised(self.theta, [block], steps))

    def suspects(self, rows: Indices, rng: Generator) -> Indices:
        """Those of `rows` that stand out from a stiff surface. They are kept from the first
        search, which could otherwise shorten the length scales until it passed through them."""
        part = Training(self.points.take(rows), self.theta)._screen(rng, _SUSPECT)
        return rows[(part._screen(rng, _SUSPECT) if part.aside.size else part).aside]

    def reject_outliers(self, rng: Generator) -> Self:
        """Outliers inflate the noise and so hide lesser ones, which takes a few rounds to undo."""
        for lap in range(_ROUNDS if self.count <= _FEW else _ROUNDS // 2):
            before, self = self.aside, self._screen(rng)
            if np.setxor1d(before, self.aside).size <= (self.count // _SETTLED) * (lap > 0):
                break
            self = self.optimise_on_subset(self.subset(rng), steps=15)
        return self

    def restart(self, start: Hyperparameters, rng: Generator) -> Self:
        """A small subset takes fine structure for noise, and the search does not come back from
        there. So a second one begins from length scales as short as the points allow."""
        kept, used = self.kept, start.inverse_lengths > 0
        block = self.points.take(kept[sample(kept.size, _BLOCK, rng)])
        cost = Evidence(self.theta, block).cost / block.v.size
        if cost < _WELL_PREDICTED or "gaussian" in start.fixed:
            return self
        if cost < _FAIRLY:
            block = block.take(sample(block.v.size, _BLOCK // 2, rng))
        inverse_length = min(_NARROW * block.v.size ** (1 / used.sum()), _NARROWEST)
        narrow = start.having(
            gaussian=np.where(used, math.log(inverse_length), -np.inf),
            amplitudes=np.minimum(start["amplitudes"], -1) + _AMPLITUDE_CHANGES,
            noise=start["noise"] + _NOISE_CHANGE,
        )
        old, new = optimised(self.theta, [block], steps=6), optimised(narrow, [block], steps=20)
        return replace(self, theta=new if new.cost < old.cost - _RESTART_GAIN else old)

    def optimise(self, rng: Generator, *, prune: bool, grow: bool) -> Self:
        """With the final hyperparameters. `grow` lets the noise follow the level, unless that
        predicts worse: it can write a lone peak off as a patch of large noise."""
        start, blocks = self.theta, self._blocks(rng)
        theta = replace(start, fixed=start.fixed - {"growth"}) if grow else start
        theta = optimised(theta, blocks, _FINAL_STEPS)
        steep = abs(theta["growth"][0]) > _STEEP
        if steep and loo_error(theta, blocks) > _WORSE * loo_error(start, blocks):
            theta = optimised(start, blocks, _FINAL_STEPS)
        return replace(self, theta=pruned(theta, blocks) if prune else theta)

    def review_outliers(self, rng: Generator) -> Self:
        """The final hyperparameters may bring some back."""
        return self._screen(rng) if self.aside.size and self.count <= _FEW else self

    def _screen(self, rng: Generator, limit: float = _OUTLIER) -> Self:
        """Predicts each point from the others, to set gross outliers aside and to learn the level
        that its noise may grow with. A point set aside before may come back."""
        v, basis = self.points.v, self.basis(min(self.most_centres // 3, _SCREEN_CENTRES), rng)
        solution = self.training_set().solve(basis, v)
        residuals, sds = self._leave_one_out(basis, solution, np.arange(v.size))
        heights = height(v - residuals).round(6)
        aside = outliers(residuals / sds, heights, self.w * self.theta.inverse_lengths, limit)
        return replace(self, points=replace(self.points, heights=heights), aside=aside)

    def _leave_one_out(
        self, basis: InducingBasis, solution: Solution, rows: Indices
    ) -> tuple[Array, Array]:
        """For these points: the leave-one-out residuals, and their sds."""
        some = self.training_set(rows)
        residuals, variances = some.leave_one_out(basis, solution, self.points.v[rows])
        return residuals, np.sqrt(variances + self.sds[rows] ** 2)

    def _blocks(self, rng: Generator) -> list[ScaledPoints]:
        """Clusters of neighbours, which show the fine structure. If there are too many to use
        them all, two scattered blocks show the broad structure."""
        points, n = self.points.take(self.kept), self.kept.size
        most = _SMALL_BLOCK if _ONE_BLOCK < n <= _MOST_BLOCKS * _SMALL_BLOCK else _BLOCK
        cells = _kd_cells(points.t * self.theta.inverse_lengths, np.arange(n), most)
        if len(cells) > _MOST_BLOCKS:
            cells = [cells[k] for k in rng.permutation(len(cells))[: _MOST_BLOCKS - 2]]
            cells += np.split(sample(n, 2 * _BLOCK, rng), 2)
        return [points.take(cell) for cell in cells]


def sample(count: int, most: int, rng: Generator) -> Indices:
    return np.arange(count) if count <= most else rng.choice(count, most, replace=False)


def _kd_cells(positions: Array, rows: Indices, most: int) -> list[Indices]:
    """Splits along the direction of greatest spread, into equal cells of at most `most` rows."""
    count = -(-rows.size // most)
    if count == 1:
        return [rows]
    own = positions[rows]
    order = rows[own[:, own.std(axis=0).argmax()].argsort(kind="stable")]
    first, second = np.split(order, [rows.size * (count // 2) // count])
    return _kd_cells(positions, first, most) + _kd_cells(positions, second, most)
