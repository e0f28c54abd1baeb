"""The terms that the data's ends leave unchecked, and that must not be extrapolated."""

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.shapes import SHAPES, power
from curvewise.models.adaptive.mcmc.state import CENTRE, FIRST, WIDTH, Records

_END_SITES, _END_GAPS, _WIDEST_END = 2, 2, 0.15  # an end: these sites or mean gaps, up to this in u
_NARROW, _STEEP_POWER = 1.5, -1  # a width, in such ends; and an exponent
_RUNAWAY = [shape.index for shape in SHAPES if shape.runs_away]


def barely_seen(kinds: Records, theta: Array, sites: Array) -> Indices:
    """The terms that only the last point or two can see, and that would run away beyond them."""
    inner = min(_END_SITES, sites.size - 1)
    end = np.where(theta[:, CENTRE] > 0, 1 - sites[-1 - inner], sites[inner] + 1)
    end = np.minimum(np.maximum(end, _END_GAPS * 2 / sites.size), _WIDEST_END)
    at_end = (np.abs(theta[:, CENTRE]) > 1 - end) & ~kinds["from_origin"]
    has_width = kinds["low"][:, WIDTH] < kinds["high"][:, WIDTH]
    narrow = ~has_width | (np.exp(theta[:, WIDTH]) < _NARROW * end)
    steep_power = (kinds["shape"] == power.index) & (theta[:, FIRST] < _STEEP_POWER)
    return np.flatnonzero(at_end & narrow & (np.isin(kinds["shape"], _RUNAWAY) | steep_power))
