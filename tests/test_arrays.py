import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import curvewise as cw
from curvewise.data.measurements import Measurements
from curvewise.posterior.gaussian import GaussianPosterior

X, Y = [3, 1, 2, 5, 4], [6.1, 2, 3.9, 10.2, 8]
GAPPY = [3, 1, None, 5, 4]

NAMED = {
    "pandas": lambda v: pd.Series(v, name="t"),
    "pandas nullable": lambda v: pd.Series(v, name="t").convert_dtypes(),
    "pandas objects": lambda v: pd.Series([c or pd.NA for c in v], name="t", dtype=object),
    "pandas categories": lambda v: pd.Series(v, name="t", dtype="category"),
    "pandas on Arrow": lambda v: pa.table({"t": v}).to_pandas(types_mapper=pd.ArrowDtype)["t"],
    "pandas index": lambda v: pd.Index(v, name="t"),
    "pandas frame": lambda v: pd.DataFrame({"t": v}),
    "Polars": lambda v: pl.Series("t", v),
    "Polars frame": lambda v: pl.DataFrame({"t": v}),
    "Arrow column": lambda v: pa.table({"t": v})["t"],
    "Arrow table": lambda v: pa.table({"t": v}),
}
UNNAMED = {
    "list": list,
    "tuple": tuple,
    "masked": lambda v: np.ma.array([c or v[0] for c in v], mask=[c is None for c in v]),
    "pandas array": pd.array,
    "pandas numbered frame": pd.DataFrame,
    "Arrow array": pa.array,
    "Arrow dictionary": lambda v: pa.chunked_array([v[:2], v[2:]]).dictionary_encode(),
}
FORMS = NAMED | UNNAMED


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_column_gives_its_numbers_and_name(form):
    data = Measurements.of(FORMS[form](GAPPY), Y)
    assert (data.x.tolist(), data.y.tolist()) == ([1, 3, 4, 5], [2, 6.1, 8, 10.2])
    assert (data.x.dtype, data.dropped.tolist()) == (np.float64, [2])
    assert data.x_name == ("t" if form in NAMED else "x")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("labels", [["10", "9", None, "10", "9"], [10, 9, None, 10, 9]])
def test_every_kind_of_column_gives_its_labels(form, labels):
    data = Measurements.of(X, Y, groups=FORMS[form](labels))
    assert (data.group_names, data.groups.tolist()) == (("9", "10"), [0, 1, 0, 1])
    assert data.dropped.tolist() == [2]


@pytest.mark.parametrize(
    "x",
    [
        np.array(X, np.uint8),
        np.array(X, np.float32),
        np.array(X, float)[:, None],
        np.ma.array(X),
        [Decimal(v) for v in X],
        pl.Series(X).cast(pl.Decimal(5, 2)),
    ],
    ids=range(6),
)
def test_other_types_of_number(x):
    assert_array_equal(cw.fit(x, Y, method="line").weights, cw.fit(X, Y, method="line").weights)


def test_names_reach_the_summary_plot_and_formula():
    frame = pl.DataFrame({"volts": X, "cost in $^$": Y})
    fit = cw.fit(frame["volts"], frame["cost in $^$"], method="line")
    ax = fit.plot()
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == tuple(frame.columns)
    assert "column 'volts'" in fit.summary()
    assert str(fit.formula()).startswith("cost in $^$ = ")
    assert "volts" in str(fit.formula())


def test_y_does_not_inherit_the_name_of_x():
    t = pd.Series(X, name="t")
    assert Measurements.of(t, np.sin(t)).y_name == "y"


def test_a_gap_in_any_column_drops_the_row_from_all():
    nan = np.nan
    data = Measurements.of(
        [nan, 1, 2, 3, 4, 5, 7, 6],
        [0, nan, 2, 3, 4, 5, 70, 60],
        sigma=[1, 0, nan, 1, 1, 1, 0.7, 0.6],
        sigma_x=[1, -1, 1, None, 1, 1, 0, 0.06],
        groups=["gone", "a", "a", "a", nan, " ", "b", "a"],
    )
    assert (data.dropped.tolist(), data.rows.tolist()) == ([0, 1, 2, 3, 4, 5], [7, 6])
    assert (data.sigma.tolist(), data.sigma_x.tolist()) == ([0.6, 0.7], [0.06, 0])
    assert (data.group_names, data.groups.tolist()) == (("a", "b"), [0, 1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sigma": 0}, "sigma .* must be positive and finite, but is 0"),
        ({"sigma": np.nan}, "but is nan"),
        ({"sigma": [1, 1, 0, 1, 1]}, "is 0 in row 3"),
        ({"sigma": [1, 1, 1, -2, 1]}, "is -2 in row 4"),
        ({"sigma": [1, np.inf, 1, 1, 1]}, "sigma is infinite in row 2"),
        ({"sigma": [1]}, "x and sigma have unequal lengths: 5 and 1"),
        ({"sigma": "err"}, "sigma must hold real numbers"),
        ({"sigma": np.ones((2, 5))}, "sigma must be one column"),
        ({"sigma_x": [0, 1, -1, 1, 1]}, "sigma_x .* zero or positive .* row 3"),
        ({"sigma_x": np.timedelta64(1, "s")}, "not durations"),
        ({"groups": "lab"}, "groups must be one column"),
        ({"groups": [[1, 2]] * 5}, "groups must be one column"),
        ({"groups": pd.DataFrame({"a": X, "b": X})}, "groups must be one column"),
        ({"groups": ["a", "b"]}, "unequal lengths: 5 and 2"),
        ({"groups": [None] * 5}, "every row has a missing value"),
        ({"shape": "convex"}, "shape must be"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(cw.InputError, match=cause):
        cw.fit(X, Y, **options)


@pytest.mark.parametrize("count", [501, 6000])
def test_too_many_groups(count):
    x = np.arange(count)
    assert len(Measurements.of(x, x, groups=x % 500).group_names) == 500
    with pytest.raises(cw.InputError, match=f"{count:,} different labels"):
        cw.fit(x, x, groups=x)


def test_series_with_clashing_indexes_are_not_paired():
    frame = pd.DataFrame({"x": X, "y": Y})
    with pytest.raises(cw.InputError, match="x and y have different pandas indexes"):
        cw.fit(frame.x.sort_values(), frame.y)
    with pytest.raises(cw.InputError, match="y and sigma have different"):
        cw.fit(X, frame.y, sigma=frame.x[::-1])


def test_series_in_a_mapping_are_not_paired_if_their_indexes_clash():
    frame = pd.DataFrame(np.random.default_rng(0).random((9, 3)), columns=["a", "b", "y"])
    aligned, clashing = {"a": frame.a, "b": frame.b}, {"a": frame.a, "b": frame.b.sort_values()}
    with pytest.raises(cw.InputError, match=r"x\['a'\] and x\['b'\] have different pandas"):
        cw.fit(clashing, frame.y, method="line")
    with pytest.raises(cw.InputError, match=r"x\['a'\] and y have different pandas"):
        cw.fit(aligned, frame.y.sort_values(), method="line")
    with pytest.raises(cw.InputError, match="different pandas indexes"):
        cw.fit(aligned, frame.y, method="line")(clashing)


def test_a_mapping_of_one_column_is_one_input():
    named, plain = (cw.fit(x, Y, method="line") for x in ({"depth": X}, X))
    assert named({"depth": [1.0, 2.0]}).tolist() == plain([1.0, 2.0]).tolist()
    assert named.formula().x_name == "depth"
    with pytest.raises(cw.InputError, match="sigma must hold real numbers"):
        cw.fit(X, Y, sigma={"lab": 0.1})


def test_inputs_are_neither_changed_nor_kept():
    given = {name: np.arange(1.0, 6) for name in ("x", "y", "sigma", "sigma_x", "groups")}
    for column in given.values():
        column.flags.writeable = False
    data = Measurements.of(**given)
    assert not any(np.shares_memory(getattr(data, name), given[name]) for name in given)


@given(st.lists(st.tuples(*[st.integers(1, 2)] * 5), min_size=5, max_size=30), st.randoms())
def test_the_order_of_rows_cannot_matter(rows, random):
    names = ("x", "y", "sigma", "sigma_x", "groups")
    rows = [*rows, (3, 1, 1, 1, 1)]
    first, second = (
        Measurements.of(**dict(zip(names, zip(*order, strict=True), strict=True)))
        for order in (rows, random.sample(rows, len(rows)))
    )
    for name in names:
        assert_array_equal(getattr(first, name), getattr(second, name))


def test_plain_input_imports_no_frame_library():
    code = (
        "import sys, numpy, curvewise;"
        "curvewise.fit([1, 2, 3, None], numpy.arange(4) ** 2, method='line').summary();"
        "sys.exit(bool({'narwhals', 'pandas', 'polars', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_each_x_keeps_its_own_sigma(monkeypatch):
    fit = cw.fit(X, Y, method=cw.RBF(40, 1, alpha=1, beta=1))

    class Echo(tuple):
        def central(self, level):
            return np.stack(self)

    monkeypatch.setattr(
        GaussianPosterior, "measurement", lambda p, u, s: Echo((p.x_axis.back(u), s))
    )
    x = np.random.default_rng(0).uniform(1, 5, (3, 10_000))  # several batches
    np.testing.assert_allclose(fit.interval(x, sigma=x**2), [x, x**2])
    np.testing.assert_allclose(fit.interval(x, sigma=0.3), [x, np.full_like(x, 0.3)])
    np.testing.assert_allclose(fit.interval(2, sigma=[1, 3]), [[2, 2], [1, 3]])
    assert np.isnan(fit.interval([2, 3], sigma=[np.nan, 1])[0]).tolist() == [True, False]
    for sigma, cause in [(0, "must be positive"), ([1, -1], "row 2"), ([1, 1, 1], "x's shape")]:
        with pytest.raises(cw.InputError, match=cause):
            fit.interval([2, 3], sigma=sigma)
