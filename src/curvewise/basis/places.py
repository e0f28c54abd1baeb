"""Where on the x axis some terms, or the data, have their detail."""

import numpy as np

from curvewise._types import Array, Flags
from curvewise.basis.terms import Terms


def is_sharp(terms: Terms) -> Flags:
    """Whether each has a jump or a corner at its centre."""
    return terms.each("continuity") <= 0


def among(sites: Array, count: int) -> Array:
    """`count` places from the first of the sorted `sites` to the last, crowded where they are."""
    return np.interp(np.linspace(0, sites.size - 1, count), np.arange(sites.size), sites)


def across(terms: Terms, parts: int = 1) -> Array:
    """Steps of half a width to one width, each cut in `parts`, for eight steps on either side of
    each centre. They are powers of two, so like terms share them."""
    centres, widths = terms.parameters[:, 0, None], np.abs(terms.parameters[:, 1, None])
    steps = 2.0 ** np.floor(np.log2(widths))
    return np.unique(steps * (np.round(centres / steps) + np.linspace(-8, 8, 16 * parts + 1)))
