"""Builds a sum of terms for one input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise._types import Array
from curvewise.formula import atoms
from curvewise.formula.atoms import Family
from curvewise.formula.least_squares import Frame
from curvewise.formula.sums import Sum, Term


class Builder:
    """Adds terms until the sum is within the tolerance, then drops those that it can spare."""

    def __init__(self, frame: Frame, families: Sequence[Family]) -> None:
        self.frame, self.families = frame, families
        self.columns: list[Array] = []

    def build(self, start: Sequence[Term], most: int) -> Sum | None:
        if sum(term.cost for term in start) > most + 6:
            return None
        if len(start) > 5:
            self._use_every_x()
        total = Sum.of(self.frame, start).polished(self.frame, 8)
        while (excess := self.frame.excess(total) if total.terms else np.inf) > 1:
            missed_detail = excess**2 > 10 * total.error + 1 or total.cost > 30
            if total.terms and missed_detail and self._use_every_x():
                total = Sum.of(self.frame, total.terms).polished(self.frame, 6)
                continue
            grown = self._grown(total) if total.cost <= most and np.isfinite(total.error) else None
            if grown is None:
                return None
            total = grown
        total = self._pruned(total)
        if total.cost > most:
            return None
        finer = total.polished(self.frame, 12 * (total.cost <= 30), 1e-3)
        return finer if self._may_replace(total, finer) else total

    def _may_replace(self, total: Sum, other: Sum) -> bool:
        """Whether `other` is within the tolerance, and does not lose the shape."""
        frame = self.frame
        return frame.excess(other) <= 1 and (frame.obeys(other) or not frame.obeys(total))

    def _use_every_x(self) -> bool:
        count = self.frame.target.x.size
        if self.frame.chosen.size == count:
            return False
        self.frame, self.columns = replace(self.frame, chosen=np.arange(count)), []
        return True

    def _grown(self, total: Sum) -> Sum | None:
        """The sum with the term that does most for each number that it costs."""
        frame, offers = self.frame, []
        self.columns = self.columns or [self._unit(family) for family in self.families]
        near = atoms.local(frame, total.residuals)
        n = frame.t.size
        for family, columns in zip(
            [*self.families, near], [*self.columns, self._unit(near)], strict=True
        ):
            fresh = 1 - np.square(columns @ total.q[:n]).sum(axis=1)
            gains = np.where(fresh > 1e-10, np.square(columns @ total.residuals[:n]) / fresh, 0)
            best = int(gains.argmax())
            rate = -np.log(max(1 - gains[best] / total.error, 1e-9)) / (1 + len(family.free)) ** 0.5
            offers.append((rate, family.term(best)))
        offers.sort(key=lambda offer: -offer[0])
        steps = 6 if total.cost < 30 else 3 * (len(total.terms) % 4 == 0)
        trials = [
            Sum.of(frame, [*total.terms, term]).polished(frame, steps)
            for _, term in offers[: 2 if total.cost < 12 else 1]
        ]
        grown = max(
            trials,
            key=lambda t: (
                np.log(total.error / max(t.error, 0.5)) / (t.cost - total.cost) ** 0.5
                - 1e-3 * t.error
            ),
        )
        return grown if grown.error < total.error else None

    def _unit(self, family: Family) -> Array:
        columns = family(self.frame.t) * self.frame.weights
        return np.nan_to_num(columns / np.sqrt(np.einsum("kn,kn->k", columns, columns))[:, None])

    def _pruned(self, total: Sum) -> Sum:
        place = len(total.terms) - 1 if total.cost <= 60 else -1
        while place >= 0 and len(total.terms) > 1:
            trial = Sum.of(self.frame, total.terms[:place] + total.terms[place + 1 :])
            if trial.error < 400:
                trial = trial.polished(self.frame, 5)
            if trial.error < 1.2 and self._may_replace(total, trial):
                total = trial
            place -= 1
        return total
