"""An expression tree, made by running ordinary NumPy code on a symbol."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from curvewise._types import Array
from curvewise.basis.elementary import FADED, Value


def _operators(name: str) -> tuple[Value, Value]:
    """A ufunc as an operator, and as its reflected form."""
    ufunc = getattr(np, name)
    return (lambda node, other: ufunc(node, other)), (lambda node, other: ufunc(other, node))


@dataclass(frozen=True)
class Node:
    """`op` is "x" (whose argument says which input), "number" (its value), or a key of `NUMPY`."""

    op: str
    args: tuple[Any, ...] = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Value) -> "Node":
        return _BUILDERS[ufunc.__name__](*map(as_node, inputs))

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __pow__, __ge__ = _operators("power")[0], _operators("greater_equal")[0]

    def __neg__(self) -> "Node":
        return _negative(self)

    @property
    def value(self) -> float | None:
        return self.args[0] if self.op == "number" else None

    def evaluate(
        self, inputs: Sequence[Value], functions: Mapping[str, Callable[..., Value]]
    ) -> Value:
        if self.op == "x":
            return inputs[self.args[0]]
        if self.op == "number":
            return self.args[0]
        return functions[self.op](*(part.evaluate(inputs, functions) for part in self.args))


X = Node("x", (0,))
LARGEST_EXPONENT = 700.0  # exp is held here, so that a tail gives zero and not an overflow
WHOLE_POWERS = range(31)  # these are multiplied out, and are written without a point


def symbols(count: int) -> Value:
    """A row of several inputs."""
    return np.array([Node("x", (j,)) for j in range(count)], dtype=object)


def _power(base: Value, exponent: float) -> Value:
    if exponent in WHOLE_POWERS[3:]:  # far quicker than pow
        return _power(base, exponent - 1) * base
    return base**exponent


NUMPY: dict[str, Callable[..., Value]] = {
    "sum": lambda first, *rest: sum(rest, first),
    "negative": operator.neg,
    "product": operator.mul,
    "ratio": operator.truediv,
    "power": _power,
    "exp": lambda t: np.exp(np.clip(t, -LARGEST_EXPONENT, LARGEST_EXPONENT)),
    "log": np.log,
    "cos": np.cos,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "max": np.maximum,
    "min": np.minimum,
    "at_least": lambda a, b: 1.0 * (a >= b),
}


def values_of(body: Node, x: Array) -> Array:
    """x has a column for each input, or is the only one."""
    inputs = list(np.ascontiguousarray(np.atleast_2d(x.T)))
    with np.errstate(all="ignore"):
        return sum((0.0 * column for column in inputs), body.evaluate(inputs, NUMPY))


def extremes(count: int) -> Array:
    """Points with one input, or all, huge or tiny."""
    which = np.r_[np.eye(count), np.ones((1, count))]
    return np.concatenate([np.where(which, far, 1.0) for far in (-1e30, 1e-30, 1e30)])


def without_overflow(node: Node, x: Array) -> Node:
    """Holds each exponent that could overflow at these x."""
    if node.op in ("x", "number"):
        return node
    args = tuple(without_overflow(part, x) for part in node.args)
    if node.op == "exp" and (values_of(args[0], x) > LARGEST_EXPONENT).any():
        args = (Node("min", (args[0], as_node(LARGEST_EXPONENT))),)
    return Node(node.op, args)


def as_node(value: Value) -> Node:
    """Numbers are kept to 15 digits, which is all that a spreadsheet reads."""
    return value if isinstance(value, Node) else Node("number", (float(f"{value:.15g}"),))


def split_sign(node: Node) -> tuple[bool, Node]:
    """Whether a node would be written with a leading minus, and the node without it."""
    if node.op == "negative":
        return True, node.args[0]
    if node.value is not None and node.value < 0:
        return True, as_node(-node.value)
    return False, node


def _negative(node: Node) -> Node:
    if node.value is not None:
        return as_node(-node.value)
    return node.args[0] if node.op == "negative" else Node("negative", (node,))


def _sum(first: Node, second: Node) -> Node:
    if first.value == 0 or second.value == 0:
        return second if first.value == 0 else first
    return Node("sum", (*first.args, second) if first.op == "sum" else (first, second))


def _signed(combine: Callable[[Node, Node], Node]) -> Callable[[Node, Node], Node]:
    """Brings the signs of a product or ratio out in front."""

    def build(first: Node, second: Node) -> Node:
        (one, first), (other, second) = split_sign(first), split_sign(second)
        return _negative(combine(first, second)) if one != other else combine(first, second)

    return build


@_signed
def _product(first: Node, second: Node) -> Node:
    if first.value == 0 or second.value == 1:
        return first
    if second.value == 0 or first.value == 1:
        return second
    if first == second:
        return _raise(first, as_node(2))
    if first.op == "power" and first.args[0] == second:
        return _raise(second, as_node(first.args[1].value + 1))
    if first.op == "product" and first.args[1] == second:
        return _product(first.args[0], _product(second, second))
    if second.op == "ratio" and second.args[0].value == 1:
        return _ratio(first, second.args[1])
    return Node("product", (first, second))


@_signed
def _ratio(first: Node, second: Node) -> Node:
    return first if second.value == 1 else Node("ratio", (first, second))


def _raise(base: Node, exponent: Node) -> Node:
    if exponent.value in (1, -1):
        return base if exponent.value == 1 else _ratio(as_node(1), base)
    return Node("power", (base, exponent))


def _log(node: Node) -> Node:
    """Without the floor of `elementary.log`, which only the sampler needs."""
    return Node("log", (node.args[0] if node.op == "max" else node,))


def _exp(node: Node) -> Node:
    """Without the bounds of `elementary.exp`. exp(a·log(t)) is written as a power."""
    if node.op == "min" and node.args[1].value == FADED:
        node = node.args[0].args[0]
    negative, size = split_sign(node)
    if size.op == "product" and size.args[0].value is not None and size.args[1].op == "log":
        return _raise(size.args[1].args[0], as_node(size.args[0].value * (-1 if negative else 1)))
    return Node("exp", (node,))


def _call(op: str) -> Callable[..., Node]:
    return lambda *args: Node(op, args)


_BUILDERS: dict[str, Callable[..., Node]] = {
    "add": _sum,
    "subtract": lambda first, second: _sum(first, _negative(second)),
    "negative": _negative,
    "multiply": _product,
    "divide": _ratio,
    "power": _raise,
    "maximum": _call("max"),
    "minimum": _call("min"),
    "exp": _exp,
    "log": _log,
    "cos": _call("cos"),
    "sqrt": _call("sqrt"),
    "absolute": _call("abs"),
    "greater_equal": _call("at_least"),
}
