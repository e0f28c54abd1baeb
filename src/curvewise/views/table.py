"""A table with a row for each of many curves."""

import csv
import io
import math
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from curvewise.data.measurements import Measurements
from curvewise.models.method import Result
from curvewise.views import facts, findings

Row = dict[str, Any]

_LAST = ("model", "file", "warning", "error")
_NOT_TEXT = re.compile(  # to a spreadsheet: a formula, a number, a date or a truth value
    r"[\s\x00-\x1f]*[-=+@'\uff1d\uff0b\uff0d\uff20].*|(?=.*\d)[-+\d\s.,:/%$€£()eT]+|\s*(true|false)\s*"
    r"|(\d+\W?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d+",
    re.I | re.S,
)


def figures(data: Measurements, result: Result) -> Row:
    """What is cheap to say about a fit. The noise on a log axis is that of log y."""
    extent = facts.extent(data)
    mean, _, noise, y = facts.at_data(data, result)
    found: Row = {"n": data.count, "dropped": facts.count_dropped(data)}
    spans = extent["x_range"] if data.input_names else [extent["x_range"]]
    for name, span in [*zip(data.input_names or "x", spans, strict=True), ("y", extent["y_range"])]:
        found[f"{name}_min"], found[f"{name}_max"] = map(range_end, span)
    if quantile := result.posterior.quantile:
        found["quantile"] = quantile
    if not data.input_names:
        found["xscale"] = result.posterior.x_axis.transform.name
    found["yscale"] = result.posterior.y_axis.transform.name
    found["noise_sd"] = float(np.median(noise))
    found["residual_rms"] = float(np.hypot.reduce(y - mean)) / math.sqrt(y.size)
    found["outliers"] = result.outliers.size
    if result.chi2_per_dof is not None:
        found["chi2_per_dof"] = result.chi2_per_dof
    if known := result.coefficients:
        for name, j in known.names.items():
            label = f"weight {name}" if data.input_names else name
            found[label] = float(known.weights[j])
            found[f"{label}_sd"] = math.sqrt(known.covariance[j, j])
    return found | {"model": findings.model(result)}


def row(found: Row, error: str | None, warnings: Sequence[str]) -> Row:
    status = "failed" if error is not None else "warning" if warnings else "ok"
    return {"status": status, **found, "warning": " ".join(warnings) or None, "error": error}


def columns(by: Sequence[str], keys: Sequence[Any], rows: Sequence[Row]) -> dict[str, list[Any]]:
    """The keys' columns come first. An empty cell is None."""
    names = list(dict.fromkeys(name for each in rows for name in each))
    names.sort(key=lambda name: _LAST.index(name) if name in _LAST else -1)
    table = {}
    for j, name in enumerate(by):
        while name in names or name in table:
            name += "_key"
        table[name] = [key[j] if isinstance(key, tuple) else key for key in keys]
    return table | {name: [each.get(name) for each in rows] for name in names}


def write_csv(path: str | PathLike[str], table: dict[str, list[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(csv_cell, line) for line in [table, *zip(*table.values(), strict=True)])
    Path(path).write_bytes(text.getvalue().encode(errors="backslashreplace"))


def csv_cell(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.fullmatch(value) else value


def range_end(value: float | str) -> Any:
    """An end of a range: a number, or a date in UTC."""
    return np.datetime64(value.removesuffix("Z"), "us").item() if isinstance(value, str) else value
