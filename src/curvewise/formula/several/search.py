"""The search for the formula of several inputs with the fewest numbers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.formula.atoms import Family
from curvewise.formula.least_squares import Frame
from curvewise.formula.several import laws, short
from curvewise.formula.several.check_points import CheckPoints
from curvewise.formula.several.mars import Mars
from curvewise.formula.several.products import Product, Variable
from curvewise.formula.several.pruning import exchanged, pruned
from curvewise.formula.sums import Sum
from curvewise.formula.target import Target
from curvewise.posterior.interface import Posterior
from curvewise.queries.surface import in_region

_LONGEST_SHORT = 60  # numbers
_SKETCH, _CHECK, _PROBE = 200, 1500, 1500  # points of each kind
_PROBES, _LONG_PROBES = 8, 5  # rounds of new points, for a short formula and a long one
_STRIDE, _WORST = 5, 20  # a short one is refitted on one point in so many, and on the worst
_RMS, _LARGEST = 0.92, 2.2  # what a long formula aims at, to leave room for the points not seen

Found = tuple[Frame, Sum] | None


def shortest_surface(x: Array, surface: Posterior, tolerance: float, most: int) -> Found:
    """The best found with at most `most` numbers. Its frame holds every point it was checked at."""
    with np.errstate(all="ignore"):
        points = CheckPoints(x[in_region(surface, x)], surface, tolerance)
        found = _SurfaceSearch(points).shortest(most)
    return found and (found[0], found[1].in_order())


def model_variables(surface: Posterior, x: Array, inputs: Sequence[int]) -> list[Variable]:
    """These inputs, on the model's own axes."""
    return [Variable.of(x, j, log=surface.input_axes[j].log) for j in inputs]


def model_widths(surface: Posterior) -> Array:
    """As shares of each input's range. A plane, which has none, is given a half."""
    lengths = surface.form.length_scales
    return np.full(len(surface.input_axes), 0.5) if lengths is None else lengths / 2


class _SurfaceSearch:
    """A formula is built on a sketch of few points, and only then checked at many."""

    def __init__(self, points: CheckPoints) -> None:
        self.points, target = points, points.target(_SKETCH)
        self.sketch = Frame.whole(target, False, points.surface.y_axis.log)
        self.inputs = points.useful_inputs(target)
        self.linear = points.surface.form.length_scales is None
        self.box = np.r_[target.x, [points.low, points.high]]
        self.variables = model_variables(points.surface, self.box, self.inputs)
        lines = [(v, Family.of(shapes.line, (), laws.offset(v))) for v in self.variables]
        self.offers = lines if self.linear else short.offers(self.box, self.inputs)

    @cached_property
    def check(self) -> Target:
        return self.points.target(_CHECK)

    def shortest(self, most: int) -> Found:
        sketch, plain = self.sketch, replace(self.sketch, log_y=False)
        plane = Sum.of(sketch, laws.plane(self.variables))
        product = laws.single_product(plain, [Variable.of(self.box, j) for j in self.inputs])
        drafts, starts = [(sketch, plane)], [[Product()]]
        powers = sketch.log_y and all(v.log_x for v in self.variables)
        if product and (powers or not self.linear):
            law = Sum.of(plain, [product]).polished(plain, steps=10)
            drafts.insert(0 if sketch.log_y else 1, (plain, law))
            starts += [[product]] * (not sketch.log_y and law.error < plane.error)
        found = None
        for frame, total in drafts:
            if held := self._confirmed(frame, total, total.cost):
                found = held if not found or held[1].cost < found[1].cost else found
                if total is plane:
                    break  # nothing is simpler
        if found:
            return found if found[1].cost <= most else None
        return self._built(most, starts)

    def _built(self, most: int, starts: Sequence[Sequence[Product]]) -> Found:
        found, limit, tried = None, min(most, _LONGEST_SHORT), []
        for start in starts:
            tried.append(total := short.grown(self.sketch, start, self.offers, limit))
            held = self._confirmed(self.sketch, total, limit)
            if held and held[1].cost <= limit:
                found, limit = held, held[1].cost - 1
        if found or most <= _LONGEST_SHORT:
            return found
        best = min(tried, key=lambda total: total.error)
        return self._long(best.terms if np.isfinite(best.error) else (), most)

    def _confirmed(self, frame: Frame, total: Sum, most: int) -> Found:
        """A short formula, pruned, and mended until new points no longer find fault with it."""
        if not frame.excess(total) <= 1:
            return None
        total = pruned(frame, total, self.linear)
        frame = replace(frame, target=self.check, chosen=np.arange(0, len(self.check.x), _STRIDE))
        for attempt in range(_PROBES):
            if attempt:
                worst = np.argsort(frame.target.residuals(frame.fitted(total)))[-_WORST:]
                frame = frame.with_more(worst)
            total = short.grown(frame, total.terms, self.offers, most)
            if frame.excess(total) > 1:
                return None
            if not attempt:
                total = exchanged(frame, pruned(frame, total, self.linear), self.offers)
            formula = partial(frame.y_of, total, total.numbers)
            frame = replace(frame, target=self.points.probed(frame.target, formula, _SKETCH * 2))
            if frame.excess(total) <= 1:
                return frame, total
        return None

    def _long(self, start: Sequence[Product], most: int) -> Found:
        frame = replace(self.sketch, target=self.check)
        widths = model_widths(self.points.surface)[self.inputs]
        mars = Mars(frame, self.variables, widths, start)
        for attempt in range(_LONG_PROBES + 1):
            if not mars.grow(_RMS, _LARGEST, 2 * most):
                return None
            if not attempt:
                mars.prune(_RMS, _LARGEST)
            if attempt < _LONG_PROBES:
                frame = replace(frame, target=self.points.probed(frame.target, mars, _PROBE))
            if frame.target.excess(mars(frame.target.x)) <= 1:
                return (frame, total) if (total := mars.total).cost <= most else None
            mars.use(frame)
        return None
