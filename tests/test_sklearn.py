"""The estimator, under scikit-learn's own checks and tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import curvewise as cw
from curvewise.sklearn import CurveRegressor

RNG = np.random.default_rng(0)
X = RNG.random((200, 2))
Y = np.sin(5 * X[:, 0]) + X[:, 1] + RNG.normal(0, 0.1, 200)


@parametrize_with_checks([CurveRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_cross_validation():
    model = make_pipeline(StandardScaler(), CurveRegressor())
    scores = cross_val_score(model, X, Y, cv=KFold(3), scoring="neg_root_mean_squared_error")
    assert -scores.mean() == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_it_gives_the_fits_own_answers_and_a_measurements_sd(columns):
    frame = pd.DataFrame(X, columns=["a", "b"])[columns]
    y = Y - X[:, 1] * (len(columns) == 1)
    mean, sd = CurveRegressor().fit(frame, y).predict(frame, return_std=True)
    np.testing.assert_allclose(mean, cw.fit(frame, y, rng=0)(frame.squeeze()), atol=1e-9)
    assert sd.mean() == pytest.approx(0.1, rel=0.2)
