"""A scikit-learn estimator. It needs the extra: pip install 'curvewise[sklearn]'."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "curvewise.sklearn needs scikit-learn 1.6 or later. Install the extra curvewise[sklearn], "
        "or run: pip install --upgrade scikit-learn"
    ) from error

from curvewise._fitting import fit
from curvewise._types import Array
from curvewise.data.axes import Scale
from curvewise.data.measurements import ShapeName
from curvewise.models.method import Method
from curvewise.models.registry import DEFAULT


class CurveRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """`curvewise.fit` as a regressor. The settings are that function's, and `fit_` is its `Fit`.

    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> CurveRegressor("line").fit(X, 3 * X[:, 0] + 1).predict([[2.0]]).round(6)
    array([7.])
    """

    def __init__(
        self,
        method: Method | str = DEFAULT,
        *,
        shape: ShapeName | None = None,
        quantile: float | None = None,
        xscale: Scale = "auto",
        yscale: Scale = "auto",
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.shape = shape
        self.quantile = quantile
        self.xscale = xscale
        self.yscale = yscale
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Self:
        """`sigma` is each y's quoted standard deviation."""
        table, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        names = getattr(self, "feature_names_in_", ())
        seed = self.random_state
        inputs: Any = dict(zip(names, table.T, strict=True)) if len(names) > 1 else table
        self.fit_ = fit(
            inputs,
            target,
            sigma=sigma,
            shape=self.shape,
            quantile=self.quantile,
            method=self.method,
            xscale=self.xscale,
            yscale=self.yscale,
            rng=seed if isinstance(seed, int) else check_random_state(seed).randint(1 << 31),
        )
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The curve; with `return_std`, also the sd of a new measurement, noise included, as in
        scikit-learn's `BayesianRidge`. `fit_.sd` gives the curve's own."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        points = table[:, 0] if table.shape[1] == 1 else table
        if not return_std:
            return self.fit_(points)
        lower, upper = self.fit_.interval(points)
        return self.fit_(points), (upper - lower) / (2 * 1.96)
