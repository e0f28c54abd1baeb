"""Short formulas: terms are added or multiplied one at a time, and every number is polished."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.formula import atoms
from curvewise.formula.atoms import CENTRE, A, B, Family
from curvewise.formula.least_squares import Frame
from curvewise.formula.several.laws import arrhenius
from curvewise.formula.several.products import Factor, Product, Variable
from curvewise.formula.sums import MET, Sum

_MOST_PAIRED = 10  # inputs, up to which waves of their products are tried
_WIDE = 20  # the ratio of an input's ends, above which its log is offered too
_KINKS, _VERTICES, _WAVES, _PAIRED_WAVES = 5, 11, 10, 3  # how many of each are offered
_TURNS, _PHASES = 1.5 + 2 * np.arange(_WAVES), 0.785 * np.arange(-2, 2)  # of waves, in radians
_ACTIVATIONS = np.array([-1, -3, -8])  # the change in an Arrhenius factor's log, over the range
_SPARE_NUMBERS, _SPARE_STEPS = 4, 10  # that a sum may take beyond the numbers allowed
_LEAST_STEPS, _RECENT = 8, 4  # progress is judged after so many steps, on the last few
_PATIENCE = 1.5  # times the numbers allowed: a forecast length that ends the search
_REWEIGHTINGS, _WORST = 3, 15  # rounds, and the points that each may give more weight
_FAR_OFF = 2.3  # tolerances, beyond which a point gets it
_SHORTLIST = 200  # factors that are looked through
_TIE_BREAK = 0.05  # the weight of any gain beyond the tolerance

Offer = tuple[Variable, Family]


def offers(x: Array, inputs: Sequence[int]) -> list[Offer]:
    """The factors that a term may be multiplied by."""
    plain = [Variable.of(x, j) for j in inputs]
    wide = [Variable.of(x, *v.inputs, log=True) for v in plain if 0 < _WIDE * v.ends[0] < v.ends[1]]
    pairs = combinations(inputs, 2) if len(inputs) <= _MOST_PAIRED else ()
    return [
        *((v, family) for v in plain + wide for family in _families(v)),
        *(
            (v, _waves(v, _PAIRED_WAVES))
            for v in (Variable.of(x, *pair) for pair in pairs)
            if v.span
        ),
    ]


def _families(v: Variable) -> Iterator[Family]:
    needless = (shapes.constant, shapes.decay, shapes.cube) if v.log_x else (shapes.constant,)
    yield from (family for family in atoms.standing(v) if family.shape not in needless)
    knots = np.linspace(v.t[0], v.t[1], _KINKS + 2)[1:-1, None]
    yield Family.of(shapes.kink, (CENTRE,), knots, np.array([1, -1]))
    yield Family.of(shapes.square, (CENTRE,), np.linspace(v.t[0], v.t[1], _VERTICES))
    yield _waves(v, _WAVES)
    if v.t[0] > 0 and not v.log_x:
        yield Family.of(shapes.monomial, (), 0.0, a=-1.0)
        yield Family.of(arrhenius, (A,), 0.0, a=_ACTIVATIONS / np.ptp(1 / v.t))


def _waves(v: Variable, count: int) -> Family:
    turns = _TURNS[:count, None] / v.span
    return Family.of(shapes.wave, (A, B), atoms.origin_of(v), a=turns, b=_PHASES)


def grown(frame: Frame, start: Sequence[Product], offered: Sequence[Offer], most: int) -> Sum:
    """A sum within the tolerance, or else the last one tried. It stops when its recent progress
    could not get there within `most` numbers."""
    total, errors, grower = Sum.of(frame, start).polished(frame, steps=10), [], None
    for _ in range(most + _SPARE_STEPS):
        if (
            total.cost > most + _SPARE_NUMBERS
            or not np.isfinite(total.error)
            or frame.excess(total) <= 1
        ):
            break
        if total.error < 1 and (reweighted := _reweighted(frame, total)):
            return reweighted
        errors.append((total.cost, np.log(total.error)))
        if len(errors) >= _LEAST_STEPS:
            spent, gained = np.subtract(errors[-1], errors[-1 - _RECENT])
            needed = total.cost + errors[-1][1] * spent / max(-gained, 1e-9)
            if needed > _PATIENCE * most + _SPARE_STEPS:
                break
        grower = grower or Grower(frame, offered)
        if (better := grower.step(total)).error >= total.error:
            break
        total = better
    return total


def _reweighted(frame: Frame, total: Sum) -> Sum | None:
    """The same terms within the tolerance, if more weight on the worst points brings them there."""
    for _ in range(_REWEIGHTINGS):
        distances = frame.target.residuals(frame.fitted(total))
        worst = np.argsort(distances)[-_WORST:]
        frame = frame.with_more(worst[distances[worst] > _FAR_OFF])
        total = Sum.of(frame, total.terms).polished(frame, steps=3)
        if frame.excess(total) <= 1:
            return total
    return None


class Grower:
    """Forward selection among the offered factors, each times a term that the sum already has."""

    def __init__(self, frame: Frame, offered: Sequence[Offer], tried: int = 3) -> None:
        self.frame, self.tried = frame, tried
        self.rows = [(v, family, j) for v, family in offered for j in range(len(family.table))]
        tables = [family(v(frame.t)) for v, family in offered]
        self.table = np.nan_to_num(np.concatenate([np.zeros((0, len(frame.t))), *tables]))
        self.table /= np.abs(self.table).max(axis=1, keepdims=True) + 1e-300
        self.squares = np.square(self.table)
        self.costs = np.array([len(family.free) for _, family, _ in self.rows])

    def step(self, total: Sum, dearest: int = 2) -> Sum:
        """The sum with the change that does most for each number that it costs. Its new factor
        has at most `dearest` numbers."""
        parents = list(dict.fromkeys([Product(), *total.terms]))
        gains = np.array([self._gains(total, parent) for parent in parents])
        gains *= self.costs <= dearest
        costs = self.costs + np.array([[parent.cost] for parent in parents])
        trials = [total.terms] * (not self.rows)
        for parent, factor in self._best(parents, gains / np.sqrt(costs), self.tried):
            trials.append((*total.terms, parent.times(factor)))
        for parent, factor in self._best(parents[1:], gains[1:] / np.sqrt(1 + self.costs), 1):
            trials.append(tuple(t.times(factor) if t == parent else t for t in total.terms))

        def score(trial: Sum) -> float:
            spent = max(trial.cost - total.cost, 0.5)
            gain = np.log(max(total.error, MET) / max(trial.error, MET))
            return gain / spent**0.5 + _TIE_BREAK * np.log(total.error / trial.error) / spent

        return max((Sum.of(self.frame, t).polished(self.frame, steps=5) for t in trials), key=score)

    def _gains(self, total: Sum, parent: Product) -> Array:
        """The fall in the log of the error, were each factor times `parent` a new term: quality²
        over sparsity, as in `Sum.projections`."""
        n = len(self.frame.t)
        column = parent(self.frame.t) * self.frame.weights
        column = column / np.abs(column).max()
        along = self.table @ (np.c_[total.residuals[:n], total.q[:n]] * column[:, None])
        sizes = self.squares @ np.square(column)
        sparsity = sizes - np.square(along[:, 1:]).sum(axis=1)
        gains = np.where(sparsity > 1e-9 * sizes + 1e-30, np.square(along[:, 0]) / sparsity, 0)
        return -np.log(np.maximum(1 - np.nan_to_num(gains) / total.error, 1e-9))

    def _best(
        self, parents: Sequence[Product], rates: Array, count: int
    ) -> Iterator[tuple[Product, Factor]]:
        """The best few, no two of the same parent and family."""
        seen: set[tuple[int, int]] = set()
        for index in np.argsort(-rates, axis=None)[:_SHORTLIST]:
            parent, row = divmod(int(index), rates.shape[1])
            variable, family, j = self.rows[row]
            whole = (f.variable for f in parents[parent].factors if not f.term.free)
            if not family.free and variable in whole:
                continue  # whole powers of one input would merge or cancel
            if len(seen) < count and (parent, id(family)) not in seen:
                seen.add((parent, id(family)))
                yield parents[parent], Factor(variable, family.term(j))
