"""`curvewise fit --by`."""

import json
import signal
import sys
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from curvewise._fit import Fit
from curvewise._fitting import load
from curvewise.cli.answers import nulled
from curvewise.cli.folder import TABLE, Folder
from curvewise.cli.outputs import Outputs
from curvewise.exceptions import InputError
from curvewise.io.choosing import place_of
from curvewise.io.selection import roles_of
from curvewise.io.table import Table
from curvewise.many.executors import outcomes
from curvewise.many.fitting import names_of, prepare, troubles
from curvewise.many.job import Curve, Job, Outcome
from curvewise.views import facts, summary
from curvewise.views import table as tables

_MOST_SHOWN = 40
_HIDDEN = ("y_min", "y_max", "xscale", "yscale", "outliers", "model", "file", "warning", "error")
_INTERRUPTED = 130


def check_outputs(outputs: Outputs) -> None:
    single = {"--plot": outputs.picture, "--report": outputs.page, "--formula": outputs.language}
    for option, given in single.items():
        if given:
            raise InputError(
                f"{option} is for one curve, so it cannot go with --by. Keep the fits with "
                "--save FOLDER, and ask the ones you want."
            )
    if len(outputs.quantiles) > 1:
        raise InputError("With --by, give one quantile at a time.")


def run(
    table: Table,
    source: Path,
    by: list[str],
    columns: dict[str, Any],
    options: dict[str, Any],
    outputs: Outputs,
    n_jobs: int | None,
) -> None:
    """Exits with 1 if no curve could be fitted, and with 130 if interrupted."""
    save, key_places = outputs.save, [place_of(table, text) for text in by]
    x, y, others = _roles(table, key_places, **columns)
    keyed = key_places if len(by) > 1 else key_places[0]
    job, curves, rows, dropped = prepare(table, x, y, keyed, options | others)
    job.check(max(curves, key=lambda curve: len(curve["y"])))
    keys, folder = list(rows), Folder(save, list(rows), source) if save else None
    for place, curve in enumerate(curves):
        curve["then"] = {"path": folder.paths[place] if folder else None}
    finished = _until_interrupted(replace(job, finish=_keep), curves, n_jobs)
    interrupted = len(finished) < len(keys)
    if folder and interrupted:  # a worker saves each fit at once, but reports a batch at a time
        for place in folder.written() - finished.keys():
            path = folder.paths[place]
            finished[place] = Outcome(_keep(load(path), None) | {"file": path.name})
    lines = [_row(finished.get(place)) for place in range(len(keys))]
    extents = [line.pop("extent", {}) for line in lines]
    names = names_of(table, keyed)
    found = tables.columns(names, keys, lines)
    if save:
        tables.write_csv(save / TABLE, found)
    failures = {keys[j]: o.error for j, o in sorted(finished.items()) if o.error is not None}
    used = {"by": names, "x": job.x_names, "y": [job.y_name]}
    used |= {
        role: [table.names[table.place(v)]] for role, v in others.items() if isinstance(v, str)
    }
    if len(x) == 1 and (clock := table.clock(x[0])) is not None:
        used["time"] = [table.names[clock]]
    unused = [name for name in table.names if not any(name in each for each in used.values())]
    counts = {"fitted": len(finished) - len(failures), "failed": len(failures)}
    if outputs.as_json:
        whole = {"by": names, **counts, "interrupted": interrupted, "unused_columns": unused}
        whole |= {"lines_without_key": table.lines[dropped].tolist()}
        each = [{"key": k, **line, **e} for k, line, e in zip(keys, lines, extents, strict=True)]
        whole |= {"skipped_lines": table.skipped_lines, "curves": list(map(nulled, each))}
        print(json.dumps(_extent(extents) | whole, default=str))
    else:
        print(_heading(table, used, unused, counts, save), _text(found, len(by)), sep="\n\n")
    for line in troubles(failures, len(keys), dropped.size):
        print(line, file=sys.stderr)
    if interrupted:
        print(f"Interrupted after {len(finished)} of {len(keys)} curves.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    if not counts["fitted"]:
        raise InputError("No curve could be fitted.")


def _roles(
    table: Table, keys: list[int], x: list[str], y: str | None, **given: str | None
) -> tuple[list[int], int, dict[str, Any]]:
    """The places of x and y, and the other columns or constants as `fit_many` takes them."""
    places, constants = roles_of(table, x, y, given, keys)
    others = {role: table.names[places.pop(role)] for role in given if role in places}
    *inputs, y_place = places.values()
    return (
        inputs,
        y_place,
        {"groups" if k == "group" else k: v for k, v in others.items()} | constants,
    )


def _keep(fit: Fit, path: Path | None) -> tables.Row:
    """Runs in the worker, so that the fit itself need not travel or be kept."""
    if path:
        fit.save(path)
    found = tables.figures(fit._data, fit._result) | {"extent": facts.extent(fit._data)}
    return found | ({"file": path.name} if path else {})


def _until_interrupted(job: Job, curves: list[Curve], n_jobs: int | None) -> dict[int, Outcome]:
    finished = {}
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(), closing(outcomes(job, curves, n_jobs)) as each:
            warnings.filterwarnings("ignore", module="joblib")  # of the tasks that are cancelled
            for place, outcome in each:
                finished[place] = outcome
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGTERM, before)
    return finished


def _row(outcome: Outcome | None) -> tables.Row:
    if outcome is None:
        return {"status": "unfinished"}
    return tables.row(outcome.value or {}, outcome.error, [text for _, text in outcome.warnings])


def _extent(extents: list[dict[str, Any]]) -> dict[str, Any]:
    """Of all the fitted curves together."""
    known = list(filter(None, extents))
    if not known:
        return {"n": 0, "x_range": None, "y_range": None}
    spans = {name: _span([each[name] for each in known]) for name in ("x_range", "y_range")}
    return known[0] | spans | {"n": sum(each["n"] for each in known)}


def _span(spans: Any) -> list[Any]:
    if isinstance(spans[0][0], list):  # one for each input
        return [_span(each) for each in zip(*spans, strict=True)]
    ends = [end for span in spans for end in span]
    return [pick(ends, key=tables.range_end) for pick in (min, max)]


def _heading(
    table: Table, used: dict[str, Any], unused: list[str], counts: dict[str, int], save: Path | None
) -> str:
    rows = [
        ("File", f"{table.source}: {len(table)} rows of data"),
        ("Columns", "; ".join(f"{role}: {', '.join(names)}" for role, names in used.items())),
        *[("Unused", f"columns: {', '.join(unused)}")] * bool(unused),
        *[("Left out", f"{table.unit} {summary.some(v)}: {k}") for k, v in table.skipped.items()],
        ("Curves", ", ".join(f"{count} {word}" for word, count in counts.items())),
    ]
    return summary.as_text(rows + ([("Saved", f"in {save}, listed in {TABLE}")] if save else []))


def _text(found: dict[str, list[Any]], key_count: int) -> str:
    """Of very many curves the first, and before all others those with something wrong."""
    status = found["status"]
    ranked = sorted(range(len(status)), key=lambda j: status[j] in ("ok", "unfinished"))
    names = [name for j, name in enumerate(found) if j < key_count or name not in _HIDDEN]
    shown = sorted(ranked[:_MOST_SHOWN])
    lines = [list(map(summary.short, names))]
    for j in shown:
        keys = [summary.short(str(found[name][j])) for name in names[:key_count]]
        lines.append(keys + [_cell(found[name][j]) for name in names[key_count:]])
    notes = [[found[k][j] for k in ("error", "warning") if k in found] for j in shown]
    for line, note in zip(lines, [[], *notes], strict=True):
        line.append(" ".join(" ".join(filter(None, note)).split()))
    more = len(status) - len(shown)
    tail = [f"and {more} more: --json or --save FOLDER gives them all"] * bool(more)
    return "\n".join(summary.aligned(lines) + tail)


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
