"""Quoted errors and experiments, for a basis of several inputs."""

from dataclasses import replace

import numpy as np

from curvewise._types import Array, Indices
from curvewise.models.gp.basis import Basis
from curvewise.models.gp.conditioning import Sites, independent
from curvewise.models.linear.algebra import Solution
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.regression import Observations, Regression, regress
from curvewise.posterior.noise import EvenQuoted, EvenSd, NoiseModel

_MOST_POINTS = 4000  # that the errors are estimated from


def with_errors(
    sites: Sites, seen: Observations, basis: Basis, rng: np.random.Generator
) -> tuple[Regression, Sites, Solution]:
    """Estimates the scatter beyond the quoted errors, and the experiments' systematic errors,
    and then the weights. `sites` holds a first guess at the errors."""
    rows = sample_of_each(seen.labels, rng)
    part = replace(
        seen,
        v=seen.v[rows],
        quoted=None if seen.quoted is None else seen.quoted[rows],
        groups=None if seen.groups is None else seen.groups[rows],
    )
    design, guess = basis(sites.points[rows])[0], float(np.median(sites.whitening.sds))
    fit = regress(design, np.eye(basis.size), replace(part, zero=None), guess)
    scaled = _with_scales(design, part, fit, basis)
    lever = np.ones(seen.v.size)
    if scaled and seen.zero is not None:
        levels = [basis.values(sites.points[k], fit.weights) for k in basis.batches(lever.size)]
        fit, lever = scaled, np.concatenate(levels) - seen.zero
    sds = fit.scatter.sds(0 * lever if seen.quoted is None else seen.quoted, seen.labels)
    sites = replace(sites, whitening=Whitening(sds, seen.labels, lever, fit.whitening.variances))
    solution = sites.solve(basis, seen.v)
    if scaled and scaled.biases:
        corrected = seen.v - lever * scaled.biases.means[seen.labels]
        plain = replace(sites, whitening=independent(sds)).solve(basis, corrected)
        solution = replace(solution, mean=plain.mean)
    return replace(fit, whitening=sites.whitening), sites, solution


def noise_of(fit: Regression, seen: Observations) -> NoiseModel:
    factor, quoted = fit.scatter.factor, None
    if seen.quoted is not None:
        quoted = EvenQuoted(factor * float(np.median(seen.quoted)), factor)
    return NoiseModel(EvenSd(fit.scatter.usual), quoted, fit.systematics())


def sample_of_each(labels: Indices, rng: np.random.Generator) -> Indices:
    """All the points if they are few; else a sample, with at least two of every group's."""
    order = rng.permutation(labels.size)
    order = order[labels[order].argsort(kind="stable")]
    ranks = np.arange(labels.size) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[ranks <= max(np.sort(ranks)[:_MOST_POINTS][-1], 1)])


def _with_scales(
    design: Array, seen: Observations, offsets: Regression, basis: Basis
) -> Regression | None:
    """The fit with scale factors, if they are likelier than offsets.

    Were the surface's overall size held down by its prior, large factors in every group would seem
    a cheap way to explain it. So that one direction is left free. A surface no larger than the
    noise is given offsets, which are then much the same thing.
    """
    levels, noise = design @ offsets.weights, float(np.median(offsets.whitening.sds))
    if seen.groups is None or seen.zero is None or levels.std() < 1.5 * noise:
        return None
    free = offsets.weights.copy()
    if basis.prior.constant:
        free[0] -= seen.zero / basis.prior.constant
    penalty = np.eye(free.size) - np.outer(free, free) / (free @ free)
    fit = regress(design, penalty, replace(seen, heights=levels - seen.zero), noise)
    return fit if fit.biases and fit.biases.are_scales else None
