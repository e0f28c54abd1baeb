"""Compares a fit of single points with those points, stretch by stretch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Flags
from curvewise.data.difference_estimators import MAD_TO_SD, noise_guess
from curvewise.data.measurements import Measurements
from curvewise.models.findings import Misfit, NoiseTraits, TwoBranches
from curvewise.models.method import Result

_FALSE_RUNS, _SHORTEST_RUN = 0.02, 3  # expected among all the points; and in points
_CLIPPED, _PLAIN = 3.0, 5.0  # in sds: the most that a point counts; a stretch's mean that is off
_DRAWS = 24  # whose mean stands for the curve
_FEWEST_ON_BRANCH, _LEAST_SHARE, _APART = 12, 0.15, 4.0  # the last in sds of a branch's own noise
_SWITCHES, _NEARBY = 0.4, 9  # of the smaller branch's points; and the points in a running mean
_OFF_BRANCH = 4.0  # times the usual distance between them
_LOST = 2.0  # standard errors


@dataclass(frozen=True)
class Check:
    data: Measurements
    residuals: Array  # on the model's y axis, from the mean on that axis
    sds: Array
    listed: Flags  # as outliers
    correlation: float

    @classmethod
    def of(cls, data: Measurements, result: Result) -> Self:
        fit, axis = result.posterior, result.posterior.y_axis
        u = fit.x_axis.forward(data.x)
        sds = fit.noise(u) / axis.unit
        if data.sigma is not None:
            sds = np.maximum(sds, axis.errors(data.sigma, data.y))
        listed = np.isin(np.arange(u.size), result.outliers)
        rho = sum(each.correlation for each in result.findings if isinstance(each, NoiseTraits))
        return cls(data, axis.forward(data.y) - fit.rough_mean(u, _DRAWS), sds, listed, rho)

    def runs(self) -> Flags:
        """Outliers that are too many in a row, on one side, for chance: the curve is theirs."""
        sides, n = np.sign(self.residuals) * self.listed, self.listed.size
        sites = np.cumsum(np.r_[0, np.diff(self.data.x) > 0])
        labels = np.cumsum(np.r_[0, np.diff(sides) != 0])
        first = np.r_[0, np.flatnonzero(np.diff(labels)) + 1]
        lengths = (sites[np.r_[first[1:], n] - 1] - sites[first] + 1)[labels]
        share = (np.sum(self.listed & (lengths < _SHORTEST_RUN)) + 1) / (n + 2)
        needed = max(math.log(_FALSE_RUNS / n) / math.log(share), _SHORTEST_RUN)
        return self.listed & (lengths >= needed)

    def misfit(self) -> Misfit | None:
        """The stretch of 4, 8, 16… points whose mean residual is furthest from zero, if plainly."""
        x, used = self.data.x[~self.listed], ~self.listed
        errors = np.clip(self.residuals[used] / self.sds[used], -_CLIPPED, _CLIPPED)
        sums, worst = np.r_[0, errors.cumsum()], None
        edges = np.r_[0, np.flatnonzero(np.diff(x)) + 1, x.size]  # points at one x stay together
        allowance = math.sqrt((1 + self.correlation) / (1 - self.correlation))
        for length in (2**k for k in range(edges.size.bit_length()) if 2**k < edges.size):
            starts, stops = edges[:-length], edges[length:]
            scores = np.abs(sums[stops] - sums[starts]) / np.sqrt(stops - starts) / allowance
            if scores[j := scores.argmax()] > (worst.score if worst else _PLAIN):
                worst = Misfit(float(x[starts[j]]), float(x[stops[j] - 1]), float(scores[j]))
        return worst

    def branches(self) -> tuple[TwoBranches, Flags] | None:
        """If the points lie on two curves, as in a hysteresis loop: that, and the points on neither.

        Split about their running mean, the residuals then switch sides often, and each side is
        smooth. Ordinary noise, so split, leaves the sides under three of their own sds apart.
        """
        x, residuals = self.data.x, self.residuals
        if x.size < 2 * _FEWEST_ON_BRANCH or np.unique(x).size < x.size / 3:
            return None
        window = np.ones(_NEARBY)
        reach = _OFF_BRANCH * np.quantile(np.abs(residuals), 1 - _LEAST_SHARE / 2)
        tamed = np.clip(residuals, -reach, reach)
        means = np.convolve(tamed, window, "same") / np.convolve(np.ones(x.size), window, "same")
        upper = tamed > means
        fewer = min(upper.sum(), (~upper).sum())
        if fewer < max(_FEWEST_ON_BRANCH, _LEAST_SHARE * x.size):
            return None
        if np.sum(upper[1:] != upper[:-1]) < _SWITCHES * 2 * fewer:
            return None
        gap = np.median(np.interp(x[upper], x[~upper], -residuals[~upper]) + residuals[upper])
        noises = [noise_guess(x[side], residuals[side]) for side in (upper, ~upper)]
        if not 0 < _APART * max(noises) < gap:
            return None
        return TwoBranches(), np.abs(residuals) > reach

    def loses_tail(self, result: Result) -> bool:
        """For noise with a skewed core: whether the curve is not the mean of all its points."""
        fit, data = result.posterior, self.data
        u = fit.x_axis.forward(data.x)
        residuals = data.y - fit.mean(u)
        residuals /= self.sds * fit.y_axis.transform.run(data.y - residuals)
        return bool(self.listed.any() or abs(residuals.sum()) > _LOST * np.linalg.norm(residuals))
