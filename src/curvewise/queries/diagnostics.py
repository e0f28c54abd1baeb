"""Whether to trust a fit."""

from dataclasses import dataclass

from curvewise.models.findings import Finding


@dataclass(frozen=True)
class Diagnostics:
    """`r_hat` and `effective_draws` are None where no chains were compared."""

    converged: bool
    r_hat: float | None
    effective_draws: float | None
    findings: tuple[Finding, ...]  # what the fit met in the data, and how it read it
