"""Several inputs, from an (n, d) array or a data frame."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from curvewise._types import Array
from curvewise.data.arrays import as_numbers, check_indexes, frame_of, series_of
from curvewise.exceptions import InputError

MOST_INPUTS = 50


def columns_of(x: Any) -> dict[str, Any] | None:
    """Each input by name, or None if x is a single column. Nameless inputs are x1, x2 and so on."""
    if (named := _named(x)) is not None:
        return named if len(named) > 1 else None
    first = x[:1] if isinstance(x, list | tuple) else x
    if series_of(x) is not None or np.ndim(first) != 2 or np.shape(first)[1] < 2:
        return None
    table = as_numbers(x, "x")
    if table.shape[1] > MOST_INPUTS:
        turn = " Each row must be one measurement: transpose it." * (len(table) <= MOST_INPUTS)
        raise InputError(f"x has {table.shape[1]} columns, and the most is {MOST_INPUTS}.{turn}")
    return {f"x{j + 1}": column for j, column in enumerate(table.T)}


def as_table(columns: Mapping[str, Any]) -> Array:
    """Shape (n, d), with NaN where a value is missing."""
    if len(columns) > MOST_INPUTS:
        raise InputError(f"x has {len(columns)} columns, and the most is {MOST_INPUTS}.")
    numbers = {name: as_numbers(column, name) for name, column in columns.items()}
    if (
        len({column.shape for column in numbers.values()}) > 1
        or next(iter(numbers.values())).ndim != 1
    ):
        shapes = ", ".join(f"{name} {column.shape}" for name, column in numbers.items())
        raise InputError(f"The inputs must be columns of equal length, not {shapes}.")
    return np.column_stack(list(numbers.values()))


def as_points(x: Any, names: Sequence[str]) -> Array:
    """Where to evaluate a fit, shape (..., d). A frame or mapping is matched by name."""
    named = _named(x)
    if named is not None and set(names) <= named.keys():
        check_indexes({"x": {name: named[name] for name in names}})
        return np.stack(np.broadcast_arrays(*(as_numbers(named[k], k) for k in names)), axis=-1)
    if named is not None and (isinstance(x, Mapping) or not (_nameless(names) or _nameless(named))):
        missing = ", ".join(name for name in names if name not in named)
        raise InputError(f"x has no column {missing}. The fit's inputs are: {', '.join(names)}.")
    points = as_numbers(x, "x") if named is None else as_table(named)
    if points.shape[-1:] != (len(names),):
        raise InputError(
            f"Each point needs {len(names)} values ({', '.join(names)}), but x has shape "
            f"{points.shape}."
        )
    return points


def place_among(names: Sequence[str], which: str | int) -> int:
    if which in names:
        return names.index(which)
    if isinstance(which, Integral) and 0 <= which < len(names):
        return int(which)
    raise InputError(f"There is no input {which!r}. The fit's inputs are: {', '.join(names)}.")


def _named(x: Any) -> dict[str, Any] | None:
    if isinstance(x, Mapping):
        return {str(name): column for name, column in x.items()}
    if (frame := frame_of(x)) is not None:
        columns = [frame.get_column(name).to_native() for name in frame.columns]
        plain = [f"x{j + 1}" for j in range(len(columns))]
        numbered = not all(isinstance(name, str) for name in frame.columns)
        return dict(zip(plain if numbered else frame.columns, columns, strict=True))
    return None


def _nameless(names: Iterable[str]) -> bool:
    return all(name == f"x{j + 1}" for j, name in enumerate(names))
