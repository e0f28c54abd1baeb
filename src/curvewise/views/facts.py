"""A fit's figures, from which its summary, its JSON and its row in a table are all made."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from curvewise._types import Array
from curvewise.basis.maxima import Maxima
from curvewise.data.dates import UNITS, Kind, date_text
from curvewise.data.measurements import Measurements
from curvewise.models.findings import FillValues
from curvewise.models.method import Result
from curvewise.queries.peaks import Peak, peaks
from curvewise.queries.pointwise import evaluate
from curvewise.queries.surface import across_region, in_region, ranked_importance, sample_rows
from curvewise.views import findings

DISAGREES = 2  # sds from the consensus, beyond which an experiment is said to
_REAL = 0.9  # the probability above which a peak is listed
_MOST_ROWS = 5000  # of more, a sample serves
_MOST_MAXIMA = 30  # with more, measuring them all would hold up the summary


@dataclass(frozen=True)
class DataRange:
    """What was fitted."""

    n: int
    x: str | list[str]
    y: str
    x_range: Array  # (low, high), or such a pair for each input
    y_range: Array
    x_kind: Kind

    @classmethod
    def of(cls, data: Measurements) -> Self:
        x = list(data.input_names) or data.x_name
        return cls(data.count, x, data.y_name, _ends(data.x), _ends(data.y), data.x_kind)

    @staticmethod
    def union(ranges: Sequence["DataRange"]) -> "DataRange":
        """Of several sets of rows from the same columns."""
        x = np.concatenate([each.x_range.T for each in ranges])
        y = np.concatenate([each.y_range for each in ranges])
        return replace(ranges[0], n=sum(e.n for e in ranges), x_range=_ends(x), y_range=_ends(y))

    def as_object(self) -> dict[str, Any]:
        found = asdict(self) | {"x_range": self.x_range.tolist(), "y_range": self.y_range.tolist()}
        if (kind := found.pop("x_kind")) == "date":
            found["x_range"] = list(map(date_text, found["x_range"]))
        return found | ({"x_unit": UNITS[kind]} if kind in UNITS else {})


def _ends(values: Array) -> Array:
    return np.transpose([values.min(axis=0), values.max(axis=0)])


@dataclass(frozen=True)
class Facts:
    """The fields are cheap to work out. Peaks are not, so they wait to be asked for."""

    data: Measurements
    result: Result
    range: DataRange
    dropped: int  # rows with a missing value
    curve: Array  # at the data, or at a sample of them
    sd: Array
    noise_sd: float  # the median; on a log axis, of log y
    noise_range: list[float]
    residual_rms: float
    curve_sd: float  # the median: at the data, or with several inputs across their region
    share_below: float  # of the points, under the curve
    weights: dict[str, tuple[float, float]]  # each named one's value and sd

    @classmethod
    def of(cls, data: Measurements, result: Result) -> Self:
        posterior, rows = result.posterior, np.arange(data.y.size)
        if data.total:  # the sample has more than its share of outliers
            rows = np.delete(rows, result.outliers)
        extent = DataRange.of(data)
        for found in result.findings:
            if isinstance(found, FillValues):  # which are no readings
                rows = rows[~np.isin(data.y[rows], found.values)]
                extent = replace(extent, y_range=_ends(data.y[rows]))
        if data.input_names:  # the fit says nothing at a wild input
            rows = rows[in_region(posterior, data.x[rows])]
            extent = replace(extent, x_range=_ends(data.x[rows]))
        rows = rows[np.sort(sample_rows(rows.size, _MOST_ROWS))]

        def query(u: Array) -> Array:
            curve = posterior.curve(u)
            return np.stack([curve.mean(), curve.sd(), posterior.noise(u)])

        curve, sd, noise = evaluate(posterior, data.x[rows], query)
        typical = sd
        if data.input_names:  # most of their region lies between the rows, where less is known
            typical = evaluate(posterior, across_region(posterior, data.x), query)[1]
        residuals, weights = data.y[rows] - curve, {}
        if known := result.coefficients:
            for name, j in known.names.items():
                weights[name] = float(known.weights[j]), math.sqrt(known.covariance[j, j])
        return cls(
            data,
            result,
            extent,
            dropped=data.dropped.size if data.missing is None else data.missing,
            curve=curve,
            sd=sd,
            noise_sd=float(np.median(noise)),
            noise_range=_ends(noise).tolist(),
            residual_rms=float(np.hypot.reduce(residuals)) / math.sqrt(rows.size),
            curve_sd=float(np.median(typical)),
            share_below=float(np.mean(residuals < 0)),
            weights=weights,
        )

    def peaks(self) -> list[Peak] | None:
        """Those that are probably real; None if there are too many to measure quickly."""
        order = np.arange(self.curve.size, dtype=float)
        count = Maxima.of(order, self.curve, np.minimum(self.sd, self.curve_sd)).indices.size
        if count > _MOST_MAXIMA:
            return None
        found = peaks(self.result.posterior, self.data.x, 0.95) if count else []
        return [peak for peak in found if peak.probability > _REAL]


def as_object(facts: Facts) -> dict[str, Any]:
    """The figures, ready for JSON. Rows count from 1."""
    data, result, posterior = facts.data, facts.result, facts.result.posterior
    found = facts.range.as_object() | {
        "dropped": facts.dropped,
        "dropped_rows": (data.dropped + 1).tolist(),
        "xscale": posterior.x_axis.transform.name,
        "yscale": posterior.y_axis.transform.name,
        "model": findings.model(result),
        "settings": result.settings,
        "noise_sd": facts.noise_sd,
        "noise_range": facts.noise_range,
        "findings": findings.by_heading(data, result),
        "outlier_rows": sorted((data.rows[result.outliers] + 1).tolist()),
        "residual_rms": facts.residual_rms,
        "curve_sd": facts.curve_sd,
    }
    if data.input_names:
        found["xscale"] = [axis.transform.name for axis in posterior.input_axes]
        found["importance"] = ranked_importance(posterior, data)
    else:
        real = facts.peaks()
        found["peaks"] = real and [_peak(peak, data.dated) for peak in real]
    groups = [asdict(e) | {"disagrees": e.disagreement > DISAGREES} for e in result.experiments]
    optional = {"shape": data.shape, "chi2_per_dof": result.chi2_per_dof, "groups": groups or None}
    optional |= {"r_hat": result.r_hat, "effective_draws": result.effective_draws}
    found |= {name: value for name, value in optional.items() if value is not None}
    if posterior.quantile:
        found |= {"quantile": posterior.quantile, "share_below": facts.share_below}
    if result.coefficients:
        found["log_evidence"] = result.coefficients.log_evidence
        found["weights"] = {k: {"value": w, "sd": sd} for k, (w, sd) in facts.weights.items()}
    return found


def _peak(peak: Peak, dated: bool) -> dict[str, Any]:
    found = asdict(peak)
    if dated:
        position = found["position"]
        position |= {end: date_text(position[end]) for end in ("value", "lower", "upper")}
    return found
