"""Every export, run by the real compiler, interpreter or spreadsheet."""

import dataclasses
import shutil
import subprocess

import numpy as np
import pytest
import sympy
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

import curvewise as cw
from curvewise.basis import elementary, shapes
from curvewise.formula import atoms, expression
from curvewise.formula.atoms import Term

AWKWARD = 't */ !\n"s" # $\\ ??/'


def fitted(x, y, sd, **options):
    return cw.fit(x, np.random.default_rng(0).normal(y, sd), **options)


def every_shape():
    """One term of each shape that a formula can hold, each way round."""
    unused = (shapes.threshold, shapes.power, atoms.logarithm, shapes.monomial)
    terms = [
        Term(shape, (0.3 * j, way * 1.7, 0.6, 0.4), ())
        for j, shape in enumerate(atoms.RANK)
        for way in (1, -1)
        if shape not in unused
    ]
    terms += [
        Term(shapes.sigmoid, (9, 0.001, 0, 0), ()),
        Term(shapes.monomial, (-1, 1, -1.3, 0), ()),
    ]
    return lambda x: -(x * x) + sum((-1) ** j * 0.1 * term(x) for j, term in enumerate(terms))


@pytest.fixture(scope="module")
def fits():
    x, decades = np.linspace(0, 10, 150), np.geomspace(1e-3, 1e3, 80)
    broken = decades**-0.5 / (1 + decades)
    return [
        fitted(x, 2 - x, 0.1, method="line"),
        fitted(x, 0 * x + 3, 0.1),
        fitted(x + 1.6e9, 1e-9 * (3 * np.exp(-((x - 4) ** 2)) + np.exp(-x)), 1e-11),
        fitted(x, (x > 4) + np.abs(x - 7), 0.02),
        fitted(decades, broken, 0.02 * broken),
        fitted(x, np.sin(x**2 / 3), 0.02, method="rbf"),
    ]


@pytest.fixture(scope="module")
def cases(fits):
    """Formulas, each with x inside its range and then one on either side."""
    formulas = [dataclasses.replace(fit.formula(), x_name=AWKWARD, y_name=AWKWARD) for fit in fits]
    formulas.append(dataclasses.replace(formulas[0], _body=every_shape()(expression.X)))
    places = []
    for formula in formulas:
        low, high = formula.x_range
        places.append(
            [float(f"{v:.15g}") for v in [*np.linspace(low, high, 23), low - 1, high + 1]]
        )
    return list(zip(formulas, places, strict=True))


def run(folder, *command):
    if not shutil.which(command[0]) and "/" not in command[0]:
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def listed(values, template="{!r}"):
    return ", ".join(map(template.format, values))


def python(folder, source, calls):
    names = {}
    exec(source, names)
    return [names[name](*x) for name, *x in calls]


def c(folder, source, calls):
    lines = "".join(f'printf("%.17g\\n", {name}({listed(x)}));\n' for name, *x in calls)
    (folder / "a.c").write_text(f"{source}#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    run(folder, "gcc", "-std=c99", "-Wall", "-Werror", "a.c", "-o", "a", "-lm")
    return run(folder, "./a").split()


def fortran(folder, source, calls):
    lines = "".join(
        f"print *, {name}({listed(x, '{:.16e} &' + chr(10)).replace('e', 'd')})\n"
        for name, *x in calls
    )
    (folder / "a.f90").write_text(f"program a\n{lines}contains\n{source}end program\n")
    assert max(map(len, source.splitlines())) <= 132
    run(folder, "gfortran", "-std=f2008", "a.f90", "-o", "a")
    return run(folder, "./a").split()


def javascript(folder, source, calls):
    (folder / "a.js").write_text(
        source + "".join(f"console.log({name}({listed(x)}));\n" for name, *x in calls)
    )
    return run(folder, "node", "a.js").split()


def spreadsheet(folder, rows):
    """Each row is some cells, and a formula whose value is wanted."""
    (folder / "a.tsv").write_text(
        "\n".join(
            "\t".join([*cells, f'=TEXT({text[1:]},"0.00000000000000E+00")']) for cells, text in rows
        )
    )
    run(
        folder, "soffice", f"-env:UserInstallation={folder.as_uri()}", "--headless",
        "--infilter=CSV:9,,76,1,,1033,false,false,false,false,false,0,true",
        "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "a.tsv",
    )  # fmt: skip
    lines = (folder / "a.csv").read_text().splitlines()
    found = [line.split(",")[len(cells)] for line, (cells, _) in zip(lines, rows, strict=True)]
    return [np.nan if cell == "#N/A" else float(cell) for cell in found]


def check(found, cases):
    """`found` holds each case's values and then its errors."""
    for (values, errors), (formula, x) in zip(
        np.reshape(found, (len(cases), 2, -1)), cases, strict=True
    ):
        names = {}
        exec(formula.to("python", error=True), names)
        assert np.isnan(values[-2:]).all()
        assert np.isfinite(values[:-2]).all()
        assert_allclose(values, formula(x), rtol=0, atol=1e-12 * np.nanmax(np.abs(formula(x))))
        assert_allclose(errors, names["curve_error"](x), rtol=1e-10)


@pytest.mark.parametrize("language", [python, c, fortran, javascript])
def test_source_code_gives_the_formulas_values(language, cases, tmp_path):
    source = "".join(
        f.to(language.__name__, name=f"f{j}", error=True) for j, (f, _) in enumerate(cases)
    )
    calls = [
        (f"f{j}{end}", x) for j, (_, xs) in enumerate(cases) for end in ("", "_error") for x in xs
    ]
    check([float(value) for value in language(tmp_path, source, calls)], cases)


def test_a_spreadsheet_gives_the_formulas_values(cases, tmp_path):
    rows = []
    for formula, places in cases:
        for line in range(2):
            for x in places:
                row = len(rows) + 1
                text = formula.to("excel", error=True, cell=f"A{row}").split("\n")[line]
                rows.append(([repr(x)], text))
    check(spreadsheet(tmp_path, rows), cases)


def test_sympy_and_latex(cases):
    for formula, x in cases:
        symbol = sympy.Symbol(AWKWARD)
        values = [
            float(formula.to("sympy").evalf(30, subs={symbol: sympy.Float(v, 30)}))
            for v in x[:-2:4]
        ]
        assert_allclose(
            values, formula(x[:-2:4]), rtol=0, atol=1e-12 * np.nanmax(np.abs(formula(x)))
        )
    for formula, _ in cases[:5]:
        text = dataclasses.replace(formula, x_name="time (s)", y_name="y").to("latex")
        assert MathTextParser("path").parse(f"${text.replace('ge ', 'geq ')}$").width > 0
    assert r"\text{t */ ! " + r'"s" \# \$  ??/}' in cases[0][0].to("latex")


def test_the_traced_shapes_are_the_fitted_ones(cases):
    formula, x = cases[-1]
    assert_allclose(formula(x[:-2]), every_shape()(np.array(x[:-2])), rtol=1e-12)


def test_the_error_function_is_good_to_a_tenth(fits):
    for fit in fits:
        formula, names = fit.formula(), {}
        exec(formula.to("python", error=True), names)
        x = np.linspace(*formula.x_range, 777)
        ratio = names["curve_error"](x) / np.hypot(fit.sd(x), formula(x) - fit(x))
        assert np.quantile(np.abs(ratio - 1), 0.995) < 0.1  # a step's edge falls between the x


def test_python_takes_integers_and_extrapolates_on_request(fits):
    formula, names = fits[0].formula(), {}
    exec(formula.to("python", extrapolate=True), names)
    assert_allclose(names["curve"](np.array([1, 50])), formula([1, 50], extrapolate=True))


def test_only_the_samplers_guards_are_left_out_of_an_expression():
    x = expression.X
    assert elementary.exp(x) == np.exp(x)
    assert elementary.log(x) == np.log(x)
    assert np.maximum(x, -elementary.FADED).op == "max"
    assert np.minimum(x, elementary.FADED).op == "min"


def test_a_formula_too_long_for_a_cell_is_refused(cases):
    formula = cases[-1][0]
    with pytest.raises(cw.InputError, match="a cell holds 8192"):
        dataclasses.replace(formula, _body=sum([formula._body] * 6)).to("excel")
