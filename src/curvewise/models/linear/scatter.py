"""How far points scatter beyond their quoted errors: (factor·quoted)² + excess² in variance.

Everything here maximises −½ Σ (1 − h)·log variance + residual² / variance, where h is a point's
leverage. Repeated with fresh residuals, that settles at the restricted maximum likelihood.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.models.group_prior import SCATTER_SPREAD
from curvewise.models.linear.algebra import ROUNDING

_SIGNIFICANCE = 0.05  # quoted errors stand unless a χ² as large as the data's is rarer than this
_FOR_FACTOR = 0.1  # the log odds for a factor on the quoted errors, against an added excess
_EXCESS_DOF = 8  # of Student's t, for the groups' log excesses
_LOGS = np.linspace(-5, 5, 201)  # a group's log excess, about that of a middling group
_SPREADS = np.array([0.02, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.2])  # of that, among groups


@dataclass(frozen=True)
class Scatter:
    factor: float
    excess: Array  # each group's
    usual: float = 0.0  # the median excess of a new group
    spread: float = 0.0  # and the sd of its log

    def sds(self, quoted: Array, groups: Indices) -> Array:
        return np.hypot(self.factor * quoted, self.excess[groups])


@dataclass(frozen=True)
class Residuals:
    """What a fit leaves over, once the groups' systematic errors are taken off."""

    values: Array
    freedom: Array  # 1 − leverage
    quoted: Array  # zeros if no errors were quoted
    groups: Indices

    def chi2_per_dof(self) -> float | None:
        dof = float(self.freedom.sum())
        return float(np.square(self.values / self.quoted).sum()) / dof if dof > 0.5 else None

    def are_as_quoted(self) -> bool:
        """Whether χ² is believable, both in all and in the worst group."""
        chi2 = np.bincount(self.groups, np.square(self.values / self.quoted))
        dof = np.maximum(np.bincount(self.groups, self.freedom), 1)
        overall = scipy.special.chdtrc(max(self.freedom.sum(), 1), chi2.sum())
        return bool(min(overall, dof.size * scipy.special.chdtrc(dof, chi2).min()) > _SIGNIFICANCE)

    def scatter(self) -> Scatter:
        """A factor on the quoted errors or an excess added to them, whichever is likelier."""
        added, score = self.added()
        if not self.quoted.any():
            return added
        factor = math.sqrt(max(self.chi2_per_dof() or 1.0, 1.0))
        scaled_score = _score(self.freedom, self.values**2, (factor * self.quoted) ** 2).sum()
        return added if score > scaled_score + _FOR_FACTOR else Scatter(factor, 0 * added.excess)

    def added(self) -> tuple[Scatter, float]:
        """Each group's excess, drawn towards the others', and the log likelihood."""
        squares = np.bincount(self.groups, self.values**2)
        freedom = np.bincount(self.groups, self.freedom) + ROUNDING
        sizes = np.log(squares / freedom + ROUNDING**2) / 2
        logs = np.median(sizes[freedom >= min(freedom.max(), 1)]) + _LOGS
        scores = self._scores(np.exp(2 * logs))
        if len(scores) == 1:
            excess = np.exp(logs[scores.argmax(axis=1)])
            return Scatter(1.0, excess, float(excess[0])), float(scores.max())
        return _pooled(logs, scores)

    def dof(self, scatter: Scatter) -> float:
        """Satterthwaite's degrees of freedom: points tell of an excess only where it matters."""
        share = np.square(scatter.excess[self.groups] / scatter.sds(self.quoted, self.groups))
        share = share if share.any() else share + 1
        return max(float((self.freedom @ share) ** 2 / (self.freedom @ share**2 + ROUNDING)), 1.0)

    def _scores(self, excesses: Array) -> Array:
        """Shape (groups, excesses). Points whose quotes agree to 1% are summed first."""
        rungs = np.round(100 * np.log(self.quoted + 1e-300)).astype(np.intp)
        keys = self.groups * (np.ptp(rungs) + 1) + rungs - rungs.min()
        _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
        freedom, squares, quoted, count = (
            np.bincount(cells, each).astype(float)[:, None]
            for each in (self.freedom, self.values**2, self.quoted**2, None)
        )
        starts = np.unique(self.groups[first], return_index=True)[1]
        return np.add.reduceat(_score(freedom, squares, quoted / count + excesses), starts)


def _score(freedom: Array, squares: Array, variance: Array) -> Array:
    return -0.5 * (freedom * np.log(variance) + squares / variance)


def _pooled(logs: Array, scores: Array) -> tuple[Scatter, float]:
    """The groups' log excesses share a centre, which is fitted, and a spread, averaged over."""
    tops = scores.max(axis=1, keepdims=True)
    likelihood = np.exp(scores - tops)
    by_centre = np.log(likelihood @ _group_prior()).sum(axis=1)
    odds = by_centre.max(axis=1) + np.log(np.gradient(_SPREADS) / SCATTER_SPREAD)
    odds -= 0.5 * (_SPREADS / SCATTER_SPREAD) ** 2
    probabilities, centres = scipy.special.softmax(odds), by_centre.argmax(axis=1)
    priors = _group_prior()[np.arange(_SPREADS.size), :, centres].T
    each = ((likelihood * logs) @ priors / (likelihood @ priors)) @ probabilities
    usual = math.exp(probabilities @ logs[centres])
    scatter = Scatter(1.0, np.exp(each), usual, probabilities @ _SPREADS)
    return scatter, float(scipy.special.logsumexp(odds) + tops.sum())


@functools.cache
def _group_prior() -> Array:
    """p(log excess | spread, centre), shape (spreads, excesses, centres)."""
    z = (_LOGS[:, None] - _LOGS) / _SPREADS[:, None, None]
    density = (1 + z**2 / _EXCESS_DOF) ** (-(_EXCESS_DOF + 1) / 2)
    return density / density.sum(axis=1, keepdims=True)
