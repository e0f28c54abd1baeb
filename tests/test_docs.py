"""Runs the manual's `python` and `sh` blocks, each page from the top, and checks its links."""

import datetime
import re
import shlex
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import curvewise as cw

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def readers_data():
    """What a page may assume that its reader has."""
    rng = np.random.default_rng(0)
    x, errors = np.linspace(0.1, 5, 90), np.full(90, 0.05)
    y = rng.normal(1 + 3 * np.exp(-((x - 2) ** 2)), errors)
    kelvin, pressure = rng.uniform(350, 450, 90), rng.uniform(0.4, 2, 90)
    frame = pd.DataFrame({"T": kelvin, "p": pressure, "spare": rng.random(90) - 0.5, "level": y})
    frame["rate"] = 1e6 * np.exp(-5000 / kelvin) * pressure**0.5 * rng.normal(1, 0.01, 90)
    frame["time"] = pd.date_range("2024-02-01", periods=90)
    pd.DataFrame({"time": x, "load": y, "load_err": errors}).to_excel("run7.xlsx", index=False)
    names = {"x": x, "y": y, "errors": errors, "labs": np.resize(["NPL", "NIST", "PTB"], 90)}
    names |= {"dose": x, "response": rng.normal(x / (1 + x), 0.03), "frame": frame}
    Path("runs").mkdir()
    pd.DataFrame({"time": x, "load": y}).to_parquet("runs/first.parquet")
    names |= {"table": {"t": x, "signal": y, "sensor": np.resize(["A7", "B1"], 90)}, "dask": dask}
    pd.DataFrame(names["table"]).to_csv("log.csv", index=False)
    return names | {"fit": cw.fit(x, y), "cw": cw, "np": np, "datetime": datetime}


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = readers_data()
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            for line in code.splitlines():
                assert command(*shlex.split(line, comments=True)[1:])
    pyplot.close("all")
    if page.name == "tutorial.md":
        assert names["fit"].outliers.tolist() == [30]
        assert names["peak"].position.value == pytest.approx(560, abs=2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
