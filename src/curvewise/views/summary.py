"""A fit in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from curvewise._types import Array
from curvewise.data.axes import Axis
from curvewise.data.dates import UNITS, date_text, duration_text
from curvewise.data.measurements import Measurements
from curvewise.formula.formula import Formula, NoShortFormula
from curvewise.models.method import Experiment, Result
from curvewise.queries.peaks import Peak
from curvewise.queries.surface import ranked_importance
from curvewise.views import findings
from curvewise.views.facts import DISAGREES, Facts
from curvewise.views.screen import LABEL, WIDTH, Section, TextTable, short, some

_LONGEST_FORMULA = 40  # numbers; a longer one is for pasting, not for reading
_MOST_PEAKS, _MOST_EXPERIMENTS, _MOST_LISTED = 4, 8, 20
_UNEVEN = 1.3  # the ratio of the greatest noise to the least, beyond which both are given
_ERRORS = {"offset": "offset", "scale": "scale factor"}


def sections(data: Measurements, result: Result) -> list[Section]:
    return [*described(Facts.of(data, result)), Section("Formula", _formula(data, result))]


def described(facts: Facts) -> Iterator[Section]:
    """Every section but the formula's."""
    data, result, posterior = facts.data, facts.result, facts.result.posterior
    log, remarks = posterior.y_axis.log, findings.by_heading(data, result)
    yield Section("Points", [_points(facts)])
    if data.input_names:
        yield Section("Inputs", [_inputs(facts)])
    else:
        yield Section("x axis", [_x_axis(data, facts.range.x_range, posterior.x_axis)])
    yield Section("y axis", [_axis(data.y_name, facts.range.y_range, log)])
    yield Section("Model", [findings.model(result)])
    if facts.weights:
        yield from _weights(facts)
    if posterior.quantile:
        below = f"{facts.share_below:.1%} of the points lie below the curve"
        yield Section("Quantile", [f"{posterior.quantile:g}; {below}"])
    if data.shape and "Shape" not in remarks:
        yield Section("Shape", [f"{data.shape}, as asked"])
    yield Section("Noise", [_noise(facts, log)])
    if result.chi2_per_dof is not None:
        yield Section("Chi²/dof", [f"{result.chi2_per_dof:.3g}, against the quoted errors"])
    if result.experiments:
        yield Section("Experiments", list(_experiments(result.experiments, log)))
    yield from (Section(heading, [text]) for heading, text in remarks.items())
    if result.outliers.size:
        unit, numbers = data.named(result.outliers)
        listed = some(sorted(numbers), _MOST_LISTED)
        yield Section("Outliers", [f"{numbers.size} set aside: {unit} {listed}"])
    yield Section("Residuals", [f"rms {facts.residual_rms:.4g}"])
    yield Section("Curve", [f"typically known to ± {facts.curve_sd:.2g} (one standard error)"])
    if not data.input_names and (peaks := facts.peaks()) != []:
        yield _peaks(peaks, data.dated)


def _points(facts: Facts) -> str:
    """The rows that were left out of a file are listed with its own account."""
    data = facts.data
    if data.lines is not None or not facts.dropped:
        return f"{data.count} used"
    rows = some((data.dropped + 1).tolist(), total=facts.dropped)
    return f"{data.count} used; {facts.dropped} left out for a missing value (data row {rows})"


def _inputs(facts: Facts) -> TextTable:
    posterior, table = facts.result.posterior, [["name", "importance", "range", ""]]
    for name, share in ranked_importance(posterior, facts.data).items():
        j = facts.data.input_names.index(name)
        span = "{:.6g} to {:.6g}".format(*facts.range.x_range[j])
        table.append([short(name), f"{share:.1%}", span, "log scale" * posterior.input_axes[j].log])
    return table


def _x_axis(data: Measurements, span: Array, axis: Axis) -> str:
    if data.dated:
        return "column {!r}, dates from {} to {}".format(data.x_name, *map(date_text, span))
    bent = f", log scale above {scale:.3g}" if (scale := axis.transform.scale) else ""
    return _axis(data.x_name, span, axis.log) + bent + ", in seconds" * data.elapsed


def _axis(name: str, span: Array, log: bool) -> str:
    low, high = span
    digits = 6
    while low != high and f"{low:.{digits - 2}g}" == f"{high:.{digits - 2}g}":
        digits += 1
    text = f"column {name!r}, from {low:.{digits}g} to {high:.{digits}g}"
    if not log:
        return text
    full = f"{text}, fitted on a log scale"
    return full if len(full) <= WIDTH - LABEL else f"{text}, log scale"


def _weights(facts: Facts) -> list[Section]:
    """One table for several inputs, and otherwise a section for each weight."""
    data, posterior = facts.data, facts.result.posterior
    texts = {name: _with_error(*weight) for name, weight in facts.weights.items()}
    if data.input_names:
        found = [Section("Weights", [[[short(name), text] for name, text in texts.items()]])]
    else:
        found = [Section(name.capitalize(), [text]) for name, text in texts.items()]
    label, parts = found.pop()
    if any(axis.log for axis in (*posterior.input_axes, posterior.y_axis)):
        parts = [*parts, "These weights are for the natural log of each log axis."]
    if data.x_kind in UNITS:
        parts = [*parts, f"These weights are for x in {UNITS[data.x_kind]}."]
    return [*found, Section(label, parts)]


def _noise(facts: Facts, log: bool) -> str:
    low, high = facts.noise_range
    spread = f", ranging from {_sd(low, log, '%')} to {_sd(high, log, '%')}"
    return f"standard deviation {_sd(facts.noise_sd, log)}" + spread * (high > _UNEVEN * low)


def _sd(sd: float, log: bool, percent: str = "% of y") -> str:
    return f"{100 * sd:.3g}{percent}" if log else f"{sd:.4g}"


def _experiments(groups: Sequence[Experiment], log: bool) -> Iterator[str | TextTable]:
    """A table of all the experiments if they are few, and otherwise of those that disagree most."""
    odd = sorted((g for g in groups if g.disagreement > DISAGREES), key=lambda g: -g.disagreement)
    verdict = f"{len(odd) or 'none'} {'disagree' if len(odd) > 1 else 'disagrees'}"
    error = _ERRORS[groups[0].kind]
    yield f"{len(groups)}, each with its own {error}; {verdict} with the consensus"
    others = [g for g in groups if g not in odd] if len(groups) <= _MOST_EXPERIMENTS else []
    if shown := odd[:_MOST_EXPERIMENTS] + others:
        yield [["name", "points", "error", "scatter", ""], *(_experiment(g, log) for g in shown)]
    if rest := odd[_MOST_EXPERIMENTS:]:
        yield f"Also disagreeing: {some([short(group.name) for group in rest], _MOST_LISTED)}"


def _experiment(group: Experiment, log: bool) -> list[str]:
    def amount(value: float, sd: float) -> str:
        scale, unit = (100, " %") if group.kind == "scale" else (1, "")
        return "+" * (value >= 0) + _with_error(scale * value, scale * sd, digits=2) + unit

    verdict = "disagrees" if group.disagreement > DISAGREES else ""
    if abs(group.drift) > DISAGREES * group.drift_sd:
        verdict = f"drifts by {amount(group.drift, group.drift_sd)}"
    error = amount(group.error, group.sd)
    return [short(group.name), str(group.n), error, _sd(group.scatter, log), verdict]


def _peaks(peaks: list[Peak] | None, dated: bool) -> Section:
    """The highest few, in order of position."""
    if peaks is None:
        return Section("Peaks", ["too many to list here: ask for the peaks themselves"])
    highest = sorted(peaks, key=lambda peak: -peak.height.value)[:_MOST_PEAKS]
    lines = [_peak(peak, dated) for peak in peaks if peak in highest]
    if len(peaks) > len(highest):
        lines.append(f"and {len(peaks) - len(highest)} lower: ask for the peaks themselves")
    return Section("Peaks" if len(peaks) > 1 else "Peak", lines)


def _peak(peak: Peak, dated: bool) -> str:
    x, sd = peak.position.value, peak.position.sd
    position = f"{date_text(x, sd)} ± {duration_text(sd)}" if dated else _with_error(x, sd)
    return f"at {position}, height {_with_error(peak.height.value, peak.height.sd)}"


def _formula(data: Measurements, result: Result) -> list[str]:
    try:
        formula = Formula.of(data, result.posterior, 1.0, _LONGEST_FORMULA)
    except NoShortFormula as error:
        return [f"not shown. {error}"]
    if data.input_names:  # whose ranges are listed already
        return [str(formula), formula.describe(ranges=False)]
    if len(str(formula)) > WIDTH - LABEL:
        formula = replace(formula, x_name="x", y_name="y")
    return [str(formula), formula.describe()]


def _with_error(value: float, error: float, digits: int = 3) -> str:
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
