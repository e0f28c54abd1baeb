import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name, folder, monkeypatch):
    """The example's own names, once it has written its figure."""
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, str(folder)])
    names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    pyplot.close("all")
    height, width, _ = pyplot.imread(folder / f"{name}.png").shape
    assert (width, height) == tuple(np.round(90 * names["figure"].get_size_inches()))
    return names


def drawn(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata().T


def test_the_lecture_marks_the_weights_of_the_normal_equations(tmp_path, monkeypatch):
    names = run("lecture", tmp_path, monkeypatch)
    design = np.vander(names["x"], 2)
    weights = np.linalg.solve(design.T @ design + np.eye(2) / 25, design.T @ names["y"])
    assert drawn(names["space"], "most probable")[:, 0] == pytest.approx(weights)


def test_lis_sinc_is_drawn_within_half_the_noise_of_the_truth(tmp_path, monkeypatch):
    for ax, noise in zip(run("li_sinc", tmp_path, monkeypatch)["axes"], (0.1, 0.2), strict=True):
        x, y = drawn(ax, "fit")
        assert np.std(y - np.sin(x) / x) < noise / 2


@pytest.mark.parametrize("name", ["li_nist", "li_stopping"])
def test_lis_measurements_are_drawn_with_curves_through_them(name, data, tmp_path, monkeypatch):
    for ax in run(name, tmp_path, monkeypatch)["axes"]:
        x, y = drawn(ax, "data")
        assert np.median(np.abs(np.interp(x, *drawn(ax, "curve")) / y - 1)) < 0.04
