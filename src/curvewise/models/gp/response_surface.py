"""The default's second prior: a quadratic, and a little lack of fit. The evidence chooses.

The flexible prior has five hyperparameters for each input, and takes curvature for short bumps or a
warp. A designed experiment has too few runs, at too few levels, to correct it.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from curvewise.data.axes import Axis
from curvewise.models.gp import prior
from curvewise.models.gp.training import PARABOLA, Training

MOST_POINTS = 400  # with more, the flexible prior learns a quadratic well


def likeliest(
    flexible: tuple[Axis, Training], starts: dict[Axis, Training], rng: Generator, *, prune: bool
) -> tuple[Axis, Training]:
    """The flexible fit, or a response surface on one of y's axes. That is tried with and without
    the flexible fit's outliers, which may be no more than an interaction that it missed."""
    aside, fits, scores = flexible[1].aside, [flexible], [_log_posterior(*flexible)]
    for axis, start in starts.items():
        for rows in [aside, aside[:0]] if aside.size else [aside]:
            training = replace(start, theta=start.theta.as_response_surface(), aside=rows)
            fits.append((axis, training.optimise(rng, prune=prune, grow=False)))
            scores.append(_log_posterior(*fits[-1]) + _log_prior_odds(start))
    return fits[np.argmax(scores)]


def _log_posterior(y_axis: Axis, training: Training) -> float:
    """log p(y | θ) + the log priors of θ and the axis. Outliers have Cauchy's density."""
    theta, points = training.theta, training.points
    cost = theta.penalty()[0] + theta.occam_penalty(float(np.median(points.quoted)))[0]
    outlying = points.v[training.aside]
    cost += np.sum(prior.AGAINST_OUTLIER + np.log(np.pi) + 2 * np.log(np.hypot(1, outlying)))
    fitted = training.log_evidence(y_axis, training.kept) + y_axis.log_jacobian(outlying)
    return float(fitted - cost - prior.AGAINST_LOG * y_axis.log)


def _log_prior_odds(start: Training) -> float:
    """Of a response surface, given only where the runs are.

    Bumps and parabolas can agree at three levels, where the evidence cannot part them. Such levels
    are chosen by someone who expects a parabola, so they raise its odds. Skewed inputs call for
    warps whatever y is, so the flexible fit is let off the cost of those that it started from.
    """
    used = start.theta.used
    share = np.sum(used & (start.levels <= PARABOLA)) / max(used.sum(), 1)
    return float(np.interp(share, (0, 1), prior.FOR_QUADRATIC)) - start.theta.skew_penalty()
