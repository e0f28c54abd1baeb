"""The default fit on planted curves and awkward data."""

import os
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import make_smoothing_spline
from scipy.signal import lfilter

import curvewise as cw
from curvewise._jit import workers

X = np.linspace(0, 10, 200)


def bump(x):
    return 1 + 0.2 * x + 2 * np.exp(-0.5 * ((x - 4) / 0.3) ** 2)


def noisy(truth, sd, seed=0):
    return np.random.default_rng(seed).normal(truth, sd)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def covers(bounds, truth):
    return np.mean((bounds[0] <= truth) & (truth <= bounds[1]))


CURVES = {
    "peak": bump,
    "ringing": lambda x: np.exp(-x / 5) * np.sin(4 * x),
    "steps": lambda x: 1.0 * (x > 3) - 2.0 * (x > 6.5),
    "decay": lambda x: 4 * np.exp(-x),
}


@pytest.mark.parametrize("name", CURVES)
def test_it_beats_a_smoothing_spline_with_bands_that_hold(name):
    truth, ours, theirs, bands, intervals = CURVES[name](X), [], [], [], []
    for seed in range(20):
        y = noisy(truth, 0.1, seed)
        fit = cw.fit(X, y)
        ours.append(fit(X) - truth)
        theirs.append(make_smoothing_spline(4 * X, y)(4 * X) - truth)
        bands.append(covers(fit.band(X), truth))
        intervals.append(covers(fit.interval(X), noisy(truth, 0.1, 100 + seed)))
    assert rms(ours) ** 2 < 0.5 * rms(theirs) ** 2
    assert np.mean(bands) > 0.9
    assert np.mean(intervals) == pytest.approx(0.95, abs=0.015)


def test_the_summary_names_the_terms_and_the_outliers():
    y = noisy(bump(X), 0.1)
    y[[17, 120]] += [3, -9e9]
    fit = cw.fit(X[::-1], y[::-1])
    text = " ".join(fit.summary().split())
    assert_array_equal(fit.outliers, [79, 182])
    assert "a straight line and a peak" in text
    assert "2 set aside: data row 80, 183" in text
    assert rms(fit(X) - bump(X)) < 0.04


def test_a_precise_spectrum_keeps_its_peaks_and_counting_noise():
    x = np.linspace(0, 1, 500)
    truth = 50 + 1e5 / np.cosh((x - 0.3) / 0.01) + 2e3 / np.cosh((x - 0.7) / 0.006)
    samples = np.random.default_rng(1).poisson(truth, (8, x.size))
    fits = [cw.fit(x, y) for y in samples]
    assert rms([fit(x) - truth for fit in fits]) < rms(samples - truth)
    powers = [float(re.search(r"power\s+(\d\.\d)", fit.summary())[1]) for fit in fits]
    assert np.mean(powers) == pytest.approx(0.5, abs=0.05)
    assert sum(fit.outliers.size for fit in fits) <= 1


def test_it_takes_logs_of_data_that_span_decades():
    x = np.geomspace(1e-4, 1e4, 100)
    fit = cw.fit(x, noisy(x**-1.5, 0.05 * x**-1.5))
    assert " ".join(fit.summary().split()).count("fitted on a log scale") == 2
    assert_allclose(fit(x), x**-1.5, rtol=0.03)


@pytest.mark.parametrize(
    "measure",
    [
        lambda rng, f: f + rng.exponential(0.5, f.size) - 0.5,
        lambda rng, f: f * rng.lognormal(-0.32, 0.8, f.size),
        lambda rng, f: rng.poisson(f / 4) * 4,
    ],
    ids=["skewed", "log-normal", "mostly zeros"],
)
def test_the_curve_is_the_mean_not_the_median(measure):
    x = np.linspace(0, 10, 2000)
    samples = [measure(np.random.default_rng(seed), bump(x)) for seed in range(2, 6)]
    assert np.mean([cw.fit(x, y)(x[::10]) for y in samples]) == pytest.approx(
        np.mean(samples), rel=0.05
    )


def test_correlated_noise_widens_the_band():
    x, covered = np.linspace(0, 10, 400), []
    for seed in range(15):
        fit = cw.fit(x, bump(x) + lfilter([1], [1, -0.7], noisy(0 * x, 0.1, seed)))
        covered.append(covers(fit.band(x), bump(x)))
    assert np.mean(covered) > 0.87
    assert re.search("correlated between neighbours|neighbours are worth one", fit.summary())


def test_the_interval_follows_noise_that_changes_along_x():
    fits = [cw.fit(X, noisy(np.sin(X), 0.05 + 0.05 * X, seed)) for seed in range(10)]
    lower, upper = np.mean([fit.interval([1.0, 9.0]) for fit in fits], axis=0)
    assert_allclose((upper - lower) / 3.92, [0.1, 0.5], rtol=0.3)


def test_row_order_and_threads_change_nothing(monkeypatch):
    x = np.round(X, 1)  # with ties
    y, order = noisy(bump(x), 0.1), np.random.default_rng(0).permutation(x.size)
    first = cw.fit(x, y).band(X)
    monkeypatch.setattr(workers, "THREADS", 1)
    assert_array_equal(cw.fit(x[order], y[order]).band(X), first)


@pytest.mark.parametrize(("rng", "shift", "unit"), [(1, 0, 1), (0, 1.6e9, 1e-12), (0, 0, 1e200)])
def test_another_seed_or_other_units_move_the_curve_little(rng, shift, unit):
    y = noisy(bump(X), 0.1)
    plain, other = cw.fit(X, y), cw.fit(X + shift, y * unit, rng=rng)
    assert rms((other(X + shift) / unit - plain(X)) / plain.sd(X)) < 0.3


@pytest.mark.parametrize("curve", [lambda x: 0 * x + 3, np.sin, lambda x: np.abs(x - 4)])
def test_exact_data_are_reproduced_between_the_points(curve):
    fit = cw.fit(X[::4], curve(X[::4]))
    assert_allclose(fit(X[:-3]), curve(X[:-3]), atol=1e-5)
    assert covers(fit.band(X[:-3]), curve(X[:-3])) > 0.9


def test_no_wave_hides_between_tight_clusters():
    """Within each cluster the slope is zero, as errors in x make it; between them it is one."""
    rng, centres = np.random.default_rng(0), np.repeat(np.arange(10) * 100.0, 4)
    fit = cw.fit(centres + rng.normal(0, 1, 40), centres + rng.normal(0, 0.3, 40))
    between = np.arange(25.0, 900, 50)
    assert_allclose(fit(between), between, atol=1.5)


def test_copied_rows_do_not_pass_for_exact_data():
    y = noisy(bump(X), 0.1)
    fit = cw.fit(np.tile(X, 2), np.tile(y, 2))
    assert_array_equal(fit(X), cw.fit(X, y)(X))
    assert "200 rows repeat another exactly" in fit.summary()


@pytest.mark.parametrize("n", [2, 3, 5, 10])
def test_a_few_points_get_honest_bands(n):
    x, new = np.linspace(0, 1, n), np.linspace(0, 1, 9)
    fits = [cw.fit(x, noisy(np.exp(2 * x), 0.4, seed)) for seed in range(40)]
    assert np.mean([covers(fit.band(new), np.exp(2 * new)) for fit in fits]) > 0.9


@given(
    st.lists(
        st.tuples(*[st.integers(-2, 5) | st.floats(-1e9, 1e9)] * 2),
        min_size=2,
        max_size=30,
    ).filter(lambda points: len({x for x, _ in points}) > 1)
)
def test_any_points_give_finite_bands_that_hold_the_draws(points):
    x, y = np.array(points, float).T
    fit = cw.fit(x, y)
    (low, high), (lower, upper) = fit.band(x), fit.interval(x)
    assert np.isfinite([fit(x), fit.sd(x), low, high, lower, upper]).all()
    middle, slack = np.median(fit.draws(x, 200), axis=0), 1e-9 * np.abs(y).max()
    assert covers((low - slack, high + slack), middle) == 1
    assert covers((lower - slack, upper + slack), y) >= 0.5


def test_the_band_widens_in_a_gap_and_beyond_the_data():
    x = X[(X < 4) | (X > 6.5)]
    fit = cw.fit(x, noisy(np.sin(x**1.2), 0.1))
    assert fit.sd(5.2) > 2 * fit.sd([2.0, 8.0]).max()
    for end, way in ((0, -1), (10, 1)):
        assert (np.diff(fit.sd(end + way * np.array([0, 1, 4, 20, 200]))) > 0).all()


def test_draws_agree_with_the_curve_and_wider_levels_give_wider_bands():
    fit = cw.fit(X, noisy(bump(X), 0.1))
    draws = fit.draws(X, 400)
    assert_allclose([draws.mean(axis=0), draws.std(axis=0)], [fit(X), fit.sd(X)])
    for bounds in (fit.band, fit.interval):
        uppers = [bounds(X, level)[1] for level in (0.1, 0.68, 0.95, 0.999, 0.999999)]
        assert (np.diff(uppers, axis=0) > 0).all()
    assert np.isnan(fit([np.nan])).all()
    assert fit.interval([])[0].shape == (0,)


def test_a_second_process_uses_the_cache():
    cw.fit(X, X)
    script = "import curvewise; curvewise.fit([1, 2, 3], [1, 2, 4])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_ctrl_c_stops_the_chains(monkeypatch):
    chains, advance = [], workers.Workers.advance

    def interrupted(self, runs, plans, stage):
        chains.extend(run.chain for run in runs)
        endless = plans[0][:1].copy()
        endless["sweeps"] = 10**9
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        advance(self, runs, [endless] * len(runs), stage)

    monkeypatch.setattr(workers.Workers, "advance", interrupted)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        cw.fit(X, noisy(X, 1))
    assert all(chain.status["stop"] for chain in chains)


def test_no_terms_pile_up_in_a_gap_that_no_point_can_see():
    x = np.r_[np.linspace(0, 1, 300) + 1e-6, 1e6]
    for seed in range(6):
        fit = cw.fit(x, np.random.default_rng(seed).normal(size=301), sigma=1.0)
        assert len(fit._result.posterior.form.terms) < 200 * 6


def test_a_stray_last_point_does_not_send_the_curve_flying():
    x, misses = np.linspace(0, 1, 80), []
    for seed in range(10):
        y = x + np.random.default_rng(seed).normal(0, 0.05, 80) + 0.3 * (x == 1)
        misses.append(cw.fit(x, y)(1.2) - 1.2)
    assert np.abs(misses).mean() < 0.4


def test_correlated_noise_does_not_stand_in_for_a_cycle():
    """Like sunspots: cycles of uneven length and height, whose scatter grows with them."""
    shocks = np.random.default_rng(5).normal(0, 1.15, 289)
    y = np.maximum(6.4 + lfilter([1], [1, -1.4, 0.7], shocks), 0) ** 2
    for seed in range(4):
        curve = cw.fit(np.arange(y.size), y, rng=seed)(np.arange(y.size))
        assert 0.3 < np.mean(y > curve) < 0.7


def test_doubt_about_the_noise_does_not_lift_a_log_curve_off_the_points():
    """A vapour pressure over seven decades, rounded as old tables are."""
    celsius = np.arange(0.0, 361, 20)
    exact = np.exp(18.4 - 7400 / (celsius + 273))
    y = np.array([float(f"{p:.{1 + (p > 0.1) + (p > 10)}g}") for p in exact])
    for seed in range(4):
        np.testing.assert_allclose(cw.fit(celsius, y, rng=seed)(celsius), exact, rtol=0.6)


def test_a_square_waves_edges_are_not_written_off_as_outliers():
    x = np.linspace(0, 10, 600)
    square = np.sign(np.sin(2 * np.pi * x + 0.1))
    for seed in range(4):
        fit = cw.fit(x, np.random.default_rng(seed).normal(square, 0.03))
        assert fit.outliers.size <= 2
        assert np.quantile(np.abs(fit(x) - square), 0.98) < 0.05
