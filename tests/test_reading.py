import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import curvewise as cw

CLEAN = "time,load\n1,1200.5\n2,-2.25\n3,0.003\n4,4\n"
SAME = {
    "clean": CLEAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "german thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "fortran": CLEAN.replace("0.003", "3.0D-03"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Run 7, 12 March\n\n" + CLEAN,
    "key and value": "Operator,Ann\nGain,20\n4,2\nDetails follow\n" + CLEAN,
    "units": CLEAN.replace("load\n", "load\ns,kN\n"),
    "names in a comment": "# made by a logger\n# " + CLEAN,
    "comments": CLEAN.replace("\n2,", "\n# 9,9\n2,").replace("4,4", "4,4  # last"),
    "footer": CLEAN + "Total,1202.253\nEnd of data\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        file = tmp_path / "table.csv"
        file.write_bytes(text.encode(encoding))
        return cw.read_table(file, **options)

    return read


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_clean_table(read, name):
    table = read(SAME[name])
    assert table.names == ("time", "load")
    assert_array_equal(table[0], [1, 2, 3, 4])
    assert_array_equal(table["LOAD"], [1200.5, -2.25, 0.003, 4])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encodings(read, encoding):
    assert read(CLEAN.replace("load", "Länge µm"), encoding).names == ("time", "Länge µm")


def test_text_columns_missing_cells_and_no_header(read):
    table = read("1,2,A\n2,,b c\n3,NA,A\n4,5,d\n")
    assert table.names == ("column 1", "column 2", "column 3")
    assert_array_equal(table[1], [2, np.nan, np.nan, 5])
    assert table[2].tolist() == ["A", "b c", "A", "d"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("time,load\n", "no rows of numbers"),
        (CLEAN.replace("1200.5", "high"), "line 2: load holds 'high'"),
        (CLEAN.replace("-2.25", "high"), "line 3: load holds 'high'"),
        (CLEAN.replace("4,4", "4,high"), "line 5: load holds 'high'"),
        (CLEAN.replace("2,-2.25", "no,data"), "line 3 has text among the numbers"),
        (CLEAN + "\n" + CLEAN, "second table"),
        (CLEAN.replace("1200.5", "1,200.5"), "line 2 has 3 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "line 3 has 2 cells"),
        ("a\tb\n1\t1,200\n2\t2,400\n", "thousands or decimals"),
        ("a;b\n1;1.200\n2;900\n", "thousands or decimals"),
        ("a;b\n1;1,5\n2;2.5\n", "mix of decimal marks"),
    ],
)
def test_doubtful_files_name_the_cause(read, text, cause):
    with pytest.raises(cw.InputError, match=cause):
        read(text)[1]


@pytest.mark.parametrize(("decimal", "value"), [(".", 1200), (",", 1.2)])
def test_the_decimal_option_settles_it(read, decimal, value):
    assert read("a\tb\n1\t1,200\n2\t2,400\n", decimal=decimal)["b"][0] == value


def test_nist_files_have_the_rows_they_announce(data):
    for file in (data / "nist").glob("*.dat"):
        table, expected = cw.read_table(file), np.loadtxt(file, skiprows=60)
        assert_array_equal(np.column_stack([table[name] for name in table]), expected)
        assert table.names[0] == "y"


@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False)] * 3), min_size=1, max_size=20),
    separator=st.sampled_from([",", ", ", "\t", "  ", "|", ";"]),
)
def test_numbers_survive_a_round_trip(tmp_path_factory, rows, separator):
    file = tmp_path_factory.mktemp("round") / "table.txt"
    file.write_text("\n".join(separator.join(map(repr, row)) for row in rows))
    table = cw.read_table(file, decimal=".")
    assert_array_equal(np.column_stack([table[j] for j in range(3)]), rows)
