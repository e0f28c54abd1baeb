import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import curvewise as cw
from curvewise.saving.files import read_fit

FIXTURES = Path(__file__).parent / "fixtures"
LINE, PEAK = FIXTURES / "line.json", FIXTURES / "adaptive.json"  # 1 + 2x, and a peak at 4
ROWS = "\n1,3.1,7\n2,4.9,5\n3,7.1,9\n4,8.9,2\n"


@pytest.fixture
def table(tmp_path):
    def write(text):
        file = tmp_path / "table.csv"
        file.write_text(text)
        return file

    return write


def test_the_summary_gives_a_line_in_the_users_units(command, table):
    text = command("fit", table("volts,amps,temp" + ROWS), "--method", "line")
    for part in [
        "4 used",
        "'volts'",
        "'amps'",
        "columns: temp",
        "1.9600 ± 0.0566",
        "1.100 ± 0.155",
    ]:
        assert part in text


@pytest.mark.parametrize(
    ("header", "options", "x", "y"),
    [
        ("Y,b,X", [], "X", "Y"),
        ("a,b,c", ["-x", "3", "-y", "a"], "c", "a"),
        ("a,b,c", ["-y", "1"], "b", "a"),
    ],
)
def test_choice_of_columns(command, table, header, options, x, y):
    facts = json.loads(command("fit", table(header + ROWS), "--json", *options))
    assert (facts["x"], facts["y"], facts["n"]) == (x, y, 4)


def test_a_methods_settings(command, table):
    options = ["--method", "rbf", "--n-basis", 3, "--no-linear", "--alpha", 0.5, "--beta", 4]
    facts = json.loads(command("fit", table("a,b,c" + ROWS), "--json", *options))
    assert facts["settings"].items() >= {"n_basis": 3, "alpha": 0.5, "beta": 4}.items()
    assert (facts["x_range"], facts["y_range"]) == ([1, 4], [3.1, 8.9])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b,c" + ROWS, ["-x", "d"], "no column 'd'. Its columns are: a, b, c"),
        ("a,b,c" + ROWS, ["-x", "0"], "no column '0'"),
        ("a,a,c" + ROWS, ["-x", "a"], "more than one column"),
        ("a,b,c" + ROWS, ["--degree", "2"], "no setting degree"),
        ("a,b,c" + ROWS, ["--plot", "picture.doc"], "must end in .png"),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\n", [], "Choose with -x and -y"),
        ("a,b\n1,2\n1,3\n", [], "All a are equal"),
        ("a,b\n1,2\n2,oops\n3,4\n", [], "line 3: b holds 'oops'"),
        ("a\n1\n2\n", [], "needs two columns"),
        ("a,b,c\n1 s,2,3\n2 s,3,4\n", [], "line 2: a holds '1 s'"),
        ("a,b,c" + ROWS, ["--sigma", "5"], "write 5.0"),
        ("a,b,c\n1,2,1\n\n2,3,0\n", ["--sigma", "c"], "line 4: c is 0"),
        ("a,b\n01/02/2024,1\n01/03/2024,2\n", [], "--dates"),
        ("a,b\n2024-01-02,1\n2024-01-03,2\n", ["-y", "a"], "can only be a single x"),
        ("a,b,c" + ROWS, ["-y", "c", "--sigma", "c"], "cannot serve --sigma"),
        ("a,b,c" + ROWS, ["--table", "2"], "no table 2"),
        ("a,b,c" + ROWS, ["--sheet", "2"], "only a spreadsheet"),
    ],
)
def test_errors_name_their_cause(command, table, text, options, cause):
    assert cause in command("fit", table(text), *options, fails=True)


@pytest.fixture
def fitted(command, table, tmp_path):
    """The JSON answer, and the measurements as they were saved."""

    def run(text, *options):
        saved = tmp_path / "fit.json"
        words = ["fit", table(text), "--method", "line", "--json", "--save", saved, *options]
        return json.loads(command(*words)), read_fit(saved)[0]

    return run


def test_standard_input(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(ROWS.encode("utf-16"))))
    assert "standard input: 4 rows" in command("fit", "-", "--method", "line")


def test_rows_left_out_are_given_by_their_lines(command, table, fitted):
    text = "Gain,2\nt,v\n1,3.1\n\n2,\n3,7.1\n,8\n4,8.9\n5,11\nTotal,38\n"
    facts, _ = fitted(text)
    assert (facts["n"], facts["rows_read"], facts["skipped_lines"]) == (4, 6, [1, 10])
    assert {"reason": "no value for v", "lines": [5]} in facts["left_out"]
    assert "line 7: no value for t" in command("fit", table(text), "--method", "line")


def test_columns_of_errors_are_neither_x_nor_y(fitted):
    text = "e,a,f,b\n.1,1,.01,3\n.2,2,.02,5\n.3,3,.03,7.1\n"
    facts, data = fitted(text, "--sigma", "1", "--sigma-x", "f")
    assert facts["columns"] == {"x": "a", "y": "b", "sigma": "e", "sigma_x": "f"}
    assert (data.sigma.tolist(), data.sigma_x.tolist()) == ([0.1, 0.2, 0.3], [0.01, 0.02, 0.03])


def test_a_constant_error_and_a_shape(fitted):
    _, data = fitted("a,b,c" + ROWS, "--sigma", "2.0", "--shape", "increasing")
    assert (data.sigma.tolist(), data.shape) == ([2] * 4, "increasing")


def test_labels_are_the_files_own_text(fitted):
    labels = ["NA", "01", "1", "1", "01", "", "a", "A"]
    text = "".join(f"{label},{i},{2 * i + i % 2}\n" for i, label in enumerate(labels))
    facts, data = fitted("lab,t,v\n" + text, "--group", "lab")
    assert [data.group_names[g] for g in data.groups] == list(filter(None, labels))
    assert facts["left_out"] == [{"reason": "no value for lab", "lines": [7]}]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("v,day\n1,2024-01-01\n2,2024-01-02\n4,2024-01-03\n", {"x": "day", "y": "v"}),
        (
            "day,time,v\n2024-01-01,1:00,1\n2024-01-01,2:00,2\n2024-01-01,3:00,4\n",
            {"x": "day", "time": "time", "y": "v"},
        ),
        (",a,b\n0,5,1\n1,6,2\n2,7,4\n", {"x": "a", "y": "b"}),
    ],
)
def test_dates_count_and_row_numbers_do_not(fitted, text, columns):
    facts, data = fitted(text)
    assert (facts["columns"], data.dated) == (columns, "day" in text)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("a,b,b_err" + ROWS, "add --sigma b_err"),
        ("a,b,dx" + ROWS, "add --sigma-x dx"),
        ("1 3 0.1\n2 5 0.2\n3 7.1 0.1\n", "add --sigma 3"),
        ("a,b,signal" + ROWS, None),
    ],
)
def test_error_bars_get_a_hint(fitted, text, hint):
    found = fitted(text)[0]["hint"]
    assert found.endswith(hint) if hint else found is None


def test_a_missing_file_gives_one_line_and_no_traceback(tmp_path):
    program = Path(sys.executable).with_name("curvewise")
    done = subprocess.run([program, "fit", "no.csv"], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "Error: no.csv: No such file or directory.\n")


def test_demo_finds_its_planted_noise(command, tmp_path):
    facts = json.loads(command("demo", "--json", "--plot", tmp_path / "demo.png"))
    assert facts["noise_sd"] == pytest.approx(0.2, rel=0.15)
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_a_plot(command, table, tmp_path):
    command("fit", table(r"$\oops$,<b>&,c" + ROWS), "--plot", tmp_path / "plot.svg")
    assert "<b>" not in (tmp_path / "plot.svg").read_text()


def rows(command, *words):
    return json.loads(command(*words, "--json"), parse_constant=pytest.fail)["rows"]


def test_predict_gives_the_saved_fits_answers(command, table, tmp_path):
    saved, x = tmp_path / "fit.json", [-1.5, 1, 4, -2e3]
    command("fit", table("a,b,c" + ROWS), "--method", "line", "--save", saved)
    found = rows(command, "predict", "--at", "-1.5", 1, 4, "-2e3", "--level", 0.8, saved)
    fit = cw.fit([1, 2, 3, 4], [3.1, 4.9, 7.1, 8.9], method="line")
    expected = [x, fit(x), fit.sd(x), *fit.band(x, 0.8), *fit.interval(x, 0.8), [1, 0, 0, 1]]
    np.testing.assert_array_equal([list(row.values()) for row in found], np.transpose(expected))


def test_predict_marks_rows_outside_the_data(command):
    header, inside, outside = command("predict", LINE, "--at=2", 20).splitlines()
    assert header.split()[:3] == ["x", "curve", "sd"]
    assert float(inside.split()[1]) == pytest.approx(5, abs=0.05)
    assert ("outside" in inside, "outside" in outside) == (False, True)


def test_a_table_keeps_the_digits_that_are_known(command, tmp_path):
    cw.fit([1, 2, 3], 1e9 + np.array([0.11, 0.19, 0.31]), method="line").save(tmp_path / "f.json")
    assert "1000000000.203" in command("predict", tmp_path / "f.json", "--at", 2)


def test_no_value_is_null(command):
    assert rows(command, "predict", FIXTURES / "rbf.json", "--at", -1)[0]["curve"] is None


def test_demo_saves(command, tmp_path):
    text = command("demo", "--method", "line", "--save", tmp_path / "demo.json")
    assert cw.load(tmp_path / "demo.json").summary() in text


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("table.csv", "would overwrite"),
        ("link.csv", "would overwrite"),
        ("missing/fit.json", "no folder"),
        (".", "is a folder"),
    ],
)
def test_a_bad_destination_is_refused_before_fitting(command, table, monkeypatch, name, cause):
    file = table("a,b,c" + ROWS)
    file.with_name("link.csv").symlink_to(file)
    monkeypatch.chdir(file.parent)
    monkeypatch.setattr(cw.Adaptive, "solve", lambda *_: pytest.fail("it fitted first"))
    assert cause in command("fit", file, "--save", name, fails=True)
    assert file.read_text() == "a,b,c" + ROWS


def test_a_table_is_not_a_saved_fit(command, table):
    assert "not a saved fit" in command("predict", table("a,b" + ROWS), "--at", 1, fails=True)


@pytest.mark.parametrize(
    ("words", "name", "truth"),
    [
        (["derivative", LINE, "--at", -3, 5], "derivative", [2, 2]),
        (["derivative", LINE, "--at", 5, "--order", 2], "derivative", [0]),
        (["integral", LINE, "--from", -1, "--to", 3], "integral", [12]),
        (["solve", LINE, "--reading", 7, -100, 11, "--sigma", 0], "solution", [3, 5]),
    ],
)
def test_questions_about_a_planted_line(command, words, name, truth):
    found = rows(command, *words)
    assert [row[name] for row in found] == pytest.approx(truth, rel=0.01, abs=1e-5)
    assert all(row["lower"] <= row[name] <= row["upper"] for row in found)
    assert name in command(*words)


def test_peaks(command):
    highest = max(rows(command, "peaks", PEAK), key=lambda row: row["height"])
    assert highest["position"] == pytest.approx(4, abs=0.1)
    assert highest["probability"] > 0.9
    assert "position_sd" in command("peaks", PEAK)
    assert command("peaks", LINE) == "None found.\n"


def test_the_formula_alone_goes_to_standard_output(command, table):
    file, names = table("a,b,c" + ROWS), {}
    exec(command("fit", file, "--method", "line", "--formula", "python", "--with-error"), names)
    assert names["curve"](2.5) == pytest.approx(6, abs=0.02)
    assert names["curve_error"](2.5) == pytest.approx(0.008**0.5 * 2**0.5 / 2, rel=0.1)
    assert json.loads(command("fit", file, "--formula", "EXCEL", "--json"))["formula"][:4] == "=IF("
    assert "no export to 'cobol'" in command("fit", file, "--formula", "cobol", fails=True)
