"""Long formulas: stepwise regression on products of fixed lines, kinks and Gaussians."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.formula.least_squares import Frame
from curvewise.formula.several import catalogue
from curvewise.formula.several.products import Product, Variable
from curvewise.formula.sums import Sum

MOST_TERMS = 3000
_RADIAL = (0.7, 0.35, 0.18)  # widths, as multiples of the model's
_PARENTS, _SHORTLIST = 100, 200
_SIZE = 0.05  # of the surface's spread: a term much larger than this is charged for
_NOVEL, _RIDGE = 1e-9, 1e-13  # of a column's squared length

Key = tuple[int, ...]  # a term, as the places of its parts in `Stepwise.parts`


class Stepwise:
    """Least squares at all of a target's points, with more weight on those that stay far off.

    `rms` and `largest` are the distances aimed at, in tolerances.
    """

    def __init__(
        self, frame: Frame, variables: Sequence[Variable], widths: Array, start: Sequence[Product]
    ) -> None:
        given = [factor for term in start for factor in term.factors]
        offered = [factor for v in variables for factor in catalogue.along(v, frame.target.x)]
        places = {factor: j for j, factor in enumerate(dict.fromkeys(given + offered))}
        self.parts = [Product((factor,)) for factor in places]  # radial ones are added later
        self.costs = np.array([part.cost - 1 for part in self.parts], dtype=int)
        keys = [tuple(sorted(places[factor] for factor in term.factors)) for term in start]
        self.keys = list(dict.fromkeys([(), *keys]))
        self.exempt = {*self.keys, *((j,) for j in np.flatnonzero(self.costs == 0).tolist())}
        self.sizes = [np.abs(part(frame.target.x)).max() + 1e-300 for part in self.parts]
        self.variables, self.widths = variables, widths
        self.rng, self.emphasis = np.random.default_rng(0), np.zeros(0)
        self.use(frame)

    def use(self, frame: Frame) -> None:
        """Works at this frame's points from now on. They begin with those used so far."""
        self.target = target = frame.target
        self.log_y = frame.log_y
        self.scale = (target.curve if frame.log_y else 1) / target.sd / target.tolerance
        self.goal = self.scale * (np.log(target.curve) if frame.log_y else target.curve)
        self.ridge = 1 / (_SIZE * np.std(self.goal / self.scale) + np.median(1 / self.scale)) ** 2
        self.table = self._table(target.x, set(range(self.costs.size)).union(*self.keys))
        rough = np.array([self.table[j] for j in range(self.costs.size)], dtype=np.float32)
        self.rough = np.where(np.abs(rough) > 1e-4, rough, 0).reshape(-1, target.sd.size)
        self.emphasis = np.r_[self.emphasis, np.ones(target.sd.size - self.emphasis.size)]
        self.columns = self._columns(self.keys)
        self._solve()

    @property
    def total(self) -> Sum:
        terms = tuple(Product(sum((self.parts[j].factors for j in k), ())) for k in self.keys)
        weights = self.weights / [math.prod(self.sizes[j] for j in key) for key in self.keys]
        return Sum(terms, weights, float(np.mean(self.residuals**2)), *np.zeros((3, 0)))

    def __call__(self, x: Array) -> Array:
        """The total's values, with each part worked out once."""
        table = self._table(x, set().union(*self.keys))
        terms = zip(self.weights, self.keys, strict=True)
        values = sum(math.prod((table[j] for j in key), start=weight) for weight, key in terms)
        return (np.exp(values) if self.log_y else values) + np.zeros(len(x))

    def grow(self, rms: float, largest: float, most: int) -> bool:
        """Adds terms until it is this close; False if that takes too many."""
        idle = 0
        while not self._within(self.residuals, rms, largest):
            if self._cost(self.keys).sum() > most or len(self.keys) > MOST_TERMS or idle > 8:
                return False
            near = self._within(self.residuals, rms, np.inf)
            keys = self._best(self._shortlist(), 2 + len(self.keys) // (20 if near else 6))
            if self._within(self.residuals, 1.3 * rms, np.inf):
                self.emphasis *= np.clip(self._distances(self.residuals) / (0.75 * largest), 1, 2)
            self.keys, self.columns = self.keys + keys, np.r_[self.columns, self._columns(keys)]
            idle = 0 if keys else idle + 1
            self._solve()
        return True

    def prune(self, rms: float, largest: float) -> None:
        """Drops the terms that it can spare, the least missed first, until many in a row cannot."""
        inverse = scipy.linalg.cho_solve((self.root, True), np.eye(len(self.keys)))
        weights, residuals = self.weights * self.lengths, self.residuals
        costs, kept = self._cost(self.keys), np.ones(len(self.keys), dtype=bool)
        untried, refusals = kept.copy(), 0
        while refusals < 40 and untried.any() and kept.sum() > 1:
            j = np.where(untried, weights**2 / inverse.diagonal() / costs, np.inf).argmin()
            untried[j], change = False, inverse[j] / inverse[j, j]
            trial = residuals + (weights[j] * change / self.lengths) @ self.columns
            refusals += 1
            if self._within(trial, rms, largest):
                weights, residuals = weights - weights[j] * change, trial
                inverse, kept[j], refusals = inverse - np.outer(inverse[j], change), False, 0
        self.keys = [key for key, keep in zip(self.keys, kept, strict=True) if keep]
        self.columns = self.columns[kept]
        self._solve()

    def _distances(self, residuals: Array) -> Array:
        return np.abs(self.scale * np.expm1(-residuals / self.scale) if self.log_y else residuals)

    def _within(self, residuals: Array, rms: float, largest: float) -> bool:
        squares = np.square(self._distances(residuals))
        worst = max(squares[group].mean() for group in self.target.groups)
        return bool(worst <= rms**2 and squares.max() <= largest**2)

    def _table(self, x: Array, places: set[int]) -> dict[int, Array]:
        x = np.asfortranarray(x)
        return {j: self.parts[j](x) / self.sizes[j] for j in places}

    def _ridges(self, keys: Sequence[Key]) -> Array:
        """These deter a term that is large only where no point sees it. A radial one is
        centred on a point, and so is charged little."""
        radial = np.array([len(key) == 1 and key[0] >= self.costs.size for key in keys])
        charged = np.array([key not in self.exempt for key in keys])
        return self.ridge * charged * np.where(radial, 0.01, 1)

    def _cost(self, keys: Sequence[Key]) -> Array:
        return np.array([1.0 + sum(self.parts[j].cost - 1 for j in key) for key in keys])

    def _columns(self, keys: Sequence[Key]) -> Array:
        columns = np.tile(self.scale, (len(keys), 1))
        for column, key in zip(columns, keys, strict=True):
            for j in key:
                column *= self.table[j]
        return np.where(np.abs(columns) > 1e-30 * self.scale, columns, 0.0)  # underflow is slow

    def _solve(self) -> None:
        self.design = design = self.columns * self.emphasis
        ridges = self._ridges(self.keys)
        gram = design @ design.T + np.diag(ridges)
        self.lengths = lengths = np.sqrt(gram.diagonal()) + 1e-300
        gram = gram / np.outer(lengths, lengths) + _RIDGE * len(gram) * np.eye(len(gram))
        self.root = scipy.linalg.cholesky(gram, lower=True)
        self.weights, self.residuals = np.zeros(len(gram)), self.goal
        for _ in range(2):  # the second pass restores the digits that normal equations lose
            pull = (design @ (self.residuals * self.emphasis) - ridges * self.weights) / lengths
            self.weights = self.weights + scipy.linalg.cho_solve((self.root, True), pull) / lengths
            self.residuals = self.goal - self.weights @ self.columns

    def _shortlist(self) -> list[Key]:
        """Terms, or terms less a factor, times the factors that best match the residuals; and
        radial functions at the worst points."""
        lesser = [key[:j] + key[j + 1 :] for key in self.keys for j in range(len(key))]
        known = list(dict.fromkeys(self.keys + lesser))
        parents = [(), *(known[j] for j in self.rng.permutation(len(known))[:_PARENTS])]
        columns = self._columns(parents) * self.emphasis
        columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
        rough = np.where(np.abs(columns) > 1e-6, columns, 0).astype(np.float32)
        residuals = self.residuals * self.emphasis
        residuals = (residuals / np.abs(residuals).max()).astype(np.float32)
        means = np.square(rough) @ self.rough.T
        along = (rough * residuals) @ self.rough.T - means * (rough @ residuals)[:, None]
        spreads = np.square(rough) @ np.square(self.rough).T - np.square(means)
        rates = along**2 / (np.abs(spreads) + 1e-6) / (self._cost(parents)[:, None] + self.costs)
        rates *= rates >= np.sort(rates, axis=1)[:, -6:][:, :1]  # a few for each parent
        best = np.unravel_index(np.argsort(-rates, axis=None)[:_SHORTLIST], rates.shape)
        keys = [tuple(sorted((*parents[p], int(j)))) for p, j in zip(*best, strict=True)]
        return sorted({*keys, *self.exempt, *parents[:20], *self._radial()} - {*self.keys})

    def _radial(self) -> Iterator[Key]:
        used = set(range(self.costs.size)).union(*self.keys)
        self.table = {j: self.table[j] for j in used}
        odds = np.square(self.residuals * self.emphasis) * self.rng.random(self.emphasis.size)
        centres = self.target.x[np.argsort(odds)[-10 - len(self.keys) // 12 :]]
        for multiple in _RADIAL:
            widths = multiple * self.widths
            for part, values in catalogue.radial(self.variables, widths, centres, self.target.x):
                self.table[len(self.parts)] = values
                yield (len(self.parts),)
                self.parts.append(part)
                self.sizes.append(1.0)

    def _best(self, keys: list[Key], count: int) -> list[Key]:
        """Orthogonal least squares: each in turn does most for each number that it costs."""
        columns = self._columns(keys) * self.emphasis
        shared = self.design @ columns.T / self.lengths[:, None]
        shared = scipy.linalg.solve_triangular(self.root, shared, lower=True)
        gram = columns @ columns.T + np.diag(self._ridges(keys))
        gram, least = gram - shared.T @ shared, _NOVEL * gram.diagonal()
        pull = columns @ (self.residuals * self.emphasis)
        costs, chosen = np.sqrt(self._cost(keys)), []
        for _ in range(min(count, len(keys))):
            rates = np.where(gram.diagonal() > least, pull**2 / gram.diagonal() / costs, 0)
            if not rates[j := int(rates.argmax())] > 0:
                break
            chosen.append(keys[j])
            change = gram[j] / gram[j, j]
            gram, pull = gram - np.outer(gram[j], change), pull - pull[j] * change
        return chosen
