"""A posterior of a class that the package has never seen must answer every question."""

from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats

import curvewise as cw
from curvewise.data.axes import Axis
from curvewise.data.measurements import Measurements
from curvewise.models.method import Method, Result
from curvewise.posterior.distributions import Sample, normal_scores
from curvewise.posterior.draws import Draws
from curvewise.posterior.form import Form
from curvewise.posterior.noise import EvenSd, NoiseModel

X = np.linspace(0, 4, 30)
NOISE, SD = 0.3, 0.1


@dataclass(frozen=True)
class Arches(Draws):
    """y = a·sin(x), where a is 2 ± SD."""

    form = Form()
    draw_count = 400

    def levels(self, u):
        return Sample(np.outer(2 + SD * normal_scores(self.draw_count), np.sin(u)), self.y_axis)

    def lognormal_correction(self, u):
        return 0.0

    def about(self, levels, u, sigma):
        return self.noise_model.about_draws(levels, u, sigma)


class Planted(Method):
    def solve(self, data: Measurements, rng):
        return Result(Arches(Axis(), Axis(), NoiseModel(EvenSd(NOISE))), "an arch")


def test_its_answers_are_the_closed_forms():
    fit, z = cw.fit(X, 2 * np.sin(X), method=Planted()), stats.norm.ppf([0.025, 0.975])
    assert_allclose(fit.band(1.0), (2 + SD * z) * np.sin(1), rtol=0.01)
    spread = np.hypot(SD * np.sin(1), NOISE)
    assert_allclose(fit.interval(1.0), 2 * np.sin(1) + spread * z, rtol=0.02)
    slope, area, (peak,) = fit.derivative(0.5), fit.integral(0, np.pi), fit.peaks()
    assert_allclose([slope.value, slope.sd], np.cos(0.5) * np.array([2, SD]), rtol=0.01)
    assert_allclose([area.value, area.sd], [4, 2 * SD], rtol=0.01)
    assert peak.position.value == pytest.approx(np.pi / 2, abs=0.01)
    assert_allclose([each.value for each in fit.solve(1.0)], [np.pi / 6, 5 * np.pi / 6])


def test_it_can_be_summarised_drawn_and_reported():
    fit = cw.fit(X, 2 * np.sin(X), method=Planted())
    assert "standard deviation 0.3" in fit.summary()
    assert "an arch" in fit.report()
    (curve,) = (line for line in fit.plot().lines if line.get_label() == "curve")
    pyplot.close("all")
    assert_allclose(curve.get_ydata(), 2 * np.sin(curve.get_xdata()), atol=1e-12)


def test_a_constraint_wraps_it():
    with pytest.warns(cw.ShapeWarning, match="contradict"):
        fit = cw.fit(X, 2 * np.sin(X), method=Planted(), shape="positive")
    assert fit.draws(X, 50).min() > 0
    assert fit(1.0) == pytest.approx(2 * np.sin(1))
