"""Where a formula of several inputs is compared with the surface."""

from collections.abc import Callable

import numpy as np
import scipy

from curvewise._types import Array, Indices
from curvewise.formula.target import Target, curve_and_scale
from curvewise.posterior.interface import Posterior

_MOST_ROWS = 20_000  # that points are picked from
_NEIGHBOURS = 8  # of a row, towards one of which a point may lie
_ON_FACE = (-3, 1.1)  # the probability that an input is at an end rises evenly between these
_CLIMBERS, _TRIES = 50, 8  # the worst points, and the random steps from each
_REACHES = (0.1, 0.04, 0.015)  # those steps' sd in each round, as a share of the ranges
_STRIDE = 3  # one point in so many serves to judge inputs, and is kept of those probed
_SLIGHT = 0.5  # in tolerances: an input that never moves the surface this far is left out


class CheckPoints:
    """Picks points of three kinds: the data's rows, between neighbours, and all over the ranges."""

    def __init__(self, x: Array, surface: Posterior, tolerance: float) -> None:
        self.surface, self.tolerance, self.rng = surface, tolerance, np.random.default_rng(0)
        self.low, self.high = x.min(axis=0), x.max(axis=0)
        self.logs = np.array([axis.log for axis in surface.input_axes])
        self.rows = np.unique(x[self.rng.permutation(len(x))[:_MOST_ROWS]], axis=0)
        self.rows, self.seen = self.rng.permutation(self.rows), 0
        self.start, end = self._t(self.low), self._t(self.high)
        self.span = np.where(end > self.start, end - self.start, 1.0)
        self.tree = scipy.spatial.KDTree(self._shares(self.rows))

    def target(self, count: int, first_row: int = 0) -> Target:
        """Up to `count` points of each kind. The rms distance must hold for each kind."""
        rows = self.rows[first_row : first_row + count]
        self.seen = max(self.seen, first_row + len(rows))
        parts = [rows, self._between(count), self._anywhere(count)]
        x = np.concatenate(parts)
        kinds = np.split(np.arange(len(x)), [len(rows), len(rows) + count])
        return self._at(x, tuple(filter(len, kinds)))

    def useful_inputs(self, target: Target) -> list[int]:
        """The inputs that change the surface noticeably if they are held at their median."""
        x, sd = target.x[::_STRIDE], target.sd[::_STRIDE]
        curve, useful = self.surface.mean(x), []
        for j in np.flatnonzero(self.high > self.low):
            held = x.copy()
            held[:, j] = np.median(x[:, j])
            if (np.abs(self.surface.mean(held) - curve) > _SLIGHT * self.tolerance * sd).any():
                useful.append(int(j))
        return useful

    def probed(self, old: Target, formula: Callable[[Array], Array], count: int) -> Target:
        """The target with more points: the worst of many new ones, and those reached by climbing
        from the worst of all."""
        new = self.target(count, self.seen)
        worst = np.argsort(new.residuals(formula(new.x)))[-count // _STRIDE :]
        target = old.joined(new, worst)
        distances = target.residuals(formula(target.x))
        for reach in _REACHES:
            shares = self._shares(target.x[np.argsort(distances)[-_CLIMBERS:]]).repeat(_TRIES, 0)
            steps = self.rng.normal(0, reach, shares.shape) * (self.rng.random(shares.shape) < 0.5)
            x = self._points(shares + steps)
            new = self._at(x)
            found = new.residuals(formula(x))
            best = found.reshape(-1, _TRIES).argmax(axis=1) + np.arange(0, len(x), _TRIES)
            target = target.joined(new, best)
            distances = np.r_[distances, found[best]]
        return target

    def _at(self, x: Array, groups: tuple[Indices, ...] = ()) -> Target:
        return Target(x, *curve_and_scale(self.surface, x), groups, self.tolerance)

    def _between(self, count: int) -> Array:
        places = self.tree.data
        starts = places[self.rng.integers(len(places), size=count)]
        ranks = range(1, min(_NEIGHBOURS, len(places)) + 1)
        near = self.tree.query(starts, list(ranks), eps=1.0)[1]
        picks = self.rng.integers(min(1, len(ranks) - 1), len(ranks), size=count)
        ends = places[near[np.arange(count), picks]]
        return self._points(starts + self.rng.random((count, 1)) * (ends - starts))

    def _anywhere(self, count: int) -> Array:
        """Evenly spread, but with some on the faces and corners, where formulas stray first."""
        shares = self.rng.random((count, self.low.size))
        on_face = self.rng.random(shares.shape) < np.linspace(*_ON_FACE, count)[:, None]
        return self._points(self.rng.permutation(np.where(on_face, shares.round(), shares)))

    def _t(self, x: Array) -> Array:
        return np.where(self.logs, np.log(np.where(self.logs, x, 1.0)), x)

    def _shares(self, x: Array) -> Array:
        """How far along each input's range, on the model's axes."""
        return (self._t(x) - self.start) / self.span

    def _points(self, shares: Array) -> Array:
        t = self.start + shares * self.span
        return np.where(self.logs, np.exp(t * self.logs), t).clip(self.low, self.high)
