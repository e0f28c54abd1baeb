"""An expression as MathML, in pieces between which a line may break."""

from collections.abc import Sequence

from curvewise.formula.expression import Node, split_sign

_SHORT = 9  # numbers and symbols that stay on one line
_MINUS, _PLUS = '<mo form="infix">−</mo>', '<mo form="infix">+</mo>'
_SIGN, _TIMES = '<mo form="prefix">−</mo>', '<mo lspace="0.15em" rspace="0.15em">⋅</mo>'


def equation(body: Node, inputs: int) -> list[str]:
    """In terms of x, or x₁, x₂ and so on: the users' names never enter the markup."""
    several = [f"<msub><mi>x</mi><mn>{j + 1}</mn></msub>" for j in range(inputs)]
    first, *rest = _pieces(body, several or ["<mi>x</mi>"])
    return [f"<mi>y</mi><mo>=</mo>{first}", *rest]


def _pieces(node: Node, xs: Sequence[str]) -> list[str]:
    if node.op == "x":
        return [xs[node.args[0]]]
    if node.value is not None:
        return [_number(node.value)]
    pieces = _compound(node, xs)
    return ["".join(pieces)] if _leaves(node) <= _SHORT else pieces


def _compound(node: Node, xs: Sequence[str]) -> list[str]:
    def whole(part: Node) -> str:
        return f"<mrow>{''.join(_pieces(part, xs))}</mrow>"

    first, last = node.args[0], node.args[-1]
    match node.op:
        case "sum":
            pieces = _pieces(first, xs)
            for negative, size in map(split_sign, node.args[1:]):
                pieces += _after(_MINUS if negative else _PLUS, _factor(size, xs))
            return pieces
        case "negative":
            return _after(_SIGN, _factor(first, xs))
        case "product":
            (*before, left), right = _factor(first, xs), _factor(last, xs)
            if _leaves(first) > 2:
                return [*before, left, *_after(_TIMES, right)]
            return [*before, *_after(left + _TIMES, right)]
        case "ratio":
            return [f"<mfrac>{whole(first)}{whole(last)}</mfrac>"]
        case "power":
            base = whole(first) if first.op == "x" else _fenced([whole(first)])[0]
            return [f"<msup>{base}{whole(last)}</msup>"]
        case "sqrt":
            return [f"<msqrt>{whole(first)}</msqrt>"]
        case "abs":
            return _fenced([whole(first)], "||")
        case "at_least":
            return _fenced([f"{whole(first)}<mo>≥</mo>{whole(last)}"], "[]")
    inside = ["<mo>,</mo>".join(map(whole, node.args))] if node.args[1:] else _pieces(first, xs)
    return _after(f"<mi>{'ln' if node.op == 'log' else node.op}</mi>", _fenced(inside))


def _factor(node: Node, xs: Sequence[str]) -> list[str]:
    pieces = _pieces(node, xs)
    return _fenced(pieces) if node.op == "sum" or split_sign(node)[0] else pieces


def _fenced(pieces: list[str], marks: str = "()") -> list[str]:
    """Brackets stretch only where both are on one line."""
    if len(pieces) == 1:
        return [f"<mrow><mo>{marks[0]}</mo>{pieces[0]}<mo>{marks[1]}</mo></mrow>"]
    opening, closing = (f'<mo stretchy="false">{mark}</mo>' for mark in marks)
    return _after(opening, [*pieces[:-1], pieces[-1] + closing])


def _after(markup: str, pieces: list[str]) -> list[str]:
    return [markup + pieces[0], *pieces[1:]]


def _number(value: float) -> str:
    digits, _, exponent = f"{abs(value):.15g}".partition("e")
    text = _SIGN * (value < 0) + f"<mn>{digits}</mn>"
    if exponent:
        text += f"<mo>×</mo><msup><mn>10</mn><mrow>{_number(int(exponent))}</mrow></msup>"
    return text


def _leaves(node: Node) -> int:
    return 1 if node.op in ("x", "number") else sum(map(_leaves, node.args))
