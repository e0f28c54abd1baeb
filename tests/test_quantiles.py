"""Quantile curves against planted answers, and their likelihood against quadrature."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import curvewise as cw
from curvewise.basis import shapes
from curvewise.data.axes import LINEAR
from curvewise.data.measurements import Measurements
from curvewise.models.adaptive.mcmc.sweeps import advance
from curvewise.models.adaptive.model import CandidateModel
from curvewise.models.adaptive.plans import plans
from curvewise.models.adaptive.prior import Catalogue, Kind
from curvewise.models.adaptive.start import new_chain

GRID = np.linspace(0.03, 0.97, 50)
METHODS = ["adaptive", "piecewise-polynomial"]


def sample(seed, noise=None, n=200):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, np.sin(5 * x) + (0.1 + 0.3 * x) * (noise or stats.norm()).rvs(n, random_state=rng)


@pytest.mark.parametrize("q", [0.15, 0.5, 0.9])
def test_the_sampler_gives_the_asymmetric_laplace_posterior(q):
    y = np.random.default_rng(0).normal(0, 3, 25)
    catalogue = Catalogue([Kind(shapes.line, 1, "")])
    model = CandidateModel.of(
        Measurements.of(np.arange(25), y), LINEAR, LINEAR, catalogue
    ).for_quantile(q)
    chain = new_chain(model, 30_000)
    advance(chain, plans({"sweeps": 30_000, "keep_every": 1}), 1)
    drawn = model.y_axis.back(chain.history.terms["weight"][100:, 0])
    levels = np.linspace(-15, 15, 3001)
    residuals = y[:, None] - levels
    density = np.exp(-(residuals * (q - (residuals < 0))).sum(axis=0))
    mean = np.average(levels, weights=density)
    sd = np.average((levels - mean) ** 2, weights=density) ** 0.5
    assert drawn.mean() == pytest.approx(mean, abs=0.08 * sd)
    assert drawn.std() == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("noise", [stats.norm(), stats.expon(), stats.t(3)], ids=range(3))
def test_bands_cover_the_true_quantiles(method, noise):
    covered, errors = [], []
    for seed in range(12 if method == "adaptive" else 6):  # the other's chains are far slower
        for fit in cw.fit(*sample(seed, noise), quantile=[0.1, 0.5, 0.9], method=method):
            truth = np.sin(5 * GRID) + (0.1 + 0.3 * GRID) * noise.ppf(fit.quantile)
            lower, upper = fit.band(GRID)
            covered.append((lower < truth) & (truth < upper))
            errors.append(fit(GRID) - truth)
    assert np.sqrt(np.mean(np.square(errors))) < 0.13
    assert 0.87 < np.mean(covered) < 0.998


def test_a_quantile_follows_noise_that_changes_its_form():
    """The mean and the sd are constant, but the skew flips half way."""
    rng = np.random.default_rng(1)
    x = rng.random(1500)
    median = cw.fit(x, np.sign(x - 0.5) * (rng.exponential(size=x.size) - 1), quantile=0.5)
    np.testing.assert_allclose(median([0.2, 0.8]), [1 - np.log(2), np.log(2) - 1], atol=0.1)


def test_on_a_log_axis_the_median_is_not_the_mean():
    x = np.linspace(0, 5, 400)
    y = np.exp(x + np.random.default_rng(2).normal(0, 0.8, x.size))
    assert cw.fit(x, y, quantile=0.5, yscale="log")(2.5) == pytest.approx(np.exp(2.5), rel=0.12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("yscale", ["linear", "log"])
def test_curves_never_cross_even_after_saving(method, yscale, tmp_path):
    x, y = sample(3, stats.t(3), n=60)
    quantiles, places = [0.52, 0.1, 0.5, 0.51, 0.9], np.linspace(-0.5, 1.5, 1500)
    fits = cw.fit(x, y + 9, quantile=quantiles, method=method, yscale=yscale)
    assert [fit.quantile for fit in fits] == quantiles
    curves = np.array([fits[j](places) for j in np.argsort(quantiles)])
    assert (np.diff(curves, axis=0) >= 0).all()
    fits[2].save(tmp_path / "fit.json")
    np.testing.assert_array_equal(cw.load(tmp_path / "fit.json")(places), curves[1])


@pytest.mark.parametrize("method", METHODS)
def test_a_quantile_fit_answers_the_usual_questions(method):
    x, y = sample(4)
    fit = cw.fit(x, y, quantile=0.9, method=method)
    lower, upper = fit.interval(x)
    assert np.mean((lower < y) & (y < upper)) > 0.9
    assert np.mean(y < fit.formula()(x)) == pytest.approx(0.9, abs=0.06)
    assert max(fit.peaks(), key=lambda p: p.probability).position.value == pytest.approx(
        0.33, abs=0.07
    )
    assert "Quantile    0.9; " in fit.summary()
    rising = cw.fit(x, y + 6 * x, quantile=0.9, method=method, shape="increasing")
    assert (np.diff(rising(GRID)) >= 0).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantile": 90}, "between 0 and 1"),
        ({"quantile": []}, "from 1 to 99"),
        ({"quantile": "median"}, "quantile must hold real numbers"),
        ({"quantile": [0.5, 0.5]}, "given twice"),
        ({"quantile": 0.999}, "at least 500"),
        ({"quantile": 0.5, "method": "rbf"}, "Only the methods"),
        ({"quantile": 0.5, "sigma_x": 0.01}, "cannot be combined"),
    ],
)
def test_bad_requests_are_named(options, cause):
    with pytest.raises(cw.InputError, match=cause):
        cw.fit(*sample(0), **options)


def test_the_command_fits_several_quantiles(command, tmp_path):
    np.savetxt(file := tmp_path / "data.txt", np.transpose(sample(5)))
    outputs = ("--save", tmp_path / "fit.json", "--plot", tmp_path / "fit.png")
    text = command("fit", file, "--quantile", 0.1, 0.9, "--formula", "python", "--json", *outputs)
    for facts, q in zip(json.loads(text)["quantiles"], (0.1, 0.9), strict=True):
        assert facts["share_below"] == pytest.approx(q, abs=0.04)
        assert f"def curve_0_{round(10 * q)}(" in facts["formula"]
        assert cw.load(tmp_path / f"fit-{q}.json").quantile == q


def test_the_summary_of_many_points_gives_the_share_below():
    text = cw.fit(*sample(6, n=8000), quantile=0.9).summary()
    assert float(re.search(r"0.9; ([\d.]+)% of the points", text)[1]) == pytest.approx(90, abs=1)
