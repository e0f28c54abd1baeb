"""Builds a sum of terms for one input, by forward selection and then backward elimination."""

from collections.abc import Sequence

import numpy as np

from curvewise._types import Array
from curvewise.formula import atoms
from curvewise.formula.atoms import Family, Term
from curvewise.formula.least_squares import Frame
from curvewise.formula.sums import CLOSE, FINE, HOPEFUL, MET, Sum

_SHORT, _LONG, _TOO_LONG = 12, 30, 60  # numbers: past each, less is tried, polished and pruned
_FEW_TERMS = 5  # a start with more needs every x
_SPARE = 6  # numbers that pruning may take off a start
_UNSEEN = 10  # an excess² this many times the error shows detail between the x chosen
_POLISH_EVERY = 4  # terms, in a long sum
_TIE_BREAK = 1e-3  # the weight of the error itself, between sums that are both close enough


class Builder:
    """Adds terms until the sum is within the tolerance, then drops those that it can spare."""

    def __init__(self, frame: Frame, families: Sequence[Family]) -> None:
        self.frame, self.families = frame, families
        self.columns: list[tuple[Family, Array]] = []

    def build(self, start: Sequence[Term], most: int) -> Sum | None:
        if sum(term.cost for term in start) > most + _SPARE:
            return None
        if len(start) > _FEW_TERMS:
            self._use_every_x()
        total = Sum.of(self.frame, start).polished(self.frame, steps=8)
        while (excess := self.frame.excess(total) if total.terms else np.inf) > 1:
            missed_detail = excess**2 > _UNSEEN * total.error + 1 or total.cost > _LONG
            if total.terms and missed_detail and self._use_every_x():
                total = Sum.of(self.frame, total.terms).polished(self.frame, steps=6)
                continue
            grown = self._grown(total) if total.cost <= most and np.isfinite(total.error) else None
            if grown is None:
                return None
            total = grown
        total = self._pruned(total)
        if total.cost > most:
            return None
        finer = total.polished(self.frame, steps=12 * (total.cost <= _LONG), precision=FINE)
        return finer if self._may_replace(total, finer) else total

    def _may_replace(self, total: Sum, other: Sum) -> bool:
        """Whether `other` is within the tolerance, and does not lose the shape."""
        frame = self.frame
        return frame.excess(other) <= 1 and (frame.obeys(other) or not frame.obeys(total))

    def _use_every_x(self) -> bool:
        if self.frame.chosen.size == self.frame.target.x.size:
            return False
        self.frame, self.columns = self.frame.with_every_x(), []
        return True

    def _grown(self, total: Sum) -> Sum | None:
        """The sum with the term that does most for each number that it costs."""
        frame, near = self.frame, atoms.local(self.frame, total.residuals)
        self.columns = self.columns or [(f, frame.normalised(f(frame.t))) for f in self.families]
        offers = []
        for family, columns in [*self.columns, (near, frame.normalised(near(frame.t)))]:
            quality, sparsity = total.projections(columns)
            gains = np.where(sparsity > 1e-10, np.square(quality) / sparsity, 0)
            best = int(gains.argmax())
            rate = -np.log(max(1 - gains[best] / total.error, 1e-9)) / (1 + len(family.free)) ** 0.5
            offers.append((rate, family.term(best)))
        offers.sort(key=lambda offer: -offer[0])

        def score(trial: Sum) -> float:
            gain = np.log(total.error / max(trial.error, MET))
            return gain / (trial.cost - total.cost) ** 0.5 - _TIE_BREAK * trial.error

        steps = 6 if total.cost < _LONG else 3 * (len(total.terms) % _POLISH_EVERY == 0)
        terms = [term for _, term in offers[: 2 if total.cost < _SHORT else 1]]
        trials = (Sum.of(frame, [*total.terms, t]).polished(frame, steps=steps) for t in terms)
        grown = max(trials, key=score)
        return grown if grown.error < total.error else None

    def _pruned(self, total: Sum) -> Sum:
        for j in reversed(range(len(total.terms) if total.cost <= _TOO_LONG else 0)):
            if len(total.terms) == 1:
                break
            trial = Sum.of(self.frame, total.terms[:j] + total.terms[j + 1 :])
            if trial.error < HOPEFUL:
                trial = trial.polished(self.frame, steps=5)
            if trial.error < CLOSE and self._may_replace(total, trial):
                total = trial
        return total
