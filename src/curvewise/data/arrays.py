"""Lists, NumPy arrays and the columns of data frames, as plain arrays."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Array
from curvewise.data.dates import Kind, as_time, counted
from curvewise.exceptions import InputError

_NUMBERS, DATES = "real numbers", "real numbers or dates (such as 2024-03-01)"
_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow", "narwhals")
_KINDS: dict[str, Kind] = {"M": "date", "m": "duration"}


def as_numbers(values: Any, name: str) -> Array:
    """`values` as float64, with NaN where they are missing."""
    return _on_axis(values, name, "number")


def as_x(values: Any, name: str, kind: Kind) -> Array:
    """Places on an x axis of this kind. Plain numbers are taken to be in its units already."""
    return _on_axis(unwrapped(values)[1], name, kind)


def unwrapped(x: Any) -> tuple[str | None, Any]:
    """The name and the column in a mapping of one. Anything else is as it was, with no name."""
    if isinstance(x, Mapping) and len(x) == 1:
        [(name, column)] = x.items()
        return str(name), column
    return None, x


def _on_axis(values: Any, name: str, kind: Kind) -> Array:
    array = typed(values, name, DATES if kind == "date" else _NUMBERS)
    if (given := kind_of(array)) == "number":
        return array
    if given != kind:
        wanted = _NUMBERS if kind == "number" else f"{kind}s, as the fit's x does"
        raise InputError(f"{name} must hold {wanted}, not {given}s.")
    return _counted(array, name, kind)


def as_x_errors(values: Any, name: str, kind: Kind) -> Array:
    """Distances along an x axis of this kind: numbers, or durations if it is one of time."""
    array = typed(values, name)
    if kind == "number" or kind_of(array) == "number":
        return as_numbers(array, name)
    if kind_of(array) == "date":
        raise InputError(f"{name} must hold durations, not dates.")
    return _counted(array, name, kind)


def kind_of(array: NDArray[Any]) -> Kind:
    return _KINDS.get(array.dtype.kind, "number")


def typed(values: Any, name: str, wanted: str = _NUMBERS) -> NDArray[Any]:
    """`values` as float64, datetime64 or timedelta64, with NaN or NaT where they are missing."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        array = plain(values)
        if array.dtype.kind in "cV":
            raise TypeError(f"its type is {array.dtype}")
        if array.dtype.kind in "OUT":
            return _from_objects(array.astype(object, copy=False))
        return array if array.dtype.kind in _KINDS else array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold {wanted}, not text or objects: {error}.") from None


def plain(values: Any) -> NDArray[Any]:
    """`values` in NumPy, where a missing one is NaN, NaT or an object that `is_missing`."""
    if (series := series_of(values)) is not None:
        return series.to_numpy()
    array = np.asarray(values)
    if array.dtype.kind in _KINDS and array.ndim == 1 and isinstance(values, list | tuple):
        return np.fromiter(values, object)  # NumPy would make times of any numbers among them
    if not np.ma.is_masked(values):
        return array
    kind, blanks = array.dtype.kind, {"f": "NaN", "M": "NaT", "m": "NaT"}
    blank: Any = np.array(blanks[kind], array.dtype) if kind in blanks else None
    return np.where(np.ma.getmaskarray(values), blank, array)


def series_of(values: Any) -> Any:
    """A frame library's column, or its frame of one column, as a Narwhals series. Else None."""
    library = _library(values)
    if library is None:
        return None
    import narwhals

    if library == "pandas" and isinstance(values, sys.modules[library].Index):
        values = values.to_series()
    if library == "pyarrow" and isinstance(values, sys.modules[library].Array):
        values = sys.modules[library].chunked_array([values])
    found = narwhals.from_native(values, allow_series=True, pass_through=True)
    if isinstance(found, narwhals.DataFrame) and len(found.columns) == 1:
        found = found.get_column(found.columns[0])
    if not isinstance(found, narwhals.Series):
        return None
    if library == "pyarrow" and found.dtype == narwhals.Categorical:  # NumPy would fill its nulls
        native = found.to_native()
        return narwhals.from_native(native.cast(native.type.value_type), series_only=True)
    return found


def frame_of(values: Any) -> Any:
    """A frame library's table, as a Narwhals frame. Else None."""
    if _library(values) is None:
        return None
    import narwhals

    try:
        found = narwhals.from_native(values, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise InputError("Two of x's columns have the same name.") from None
    return found if isinstance(found, narwhals.DataFrame) else None


def name_of(values: Any) -> str | None:
    """The name that a column carries, if it is text."""
    names = [getattr(values, "name", None)]
    if _library(values):
        columns = getattr(values, "column_names", getattr(values, "columns", ()))
        names = [*columns, *names, getattr(values, "_name", None)]  # the last is Arrow's
    return next((name for name in names if isinstance(name, str) and name.strip()), None)


def is_missing(value: Any) -> bool:
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # pandas.NA is neither equal to itself nor unequal
        return True


def check_indexes(columns: Mapping[str, Any]) -> None:
    """Rows are paired by position, which pandas users would not expect if their labels differ."""
    each: dict[str, Any] = {}
    for name, values in columns.items():
        inner = values.items() if isinstance(values, Mapping) else ()
        each |= {f"{name}[{key!r}]": column for key, column in inner} or {name: values}
    indexes = [
        (name, values.index)
        for name, values in each.items()
        if _library(values) == "pandas" and hasattr(values, "index")
    ]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise InputError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so their rows may not "
                "belong together. Align them, or pass .to_numpy() to pair them by position."
            )


def _library(values: Any) -> str | None:
    if type(values) in (np.ndarray, list, float):
        return None
    packages = (kind.__module__.partition(".")[0] for kind in type(values).__mro__)
    return next((package for package in packages if package in _FRAME_LIBRARIES), None)


def _from_objects(cells: NDArray[Any]) -> NDArray[Any]:
    present = ~np.vectorize(is_missing, otypes=[bool])(cells)
    try:
        values = np.array([_number(cell) for cell in cells[present]], np.float64)
    except (TypeError, ValueError):
        times = [as_time(cell) for cell in cells[present]]
        if len(set(map(type, times))) > 1:
            odd = next(
                c
                for c, t in zip(cells[present], times, strict=True)
                if type(t) is not type(times[0])
            )
            raise TypeError(f"{odd!r} is not of a kind with {cells[present][0]!r}") from None
        if times[0] is None:
            raise
        values = np.array(times)
    array = np.full(cells.shape, None, values.dtype)
    array[present] = values
    return array


def _number(cell: Any) -> float:
    """Unlike `float`, this takes none of NumPy's dates for a number."""
    if isinstance(cell, np.datetime64 | np.timedelta64 | np.complexfloating):
        raise TypeError(f"it holds {cell!r}")
    return float(cell)


def _counted(times: NDArray[Any], name: str, kind: Kind) -> Array:
    try:
        return counted(times, "D" if kind == "date" else "s")
    except ValueError as error:
        raise InputError(f"{name} cannot be used: {error}.") from None
