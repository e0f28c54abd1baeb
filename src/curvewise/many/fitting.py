"""`fit_many`."""

import inspect
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from curvewise._fitting import fit
from curvewise._types import Indices
from curvewise.data.arrays import check_indexes
from curvewise.exceptions import InputError
from curvewise.io.table import Table
from curvewise.many.executors import outcomes
from curvewise.many.fits import Fits
from curvewise.many.job import Curve, Job, Outcome
from curvewise.many.splitting import Key, column_of, keys_of, labels_of, pieces_of, split
from curvewise.models.registry import DEFAULT, as_method

Name = str | int
_MOST_NAMED = 5


def fit_many(
    table: Any,
    *,
    x: Name | Sequence[Name] = "x",
    y: Name = "y",
    by: Name | Sequence[Name],
    n_jobs: int | None = None,
    **options: Any,
) -> Fits:
    """Fits a curve to the rows of each key in the column `by`, as `fit` would to them alone.

    `table` is a `Table`, a pandas, Polars or Arrow frame, or a mapping of columns. With a list of
    columns for `by`, a key is a tuple. The options are those of `fit`, where `sigma`, `sigma_x` and
    `groups` name columns. The work goes to the active Dask client if there is one, and otherwise
    to `n_jobs` processes: one for each core unless given.

    >>> table = {"t": [0, 1, 2, 0, 1, 2], "v": [0, 1.1, 2, 0, 3.1, 6], "cell": list("aaabbb")}
    >>> fits = fit_many(table, x="t", y="v", by="cell", method="line")
    >>> round(float(fits["b"].weights[1]), 6)
    3.0
    """
    job, curves, rows, dropped = prepare(table, x, y, by, options)
    finished = dict(outcomes(job, curves, n_jobs))
    by_key = {key: finished[place] for place, key in enumerate(rows)}
    fits = Fits(names_of(table, by), by_key, rows, dropped)
    for line in troubles(fits.failures, len(rows), dropped.size):
        logging.getLogger("curvewise").warning(line)
    _warn(by_key)
    return fits


def prepare(
    table: Any, x: Any, y: Any, by: Any, options: dict[str, Any]
) -> tuple[Job, list[Curve], dict[Key, Indices], Indices]:
    """The job, each curve's columns, each key's rows, and the rows without a key."""
    inspect.signature(fit).bind(None, None, **options)
    options = {name: value for name, value in options.items() if value is not None or name == "rng"}
    method = as_method(options.pop("method", DEFAULT))
    named = {"y": y} | {
        role: options.pop(role)
        for role in ("sigma", "sigma_x", "groups")
        if role in options
        and (role == "groups" or isinstance(options[role], str) or np.ndim(options[role]))
    }
    if not _listed(x) or not _listed(by):
        raise InputError("x and by must each name at least one column.")
    _check_columns(table, [*_listed(by), *_listed(x), *named.values()])
    x_names, (y_name,) = names_of(table, x), names_of(table, y)
    if len({*x_names, y_name}) <= len(x_names):
        raise InputError("The same column is named twice among x and y.")
    keys = [keys_of(table, name) for name in _listed(by)]
    rows, dropped = split(keys, tuples=isinstance(by, list | tuple))
    if not rows:
        cause = "no row has a key" if dropped.size else "the table is empty"
        raise InputError(f"There are no curves to fit: {cause}.")
    inputs = [pieces_of(table, name, rows.values()) for name in _listed(x)]
    columns: dict[str, Any] = {"x": zip(*inputs, strict=True)}
    if "groups" in named:
        columns["groups"] = map(labels_of(table, named.pop("groups")).__getitem__, rows.values())
    columns |= {role: pieces_of(table, name, rows.values()) for role, name in named.items()}
    curves = [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]
    return Job(x_names, y_name, method, options), curves, rows, dropped


def names_of(table: Any, given: Any) -> tuple[str, ...]:
    if isinstance(table, Table):
        return tuple(table.names[table.place(name)] for name in _listed(given))
    return tuple(map(str, _listed(given)))


def troubles(failures: dict[Key, str], count: int, dropped: int) -> list[str]:
    lines = [f"{dropped} rows have no key, and were left out."] * bool(dropped)
    if failures:
        lines.append(f"{len(failures)} of {count} curves could not be fitted.{_some(failures)}")
    return lines


def _listed(names: Any) -> list[Any]:
    return list(names) if isinstance(names, list | tuple) else [names]


def _check_columns(table: Any, names: list[Any]) -> None:
    """Only in a mapping can the columns fail to line up."""
    if isinstance(table, Table):
        return
    columns = {str(name): column_of(table, name) for name in names}
    lengths = {name: len(c) if np.iterable(c) else 1 for name, c in columns.items()}  # type: ignore[arg-type]
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise InputError(f"The columns have unequal lengths: {listed}.")
    check_indexes(columns)


def _warn(by_key: dict[Key, Outcome]) -> None:
    """One warning of each class, however many curves raised it."""
    classes: dict[type[Warning], dict[Key, str]] = {}
    for key, outcome in by_key.items():
        for category, text in outcome.warnings:
            classes.setdefault(category, {})[key] = text
    for category, texts in classes.items():
        warnings.warn(f"In {len(texts)} of {len(by_key)} curves:{_some(texts)}", category, 3)


def _some(texts: dict[Key, str]) -> str:
    lines = [f"{key!r}: {text}" for key, text in list(texts.items())[:_MOST_NAMED]]
    lines += [f"and {len(texts) - _MOST_NAMED} more"] * (len(texts) > _MOST_NAMED)
    return "".join(f"\n  {line}" for line in lines)
