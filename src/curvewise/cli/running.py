"""Makes a fit, and sends it where the options say."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from curvewise._pipeline import fitted, fitted_quantiles
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.formula.formula import Formula, check_language
from curvewise.io.table import Table
from curvewise.models.method import Method, Result
from curvewise.saving import files as saving
from curvewise.views import facts, plot, report, summary

Exporter = Callable[[Measurements, Result, str], str]  # the last is the function's name


def exporter(language: str | None, tolerance: float, **options: Any) -> Exporter | None:
    if language is None:
        return None
    known = check_language(language)
    return lambda data, result, name: str(
        Formula.of(data, result.posterior, tolerance).to(known, name=name, **options)
    )


def run(
    data: Measurements,
    method: Method,
    rng: int,
    save: Path | None,
    picture: Path | None,
    page: Path | None,
    export: Exporter | None,
    source: list[summary.Row] | dict[str, Any],
    quantiles: Sequence[float] = (),
    table: Table | None = None,
) -> None:
    """Fits and reports. `source` describes the input, as rows of text or as part of the JSON."""
    files = saved_names(save, quantiles)
    for file in files:
        saving.check_destination(file)
    if picture:
        plot.check_destination(picture)
    if page:
        report.check_destination(page)
    results = (
        fitted_quantiles(method, data, quantiles, rng) if quantiles else [fitted(method, data, rng)]
    )
    for file, result in zip(files, results, strict=False):
        saving.write_fit(file, data, result)
    if picture:
        plot.save(picture, data, *results)
    if page:
        report.save(page, data, *results, table=table)
    names = ["curve" + re.sub(r"\W", "_", tag) for tag in _tags(quantiles)]
    codes = (export(data, *pair) for pair in zip(results, names, strict=True) if export)
    if isinstance(source, dict):
        print(json.dumps(_as_object(data, results, list(codes)) | source))
        return
    rows = [summary.summary_rows(data, result, table) for result in results]
    rows[1:] = [[row for row in later if row not in rows[0]] for later in rows[1:]]
    text = "\n\n".join(map(summary.as_text, [source + rows[0], *rows[1:]]))
    print(text, file=sys.stderr if export else sys.stdout)  # so that code can be sent to a file
    for code in codes:
        print(code.rstrip("\n"))


def saved_names(save: Path | None, quantiles: Sequence[float]) -> list[Path]:
    if save is None or len(quantiles) < 2:
        return [save] if save else []
    return [save.parent / f"{save.stem}{tag}{save.suffix}" for tag in _tags(quantiles)]


def _tags(quantiles: Sequence[float]) -> list[str]:
    """What tells several fits' files and functions apart."""
    return [f"-{quantile}" for quantile in quantiles] if len(quantiles) > 1 else [""]


def _as_object(data: Measurements, results: list[Result], codes: list[str]) -> dict[str, Any]:
    fits = [facts.as_object(data, result) for result in results]
    for fit, code in zip(fits, codes, strict=False):
        fit["formula"] = code
    return fits[0] if len(fits) == 1 else facts.extent(data) | {"quantiles": fits}


def check_distinct(*paths: Path | None) -> None:
    """No output may replace the data, or another output, under any of its names."""
    for first, second in combinations(filter(None, paths), 2):
        both_exist = first.exists() and second.exists()
        if first.samefile(second) if both_exist else first.resolve() == second.resolve():
            raise InputError(f"Writing {second} would overwrite {first}. Choose another name.")
