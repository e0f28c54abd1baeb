"""The fold over chunks, against the same rows taken whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import curvewise as cw
from curvewise.binning import fold

N = 3000
X, Y = np.random.default_rng(0).random((2, N))
CUTS = st.lists(st.integers(0, N), max_size=25).map(sorted)


def folded(y, cuts, threads=1):
    columns = {"x": X, "y": y, "lines": 2 * np.arange(N) + 5}
    pieces = zip(*(np.split(column, cuts) for column in columns.values()), strict=True)
    chunks = (fold.Chunk(dict(zip(columns, piece, strict=True))) for piece in pieces)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fold, "MOST_KEPT", 100)
        return fold.finished(fold.fold(fold.pooled(chunks), {}, threads=threads), {})


@given(CUTS, st.integers(0, 2))
def test_rows_keep_their_numbers_lines_and_sums_however_they_are_cut(cuts, threads):
    data = folded(np.where(np.arange(N) % 700, Y, np.nan), cuts, threads)
    bins, kept = data.digest.series[""].bins, np.arange(N) % 700 > 0
    assert (data.count, data.dropped.tolist()) == (kept.sum(), list(range(0, N, 700)))
    assert np.array_equal([data.x, data.lines], [X[data.rows], 2 * data.rows + 5])
    assert bins.points @ bins.y == pytest.approx(Y[kept].sum())


@given(CUTS, st.integers(0, N - 2))
def test_the_first_bad_row_is_counted_from_the_start(cuts, row):
    with pytest.raises(cw.InputError, match=f"y is infinite in row {row + 1}\\.$"):
        folded(np.where(np.isin(np.arange(N), [row, N - 1]), np.inf, Y), cuts)


def test_a_bad_error_far_down_a_long_column_is_named_by_its_row():
    x = np.arange(250_000.0)
    with pytest.raises(cw.InputError, match=r"but is -1 in row 240001\."):
        cw.fit(x, x, sigma=np.where(x == 240_000, -1, 1))


def test_a_long_column_with_no_values_is_not_called_empty():
    with pytest.raises(cw.InputError, match="every row has a missing value"):
        cw.fit(np.arange(250_000), np.full(250_000, np.nan))
