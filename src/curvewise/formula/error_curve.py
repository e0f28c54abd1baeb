"""A formula's own standard error, as an expression."""

from dataclasses import replace

import numpy as np

from curvewise._types import Array
from curvewise.formula.expression import Node, X, as_node, symbols
from curvewise.formula.least_squares import Frame
from curvewise.formula.rounding import rounded
from curvewise.formula.several.check_points import curve_and_scale
from curvewise.formula.several.mars import Stepwise
from curvewise.formula.several.products import effects, in_order
from curvewise.formula.several.search import model_variables, model_widths
from curvewise.formula.target import Target
from curvewise.posterior.interface import Posterior

_SLACK = 0.04  # in the log of the error
_SURFACE_SLACK, _MOST_NUMBERS = 0.1, 300  # for several inputs, in rms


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


def error_surface(surface: Posterior, x: Array, values: Array) -> tuple[Node, float]:
    """The error of a formula that has these values at x, and that error's own relative miss in rms.

    It is fitted at half of the points, and its miss is measured at the others.
    """
    curve, sd = curve_and_scale(surface, x)
    errors = np.hypot(sd, values - curve)
    half = errors[::2]
    target = Target(x[::2], half, half, (np.arange(half.size),), _SURFACE_SLACK)
    frame = Frame(target, False, True, np.arange(half.size))
    inputs = np.ptp(x, axis=0).nonzero()[0].tolist()
    variables = model_variables(surface, x, inputs)
    with np.errstate(all="ignore"):
        steps = Stepwise(frame, variables, model_widths(surface)[inputs], ())
        steps.grow(1.0, np.inf, _MOST_NUMBERS)
        total = in_order(steps.total)
        own = replace(target, curve=frame.y_of(total, total.numbers, target.x))
        numbers = rounded(replace(frame, target=own), total, effects(frame, total))
    miss = np.log(frame.y_of(total, numbers, x[1::2]) / errors[1::2])
    return as_node(frame.y_of(total, numbers, symbols(x.shape[1]))), float(np.mean(miss**2) ** 0.5)
