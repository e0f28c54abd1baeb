"""`sigma_x`: no flattened slope, and honest coverage."""

import numpy as np
import pytest
import scipy

import curvewise as cw
from curvewise.wrappers.errors_in_x.true_x import is_berkson


def york_slope(x, y, sigma_x, sigma):
    def misses(line):
        return (y - line[0] - line[1] * x) / np.hypot(sigma, line[1] * sigma_x)

    return scipy.optimize.least_squares(misses, [0.0, 1.0]).x[1]


def blurred(seed, truth=np.sin, n=120, sigma_x=0.4, sigma=0.1):
    rng = np.random.default_rng(seed)
    true = rng.uniform(2, 12, n)
    return true + rng.normal(0, sigma_x, n), truth(true) + rng.normal(0, sigma, n)


@pytest.mark.parametrize("spread", ["normal", "uniform", "exponential"])
@pytest.mark.parametrize(("varied", "sigma"), [(0.0, 0.5), (0.5, 0.5), (0.0, None)])
def test_a_slope_is_not_flattened(spread, varied, sigma):
    rng = np.random.default_rng(0)
    true = getattr(rng, spread)(size=3000)
    true /= true.std()
    sigma_x = 0.5 * np.exp(rng.normal(0, varied, true.size))
    x, y = true + rng.normal(0, sigma_x), 2 * true + rng.normal(0, 0.5, true.size)
    slope = cw.fit(x, y, sigma=sigma, sigma_x=sigma_x, method="line").weights[1]
    assert cw.fit(x, y, method="line").weights[1] < 1.7
    assert slope == pytest.approx(2, abs=0.07)
    assert slope == pytest.approx(york_slope(x, y, sigma_x, 0.5), abs=0.05)


def test_a_slope_is_not_steepened_where_x_was_set():
    rng = np.random.default_rng(1)
    x = np.linspace(0, 10, 1000)
    y = 2 * (x + rng.normal(0, 1.4, x.size)) + rng.normal(0, 0.5, x.size)
    assert cw.fit(x, y, sigma_x=1.4, method="line").weights[1] == pytest.approx(2, abs=0.08)


def test_settings_are_told_from_readings():
    readings, sds = np.sort(blurred(0)[0]), np.full(120, 0.4)
    for x in np.linspace(0, 9, 120).round(3), np.geomspace(1, 99, 120), np.repeat([1, 2, 5.0], 40):
        assert is_berkson(x, sds, None)
    for x in readings, readings.round(), readings.round(1):
        assert not is_berkson(x, sds, None)


@pytest.mark.parametrize("sigma", [None, 0.1])
@pytest.mark.parametrize(
    "method",
    ["line", cw.Line(intercept=False), cw.Polynomial(5), cw.Basis([np.sin, np.cos]), "rbf"],
)
def test_only_quoted_errors_give_a_chi2(method, sigma):
    fit = cw.fit(*blurred(2, n=40), sigma=sigma, sigma_x=0.4, method=method)
    assert (fit.chi2_per_dof is None) == (sigma is None)


def test_the_covariance_is_that_of_the_band():
    fit = cw.fit(*blurred(3), sigma_x=0.4, method=cw.Polynomial(3))
    powers = np.vander([0.0, 5.0, 11.0], 4, increasing=True)
    assert fit.sd([0, 5, 11]) ** 2 == pytest.approx(np.diag(powers @ fit.covariance @ powers.T))


def test_a_blurred_wave_is_restored():
    places, errors, covered = np.linspace(2.5, 11.5, 40), [], []
    for seed in range(25):
        x, y = blurred(seed, n=300)
        fits = [cw.fit(x, y, sigma=0.1, sigma_x=given, method="rbf") for given in (None, 0.4)]
        errors.append([np.mean((fit(places) - np.sin(places)) ** 2) for fit in fits])
        lower, upper = fits[1].band(places)
        covered.append((lower < np.sin(places)) & (np.sin(places) < upper))
    without, with_it = np.mean(errors, axis=0)
    assert with_it < 0.7 * without
    assert 0.9 < np.mean(covered) < 0.98


def test_with_groups_on_log_axes(tmp_path):
    rng = np.random.default_rng(4)
    true, groups = np.exp(rng.normal(0, 1, 900)), np.arange(900) % 3
    x = true * np.exp(rng.normal(0, 0.4, 900))
    y = true**1.5 * np.array([0.6, 1, 1.6])[groups] * np.exp(rng.normal(0, 0.05, 900))
    fit = cw.fit(x, y, sigma_x=0.4 * x, groups=groups, method="line", xscale="log", yscale="log")
    assert fit.weights[1] == pytest.approx(1.5, abs=0.06)
    assert np.diff([each.error for each in fit._result.experiments]).min() > 0.2
    fit.save(tmp_path / "fit.json")
    assert cw.load(tmp_path / "fit.json").sd(2.0) == fit.sd(2.0)


def test_beta_counts_as_the_error_in_y():
    x, y = blurred(5, lambda x: 2 * x)
    stated = cw.fit(x, y, sigma_x=0.4, method=cw.Line(beta=100))
    assert stated.weights == pytest.approx(
        cw.fit(x, y, sigma=0.1, sigma_x=0.4, method="line").weights, rel=1e-3
    )


def test_zeros_change_nothing():
    x, y = blurred(6)
    plain, fit = cw.fit(x, y, method="rbf"), cw.fit(x, y, sigma_x=0, method="rbf")
    assert np.array_equal(fit.band(x), plain.band(x))


def test_errors_as_large_as_the_spread_are_refused():
    with pytest.raises(cw.InputError, match="whole spread"):
        cw.fit(*blurred(7), sigma_x=4.0, method="line")


def test_the_default_names_the_outlier():
    x, y = blurred(8, sigma_x=0.2)
    y[17] += 8
    assert cw.fit(x, y, sigma=0.1, sigma_x=0.2).outliers.tolist() == [17]


def test_the_summary_speaks_of_no_quoted_errors_if_there_were_none():
    x, y = [1.399, 3.406, 7.486, 7.703], [3.278, 7.311, 15.702, 16.735]
    assert "quoted" not in cw.fit(x, y, sigma_x=0.1, yscale="log").summary()
