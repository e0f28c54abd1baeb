"""The distribution of true x, fitted through the errors of its readings.

True values may be spread evenly over a range, or come from a mixture of normals, on the axis of
the fit or on that of the errors. Each account gives a probability πⱼ to each cell of one grid, and
is fitted by maximising Σᵢ log Σⱼ p(reading i | cell j)·πⱼ. The accounts are then averaged with
Schwarz's (BIC) weights.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.posterior.form import among
from curvewise.wrappers.errors_in_x.readings import Readings

_PARTS = (1, 2, 3, 5)  # of a mixture: two are tried from 16 points, three from 32, five from 64
_EM_STEPS, _EM_GAIN = 200, 1e-3  # at most; and the least gain in log likelihood
_NARROWEST = 0.2  # a part's sd, as a share of the usual error or, if less, of an even part's sd
_FIRST_STEP = 0.1  # of the search for an even spread's ends, as a share of the readings' sd
_MOST_POINTS = 3000  # that the distribution is fitted to
_CELLS = 100  # that are even on each of the two axes; and that follow the readings
_REACH = 6  # errors, within which a true value lies of its reading
_WINDOW = np.linspace(-_REACH, _REACH, 8 * _REACH + 1)  # in whose steps a likelihood is level
_STRAY = 1e-6  # the probability that is shared among all cells, so that no reading is impossible
_BATCH = 10_000  # readings whose posteriors are found at a time
_TINY = 1e-300


@dataclass(frozen=True)
class Histogram:
    """A distribution of u on the fit's axis that is even within each cell."""

    edges: Array
    cumulative: Array  # the probability below each edge

    @classmethod
    def fitted(cls, readings: Readings) -> Self:
        edges, axis = _edges(readings), readings.fit_axis
        some = readings.take(slice(None, None, readings.x.size // _MOST_POINTS + 1))
        likelihood = _likelihood(some, axis.back(edges))
        masses, parameters = [], []
        for on in {each.transform: each for each in (some.error_axis, axis)}.values():
            cells = _Cells(on.forward(axis.back(edges)), likelihood, on.forward(some.x))
            masses.append(cells.even_spread())
            parameters.append(2)
            for count in _PARTS[: max(1, int(math.log2(some.x.size / 4)))]:
                masses.append(cells.mixture(count, _usual_error(some, on)))
                parameters.append(3 * count - 1)
        cost = math.log(some.x.size) / 2 * np.array(parameters)
        scores = np.array([_score(likelihood, each) for each in masses]) - cost
        mass = scipy.special.softmax(scores) @ masses + _STRAY / (edges.size - 1)
        return cls(edges, np.r_[0, mass.cumsum()] / mass.sum())

    def posterior_quantiles(self, readings: Readings, probabilities: Array) -> Array:
        """Of the true u behind each reading, shape (probabilities, n)."""
        starts = range(0, readings.x.size, _BATCH)
        batches = (readings.take(slice(start, start + _BATCH)) for start in starts)
        return np.hstack([self._quantiles(each, probabilities) for each in batches])

    def _quantiles(self, readings: Readings, probabilities: Array) -> Array:
        """Bayes's rule, on the scale of the prior's own probability. There the prior is flat, so
        neither a sharp end nor many decades within one error need a finer step."""
        errors, axis = readings.error_axis, readings.fit_axis
        z, sds = readings.z[:, None], readings.sds[:, None]
        window = np.clip(z + sds * _WINDOW, *errors.forward(axis.back(self.edges[[0, -1]])))
        prior = np.interp(axis.forward(errors.back(window)), self.edges, self.cumulative)
        middles = _middles(window)
        density = np.exp(-(((z - middles) / sds) ** 2) / 2) / readings.kept(middles, sds)
        posterior = np.pad((np.diff(prior) * density + _TINY).cumsum(axis=1), ((0, 0), (1, 0)))
        rows = 2 * np.arange(z.size)[:, None]  # keeps the readings apart, in one interpolation
        posterior = rows + posterior / posterior[:, -1:]
        found = np.interp(rows + probabilities, posterior.ravel(), prior.ravel())
        return np.interp(found, self.cumulative, self.edges).T


def _edges(readings: Readings) -> Array:
    """The cells' edges, as u. Where the errors reach the end of the fit's axis, as they may reach
    zero on a log axis, the cells go as far again below the readings as the readings span."""
    errors, axis = readings.error_axis, readings.fit_axis
    u, z, reach = axis.forward(readings.x), readings.z, _REACH * readings.sds
    floor = errors.forward(axis.back(u[0] - np.ptp(u)))
    low, high = max((z - reach).min(), floor), (z + reach).max()
    even_in_z = axis.forward(errors.back(np.linspace(low, high, _CELLS)))
    even_in_u = np.linspace(even_in_z[0], even_in_z[-1], _CELLS)
    return np.unique(np.r_[even_in_z, even_in_u, among(u, _CELLS)])


def _likelihood(readings: Readings, edges: Array) -> Array:
    """p(reading | cell), shape (n, cells), up to a constant. The `edges` are in x's units. A
    cell's own width adds the variance of an even spread to the error's."""
    edges, sds = readings.error_axis.forward(edges), readings.sds[:, None]
    middles, variances = _middles(edges), sds**2 + np.diff(edges) ** 2 / 12
    density = np.exp(-((readings.z[:, None] - middles) ** 2) / variances / 2) / np.sqrt(variances)
    return density / readings.kept(middles, sds)


def _usual_error(readings: Readings, axis: Axis) -> float:
    return float(np.median(axis.errors(readings.sigma_x, readings.x)))


def _score(likelihood: Array, masses: Array) -> float:
    return float(np.log(likelihood @ masses + _TINY).sum())


def _middles(edges: Array) -> Array:
    return (edges[..., 1:] + edges[..., :-1]) / 2


@dataclass(frozen=True)
class _Cells:
    """The grid and the sorted readings on one axis. Each account returns the cells' masses."""

    edges: Array
    likelihood: Array
    values: Array

    def even_spread(self) -> Array:
        def masses(ends: Array) -> Array:
            lengths = np.diff(np.clip(self.edges, *np.sort(ends)))
            return lengths / (lengths.sum() + _TINY)

        start = self.values[[0, -1]]
        steps = _FIRST_STEP * self.values.std() * np.array([[0, 0], [1, 0], [0, -1]])
        ends = scipy.optimize.minimize(
            lambda ends: -_score(self.likelihood, masses(ends)),
            start,
            method="Nelder-Mead",
            options={"initial_simplex": start + steps},
        ).x
        shortfall = np.diff(ends) / (self.values.size - 1)  # of the likeliest ends
        return masses(ends + shortfall * [-1, 1])

    def mixture(self, count: int, error: float) -> Array:
        """Of `count` normals, by EM. `error` is the readings' usual one."""
        values, middles = self.values, _middles(self.edges)
        within = np.diff(self.edges) ** 2 / 12
        least = (_NARROWEST * min(values.std() / count, error or math.inf)) ** 2
        parts = [[1 / count, p.mean(), p.var() + least] for p in np.array_split(values, count)]
        (shares, centres, variances), last = np.array(parts).T[..., None], -math.inf
        for _ in range(_EM_STEPS):
            joint = shares * np.diff(scipy.special.ndtr((self.edges - centres) / variances**0.5))
            densities = self.likelihood @ joint.sum(axis=0) + _TINY
            if (score := np.log(densities).sum()) - last < _EM_GAIN:
                break
            last, counts = score, joint * (1 / densities @ self.likelihood)
            totals = counts.sum(axis=1, keepdims=True) + _TINY
            shares, centres = totals / values.size, counts @ middles[:, None] / totals
            squares = counts * ((middles - centres) ** 2 + within)
            variances = squares.sum(axis=1, keepdims=True) / totals
            variances += values.var() / values.size if count == 1 else 0  # Bessel's correction
            variances = np.maximum(variances, least)
        return joint.sum(axis=0) / joint.sum()
