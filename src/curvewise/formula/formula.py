"""A short formula that stands in for a fitted curve."""

import math
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from numbers import Real
from typing import Any

import numpy as np

from curvewise._base import Array, InputError
from curvewise.data.arrays import as_x
from curvewise.data.dates import UNITS, Kind, date_text
from curvewise.data.measurements import Measurements
from curvewise.formula import printing, source
from curvewise.formula.error_curve import error_expression
from curvewise.formula.expression import LARGEST_EXPONENT, NUMPY, Node, X, as_node
from curvewise.formula.rounding import rounded
from curvewise.formula.search import closest_to_data, shortest
from curvewise.formula.target import Target, curve_and_scale
from curvewise.inference.posterior import GaussianPosterior, Posterior
from curvewise.terms.sets import Functions

LANGUAGES = ("python", "c", "fortran", "javascript", "excel", "latex", "sympy")
MOST_PARAMETERS = 600
_BATCH = 1 << 14
_EXCEL_1970 = 25569  # a spreadsheet's number for 1970-01-01


class NoShortFormula(InputError):
    """No formula within the tolerance was found."""


@dataclass(frozen=True, eq=False)
class Formula:
    """The printed numbers are the formula: calling it and every export give the same values."""

    n_parameters: int  # every fitted number, centres and widths included
    x_range: tuple[float, float]  # where it holds
    rms_distance: float  # from the curve, in units of the curve's sd
    largest_distance: float
    x_name: str
    y_name: str
    _body: Node = field(repr=False)
    _x: Array = field(repr=False)  # where it was checked
    _posterior: Posterior = field(repr=False)
    _x_kind: Kind = field(repr=False)

    @classmethod
    def of(
        cls, data: Measurements, posterior: Posterior, tolerance: float, most: int = MOST_PARAMETERS
    ) -> "Formula":
        if not isinstance(tolerance, Real) or not 0 < tolerance < math.inf:
            raise InputError(f"tolerance must be a positive number, not {tolerance!r}.")
        basis = getattr(posterior, "origin", None) or posterior
        if isinstance(basis, GaussianPosterior) and isinstance(basis.features, Functions):
            raise NoShortFormula(
                "A fit on your own Basis functions cannot be exported as a formula. "
                "Use its weights with those functions."
            )
        target = Target.of(posterior, data, tolerance)
        found = shortest(target, posterior, most)
        if found is None:
            raise NoShortFormula(
                f"No formula of up to {most} numbers was found within tolerance {tolerance:g}. "
                + (
                    "A larger tolerance allows one."
                    if most == MOST_PARAMETERS
                    else "Ask for the formula itself to get a longer one."
                )
            )
        frame, candidate = found
        candidate = closest_to_data(frame, candidate, posterior, data)
        body = as_node(frame.y_of(candidate, rounded(frame, candidate), X))
        distances = target.distance(_values(body, target.x))
        if max(distances[0], distances[1] / 3) > tolerance:
            raise NoShortFormula("The formula found cannot be written accurately in 15 digits.")
        span = (float(data.x[0]), float(data.x[-1]))
        return cls(
            candidate.numbers.size,
            span,
            *distances,
            data.x_name,
            data.y_name,
            body,
            target.x,
            posterior,
            data.x_kind,
        )

    def __call__(self, x: Any, *, extrapolate: bool = False) -> Array:
        """Its values, which are NaN outside the data's range unless `extrapolate`."""
        places, (low, high) = as_x(x, "x", self._x_kind), self._limits
        if not extrapolate:
            places = np.where((low <= places) & (places <= high), places, np.nan)
        flat = places.ravel()
        parts = [
            _values(self._body, flat[i : i + _BATCH]) for i in range(0, flat.size or 1, _BATCH)
        ]
        return np.concatenate(parts).reshape(places.shape)[()]

    def __str__(self) -> str:
        variable = self.x_name if self.x_name.isidentifier() else f"[{self.x_name}]"
        note = f", with {variable} in {self._unit}" if self._unit else ""
        return f"{self.y_name} = {printing.TEXT.write(self._body, variable)}{note}"

    def describe(self) -> str:
        """Where it holds, and how closely."""
        low, high = (
            f"{end:.15g}" + (f" ({date_text(end)})" if self._x_kind == "date" else "")
            for end in self.x_range
        )
        return (
            f"{self.n_parameters} fitted number{'s' * (self.n_parameters > 1)}, valid from "
            f"{low} to {high}; at most {self.largest_distance:.1f} standard errors from "
            f"the curve ({self.rms_distance:.1f} rms)"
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
        Dates are days since 1970-01-01 UTC, but for "excel" the cell holds an ordinary date.
        """
        language = check_language(language)
        if language in ("latex", "sympy"):
            if error:
                raise InputError(f"The error function is not offered in {language}.")
            if language == "sympy":
                return source.as_sympy(self._body, self.x_name)
            x, y = source.latex_name(self.x_name), source.latex_name(self.y_name)
            note = rf", \quad {x} \text{{ in {self._unit}}}" if self._unit else ""
            return f"{y} = {printing.LATEX.write(self._body, x)}{note}"
        source.check_name(name)
        note = f", in {self._unit}" if self._unit else ""
        about = f"{self.y_name} as a function of x = {self.x_name}{note}: {self.describe()}."
        body = _without_overflow(self._body, None if extrapolate else self._x)
        functions = [source.Function(name, body, None if extrapolate else self._limits, about)]
        if error:
            about = f"The standard error of {name}(x), within the range of the data."
            functions.append(source.Function(f"{name}_error", self._error(), self._limits, about))
        if language == "excel":
            origin = _EXCEL_1970 if self._x_kind == "date" else 0
            shifted = _outward(*(end + origin for end in self.x_range))
            functions = [replace(f, limits=f.limits and shifted) for f in functions]
            return source.excel(functions, cell, origin)
        return getattr(source, language)(functions)

    @property
    def _limits(self) -> tuple[float, float]:
        return _outward(*self.x_range)

    @property
    def _unit(self) -> str | None:
        return UNITS.get(self._x_kind)

    def _error(self) -> Node:
        x = np.unique(
            np.interp(np.arange(0, self._x.size - 0.9, 0.25), np.arange(self._x.size), self._x)
        )
        curve, sd = curve_and_scale(self._posterior, x)
        return error_expression(x, np.hypot(sd, self(x) - curve), self._posterior.x_axis.log)


def check_language(language: str) -> str:
    if str(language).lower() not in LANGUAGES:
        raise InputError(f"There is no export to {language!r}. Choose from {', '.join(LANGUAGES)}.")
    return language.lower()


def _outward(low: float, high: float) -> tuple[float, float]:
    """A range, rounded outward to the 15 digits that every language reads alike."""
    down, up = Context(15, ROUND_FLOOR), Context(15, ROUND_CEILING)
    return float(down.create_decimal(repr(low))), float(up.create_decimal(repr(high)))


def _values(body: Node, x: Array) -> Array:
    with np.errstate(all="ignore"):
        return body.evaluate(x, NUMPY) + 0.0 * x


def _without_overflow(node: Node, x: Array | None) -> Node:
    """Holds each exponent that could overflow at these x; at any x, if None."""
    if node.op in ("x", "number"):
        return node
    args = tuple(_without_overflow(part, x) for part in node.args)
    if node.op == "exp":
        probes = np.array([-1e30, 1e-30, 1e30]) if x is None else x
        if (_values(args[0], probes) > LARGEST_EXPONENT).any():
            args = (Node("min", (args[0], as_node(LARGEST_EXPONENT))),)
    return Node(node.op, args)
