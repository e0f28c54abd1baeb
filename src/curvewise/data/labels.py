"""The labels that say which experiment each point came from."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curvewise._types import Flags, Indices
from curvewise.data.arrays import is_missing, plain, series_of
from curvewise.exceptions import InputError

MOST_GROUPS = 500


def as_labels(values: Any) -> NDArray[Any]:
    """An array in which each label keeps its own type, so that a NaN among text stays missing."""
    if (series := series_of(values)) is not None:
        values = series.to_list()
    if isinstance(values, list | tuple):
        return np.fromiter(values, object, len(values))
    return plain(values)


def numbered(labels: NDArray[Any], wanted: Flags) -> tuple[Indices, tuple[str, ...]]:
    """Each label's place among the names, and those names in order.

    The place is −1 where a label is missing or blank, or is not `wanted`.
    """
    if labels.dtype.kind == "O":
        distinct, codes = _distinct_objects(labels[wanted])
    else:
        distinct, codes = np.unique(labels[wanted], return_inverse=True)
    if len(distinct) > 10 * MOST_GROUPS:  # before any work on each
        raise _too_many(len(distinct))
    texts = [_text(label) for label in distinct]
    names = sorted(set(texts) - {""}, key=_reading_order)
    check_group_count(len(names))
    place = {name: j for j, name in enumerate(names)}
    places = np.full(labels.size, -1, np.intp)
    places[wanted] = np.array([place.get(text, -1) for text in texts], np.intp)[codes]
    return places, tuple(names)


def check_group_count(count: int) -> None:
    if count > MOST_GROUPS:
        raise _too_many(count)


def _distinct_objects(labels: NDArray[Any]) -> tuple[Any, Indices]:
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(None if is_missing(v) else v, len(seen)) for v in labels]
    except (TypeError, ValueError) as error:
        raise InputError(f"groups must be one column of labels: {error}.") from None
    return list(seen), np.array(codes, np.intp)


def _text(label: Any) -> str:
    """A whole number has one name, whether or not a missing value made its column float."""
    if is_missing(label):
        return ""
    if isinstance(label, float | np.floating) and label.is_integer():
        return str(int(label))
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    return text.strip()


def _reading_order(name: str) -> tuple[str, str]:
    """Puts "run 2" before "run 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name


def _too_many(count: int) -> InputError:
    return InputError(
        f"groups has {count:,} different labels, and at most {MOST_GROUPS} are allowed. "
        "It should name each point's experiment, not the point."
    )
