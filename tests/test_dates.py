import json
from datetime import UTC, date, datetime, timedelta, timezone
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import curvewise as cw
from curvewise.data.arrays import as_x
from curvewise.data.measurements import Measurements

MARCH = np.datetime64("2024-03-01")  # day 19783
HOURS = np.arange(0, 240, 2)
TIMES = MARCH + HOURS.astype("m8[h]")
DAYS = 19783 + HOURS / 24
NOISE = np.random.default_rng(0).normal(0, 0.02, HOURS.size)
TOP = np.datetime64("2024-03-05T12:00")
BUMP = np.exp(-0.5 * (DAYS - 19787.5) ** 2) + NOISE


@pytest.fixture(scope="module")
def fit():
    return cw.fit(pd.Series(TIMES.astype("M8[s]"), name="when"), BUMP, method="rbf")


@pytest.fixture
def saved(fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    return tmp_path / "fit.json"


@given(st.datetimes(datetime(1930, 1, 1), datetime(2037, 1, 1)))
def test_one_instant_is_one_number(naive):
    naive = naive.replace(microsecond=naive.microsecond // 1000 * 1000, fold=0)
    aware = naive.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=5, minutes=45)))
    zoned = pd.Series([naive, None]).dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    forms = [np.array([naive, None], f"M8[{unit}]") for unit in ("ms", "us", "ns")]
    forms += [
        [naive, None],
        [aware, np.nan],
        [aware.isoformat(), None],
        [np.datetime64(naive), None],
    ]
    forms += [zoned, zoned.dt.as_unit("ns"), pd.DatetimeIndex(zoned), list(zoned), zoned.array]
    forms += [zoned.astype("category"), zoned.astype("timestamp[us, tz=Asia/Tokyo][pyarrow]")]
    forms += [pl.from_pandas(zoned), pl.Series([naive, None]), pa.array(zoned)]
    values = np.array([as_x(form, "x", "date") for form in forms])
    exact = Fraction((naive - datetime(1970, 1, 1)) // timedelta(milliseconds=1), 86_400_000)
    assert abs(values[0, 0] - exact) < 4e-12
    assert (values[:, 0] == values[0, 0]).all()
    assert np.isnan(values[:, 1]).all()


@pytest.mark.parametrize(
    "form",
    [
        list,
        pl.Series,
        pa.array,
        pd.Series,
        lambda v: pa.table({"t": v}).to_pandas(types_mapper=pd.ArrowDtype),
        lambda v: np.array(v, "M8[M]"),
        lambda v: np.ma.array([v[0], v[0], v[2]], mask=[0, 1, 0], dtype="M8[h]"),
    ],
)
def test_whole_days(form):
    data = Measurements.of(form([date(2024, 3, 1), None, date(1969, 12, 1)]), [1, 2, 3])
    assert (data.x.tolist(), data.dropped.tolist()) == ([-31, 19783], [1])
    assert (data.dated, data.xscale) == (True, "linear")


def test_the_ends_of_what_nanoseconds_reach():
    ends = as_x([pd.Timestamp.min, pd.Timestamp.max], "x", "date")
    assert_allclose(ends, np.array([-1, 1]) * 2.0**63 / 86_400e9, rtol=1e-15)


def test_a_fast_logger_keeps_its_instants_apart():
    steps = np.arange(2000)
    times = MARCH + (100 * steps).astype("m8[us]")
    y = np.sin(steps / 200) + np.random.default_rng(0).normal(0, 0.01, steps.size)
    fast, plain = (cw.fit(x, y, method=cw.Polynomial(12)) for x in (times, steps))
    assert_allclose(fast(times), plain(steps), atol=1e-5)
    assert_allclose(fast.formula()(times), fast(times), atol=3 * fast.sd(times).max())
    with pytest.raises(cw.InputError, match="Subtract the first"):
        cw.fit(MARCH + steps.astype("m8[ns]"), y)


def test_durations_are_seconds_and_errors_take_the_unit_of_x():
    waits = [timedelta(minutes=1), timedelta(milliseconds=1500), None, timedelta(hours=1)]
    for form in (list, pd.Series, pl.Series, pa.array):
        data = Measurements.of(form(waits), range(4), sigma_x=timedelta(milliseconds=250))
        assert (data.x.tolist(), data.sigma_x.tolist()) == ([1.5, 60, 3600], [0.25] * 3)
    assert (Measurements.of(TIMES, BUMP, sigma_x=pd.Timedelta("6h")).sigma_x == 0.25).all()
    line = cw.fit(waits, [120, 3, 0, 7200], method="line")
    assert line(np.timedelta64(2, "m")) == line(120) == pytest.approx(240)
    assert str(line.formula()).endswith("with x in seconds")


def test_every_query_takes_dates(fit, saved):
    plain = cw.fit(DAYS, BUMP, method="rbf")
    queries = [
        lambda f, x: [f(x), f.sd(x), *f.band(x), *f.interval(x), *f.draws(x, 2)],
        lambda f, x: [f.derivative(x).value, f.formula()(x)],
        lambda f, x: [f(x[1]), f.integral(x[0], x[1]).value],
    ]
    for query in queries:
        expected = query(plain, [19785, 19787.25])
        for dated in (fit, cw.load(saved)):
            assert_array_equal(query(dated, [date(2024, 3, 3), "2024-03-05T07:00+01:00"]), expected)
        with pytest.raises(cw.InputError, match="not dates"):
            query(plain, TIMES[:2])


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        (DAYS, TIMES, {}, "y must hold real numbers, not dates"),
        (TIMES, BUMP, {"xscale": "log"}, "holds dates"),
        (TIMES, BUMP, {"sigma_x": TIMES}, "durations, not dates"),
        (HOURS.astype("m8[M]"), BUMP, {}, "no fixed length"),
        ([date(2024, 3, 1), 5], [1, 2], {}, "5 is not of a kind with"),
        ([MARCH, np.timedelta64(1, "D")], [1, 2], {}, "not of a kind with"),
        (["03/01/2024", "03/02/2024"], [1, 2], {}, "03/01/2024"),
        ([MARCH] * 2, [1, 2], {}, r"equal \(2024-03-01\)"),
    ],
)
def test_bad_dates(x, y, options, cause):
    with pytest.raises(cw.InputError, match=cause):
        cw.fit(x, y, **options)


def test_places_come_back_as_dates(fit):
    hour = np.timedelta64(1, "h")
    (peak,) = [peak for peak in fit.peaks() if peak.probability > 0.9]
    assert peak.position.lower < peak.position.value < peak.position.upper
    assert abs(peak.position.value - TOP) < 3 * peak.position.sd < 2 * hour
    assert peak.width.value / hour == pytest.approx(24 * 2.355, rel=0.05)
    crossings = [(x.value - TOP) / hour for x in fit.solve(0.5)]
    assert crossings == pytest.approx([-28.3, 28.3], abs=1)
    (anywhere,) = cw.fit(TIMES, NOISE, method=cw.Polynomial(0)).solve(0)
    assert np.isnat([anywhere.lower, anywhere.upper]).all()


def test_the_summary_plot_and_exports_say_what_x_is(fit):
    assert "dates from 2024-03-01 to 2024-03-10T22:00Z" in fit.summary()
    assert "Peak        at 2024-03-05T1" in fit.summary()
    ax = fit.plot()
    ax.figure.canvas.draw()
    assert_array_equal(ax.lines[0].get_xdata(), TIMES)
    assert "Mar" in [label.get_text() for label in ax.figure.axes[1].get_xticklabels()]
    formula = fit.formula()
    for text in (str(formula), *map(formula.to, ["python", "c", "fortran", "latex"])):
        assert "days since 1970-01-01 UTC" in text


def test_a_spreadsheet_takes_its_own_dates():
    formula = cw.fit(TIMES, HOURS + NOISE, method="line").formula()
    names = {"IF": lambda c, a, b: a if c else b, "OR": lambda *c: any(c), "NA": lambda: None}
    serial = (date(2024, 3, 1) - date(1899, 12, 30)).days
    values = [eval(formula.to("excel")[1:], names | {"A1": serial + d}) for d in (-1, 0, 2)]
    assert values == [None, pytest.approx(0, abs=0.02), pytest.approx(48, abs=0.02)]


def test_the_command_line_reads_and_writes_dates(fit, saved, command):
    answer = json.loads(
        command("predict", saved, "--at", "2024-03-01", "2024-03-05T12:00", "--json")
    )
    assert answer["x_range"] == ["2024-03-01", "2024-03-10T22:00Z"]
    assert [row["x"] for row in answer["rows"]] == ["2024-03-01", "2024-03-05T12:00Z"]
    assert [row["curve"] for row in answer["rows"]] == fit([MARCH, TOP]).tolist()
    area = command("integral", saved, "--from", "2024-03-01", "--to", "2024-03-10", "--json")
    assert json.loads(area)["rows"][0]["integral"] == pytest.approx(2.507, abs=0.05)
    assert "2024-03-05T1" in command("peaks", saved)
    assert "2024-03-04T0" in command("solve", saved, "--reading", 0.5)
    assert "outside" in command("derivative", saved, "--at", "2025-01-01")
    assert "March" in command("predict", saved, "--at", "March", fails=True)
