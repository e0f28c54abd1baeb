"""Checks the user's columns once, so that the numerical code gets clean arrays."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from curvewise._base import Array, Indices, InputError
from curvewise.data.arrays import (
    DATES,
    as_numbers,
    as_x,
    as_x_errors,
    check_indexes,
    kind_of,
    name_of,
    typed,
)
from curvewise.data.axes import Scale, check_scale
from curvewise.data.dates import Kind, date_text
from curvewise.data.inputs import as_table, columns_of
from curvewise.data.labels import as_labels, numbered

Shape = Literal["increasing", "decreasing", "positive"]


@dataclass(frozen=True)
class Measurements:
    """Finite points sorted by x, then by the other columns, so the rows' order cannot matter."""

    x: Array
    y: Array
    rows: Indices  # each point's place in the input, from 0
    dropped: Indices  # input rows left out for a missing value
    x_name: str
    y_name: str
    xscale: Scale
    yscale: Scale
    _: KW_ONLY
    sigma: Array | None = None
    sigma_x: Array | None = None
    groups: Indices | None = None  # places in `group_names`
    group_names: tuple[str, ...] = ()
    shape: Shape | None = None
    dated: bool = False  # x is in days since 1970-01-01 UTC
    elapsed: bool = False  # x was given as durations, and is in seconds
    input_names: tuple[str, ...] = ()  # if there are several inputs; x then has a column for each
    total: int | None = None  # how many points there were, if these are only a sample
    missing: int | None = None  # how many rows were dropped, if `dropped` lists only the first
    _digest: Any = None  # what stands for all of them in the fit

    @classmethod
    def of(
        cls,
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
        shape: Shape | None = None,
        partial: bool = False,
    ) -> Self:
        """A name that is not given is the column's own. `partial` rows are some of many: they are
        sorted by x alone, and need not make a curve by themselves."""
        _check_shape(shape)
        inputs = columns_of(x)
        table = None if inputs is None else as_table(inputs)
        x_name, y_name = _names(None if inputs else x, y, x_name, y_name)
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
        data = cls(
            **kept,
            rows=rows,
            dropped=(~present).nonzero()[0],
            x_name=x_name,
            y_name=y_name,
            xscale="linear" if kind == "date" and xscale == "auto" else xscale,
            yscale=yscale,
            group_names=names,
            shape=shape,
            dated=kind == "date",
            elapsed=kind == "duration",
            input_names=tuple(inputs or ()),
        )
        if data.dated:
            _check_dates(data, given[rows])
        if not partial:
            _check_axes(data)
        return data

    @property
    def count(self) -> int:
        return self.total or self.y.size

    @property
    def x_kind(self) -> Kind:
        return "date" if self.dated else "duration" if self.elapsed else "number"

    def take(self, places: Indices) -> Self:
        """These points alone, in this order."""
        names = ("x", "y", "rows", "sigma", "sigma_x", "groups")
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v[places] for k, v in columns.items() if v is not None})


def check_sigma(sigma: Array, name: str = "sigma", *, or_zero: bool = False) -> None:
    """A NaN in a column is a missing value, and passes."""
    bad = (sigma < 0 if or_zero else sigma <= 0) | np.isinf(sigma)
    if bad.any() or (sigma.ndim == 0 and np.isnan(sigma)):
        where = f" in row {bad.argmax() + 1}" if sigma.ndim else ""
        raise InputError(
            f"{name} is a standard deviation, so it must be {'zero or ' * or_zero}positive and "
            f"finite, but is {sigma.flat[bad.argmax()]:g}{where}."
        )


def _check_several(**options: Any) -> None:
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"{name} needs a single input, and x has several columns.")


def _check_shape(shape: Shape | None) -> None:
    if shape is not None and (not isinstance(shape, str) or shape not in get_args(Shape)):
        raise InputError(f"shape must be 'increasing', 'decreasing' or 'positive', not {shape!r}.")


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
        raise InputError(f"{name} is infinite in row {infinite.argmax() + 1}.")
    return column


def _errors(values: Array, name: str, x: NDArray[Any], x_name: str) -> Array:
    """One number, or a column, as a column."""
    if values.ndim:
        return _finite(_beside(values, name, x, x_name), name)
    check_sigma(values, name, or_zero=name == "sigma_x")
    return np.full(x.size, values)


def _complete(columns: dict[str, Array]) -> NDArray[np.bool_]:
    first, *others = map(np.isnan, columns.values())
    for missing in others:
        first |= missing
    return ~first


def _check_errors(columns: dict[str, Array], present: NDArray[np.bool_]) -> None:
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


def _check_dates(data: Measurements, instants: NDArray[Any]) -> None:
    if data.xscale == "log":
        raise InputError(f"xscale='log' has no meaning for {data.x_name}, which holds dates.")
    merged = (data.x[1:] == data.x[:-1]) & (instants[1:] != instants[:-1])
    if merged.sum() > data.x.size / 10:
        raise InputError(
            f"{data.x_name} has instants less than a microsecond apart, which dates cannot keep "
            "distinct. Subtract the first from each, and fit those durations."
        )


def _check_axes(data: Measurements) -> None:
    if data.x.size == 0:
        cause = "every row has a missing value" if data.dropped.size else "the input is empty"
        raise InputError(f"There are no rows to fit: {cause}.")
    if data.input_names and (data.x == data.x[0]).all():
        raise InputError("Every row has the same inputs: at least one of them must vary.")
    if not data.input_names and data.x[0] == data.x[-1]:
        value = date_text(data.x[0]) if data.dated else f"{data.x[0]:g}"
        raise InputError(
            f"All {data.x_name} are equal ({value}): a curve needs at least two different values."
        )
    for name, column in zip(
        data.input_names or [data.x_name], np.atleast_2d(data.x.T), strict=True
    ):
        check_scale("xscale", data.xscale, column, name)
    check_scale("yscale", data.yscale, data.y, data.y_name)
