"""Compares a fit of single points with those points, stretch by stretch."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from curvewise._types import Array, Flags
from curvewise.data.difference_estimators import steadied_errors
from curvewise.data.measurements import Measurements
from curvewise.models.findings import Misfit, NoiseTraits
from curvewise.models.method import Result
from curvewise.posterior.interface import FEW_DRAWS

_FALSE_RUNS, _SHORTEST_RUN = 0.02, 3  # expected among all the points; and in points
_CLIPPED, _PLAIN = 3.0, 5.0  # in sds: the most that a point counts; a stretch's mean that is off
_ON_FLOOR, _TAIL_SHARE = 0.2, 0.05  # shares of the points
_LOST = 2.0  # standard errors


@dataclass(frozen=True)
class Check:
    data: Measurements
    residuals: Array  # on the model's y axis, from the mean on that axis
    sds: Array  # of the noise and the curve together
    listed: Flags  # as outliers
    correlation: float

    @classmethod
    def of(cls, data: Measurements, result: Result) -> Self:
        fit, axis = result.posterior, result.posterior.y_axis
        u = fit.x_axis.forward(data.x)
        v, sds = axis.forward(data.y), fit.noise(u) / axis.unit
        if data.sigma is not None:
            quoted = axis.errors(*steadied_errors(u, data.y, data.sigma))
            v, sds = v + axis.log * axis.unit * quoted**2 / 2, np.maximum(sds, quoted)
        listed = np.isin(np.arange(u.size), result.outliers)
        rho = sum(each.correlation for each in result.findings if isinstance(each, NoiseTraits))
        assert fit.form.curves
        draws = fit.form.curves.few(FEW_DRAWS)(u)
        return cls(data, v - draws.mean(axis=0), np.hypot(sds, draws.std(axis=0)), listed, rho)

    def wrongly_listed(self) -> Flags:
        """The outliers that belong to the curve or to its mean."""
        return self._runs() | self._tail()

    def _tail(self) -> Flags:
        """Where many points rest on a floor, there is no scatter for the others to lie outside."""
        y = self.data.y
        above = self.listed & (self.residuals > 0)
        is_tail = above.sum() >= max(_SHORTEST_RUN, _TAIL_SHARE * y.size)
        return above & (is_tail and np.mean(y == y.min()) > _ON_FLOOR)

    def _runs(self) -> Flags:
        """Those that are too many in a row, on one side, for chance. Chance has only two tries
        at a run that reaches an end."""
        sides, n = np.sign(self.residuals) * self.listed, self.listed.size
        sites = np.cumsum(np.r_[0, np.diff(self.data.x) > 0])
        labels = np.cumsum(np.r_[0, np.diff(sides) != 0])
        first = np.r_[0, np.flatnonzero(np.diff(labels)) + 1]
        lengths = (sites[np.r_[first[1:], n] - 1] - sites[first] + 1)[labels]
        share = (np.sum(self.listed & (lengths < _SHORTEST_RUN)) + 1) / (n + 2)
        at_end = (labels == 0) | (labels == labels[-1])
        needed = np.log(_FALSE_RUNS / np.where(at_end, 2, n)) / math.log(share)
        return self.listed & (lengths >= np.maximum(needed, _SHORTEST_RUN - at_end))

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

    def loses_tail(self, result: Result) -> bool:
        """For noise with a skewed core: whether the curve is not the mean of all its points."""
        fit, data = result.posterior, self.data
        u = fit.x_axis.forward(data.x)
        residuals = data.y - fit.mean(u)
        residuals /= self.sds * fit.y_axis.transform.run(data.y - residuals)
        return bool(self.listed.any() or abs(residuals.sum()) > _LOST * np.linalg.norm(residuals))
