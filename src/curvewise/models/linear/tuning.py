"""Chooses the ridge λ = α/β. One SVD of the design's small factor serves every λ."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from curvewise._types import Array
from curvewise.models.linear.algebra import ROUNDING, Design

_STEP = 0.5
_LOG_RIDGES = np.arange(-56, 8, _STEP)  # relative to the largest squared singular value
_RIDGES = np.exp(_LOG_RIDGES)


@dataclass(frozen=True)
class RidgePath:
    """The design's SVD, in whose directions the prior and the likelihood are both diagonal.

    The first `flat` weights have a flat prior, and are projected out.
    """

    design: Design
    flat: int
    power: Array  # squared singular values of the penalised block
    signal: Array  # the target along each direction
    rest: float  # the squared residual that no weights can explain

    @classmethod
    def of(cls, design: Design, flat: int, from_prior: Array | None = None) -> "RidgePath":
        """`from_prior` maps the weights that the prior is stated on to the design's own."""
        triangle = design.triangle
        block = triangle[flat:-1, flat:-1]
        if from_prior is not None:
            block = block @ from_prior
        directions, values, _, _ = scipy.linalg.lapack.dgesdd(block)
        signal = triangle[flat:-1, -1] @ directions
        return cls(design, flat, values**2, signal, triangle[-1, -1] ** 2 + ROUNDING**2)

    def effective_size(self, ridge: float) -> float:
        """MacKay's γ: how many weights the data determine."""
        return self.flat + float((self.power / (self.power + ridge)).sum())

    def by_evidence(self, alpha: float | None, variance: float | None) -> tuple[float, float]:
        """The λ of greatest evidence, and that log evidence up to a constant.

        At this maximum MacKay's (1992) conditions hold: α = γ/‖w‖² and β = (n − γ)/‖v − Φw‖².
        A scan finds it even where his iteration would stop at a lesser maximum.
        """
        if alpha is None:
            ridges = self._ridges()
        else:  # then λ = ασ², so scan σ² downward from the size of the data
            total = self.rest + self.signal @ self.signal
            ridges = _RIDGES * (alpha * total / _RIDGES[-1])
        stretch = 1 + self.power / ridges[:, None]
        misfit = self.rest + (1 / stretch) @ np.square(self.signal)
        count = self.design.v.size - self.flat
        if alpha is not None:
            noise = ridges / alpha
            deviance = count * np.log(noise) + misfit / noise
        elif variance is not None:
            deviance = misfit / variance
        else:
            deviance = count * np.log(misfit)
        return _peak(ridges, -0.5 * (np.log(stretch).sum(axis=1) + deviance))

    def by_cross_validation(self) -> tuple[float, float]:
        """The λ of least leave-one-out squared error, and minus the log of that error."""
        design, ridges = self.design, self._ridges()[::2]
        columns = design.columns().T
        q = scipy.linalg.qr(columns, mode="economic", check_finite=False)[0]
        q = np.pad(q, [(0, 0), (0, columns.shape[1] - q.shape[1])])
        q_flat, q_rest = q[:, : self.flat], q[:, self.flat :]
        left, values, _ = np.linalg.svd(q_rest.T @ columns[:, self.flat :])
        basis = np.hstack([q_flat, q_rest @ left])
        kept = np.ones((basis.shape[1], ridges.size))
        kept[self.flat :] = values[:, None] ** 2 / (values[:, None] ** 2 + ridges)
        residuals = design.v[:, None] - basis @ (kept * (design.v @ basis)[:, None])
        slack = 1 - np.square(basis) @ kept
        errors = np.mean(np.square(residuals / np.maximum(slack, ROUNDING)), axis=0)
        errors[slack.min(axis=0) < 1e-9] = np.inf  # leverage lost in rounding
        best = int(errors.argmin())
        return float(ridges[best]), -math.log(errors[best] + ROUNDING**2)

    def _ridges(self) -> Array:
        return _RIDGES * max(float(self.power[0]), ROUNDING)


def _peak(ridges: Array, scores: Array) -> tuple[float, float]:
    """The top of the parabola through the best score and its neighbours."""
    best = int(scores.argmax())
    if not 0 < best < scores.size - 1:
        return float(ridges[best]), float(scores[best])
    below, top, above = scores[best - 1 : best + 2].tolist()
    offset = 0.5 * (above - below) / (2 * top - below - above)
    return float(ridges[best]) * math.exp(_STEP * offset), top + (above - below) * offset / 4
