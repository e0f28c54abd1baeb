"""`shape`: everything that a fit gives obeys it, and data that contradict it are reported."""

import re
import warnings

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

import curvewise as cw
from curvewise.wrappers.constraints.monotone import Rising, rising_draws

SLOPES = {"increasing": 1, "decreasing": -1}
CASES = {  # shape, truth, options
    "plateaus": ("increasing", lambda x: np.clip(3 * x - 1, 0, 1), {}),
    "step": ("decreasing", lambda x: 1.0 * (x < 0.4), {}),
    "log y": ("decreasing", lambda x: 0.6 + 9 * np.exp(-12 * x), {"yscale": "log"}),
    "peak": ("positive", lambda x: np.exp(-(((x - 0.5) / 0.08) ** 2)), {}),
    "rbf step": ("increasing", lambda x: np.tanh(20 * x - 9), {"method": "rbf"}),
    "rbf decay": ("positive", lambda x: np.exp(-9 * x), {"method": "rbf"}),
    "flat line": ("increasing", lambda x: 0 * x, {"method": "line"}),
    "cubic": ("positive", lambda x: x**3, {"method": cw.Polynomial(3)}),
}


def noisy(truth, n=60, sd=0.1, seed=0):
    x = np.linspace(0, 1, n)
    return x, truth(x) + np.random.default_rng(seed).normal(0, sd, n)


def obeys(values, shape):
    values = np.asarray(values)
    return (
        (values > 0).all() if shape == "positive" else (SLOPES[shape] * np.diff(values) >= 0).all()
    )


@pytest.fixture(scope="module", params=CASES)
def case(request):
    shape, truth, options = CASES[request.param]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return shape, cw.fit(*noisy(truth), shape=shape, **options)


@pytest.mark.parametrize("count", [1311, 60_000])  # a last batch of one x; and interpolation
def test_curve_and_band_obey(case, count):
    shape, fit = case
    x = np.linspace(0, 1, count)
    assert obeys([fit(x), *fit.band(x), *fit.band(x, 0.9999)], shape)


def test_draws_formula_and_export_obey(case):
    shape, fit = case
    x, formula, space = np.linspace(0, 1, 200_001), fit.formula(), {}
    exec(formula.to("python"), space)
    assert obeys([formula(x), space["curve"](x)], shape)
    assert formula.rms_distance <= 1
    assert obeys(fit.draws(x[::40], 400), shape)


def test_questions_agree_with_the_shape(case):
    shape, fit = case
    x = np.linspace(0, 1, 2001)
    assert fit.integral(0, 1).value == pytest.approx(np.trapezoid(fit(x), x), abs=1e-3)
    if shape == "positive":
        assert fit.integral(0, 0.01).lower > 0 > fit.integral(1, 0.99).upper
        return
    slope = fit.derivative(x[::5])
    assert (SLOPES[shape] * np.array([slope.value, slope.lower, slope.upper]) >= 0).all()
    assert fit.peaks() == []
    assert len(fit.solve(float(fit(0.4)), sigma=0)) == 1


def test_survives_saving(case, tmp_path):
    _, fit = case
    fit.save(tmp_path / "fit.json")
    loaded, x = cw.load(tmp_path / "fit.json"), np.linspace(-0.2, 1.2, 300)
    np.testing.assert_allclose(loaded.band(x), fit.band(x), atol=1e-12)
    np.testing.assert_allclose(loaded.interval(x), fit.interval(x), atol=1e-12)


@pytest.mark.parametrize("method", ["adaptive", "line"])
def test_a_fit_that_obeys_is_left_alone(method):
    largest = []
    for seed in range(7):
        x, y = noisy(lambda x: 5 * x, sd=0.02, seed=seed)
        free, shaped = (cw.fit(x, y, method=method, shape=shape) for shape in (None, "increasing"))
        ends = (np.quantile(fit.draws(x + 1e-3, 400), [0.025, 0.975], 0) for fit in (shaped, free))
        changes = np.abs(np.subtract(*ends)) / free.sd(x)
        assert np.median(changes) < 1e-9
        largest.append(changes.max())
    assert np.median(largest) < 0.05  # an odd draw turns back at an end


def test_a_lines_slope_is_the_mean_of_the_censored_normal():
    x, y = noisy(lambda x: 0 * x, seed=3)
    free, shaped = (
        cw.fit(x, y, method=cw.Line(beta=100), shape=shape) for shape in (None, "increasing")
    )
    slope, sd = free.weights[1], free.covariance[1, 1] ** 0.5
    censored = slope * scipy.stats.norm.cdf(slope / sd) + sd * scipy.stats.norm.pdf(slope / sd)
    assert shaped.weights[1] == pytest.approx(censored, abs=0.02 * sd)
    assert shaped(x) == pytest.approx(shaped.weights[0] + shaped.weights[1] * x, abs=1e-9)
    assert shaped.sd(0.0) == pytest.approx(shaped.covariance[0, 0] ** 0.5)


def test_the_users_basis_keeps_its_weights():
    x, y = noisy(lambda x: x**2)
    fit = cw.fit(x, y, method=cw.Basis([np.sin, np.exp], intercept=False), shape="positive")
    assert fit(x) == pytest.approx(fit.weights @ [np.sin(x), np.exp(x)], abs=1e-3)


@pytest.mark.parametrize("method", ["adaptive", "rbf"])
@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("increasing", r"falls by (1\.9|2)\S* between x = 0\.2\d* and 0\.7"),
        ("decreasing", "rises by"),
        ("positive", r"is (-\S+) at x = (\S+),"),
    ],
)
def test_a_contradiction_is_reported(method, shape, words):
    x, y = noisy(lambda x: np.sin(2 * np.pi * x), sd=0.05)
    with pytest.warns(cw.ShapeWarning, match=words) as raised:
        fit = cw.fit(x, y, method=method, shape=shape)
    if shape == "positive":  # it names the place that is most sds below zero, not the lowest
        value, place = map(float, re.search(words, str(raised[0].message)).groups())
        assert value == pytest.approx(np.sin(2 * np.pi * place), abs=0.05)
        assert value < -0.85
    assert "contradict" in fit.summary()
    assert obeys([fit(x), fit.formula()(x)], shape)


def test_a_contradiction_among_dates_is_placed_by_date():
    x, y = noisy(lambda x: np.sin(2 * np.pi * x), sd=0.05)
    days = np.datetime64("2024-01-01") + (365 * x).astype("m8[D]")
    with pytest.warns(cw.ShapeWarning, match=r"between x = 2024-0[34]-\d\d and 2024-(09|10)-\d\d,"):
        cw.fit(days, y, method="rbf", shape="increasing")


def test_ringing_about_a_step_is_no_contradiction():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fit = cw.fit(*noisy(lambda x: x > 0.5, 2000, 0.01), method=cw.RBF(15), shape="increasing")
    assert "contradict" not in fit.summary()


def test_a_curve_clear_of_zero_gets_a_positive_formula_unasked():
    x = np.linspace(0, 1, 40)
    y = (0.002 + x**2) * np.random.default_rng(1).lognormal(0, 0.3, 40)
    assert cw.fit(x, y, yscale="log").formula(tolerance=30)(np.linspace(0, 1, 10_000)).min() > 0


def test_a_slope_that_touches_zero_keeps_its_short_formula():
    x, y = noisy(lambda x: x + np.sin(16 * x) / 16, 200, 1e-3)
    formula = cw.fit(x, y, shape="increasing").formula()
    assert formula.n_parameters <= 6
    assert obeys(formula(np.linspace(0, 1, 200_001)), "increasing")


def test_a_formula_far_from_the_origin_is_written_accurately():
    x = 1.6e9 + np.arange(3.0)
    for y in np.random.default_rng(0).normal(size=(30, 3)):
        assert cw.fit(x, y, method="rbf").formula().rms_distance <= 1


@pytest.mark.parametrize(
    "known", [{"sigma": 0.1}, {"groups": np.arange(60) % 4}, {"sigma": 0.1, "yscale": "log"}]
)
def test_a_single_basis_keeps_what_it_learnt_of_the_errors(known):
    x, y = noisy(lambda x: 1 + 0 * x)
    free, shaped = (cw.fit(x, y, method="line", shape=s, **known) for s in (None, "increasing"))
    assert np.diff(shaped.interval(0.3)) == pytest.approx(np.diff(free.interval(0.3)), rel=0.02)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.floats(0, 30))
def test_any_waves_are_made_to_rise_between_the_grids_points(seed, slope):
    rates, phases = np.random.default_rng(seed).uniform(0, 30, (2, 10, 1))
    grid, u = np.linspace(-1, 1, 300), np.linspace(-1, 1, 20_000)
    on_grid, at_u = (slope * t + np.sin(rates * t + phases) for t in (grid, u))
    assert obeys(Rising.of(grid, on_grid, rising_draws(grid, on_grid))(u, at_u), "increasing")
