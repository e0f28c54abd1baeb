"""Where to look at a posterior's curves so as to miss nothing. Places are on the model's axis."""

import numpy as np

from curvewise._types import Array
from curvewise.posterior.form import among
from curvewise.posterior.interface import Posterior

_MOST_SITES, _EVEN = 4096, 257  # points of a fine grid: among the data, and evenly spaced


def data_sites(posterior: Posterior, x: Array) -> Array:
    """The different x among the measurements, in order."""
    return np.unique(posterior.x_axis.forward(x))


def fine_grid(posterior: Posterior, sites: Array) -> Array:
    """Spans the data: even steps, the data's own places, and small steps across narrow terms."""
    count = min(2 * sites.size - 1, _MOST_SITES)
    even = np.linspace(sites[0], sites[-1], _EVEN)
    grid = np.concatenate([even, among(sites, count), posterior.form.detail_grid()])
    return np.unique(np.clip(grid, sites[0], sites[-1]))


def beyond(sites: Array, reach: float) -> Array:
    """Ever longer steps outward from both ends of the data, as far as `reach`."""
    distances = reach * np.geomspace(1e-6, 1, 64)
    return np.concatenate([sites[0] - distances[::-1], sites[-1] + distances])
