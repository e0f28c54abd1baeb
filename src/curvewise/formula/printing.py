"""Writes an expression in each language's own notation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from curvewise.formula.expression import WHOLE_POWERS, Node, split_sign

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_BINDING = {"sum": _SUM, "negative": _SUM, "product": _PRODUCT, "ratio": _PRODUCT, "power": _POWER}


def _plain_number(value: float) -> str:
    return f"{value:.15g}"


@dataclass(frozen=True)
class Notation:
    """`calls` holds a template for each operation that is not written in the usual infix way."""

    calls: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""  # of the functions that have no template
    number: Callable[[float], str] = repr
    times: str = "*"
    raised: str = "{}**{}"
    brackets: str = "({})"
    minus_binds_first: bool = False  # as in a spreadsheet, where -2^2 is 4

    def write(self, node: Node, names: Sequence[str], context: int = _SUM) -> str:
        text = self._bare(node, names)
        binding = _ATOM if node.op in self.calls else _BINDING.get(node.op, _ATOM)
        signed = node.op == "number" and text.startswith("-")
        return self.brackets.format(text) if (_SUM if signed else binding) < context else text

    def _bare(self, node: Node, names: Sequence[str]) -> str:
        def part(index: int, context: int) -> str:
            return self.write(node.args[index], names, context)

        if node.op == "x":
            return str(names[node.args[0]])
        if node.value is not None:
            return self.number(node.value)
        if node.op == "sum":
            return part(0, _SUM) + "".join(self._addend(term, names) for term in node.args[1:])
        if node.op == "negative":
            return "-" + part(0, _ATOM if self.minus_binds_first else _PRODUCT)
        if node.op in self.calls or node.op not in _BINDING:
            parts = [part(index, _SUM) for index in range(len(node.args))]
            usual = f"{self.prefix}{node.op}({', '.join(['{}'] * len(parts))})"
            return self.calls.get(node.op, usual).format(*parts)
        if node.op == "product":
            return part(0, _PRODUCT) + self.times + part(1, _PRODUCT)
        if node.op == "ratio":
            return f"{part(0, _PRODUCT)}/{part(1, _POWER)}"
        exponent = node.args[1].value
        whole = str(int(exponent)) if exponent in WHOLE_POWERS else part(1, _ATOM)
        return self.raised.format(part(0, _ATOM + (node.args[0].op in self.calls)), whole)

    def _addend(self, node: Node, names: Sequence[str]) -> str:
        negative, size = split_sign(node)
        return (" - " if negative else " + ") + self.write(size, names, _PRODUCT)


def _double(value: float) -> str:
    text = repr(value)
    return text.replace("e", "d") if "e" in text else text + "d0"


def _latex_number(value: float) -> str:
    digits, _, exponent = _plain_number(value).partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


TEXT = Notation({"at_least": "({} >= {})"}, number=_plain_number)
PYTHON = Notation(
    {"at_least": "({} >= {})", "max": "np.maximum({}, {})", "min": "np.minimum({}, {})"}, "np."
)
C = Notation(
    {"at_least": "({} >= {})", "power": "pow({}, {})"}
    | {"max": "fmax({}, {})", "min": "fmin({}, {})", "abs": "fabs({})"}
)
FORTRAN = Notation({"at_least": "merge(1.0d0, 0.0d0, {} >= {})"}, number=_double)
JAVASCRIPT = Notation({"at_least": "({} >= {} ? 1 : 0)", "power": "Math.pow({}, {})"}, "Math.")
EXCEL = Notation(
    {"at_least": "IF({}>={},1,0)", "log": "LN({})"},
    number=_plain_number,
    raised="{}^{}",
    minus_binds_first=True,
)
LATEX = Notation(
    {name: rf"\{name}\left({{}}\right)" for name in ("exp", "cos")}
    | {name: rf"\{name}\left({{}}, {{}}\right)" for name in ("max", "min")}
    | {"log": r"\ln\left({}\right)", "sqrt": r"\sqrt{{{}}}", "abs": r"\left|{}\right|"}
    | {"ratio": r"\frac{{{}}}{{{}}}", "at_least": r"\left[{} \ge {}\right]"},
    number=_latex_number,
    times=r" \cdot ",
    raised="{}^{{{}}}",
    brackets=r"\left({}\right)",
)
