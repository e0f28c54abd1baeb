"""Files as instruments, people and spreadsheets write them."""

import datetime as dt
import io
import string
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pyarrow import parquet

import curvewise as cw
from curvewise.io.limits import LIMITS

BODY = "1,2.5\n2,3.5\n3,5\n4,7.25\n"
SPACED = BODY.replace(",", "   ")
KEYS = "".join(f"Setting {c},{i}\n" for i, c in enumerate(string.ascii_letters))
AROUND = {
    "many keys": (KEYS + "t,v\n" + BODY, []),
    "keys and no names": ("Operator,Ann\nGain,20\n" + BODY, None),
    "numbers above": ("Scan\n1024\n0.5,3,7\n10,20\nt,v\n" + BODY, []),
    "a block of numbers above": ("Scan 4\n1,2,3\n4,5,6\n\nt,v\n" + BODY, []),
    "numbers below": ("t,v\n" + BODY + "\n4\n0.5,3,7\n", []),
    "keys below": ("t,v\n" + BODY + "Points,4\nStatus,OK\nRange\n1,4\n", []),
    "a count above": ("4\n" + SPACED, None),
    "a count below": ("t v\n" + SPACED + "4\n", []),
    "a ruled header": ("t    v\n---  ---\n" + SPACED, []),
    "a labelled comment": ("# Columns: t v\n" + SPACED, []),
    "names and units in comments": ("# run 4\n# t v\n# s mV\n" + SPACED, []),
    "a comment after the names": ("t,v\n# first,run\n" + BODY, []),
    "spaced names over commas": ("# t v\n" + BODY, []),
    "a title as wide": ("Run 7, March\nt,v\n[s],[V]\n" + BODY, []),
    "dashes for units": ("t,v\n-,-\n" + BODY, []),
    "a key, then numbers": ("t,v\n" + BODY + "Gain,3\n100,200\n", []),
    "keys with two values": (KEYS.replace("\n", ",7\n") + "t,v\n" + BODY, []),
    "units in words": ("t,v\nSeconds,arb. units\n" + BODY, []),
    "Excel's hint": ("sep=,\nt,v\n" + BODY, []),
    "doubled returns": (("t,v\n" + BODY).replace("\n", "\r\r\n") + "\x1a", []),
    "a name on two lines": ('"t\n",v\n' + BODY, []),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        file = tmp_path / "file"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return cw.read_table(file, **options)

    return read


@pytest.mark.parametrize("name", AROUND)
def test_what_is_around_a_table(read, name):
    text, named = AROUND[name]
    table = read(text)
    assert_array_equal([table[0], table[1]], [[1, 2, 3, 4], [2.5, 3.5, 5, 7.25]])
    assert named is None or table.names == ("t", "v")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Time (s) Load [kN]\n1 2\n3 4\n", {"Time (s)": [1, 3], "Load [kN]": [2, 4]}),
        ("Wall time  Peak load\n1  2\n3  4\n", {"Wall time": [1, 3], "Peak load": [2, 4]}),
        ("a   b   c\n1   2   3\n4       6\n7   8   9\n", {"b": [2, np.nan, 8], "c": [3, 6, 9]}),
        ("a   b   c\n1       3\n4   5   6\n7   8   9\n", {"b": [np.nan, 5, 8]}),
        ("lab    a  b\nLab 1  1  2\nLab 2  3  4\n", {"lab": ["Lab 1", "Lab 2"], "b": [2, 4]}),
        ("a b lab\n1 2 X\n3 4 Y z\n5 6 X\n", {"lab": ["X", "Y z", "X"]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"a": [5, 7], "b": [6, 8]}),
        ("#,a,b\n1,5,6\n2,7,8\n", {"#": [1, 2], "b": [6, 8]}),
        ("nm,10,20\n400,5,6\n500,7,8\n", {"nm": [400, 500], "20": [6, 8]}),
        ("id,a,b\nA,1,2\nB,3,4\nTotal,4,6\n", {"a": [1, 3]}),
        ('a,b,c\n1,2,"x\ny"\n3,4,z\n', {"a": [1, 3], "c": ["x y", "z"]}),
        ('a,b,c\n1,2,"\n3,4,"\n5,6,z\n', {"a": [1, 3, 5]}),
        ("a,b\n1,#DIV/0!\n2,3\n,4\n5,\n", {"a": [1, 2, np.nan, 5], "b": [np.nan, 3, 4, np.nan]}),
        ("a,b,c\n1,,3\n2,,4\n3,9,5\n4,,6\n", {"b": [np.nan, np.nan, 9, np.nan]}),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\n10,1", {"c": [3, 6, 9, np.nan]}),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\n3,3", {"a": [1, 4, 7]}),
        ("a,b\n1,2\n2,2\n3,2\n4,2\n5,2\n\n6,2", {"a": [1, 2, 3, 4, 5, 6]}),
        ("a,b\n1,2\n2,2\n3,2\n4,2\n5,2\n\n100,2", {"a": [1, 2, 3, 4, 5]}),
        ("a\t\tb\n1\t\t2\n1000000.5\t3\n", {"b": [2, 3]}),
        (" 1.0E+00-2.5E-01\n 2.0E+00 3.5E-01\n", {"column 2": [-0.25, 0.35]}),
        ("a,b\n1,2\n2,3,redo\n3,4\n4,5,odd\n", {"b": [2, 3, 4, 5]}),
        ("id,a,b\nA,1,2\n1,3,4\n1,5,6\n2,7,8\nB,9,9\n", {"a": [1, 3, 5, 7, 9]}),
        ("a,b,c\n1,2,A\n,,A\nNA,NA,B\n3,4,B\n", {"a": [1, np.nan, np.nan, 3]}),
        ("a,b,c\n,,A\n1,2,A\n3,4,B\n", {"a": [1, 3]}),
        ("t,v\n23:59:30,1\n0:00:00.5,2\n", {"t": [86370, 86400.5]}),
    ],
)
def test_awkward_columns(read, text, columns):
    table = read(text)
    for name, expected in columns.items():
        assert_array_equal(table[name], expected)


def test_every_line_with_numbers_is_accounted_for(read):
    table = read("Gain,3\nt,v\n1,2\n\n#2,9\n3,4\n5,6\nSum,12\n")
    assert (table.lines.tolist(), table.skipped_lines) == ([3, 6, 7], (1, 5, 8))
    assert table.skipped["commented out"] == [5]


@pytest.mark.parametrize(
    "text",
    [
        f"t,v\n{BODY}\nt,v\n5,6\n7,8\n9,9\n",
        f"# t,v\n{BODY}# t,v\n5,6\n7,8\n9,9\n",
        f"t,v\n{BODY}paused\n5,6\n7,8\n9,9\n",
        f"t,v\n{BODY}\na,b,c\n5,6,1\n7,8,1\n9,9,1\n",
        f"{BODY}\n5,6,1\n7,8,1\n9,9,1\n",
    ],
)
def test_two_tables(read, text):
    with pytest.raises(cw.InputError, match=r"--table or table=: 1 \(lines"):
        read(text)
    assert_array_equal(read(text, table=1)[0], [1, 2, 3, 4])
    assert_array_equal(read(text, table=2)[0], [5, 7, 9])
    if "9,9,1" not in text:
        assert_array_equal(read(text, table="all")[0], [1, 2, 3, 4, 5, 7, 9])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"t,v\n{BODY}paused\n5,1\n", "line 6 has text"),
        (f"t,v\n0,1\nERR,ERR\n{BODY}", "line 3 has text"),
        ("5,2\nok\n" * 9, "'all' to join"),
        ("t,v\n1,2,5\n2,3,25\n", "2 names for 3 columns"),
    ],
)
def test_rows_are_not_guessed_away(read, text, cause):
    with pytest.raises(cw.InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("name", ["T °C", "µV", "é", "Größe ±", "R²", "é° üÅÅµx"])
def test_encodings(read, encoding, name):
    for padding in ("", "\n"):
        assert read(f"t,{name}\n{BODY}{padding}".encode(encoding)).names == ("t", name)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14T15:09:26Z",
        "2024-03-14 16:09:26+01:00",
        "2024-03-14 10:39:26.000 -0430",
        "2024/03/14 15:09:26 UTC",
        "14.03.2024 15:09:26",
        "3/14/24 3:09:26 PM",
        "14-Mar-2024 15:09:26",
        "Thu, 14 March 2024 15:09:26 GMT",
        "Mar 14, 2024 3:09:26 pm",
        "20240314T150926",
    ],
)
def test_spellings_of_an_instant(read, cell):
    assert read(f"t;v\n{cell};1\n;2\n")["t"].tolist() == [dt.datetime(2024, 3, 14, 15, 9, 26), None]


@pytest.mark.parametrize("header", ["Date Time v", "t v", ""])
def test_a_date_takes_the_time_beside_it(read, header):
    table = read(f"{header}\n2024-03-14 23:30 1\n2024-03-15 00:30 2\n")
    assert_array_equal(table[0], np.array(["2024-03-14T23:30", "2024-03-15T00:30"], "M8[us]"))
    assert_array_equal(table[-1], [1, 2])


def test_day_or_month_first(read):
    text = "t,v\n01/01/2024,1\n01/02/2024,2\n"
    with pytest.raises(cw.InputError, match=r"line 3.*'01/02/2024'.*--dates or dates="):
        read(text)["t"]
    assert read(text, dates="dmy")["t"][1] == np.datetime64("2024-02-01")
    assert read(text, dates="mdy")["t"][1] == np.datetime64("2024-01-02")
    assert read(text + "13/02/2024,3\n")["t"][1] == np.datetime64("2024-02-01")


@pytest.mark.parametrize("cell", ["2024-02-30", "2024-02-01 25:00", "2024-02-01 10:00 CST"])
def test_a_false_date_is_refused(read, cell):
    with pytest.raises(cw.InputError, match=r"line 3.*not a date"):
        read(f"t,v\n2024-01-01,1\n{cell},2\n")["t"]


@given(st.lists(st.datetimes(dt.datetime(1000, 1, 1)), min_size=1, max_size=5))
def test_dates_survive_a_round_trip(tmp_path_factory, dates):
    file = tmp_path_factory.mktemp("dates") / "file"
    file.write_text("".join(f"{date:%d/%m/%Y %I:%M:%S.%f %p},1\n" for date in dates))
    assert cw.read_table(file, dates="dmy")[0].tolist() == dates


def long_lines(count=3000):
    return [f"{i},{i / 8},{i % 3:02}" for i in range(count)]


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "  \t ").replace("\n", " \r\n  "),
        lambda text: text.replace(",", ", ").replace("\n", "\n\n"),
        lambda text: text.replace(".125", ".125D0"),
        lambda text: text.replace(",01\n", ',"01"\n'),
        lambda text: text.replace("\n1500,", "\n# 1,2,3\n,,\n1500,"),
    ],
)
def test_the_middle_of_a_long_file_reads_like_its_ends(read, saved):
    lines = long_lines()
    lines[1000], lines[2000] = "1000,NA,01", "2000,nan,02"
    text = saved("\n".join(["Gain,4", "t,v,lab", *lines, "Mean,3,4"]))
    table, expected = read(text), np.arange(3000) / 8
    expected[[1000, 2000]] = np.nan
    assert_array_equal([table["t"], table["v"]], [np.arange(3000), expected])
    assert table.labels("lab").tolist() == ["00", "01", "02"] * 1000
    assert text.splitlines()[table.lines[1777] - 1].strip().startswith("1777")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1500,high,1", "line 1502: v holds 'high'"),
        ("1500,1,200.5,1", "line 1502 has 4 cells"),
        ('1500,"1,5",1', "line 1502: v holds '1,5'"),
        ("t,v,lab", "line 1502 has text"),
    ],
)
def test_a_fault_deep_in_a_long_file_is_found(read, line, cause):
    lines = long_lines()
    lines[1500] = line
    with pytest.raises(cw.InputError, match=cause):
        read("\n".join(["t,v,lab", *lines]))["v"]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M%z", "%d/%m/%Y %H:%M"])
def test_dates_in_a_long_file(read, form):
    zone = dt.timezone(dt.timedelta(hours=2 * ("%z" in form)))
    start = dt.datetime(2024, 1, 1, tzinfo=dt.UTC).astimezone(zone)
    text = "".join(f"{start + dt.timedelta(hours=i):{form}},{i}\n" for i in range(2500))
    assert_array_equal(read(text)[0], np.datetime64("2024-01-01T00") + np.arange(2500))


def test_a_small_file_needs_no_large_library(tmp_path):
    (tmp_path / "file").write_text(BODY)
    code = "import sys, curvewise; curvewise.read_table('file')[0]; print('pyarrow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_a_spreadsheet(read):
    days = [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 3, 4, 5), dt.datetime(2024, 1, 4)]
    cells = zip(days, [1.234, "#N/A", 1 / 3], ["01", 1, None], strict=True)
    rows = [[], [None, "Run 7"], [None, "t", "v", "lab"], *([None, *row] for row in cells)]
    table = read(workbook(notes=[["Gain", 3], ["Bias", 2]], data=rows))
    assert (table.sheet, table.lines.tolist(), table["t"].tolist()) == ("data", [4, 5, 6], days)
    assert_array_equal(table["v"], [1.234, np.nan, 1 / 3])
    assert table.labels("lab").tolist() == ["01", "1", None]


def test_typed_text_does_not_change_a_sheets_numbers(read):
    with pytest.raises(cw.InputError, match="mix of decimal marks"):
        read(workbook(a=[[1, 1.234], [2, "1,5"]]))[1]


def test_several_sheets(read):
    content = workbook(cold=[[1, 2], [3, 4]], hot=[[5, 6], [7, 8]])
    with pytest.raises(cw.InputError, match="--sheet or sheet=: cold, hot"):
        read(content)
    assert read(content, sheet="Hot")[0][0] == read(content, sheet=3)[0][0] == 5


def as_parquet(**columns):
    content = io.BytesIO()
    parquet.write_table(pa.table(columns), content)
    return content.getvalue()


def test_parquet(read):
    when = pa.array([0, None, 10**9], pa.timestamp("ns", "Asia/Tokyo"))
    days = [dt.date(2024, 1, 2)] * 3
    labels, lists = ["01", None, "NA"], [[1], [], None]
    table = read(as_parquet(t=when, n=[1, None, 3], v=[0.1] * 3, lab=labels, d=days, more=lists))
    assert_array_equal(table["t"], np.array([0, "NaT", 10**6], "M8[us]"))
    assert_array_equal([table["n"], table["v"]], [[1, np.nan, 3], [0.1] * 3])
    assert table.labels("lab").tolist() == labels
    assert table["d"][0] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("bytes", BODY),
        ("lines", BODY),
        ("bytes in a line", BODY),
        ("columns", "1,2,3,4\n"),
        ("cells", BODY),
        ("cells", as_parquet(x=[0.0] * 9)),
        ("bytes when unpacked", as_parquet(x=[0.0])),
        ("bytes when unpacked", workbook(a=[[1, 2]])),
    ],
    ids=lambda value: value if value in LIMITS else "",
)
def test_limits(read, monkeypatch, limit, content):
    monkeypatch.setitem(LIMITS, limit, 3)
    with pytest.raises(cw.InputError, match=f"more than 3 {limit},"):
        read(content)


def test_a_far_cell_does_not_fill_the_memory(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    with pytest.raises(cw.InputError, match="cells in a sheet"):
        read(content.getvalue())


def test_repeated_cells_do_not_fill_the_memory(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr(
            "content.xml",
            '<table:table><table:table-row table:number-rows-repeated="100000">'
            '<table:table-cell table:number-columns-repeated="900" office:value-type="float"/>'
            "</table:table-row></table:table>",
        )
    with pytest.raises(cw.InputError, match="cells in a sheet"):
        read(archive.getvalue())


@pytest.mark.parametrize("name", ["sheet.xls", "sheet.ods"])
def test_sheets_saved_by_libreoffice(name):
    table = cw.read_table(Path(__file__).parent / "fixtures" / name)
    assert (table.names, table.skipped_lines) == (("Date", "Time", "v", "dur", "lab"), (10,))
    assert table["Date"][1] == np.datetime64("2024-01-03T03:01:05")
    np.testing.assert_allclose(table["v"], np.array([0, 1.5, np.nan, 4.5, 6]) + 1 / 3)
    assert_array_equal(table["dur"], 3600 * np.arange(20, 33, 3))


def test_broken_and_foreign_files(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("a.csv", BODY)
    for content, cause in [
        (archive.getvalue(), "spreadsheet"),
        (workbook(a=[[1, 2]])[:900], "spreadsheet"),
        (as_parquet(x=[1.0])[:-20], "Parquet"),
        (np.random.default_rng(0).bytes(5000), "not a text"),
    ]:
        with pytest.raises(cw.InputError, match=cause):
            read(content)


def test_public_tables_agree_with_numpy(data):
    for file in sorted(set(data.glob("*/*.csv")) - set(data.glob("awkward/*"))):
        table, expected = cw.read_table(file), np.genfromtxt(file, delimiter=",", skip_header=1)
        assert table.names == tuple(file.read_text().partition("\n")[0].split(","))
        for place in table.numeric:
            assert_array_equal(table[place], expected[:, place])


@pytest.mark.parametrize("stray", ["paused", "WARNING,overload", "Gain,3"])
@pytest.mark.parametrize("place", [1, 2, 3, 6, 7])
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6, 7, 8], [5, 3, 8, 1, 7, 2, 4, 6]])
@pytest.mark.parametrize("names", ["", "t,v\n"])
def test_a_stray_line_near_either_end_loses_no_row(read, names, x, place, stray):
    lines = [f"{each},{each + 0.25}" for each in x]
    lines.insert(place, stray)
    text, line = names + "\n".join(lines), place + 1 + bool(names)
    with pytest.raises(cw.InputError, match=f"line {line} has text"):
        read(text)
    table = read(text, table="all")
    assert_array_equal(table[0], x)
    assert (table.names[0], table.skipped_lines) == ("t" if names else "column 1", (line,))


@pytest.mark.parametrize("between", ["", "paused", "paused\nresumed"])
@pytest.mark.parametrize("label", ["", "A,"])
def test_a_last_row_after_a_pause_is_data(read, between, label):
    x = [1, 10, 100, 1000, 10_000, 100_000] if "\n" not in between else [1, 2, 3, 4, 5, 6]
    lines = [f"{label}{each},{j + 0.5}" for j, each in enumerate(x)]
    text = "\n".join(["lab," * bool(label) + "t,v", *lines[:-1], between, lines[-1]])
    assert_array_equal(read(text, table="all")["t"], x)


@pytest.mark.parametrize(
    ("above", "names"),
    [
        ("Scan\n1,2.5\nt,v\n", ("t", "v")),
        ("TYPE,UV\nFIRSTX,1\nNPOINTS,4\nXYDATA\n", ("column 1", "column 2")),
    ],
)
def test_settings_are_neither_rows_nor_names(read, above, names):
    table = read(above + BODY)
    assert (len(table), table.names) == (4, names)


def test_a_data_loggers_three_header_rows(read):
    header = "TOA5,site,CR1000,12\nTIMESTAMP,RECORD,T\nTS,RN,Deg C\n,,Avg\n"
    rows = "".join(f"2024-01-01 0{i}:00:00,{i},{i}.5\n" for i in range(4))
    assert read(header + rows).names == ("TIMESTAMP", "RECORD", "T")


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_rs_row_names_do_not_shift_the_names(separator, tmp_path):
    rows = [['"conc"', '"rate"', '"state"']]
    rows += [[f'"{j + 1}"', f"0.{j + 2}", str(70 + j), '"treated"'] for j in range(6)]
    text = "\n".join(map(separator.join, rows))
    (file := tmp_path / "table.txt").write_text(text)
    assert cw.read_table(file)["rate"].tolist() == list(range(70, 76))
    file.write_text(text.replace('"', ""))
    with pytest.raises(cw.InputError, match="3 names for 4 columns"):
        cw.read_table(file)
