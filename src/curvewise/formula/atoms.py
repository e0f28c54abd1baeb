"""The terms that a formula may be built from: the posterior's own, and a standing collection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value
from curvewise.basis.shapes import SHAPES, ShapeFunction
from curvewise.basis.terms import Terms
from curvewise.formula.least_squares import Extent, Frame, round_to
from curvewise.formula.sums import CENTRE, WIDTH, A, B, Term
from curvewise.posterior.interface import Posterior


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
    return 0.0 if abs(frame.middle) < 30 * frame.span else frame.middle


def _anchor(frame: Extent, end: float, width: Value) -> Value:
    """Where an exponential is measured from: 0 if that is near enough, else its own end."""
    return np.where(abs(end) < 8 * np.abs(width), 0.0, round_to(end, frame.span / 100))


def standing(frame: Extent) -> Iterator[Family]:
    """Powers, exponentials, poles and broad peaks and steps."""
    low, high, span = frame.t[0], frame.t[-1], frame.span
    for shape in _POLYNOMIAL:
        yield Family.of(shape, (), origin_of(frame))
    if 0 <= low < 10 * span and not frame.log_x:
        powers = np.array([-3, -2, -1.4, -0.7, -0.4, -0.2, 0.2, 0.35, 0.5, 0.7, 1.3, 1.6, 2.4, 4])
        yield Family.of(shapes.monomial, (A,), 0.0, a=powers if low else powers[powers > 0])
        if low:
            yield Family.of(logarithm, (), 0.0)
    widths = span * np.geomspace(0.02, 2, 9)
    ends = np.append(_anchor(frame, low, widths), _anchor(frame, high, widths))
    yield Family.of(shapes.decay, (WIDTH,), ends, np.append(widths, -widths))
    yield Family.of(shapes.monomial, (CENTRE,), np.append(low - widths, high + widths), a=-1.0)
    centres = np.linspace(low, high, 11)[:, None]
    for shape in (shapes.gaussian, shapes.sigmoid):
        yield Family.of(shape, (CENTRE, WIDTH), centres, span * np.array([0.04, 0.1, 0.25]))


def local(frame: Frame, residuals: Array) -> Family:
    """Gaussians of many widths, where the sum is furthest from the curve."""
    widths = np.geomspace(np.diff(frame.t).min(), frame.span / 4, 12)
    return Family.of(
        shapes.gaussian,
        (CENTRE, WIDTH),
        frame.t[np.abs(residuals[: frame.t.size]).argmax()],
        widths,
    )


def drawn(frame: Frame, posterior: Posterior) -> list[list[Term]]:
    """The terms of a few draws, those without a background and with the fewest terms first."""
    same_axes = (frame.log_x, frame.log_y) == (posterior.x_axis.log, posterior.y_axis.log)
    curves, axis = posterior.form.curves, posterior.x_axis
    if curves is None or not same_axes:
        return []
    costs = np.bincount(curves.owners, 1 + (curves.terms.parameters != [0, 1, 0, 0]).sum(axis=1))
    for group in curves.splines:
        costs[group.owners] += 100
    sets, edges = [], posterior.form.corners(continuity=-1)
    for draw in costs.argsort(kind="stable")[[0, 3, 10, 30, 90]]:
        places = (curves.owners == draw).nonzero()[0]
        terms = curves.terms[places]
        if shapes.ramp.index in terms.shapes:
            terms = _truncated_powers(terms, curves.weights[places])
        table = terms.parameters
        for row, shape in zip(table, terms.shapes, strict=True):
            if SHAPES[shape].continuity < 0:  # polishing cannot move a step: take the median
                near = edges[np.abs(edges - row[CENTRE]) < 0.02]
                row[CENTRE] = np.quantile(near, [0.45, 0.55]).mean()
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
        if abs(a) < 0.02:
            return Term(logarithm, (pole, side, 0, 0), free)
        return Term(shapes.monomial, (pole, side, a, 0), (*free, A))
    if shape is shapes.wave:
        return Term(
            shape, (origin, 1, a / width, _turned(b, a * (origin - centre) / width)), (A, B)
        )
    if shape in (shapes.decay, shapes.damped_wave):
        anchor = float(_anchor(frame, centre, width))
        phase = _turned(b, a * (anchor - centre) / width)
        return Term(shape, (anchor, width, a, phase), (WIDTH, A, B) if a else (WIDTH,))
    return Term(shape, (centre, width, a, b), (CENTRE, WIDTH, *[A] * (a != 0), *[B] * (b != 0)))


def _turned(phase: float, turn: float) -> float:
    return (phase + turn + np.pi) % (2 * np.pi) - np.pi
