import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import curvewise as cw


@pytest.mark.parametrize("tuning", ["evidence", "cv"])
@pytest.mark.parametrize(("name", "most"), [("Gauss1", 2.35), ("Hahn1", 0.09)])
def test_nist_residuals(data, name, most, tuning):
    table = cw.read_table(data / "nist" / f"{name}.dat")
    fit = cw.fit(table["x"], table["y"], method=cw.RBF(tuning=tuning))
    assert 0.8 * most < np.sqrt(np.mean((fit(table["x"]) - table["y"]) ** 2)) <= most


@pytest.mark.parametrize("noise", [0.1, 0.2])
def test_band_covers_sinc(noise):
    rng, new = np.random.default_rng(1), np.linspace(-9.5, 9.5, 100)
    truth, covered = np.sinc(new / np.pi), []
    for _ in range(100):
        x = rng.uniform(-10, 10, 100)
        lower, upper = cw.fit(x, rng.normal(np.sinc(x / np.pi), noise), method="rbf").band(new)
        covered.append((lower < truth) & (truth < upper))
    assert 0.92 < np.mean(covered) < 0.98


def test_search_goes_on_to_fine_detail():
    x = np.linspace(0, 1, 400)
    y = np.sin(120 * x) + np.random.default_rng(0).normal(0, 0.1, x.size)
    assert np.std(cw.fit(x, y, method="rbf")(x) - np.sin(120 * x)) < 0.06


@pytest.mark.parametrize(
    "method", [cw.RBF(), cw.RBF(tuning="cv"), cw.Line(), cw.Polynomial(5, alpha=None)], ids=repr
)
@given(
    seed=st.integers(0, 1000),
    x_power=st.integers(-12, 12),
    y_power=st.integers(-12, 12),
    shifted=st.booleans(),
)
def test_units_origin_and_order_change_nothing(method, seed, x_power, y_power, shifted):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 2048, 50) / 1024  # exact even beside 1.6e9
    y = np.sin(3 * x) + rng.normal(0, 0.1, x.size)
    moved = x + 1.6e9 if shifted else x * 10.0**x_power
    unit, order = 10.0**y_power, rng.permutation(x.size)
    plain = cw.fit(x, y, method=method)
    other = cw.fit(moved[order], unit * (y + 50)[order], method=method)
    assert_allclose(other(moved) / unit - 50, plain(x), atol=1e-8)
    assert_allclose(other.sd(moved) / unit, plain.sd(x), rtol=1e-6)


@pytest.mark.parametrize("method", ["rbf", "line", "polynomial"])
@pytest.mark.parametrize("slope", [0, 2])
def test_exact_data(method, slope):
    x = np.arange(12.0)
    fit = cw.fit(x, 7 + slope * x, method=method)
    assert_allclose(fit.interval(x), [7 + slope * x] * 2, atol=1e-9)
    assert "12 used" in fit.summary()
