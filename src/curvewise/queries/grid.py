"""Where to look at a posterior's curves so as to miss nothing. Places are on the model's axis."""

import numpy as np

from curvewise._base import Array, Indices
from curvewise.inference.posterior import GaussianPosterior, Posterior
from curvewise.inference.sampled import SampledPosterior
from curvewise.terms import shapes
from curvewise.terms.sets import Terms

_MOST_SITES = 4096
_SHARP = (shapes.step, shapes.pulse, shapes.kink, shapes.rise, shapes.threshold)


def data_sites(posterior: Posterior, x: Array) -> Array:
    """The different x among the measurements, in order."""
    return np.unique(posterior.x_axis.forward(x))


def gaps(sites: Array, u: Array) -> Array:
    """The data's spacing near u."""
    return np.interp(u, (sites[1:] + sites[:-1]) / 2, np.diff(sites))


def fine_grid(posterior: Posterior, sites: Array) -> Array:
    """Spans the data: even steps, the data's own places, and small steps across narrow terms."""
    count = min(2 * sites.size - 1, _MOST_SITES)
    among_data = np.interp(np.linspace(0, sites.size - 1, count), np.arange(sites.size), sites)
    even = np.linspace(sites[0], sites[-1], 257)
    grid = np.concatenate([even, among_data, _across_terms(posterior)])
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
    sharp = np.isin(curves.terms.shapes, [shapes.SHAPES.index(shape) for shape in _SHARP])
    sharp |= np.abs(widths) < gaps(sites, centres) / 4
    return centres[sharp], curves.owners[sharp]


def _across_terms(posterior: Posterior) -> Array:
    """Steps of half a width to one width. They are powers of two, so like terms share them."""
    terms = _terms(posterior)
    if terms is None:
        return np.zeros(0)
    centres, widths = terms.parameters[:, 0, None], np.abs(terms.parameters[:, 1, None])
    steps = 2.0 ** np.floor(np.log2(widths))
    return np.unique(steps * (np.round(centres / steps) + np.arange(-8, 9)))


def _terms(posterior: Posterior) -> Terms | None:
    if isinstance(posterior, SampledPosterior):
        return posterior.curves.terms
    if isinstance(posterior, GaussianPosterior) and isinstance(posterior.features, Terms):
        return posterior.features
    return None
