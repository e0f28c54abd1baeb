"""What a method is, and what it hands back."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

from curvewise._types import Array, Indices, Seed
from curvewise.data.measurements import Measurements
from curvewise.exceptions import InputError
from curvewise.models.splines.knots import Knots
from curvewise.posterior.interface import Posterior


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
    model: str  # the fitted model, in words
    settings: dict[str, float] = field(default_factory=dict)  # as given or as tuned
    coefficients: Coefficients | None = None
    findings: dict[str, str] = field(default_factory=dict)  # more words, under their headings
    outliers: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # among sorted points
    _: KW_ONLY
    experiments: tuple[Experiment, ...] = ()  # in the order of the data's group names
    knots: Knots | None = None
    chi2_per_dof: float | None = None  # against the quoted errors, less the systematic ones


class Method(ABC):
    """A frozen set of settings that can fit measurements."""

    @abstractmethod
    def solve(self, data: Measurements, rng: Seed) -> Result: ...

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        """For several inputs. The result's posterior is a `Posterior`."""
        raise InputError(
            f"{type(self).__name__} needs a single input. For several, use the default method, "
            "rbf or line."
        )

    def solve_quantile(
        self, data: Measurements, quantile: float, scales: Array, pilot: Result, rng: Seed
    ) -> Result:
        """Under the asymmetric Laplace likelihood, with a scale for each point in the units of y
        or log y. `pilot` is the default's ordinary fit, and says which axes are logs."""
        raise NotImplementedError
