"""The estimator, against scikit-learn's own checks and its own descent."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.utils.estimator_checks import check_estimator

from thetastream.sklearn import GradientDescentRegressor


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.normal(1, 1, (3000, 4))
    return X, 3 + X @ [1, -2, 0.5, 4] + random.normal(size=3000), random.integers(0, 3, 3000)


def theta_of(estimator):
    return np.r_[estimator.intercept_, estimator.coef_]


def test_it_passes_scikit_learns_checks():
    check_estimator(GradientDescentRegressor(), on_skip=None)


def test_fit_finds_least_squares(data):
    ours, theirs = GradientDescentRegressor().fit(*data), LinearRegression().fit(*data)
    assert theta_of(ours) == pytest.approx(theta_of(theirs), rel=1e-6)


@pytest.mark.parametrize("arguments", [2, 3], ids=["plain", "weighted"])
def test_partial_fit_takes_the_steps_of_sgd_regressor(data, arguments):
    ours = GradientDescentRegressor(alpha=0.01)
    theirs = SGDRegressor(learning_rate="constant", eta0=0.01, penalty=None, shuffle=False)
    for rows in np.split(np.arange(3000), [1, 50, 2990]):
        for estimator in (ours, theirs):
            estimator.partial_fit(*(part[rows] for part in data[:arguments]))
        assert theta_of(ours) == pytest.approx(theta_of(theirs), rel=1e-10)


def test_partial_fit_goes_on_from_fit(data):
    X, y, _ = data
    estimator = GradientDescentRegressor().fit(X[:-10], y[:-10])
    before = theta_of(estimator)
    after = theta_of(estimator.partial_fit(X[-10:], y[-10:]))
    assert 0 < np.abs(after - before).max() < 0.1


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_divergence_is_an_error(data, method):
    with pytest.raises(ValueError, match="diverged"):
        getattr(GradientDescentRegressor(alpha=5), method)(*data)
