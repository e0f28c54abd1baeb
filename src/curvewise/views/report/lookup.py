"""A fitted curve as piecewise polynomials, which a page can evaluate without the posterior.

A panel is cut until the polynomial through its Chebyshev nodes agrees with the fit, both between
the nodes and at witnesses placed wherever the fit has detail. It is cut at a draw's jump if it
holds one, and the nodes avoid the ends, so a step is not smeared.
"""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from curvewise._types import Array
from curvewise.posterior.interface import Posterior
from curvewise.queries.grid import data_sites, fine_grid
from curvewise.queries.pointwise import in_batches

_LEVEL = 0.95
_NODES, _CHECKS = chebyshev.chebpts1(6), chebyshev.chebpts2(7) * (1 - 1e-6)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _NODES.size - 1)).T
_VALUE, _BAND, _INTERVAL = 0.01, 0.02, 0.005  # errors allowed: of the sd, and of each one's width
_MOST_PANELS, _NARROWEST = 6000, 1e-14

Function = Callable[[Array], Array]  # of u: values and the errors allowed, shape (2, rows, n)


@dataclass(frozen=True)
class Panels:
    starts: Array  # on the model's axis
    stop: float
    coefficients: Array  # (panels, rows, nodes); NaN where no polynomial served

    @property
    def edges(self) -> Array:
        return np.r_[self.starts, self.stop]

    def __call__(self, u: Array) -> Array:
        """Shape (rows, n)."""
        j, edges = (np.searchsorted(self.starts, u, "right") - 1).clip(0), self.edges
        return _polynomials(self.coefficients[j], u, edges[j], edges[j + 1])

    def packed(self) -> dict[str, str | int]:
        arrays = {"edges": self.edges, "coefficients": self.coefficients}
        texts = {k: b64encode(v.astype("<f8").tobytes()).decode() for k, v in arrays.items()}
        return {**texts, "terms": _NODES.size}


@dataclass(frozen=True)
class Lookup:
    posterior: Posterior
    value: Panels  # the curve and its sd
    limits: Panels  # the band's ends; then the interval's, unless the curve is a quantile

    @classmethod
    def of(cls, posterior: Posterior, x: Array) -> "Lookup":
        sites = data_sites(posterior, x)
        jumps = np.unique(posterior.form.breakpoints(sites)[0])
        jumps = jumps[(sites[0] < jumps) & (jumps < sites[-1])]
        size = np.abs(posterior.curve(np.linspace(sites[0], sites[-1], 33)).mean()).max()

        def rounding(values: Array) -> Array:
            return 1e-12 * (np.abs(values) if posterior.y_axis.log else size)

        def value(u: Array) -> Array:
            curve = posterior.curve(u)
            mean, sd = curve.mean(), curve.sd()
            return np.array([[mean, sd], [_VALUE * sd + rounding(mean)] * 2])

        def ends(u: Array) -> Array:
            found = _limits(posterior, u)
            widths = np.repeat(found[1::2] - found[::2], 2, axis=0)
            shares = np.repeat([_BAND, _INTERVAL], 2)[: len(found), None]
            return np.array([found, shares * widths + rounding(found)])

        grid = np.union1d(fine_grid(posterior, sites), (jumps[1:] + jumps[:-1]) / 2)
        first = _refined(posterior, value, np.linspace(sites[0], sites[-1], 9), grid, jumps)
        return cls(posterior, first, _refined(posterior, ends, first.edges, sites[[0, -1]], jumps))

    def outline(self) -> tuple[Array, Array, Array]:
        """Enough values of x to draw the curve through, the curve there, and its limits."""
        edges = self.value.edges
        steps = np.linspace(1e-6, 1 - 1e-6, np.clip(2000 // edges.size, 4, 12))
        within = edges[:-1, None] + np.diff(edges)[:, None] * steps
        u = np.union1d(within, np.linspace(edges[0], edges[-1], 600))
        rows, posterior = np.vstack([self.value(u), self.limits(u)]), self.posterior
        if (missing := np.isnan(rows).any(axis=0)).any():
            rows[:, missing] = in_batches(posterior, u[missing], partial(figures, posterior))
        return posterior.x_axis.back(u), rows[0], rows[2:]


def figures(posterior: Posterior, u: Array) -> Array:
    """The curve, its sd and its limits, exactly."""
    curve = posterior.curve(u)
    return np.vstack([curve.mean(), curve.sd(), _limits(posterior, u)])


def _limits(posterior: Posterior, u: Array) -> Array:
    """The ends of the band, and then of the interval, which a quantile does not have."""
    band = posterior.curve(u).central(_LEVEL)
    if posterior.quantile:
        return band
    return np.vstack([band, posterior.measurement(u).central(_LEVEL)])


def _refined(
    posterior: Posterior, function: Function, edges: Array, witnesses: Array, jumps: Array
) -> Panels:
    seen, slack = in_batches(posterior, witnesses, function)
    low, high, stop = edges[:-1], edges[1:], edges[-1]
    starts: list[Array] = []
    kept: list[Array] = []
    while low.size:
        coefficients, good = _attempt(posterior, function, low, high)
        j = (np.searchsorted(low, witnesses, "right") - 1).clip(0)
        inside = (low[j] <= witnesses) & ((witnesses < high[j]) | (high[j] == stop))
        j = j[inside]
        guess = _polynomials(coefficients[j], witnesses[inside], low[j], high[j])
        good[j[(np.abs(guess - seen[:, inside]) > slack[:, inside]).any(axis=0)]] = False
        full = sum(map(len, starts)) + low.size + (~good).sum() > _MOST_PANELS
        done = good | full | (high - low < _NARROWEST)
        starts.append(low[done])
        kept.append(np.where(good[:, None, None], coefficients, np.nan)[done])
        low, high = low[~done], high[~done]
        cuts = _cuts(low, high, jumps)
        low, high = np.c_[low, cuts].ravel(), np.c_[cuts, high].ravel()
    order = np.argsort(np.concatenate(starts))
    return Panels(np.concatenate(starts)[order], stop, np.concatenate(kept)[order])


def _attempt(
    posterior: Posterior, function: Function, low: Array, high: Array
) -> tuple[Array, np.ndarray]:
    """Each panel's coefficients, and whether they hold between its nodes."""
    u = low[:, None] + (high - low)[:, None] * (np.r_[_NODES, _CHECKS] + 1) / 2
    values, allowed = in_batches(posterior, u.ravel(), function).reshape(2, -1, *u.shape)
    count = _NODES.size
    coefficients = values[..., :count] @ _TO_COEFFICIENTS
    errors = coefficients @ chebyshev.chebvander(_CHECKS, count - 1).T - values[..., count:]
    return coefficients.swapaxes(0, 1), (np.abs(errors) <= allowed[..., count:]).all(axis=(0, 2))


def _cuts(low: Array, high: Array, jumps: Array) -> Array:
    """At the middle one of the jumps within each panel, or else halfway."""
    first, last = np.searchsorted(jumps, low, "right"), np.searchsorted(jumps, high)
    return np.where(first < last, np.r_[jumps, 0.0][(first + last) // 2], (low + high) / 2)


def _polynomials(coefficients: Array, u: Array, low: Array, high: Array) -> Array:
    t = 2 * (u - low) / (high - low) - 1
    return np.einsum("nrk,nk->rn", coefficients, chebyshev.chebvander(t, _NODES.size - 1))
