"""Gathers a report's parts, and fills in the template."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from itertools import cycle
from typing import Any

import numpy as np
from bokeh.resources import Resources
from jinja2 import Environment, StrictUndefined

from curvewise.data.dates import UNITS, date_text
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.views import summary
from curvewise.views.facts import Facts
from curvewise.views.report import charts, drawing, formulas, values
from curvewise.views.report.lookup import Lookup
from curvewise.views.report.points import Points
from curvewise.views.screen import Section
from curvewise.views.style import COLOURS, DARK, RED


def render(data: Measurements, results: Sequence[Result]) -> str:
    """Several results are quantiles of the same data."""
    posteriors = [result.posterior for result in results]
    quantiles = [posterior.quantile for posterior in posteriors]
    labels = [f"{quantile:g} quantile" if quantile else "" for quantile in quantiles]
    seen = Points.of(data, results[0])
    shown = [formulas.shown(data, posterior) for posterior in posteriors]
    palette = cycle(COLOURS if data.groups is None or data.input_names else [DARK])
    colours = [next(palette) for _ in results]
    if data.input_names:
        plots = [charts.agreement(seen, results[0]), *charts.effects(data, results[0])]
        calculator, script = _by_formula(data, shown[0])
    else:
        lookups = [Lookup.of(posterior, data.x) for posterior in posteriors]
        plots = [charts.curve(seen, results[0], lookups, colours)]
        calculator, script = _by_lookup(data, results[0], lookups), ""
    listed = values.of(seen.data if data.input_names else data, posteriors)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {}  # unsorted: Bokeh defines a model before its use
    text = environment.from_string(_asset("report.html")).render(
        data=data,
        seen=seen,
        outliers=results[0].outliers.size,
        unit=UNITS.get(data.x_kind),
        labels=labels,
        colours=colours,
        look={"band": drawing.BAND, "interval": drawing.INTERVAL, "outlier": RED},
        findings=_findings(data, results, labels),
        symbols=_symbols(data),
        formulas=shown,
        values=listed,
        csv=b64encode(listed.csv).decode(),
        contents={"plots": plots, "calculator": calculator},
        formula_script=script,
        library=Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw,
        asset=_asset,
        version=version("curvewise"),
    )
    return text.encode(errors="replace").decode()


def _findings(
    data: Measurements, results: Sequence[Result], labels: list[str]
) -> dict[str, list[Section]]:
    """Under their headings. What all the quantiles share comes first, with none."""
    every = [list(summary.described(Facts.of(data, result))) for result in results]
    shared = [section for section in every[0] if all(section in each for each in every)]
    own = ([section for section in each if section not in shared] for each in every)
    return {"": shared} | {label: each for label, each in zip(labels, own, strict=True) if each}


def _symbols(data: Measurements) -> list[tuple[str, str]]:
    """The typeset formula's letters and what each stands for, unless that goes without saying."""
    several = [(f"x{j + 1}", name) for j, name in enumerate(data.input_names)]
    pairs = [("y", data.y_name), *(several or [("x", data.x_name)])]
    lowered = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
    return [(letter.translate(lowered), name) for letter, name in pairs if letter != name]


def _by_lookup(data: Measurements, result: Result, lookups: list[Lookup]) -> dict[str, Any]:
    axis = result.posterior.x_axis
    return {
        "inputs": [_input(data.x_name, data.x, data.dated)],
        "axis": {"log": bool(axis.log), "centre": axis.centre, "unit": axis.unit},
        "curves": [{"value": k.value.packed(), "limits": k.limits.packed()} for k in lookups],
    }


def _by_formula(data: Measurements, shown: formulas.Shown) -> tuple[dict[str, Any] | None, str]:
    """With several inputs no table would do, so the page runs the formula's own JavaScript."""
    if shown.formula is None:
        return None, ""
    inputs = [_input(name, x, False) for name, x in zip(data.input_names, data.x.T, strict=True)]
    return {"inputs": inputs}, shown.formula.to("javascript", name="formula", error=True)


def _input(name: str, x: Any, dated: bool) -> dict[str, Any]:
    low, middle, high = np.quantile(x, [0, 0.5, 1], method="lower").tolist()
    texts = [date_text(v) if dated else f"{v:.15g}" for v in (low, high)]
    brief = float(f"{middle:.3g}")
    start = date_text(middle) if dated else f"{brief if low < brief < high else middle:.15g}"
    return {"name": name, "low": low, "high": high, "dated": dated, "ends": texts, "start": start}


def _asset(name: str) -> str:
    return files("curvewise.views.report").joinpath(name).read_text(encoding="utf-8")
