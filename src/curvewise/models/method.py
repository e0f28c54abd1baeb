"""What a method is, and what it hands back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import ClassVar, Literal, Self

import numpy as np

from curvewise._types import Array, Indices, Seed
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.findings import Finding, TypicalDraw
from curvewise.models.splines.knots import Knots
from curvewise.posterior.interface import Posterior
from curvewise.posterior.sampled import SampledPosterior

_MOST_QUANTILES, _MOST_POINTS = 99, 1_000_000  # in one call; and that a quantile is fitted to


@dataclass(frozen=True)
class Coefficients:
    """The weights of a single basis, in the user's units."""

    weights: Array
    covariance: Array
    log_evidence: float
    names: dict[str, int]  # the weights worth printing, and their places


@dataclass(frozen=True)
class Experiment:
    """One experiment's systematic error, and the scatter of its points."""

    name: str
    n: int
    kind: Literal["offset", "scale"]
    error: float  # added to the curve; or for a scale, the factor less 1, so 0.03 reads 3% high
    sd: float  # of that error
    scatter: float  # its points' usual sd: in y's units, or that of log y on a log axis
    _: KW_ONLY
    drift: float = 0.0  # how much the error rises from the experiment's least x to its greatest
    drift_sd: float = 0.0

    @property
    def disagreement(self) -> float:
        """Its error or its drift, whichever is more sds from zero."""
        pairs = ((self.error, self.sd), (self.drift, self.drift_sd))
        return max((abs(value) / sd for value, sd in pairs if sd), default=0.0)


@dataclass(frozen=True)
class Result:
    posterior: Posterior
    model: str | TypicalDraw  # the name of a fixed form, or what the default found
    settings: dict[str, float] = field(default_factory=dict)  # as given or as tuned
    coefficients: Coefficients | None = None
    findings: tuple[Finding, ...] = ()
    outliers: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # among sorted points
    _: KW_ONLY
    experiments: tuple[Experiment, ...] = ()  # in the order of the data's group names
    knots: Knots | None = None
    chi2_per_dof: float | None = None  # against the quoted errors, less the systematic ones
    r_hat: float | None = None  # these two are None unless the posterior was sampled
    effective_draws: float | None = None
    was_cut_short: bool = False  # the search used all the work that it was allowed

    def noting(self, finding: Finding) -> Self:
        return replace(self, findings=(*self.findings, finding))


@dataclass(frozen=True)
class Pilot:
    """The default's ordinary fit, from which a quantile's learns the axes and the noise."""

    result: Result
    posterior: SampledPosterior
    residuals: Array  # on the model's axis, and enlarged by as much as fitting has shrunk them


class Method(ABC):
    """A frozen set of settings that can fit measurements."""

    most_unbinned: ClassVar[float] = math.inf  # more points are fitted through their bins' means
    chooses_axes: ClassVar[bool] = False  # if not, "auto" is linear
    reads_noise: ClassVar[bool] = False  # if so, the pipeline checks its fit and may make another

    @abstractmethod
    def solve(self, data: Measurements, rng: Seed) -> Result: ...

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        """For several inputs."""
        raise InputError(
            f"{type(self).__name__} needs a single input. For several, use the default method, "
            "rbf or line."
        )

    def solve_quantile(
        self, data: Measurements, quantile: float, scales: Array, pilot: Pilot, rng: Seed
    ) -> Result:
        """Under the asymmetric Laplace likelihood, with a scale for each point in the units of y
        or log y."""
        raise NotImplementedError

    def limited(self, share: float, *, roughly: bool = False) -> "Method":
        """The same with a share of the work allowed, so that several fits stay within one bound.
        `roughly`, it may also stop before its error bars are steady."""
        return self

    def warm_cache(self) -> None:  # noqa: B027
        """Has any compiled code put on disk, so that many processes need not each compile it."""


def check_quantiles(quantiles: Sequence[float], method: Method, data: Measurements) -> None:
    if data.input_names:
        raise InputError("quantile needs a single input, and x has several columns.")
    if data.count > _MOST_POINTS or data.total:
        raise InputError(f"A quantile takes at most {_MOST_POINTS:,} points. Fit a sample of them.")
    if not 0 < len(quantiles) <= _MOST_QUANTILES:
        raise InputError(f"Give from 1 to {_MOST_QUANTILES} quantiles, not {len(quantiles)}.")
    for quantile in quantiles:
        if not isinstance(quantile, Real) or not 0 < quantile < 1:
            raise InputError(f"A quantile is between 0 and 1, such as 0.9, not {quantile!r}.")
        if min(quantile, 1 - quantile) * data.x.size < 0.5 - 1e-9:
            raise InputError(
                f"{data.x.size} points cannot show the {quantile:g} quantile: that takes at least "
                f"{0.5 / min(quantile, 1 - quantile):.0f}."
            )
    if len(set(quantiles)) < len(quantiles):
        raise InputError("The same quantile is given twice.")
    if type(method).solve_quantile is Method.solve_quantile:
        raise InputError("Only the methods adaptive and piecewise-polynomial can fit a quantile.")
    if data.groups is not None or data.sigma_x is not None:
        raise InputError(
            "A quantile describes the scatter of y as it was measured, so it cannot be combined "
            "with groups or sigma_x."
        )
