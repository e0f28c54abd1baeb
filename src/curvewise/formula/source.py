"""Wraps an expression as a function in each language."""

import keyword
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from curvewise.exceptions import InputError
from curvewise.formula import printing
from curvewise.formula.expression import WHOLE_POWERS, Node

_LONGEST_CELL = 8192  # characters in an Excel formula
_LAST_COLUMN = 16384  # XFD
_MOST_LINES, _LONGEST_LINE = 255, 132  # Fortran's limits on continuation lines, and on their length
_WIDTH, _INDENT = 88, 8  # of the code written; and of a continued line
_TAKEN = "x np exp log cos sqrt abs max min pow fmax fmin fabs merge double int float function var"


@dataclass(frozen=True)
class Function:
    name: str
    body: Node
    arguments: Sequence[str]
    limits: Sequence[tuple[float, float]]  # for each argument, or none; outside them it gives NaN
    about: str

    @property
    def bounds(self) -> list[tuple[str, float, float]]:
        return [(x, *ends) for x, ends in zip(self.arguments, self.limits, strict=False)]

    def listed(self, template: str = "{}", between: str = ", ") -> str:
        return between.join(map(template.format, self.arguments))

    def comment(self, mark: str) -> str:
        """Only harmless characters are kept, so a column's name cannot end the comment."""
        text = re.sub(r"[^A-Za-z0-9 _.,:;()\[\]%+=<>^-]", "_", self.about)
        return textwrap.fill(text, _WIDTH, initial_indent=mark + " ", subsequent_indent=mark + " ")


def check_name(name: str, arguments: Sequence[str]) -> None:
    if (
        not re.fullmatch(r"[A-Za-z]\w{0,50}", name, re.A)
        or keyword.iskeyword(name)
        or name.lower() in (*_TAKEN.split(), *arguments)
    ):
        raise InputError(
            f"{name!r} cannot name a function. Use a free name, of letters, digits and _."
        )


def _wrapped(text: str, end: str = "") -> str:
    lines = textwrap.wrap(text, _WIDTH - _INDENT, break_long_words=False, break_on_hyphens=False)
    return f"{end}\n{' ' * _INDENT}".join(lines)


def python(f: Function) -> str:
    lines = [f.comment("#"), f"def {f.name}({f.listed()}):"]
    lines += [f"    {x} = np.asarray({x}, dtype=float)" for x in f.arguments]
    for x, low, high in f.bounds:
        lines.append(f"    {x} = np.where(({low!r} <= {x}) & ({x} <= {high!r}), {x}, np.nan)")
    body = _wrapped(printing.PYTHON.write(f.body, f.arguments))
    result = f"    return y + {f.listed('0.0 * {}', ' + ')}"
    return "\n".join([*lines, f"    y = (\n        {body}\n    )", result])


def _in_braces(f: Function, notation: printing.Notation, head: str, nan: str) -> str:
    lines = [f.comment("//"), head + " {"]
    for x, low, high in f.bounds:
        lines.append(f"    if (!({x} >= {low!r} && {x} <= {high!r})) return {nan};")
    return "\n".join([*lines, f"    return {_wrapped(notation.write(f.body, f.arguments))};", "}"])


def c(f: Function) -> str:
    return _in_braces(f, printing.C, f"double {f.name}({f.listed('double {}')})", "NAN")


def javascript(f: Function) -> str:
    return _in_braces(f, printing.JAVASCRIPT, f"function {f.name}({f.listed()})", "NaN")


def fortran(f: Function) -> str:
    arguments = _wrapped(f.listed(), " &")
    lines = [
        f.comment("!"),
        f"pure function {f.name}({arguments})",
        "    use, intrinsic :: ieee_arithmetic",
        "    implicit none",
        f"    double precision, intent(in) :: {arguments}",
        f"    double precision :: {f.name}",
    ]
    if len(lines[1].partition("\n")[0]) > _LONGEST_LINE:
        lines[1] = lines[1].replace("(", "( &\n        ")
    if f.limits:
        lines.append(f"    {f.name} = ieee_value({f.arguments[0]}, ieee_quiet_nan)")
    for x, *ends in f.bounds:
        low, high = map(printing.FORTRAN.number, ends)
        lines.append(f"    if (.not. ({x} >= {low} .and. {x} <= {high})) return")
    return "\n".join([*lines, *_statements(f, f.body), f"end function {f.name}"])


def _statements(f: Function, node: Node) -> list[str]:
    """Fortran that sets the result to `node`. One too long for a statement is built up in the
    result, from its first part."""
    text = _wrapped(printing.FORTRAN.write(node, [*f.arguments, f.name]), " &")
    if text.count("\n") < _MOST_LINES:
        return [f"    {f.name} = &\n        {text}"]
    cut = (len(node.args) + 1) // 2 if node.op == "sum" else 1
    first = Node("sum", node.args[:cut]) if cut > 1 else node.args[0]
    rest = Node(node.op, (Node("x", (len(f.arguments),)), *node.args[cut:]))
    return _statements(f, first) + _statements(f, rest)


def code(language: str, functions: list[Function]) -> str:
    """A source file that defines these functions."""
    define = {"python": python, "c": c, "javascript": javascript, "fortran": fortran}[language]
    heads = {"python": ["import numpy as np"], "c": ["#include <math.h>"]}.get(language, [])
    gap = "\n\n\n" if language == "python" else "\n\n"
    return gap.join([*heads, *map(define, functions)]) + "\n"


def excel(functions: list[Function], cell: str, origin: int = 0) -> str:
    """A line for each function, with x + `origin` in `cell`, and any further inputs to its right.
    The limits are the cells'."""
    cells = _row_from(cell, len(functions[0].arguments))

    def define(f: Function) -> str:
        inputs = [f"({x}-{origin})" if origin else x for x in cells]
        text = printing.EXCEL.write(f.body, inputs).replace(" ", "")
        if f.limits:
            ends = [map(printing.EXCEL.number, pair) for pair in f.limits]
            outside = (f"{x}<{low},{x}>{high}" for x, (low, high) in zip(cells, ends, strict=True))
            text = f"IF(OR({','.join(outside)}),NA(),{text})"
        if len(text) >= _LONGEST_CELL:
            raise InputError(
                f"The formula takes {len(text)} characters, and a cell holds {_LONGEST_CELL}. "
                "A larger tolerance gives a shorter one."
            )
        return "=" + text.upper()

    return "\n".join(map(define, functions))


def _row_from(cell: str, count: int) -> list[str]:
    """The addresses of `count` cells in a row."""
    if not (parts := re.fullmatch(r"(\$?)([A-Za-z]{1,3})(\$?[1-9]\d{0,6})", cell, re.A)):
        raise InputError(f"cell must be a cell's address, such as A1, not {cell!r}.")
    first = sum(26**j * (int(letter, 36) - 9) for j, letter in enumerate(parts[2][::-1]))
    if first + count - 1 > _LAST_COLUMN:
        raise InputError(f"The inputs, from {cell}, would pass a sheet's last column, XFD.")
    return [parts[1] + _letters(first + j) + parts[3] for j in range(count)]


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column else ""


def latex_name(name: str) -> str:
    if re.fullmatch("[A-Za-z]", name):
        return name
    text = re.sub(r"[\\~^\s]", " ", name)
    return r"\text{" + re.sub(r"([#$%&_{}])", r"\\\1", text) + "}"


def as_sympy(body: Node, names: Sequence[str]) -> Any:
    """The expression as it stands: SymPy's own rearranging would lose digits at large x."""
    import sympy

    def held(function: Any) -> Callable[..., Any]:
        return lambda *parts: function(*parts, evaluate=False)

    def power(base: Any, exponent: float) -> Any:
        whole = exponent == -1 or exponent in WHOLE_POWERS
        return sympy.Pow(base, int(exponent) if whole else exponent, evaluate=False)

    named = {"sum": sympy.Add, "product": sympy.Mul, "exp": sympy.exp, "log": sympy.log}
    named |= {"cos": sympy.cos, "sqrt": sympy.sqrt, "abs": sympy.Abs}
    named |= {"max": sympy.Max, "min": sympy.Min}
    functions: dict[str, Any] = {op: held(function) for op, function in named.items()} | {
        "negative": lambda a: sympy.Mul(-1, a, evaluate=False),
        "ratio": lambda a, b: sympy.Mul(a, power(b, -1), evaluate=False),
        "power": power,
        "at_least": lambda a, b: sympy.Piecewise((1, a >= b), (0, True)),
    }
    return sympy.sympify(body.evaluate([sympy.Symbol(name) for name in names], functions))
