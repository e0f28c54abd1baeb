"""Checks the user's columns once, so that the numerical code gets clean arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array, Flags, Indices
from curvewise.data.arrays import (
    DATES,
    as_numbers,
    as_x,
    as_x_errors,
    check_indexes,
    kind_of,
    name_of,
    typed,
    unwrapped,
)
from curvewise.data.axes import Scale, check_scale
from curvewise.data.dates import date_text
from curvewise.data.inputs import as_table, columns_of
from curvewise.data.labels import as_labels, numbered
from curvewise.exceptions import InputError, RowError


def checked(
    x: Any,
    y: Any,
    *,
    x_name: str | None = None,
    y_name: str | None = None,
    xscale: Scale = "auto",
    yscale: Scale = "auto",
    sigma: Any = None,
    sigma_x: Any = None,
    groups: Any = None,
    shape: str | None = None,
    lines: Indices | None = None,
    line_unit: str | None = None,
    partial: bool = False,
) -> dict[str, Any]:
    """The fields of `Measurements`.

    A name that is not given is the column's own. `partial` rows are some of many: they are sorted
    by x alone, and need not make a curve by themselves.
    """
    key, x = unwrapped(x)
    inputs = columns_of(x)
    table = None if inputs is None else as_table(inputs)
    x_name, y_name = _names(None if inputs else x, y, x_name or key, y_name)
    given = _column(typed(x, x_name, DATES), x_name) if table is None else table[:, 0]
    kind = kind_of(given)
    if inputs is None or table is None:
        columns = {"x": _finite(as_x(given, x_name, kind), x_name)}
    else:
        _check_several(sigma_x=sigma_x, shape=shape)
        columns = {f"x{j}": _finite(table[:, j], name) for j, name in enumerate(inputs)}
    columns["y"] = _finite(_beside(as_numbers(y, y_name), y_name, given, x_name), y_name)
    if sigma is not None:
        columns["sigma"] = _errors(as_numbers(sigma, "sigma"), "sigma", given, x_name)
    if sigma_x is not None:
        distances = as_x_errors(sigma_x, "sigma_x", kind)
        columns["sigma_x"] = _errors(distances, "sigma_x", given, x_name)
    present = _complete(columns)
    names: tuple[str, ...] = ()
    if groups is not None:
        labels = _beside(as_labels(groups), "groups", given, x_name)
        places, names = numbered(labels, present)
        columns["groups"], present = places, places >= 0  # type: ignore[assignment]
    check_indexes({"x": x, "y": y, "sigma": sigma, "sigma_x": sigma_x, "groups": groups})
    _check_errors(columns, present)
    rows = _sorted_rows(list(columns.values())[: 1 if partial else None], present.nonzero()[0])
    kept: dict[str, Any] = {name: column[rows] for name, column in columns.items()}
    if inputs:
        kept["x"] = np.column_stack([kept.pop(f"x{j}") for j in range(len(inputs))])
    if sigma_x is not None and not kept["sigma_x"].any():
        del kept["sigma_x"]
    if kind == "date":
        _check_dates(kept["x"], given[rows], x_name, xscale)
        xscale = "linear" if xscale == "auto" else xscale
    if not partial:
        _check_spread(kept["x"], x_name, dated=kind == "date", empty=not present.size)
        for name, column in zip(inputs or [x_name], np.atleast_2d(kept["x"].T), strict=True):
            check_scale("xscale", xscale, column, name)
        check_scale("yscale", yscale, kept["y"], y_name)
    return kept | {
        "rows": rows,
        "lines": None if lines is None else lines[rows],
        "line_unit": line_unit,
        "dropped": (~present).nonzero()[0],
        "x_name": x_name,
        "y_name": y_name,
        "xscale": xscale,
        "yscale": yscale,
        "group_names": names,
        "shape": shape,
        "dated": kind == "date",
        "elapsed": kind == "duration",
        "input_names": tuple(inputs or ()),
    }


def check_sigma(sigma: Array, name: str = "sigma", *, or_zero: bool = False) -> None:
    """A NaN in a column is a missing value, and passes."""
    bad = (sigma < 0 if or_zero else sigma <= 0) | np.isinf(sigma)
    if bad.any() or (sigma.ndim == 0 and np.isnan(sigma)):
        problem = (
            f"{name} is a standard deviation, so it must be {'zero or ' * or_zero}positive and "
            f"finite, but is {sigma.flat[bad.argmax()]:g}"
        )
        raise RowError(problem, int(bad.argmax())) if sigma.ndim else InputError(f"{problem}.")


def no_rows(*, empty: bool) -> InputError:
    """`empty` says that there were none, even before any were left out."""
    cause = "the input is empty" if empty else "every row has a missing value"
    return InputError(f"There are no rows to fit: {cause}.")


def _check_several(**options: Any) -> None:
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"{name} needs a single input, and x has several columns.")


def _names(x: Any, y: Any, x_name: str | None, y_name: str | None) -> tuple[str, str]:
    """A y worked out from x inherits its name in pandas and Polars, and must not keep it."""
    first, second = x_name or name_of(x) or "x", y_name or name_of(y) or "y"
    if first == second and not y_name:
        return "x" if first == "y" else first, "y"
    return first, second


def _column(values: NDArray[Any], name: str) -> NDArray[Any]:
    column = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if column.ndim != 1:
        raise InputError(f"{name} must be one column, but has shape {column.shape}.")
    return column


def _beside(values: NDArray[Any], name: str, x: NDArray[Any], x_name: str) -> NDArray[Any]:
    """`values` as a column as long as x."""
    column = _column(values, name)
    if column.size != x.size:
        raise InputError(f"{x_name} and {name} have unequal lengths: {x.size} and {column.size}.")
    return column


def _finite(column: Array, name: str) -> Array:
    infinite = np.isinf(column)
    if infinite.any():
        raise RowError(f"{name} is infinite", int(infinite.argmax()))
    return column


def _errors(values: Array, name: str, x: NDArray[Any], x_name: str) -> Array:
    """One number, or a column, as a column."""
    if values.ndim:
        return _finite(_beside(values, name, x, x_name), name)
    check_sigma(values, name, or_zero=name == "sigma_x")
    return np.full(x.size, values)


def _complete(columns: dict[str, Array]) -> Flags:
    first, *others = map(np.isnan, columns.values())
    for missing in others:
        first |= missing
    return ~first


def _check_errors(columns: dict[str, Array], present: Flags) -> None:
    """A row that is left out may hold any error: instruments often write 0 there."""
    for name in ("sigma", "sigma_x"):
        if name in columns:
            check_sigma(np.where(present, columns[name], np.nan), name, or_zero=name == "sigma_x")


def _sorted_rows(columns: list[Array], rows: Indices) -> Indices:
    """`rows` in order of the first column, then the others, which are needed only for ties."""
    x = columns[0] if rows.size == columns[0].size else columns[0][rows]
    if (x[1:] < x[:-1]).any():
        order = x.argsort()
        rows, x = order if rows.size == columns[0].size else rows[order], x[order]
    if len(columns) == 1 or not (x[1:] == x[:-1]).any():
        return rows
    return rows[np.lexsort([*(column[rows] for column in columns[:0:-1]), x])]


def _check_dates(days: Array, instants: NDArray[Any], name: str, scale: Scale) -> None:
    if scale == "log":
        raise InputError(f"xscale='log' has no meaning for {name}, which holds dates.")
    merged = (days[1:] == days[:-1]) & (instants[1:] != instants[:-1])
    if merged.sum() > days.size / 10:
        raise InputError(
            f"{name} has instants less than a microsecond apart, which dates cannot keep "
            "distinct. Subtract the first from each, and fit those durations."
        )


def _check_spread(x: Array, name: str, *, dated: bool, empty: bool) -> None:
    """`x` is sorted."""
    if x.size == 0:
        raise no_rows(empty=empty)
    if x.ndim > 1 and (x == x[0]).all():
        raise InputError("Every row has the same inputs: at least one of them must vary.")
    if x.ndim == 1 and x[0] == x[-1]:
        value = date_text(x[0]) if dated else f"{x[0]:g}"
        raise InputError(
            f"All {name} are equal ({value}): a curve needs at least two different values."
        )
