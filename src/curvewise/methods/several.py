"""`RBF` and the default for several inputs. docs/several-model.md gives the model."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from curvewise._base import Array, Indices, InputError
from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.inference.regression import Observations, Regression, regress
from curvewise.inference.surfaces.basis import Basis
from curvewise.inference.surfaces.conditioning import Sites, independent
from curvewise.inference.surfaces.evidence import Points, Settings, excess_of, prior_of
from curvewise.inference.surfaces.learning import Search, sample
from curvewise.inference.surfaces.posterior import Noise, SurfacePosterior, height
from curvewise.methods.interface import Result, Seed
from curvewise.methods.multiple import left_out, rounding_of, scaled_inputs
from curvewise.methods.weighted import experiments_of, observations_of
from curvewise.terms.radial import bent

MOST_POINTS = 1_000_000
_FIRST_LOOK = 250  # points
_MOST_CENTRES = 2000
_WORK = 5e10  # points × centres², at most
_OUTLIER = 5.0  # sds from what the other points predict
_OFF = np.array(-np.inf)


@dataclass(frozen=True)
class Options:
    """`rich` is the default's model; otherwise it is Gaussians and a linear term alone."""

    rich: bool
    linear: bool = True
    n_basis: int | None = None
    width: float | None = None
    beta: float | None = None


@dataclass(frozen=True)
class _Attempt:
    """The points on one y axis, and the search for their settings."""

    y_axis: Axis
    seen: Observations
    points: Points
    search: Search

    @property
    def places(self) -> Array:
        return bent(self.points.t, self.search.settings["bends"])[0]

    @property
    def sds(self) -> Array:
        return np.hypot(self.points.quoted, excess_of(self.search.settings, self.points))

    def basis(self, most: int, rng: np.random.Generator, *, exactly: bool = False) -> Basis:
        """Centres are added until what they leave out is far below the noise."""
        count, prior = self.points.v.size, prior_of(self.search.settings, self.search.constant)
        tolerance = 0.0 if exactly else min(0.02, 10 / count) * np.quantile(self.sds, 0.1) ** 2
        candidates = self.places[sample(count, min(max(3 * most, 1000), 3000), rng)]
        return Basis.among(prior, candidates, most, float(tolerance))


def radial_surface(data: Measurements, options: Options, seed: Seed) -> Result:
    _check_size(data.y.size)
    rng = np.random.default_rng(seed)
    axes, t = scaled_inputs(data)
    reasons = _redundant(t, rounding_of(axes))
    unused = np.any(list(reasons.values()), axis=0)
    attempt = _first_look(data, options, axes, t, unused, rng)
    kept = np.arange(data.y.size)
    if options.rich:
        attempt, kept = _screened(attempt, data, rng)
    attempt = _refined(attempt, options, rng)
    result = _result(attempt, data.take(kept), options, axes, rng)
    reasons["no effect found"] = np.isinf(attempt.search.settings["gaussian"]) & ~unused
    outliers = np.setdiff1d(np.arange(data.y.size), kept)
    return replace(result, findings=left_out(data, reasons), outliers=outliers)


def _check_size(count: int) -> None:
    if not 3 <= count <= MOST_POINTS:
        raise InputError(
            f"With several inputs this method takes 3 to {MOST_POINTS:,} points, not {count:,}."
        )


def _redundant(t: Array, blur: Array) -> dict[str, Array]:
    """Other collinear inputs stay: the priors are proper, and y may depend simply on any one."""
    constant, copies = np.ptp(t, axis=0) == 0, np.zeros(t.shape[1], bool)
    for j, k in zip(*np.tril_indices(t.shape[1], -1), strict=True):
        if not (constant[j] or constant[k]):
            gap = min(np.abs(t[:, j] - sign * t[:, k]).max() for sign in (1, -1))
            copies[j] |= gap <= 1e-9 + blur[j] + blur[k]
    return {"constant": constant, "a copy of an earlier input": copies}


def _first_look(
    data: Measurements,
    options: Options,
    axes: tuple[Axis, ...],
    t: Array,
    unused: Array,
    rng: np.random.Generator,
) -> _Attempt:
    """Rough settings from a sample of the points, on y's likelier axis."""
    rows = sample(data.y.size, max(_FIRST_LOOK, 20 * len(axes)), rng)
    wide = options.rich and data.yscale == "auto" and 0 < 3 * data.y.min() < data.y.max()
    scored = []
    for log in (False, True) if wide else (data.yscale == "log",):
        y_axis = Axis.standardising(data.y, log=log)
        if not options.linear:
            y_axis = Axis.spanning(data.y, log=log, keep_origin=True)
        seen = observations_of(data, y_axis, options.beta)
        quoted = 0 * seen.v if seen.quoted is None else seen.quoted
        # Rounding keeps the last bits, which depend on the units, from steering the search.
        points = Points(t.round(8), seen.v.round(8), quoted, seen.labels, 0 * seen.v)
        search = _start(data, options, axes, t).without(unused.nonzero()[0])
        search = search.improved([points.take(rows)], 30)
        score = y_axis.log_jacobian(seen.v[rows]) - search.cost - 3 * log
        scored.append((score, _Attempt(y_axis, seen, points, search)))
    return max(scored, key=lambda each: each[0])[1]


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


def _screened(
    attempt: _Attempt, data: Measurements, rng: np.random.Generator
) -> tuple[_Attempt, Indices]:
    """Predicts each point from the others, to set gross outliers aside and to learn the level
    that its noise may grow with."""
    kept = np.arange(data.y.size)
    for _ in range(3):
        points, search = attempt.points, attempt.search
        sds = np.hypot(attempt.sds, np.exp(search.settings["bias"]))
        basis = attempt.basis(min(_most_centres(kept.size) // 3, 600), rng)
        misses, sds = Sites(attempt.places, independent(sds)).leave_one_out(basis, points.v)
        points = replace(points, heights=height(points.v - misses).round(6))
        sound = _sound(misses / sds, points.heights)
        attempt = replace(attempt, points=points.take(sound))
        if sound.size == kept.size:
            break
        kept, look = kept[sound], sample(sound.size, _FIRST_LOOK, rng)
        attempt = replace(attempt, search=search.improved([attempt.points.take(look)], 20))
    if data.sigma is None and data.groups is None:
        attempt = replace(attempt, search=replace(search, fixed=search.fixed - {"growth"}))
    return replace(attempt, seen=observations_of(data.take(kept), attempt.y_axis, None)), kept


def _sound(scores: Array, heights: Array) -> Indices:
    """The points whose scores are not extreme beside those of others at a like height."""
    order, usual = heights.argsort(kind="stable"), np.empty(scores.size)
    for part in np.array_split(order, min(max(order.size // 40, 1), 10)):
        usual[part] = np.quantile(np.abs(scores[part]), 0.8) / scipy.special.ndtri(0.9)
    return (
        np.abs(scores) <= _OUTLIER * np.maximum(usual, 0.5 if scores.size > 20 else 1)
    ).nonzero()[0]


def _refined(attempt: _Attempt, options: Options, rng: np.random.Generator) -> _Attempt:
    blocks = attempt.search.blocks(attempt.points, rng)
    search = attempt.search.improved(blocks, 50)
    if options.width is None and attempt.points.v.size >= 8 * attempt.points.t.shape[1]:
        search = search.pruned(blocks)
    return replace(attempt, search=search)


def _most_centres(count: int) -> int:
    return min(max(int(math.sqrt(_WORK / count)), 300), _MOST_CENTRES)


def _result(
    attempt: _Attempt,
    data: Measurements,
    options: Options,
    axes: tuple[Axis, ...],
    rng: np.random.Generator,
) -> Result:
    settings, seen, count = attempt.search.settings, attempt.seen, data.y.size
    most = _most_centres(count) if seen.groups is None else min(max(10**7 // count, 50), 1000)
    basis = attempt.basis(options.n_basis or most, rng, exactly=bool(options.n_basis))
    noise = Noise(float(np.exp(settings["noise"][0])), float(settings["growth"][0]))
    sites, fit = Sites(attempt.places, independent(attempt.sds)), None
    if seen.quoted is not None or seen.groups is not None:
        fit, sites, noise = _with_errors(attempt, basis, rng)
    solution = sites.solve(basis, seen.v)
    inputs = int(np.isfinite(settings["gaussian"]).sum())
    posterior = SurfacePosterior(
        axes,
        np.array(settings["bends"]),
        attempt.y_axis,
        basis,
        solution.mean,
        noise,
        math.inf if seen.trusted else max(count - inputs - 1.0, count / 2, 2.0),
        None,
        sites,
        math.sqrt(1 + 8 * inputs / count),
    )
    vars(posterior)["_root"] = solution.root  # spares rebuilding it
    return Result(
        posterior,
        _in_words(posterior, options),
        {"n_basis": len(basis.centres)},
        experiments=() if fit is None else experiments_of(fit, data, attempt.y_axis),
        chi2_per_dof=None if fit is None or data.sigma is None else fit.chi2_per_dof,
    )


def _with_errors(
    attempt: _Attempt, basis: Basis, rng: np.random.Generator
) -> tuple[Regression, Sites, Noise]:
    """Estimates the scatter beyond the quoted errors, and the experiments' systematic errors."""
    seen, places, quoted = attempt.seen, attempt.places, attempt.points.quoted
    rows = sample(seen.v.size, 4000 if seen.groups is None else seen.v.size, rng)
    part = replace(seen, v=seen.v[rows], quoted=None if seen.quoted is None else quoted[rows])
    fit = regress(basis(places[rows])[0], np.eye(basis.size), part, float(np.median(attempt.sds)))
    scatter, whitening = fit.scatter, fit.whitening
    if seen.groups is None:
        whitening = independent(scatter.sds(quoted, seen.labels))
    usual = scatter.factor * float(np.median(quoted))
    noise = Noise(scatter.usual, 0.0, usual, scatter.factor, fit.systematics())
    return fit, Sites(places, whitening), noise


def _in_words(posterior: SurfacePosterior, options: Options) -> str:
    count = len(posterior.basis.centres)
    if options.rich:
        return f"a linear term, a curve in each input, and radial functions at {count} centres"
    return f"{count} Gaussians" + " plus a linear term" * options.linear
