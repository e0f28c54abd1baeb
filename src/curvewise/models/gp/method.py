"""`RBF` and the default for several inputs. docs/several-model.md gives the model."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from curvewise._threads import one_thread
from curvewise._types import Array, Flags, Indices, Seed
from curvewise.data.axes import LINEAR, LOG, Axis, Transform, transform_for
from curvewise.data.difference_estimators import copied_rows
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.findings import CopiedRows, WildCells
from curvewise.models.gp import between_levels, prior, response_surface
from curvewise.models.gp.errors import with_errors
from curvewise.models.gp.kernels import evening_warp
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.gp.prior import Hyperparameters
from curvewise.models.gp.training import PARABOLA, Training
from curvewise.models.gp.wild_cells import wild_cells
from curvewise.models.linear.multiple import rounding_of, scaled_inputs, unused_inputs
from curvewise.models.linear.regression import Observations
from curvewise.models.method import Experiment, Result
from curvewise.posterior.noise import EvenQuoted

_LEAST_POINTS, _MOST_POINTS = 3, 1_000_000
_POINTS_AN_INPUT = 8  # that it takes to tell which inputs have no effect
_DISCRETE, _REPEATS = 5, 4  # a y of so few values, each as often on average, has no outliers
_WIDE = 3  # the ratio of y's ends, above which a log axis is tried
_DECISIVE = 15  # log odds between the axes that need no larger subset
_USUAL, _WILD = [0.1, 0.9], 10  # a y this many spans beyond these quantiles is wild
_GROUPED_CENTRES, _CENTRES_BY_GROUPS = (50, 1000), 2_000_000  # limits on memory, with groups
_OFF = np.array(-np.inf)


@dataclass(frozen=True)
class Options:
    """`rich` is the default's model; otherwise it is the Gaussian part and a linear term alone."""

    rich: bool
    linear: bool = True
    n_basis: int | None = None
    width: float | None = None
    beta: float | None = None


def radial_surface(data: Measurements, options: Options, seed: Seed) -> Result:
    if not _LEAST_POINTS <= data.y.size <= _MOST_POINTS:
        raise InputError(
            f"With several inputs this method takes {_LEAST_POINTS} to {_MOST_POINTS:,} points, "
            f"not {data.y.size:,}."
        )
    fresh, rng = _fresh_rows(data), np.random.default_rng(seed)
    with one_thread():
        cells = _wild_cells(data.take(fresh), options, rng.spawn(1)[0])
        wild, sound = fresh[cells.any(axis=1)], fresh[~cells.any(axis=1)]
        result = _solve(data.take(sound), options, rng)
    if copies := data.y.size - fresh.size:
        result = replace(result, findings=(*result.findings, CopiedRows(copies)))
    if wild.size:
        result = replace(result, findings=(*result.findings, _named(data.take(fresh), cells)))
    result = replace(result, experiments=_every_experiment(result.experiments, data))
    return replace(result, outliers=np.union1d(wild, sound[result.outliers]))


def _wild_cells(data: Measurements, options: Options, rng: Generator) -> Flags:
    def rough_fit(part: Measurements, robust: bool) -> tuple[Axis, Training]:
        _, t, _, start = _scaled(part, options)
        flexible = _choose_y_axis(part, options, t, start, rng, robust=robust)
        starts = _on_each_y_axis(part, options, t, start)
        return response_surface.likeliest(flexible, starts, rng, prune=False)

    if not options.rich:
        return np.zeros((data.y.size, data.x.shape[1] + 1), bool)
    return wild_cells(data, rough_fit, rng, in_y=_has_outliers(data, options))


def _named(data: Measurements, cells: Flags) -> WildCells:
    columns = zip((*data.input_names, data.y_name), (*data.x.T, data.y), cells.T, strict=True)
    return WildCells({k: tuple(np.unique(v[bad]).tolist()) for k, v, bad in columns if bad.any()})


def _solve(data: Measurements, options: Options, rng: Generator) -> Result:
    axes, t, reasons, start = _scaled(data, options)
    robust = _has_outliers(data, options)
    y_axis, training = _choose_y_axis(data, options, t, start, rng, robust=robust)
    if robust:
        training = training.reject_outliers(rng)
    grow = robust and data.sigma is None and data.groups is None
    prune = options.width is None and data.y.size >= _POINTS_AN_INPUT * int(start.used.sum())
    training = training.restart(start, rng).optimise(rng, grow=grow, prune=prune)
    training = training.review_outliers(rng)
    if options.rich and data.y.size <= response_surface.MOST_POINTS:
        starts = _on_each_y_axis(data, options, t, start)
        y_axis, training = response_surface.likeliest((y_axis, training), starts, rng, prune=prune)
    result = _result(training, data.take(training.kept), options, axes, y_axis, rng)
    reasons["without_effect"] = start.used & ~training.theta.used
    return replace(result, findings=(unused_inputs(data, **reasons),), outliers=training.aside)


def _every_experiment(fitted: tuple[Experiment, ...], data: Measurements) -> tuple[Experiment, ...]:
    """One whose points were all set aside is known only to be like the others."""
    if data.groups is None or not fitted:
        return fitted
    sd = math.sqrt(np.mean([each.error**2 + each.sd**2 for each in fitted]))
    scatter, known = float(np.median([e.scatter for e in fitted])), {e.name: e for e in fitted}
    sizes = zip(data.group_names, np.bincount(data.groups).tolist(), strict=True)
    return tuple(known.get(k, Experiment(k, n, fitted[0].kind, 0.0, sd, scatter)) for k, n in sizes)


def _scaled(
    data: Measurements, options: Options
) -> tuple[tuple[Axis, ...], Array, dict[str, Flags], Hyperparameters]:
    """The inputs' axes, their values on those, which are redundant, and where the search starts."""
    axes, t = scaled_inputs(data)
    reasons = _redundant(t, rounding_of(axes))
    unused = np.any(list(reasons.values()), axis=0)
    return axes, t, reasons, _start(data, options, axes, t).without(unused.nonzero()[0])


def _fresh_rows(data: Measurements) -> Indices:
    """All but copied rows, which would seem to prove that there is no noise."""
    numbers = np.r_[0, np.cumsum((data.x[1:] != data.x[:-1]).any(axis=1))]
    bare = data.sigma is None and data.groups is None and numbers[-1] > 1
    return (~(copied_rows(numbers, data.y) & bare)).nonzero()[0]


def _has_outliers(data: Measurements, options: Options) -> bool:
    """Whether any may be set aside. If y is mostly one value, or takes very few, none is."""
    n, counts = data.y.size, np.unique(data.y, return_counts=True)[1]
    discrete = counts.size <= min(_DISCRETE, n / _REPEATS) or counts.max() > n / 2
    return options.rich and not discrete


def _redundant(t: Array, rounding: Array) -> dict[str, Flags]:
    """Inputs that are constants or copies. Other collinear ones stay: the priors are proper, and
    y may depend simply on any one."""
    constant, copies = np.ptp(t, axis=0) == 0, np.zeros(t.shape[1], bool)
    for j, k in zip(*np.tril_indices(t.shape[1], -1), strict=True):
        if not (constant[j] or constant[k]):
            gap = min(np.abs(t[:, j] - sign * t[:, k]).max() for sign in (1, -1))
            copies[j] |= gap <= 1e-9 + rounding[j] + rounding[k]
    return {"constant": constant, "copies": copies}


def _on_each_y_axis(
    data: Measurements, options: Options, t: Array, start: Hyperparameters
) -> dict[Axis, Training]:
    """The points on each axis that y may have."""
    wide = options.rich and data.yscale == "auto" and 0 < data.y.min() < data.y.max() / _WIDE
    transforms = [LINEAR, LOG] if wide else [transform_for(data.yscale)]
    y_axes = [_y_axis(data.y, options, transform) for transform in transforms]
    return {a: Training.of(t, Observations.of(data, a, options.beta), start) for a in y_axes}


def _choose_y_axis(
    data: Measurements,
    options: Options,
    t: Array,
    start: Hyperparameters,
    rng: Generator,
    *,
    robust: bool,
) -> tuple[Axis, Training]:
    """The axis of greater evidence on a subset of the points, with rough hyperparameters."""
    starts = _on_each_y_axis(data, options, t, start)
    y_axes, tried, wide = list(starts), list(starts.values()), len(starts) > 1
    steps = 15 if wide else 25
    for times in (1, 2):  # a larger subset settles a close call
        rows = tried[0].subset(rng, times)
        suspects = [each.suspects(rows, rng) if robust else rows[:0] for each in tried]
        aside = functools.reduce(np.intersect1d, suspects)
        tried = [replace(each, aside=aside).optimise_on_subset(rows, steps=steps) for each in tried]
        used = np.setdiff1d(rows, aside)
        scores = [
            axis.log_jacobian(each.points.v[used]) - each.theta.cost - prior.AGAINST_LOG * axis.log
            for axis, each in zip(y_axes, tried, strict=True)
        ]
        if not wide or rows.size == data.y.size or np.ptp(scores) > _DECISIVE:
            break
    return y_axes[np.argmax(scores)], tried[np.argmax(scores)]


def _y_axis(y: Array, options: Options, transform: Transform) -> Axis:
    """Wild values are drawn in first, so that they cannot set the scale of the priors."""
    if not options.linear:
        return Axis.spanning(y, transform, keep_origin=True)
    axis = Axis.spanning(y, transform)
    low, high = np.quantile(axis.forward(y), _USUAL)
    if options.rich and high > low:
        reach = _WILD * (high - low)
        y = np.clip(y, *axis.back(np.array([low - reach, high + reach])))
    return Axis.standardising(y, transform)


def _start(
    data: Measurements, options: Options, axes: tuple[Axis, ...], t: Array
) -> Hyperparameters:
    given: prior.Values = {"growth": np.zeros(1), "squares": _OFF, "products": _OFF}
    if not options.rich:
        given |= {"curves": _OFF, "matern": _OFF}
    if not options.rich or data.xscale != "auto":
        given["warps"] = np.zeros(1)
    if not options.linear:
        given["slopes"] = _OFF
    if options.width is not None:
        given["gaussian"] = np.log([axis.unit / options.width for axis in axes])
    if options.beta is not None:
        given["noise"] = _OFF
    if data.groups is None:
        given["bias"] = _OFF
    theta = Hyperparameters.start(len(axes), given, prior.CONSTANT_SD * options.linear)
    if "warps" not in given:
        theta = theta.having(warps=np.array([evening_warp(column) for column in t.T]))
    return theta if options.rich else theta.having(amplitudes=np.array([0, -np.inf]))


def _result(
    training: Training,
    kept: Measurements,
    options: Options,
    axes: tuple[Axis, ...],
    y_axis: Axis,
    rng: Generator,
) -> Result:
    theta, seen, n = training.theta, Observations.of(kept, y_axis, options.beta), kept.y.size
    most = training.most_centres
    if seen.groups is not None:
        most = min(most, np.clip(_CENTRES_BY_GROUPS // len(kept.group_names), *_GROUPED_CENTRES))
    basis = training.basis(options.n_basis or most, rng, exactly=bool(options.n_basis))
    points, fit = training.training_set(training.kept), None
    widening = math.sqrt(1 + prior.PER_HYPERPARAMETER * theta.effective_count() / n)
    if seen.quoted is None and seen.groups is None:
        solution = points.solve(basis, seen.v)
        noise = training.noise_model(basis, solution, widening, rng)
    else:
        fit, points, solution = with_errors(points, seen, basis, rng)
        factor, usual = fit.scatter.factor, float(np.median(seen.quoted_or_zero))
        noise = fit.noise_model(EvenQuoted(factor * usual, factor) if usual else None)
    inputs, count = int(theta.used.sum()), len(basis.centres)
    dof = math.inf if seen.trusted else max(n - inputs - 1.0, n / 2, 2.0)
    posterior = SurfacePosterior(
        y_axis,
        noise,
        axes,
        theta["warps"],
        basis,
        solution.mean,
        dof,
        solution.root,
        points,
        widening,
    )
    model = f"{count} Gaussians" + " plus a linear term" * options.linear
    if theta.quadratic:
        model = "a quadratic in the inputs, and any smooth departure from it"
        if PARABOLA in training.levels[theta.used]:
            posterior = between_levels.widened(posterior, training)
            model += "; three levels of an input cannot test that shape between them"
    elif options.rich:
        model = f"a linear term, a curve in each input, and radial functions at {count} centres"
    result = Result(posterior, model, {"n_basis": count})
    return fit.reported(result, kept) if fit else result
