"""Finds the settings of greatest evidence, under priors that keep few points from misleading it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.gp.evidence import SHAPES, Evidence, Points, Settings

BLOCK = 500  # the most points whose joint evidence is worked out
_MOST_BLOCKS = 5
_PER_INPUT = ("slopes", "curves", *SHAPES)
_CHARGE = 0.8  # log evidence, for each width that is fitted
_AMONG_INPUTS = 1.5  # the prior sd of an input's log setting, about the mean of all inputs'

# Each setting's prior centre and sd, and its bounds. For those in _PER_INPUT the prior is on the
# mean over the inputs, and its centre is for one input: it falls as 1/√d.
_PRIORS = {
    "slopes": (-0.5, 1.5, -12, 3),
    "curves": (-2.0, 1.5, -12, 2),
    "gaussian": (0.0, 1.0, -9, 4),
    "matern": (0.5, 1.0, -9, 5),
    "sizes": (-1.3, 1.5, -9, 4),
    "bends": (0.0, 0.6, -12, 12),
    "noise": (-1.0, 2.0, -9.5, 1),
    "growth": (0.0, 0.3, -1.5, 1.5),
    "bias": (-1.5, 1.5, -9, 1),
}


@dataclass(frozen=True)
class Search:
    """Settings on their way to the best. Those that are −inf or named in `fixed` never move."""

    settings: Settings
    fixed: frozenset[str]
    constant: float  # its prior sd
    cost: float = math.inf

    @classmethod
    def start(cls, inputs: int, given: Settings, constant: float) -> Self:
        """From the priors' centres. `given` settings are fixed."""
        sizes = dict.fromkeys((*_PER_INPUT, "bends"), inputs) | {"sizes": len(SHAPES)}
        settings = {name: np.full(sizes.get(name, 1), _centre(name, inputs)) for name in _PRIORS}
        given = {name: np.broadcast_to(given[name], settings[name].shape) for name in given}
        return cls(settings | given, frozenset(given), constant)

    @property
    def rates(self) -> Array:
        """The reciprocal of each input's narrowest width."""
        return np.exp(np.max([self.settings[shape] for shape in SHAPES], axis=0))

    def fitted_count(self) -> float:
        """About how many settings the data have fixed: those drawn away from their priors."""
        count = 0.0
        for name in sorted(self.settings.keys() - self.fixed):
            values = self.settings[name][np.isfinite(self.settings[name])]
            if name in _PER_INPUT and values.size:
                squares = np.square(2 * (values - values.mean()) / _AMONG_INPUTS)
            else:
                squares = np.square(2 * (values - _PRIORS[name][0]) / _PRIORS[name][1])
            count += float((squares / (1 + squares)).sum())
        return count

    def having(self, **settings: Array) -> Self:
        return replace(self, settings=self.settings | settings)

    def without(self, inputs: Indices) -> Self:
        gone = np.isin(np.arange(self.settings["bends"].size), inputs)
        changes = {name: np.where(gone, -np.inf, self.settings[name]) for name in _PER_INPUT}
        return self.having(**changes, bends=np.where(gone, 0, self.settings["bends"]))

    def improved(self, blocks: list[Points], steps: int) -> Self:
        """The blocks are taken to be independent of each other."""
        names = [name for name in self.settings if name not in self.fixed]
        whole = np.concatenate([self.settings[name] for name in names])
        sizes = [self.settings[name].size for name in names]
        free, bounds = np.isfinite(whole), np.repeat([_PRIORS[k][2:] for k in names], sizes, axis=0)

        def unpacked(values: Array) -> Settings:
            filled = whole.copy()
            filled[free] = values
            parts = np.split(filled, np.cumsum(sizes)[:-1])
            return self.settings | dict(zip(names, parts, strict=True))

        def objective(values: Array) -> tuple[float, Array]:
            settings = unpacked(values)
            parts = [_penalty(settings, names), _occam(settings, quoted)]
            for block in blocks:
                evidence = Evidence(settings, self.constant, block)
                parts.append((evidence.cost, evidence.gradient()))
            slope = [sum(each.get(name, 0) for _, each in parts) for name in names]
            return sum(cost for cost, _ in parts), np.hstack(slope)[free]

        history: list[float] = []

        def stop_if_settled(intermediate_result: "scipy.optimize.OptimizeResult") -> None:
            history.append(intermediate_result.fun)
            if len(history) > 4 and history[-5] - history[-1] < 0.2 + 5e-4 * count:
                raise StopIteration

        count = sum(block.v.size for block in blocks)
        quoted = float(np.median(blocks[0].quoted))
        best = scipy.optimize.minimize(
            objective,
            whole[free],
            jac=True,
            method="L-BFGS-B",
            bounds=bounds[free],
            callback=stop_if_settled,
            options={"maxiter": steps, "maxfun": 2 * steps, "maxcor": 30},
        )
        return replace(self, settings=unpacked(best.x), cost=float(best.fun))

    def squared_error(self, blocks: list[Points]) -> float:
        """Of each point's prediction from the rest of its block."""
        fits = (Evidence(self.settings, self.constant, block) for block in blocks)
        return sum(float(np.square(fit.pull / fit.precision().diagonal()).sum()) for fit in fits)

    def pruned(self, blocks: list[Points]) -> Self:
        """Without the inputs that add next to nothing to the evidence."""

        def cost(inputs: Indices) -> float:
            settings = self.without(inputs).settings
            return sum(Evidence(settings, self.constant, block).cost for block in blocks)

        rates = np.max([self.settings[name] for name in _PER_INPUT], axis=0)
        order = rates.argsort()[np.isinf(rates).sum() : -1]
        gone, last, refusals = order[:0], cost(order[:0]), 0
        for each in order:
            if (new := cost(np.append(gone, each))) < last + 1.5:
                gone, last = np.append(gone, each), new
            elif (refusals := refusals + 1) == 3:
                break
        return self.without(gone)

    def blocks(self, points: Points, rng: np.random.Generator) -> list[Points]:
        """Clusters of neighbours, which show the fine structure. If there are too many to use
        them all, a scattered sample shows the broad structure."""
        cells = _cells(points.t * self.rates, np.arange(points.v.size), _size(points.v.size))
        if len(cells) > _MOST_BLOCKS:
            cells = [cells[k] for k in rng.permutation(len(cells))[: _MOST_BLOCKS - 2]]
            cells += np.split(sample(points.v.size, 2 * BLOCK, rng), 2)
        return [points.take(cell) for cell in cells]


def sample(count: int, most: int, rng: np.random.Generator) -> Indices:
    return np.arange(count) if count <= most else rng.choice(count, most, replace=False)


def _size(count: int) -> int:
    """Time goes as the square of a block's size, so they are small while all can be used."""
    return BLOCK if count <= 400 or count > _MOST_BLOCKS * 320 else 320


def _cells(places: Array, rows: Indices, most: int) -> list[Indices]:
    """Splits along the direction of greatest spread, into equal cells of at most `most` rows."""
    count = -(-rows.size // most)
    if count == 1:
        return [rows]
    own = places[rows]
    order = rows[own[:, own.std(axis=0).argmax()].argsort(kind="stable")]
    first, second = np.split(order, [rows.size * (count // 2) // count])
    return _cells(places, first, most) + _cells(places, second, most)


def _centre(name: str, inputs: int) -> float:
    return _PRIORS[name][0] - math.log(inputs) / 2 * (name in _PER_INPUT)


def _occam(settings: Settings, quoted: float) -> tuple[float, Settings]:
    """A radial part that rises above the noise has its widths fitted to the data. Averaging over
    them would cost evidence; uncharged, a few well-chosen widths pass noise off as structure."""
    signal, excess = np.exp(2 * settings["sizes"]), np.exp(2 * settings["noise"])
    noise = excess + quoted**2
    share, charge = signal / (signal + noise), _CHARGE * np.isfinite(settings["gaussian"]).sum()
    slope = 2 * charge * share * (1 - share)
    return float(charge * share.sum()), {"sizes": slope, "noise": -slope.sum() * excess / noise}


def _penalty(settings: Settings, names: list[str]) -> tuple[float, Settings]:
    """Minus the log prior, and its gradient."""
    parts = {name: _one_penalty(name, settings[name]) for name in names}
    return sum(cost for cost, _ in parts.values()), {k: slope for k, (_, slope) in parts.items()}


def _one_penalty(name: str, values: Array) -> tuple[float, Array]:
    used, slope, sd = np.isfinite(values), np.zeros(values.size), _PRIORS[name][1]
    if not used.any():
        return 0.0, slope
    offsets = values[used] - _centre(name, used.sum())
    if name not in _PER_INPUT:  # Student's t with 4 dof
        slope[used] = 5 * offsets / (4 * sd**2 + offsets**2)
        return 2.5 * float(np.log1p((offsets / sd) ** 2 / 4).sum()), slope
    mean = offsets.mean()
    slope[used] = (offsets - mean) / _AMONG_INPUTS**2 + mean / sd**2 / offsets.size
    return float(np.square((offsets - mean) / _AMONG_INPUTS).sum() + (mean / sd) ** 2) / 2, slope
