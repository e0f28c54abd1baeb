"""What a long formula is made of. Its centres and widths are round, and are not polished."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis import shapes
from curvewise.basis.elementary import exp
from curvewise.formula.least_squares import round_to
from curvewise.formula.several.products import Factor, Product, Variable
from curvewise.formula.sums import CENTRE, WIDTH, Term

_ROWS = {4: 1 / 3, 9: 1 / 8, 21: 1 / 20}  # so many Gaussians, each this share of the range wide


def along(v: Variable, x: Array) -> Iterator[Factor]:
    """A line, kinks where these points are, and rows of Gaussians."""
    yield Factor(v, Term(shapes.line, (v.middle, 1, 0, 0), ()))
    knots = np.quantile(v(x), np.linspace(0, 1, 13)[1:-1])
    for knot in sorted({round_to(knot, v.span / 100) for knot in knots}):
        for side in (1, -1):
            yield Factor(v, Term(shapes.kink, (knot, side, 0, 0), (CENTRE,)))
    for count, share in _ROWS.items():
        for centre in np.linspace(v.t[0], v.t[1], count):
            yield _gaussian(v, centre, share * v.span)


def radial(
    variables: Sequence[Variable], shares: Array, centres: Array, x: Array
) -> Iterator[tuple[Product, Array]]:
    """A Gaussian of all the inputs at each centre, with its values at x. Its widths are these
    shares of the ranges, and an input along which it would be level is left out."""
    if not (kept := [(v, s * v.span) for v, s in zip(variables, shares, strict=True) if s < 2]):
        return
    rows = [tuple(_gaussian(v, v(centre), width) for v, width in kept) for centre in centres]
    given = np.array([[factor.term.parameters for factor in row] for row in rows])
    t, widths = np.column_stack([v(x) for v, _ in kept]), given[0, :, WIDTH]
    squares = scipy.spatial.distance.cdist(given[..., CENTRE] / widths, t / widths, "sqeuclidean")
    yield from zip(map(Product, rows), exp(-0.5 * squares), strict=True)


def _gaussian(v: Variable, centre: float, width: float) -> Factor:
    width = float(f"{width:.2g}")
    term = Term(shapes.gaussian, (round_to(centre, width / 5), width, 0, 0), (CENTRE, WIDTH))
    return Factor(v, term)
