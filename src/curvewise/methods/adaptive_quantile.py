"""The default's quantile curve: its ordinary curve, plus the scatter times a second curve.

All points inform the first two, so the second, which only the points near the quantile can see,
is usually a constant. It is sampled under the asymmetric Laplace likelihood.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from curvewise._base import Array
from curvewise.data.measurements import Measurements
from curvewise.inference.distributions import normal_scores
from curvewise.inference.sampled import SampledPosterior
from curvewise.inference.sampled_noise import even_chances
from curvewise.inference.sampler.catalogue import Catalogue, Kind
from curvewise.inference.sampler.harvest import posterior_of
from curvewise.inference.sampler.model import Model
from curvewise.inference.sampler.schedule import sample_quantile
from curvewise.methods.interface import Seed
from curvewise.methods.quantile import residuals
from curvewise.terms import shapes
from curvewise.terms.curves import Splines
from curvewise.terms.spline import Warp

_KINDS: Sequence[Kind] = (
    Kind(shapes.line, 0.3, "straight line", "line", centre=0.0, again=0),
    Kind(shapes.gaussian, 0.03, "peak", "peak", widths=(5, 1.5), factor=0.85),
    Kind(shapes.sigmoid, 0.03, "step", "edge", widths=(1, 1.5), factor=0.5, strides=(1.2, 3, 0)),
)
_MOST_CELLS = 400


@functools.cache
def _catalogue() -> Catalogue:
    return Catalogue.of(
        _KINDS, one_more=lambda _: 0.75, smooth=0.2, trend=0, exponent=0, skew=0, correlation=0
    )


def quantile_posterior(
    data: Measurements, quantile: float, scales: Array, pilot: SampledPosterior, rng: Seed
) -> SampledPosterior:
    u, scales = pilot.x_axis.forward(data.x), scales / pilot.y_axis.unit
    second = _second_curve(data, u, residuals(data, pilot) / scales, quantile, rng)
    warp, knots = _knots(u)
    sizes = np.interp(knots, u, scales)
    offsets = sizes * second.y_axis.back(second.curves(knots))
    offsets += offsets.mean(axis=0) * _scatter_errors(pilot, knots, u.size)
    offsets -= sizes * _counted_twice(pilot, u, scales)[:, None]
    count = len(offsets)
    added = Splines(warp, np.arange(count), offsets, np.ones(count), np.zeros((count, 2)))
    return replace(pilot, curves=replace(pilot.curves, splines=(*pilot.curves.splines, added)))


def _second_curve(
    data: Measurements, u: Array, errors: Array, quantile: float, rng: Seed
) -> SampledPosterior:
    """Only its side of the curve matters for a far point, so those are drawn in."""
    centre, reach = np.quantile(errors, quantile), 5 / (quantile * (1 - quantile))
    near = np.clip(errors, centre - reach, centre + reach)
    model = Model.of(replace(data, x=u, y=near, sigma=None), False, False, _catalogue())
    runs = sample_quantile(model.for_quantile(quantile), np.random.default_rng(rng))
    return posterior_of(runs[0].model, [run.chain for run in runs])


def _knots(u: Array) -> tuple[Warp, Array]:
    """A spline whose coefficients are a function's values at these places follows it smoothly."""
    sites = np.unique(u)
    warp, cells = Warp.following(sites), int(np.clip(sites.size, 16, _MOST_CELLS))
    fine = np.union1d(sites[:: sites.size // 2000 + 1], np.linspace(-1, 1, 2001))
    return warp, np.interp(np.arange(-1, cells + 2) / cells, warp(fine), fine)


def _scatter_errors(pilot: SampledPosterior, u: Array, n: int) -> Array:
    """Each draw's relative error in the scatter. The second curve already has that of its level."""
    noise, count = pilot.noise_model, pilot.curves.count
    if noise.quoted:
        return np.zeros((count, 1))
    variances = np.interp(u, noise.sites, noise.doubt) ** 2 - 1 / (2 * n)
    scores = normal_scores(count)[even_chances(count, 11)[0].argsort()]
    return scores[:, None] * np.sqrt(np.clip(variances, 0, 0.25))


def _counted_twice(pilot: SampledPosterior, u: Array, scales: Array) -> Array:
    """The part of each draw's overall height whose doubt the second curve has too, in scales."""
    step = u.size // 1000 + 1
    draws = pilot.curves(u[::step])
    heights = ((draws - draws.mean(axis=0)) / scales[::step]).mean(axis=1)
    independent = np.mean((pilot.noise(u) / pilot.y_axis.unit / scales) ** 2) / u.size
    return heights * (1 - np.sqrt(max(1 - independent / (heights.var() + 1e-300), 0)))
