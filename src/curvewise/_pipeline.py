"""From columns to results. Every refit of a method is in this file or in `_points.py`.

solved ── several inputs: the method's surface
       ├─ quantiles: the default's ordinary fit, then the method once for each
       └─ `_with_errors_in_x`: one fit; with sigma_x, two or three more
            └─ `_points.fitted`: the method, on the points or on their means
and last the `shape`, which needs no refit.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from curvewise._points import fitted
from curvewise._types import Array, Seed
from curvewise.binning.dask import DaskSource, is_dask
from curvewise.binning.fold import InMemory, Options, Source
from curvewise.data.axes import transform_for
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.method import Adaptive
from curvewise.models.findings import RepeatsShareError
from curvewise.models.method import Method, Result, check_quantiles
from curvewise.wrappers import quantiles
from curvewise.wrappers.constraints.imposing import obeying_shape
from curvewise.wrappers.errors_in_x.calibration import RegressionCalibration

_INTERIM = 0.3  # the share of a fit's work for one that only prepares the next


def gathered(
    method: Method, columns: dict[str, Any], options: Options, *, mean: bool
) -> Measurements:
    """A method that would bin long data anyway need never hold them. The others bin only what
    could not be held. Only the `mean` of y against one exact x can be fitted through bins."""
    source = columns["x"]  # the command line gives a whole file in its place
    if not isinstance(source, Source):
        source = (DaskSource if any(map(is_dask, columns.values())) else InMemory)(columns)
    if not mean or source.needs_every_row:
        return source.measurements(options, "refused")
    return source.measurements(options, "wanted" if method.most_unbinned < math.inf else "allowed")


def solved(
    method: Method, data: Measurements, probabilities: Array | None, rng: Seed
) -> list[Result]:
    """The fit of the mean, or one for the quantile at each of the `probabilities`."""
    if probabilities is not None:
        return _quantiles(method, data, probabilities.ravel().tolist(), rng)
    if data.input_names:
        return [method.solve_surface(data, rng)]
    return [obeying_shape(data, _with_errors_in_x(method, data, rng), rng)]


def _quantiles(
    method: Method, data: Measurements, probabilities: Sequence[float], rng: Seed
) -> list[Result]:
    check_quantiles(probabilities, method, data)
    plain = data.on_axes(transform_for(data.xscale), transform_for(data.yscale))
    ordinary = fitted(Adaptive(), data if method.chooses_axes else plain, rng)
    data = replace(data, batched=any(isinstance(k, RepeatsShareError) for k in ordinary.findings))
    pilot, results = quantiles.pilot_of(data, ordinary), []
    for probability in map(float, probabilities):
        scales = quantiles.laplace_scales(data, pilot, probability)
        result = method.solve_quantile(data, probability, scales, pilot, rng)
        results.append(obeying_shape(data, quantiles.as_quantile(result, probability, pilot), rng))
    return quantiles.in_order(data, results)


def _with_errors_in_x(method: Method, data: Measurements, rng: Seed) -> Result:
    if data.sigma_x is None:
        return fitted(method, data, rng)
    result = fitted(method.limited(_INTERIM), replace(data, sigma_x=None), rng)
    calibration = RegressionCalibration.of(method, data, result)
    for share in [_INTERIM] * (calibration.rounds - 1) + [1.0]:
        corrected = calibration.corrected(result)
        result = corrected.in_order(fitted(calibration.method.limited(share), corrected.data, rng))
    return calibration.finished(result, corrected)
