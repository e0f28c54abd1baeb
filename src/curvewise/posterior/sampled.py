"""What the samplers return: equally likely curves, each with a basis of its own."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from curvewise._types import Array
from curvewise.basis.curves import Curves
from curvewise.data.axes import Axis
from curvewise.posterior.distributions import Range, Sample, normal_scores, unrelated_ranks
from curvewise.posterior.draws import Draws
from curvewise.posterior.form import Form
from curvewise.posterior.noise import NoiseModel, SdProfile


@dataclass(frozen=True)
class SampledPosterior(Draws):
    curves: Curves
    extrapolation_sd: float  # of what may be new, one half-range beyond the data
    extrapolation_scores: Array  # (draws, 2): normal scores for that, beyond each end
    smooth_band: bool = True  # false for fits saved in format 1, whose answers must not change
    _latest: list[tuple[Array, Array]] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(
        cls,
        axes: tuple[Axis, Axis],
        noise: NoiseModel,
        curves: Curves,
        u: Array,
        mean: Array,
        sd: float,
    ) -> Self:
        """What may be new beyond the data is half as large as what was seen within them: the
        scatter of the `mean` curve at `u` about its own straight line, and the noise's `sd`."""
        centred = u - u.mean()
        bends = mean - mean.mean() - centred * (centred * mean).sum() / (centred * centred).sum()
        scores = normal_scores(curves.count)[unrelated_ranks(curves.count, 2, 3).T]
        return cls(*axes, noise, curves, 0.5 * float(np.hypot(bends.std(), sd)), scores)

    @property
    def profile(self) -> SdProfile:
        """The excess noise, with a score for each curve."""
        assert isinstance(self.noise_model.excess, SdProfile)
        return self.noise_model.excess

    @property
    def form(self) -> Form:
        return Form(self.curves.terms, self.curves, self.profile.sites)

    @property
    def draw_count(self) -> int:
        return self.curves.count

    def levels(self, u: Array) -> Sample:
        return Sample(self._values(u), self.y_axis, self._extrapolation(u), smooth=self.smooth_band)

    def lognormal_correction(self, u: Array) -> Array | float:
        """exp(sd²/2) has no mean over an uncertain sd, so only scatter that was seen counts."""
        if not self.y_axis.log:
            return 0.0
        noise = self.noise_model
        sds = np.minimum(noise.excess.draws(u), noise.largest_residual or np.inf)
        return noise.likelihood.lognormal_correction(sds, self.y_axis)

    def about(self, levels: Sample, u: Array, sigma: Array | None) -> Range:
        quoted = None if sigma is None else self.y_axis.errors(sigma, levels.mean())
        return self.noise_model.about_draws(levels, u, quoted)

    def _values(self, u: Array) -> Array:
        """Remembers two answers: a curve and its intervals are asked for at the same x, and the
        band's grid comes between."""
        for places, values in self._latest[:]:
            if np.array_equal(places, u):
                return values
        values = self.curves(u)
        self._latest[:] = [(u.copy(), values), *self._latest[:1]]
        return values

    def _extrapolation(self, u: Array) -> Array | None:
        """What the data cannot foretell beyond their ends. It grows without bound."""
        distance = np.maximum(np.abs(u) - 1, 0)
        if not distance.any():
            return None
        growing = self.extrapolation_sd * distance * (2 * distance / (1 + distance))
        sds = np.tile(growing, (self.curves.count, 1))
        for group in self.curves.splines:
            sds[group.owners] = np.hypot(sds[group.owners], group.extrapolation_sds(u))
        scores = self.extrapolation_scores[:, (u > 0).astype(np.intp)]
        return np.hypot(sds, self.curves.withheld(u)) * scores
