"""A fit in plain words, and as an object for JSON."""

import math
import textwrap
from typing import Any

import numpy as np

from curvewise.data.measurements import Measurements
from curvewise.formula.formula import Formula, NoShortFormula
from curvewise.methods.interface import Result
from curvewise.queries.pointwise import evaluate

Row = tuple[str, str]
_LABEL, _WIDTH = 12, 88
_LONGEST_FORMULA = 40  # numbers; a longer one is for pasting, not for reading


def summary_rows(data: Measurements, result: Result) -> list[Row]:
    facts = as_object(data, result)
    rows = [
        ("Points", _points(data)),
        ("x axis", _axis(data.x_name, facts["x_range"], facts["xscale"])),
        ("y axis", _axis(data.y_name, facts["y_range"], facts["yscale"])),
        ("Model", result.model),
    ]
    for name, weight in facts.get("weights", {}).items():
        rows.append((name.capitalize(), with_error(weight["value"], weight["sd"])))
    if facts.get("weights") and "log" in (facts["xscale"], facts["yscale"]):
        rows.append(("", "These weights are for the natural log of each log axis."))
    rows.append(("Noise", _noise(facts)))
    rows += result.findings.items()
    if outliers := facts["outlier_rows"]:
        rows.append(("Outliers", f"{len(outliers)} set aside: data row {some(outliers, 20)}"))
    rows.append(("Residuals", f"rms {facts['residual_rms']:.4g}"))
    rows.append(("Curve", f"typically known to ± {facts['curve_sd']:.2g} (one standard error)"))
    return rows + _formula_rows(data, result)


def _formula_rows(data: Measurements, result: Result) -> list[Row]:
    try:
        formula = Formula.of(data, result.posterior, 1.0, _LONGEST_FORMULA)
    except NoShortFormula as error:
        return [("Formula", f"not shown. {error}")]
    return [("Formula", str(formula)), ("", formula.describe())]


def as_text(rows: list[Row]) -> str:
    return "\n".join(
        textwrap.fill(
            text,
            _WIDTH,
            initial_indent=f"{label:{_LABEL}}",
            subsequent_indent=" " * _LABEL,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, text in rows
    )


def as_object(data: Measurements, result: Result) -> dict[str, Any]:
    """The summary's figures, ready for JSON. Rows count from 1."""
    posterior = result.posterior

    def figures(u: Any) -> Any:
        curve = posterior.curve(u)
        return np.stack([curve.mean(), curve.sd(), posterior.noise(u)])

    mean, sd, noise = evaluate(posterior, data.x, figures)
    facts = {
        "n": data.x.size,
        "dropped_rows": (data.dropped + 1).tolist(),
        "x": data.x_name,
        "y": data.y_name,
        "x_range": [float(data.x[0]), float(data.x[-1])],
        "y_range": [float(data.y.min()), float(data.y.max())],
        "xscale": "log" if posterior.x_axis.log else "linear",
        "yscale": "log" if posterior.y_axis.log else "linear",
        "model": result.model,
        "settings": result.settings,
        "noise_sd": float(np.median(noise)),
        "noise_range": [float(noise.min()), float(noise.max())],
        "findings": result.findings,
        "outlier_rows": sorted((data.rows[result.outliers] + 1).tolist()),
        "residual_rms": float(np.hypot.reduce(data.y - mean)) / math.sqrt(data.y.size),
        "curve_sd": float(np.median(sd)),
    }
    if known := result.coefficients:
        facts["log_evidence"] = known.log_evidence
        facts["weights"] = {
            name: {"value": float(known.weights[j]), "sd": math.sqrt(known.covariance[j, j])}
            for name, j in known.names.items()
        }
    return facts


def with_error(value: float, error: float) -> str:
    """'value ± error', with the error to three digits and the value to the same place."""
    if not 0 < error < math.inf or value == 0:
        return f"{value:.6g} ± {error:.3g}"
    digits = 3 + math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
    return f"{value:#.{min(max(digits, 1), 15)}g}".removesuffix(".") + f" ± {error:.3g}"


def some(numbers: list[int], most: int = 10) -> str:
    """A list for reading, cut short if it is long."""
    more = f" and {len(numbers) - most} more" if len(numbers) > most else ""
    return ", ".join(map(str, numbers[:most])) + more


def _noise(facts: dict[str, Any]) -> str:
    def level(sd: float) -> str:
        return f"{100 * sd:.3g}% of y" if facts["yscale"] == "log" else f"{sd:.4g}"

    low, high = facts["noise_range"]
    spread = f", ranging from {level(low)} to {level(high)}" if high > 1.3 * low else ""
    return f"standard deviation {level(facts['noise_sd'])}{spread}"


def _points(data: Measurements) -> str:
    if not data.dropped.size:
        return f"{data.x.size} used"
    rows = some((data.dropped + 1).tolist())
    return f"{data.x.size} used; {data.dropped.size} left out for a missing value (data row {rows})"


def _axis(name: str, span: list[float], scale: str) -> str:
    low, high = span
    digits = 6
    while low != high and f"{low:.{digits - 2}g}" == f"{high:.{digits - 2}g}":
        digits += 1
    return f"column {name!r}, from {low:.{digits}g} to {high:.{digits}g}" + (
        ", fitted on a log scale" if scale == "log" else ""
    )
