"""A short formula that stands in for a fitted curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from numbers import Real
from typing import Any

import numpy as np

from curvewise._threads import one_thread
from curvewise._types import Array
from curvewise.data.arrays import as_x
from curvewise.data.dates import UNITS, Kind, date_text
from curvewise.data.inputs import as_points
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.formula import printing, source
from curvewise.formula.error_curve import standard_error
from curvewise.formula.expression import (
    Node,
    X,
    as_node,
    extremes,
    symbols,
    values_of,
    without_overflow,
)
from curvewise.formula.rounding import rounded
from curvewise.formula.search import closest_to_data, shortest
from curvewise.formula.several.products import effects
from curvewise.formula.several.search import shortest_surface
from curvewise.formula.target import LARGEST, Target
from curvewise.posterior.interface import Posterior
from curvewise.queries.surface import in_region

LANGUAGES = ("python", "c", "fortran", "javascript", "excel", "latex", "sympy")
MOST_PARAMETERS = 600
MOST_FOR_SEVERAL = 50_000
_MOST_TYPESET = 60  # numbers, in a notebook
_BATCH = 1 << 14
_WITHIN = "within the inputs' ranges"
_EXCEL_1970 = 25569  # a spreadsheet's number for 1970-01-01
_Found = tuple[Target, Node, int] | None  # where it was checked, itself, and how many numbers


class NoShortFormula(InputError):
    """No formula within the tolerance was found."""


@dataclass(frozen=True, eq=False)
class Formula:
    """The printed numbers are the formula: calling it and every export give the same values."""

    n_parameters: int  # every fitted number, centres and widths included
    x_range: tuple[Any, ...]  # where it holds: (low, high), or such a pair for each input
    rms_distance: float  # from the curve, in units of the curve's sd
    largest_distance: float
    x_name: str
    y_name: str
    _body: Node = field(repr=False)
    _x: Array = field(repr=False)  # where it was checked
    _posterior: Posterior = field(repr=False)
    _x_kind: Kind = field(repr=False)
    input_names: tuple[str, ...] = ()  # if there are several

    @classmethod
    def of(
        cls, data: Measurements, posterior: Posterior, tolerance: float, most: int | None = None
    ) -> "Formula":
        if not isinstance(tolerance, Real) or not 0 < tolerance < math.inf:
            raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
        if not (data.input_names or posterior.form.terms):
            raise NoShortFormula(
                "A fit on your own Basis functions cannot be exported as a formula. "
                "Use its weights with those functions."
            )
        longest = MOST_FOR_SEVERAL if data.input_names else MOST_PARAMETERS
        most = longest if most is None else most
        with one_thread():
            found = (_of_several if data.input_names else _of_one)(data, posterior, tolerance, most)
        if found is None:
            advice = "Ask for the formula itself to get a longer one."
            raise NoShortFormula(
                f"No formula of up to {most} numbers was found within tolerance {tolerance:g}. "
                + ("A larger tolerance allows one." if most == longest else advice)
            )
        target, body, count = found
        distances = target.distance(values_of(body, target.x))
        if max(distances[0], distances[1] / LARGEST) > tolerance:
            raise NoShortFormula("The formula found cannot be written accurately in 15 digits.")
        x = data.x[in_region(posterior, data.x)] if data.input_names else data.x
        lows, highs = x.min(axis=0).tolist(), x.max(axis=0).tolist()
        return cls(
            count,
            tuple(zip(lows, highs, strict=True)) if data.input_names else (lows, highs),
            *distances,
            data.x_name,
            data.y_name,
            body,
            target.x,
            posterior,
            data.x_kind,
            data.input_names,
        )

    def __call__(self, x: Any, *, extrapolate: bool = False) -> Array:
        """Its values, which are NaN outside the data's range unless `extrapolate`."""
        if self.input_names:
            places = as_points(x, self.input_names)
        else:
            places = np.asarray(as_x(x, "x", self._x_kind))[..., None]
        if not extrapolate:
            low, high = np.transpose(self._limits)
            places = np.where((low <= places) & (places <= high), places, np.nan)
        rows = places.reshape(-1, places.shape[-1])
        batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
        parts = [values_of(self._body, batch) for batch in batches]
        return np.concatenate(parts).reshape(places.shape[:-1])[()]

    def __str__(self) -> str:
        names = [name if name.isidentifier() else f"[{name}]" for name in self._names]
        note = f", with {names[0]} in {self._unit}" if self._unit else ""
        return f"{self.y_name} = {printing.TEXT.write(self._body, names)}{note}"

    def _repr_latex_(self) -> str | None:
        """For Jupyter. A very long formula would stall the page, and is left as text."""
        return (
            rf"$\displaystyle {self.to('latex')}$" if self.n_parameters <= _MOST_TYPESET else None
        )

    def describe(self, *, ranges: bool = True) -> str:
        """Where it holds, and how closely. The inputs' `ranges` may be known already."""

        def end(x: float) -> str:
            return f"{x:.15g}" + (f" ({date_text(x)})" if self._x_kind == "date" else "")

        spans = [f"from {end(low)} to {end(high)}" for low, high in self._ranges]
        if self.input_names:
            spans = [f"{name} {span}" for name, span in zip(self._names, spans, strict=True)]
        where = "for " * bool(self.input_names) + ", ".join(spans)
        return (
            f"{self.n_parameters} fitted number{'s' * (self.n_parameters > 1)}, valid "
            f"{where if ranges else _WITHIN}; at most "
            f"{self.largest_distance:.1f} standard errors from the curve "
            f"({self.rms_distance:.1f} rms)"
        )

    def to(
        self,
        language: str,
        *,
        name: str = "curve",
        error: bool = False,
        extrapolate: bool = False,
        cell: str = "A1",
    ) -> Any:
        """Text in one of `LANGUAGES`; for "sympy", an expression.

        Source code defines `name`(x), and with `error` also `name`_error(x): the formula's own
        standard error. For "excel", x is read from `cell`, and each function is one line.
        Several inputs are x1, x2 and so on, or the cells from `cell` rightward.
        Dates are days since 1970-01-01 UTC, but for "excel" the cell holds an ordinary date.
        """
        language = check_language(language)
        if language in ("latex", "sympy"):
            if error:
                raise InputError(f"The error function is not offered in {language}.")
            if language == "sympy":
                return source.as_sympy(self._body, self._names)
            y, *names = map(source.latex_name, (self.y_name, *self._names))
            note = rf", \quad {names[0]} \text{{ in {self._unit}}}" if self._unit else ""
            return f"{y} = {printing.LATEX.write(self._body, names)}{note}"
        functions = self._functions(name, error, extrapolate)
        if language == "excel":
            origin = _EXCEL_1970 if self._x_kind == "date" else 0
            shifted = [_outward(low + origin, high + origin) for low, high in self._ranges]
            functions = [replace(f, limits=f.limits and shifted) for f in functions]
            return source.excel(functions, cell, origin)
        return source.code(language, functions)

    def _functions(self, name: str, error: bool, extrapolate: bool) -> list[source.Function]:
        xs = [f"x{j + 1}" for j in range(len(self.input_names))] or ["x"]
        source.check_name(name, xs)
        inputs = ", ".join(f"{x} = {given}" for x, given in zip(xs, self._names, strict=True))
        note = f", in {self._unit}" if self._unit else ""
        about = f"{self.y_name} as a function of {inputs}{note}: {self.describe()}."
        body = without_overflow(self._body, extremes(len(xs)) if extrapolate else self._x)
        functions = [source.Function(name, body, xs, () if extrapolate else self._limits, about)]
        if error:
            body, note = standard_error(self, self._posterior, self._x)
            about = f"The standard error of {name}({', '.join(xs)}), within the range of the data."
            functions.append(source.Function(f"{name}_error", body, xs, self._limits, about + note))
        return functions

    @property
    def _names(self) -> Sequence[str]:
        return self.input_names or (self.x_name,)

    @property
    def _ranges(self) -> Sequence[Any]:
        return self.x_range if self.input_names else (self.x_range,)

    @property
    def _limits(self) -> list[tuple[float, float]]:
        return [_outward(*ends) for ends in self._ranges]

    @property
    def _unit(self) -> str | None:
        return UNITS.get(self._x_kind)


def _of_one(data: Measurements, posterior: Posterior, tolerance: float, most: int) -> _Found:
    if (found := shortest(Target.of(posterior, data, tolerance), posterior, most)) is None:
        return None
    frame, candidate = found
    candidate = closest_to_data(frame, candidate, posterior, data)
    body = frame.y_of(candidate, rounded(frame, candidate), X)
    return frame.target, as_node(body), candidate.numbers.size


def _of_several(data: Measurements, posterior: Posterior, tolerance: float, most: int) -> _Found:
    if (found := shortest_surface(data.x, posterior, tolerance, most)) is None:
        return None
    frame, total = found
    numbers = rounded(frame, total, effects(frame, total)) + 0.0  # and so no -0
    body = frame.y_of(total, numbers, symbols(data.x.shape[1]))
    return frame.target, as_node(body), total.cost


def check_language(language: str) -> str:
    if str(language).lower() not in LANGUAGES:
        raise InputError(f"There is no export to {language!r}. Choose from {', '.join(LANGUAGES)}.")
    return language.lower()


def _outward(low: float, high: float) -> tuple[float, float]:
    """A range, rounded outward to the 15 digits that every language reads alike."""
    down, up = Context(15, ROUND_FLOOR), Context(15, ROUND_CEILING)
    return float(down.create_decimal(repr(low))), float(up.create_decimal(repr(high)))
