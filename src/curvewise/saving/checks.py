"""What must hold of each record read from a file, before numerical code may rely on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from curvewise.data.axes import Axis
from curvewise.data.labels import MOST_GROUPS
from curvewise.data.measurements import Measurements
from curvewise.inference.errors import Quoted, Systematics, Widening
from curvewise.inference.knot_draws import Knots
from curvewise.inference.posterior import GaussianPosterior
from curvewise.inference.sampled import SampledPosterior
from curvewise.inference.sampled_noise import SampledNoise
from curvewise.inference.shaped import Constraint
from curvewise.inference.surface import Surface
from curvewise.methods.interface import Coefficients, Experiment, Result
from curvewise.saving.surface_checks import surface_rules, surface_shapes
from curvewise.terms.curves import Curves, Shared, Splines
from curvewise.terms.sets import Terms
from curvewise.terms.spline import Warp


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def check(record: Any, where: str) -> None:
    """The records inside `record` have been checked already."""
    for name, shape in _shapes(record).items():
        if getattr(record, name) is None:  # an option that was not used
            continue
        values = np.asarray(getattr(record, name))
        require(values.shape == shape, f"{where}.{name} has shape {values.shape}, not {shape}")
        may_overflow = isinstance(record, Coefficients) or name == "to_raw"  # in the user's units
        require(may_overflow or np.isfinite(values).all(), f"{where}.{name} is not finite")
    for holds, rule in _rules(record):
        require(np.all(holds), f"in {where}, {rule}")


def check_together(data: Measurements, result: Result) -> None:
    outliers, names = result.outliers, tuple(experiment.name for experiment in result.experiments)
    require(outliers.ndim == 1 and all(outliers < data.y.size), "result.outliers is not among data")
    require(names in ((), data.group_names), "result.experiments are not data.group_names")
    inputs = len(result.posterior.input_axes) if isinstance(result.posterior, Surface) else 0
    require(inputs == len(data.input_names), "result.posterior has other inputs than data")
    require(not (data.dated and result.posterior.x_axis.log), "dates cannot be on a log axis")


def _shapes(record: Any) -> dict[str, tuple[int, ...]]:
    """The shape that each numerical field must have, given the others."""
    match record:
        case Measurements():
            n, d = len(record.x), len(record.input_names)
            columns: dict[str, tuple[int, ...]] = dict.fromkeys(
                ["y", "rows", "sigma", "sigma_x", "groups"], (n,)
            )
            return {"x": (n, d) if d else (n,)} | columns
        case Experiment():
            return dict.fromkeys(["error", "sd", "scatter", "drift", "drift_sd"], ())
        case Quoted():
            return dict.fromkeys(["sites", "log_sd"], (record.sites.size,)) | {"factor": ()}
        case Systematics():
            return dict.fromkeys(["offsets", "scales", "scatters"], (record.offsets.size,))
        case Widening():
            return dict.fromkeys(["sites", "factors"], (record.sites.size,))
        case Constraint():
            return {"grid": (record.grid.size,)}
        case Knots():
            return {"counts": (record.counts.size,), "places": (int(record.counts.sum()),)}
        case Shared():
            return {"weights": (len(record.weights), len(record.features))}
        case Axis():
            return {"centre": (), "unit": ()}
        case Terms():
            return {"parameters": (len(record), 4)}
        case Coefficients():
            k = record.weights.size
            return {"weights": (k,), "covariance": (k, k)}
        case GaussianPosterior():
            k = len(record.features)
            return {"weights": (k,), "root": (k, k), "noise_sd": (), "to_raw": (k, k)}
        case Warp():
            return {"weights": (len(record.terms),), "offset": ()}
        case Splines():
            k, knots = record.owners.size, record.coefficients.shape[-1]
            return {"coefficients": (k, knots), "lengths": (k,), "sizes": (k, 2)}
        case Curves():
            return dict.fromkeys(["weights", "owners"], (len(record.terms),))
        case SampledNoise():
            by_site = dict.fromkeys(["sites", "log_sd", "doubt"], (record.sites.size,))
            draws = record.scores.size
            return by_site | {"scores": (draws,), "excess_parts": (2, draws), "outlier_reach": ()}
        case SampledPosterior():
            return {"surprises": (record.curves.count, 2), "novelty": ()}
    return surface_shapes(record)


def _rules(record: Any) -> Iterator[tuple[Any, str]]:
    """Conditions, each with its wording. One may assume the shapes and those before it."""
    match record:
        case Measurements(input_names=(_, *_) as names):
            yield len(set(names)) == len(names) > 1, "input_names must differ, and be several"
            yield not (record.dated or record.elapsed), "several inputs cannot be times"
            yield from _option_rules(record)
        case Measurements(x=x):
            yield x.size > 1 and x[0] < x[-1], "x must have two different values"
            yield x[1:] >= x[:-1], "x must be sorted"
            yield from _option_rules(record)
        case Experiment():
            yield record.n > 0, "n must be positive"
            yield record.sd >= 0 and record.scatter >= 0, "sd and scatter must not be negative"
        case Result(chi2_per_dof=chi2):
            yield chi2 is None or not chi2 < 0, "chi2_per_dof must not be negative"
        case Quoted(sites=sites):
            yield sites.size > 0 and all(sites[1:] >= sites[:-1]), "sites must be sorted"
            yield record.factor > 0, "factor must be positive"
        case Systematics():
            yield record.offsets.size > 0, "offsets must not be empty"
            yield record.scatters >= 0, "scatters must not be negative"
        case Widening(sites=sites):
            yield sites.size > 1 and all(sites[1:] > sites[:-1]), "sites must rise"
            yield record.factors > 0, "factors must be positive"
        case Knots():
            yield record.counts.size > 0, "counts must not be empty"
        case Constraint(grid=grid):
            yield grid.size > 1 and all(grid[1:] > grid[:-1]), "grid must rise"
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
            yield record.held is None or record.held < len(record.terms), "held must point to terms"
            if shared := record.shared:
                yield len(shared.weights) == record.count, "each curve must have shared weights"
            for owners in (record.owners, *(group.owners for group in record.splines)):
                yield owners < record.count, "owners must be below count"
        case SampledNoise(sites=sites):
            yield sites.size > 0 and all(sites[1:] >= sites[:-1]), "sites must be sorted"
            yield abs(record.skew) < 100, "skew must be between -100 and 100"
            yield 0 <= record.outlier_rate <= 1, "outlier_rate must be from 0 to 1"
            yield record.outlier_reach > 0, "outlier_reach must be positive"
            yield (record.largest_miss or 0) >= 0, "largest_miss must not be negative"
            parts = record.excess_parts
            yield parts is None or parts >= 0, "excess_parts must not be negative"
        case SampledPosterior():
            scores = record.noise_model.scores
            yield scores.size == record.curves.count, "each curve must have one of the scores"
            yield from _relatives_rules(record)
        case _:
            yield from surface_rules(record)


def _relatives_rules(posterior: SampledPosterior) -> Iterator[tuple[Any, str]]:
    origin, quantile = posterior.origin, posterior.quantile
    yield quantile is None or 0 < quantile < 1, "quantile must be between 0 and 1"
    if origin and not quantile:
        yield isinstance(origin, GaussianPosterior), "origin must be of kind 'gaussian'"
    for other in filter(None, [origin, *posterior.family]):
        yield other.x_axis == posterior.x_axis, "origin and family must have the same axes"
        yield other.y_axis.log == posterior.y_axis.log, "origin and family must have the same axes"
    quantiles = [each.quantile for each in posterior.family]
    yield not quantiles or (quantile and quantile in quantiles), "family must hold this quantile"


def _option_rules(data: Measurements) -> Iterator[tuple[Any, str]]:
    names = data.group_names
    used = [] if data.groups is None else np.unique(data.groups).tolist()
    yield data.sigma is None or data.sigma > 0, "sigma must be positive"
    yield data.sigma_x is None or data.sigma_x >= 0, "sigma_x must not be negative"
    yield len(set(names)) == len(names) <= MOST_GROUPS, "group_names must differ, and be few"
    yield used == list(range(len(names))), "groups must point to each of group_names"
    yield data.count >= data.y.size, "total must not be below the points kept"
    yield not (data.dated and data.elapsed), "x cannot be both dated and elapsed"
