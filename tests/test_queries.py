"""Derivatives, integrals, peaks and inverses: against closed forms, and by simulation."""

from dataclasses import astuple

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Polynomial
from questions import X, bump, coverage, cubic_peak, false_alarms, gaussian_peak, holds, noisy
from scipy import signal

import curvewise as cw
from curvewise.basis.maxima import Maxima

METHODS = [cw.Adaptive(), cw.RBF(), cw.Polynomial(8)]
FWHM = np.sqrt(8 * np.log(2))


def name_of(method):
    return type(method).__name__


@pytest.fixture(scope="module")
def line():
    return cw.fit(X[::8], noisy(1 + 2 * X[::8], 1.0), method=cw.Line())


@pytest.fixture(scope="module")
def sine():
    return cw.fit(X, noisy(np.sin(X), 0.1))


@pytest.fixture(scope="module")
def step():
    return cw.fit(X, noisy(1.0 * (X > 5), 0.05))


def test_slope_of_a_line_is_the_textbook_one(line):
    plain = scipy.stats.linregress(X[::8], noisy(1 + 2 * X[::8], 1.0))
    half = scipy.stats.t.ppf(0.95, X[::8].size - 2) * plain.stderr
    expected = plain.slope, plain.stderr, plain.slope - half, plain.slope + half
    for x in (0.0, 3.3, X[::8][-1], -1e6):
        assert astuple(line.derivative(x, level=0.9)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_derivatives_of_a_polynomial_are_analytic(order):
    fit = cw.fit(X, noisy(np.sin(X), 0.1), method=cw.Polynomial(5))
    x = np.array([0, 1e-4, 4.2, 10, 12])
    rows = np.array([Polynomial.basis(power).deriv(order)(x) for power in range(6)])
    found = fit.derivative(x, order)
    assert found.value == pytest.approx(fit.weights @ rows, rel=1e-4)
    assert found.sd**2 == pytest.approx(np.diag(rows.T @ fit.covariance @ rows), rel=1e-3)


def test_integral_of_a_polynomial_is_analytic():
    fit = cw.fit(X, noisy(np.sin(X), 0.1), method=cw.Polynomial(5))
    row = np.array([Polynomial.basis(power).integ(lbnd=-1)(7.5) for power in range(6)])
    area, backward = fit.integral(-1, 7.5), fit.integral(7.5, -1)
    assert area.value == pytest.approx(fit.weights @ row, rel=1e-9)
    assert area.sd**2 == pytest.approx(row @ fit.covariance @ row, rel=1e-6)
    assert astuple(backward) == pytest.approx((-area.value, area.sd, -area.upper, -area.lower))
    assert astuple(fit.integral(2, 2)) == (0, 0, 0, 0)


@pytest.mark.parametrize("method", METHODS, ids=name_of)
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_values_are_those_of_the_curve(method, scale):
    x = X + 1
    fit = cw.fit(x, noisy(3 + np.sin(x), 0.1), method=method, xscale=scale, yscale=scale)
    dense = np.linspace(2, 10, 801)
    curve, slope = fit(dense), fit.derivative(dense).value
    rise = scipy.integrate.cumulative_trapezoid(slope, dense, initial=0)
    assert rise == pytest.approx(curve - curve[0], abs=0.002)
    assert fit.integral(2, 10).value == pytest.approx(np.trapezoid(curve, dense), rel=1e-5)
    assert [fit(root.value) for root in fit.solve(3.0)] == pytest.approx([3.0] * 3)


@pytest.mark.parametrize("method", [cw.Adaptive(), cw.Line()], ids=name_of)
def test_power_law_on_log_axes(method):
    x = np.geomspace(1e-2, 1e4, 80)
    y = np.exp(noisy(np.log(3 * x**1.5), 0.01))
    fit, at = cw.fit(x, y, method=method, xscale="log", yscale="log"), x[[0, 30, -1]]
    assert fit.derivative(at).value == pytest.approx(4.5 * at**0.5, rel=0.02)
    assert fit.derivative(at[1], 2).value == pytest.approx(2.25 * at[1] ** -0.5, rel=0.02)
    assert fit.integral(1, 100).value == pytest.approx(1.2 * (100**2.5 - 1), rel=0.01)
    (root,) = fit.solve(24.0)
    assert holds(root, 4.0)
    assert np.isnan(fit.derivative(-1.0).value)
    with pytest.raises(cw.InputError, match=r"a must be positive.*log x axis"):
        fit.integral(0, 1)


@pytest.mark.parametrize("method", METHODS, ids=name_of)
def test_a_large_offset_in_x_changes_nothing(method):
    x, y = np.arange(81) / 8, noisy(np.sin(np.arange(81) / 8), 0.01)

    def answers(origin):
        fit = cw.fit(origin + x, y, method=method, xscale="linear")
        places = [peak.position for peak in fit.peaks()] + fit.solve(0.5)
        slopes, area = fit.derivative(origin + x[10:-10]), fit.integral(origin + 1, origin + 3)
        return [*slopes.value, area.value, *(place.value - origin for place in places)]

    assert answers(1.6e9) == pytest.approx(answers(0.0), abs=0.01)


def test_functions_undefined_beyond_the_data():
    fit = cw.fit(X, noisy(X**1.5, 0.1), method=cw.Basis([lambda x: x**1.5]))
    assert fit.derivative([0, 4]).value == pytest.approx([0, 3 * fit.weights[0]], abs=0.05)
    assert fit.integral(0, 4).value == pytest.approx(12.8 * fit.weights[0])
    (root,) = fit.solve(8.0)
    assert holds(root, 4.0)


def test_derivative_takes_the_shape_of_x(sine):
    for shape in [(), (0,), (2, 3)]:
        assert {np.shape(part) for part in astuple(sine.derivative(np.ones(shape)))} == {shape}


def test_a_step_is_spread_over_the_gap_that_holds_it(step):
    x = np.linspace(4, 6, 1001)
    slope = step.derivative(x)
    assert np.trapezoid(slope.value, x) == pytest.approx(step(6) - step(4), rel=0.02)
    assert slope.upper.max() < 2 / X[1]
    (root,) = step.solve(0.5)
    assert X[48] < root.lower < 5 < root.upper < X[51]


def test_a_narrow_peak_is_not_missed():
    x = np.linspace(0, 1000, 3000)
    fit = cw.fit(x, noisy(10 * bump(x, 617.3, 0.5), 0.02))
    area = fit.integral(0, 1000)
    assert area.value == pytest.approx(5 * np.sqrt(2 * np.pi), abs=3 * area.sd)
    assert area.sd < 0.5
    (peak,) = [peak for peak in fit.peaks() if peak.probability > 0.9]
    found = peak.position.value, peak.height.value, peak.width.value
    assert found == pytest.approx((617.3, 10, 0.5 * FWHM), abs=0.05)


def test_peaks_come_in_order_with_heights_from_zero():
    fit = cw.fit(X, noisy(5 + bump(X, 2.5, 0.4) + 2 * bump(X, 7, 0.6), 0.02))
    found = [(p.position.value, p.height.value, p.width.value) for p in fit.peaks()]
    expected = [(2.5, 6, 0.4 * FWHM), (7, 7, 0.6 * FWHM)]
    assert np.array(found) == pytest.approx(np.array(expected), abs=0.05)


@pytest.mark.parametrize("sd", [0.5, 1e-4])
def test_vertex_of_a_parabola_matches_the_delta_method(sd):
    fit = cw.fit(X, noisy(-((X - 4.321) ** 2), sd), method=cw.Polynomial(2))
    _, b, c = fit.weights
    gradient = np.array([0, -1 / (2 * c), b / (2 * c * c)])
    error = np.sqrt(gradient @ fit.covariance @ gradient)
    (peak,) = fit.peaks()
    assert peak.position.value == pytest.approx(-b / (2 * c), abs=0.3 * error)
    assert peak.position.sd == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("method", METHODS, ids=name_of)
def test_exact_lines_have_no_peaks(method):
    assert cw.fit(X, np.ones(X.size), method=method).peaks() == []
    assert cw.fit(X, 2 * X, method=method).peaks() == []


@pytest.mark.parametrize("reading", [2.0, 9.0])
@pytest.mark.parametrize("sigma", [None, 0])
def test_calibration_of_a_line_gives_fiellers_limits(line, reading, sigma):
    (a, b), v = line.weights, line.covariance
    t2 = scipy.stats.t.ppf(0.975, X[::8].size - 2) ** 2
    noise = 1 / line.settings["beta"] if sigma is None else 0
    variance = Polynomial([v[0, 0] + noise, 2 * v[0, 1], v[1, 1]])
    limits = (Polynomial([a - reading, b]) ** 2 - t2 * variance).roots()
    (root,) = line.solve(reading, sigma=sigma)
    assert (root.value, root.lower, root.upper) == pytest.approx(((reading - a) / b, *limits))


def test_a_given_sigma_sets_the_width():
    (root,) = cw.fit(X, noisy(2 * X, 1e-3), method=cw.Line()).solve(10, sigma=0.5)
    assert astuple(root) == pytest.approx((5, 0.25, 5 - 0.49, 5 + 0.49), abs=1e-3)


def test_every_solution_or_none(sine):
    turn = np.arcsin(0.5)
    expected = [turn, np.pi - turn, 2 * np.pi + turn, 3 * np.pi - turn]
    assert [root.value for root in sine.solve(0.5)] == pytest.approx(expected, abs=0.1)
    near_misses = [root.value for root in sine.solve(1.1)]
    assert near_misses == pytest.approx([np.pi / 2, 2.5 * np.pi], abs=0.15)
    assert sine.solve(1.1, sigma=0) == sine.solve(3) == []


def test_a_plateau_is_open_ended(step):
    (high,), (low,) = step.solve(1.0), step.solve(0.0)
    assert (high.lower, high.upper) == pytest.approx((5, np.inf), abs=0.1)
    assert (low.lower, low.upper) == pytest.approx((-np.inf, 5), abs=0.1)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.derivative(1, order=0), "order must be a whole number from 1 to 4"),
        (lambda fit: fit.derivative(1, order=1.5), "order must be"),
        (lambda fit: fit.derivative("a"), "x must hold real numbers"),
        (lambda fit: fit.derivative(1, level=95), "level must be"),
        (lambda fit: fit.integral(0, np.inf), "b must be one finite number"),
        (lambda fit: fit.integral([0, 1], 2), "a must be one finite number"),
        (lambda fit: fit.integral(0, 1, level=0), "level must be"),
        (lambda fit: fit.peaks(level=1), "level must be"),
        (lambda fit: fit.solve(np.nan), "y must be one finite number"),
        (lambda fit: fit.solve(1, sigma=-1), "sigma must be zero or a positive number"),
        (lambda fit: fit.solve(1, level=-1), "level must be"),
    ],
)
def test_bad_arguments_are_named(line, ask, message):
    with pytest.raises(cw.InputError, match=message):
        ask(line)


@pytest.mark.parametrize(
    ("method", "family"),
    [(cw.Adaptive(), gaussian_peak), (cw.Polynomial(3), cubic_peak)],
    ids=["adaptive", "single basis"],
)
def test_intervals_cover(method, family):
    """Of 60 intervals, the share that cover has an sd of 0.03. The benchmark has the long run."""
    shares = coverage(method, family, 60)
    assert 0.90 <= np.mean(list(shares.values())) <= 0.98, shares
    assert min(shares.values()) > 0.85, shares


@pytest.mark.parametrize("method", METHODS, ids=name_of)
def test_noise_seldom_makes_a_confident_peak(method):
    assert false_alarms(method, 60) < 0.05


@given(st.lists(st.integers(0, 9), min_size=3, max_size=40), st.integers(1, 5))
def test_tops_are_scipys(heights, least):
    curve, x = np.array(heights, float), np.arange(len(heights), dtype=float)
    places, found = signal.find_peaks(curve, prominence=least, width=(None, None))
    tops = Maxima.of(x, curve, np.full(x.size, least))
    assert tops.indices.tolist() == places.tolist()
    ours = [tops.prominences, tops.left, tops.right]
    np.testing.assert_allclose(ours, [found[k] for k in ("prominences", "left_ips", "right_ips")])
