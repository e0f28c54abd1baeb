"""A costly function at very many x, from its values at few: piecewise Chebyshev interpolation.

The function is computed at each panel's Chebyshev points, and the polynomial through them is kept
if its last coefficients are negligible. Otherwise the panel is cut in two. The first `edges` must
be close enough together that no feature can hide between a panel's nodes.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from curvewise._types import Array, Indices

_NODES = chebyshev.chebpts2(9)  # these include both ends
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _NODES.size - 1)).T
_TAIL = 3  # the last coefficients, whose sum stands for the error
_FEW = 2 * _NODES.size
_NARROWEST = 1e-14  # of a panel, in u
_ROUNDING = 32 * np.finfo(float).eps

Function = Callable[[Array], Array]  # of u: values and the errors allowed, shape (2, ..., n)


def interpolate(function: Function, u: Array, edges: Array) -> Array:
    """The values of `function` at u, shape (..., len(u)).

    A panel that holds only a few of u is computed exactly, so a jump is never smeared. Where the
    computed values are monotone or positive, so are those between them.
    """
    points, order = np.unique(u, return_inverse=True)
    values = np.empty(function(points[:1])[0].shape[:-1] + points.shape)
    pending = np.ones(points.size, dtype=bool)
    panels = _first_panels(points, edges)
    while (panels := panels[panels[:, 1] - panels[:, 0] > _FEW]).size:
        known, slack = _at_nodes(function, points[panels[:, 0]], points[panels[:, 1] - 1])
        good = slack.reshape(len(panels), -1).min(axis=1) >= 0
        for index in good.nonzero()[0]:
            span = slice(*panels[index])
            values[..., span], changes = _across(known[index], points[span])
            good[index] = (changes <= slack[index]).all()
            pending[span] = not good[index]
        panels = _halves(panels[~good])
    values[..., pending] = function(points[pending])[0]
    return values.take(order, axis=-1)


def piecewise(function: Function, edges: Array, jumps: Array, most: int) -> tuple[Array, Array]:
    """Polynomials for any u within `edges`: the edges of up to about `most` panels, and their
    coefficients, shape (panels, rows, nodes). These are NaN where no polynomial served.

    A panel is cut at the middle one of its `jumps`, if it has any. The nodes stay just inside its
    ends, so a jump is never smeared.
    """
    lows, highs, inset = edges[:-1], edges[1:], _NARROWEST / 10
    kept: dict[float, Array] = {}
    while lows.size:
        known, slack = _at_nodes(function, lows + inset, highs - inset)
        good = slack.min(axis=1) >= 0
        known[~good] = np.nan
        done = good | (highs - lows < _NARROWEST) | (len(kept) + lows.size + (~good).sum() > most)
        kept.update(zip(lows[done], known[done] @ _TO_COEFFICIENTS, strict=True))
        lows, highs = lows[~done], highs[~done]
        first, last = jumps.searchsorted(lows, "right"), jumps.searchsorted(highs)
        cuts = np.where(first < last, np.r_[jumps, 0.0][(first + last) // 2], (lows + highs) / 2)
        lows, highs = np.r_[lows, cuts], np.r_[cuts, highs]
    starts = sorted(kept)
    return np.r_[starts, edges[-1]], np.array([kept[start] for start in starts])


def _first_panels(points: Array, edges: Array) -> Indices:
    """Rows of (start, stop) that cover the finite points."""
    cuts = np.unique(points.searchsorted(np.r_[np.finfo(float).min, edges, np.inf]))
    return np.column_stack([cuts[:-1], cuts[1:]])


def _halves(panels: Indices) -> Indices:
    starts, stops = panels.T
    middles = (starts + stops) // 2
    return np.column_stack([starts, middles, middles, stops]).reshape(-1, 2)


def _at_nodes(function: Function, lows: Array, highs: Array) -> tuple[Array, Array]:
    """Each panel's values, shape (panels, ..., nodes), and the polynomial's spare tolerance."""
    nodes = np.outer(lows, (1 - _NODES) / 2) + np.outer(highs, (1 + _NODES) / 2)
    values, allowed = (
        part.reshape(part.shape[:-1] + nodes.shape) for part in function(nodes.ravel())
    )
    with np.errstate(invalid="ignore", over="ignore"):  # such panels fail the comparison
        coefficients = values @ _TO_COEFFICIENTS
        errors = np.abs(coefficients[..., -_TAIL:]).sum(axis=-1)
        slack = (allowed + _ROUNDING * np.abs(values)).min(axis=-1) - errors
    return np.moveaxis(values, -2, 0), np.moveaxis(slack, -1, 0)


def _across(known: Array, points: Array) -> tuple[Array, Array]:
    """The polynomials through nodes that run from the first of `points` to the last, kept to the
    nodes' shape; and the most that this changed each."""
    t = (points - points[0]) / (points[-1] - points[0]) * 2 - 1
    plain = chebyshev.chebval(t, np.moveaxis(known @ _TO_COEFFICIENTS, -1, 0))
    kept = np.empty_like(plain)
    for row in np.ndindex(known.shape[:-1]):
        kept[row] = _in_keeping(plain[row], known[row])
    return kept, np.abs(kept - plain).max(axis=-1)


def _in_keeping(values: Array, known: Array) -> Array:
    """`values`, without any turn or change of sign that the known ones lack."""
    steps = np.diff(known)
    if (steps >= 0).all():
        return np.maximum.accumulate(values).clip(known[0], known[-1])
    if (steps <= 0).all():
        return np.minimum.accumulate(values).clip(known[-1], known[0])
    return np.maximum(values, known.min() / 2) if known.min() > 0 else values
