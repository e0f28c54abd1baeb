"""The lecture's model on the user's own basis functions."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from curvewise._types import Array, Seed
from curvewise.basis.terms import Functions
from curvewise.data.axes import Axis, transform_for
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.linear.problem import Problem, ScaledBasis, check_precisions
from curvewise.models.linear.weighted import fit_basis
from curvewise.models.method import Method, Result


@dataclass(frozen=True)
class Basis(Method):
    """y = Σ wⱼ · functions[j](x), with `alpha` and `beta` as in `Polynomial`.

    Each function maps an array of x (of log x, with `xscale="log"`) to an array. The basis is
    exactly the functions given; `intercept=True` puts a constant before them.
    """

    functions: Sequence[Callable[[Array], ArrayLike]]
    alpha: float | None = 0.0
    beta: float | None = None
    _: KW_ONLY
    intercept: bool = False

    def __post_init__(self) -> None:
        functions = tuple(self.functions) if np.iterable(self.functions) else ()
        if not functions or not all(map(callable, functions)):
            raise InputError("Basis needs a list of functions of x, such as [np.sin, np.cos].")
        object.__setattr__(self, "functions", functions)
        check_precisions(self.alpha, self.beta)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        x_axis = Axis(transform_for(data.xscale))
        problem = Problem.of(data, x_axis, self.alpha, self.beta, has_constant=self.intercept)
        functions = list(self.functions)
        if self.intercept:
            functions.insert(0, np.ones_like)
        sizes = np.abs(np.nan_to_num(Functions(functions)(problem.u))).max(axis=1)
        sizes[sizes == 0] = 1.0
        basis = ScaledBasis(
            f"a sum of {len(functions)} given functions",
            Functions(functions, sizes),
            np.diag(1 / sizes),
            flat=int(self.intercept),
            constant=0 if self.intercept else None,
            names=tuple(f"weight {j + 1}" for j in range(len(functions))),
        )
        return fit_basis(problem, lambda each: each.tuned(basis))
