"""Between the file's records and the objects that hold a fit in memory.

When a class or a field changes, this file follows, and the format stays as it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from curvewise.basis.curves import Curves, Shared, Splines
from curvewise.basis.shapes import SHAPES
from curvewise.basis.spline import Warp
from curvewise.basis.terms import Functions, Terms
from curvewise.data.axes import LINEAR, LOG, Axis
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.gp.basis import Basis, Prior
from curvewise.models.gp.conditioning import Sites
from curvewise.models.gp.kernels import Radial
from curvewise.models.gp.posterior import Noise, SurfacePosterior
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.method import Coefficients, Experiment, Result
from curvewise.models.splines.knots import Knots
from curvewise.posterior.error_model import Quoted, Systematics, Widening
from curvewise.posterior.gaussian import GaussianPosterior
from curvewise.posterior.noise import SampledNoise
from curvewise.posterior.sampled import SampledPosterior
from curvewise.saving import format1
from curvewise.saving.schema import Node, Record
from curvewise.wrappers.constraints.projection import Constraint

_NAMES = [shape.name for shape in SHAPES]


def _terms(shapes: Any, parameters: Any) -> Terms:
    return Terms(np.array(list(map(_NAMES.index, shapes)), np.intp), parameters)


def _gaussian(root: Any, **keys: Any) -> GaussianPosterior:
    """The root's order in memory is the one that LAPACK gave, so that sums round alike."""
    return GaussianPosterior(root=np.asfortranarray(root), **keys)


_BUILDERS: dict[Record, Callable[..., Any]] = {
    format1.AXIS: lambda log, centre, unit: Axis(LOG if log else LINEAR, centre, unit),
    format1.TERMS: _terms,
    format1.QUOTED: Quoted,
    format1.SYSTEMATICS: Systematics,
    format1.GAUSSIAN: _gaussian,
    format1.WARP: Warp,
    format1.SPLINES: Splines,
    format1.SHARED: Shared,
    format1.CURVES: Curves,
    format1.SAMPLED_NOISE: SampledNoise,
    format1.WIDENING: Widening,
    format1.CONSTRAINT: Constraint,
    format1.SAMPLED: SampledPosterior,
    format1.RADIAL: Radial,
    format1.SURFACE_PRIOR: Prior,
    format1.SURFACE_BASIS: Basis,
    format1.WHITENING: Whitening,
    format1.SITES: Sites,
    format1.SURFACE_NOISE: Noise,
    format1.SURFACE: SurfacePosterior,
    format1.DATA: Measurements,
    format1.COEFFICIENTS: Coefficients,
    format1.EXPERIMENT: Experiment,
    format1.KNOTS: Knots,
    format1.RESULT: Result,
}
_POSTERIORS = {
    GaussianPosterior: format1.GAUSSIAN,
    SampledPosterior: format1.SAMPLED,
    SurfacePosterior: format1.SURFACE,
}


def built(value: Any) -> Any:
    if isinstance(value, Node):
        return _BUILDERS[value.record](**{key: built(each) for key, each in value.values.items()})
    return tuple(map(built, value)) if isinstance(value, tuple) else value


def node_of(value: Any, kind: Any) -> Node:
    if isinstance(value, Functions):
        raise InputError(
            "A fit on your own Basis functions cannot be saved, since a saved fit holds no "
            "code. Keep its weights and covariance instead, or fit with another method."
        )
    record = _POSTERIORS[type(value)] if kind is format1.POSTERIOR else kind
    values = {key: getattr(value, key) for key in record.keys}
    if record is format1.TERMS:
        values["shapes"] = [_NAMES[place] for place in value.shapes]
    return Node(record, values)
