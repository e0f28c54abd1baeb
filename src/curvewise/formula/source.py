"""Wraps an expression as a function in each language."""

import keyword
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from curvewise._base import InputError
from curvewise.formula import printing
from curvewise.formula.expression import Node

_LONGEST_CELL = 8192  # characters in an Excel formula
_TAKEN = "x np exp log cos sqrt abs max min pow fmax fmin fabs merge double int float function var"


@dataclass(frozen=True)
class Function:
    name: str
    body: Node
    limits: tuple[float, float] | None  # outside these it gives NaN
    about: str

    def comment(self, mark: str) -> str:
        """Only harmless characters are kept, so a column's name cannot end the comment."""
        text = re.sub(r"[^A-Za-z0-9 _.,:;()\[\]%+=<>^-]", "_", self.about)
        return textwrap.fill(text, 88, initial_indent=mark + " ", subsequent_indent=mark + " ")


def check_name(name: str) -> None:
    if (
        not re.fullmatch(r"[A-Za-z]\w{0,50}", name, re.A)
        or keyword.iskeyword(name)
        or name.lower() in _TAKEN.split()
    ):
        raise InputError(
            f"{name!r} cannot name a function. Use a free name, of letters, digits and _."
        )


def _wrapped(text: str, indent: int, end: str = "") -> str:
    lines = textwrap.wrap(text, 80, break_long_words=False, break_on_hyphens=False)
    return f"{end}\n{' ' * indent}".join(lines)


def python(functions: list[Function]) -> str:
    def define(f: Function) -> str:
        lines = [f.comment("#"), f"def {f.name}(x):", "    x = np.asarray(x, dtype=float)"]
        if f.limits:
            lines.append("    x = np.where(({!r} <= x) & (x <= {!r}), x, np.nan)".format(*f.limits))
        body = _wrapped(printing.PYTHON.write(f.body, "x"), 8)
        return "\n".join([*lines, f"    y = (\n        {body}\n    )", "    return y + 0.0 * x"])

    return "\n\n\n".join(["import numpy as np", *map(define, functions)]) + "\n"


def _braces(notation: printing.Notation, head: str, nan: str) -> Callable[[Function], str]:
    def define(f: Function) -> str:
        lines = [f.comment("//"), head.format(f.name) + " {"]
        if f.limits:
            lines.append(f"    if (!(x >= {f.limits[0]!r} && x <= {f.limits[1]!r})) return {nan};")
        return "\n".join([*lines, f"    return {_wrapped(notation.write(f.body, 'x'), 8)};", "}"])

    return define


def c(functions: list[Function]) -> str:
    define = _braces(printing.C, "double {}(double x)", "NAN")
    return "\n\n".join(["#include <math.h>", *map(define, functions)]) + "\n"


def javascript(functions: list[Function]) -> str:
    return "\n\n".join(map(_braces(printing.JAVASCRIPT, "function {}(x)", "NaN"), functions)) + "\n"


def fortran(functions: list[Function]) -> str:
    def define(f: Function) -> str:
        lines = [
            f.comment("!"),
            f"pure function {f.name}(x)",
            "    use, intrinsic :: ieee_arithmetic",
            "    implicit none",
            "    double precision, intent(in) :: x",
            f"    double precision :: {f.name}",
        ]
        if f.limits:
            low, high = map(printing.FORTRAN.number, f.limits)
            lines += [
                f"    {f.name} = ieee_value(x, ieee_quiet_nan)",
                f"    if (.not. (x >= {low} .and. x <= {high})) return",
            ]
        body = _wrapped(printing.FORTRAN.write(f.body, "x"), 8, " &")
        return "\n".join([*lines, f"    {f.name} = &\n        {body}", f"end function {f.name}"])

    return "\n\n".join(map(define, functions)) + "\n"


def excel(functions: list[Function], cell: str, origin: int = 0) -> str:
    """A line for each function, with x + `origin` in `cell`. The limits are the cell's."""
    if not re.fullmatch(r"\$?[A-Za-z]{1,3}\$?[1-9]\d{0,6}", cell, re.A):
        raise InputError(f"cell must be a cell's address, such as A1, not {cell!r}.")

    def define(f: Function) -> str:
        text = printing.EXCEL.write(f.body, f"({cell}-{origin})" if origin else cell).replace(
            " ", ""
        )
        if f.limits:
            low, high = map(printing.EXCEL.number, f.limits)
            text = f"IF(OR({cell}<{low},{cell}>{high}),NA(),{text})"
        if len(text) >= _LONGEST_CELL:
            raise InputError(
                f"The formula takes {len(text)} characters, and a cell holds {_LONGEST_CELL}. "
                "A larger tolerance gives a shorter one."
            )
        return "=" + text.upper()

    return "\n".join(map(define, functions))


def latex_name(name: str) -> str:
    if re.fullmatch("[A-Za-z]", name):
        return name
    text = re.sub(r"[\\~^\s]", " ", name)
    return r"\text{" + re.sub(r"([#$%&_{}])", r"\\\1", text) + "}"


def as_sympy(body: Node, variable: str) -> Any:
    """The expression as it stands: SymPy's own rearranging would lose digits at large x."""
    import sympy

    def held(function: Any) -> Callable[..., Any]:
        return lambda *parts: function(*parts, evaluate=False)

    def power(base: Any, exponent: float) -> Any:
        return sympy.Pow(
            base, int(exponent) if exponent in range(-1, 31) else exponent, evaluate=False
        )

    named = {"sum": sympy.Add, "product": sympy.Mul, "exp": sympy.exp, "log": sympy.log}
    named |= {"cos": sympy.cos, "sqrt": sympy.sqrt, "abs": sympy.Abs, "max": sympy.Max}
    functions: dict[str, Any] = {op: held(function) for op, function in named.items()} | {
        "negative": lambda a: sympy.Mul(-1, a, evaluate=False),
        "ratio": lambda a, b: sympy.Mul(a, power(b, -1), evaluate=False),
        "power": power,
        "at_least": lambda a, b: sympy.Piecewise((1, a >= b), (0, True)),
    }
    return sympy.sympify(body.evaluate(sympy.Symbol(variable), functions))
