"""The shortcuts for many points, against the long way round or a planted answer."""

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

import curvewise as cw
from curvewise.basis.curves import Curves
from curvewise.basis.shapes import constant, gaussian, line
from curvewise.basis.terms import Terms
from curvewise.models.linear.group_effects import Whitening
from curvewise.models.linear.panels import CondensedPoints


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(1, 3), st.floats(1 / 80, 1), st.booleans())
def test_panels_keep_the_likelihood(seed, groups, width, tied):
    rng, n = np.random.default_rng(seed), 32_000
    u, v = rng.uniform(-1, 1, n).round(1 if tied else 16), rng.normal(size=n)
    sds, lever = rng.uniform(0.1, 2, (2, n))
    whitening = Whitening(sds, rng.integers(groups, size=n), lever, rng.random(groups))
    terms = Terms.of(constant) + Terms.of(line) + Terms.of(gaussian, rng.uniform(-1, 1, 9), width)
    assert CondensedPoints.suit(terms, u, groups)
    rows = whitening(np.column_stack([terms(u).T, v]))
    triangle = CondensedPoints.of(u, v, whitening).triangle(terms)
    np.testing.assert_allclose(triangle.T @ triangle, rows.T @ rows, rtol=1e-9, atol=1e-8)


def test_panels_decline_narrow_gaussians():
    assert not CondensedPoints.suit(Terms.of(gaussian, 0.0, 0.001), np.linspace(-1, 1, 30_000), 1)


@pytest.mark.parametrize("u", [[-0.5, -0.49], [0.3, np.nan], [7.0]])
def test_leaving_out_faded_gaussians_changes_nothing(u):
    rng, u = np.random.default_rng(0), np.array(u)
    centres, weights = np.linspace(-1, 1, 60), rng.normal(size=60)
    curves = Curves(3, Terms.of(gaussian, centres, 0.02), weights, np.arange(60) % 3)
    each = weights[:, None] * np.exp(-0.5 * ((u - centres[:, None]) / 0.02) ** 2)
    np.testing.assert_allclose(curves(u), each.reshape(20, 3, -1).sum(axis=0), atol=1e-14)


HELD = pytest.mark.xfail(reason="where a draw is held level, its second derivative has a spike")


@pytest.mark.parametrize(("order", "beyond"), [(1, 0.1), (2, 0), pytest.param(2, 0.1, marks=HELD)])
def test_derivative_at_many_x_agrees_with_the_exact_one(order, beyond):
    x = np.linspace(0, 1, 200)
    fit = cw.fit(x, np.sin(5 * x) + (x > 0.4) + np.random.default_rng(0).normal(0, 0.1, x.size))
    places = np.linspace(-beyond, 1 + beyond, 24_000)
    many, exact = fit.derivative(places, order), fit.derivative(places[::7], order)
    for name in ("value", "sd", "lower", "upper"):
        assert (abs(getattr(many, name)[::7] - getattr(exact, name)) <= 0.1 * exact.sd).all()


@pytest.mark.parametrize(("n", "digits"), [(4000, 16), (50_000, 16), (6000, 0)])
def test_quantile_of_many_points_is_close_and_covered(n, digits):
    def noise(x):
        return scipy.stats.gamma(3, scale=0.1 + 0.02 * x)

    covered = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, n).round(digits)
        y, places = np.cos(x) + noise(x).rvs(random_state=rng), np.sort(x)[:: n // 100]
        fit, truth = cw.fit(x, y, quantile=0.9), np.cos(places) + noise(places).ppf(0.9)
        lower, upper = fit.band(places)
        covered.append(np.mean((lower < truth) & (truth < upper)))
        assert np.sqrt(np.mean((fit(places) - truth) ** 2)) < 4 / n**0.5
        assert np.mean(y < fit(x)) == pytest.approx(0.9, abs=0.005)
    assert np.mean(covered) > 0.85
