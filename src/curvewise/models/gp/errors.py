"""Quoted errors and experiments, for a basis of several inputs."""

from dataclasses import replace

import numpy as np

from curvewise._types import Array, Indices
from curvewise.models.gp.inducing import InducingBasis, TrainingSet
from curvewise.models.linear.algebra import Solution
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.regression import Observations, Regression, regress

_MOST_POINTS = 4000  # that the errors are estimated from
_LEAST_SIGNAL = 1.5  # the surface's sd over the noise's, below which scale factors are not tried


def with_errors(
    points: TrainingSet, seen: Observations, basis: InducingBasis, rng: np.random.Generator
) -> tuple[Regression, TrainingSet, Solution]:
    """Estimates the scatter beyond the quoted errors, and the experiments' biases, and then the
    weights. `points` holds a first guess at the errors."""
    rows = _stratified_sample(seen.labels, rng)
    quoted = None if seen.quoted is None else seen.quoted[rows]
    groups = None if seen.groups is None else seen.groups[rows]
    part = replace(seen, v=seen.v[rows], quoted=quoted, groups=groups)
    design, guess = basis(points.w[rows]).T, float(np.median(points.whitening.sds))
    fit = regress(design, np.eye(len(basis)), replace(part, zero=None), guess)
    scaled, lever = _with_scales(design, part, fit, basis), np.ones(seen.v.size)
    if scaled and seen.zero is not None:
        fit, lever = scaled, basis.values(points.w, fit.weights) - seen.zero
    sds = fit.scatter.sds(seen.quoted_or_zero, seen.labels)
    points = TrainingSet(points.w, Whitening(sds, seen.labels, lever, fit.whitening.variances))
    solution = points.solve(basis, seen.v)
    if scaled and scaled.tau:
        corrected = seen.v - lever * scaled.tau.biases[0, seen.labels]
        plain = TrainingSet(points.w, Whitening.independent(sds)).solve(basis, corrected)
        solution = replace(solution, mean=plain.mean)
    return replace(fit, whitening=points.whitening), points, solution


def _stratified_sample(labels: Indices, rng: np.random.Generator) -> Indices:
    """All the points if they are few; else a sample, with at least two of every group's."""
    order = rng.permutation(labels.size)
    order = order[labels[order].argsort(kind="stable")]
    ranks = np.arange(labels.size) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[ranks <= max(np.sort(ranks)[:_MOST_POINTS][-1], 1)])


def _with_scales(
    design: Array, seen: Observations, offsets: Regression, basis: InducingBasis
) -> Regression | None:
    """The fit with scale factors, if they are likelier than offsets.

    Were the surface's overall size held down by its prior, large factors in every group would seem
    a cheap way to explain it. So that one direction is left free. A surface no larger than the
    noise is given offsets, which are then much the same thing.
    """
    levels, noise = design @ offsets.weights, float(np.median(offsets.whitening.sds))
    if seen.groups is None or seen.zero is None or levels.std() < _LEAST_SIGNAL * noise:
        return None
    free = offsets.weights.copy()
    if basis.kernel.constant:
        free[0] -= seen.zero / basis.kernel.constant
    penalty = np.eye(free.size) - np.outer(free, free) / (free @ free)
    fit = regress(design, penalty, replace(seen, heights=levels - seen.zero), noise)
    return fit if fit.are_scales else None
