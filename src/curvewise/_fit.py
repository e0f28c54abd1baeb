"""`Fit`: a thin front for the layers below."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, is_dataclass, replace
from datetime import date, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np
from numpy.typing import ArrayLike

from curvewise._types import Array, Indices, Seed
from curvewise.data.arrays import as_numbers, as_x, check_indexes
from curvewise.data.dates import as_time
from curvewise.data.inputs import as_points, place_among
from curvewise.data.measurements import Measurements
from curvewise.data.settings import check_count, check_level
from curvewise.exceptions import InputError
from curvewise.formula.formula import Formula
from curvewise.models.method import Coefficients, Experiment, Result
from curvewise.models.splines.knots import Knots
from curvewise.queries import surface
from curvewise.queries.calibration import solve
from curvewise.queries.derivative import derivative
from curvewise.queries.diagnostics import Diagnostics
from curvewise.queries.estimate import Estimate, in_dates, in_durations
from curvewise.queries.integral import integral
from curvewise.queries.peaks import Peak, peaks
from curvewise.queries.pointwise import Query, evaluate, model_axis, prediction_interval
from curvewise.saving.files import check_destination, write_fit
from curvewise.views import findings, screen, summary
from curvewise.views.plot_data import PlotData

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Along the x axis. A data frame is array-like.
Places = ArrayLike | date | timedelta | Sequence[date | timedelta | None] | Mapping[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted curve. Its methods take x of any shape, and answer in that shape."""

    _data: Measurements
    _result: Result

    def __call__(self, x: Places) -> Array:
        """The curve: the posterior mean of the mean of y at x."""
        return self._evaluate(x, lambda u: self._result.posterior.curve(u).mean())

    def sd(self, x: Places) -> Array:
        """The curve's standard error."""
        return self._evaluate(x, lambda u: self._result.posterior.curve(u).sd())

    def band(self, x: Places, level: float = 0.95) -> tuple[Array, Array]:
        """The pointwise credible band, (lower, upper): where the true curve is at each x."""
        check_level(level)
        lower, upper = self._evaluate(x, lambda u: self._result.posterior.band(u, level))
        return lower, upper

    def interval(
        self, x: Places, level: float = 0.95, *, sigma: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """The prediction interval, (lower, upper): where a new measurement will fall; with
        `groups`, a new experiment's.

        `sigma` is its quoted error: one number, or one for each x. Otherwise a typical one there.
        """
        check_level(level)
        check_indexes({"x": x, "sigma": sigma})
        quoted = None if sigma is None else as_numbers(sigma, "sigma")
        lower, upper = prediction_interval(self._result.posterior, self._places(x), quoted, level)
        return lower, upper

    def draws(self, x: Places, n: int, *, rng: Seed = 0) -> Array:
        """n plausible curves, shape (n, len(x)). The same `rng` gives the same curves at any x."""
        check_count("n", n, 0, 10**8)
        posterior, places = self._result.posterior, self._places(x)
        curves = posterior.draws(model_axis(posterior, places), n, np.random.default_rng(rng))
        return curves.reshape(n, *places.shape)

    def derivative(self, x: Places, order: int = 1, *, level: float = 0.95) -> Estimate[Array]:
        """The curve's slope, or its derivative of an `order` up to 4."""
        return derivative(self._result.posterior, self._data.x, self._places(x), order, level)

    def integral(self, a: Places, b: Places, *, level: float = 0.95) -> Estimate[float]:
        """The area under the curve from a to b. Swapping them changes its sign."""
        start, stop = self._end(a, "a"), self._end(b, "b")
        return integral(self._result.posterior, self._data.x, start, stop, level)

    def peaks(self, *, level: float = 0.95) -> list[Peak]:
        """The curve's local maxima in order of position, with the probability that each is real."""
        found = peaks(self._result.posterior, self._data.x, level)
        if not self._data.dated:
            return found
        return [
            replace(p, position=in_dates(p.position), width=in_durations(p.width)) for p in found
        ]

    def solve(
        self, y: float, *, sigma: float | None = None, level: float = 0.95
    ) -> list[Estimate[Any]]:
        """Every x in the data's range that could have given the reading y.

        `sigma` is the reading's standard deviation: the fitted noise unless given, and 0 for an
        exact level, which is the default on a quantile curve. An end that the data cannot bound is
        infinite, or for dates NaT.
        """
        found = solve(self._result.posterior, self._data.x, y, sigma, level)
        return list(map(in_dates, found)) if self._data.dated else found

    def formula(self, tolerance: float = 1.0) -> Formula:
        """The shortest formula found within `tolerance` sds of the curve, in rms over the data."""
        return Formula.of(self._data, self._result.posterior, tolerance)

    def summary(self) -> str:
        """What was fitted and what was found, in plain words."""
        return screen.as_text(summary.sections(self._data, self._result))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the fit above its residuals on a new figure, or the main panel alone on `ax`."""
        from curvewise.views import plot

        return plot.show(ax, PlotData.of(self._data, [self._result]))

    @overload
    def report(self, path: None = None) -> str: ...
    @overload
    def report(self, path: str | PathLike[str]) -> None: ...
    def report(self, path: str | PathLike[str] | None = None) -> str | None:
        """Writes one HTML page that works offline. With no `path`, returns its text."""
        from curvewise.views.report import page

        if path is None:
            return page.render(self._data, [self._result])
        check_destination(Path(path), "report")
        Path(path).write_bytes(page.render(self._data, [self._result]).encode())
        return None

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the fit as JSON, for `load` to read."""
        write_fit(path, self._data, self._result)

    @property
    def diagnostics(self) -> Diagnostics:
        """Whether the chains agreed, and what the fit met in the data."""
        result = self._result
        headed = [(*findings.remark(self._data, each), each) for each in result.findings]
        converged = all(heading != findings.DOUBT for heading, _, _ in headed)
        found = tuple(each for _, text, each in headed if text)
        return Diagnostics(converged, result.r_hat, result.effective_draws, found)

    @property
    def quantile(self) -> float | None:
        """Which quantile of y the curve is; None if it is the mean."""
        return self._result.posterior.quantile

    @property
    def outliers(self) -> Indices:
        """The indices in the input, from 0, of the points that look like outliers."""
        return np.sort(self._data.rows[self._result.outliers])

    @property
    def chi2_per_dof(self) -> float | None:
        """χ² per degree of freedom against `sigma`: near 1 if that explains the scatter."""
        return self._result.chi2_per_dof

    @property
    def groups(self) -> dict[str, Experiment]:
        """Each experiment's systematic error and scatter, by its name."""
        return {experiment.name: experiment for experiment in self._result.experiments}

    @property
    def knots(self) -> Knots:
        """The posterior of the knots' number and places."""
        if self._result.knots is None:
            raise AttributeError(
                "Only FreeKnotSpline and PiecewisePolynomial have knots to report."
            )
        return self._result.knots

    @property
    def settings(self) -> dict[str, float]:
        """The method's numerical settings, as given or as tuned."""
        return dict(self._result.settings)

    @property
    def weights(self) -> Array:
        """The weights' posterior mean, in the user's units."""
        return self._coefficients.weights.copy()

    @property
    def covariance(self) -> Array:
        """The weights' covariance, at the given or estimated noise level."""
        return self._coefficients.covariance.copy()

    @property
    def log_evidence(self) -> float:
        """log p(y | model). Of two models of the same data, the higher is the better supported."""
        return self._coefficients.log_evidence

    @property
    def _coefficients(self) -> Coefficients:
        if self._result.coefficients is None:
            raise AttributeError(
                "This fit averages over many bases, so it has no single set of weights. "
                "Line, Polynomial, Basis and RBF have."
            )
        return self._result.coefficients

    def _evaluate(self, x: Places, query: Query) -> Array:
        return evaluate(self._result.posterior, self._places(x), query)

    def _places(self, x: Places) -> Array:
        return as_x(x, "x", self._data.x_kind)

    def _end(self, x: Any, name: str) -> Any:
        """One date or duration as a number. Anything else is left for the query to check."""
        return x if as_time(x) is None else float(as_x(x, name, self._data.x_kind))

    def _repr_html_(self) -> str:
        from curvewise.views import notebook

        return notebook.fit_html(self._data, self._result)

    def __repr__(self) -> str:
        return f"<Fit of {self._data.count} points: {findings.model(self._result)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"_data": self._data, "_result": _without_caches(self._result)}


class SurfaceFit(Fit):
    """Its methods take points of shape (..., d), or a frame or mapping of the inputs by name."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs' names, in order."""
        return self._data.input_names

    @property
    def importance(self) -> dict[str, float]:
        """Each input's share of what moves the fit, from the largest down."""
        return surface.ranked_importance(self._result.posterior, self._data)

    def draws(self, x: Places, n: int, *, rng: Seed = 0) -> Array:
        check_count("n", n, 0, 10**8)
        seed = np.random.default_rng(rng).integers(1 << 62)
        return self._evaluate(
            x, lambda u: self._result.posterior.draws(u, n, np.random.default_rng(seed))
        )

    def derivative(
        self, x: Places, order: int = 1, *, along: str | int | None = None, level: float = 0.95
    ) -> Estimate[Array]:
        """The first or second partial derivative `along` an input: its name, or its place from 0.
        Without `along`, all of them, on a last axis."""
        points = self._places(x)
        if along is not None:
            place = place_among(self.inputs, along)
            return surface.partial_derivative(self._result.posterior, points, place, order, level)
        each = [
            self.derivative(points, order, along=j, level=level) for j in range(len(self.inputs))
        ]
        return Estimate(*np.stack([astuple(estimate) for estimate in each], axis=-1))

    def integral(self, *_: Any, **__: Any) -> NoReturn:
        raise self._needs_one_input("An integral")

    def peaks(self, **_: Any) -> NoReturn:
        raise self._needs_one_input("A list of peaks")

    def solve(self, *_: Any, **__: Any) -> NoReturn:
        raise self._needs_one_input("Solving for x")

    def _places(self, x: Places) -> Array:
        return as_points(x, self.inputs)

    def _needs_one_input(self, what: str) -> InputError:
        return InputError(f"{what} needs a fit of one input, and this has {len(self.inputs)}.")


def _without_caches(value: Any) -> Any:
    """Records made afresh from their fields. The arrays are shared, not copied."""
    if type(value) is tuple:
        return tuple(map(_without_caches, value))
    if not (type(value).__module__.startswith("curvewise.") and is_dataclass(type(value))):
        return value
    given = (field.name for field in fields(value) if field.init)
    return replace(value, **{name: _without_caches(getattr(value, name)) for name in given})
