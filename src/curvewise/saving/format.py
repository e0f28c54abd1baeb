"""The file format, key by key. docs/saved-fits.md says what each key means.

Files are in users' hands, so no key here may change, and nothing here depends on the classes that
hold a fit in memory. A version only adds texts, and optional keys whose absence means what files
meant before; both are marked. So every earlier file is a sound file of the latest version.
"""

from typing import Any

import numpy as np

from curvewise.saving.schema import (
    NOT_NEGATIVE,
    POSITIVE,
    RISING,
    SORTED,
    Added,
    ListOf,
    MapOf,
    Numbers,
    Optional,
    OrNull,
    Record,
    Rules,
)

_MOST_GROUPS, _MOST_CENTRES = 500, 4000
_SCALES = ("auto", "linear", "log")
_CONSTRAINTS = ("increasing", "decreasing", "positive")
_SHAPES = (
    *("constant", "line", "square", "cube", "monomial", "gaussian", "lorentzian", "voigt"),
    *("winged", "pearson", "tailed", "dispersion", "sigmoid", "slow_sigmoid", "step", "kink"),
    *("bend", "threshold", "rise", "pulse", "decay", "power", "wave", "damped_wave"),
    *("wave_packet", "ramp", Added("softplus")),
)
_NUMBER, _POSITIVE, _SIZE = Numbers(), Numbers(must=POSITIVE), Numbers(must=NOT_NEGATIVE)
_DOF = Numbers(must=POSITIVE, finite=False)


def _indices(length: str) -> Numbers:
    return Numbers(length, whole=True)


# What every kind of posterior is made of

AXIS = Record(
    {"log": bool, "centre": _NUMBER, "unit": _POSITIVE, "asinh": Optional(_POSITIVE, since=2)},
    lambda r: [(not (r.log and r.asinh), "an axis cannot be both log and asinh")],
)
TERMS = Record(
    {"shapes": ListOf(_SHAPES), "parameters": Numbers("k", 4)},
    lambda r: [(r.parameters[:, 1] != 0, "no width may be zero")],
    lambda r: {"k": len(r.shapes)},
)
QUOTED = Record({"sites": Numbers("n", must=SORTED), "log_sd": Numbers("n"), "factor": _POSITIVE})
SYSTEMATICS = Record(
    {"offsets": Numbers("n"), "scales": Numbers("n"), "scatters": Numbers("n", must=NOT_NEGATIVE)},
    lambda r: [(r.offsets.size, "offsets must not be empty")],
)
POSTERIOR: dict[str, Record] = {}  # filled below, since a sampled posterior holds others

# Kind "gaussian"

GAUSSIAN = POSTERIOR["gaussian"] = Record(
    {
        "x_axis": AXIS,
        "y_axis": AXIS,
        "features": TERMS,
        "weights": Numbers("k"),
        "root": Numbers("k", "k"),
        "noise_sd": _SIZE,
        "dof": _DOF,
        "quoted": Optional(QUOTED),
        "systematics": Optional(SYSTEMATICS),
        "to_raw": Optional(Numbers("k", "k", finite=False)),
    },
    lengths=lambda r: {"k": len(r.features.shapes)},
)

# Kind "sampled"


def _curves_rules(r: Any) -> Rules:
    yield r.count >= 3, "count must be 3 or more"
    yield r.held is None or r.held < r.weights.size, "held must point to terms"
    yield not r.shared or len(r.shared.weights) == r.count, "each curve must have shared weights"
    for owners in (r.owners, *(group.owners for group in r.splines)):
        yield owners < r.count, "owners must be below count"


def _sampled_rules(r: Any) -> Rules:
    yield r.noise_model.scores.size == r.curves.count, "each curve must have one of the scores"
    yield r.quantile is None or 0 < r.quantile < 1, "quantile must be between 0 and 1"
    on_basis = bool(r.origin and not r.quantile)
    yield not on_basis or r.origin.record is GAUSSIAN, "origin must be of kind 'gaussian'"
    yield on_basis == bool(r.curves.shared), "shared weights and a gaussian origin go together"
    if on_basis:
        yield r.curves.shared.weights.shape[1] == r.origin.weights.size, "origin has another basis"
    for other in filter(None, [r.origin, *r.family]):
        same = other.record is not SURFACE and other.x_axis == r.x_axis
        yield same and other.y_axis.log == r.y_axis.log, "origin and family must have the same axes"
    quantiles = [each.values.get("quantile") for each in r.family]
    yield (
        not quantiles or (r.quantile and r.quantile in quantiles),
        "family must hold this quantile",
    )


WARP = Record(
    {"terms": TERMS, "weights": Numbers("k"), "offset": _NUMBER},
    lengths=lambda r: {"k": len(r.terms.shapes)},
)
SPLINES = Record(
    {
        "warp": WARP,
        "owners": _indices("k"),
        "coefficients": Numbers("k", "knots"),
        "lengths": Numbers("k", must=POSITIVE),
        "sizes": Numbers("k", 2),
    },
    lambda r: [
        (r.coefficients.shape[1] >= 4, "a spline must have four coefficients or more"),
        (np.diff(r.owners) > 0, "owners must rise"),
    ],
)
SHARED = Record(
    {"features": TERMS, "weights": Numbers("curves", "k")},
    lengths=lambda r: {"k": len(r.features.shapes)},
)
CURVES = Record(
    {
        "count": int,
        "terms": TERMS,
        "weights": Numbers("k"),
        "owners": _indices("k"),
        "splines": ListOf(SPLINES),
        "shared": Optional(SHARED),
        "held": Optional(_indices("held")),
    },
    _curves_rules,
    lambda r: {"k": len(r.terms.shapes)},
)
SAMPLED_NOISE = Record(
    {
        "sites": Numbers("n", must=SORTED),
        "log_sd": Numbers("n"),
        "doubt": Numbers("n"),
        "scores": Numbers("curves"),
        "skew": Numbers(must=(lambda a: abs(a) < 100, "be between -100 and 100")),
        "outlier_rate": Numbers(must=(lambda a: 0 <= a <= 1, "be from 0 to 1")),
        "outlier_reach": _POSITIVE,
        "quoted": Optional(QUOTED),
        "excess_parts": Optional(Numbers(2, "curves", must=NOT_NEGATIVE)),
        "systematics": Optional(SYSTEMATICS),
        "largest_miss": Optional(Numbers(must=(lambda a: a >= 0, "not be negative"), finite=False)),
    }
)
WIDENING = Record({"sites": Numbers("n", must=RISING), "factors": Numbers("n", must=POSITIVE)})
CONSTRAINT = Record({"shape": _CONSTRAINTS, "grid": Numbers("n", must=RISING)})
SAMPLED = POSTERIOR["sampled"] = Record(
    {
        "x_axis": AXIS,
        "y_axis": AXIS,
        "curves": CURVES,
        "noise_model": SAMPLED_NOISE,
        "novelty": _NUMBER,
        "surprises": Numbers("curves", 2),
        "widening": Optional(WIDENING),
        "constraint": Optional(CONSTRAINT),
        "origin": Optional(POSTERIOR),
        "quantile": Optional(_NUMBER),
        "family": Optional(ListOf(POSTERIOR), ()),
        "smooth_band": Optional(bool, False, since=2),
    },
    _sampled_rules,
    lambda r: {"curves": r.curves.count},
)

# Kind "surface"


def _basis_rules(r: Any) -> Rules:
    count, inputs = len(r.centres), r.prior.slopes.size
    yield bool(count) == bool(r.prior.radials), "only radials have centres"
    yield not count or r.centres.shape == (count, inputs), "each centre must have every input"
    yield count <= _MOST_CENTRES, "there are too many centres"


def _surface_lengths(r: Any) -> dict[str, int]:
    """A weight for the constant, each slope, the twelve bumps of each curve, and each centre."""
    prior = r.basis.prior
    plain = (prior.constant > 0) + np.sum(prior.slopes > 0) + 12 * np.sum(prior.curves > 0)
    return {"inputs": len(r.axes), "k": int(plain) + len(r.basis.centres)}


def _surface_rules(r: Any) -> Rules:
    yield r.basis.prior.slopes.size == len(r.axes), "the basis must have a slope for each axis"
    yield (r.root is None) != (r.sites is None), "there must be either root or sites"
    yield not r.sites or r.sites.points.shape[1] == len(r.axes), "sites must match the axes"


RADIAL = Record(
    {"shape": ("gaussian", "matern"), "size": _POSITIVE, "rates": Numbers("d", must=NOT_NEGATIVE)}
)
SURFACE_PRIOR = Record(
    {
        "constant": _SIZE,
        "slopes": Numbers("d", must=NOT_NEGATIVE),
        "curves": Numbers("d", must=NOT_NEGATIVE),
        "radials": ListOf(RADIAL),
    },
    lambda r: [(k.rates.size == r.slopes.size, "a rate is due for each slope") for k in r.radials],
)
SURFACE_BASIS = Record({"prior": SURFACE_PRIOR, "centres": Numbers(...)}, _basis_rules)
WHITENING = Record(
    {
        "sds": Numbers("n", must=POSITIVE),
        "groups": _indices("n"),
        "lever": Numbers("n"),
        "variances": Numbers("groups", must=NOT_NEGATIVE),
    },
    lambda r: [(r.groups < r.variances.size, "groups must point to variances")],
)
SITES = Record(
    {"points": Numbers("n", "d"), "whitening": WHITENING},
    lengths=lambda r: {"n": r.whitening.sds.size},
)
SURFACE_NOISE = Record(
    {
        "sd": _SIZE,
        "growth": _NUMBER,
        "quoted": _SIZE,
        "factor": _POSITIVE,
        "systematics": OrNull(SYSTEMATICS),
        "stretch": _POSITIVE,
        "tails": _DOF,
    }
)
SURFACE = POSTERIOR["surface"] = Record(
    {
        "axes": ListOf(AXIS),
        "bends": Numbers("inputs"),
        "y_axis": AXIS,
        "basis": SURFACE_BASIS,
        "weights": Numbers("k"),
        "noise_model": SURFACE_NOISE,
        "dof": _DOF,
        "root": OrNull(Numbers("k", "k")),
        "sites": OrNull(SITES),
        "widening": _POSITIVE,
    },
    _surface_rules,
    _surface_lengths,
)

# The file


def _data_rules(r: Any) -> Rules:
    inputs, names = r.input_names, r.group_names
    yield r.x.shape == (r.y.size, len(inputs))[: 1 + bool(inputs)], "x and y must match in shape"
    if inputs:
        yield len(set(inputs)) == len(inputs) > 1, "input_names must differ, and be several"
        yield not (r.dated or r.elapsed), "several inputs cannot be times"
    else:
        yield r.x.size > 1 and r.x[0] < r.x[-1], "x must have two different values"
        yield r.x[1:] >= r.x[:-1], "x must be sorted"
    used = [] if r.groups is None else np.unique(r.groups).tolist()
    yield len(set(names)) == len(names) <= _MOST_GROUPS, "group_names must differ, and be few"
    yield used == list(range(len(names))), "groups must point to each of group_names"
    yield not r.total or r.total >= r.y.size, "total must not be below the points kept"
    yield not (r.dated and r.elapsed), "x cannot be both dated and elapsed"


def _file_rules(r: Any) -> Rules:
    data, posterior = r.data, r.result.posterior
    names = tuple(experiment.name for experiment in r.result.experiments)
    inputs = len(posterior.axes) if posterior.record is SURFACE else 0
    yield r.result.outliers < data.y.size, "result.outliers is not among data"
    yield names in ((), data.group_names), "result.experiments are not data.group_names"
    yield inputs == len(data.input_names), "result.posterior has other inputs than data"
    yield not (data.dated and posterior.x_axis.log), "dates cannot be on a log axis"


DATA = Record(
    {
        "x": Numbers(...),
        "y": Numbers("n"),
        "rows": _indices("n"),
        "dropped": _indices("dropped"),
        "x_name": str,
        "y_name": str,
        "xscale": _SCALES,
        "yscale": _SCALES,
        "sigma": Optional(Numbers("n", must=POSITIVE)),
        "sigma_x": Optional(Numbers("n", must=NOT_NEGATIVE)),
        "groups": Optional(_indices("n")),
        "group_names": Optional(ListOf(str), ()),
        "shape": Optional(_CONSTRAINTS),
        "dated": Optional(bool, False),
        "elapsed": Optional(bool, False),
        "input_names": Optional(ListOf(str), ()),
        "total": Optional(int),
        "missing": Optional(int),
    },
    _data_rules,
)
COEFFICIENTS = Record(
    {
        "weights": Numbers("k", finite=False),  # in the user's units, where they may overflow
        "covariance": Numbers("k", "k", finite=False),
        "log_evidence": Numbers(finite=False),
        "names": MapOf(int),
    },
    lambda r: [
        ([0 <= j < r.weights.size for j in r.names.values()], "names must point to weights"),
        (~(r.covariance.diagonal() < 0), "no variance may be negative"),
    ],
)
EXPERIMENT = Record(
    {
        "name": str,
        "n": int,
        "kind": ("offset", "scale"),
        "error": _NUMBER,
        "sd": _SIZE,
        "scatter": _SIZE,
        "drift": Optional(_NUMBER, 0.0),
        "drift_sd": Optional(_NUMBER, 0.0),
    },
    lambda r: [(r.n > 0, "n must be positive")],
)
KNOTS = Record(
    {"counts": _indices("curves"), "places": Numbers("knots")},
    lambda r: [(r.counts.size, "counts must not be empty")],
    lambda r: {"knots": int(r.counts.sum())},
)
FINDING = {
    "bins": Record({"bins": int, "outliers": OrNull(int)}),
    "copies": Record({"count": int}),
    "noise": Record(
        {
            "quoted_ratio": OrNull(_NUMBER),
            "power": OrNull(_NUMBER),
            "varies_along_x": bool,
            "skew": _NUMBER,
            "heavy_tailed": bool,
            "correlation": _NUMBER,
        }
    ),
    "shared noise": Record({"points": _POSITIVE}),
    "rounded": Record({"step": _POSITIVE}),
    "long tail": Record({"skewness": _NUMBER}),
    "repeats": Record({"sites": int}),
    "fill values": Record({"values": ListOf(_NUMBER)}),
    "branches": Record({}),
    "misfit": Record({"start": _NUMBER, "stop": _NUMBER, "score": _NUMBER}),
    "chains": Record({"r_hat": _POSITIVE}),
    "unfinished": Record({}),
    "knots": Record({"typical": Numbers("k"), "low": int, "high": int, "at_limit": bool}),
    "inputs": Record(
        dict.fromkeys(["constant", "copies", "collinear", "without_effect"], ListOf(str))
    ),
    "wild cells": Record({"values": MapOf(ListOf(_NUMBER))}),
    "shape": Record({"amount": _NUMBER, "places": ListOf(_NUMBER), "score": _NUMBER}),
}
RESULT = Record(
    {
        "posterior": POSTERIOR,
        "model": str,
        "settings": MapOf(Numbers(finite=False)),
        "coefficients": OrNull(COEFFICIENTS),
        "findings": MapOf(str),
        "outliers": _indices("outliers"),
        "experiments": Optional(ListOf(EXPERIMENT), ()),
        "knots": Optional(KNOTS),
        "chi2_per_dof": Optional(Numbers(must=NOT_NEGATIVE, finite=False)),
        "records": Optional(ListOf(FINDING), (), since=2),
        "r_hat": Optional(_POSITIVE, since=2),
        "effective_draws": Optional(_POSITIVE, since=2),
    }
)
FILE = Record({"format": str, "version": int, "data": DATA, "result": RESULT}, _file_rules)
