"""A fit in plain words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from curvewise.data.arrays import as_x
from curvewise.data.dates import date_text, duration_text
from curvewise.data.measurements import Measurements
from curvewise.formula.formula import Formula, NoShortFormula
from curvewise.models.method import Experiment, Result
from curvewise.views.facts import as_object, count_dropped
from curvewise.views.screen import LABEL, WIDTH, printable
from curvewise.views.screen import Row as Row
from curvewise.views.screen import as_text as as_text

_LONGEST_FORMULA = 40  # numbers; a longer one is for pasting, not for reading
_MOST_PEAKS, _MOST_EXPERIMENTS, _LONGEST_NAME = 4, 8, 24
_ERRORS = {"offset": "offset", "scale": "scale factor"}


def summary_rows(data: Measurements, result: Result) -> list[Row]:
    """The rows that were left out of a file are listed with its own account."""
    facts = as_object(data, result)
    rows = [
        ("Points", _points(data) if data.lines is None else f"{data.count} used"),
        *(_input_rows(facts) if data.input_names else [("x axis", _x_axis(data, facts))]),
        ("y axis", _axis(data.y_name, facts["y_range"], facts["yscale"])),
        ("Model", facts["model"]),
    ]
    weights = {k: with_error(w["value"], w["sd"]) for k, w in facts.get("weights", {}).items()}
    if data.input_names:
        rows += _under("Weights", aligned([[short(k), text] for k, text in weights.items()]))
    else:
        rows += [(name.capitalize(), text) for name, text in weights.items()]
    if weights and ("log" in facts["xscale"] or facts["yscale"] == "log"):
        rows.append(("", "These weights are for the natural log of each log axis."))
    if facts.get("weights") and "x_unit" in facts:
        rows.append(("", f"These weights are for x in {facts['x_unit']}."))
    if "quantile" in facts:
        below = f"{facts['share_below']:.1%} of the points lie below the curve"
        rows.append(("Quantile", f"{facts['quantile']:g}; {below}"))
    if data.shape and "Shape" not in facts["findings"]:
        rows.append(("Shape", f"{data.shape}, as asked"))
    rows.append(("Noise", _noise(facts)))
    if result.chi2_per_dof is not None:
        rows.append(("Chi²/dof", f"{result.chi2_per_dof:.3g}, against the quoted errors"))
    rows += _experiment_rows(result.experiments, facts["yscale"])
    rows += facts["findings"].items()
    if result.outliers.size:
        unit, places = data.named(result.outliers)
        rows.append(("Outliers", f"{places.size} set aside: {unit} {some(sorted(places), 20)}"))
    rows.append(("Residuals", f"rms {facts['residual_rms']:.4g}"))
    rows.append(("Curve", f"typically known to ± {facts['curve_sd']:.2g} (one standard error)"))
    return rows + _peak_rows(facts.get("peaks", []), data.dated) + _formula_rows(data, result)


def _peak_rows(peaks: list[dict[str, Any]] | None, dated: bool) -> list[Row]:
    """The highest few, in order of position."""
    if peaks is None:
        return [("Peaks", "too many to list here: ask for the peaks themselves")]
    highest = sorted(peaks, key=lambda peak: -peak["height"]["value"])[:_MOST_PEAKS]
    lines = [_peak(peak, dated) for peak in peaks if peak in highest]
    if len(peaks) > len(highest):
        lines.append(f"and {len(peaks) - len(highest)} lower: ask for the peaks themselves")
    return _under("Peaks" if len(peaks) > 1 else "Peak", lines)


def _peak(peak: dict[str, Any], dated: bool) -> str:
    x, sd, height = peak["position"]["value"], peak["position"]["sd"], peak["height"]
    if dated:
        place = f"{date_text(float(as_x(x, 'x', 'date')), sd)} ± {duration_text(sd)}"
    else:
        place = with_error(x, sd)
    return f"at {place}, height {with_error(height['value'], height['sd'])}"


def _experiment_rows(groups: Sequence[Experiment], yscale: str) -> list[Row]:
    """A table of all the experiments if they are few, and otherwise of those that disagree most."""
    if not groups:
        return []
    odd = sorted((g for g in groups if g.disagreement > 2), key=lambda g: -g.disagreement)
    verdict = f"{len(odd) or 'none'} {'disagree' if len(odd) > 1 else 'disagrees'}"
    lines = [
        f"{len(groups)}, each with its own {_ERRORS[groups[0].kind]}; {verdict} with the consensus"
    ]
    others = [g for g in groups if g not in odd] if len(groups) <= _MOST_EXPERIMENTS else []
    if shown := odd[:_MOST_EXPERIMENTS] + others:
        table = [["name", "points", "error", "scatter", ""]]
        table += [_experiment(group, yscale) for group in shown]
        lines += aligned(table)
    if rest := odd[_MOST_EXPERIMENTS:]:
        lines.append(f"Also disagreeing: {some([short(group.name) for group in rest], 20)}")
    return _under("Experiments", lines)


def _experiment(group: Experiment, yscale: str) -> list[str]:
    def amount(value: float, sd: float) -> str:
        scale, unit = (100, " %") if group.kind == "scale" else (1, "")
        return "+" * (value >= 0) + with_error(scale * value, scale * sd, digits=2) + unit

    verdict = "disagrees" if group.disagreement > 2 else ""
    if abs(group.drift) > 2 * group.drift_sd:
        verdict = f"drifts by {amount(group.drift, group.drift_sd)}"
    error, scatter = amount(group.error, group.sd), _level(group.scatter, yscale)
    return [short(group.name), str(group.n), error, scatter, verdict]


def _input_rows(facts: dict[str, Any]) -> list[Row]:
    table = [["name", "importance", "range", ""]]
    for name, share in facts["importance"].items():
        j = facts["x"].index(name)
        span = "{:.6g} to {:.6g}".format(*facts["x_range"][j])
        table.append(
            [short(name), f"{share:.1%}", span, "log scale" * (facts["xscale"][j] == "log")]
        )
    return _under("Inputs", aligned(table))


def aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def _under(label: str, lines: list[str]) -> list[Row]:
    return [("" if j else label, line) for j, line in enumerate(lines)]


def short(name: str) -> str:
    """A user's label on one line, with no control characters, and cut in the middle if long."""
    text = printable(name)
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 11]}...{text[-8:]}"


def _formula_rows(data: Measurements, result: Result) -> list[Row]:
    try:
        formula = Formula.of(data, result.posterior, 1.0, _LONGEST_FORMULA)
    except NoShortFormula as error:
        return [("Formula", f"not shown. {error}")]
    if data.input_names:  # whose ranges are listed already
        return [("Formula", str(formula)), ("", formula.describe(ranges=False))]
    if len(str(formula)) > WIDTH - LABEL:
        formula = replace(formula, x_name="x", y_name="y")
    return [("Formula", str(formula)), ("", formula.describe())]


def with_error(value: float, error: float, digits: int = 3) -> str:
    """'value ± error', with the error to `digits` digits and the value to the same place."""
    if not 0 < error < math.inf or value == 0:
        return f"{value:.6g} ± {error:.3g}"
    places = digits + math.floor(math.log10(abs(value))) - math.floor(math.log10(error))
    return f"{_to_digits(value, min(max(places, 1), 15))} ± {_to_digits(error, digits)}"


def _to_digits(value: float, digits: int) -> str:
    """With its trailing zeros, and no exponent below a million."""
    text = f"{value:#.{digits}g}"
    if "e+" in text and abs(value) < 1e6:
        return f"{float(text):.0f}"
    return text.replace(".e", "e").removesuffix(".")


def some(numbers: Sequence[int | str], most: int = 10) -> str:
    """A list for reading, cut short if it is long."""
    more = f" and {len(numbers) - most} more" if len(numbers) > most else ""
    return ", ".join(map(str, numbers[:most])) + more


def _level(sd: float, yscale: str) -> str:
    return f"{100 * sd:.3g}% of y" if yscale == "log" else f"{sd:.4g}"


def _noise(facts: dict[str, Any]) -> str:
    level = partial(_level, yscale=facts["yscale"])
    low, high = facts["noise_range"]
    spread = f", ranging from {level(low)} to {level(high)}" if high > 1.3 * low else ""
    return f"standard deviation {level(facts['noise_sd'])}{spread.replace(' of y', '')}"


def _points(data: Measurements) -> str:
    if not data.dropped.size:
        return f"{data.count} used"
    count, first = count_dropped(data), (data.dropped[:10] + 1).tolist()
    rows = some(first) + f" and {count - len(first)} more" * (count > len(first))
    return f"{data.count} used; {count} left out for a missing value (data row {rows})"


def _x_axis(data: Measurements, facts: dict[str, Any]) -> str:
    if data.dated:
        return "column {!r}, dates from {} to {}".format(data.x_name, *facts["x_range"])
    return _axis(data.x_name, facts["x_range"], facts["xscale"]) + ", in seconds" * data.elapsed


def _axis(name: str, span: list[float], scale: str) -> str:
    low, high = span
    digits = 6
    while low != high and f"{low:.{digits - 2}g}" == f"{high:.{digits - 2}g}":
        digits += 1
    text = f"column {name!r}, from {low:.{digits}g} to {high:.{digits}g}"
    if scale != "log":
        return text
    full = f"{text}, fitted on a log scale"
    return full if len(full) <= WIDTH - LABEL else f"{text}, log scale"
