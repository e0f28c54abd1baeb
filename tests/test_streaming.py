"""A file read in parts must say what the same file says when it is read whole."""

import io
import json
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet as pq

import curvewise as cw
from curvewise._pipeline import gathered
from curvewise.binning import fold
from curvewise.io import parquet, source, stream
from curvewise.io.limits import LIMITS
from curvewise.views.source import as_object, sections

N = 9000
X = np.arange(N) / 100
Y = np.round(np.sin(X / 10) + np.random.default_rng(0).normal(0, 0.1, N), 4)


def rows(form="{x:.2f},{y:.4f}"):
    return [form.format(x=x, y=y, g="ab"[i % 2]) for i, (x, y) in enumerate(zip(X, Y, strict=True))]


def changed(lines, changes):
    return [changes.get(i, line) for i, line in enumerate(lines)]


def dated(form, step):
    times = (np.datetime64("2024-01-13T20:00:00") + np.arange(N) * step).tolist()
    return [f"{time:{form}},{y}" for time, y in zip(times, Y, strict=True)]


def outcome(file, streamed, reading=(), *, part=40_000, kept=900, **columns):
    with pytest.MonkeyPatch.context() as patch:
        if streamed:
            patch.setattr(stream, "PART", part)
            patch.setattr(parquet, "BATCH", 1000)
            patch.setattr(fold, "MOST_KEPT", kept)
            patch.setattr(source, "MOST_KEPT", 0)
            patch.setattr(source, "HELD", {"bytes": 0, "cells": 0})
        try:
            rows = source.FileSource(str(file), dict(reading), {"x": [], "y": None} | columns)
            data = gathered(cw.Adaptive(), {"x": rows}, {}, mean=True)
        except cw.InputError as error:
            return str(error)
    account = rows.selection, rows.tally
    return SimpleNamespace(data=data, rows=list(sections(*account)), facts=as_object(*account))


def assert_alike(parts, whole):
    assert not isinstance(whole, str), whole
    assert not isinstance(parts, str), parts
    assert parts.data.total == whole.data.count
    assert (parts.rows, parts.facts) == (whole.rows, whole.facts)
    assert parts.data.dropped.tolist() == whole.data.dropped.tolist()
    assert parts.data.x_kind == whole.data.x_kind
    places = whole.data.rows.argsort()[np.sort(whole.data.rows).searchsorted(parts.data.rows)]
    for name in ("x", "y", "rows", "lines", "sigma", "groups"):
        if (column := getattr(whole.data, name)) is not None:
            assert np.array_equal(getattr(parts.data, name), column[places])


GAPS = {3000: "30.00,", 5000: "", 5001: "# 5,5", 6000: "#60.00,1", 8000: "NA,0.5"}
GOOD = {
    "plain": (rows(), {}),
    "framed": (["Run 7", "gain,2", "", "t,v", "s,V", *rows(), "", "total,17"], {}),
    "gaps": (["t,v", *changed(rows(), GAPS)], {}),
    "aligned": (["t   v", *rows("{x:8.2f} {y:9.4f}")], {}),
    "commas": (["t;v", *(r.replace(".", ",") for r in rows("{x:.2f};{y:.4f}"))], {}),
    "mark shown once": (["t\tv", "-1\t0,5", *(f"{i}\t1,{100 + i % 899}" for i in range(N))], {}),
    "groups": (["t\tv\te\tg", *rows("{x}\t{y}\t0.1\t{g}")], {"sigma": "e", "group": "g"}),
    "constant": (["t,v,err", *rows("{x},{y},0.1")], {"sigma": "0.1"}),
    "hint": (["t,v,err", *rows("{x},{y},0.1")], {}),
    "quoted breaks": (["t,v,note", *rows('{x},{y},"one\ntwo"')], {}),
    "iso": (["t,v", *dated("%Y-%m-%dT%H:%M:%S", 60)], {}),
    "order shown once": (["t,v", *dated("%d/%m/%Y %H:%M", 270)], {}),
    "date and clock": (["day,time,v", *dated("%Y-%m-%d,%H:%M:%S", 60)], {}),
    "midnights": (["t,v", *dated("%H:%M:%S", 60)], {}),
}


@pytest.mark.parametrize("name", GOOD)
def test_text_in_parts_is_the_text_read_whole(tmp_path, name):
    lines, columns = GOOD[name]
    (file := tmp_path / "a.txt").write_text("\n".join(lines))
    assert_alike(outcome(file, True, **columns), outcome(file, False, **columns))


@settings(max_examples=8)
@given(st.integers(2000, 9000), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(30, 1400))
def test_parts_may_be_cut_anywhere(tmp_path_factory, part, ending, place):
    lines = ["t,v", *changed(rows()[:1500], {place: "t,v", place // 2: "1.5,"}), "mean,3"]
    (file := tmp_path_factory.mktemp("cut") / "a.csv").write_bytes(ending.join(lines).encode())
    reading = {"table": "all"}
    assert_alike(outcome(file, True, reading, part=part), outcome(file, False, reading))


@pytest.mark.parametrize("bad", ["70.00,1.2x", "70.00,inf", "70.00,1,2,3", '70.00,"1,5"'])
def test_a_bad_row_far_down_gets_the_same_error(tmp_path, bad):
    (file := tmp_path / "a.csv").write_text("\n".join(["t,v", *changed(rows(), {7000: bad})]))
    assert "line 7002" in outcome(file, True) == outcome(file, False)


def test_text_among_the_rows_stops_the_reading(tmp_path):
    (file := tmp_path / "a.csv").write_text("\n".join(changed(rows(), {4000: "power cut"})))
    assert outcome(file, True).startswith("a.csv: line 4001 has text among the numbers")


def test_a_column_empty_at_first_is_not_passed_over(tmp_path):
    lines = rows("{x},,{y}")[:8000] + rows("{x},1,{y}")[8000:]
    (file := tmp_path / "a.csv").write_text("\n".join(["t,u,v", *lines]))
    assert "u is empty in the first" in outcome(file, True)


def test_a_large_file_of_few_rows_keeps_every_point(tmp_path):
    (file := tmp_path / "a.csv").write_text("\n".join(rows()))
    data = outcome(file, True, kept=N).data
    assert data.total is None
    assert np.array_equal(data.y, Y)


def test_parquet_in_batches(tmp_path):
    times = np.datetime64("2024-03-01", "us") + np.arange(N) * 10**6
    y = pa.array(Y, mask=np.arange(N) % 1500 == 7)
    table = pa.table({"note": ["n"] * N, "t": times, "v": y, "g": ["a", "b", None] * (N // 3)})
    pq.write_table(table.slice(0, 2700), file := tmp_path / "a.parquet", row_group_size=700)
    assert_alike(outcome(file, True, group="g"), outcome(file, False, group="g"))
    pq.write_table(table, file)
    missing = outcome(file, True, group="g").facts["left_out"][1]
    assert (len(missing["lines"]), missing["more"]) == (1000, 2000)


def test_a_pipe_past_the_limit_is_fitted_by_any_method(monkeypatch, command):
    text = "\n".join(f"{x},{2 * x + y - np.sin(x / 10)}" for x, y in zip(X, Y, strict=True))
    monkeypatch.setitem(LIMITS, "lines", 5000)
    monkeypatch.setattr(stream, "PART", 30_000)
    monkeypatch.setattr(fold, "MOST_KEPT", 900)

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(text.encode())))
        return command("fit", "-", *words, fails=fails)

    facts = json.loads(run("--method", "line", "--json"))
    assert facts["n"] == facts["rows_read"] == N
    assert facts["noise_sd"] == pytest.approx(0.1, rel=0.05)
    assert "With --sigma-x, a file cannot be read in parts" in run("--sigma-x", "0.1", fails=True)
    assert "uantile" in run("--quantile", "0.5", fails=True)
