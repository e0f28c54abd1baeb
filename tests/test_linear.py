"""The single-basis models against the papers' equations, NIST and simulation."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import curvewise as cw
from curvewise.basis.shapes import gaussian
from curvewise.basis.terms import Terms
from curvewise.models.linear.algebra import Design, Solution
from curvewise.models.linear.tuning import RidgePath

RNG = np.random.default_rng(5)
X = RNG.uniform(-8, 12, 60)
Y = 3 + np.sinc(X / np.pi) + RNG.normal(0, 0.1, X.size)
NEW = np.linspace(-10, 14, 31)


def gaussians(x, count=7, width=2.5):
    return np.exp(-0.5 * ((x[:, None] - np.linspace(X.min(), X.max(), count)) / width) ** 2)


def with_line(x):
    return np.column_stack([gaussians(x), x, np.ones_like(x)])


MODELS = {
    "rbf": (lambda **k: cw.RBF(7, 2.5, **k), with_line),
    "rbf alone": (lambda **k: cw.RBF(7, 2.5, linear=False, **k), gaussians),
    "line": (cw.Line, lambda x: np.vander(x, 2, increasing=True)),
    "origin": (lambda **k: cw.Line(intercept=False, **k), lambda x: x[:, None]),
    "cubic": (lambda **k: cw.Polynomial(3, **k), lambda x: np.vander(x, 4, increasing=True)),
    "basis": (
        lambda **k: cw.Basis([np.sin, lambda x: 5 * x], intercept=True, **k),
        lambda x: np.column_stack([np.ones_like(x), np.sin(x), 5 * x]),
    ),
}


def slow_evidence(phi, y, alpha, beta):
    """log N(y; 0, ΦΦ'/α + I/β), in the eigenvectors of that covariance."""
    vectors, values, _ = np.linalg.svd(phi)
    variances = np.pad(values**2, (0, y.size - values.size)) / alpha + 1 / beta
    return stats.norm.logpdf(y @ vectors, scale=np.sqrt(variances)).sum()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("alpha", "beta"), [(1e-4, 100), (2.0, 25), (0, 4)])
def test_given_precisions_follow_the_papers(name, alpha, beta):
    method, basis = MODELS[name]
    fit = cw.fit(X, Y, method=method(alpha=alpha, beta=beta))
    phi, new = basis(X), basis(NEW)
    s = np.linalg.inv(alpha * np.eye(phi.shape[1]) + beta * phi.T @ phi)  # Li's equation 16
    m = beta * s @ phi.T @ Y  # 14
    variance = np.diag(new @ s @ new.T)  # the lecture's 5
    lower, upper = fit.interval(NEW, level=stats.norm.cdf(1) - stats.norm.cdf(-1))
    assert_allclose(fit(NEW), new @ m, rtol=1e-10, atol=1e-11)
    assert_allclose(fit.sd(NEW) ** 2, variance, rtol=1e-10)
    assert_allclose(((upper - lower) / 2) ** 2, 1 / beta + variance, rtol=1e-10)  # Li's 15
    assert_allclose(fit.weights, m, rtol=1e-8)
    assert_allclose(fit.covariance, s, rtol=1e-8)
    if alpha:
        assert fit.log_evidence == pytest.approx(slow_evidence(phi, Y, alpha, beta), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("Norris", cw.Line(alpha=0)),
        ("Pontius", cw.Polynomial(2, alpha=0)),
        ("NoInt1", cw.Line(alpha=0, intercept=False)),
        ("NoInt2", cw.Line(alpha=0, intercept=False)),
        ("Filip", cw.Polynomial(10, alpha=0)),
    ],
)
def test_flat_prior_matches_nist(data, name, method):
    file = data / "nist" / f"{name}.dat"
    certified = np.array(re.findall(r"^ +B\d+ +(\S+) +(\S+)", file.read_text(), re.M), float)
    table = cw.read_table(file)
    fit = cw.fit(table["x"], table["y"], method=method)
    assert_allclose(fit.weights, certified[:, 0], rtol=1e-9)
    assert_allclose(np.sqrt(fit.covariance.diagonal()), certified[:, 1], rtol=1e-9)


def test_five_points_get_honest_intervals():
    rng, x = np.random.default_rng(0), np.arange(5.0)
    hits = []
    for _ in range(2000):
        fit = cw.fit(x, 1 + 2 * x + rng.normal(size=5), method="line")
        (low, high), (lower, upper) = fit.band(3.5), fit.interval(3.5)
        hits.append([low < 8 < high, lower < 8 + rng.normal() < upper])
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.015)


def test_evidence_tuning_meets_mackays_conditions():
    fit = cw.fit(X, Y, method=cw.RBF(7, 2.5, linear=False))
    alpha, beta, phi = fit.settings["alpha"], fit.settings["beta"], gaussians(X)
    eigenvalues = beta * np.linalg.eigvalsh(phi.T @ phi)
    gamma = np.sum(eigenvalues / (eigenvalues + alpha))
    assert alpha == pytest.approx(gamma / (fit.weights @ fit.weights), rel=0.03)
    assert beta == pytest.approx((X.size - gamma) / np.sum((Y - fit(X)) ** 2), rel=0.01)


@pytest.mark.parametrize(("given", "tuned"), [({"alpha": 0.3}, "beta"), ({"beta": 20.0}, "alpha")])
def test_the_precision_not_given_maximises_the_evidence(given, tuned):
    fit = cw.fit(X, Y, method=cw.RBF(7, 2.5, linear=False, **given))
    values = fit.settings[tuned] * np.array([0.9, 1, 1.1])
    evidence = [slow_evidence(gaussians(X), Y, **given, **{tuned: value}) for value in values]
    assert np.argmax(evidence) == 1
    assert fit.log_evidence == pytest.approx(evidence[1])


def test_evidence_integrates_over_an_unknown_noise_level():
    x, y = X[:12], Y[:12]
    fit = cw.fit(x, y, method=cw.Line(alpha=None, intercept=False))
    ridge = fit.settings["alpha"] / fit.settings["beta"] * np.abs(x).max() ** 2

    def density(log_sd):
        beta = np.exp(-2 * log_sd)
        return np.exp(slow_evidence(x[:, None], y, ridge * beta, beta) - fit.log_evidence)

    assert integrate.quad(density, -2, 4)[0] == pytest.approx(1, rel=1e-6)


def test_evidence_finds_a_planted_degree():
    y = 1 + X - 0.1 * X**3 + np.random.default_rng(1).normal(size=X.size)
    assert np.argmax([cw.fit(X, y, method=cw.Polynomial(d)).log_evidence for d in range(8)]) == 3


def refit_errors(design, ridge):
    phi, errors = design.features(design.u).T, []
    for i in range(len(phi)):
        rest, target = np.delete(phi, i, 0), np.delete(design.v, i)
        weights = np.linalg.solve(rest.T @ rest + ridge * np.eye(phi.shape[1]), rest.T @ target)
        errors.append(design.v[i] - phi[i] @ weights)
    return np.array(errors)


def test_leave_one_out_equals_refitting():
    design = Design.of(Terms.of(gaussian, np.linspace(-8, 12, 12), 2.0), X, Y)
    residuals = Solution.of(design, np.sqrt(0.2) * np.eye(12)).leave_one_out(design)
    assert_allclose(residuals, refit_errors(design, 0.2), atol=1e-10)
    ridge, score = RidgePath.of(design, 0).by_cross_validation()
    errors = [np.mean(refit_errors(design, ridge * np.e**step) ** 2) for step in (-1, 0, 1)]
    assert np.argmin(errors) == 1
    assert np.exp(-score) == pytest.approx(errors[1])


def test_many_rows_match_least_squares():
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(2, 5000))
    assert_allclose(cw.fit(x, y, method=cw.Polynomial(3)).weights, np.polyfit(x, y, 3)[::-1])


def test_draws_follow_the_band():
    fit = cw.fit(X[:8], Y[:8], method="line")
    draws = fit.draws(NEW, 40_000)
    gap = np.quantile(draws, [0.05, 0.95], axis=0) - fit.band(NEW, 0.9)
    assert np.abs(gap / fit.sd(NEW)).max() < 0.06
    assert_allclose(fit.draws(NEW[:3], 40_000), draws[:, :3])


def test_a_log_axis_gives_the_mean_not_the_median():
    rng = np.random.default_rng(3)
    x = rng.uniform(1, 50, 20_000)
    y = 2 * x**1.5 * rng.lognormal(-0.5, 1, x.size)  # the factor's mean is 1, its median 0.61
    fit = cw.fit(x, y, method="line", xscale="log", yscale="log")
    assert fit(20) == pytest.approx(2 * 20**1.5, rel=0.03)
    assert fit.sd(20) == pytest.approx(fit.draws(20, 20_000).std(), rel=0.03)
    assert np.isnan(fit(-1))
