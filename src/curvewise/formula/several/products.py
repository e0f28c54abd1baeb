"""Terms of several inputs: products of one-input shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import Value, exp
from curvewise.formula.atoms import CENTRE, WIDTH, Term
from curvewise.formula.least_squares import Extent, Frame
from curvewise.formula.sums import Sum


@dataclass(frozen=True)
class Variable(Extent):
    """What a shape is a function of: an input, its log, or the product of two inputs."""

    inputs: tuple[int, ...]
    log_x: bool
    ends: tuple[float, float]  # before any log is taken

    @classmethod
    def of(cls, x: Array, *inputs: int, log: bool = False) -> "Variable":
        values = x[:, inputs].prod(axis=1)
        return cls(inputs, log, (float(values.min()), float(values.max())))

    @cached_property
    def t(self) -> Array:
        return self.t_of(np.array(self.ends))

    def __call__(self, x: Value) -> Value:
        return self.t_of(math.prod(x.T[j] for j in self.inputs))


@dataclass(frozen=True)
class Factor:
    variable: Variable
    term: Term

    def __call__(self, x: Value) -> Value:
        return self.term(self.variable(x))

    @property
    def rank(self) -> tuple[object, ...]:
        return len(self.term.free), self.variable.inputs, self.term.parameters


@dataclass(frozen=True)
class Product:
    """It takes the place of a `Term` in a `Sum`. With no factors it is the constant."""

    factors: tuple[Factor, ...] = ()

    def times(self, *factors: Factor) -> "Product":
        return Product((*self.factors, *factors))

    def without(self, index: int) -> "Product":
        return Product(self.factors[:index] + self.factors[index + 1 :])

    @cached_property
    def values(self) -> list[float]:
        return [value for factor in self.factors for value in factor.term.values]

    @property
    def inputs(self) -> frozenset[int]:
        return frozenset(j for factor in self.factors for j in factor.variable.inputs)

    @property
    def rank(self) -> tuple[object, ...]:
        return len(self.factors), sorted(factor.rank for factor in self.factors)

    @property
    def cost(self) -> int:
        return 1 + len(self.values)

    def having(self, values: Sequence[float]) -> "Product":
        rest = iter(values)
        terms = [f.term.having(list(islice(rest, len(f.term.free)))) for f in self.factors]
        return Product(tuple(map(Factor, (f.variable for f in self.factors), terms)))

    def __call__(self, x: Value) -> Value:
        """Gaussians share one exponential, which makes them a radial function."""
        value, squares = 0.0 * x.T[0] + 1.0, []
        for factor in sorted(self.factors, key=lambda f: f.rank):
            if factor.term.shape is shapes.gaussian:
                given = factor.term.parameters
                squares.append(((factor.variable(x) - given[CENTRE]) / given[WIDTH]) ** 2)
            else:
                value = value * factor(x)
        return value * exp(-0.5 * sum(squares)) if squares else value

    def with_slopes(self, x: Array) -> Array:
        """Its values, then its derivative with respect to each free parameter."""
        rows = np.ones((1, len(x)))
        for factor in self.factors:
            block = factor.term.with_slopes(factor.variable(x))
            rows = np.concatenate([rows * block[0], rows[0] * block[1:]])
        return rows

    def is_sound(self, frame: Frame, column: Array) -> bool:
        return all(factor.term.is_sound(factor.variable, column) for factor in self.factors)


def effects(frame: Frame, total: Sum) -> Array:
    """For each of a sum's numbers, the rms distance moved for each relative change in it."""
    target = frame.target
    scale = (target.curve if frame.log_y else 1) / target.sd / target.sd.size**0.5
    sizes = [
        np.linalg.norm(term.with_slopes(target.x) * (weight * scale), axis=1)
        for weight, term in zip(total.weights, total.terms, strict=True)
    ]
    slopes = np.concatenate([size[1:] for size in sizes])
    return np.r_[[size[0] for size in sizes], slopes * np.abs(total.numbers[len(sizes) :])]
