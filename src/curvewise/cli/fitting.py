"""The commands that make a fit."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import curvewise
from curvewise.cli import many
from curvewise.cli.options import Json
from curvewise.cli.outputs import Outputs
from curvewise.formula.formula import LANGUAGES
from curvewise.io.source import FileSource
from curvewise.models.registry import DEFAULT, METHODS, method_named


def _known(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="What you know")


def _doubt(text: str) -> Any:
    return Option(help=text, rich_help_panel="If the file can be read in two ways")


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Settings of a method", show_default=False)


Plot = Annotated[Path | None, Option("--plot", help="Draw the fit to this PNG, SVG or PDF file.")]
Report = Annotated[Path | None, Option("--report", help="Write a report to this HTML file.")]
Save = Annotated[Path | None, Option("--save", help="Save the fit to this JSON file.")]
Language = Annotated[
    str | None,
    Option("--formula", help=f"Print the formula, in one of: {', '.join(LANGUAGES)}."),
]
MethodName = Annotated[str, Option(help=f"One of: {', '.join(METHODS)}.")]


def fit(
    file: Annotated[str, Argument(help="Text, a spreadsheet or Parquet; - for standard input.")],
    x: Annotated[
        list[str] | None,
        Option("-x", help="x's column: a name, or a number from 1. Repeat it for several inputs."),
    ] = None,
    y: Annotated[str | None, Option("-y", help="y's column.")] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Fit a curve for each key in this column. --save is a folder."),
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="With --by: how many processes. One a core unless given.")
    ] = None,
    sigma: Annotated[
        str | None, _known("y's standard deviations: a column, or a constant such as 0.05.", "COL")
    ] = None,
    sigma_x: Annotated[str | None, _known("x's standard deviations, likewise.", "COL")] = None,
    group: Annotated[str | None, _known("The column that names each experiment.", "COL")] = None,
    shape: Annotated[str | None, _known("increasing, decreasing or positive.", "SHAPE")] = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="Q...", help="Fit these quantiles of y, not its mean.")
    ] = None,
    xscale: Annotated[str, Option(help="auto, linear or log.")] = "auto",
    yscale: Annotated[str, Option(help="auto, linear or log.")] = "auto",
    method: MethodName = DEFAULT,
    save: Save = None,
    picture: Plot = None,
    page: Report = None,
    as_json: Json = False,
    language: Language = None,
    tolerance: Annotated[float, Option(help="How many sds the formula may be off.")] = 1.0,
    with_error: Annotated[bool, Option("--with-error", help="Add the formula's error.")] = False,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Let the formula go beyond the data.")
    ] = False,
    decimal: Annotated[str | None, _doubt("The decimal mark: . or ,")] = None,
    dates: Annotated[str | None, _doubt("The order in a date: dmy, mdy or ymd.")] = None,
    sheet: Annotated[str | None, _doubt("The sheet: a name, or a number from 1.")] = None,
    table: Annotated[str | None, _doubt("The table: a number from 1, or all.")] = None,
    rng: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    n_basis: Annotated[int | None, _setting("rbf: the number of Gaussians.")] = None,
    width: Annotated[float | None, _setting("rbf: their width, in x's units.")] = None,
    linear: Annotated[bool | None, _setting("rbf: add ax + b.", "--linear/--no-linear")] = None,
    tuning: Annotated[str | None, _setting("rbf: evidence or cv.")] = None,
    degree: Annotated[int | None, _setting("Either polynomial: the highest power.")] = None,
    continuity: Annotated[
        int | None, _setting("piecewise-polynomial: the highest continuous derivative; -1 jumps.")
    ] = None,
    prior: Annotated[str | None, _setting("On the number of knots: poisson or uniform.")] = None,
    mean_knots: Annotated[float | None, _setting("The Poisson prior's mean.")] = None,
    max_knots: Annotated[int | None, _setting("The most knots.")] = None,
    iterations: Annotated[int | None, _setting("The length of each chain over knots.")] = None,
    intercept: Annotated[
        bool | None, _setting("line, polynomial: fit a constant.", "--intercept/--no-intercept")
    ] = None,
    alpha: Annotated[float | None, _setting("The weights' prior precision; 0 is flat.")] = None,
    beta: Annotated[float | None, _setting("The noise's precision, 1/variance.")] = None,
) -> None:
    """Fit a curve to columns of a file."""
    settings = {"n_basis": n_basis, "width": width, "linear": linear, "tuning": tuning}
    settings |= {"degree": degree, "intercept": intercept, "alpha": alpha, "beta": beta}
    settings |= {"continuity": continuity, "prior": prior, "iterations": iterations}
    settings |= {"mean_knots": mean_knots, "max_knots": max_knots}
    chosen = method_named(
        method, **{k: value for k, value in settings.items() if value is not None}
    )
    origin = Path("/dev/stdin" if file == "-" else file)
    reading: dict[str, Any] = {"decimal": decimal, "dates": dates, "sheet": sheet}
    reading["table"] = int(table) if table and table.isdecimal() else table
    columns = {"x": x or [], "y": y, "sigma": sigma, "sigma_x": sigma_x, "group": group}
    options: dict[str, Any] = {"xscale": xscale, "yscale": yscale, "shape": shape}
    options |= {"method": chosen, "rng": rng}
    export = {"error": with_error, "extrapolate": extrapolate}
    outputs = Outputs(save, picture, page, as_json, language, quantile or (), tolerance, export)
    if by:
        many.check_outputs(outputs)
        options["quantile"] = min(quantile or (), default=None)
        many.run(curvewise.read_table(file, **reading), origin, by, columns, options, outputs, jobs)
        return
    outputs.check(origin)
    rows: Any = FileSource(file, reading, columns)  # it stands for all the columns
    found: Any = curvewise.fit(rows, rows, quantile=quantile or None, **options)
    outputs.send(found if quantile else [found], rows)


def demo(
    method: MethodName = DEFAULT,
    save: Save = None,
    picture: Plot = None,
    page: Report = None,
    as_json: Json = False,
    language: Language = None,
) -> None:
    """Fit generated data, to see how it works."""
    outputs = Outputs(save, picture, page, as_json, language)
    outputs.check()
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 120)
    curve = 1 + 4 * np.exp(-x / 3) + 2.5 * np.exp(-0.5 * ((x - 6) / 0.5) ** 2)
    found = curvewise.fit(x, curve + rng.normal(0, 0.2, x.size), method=method)
    outputs.send([found], "generated: a peak on a decaying baseline, with noise of 0.2")
