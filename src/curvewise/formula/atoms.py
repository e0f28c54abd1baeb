"""The terms that a formula may be built from: the posterior's own, and a standing collection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value
from curvewise.basis.shapes import SHAPES, ShapeFunction
from curvewise.basis.terms import Terms
from curvewise.data.axes import LINEAR, LOG
from curvewise.formula.least_squares import Extent, Frame, round_to
from curvewise.posterior.interface import Posterior

CENTRE, WIDTH, A, B = range(4)
# Sizes in spans of the data
_FARTHEST = 100  # a term's width, or its centre's distance from the data
_NEAR_ZERO, _POWER_REACH = 30, 10  # how far x = 0 may be, to serve as an origin and as a pole
_DECAYS, _BROAD = np.geomspace(0.02, 2, 9), np.array([0.04, 0.1, 0.25])  # standing terms' widths
# Other choices
_CENTRES, _LOCAL_WIDTHS = 11, 12  # of Gaussians and steps, that are tried
_POWERS = np.array([-3, -2, -1.4, -0.7, -0.4, -0.2, 0.2, 0.35, 0.5, 0.7, 1.3, 1.6, 2.4, 4])
_ANCHOR_REACH = 8  # widths from x = 0, within which an exponential is measured from there
_MOST_GROWTH = 50  # an exponential's argument, within the data
_LEAST_SHAPE = 0.01  # of a peak's parameter a
_LEAST_POWER = 0.02  # a smaller one is written as a logarithm
_RANKS_DRAWN = [0, 3, 10, 30, 90]  # the draws that terms are taken from, by the rank of their cost
_BACKGROUND_COST = 100  # numbers, for a draw's spline
_SAME_STEP, _MIDDLE = 0.02, [0.45, 0.55]  # the u within which draws share a step; its quantiles


def logarithm(z: Value, a: Value, b: Value) -> Value:
    return np.log(z)


def threshold(z: Value, a: Value, b: Value) -> Value:
    return shapes.kink(z, a, b) ** a


_ORDER: list[ShapeFunction] = [*SHAPES[:5], logarithm, *SHAPES[5:], threshold]
RANK = {shape: rank for rank, shape in enumerate(_ORDER)}
_POLYNOMIAL = (shapes.constant, shapes.line, shapes.square, shapes.cube)
_WITHOUT_WIDTH: dict[ShapeFunction, ShapeFunction] = {
    shapes.step: shapes.step,
    shapes.kink: shapes.kink,
    shapes.threshold: threshold,
}


@dataclass(frozen=True)
class Term:
    shape: ShapeFunction
    parameters: tuple[float, ...]  # centre, width, a, b
    free: tuple[int, ...]  # which of them are fitted

    @property
    def cost(self) -> int:
        return 1 + len(self.free)

    @property
    def rank(self) -> tuple[int, float]:
        return RANK[self.shape], self.parameters[CENTRE]

    def __call__(self, t: Value, parameters: Value = None) -> Value:
        centre, width, a, b = self.parameters if parameters is None else parameters
        return self.shape((t - centre) / width, a, b)

    def having(self, values: Sequence[float]) -> "Term":
        """A centre is kept to the 15 digits that can be written, which matters far from x = 0."""
        parameters = list(self.parameters)
        for index, value in zip(self.free, values, strict=True):
            parameters[index] = float(f"{value:.15g}" if index == CENTRE else value)
        return Term(self.shape, tuple(parameters), self.free)

    @property
    def values(self) -> list[float]:
        return [self.parameters[index] for index in self.free]

    def is_sound(self, frame: Extent, column: Array) -> bool:
        """Whether it keeps clear of the guards in `basis.elementary`, which exports lack."""
        centre, width, a, _ = self.parameters
        if WIDTH in self.free and np.abs(column).max() < 1e-20:
            return False
        if self.shape in (shapes.decay, shapes.damped_wave):
            return max((centre - frame.t[0]) / width, (centre - frame.t[-1]) / width) < _MOST_GROWTH
        if self.shape in (shapes.pearson, shapes.tailed) and a < _LEAST_SHAPE:
            return False
        reach = max(abs(width), abs(centre - frame.middle))
        return WIDTH not in self.free or reach < _FARTHEST * frame.span

    def with_slopes(self, t: Array) -> Array:
        """Its values, then its forward difference with respect to each free parameter."""
        if not self.free:
            return self(t)[None]
        centre, width, a, _ = map(abs, self.parameters)
        reach = width if WIDTH in self.free else t.max() - t.min()
        units = max(reach, 1e-6 * centre), width, a + 1e-9, 1.0
        table = np.array([self.parameters] * self.cost)
        steps = 1e-6 * np.array([units[index] for index in self.free])
        table[range(1, self.cost), self.free] += steps
        values = self(t, table.T[:, :, None])
        values[1:] = (values[1:] - values[0]) / steps[:, None]
        return values


@dataclass(frozen=True)
class Family:
    """Terms that differ only in their parameters, of which there is a row for each."""

    shape: ShapeFunction
    free: tuple[int, ...]
    table: Array

    @classmethod
    def of(
        cls,
        shape: ShapeFunction,
        free: tuple[int, ...],
        centre: Value,
        width: Value = 1.0,
        a: Value = 0.0,
        b: Value = 0.0,
    ) -> "Family":
        table = np.stack(np.broadcast_arrays(centre, width, a, b), axis=-1, dtype=float)
        return cls(shape, free, table.reshape(-1, 4))

    def term(self, row: int) -> Term:
        term = Term(self.shape, tuple(self.table[row].tolist()), self.free)
        return term.having(term.values)

    def __call__(self, t: Array) -> Array:
        return self.term(0)(t, self.table.T[:, :, None])


def origin_of(frame: Extent) -> float:
    return 0.0 if abs(frame.middle) < _NEAR_ZERO * frame.span else frame.middle


def _anchor(frame: Extent, end: float, width: Value) -> Value:
    """Where an exponential is measured from: 0 if that is near enough, else its own end."""
    return np.where(abs(end) < _ANCHOR_REACH * np.abs(width), 0.0, round_to(end, frame.span / 100))


def standing(frame: Extent) -> Iterator[Family]:
    """Powers, exponentials, poles and broad peaks and steps."""
    low, high, span = frame.t[0], frame.t[-1], frame.span
    for shape in _POLYNOMIAL:
        yield Family.of(shape, (), origin_of(frame))
    if 0 <= low < _POWER_REACH * span and not frame.log_x:
        yield Family.of(shapes.monomial, (A,), 0.0, a=_POWERS if low else _POWERS[_POWERS > 0])
        if low:
            yield Family.of(logarithm, (), 0.0)
    widths = span * _DECAYS
    ends = np.append(_anchor(frame, low, widths), _anchor(frame, high, widths))
    yield Family.of(shapes.decay, (WIDTH,), ends, np.append(widths, -widths))
    yield Family.of(shapes.monomial, (CENTRE,), np.append(low - widths, high + widths), a=-1.0)
    centres = np.linspace(low, high, _CENTRES)[:, None]
    for shape in (shapes.gaussian, shapes.sigmoid):
        yield Family.of(shape, (CENTRE, WIDTH), centres, span * _BROAD)


def local(frame: Frame, residuals: Array) -> Family:
    """Gaussians of many widths, where the sum is furthest from the curve."""
    widths = np.geomspace(np.diff(frame.t).min(), frame.span / 4, _LOCAL_WIDTHS)
    worst = frame.t[np.abs(residuals[: frame.t.size]).argmax()]
    return Family.of(shapes.gaussian, (CENTRE, WIDTH), worst, widths)


def drawn(frame: Frame, posterior: Posterior) -> list[list[Term]]:
    """The terms of a few draws, those without a background and with the fewest terms first."""
    curves, axis = posterior.form.curves, posterior.x_axis
    same_x = axis.transform == (LOG if frame.log_x else LINEAR)
    same_axes = same_x and frame.log_y == posterior.y_axis.log
    if curves is None or not same_axes:
        return []
    numbers = 1 + (curves.terms.parameters != [0, 1, 0, 0]).sum(axis=1)
    costs = np.bincount(curves.owners, numbers, curves.count)
    costs[costs == 0] = np.inf  # a draw from other axes has no terms
    for group in curves.splines:
        costs[group.owners] += _BACKGROUND_COST
    sets, edges = [], posterior.form.corners(continuity=-1)
    for draw in costs.argsort(kind="stable")[_RANKS_DRAWN]:
        own = (curves.owners == draw).nonzero()[0]
        terms = curves.terms[own]
        if shapes.ramp.index in terms.shapes:
            terms = _truncated_powers(terms, curves.weights[own])
        table = terms.parameters
        for row, shape in zip(table, terms.shapes, strict=True):
            if SHAPES[shape].continuity < 0:  # polishing cannot move a step: take the median
                near = edges[np.abs(edges - row[CENTRE]) < _SAME_STEP]
                row[CENTRE] = np.quantile(near, _MIDDLE).mean()
        table = table * [axis.unit, axis.unit, 1, 1] + [axis.centre, 0, 0, 0]
        rows = zip(terms.shapes, table.tolist(), strict=True)
        sets.append([_term(frame, SHAPES[shape], *row) for shape, row in rows])
    return sets


def _truncated_powers(spline: Terms, weights: Array) -> Terms:
    """The terms that a spline made of ramps is usually written in: a polynomial, and a power that
    starts at each knot for each derivative that jumps there."""
    are_ramps = spline.shapes == shapes.ramp.index
    knots, widths, a, b = spline.parameters[are_ramps].T
    scales = weights[are_ramps] / widths ** np.arange(1, 4)[:, None]
    starts = scales * [np.ones(a.size), a, b]  # Taylor coefficients
    ends = scales * [1 + 2 * a + 3 * b, a + 3 * b, b]
    changes = np.abs(starts[:, 1:] - ends[:, :-1])
    broken = changes > 1e-6 * (np.abs(starts[:, 1:]) + np.abs(ends[:, :-1]))
    steps = spline.parameters[spline.shapes == shapes.step.index, CENTRE]
    parts = [Terms.of(shape) for shape in _POLYNOMIAL[1 : 2 + int(a.any()) + int(b.any())]]
    parts += [Terms.of(shapes.step, steps), Terms.of(shapes.kink, knots[1:][broken[0]])]
    parts += [Terms.of(shapes.threshold, knots[1:][broken[j]], a=j + 1.0) for j in (1, 2)]
    return sum(parts, Terms.of(shapes.constant))


def _term(
    frame: Frame, shape: ShapeFunction, centre: float, width: float, a: float, b: float
) -> Term:
    """A drawn term, without the parameters that its weight or phase makes needless."""
    free: tuple[int, ...]
    origin, side = origin_of(frame), float(np.sign(width))
    if shape in _POLYNOMIAL:
        return Term(shape, (origin, 1, 0, 0), ())
    if shape in _WITHOUT_WIDTH:
        free = (CENTRE, A) if a % 1 else (CENTRE,)  # a spline's powers are whole, and stay so
        return Term(_WITHOUT_WIDTH[shape], (centre, side, a, 0), free)
    if shape is shapes.power:
        pinned = abs(centre - width) < 1e-8 * frame.span
        pole, free = (0.0, ()) if pinned else (centre - width, (CENTRE,))
        if abs(a) < _LEAST_POWER:
            return Term(logarithm, (pole, side, 0, 0), free)
        return Term(shapes.monomial, (pole, side, a, 0), (*free, A))
    if shape is shapes.wave:
        phase = _turned(b, a * (origin - centre) / width)
        return Term(shape, (origin, 1, a / width, phase), (A, B))
    if shape in (shapes.decay, shapes.damped_wave):
        anchor = float(_anchor(frame, centre, width))
        phase = _turned(b, a * (anchor - centre) / width)
        return Term(shape, (anchor, width, a, phase), (WIDTH, A, B) if a else (WIDTH,))
    return Term(shape, (centre, width, a, b), (CENTRE, WIDTH, *[A] * (a != 0), *[B] * (b != 0)))


def _turned(phase: float, turn: float) -> float:
    return (phase + turn + np.pi) % (2 * np.pi) - np.pi
