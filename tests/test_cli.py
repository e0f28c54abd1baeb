import json
import subprocess
import sys
from pathlib import Path

import pytest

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
    ],
)
def test_errors_name_their_cause(command, table, text, options, cause):
    assert cause in command("fit", table(text), *options, fails=True)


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
