"""What must hold of the records of a fit with several inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from curvewise.inference.biases import Whitening
from curvewise.inference.surfaces.basis import Basis, Prior
from curvewise.inference.surfaces.conditioning import Sites
from curvewise.inference.surfaces.posterior import Noise, SurfacePosterior
from curvewise.terms.radial import Radial

_MOST_CENTRES = 4000


def surface_shapes(record: Any) -> dict[str, tuple[int, ...]]:
    match record:
        case SurfacePosterior():
            k = record.basis.size
            return {"bends": (len(record.axes),), "weights": (k,), "root": (k, k), "widening": ()}
        case Prior():
            return dict.fromkeys(["slopes", "curves"], (record.slopes.size,)) | {"constant": ()}
        case Radial():
            return {"size": (), "rates": (record.rates.size,)}
        case Basis() if record.prior.radials:
            return {"centres": (len(record.centres), record.prior.slopes.size)}
        case Sites():
            return {"points": (record.whitening.sds.size, record.points.shape[-1])}
        case Whitening():
            by_point = dict.fromkeys(["sds", "groups", "lever"], (record.sds.size,))
            return by_point | {"variances": (record.variances.size,)}
        case Noise():
            return dict.fromkeys(["sd", "growth", "quoted", "factor", "stretch"], ())
    return {}


def surface_rules(record: Any) -> Iterator[tuple[Any, str]]:
    match record:
        case SurfacePosterior(sites=sites):
            d = len(record.axes)
            yield record.basis.prior.slopes.size == d, "the basis must have a slope for each axis"
            yield record.dof > 0 and record.widening > 0, "dof and widening must be positive"
            yield (record.root is None) != (sites is None), "there must be either root or sites"
            yield (
                sites is None or sites.points.shape[1] == d,
                "sites must match the axes",
            )
        case Prior():
            yield np.r_[record.constant, record.slopes, record.curves] >= 0, "no sd may be negative"
            rates = [radial.rates.size == record.slopes.size for radial in record.radials]
            yield rates, "each radial must have a rate for each slope"
        case Radial():
            yield record.size > 0 and all(record.rates >= 0), "size and rates must not be negative"
        case Basis(centres=centres):
            yield (
                bool(len(centres)) == bool(record.prior.radials),
                "only radials have centres",
            )
            yield len(centres) <= _MOST_CENTRES, "there are too many centres"
        case Whitening():
            yield record.sds > 0, "sds must be positive"
            yield record.groups < record.variances.size, "groups must point to variances"
            yield record.variances >= 0, "variances must not be negative"
        case Noise():
            yield record.sd >= 0 and record.quoted >= 0, "sd and quoted must not be negative"
            yield min(record.factor, record.stretch, record.tails) > 0, "factors must be positive"
