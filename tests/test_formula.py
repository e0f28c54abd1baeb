"""Formulas against planted answers, NIST's sets and the definition of their tolerance."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import curvewise as cw

X = np.linspace(0.5, 10, 120)


def fitted(curve, sd=0.01, x=X, **options):
    return cw.fit(x, np.random.default_rng(0).normal(curve(x), sd), **options)


def wavy(seed, **options):
    sizes = np.random.default_rng(seed).normal(size=4)
    waves = [0.3, 0.7, 1.1, 2]
    return fitted(lambda x: np.exp(np.cos(x[:, None] * waves) @ sizes / 3) + 1, 0.1, **options)


def assert_within(fit, formula, tolerance, *, as_stated=True):
    x = np.linspace(*formula.x_range, 3000)
    distance = np.abs(formula(x) - fit(x)) / fit.sd(x)
    assert np.sqrt(np.mean(distance**2)) <= tolerance
    assert distance.max() <= 3 * tolerance
    if as_stated:
        assert distance.max() == pytest.approx(formula.largest_distance, abs=0.2 * tolerance)


@pytest.mark.parametrize(
    ("curve", "count", "pattern"),
    [
        (lambda x: 0 * x + 4, 1, r"y = [\d.]+"),
        (lambda x: 3 - 2 * x, 2, r"y = [\d.]+ - [\d.]+\*x"),
        (lambda x: 2 * x**0.6, 2, r"y = ([\d.]+\*)?x\*\*0\.[56]\d*"),
        (lambda x: 1 + 5 * np.exp(-x / 2), 3, r"y = [\d.]+ \+ [\d.]+\*exp\(-x/[\d.]+\)"),
        (
            lambda x: 3 * np.exp(-((x - 4) ** 2)),
            3,
            r"y = [\d.]+\*exp\(-0.5\*\(\(x - [\d.]+\)/0.7\d*\)\*\*2\)",
        ),
    ],
)
def test_it_reads_as_a_person_would_write_it(curve, count, pattern):
    formula = fitted(curve).formula()
    assert formula.n_parameters == count
    assert re.fullmatch(pattern, str(formula)), str(formula)
    assert max(map(len, re.findall(r"[\d.]+", str(formula)))) <= 7


def test_the_printed_text_is_the_formula():
    fit = fitted(lambda x: np.sin(x) + 2 / (1 + (x - 4) ** 2))
    printed = eval(str(fit.formula()).removeprefix("y = "), vars(np) | {"x": X, "max": np.maximum})
    assert_allclose(printed, fit.formula()(X), rtol=0, atol=1e-13)
    assert str(fit.formula()).replace(" ", "") in "".join(fit.summary().split())


@pytest.mark.parametrize(
    ("name", "most", "rms"), [("Gauss1", 10, 2.35), ("Hahn1", 14, 0.085), ("Norris", 2, 0.9)]
)
def test_nist_sets_get_short_formulas(data, name, most, rms):
    table = cw.read_table(data / "nist" / f"{name}.dat")
    formula = cw.fit(table["x"], table["y"]).formula()
    assert formula.n_parameters <= most
    assert np.sqrt(np.mean((formula(table["x"]) - table["y"]) ** 2)) <= rms


@given(
    seed=st.integers(0, 999),
    method=st.sampled_from(["adaptive", "rbf", "line", cw.Polynomial(5)]),
    tolerance=st.sampled_from([0.3, 1, 3]),
    scale=st.sampled_from(["linear", "log"]),
)
def test_every_method_stays_within_the_tolerance(seed, method, tolerance, scale):
    fit = wavy(seed, method=method, xscale=scale, yscale=scale)
    assert_within(fit, fit.formula(tolerance), tolerance, as_stated=method != "adaptive")


@pytest.mark.xfail(reason="the default's largest distance can lie between the points checked")
def test_the_defaults_formula_is_as_close_as_it_says():
    fit = wavy(481, xscale="linear", yscale="linear", rng=1)
    assert_within(fit, fit.formula(0.3), 0.3)


def test_a_larger_tolerance_gives_a_shorter_formula():
    fit = fitted(lambda x: np.sin(x**1.5 / 2), 0.05)
    assert fit.formula(8).n_parameters < fit.formula(0.3).n_parameters


def test_outside_the_range_it_is_nan_unless_asked():
    formula = fitted(lambda x: 3 - 2 * x).formula()
    assert formula.x_range == (0.5, 10)
    assert np.isnan(formula([0.49, 10.01, np.nan])).all()
    assert formula(20, extrapolate=True) == pytest.approx(-37, abs=0.05)


def test_what_cannot_be_done_says_why():
    fit = fitted(np.sin, method=cw.Basis([np.sin]))
    assert "cannot be exported" in " ".join(fit.summary().split())
    formula = fitted(np.sin).formula()
    for attempt, cause in [
        (fit.formula, "own Basis functions"),
        (lambda: fitted(np.sin).formula(0), "tolerance must be"),
        (lambda: formula.to("cobol"), "no export to 'cobol'"),
        (lambda: formula.to("c", name="f(); g"), "cannot name a function"),
        (lambda: formula.to("excel", cell="A1)+1"), "a cell's address"),
    ]:
        with pytest.raises(cw.InputError, match=cause):
            attempt()
