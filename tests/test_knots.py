"""Free-knot splines and piecewise polynomials."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.models.splines.prior import SplineSpace
from curvewise.models.splines.schedule import KnotSampler

METHODS = [cw.FreeKnotSpline(), cw.PiecewisePolynomial()]
FAMILIES = [(d, c, False) for d in range(4) for c in range(-1, d)] + [(3, 2, True)]
X = np.linspace(0, 10, 150)
LOG_G_OVER_N = np.r_[0, np.arange(0.05, 35, 0.1)]  # log(g/n), and below it its prior
G_PRIOR = np.r_[0.9, 0.1 * 0.05 * np.exp(-LOG_G_OVER_N[1:] / 2)]


def noisy(values, sd, seed=0):
    return np.random.default_rng(seed).normal(values, sd)


def design(u, knots, degree, continuity, natural):
    """Textbook bases: truncated powers, or the natural splines that interpolate unit vectors."""
    if natural:
        return CubicSpline([-1, *knots, 1], np.eye(len(knots) + 2), bc_type="natural")(u)
    powers = range(continuity + 1, degree + 1)
    columns = [(u > knot) * (u - knot) ** j for knot in knots for j in powers]
    return np.column_stack([u**j for j in range(degree + 1)] + columns)


def dense(basis, v, weights, g, known):
    """The log evidence under a g-prior with a flat level, and the posterior mean."""
    root, level = np.sqrt(weights), np.average(v, weights=weights)
    white = root * (v - level)
    fitted = root[:, None] * basis @ np.linalg.lstsq(root[:, None] * basis, white)[0]
    misfit = white @ white - g / (1 + g) * (white @ fitted)
    gain = white @ white - misfit if known else (1 - v.size) * np.log(misfit)
    mean = level + np.multiply.outer(g / (1 + g), fitted / root)
    return (gain - (basis.shape[1] - 1) * np.log1p(g)) / 2, mean


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_evidence_and_curves_match_the_dense_formulas(family, known):
    rng = np.random.default_rng(1)
    u = np.r_[-1, np.sort(rng.uniform(-1, 1, 90)), 1]
    v, weights = noisy(np.sin(7 * u), 0.2), rng.uniform(10, 40, u.size)
    with KnotSampler(SplineSpace(*family, False, 5.0, 6), u, rng, 1500) as sampler:
        sampler.observe(v, weights, known=known)
        draws = sampler.sample()
    for run in sampler.runs:
        status = run.chain.status
        g = u.size * np.exp(max(status["log_g_over_n"], 0))
        expected, _ = dense(design(u, 2 * run.places[1:-1] - 1, *family), v, weights, g, known)
        assert run.chain.splines.scores[status["side"]] == pytest.approx(expected, abs=1e-4)
    curves = draws.curves(jumps=family[1] < 0)(u)
    assert np.allclose(draws.moments(u), [curves.mean(axis=0), curves.var(axis=0)], atol=1e-10)
    basis = design(u, draws.knots()[-draws.counts[-1] :], *family)
    assert np.allclose(basis @ np.linalg.lstsq(basis, curves[-1])[0], curves[-1], atol=1e-6)


@pytest.mark.parametrize("prior", ["poisson", "uniform"])
def test_steps_match_exact_enumeration(prior):
    """Only the gaps that hold a knot matter, and each has the prior chance 1/(n − 1)."""
    x, y = np.arange(7.0), np.array([0.1, -0.3, 0.2, 1.4, 0.9, 1.2, 2.5])
    counts, logs, means = [], [], []
    for count in range(4):
        log_prior = (
            count * np.log(2 / 6) if prior == "poisson" else np.log([1, 1, 2, 6][count] / 6**count)
        )
        for gaps in itertools.combinations(np.arange(6) + 0.5, count):
            basis = design(x, gaps, 0, -1, False)
            evidence, mean = dense(basis, y, np.ones(7), 7 * np.exp(LOG_G_OVER_N), False)
            counts += [count] * evidence.size
            logs += list(evidence + log_prior + np.log(G_PRIOR))
            means += list(mean)
    chances = np.exp(logs - logsumexp(logs))
    method = cw.PiecewisePolynomial(0, prior=prior, mean_knots=2, max_knots=3)
    fits = [cw.fit(x, y, method=method, rng=seed) for seed in range(20)]
    drawn = np.concatenate([fit.knots.counts for fit in fits])
    assert np.bincount(drawn) / drawn.size == pytest.approx(np.bincount(counts, chances), abs=0.02)
    assert np.mean([fit(x) for fit in fits], axis=0) == pytest.approx(chances @ means, abs=0.025)


@pytest.mark.parametrize("q", [0.2, 0.5])
def test_a_quantile_matches_quadrature(q):
    """One level, or two with a step between any two points."""
    x, y = np.arange(8.0), np.array([0.1, -0.6, 0.4, 0.0, 1.4, 0.7, 1.9, 1.1])
    scales, share = np.linspace(0.2, 0.4, 8), q * (1 - q)
    weights, levels = share / scales**2, np.linspace(-12, 12, 2401)
    with KnotSampler(
        SplineSpace(0, -1, False, False, None, 1), x / 3.5 - 1, np.random.default_rng(0), 40_000
    ) as s:
        s.observe(y, weights, known=True)
        s.observe_quantile(y, q)
        drawn = [s.sample() for _ in range(10)]
    residuals = y[:, None] - levels
    losses = residuals * (q - (residuals < 0)) / scales[:, None]
    g, centred = 8 * np.exp(LOG_G_OVER_N)[:, None], levels - np.average(y, weights=weights)
    masses, means = [], []
    for cut in range(8):
        mass, mean = G_PRIOR * g[:, 0] ** 0.5 / (7 if cut else 1), np.zeros((g.size, 8))
        for part in [slice(cut), slice(cut, 8)][cut == 0 :]:
            precision = weights[part].sum() / g
            density = np.exp(-losses[part].sum(axis=0) - precision * centred**2 / 2)
            mass = mass * 0.01 * (density * np.sqrt(precision / (2 * np.pi))).sum(axis=1)
            mean[:, part] = (density @ levels / density.sum(axis=1))[:, None]
        masses.append(mass)
        means.append(mean)
    chances = masses / np.sum(masses)
    assert np.mean([d.counts for d in drawn]) == pytest.approx(chances[1:].sum(), abs=0.03)
    found = np.mean([d.moments(x / 3.5 - 1)[0] for d in drawn], axis=0)
    assert found == pytest.approx(np.einsum("cg,cgn->n", chances, means), abs=0.04)


def test_a_quantile_follows_the_pilots_log_axis():
    x = np.linspace(0, 1, 600)
    data = Measurements.of(x, np.exp(noisy(5 * x, 0.3)), yscale="log")
    pilot = cw.FreeKnotSpline().solve(data, 0)
    scales = np.full(x.size, 0.09 * 0.3 / 0.1755)
    found = cw.PiecewisePolynomial().solve_quantile(data, 0.9, scales, pilot, 0).posterior
    logs = np.log(found.curve(found.x_axis.forward(x)).mean())
    assert np.abs(logs - 5 * x - 0.3 * 1.2816).mean() < 0.06


PLANTED = [
    (cw.PiecewisePolynomial(0), 1.0 * (X > 4)),
    (cw.PiecewisePolynomial(1), np.abs(X - 4)),
    (cw.PiecewisePolynomial(2), np.maximum(X - 4, 0) ** 2),
    (cw.PiecewisePolynomial(1, -1), X / 5 + (X > 4)),
]
TRAPPED = pytest.mark.xfail(
    reason="a chain can be trapped with two knots about a jump, and two points between them",
    strict=True,
)


@pytest.mark.parametrize(
    ("method", "truth"), [*PLANTED[:-1], pytest.param(*PLANTED[-1], marks=TRAPPED)]
)
def test_a_planted_knot_is_found_alone(method, truth):
    for seed in range(8):
        knots = cw.fit(X, noisy(truth, 0.05), method=method, rng=seed).knots
        assert knots.probabilities().get(1, 0) > 0.8


@pytest.mark.parametrize(("method", "truth"), PLANTED)
def test_a_planted_knot_is_placed_written_and_saved(method, truth, tmp_path):
    fit = cw.fit(X, noisy(truth, 0.05), method=method)
    assert fit.knots.typical().size
    assert fit.knots.typical() == pytest.approx(4, abs=0.1)
    assert "(x - " in str(fit.formula())
    assert len(str(fit.formula())) < 80
    fit.save(tmp_path / "fit.json")
    again = cw.load(tmp_path / "fit.json")
    assert np.array_equal(again(X), fit(X))
    assert again.knots.probabilities() == fit.knots.probabilities()


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(-8, 8), st.floats(-1e3, 1e3))
def test_units_and_origins_do_not_matter(method, power, shift):
    y, unit = noisy(np.sin(X), 0.2), 10**power
    plain = cw.fit(X, y, method=method)(X)
    moved = cw.fit(unit * (X + shift), (y - shift) / unit, method=method)(unit * (X + shift))
    assert np.abs(moved * unit + shift - plain).max() < 0.04


@pytest.mark.parametrize("method", METHODS)
def test_precise_data_are_not_shrunk(method):
    fit = cw.fit(X, noisy(np.sin(X), 1e-3), method=method)
    assert np.std(fit(X) - np.sin(X)) < 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factor", [1 / 3, 1, 3])
def test_quoted_errors_are_a_floor(method, factor):
    sds = 0.1 * np.exp(noisy(0 * X, 0.7, seed=5))
    result = method.solve(Measurements.of(X, noisy(np.sin(X), sds), sigma=sds / factor), 0)
    assert result.chi2_per_dof == pytest.approx(factor**2, rel=0.3)
    noise = np.median(result.posterior.noise(np.linspace(-1, 1, 50)))
    assert noise == pytest.approx(0.1 / min(factor, 1), rel=0.3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("x", [np.arange(5.0), np.repeat([0.0, 1, 3], 4), np.geomspace(1, 1e5, 30)])
def test_few_tied_or_bunched_points(method, x):
    assert cw.fit(x, 2 * x + 1, method=method)(x) == pytest.approx(2 * x + 1, abs=0.01 * x.max())
    assert cw.fit(x, 0 * x + 3, method=method)(x) == pytest.approx(3)


def test_crowded_knots_leave_no_rounding_error():
    x = np.linspace(0, 1, 20_000)
    fit = cw.fit(x, noisy(1.0 * (x > 0.3), 0.01), method=cw.FreeKnotSpline(iterations=20_000))
    far = np.linspace(0.9, 0.9 + 1e-7, 50)
    assert np.abs(np.diff(fit(far), 2)).max() < 1e-11
    assert np.std(fit(x) - (x > 0.3)) < 0.003


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: cw.PiecewisePolynomial(4), "degree"),
        (lambda: cw.PiecewisePolynomial(2, 2), "continuity"),
        (lambda: cw.FreeKnotSpline(prior="flat"), "prior"),
        (lambda: cw.FreeKnotSpline(mean_knots=0), "mean_knots"),
        (lambda: cw.FreeKnotSpline(iterations=5), "iterations"),
        (lambda: cw.fit([0, 1, 1], [0, 1, 2], method="piecewise-polynomial"), "3 different x"),
        (lambda: cw.fit(X, X, groups=X > 5, method="free-knot-spline"), "Groups"),
    ],
)
def test_bad_input_is_named(attempt, words):
    with pytest.raises(cw.InputError, match=words):
        attempt()
