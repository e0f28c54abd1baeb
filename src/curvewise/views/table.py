"""A table with a row for each of many curves."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from curvewise.data.dates import as_datetime
from curvewise.views import findings
from curvewise.views.facts import Facts
from curvewise.views.screen import aligned, short

Row = dict[str, Any]

_MOST_SHOWN = 40  # curves, in a terminal
_LAST = ("model", "file", "warning", "error")
_HIDDEN = ("y_min", "y_max", "xscale", "yscale", "outliers", *_LAST)  # from a terminal
_NOT_TEXT = re.compile(  # to a spreadsheet: a formula, a number, a date or a truth value
    r"[\s\x00-\x1f]*[-=+@'\uff1d\uff0b\uff0d\uff20].*|(?=.*\d)[-+\d\s.,:/%$€£()eT]+|\s*(true|false)\s*"
    r"|(\d+\W?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W?\d+",
    re.I | re.S,
)


def figures(facts: Facts) -> Row:
    """What is cheap to say about a fit. The noise on a log axis is that of log y."""
    data, result, posterior = facts.data, facts.result, facts.result.posterior
    found: Row = {"n": data.count, "dropped": facts.dropped}
    for name, span in zip(data.input_names or "x", facts.range.x_range.reshape(-1, 2), strict=True):
        found[f"{name}_min"], found[f"{name}_max"] = map(as_datetime if data.dated else float, span)
    found["y_min"], found["y_max"] = facts.range.y_range.tolist()
    if posterior.quantile:
        found["quantile"] = posterior.quantile
    if not data.input_names:
        found["xscale"] = posterior.x_axis.transform.name
    found["yscale"] = posterior.y_axis.transform.name
    found["noise_sd"], found["residual_rms"] = facts.noise_sd, facts.residual_rms
    found["outliers"] = result.outliers.size
    if result.chi2_per_dof is not None:
        found["chi2_per_dof"] = result.chi2_per_dof
    for name, weight in facts.weights.items():
        label = f"weight {name}" if data.input_names else name
        found[label], found[f"{label}_sd"] = weight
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


def as_text(table: dict[str, list[Any]], key_count: int) -> str:
    """Of very many curves the first, and before all others those with something wrong."""
    status, keys = table["status"], list(table)[:key_count]
    names = [name for name in list(table)[key_count:] if name not in _HIDDEN]
    ranked = sorted(range(len(status)), key=lambda j: status[j] in ("ok", "unfinished"))
    lines = [[*map(short, keys + names), ""]]
    for j in sorted(ranked[:_MOST_SHOWN]):
        note = " ".join(table[name][j] or "" for name in ("error", "warning") if name in table)
        key = [short(str(table[name][j])) for name in keys]
        lines.append([*key, *(_text(table[name][j]) for name in names), " ".join(note.split())])
    more = len(status) - _MOST_SHOWN
    tail = [f"and {more} more: --json or --save FOLDER gives them all"] * (more > 0)
    return "\n".join(aligned(lines) + tail)


def _text(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def write_csv(path: str | PathLike[str], table: dict[str, list[Any]]) -> None:
    Path(path).write_bytes(as_csv([table, *zip(*table.values(), strict=True)]))


def as_csv(lines: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_csv_cell, line) for line in lines)
    return text.getvalue().encode(errors="backslashreplace")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.fullmatch(value) else value
