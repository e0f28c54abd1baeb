"""Makes a fit, and sends it where the options say."""

import json
import sys
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

from curvewise import _saving
from curvewise._base import InputError
from curvewise.data.measurements import Measurements
from curvewise.formula.formula import Formula, check_language
from curvewise.methods.interface import Method, Result
from curvewise.methods.pipeline import fitted
from curvewise.views import plot, summary

Exporter = Callable[[Measurements, Result], str]


def exporter(language: str | None, tolerance: float, **options: Any) -> Exporter | None:
    if language is None:
        return None
    known = check_language(language)
    return lambda data, result: str(
        Formula.of(data, result.posterior, tolerance).to(known, **options)
    )


def run(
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


def check_distinct(*paths: Path | None) -> None:
    """No output may replace the data, or another output, under any of its names."""
    for first, second in combinations(filter(None, paths), 2):
        both_exist = first.exists() and second.exists()
        if first.samefile(second) if both_exist else first.resolve() == second.resolve():
            raise InputError(f"Writing {second} would overwrite {first}. Choose another name.")
