"""`RBF` and the default for several inputs. docs/several-model.md gives the model."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from curvewise._threads import one_thread
from curvewise._types import Array, Flags, Indices, Seed
from curvewise.data.axes import LINEAR, LOG, Axis, Transform, transform_for
from curvewise.data.difference_estimators import copied_rows
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.findings import CopiedRows
from curvewise.models.gp.attempt import Attempt
from curvewise.models.gp.errors import noise_of, with_errors
from curvewise.models.gp.evidence import Settings
from curvewise.models.gp.kernels import bent
from curvewise.models.gp.learning import Search
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.linear.multiple import rounding_of, scaled_inputs, unused_inputs
from curvewise.models.linear.weighted import experiments_of, observations_of
from curvewise.models.method import Result

MOST_POINTS = 1_000_000
_AGAINST_LOG = 3  # the log odds that y is best fitted on a linear axis
_PER_SETTING = 4  # the points' worth of information that fitting a setting uses up
_OFF = np.array(-np.inf)


@dataclass(frozen=True)
class Options:
    """`rich` is the default's model; otherwise it is Gaussians and a linear term alone."""

    rich: bool
    linear: bool = True
    n_basis: int | None = None
    width: float | None = None
    beta: float | None = None


def radial_surface(data: Measurements, options: Options, seed: Seed) -> Result:
    _check_size(data.y.size)
    fresh = _fresh_rows(data)
    with one_thread():
        result = _solve(data.take(fresh), options, np.random.default_rng(seed))
    if copies := data.y.size - fresh.size:
        result = replace(result, findings=(*result.findings, CopiedRows(copies)))
    return replace(result, outliers=fresh[result.outliers])


def _solve(data: Measurements, options: Options, rng: np.random.Generator) -> Result:
    axes, t = scaled_inputs(data)
    reasons = _redundant(t, rounding_of(axes))
    unused = np.any(list(reasons.values()), axis=0)
    search = _start(data, options, axes, t).without(unused.nonzero()[0])
    varying = int((~unused).sum())
    robust = options.rich and not _is_discrete(data.y)
    y_axis, attempt = _first_look(data, options, t, search, rng)
    attempt = (attempt.cleaned(rng) if robust else attempt).rescued(search, rng)
    grow = robust and data.sigma is None and data.groups is None
    attempt = attempt.refined(
        rng, grow=grow, prune=options.width is None and data.y.size >= 8 * varying
    )
    result = _result(attempt, data, options, axes, y_axis, rng)
    reasons["without_effect"] = np.isinf(attempt.search.settings["gaussian"]) & ~unused
    return replace(result, findings=(unused_inputs(data, **reasons),), outliers=attempt.aside)


def _check_size(count: int) -> None:
    if not 3 <= count <= MOST_POINTS:
        raise InputError(
            f"With several inputs this method takes 3 to {MOST_POINTS:,} points, not {count:,}."
        )


def _fresh_rows(data: Measurements) -> Indices:
    """Without copied rows, which would seem to prove that there is no noise."""
    numbers = np.r_[0, np.cumsum((data.x[1:] != data.x[:-1]).any(axis=1))]
    bare = data.sigma is None and data.groups is None and numbers[-1] > 1
    return (~(copied_rows(numbers, data.y) & bare)).nonzero()[0]


def _is_discrete(y: Array) -> bool:
    """Whether y is mostly one value, or takes very few. The rare values are then no outliers."""
    counts = np.unique(y, return_counts=True)[1]
    return bool(counts.size <= min(5, y.size / 4) or counts.max() > y.size / 2)


def _redundant(t: Array, blur: Array) -> dict[str, Flags]:
    """Other collinear inputs stay: the priors are proper, and y may depend simply on any one."""
    constant, copies = np.ptp(t, axis=0) == 0, np.zeros(t.shape[1], bool)
    for j, k in zip(*np.tril_indices(t.shape[1], -1), strict=True):
        if not (constant[j] or constant[k]):
            gap = min(np.abs(t[:, j] - sign * t[:, k]).max() for sign in (1, -1))
            copies[j] |= gap <= 1e-9 + blur[j] + blur[k]
    return {"constant": constant, "copies": copies}


def _first_look(
    data: Measurements, options: Options, t: Array, search: Search, rng: np.random.Generator
) -> tuple[Axis, Attempt]:
    """Rough settings from a sample of the points, on y's likelier axis."""
    wide = options.rich and data.yscale == "auto" and 0 < data.y.min() < data.y.max() / 3
    transforms = [LINEAR, LOG] if wide else [transform_for(data.yscale)]
    y_axes = [_y_axis(data.y, options, transform) for transform in transforms]
    attempts = [Attempt.of(t, observations_of(data, each, options.beta), search) for each in y_axes]
    robust = options.rich and not _is_discrete(data.y)
    for looks in (1, 2):  # the second settles a close call
        rows = attempts[0].sample(rng, looks)
        suspects = [each.suspects(rows, rng) if robust else rows[:0] for each in attempts]
        aside = functools.reduce(np.intersect1d, suspects)
        attempts = [
            replace(each, aside=aside).glanced(rows, 15 if wide else 25) for each in attempts
        ]
        used = np.setdiff1d(rows, aside)
        scores = [
            axis.log_jacobian(each.points.v[used]) - each.search.cost - _AGAINST_LOG * axis.log
            for axis, each in zip(y_axes, attempts, strict=True)
        ]
        if not wide or rows.size == data.y.size or np.ptp(scores) > 15:
            break
    return y_axes[np.argmax(scores)], attempts[np.argmax(scores)]


def _y_axis(y: Array, options: Options, transform: Transform) -> Axis:
    """Wild values are drawn in first, so that they cannot set the scale of the priors."""
    if not options.linear:
        return Axis.spanning(y, transform, keep_origin=True)
    axis = Axis.spanning(y, transform)
    low, high = np.quantile(axis.forward(y), [0.1, 0.9])
    if options.rich and high > low:
        y = np.clip(y, *axis.back(np.array([low, high]) + (high - low) * np.array([-10, 10])))
    return Axis.standardising(y, transform)


def _start(data: Measurements, options: Options, axes: tuple[Axis, ...], t: Array) -> Search:
    given: Settings = {"growth": np.zeros(1)}
    if not options.rich:
        given |= {"curves": _OFF, "matern": _OFF}
    if not options.rich or data.xscale != "auto":
        given["bends"] = np.zeros(1)
    if not options.linear:
        given["slopes"] = _OFF
    if options.width is not None:
        given["gaussian"] = np.log([axis.unit / options.width for axis in axes])
    if options.beta is not None:
        given["noise"] = _OFF
    if data.groups is None:
        given["bias"] = _OFF
    search = Search.start(len(axes), given, 3.0 * options.linear)
    if "bends" not in given:
        search = search.having(bends=_evening_bends(t))
    return search if options.rich else search.having(sizes=np.array([0, -np.inf]))


def _evening_bends(t: Array) -> Array:
    """For each input, the bend that leaves its distinct values most evenly spread, if much more."""
    bends, best = np.arange(-10.0, 11), []
    for column in t.T:
        even = np.linspace(0, 1, 21)
        w = bent(np.quantile(np.unique(column), even)[:, None], bends)[0]
        best.append(
            bends[(np.abs(w.T + 1 - 2 * even).mean(axis=1) + 0.03 * np.abs(bends)).argmin()]
        )
    return np.array(best)


def _result(
    attempt: Attempt,
    data: Measurements,
    options: Options,
    axes: tuple[Axis, ...],
    y_axis: Axis,
    rng: np.random.Generator,
) -> Result:
    settings, kept = attempt.search.settings, data.take(attempt.kept)
    seen, count = observations_of(kept, y_axis, options.beta), kept.y.size
    most = attempt.most_centres
    if seen.groups is not None:  # their errors are estimated on a design that is held whole
        most = min(most, 1000, max(2 * 10**6 // len(data.group_names), 50))
    basis = attempt.basis(options.n_basis or most, rng, exactly=bool(options.n_basis))
    inputs = int(np.isfinite(settings["gaussian"]).sum())
    widening = math.sqrt(1 + _PER_SETTING * attempt.search.fitted_count() / count)
    if seen.quoted is None and seen.groups is None:
        sites, fit = attempt.sites(attempt.kept), None
        solution = sites.solve(basis, seen.v)
        noise = attempt.noise(basis, solution, widening, rng)
    else:
        fit, sites, solution = with_errors(attempt.sites(attempt.kept), seen, basis, rng)
        noise = noise_of(fit, seen)
    dof = math.inf if seen.trusted else max(count - inputs - 1.0, count / 2, 2.0)
    bends = np.array(settings["bends"])
    posterior = SurfacePosterior(
        y_axis, noise, axes, bends, basis, solution.mean, dof, None, sites, widening
    )
    vars(posterior)["covariance_root"] = solution.root  # spares rebuilding it
    return Result(
        posterior,
        _in_words(posterior, options),
        {"n_basis": len(basis.centres)},
        experiments=() if fit is None else experiments_of(fit, kept, y_axis),
        chi2_per_dof=None if fit is None or data.sigma is None else fit.chi2_per_dof,
    )


def _in_words(posterior: SurfacePosterior, options: Options) -> str:
    count = len(posterior.basis.centres)
    if options.rich:
        return f"a linear term, a curve in each input, and radial functions at {count} centres"
    return f"{count} Gaussians" + " plus a linear term" * options.linear
