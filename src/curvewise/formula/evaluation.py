"""An expression's values, and the guard that keeps an export's from overflowing."""

import numpy as np

from curvewise._types import Array
from curvewise.formula.expression import LARGEST_EXPONENT, NUMPY, Node, as_node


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
