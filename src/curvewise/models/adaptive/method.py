"""The default: Li's model, averaged over bases of many shapes and over models of the noise."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from curvewise._types import Array, Seed
from curvewise.basis import shapes
from curvewise.binning.bins import MOST_UNBINNED
from curvewise.data.difference_estimators import copied_rows, pseudo_residuals
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.catalogue import Catalogue, Kind
from curvewise.models.adaptive.model import Model
from curvewise.models.gp.method import Options, radial_surface
from curvewise.models.method import Method, Pilot, Result


def _both_ways(kind: Kind) -> list[Kind]:
    mirrored = replace(kind, factor=-kind.factor, family=f"mirrored {kind.family}")
    return [replace(each, odds=kind.odds / 2) for each in (kind, mirrored)]


def _from_each_end(kind: Kind) -> list[Kind]:
    return [
        replace(kind, odds=0.65 * kind.odds, centre=-1.0),
        replace(kind, odds=0.35 * kind.odds, centre=1.0, factor=-1.0),
    ]


_polynomial = functools.partial(Kind, family="polynomial", centre=0.0, again=0)
_peak = functools.partial(Kind, noun="peak", family="peak", widths=(0.6, 1.5))
_edge = functools.partial(Kind, noun="step", family="edge", widths=(0.5, 1.5), strides=(1.2, 3, 0))
_onset = functools.partial(Kind, noun="bend", family="onset")
_end = functools.partial(Kind, family="end")
_of_x = functools.partial(Kind, family="end", centre=-1.0, from_origin=True, again=0)
_wave = functools.partial(Kind, noun="wave", family="wave", wave=True)

KINDS = (
    _polynomial(shapes.line, 2.5, "straight line"),
    _polynomial(shapes.square, 0.15, "quadratic term"),
    _polynomial(shapes.cube, 0.04, "cubic term"),
    _peak(shapes.gaussian, 0.17, factor=0.85),
    _peak(shapes.lorentzian, 0.03),
    _peak(shapes.voigt, 0.015, a=(0, 1), strides=(1.2, 1.3, 4)),
    _peak(shapes.pearson, 0.01, widths=(0.4, 1.5), factor=1.1, a=(0.1, 1.2), strides=(1.2, 1.3, 4)),
    _peak(
        shapes.pearson,
        0.007,
        widths=(0.6, 1.5),
        factor=1.1,
        a=(0.1, 1.2),
        b=(-0.6, 0.6),
        strides=(1.2, 1.3, 4),
    ),
    _peak(shapes.winged, 0.007, a=(0, 1), b=(0.5, 3), strides=(1.2, 1.3, 4)),
    _peak(shapes.tailed, 0.01, factor=0.8, a=(0.1, 2.0)),
    _peak(shapes.tailed, 0.005, factor=-0.8, a=(0.1, 2.0)),
    _peak(shapes.dispersion, 0.005, noun="resonance"),
    _edge(shapes.sigmoid, 0.05, factor=0.5),
    _edge(shapes.slow_sigmoid, 0.015, factor=0.9),
    _edge(shapes.step, 0.015, widths=None, strides=(0, 0, 0), eager=3),
    *_both_ways(_onset(shapes.kink, 0.015, strides=(0.2, 0, 0))),
    *_both_ways(_onset(shapes.bend, 0.015, widths=(0.5, 1.5), strides=(1.5, 4, 0))),
    *_both_ways(_onset(shapes.threshold, 0.007, a=(0.25, 3.2), strides=(0.2, 0, 2))),
    *_both_ways(_onset(shapes.rise, 0.007, widths=(1, 2), strides=(0.7, 2, 0))),
    _onset(shapes.pulse, 0.005, noun="pulse", widths=(4, 0.6), strides=(0, 1.5, 0), again=0.3),
    *_from_each_end(
        _end(shapes.decay, 0.14, "exponential", widths=(0.7, 3), strides=(0, 1.7, 0), again=0.4)
    ),
    *_from_each_end(
        _end(
            shapes.power,
            0.05,
            "power law",
            widths=(0.05, 3),
            a=(-3, 2.5),
            strides=(0, 3, 1.5),
            again=0.3,
        )
    ),
    _of_x(shapes.power, 0.06, "power law", a=(-3, 3), strides=(0, 0, 1.5)),
    _of_x(shapes.power, 0.04, "logarithm", a=(1e-5, 1e-5)),
    _wave(shapes.wave, 0.1, centre=0.0, strides=(0, 0, 1)),
    *_from_each_end(_wave(shapes.damped_wave, 0.02, widths=(6, 8), strides=(0, 1.5, 1.5))),
    _wave(shapes.wave_packet, 0.015, widths=(2, 2), strides=(1.4, 1.3, 1.4)),
)


@functools.cache
def _catalogue() -> Catalogue:
    return Catalogue.of(
        KINDS,
        one_more=lambda others: 0.75 if others else 1.0,
        smooth=0.8,
        trend=0.08,
        exponent=0.4,
        skew=0.05,
        correlation=0.02,
    )


@dataclass(frozen=True)
class Adaptive(Method):
    """y = line + Σ wⱼ·termⱼ(x) + smooth background + noise, with nothing to set.

    It averages over how many terms there are, their shapes and places, the background's
    smoothness and the form of the noise, and it chooses linear or log axes. docs/model.md gives
    the priors and the sampler.
    """

    most_unbinned = MOST_UNBINNED
    chooses_axes = True

    def solve_surface(self, data: Measurements, rng: Seed) -> Result:
        return radial_surface(data, Options(rich=True), rng)

    def solve(self, data: Measurements, rng: Seed) -> Result:
        from curvewise.models.adaptive.diagnostics import result_of
        from curvewise.models.adaptive.schedule import sample  # brings in Numba

        bare = data.sigma is None and data.groups is None
        kept = ~(copied_rows(data.x, data.y) & bare)
        data = data.take(kept.nonzero()[0])
        models = [
            Model.of(data, log_x, log_y, _catalogue(), x_odds + y_odds)
            for log_x, x_odds in _x_scales(data).items()
            for log_y, y_odds in _y_scales(data).items()
        ]
        return result_of(sample(models, np.random.default_rng(rng)), KINDS, data, kept)

    def solve_quantile(
        self, data: Measurements, quantile: float, scales: Array, pilot: Pilot, rng: Seed
    ) -> Result:
        from curvewise.models.adaptive.quantile import quantile_posterior  # brings in Numba

        posterior = quantile_posterior(data, quantile, scales, pilot, rng)
        return replace(pilot.result, posterior=posterior, outliers=pilot.result.outliers[:0])

    def warm_cache(self) -> None:
        x = np.linspace(0, 1, 20)
        self.solve(Measurements.of(x, x + np.random.default_rng(0).normal(0, 0.1, x.size)), 0)


def _x_scales(data: Measurements) -> dict[bool, float]:
    """Whether to take logs, and the log odds of each choice. The axis on which the points are
    spread more evenly is probably the one that they were laid out for."""
    if data.xscale != "auto":
        return {data.xscale == "log": 0.0}
    if _spans(data.x, 20):
        linear, log = _unevenness(data.x), _unevenness(np.log(data.x))
        if log < 0.15 and linear > 0.3:
            return {True: 0.0}
        if log < 1.15 * linear:
            return {False: 0.0, True: 0.1 * data.x.size * (linear - log) - 2}
    return {False: 0.0}


def _y_scales(data: Measurements) -> dict[bool, float]:
    """As for x. Logs are tried only if they leave the scatter about as even, or more so."""
    if data.yscale != "auto":
        return {data.yscale == "log": 0.0}
    x, y = data.x, data.y
    vague = data.sigma is not None and (data.sigma > y).any()
    if data.groups is not None and _spans(y, 4) and not vague:  # logs suit scale factors
        return {False: 0.0, True: 0.2 * y.size * _spans(y, 10)}
    if y.size > 4 and _spans(y, 20) and not vague:
        logs = np.log(y)
        gain = _log_scatter(x, y) - _log_scatter(x, logs) - logs.mean()
        if gain > -0.05 - 3 / y.size:
            return {False: 0.0, True: -3.0 - 0.03 * y.size}
    return {False: 0.0}


def _spans(values: Array, ratio: float) -> bool:
    return bool(0 < values.min() < values.max() / ratio)


def _unevenness(x: Array) -> float:
    return float(np.abs((x - x[0]) / (x[-1] - x[0]) - np.linspace(0, 1, x.size)).mean())


def _log_scatter(x: Array, y: Array) -> float:
    return math.log(np.abs(pseudo_residuals(x, y)).mean() + 1e-300)
