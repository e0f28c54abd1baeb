"""What must hold of each record read from a file, before numerical code may rely on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.inference.posterior import GaussianPosterior
from curvewise.inference.sampled import SampledPosterior
from curvewise.inference.sampled_noise import SampledNoise
from curvewise.methods.interface import Coefficients
from curvewise.terms.curves import Curves, Splines
from curvewise.terms.sets import Terms
from curvewise.terms.spline import Warp


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def check(record: Any, where: str) -> None:
    """The records inside `record` have been checked already."""
    for name, shape in _shapes(record).items():
        values = np.asarray(getattr(record, name))
        require(values.shape == shape, f"{where}.{name} has shape {values.shape}, not {shape}")
        may_overflow = isinstance(record, Coefficients)  # being in the user's units
        require(may_overflow or np.isfinite(values).all(), f"{where}.{name} is not finite")
    for holds, rule in _rules(record):
        require(np.all(holds), f"in {where}, {rule}")


def _shapes(record: Any) -> dict[str, tuple[int, ...]]:
    """The shape that each numerical field must have, given the others."""
    match record:
        case Measurements():
            return dict.fromkeys(["x", "y", "rows"], (record.x.size,))
        case Axis():
            return {"centre": (), "unit": ()}
        case Terms():
            return {"parameters": (len(record), 4)}
        case Coefficients():
            k = record.weights.size
            return {"weights": (k,), "covariance": (k, k)}
        case GaussianPosterior():
            k = len(record.features)
            return {"weights": (k,), "root": (k, k), "noise_sd": ()}
        case Warp():
            return {"weights": (len(record.terms),), "offset": ()}
        case Splines():
            k, knots = record.owners.size, record.coefficients.shape[-1]
            return {"coefficients": (k, knots), "lengths": (k,), "sizes": (k, 2)}
        case Curves():
            return dict.fromkeys(["weights", "owners"], (len(record.terms),))
        case SampledNoise():
            by_site = dict.fromkeys(["sites", "log_sd", "doubt"], (record.sites.size,))
            return by_site | {"scores": (record.scores.size,), "outlier_reach": ()}
        case SampledPosterior():
            return {"surprises": (record.curves.count, 2), "novelty": ()}
    return {}


def _rules(record: Any) -> Iterator[tuple[Any, str]]:
    """Conditions, each with its wording. One may assume the shapes and those before it."""
    match record:
        case Measurements(x=x):
            yield x.size > 1 and x[0] < x[-1], "x must have two different values"
            yield x[1:] >= x[:-1], "x must be sorted"
        case Axis():
            yield record.unit > 0, "unit must be positive"
        case Terms():
            yield record.parameters[:, 1] != 0, "no width may be zero"
        case Coefficients():
            places = record.names.values()
            yield [0 <= j < record.weights.size for j in places], "names must point to weights"
            yield ~(record.covariance.diagonal() < 0), "no variance may be negative"
        case GaussianPosterior():
            yield record.noise_sd >= 0, "noise_sd must not be negative"
            yield record.dof > 0, "dof must be positive"
        case Splines():
            yield record.coefficients.shape[1] >= 4, "a spline must have four coefficients or more"
            yield record.lengths > 0, "lengths must be positive"
            yield np.diff(record.owners) > 0, "owners must rise"
        case Curves():
            yield record.count >= 3, "count must be 3 or more"
            for owners in (record.owners, *(group.owners for group in record.splines)):
                yield owners < record.count, "owners must be below count"
        case SampledNoise(sites=sites):
            yield sites.size > 0 and all(sites[1:] >= sites[:-1]), "sites must be sorted"
            yield abs(record.skew) < 100, "skew must be between -100 and 100"
            yield 0 <= record.outlier_rate <= 1, "outlier_rate must be from 0 to 1"
            yield record.outlier_reach > 0, "outlier_reach must be positive"
        case SampledPosterior():
            scores = record.noise_model.scores
            yield scores.size == record.curves.count, "each curve must have one of the scores"
