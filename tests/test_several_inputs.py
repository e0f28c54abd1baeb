"""A fit of several inputs as a user meets it, against a planted surface."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import curvewise as cw

RNG = np.random.default_rng(0)
X, NEW = RNG.random((150, 3)), RNG.uniform(0.1, 0.9, (40, 3))
NAMES = ["a", "$b$", "idle"]


def truth(x):
    return np.sin(4 * x[:, 0]) + 3 * x[:, 1] ** 2


Y = truth(X) + RNG.normal(0, 0.03, 150)
COLUMNS = dict(zip(NAMES, X.T, strict=True))


@pytest.fixture(scope="module")
def fit():
    return cw.fit(COLUMNS, Y)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_frames_are_matched_by_name(container):
    plain, named = (
        cw.fit(X.tolist(), Y, method="line"),
        cw.fit(container(COLUMNS), Y, method="line"),
    )
    assert (plain.inputs, named.inputs) == (("x1", "x2", "x3"), tuple(NAMES))
    shuffled = container({"extra": NEW[:, 0]} | {NAMES[j]: NEW[:, j] for j in (2, 0, 1)})
    assert_array_equal(named(shuffled), plain(NEW))
    with pytest.raises(cw.InputError, match="no column idle"):
        named(container({"a": NEW[:, 0], "$b$": NEW[:, 1], "other": NEW[:, 2]}))


def test_answers_take_the_points_shape(fit):
    assert np.shape(fit(NEW[0])) == ()
    assert fit.band(NEW.reshape(4, 10, 3))[0].shape == (4, 10)
    assert fit.draws(NEW, 5).shape == (5, 40)
    assert fit(NEW[:0]).shape == (0,)
    assert np.isnan(fit([[0.5, np.nan, 0.5], [0.5, np.inf, 0.5]])).all()
    assert_allclose(fit.draws(NEW, 3)[:, :4], fit.draws(NEW[:4], 3), atol=1e-8)
    assert (np.diff(fit.interval(NEW, sigma=np.full(40, 1.0)), axis=0) > 3.9).all()


def test_partial_derivatives_and_importance_match_the_planted_surface(fit):
    slopes = np.column_stack([4 * np.cos(4 * NEW[:, 0]), 6 * NEW[:, 1], np.zeros(40)])
    assert_allclose(fit.derivative(NEW).value, slopes, atol=0.4)
    assert_array_equal(fit.derivative(NEW, along="$b$").sd, fit.derivative(NEW).sd[:, 1])
    variances = np.array([np.var(3 * X[:, 1] ** 2), np.var(np.sin(4 * X[:, 0])), 0])
    assert list(fit.importance) == ["$b$", "a", "idle"]
    assert_allclose(list(fit.importance.values()), variances / variances.sum(), atol=0.06)


def test_the_plot_shows_each_inputs_effect(fit):
    panels = fit.plot().figure.axes
    x, y = panels[0].lines[0].get_data()
    assert [ax.get_xlabel().split()[0] for ax in panels] == ["$b$", "a", "idle", "measured"]
    assert np.ptp(y - 3 * x**2) < 0.1
    pyplot.close("all")


@pytest.mark.parametrize("method", ["adaptive", "rbf", "line"])
@pytest.mark.parametrize("known", [{}, {"sigma": 0.03, "groups": np.arange(150) % 4}])
def test_a_saved_fit_gives_the_same_answers(method, known, tmp_path):
    fit = cw.fit(COLUMNS, Y, method=method, **known)
    fit.save(tmp_path / "fit.json")
    again = cw.load(tmp_path / "fit.json")
    assert_allclose([again(NEW), *again.interval(NEW)], [fit(NEW), *fit.interval(NEW)], atol=1e-8)
    assert again.inputs == fit.inputs


def test_a_row_with_a_missing_input_is_left_out():
    holed = X.copy()
    holed[7, 2] = np.nan
    fit, rest = cw.fit(holed, Y, method="line"), np.arange(150) != 7
    assert_array_equal(fit.weights, cw.fit(X[rest], Y[rest], method="line").weights)
    assert "1 left out" in fit.summary()


@pytest.mark.parametrize(
    "ask",
    [
        lambda fit: fit.peaks(),
        lambda fit: fit.solve(1.0),
        lambda fit: fit.integral(0, 1),
        lambda _: cw.fit(X, Y, shape="positive"),
        lambda _: cw.fit(X, Y, sigma_x=0.1),
        lambda _: cw.fit(X, Y, quantile=0.5),
        lambda _: cw.fit(X, Y, method="free-knot-spline"),
    ],
)
def test_what_needs_one_input_says_so(ask, fit):
    with pytest.raises(cw.InputError, match=r"needs a (single|fit of one) input"):
        ask(fit)


def test_misshapen_points_are_named(fit):
    with pytest.raises(cw.InputError, match="Each point needs 3 values"):
        fit(NEW[:, :2])
    with pytest.raises(cw.InputError, match="transpose"):
        cw.fit(X.T, Y)


def test_the_commands_take_several_inputs(command, tmp_path):
    file, saved = tmp_path / "data.csv", tmp_path / "fit.json"
    pd.DataFrame(COLUMNS | {"hardness": Y}).to_csv(file, index=False)
    inputs = ("-x", "a", "-x", 2, "-x", "idle")
    text = command("fit", file, *inputs, "--save", saved, "--plot", tmp_path / "fit.png")
    assert text.index("$b$  ") < text.index("idle  ")
    facts = json.loads(command("fit", file, *inputs, "--json"))
    assert (facts["n"], facts["x"], facts["y"]) == (150, NAMES, "hardness")
    rows = json.loads(command("predict", saved, "--at", "0.5,0.5,0.5", "-1,0,0", "--json"))["rows"]
    assert rows[0]["curve"] == pytest.approx(np.sin(2) + 0.75, abs=0.05)
    assert [row["outside"] for row in rows] == [False, True]
    assert len(command("derivative", saved, "--at", "0.5,0.5,0.5").splitlines()) == 4
    assert "one input" in command("peaks", saved, fails=True)
    assert "named twice" in command("fit", file, "-x", "a", "-x", 1, "-y", 4, fails=True)


@pytest.mark.parametrize("field", ["axes", "bends", "weights"])
def test_a_damaged_file_is_refused(field, fit, tmp_path):
    fit.save(file := tmp_path / "fit.json")
    tree = json.loads(file.read_text())
    tree["result"]["posterior"][field].pop()
    file.write_text(json.dumps(tree))
    with pytest.raises(cw.InputError, match="damaged"):
        cw.load(file)


def test_a_fill_value_spoils_neither_importance_nor_range_nor_formula(tmp_path):
    x = X.copy()
    x[7, 2] = x[9, 0] = -9999
    cw.fit(x, Y).save(tmp_path / "fit.json")
    fit = cw.load(tmp_path / "fit.json")
    assert fit.outliers.tolist() == [7, 9]
    assert list(fit.importance) == ["x2", "x1", "x3"]
    assert "-9999 to" not in fit.summary()
    assert "x1 = -9999; x3 = -9999" in fit.summary()
    assert_allclose(fit.formula()(NEW), truth(NEW), atol=0.06)


def test_an_experiment_of_nothing_but_fill_values_can_be_saved(tmp_path):
    x, groups = X.copy(), np.arange(150) % 15
    x[groups == 3, 0] = -9999
    cw.fit(x, Y, groups=groups).save(tmp_path / "fit.json")
    assert_allclose(cw.load(tmp_path / "fit.json")(NEW), truth(NEW), atol=0.06)


def typical_error(fit):
    return float(fit.summary().split("typically known to ± ")[1].split()[0])


def test_the_typical_error_is_that_across_the_region(tmp_path):
    x = np.array([(a, b) for a in (0, 0.5, 1) for b in (0, 0.5, 1)] * 2)
    fit = cw.fit(x, truth(x) + np.random.default_rng(0).normal(0, 0.03, 18))
    everywhere = np.random.default_rng(1).random((2000, 2))
    assert typical_error(fit) == pytest.approx(np.median(fit.sd(everywhere)), rel=0.1)
    assert typical_error(fit) > 2 * np.median(fit.sd(x))
    fit.save(tmp_path / "fit.json")
    assert_allclose(cw.load(tmp_path / "fit.json").sd(everywhere), fit.sd(everywhere))


def test_the_region_of_inputs_that_move_together_is_not_their_box():
    x = np.c_[X[:, 0], X[:, 0] + 0.01 * X[:, 1]]
    fit = cw.fit(x, Y, method="line")
    assert typical_error(fit) < 1.5 * np.median(fit.sd(x))
