"""Checks the user's x and y once, so that the numerical code gets clean arrays."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from curvewise._base import Array, Indices, InputError
from curvewise.data.axes import Scale, check_scale

Shape = Literal["increasing", "decreasing", "positive"]


@dataclass(frozen=True)
class Measurements:
    """Finite points sorted by x, then by y, so that the order of the rows cannot matter."""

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

    @classmethod
    def of(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        *,
        x_name: str = "x",
        y_name: str = "y",
        xscale: Scale = "auto",
        yscale: Scale = "auto",
        sigma: ArrayLike | None = None,
        sigma_x: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        shape: Shape | None = None,
    ) -> Self:
        xs, ys = _column(x, x_name), _column(y, y_name)
        if xs.size != ys.size:
            raise InputError(
                f"{x_name} and {y_name} have unequal lengths: {xs.size} and {ys.size}."
            )
        missing = np.isnan(xs) | np.isnan(ys)
        dropped = missing.nonzero()[0]
        rows = _sorted_rows(xs, ys, (~missing).nonzero()[0])
        xs, ys = xs[rows], ys[rows]
        if xs.size == 0:
            cause = "every row has a missing value" if dropped.size else "the input is empty"
            raise InputError(f"There are no rows to fit: {cause}.")
        if xs[0] == xs[-1]:
            raise InputError(
                f"All {x_name} are equal ({xs[0]:g}): a curve needs at least two different values."
            )
        check_scale("xscale", xscale, xs, x_name)
        check_scale("yscale", yscale, ys, y_name)
        errors = [
            None if given is None else np.broadcast_to(as_numbers(given, name), missing.shape)[rows]
            for name, given in (("sigma", sigma), ("sigma_x", sigma_x))
        ]
        data = cls(
            xs,
            ys,
            rows,
            dropped,
            x_name,
            y_name,
            xscale,
            yscale,
            sigma=errors[0],
            sigma_x=errors[1],
        )
        if groups is not None:
            names, places = np.unique(np.asarray(groups)[rows].astype(str), return_inverse=True)
            data = replace(data, groups=places, group_names=tuple(names.tolist()))
        return replace(data, shape=shape)

    def take(self, places: Indices) -> Self:
        """These points alone, in this order."""
        names = ("x", "y", "rows", "sigma", "sigma_x", "groups")
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v[places] for k, v in columns.items() if v is not None})


def as_numbers(values: ArrayLike, name: str) -> Array:
    """`values` as float64, with NaN where they are masked."""
    try:
        array = np.asanyarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers, not text or objects: {error}.") from None


def _column(values: ArrayLike, name: str) -> Array:
    column = as_numbers(values, name)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise InputError(f"{name} must be one column of numbers, but has shape {column.shape}.")
    infinite = np.isinf(column)
    if infinite.any():
        raise InputError(f"{name} is infinite in row {infinite.argmax() + 1}.")
    return column


def _sorted_rows(x: Array, y: Array, rows: Indices) -> Indices:
    """`rows` in order of x, then y. The slower two-key sort is needed only for ties."""
    rows = rows[x[rows].argsort()]
    x = x[rows]
    return rows[np.lexsort((y[rows], x))] if (x[1:] == x[:-1]).any() else rows
