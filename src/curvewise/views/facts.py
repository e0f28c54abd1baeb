"""A fit's figures, as an object for JSON."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from curvewise._types import Array
from curvewise.data.dates import UNITS, date_text
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.queries.peaks import Peak, peaks
from curvewise.queries.pointwise import evaluate
from curvewise.queries.surface import ranked_importance, sample_rows
from curvewise.views import findings

_REAL = 0.9  # the probability above which a peak is listed
_MOST_ROWS = 5000
_MOST_TOPS = 30  # with more, measuring them all would hold up the summary


def extent(data: Measurements) -> dict[str, Any]:
    """What was fitted."""
    ends = np.transpose([data.x.min(axis=0), data.x.max(axis=0)]).tolist()
    facts: dict[str, Any] = {
        "n": data.count,
        "x": list(data.input_names) or data.x_name,
        "y": data.y_name,
    }
    facts["x_range"] = list(map(date_text, ends)) if data.dated else ends
    facts["y_range"] = [float(data.y.min()), float(data.y.max())]
    return facts | ({"x_unit": UNITS[data.x_kind]} if data.x_kind in UNITS else {})


def count_dropped(data: Measurements) -> int:
    """Of very many rows, `data.dropped` lists only the first."""
    return data.dropped.size if data.missing is None else data.missing


def as_object(data: Measurements, result: Result) -> dict[str, Any]:
    """The summary's figures, ready for JSON. Rows count from 1."""
    posterior = result.posterior
    mean, sd, noise, y = at_data(data, result)
    facts = extent(data) | {
        "dropped": count_dropped(data),
        "dropped_rows": (data.dropped + 1).tolist(),
        "xscale": posterior.x_axis.transform.name,
        "yscale": posterior.y_axis.transform.name,
        "model": findings.model(result),
        "settings": result.settings,
        "noise_sd": float(np.median(noise)),
        "noise_range": [float(noise.min()), float(noise.max())],
        "findings": findings.by_heading(data, result),
        "outlier_rows": sorted((data.rows[result.outliers] + 1).tolist()),
        "residual_rms": float(np.hypot.reduce(y - mean)) / math.sqrt(y.size),
        "curve_sd": float(np.median(sd)),
    }
    if data.input_names:
        facts["xscale"] = [axis.transform.name for axis in posterior.input_axes]
        facts["importance"] = ranked_importance(posterior, data)
    else:
        real = _real_peaks(data, result, mean, sd)
        facts["peaks"] = None if real is None else [_peak(peak, data.dated) for peak in real]
    facts |= _options(data, result)
    if quantile := posterior.quantile:
        facts |= {"quantile": quantile, "share_below": float(np.mean(y < mean))}
    if known := result.coefficients:
        facts["log_evidence"] = known.log_evidence
        facts["weights"] = {
            name: {"value": float(known.weights[j]), "sd": math.sqrt(known.covariance[j, j])}
            for name, j in known.names.items()
        }
    return facts


def at_data(data: Measurements, result: Result) -> Array:
    """The curve, its sd, the noise and y. Of very many rows, a sample serves."""
    posterior, rows = result.posterior, np.arange(data.y.size)
    if data.total:  # the sample has more than its share of outliers
        rows = np.delete(rows, result.outliers)
    rows = rows[np.sort(sample_rows(rows.size, _MOST_ROWS))]

    def figures(u: Array) -> Array:
        curve = posterior.curve(u)
        return np.stack([curve.mean(), curve.sd(), posterior.noise(u)])

    return np.vstack([evaluate(posterior, data.x[rows], figures), data.y[rows]])


def _options(data: Measurements, result: Result) -> dict[str, Any]:
    facts = {
        "shape": data.shape,
        "chi2_per_dof": result.chi2_per_dof,
        "groups": [
            asdict(experiment) | {"disagrees": experiment.disagreement > 2}
            for experiment in result.experiments
        ],
    }
    return {name: value for name, value in facts.items() if value not in (None, [])}


def _real_peaks(data: Measurements, result: Result, curve: Array, sd: Array) -> list[Peak] | None:
    """None if there are too many to measure quickly. `curve` and `sd` are at the data."""
    tops = _count_tops(curve, sd)
    if tops > _MOST_TOPS:
        return None
    found = peaks(result.posterior, data.x, 0.95) if tops else []
    return [peak for peak in found if peak.probability > _REAL]


def _count_tops(curve: Array, sd: Array) -> int:
    """How often the curve rises and then falls, each by more than a standard error."""
    moved = np.r_[True, curve[1:] != curve[:-1]]
    curve, sd = curve[moved], np.minimum(sd, np.median(sd))[moved]
    turns = np.ones(curve.size, bool)
    turns[1:-1] = np.diff(curve[1:] > curve[:-1])
    count, sign, extreme = 0, -1, curve[0]
    for value, error in zip(curve[turns].tolist(), sd[turns].tolist(), strict=True):
        if sign * (value - extreme) > 0:
            extreme = value
        elif abs(value - extreme) > error:
            count, sign, extreme = count + (sign > 0), -sign, value
    return count


def _peak(peak: Peak, dated: bool) -> dict[str, Any]:
    facts = asdict(peak)
    if dated:
        position = facts["position"]
        position |= {end: date_text(position[end]) for end in ("value", "lower", "upper")}
    return facts
