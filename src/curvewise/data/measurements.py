"""The points that a method fits, and what the user knows about them."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from curvewise._types import Array, Indices
from curvewise.data.axes import LINEAR, LOG, Scale, Transform
from curvewise.data.dates import Kind
from curvewise.data.validation import checked
from curvewise.exceptions import InputError

ShapeName = Literal["increasing", "decreasing", "positive"]
SLOPES: dict[str | None, float] = {"increasing": 1.0, "decreasing": -1.0}  # their signs
LEAST = 1e-300  # stands for zero in a curve that must be positive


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
    shape: ShapeName | None = None
    dated: bool = False  # x is in days since 1970-01-01 UTC
    elapsed: bool = False  # x was given as durations, and is in seconds
    input_names: tuple[str, ...] = ()  # if there are several inputs; x then has a column for each
    total: int | None = None  # how many points there were, if these are only a sample
    missing: int | None = None  # how many rows were dropped, if `dropped` lists only the first
    lines: Indices | None = None  # each point's place in its file, if it came from one
    line_unit: str | None = None  # what those count: lines or rows
    screened: bool = False  # any outliers have been taken out, so every point counts in the mean
    batched: bool = False  # the points at each x are a batch, with an error of its own

    @classmethod
    def of(cls, x: Any, y: Any, *, shape: ShapeName | None = None, **options: Any) -> Self:
        """From the user's columns. The options are those of `validation.checked`."""
        _check_shape(shape)
        return cls(**checked(x, y, shape=shape, **options))

    @property
    def count(self) -> int:
        return self.total or self.y.size

    @property
    def x_label(self) -> str:
        return self.x_name + (" (UTC)" if self.dated else " (s)" if self.elapsed else "")

    @property
    def x_kind(self) -> Kind:
        return "date" if self.dated else "duration" if self.elapsed else "number"

    def named(self, points: Indices) -> tuple[str, Indices]:
        """How a user would find these points: what is counted, and their numbers from 1."""
        if self.lines is None:
            return "data row", self.rows[points] + 1
        return str(self.line_unit), self.lines[points]

    def take(self, places: Indices) -> Self:
        """These points alone, in this order."""
        names = ("x", "y", "rows", "lines", "sigma", "sigma_x", "groups")
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v[places] for k, v in columns.items() if v is not None})

    def with_ties_shuffled(self) -> Self:
        """Points at one x are in order of y, which would hide their scatter from differences."""
        if not (np.diff(self.x) == 0).any():
            return self
        order = np.random.default_rng(0).permutation(self.x.size)
        return self.take(order[self.x[order].argsort(kind="stable")])

    def on_axes(self, x: Transform, y: Transform) -> Self:
        """With both scales settled, so that no method chooses others. An asinh axis, which cannot
        be asked for, is left to be found again."""
        names: dict[Transform, Scale] = {LINEAR: "linear", LOG: "log"}
        return replace(self, xscale=names.get(x, "auto"), yscale=names[y])


def _check_shape(shape: ShapeName | None) -> None:
    if shape is not None and (not isinstance(shape, str) or shape not in get_args(ShapeName)):
        raise InputError(f"shape must be 'increasing', 'decreasing' or 'positive', not {shape!r}.")
