import numpy as np
import pytest
from numpy.testing import assert_array_equal

import curvewise as cw

X, Y = [3.0, 1, 2, 5, 4], [6.1, 2, 3.9, 10.2, 8]


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        (X, Y[:3], {}, "unequal lengths: 5 and 3"),
        ([], [], {}, "no rows"),
        ([1, 2], [np.nan] * 2, {}, "every row has a missing value"),
        ([2] * 5, Y, {}, "All x are equal"),
        (X, [1, 2, "high", 4, 5], {}, "y must hold real numbers.*high"),
        (X, np.array(Y) * 1j, {}, "complex"),
        (X, [1, 2, np.inf, 4, 5], {}, "infinite in row 3"),
        (X, [Y, Y], {}, "one column"),
        (X, [0, 1, 2, 3, 4], {"yscale": "log"}, "needs positive values"),
        (
            np.arange(1e6 + 1),
            np.arange(1e6 + 1),
            {"method": cw.FreeKnotSpline()},
            "At most 1,000,000",
        ),
        (X, Y, {"xscale": "ln"}, "xscale must be"),
        (X, Y, {"method": "magic"}, "no method 'magic'"),
        (X, Y, {"method": cw.Polynomial(4)}, "5 points cannot determine"),
        ([1, 1, 2, 2, 2], Y, {"method": cw.Polynomial(2)}, "too few different x"),
        (X, Y, {"method": cw.Basis([np.sin, lambda x: 2 * np.sin(x)])}, "repeat each other"),
        (X, Y, {"method": cw.Basis([lambda x: x[:2]])}, "one real number for each x"),
        (X, Y, {"method": cw.Basis([lambda x: x * np.nan])}, "NaN or infinite"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, cause):
    with pytest.raises(cw.InputError, match=cause):
        cw.fit(x, y, **options)


@pytest.mark.parametrize(
    "settings", [{"n_basis": 0}, {"width": -1}, {"alpha": -1}, {"beta": 0}, {"tuning": "luck"}]
)
def test_bad_settings(settings):
    with pytest.raises(cw.InputError, match=f"{next(iter(settings))} must be"):
        cw.RBF(**settings)


def test_missing_rows_are_dropped_and_input_is_untouched():
    x = np.ma.array([*X, 7, 8], mask=[0] * 6 + [1])
    y = np.array([*Y, np.nan, 99])
    before = y.copy()
    fit = cw.fit(x, y, method="line")
    assert_array_equal(fit.weights, cw.fit(X, Y, method="line").weights)
    assert "2 left out for a missing value (data row 6, 7)" in fit.summary()
    assert_array_equal(y, before)


def test_answers_take_the_shape_of_x():
    fit = cw.fit(X, Y)
    assert isinstance(fit(2), float)
    assert fit.sd(np.ones((2, 3))).shape == fit.band(np.ones((2, 3)))[0].shape == (2, 3)
    assert fit([]).shape == (0,)
    assert fit.draws(X, 7).shape == (7, 5)
    assert np.isnan(fit.band([np.nan, np.inf])).all()
    with pytest.raises(cw.InputError, match="level must be between 0 and 1"):
        fit.band(2, level=95)


def test_plot_shows_the_data_the_curve_and_both_bands():
    fit = cw.fit(X, Y)
    ax = fit.plot()
    points, curve = ax.lines
    assert_array_equal(points.get_xdata(), sorted(X))
    np.testing.assert_allclose(curve.get_ydata(), fit(curve.get_xdata()))
    assert len(ax.collections) == 2
