"""The search for the formula with the fewest numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise.data.measurements import SLOPES, Measurements
from curvewise.formula import atoms
from curvewise.formula.atoms import Family
from curvewise.formula.builder import Builder
from curvewise.formula.least_squares import Candidate, Frame
from curvewise.formula.obedient import Floored, mended, monotone_formulas
from curvewise.formula.rational import Rational, fit_rational
from curvewise.formula.sums import Sum, Term
from curvewise.formula.target import Target
from curvewise.posterior.interface import Posterior

_LONGEST_RATIONAL = 15
_FEW_POINTS = 30
_SEARCH_PLACES = 150  # enough x to search on, unless the formula is long


def shortest(target: Target, posterior: Posterior, most: int) -> tuple[Frame, Candidate] | None:
    """The best found with at most `most` numbers. Of two as short, the closer wins."""
    chosen = np.linspace(0, target.x.size - 1, min(target.x.size, _SEARCH_PLACES)).astype(int)
    frame = Frame(target, posterior.x_axis.log, posterior.y_axis.log, chosen)
    plain, found = replace(frame, log_x=False, log_y=False), None
    for where in [plain, frame] if frame.log_x or frame.log_y else [frame]:
        limit = most if where is frame else min(most, 3)  # a power law is best written as one
        with np.errstate(all="ignore"):
            candidate = _shortest_in(where, posterior, limit)
        if candidate is not None:
            found, most = (where, candidate), candidate.numbers.size - 1
    return found


def closest_to_data(
    frame: Frame, candidate: Candidate, posterior: Posterior, data: Measurements
) -> Candidate:
    """The same terms fitted to the measurements themselves, if that is within the tolerance too.

    Among few points this gives the numbers that least squares would, and visibly smaller residuals.
    """
    if not isinstance(candidate, Sum) or data.x.size > _FEW_POINTS:
        return candidate
    with np.errstate(all="ignore"):
        measured = replace(
            frame, target=Target.measured(posterior, data), chosen=np.arange(data.x.size)
        )
        refitted = Sum.of(measured, candidate.terms).polished(measured, 10, 1e-4)
    close = np.isfinite(refitted.error) and frame.excess(refitted) <= 0.98
    return refitted if close and frame.obeys(refitted) else candidate


def _shortest_in(frame: Frame, posterior: Posterior, most: int) -> Candidate | None:
    found, limit = _rationals(frame, most), most
    if (
        found
        and isinstance(first := found[0], Rational)
        and first.is_polynomial
        and first.degree <= 1
    ):
        return first  # a constant or a line needs no rival
    draws = atoms.drawn(frame, posterior)
    builder = Builder(
        frame, [*atoms.standing(frame), *_families([t for terms in draws for t in terms])]
    )
    starts = list({tuple(term.shape for term in terms): terms for terms in draws}.values())
    for attempt, start in enumerate([*starts[:1], [], *starts[1:3]]):
        most = min([most, *(candidate.numbers.size for candidate in found)])
        if attempt and found and most > 25:  # long formulas are slow to build, and gain little
            break
        if (total := builder.build(start, most)) is not None:
            found += _obeying(frame, total.in_order(atoms.RANK))
    most = min([most, *(candidate.numbers.size - 1 for candidate in found)])
    if frame.target.shape in SLOPES and (not found or most > 3):
        found += monotone_formulas(frame, builder.families, most)
    found = [candidate for candidate in found if candidate.numbers.size <= limit]
    return min(
        found, key=lambda c: (c.numbers.size, frame.excess(c) - _familiarity(c)), default=None
    )


def _obeying(frame: Frame, candidate: Candidate) -> list[Candidate]:
    """The formula if it has the shape; else with a floor or other weights, if those give it."""
    if frame.obeys(candidate):
        return [candidate]
    if frame.target.shape == "positive":
        return [Floored.of(frame, candidate)]
    found = mended(frame, candidate) if isinstance(candidate, Sum) else None
    return [found] if found else []


def _familiarity(candidate: Candidate) -> float:
    """At equal length and nearly equal distance, a polynomial or named terms beat a ratio."""
    is_ratio = isinstance(candidate, Rational) and not candidate.is_polynomial
    return 0.0 if is_ratio else 0.1


def _rationals(frame: Frame, most: int) -> list[Candidate]:
    """The shortest polynomials and ratios that are within the tolerance."""
    for count in range(1, min(most, _LONGEST_RATIONAL) + 1):
        bottoms = dict.fromkeys([0, 1, (count - 1) // 2, count // 2, (count + 1) // 2])
        tried = [fit_rational(frame, count - 1 - b, b) for b in bottoms if b < count]
        close = [candidate for candidate in tried if candidate and frame.excess(candidate) <= 1]
        if good := [found for candidate in close for found in _obeying(frame, candidate)]:
            return good
    return []


def _families(terms: Sequence[Term]) -> list[Family]:
    groups: dict[tuple[object, ...], list[Term]] = {}
    for term in terms:
        if term.free:
            groups.setdefault((term.shape, term.free), []).append(term)
    return [
        Family(g[0].shape, g[0].free, np.array([t.parameters for t in g])) for g in groups.values()
    ]
