"""Interpolated answers at very many x, against exact ones."""

import tracemalloc

import numpy as np
import pytest

import curvewise as cw
from curvewise.basis.curves import Curves
from curvewise.queries.interpolation import interpolate

X = np.linspace(0, 1, 2000)
NOISE = np.random.default_rng(0).normal(size=X.size)
SPIKE, BOX = 0.3137, 0.7


def sharp():
    y = np.exp(-(((X - SPIKE) / 6e-4) ** 2)) + ((X > BOX) & (X < BOX + 0.003)) + (X > 0.5)
    return cw.fit(X, y + 0.02 * NOISE)


def logs():
    x = X[::20]
    return cw.fit(x + 0.01, np.exp(9 * x + 0.2 * NOISE[::20]), xscale="log", yscale="log")


def rbf():
    return cw.fit(X, np.sin(60 * X) + 0.01 * NOISE, method=cw.RBF(40))


@pytest.fixture(scope="module", params=[sharp, logs, rbf])
def fit(request):
    return request.param()


def answers(fit, x):
    return np.vstack([fit(x), fit.sd(x), fit.band(x), fit.interval(x)])


def test_many_points_agree_with_few(fit):
    rng = np.random.default_rng(1)
    near = [rng.normal(centre, 0.002, 500) for centre in (SPIKE, BOX, 0.5, 0, 1)]
    odd = [np.nan, np.inf, -np.inf, -50, 1e3, 0.5, 0.5]
    checked = np.concatenate([odd, *near, rng.uniform(-0.5, 1.5, 1500)])
    many = answers(fit, np.r_[checked, rng.uniform(-0.5, 1.5, 200_000)])[:, : checked.size]
    exact = answers(fit, checked)
    known = np.isfinite(exact[0])
    np.testing.assert_array_equal(np.isnan(many), np.isnan(exact))
    errors = np.abs(many - exact)[:, known] - 1e-12 * np.abs(exact[:, known])
    assert (errors / exact[1, known]).max() < 0.1
    assert np.quantile(errors / exact[1, known], 0.95) < 0.01


def test_a_million_points_take_few_evaluations_and_little_memory(monkeypatch):
    fit, x, sizes = sharp(), np.linspace(0, 1, 10**6).reshape(1000, -1), []
    exact = Curves.__call__
    monkeypatch.setattr(Curves, "__call__", lambda self, u: sizes.append(u.size) or exact(self, u))
    tracemalloc.start()
    curve, (lower, upper) = fit(x), fit.band(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert curve.shape == lower.shape == upper.shape == x.shape
    assert sum(sizes) < 50_000
    assert peak < 150e6


def test_a_band_on_a_log_axis_stays_positive():
    lower, _ = logs().band(np.linspace(0.001, 100, 50_000))
    assert lower.min() >= 0


@pytest.mark.parametrize("value", [0.4, np.nan])
def test_many_copies_of_one_x(fit, value):
    np.testing.assert_allclose(fit(np.full(30_000, value)), fit(value), rtol=1e-12)


def test_a_jump_falls_between_the_right_two_points():
    def exact(u):
        return np.sin(5 * u) + (u >= 0.123456)

    u = np.random.default_rng(2).uniform(-1, 1, 100_000)
    found = interpolate(lambda u: (exact(u), np.full(u.size, 1e-9)), u, np.array([]))
    np.testing.assert_allclose(found, exact(u), rtol=0, atol=1e-9)
