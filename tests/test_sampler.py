"""The sampler against exact answers: enumeration, quadrature, dense algebra and its own prior."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate, signal, special, stats

from curvewise.basis import shapes
from curvewise.data.axes import LINEAR
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.collect_draws import drawn, drawn_terms, posterior_of
from curvewise.models.adaptive.mcmc.state import ALL_MOVES, WARM_UP
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.plans import TERMS_FIRST, plans, quantile, sampling
from curvewise.models.adaptive.prior import KINDS, Catalogue, Kind
from curvewise.models.adaptive.start import new_chain
from curvewise.posterior.likelihood import PARTS, skewed_mixture

SCALES = np.array([0.5, 2.0])
LINE = [Kind(shapes.line, 1.0, "term", 0.0, repeat_odds=0)]


def model_of(y, kinds, odds=0.0, **known):
    parts = dict.fromkeys(["background", "trend", "exponent", "skew", "correlation"], odds)
    data = Measurements.of(np.linspace(1, 3, len(y)), y, **known)
    model = CandidateModel.of(data, LINEAR, LINEAR, Catalogue(kinds, **parts))
    return model.with_prior(scales=SCALES, scale_probabilities=np.array([0.5, 0.5]))


def run_with_known_noise(model, sd, draws, smooth=None, correlation=0.0, **moves):
    chain = new_chain(model, draws)
    chain.noise.latent_sd[:], chain.status["usual_terms"] = 1, 1
    for name, value in {
        "log_sd": math.log(sd),
        "log_outlier_rate": -60,
        "correlation": correlation,
    }.items():
        chain.noise.settings[name] = value
    for name, value in (smooth or {}).items():
        chain.background.settings[name] = value
    sampled = {"sweeps": draws, "keep_every": 1, "tally": True}
    advance(chain, plans(moves | {"sweeps": 200}, moves | sampled), 1)
    return chain


def exact(columns, v, sd):
    """The log evidence and the mean curve for these columns and a constant, over all scales."""
    logs, means = [], []
    for scales in itertools.product(SCALES, repeat=len(columns)):
        prior = 100 + sum(s**2 * np.outer(c, c) for s, c in zip(scales, columns, strict=True))
        prior = np.broadcast_to(prior, (v.size, v.size))
        total = prior + sd**2 * np.eye(v.size)
        solved = np.linalg.solve(total, v)
        logs.append(-0.5 * (v @ solved + np.linalg.slogdet(total)[1]))
        means.append(prior @ solved)
    return special.logsumexp(logs) - math.log(len(logs)), special.softmax(logs) @ np.array(means)


def test_steps_and_a_line_match_enumeration():
    y = np.array([0.1, -0.3, 0.2, 1.4, 1.0, 1.3, 2.4])
    step = Kind(shapes.step, 0.8, "term", repeat_odds=0.5)
    model = model_of(y, [step, Kind(shapes.line, 0.5, "term", 0.0, repeat_odds=0)])
    u, v = model.points.u[:7], model.points.v[:7]
    logs, sizes, means = [], [], []
    for has_line, count in itertools.product((0, 1), range(5)):
        odds = 0.5**has_line * math.prod(0.5 * (k + 0.1) if k else 0.8 for k in range(count))
        for gaps in itertools.product(range(6), repeat=count) if has_line + count <= 4 else ():
            evidence, mean = exact([u] * has_line + [1.0 * (u > u[g]) for g in gaps], v, 0.4)
            logs.append(evidence + math.log(odds / math.factorial(count) / 6**count))
            sizes.append(has_line + count)
            means.append(mean)
    probabilities = special.softmax(logs)
    chain = run_with_known_noise(model, 0.4, 40_000, jumps=6, term_moves=2)
    assert_allclose(
        np.bincount(chain.history.sizes - 1) / 40_000, np.bincount(sizes, probabilities), atol=0.01
    )
    assert_allclose(
        posterior_of(model, [chain]).curves(u).mean(axis=0), probabilities @ means, atol=0.01
    )


@pytest.mark.parametrize("moves", [{"block_moves": 6}, {"term_moves": 3}], ids=str)
def test_a_peaks_place_and_width_match_quadrature(moves):
    u = np.linspace(-1, 1, 14)
    y = np.exp(-0.5 * ((u - 0.2) / 0.25) ** 2) + np.random.default_rng(0).normal(0, 0.1, u.size)
    model = model_of(y, [Kind(shapes.gaussian, 1e30, "term", widths=(0.5, 1.0), repeat_odds=0)])
    centres, widths = np.meshgrid(np.linspace(-0.3, 0.7, 50), np.linspace(np.log(1 / 13), 0, 50))
    points = np.column_stack([centres.ravel(), widths.ravel()])
    logs = [
        exact([np.exp(-0.5 * ((u - c) / np.exp(w)) ** 2)], model.points.v[:14], 0.45)[0]
        for c, w in points
    ]
    mean = special.softmax(logs) @ points
    sd = np.sqrt(special.softmax(logs) @ (points - mean) ** 2)
    places = run_with_known_noise(model, 0.45, 20_000, jumps=1, **moves).history.terms["theta"][
        :, 1, :2
    ]
    assert_allclose((places.mean(axis=0) - mean) / sd, 0, atol=0.05)
    assert_allclose(places.std(axis=0), sd, rtol=0.05)


@pytest.mark.parametrize(
    ("order", "angle", "correlation"), [(1, 0, 0), (2, 0, 0.6), (3, 0.5, 0), (4, 0.8, 0.4)]
)
def test_the_banded_background_matches_a_dense_gaussian_process(order, angle, correlation):
    u = np.linspace(-1, 1, 33)
    model = model_of(np.sin(4 * u) + np.random.default_rng(1).normal(0, 0.3, u.size), KINDS)
    smooth = {"order": order, "level": 1, "angle": angle, "log_length": 1.0, "log_size": -0.3}
    chain = run_with_known_noise(model, 0.4, 20_000, smooth, correlation)

    r, size = math.exp(-math.exp(-1.0)), 8 + 4
    angle = math.hypot(angle, 1.1 * (1 - r) * (order == 4))
    pair = [r * np.exp(1j * angle), r * np.exp(-1j * angle)]
    rows = np.zeros((size, size))
    for j in range(size):
        p = min(j, order)
        sd = ((1 - r) * abs(1 - r * np.exp(2j * angle))) ** (p // 2) * abs(1 - pair[0]) ** (p % 2)
        sd *= math.exp(-0.3) * ((1 + r) ** 1.2 / (1 - r) ** 0.5 if j >= order else 1)
        taps = np.atleast_1d(np.poly(pair * (p // 2) + [r * math.cos(angle)] * (p % 2)))
        rows[j, j - p : j + 1] = taps.real[::-1] / sd
    splines = interpolate.BSpline.design_matrix(4 * (u + 1), np.arange(-4.0, 12), 3).toarray()
    prior = 100 + splines @ np.linalg.inv(rows.T @ rows) @ splines.T
    noise = 0.4**2 * correlation ** np.abs(np.subtract.outer(range(33), range(33)))
    gain = prior @ np.linalg.inv(prior + noise)
    curves = posterior_of(model, [chain]).curves(u)
    assert_allclose(curves.mean(axis=0), gain @ model.points.v[:33], atol=0.01)
    assert_allclose(curves.var(axis=0), np.diag(prior - gain @ prior), rtol=0.05)


def test_a_chain_is_repeated_exactly_wherever_its_arrays_lie(monkeypatch):
    """Compiled loops round differently on arrays that lie close together. So the blocks that a
    new chain asks for are packed end to end here, in many orders, in memory that holds rubbish."""
    rng, empty, sizes = np.random.default_rng(0), np.empty, []
    model = model_of(rng.normal(np.sin(9 * np.linspace(0, 1, 12) ** 2), 0.1), KINDS, odds=0.5)
    model = model.with_prior(background_odds=30.0)

    def curve(allocate, seed):
        with monkeypatch.context() as patch:
            patch.setattr(np, "empty", lambda *a: empty(*a) if a[1:] else allocate(*a))
            chain = new_chain(model, 10)
        advance(chain, np.r_[TERMS_FIRST, sampling(20, 10)], seed)
        return np.append(chain.history.curve, chain.status["score"])

    def roomy(shape):
        sizes.append(np.prod(shape))
        return np.zeros(sizes[-1] + 1000)[500:-500].reshape(shape)

    def packed(shape):
        return blocks.pop(0).reshape(shape)

    for seed in range(150):
        sizes.clear()
        expected, order = curve(roomy, seed), rng.permutation(len(sizes))
        memory = np.split(rng.normal(size=sum(sizes)), np.cumsum(np.take(sizes, order)))
        blocks = [memory[place] for place in order.argsort()]
        assert_array_equal(curve(packed, seed), expected)


def test_no_draw_is_kept_while_warming_up():
    for plan in (sampling(200, 100)[-1], quantile(2, 100)[-1]):
        assert plan["keep_every"] == 2
        assert not [name for name in WARM_UP if plan[name]]


@pytest.mark.parametrize("skew", [-0.7, 0, 0.01, 0.4])
def test_every_noise_has_mean_zero_and_sd_one(skew):
    mixture = np.empty((3, PARTS))
    weights, means, sds = mixture[:, : skewed_mixture(skew, mixture)]
    assert_allclose(
        [weights.sum(), weights @ means, weights @ (means**2 + sds**2)], [1, 0, 1], atol=1e-12
    )
    assert np.sign(weights @ (means**3 + 3 * means * sds**2)) == np.sign(skew)


def geweke(model, draws, seed, smooth=None, level=None, sweeps=1, **moves):
    """Geweke's (2004) test: if the sweeps alternate with fresh data drawn from the model as it
    stands, a correct sampler's states are distributed as the prior."""
    chain, n, rng = new_chain(model, draws), model.points.n, np.random.default_rng(seed)
    noise, v = chain.noise, chain.points.v
    noise.height[:n], chain.status["usual_terms"] = np.linspace(0, 1, n), 2
    noise.curve[:n] = noise.height[:n] if level is None else level
    for name, value in (smooth or {}).items():
        chain.background.settings[name] = value
    always = {"correlate": True, "noise_moves": ALL_MOVES}
    plan = plans({"sweeps": sweeps, "keep_every": sweeps} | always | moves)
    for draw in range(draws):
        advance(chain, plan, seed * draws + draw)
        errors = (noise.latent_shift[:n] + rng.normal(size=n)) * noise.latent_sd[:n]
        if rho := noise.settings["correlation"][0]:
            errors[1:] *= math.sqrt(1 - rho**2)
            errors = signal.lfilter([1], [1, -rho], errors)
        v[:n] += np.exp(noise.log_sd[:n]) * errors - noise.residuals[:n]
        chain.basis.values[-1] = v
    return chain


def mean_log_sd(least, slight=None):
    """Under the prior, whose density is f(sd), or beside quoted errors f(sd) + f(sd/slight)."""
    sds = np.geomspace(least, 20, 2000)
    density = sum(np.sqrt(t) * np.exp(-(t**2) / 4) for t in [sds, sds / (slight or 1)])
    return np.average(np.log(sds), weights=density)


@pytest.fixture(scope="module")
def wandering():
    model = model_of(np.random.default_rng(0).normal(size=24), KINDS, odds=0.5)
    model = model.with_prior(scales=SCALES / 4, least_sd=0.7, correlation_odds=-math.inf)
    return geweke(
        model,
        160_000,
        0,
        collapsed_moves=1,
        background_moves=8,
        jumps=10,
        term_moves=1,
        block_moves=0.5,
    )


def test_terms_follow_their_prior(wandering):
    sizes = drawn([wandering], "sizes")
    owners, terms = drawn_terms([wandering])
    owners, terms = owners[terms["kind"] > 0], terms[terms["kind"] > 0]
    counts = np.zeros((sizes.size, len(KINDS)))
    np.add.at(counts, (owners, terms["kind"] - 1), 1)
    odds = (counts == 1).sum(axis=0) / (counts == 0).sum(axis=0)
    assert_allclose(odds, [kind.odds for kind in KINDS], rtol=0.15)
    gaussians = np.bincount(
        counts[:, [kind.shape for kind in KINDS].index(shapes.gaussian)].astype(int)
    )
    assert_allclose(gaussians[2:4] / gaussians[1:3], [0.6 * 1.1 / 2, 0.6 * 2.1 / 3], rtol=0.1)
    peaks = terms[terms["kind"] == 1 + [kind.shape for kind in KINDS].index(shapes.gaussian)]
    low, high = math.log(0.6 * 2 / 23), math.log(1.5)
    assert stats.kstest(peaks["theta"][:, 0], stats.uniform(-1, 2).cdf).statistic < 0.03
    assert stats.kstest(peaks["theta"][:, 1], stats.uniform(low, high - low).cdf).statistic < 0.03
    assert np.mean(terms["scale"] == SCALES[0] / 4) == pytest.approx(0.5, abs=0.02)


def test_the_noise_follows_its_prior(wandering):
    noise = drawn([wandering], "noise")
    assert noise["log_sd"].mean() == pytest.approx(mean_log_sd(0.7), abs=0.04)
    assert np.mean(noise["trend"][:, 0] != 0) == pytest.approx(0.5 / 1.5, abs=0.04)
    powers = np.linspace(0, 1.2, 2001)
    nearest = np.minimum(np.abs(powers - 0.5), np.abs(powers - 1))
    density = stats.norm.pdf(powers, 0, 0.8) * (0.1 + 3 * np.exp(-0.5 * (nearest / 0.05) ** 2))
    for name, allowed in [
        ("exponent", np.trapezoid(density, powers)),
        ("skew", 1 - 2 * stats.norm.sf(0.75, 0, 0.6)),
    ]:
        assert np.mean(noise[name] != 0) == pytest.approx(1 - 1 / (1 + 0.5 * allowed), abs=0.03)
    rates = np.linspace(math.log(2e-4), math.log(0.4), 1000)
    assert noise["log_outlier_rate"].mean() == pytest.approx(
        np.average(rates, weights=np.exp(-0.3 * rates)), abs=0.15
    )


def test_the_background_follows_its_prior(wandering):
    smooth = drawn([wandering], "smooth")
    on = smooth[smooth["order"] > 0]
    assert on.size / smooth.size == pytest.approx(0.5 / 1.5, abs=0.05)
    assert_allclose(np.bincount(on["order"])[1:] / on.size, [0.1, 0.25, 0.33, 0.32], atol=0.04)
    assert_allclose(
        np.bincount(on["level"]) / on.size, special.softmax(-0.3 * np.arange(3)), atol=0.04
    )
    assert np.mean(on["angle"] != 0) == pytest.approx(0.23, abs=0.04)
    assert np.mean(on["trend"] != 0) == pytest.approx(special.expit(-2.3), abs=0.03)


def test_correlation_follows_its_prior(default_seed):
    """A fixed background with many knots lets the steps with the curve integrated out run too."""
    model = model_of(np.random.default_rng(0).normal(size=24), LINE).with_prior(
        least_sd=0.7,
        correlation_odds=math.log(4),
        most_correlation=0.9,
        most_outliers=-7.0,  # so that correlation does not restrict them
    )
    smooth = {"order": 2, "level": 1, "log_length": 1.0, "log_size": -1.0}
    noise = drawn([geweke(model, 15_000, default_seed, smooth, collapsed_moves=4)], "noise")
    rho, prior = noise["correlation"], stats.truncnorm(0, 0.9 / 0.6, scale=0.6)
    odds = 4 * (stats.norm.cdf(0.9, 0, 0.6) - 0.5)
    assert np.mean(rho != 0) == pytest.approx(odds / (1 + odds), abs=0.04)
    assert stats.kstest(rho[rho != 0], prior.cdf).statistic < 0.055
    assert noise["log_sd"].mean() == pytest.approx(mean_log_sd(0.7), abs=0.06)


def test_the_excess_over_quoted_errors_follows_its_prior(default_seed):
    sigma = np.geomspace(0.3, 2, 12)
    model = model_of(np.random.default_rng(0).normal(size=12), LINE, sigma=sigma)
    model = model.with_prior(least_sd=0.01, slight_excess=math.log(0.05))
    noise = drawn([geweke(model, 10_000, default_seed, sweeps=6, jumps=1)], "noise")
    assert noise["log_sd"].mean() == pytest.approx(mean_log_sd(0.01, 0.05), abs=0.16)
    shares = noise["share"]
    assert_allclose([np.mean(shares == 0), np.mean(shares == 1)], 0.4, atol=0.03)
    assert stats.kstest(shares[(shares > 0) & (shares < 1)], "uniform").statistic < 0.06


def three_experiments(n, draws, seed, level=None):
    model = model_of(np.random.default_rng(0).normal(size=n), LINE, groups=np.arange(n) % 3)
    model = model.with_prior(least_sd=0.7, log_bias=math.log(0.5), zero=0.0)
    return geweke(model, draws, seed, level=level, sweeps=6, jumps=1)


def test_the_experiments_errors_and_scatter_follow_their_prior(default_seed):
    chain = three_experiments(12, 12_000, default_seed)
    noise, biases = drawn([chain], "noise"), drawn([chain], "biases")
    assert noise["proportional"].mean() == pytest.approx(0.5, abs=0.04)
    logs = np.linspace(-25, 3, 5000) - math.log(0.5)
    density = stats.t.pdf(logs / 1.3, 3) * np.exp(-((0.5 * np.exp(logs)) ** 2) / 4)
    for limit in (-1, 0, 1):
        assert np.mean(noise["log_bias"] - math.log(0.5) < limit) == pytest.approx(
            np.average(logs < limit, weights=density), abs=0.05
        )
    assert np.mean(noise["log_drift"] - noise["log_bias"] > -2.5) == pytest.approx(0.5, abs=0.1)
    errors, drifts = np.split(biases.T, 2) * np.where(
        noise["proportional"], chain.status["usual_level"], 1
    )
    assert stats.kstest((errors / np.exp(noise["log_bias"])).ravel(), "t", [4]).statistic < 0.016
    assert np.std(drifts / np.exp(noise["log_drift"])) == pytest.approx(1, abs=0.03)
    spread = stats.truncnorm(0.1 / 0.7, np.inf, scale=0.7)
    assert noise["scatter_spread"].mean() == pytest.approx(spread.mean(), abs=0.04)
    assert noise["log_sd"].mean() == pytest.approx(mean_log_sd(0.7), abs=0.04)


@pytest.mark.xfail(
    reason="the Gibbs step for the t variances ignores that the centred columns depend on them"
)
def test_scale_factors_follow_their_prior_when_the_terms_cannot_imitate_the_level(default_seed):
    chain = three_experiments(96, 4000, default_seed, level=(-1.0) ** np.arange(96))
    assert drawn([chain], "noise")["proportional"].mean() == pytest.approx(0.5, abs=0.06)
