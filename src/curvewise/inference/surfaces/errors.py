"""Quoted errors and experiments, for a basis of several inputs."""

from dataclasses import replace

import numpy as np

from curvewise.inference.regression import Observations, Regression, regress
from curvewise.inference.surfaces.basis import Basis
from curvewise.inference.surfaces.conditioning import Sites, independent
from curvewise.inference.surfaces.learning import sample
from curvewise.inference.surfaces.posterior import Noise


def with_errors(
    sites: Sites, seen: Observations, basis: Basis, rng: np.random.Generator
) -> tuple[Regression, Sites, Noise]:
    """Estimates the scatter beyond the quoted errors, and the experiments' systematic errors.
    `sites` holds a first guess at the errors."""
    quoted = 0 * seen.v if seen.quoted is None else seen.quoted
    guess = float(np.median(sites.whitening.sds))
    if seen.groups is None:
        rows = sample(seen.v.size, 4000, rng)
        part = replace(seen, v=seen.v[rows], quoted=quoted[rows])
        fit = regress(basis(sites.points[rows])[0], np.eye(basis.size), part, guess)
        whitening = independent(fit.scatter.sds(quoted, seen.labels))
    else:
        fit = _with_groups(sites, seen, basis, guess)
        whitening = fit.whitening
    factor = fit.scatter.factor
    usual = factor * float(np.median(quoted))
    noise = Noise(fit.scatter.usual, 0.0, usual, factor, fit.systematics())
    return fit, replace(sites, whitening=whitening), noise


def _with_groups(sites: Sites, seen: Observations, basis: Basis, guess: float) -> Regression:
    """A scale error multiplies the fitted surface. Were the surface's overall size held down by
    its prior, large scale errors in every group would seem a cheap way to explain it. So that one
    direction is left free; and a surface too weak for that is given offsets alone."""
    design, penalty = basis(sites.points)[0], np.eye(basis.size)
    weights = sites.solve(basis, seen.v).mean
    if seen.zero is None or np.std(design @ weights) < 1.5 * guess:
        return regress(design, penalty, replace(seen, zero=None), guess)
    for _ in range(3):
        free = np.outer(weights, weights) / (weights @ weights)
        fit = regress(design, penalty - free, seen, guess)
        weights = fit.weights
        if not (fit.biases and fit.biases.are_scales):
            break
    return fit
