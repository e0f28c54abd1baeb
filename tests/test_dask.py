import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import curvewise as cw
from curvewise._pipeline import gathered

dask = pytest.importorskip("dask", reason="needs the extra `dask`")
da = pytest.importorskip("dask.array", reason="needs the extra `dask`")
dd = pytest.importorskip("dask.dataframe", reason="needs the extra `dask`")

N = 480_000
X = np.random.default_rng(0).uniform(0, 10, N)
Y = 1 + 2 * X + np.random.default_rng(1).normal(0, 0.5, N)
GRID = np.linspace(1, 9, 5)


def reduced(x, y, **columns):
    return gathered(cw.Line(), {"x": x, "y": y} | columns, {}, mean=True)


def test_dask_is_not_imported_unasked():
    code = "import sys, curvewise.cli; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_small_frame_gives_the_answer_in_memory():
    days = pd.date_range("2024-01-01", periods=300, tz="Europe/Paris")
    frame = pd.DataFrame({"day": days, "v": Y[:300], "e": 5.0, "lab": ["a", "b", None] * 100})
    lazy = dd.from_pandas(frame, npartitions=30)
    fits = [
        cw.fit(f.day, f.v, sigma=f.e, groups=f.lab, method="line")
        for f in (
            frame[frame.day >= days[45]],
            lazy[lazy.day >= days[45]],
        )  # some partitions are empty
    ]
    assert fits[0].summary() == fits[1].summary()
    assert np.array_equal(fits[0](days), fits[1](days))


LAYOUTS = {
    "alike": lambda: (da.from_array(X, 240_000), da.from_array(Y, 240_000)),
    "unlike": lambda: (da.from_array(X[:, None], 70_001), da.from_array(Y, 250_000)),
    "tiny": lambda: (da.from_array(X, 3000), da.from_array(Y, 3000)),
    "unknown": lambda: [c[c > -99] for c in (da.from_array(X, 250_000), da.from_array(Y, 300_000))],
    "mixed": lambda: (X, dd.from_pandas(pd.Series(Y), npartitions=3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_long_columns_give_the_least_squares_line(layout):
    x, y = LAYOUTS[layout]()
    data = reduced(x, y)
    assert (data.total, data.x_name, data.y_name) == (N, "x", "y")
    assert np.array_equal((data.x, data.y), (X[data.rows], Y[data.rows]))
    line = cw.fit(x, y, method="line")
    assert line(GRID) == pytest.approx(np.polyval(np.polyfit(X, Y, 1), GRID), abs=3e-4)


def test_each_partition_is_computed_once():
    calls = []

    def load(start):
        calls.append(start)
        return pd.DataFrame({"t": X, "v": Y, "g": X > 5}).iloc[start : start + N // 4]

    frame = dd.from_map(load, range(0, N, N // 4), meta=load(0).iloc[:0])
    calls.clear()
    data = reduced(frame.t, frame.v * 2, sigma=1.0, groups=frame.g)
    assert (len(calls), data.total, data.x_name, len(data.group_names)) == (4, N, "t", 2)


def test_errors_count_rows_from_the_start():
    x, y = da.from_array(X, 30_000), da.from_array(np.where(X[400_000] == X, np.inf, Y), 30_000)
    with pytest.raises(cw.InputError, match="y is infinite in row 400001"):
        cw.fit(x, y)
    with pytest.raises(cw.InputError, match="unequal lengths: 480000 and 479999"):
        cw.fit(x, y[1:])
    with pytest.raises(cw.InputError, match="the input is empty"):
        cw.fit(x[x < 0], y[x < 0])
    for options in ({"quantile": 0.5}, {"sigma_x": 0.1}):
        with pytest.raises(cw.InputError, match="need every row in memory"):
            cw.fit(x[x > 0], y[x > 0], **options)


def test_several_short_inputs_are_gathered():
    frame = pd.DataFrame({"a": X[:50], "b": X[50:100], "v": Y[:50]})
    lazy = dd.from_pandas(frame, npartitions=3)
    data = reduced(lazy[["a", "b"]], lazy.v, sigma=lazy.v.std())
    assert (data.input_names, data.count) == (("a", "b"), 50)
    assert reduced(lazy.a, lazy.v, sigma=lazy.v.std()).sigma == pytest.approx(frame.v.std())


def test_a_cluster_that_loses_a_worker_gives_the_same_fit(cluster, tmp_path):
    mark, here = str(tmp_path / "died"), os.getpid()

    def fatal_once(block, block_id=None):
        if block_id == (5,) and os.getpid() != here and not os.path.exists(mark):
            os.mkdir(mark)
            os._exit(1)
        return block

    x, y = da.from_array(X, 60_000), da.from_array(Y, 60_000).map_blocks(fatal_once, dtype=float)
    with dask.config.set(scheduler="synchronous"):
        alone = cw.fit(x, y, method="line")
    with cluster.as_current():
        spread = cw.fit(x, y, method="line")
    cluster.wait_for_workers(2, timeout=20)
    assert os.path.exists(mark)
    assert np.array_equal(alone.band(GRID), spread.band(GRID))
