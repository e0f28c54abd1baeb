"""A formula's own standard error, as an expression."""

import numpy as np

from curvewise._base import Array
from curvewise.formula.expression import Node, X, as_node

_SLACK = 0.04  # in the log of the error


def error_expression(x: Array, errors: Array, log_x: bool) -> Node:
    """A broken line through log(errors), with as few corners as keep it within the slack."""
    t, heights = np.log(x) if log_x else x, np.log(errors)
    corners = [0, x.size - 1]
    while (miss := np.abs(np.interp(t, t[corners], heights[corners]) - heights)).max() > _SLACK:
        corners = sorted([*corners, int(miss.argmax())])
    symbol, total = np.log(X) if log_x else X, as_node(round(heights[0], 3))
    levels = heights[corners].round(3)
    for left, right, rise in zip(corners, corners[1:], np.diff(levels).round(3), strict=False):
        length = float(f"{t[right] - t[left]:.3g}")
        start = round(float(t[left]), 2 - int(np.floor(np.log10(length))))
        total = total + rise * np.minimum(np.maximum((symbol - start) / length, 0.0), 1.0)
    return as_node(np.exp(total) if total.value is None else np.exp(total.value))
