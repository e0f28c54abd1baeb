"""Formulas of several inputs: planted laws, held-out points, and every export for real."""

import dataclasses
import functools
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose
from test_exports import AWKWARD, c, fortran, javascript, python, spreadsheet

import curvewise as cw
from curvewise.formula.expression import symbols
from curvewise.formula.formula import NoShortFormula


def friedman(a, b, c, d, e, f):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def rough(a, b, c):
    return np.sin(9 * a * b + 3 * np.cos(7 * b)) * np.cos(6 * a * a - 4 * b) + c * np.abs(a - b)


LAWS = {  # the law, the ranges, the noise, and whether that is relative
    "plane": (lambda a, b, c: 1 + 2 * a - 3 * c, [(0, 1)] * 3, 0.1, False),
    "powers": (lambda a, b, c: 2 * a**1.4 / b**0.6, [(1, 8)] * 3, 0.03, True),
    "arrhenius": (lambda t, p: 1e6 * p**0.5 * np.exp(-5e3 / t), [(300, 500), (0.1, 2)], 0.05, True),
    "curves": (lambda a, b, c: np.sin(2 * a) + 2 * np.exp(-b), [(0, 3)] * 3, 0.05, False),
    "friedman": (friedman, [(0, 1)] * 6, 1.0, False),
    "rough": (rough, [(0, 1)] * 3, 0.03, False),
}


@functools.cache
def planted(name):
    law, ranges, noise, relative = LAWS[name]
    rng = np.random.default_rng(3)
    x = rng.uniform(*np.transpose(ranges), (250, len(ranges)))
    y = law(*x.T)
    fit = cw.fit(x, rng.normal(y, noise * (y if relative else 1)))
    return fit, fit.formula()


def inside(formula, count):
    low, high = np.transpose(formula.x_range)
    return np.random.default_rng(8).uniform(low, high, (count, low.size))


@pytest.mark.parametrize("name", LAWS)
def test_the_tolerance_holds_at_new_points(name):
    fit, formula = planted(name)
    x = inside(formula, 3000)
    distances = np.abs(formula(x) - fit(x)) / fit.sd(x)
    assert np.mean(distances**2) ** 0.5 <= 1
    assert distances.max() <= 3


@pytest.mark.parametrize(
    ("name", "most", "useless"),
    [("plane", 4, 2), ("powers", 3, 3), ("arrhenius", 3, 3), ("curves", 9, 3), ("friedman", 14, 6)],
)
def test_planted_laws_are_short(name, most, useless):
    formula = planted(name)[1]
    assert formula.n_parameters <= most
    assert f"x{useless}" not in str(formula)


def test_a_product_is_written_as_one():
    found = re.fullmatch(r"y = (.+)\*x1\*\*(.+)\*x2\*\*\((.+)\)", str(planted("powers")[1]))
    assert_allclose([float(number) for number in found.groups()], [2, 1.4, -0.6], rtol=0.02)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(-9, 9), st.integers(-9, 9))
def test_a_line_gives_the_regression_equation_in_any_units(seed, x_power, y_power):
    rng = np.random.default_rng(seed)
    x = rng.uniform(2, 5, (40, 3))
    y = (x @ [3, -2, 4] + rng.normal(7, 0.1, 40)) * 10.0**y_power
    x *= 10.0**x_power
    formula = cw.fit(x, y, method="line").formula()
    equation = formula.to("sympy").doit()
    slopes = [float(equation.diff(f"x{j}")) for j in (1, 2, 3)]
    assert formula.n_parameters == 4
    assert_allclose(slopes, np.linalg.lstsq(np.c_[x - x.mean(0)], y - y.mean())[0], rtol=0.01)


@pytest.mark.parametrize("method", ["line", "adaptive"])
def test_constant_and_duplicated_columns_do_no_harm(method):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 60))
    x = np.c_[a, 0 * a + 7, b, a]
    fit = cw.fit(x, rng.normal(2 * a - b, 0.05), method=method)
    formula = fit.formula()
    assert "x2" not in str(formula)
    assert (np.abs(formula(x) - fit(x)) <= 3 * fit.sd(x)).all()
    level = cw.fit(x, rng.normal(5, 1e-3, 60), method=method).formula(3)
    assert level.n_parameters == 1
    assert_allclose(level(x), np.full(60, 5), rtol=1e-3)


def test_it_takes_names_and_shapes_and_is_nan_outside():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"T (K)": rng.uniform(1, 2, 50), "p": rng.uniform(3, 4, 50)})
    formula = cw.fit(frame, frame @ [2, -1] + rng.normal(5, 0.01, 50), method="line").formula()
    assert re.fullmatch(r"y = \S+ \+ \S+\*\[T \(K\)\] - \S+\*p", str(formula))
    assert f"p from {frame.p.min():.15g} to {frame.p.max():.15g}" in formula.describe()
    assert_allclose(formula(frame[["p", "T (K)"]]), formula(frame.to_numpy()))
    assert formula({"p": 3.5, "T (K)": [[1.5, 1.6]]}).shape == (1, 2)
    assert formula(np.zeros((0, 2))).shape == (0,)
    assert np.isnan(formula([[1.5, 5], [0, 3.5], [np.nan, 3.5]])).all()
    assert formula([1.5, 5], extrapolate=True) == pytest.approx(3, abs=0.05)
    with pytest.raises(cw.InputError, match="needs 2 values"):
        formula([1, 2, 3])


def test_the_summary_leaves_out_a_long_formula():
    fit, formula = planted("rough")
    assert formula.n_parameters > 40
    with pytest.raises(NoShortFormula, match="up to 40 numbers"):
        cw.Formula.of(fit._data, fit._result.posterior, 1.0, 40)


@pytest.fixture(scope="module")
def cases():
    """Formulas, each with points inside its ranges and then two outside."""
    found = []
    for name in LAWS:
        formula = planted(name)[1]
        names = tuple(f"{AWKWARD}{j}" for j in range(len(formula.x_range)))
        x = inside(formula, 8).round(6)
        x[-2, 0], x[-1, -1] = -1, 1e3
        found.append((dataclasses.replace(formula, input_names=names, y_name=AWKWARD), x))
    return found


def check(values, formula, x):
    assert np.isnan(formula(x)).tolist() == [False] * (len(x) - 2) + [True] * 2
    atol = 1e-12 * np.nanmax(np.abs(formula(x)))
    assert_allclose(np.array(values, dtype=float), formula(x), rtol=0, atol=atol)


@pytest.mark.parametrize("language", [python, c, fortran, javascript])
def test_source_code_gives_the_formulas_values(language, cases, tmp_path):
    short, x = cases[0]
    a, b, _ = symbols(3)
    huge = np.exp(sum(np.cos(j * a + 0.123456 * b) / (j + 1.5) for j in range(900)))
    cases = [*cases, (dataclasses.replace(short, _body=huge), x)]
    source = "".join(
        f.to(language.__name__, name=f"f{j}", error=j == 1) for j, (f, _) in enumerate(cases)
    )
    calls = [(f"f{j}", *row) for j, (_, x) in enumerate(cases) for row in x.tolist()]
    errors = [("f1_error", *row) for row in cases[1][1].tolist()]
    *values, found = np.reshape(language(tmp_path, source, calls + errors), (-1, 8))
    for each, case in zip(values, cases, strict=True):
        check(each, *case)
    expected = python(tmp_path, cases[1][0].to("python", name="f1", error=True), errors)
    assert_allclose(found.astype(float), expected, rtol=1e-10)
    if language is fortran:
        assert max(run.count("&") for run in re.findall(r"(?:.*&\n)+", source)) <= 255


def test_a_spreadsheet_reads_a_row_of_cells(cases, tmp_path):
    rows = []
    for formula, x in cases[:5]:
        for row in x.tolist():
            cells = [""] * 24 + [repr(value) for value in row]  # from Y, and so past Z
            rows.append((cells, formula.to("excel", cell=f"$Y{len(rows) + 1}")))
    for values, case in zip(np.reshape(spreadsheet(tmp_path, rows), (5, 8)), cases, strict=False):
        check(values, *case)
    with pytest.raises(cw.InputError, match="last column"):
        cases[0][0].to("excel", cell="XFC1")


def test_sympy_latex_and_a_name_that_is_taken(cases):
    for formula, x in cases[:5]:
        at = dict(zip(map(sympy.Symbol, formula.input_names), x[0], strict=True))
        assert float(formula.to("sympy").evalf(30, subs=at)) == pytest.approx(formula(x[0]), 1e-10)
    assert MathTextParser("path").parse(f"${planted('friedman')[1].to('latex')}$").width > 0
    with pytest.raises(cw.InputError, match="cannot name a function"):
        cases[0][0].to("fortran", name="X2")


@pytest.mark.parametrize("name", ["plane", "arrhenius", "friedman"])
def test_the_error_function_is_as_good_as_it_says(name):
    (fit, formula), names = planted(name), {}
    exec(source := formula.to("python", error=True), names)
    x = inside(formula, 2000)
    ratios = names["curve_error"](*x.T) / np.hypot(fit.sd(x), formula(x) - fit(x))
    stated = float(re.search(r"(\d+)%", source)[1]) / 100
    assert np.mean(np.log(ratios) ** 2) ** 0.5 <= stated + 0.02 <= 0.17
