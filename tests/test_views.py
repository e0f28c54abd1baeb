"""The summary and the plot, given a result whose figures are known."""

import base64
import json
import re
from dataclasses import replace
from itertools import pairwise

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.views import frame, plot, table
from curvewise.views.facts import Facts, as_object
from curvewise.views.plot_data import PlotData
from curvewise.views.screen import Section, as_text
from curvewise.views.summary import sections

X = np.linspace(0, 10, 400)
NOISE = np.random.default_rng(0).normal(0, 0.05, X.size)


def with_experiments(names, odd=()):
    data = Measurements.of(X, X + NOISE, sigma=0.05, sigma_x=0.1, groups=np.resize(names, X.size))
    experiments = tuple(
        cw.Experiment(name, 16, "scale", 0.081 if name in odd else -0.02, 0.012, 0.05)
        for name in data.group_names
    )
    line = cw.Line().solve(Measurements.of(X, X + NOISE), 0)
    return cw.Fit(data, replace(line, experiments=experiments, chi2_per_dof=1.234))


def test_the_summary_names_only_those_that_disagree_among_many():
    fit = with_experiments([f"lab {j}" for j in range(25)], odd=["lab 3", "lab 17"])
    text = fit.summary()
    assert "25, each with its own scale factor; 2 disagree" in text
    assert [line.split()[:7] for line in text.splitlines() if "lab" in line] == [
        ["lab", number, "16", "+8.1", "±", "1.2", "%"] for number in ("3", "17")
    ]
    assert "Chi²/dof    1.23" in text
    facts = json.loads(json.dumps(as_object(Facts.of(fit._data, fit._result))))
    assert [group["name"] for group in facts["groups"] if group["disagrees"]] == ["lab 3", "lab 17"]
    assert facts["chi2_per_dof"] == fit.chi2_per_dof == 1.234
    assert fit.groups["lab 3"].error == 0.081


def test_the_summary_fits_a_screen_when_all_disagree():
    names = [f"laboratory {j}" for j in range(25)]
    fit = with_experiments(names, odd=names)
    lines = fit.summary().splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert lines[-1] == "Cut short   experiments: the report has the rest"
    uncut = str(dict(sections(fit._data, fit._result))["Experiments"])
    assert all(name in uncut for name in names)


def test_the_summary_lists_the_highest_real_peaks():
    heights = [1, 6, 2, 5, 4, 3]
    y = NOISE + sum(h * np.exp(-8 * (X - 1.4 * (j + 1)) ** 2) for j, h in enumerate(heights))
    fit = cw.fit(X, y, method="rbf")
    lines = [
        line.split("at ")[1].split() for line in fit.summary().splitlines() if "height" in line
    ]
    assert [float(words[0]) for words in lines] == pytest.approx([2.8, 5.6, 7, 8.4], abs=0.02)
    assert "and 2 lower" in fit.summary()
    peaks = as_object(Facts.of(fit._data, fit._result))["peaks"]
    assert [peak["height"]["value"] for peak in peaks] == pytest.approx(heights, abs=0.1)
    assert "Peak" not in cw.fit(X, NOISE, method="rbf").summary()


@pytest.mark.parametrize("count", [25, 100])
def test_each_named_experiment_has_its_own_style_and_error_bars(count):
    names = ["$\\bad{$", "_hidden", *(f"lab {j}" for j in range(count - 2))]
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    ax = with_experiments(names).plot(figure.add_subplot())
    figure.draw_without_rendering()
    legend = ax.get_legend()
    shown = [text.get_text() for text in legend.get_texts()]
    assert shown == (names if count == 25 else [*names[:30], "70 more"])
    assert len({(h.get_color(), h.get_marker()) for h in legend.legend_handles}) == len(shown)
    assert figure.bbox.contains(legend.get_window_extent().x1, legend.get_window_extent().y0)
    assert sum(line.get_xdata().size for line in ax.lines[:-1]) == X.size
    upright, level = (np.diff(bars.get_segments(), axis=1) for bars in ax.collections[:2])
    assert_allclose(upright - [0, 0.1], 0, atol=1e-12)
    assert_allclose(level - [0.2, 0], 0, atol=1e-12)


def drawn(fit):
    figure = Figure()
    plot.fill(figure, PlotData.of(fit._data, [fit._result]))
    figure.draw_without_rendering()
    return figure.axes


def test_the_command_lines_summary_of_25_experiments_fits_a_screen(command, tmp_path):
    labs = np.arange(X.size) % 25
    y = np.sin(X) + NOISE + np.random.default_rng(1).normal(0, 0.3, 25)[labs]
    rows = "\n".join(f"{a},{b},laboratory {c}" for a, b, c in zip(X, y, labs, strict=True))
    (tmp_path / "labs.csv").write_text("energy_in_MeV,\x1b[31mstopping_power,lab\n" + rows)
    text = command("fit", tmp_path / "labs.csv", "--group", "lab")
    assert len(text.splitlines()) < 24
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert "Formula" in text


def test_what_the_reader_must_see_is_never_cut():
    left_out = [Section("Left out", [f"line {j}"]) for j in range(30)]
    assert len(as_text([*left_out, Section("Doubt", ["two readings"])]).splitlines()) == 31


def test_dropped_rows_are_counted_when_only_the_first_are_listed():
    fit = cw.fit(X, np.where(X < 0.06, np.nan, NOISE), method="line")
    data = replace(fit._data, missing=5000)
    text = " ".join(cw.Fit(data, fit._result).summary().split())
    assert "5000 left out for a missing value (data row 1, 2, 3 and 4997 more)" in text
    assert as_object(Facts.of(data, fit._result))["dropped"] == 5000
    assert table.figures(Facts.of(data, fit._result))["dropped"] == 5000


@pytest.mark.parametrize("yscale", ["linear", "log"])
def test_the_lower_panel_holds_the_residuals(yscale):
    y = 3 + X + NOISE
    fit = cw.fit(X, y, method="line", yscale=yscale)
    main, below = drawn(fit)
    assert_allclose(below.lines[0].get_ydata(), y / fit(X) if yscale == "log" else y - fit(X))
    assert (main.get_yscale(), below.get_xlabel()) == (yscale, "x")
    main.set(xlabel="time (s)")
    assert (below.xaxis.label.get_text(), main.xaxis.label.get_text()) == ("time (s)", "")


def test_residuals_are_in_sigmas_where_the_noise_varies_widely():
    sigma = np.exp(X / 2)
    _, below = drawn(cw.fit(X, X + 20 * NOISE * sigma, sigma=sigma, method="line"))
    assert below.get_ylabel() == "residual / σ"
    assert below.lines[0].get_ydata().std() == pytest.approx(1, abs=0.1)


def test_gross_outliers_are_marked_on_the_frame_and_do_not_set_the_scale():
    y = np.sin(X) + NOISE
    y[[50, 300]] = 1e4, -1e3
    for ax in drawn(cw.fit(X, y)):
        assert np.abs(ax.get_ylim()).max() < 3
        marks = {line.get_marker(): line.get_xdata().tolist() for line in ax.lines}
        assert (marks["^"], marks["v"]) == ([X[50]], [X[300]])


@pytest.mark.parametrize("own_figure", [True, False])
@pytest.mark.parametrize("y", [NOISE, X + NOISE, np.cos(X * 1.9) + NOISE, np.exp(20 * NOISE)])
def test_the_legend_covers_neither_points_nor_bands(y, own_figure):
    fit = cw.fit(X, y, method="rbf", yscale="log" if y.min() > 0 else "linear")
    ax = drawn(fit)[0] if own_figure else fit.plot(Figure(figsize=(4, 3)).add_subplot())
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    for height in (y, fit(X), *fit.interval(X)):
        assert box.count_contains(ax.transData.transform(np.c_[X, height])) == 0
    assert len(ax.figure.axes) == 1 + own_figure


def test_a_second_fit_on_an_axes_keeps_the_first_in_view():
    ax = Figure().add_subplot()
    for level in (0, 100):
        cw.fit(X, level + NOISE, method="line").plot(ax)
    assert ax.get_ylim()[0] < NOISE.min()
    assert ax.get_ylim()[1] > 100 + NOISE.max()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(-9, 9), st.floats(0.01, 4) | st.floats(4, 30))
def test_a_log_axis_has_labels_that_stay_apart(start, decades):
    ax = frame.for_print(Figure(figsize=(2.2, 1.8)).add_subplot())
    frame.use_scales(ax, "log", "linear")
    low, high = ax.set_xlim(10**start, 10 ** (start + decades))
    ax.figure.draw_without_rendering()
    labels = ax.get_xticklabels(which="both")
    seen = [t for t in labels if t.get_text() and low <= t.get_position()[0] <= high]
    assert len({text.get_text() for text in seen}) == len(seen) >= 2
    assert not any(a.get_window_extent().overlaps(b.get_window_extent()) for a, b in pairwise(seen))


@pytest.mark.parametrize(
    ("kind", "mark"), [("png", b"PNG"), ("svg", b"<svg"), ("pdf", b"/FontFile2")]
)
def test_saving_a_plot_leaves_the_users_settings_alone(kind, mark, tmp_path):
    fit, before = cw.fit(X, NOISE, method="line"), matplotlib.rcParams.copy()
    plot.save(tmp_path / f"fit.{kind}", PlotData.of(fit._data, [fit._result]))
    assert mark in (tmp_path / f"fit.{kind}").read_bytes()
    assert matplotlib.rcParams == before


def test_a_notebook_gets_a_picture_and_names_as_text():
    data = Measurements.of(X, X + NOISE, y_name="<script>")
    result, figures = cw.Line().solve(data, 0), pyplot.get_fignums()
    page = cw.Fit(data, result)._repr_html_()
    assert base64.b64decode(re.search('base64,(.*?)"', page)[1]).startswith(b"\x89PNG")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert pyplot.get_fignums() == figures
    formula = cw.fit(X, X + NOISE, method="line").formula()
    assert formula._repr_latex_() == f"$\\displaystyle {formula.to('latex')}$"


@pytest.mark.parametrize("start", ["2024-01-01T00:00:00.000123", "2200-01-01T00:00:01"])
def test_the_table_gives_back_the_dates_that_were_fitted(start):
    times = np.datetime64(start, "us") + np.arange(X.size) * np.timedelta64(7, "s")
    fit = cw.fit(times, NOISE, method="line")
    row = table.figures(Facts.of(fit._data, fit._result))
    assert [row["x_min"], row["x_max"]] == times[[0, -1]].tolist()


def test_a_plot_cannot_replace_a_folder(command, tmp_path, monkeypatch):
    (tmp_path / "fit.png").mkdir()
    monkeypatch.setattr("curvewise.fit", lambda *_, **__: pytest.fail("it fitted first"))
    assert "is a folder" in command("demo", "--plot", tmp_path / "fit.png", fails=True)
