"""Takes from a short formula whatever it can spare."""

from collections.abc import Iterator, Sequence

import numpy as np

from curvewise.basis import shapes
from curvewise.formula.atoms import CENTRE, A, Term
from curvewise.formula.least_squares import Frame
from curvewise.formula.several.products import Factor, Product
from curvewise.formula.several.short import Grower, Offer
from curvewise.formula.sums import CLOSE, FINE, HOPEFUL, NEGLIGIBLE, Sum

_TRIED = 6  # simplifications at a time
_MOST_EXCHANGED, _MOST_REFILLS = 30, 3  # numbers in the sum; and steps that replace a term
_WHOLE = {1: shapes.line, 2: shapes.square, 3: shapes.cube}


def pruned(frame: Frame, total: Sum, keep_constant: bool = False) -> Sum:
    """Without the terms, factors and fitted powers that it can spare, the least missed first."""
    while True:
        simpler = [*_fewer(frame, total, keep_constant), *_plainer(total.terms)]
        trials = sorted((Sum.of(frame, t) for t in simpler), key=lambda t: t.error)
        polished = (t.polished(frame, steps=6) for t in trials[:_TRIED] if t.error < HOPEFUL)
        if (spared := next((t for t in polished if _holds(frame, t)), None)) is None:
            finer = Sum.of(frame, total.terms).polished(frame, steps=12, precision=FINE)
            return finer if _holds(frame, finer) else total
        total = spared


def exchanged(frame: Frame, total: Sum, offered: Sequence[Offer]) -> Sum:
    """All the terms of the same inputs, and then each costly term, are taken out in turn, in case
    cheaper ones can replace them now that the rest is right."""
    used = {factor.term.shape for term in total.terms for factor in term.factors}
    if total.cost > _MOST_EXCHANGED or used <= {shapes.line}:
        return total
    grower = Grower(frame, offered, _TRIED)
    for inputs in dict.fromkeys(term.inputs for term in total.terms):
        total = _refilled(grower, total, [t for t in total.terms if t.inputs == inputs])
    for j in reversed(range(len(total.terms))):
        inputs = [term.inputs for term in total.terms]
        if j < len(inputs) and inputs.count(inputs[j]) > 1:
            total = _refilled(grower, total, [total.terms[j]])
    return total


def _refilled(grower: Grower, total: Sum, gone: Sequence[Product]) -> Sum:
    frame, cost = grower.frame, sum(term.cost for term in gone)
    if cost == 1:
        return total
    rest = dict.fromkeys([Product(), *(term for term in total.terms if term not in gone)])
    trial = Sum.of(frame, list(rest)).polished(frame, steps=4)
    for _ in range(_MOST_REFILLS):
        if trial.cost < total.cost and total.error + NEGLIGIBLE < trial.error < np.inf:
            trial = grower.step(trial, cost - 2)
    if _holds(frame, trial) and (trial := pruned(frame, trial)).cost < total.cost:
        return trial
    return total


def _holds(frame: Frame, total: Sum) -> bool:
    return total.error < CLOSE and frame.excess(total) <= 1


def _fewer(frame: Frame, total: Sum, keep_constant: bool) -> Iterator[tuple[Product, ...]]:
    """Without each of the terms whose loss would add least to the error."""
    columns = np.array([term(frame.t) * frame.weights for term in total.terms])
    lengths = np.linalg.norm(columns, axis=1)
    inverse = np.linalg.pinv(np.nan_to_num(columns / lengths[:, None]), 1e-12)
    losses = np.abs(total.weights) * lengths / np.linalg.norm(inverse, axis=0)
    for index in np.argsort(losses)[: _TRIED * (len(total.terms) > 1)]:
        if total.terms[index].factors or not keep_constant:
            yield total.terms[:index] + total.terms[index + 1 :]


def _plainer(terms: tuple[Product, ...]) -> Iterator[tuple[Product, ...]]:
    """With one factor dropped, or replaced by a plainer one, and perhaps a constant to suit."""
    for index, term in enumerate(terms):
        before, after = terms[:index], terms[index + 1 :]
        for j, factor in enumerate(term.factors):
            rest = term.without(j)
            if rest not in terms:
                yield *before, rest, *after
            if plain := _plain_form(factor.term):
                changed = (*before, rest.times(Factor(factor.variable, plain)), *after)
                yield changed
                if not rest.factors and rest not in terms and factor.term.free != (A,):
                    yield *changed, rest


def _plain_form(term: Term) -> Term | None:
    """A broad Gaussian is a parabola, a slow exponential a line, and a power may be whole."""
    centre, _, a, _ = term.parameters
    if term.shape is shapes.gaussian:
        return Term(shapes.square, (centre, 1, 0, 0), (CENTRE,))
    if term.shape is shapes.decay:
        return Term(shapes.line, (centre, 1, 0, 0), ())
    if term.shape is shapes.monomial and term.free == (A,) and abs(a) > 0.5:
        return Term(_WHOLE.get(round(a), shapes.monomial), (centre, 1, round(a), 0), ())
    return None
