"""Rows with a fill value such as −9999, or another wild cell, in an input or in y.

Every prior is scaled by the columns' spreads. A wild cell would set its column's, and squeeze the
other rows into a point, so no residual could reveal it. It must be found before the fit. But a
remote value may be real, so the evidence for the two readings is compared.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.random import Generator

from curvewise._types import Array, Flags, Indices
from curvewise.data.axes import LINEAR, Axis
from curvewise.data.measurements import Measurements
from curvewise.models.gp import prior
from curvewise.models.gp.kernels import evening_warp, input_warp
from curvewise.models.gp.training import Training, sample

_INPUT_GAP, _Y_GAP = 1.25, 5.0  # in spans of a column's bulk, beyond which a value is remote
_FARTHEST = 1e100  # a gap is held to this, so that it stays finite
_COMPARED = 150  # rows on which the evidence is worked out
_LEAST_BULK = 5  # rows
_NEIGHBOURS, _ROWS_A_NEIGHBOUR = 8, 5  # of a remote y: at most, and the rows needed for each
_CHANCE = 0.001  # below which remote values of y are too close together to be accidents

RoughFit = Callable[[Measurements, bool], tuple[Axis, Training]]  # the flag: screen for outliers


def wild_cells(data: Measurements, fit: RoughFit, rng: Generator, *, in_y: bool) -> Flags:
    """Shape (n, d + 1): a column for each input, and the last for y."""
    gaps = [_input_gaps(x) for x in data.x.T] + [_gaps(data.y, _Y_GAP) * in_y]
    remote = np.column_stack(gaps) > 0
    wild, bulk = np.zeros_like(remote), np.flatnonzero(~remote.any(axis=1))
    if bulk.size < _LEAST_BULK or not remote.any():
        return wild
    room = max(_COMPARED * bulk.size // data.y.size, _LEAST_BULK)
    rest = _Bulk.of(data, np.sort(bulk[sample(bulk.size, room, rng)]), fit)
    for j in np.flatnonzero(remote.any(axis=0)):
        alone = remote[:, j] & (remote.sum(axis=1) == 1)
        rows = np.flatnonzero(alone if alone.any() else remote[:, j])
        rows = rows[sample(rows.size, max(_COMPARED - room, 1), rng)]
        is_y = j == data.x.shape[1]
        log_odds = rest.for_real_y(rows) if is_y else rest.for_real_input(rows, gaps[j][rows])
        wild[:, j] = remote[:, j] & (log_odds < 0)
    return wild


@dataclass(frozen=True)
class _Bulk:
    """Some rows with no remote cell, and log p(y) for them when they are fitted alone."""

    data: Measurements
    rows: Indices
    fit: RoughFit
    log_evidence: float

    @classmethod
    def of(cls, data: Measurements, rows: Indices, fit: RoughFit) -> "_Bulk":
        axis, training = fit(data.take(rows), True)
        return cls(data, rows[training.kept], fit, training.log_evidence(axis, training.kept))

    def for_real_input(self, remote: Indices, gaps: Array) -> float:
        """The log odds that a remote input is real. If it is, those rows should not make the
        others harder to predict: the Bayes factor is p(bulk | remote rows) / p(bulk)."""
        axis, joint = self._with(remote)
        every = np.arange(joint.count)
        given = joint.log_evidence(axis, every[self.rows.size :])
        factor = joint.log_evidence(axis, every) - given - self.log_evidence
        return factor + _log_prior_odds(gaps)

    def for_real_y(self, remote: Indices) -> float:
        """The log odds that remote values of y are real. Wild ones fall on rows at random, and
        the log of each new value's distance from the bulk is spread evenly."""
        axis, joint = self._with(remote)
        values, first = np.unique(self.data.y[remote], return_index=True)
        is_remote = np.arange(joint.count) >= self.rows.size
        if values.size > remote.size / 2 and _clustered(joint, is_remote):
            return math.inf  # a sharp feature, to which a stationary kernel cannot do justice
        distances = np.abs(values - np.median(self.data.y[self.rows]))
        choices = math.log(math.comb(joint.count, remote.size))
        as_wild = self.log_evidence - choices - float(np.log(prior.WILD_SPREAD * distances).sum())
        # A repeat has no density under that reading, so it counts under neither.
        counted = np.r_[np.arange(self.rows.size), self.rows.size + first]
        return joint.log_evidence(axis, counted) - as_wild + prior.AGAINST_WILD

    def _with(self, remote: Indices) -> tuple[Axis, Training]:
        return self.fit(self.data.take(np.r_[self.rows, remote]), False)


def _log_prior_odds(gaps: Array) -> float:
    """That an input's remote values are real. Each new value would be another accident, unless it
    is far again from the last. One that is often repeated may well be a level of the design."""
    values, counts = np.unique(gaps, return_counts=True)
    steps = np.maximum(np.diff(values, prepend=0), 1)
    return float(
        np.sum(prior.AGAINST_WILD * (1 + np.log(counts)) - prior.GAP_POWER * np.log(steps))
    )


def _clustered(training: Training, marked: Flags) -> bool:
    """Whether the marked points are each other's neighbours more often than chance allows."""
    positions, n = training.w * training.theta.inverse_lengths, training.count
    ranks = 2 + np.arange(min(_NEIGHBOURS, n // _ROWS_A_NEIGHBOUR))
    alike = marked[scipy.spatial.KDTree(positions).query(positions[marked], ranks)[1]]
    share = (marked.sum() - 1) / (n - 1)
    return bool(scipy.special.bdtrc(alike.sum() - 1, alike.size, share) < _CHANCE)


def _input_gaps(x: Array) -> Array:
    """As `_gaps`, but 0 for the long tail of an input that a warp would spread evenly."""
    gaps = _gaps(x, _INPUT_GAP)
    if not gaps.any():
        return gaps
    bulk = x[gaps == 0]
    axis = Axis.spanning(bulk, LINEAR)
    t = np.where(gaps > 0, np.sign(x - axis.centre) * (1 + 2 * gaps), 0)
    warped = input_warp(t, np.array(evening_warp(axis.forward(bulk))))[0]
    gaps = np.minimum(gaps, (np.abs(warped) - 1) / 2)
    return np.where(gaps > _INPUT_GAP, gaps, 0)


def _gaps(values: Array, limit: float) -> Array:
    """How far each value lies beyond the bulk, in spans of it; 0 within it.

    The bulk starts as the shortest interval that holds most of the rows and two values. It then
    takes in every value within `limit` spans, until none is left. If it ends with fewer distinct
    values than it leaves out, it is a mere spike, and nothing is remote.
    """
    scaled = values / (np.abs(values).max() or 1.0)
    levels, counts = np.unique(scaled, return_counts=True)
    totals, firsts = counts.cumsum(), np.arange(levels.size)
    lasts = np.maximum(totals.searchsorted(totals - counts + values.size / 2, "right"), firsts + 1)
    firsts, lasts = firsts[lasts < levels.size], lasts[lasts < levels.size]
    if not firsts.size:
        return np.zeros(values.size)
    shortest = (levels[lasts] - levels[firsts]).argmin()
    bulk, size = levels[firsts[shortest] : lasts[shortest] + 1], 0
    while bulk.size > size:
        reach, size = limit * (bulk[-1] - bulk[0]), bulk.size
        bulk = levels[(bulk[0] - reach <= levels) & (levels <= bulk[-1] + reach)]
    beyond = np.maximum(bulk[0] - scaled, scaled - bulk[-1]).clip(0)
    span = np.maximum(bulk[-1] - bulk[0], beyond / _FARTHEST)
    return beyond / span * (2 * bulk.size >= levels.size)
