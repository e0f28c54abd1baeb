"""Long formulas: stepwise regression on products of lines, kinks and Gaussians, in the manner of
Friedman's (1991) MARS. Their centres and widths are round, and are not polished."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import exp
from curvewise.formula.atoms import CENTRE, WIDTH, Term
from curvewise.formula.least_squares import Frame, round_to
from curvewise.formula.several.products import Factor, Product, Variable
from curvewise.formula.sums import Sum

_MOST_TERMS = 3000
_KNOTS = np.linspace(0, 1, 13)[1:-1]  # quantiles of each input
_ROWS = {4: 1 / 3, 9: 1 / 8, 21: 1 / 20}  # so many Gaussians, each this share of the range wide
_RADIAL = (0.7, 0.35, 0.18)  # radial terms' widths, as multiples of the model's
_LEVEL = 2  # a Gaussian this many ranges wide is taken as level
_RADIAL_CENTRES, _TERMS_A_CENTRE = 10, 12  # offered at each step: 10 + terms / 12
_PARENTS, _BARE_PARENTS, _PER_PARENT, _SHORTLIST = 100, 20, 6, 200  # candidates at each step
_TERMS_AN_ADDITION, _ONCE_NEAR = 6, 20  # added at each step: 2 + terms / 6, or / 20 near the end
_MOST_IDLE, _MOST_REFUSALS = 8, 40  # failures in a row that end growing, and pruning
_NEARLY, _FAR_OFF = 1.3, 0.75  # shares of the rms and largest aimed at, for reweighting points
_SIZE = 0.05  # of the surface's spread: a term much larger than this is charged for
_RADIAL_RIDGE = 0.01  # the share of that charge that a radial term pays
_NOVEL, _RIDGE = 1e-9, 1e-13  # of a column's squared length

Key = tuple[int, ...]  # a term, as the indices of its parts in `Mars.parts`


class Mars:
    """Least squares at all of a target's points, with more weight on those that stay far off.

    `rms` and `largest` are the distances aimed at, in tolerances.
    """

    def __init__(
        self, frame: Frame, variables: Sequence[Variable], widths: Array, start: Sequence[Product]
    ) -> None:
        given = [factor for term in start for factor in term.factors]
        offered = [factor for v in variables for factor in _factors(v, frame.target.x)]
        indices = {factor: j for j, factor in enumerate(dict.fromkeys(given + offered))}
        self.parts = [Product((factor,)) for factor in indices]  # radial ones are added later
        self.costs = np.array([part.cost - 1 for part in self.parts], dtype=int)
        keys = [tuple(sorted(indices[factor] for factor in term.factors)) for term in start]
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
            if (
                self._cost(self.keys).sum() > most
                or len(self.keys) > _MOST_TERMS
                or idle > _MOST_IDLE
            ):
                return False
            near = self._within(self.residuals, rms, np.inf)
            count = 2 + len(self.keys) // (_ONCE_NEAR if near else _TERMS_AN_ADDITION)
            keys = self._best(self._shortlist(), count)
            if self._within(self.residuals, _NEARLY * rms, np.inf):
                distances = self._distances(self.residuals)
                self.emphasis *= np.clip(distances / (_FAR_OFF * largest), 1, 2)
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
        while refusals < _MOST_REFUSALS and untried.any() and kept.sum() > 1:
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

    def _table(self, x: Array, indices: set[int]) -> dict[int, Array]:
        x = np.asfortranarray(x)
        return {j: self.parts[j](x) / self.sizes[j] for j in indices}

    def _ridges(self, keys: Sequence[Key]) -> Array:
        """Ridge penalties, which deter a term that is large only where no point sees it. A radial
        one is centred on a point, and so is charged little."""
        radial = np.array([len(key) == 1 and key[0] >= self.costs.size for key in keys])
        charged = np.array([key not in self.exempt for key in keys])
        return self.ridge * charged * np.where(radial, _RADIAL_RIDGE, 1)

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
            gradient = (design @ (self.residuals * self.emphasis) - ridges * self.weights) / lengths
            self.weights = (
                self.weights + scipy.linalg.cho_solve((self.root, True), gradient) / lengths
            )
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
        rates *= rates >= np.sort(rates, axis=1)[:, -_PER_PARENT:][:, :1]
        best = np.unravel_index(np.argsort(-rates, axis=None)[:_SHORTLIST], rates.shape)
        keys = [tuple(sorted((*parents[p], int(j)))) for p, j in zip(*best, strict=True)]
        return sorted(
            {*keys, *self.exempt, *parents[:_BARE_PARENTS], *self._radial()} - {*self.keys}
        )

    def _radial(self) -> Iterator[Key]:
        used = set(range(self.costs.size)).union(*self.keys)
        self.table = {j: self.table[j] for j in used}
        odds = np.square(self.residuals * self.emphasis) * self.rng.random(self.emphasis.size)
        count = _RADIAL_CENTRES + len(self.keys) // _TERMS_A_CENTRE
        centres = self.target.x[np.argsort(odds)[-count:]]
        for multiple in _RADIAL:
            widths = multiple * self.widths
            for part, values in _radial_terms(self.variables, widths, centres, self.target.x):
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
        gradient = columns @ (self.residuals * self.emphasis)
        costs, chosen = np.sqrt(self._cost(keys)), []
        for _ in range(min(count, len(keys))):
            rates = np.where(gram.diagonal() > least, gradient**2 / gram.diagonal() / costs, 0)
            if not rates[j := int(rates.argmax())] > 0:
                break
            chosen.append(keys[j])
            change = gram[j] / gram[j, j]
            gram, gradient = gram - np.outer(gram[j], change), gradient - gradient[j] * change
        return chosen


def _factors(v: Variable, x: Array) -> Iterator[Factor]:
    """A line, kinks where these points are, and rows of Gaussians."""
    yield Factor(v, Term(shapes.line, (v.middle, 1, 0, 0), ()))
    for knot in sorted({round_to(knot, v.span / 100) for knot in np.quantile(v(x), _KNOTS)}):
        for side in (1, -1):
            yield Factor(v, Term(shapes.kink, (knot, side, 0, 0), (CENTRE,)))
    for count, share in _ROWS.items():
        for centre in np.linspace(v.t[0], v.t[1], count):
            yield _gaussian(v, centre, share * v.span)


def _radial_terms(
    variables: Sequence[Variable], shares: Array, centres: Array, x: Array
) -> Iterator[tuple[Product, Array]]:
    """A Gaussian of all the inputs at each centre, with its values at x. Its widths are these
    shares of the ranges, and an input along which it would be level is left out."""
    kept = [(v, s * v.span) for v, s in zip(variables, shares, strict=True) if s < _LEVEL]
    if not kept:
        return
    rows = [tuple(_gaussian(v, v(centre), width) for v, width in kept) for centre in centres]
    given = np.array([[factor.term.parameters for factor in row] for row in rows])
    t, widths = np.column_stack([v(x) for v, _ in kept]), given[0, :, WIDTH]
    squares = scipy.spatial.distance.cdist(given[..., CENTRE] / widths, t / widths, "sqeuclidean")
    yield from zip(map(Product, rows), exp(-0.5 * squares), strict=True)


def _gaussian(v: Variable, centre: float, width: float) -> Factor:
    width = float(f"{width:.2g}")
    term = Term(shapes.gaussian, (round_to(centre, width / 5), width, 0, 0), (CENTRE, WIDTH))
    return Factor(v, term)
