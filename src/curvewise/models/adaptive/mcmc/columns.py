"""Works out a term's column of the design matrix."""

import math
from collections.abc import Callable
from typing import Any

from curvewise._jit.compiler import also_compiled, kernel
from curvewise._types import Array
from curvewise.basis.shapes import SHAPES
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, SECOND, WIDTH, Chain

for _shape in SHAPES:
    also_compiled(_shape.function, forceinline=True)


def _dispatcher() -> Callable[..., None]:
    """A kernel with one loop for each shape, so that every loop can be vectorised."""
    lines = ["def fill(shape, u, centre, rate, a, b, out):"]
    for shape in SHAPES:
        lines += [
            f"    if shape == {shape.index}:",
            "        for i in range(u.size):",
            f"            out[i] = {shape.name}((u[i] - centre) * rate, a, b)",
        ]
    names: dict[str, Any] = {shape.name: shape.function for shape in SHAPES}
    names["__name__"] = __name__
    exec("\n".join(lines), names)
    return kernel(names["fill"])


_fill = _dispatcher()


@kernel
def evaluate(chain: Chain, slot: int) -> None:
    """Fills in the values of the term in `slot`, from its kind and coordinates."""
    term, values = chain.basis.terms[slot], chain.basis.values[slot]
    kind, theta = chain.prior.kinds[term.kind], term.theta
    width = kind.factor * math.exp(theta[WIDTH])
    a = math.exp(theta[FIRST]) * width if kind.wave else theta[FIRST]
    _fill(kind.shape, chain.points.u, theta[CENTRE], 1 / width, a, theta[SECOND], values)
    term.size = max(kind.least_size, abs(values[0]), abs(values[values.size - 1]))


@kernel
def whiten(chain: Chain, values: Array, white: Array) -> None:
    """Makes the noise standard normal and independent from point to point."""
    gain, carry = chain.noise.gain, chain.noise.carry
    for i in range(values.size):
        white[i] = gain[i] * values[i]
    if chain.status.correlated:
        for i in range(values.size - 1):
            white[i + 1] -= carry[i + 1] * values[i]
