"""Long curves, fitted through bins, against planted answers and plain sums."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import curvewise as cw
from curvewise._pipeline import solved
from curvewise.binning.digest import Digest
from curvewise.binning.screening import Screened

GRID = np.linspace(0.001, 0.999, 3000)
SIZES = [6000, 300_000]


def truth(x):
    return np.sin(9 * x)


def points(n, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return rng, x


def scores(fit, curve=truth):
    return (fit(GRID) - curve(GRID)) / fit.sd(GRID)


@given(st.lists(st.integers(0, 700), min_size=1, max_size=5), st.booleans())
def test_digests_keep_the_sums_however_the_rows_are_split(lengths, tied):
    rng, x = points(sum(lengths) + 100)
    x, y = np.round(x, 1) if tied else x, rng.uniform(-1, 1, x.size)
    y[::50] = np.nan
    ends = np.cumsum(lengths)
    whole = Digest.merged(list(map(Digest.of, np.split(x, ends), np.split(y, ends))))
    bins, kept = whole.series[""].bins.coarsened(4, 10), ~np.isnan(y)
    assert whole.about.dropped.tolist() == list(range(0, x.size, 50))
    assert_allclose(bins.points @ np.transpose(bins[:2]), [x[kept].sum(), y[kept].sum()], atol=1e-9)
    assert_allclose(bins.points @ (bins.x**2 + bins.spread), np.sum(x[kept] ** 2))
    data = whole.measurements()
    assert (data.count, data.y.tolist()) == (kept.sum(), y[data.rows].tolist())


@pytest.mark.parametrize("n", SIZES)
def test_a_line_gets_the_least_squares_answer_and_error(n):
    rng, x = points(n)
    samples = 2 * x + rng.normal(0, 0.5, (4, n))  # in some, chance hints at a curve
    pairs = [(cw.fit(x, y), cw.fit(x, y, method="line")) for y in samples]
    assert np.mean([np.abs(scores(fit, exact)) for fit, exact in pairs]) < 0.5
    ratios = [fit.sd(GRID) / exact.sd(GRID) for fit, exact in pairs]
    assert np.mean(ratios) == pytest.approx(1.1, abs=0.3)
    fit, exact = pairs[0]
    assert_allclose(fit.interval(GRID), exact.interval(GRID), atol=0.2)
    assert f"{n} used" in fit.summary()


@pytest.mark.parametrize("method", [cw.Line(), cw.RBF(), cw.FreeKnotSpline()], ids=repr)
def test_any_method_can_fit_a_digest(method):
    rng, x = points(50_000)
    y = 2 * x + rng.normal(0, 0.5, x.size)
    fit = cw.Fit(data := Digest.of(x, y).measurements(), *solved(method, data, None, 0))
    assert np.abs(scores(fit, cw.fit(x, y, method="line"))).mean() < 1
    assert np.ptp(fit.interval(0.5)) == pytest.approx(3.92 * 0.5, rel=0.12)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("in_order", [False, True])
def test_a_narrow_peak_is_kept_and_outliers_are_not(n, in_order):
    def curve(x):
        return truth(x) + 5 * np.exp(-0.5 * ((x - 0.3) * n / 15) ** 2)

    rng, x = points(n)
    x = np.sort(x) if in_order else x
    odd = np.flatnonzero(rng.random(n) < 0.01)
    y = curve(x) + rng.normal(0, 0.1, n)
    y[odd] += rng.uniform(2, 30, odd.size)
    fit = cw.fit(x, y)
    assert fit(0.3) == pytest.approx(curve(0.3), abs=0.3 if in_order or n < 10**4 else 2.5)
    assert np.median(np.abs(scores(fit, curve))) < 1.5
    assert np.isin(odd, fit.outliers).mean() > 0.98
    assert fit.outliers.size < 1.1 * odd.size + 10


@pytest.mark.parametrize("noise", ["exponential", "lognormal", "poisson"])
def test_a_long_tail_is_not_cut_off(noise):
    rng, x = points(200_000)
    y = getattr(rng, noise)(size=x.size).astype(float)
    kept = np.delete(y, Screened.of(np.sort(x), y, None).outliers)
    assert abs(kept.mean() - y.mean()) < y.std() / x.size**0.5


def test_bins_do_not_flatten_a_fast_wave():
    rng, x = points(40_000)
    fit = cw.fit(x, np.sin(1000 * x) + rng.normal(0, 0.3, x.size))
    assert np.mean(scores(fit, lambda x: np.sin(1000 * x)) ** 2) < 4


@pytest.mark.parametrize("n", SIZES)
def test_a_few_repeated_settings_give_their_means(n):
    rng = np.random.default_rng(1)
    x = rng.integers(6, size=n)
    y = np.array([0, 5, 1, 9, 2, 3])[x] + rng.normal(0, 1, n)
    fit = cw.fit(x, y)
    assert_allclose(fit(np.arange(6)), np.bincount(x, y) / np.bincount(x), atol=4 / n**0.5)
    assert_allclose(fit.sd(np.arange(6)), (6 / n) ** 0.5, rtol=0.5)


@pytest.mark.parametrize("n", SIZES)
def test_sigma_and_groups_work_through_bins(n, tmp_path):
    rng, x = points(n)
    groups, sigma = rng.integers(4, size=n), 0.1 * 5 ** rng.random(n)
    offsets = np.array([0, 0.2, -0.3, 0.1])
    y = rng.normal(truth(x) + offsets[groups], 2 * sigma)
    cw.fit(x, y, sigma=sigma, groups=groups).save(tmp_path / "fit.json")
    fit = cw.load(tmp_path / "fit.json")
    errors = np.array([lab.error for lab in fit.groups.values()])
    assert_allclose(errors - errors[0], offsets, atol=4 / n**0.5)
    assert [lab.n for lab in fit.groups.values()] == np.bincount(groups).tolist()
    assert fit.chi2_per_dof == pytest.approx(4, rel=0.1)


def test_long_frames_keep_their_names_dates_and_row_numbers():
    rng, x = points(250_000)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(x, "D")
    frame = pd.DataFrame({"time": times, "volts": truth(x) + rng.normal(0, 0.1, x.size)})
    fit = cw.fit(frame["time"], frame["volts"])
    assert fit("2024-01-01T12:00") == pytest.approx(truth(0.5), abs=0.005)
    assert "'volts'" in fit.summary()
    frame.loc[234_567, "volts"] = np.inf
    with pytest.raises(cw.InputError, match="infinite in row 234568"):
        cw.fit(frame["time"], frame["volts"])


@pytest.mark.parametrize("curve", [np.zeros_like, lambda x: 1e9 + x, lambda x: x**2])
def test_exact_data_come_back(curve):
    x = np.linspace(0, 1, 10_000)
    assert_allclose(cw.fit(x, curve(x))(GRID), curve(GRID), rtol=0, atol=1e-4)


def test_many_stretches_do_not_fill_the_sample_with_their_extremes():
    rng, x = points(2_000_000)
    y = rng.normal(0, 0.1, x.size)
    parts = zip(np.split(x, 400), np.split(y, 400), strict=True)
    data = Digest.merged([Digest.of(*part) for part in parts]).measurements()
    assert data.y.std() == pytest.approx(0.1, rel=0.02)
    assert (data.x[0], data.y.max()) == (x.min(), y.max())


def test_an_instruments_overload_value_costs_the_bins_no_digits():
    rng, x = points(300_000)
    y = truth(x) + rng.normal(0, 0.1, x.size)
    y[rng.random(x.size) < 0.002] = 9.9e37
    bins = Digest.of(x, y).series[""].bins
    assert bins.points @ bins.y == pytest.approx(y[y < 9].sum(), abs=3)
    assert np.abs(cw.fit(x, y)(GRID) - truth(GRID)).max() < 0.01
