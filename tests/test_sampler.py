"""The sampler against exact answers: enumeration, quadrature, dense algebra and its own prior."""

import dataclasses
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import interpolate, special, stats

from curvewise.basis import shapes
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.catalogue import Catalogue, Kind
from curvewise.models.adaptive.collect_draws import drawn, drawn_terms, posterior_of
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.method import KINDS
from curvewise.models.adaptive.model import Model
from curvewise.models.adaptive.plans import plans
from curvewise.models.adaptive.start import new_chain
from curvewise.posterior.likelihood import PARTS, skewed_mixture

SCALES = np.array([0.5, 2.0])


def model_of(y, kinds, odds=0.0, **known):
    refinements = dict.fromkeys(["smooth", "trend", "exponent", "skew", "correlation"], odds)
    catalogue = Catalogue.of(kinds, one_more=lambda count: 1.0, **refinements)
    model = Model.of(
        Measurements.of(np.linspace(1, 3, len(y)), y, **known), False, False, catalogue
    )
    prior = model.prior._replace(scales=SCALES, scale_chances=np.array([0.5, 0.5]))
    return dataclasses.replace(model, prior=prior)


def run_with_known_noise(model, sd, draws, smooth=None, correlation=0.0, **moves):
    chain = new_chain(model, draws)
    chain.noise.spread[:], chain.status["busy"] = 1, 1
    for name, value in {
        "log_sd": math.log(sd),
        "log_rate": -60,
        "correlation": correlation,
    }.items():
        chain.noise.settings[name] = value
    for name, value in (smooth or {}).items():
        chain.background.settings[name] = value
    plan = {"robust": True, **moves}
    advance(
        chain,
        plans(plan | {"sweeps": 200}, plan | {"sweeps": draws, "keep_every": 1, "tally": True}),
        1,
    )
    return chain


def exact(columns, v, sd):
    """The log evidence and the mean curve for these columns and a constant, over all scales."""
    logs, means = [], []
    for scales in itertools.product(SCALES, repeat=len(columns)):
        signal = 100 + sum(s**2 * np.outer(c, c) for s, c in zip(scales, columns, strict=True))
        signal = np.broadcast_to(signal, (v.size, v.size))
        total = signal + sd**2 * np.eye(v.size)
        solved = np.linalg.solve(total, v)
        logs.append(-0.5 * (v @ solved + np.linalg.slogdet(total)[1]))
        means.append(signal @ solved)
    return special.logsumexp(logs) - math.log(len(logs)), special.softmax(logs) @ np.array(means)


def test_steps_and_a_line_match_enumeration():
    y = np.array([0.1, -0.3, 0.2, 1.4, 1.0, 1.3, 2.4])
    step = Kind(shapes.step, 0.8, "term", "family", strides=(0, 0, 0), again=0.5)
    model = model_of(y, [step, Kind(shapes.line, 0.5, "term", "family", 0.0, again=0)])
    u, v = model.points.u[:7], model.points.v[:7]
    logs, sizes, means = [], [], []
    for has_line, count in itertools.product((0, 1), range(5)):
        odds = 0.5**has_line * math.prod(0.5 * (k + 0.1) if k else 0.8 for k in range(count))
        for gaps in itertools.product(range(6), repeat=count) if has_line + count <= 4 else ():
            evidence, mean = exact([u] * has_line + [1.0 * (u > u[g]) for g in gaps], v, 0.4)
            logs.append(evidence + math.log(odds / math.factorial(count) / 6**count))
            sizes.append(has_line + count)
            means.append(mean)
    chances = special.softmax(logs)
    chain = run_with_known_noise(model, 0.4, 40_000, jumps=6, visits=2)
    assert_allclose(
        np.bincount(chain.history.sizes - 1) / 40_000, np.bincount(sizes, chances), atol=0.01
    )
    assert_allclose(posterior_of(model, [chain]).curves(u).mean(axis=0), chances @ means, atol=0.01)


@pytest.mark.parametrize("moves", [{"glides": 6}, {"visits": 3}], ids=str)
def test_a_peaks_place_and_width_match_quadrature(moves):
    u = np.linspace(-1, 1, 14)
    y = np.exp(-0.5 * ((u - 0.2) / 0.25) ** 2) + np.random.default_rng(0).normal(0, 0.1, u.size)
    model = model_of(y, [Kind(shapes.gaussian, 1e30, "term", "family", widths=(0.5, 1.0), again=0)])
    centres, widths = np.meshgrid(np.linspace(-0.3, 0.7, 50), np.linspace(np.log(1 / 13), 0, 50))
    points = np.column_stack([centres.ravel(), widths.ravel()])
    logs = [
        exact([np.exp(-0.5 * ((u - c) / np.exp(w)) ** 2)], model.points.v[:14], 0.45)[0]
        for c, w in points
    ]
    mean = special.softmax(logs) @ points
    sd = np.sqrt(special.softmax(logs) @ (points - mean) ** 2)
    places = run_with_known_noise(model, 0.45, 20_000, jumps=1, **moves).history.terms["place"][
        :, 1, :2
    ]
    assert_allclose((places.mean(axis=0) - mean) / sd, 0, atol=0.05)
    assert_allclose(places.std(axis=0), sd, rtol=0.05)


@pytest.mark.parametrize(
    ("order", "turn", "correlation"), [(1, 0, 0), (2, 0, 0.6), (3, 0.5, 0), (4, 0.8, 0.4)]
)
def test_the_banded_background_matches_a_dense_gaussian_process(order, turn, correlation):
    u = np.linspace(-1, 1, 33)
    model = model_of(np.sin(4 * u) + np.random.default_rng(1).normal(0, 0.3, u.size), KINDS)
    smooth = {"order": order, "level": 1, "turn": turn, "log_length": 1.0, "log_size": -0.3}
    chain = run_with_known_noise(model, 0.4, 20_000, smooth, correlation)

    keep, size = math.exp(-math.exp(-1.0)), 8 + 4
    turn = math.hypot(turn, 1.1 * (1 - keep) * (order == 4))
    pair = [keep * np.exp(1j * turn), keep * np.exp(-1j * turn)]
    rows = np.zeros((size, size))
    for j in range(size):
        p = min(j, order)
        sd = ((1 - keep) * abs(1 - keep * np.exp(2j * turn))) ** (p // 2) * abs(1 - pair[0]) ** (
            p % 2
        )
        sd *= math.exp(-0.3) * ((1 + keep) ** 1.2 / (1 - keep) ** 0.5 if j >= order else 1)
        taps = np.atleast_1d(np.poly(pair * (p // 2) + [keep * math.cos(turn)] * (p % 2)))
        rows[j, j - p : j + 1] = taps.real[::-1] / sd
    splines = interpolate.BSpline.design_matrix(4 * (u + 1), np.arange(-4.0, 12), 3).toarray()
    signal = 100 + splines @ np.linalg.inv(rows.T @ rows) @ splines.T
    noise = 0.4**2 * correlation ** np.abs(np.subtract.outer(range(33), range(33)))
    gain = signal @ np.linalg.inv(signal + noise)
    curves = posterior_of(model, [chain]).curves(u)
    assert_allclose(curves.mean(axis=0), gain @ model.points.v[:33], atol=0.01)
    assert_allclose(curves.var(axis=0), np.diag(signal - gain @ signal), rtol=0.05)


def test_no_array_that_a_chain_writes_lies_beside_another():
    """Compiled loops round differently on neighbouring arrays, which made fits unrepeatable."""
    chain = new_chain(model_of(np.arange(12.0) % 5, KINDS, groups=np.arange(12) % 2), 4)
    written = (*chain.basis, *chain.background, *chain.guide, *chain.history, chain.noise.mixture)
    written += chain.experiments[1:]
    for array in (each for each in written if each.dtype == float):
        (start, stop), (low, high) = map(np.lib.array_utils.byte_bounds, (array, array.base))
        assert min(start - low, high - stop) >= 2048


@pytest.mark.parametrize("skew", [-0.7, 0, 0.01, 0.4])
def test_every_noise_has_mean_zero_and_sd_one(skew):
    mixture = np.empty((3, PARTS))
    weights, means, sds = mixture[:, : skewed_mixture(skew, mixture)]
    assert_allclose(
        [weights.sum(), weights @ means, weights @ (means**2 + sds**2)], [1, 0, 1], atol=1e-12
    )
    assert np.sign(weights @ (means**3 + 3 * means * sds**2)) == np.sign(skew)


@pytest.fixture(scope="module")
def wandering():
    """Geweke's (2004) test: if each sweep is followed by fresh data drawn from the model as it
    stands, a correct sampler's states are distributed as the prior."""
    n, draws, rng = 24, 160_000, np.random.default_rng(0)
    model = model_of(rng.normal(size=n), KINDS, odds=0.5)
    prior = model.prior._replace(
        scales=SCALES / 4, least_sd=0.7, noise_odds=np.log([0.5, 0.5, 0.5, 1e-300])
    )
    chain = new_chain(dataclasses.replace(model, prior=prior), draws)
    noise, v = chain.noise, chain.points.v
    noise.height[:n], chain.status["busy"] = np.linspace(0, 1, n), 2
    plan = plans(
        {"sweeps": 1, "keep_every": 1, "robust": True, "correlate": True, "noise_moves": 6}
        | {"deep_moves": 1, "background_moves": 8, "jumps": 10, "visits": 1, "glides": 0.5}
    )
    for seed in range(draws):
        advance(chain, plan, seed)
        errors = (noise.shift[:n] + rng.normal(size=n)) * noise.spread[:n]
        v[:n] += np.exp(noise.log_sd[:n]) * errors - noise.residuals[:n]
        chain.basis.values[-1] = v
    return chain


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
    assert stats.kstest(peaks["place"][:, 0], stats.uniform(-1, 2).cdf).statistic < 0.03
    assert stats.kstest(peaks["place"][:, 1], stats.uniform(low, high - low).cdf).statistic < 0.03
    assert np.mean(terms["scale"] == SCALES[0] / 4) == pytest.approx(0.5, abs=0.02)


def test_the_noise_follows_its_prior(wandering):
    noise = drawn([wandering], "noise")
    grid = np.linspace(math.log(0.7), 3, 1000)
    density = np.exp(grid / 2 - np.exp(2 * grid) / 4)
    assert noise["log_sd"].mean() == pytest.approx(np.average(grid, weights=density), abs=0.04)
    assert np.mean(noise["trend"][:, 0] != 0) == pytest.approx(0.5 / 1.5, abs=0.04)
    for name, allowed in [
        ("exponent", stats.norm.cdf(1.2, 0, 0.8) - 0.5),
        ("skew", 1 - 2 * stats.norm.sf(0.75, 0, 0.6)),
    ]:
        assert np.mean(noise[name] != 0) == pytest.approx(1 - 1 / (1 + 0.5 * allowed), abs=0.03)
    rates = np.linspace(math.log(2e-4), math.log(0.4), 1000)
    assert noise["log_rate"].mean() == pytest.approx(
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
    assert np.mean(on["turn"] != 0) == pytest.approx(0.23, abs=0.04)
    assert np.mean(on["trend"] != 0) == pytest.approx(special.expit(-2.3), abs=0.03)
