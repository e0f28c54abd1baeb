"""The summary and the plot, given a result whose figures are known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.views.facts import as_object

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
    facts = json.loads(json.dumps(as_object(fit._data, fit._result)))
    assert [group["name"] for group in facts["groups"] if group["disagrees"]] == ["lab 3", "lab 17"]
    assert facts["chi2_per_dof"] == fit.chi2_per_dof == 1.234
    assert fit.groups["lab 3"].error == 0.081


def test_the_summary_fits_a_screen_when_all_disagree():
    names = [f"laboratory {j}" for j in range(25)]
    text = with_experiments(names, odd=names).summary()
    assert len(text.splitlines()) <= 30
    assert all(name in " ".join(text.split()) for name in names)


def test_the_summary_lists_the_highest_real_peaks():
    heights = [1, 6, 2, 5, 4, 3]
    y = NOISE + sum(h * np.exp(-8 * (X - 1.4 * (j + 1)) ** 2) for j, h in enumerate(heights))
    fit = cw.fit(X, y, method="rbf")
    lines = [
        line.split("at ")[1].split() for line in fit.summary().splitlines() if "height" in line
    ]
    assert [float(words[0]) for words in lines] == pytest.approx([2.8, 5.6, 7, 8.4], abs=0.02)
    assert "and 2 lower" in fit.summary()
    peaks = as_object(fit._data, fit._result)["peaks"]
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
    assert shown == (names if count == 25 else [*names[:27], "73 others"])
    assert len({(h.get_color(), h.get_marker()) for h in legend.legend_handles}) == len(shown)
    assert figure.bbox.contains(legend.get_window_extent().x1, legend.get_window_extent().y0)
    assert sum(line.get_xdata().size for line in ax.lines[:-1]) == X.size
    upright, level = (np.diff(bars.get_segments(), axis=1) for bars in ax.collections[:2])
    assert_allclose(upright - [0, 0.1], 0, atol=1e-12)
    assert_allclose(level - [0.2, 0], 0, atol=1e-12)
