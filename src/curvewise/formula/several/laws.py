"""The two commonest laws, which linear regression finds: a plane, and a single product."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value
from curvewise.formula.atoms import WIDTH, A, Term, origin_of
from curvewise.formula.least_squares import Frame
from curvewise.formula.several.products import Factor, Product, Variable

_FAR = 300  # spans from zero, beyond which a plane measures an input from a round offset
_CLEAR, _LEAST_CLEAR = 2, 1 / 3  # a product needs this share of points so many sds from zero
_FOR_POWER = 0.02  # the error by which another factor must beat a power
_MOST_ADDED, _WORTH_ADDING = 2, 0.3  # further factors, each to halve an error that is above this


def arrhenius(z: Value, a: Value, b: Value) -> Value:
    return np.exp(a / z)


def offset(v: Variable) -> float:
    return v.middle if abs(v.middle) > _FAR * v.span else 0.0


def plane(variables: Sequence[Variable]) -> list[Product]:
    lines = [Term(shapes.line, (offset(v), 1, 0, 0), ()) for v in variables]
    return [Product(), *(Product((factor,)) for factor in map(Factor, variables, lines))]


def single_product(frame: Frame, variables: Sequence[Variable]) -> Product | None:
    """Powers, exponentials and Arrhenius factors, whose logs are linear in log x, x and 1/x.

    Starting from all the powers, each step makes the best exchange, or else the best addition.
    """
    target = frame.target
    curve = target.curve * np.sign(np.median(target.curve))
    clear = np.flatnonzero(curve > _CLEAR * target.sd)
    if clear.size < _LEAST_CLEAR * curve.size or not variables:
        return None
    logs = replace(frame, target=replace(target, curve=curve), log_y=True, chosen=clear)
    kinds = [(v, power) for v in variables for power in ((0, 1, -1) if v.ends[0] > 0 else (1,))]
    table = np.array([v(logs.t) ** power if power else np.log(v(logs.t)) for v, power in kinds])

    def solved(rows: list[int]) -> tuple[float, Array]:
        columns = table[rows] - table[rows].mean(axis=1, keepdims=True)
        sizes = np.abs(columns).max(axis=1) + 1e-300
        design = np.c_[columns.T / sizes, np.ones(clear.size)] * logs.weights[:, None]
        weights = np.linalg.lstsq(design, logs.values * logs.weights)[0]
        error = np.square(design @ weights - logs.values * logs.weights).sum()
        return float(error), weights[:-1] / sizes

    used = [j for j, (v, power) in enumerate(kinds) if power == (0 if v.ends[0] > 0 else 1)]
    for k in 2 * list(range(len(used))):
        options = [j for j, (v, _) in enumerate(kinds) if v is kinds[used[k]][0]]
        trials = [[*used[:k], j, *used[k + 1 :]] for j in options]
        used = min(trials, key=lambda t: solved(t)[0] + _FOR_POWER * abs(kinds[t[k]][1]))
    for _ in range(_MOST_ADDED):
        best = min(([*used, j] for j in range(len(kinds))), key=lambda t: solved(t)[0])
        if (error := solved(used)[0]) > _WORTH_ADDING and solved(best)[0] < error / 2:
            used = best
    slopes = solved(used)[1]
    return Product(tuple(_factor(*kinds[j], a) for j, a in zip(used, slopes, strict=True)))


def _factor(variable: Variable, power: int, slope: float) -> Factor:
    term = Term(arrhenius if power else shapes.monomial, (0, 1, slope, 0), (A,))
    if power == 1:
        term = Term(shapes.decay, (origin_of(variable), -1 / slope, 0, 0), (WIDTH,))
    return Factor(variable, term)
