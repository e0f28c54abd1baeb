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
from curvewise.cli.folder import TABLE, Folder
from curvewise.cli.outputs import Outputs
from curvewise.exceptions import InputError
from curvewise.io.choosing import place_of
from curvewise.io.selection import roles_of
from curvewise.io.table import Table
from curvewise.many.executors import outcomes
from curvewise.many.fitting import names_of, prepare, troubles
from curvewise.many.job import Curve, Job, Outcome
from curvewise.views import table as tables
from curvewise.views.answers import nulled
from curvewise.views.facts import DataRange, Facts
from curvewise.views.screen import Section, as_text
from curvewise.views.source import keyed_sections

_INTERRUPTED = 130  # the shell's status for Ctrl-C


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
    save, key_indices = outputs.save, [place_of(table, text) for text in by]
    x, y, others = _roles(table, key_indices, **columns)
    keyed = key_indices if len(by) > 1 else key_indices[0]
    job, curves, rows, dropped = prepare(table, x, y, keyed, options | others)
    job.check(max(curves, key=lambda curve: len(curve["y"])))
    keys, folder = list(rows), Folder(save, list(rows), source) if save else None
    for index, curve in enumerate(curves):
        curve["then"] = {"path": folder.paths[index] if folder else None}
    finished = _until_interrupted(replace(job, finish=_keep), curves, n_jobs)
    interrupted = len(finished) < len(keys)
    if folder and interrupted:  # a worker saves each fit at once, but reports a batch at a time
        for index in folder.written() - finished.keys():
            path = folder.paths[index]
            finished[index] = Outcome(_keep(load(path), None) | {"file": path.name})
    lines = [_row(finished.get(index)) for index in range(len(keys))]
    ranges = [line.pop("range", None) for line in lines]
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
        whole: dict[str, Any] = {"n": 0, "x_range": None, "y_range": None}
        if any(ranges):
            whole = DataRange.union(list(filter(None, ranges))).as_object()
        whole |= {"by": names, **counts, "interrupted": interrupted, "unused_columns": unused}
        whole["lines_without_key"] = table.lines[dropped].tolist()
        whole["skipped_lines"] = table.skipped_lines
        whole["curves"] = [
            nulled({"key": key} | line | (span.as_object() if span else {}))
            for key, line, span in zip(keys, lines, ranges, strict=True)
        ]
        print(json.dumps(whole, default=str))
    else:
        heading = list(keyed_sections(table, used, unused))
        heading.append(Section("Curves", ["{fitted} fitted, {failed} failed".format(**counts)]))
        heading += [Section("Saved", [f"in {save}, listed in {TABLE}"])] if save else []
        print(as_text(heading), tables.as_text(found, len(by)), sep="\n\n")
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
    """The indices of x and y, and the other columns or constants as `fit_many` takes them."""
    indices, constants = roles_of(table, x, y, given, keys)
    others = {role: table.names[indices.pop(role)] for role in given if role in indices}
    if "group" in others:
        others["groups"] = others.pop("group")
    *inputs, y_index = indices.values()
    return inputs, y_index, others | constants


def _keep(fit: Fit, path: Path | None) -> tables.Row:
    """Runs in the worker, so that the fit itself need not travel or be kept."""
    if path:
        fit.save(path)
    facts = Facts.of(fit._data, fit._result)
    return tables.figures(facts) | {"range": facts.range} | ({"file": path.name} if path else {})


def _until_interrupted(job: Job, curves: list[Curve], n_jobs: int | None) -> dict[int, Outcome]:
    finished = {}
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(), closing(outcomes(job, curves, n_jobs)) as each:
            warnings.filterwarnings("ignore", module="joblib")  # of the tasks that are cancelled
            for index, outcome in each:
                finished[index] = outcome
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGTERM, before)
    return finished


def _row(outcome: Outcome | None) -> tables.Row:
    if outcome is None:
        return {"status": "unfinished"}
    return tables.row(outcome.value or {}, outcome.error, [text for _, text in outcome.warnings])
