"""Between the file's records and the objects that hold a fit in memory.

When a class or a field changes, this file follows, and the format stays as it is.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from curvewise.basis.curves import Curves, Splines
from curvewise.basis.shapes import SHAPES, constant
from curvewise.basis.spline import Warp
from curvewise.basis.terms import Functions, Terms
from curvewise.data.axes import LINEAR, LOG, Asinh, Axis
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models import findings
from curvewise.models.gp.inducing import InducingBasis, TrainingSet
from curvewise.models.gp.kernels import ArdKernel, SumKernel
from curvewise.models.gp.posterior import SurfacePosterior
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.method import Coefficients, Experiment, Result
from curvewise.models.splines.knots import Knots
from curvewise.posterior.draws import Draws
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.likelihood import NormalMixture
from curvewise.posterior.noise import EvenQuoted, EvenSd, NoiseModel, Quoted, SdProfile, Systematics
from curvewise.posterior.sampled import SampledPosterior
from curvewise.saving import format as file
from curvewise.saving.schema import Parsed, Record
from curvewise.views.findings import model
from curvewise.wrappers.constraints.gaussian import BasisDraws
from curvewise.wrappers.constraints.projection import Constrained, Constraint
from curvewise.wrappers.errors_in_x.widening import Widened
from curvewise.wrappers.quantiles import QuantileCurves, Rearranged

Keys = dict[str, Any]
_INDICES = {shape.name: shape.index for shape in SHAPES}

# The records that are a class's fields one for one, and those fields whose names are not the keys.
_CLASSES: dict[Record, tuple[type, dict[str, str]]] = {
    file.QUOTED: (Quoted, {}),
    file.SYSTEMATICS: (Systematics, {}),
    file.WARP: (Warp, {}),
    file.SPLINES: (Splines, {}),
    file.CONSTRAINT: (Constraint, {}),
    file.RADIAL: (
        ArdKernel,
        {"shape": "profile", "size": "amplitude", "rates": "inverse_lengths"},
    ),
    file.SURFACE_PRIOR: (SumKernel, {"radials": "ard"}),
    file.SURFACE_BASIS: (InducingBasis, {"prior": "kernel"}),
    file.WHITENING: (Whitening, {}),
    file.SITES: (TrainingSet, {"points": "w"}),
    file.SURFACE: (SurfacePosterior, {"bends": "warps", "sites": "training_set"}),
    file.DATA: (Measurements, {}),
    file.COEFFICIENTS: (Coefficients, {}),
    file.EXPERIMENT: (Experiment, {}),
    file.KNOTS: (Knots, {}),
}
_FINDINGS = {
    findings.BinsUsed: "bins",
    findings.CopiedRows: "copies",
    findings.NoiseTraits: "noise",
    findings.SharedNoise: "shared noise",
    findings.RoundedReadings: "rounded",
    findings.LongTail: "long tail",
    findings.RepeatsShareError: "repeats",
    findings.FillValues: "fill values",
    findings.TwoBranches: "branches",
    findings.Misfit: "misfit",
    findings.ChainsDisagree: "chains",
    findings.SearchUnfinished: "unfinished",
    findings.KnotCount: "knots",
    findings.UnusedInputs: "inputs",
    findings.WildCells: "wild cells",
    findings.ShapeConflict: "shape",
}
_CLASSES |= {file.FINDING[name]: (kind, {}) for kind, name in _FINDINGS.items()}


def built(value: Any) -> Any:
    """What a part of a file stands for."""
    if not isinstance(value, Parsed):
        return tuple(map(built, value)) if isinstance(value, tuple) else value
    if value.record in _BUILDERS:
        return _BUILDERS[value.record](value)
    kind, names = _CLASSES[value.record]
    return kind(**{names.get(key, key): built(each) for key, each in value.values.items()})


def record_of(value: Any, kind: Any) -> Parsed:
    """The reverse, for one record. `kind` is that record, or a choice of records."""
    if kind is file.FINDING:
        kind = file.FINDING[_FINDINGS[type(value)]]
    if kind is file.POSTERIOR:
        closed = file.SURFACE if isinstance(value, SurfacePosterior) else file.GAUSSIAN
        kind = file.SAMPLED if isinstance(value, Draws) else closed
    keys = _KEYS[kind](value) if kind in _KEYS else {}
    names = _CLASSES[kind][1] if kind in _CLASSES else {}
    rest = (key for key in kind.keys if key not in keys)
    return Parsed(kind, keys | {key: getattr(value, names.get(key, key)) for key in rest})


def _result(r: Parsed) -> Result:
    """Version 1 kept findings as words."""
    keys: Keys = {key: built(each) for key, each in r.values.items()}
    remarks = (findings.Remark(*pair) for pair in r.findings.items())
    keys["findings"] = (*remarks, *keys.pop("records"))
    return Result(**keys)


def _result_keys(result: Result) -> Keys:
    words = {k.heading: k.text for k in result.findings if isinstance(k, findings.Remark)}
    records = tuple(each for each in result.findings if type(each) in _FINDINGS)
    return {"model": model(result), "findings": words, "records": records}


def _terms_keys(terms: Terms | Functions) -> Keys:
    if isinstance(terms, Functions):
        raise InputError(
            "A fit on your own Basis functions cannot be saved, since a saved fit holds no "
            "code. Keep its weights and covariance instead, or fit with another method."
        )
    return {"shapes": terms.each("name")}


def _gaussian(r: Parsed) -> GaussianPosterior:
    noise = NoiseModel(EvenSd(r.noise_sd), built(r.quoted), built(r.systematics))
    root = np.asfortranarray(r.root)  # the order in memory that LAPACK gave, so sums round alike
    x_axis, y_axis, features = built((r.x_axis, r.y_axis, r.features))
    return GaussianPosterior(x_axis, y_axis, noise, features, r.weights, root, r.dof, r.to_raw)


def _gaussian_keys(posterior: Any) -> Keys:
    noise = posterior.noise_model
    return {"noise_sd": noise.excess.sd, "quoted": noise.quoted, "systematics": noise.systematics}


def _sampled_noise(r: Parsed) -> NoiseModel:
    profile = SdProfile(r.sites, r.log_sd, r.doubt, r.scores)
    likelihood = NormalMixture(r.skew, r.outlier_rate, r.outlier_reach)
    quoted, systematics = built((r.quoted, r.systematics))
    return NoiseModel(profile, quoted, systematics, likelihood, r.excess_parts, r.largest_miss)


def _sampled_noise_keys(noise: Any) -> Keys:
    profile, likelihood = noise.excess, noise.likelihood
    return {
        "sites": profile.sites,
        "log_sd": profile.log_sd,
        "doubt": profile.log_sd_se,
        "scores": profile.scores,
        "skew": likelihood.skew,
        "outlier_rate": likelihood.outlier_rate,
        "outlier_reach": likelihood.outlier_scale,
        "largest_miss": noise.largest_residual,
    }


def _surface_noise(r: Parsed) -> NoiseModel:
    quoted, labs = EvenQuoted(r.quoted, r.factor) if r.quoted else None, built(r.systematics)
    return NoiseModel(EvenSd(r.sd, r.growth), quoted, labs, stretch=r.stretch, dof=r.tails)


def _surface_noise_keys(noise: Any) -> Keys:
    excess, quoted = noise.excess, noise.quoted or EvenQuoted(0.0, 1.0)
    keys = {"sd": excess.sd, "growth": excess.growth, "tails": noise.dof}
    return keys | {"quoted": quoted.sd, "factor": quoted.factor}


def _sampled(r: Parsed) -> Draws:
    """The file has one flat record. Its optional keys are wrappers, from the inside out."""
    x_axis, y_axis, origin = built((r.x_axis, r.y_axis, r.origin))
    draws: Draws
    if shared := r.curves.shared:
        draws = BasisDraws(x_axis, y_axis, origin.noise_model, origin, shared.weights)
    else:
        noise, curves = built((r.noise_model, r.curves))
        draws = SampledPosterior(
            x_axis, y_axis, noise, curves, r.novelty, r.surprises, r.smooth_band
        )
    if r.widening:
        draws = Widened(draws, r.widening.sites, r.widening.factors)
    if r.quantile:
        draws = QuantileCurves(draws, r.quantile, origin or draws)
    if r.constraint:
        draws = Constrained(draws, built(r.constraint))
    return Rearranged(draws, built(r.family)) if r.family else draws


def _sampled_keys(draws: Any) -> Keys:
    match draws:
        case Rearranged():
            members = [_sampled_keys(each) | {"origin": None} for each in draws.family]
            own: Keys = {"family": [Parsed(file.SAMPLED, keys) for keys in members]}
        case Constrained():
            own = {"constraint": draws.constraint}
        case QuantileCurves():
            own = {"quantile": draws.quantile, "origin": draws.ordinary}
        case Widened():
            own = {"widening": draws}
        case BasisDraws():
            return _basis_draws_keys(draws)
        case _:
            keys = {
                key: getattr(draws, key)
                for key in ("x_axis", "y_axis", "curves", "noise_model", "smooth_band")
            }
            keys |= {"novelty": draws.extrapolation_sd, "surprises": draws.extrapolation_scores}
            return keys | dict.fromkeys(["widening", "constraint", "origin", "quantile", "family"])
    return _sampled_keys(draws.inner) | own


def _basis_draws_keys(draws: BasisDraws) -> Keys:
    """The format wants curves of their own, which are zero, and noise of their own, from which a
    reader can find the lognormal correction."""
    gaussian, count, zero = draws.gaussian, draws.draw_count, np.zeros(1)
    sd = math.sqrt(2 * gaussian.lognormal_correction / draws.y_axis.unit) + 1e-300
    noise = NoiseModel(SdProfile(zero, np.log([sd]), zero, np.zeros(count)))
    curves = Curves(count, Terms.of(constant), zero, np.array([count - 1]))
    blank = SampledPosterior(
        draws.x_axis, draws.y_axis, noise, curves, 0.0, np.zeros((count, 2)), False
    )
    shared = Parsed(file.SHARED, {"features": gaussian.features, "weights": draws.weights})
    keys = record_of(curves, file.CURVES).values | {"shared": shared}
    return _sampled_keys(blank) | {"curves": Parsed(file.CURVES, keys), "origin": gaussian}


_BUILDERS: dict[Record, Callable[[Parsed], Any]] = {
    file.AXIS: lambda r: Axis(
        Asinh(r.asinh) if r.asinh else LOG if r.log else LINEAR, r.centre, r.unit
    ),
    file.TERMS: lambda r: Terms(np.array([_INDICES[k] for k in r.shapes], np.intp), r.parameters),
    file.CURVES: lambda r: Curves(
        r.count, built(r.terms), r.weights, r.owners, built(r.splines), r.held
    ),
    file.GAUSSIAN: _gaussian,
    file.SAMPLED_NOISE: _sampled_noise,
    file.SAMPLED: _sampled,
    file.SURFACE_NOISE: _surface_noise,
    file.RESULT: _result,
}
_KEYS: dict[Record, Callable[[Any], Keys]] = {  # those that are not an attribute of the same name
    file.AXIS: lambda axis: {"asinh": axis.transform.scale},
    file.RESULT: _result_keys,
    file.TERMS: _terms_keys,
    file.CURVES: lambda _: {"shared": None},
    file.GAUSSIAN: _gaussian_keys,
    file.SAMPLED_NOISE: _sampled_noise_keys,
    file.SAMPLED: _sampled_keys,
    file.SURFACE_NOISE: _surface_noise_keys,
    file.SURFACE: lambda surface: {"root": None if surface.training_set else surface.root},
}
