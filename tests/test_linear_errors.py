"""Quoted errors and experiments under the methods with a single basis."""

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st

import curvewise as cw
from curvewise.models.linear.group_effects import Whitening, WithinBetween
from curvewise.models.linear.regression import Observations, regress

GRID = np.linspace(0.5, 9.5, 19)


def line(x):
    return 2 + 0.5 * x


def covered(limits, truth):
    return np.mean((limits[0] < truth) & (truth < limits[1]))


def labs(rng, sizes, errors, *, scale=False, noise=0.1):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    x, error = rng.uniform(0, 10, groups.size), np.asarray(errors)[groups]
    y = line(x) * (1 + error) if scale else line(x) + error
    return x, y + rng.normal(0, np.broadcast_to(noise, len(sizes))[groups]), groups


@pytest.mark.parametrize("shortfall", [0.01, 0.8])
@pytest.mark.parametrize(
    "method", [cw.Polynomial(2), cw.Basis([lambda x: x, np.square], intercept=True)]
)
def test_believable_errors_give_textbook_weighted_least_squares(method, shortfall):
    rng = np.random.default_rng(1)
    x, sigma = rng.uniform(0, 10, 30), rng.uniform(0.05, 0.5, 30)
    y = line(x) + rng.normal(0, shortfall * sigma)
    weights, covariance = scipy.optimize.curve_fit(
        lambda x, a, b, c: a + b * x + c * x**2, x, y, sigma=sigma, absolute_sigma=True
    )
    fit = cw.fit(x, y, sigma=sigma, method=method)
    assert fit.weights == pytest.approx(weights, abs=1e-6)
    assert fit.covariance == pytest.approx(covariance, rel=1e-3)
    assert fit.chi2_per_dof == pytest.approx(np.sum(((y - fit(x)) / sigma) ** 2) / 27)


def test_two_points_with_errors_make_a_line():
    fit = cw.fit([0, 1], [1, 3], sigma=[0.1, 0.2], method="line")
    assert fit.sd([0, 1]) == pytest.approx([0.1, 0.2])
    assert fit.chi2_per_dof is None


@pytest.mark.parametrize("alpha", [0.0, 0.3])
def test_one_sigma_that_holds_is_beta(alpha):
    x, y, _ = labs(np.random.default_rng(0), [20], [0], noise=0.1)
    quoted = cw.fit(x, y, sigma=0.2, method=cw.Line(alpha))
    stated = cw.fit(x, y, method=cw.Line(alpha, beta=25))
    assert quoted.weights == pytest.approx(stated.weights)
    assert quoted.covariance == pytest.approx(stated.covariance)
    assert quoted.log_evidence == pytest.approx(stated.log_evidence)
    with pytest.raises(cw.InputError, match="beta and sigma"):
        cw.fit(x, y, sigma=0.2, method=cw.Line(beta=25))


@pytest.mark.parametrize(("factor", "added"), [(3.0, 0.0), (1.0, 0.3)])
def test_excess_scatter_is_inferred_in_its_own_form(factor, added):
    rng = np.random.default_rng(2)
    x, sigma = rng.uniform(0, 10, 2000), np.exp(rng.normal(-2, 0.8, 2000))
    y = line(x) + rng.normal(0, np.hypot(factor * sigma, added))
    fit = cw.fit(x, y, sigma=sigma, method="line")
    for new in (0.01, 1.0):
        half = np.ptp(fit.interval(5.0, sigma=new)) / 2
        assert half == pytest.approx(1.96 * np.hypot(factor * new, added), rel=0.07)


def test_rbf_does_not_chase_errors_quoted_too_small():
    rng = np.random.default_rng(3)
    x = rng.uniform(0, 10, 100)
    fit = cw.fit(x, np.sin(x) + rng.normal(0, 0.1, 100), sigma=0.005, method="rbf")
    assert fit(GRID) == pytest.approx(np.sin(GRID), abs=0.1)
    assert 250 < fit.chi2_per_dof < 600


def test_a_given_sigma_replaces_the_fitted_noise():
    x, y, _ = labs(np.random.default_rng(0), [500], [0])
    half = np.ptp(cw.fit(x, y, method="line").interval(5.0, sigma=2.0)) / 2
    assert half == pytest.approx(2 * 1.96, rel=0.01)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_group_algebra_agrees_with_the_dense_covariance(seed):
    rng = np.random.default_rng(seed)
    groups, rows = rng.permutation(np.arange(12) % 5), rng.normal(size=(12, 3))
    sds, lever, variances = rng.uniform(0.1, 2, 12), rng.normal(size=12), rng.uniform(0, 3, 5)
    dense = np.diag(sds**2) + (groups[:, None] == groups) * np.outer(
        lever * variances[groups], lever
    )
    products = rows.T @ np.linalg.solve(dense, rows)
    whitening = Whitening(sds, groups, lever, variances)
    assert whitening(rows).T @ whitening(rows) == pytest.approx(products)
    assert whitening.log_jacobian() == pytest.approx(-np.linalg.slogdet(dense)[1] / 2)
    solution, _ = WithinBetween.of(rows, np.zeros((0, 3)), whitening).solve(variances)
    assert solution.mean == pytest.approx(np.linalg.solve(products[:2, :2], products[:2, 2]))


@pytest.mark.parametrize(
    ("scale", "yscale", "kind"),
    [(False, "linear", "offset"), (True, "linear", "scale"), (True, "log", "scale")],
)
def test_planted_systematic_errors_are_found(scale, yscale, kind):
    errors, noise = np.array([-0.1, -0.04, 0.0, 0.05, 0.09]), np.array([1, 1, 4, 1, 1]) / 100
    x, y, groups = labs(np.random.default_rng(4), [60] * 5, errors, scale=scale, noise=noise)
    found = cw.fit(x, y, groups=groups, method="rbf", yscale=yscale)._result.experiments
    assert {each.kind for each in found} == {kind}
    assert [each.error for each in found] == pytest.approx(errors, abs=0.02)
    scatters = np.array([each.scatter for each in found])
    assert scatters / np.median(scatters) == pytest.approx(100 * noise, rel=0.35)


def test_a_large_lab_does_not_outvote_small_ones():
    errors = [0.8, 0.05, -0.1, 0.1, -0.05, 0.0]
    x, y, groups = labs(np.random.default_rng(5), [200] + [10] * 5, errors)
    assert cw.fit(x, y, method="line")(5.0) > line(5.0) + 0.6
    assert cw.fit(x, y, groups=groups, method="line")(5.0) == pytest.approx(line(5.0), abs=0.1)


def test_the_band_widens_where_a_lab_overlaps_no_other():
    rng = np.random.default_rng(6)
    groups = np.repeat(np.arange(9), 25)
    x = np.where(groups < 8, rng.uniform(0, 5, 225), rng.uniform(8, 10, 225))
    y = np.sin(x) + rng.normal(0, 0.3, 9)[groups] + rng.normal(0, 0.03, 225)
    fit = cw.fit(x, y, groups=groups, method="rbf")
    assert fit.sd(9.0) > 1.8 * fit.sd(2.5)


def test_band_and_interval_cover_with_few_labs():
    rng, bands, intervals = np.random.default_rng(7), [], []
    for _ in range(150):
        x, y, groups = labs(rng, [40, 10, 10, 10], rng.normal(0, 0.3, 4))
        fit = cw.fit(x, y, groups=groups, method="line")
        bands.append(covered(fit.band(GRID), line(GRID)))
        intervals.append(covered(fit.interval(GRID), line(GRID) + rng.normal(0, 0.316, GRID.size)))
    assert 0.9 < np.mean(bands) < 0.98
    assert 0.9 < np.mean(intervals) < 0.98


def test_a_design_of_several_inputs_with_500_groups():
    rng = np.random.default_rng(8)
    design, groups = np.c_[np.ones(2000), rng.normal(size=(2000, 2))], np.arange(2000) % 500
    errors = rng.normal(0, 1, 500)
    v = design @ [1, 2, 3] + errors[groups] + rng.normal(0, 0.1, 2000)
    fit = regress(design, np.zeros((0, 3)), Observations(v, None, groups, 0.0), 1.0)
    assert fit.weights[1:] == pytest.approx([2, 3], abs=0.01)
    assert fit.scatter.usual == pytest.approx(0.1, rel=0.1)
    assert np.std(fit.tau.biases[0] - errors) < 0.06


@pytest.mark.parametrize("method", ["line", "rbf", cw.RBF(tuning="cv")])
def test_units_do_not_matter_and_the_fit_can_be_saved(method, tmp_path):
    x, y, groups = labs(np.random.default_rng(9), [15, 15, 1], [0.3, -0.2, 0.1])
    fit = cw.fit(x, y, sigma=0.03, groups=groups, method=method)
    cw.fit(x, 1e-9 * y, sigma=3e-11, groups=groups, method=method).save(tmp_path / "fit.json")
    small = cw.load(tmp_path / "fit.json")
    assert 1e9 * np.array(small.interval(GRID)) == pytest.approx(np.array(fit.interval(GRID)))


def test_a_lone_experiment_keeps_its_curve():
    x = np.geomspace(1, 100, 60)
    y = x**2 * np.exp(np.random.default_rng(0).normal(0, 0.02, x.size))
    fit = cw.fit(x, y, groups=["A"] * 60, xscale="log", yscale="log", method=cw.Line())
    assert fit(10.0) == pytest.approx(100, rel=0.02)


@pytest.mark.filterwarnings("error")
def test_a_band_of_many_decades_overflows_nothing_in_the_formula():
    rng = np.random.default_rng(43)
    x, y = rng.uniform(1, 10, 3), np.exp(rng.normal(0, 2, 3))
    fit = cw.fit(x, y, sigma=0.3 * y * rng.uniform(0.2, 2, 3), yscale="log", method=cw.RBF())
    assert "not shown" in fit.summary()
