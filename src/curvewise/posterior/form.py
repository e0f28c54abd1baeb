"""What a posterior's curves are made of, and so where they have detail. Places are values of u."""

from dataclasses import dataclass, field

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.curves import Curves
from curvewise.basis.terms import Terms

_WIDEST_PANEL = 1 / 32  # within the data, whose range in u is 2
_REACH = 8  # widths on either side of a term's centre, over which it needs small steps
_NO_TERMS = Terms(np.zeros(0, np.intp), np.zeros((0, 4)))


@dataclass(frozen=True)
class Form:
    terms: Terms = _NO_TERMS  # of built-in shapes; none if the functions are the user's own
    curves: Curves | None = None  # the draws, if each has terms of its own
    sites: Array = field(default_factory=lambda: np.zeros(0))  # the data's, if there are `curves`
    length_scales: Array | None = None  # along each of several scaled inputs, unless it is a plane

    @property
    def is_fixed(self) -> bool:
        """Whether there is one basis, rather than an average over many."""
        return self.curves is None

    @property
    def most_knots(self) -> int:
        splines = self.curves.splines if self.curves else ()
        return max((group.coefficients.shape[1] for group in splines), default=0)

    def corners(self, continuity: int = 0) -> Array:
        """Where any draw has a corner or a jump, in order; with −1, the jumps alone."""
        return np.sort(self.terms.centres[self.terms.each("continuity") <= continuity])

    def breakpoints(self, sites: Array) -> tuple[Array, Indices]:
        """Each place where a draw jumps, has a corner or turns within a small part of the gap
        between two of the data's `sites`; and which draw that is."""
        if self.curves is None:
            return np.zeros(0), np.zeros(0, np.intp)
        terms = self.terms
        sharp = (terms.each("continuity") <= 0) | (terms.widths < gaps(sites, terms.centres) / 4)
        return terms.centres[sharp], self.curves.owners[sharp]

    def detail_grid(self, parts: int = 1) -> Array:
        """Steps of half a width to one width across each term, each cut in `parts`. They are
        powers of two, so like terms share them."""
        steps = 2.0 ** np.floor(np.log2(self.terms.widths[:, None]))
        offsets = np.linspace(-_REACH, _REACH, 2 * _REACH * parts + 1)
        return np.unique(steps * (np.round(self.terms.centres[:, None] / steps) + offsets))

    def panel_edges(self) -> Array | None:
        """An even grid, and a panel of four to eight widths about each narrow term. A shape with
        no width of its own is given that of the gap in the data where it lies."""
        if not self.terms:
            return None
        centres, widths = self.terms.centres, self.terms.widths
        if (bare := ~self.terms.each("has_width")).any() and self.curves:
            widths[bare] = gaps(np.unique(self.sites), centres[bare])
        lengths = np.minimum(2 ** np.floor(np.log2(_REACH * widths)), _WIDEST_PANEL)
        starts = np.floor(centres / lengths) * lengths
        return np.r_[np.arange(-1, 1 + _WIDEST_PANEL, _WIDEST_PANEL), starts, starts + lengths]


def gaps(sites: Array, u: Array) -> Array:
    """The spacing of the sorted `sites` near u."""
    return np.interp(u, (sites[1:] + sites[:-1]) / 2, np.diff(sites))


def among(sites: Array, count: int) -> Array:
    """`count` places from the first of the sorted `sites` to the last, crowded where they are."""
    return np.interp(np.linspace(0, sites.size - 1, count), np.arange(sites.size), sites)
