"""A formula's own standard error, as an expression."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from curvewise._types import Array
from curvewise.formula.expression import Node, X, as_node, symbols
from curvewise.formula.least_squares import Frame, broken_lines
from curvewise.formula.rounding import rounded
from curvewise.formula.several.mars import Mars
from curvewise.formula.several.products import effects
from curvewise.formula.several.search import model_variables, model_widths
from curvewise.formula.target import Target, curve_and_scale, subdivided
from curvewise.posterior.interface import Posterior

_SLACK, _FINER = 0.04, 4  # in the log of the error, at so many times the formula's own x
_SURFACE_SLACK, _MOST_NUMBERS = 0.1, 300  # for several inputs, in rms
_DIGITS = 3  # decimals in the log of the error


def standard_error(
    formula: Callable[[Array], Array], posterior: Posterior, x: Array
) -> tuple[Node, str]:
    """√(sd² + (formula − curve)²) for a formula checked at x, and any remark on its accuracy."""
    x = x if x.ndim > 1 else np.unique(subdivided(x, _FINER))
    curve, sd = curve_and_scale(posterior, x)
    errors = np.hypot(sd, formula(x) - curve)
    if x.ndim == 1:
        return _broken_line(x, errors, posterior.x_axis.log), ""
    body, miss = _surface(posterior, x, errors)
    return body, f" It is good to {miss:.0%} in rms."


def _broken_line(x: Array, errors: Array, log_x: bool) -> Node:
    """A broken line through log(errors), with as few corners as keep it within the slack."""
    t, heights = np.log(x) if log_x else x, np.log(errors)
    lines = broken_lines(t, heights)
    corners = next(each for each, line in lines if not np.abs(line - heights).max() > _SLACK)
    symbol, total = np.log(X) if log_x else X, as_node(round(heights[0], _DIGITS))
    rises = np.diff(heights[corners].round(_DIGITS)).round(_DIGITS)
    for left, right, rise in zip(corners, corners[1:], rises, strict=False):
        length = float(f"{t[right] - t[left]:.3g}")
        start = round(float(t[left]), 2 - int(np.floor(np.log10(length))))
        total = total + rise * np.minimum(np.maximum((symbol - start) / length, 0.0), 1.0)
    return as_node(np.exp(total) if total.value is None else np.exp(total.value))


def _surface(surface: Posterior, x: Array, errors: Array) -> tuple[Node, float]:
    """A long formula fitted to half of the errors, and its relative miss in rms at the others."""
    half = errors[::2]
    target = Target(x[::2], half, half, (np.arange(half.size),), _SURFACE_SLACK)
    frame = Frame.whole(target, False, True)
    inputs = np.ptp(x, axis=0).nonzero()[0].tolist()
    variables = model_variables(surface, x, inputs)
    with np.errstate(all="ignore"):
        mars = Mars(frame, variables, model_widths(surface)[inputs], ())
        mars.grow(1.0, np.inf, _MOST_NUMBERS)
        total = mars.total.in_order()
        own = replace(target, curve=frame.fitted(total))
        numbers = rounded(replace(frame, target=own), total, effects(frame, total))
    miss = np.log(frame.y_of(total, numbers, x[1::2]) / errors[1::2])
    return as_node(frame.y_of(total, numbers, symbols(x.shape[1]))), float(np.mean(miss**2) ** 0.5)
