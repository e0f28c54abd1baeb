"""The models of several inputs, against textbook formulas and planted answers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.models.findings import UnusedInputs
from curvewise.models.gp.evidence import Evidence, ScaledPoints
from curvewise.models.gp.prior import Hyperparameters

METHODS = [cw.Line(), cw.RBF(), cw.Adaptive()]
each_method = pytest.mark.parametrize("method", METHODS, ids=["line", "rbf", "default"])


def solve(x, y, method=METHODS[2], **options):
    return cw.fit(x, y, method=method, **options)._result


def truth(x):
    return np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] - 1


def sample(count=120, inputs=3, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.1, 2, (count, inputs))
    return x, truth(x) + noise * rng.standard_normal(count)


def error(result, inputs=3, function=truth):
    at = sample(300, inputs, seed=99)[0]
    return np.sqrt(np.mean((result.posterior.mean(at) - function(at)) ** 2))


def test_longley(data):
    lines = (data / "nist" / "Longley.dat").read_text().splitlines()
    certified = np.array([line.split()[1:] for line in lines[30:37]], dtype=float)
    table = np.loadtxt(lines[60:76])
    found = solve(table[:, 1:], table[:, 0], cw.Line()).coefficients
    np.testing.assert_allclose(found.weights, certified[:, 0], rtol=1e-10)
    np.testing.assert_allclose(found.covariance.diagonal() ** 0.5, certified[:, 1], rtol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
def test_line_with_given_precisions_is_the_textbook_posterior(intercept):
    x, y = sample(20)
    design = np.column_stack([np.ones((20, int(intercept))), x])
    covariance = np.linalg.inv(3 * np.eye(design.shape[1]) + 7 * design.T @ design)
    result = solve(x, y, cw.Line(3, 7, intercept=intercept))
    np.testing.assert_allclose(result.coefficients.weights, 7 * covariance @ design.T @ y)
    np.testing.assert_allclose(result.coefficients.covariance, covariance)
    variances = np.einsum("nj,jk,nk->n", design, covariance, design)
    np.testing.assert_allclose(result.posterior.curve(x).sd() ** 2, variances)


def test_line_with_sigma_is_weighted_least_squares():
    x, y = sample(30)
    sigma = np.linspace(2, 9, 30)
    expected = np.linalg.lstsq(np.column_stack([np.ones(30), x]) / sigma[:, None], y / sigma)[0]
    np.testing.assert_allclose(solve(x, y, cw.Line(), sigma=sigma).coefficients.weights, expected)


def test_the_evidences_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    t = rng.uniform(-1, 1, (25, 3))
    points = ScaledPoints(t, rng.normal(size=25), np.full(25, 0.1), np.arange(25) % 3, t[:, 0])
    start = Hyperparameters.start(3, {}, 3.0)
    start = start.having(**{k: v + rng.normal(0, 0.7, v.size) for k, v in start.values.items()})
    for name, slopes in Evidence(start, points).gradient().items():
        for step, slope in zip(1e-5 * np.eye(slopes.size), slopes, strict=True):
            moved = [start.having(**{name: start[name] + s}) for s in (step, -step)]
            ends = [Evidence(theta, points) for theta in moved]
            assert slope == pytest.approx((ends[0].cost - ends[1].cost) / 2e-5, abs=1e-5)


def test_the_centres_stand_for_the_whole_gaussian_process():
    x, y = sample()
    data = Measurements.of(x, y)
    posterior = cw.RBF().solve_surface(data, 0).posterior
    kernel, axis, at = posterior.basis.kernel, posterior.y_axis, sample(50, seed=1)[0]
    w = np.array([a.forward(c) for a, c in zip(posterior.axes, np.r_[data.x, at].T, strict=True)]).T
    whole = kernel.ard_covariance(w, w) + kernel.features(w) @ kernel.features(w).T
    seen = whole[:120, :120] + posterior.noise_model.excess.sd**2 * np.eye(120)
    gain = np.linalg.solve(seen, whole[:120, 120:]).T
    sd = axis.unit * (whole[120:, 120:] - gain @ whole[:120, 120:]).diagonal() ** 0.5
    assert len(posterior.basis.centres) < 80
    assert (np.abs(posterior.mean(at) - axis.back(gain @ axis.forward(data.y))) < sd / 2).all()
    np.testing.assert_allclose(posterior.curve(at).sd() / posterior.widening, sd, rtol=0.15)


@pytest.mark.parametrize("method", METHODS[1:])
def test_useless_inputs_drop_out_and_error_bars_grow(method):
    result = solve(*sample(150, 6), method)
    assert result.findings == (UnusedInputs(without_effect=("x4", "x5", "x6")),)
    assert np.isinf(result.posterior.form.length_scales).tolist() == [False] * 3 + [True] * 3
    assert error(result, 6) < 0.035
    sds = result.posterior.curve(np.outer([1, 2.3, 3, 30], np.ones(6))).sd()
    assert (np.diff(sds) > 0).all()
    assert sds[2] > 10 * sds[0]


@each_method
def test_redundant_columns_do_no_harm(method):
    def padded(x):
        return np.column_stack([x, 0 * x[:, 0] + 0.1, 273.15 - 3 * x[:, 0], x[:, 1] + x[:, 2]])

    x, y = sample()
    result, at = solve(padded(x), y, method), sample(300, seed=99)[0]
    assert np.std(result.posterior.mean(padded(at)) - truth(at)) < 1.3 * error(solve(x, y, method))
    (unused,) = result.findings
    assert unused.constant == ("x4",)
    assert "x5" in unused.copies + unused.collinear


@each_method
@settings(max_examples=4)
@given(st.integers(0, 1000), st.integers(-80, 80))
def test_units_origins_and_order_do_not_matter(method, seed, power):
    x, y = sample(50, seed=seed)
    units, order = 10.0 ** np.array([power, 0, -3]), np.random.default_rng(seed).permutation(50)
    moved = (x + np.array([0, 273.15, -40])) * units
    plain = solve(x, y, method).posterior.curve(x)
    other = solve(moved[order], (y[order] - 9) * units[0], method).posterior.curve(moved)
    np.testing.assert_allclose(other.mean() / units[0] + 9, plain.mean(), atol=1e-5)
    np.testing.assert_allclose(other.sd() / units[0], plain.sd(), rtol=1e-3)


@each_method
@pytest.mark.parametrize("scale", ["auto", "log"])
def test_derivatives_match_differences_of_the_curve_and_of_draws(method, scale):
    x, y = sample()
    posterior = solve(
        x, np.exp(y / 5) - (scale == "auto"), method, xscale=scale, yscale=scale
    ).posterior
    at = np.ones((3, 3)) + np.outer([-1, 0, 1], [1e-3, 0, 0])
    draws = posterior.draws(at, 1500, np.random.default_rng(0))
    for order, stencil in (1, np.array([-500, 0, 500])), (2, np.array([1e6, -2e6, 1e6])):
        found = posterior.partial_derivative(at[1:2], 0, order)
        assert found.mean() == pytest.approx(posterior.mean(at) @ stencil, rel=1e-3, abs=1e-5)
        assert found.sd() == pytest.approx((draws @ stencil).std(), rel=0.3, abs=1e-6)


@each_method
def test_draws_are_functions_with_the_curves_spread(method):
    posterior = solve(*sample(), method).posterior
    at = np.array([[1, 1, 1], [2.5, 1, 1], [9, -4, 1], [np.nan, 1, 1]])
    draws = posterior.draws(at, 2000, np.random.default_rng(0))
    np.testing.assert_allclose(draws.std(axis=0), posterior.curve(at).sd(), rtol=0.06)
    np.testing.assert_allclose(
        posterior.draws(at[1:2], 2000, np.random.default_rng(0)), draws[:, 1:2]
    )
    assert np.isnan(posterior.mean(at)).tolist() == [False, False, False, True]


def test_a_rebuilt_posterior_gives_the_same_answers():
    x, y = sample()
    posterior = solve(x, y, groups=np.arange(120) % 3).posterior
    rebuilt = replace(posterior, root=None)
    np.testing.assert_allclose(rebuilt.curve(x).sd(), posterior.curve(x).sd())


def test_the_curve_is_the_mean_on_a_log_axis():
    x, y = sample(600, noise=0.7)
    result, at = solve(x, np.exp(y)), sample(300, seed=1)[0]
    assert result.posterior.y_axis.log
    ratio = result.posterior.mean(at) / np.exp(truth(at) + 0.7**2 / 2)
    assert np.median(ratio) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("size", [3, 1e3, 1e9])
def test_gross_outliers_are_set_aside(size):
    x, y = sample(150)
    y[:4] += size * np.array([1, -1, 2, 1])
    data = Measurements.of(x, y)
    result = cw.Adaptive().solve_surface(data, 0)
    assert sorted(data.rows[result.outliers]) == [0, 1, 2, 3]
    assert error(result) < 0.04


@pytest.mark.parametrize("method", METHODS[1:])
def test_understated_errors_show_in_chi2(method):
    result = solve(*sample(200, noise=0.1), method, sigma=0.05)
    assert result.chi2_per_dof == pytest.approx(4, rel=0.25)
    assert result.posterior.noise(np.ones((1, 3))) == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("kind", ["offset", "scale"])
@pytest.mark.parametrize("method", METHODS[1:])
def test_experiments_errors_are_recovered(method, kind):
    (x, y), groups, errors = sample(200), np.arange(200) % 4, np.array([0.15, -0.1, 0, -0.05])
    result = solve(x, y + errors[groups] * (y if kind == "scale" else 1), method, groups=groups)
    assert {each.kind for each in result.experiments} == {kind}
    np.testing.assert_allclose([each.error for each in result.experiments], errors, atol=0.04)
    assert error(result) < 0.045


def test_noise_is_not_taken_for_structure():
    for seed in range(3):
        x, y = sample(60, 8, noise=0.3, seed=seed)
        result = solve(x, y - truth(x) + x[:, 0] - 2)
        assert error(result, 8, lambda at: at[:, 0] - 2) < 0.15


def test_rbf_honours_its_settings():
    x, y = sample()
    posterior = solve(x, y, cw.RBF(n_basis=17, width=0.8, beta=400, linear=False)).posterior
    assert len(posterior.basis.centres) == posterior.weights.size == 17
    np.testing.assert_allclose(posterior.form.length_scales * np.ptp(x, axis=0) / 2, 0.8)
    np.testing.assert_allclose(posterior.noise(x), 0.05)
    with pytest.raises(cw.InputError, match="leave out alpha"):
        solve(x, y, cw.RBF(alpha=1))


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize("options", [{}, {"sigma": 0.1}, {"groups": [0, 1, 0, 1, 2]}])
@pytest.mark.parametrize("level", [0, 1, 7.3])
def test_few_points_or_a_constant_y_give_finite_answers(method, options, level):
    x, y = sample(5, 9)
    y = y if level == 1 else np.full(5, level)
    posterior = solve(x, y, method, **options).posterior
    lower, upper = posterior.measurement(x).central(0.95)
    assert np.isfinite([lower, upper]).all()
    assert ((lower <= y) & (y <= upper)).all()


@pytest.mark.parametrize("method", METHODS[1:])
def test_fine_structure_is_not_taken_for_noise(method):
    def ripples(x):
        return np.sin(11 * x[:, 0]) * np.cos(9 * x[:, 1])

    x, y = sample(500)
    assert error(solve(x, y - truth(x) + ripples(x), method), 3, ripples) < 0.1


def test_copied_rows_count_once():
    x, y = sample(60)
    twice, once = solve(np.r_[x, x], np.r_[y, y]), solve(x, y)
    np.testing.assert_allclose(twice.posterior.curve(x).sd(), once.posterior.curve(x).sd())


def test_rare_events_are_not_outliers():
    x, _ = sample(200)
    result = solve(x, np.random.default_rng(1).random(200) < 0.08)
    assert not result.outliers.size
    assert result.posterior.mean(x).mean() == pytest.approx(0.08, abs=0.03)


def test_a_lone_peak_is_neither_noise_nor_outliers():
    def peak(x):
        return np.exp(-np.square(x[:, :2] - 1).sum(axis=1) / 0.02)

    x, y = sample(500, noise=0.01)
    assert error(solve(x, y - truth(x) + peak(x)), 3, peak) < 0.015


def test_groups_split_across_batches_give_the_dense_posterior(monkeypatch):
    x, y = sample()
    posterior = solve(x, y * (1 + np.arange(120) % 3 / 9), groups=np.arange(120) % 3).posterior
    points, errors = posterior.training_set, posterior.training_set.whitening
    columns, remainder = posterior.basis.at(points.w)
    shared = np.equal.outer(errors.groups, errors.groups) * errors.variances[errors.groups]
    noise = np.diag(errors.sds**2 + remainder) + shared * np.outer(errors.lever, errors.lever)
    dense = np.linalg.inv(np.eye(columns.shape[1]) + columns.T @ np.linalg.solve(noise, columns))
    monkeypatch.setattr("curvewise.models.gp.inducing._CELLS", 17 * columns.shape[1])
    root = points.solve(posterior.basis, y).root
    np.testing.assert_allclose(root @ root.T, dense, atol=1e-7)


CUBE = np.array(list(itertools.product([-1.0, 0, 1], repeat=3)))
EDGES, CORNERS, FACES = (CUBE[np.count_nonzero(CUBE, axis=1) == k] for k in (2, 3, 1))
DESIGNS = {
    "box-behnken": np.r_[EDGES, np.zeros((3, 3))],
    "composite": np.r_[CORNERS / 1.68, FACES, np.zeros((6, 3))],
    "factorial": CUBE,
    "random": np.random.default_rng(0).uniform(-1, 1, (24, 3)),
}
REGION = np.random.default_rng(1).uniform(-1, 1, (2000, 3))
TOP = np.array([0.3, -0.2, 0.4])


def dome(x):
    return 80 - np.sum((x - TOP) @ [[5, 1, 0], [1, 4, -1], [0, -1, 3]] * (x - TOP), axis=1)


def second_order(x):
    padded = np.c_[np.ones(len(x)), x].T
    return np.column_stack([a * b for a, b in itertools.combinations_with_replacement(padded, 2)])


@pytest.mark.parametrize("design", DESIGNS)
def test_a_quadratic_is_found_about_as_well_as_by_quadratic_regression(design):
    x, ours, textbook = DESIGNS[design], [], []
    for seed in range(5):
        y = dome(x) + np.random.default_rng(seed).normal(0, 0.3, len(x))
        found = solve(x, y).posterior.mean(REGION)
        ours.append(found - dome(REGION))
        weights = np.linalg.lstsq(second_order(x), y)[0]
        textbook.append(second_order(REGION) @ weights - dome(REGION))
        np.testing.assert_allclose(REGION[found.argmax()], TOP, atol=0.2)
    assert np.linalg.norm(ours) < 1.3 * np.linalg.norm(textbook)


def test_the_flat_limit_gives_an_exact_quadratic():
    x = DESIGNS["box-behnken"]
    np.testing.assert_allclose(solve(x, dome(x)).posterior.mean(REGION), dome(REGION), atol=0.01)


def test_the_band_allows_for_a_cubic_that_three_levels_cannot_see():
    def cubic(x):
        return dome(x) + 2 * (x[:, 0] ** 3 - x[:, 0])

    x = DESIGNS["box-behnken"]
    posterior = solve(x, cubic(x) + np.random.default_rng(0).normal(0, 0.1, 15)).posterior
    lower, upper = posterior.curve(REGION).central(0.95)
    assert np.mean((lower < cubic(REGION)) & (cubic(REGION) < upper)) > 0.9
    assert posterior.curve(x).sd().max() < 0.3


@pytest.mark.parametrize(
    ("rows", "columns", "value"),
    [
        ([7], [0], -9999),
        ([7], [2], 1e300),
        ([7], [1], 99),
        (range(12), [0], -999),
        ([3, 9], [0], [[-9999], [9999]]),
        ([3, 9], [0, 1, 2, 3], -9999),
        (range(12), [3], 9999),
    ],
)
def test_wild_cells_leave_the_fit_of_the_other_rows(rows, columns, value):
    table = np.column_stack(sample(60))
    rest = np.delete(table, rows, axis=0)
    table[np.ix_(rows, columns)] = value
    fit, clean = cw.fit(table[:, :3], table[:, 3]), cw.fit(rest[:, :3], rest[:, 3])
    assert fit.outliers.tolist() == list(rows)
    np.testing.assert_allclose(fit.band(rest[:, :3]), clean.band(rest[:, :3]))


@pytest.mark.parametrize("kind", ["decades", "two sites", "switch"])
def test_remote_values_that_are_real_are_kept(kind):
    (x, y), far = sample(60), np.arange(60) % 4 == 0
    extra = {
        "decades": 10.0 ** (np.arange(60) % 5),
        "two sites": np.linspace(0, 1, 60) + 30 * far,
        "switch": 1.0 * far,
    }[kind]
    effect = 100 * extra if kind == "switch" else np.log1p(extra)
    assert not solve(np.c_[x, extra], y + effect).outliers.size
