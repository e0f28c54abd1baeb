"""Where to look at a posterior's curves so as to miss nothing. Places are on the model's axis."""

import numpy as np

from curvewise._types import Array, Indices
from curvewise.basis.places import across, among, is_sharp
from curvewise.basis.terms import Terms
from curvewise.posterior.gaussian import GaussianPosterior, Posterior
from curvewise.posterior.sampled import SampledPosterior

_MOST_SITES = 4096


def data_sites(posterior: Posterior, x: Array) -> Array:
    """The different x among the measurements, in order."""
    return np.unique(posterior.x_axis.forward(x))


def gaps(sites: Array, u: Array) -> Array:
    """The data's spacing near u."""
    return np.interp(u, (sites[1:] + sites[:-1]) / 2, np.diff(sites))


def fine_grid(posterior: Posterior, sites: Array) -> Array:
    """Spans the data: even steps, the data's own places, and small steps across narrow terms."""
    count = min(2 * sites.size - 1, _MOST_SITES)
    even = np.linspace(sites[0], sites[-1], 257)
    terms = _terms(posterior)
    grid = np.concatenate([even, among(sites, count), across(terms) if terms else []])
    return np.unique(np.clip(grid, sites[0], sites[-1]))


def beyond(sites: Array, reach: float) -> Array:
    """Ever longer steps outward from both ends of the data, as far as `reach`."""
    distances = reach * np.geomspace(1e-6, 1, 64)
    return np.concatenate([sites[0] - distances[::-1], sites[-1] + distances])


def breaks(posterior: Posterior, sites: Array) -> tuple[Array, Indices]:
    """Each place where a draw jumps, has a corner or turns within a small part of the gap between
    two points; and which draw that is."""
    if not isinstance(posterior, SampledPosterior):
        return np.zeros(0), np.zeros(0, np.intp)
    curves = posterior.curves
    centres, widths = curves.terms.parameters.T[:2]
    sharp = is_sharp(curves.terms) | (np.abs(widths) < gaps(sites, centres) / 4)
    return centres[sharp], curves.owners[sharp]


def _terms(posterior: Posterior) -> Terms | None:
    basis = None
    if isinstance(posterior, SampledPosterior):
        curves = posterior.curves
        basis = curves.shared.features if curves.shared else curves.terms
    elif isinstance(posterior, GaussianPosterior):
        basis = posterior.features
    return basis if isinstance(basis, Terms) else None
