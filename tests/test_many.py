import csv
import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from datetime import datetime

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import curvewise as cw
from curvewise.cli.folder import file_names

AT = np.linspace(0.1, 0.9, 5)


def curves(keys, n=30):
    """Interleaved rows. The slope of the j-th key's curve is j + 1."""
    rng = np.random.default_rng(0)
    slopes = np.tile(np.arange(len(keys)) + 1, n)
    x = rng.random(slopes.size)
    return {"x": x, "y": slopes * x + rng.normal(0, 0.02, x.size), "k": list(keys) * n}


def same(one, other, at=AT):
    return np.array_equal(one(at), other(at)) and np.array_equal(one.sd(at), other.sd(at))


def written(table, path):
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def listed(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table, "file"])
@pytest.mark.parametrize("keys", [[30, 4, 2**40], ["b", "007", "7"], [1.5, -2.0]])
def test_keys_keep_their_type_and_order(kind, keys, tmp_path):
    table = curves(keys)
    table = cw.read_table(written(table, tmp_path / "a.csv")) if kind == "file" else kind(table)
    fits = cw.fit_many(table, by="k", method="line")
    assert [(key, type(key)) for key in fits] == [(key, type(key)) for key in keys]
    assert fits.table()["slope"] == pytest.approx(np.arange(len(keys)) + 1, abs=0.05)


@pytest.mark.parametrize(
    ("n_jobs", "backend", "method"),
    [(1, "loky", "adaptive"), (2, "loky", "adaptive"), (2, "threading", "rbf")],
)
def test_each_is_the_fit_of_that_curve_alone(n_jobs, backend, method):
    table, rng = curves("abc"), np.random.default_rng(5)
    with joblib.parallel_config(backend):
        fits = cw.fit_many(table, by="k", n_jobs=n_jobs, rng=rng, method=method)
    for j, key in enumerate("abc"):
        alone = cw.fit(table["x"][j::3], table["y"][j::3], rng=5, method=method)
        assert same(fits[key], alone)


def test_columns_of_errors_and_groups_and_several_inputs_and_keys():
    table = curves("ab")
    table |= {"s": 0.02 + table["x"] / 50, "lab": list("ppqq") * 15, "z": table["x"][::-1] ** 2}
    fits = cw.fit_many(table, by="k", sigma="s", groups="lab", sigma_x=0.01, method="line")
    x, y, s, lab = (table[name][1::2] for name in ("x", "y", "s", "lab"))
    assert same(fits["b"], cw.fit(x, y, sigma=s, groups=lab, sigma_x=0.01, method="line"))
    fits = cw.fit_many(table, x=["x", "z"], by=["k", "lab"], method="line")
    assert list(fits) == [("a", "p"), ("b", "p"), ("a", "q"), ("b", "q")]
    assert fits["a", "q"].inputs == ("x", "z")
    assert fits.table()["weight x"] == pytest.approx([1, 2, 1, 2], abs=0.1)


def test_dates_and_quantiles():
    table = curves("ab")
    fits = cw.fit_many(table, by="k", quantile=[0.25, 0.75])
    assert fits.table()["quantile"] == [0.25, 0.75] * 2
    table["x"] = np.datetime64("2024-01-01") + np.arange(60)
    assert cw.fit_many(table, by="k", method="line").table()["x_min"] == [
        datetime(2024, 1, 1),
        datetime(2024, 1, 2),
    ]


def test_each_curve_has_its_own_midnight(tmp_path):
    times = [f"{hour:02}:30:00" for hour in range(1, 24, 2)]
    table = {"x": times * 2, "y": np.sqrt(np.arange(24)), "k": ["a"] * 12 + ["b"] * 12}
    fits = cw.fit_many(cw.read_table(written(table, tmp_path / "a.csv")), by="k", method="line")
    assert fits.table()["x_min"] == [5400, 5400]


def test_bad_curves_and_warnings_are_reported_by_key(caplog):
    table = curves(["up", "inf", "down", None])
    table["y"][1] = np.inf
    table["y"][2::4] *= -1
    with pytest.warns(cw.ShapeWarning, match="'down'"):
        fits = cw.fit_many(table, by="k", method="rbf", shape="increasing", n_jobs=2)
    assert (list(fits), list(fits.warnings)) == (["up", "down"], ["down"])
    assert fits.failures == {"inf": "y is infinite in row 1."}
    assert "'inf': y is infinite" in caplog.text
    assert fits.dropped.tolist() == list(range(3, 120, 4))
    assert fits.table()["status"] == ["ok", "failed", "warning"]
    with pytest.raises(KeyError, match="infinite"):
        fits["inf"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "q"}, "no column 'q'"),
        ({"by": "short"}, "unequal lengths"),
        ({"shape": "up"}, "shape must be"),
        ({"quantile": 0.5, "method": "rbf"}, "Only the methods"),
        ({"sigma": -1.0}, "positive"),
        ({"sigma": np.ones(60)}, "by its name"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_option_is_refused_once(options, words):
    with pytest.raises(cw.InputError, match=words):
        cw.fit_many(curves("ab") | {"short": [1]}, **{"by": "k"} | options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shape": "increasing"},
        {"quantile": 0.7},
        {"method": "rbf", "sigma": 0.02},
        {"method": "line"},
        {"method": "polynomial"},
        {"method": cw.Basis([np.sin, np.cos])},
        {"method": "free-knot-spline"},
        {"method": "piecewise-polynomial"},
        {"several": True},
    ],
)
def test_fits_pickle_without_their_caches(options):
    table, at, options = curves("a"), AT, dict(options)
    if options.pop("several", False):
        table["x"], at = np.c_[table["x"], table["x"][::-1]], np.c_[AT, AT]
    fit = cw.fit(table["x"], table["y"], **options)
    size = len(pickle.dumps(fit))
    fit.interval(at)
    assert len(pickle.dumps(fit)) == size
    assert same(pickle.loads(pickle.dumps(fit)), fit, at)


def deadly(marker):
    """A line whose process exits on a curve of 29 points: always, or if `marker` can be removed."""

    def line(x):
        if x.size == 29 and (marker is None or marker.exists()):
            marker and marker.unlink()
            os._exit(1)
        return x

    return cw.Basis([line])


def test_a_curve_that_kills_its_process_stops_no_other():
    table = curves(range(40))
    table["y"][7] = np.nan
    fits = cw.fit_many(table, by="k", method=deadly(None), n_jobs=2)
    assert list(fits.failures) == [7]
    assert [round(fit.weights[0]) - 1 for fit in fits.values()] == [j for j in range(40) if j != 7]


def test_a_cluster_gives_the_same_fits(cluster):
    table = curves("abc")
    alone = cw.fit_many(table, by="k", n_jobs=1)
    with cluster.as_current():
        active = cw.fit_many(table, by="k")
    with joblib.parallel_config("dask", client=cluster):
        chosen = cw.fit_many(table, by="k")
    assert all(same(alone[key], active[key]) and same(alone[key], chosen[key]) for key in "abc")


def test_a_cluster_outlives_the_loss_of_a_worker(cluster, tmp_path):
    table, marker = curves(range(100)), tmp_path / "marker"
    table["y"][50] = np.nan
    marker.touch()
    before = set(cluster.run(os.getpid).values())
    with cluster.as_current():
        fits = cw.fit_many(table, by="k", method=deadly(marker))
    cluster.wait_for_workers(2)
    assert set(cluster.run(os.getpid).values()) != before
    assert [round(fit.weights[0]) for fit in fits.values()] == list(range(1, 101))


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_text_stays_text_in_a_spreadsheet(tmp_path):
    keys = ["=1+1", "+1", "-1", "@SUM(1)", "\t=2", "007", "1e5", "2024-01-02", 'a",=3', "b\n=4"]
    cw.fit_many(curves(keys), by="k", method="line").to_csv(tmp_path / "t.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "t.csv"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    cells = [cell.partition(">")[0] for cell in sheet.split('<c r="')[1:]]
    first = [cell for cell in cells if cell[0] == "A" and cell[1].isdigit()]
    assert len(first) == len(keys) + 1
    assert all('t="s"' in cell for cell in first)
    assert "</f>" not in sheet
    assert all('t="n"' in cell for cell in cells if cell.startswith("C2"))


@given(
    st.sets(
        st.text("aA./_ \\é", max_size=4)
        | st.text("ab", max_size=2).map(("x" * 300).__add__)
        | st.just("CON")
    )
)
def test_file_names_are_safe_and_distinct(keys):
    names = file_names(list(keys))
    assert len({name.lower() for name in names}) == len(keys)
    for name in names:
        assert re.fullmatch(r"(?!CON\.)[A-Za-z0-9][\w.-]{,80}\.json", name, re.ASCII)


def test_command_line(command, tmp_path):
    table = curves(["a/b", "A/B", "word", "inf", "fits"])
    table["y"] = table["y"].astype(object)
    table["y"][2:4] = "ERR", np.inf
    words = ["fit", written(table, tmp_path / "in.csv"), "--by", "k", "--method", "line"]
    answer = json.loads(command(*words, "--json", "--save", tmp_path / "out"))
    x = table["x"].reshape(-1, 5)[:, [0, 1, 4]]
    assert (answer["n"], answer["x_range"]) == (90, [x.min(), x.max()])
    rows = listed(tmp_path / "out" / "fits.csv")
    assert [row["status"] for row in rows] == ["ok", "ok", "failed", "failed", "ok"]
    assert cw.load(tmp_path / "out" / rows[1]["file"]).weights[1] == pytest.approx(2, abs=0.05)
    assert "'ERR'" in command(*words)
    assert "one curve" in command(*words, "--plot", tmp_path / "a.png", fails=True)
    assert "No curve" in command(*words[:-1], "polynomial", "--degree", 30, fails=True)


@pytest.mark.parametrize("name", ["fits.csv", "a.json"])
def test_the_input_is_never_overwritten(name, command, tmp_path):
    file = written(curves("ab"), tmp_path / "in.csv")
    os.link(file, tmp_path / name)
    assert "overwrite" in command("fit", file, "--by", "k", "--save", tmp_path, fails=True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interrupted_run_keeps_what_it_finished(tmp_path):
    file, out = written(curves(range(2000)), tmp_path / "in.csv"), tmp_path / "out"
    start = [sys.executable, "-c", "from curvewise.cli import main; main()"]
    words = ["fit", file, "--by", "k", "--jobs", "2", "--save", out]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*start, *words], start_new_session=True, **pipes) as process:
        while process.poll() is None and not (out / "35.json").exists():
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    rows = [row for row in listed(out / "fits.csv") if row["status"] != "unfinished"]
    assert 0 < len(rows) < 2000
    assert {path.name for path in out.iterdir()} == {"fits.csv", *(row["file"] for row in rows)}
    assert cw.load(out / rows[-1]["file"])(0.5) == pytest.approx((int(rows[-1]["k"]) + 1) / 2, 0.05)
