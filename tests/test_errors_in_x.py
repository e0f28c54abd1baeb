"""`sigma_x`: no flattened slope, and honest coverage over any number of decades."""

import numpy as np
import pytest
import scipy

import curvewise as cw
from curvewise.data.axes import LINEAR, LOG, Axis, Transform
from curvewise.data.measurements import Measurements
from curvewise.wrappers.errors_in_x.readings import error_axis
from curvewise.wrappers.errors_in_x.true_x import TrueX, is_berkson, moments


class Asinh(Transform):
    """Neither linear nor log."""

    def __call__(self, values):
        return np.arcsinh(values / 0.01)

    def inverse(self, g):
        return 0.01 * np.sinh(g)

    def run(self, values):
        return np.hypot(0.01, values)


def york_slope(x, y, sigma_x, sigma):
    def misses(line):
        return (y - line[0] - line[1] * x) / np.hypot(sigma, line[1] * sigma_x)

    return scipy.optimize.least_squares(misses, [0.0, 1.0]).x[1]


def blurred(seed, truth=np.sin, n=120, sigma_x=0.4, sigma=0.1):
    rng = np.random.default_rng(seed)
    true = rng.uniform(2, 12, n)
    return true + rng.normal(0, sigma_x, n), truth(true) + rng.normal(0, sigma, n)


def kept_positive(x, sd, rng):
    """x with normal errors, cut off at zero."""
    return scipy.stats.truncnorm.rvs(-x / sd, np.inf, x, sd, random_state=rng)


def true_x_of(x, sigma_x, transform):
    """The sorted x, and the mean and sd of the transform of each one's true value."""
    data = Measurements.of(x, x, sigma_x=sigma_x)
    return data.x, *moments(TrueX.of(data, data.sigma_x, Axis(transform)).nodes)


def saturation(x):
    return x / (1 + x)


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


@pytest.mark.parametrize("method", ["line", cw.Polynomial(5), cw.Basis([np.sin, np.cos])])
def test_a_negligible_error_leaves_the_band_as_it_was(method):
    (x, y), places = blurred(2, n=40), np.linspace(0, 14, 50)
    plain, fit = (cw.fit(x, y, sigma=1.0, sigma_x=given, method=method) for given in (None, 1e-6))
    np.testing.assert_allclose(fit.band(places), plain.band(places), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("absolute", "relative"), [(0.05, 0), (0, 0.1), (0.05, 0.1)])
def test_errors_are_even_on_their_own_axis(absolute, relative):
    x = np.geomspace(1e-4, 100, 50)
    sigma_x = np.hypot(absolute, relative * x)
    sds = error_axis(x, sigma_x).errors(sigma_x, x)
    assert sds.max() / sds.min() < 1.2


@pytest.mark.parametrize(("transform", "lowest"), [(LOG, 0), (LINEAR, -np.inf), (Asinh(), -np.inf)])
def test_a_setting_jitters_as_scipy_says(transform, lowest):
    x, means, sds = true_x_of(np.geomspace(1e-8, 100, 11), 0.05, transform)
    shares = (np.arange(20_000)[:, None] + 0.5) / 20_000
    true = transform(scipy.stats.truncnorm.ppf(shares, (lowest - x) / 0.05, np.inf, x, 0.05))
    assert (np.abs(means - true.mean(axis=0)) < 0.05 * sds).all()
    assert sds == pytest.approx(true.std(axis=0), rel=0.05)


def test_readings_near_zero_are_traced_as_bayes_rule_says():
    rng, grid = np.random.default_rng(0), np.geomspace(1e-4, 100, 4000)[:, None]
    true = np.exp(rng.uniform(np.log(1e-4), np.log(100), 2000))
    x, means, sds = true_x_of(kept_positive(true, 0.05, rng), 0.05, LOG)
    x, means, sds = (each[x < 1][::20] for each in (x, means, sds))
    weights = scipy.stats.truncnorm.pdf(x, -grid / 0.05, np.inf, grid, 0.05)
    weights /= weights.sum(axis=0)
    mean = (weights * np.log(grid)).sum(axis=0)
    sd = np.sqrt((weights * (np.log(grid) - mean) ** 2).sum(axis=0))
    assert (np.abs(means - mean) < 0.2 * sd).all()
    assert sds == pytest.approx(sd, rel=0.15)


def test_readings_on_a_third_kind_of_axis_are_traced_as_bayes_rule_says():
    rng, grid = np.random.default_rng(0), np.linspace(-8, 8, 4000)[:, None]
    x, means, sds = true_x_of(
        rng.normal(Asinh().inverse(rng.uniform(-8, 8, 2000)), 0.05), 0.05, Asinh()
    )
    x, means, sds = (each[np.abs(x) < 1][::20] for each in (x, means, sds))
    weights = scipy.stats.norm.pdf(x, Asinh().inverse(grid), 0.05)
    mean = (weights * grid).sum(axis=0) / weights.sum(axis=0)
    assert (np.abs(means - mean) < 0.2 * sds).all()


def test_a_basis_has_the_covariance_of_its_blurred_design():
    """E[sin(x + error)] = exp(−σ²/2)·sin(x), and likewise for the cosine."""
    x, sigma_x, sigma = np.linspace(0, 60, 600), 0.6, 10.0  # the scatter from x is then negligible
    fit = cw.fit(x, np.sin(x), sigma=sigma, sigma_x=sigma_x, method=cw.Basis([np.sin, np.cos]))
    design = np.exp(-(sigma_x**2) / 2) * np.c_[np.sin(x), np.cos(x)] / sigma
    assert np.diag(fit.covariance) == pytest.approx(
        np.diag(np.linalg.inv(design.T @ design)), rel=0.02
    )


@pytest.mark.parametrize("method", ["adaptive", "rbf"])
@pytest.mark.parametrize("least", [1e-4, 1e-12])
def test_errors_far_above_the_least_x_spoil_nothing_else(least, method):
    rng, x = np.random.default_rng(0), np.geomspace(least, 100, 200)
    y = saturation(kept_positive(x, 0.05, rng)) + rng.normal(0, 0.02, x.size)
    fit, resolved = cw.fit(x, y, sigma_x=0.05, method=method, xscale="log"), x[x > 0.1]
    assert np.abs(fit(resolved) - saturation(resolved)).max() < 0.05
    assert np.ptp(fit.interval(resolved), axis=0).max() < 0.3  # the scatter alone spans up to 0.18
    assert np.ptp(fit.interval(x[x >= 1e-4]), axis=0).max() < 3
    lower, upper = fit.interval(x)
    assert np.mean((lower < y) & (y < upper)) > 0.9


@pytest.mark.parametrize("method", ["adaptive", "line"])
@pytest.mark.parametrize("was_set", [False, True])
def test_a_power_law_is_found_through_errors_above_the_least_x(was_set, method):
    rng = np.random.default_rng(1)
    exact = np.geomspace(1e-4, 100, 200) if was_set else 10 ** rng.uniform(-4, 2, 200)
    moved = kept_positive(exact, 0.05, rng)
    x, true = (exact, moved) if was_set else (moved, exact)
    y = true**1.5 * rng.normal(1, 0.1, x.size)
    fit = cw.fit(x, y, sigma=0.1 * y, sigma_x=0.05, method=method, xscale="log", yscale="log")
    places = np.geomspace(0.5, 50, 9)
    assert fit(places) == pytest.approx(places**1.5, rel=0.15)


def test_the_interval_holds_new_readings():
    rng = np.random.default_rng(2)
    true = rng.normal(0, 1, (2, 3000))
    (x, new_x), (y, new_y) = rng.normal(true, 0.7), rng.normal(2 * true, 0.2)
    lower, upper = cw.fit(x, y, sigma=0.2, sigma_x=0.7, method="line").interval(new_x)
    assert np.mean((lower < new_y) & (new_y < upper)) == pytest.approx(0.95, abs=0.02)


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
