"""The commands that make a fit."""

import json
import sys
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from curvewise import _saving
from curvewise._base import InputError
from curvewise.cli.options import Json
from curvewise.data.axes import Scale
from curvewise.data.cells import Decimal
from curvewise.data.columns import choose_columns
from curvewise.data.demo import demo_measurements
from curvewise.data.measurements import Measurements
from curvewise.data.reading import read_table
from curvewise.formula.formula import LANGUAGES, Formula, check_language
from curvewise.methods.interface import Method, Result
from curvewise.methods.pipeline import fitted
from curvewise.methods.registry import DEFAULT, METHODS, method_named
from curvewise.views import plot, summary


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Settings of a method", show_default=False)


Exporter = Callable[[Measurements, Result], str]
Plot = Annotated[Path | None, Option("--plot", help="Draw the fit to this PNG, SVG or PDF file.")]
Save = Annotated[Path | None, Option("--save", help="Save the fit to this JSON file.")]
Language = Annotated[
    str | None,
    Option("--formula", help=f"Print the formula, in one of: {', '.join(LANGUAGES)}."),
]
MethodName = Annotated[str, Option(help=f"One of: {', '.join(METHODS)}.")]


def fit(
    file: Annotated[Path, Argument(help="A table of measurements.")],
    x: Annotated[str | None, Option("-x", help="x's column: a name, or a number from 1.")] = None,
    y: Annotated[str | None, Option("-y", help="y's column.")] = None,
    xscale: Annotated[str, Option(help="auto, linear or log.")] = "auto",
    yscale: Annotated[str, Option(help="auto, linear or log.")] = "auto",
    method: MethodName = DEFAULT,
    save: Save = None,
    picture: Plot = None,
    as_json: Json = False,
    language: Language = None,
    tolerance: Annotated[float, Option(help="How many sds the formula may be off.")] = 1.0,
    with_error: Annotated[bool, Option("--with-error", help="Add the formula's error.")] = False,
    extrapolate: Annotated[
        bool, Option("--extrapolate", help="Let the formula go beyond the data.")
    ] = False,
    decimal: Annotated[str | None, Option(help="The file's decimal mark, if in doubt.")] = None,
    rng: Annotated[int, Option(min=0, help="The random seed.")] = 0,
    n_basis: Annotated[int | None, _setting("rbf: the number of Gaussians.")] = None,
    width: Annotated[float | None, _setting("rbf: their width, in x's units.")] = None,
    linear: Annotated[bool | None, _setting("rbf: add ax + b.", "--linear/--no-linear")] = None,
    tuning: Annotated[str | None, _setting("rbf: evidence or cv.")] = None,
    degree: Annotated[int | None, _setting("polynomial: the highest power.")] = None,
    intercept: Annotated[
        bool | None, _setting("line, polynomial: fit a constant.", "--intercept/--no-intercept")
    ] = None,
    alpha: Annotated[float | None, _setting("The weights' prior precision; 0 is flat.")] = None,
    beta: Annotated[float | None, _setting("The noise's precision, 1/variance.")] = None,
) -> None:
    """Fit a curve to two columns of a file."""
    settings = {"n_basis": n_basis, "width": width, "linear": linear, "tuning": tuning}
    settings |= {"degree": degree, "intercept": intercept, "alpha": alpha, "beta": beta}
    chosen = method_named(
        method, **{k: value for k, value in settings.items() if value is not None}
    )
    _check_distinct(file, save, picture)
    table = read_table(file, decimal=cast(Decimal | None, decimal))
    x_place, y_place = choose_columns(table, x, y)
    data = Measurements.of(
        table.numbers(x_place),
        table.numbers(y_place),
        x_name=table.names[x_place],
        y_name=table.names[y_place],
        xscale=cast(Scale, xscale),
        yscale=cast(Scale, yscale),
    )
    unused = [name for place, name in enumerate(table.names) if place not in (x_place, y_place)]
    rows = [("File", table.source)]
    if unused:
        rows.append(("Unused", f"columns: {', '.join(unused)}"))
    if table.skipped_lines:
        rows.append(
            ("Skipped", f"line {summary.some(list(table.skipped_lines))}: not in the table")
        )
    facts = {"unused_columns": unused, "skipped_lines": table.skipped_lines}
    export = _exporter(language, tolerance, error=with_error, extrapolate=extrapolate)
    _run(data, chosen, rng, save, picture, export, facts if as_json else rows)


def demo(
    method: MethodName = DEFAULT,
    save: Save = None,
    picture: Plot = None,
    as_json: Json = False,
    language: Language = None,
) -> None:
    """Fit generated data, to see how it works."""
    _check_distinct(save, picture)
    rows = [("Data", "generated: a peak on a decaying baseline, with noise of 0.2")]
    _run(
        Measurements.of(*demo_measurements()),
        method_named(method),
        0,
        save,
        picture,
        _exporter(language, 1.0),
        {} if as_json else rows,
    )


def _exporter(language: str | None, tolerance: float, **options: Any) -> Exporter | None:
    if language is None:
        return None
    known = check_language(language)
    return lambda data, result: str(
        Formula.of(data, result.posterior, tolerance).to(known, **options)
    )


def _run(
    data: Measurements,
    method: Method,
    rng: int,
    save: Path | None,
    picture: Path | None,
    export: Exporter | None,
    source: list[summary.Row] | dict[str, Any],
) -> None:
    """Fits and reports. `source` describes the input, as rows of text or as part of the JSON."""
    if save:
        _saving.check_destination(save)
    if picture:
        plot.check_destination(picture)
    result = fitted(method, data, rng)
    if save:
        _saving.write_fit(save, data, result)
    if picture:
        plot.save(picture, data, result)
    if isinstance(source, dict):
        formula = {"formula": export(data, result)} if export else {}
        print(json.dumps(summary.as_object(data, result) | source | formula))
        return
    text = summary.as_text(source + summary.summary_rows(data, result))
    print(text, file=sys.stderr if export else sys.stdout)  # so that code can be sent to a file
    if export:
        print(export(data, result).rstrip("\n"))


def _check_distinct(*paths: Path | None) -> None:
    """No output may replace the data, or another output, under any of its names."""
    for first, second in combinations(filter(None, paths), 2):
        both_exist = first.exists() and second.exists()
        if first.samefile(second) if both_exist else first.resolve() == second.resolve():
            raise InputError(f"Writing {second} would overwrite {first}. Choose another name.")
