"""The search for the formula with the fewest numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise.data.measurements import SLOPES, Measurements
from curvewise.formula import atoms
from curvewise.formula.atoms import Family, Term
from curvewise.formula.builder import Builder
from curvewise.formula.constrained import Floored, monotone_formulas, with_monotone_weights
from curvewise.formula.least_squares import SAFE, Candidate, Frame
from curvewise.formula.rational import Rational, fit_rational
from curvewise.formula.sums import Sum
from curvewise.formula.target import Target
from curvewise.posterior.interface import Posterior

_LONGEST_RATIONAL, _LONGEST_LAW = 15, 3  # numbers
_STARTS = 3  # draws that a sum is started from
_LONG = 25  # numbers, past which further starts are slow and gain little
_FEW_POINTS = 30  # to which a formula is refitted
_FAMILIAR = 0.1  # tolerances, by which a ratio must be closer than another form of its length
_SEARCH_PLACES = 150  # enough x to search on, unless the formula is long


def shortest(target: Target, posterior: Posterior, most: int) -> tuple[Frame, Candidate] | None:
    """The best found with at most `most` numbers. Of two as short, the closer wins."""
    chosen = np.linspace(0, target.x.size - 1, min(target.x.size, _SEARCH_PLACES)).astype(int)
    frame = Frame(target, posterior.x_axis.log, posterior.y_axis.log, chosen)
    plain, found = replace(frame, log_x=False, log_y=False), None
    for where in [plain, frame] if frame.log_x or frame.log_y else [frame]:
        limit = most if where is frame else min(most, _LONGEST_LAW)  # a power law reads best so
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
        measured = Frame.whole(Target.measured(posterior, data), frame.log_x, frame.log_y)
        refitted = Sum.of(measured, candidate.terms).polished(measured, steps=10, precision=1e-4)
    close = np.isfinite(refitted.error) and frame.excess(refitted) <= SAFE
    return refitted if close and frame.obeys(refitted) else candidate


def _shortest_in(frame: Frame, posterior: Posterior, most: int) -> Candidate | None:
    found, limit = _rationals(frame, most), most
    first = found[0] if found else None
    if isinstance(first, Rational) and first.is_polynomial and first.degree <= 1:
        return first  # nothing is simpler than a constant or a line
    draws = atoms.drawn(frame, posterior)
    families = [*atoms.standing(frame), *_families([term for terms in draws for term in terms])]
    builder = Builder(frame, families)
    starts = list({tuple(term.shape for term in terms): terms for terms in draws}.values())
    for attempt, start in enumerate([*starts[:1], [], *starts[1:_STARTS]]):
        most = min([most, *(candidate.numbers.size for candidate in found)])
        if attempt and found and most > _LONG:
            break
        if (total := builder.build(start, most)) is not None:
            found += _with_shape(frame, total.in_order())
    most = min([most, *(candidate.numbers.size - 1 for candidate in found)])
    if frame.target.shape in SLOPES and (not found or most > _LONGEST_LAW):
        found += monotone_formulas(frame, families, most)

    def rank(candidate: Candidate) -> tuple[int, float]:
        is_ratio = isinstance(candidate, Rational) and not candidate.is_polynomial
        return candidate.numbers.size, frame.excess(candidate) - _FAMILIAR * (not is_ratio)

    return min((each for each in found if each.numbers.size <= limit), key=rank, default=None)


def _with_shape(frame: Frame, candidate: Candidate) -> list[Candidate]:
    """The formula if it has the shape; else with a floor or other weights, if those give it."""
    if frame.obeys(candidate):
        return [candidate]
    if frame.target.shape == "positive":
        return [Floored.of(frame, candidate)]
    found = with_monotone_weights(frame, candidate) if isinstance(candidate, Sum) else None
    return [found] if found else []


def _rationals(frame: Frame, most: int) -> list[Candidate]:
    """The shortest polynomials and ratios that are within the tolerance."""
    for count in range(1, min(most, _LONGEST_RATIONAL) + 1):
        bottoms = dict.fromkeys([0, 1, (count - 1) // 2, count // 2, (count + 1) // 2])
        tried = [fit_rational(frame, count - 1 - b, b) for b in bottoms if b < count]
        close = [candidate for candidate in tried if candidate and frame.excess(candidate) <= 1]
        if good := [found for candidate in close for found in _with_shape(frame, candidate)]:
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
