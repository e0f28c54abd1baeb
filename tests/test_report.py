"""The report, opened from a file in Debian's Chromium."""

import csv
import re
import shutil
from itertools import count
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.polynomial import chebyshev

import curvewise as cw
from curvewise.binning import fold
from curvewise.formula.expression import X
from curvewise.io.source import HELD
from curvewise.views.report import calculator, mathml

X_NAME = '=1+1 </script><b id="made">$$x^2$$'
Y_NAME = "\\[y\\] <!-- {{ 7*7 }} &amp; @x"
GROUPS = ['<img id="made" src="a.png">', "$$\\alpha$$", "@y $color"]
TOP = "[...Bokeh.index.roots][0].child_views[0]"
TYPE = """texts => texts.map(text => {
    const field = document.querySelector("#calculator input");
    field.value = text;
    field.dispatchEvent(new Event("input"));
    return document.getElementById("problem").textContent
        || document.querySelector(".result output").value;
})"""


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt-get install chromium")
    with api.sync_playwright() as driver, driver.chromium.launch(executable_path=program) as found:
        yield found


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a fit's report, or a file. No page may complain, or ask for anything but itself."""
    faults, contexts, numbers = [], [], count()

    def open_page(path, **options):
        if isinstance(fit := path, cw.Fit):
            fit.report(path := tmp_path / f"report{next(numbers)}.html")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and faults.append(m.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=20_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def sharp():
    """A step, a narrow peak and one outlier."""
    rng = np.random.default_rng(3)
    x = np.linspace(0, 10, 200)
    y = 2 * np.exp(-(((x - 3) / 0.08) ** 2)) + (x > 7) + rng.normal(0, 0.05, x.size)
    y[100] += 1.5
    return cw.fit(x, y)


def noisy(curve, x, sd=0.1):
    return curve(x) + np.random.default_rng(0).normal(0, sd, len(x))


def calculated(page, texts):
    return np.array([answer.split(" ± ") for answer in page.evaluate(TYPE, texts)], float).T


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    return list(csv.reader(download.value.path().read_text("utf-8").splitlines()))


def test_calculator_zoom_copy_and_download(visit, sharp):
    page = visit(sharp)
    x = np.r_[np.linspace(0, 10, 101), np.linspace(2.8, 3.2, 150), np.linspace(6.9, 7.1, 300)]
    y, sd = calculated(page, list(map(str, x)))
    assert (np.abs([y - sharp(x), sd - sharp.sd(x)]) < 0.03 * sharp.sd(x)).all()
    outside, *wrong = page.evaluate(TYPE, ["10.01", "", "1,5", "0x2"])
    assert outside == "That is outside the data: x runs from 0 to 10."
    assert all("type a number" in answer for answer in wrong)
    assert page.locator(".answer").is_hidden()

    span = f"{TOP}.model.x_range.end - {TOP}.model.x_range.start"
    page.mouse.move(500, 250)
    page.mouse.down()
    page.mouse.move(650, 400, steps=3)
    page.mouse.up()
    assert page.evaluate(span) < 3
    page.wait_for_timeout(350)  # or the drag would count as the first click
    page.mouse.dblclick(600, 300)
    assert page.evaluate(span) > 10

    formula, pasted = sharp.formula(), page.locator("#calculator input")
    page.evaluate("addEventListener('paste', e => window.pasted = e.clipboardData.getData('text'))")
    for language in ("Python", "C", "Fortran", "JavaScript", "Excel", "LaTeX", "SymPy"):
        page.get_by_role("button", name=language, exact=True).click()
        page.get_by_text(f"{language} copied").wait_for()
        pasted.press("ControlOrMeta+V")
        assert page.evaluate("window.pasted") == str(formula.to(language))

    x, *columns = np.array(downloaded(page)[1:], float).T
    assert (x[0], x[-1]) == (0, 10)
    expected = [sharp(x), sharp.sd(x), *sharp.band(x), *sharp.interval(x)]
    np.testing.assert_allclose(columns, expected, atol=1e-6)

    page.pdf()
    page.emulate_media(media="print")
    assert page.locator(".paper svg:visible").count() == 2
    assert page.locator("#calculator").is_hidden()


def test_names_stay_text_on_a_phone(visit):
    x = np.geomspace(1, 1000, 30)
    y, groups = np.exp(noisy(np.log, x)), np.resize(GROUPS, x.size)
    columns = pd.Series(x, name=X_NAME), pd.Series(y, name=Y_NAME)
    fit = cw.fit(*columns, sigma=0.1 * y, groups=groups, xscale="log", yscale="log", method="line")
    page = visit(fit, viewport={"width": 360, "height": 900}, has_touch=True, is_mobile=True)
    assert page.title() == page.inner_text("h1") == f"{Y_NAME} against {X_NAME}"
    assert sorted(page.locator(".key bdi").all_inner_texts()) == sorted(GROUPS)
    assert {X_NAME, Y_NAME} <= set(page.locator(".plot svg text").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(f"{TOP}.model.toolbar.tools.every(t => !t.active || t.tooltips)")
    for j in (12, 13, 14):
        place = f"""(v => [v.el.getBoundingClientRect().x + v.frame.x_scale.compute({x[j]}),
            v.el.getBoundingClientRect().y + v.frame.y_scale.compute({y[j]})])({TOP})"""
        page.mouse.move(*page.evaluate(place))
        tip = page.locator(".bk-tooltip-row-value", has_text=groups[j][:12])
        tip.first.wait_for(timeout=5000)
        assert page.locator("#made").count() == 0
    assert calculated(page, ["30"])[0] == pytest.approx(fit(30), abs=0.03 * fit.sd(30))
    assert downloaded(page)[0][:2] == ["'" + X_NAME, "fitted " + Y_NAME]


def test_dates_and_quantiles_from_the_command_line(visit, command, tmp_path):
    days = pd.date_range("2024-01-01", periods=90)
    source, path = tmp_path / "river.csv", tmp_path / "river.html"
    pd.DataFrame({"day": days, "level": noisy(np.sqrt, np.arange(90))}).to_csv(source, index=False)
    options = ["--quantile", 0.25, 0.75, "--save", tmp_path / "fit.json"]
    command("fit", source, *options, "--report", path)
    page, low = visit(path, timezone_id="Asia/Tokyo"), cw.load(tmp_path / "fit-0.25.json")
    texts = ["2024-01-01", "2024-02-29 18:30", "2024-03-01T09:00:30+09:00"]
    at = np.array(["2024-01-01", "2024-02-29T18:30", "2024-03-01T00:00:30"], "M8[s]")
    assert (np.abs(calculated(page, texts) - [low(at), low.sd(at)]) < 0.03 * low.sd(at)).all()
    assert page.locator(".answer:visible").count() == page.locator(".equation").count() == 2
    unreal, late = page.evaluate(TYPE, ["2024-02-30", "2024-04-01"])
    assert "type a date" in unreal
    assert "from 2024-01-01 to 2024-03-30" in late
    header, first, *_ = downloaded(page)
    assert (len(header), first[0]) == (9, "2024-01-01 00:00:00")
    assert "0.25 quantile" in low.report()


def test_several_inputs(visit):
    x = np.random.default_rng(1).uniform(0, 1, (60, 2))
    fit = cw.fit({X_NAME: x[:, 0], "b": x[:, 1]}, noisy(lambda x: x @ [2, -1], x), method="line")
    page = visit(fit)
    assert page.locator(".effects .plot").count() == 2
    page.locator("#calculator input").last.fill("0.25")
    (y,), (sd,) = calculated(page, ["0.75"])
    assert y == pytest.approx(fit.formula()([0.75, 0.25]), abs=0.01 * sd)
    assert sd == pytest.approx(fit.sd([0.75, 0.25]), rel=0.5)
    assert "outside the data" in page.evaluate(TYPE, ["1.5"])[0]
    np.testing.assert_allclose(np.array(downloaded(page)[1:], float)[:, 2], fit(x))


def test_many_points_are_thinned_but_outliers_kept(visit):
    x = np.linspace(0, 10, 30_000)
    y = noisy(np.sin, x)
    y[500::1000] += 3
    fit = cw.fit(x, y)
    page = visit(fit)
    drawn, ringed = page.evaluate(
        f"{TOP}.model.renderers.slice(-2).map(each => [...each.data_source.data.x])"
    )
    assert len(drawn) < 3100
    assert set(x[500::1000]) <= set(x[fit.outliers]) == set(ringed) <= set(drawn)
    assert len(page.content()) < 2e6


X_LOG = np.geomspace(0.1, 10, 80)


def tabulated(fit, x):
    """What the calculator's polynomials give."""
    posterior = fit._result.posterior
    edges, coefficients = calculator.tabulated(posterior, fit._data.x)
    j = edges[1:-1].searchsorted(u := posterior.x_axis.forward(x), "right")
    t = 2 * (u - edges[j]) / np.diff(edges)[j] - 1
    return chebyshev.chebval(t, coefficients[j].T, tensor=False)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "rbf", "sigma_x": 0.01},
        {"method": "polynomial", "xscale": "log", "yscale": "log"},
        {"method": "free-knot-spline"},
        {"method": "piecewise-polynomial"},
        {"method": cw.Basis([np.sqrt, lambda x: x > 4.321], intercept=True)},
        {"shape": "increasing"},
    ],
)
def test_panels_agree_with_each_kind_of_fit(options):
    fit = cw.fit(X_LOG, noisy(lambda x: 1 + np.sqrt(x) + (x > 4.321), X_LOG), **options)
    x = np.random.default_rng(2).uniform(0.1, 10, 2000)
    value, *limits = np.split(tabulated(fit, x), 3)
    assert (np.abs(value - [fit(x), fit.sd(x)]) < 0.03 * fit.sd(x)).all()
    for found, ends in zip(limits, (fit.band(x), fit.interval(x)), strict=True):
        assert (np.abs(found - ends) < 0.05 * (ends[1] - ends[0])).all()


def test_a_fit_without_a_formula_says_why():
    text = cw.fit(X_LOG, noisy(np.sin, X_LOG), method=cw.Basis([np.sin])).report()
    assert "your own Basis functions" in text
    assert "data-source=" not in text


def test_several_inputs_without_a_formula_say_why(monkeypatch):
    monkeypatch.setattr("curvewise.views.report.formulas.MOST_PARAMETERS", 1)
    x = np.random.default_rng(1).uniform(0, 1, (60, 2))
    text = cw.fit(x, noisy(lambda x: x @ [2, -1], x), method="line").report()
    assert "this fit has none short enough" in text
    assert "<input value" not in text


def test_where_the_panels_run_out_the_calculator_says_so(visit, sharp, monkeypatch):
    monkeypatch.setattr(calculator, "_MOST_PANELS", 20)
    x = np.linspace(0, 10, 1001)
    y = tabulated(sharp, x)[0]
    known = ~np.isnan(y)
    assert 0 < known.mean() < 1
    assert (np.abs(y - sharp(x)) < 0.03 * sharp.sd(x))[known].all()
    page = visit(sharp)
    assert "too abruptly" in page.evaluate(TYPE, [str(x[~known][1])])[0]
    drawn = f"{TOP}.model.renderers[0].data_source.data"
    x, y = np.array(page.evaluate(f"(d => [[...d.x], [...d.y0]])({drawn})"))
    np.testing.assert_allclose(y, sharp(x), atol=1e-9)


@pytest.mark.parametrize("yscale", ["linear", "log"])
def test_residuals_are_differences_or_on_a_log_axis_ratios(visit, yscale):
    y = noisy(lambda x: 2 + x, X_LOG)
    fit = cw.fit(X_LOG, y, method="line", yscale=yscale)
    below = TOP.replace("views[0]", "views[1]")
    drawn = visit(fit).evaluate(f"[...{below}.model.renderers.at(-1).data_source.data.y]")
    np.testing.assert_allclose(drawn, y / fit(X_LOG) if yscale == "log" else y - fit(X_LOG))


def test_a_table_in_the_summary_keeps_names_with_two_blanks_whole():
    groups = np.resize(["lab   A", "lab   B"], X_LOG.size)
    text = cw.fit(X_LOG, noisy(np.abs, X_LOG), groups=groups, method="line").report()
    assert "<tr><td>lab   A</td><td>40</td>" in text


@pytest.mark.parametrize(
    ("body", "reading"),
    [
        (2 - (X + 1), "y=2−(x+1)"),
        (-3 * (X - 1e-7) * np.log(X), "y=−3⋅(x−1×10−7)⋅ln(x)"),
        (np.maximum(X, 0) ** 2 - abs(-2.0) * (X >= 1), "y=(max(x,0))2−2⋅[x≥1]"),
    ],
)
def test_typeset_formula_keeps_signs_and_brackets(body, reading):
    markup = "".join(mathml.equation(body, 0))
    assert "".join(ElementTree.fromstring(f"<math>{markup}</math>").itertext()) == reading


def test_destination_is_checked_before_fitting(command, tmp_path, monkeypatch):
    source, text = tmp_path / "data.html", "k,x,y\na,1,2\na,2,3\na,3,5\na,4,6\n"
    source.write_text(text)
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "link.html").symlink_to(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("curvewise.fit", lambda *_: pytest.fail("it fitted"))
    for options, cause in [
        (["link.html"], "would overwrite"),
        (["r.html", "--save", "r.html"], "would overwrite"),
        (["r.csv"], r"must end in \.html"),
        (["none/r.html"], "no folder"),
        (["folder.html"], "is a folder"),
        (["r.html", "--by", "k"], "--report is for one curve"),
    ]:
        words = ["fit", source, "-x", "x", "-y", "y", "--report", *options]
        assert re.search(cause, command(*words, fails=True))
    assert source.read_text() == text


def test_demo_writes_a_report(command, tmp_path):
    command("demo", "--method", "line", "--report", tmp_path / "demo.html")
    assert "What the fit found" in (tmp_path / "demo.html").read_text("utf-8")


def test_a_streamed_file_keeps_its_line_numbers(visit, command, tmp_path, monkeypatch):
    monkeypatch.setitem(HELD, "bytes", 50_000)
    monkeypatch.setattr("curvewise.io.stream.PART", 30_000)
    monkeypatch.setattr(fold, "MOST_KEPT", 900)
    x = np.arange(2.0, 20_002)  # each row's line
    pd.DataFrame({"x": x, "y": noisy(np.sqrt, x)}).to_csv(tmp_path / "long.csv", index=False)
    path = tmp_path / "long.html"
    command("fit", tmp_path / "long.csv", "--report", path, "--save", tmp_path / "long.json")
    assert cw.load(tmp_path / "long.json")._data.total == x.size
    drawn = f"{TOP}.model.renderers.map(r => r.data_source.data).find(d => d.label0)"
    x, lines = visit(path).evaluate(f"(d => [[...d.x], d.label0])({drawn})")
    assert x == list(map(int, lines))
