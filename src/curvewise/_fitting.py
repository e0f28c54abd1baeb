"""`fit` and `load`: the ways to get a `Fit`."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any, overload

from numpy.typing import ArrayLike

from curvewise._fit import Fit, Places, SurfaceFit
from curvewise._pipeline import gathered, solved
from curvewise._types import Array, Seed
from curvewise.binning.digest import Binned
from curvewise.data.arrays import as_numbers
from curvewise.data.axes import Scale
from curvewise.data.measurements import Measurements, ShapeName
from curvewise.exceptions import ConvergenceWarning, MisfitWarning, ShapeWarning
from curvewise.models.findings import ChainsDisagree, Misfit, SearchUnfinished, ShapeConflict
from curvewise.models.method import Method, Result
from curvewise.models.registry import DEFAULT, as_method
from curvewise.saving.files import read_fit
from curvewise.views.findings import remark

_WARNINGS = {
    ShapeConflict: ShapeWarning,
    ChainsDisagree: ConvergenceWarning,
    SearchUnfinished: ConvergenceWarning,
    Misfit: MisfitWarning,
}


@overload
def fit(x: Places, y: ArrayLike, *, quantile: float | None = None, **options: Any) -> Fit: ...
@overload
def fit(
    x: Places, y: ArrayLike, *, quantile: Sequence[float] | Array, **options: Any
) -> list[Fit]: ...
def fit(  # type: ignore[misc]
    x: Places,
    y: ArrayLike,
    *,
    sigma: ArrayLike | None = None,
    sigma_x: Places | None = None,
    groups: ArrayLike | None = None,
    shape: ShapeName | None = None,
    quantile: float | Sequence[float] | Array | None = None,
    method: Method | str = DEFAULT,
    xscale: Scale = "auto",
    yscale: Scale = "auto",
    rng: Seed = 0,
) -> Fit | list[Fit]:
    """Fits a curve to the measurements y(x). Rows with a missing value are left out, and counted.

    Columns are lists, or NumPy, pandas, Polars, Arrow or Dask ones. x may hold dates or
    durations, or several inputs as an (n, d) array, a frame or a mapping of columns.
    `sigma` and `sigma_x` are quoted standard deviations: one number, or a column.
    `groups` names each point's experiment. `shape` is "increasing", "decreasing" or "positive".
    `quantile` fits that quantile of y instead of its mean. The answer is a `Fit`, or for a list of
    quantiles a list of them, whose curves never cross.
    `method` is a settings object such as `RBF(n_basis=7)`, or a method's name for its defaults.
    `xscale` and `yscale` are "auto", "linear" or "log". `rng` is a seed or a NumPy generator.

    >>> import numpy as np
    >>> x = np.linspace(0, 6, 50)
    >>> y = np.sin(x) + np.random.default_rng(1).normal(0, 0.05, x.size)
    >>> lower, upper = fit(x, y).band(2.0)
    >>> bool(lower < np.sin(2.0) < upper)
    True
    """
    chosen = as_method(method)
    columns: dict[str, Any] = dict(x=x, y=y, sigma=sigma, sigma_x=sigma_x, groups=groups)
    options: dict[str, Any] = {"xscale": xscale, "yscale": yscale, "shape": shape}
    data = gathered(chosen, columns, options, mean=quantile is None)
    probabilities = None if quantile is None else as_numbers(quantile, "quantile")
    results = solved(chosen, data, probabilities, rng)
    data = data.sample() if isinstance(data, Binned) else data
    for found in (found for result in results for found in result.findings):
        if category := _WARNINGS.get(type(found)):
            text = remark(data, found)[1]
            warnings.warn(f"{text[0].upper()}{text[1:]}.", category, stacklevel=2)
    fits = [_as_fit(data, result) for result in results]
    return fits if probabilities is not None and probabilities.ndim else fits[0]


def load(path: str | PathLike[str]) -> Fit:
    """Reads a fit that `Fit.save` wrote."""
    return _as_fit(*read_fit(path))


def _as_fit(data: Measurements, result: Result) -> Fit:
    return (SurfaceFit if data.input_names else Fit)(data, result)
