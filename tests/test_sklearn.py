"""The estimator, against scikit-learn's own checks and its own descent."""

import pickle

import numpy as np
import pandas as pd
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


@pytest.fixture
def series():
    random, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=301, freq="h")
    X = pd.DataFrame({"t": times, "a": random.normal(size=301), "g": random.choice([*"pq"], 301)})
    return X, np.sin(X.a) + (X.g == "p") + times.hour / 10 + random.normal(0, 0.1, 301)


@pytest.mark.parametrize("terms", [None, "."])
def test_it_passes_scikit_learns_checks(terms):
    check_estimator(GradientDescentRegressor(terms=terms), on_skip=None)


def test_terms_find_least_squares_on_a_frame(series):
    X, y = series
    by_hand = pd.get_dummies(X.t.dt.hour).assign(a=X.a, p=X.g == "p", ap=X.a * (X.g == "p"))
    by_hand = by_hand.assign(lag=y.shift()).to_numpy(float)
    expected = LinearRegression().fit(by_hand[1:-1], y[1:-1]).predict(by_hand[-1:])
    ours = GradientDescentRegressor(terms="a*g + hour() + lag(y, 1)", time="t").fit(X[:-1], y[:-1])
    assert ours.predict(X[-1:]) == pytest.approx(expected, rel=1e-5)
    assert len(ours.coef_) == len(ours.coef_names_) == 3 + 23 + 1
    assert pickle.loads(pickle.dumps(ours)).predict(X[-1:]) == ours.predict(X[-1:])


@pytest.mark.parametrize("terms", ["curve(a) + g + lag(y, 3)", "auto"])
@pytest.mark.parametrize(("first", "cut"), [("fit", 40), ("partial_fit", 2)])
def test_partial_fit_with_terms_agrees_with_fit(series, terms, first, cut):
    X, y = series
    whole, parts = (GradientDescentRegressor(terms=terms, time="t") for _ in range(2))
    getattr(parts, first)(X[:cut], y[:cut])
    parts.partial_fit(X[cut:200], y[cut:200]).partial_fit(X[200:], y[200:])
    assert parts.terms_ == whole.fit(X, y).terms_
    assert theta_of(parts) == pytest.approx(theta_of(whole), abs=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "sgd"}, "needs squared loss"),
        ({"terms": "a + g"}, "have changed"),
        ({"terms": None}, "have changed"),
    ],
)
def test_partial_fit_says_when_it_cannot_agree(series, change, message):
    estimator = GradientDescentRegressor(terms="a").fit(*series)
    with pytest.raises(ValueError, match=message):
        estimator.set_params(**change).partial_fit(*series)


def test_a_row_that_terms_refuse_is_an_error(series):
    with pytest.raises(ValueError, match="needs a value above 0"):
        GradientDescentRegressor(terms="log(a)").fit(*series)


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
