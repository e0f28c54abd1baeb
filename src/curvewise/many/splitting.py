"""From a table of any kind to the rows of each curve."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Indices
from curvewise.data.arrays import frame_of, is_missing, plain
from curvewise.data.labels import as_labels
from curvewise.exceptions import InputError
from curvewise.io.cells import MARKS, MISSING, first_misfit, is_number, to_numbers
from curvewise.io.dates import past_midnight
from curvewise.io.table import Table

Key = Any
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def column_of(table: Any, name: Any) -> Any:
    if isinstance(table, Table):
        return table[name]
    frame = frame_of(table)
    if frame is None and not isinstance(table, Mapping):
        raise InputError(
            "The table must be a curvewise Table, a pandas, Polars or Arrow frame, or a mapping "
            f"of columns, not {type(table).__name__}."
        )
    names = list(table if frame is None else frame.columns)
    if np.ndim(name):
        raise InputError("Give each column by its name in the table, not by its values.")
    if name not in names:
        listed = ", ".join(map(str, names))
        raise InputError(f"The table has no column {name!r}. Its columns are: {listed}.")
    return table[name] if frame is None else frame.get_column(name).to_native()


def pieces_of(table: Any, name: Any, rows: Iterable[Indices]) -> list[NDArray[Any]]:
    """Each curve's part of a column. A clock that goes back between curves starts no new day."""
    if isinstance(table, Table) and table.kinds[place := table.place(name)] == "time":
        seconds = table.seconds(place)
        return [past_midnight(seconds[own]) for own in rows]
    values = _values(table, name)
    return [values[own] for own in rows]


def _values(table: Any, name: Any) -> NDArray[Any]:
    """A column that is not yet checked, so that a bad cell spoils only its own curve."""
    if not isinstance(table, Table):
        return plain(column_of(table, name))
    place = table.place(name)
    if table.kinds[place] == "date":
        return table[place]
    try:
        return table.numbers(place)
    except InputError:
        if table.kinds[place] != "number" or (cells := _numbers_and_words(table, place)) is None:
            raise
        return cells


def labels_of(table: Any, name: Any) -> NDArray[Any]:
    return table.labels(name) if isinstance(table, Table) else as_labels(column_of(table, name))


def keys_of(table: Any, name: Any) -> list[Key]:
    """Each row's key, in the column's own type."""
    labels = labels_of(table, name)
    if labels.ndim != 1:
        raise InputError(f"{name} must be one column, but has shape {labels.shape}.")
    keys = list(labels) if labels.dtype.kind in "Mm" else labels.tolist()
    return _typed(table, name, keys) if isinstance(table, Table) else keys


def split(columns: Sequence[list[Key]], *, tuples: bool) -> tuple[dict[Key, Indices], Indices]:
    """Each key's rows, in order of first appearance; and the rows that have no key."""
    seen: dict[Key, int] = {}
    keys = zip(*columns, strict=True) if tuples else columns[0]
    try:
        codes = np.array([seen.setdefault(key, len(seen)) for key in keys], np.intp)
    except TypeError as error:
        raise InputError(f"by must name columns of labels: {error}.") from None
    parts = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum())
    rows = {
        key: parts[code]
        for key, code in seen.items()
        if not any(map(_is_blank, key if tuples else [key]))
    }
    return rows, np.flatnonzero(~np.isin(codes, [seen[key] for key in rows]))


def _is_blank(key: Key) -> bool:
    return is_missing(key) or (isinstance(key, str) and not key.strip())


def _typed(table: Table, name: Any, texts: list[Key]) -> list[Key]:
    """A file's keys stay text unless numbers or dates lose nothing: 007 is not 7, nor 1.10 1.1."""
    kind, distinct = table.kinds[table.place(name)], set(texts) - {None}
    convert: Callable[[str], Key]
    if kind == "number" and all(map(_PLAIN_NUMBER.fullmatch, distinct)):
        convert = float if any("." in text for text in distinct) else int
    elif kind == "date" and all(re.fullmatch(r"\d{4}-\d\d-\d\d", text) for text in distinct):
        convert = np.datetime64
    else:
        return texts
    try:
        values = {text: convert(text) for text in distinct}
    except ValueError:
        return texts
    return list(map(values.get, texts)) if len(set(values.values())) == len(values) else texts


def _numbers_and_words(table: Table, place: int) -> NDArray[Any] | None:
    """The column with its words left in. None if the numbers can be read in two ways, or none."""
    cells = table.labels(place)
    numeric = np.array([bool(cell) and is_number(cell) for cell in cells])
    texts = cells[numeric].tolist()
    marks = [table.decimal] if table.decimal else MARKS
    readings = [to_numbers(texts, mark) for mark in marks if first_misfit(texts, mark) is None]
    if not readings or not np.array_equal(readings[0], readings[-1]):
        return None
    cells[~numeric] = [
        None if (cell or "").lower() in MISSING else cell for cell in cells[~numeric]
    ]
    cells[numeric] = readings[0]
    return cells
