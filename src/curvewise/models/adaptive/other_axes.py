"""Brings draws that were made on other axes into one posterior, as splines through their values.

Axes share the draws only where the data leave the choice open. The noise is the principal axes'.
"""

from dataclasses import replace

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.basis.curves import Splines
from curvewise.basis.spline import Warp, spline_values
from curvewise.posterior.distributions import normal_scores, unrelated_ranks
from curvewise.posterior.sampled import SampledPosterior

_FEWEST_CELLS, _MOST_CELLS, _FINE = 48, 400, 2000  # and the steps in which the warp is inverted
_LEAST_SHARE = 0.1  # of the principal curve: a log axis has no place for a draw that is far lower
_REACH = 0.25  # of the range, over which a spline keeps its slope beyond the data


def merged(principal: SampledPosterior, other: SampledPosterior) -> SampledPosterior:
    sites = np.unique(principal.profile.sites)
    warp, cells = Warp.following(sites), int(np.clip(sites.size, _FEWEST_CELLS, _MOST_CELLS))
    fine = np.union1d(sites, np.linspace(-1, 1, _FINE + 1))
    t = np.linspace(0, 1, 2 * cells + 1)
    levels = _levels(principal, other, np.interp(t, warp(fine), fine))
    design = scipy.sparse.csr_array(spline_values(np.eye(cells + 3), t))
    gram = design @ design.T
    bands = [np.pad(gram.diagonal(d), (0, d)) for d in range(4)]
    coefficients = scipy.linalg.solveh_banded(bands, design @ levels.T, lower=True).T.copy()

    old, new = principal.curves.count, other.curves.count
    lengths, sizes = np.full(new, _REACH * cells), np.zeros((new, 2))
    added = Splines(warp, old + np.arange(new), coefficients, lengths, sizes)
    count, noise = old + new, principal.noise_model
    again = np.arange(count) % old
    noise = replace(
        noise,
        excess=replace(principal.profile, scores=principal.profile.scores[again]),
        excess_parts=None if noise.excess_parts is None else noise.excess_parts[:, again],
    )
    return replace(
        principal,
        curves=replace(principal.curves, count=count, splines=(*principal.curves.splines, added)),
        noise_model=noise,
        extrapolation_scores=normal_scores(count)[unrelated_ranks(count, 2, 3).T],
    )


def _levels(principal: SampledPosterior, other: SampledPosterior, u: Array) -> Array:
    """The other's curves at the principal's u, as levels on the principal's y axis."""
    places = np.clip(other.x_axis.forward(principal.x_axis.back(u)), -1, 1)
    y = other.y_axis.back(other.curve(places).values)
    if not principal.y_axis.log:
        return principal.y_axis.forward(y)
    y = np.maximum(y, _LEAST_SHARE * principal.mean(u))
    return principal.y_axis.forward(y) - np.mean(principal.lognormal_correction(u), axis=0)
