"""Gathers a report's parts, and fills in the template. Importing this imports Bokeh."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

from bokeh.resources import Resources
from jinja2 import Environment, StrictUndefined

from curvewise.data.dates import UNITS
from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.views import summary
from curvewise.views.facts import Facts
from curvewise.views.plot_data import BAND, INTERVAL, RED, PlotData
from curvewise.views.report import calculator, charts, formulas, values
from curvewise.views.screen import Section


def render(data: Measurements, results: Sequence[Result]) -> str:
    """Several results are quantiles of the same data."""
    posteriors = [result.posterior for result in results]
    labels = [f"{each.quantile:g} quantile" if each.quantile else "" for each in posteriors]
    plot, several = PlotData.of(data, results, thin=True), bool(data.input_names)
    shown = [formulas.shown(data, posterior) for posterior in posteriors]
    formula = shown[0].formula if several else None  # which the calculator then runs
    contents = {
        "plots": [charts.main(plot), *(charts.effects(plot) if several else [])],
        "calculator": calculator.settings(data, posteriors) if formula or not several else None,
    }
    listed = values.of(data.take(plot.drawn) if several else data, posteriors)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {}  # unsorted: Bokeh defines a model before its use
    text = environment.from_string(_asset("report.html")).render(
        data=data,
        plot=plot,
        outliers=results[0].outliers.size,
        unit=UNITS.get(data.x_kind),
        labels=labels,
        look={"band": BAND, "interval": INTERVAL, "outlier": RED},
        findings=_findings(data, results, labels),
        symbols=_symbols(data),
        formulas=shown,
        values=listed,
        csv=b64encode(listed.csv).decode(),
        contents=contents,
        formula_script=formula.to("javascript", name="formula", error=True) if formula else "",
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


def _asset(name: str) -> str:
    return files("curvewise.views.report").joinpath(name).read_text(encoding="utf-8")
