"""What a method is, and what it hands back."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar, Literal

import numpy as np

from curvewise._types import Array, Indices, Seed
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.findings import Finding, TypicalDraw
from curvewise.models.splines.knots import Knots
from curvewise.posterior.interface import Posterior
from curvewise.posterior.sampled import SampledPosterior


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

    def warm_cache(self) -> None:  # noqa: B027
        """Has any compiled code put on disk, so that many processes need not each compile it."""
