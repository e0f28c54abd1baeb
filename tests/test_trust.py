"""Data that can mislead a flexible fit, against planted truth; and what a fit says of itself."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hard import sample_of, scored
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import ndimage, signal
from scoreboard.hard_kinds import KINDS

import curvewise as cw
from curvewise import findings
from curvewise.data.fill_values import fill_values
from curvewise.models.adaptive import schedule
from curvewise.models.adaptive.convergence import Convergence
from curvewise.models.adaptive.model import CandidateModel

X = np.linspace(0, 10, 200)


def found(fit, kind):
    return next((each for each in fit.diagnostics.findings if isinstance(each, kind)), None)


def noisy(truth, sd=0.1, seed=0):
    return np.random.default_rng(seed).normal(truth, sd)


def wild(data, name):
    table = pd.read_csv(data / "wild.csv")
    return table[table["set"] == name][["x", "y"]].to_numpy().T


@pytest.mark.parametrize(
    "kind", [*KINDS, "resistive-diode", "held", "hysteresis", "early-ramp", "zero-filled"]
)
def test_each_hard_kind_is_neither_wrong_nor_vague(kind):
    score = scored(sample_of(kind, 101))
    assert not score.wrong
    assert score.width < 5


def test_a_late_outbreak_is_followed():
    fit = cw.fit(range(15), [0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 6, 12, 64, 206])
    assert fit(14) == pytest.approx(206, abs=30)
    assert fit.outliers.size == 0


@pytest.mark.parametrize("noise", ["log-normal", "rain"])
def test_one_more_point_does_not_switch_the_answer(noise):
    rng, x = np.random.default_rng(3), np.linspace(0, 1, 2501)
    wet = rng.random(x.size) < 0.2
    y = rng.lognormal(1.4, 1.2, x.size) if noise == "log-normal" else wet * rng.gamma(1, 15, x.size)
    for n in (2500, 2501):
        assert cw.fit(x[:n], y[:n])(x).mean() == pytest.approx(y.mean(), abs=3 * y.std() / 50)


def test_two_last_points_far_above_the_rest_are_not_outliers():
    x = np.arange(40.0)
    fit = cw.fit(x, noisy(5.0 * (x > 37)))
    assert fit.outliers.size == 0
    assert fit(39) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize(("far", "end"), [([120.0], 1), ([60.0, 120.0], 1), ([90.0], -1)])
def test_remote_standards_on_the_line_are_followed(far, end):
    x = end * np.r_[np.linspace(0, 10, 12), far]
    fit = cw.fit(x, noisy(2 * x, 1))
    assert fit.outliers.size == 0
    assert fit(x[-1]) == pytest.approx(2 * x[-1], abs=5)


def test_a_curve_rises_with_the_noise_that_follows_it():
    rng, x = np.random.default_rng(1), np.r_[np.linspace(0, 3, 30), 10, 19]
    y = np.r_[rng.gamma(0.4, 5, 30).round(), 450, 510]
    assert all(cw.fit(x, y, rng=seed)(19) > 250 for seed in range(3))


def test_a_log_curve_is_not_lifted_by_a_tail_that_was_not_seen():
    """With skew, E[exp(error)] grows so fast with the sd that its rare large values would rule."""
    rng = np.random.default_rng(0)
    x = np.r_[np.sort(rng.uniform(0, 2, 50)), 10]
    y = np.exp(x / 2 + 0.6 * (rng.exponential(1, x.size) - 1))
    posterior = cw.fit(x, y, yscale="log")._result.posterior
    noise, axis = posterior.noise_model, posterior.y_axis
    lift = noise.likelihood.lognormal_correction(np.array(noise.largest_residual), axis)
    assert noise.likelihood.skew > 0.3
    assert axis.unit * lift < np.log(x.size) / 2 + 0.01


def test_a_power_law_that_meets_a_floor_is_one_bend():
    x = np.geomspace(1, 1e6, 60)
    truth = 100 / x**1.5 + 1e-3
    fit = cw.fit(x, truth * np.exp(noisy(0 * x, 0.02)))
    assert np.std(np.log(fit(x) / truth)) < 0.008
    assert fit._result.model.terms["bend"] == 1


def test_wiggles_that_fade_into_white_noise_are_the_curves():
    x = np.linspace(0, 1, 1500)
    wiggles = np.sin(150 * x**0.5) + 0.6 * np.sin(330 * x**0.5)
    truth = (x > 0.1) * (3 + 0.3 * np.exp(-4 * x) * wiggles)
    fit = cw.fit(x, noisy(truth, 0.003))
    assert not found(fit, findings.SharedNoise)
    assert np.std(fit(x) - truth) < 0.003


def test_the_band_holds_a_level_that_lies_between_two_readings():
    x = np.linspace(0, 100, 1200)
    truth = 0.4 + 12 * np.exp(-(((x - 70) / 8) ** 2))
    lower, upper = cw.fit(x, np.round(truth)).band(15)
    assert lower < 0.4 < upper


def test_smoothed_noise_is_named_with_its_span():
    x = np.linspace(0, 10, 1200)
    y = np.exp(-((x - 5) ** 2)) + ndimage.uniform_filter1d(noisy(0 * x), 7)
    fit = cw.fit(x, y)
    assert found(fit, findings.SharedNoise).points == pytest.approx(7, rel=0.3)
    assert "as after smoothing" in " ".join(fit.summary().split())
    lower, upper = fit.interval(x)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("wave", [np.sin, lambda t: np.exp(3 * np.cos(t)) / 10])
def test_a_fast_cycle_is_not_taken_for_smoothed_or_skewed_noise(wave):
    x = np.arange(400.0)
    truth = wave(x * 2 * np.pi / 9.3)
    assert np.std(cw.fit(x, noisy(truth, 0.03))(x) - truth) < 0.03


@pytest.mark.parametrize(("steps", "n"), [(14, 500), (60, 1200)])
def test_steps_are_not_taken_for_held_noise(steps, n):
    rng, x = np.random.default_rng(0), np.linspace(0, 1, n)
    truth = rng.normal(size=steps + 1)[np.sort(rng.random(steps)).searchsorted(x)]
    assert np.std(cw.fit(x, noisy(truth, 0.05, seed=1))(x) - truth) < 0.1


def test_rounding_is_named():
    x = np.linspace(0, 5, 900)
    assert found(cw.fit(x, np.round(8 * x) / 4), findings.RoundedReadings).step == 0.25


@pytest.mark.parametrize("n", [100, 4000, 250_000])
def test_fill_values_are_listed_and_named(n):
    x = np.linspace(0, 10, n)
    y, away = noisy(x), np.arange(n // 10, n // 5)
    y[away] = -999
    fit = cw.fit(x, y)
    assert found(fit, findings.FillValues).values == (-999,)
    assert np.isin(away, fit.outliers).all()
    assert_allclose(fit(X), X, atol=0.1)
    assert float(re.search(r"rms (\S+)", fit.summary())[1]) == pytest.approx(0.1, rel=0.3)


@given(st.lists(st.floats(-1e3, 1e3), min_size=8, max_size=40), st.sampled_from([0.0, 99.0, -999]))
def test_a_value_near_the_readings_is_never_a_fill_value(values, customary):
    y = np.r_[customary, customary, customary + 1, np.array(values) + customary + 1001]
    assert not fill_values(y)[:2].any()


@pytest.mark.parametrize("counts", [(60, 60), (90, 30), (1500, 1400)])
def test_a_hysteresis_loop_gets_its_midline_and_no_outliers(counts):
    x = np.r_[np.linspace(-2, 2, counts[0]), np.linspace(1.98, -1.97, counts[1])]
    y = noisy(np.tanh(x + np.repeat([-0.5, 0.5], counts)), 0.005)
    fit, grid = cw.fit(x, y), np.linspace(-1.9, 1.9, 50)
    assert found(fit, findings.TwoBranches)
    assert fit.outliers.size == 0
    assert_allclose(fit(grid), (np.tanh(grid - 0.5) + np.tanh(grid + 0.5)) / 2, atol=0.12)
    lower, upper = fit.interval(x)
    assert np.mean((lower < y) & (y < upper)) > 0.95


@pytest.mark.parametrize("most", [9, 80])
def test_batches_that_share_an_error_do_not_make_a_comb(most):
    rng = np.random.default_rng(0)
    sites, repeats = np.sort(rng.uniform(0, 10, 80)), rng.integers(2, most, 80)
    x, grid = sites.repeat(repeats), np.linspace(0.5, 9.5, 400)
    y = x + rng.normal(0, 1, 80).repeat(repeats) + rng.normal(0, 0.5, x.size)
    fit = cw.fit(x, y)
    assert found(fit, findings.RepeatsShareError).sites == 80
    assert np.abs(np.diff(fit(grid))).sum() < 1.3 * np.ptp(grid)
    assert np.ptp(fit.interval(5.0)) == pytest.approx(3.92 * np.hypot(1, 0.5), rel=0.25)


def test_real_peaks_among_repeats_are_not_taken_for_batches():
    x = np.linspace(0, 10, 150).repeat(3)
    truth = np.exp(-(((x[:, None] - np.arange(0.7, 9.5, 1.17)) / 0.1) ** 2)).sum(axis=1)
    fit = cw.fit(x, noisy(truth))
    assert not found(fit, findings.RepeatsShareError)
    assert np.std(fit(x) - truth) < 0.05


def test_whole_numbers_that_often_agree_do_not_prove_that_there_is_no_noise():
    rng = np.random.default_rng(0)
    x = rng.integers(30, 75, 45).astype(float)
    y = x - (rng.random(45) < 0.3) * rng.integers(1, 8, 45)
    assert np.ptp(cw.fit(x, y).interval(50.0)) > 1


def test_a_blank_dose_keeps_derivatives_areas_and_saved_answers(tmp_path):
    x = np.r_[0, np.geomspace(0.01, 100, 60)]
    fit = cw.fit(x, noisy(x / (1 + x), 1e-4))
    assert "log scale above 0.01" in fit.summary()
    for order, exact in enumerate([1 / 9, -2 / 27, 6 / 81], 1):
        assert fit.derivative(2.0, order).value == pytest.approx(exact, rel=0.01 * order**2)
    assert fit.integral(0, 10).value == pytest.approx(10 - np.log(11), rel=1e-3)
    fit.save(tmp_path / "fit.json")
    loaded = cw.load(tmp_path / "fit.json")
    np.testing.assert_array_equal(loaded.band(x), fit.band(x))
    assert loaded.diagnostics == fit.diagnostics


def test_r_hat_and_effective_draws_match_an_autoregression():
    shocks = np.random.default_rng(0).normal(size=(16, 2000, 30))
    draws, weights = signal.lfilter([1], [1, -0.8], shocks, axis=1), np.full(16, 1 / 16)
    mixed = Convergence.of(draws, weights)
    assert mixed.effective_draws == pytest.approx(32_000 * 0.2 / 1.8, rel=0.15)
    apart = Convergence.of(draws + draws.std() * np.resize([2, -2], 16)[:, None, None], weights)
    assert apart.r_hat == pytest.approx(5**0.5, rel=0.02)
    assert mixed.is_reached
    assert not apart.is_reached


def test_an_easy_fit_converges_and_an_exact_posterior_has_no_chains():
    y = noisy(np.sin(X))
    sampled, exact = cw.fit(X, y).diagnostics, cw.fit(X, y, method="line").diagnostics
    assert sampled.converged
    assert 1 <= sampled.r_hat < 1.2
    assert sampled.effective_draws > 30
    assert exact == cw.Diagnostics(True, None, None, ())


def test_ordinary_data_seldom_warn_or_get_a_special_reading():
    rng, unusual = np.random.default_rng(0), 0
    for _ in range(100):
        x = rng.uniform(0, 1, rng.integers(10, 80))
        truth = np.polyval(rng.normal(size=3), x) + np.tanh(
            (x - rng.random()) / rng.uniform(0.1, 1)
        )
        kinds = map(type, cw.fit(x, rng.normal(truth, rng.uniform(0.02, 0.3))).diagnostics.findings)
        unusual += any(kind is not findings.NoiseTraits for kind in kinds)
    assert unusual <= 2


def test_chains_that_are_cut_short_warn(monkeypatch):
    monkeypatch.setattr(schedule, "PER_SECOND", 1.0)
    x = np.linspace(0, 1, 800)
    peaks = np.exp(-(((x[:, None] - np.random.default_rng(0).random(40)) / 0.004) ** 2)).sum(axis=1)
    with warnings.catch_warnings(record=True, action="always") as raised:
        fit = cw.fit(x, noisy(peaks, 0.001), sigma=0.001)
    assert cw.ConvergenceWarning in [each.category for each in raised]
    assert not fit.diagnostics.converged


def test_a_curve_that_cannot_follow_the_points_is_named(monkeypatch):
    def bare(cls, data, x, y, catalogue, odds, of=CandidateModel.of):
        return of(data, x, y, type(catalogue)(catalogue.kinds[:1]), odds)

    monkeypatch.setattr(CandidateModel, "of", classmethod(bare))  # a straight line at most
    with pytest.warns(cw.MisfitWarning, match="do not trust it there"):
        misfit = found(cw.fit(X, noisy(1.0 * (np.abs(X - 5) < 1.5))), findings.Misfit)
    assert 3 < misfit.start < misfit.stop < 7


def test_a_bands_edges_are_smooth_and_near_the_draws_quantiles():
    grid, roughness = np.linspace(1, 9, 401), []
    for seed in range(3):
        fit = cw.fit(X, noisy(np.sin(X), seed=seed))
        raw = np.quantile(fit.draws(grid, 400), [0.025, 0.975], axis=0) - fit(grid)
        edges = fit.band(grid) - fit(grid)
        roughness.append(np.abs(np.diff(edges, 2)).mean() / np.abs(np.diff(raw, 2)).mean())
        assert np.mean(edges / raw) == pytest.approx(1, abs=0.06)
    assert np.mean(roughness) < 1 / 4


def test_smoothing_keeps_the_bands_width_at_a_step():
    fit, at = cw.fit(X, noisy(3.0 * (X > 5))), np.array([4.8, 5.0, 5.2])
    before, within, after = np.ptp(fit.band(at), axis=0)
    assert within > 0.9 * 3
    assert max(before, after) < 0.15


@pytest.mark.parametrize("method", ["adaptive", "rbf"])
def test_chi2_describes_the_shaped_curve(method):
    y = noisy(np.sin(X))
    with pytest.warns(cw.ShapeWarning):
        fit = cw.fit(X, y, sigma=0.1, shape="increasing", method=method)
    assert fit.chi2_per_dof == pytest.approx(np.mean(((y - fit(X)) / 0.1) ** 2), rel=0.12)


@pytest.mark.parametrize("shape", [None, "decreasing"])
def test_ryegrass_has_one_ec50_and_a_sober_band(data, shape):
    fit = cw.fit(*wild(data, "drc.ryegrass"), shape=shape)
    lower, upper = fit.band(np.linspace(7.5, 30, 50))
    assert lower.min() > -0.7
    assert upper.max() < 2.2
    assert len(fit.solve(4.0, sigma=0)) == 1


@pytest.mark.parametrize("file", ["awkward/H_in_Si.csv", "stopping/O_in_Au.csv"])
def test_a_stopping_power_has_one_maximum_and_rises_to_it(data, file):
    table = pd.read_csv(data / file)
    x, y = table.iloc[:, 0], table.iloc[:, 1]
    curve = cw.fit(x, y, groups=table["experiment"])(np.geomspace(x.min(), x.max(), 2000))
    assert signal.find_peaks(curve, prominence=1e-3 * curve.max())[0].size == 1
    assert curve.argmin() in (0, curve.size - 1)


def test_quantiles_of_concrete_are_no_comb(data):
    table = pd.read_csv(data / "multi" / "concrete.csv")
    x, y = table.iloc[:, 0], table.iloc[:, -1]
    curve = cw.fit(x, y, quantile=0.9)(np.linspace(x.min(), x.max(), 500))
    assert np.abs(np.diff(curve)).sum() < 1.5 * np.ptp(curve)
