"""Defaults on raw data: NIST's certified answers, real streams, and any choice of units."""

from statistics import geometric_mean

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from benchmarks.streams import NIST, load_nist, load_stream
from tests.support.answers import cost, design, least_squares, theta_of
from thetastream import fit

# The least MAE of River 0.28 and Vowpal Wabbit 9.11, as `make accuracy` runs them.
BEST_PEER = {
    "trump approval": 0.5587,
    "chick weights": 23.76,
    "bike sharing": 104.7,
    "air quality": 0.4579,
    "beijing pm2.5": 48.14,
    "metro traffic": 1736,
    "power plant": 4.078,
    "wine quality": 0.5933,
    "california housing": 55_800,
    "insurance": 9001,
}
online = pytest.mark.parametrize("mode", ["sgd", "minibatch"])


def learned(stream, X, y, weights=None, **settings):
    stream.raw.flushall()
    stream.send("configure", **settings)
    stream.model.push(X, y, weights)
    return stream.drain()


def noisy_plane(rows, features):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    return X, 3 + X @ random.normal(size=features) + random.normal(size=rows)


@pytest.mark.parametrize("chunk", ["fit", 1, 7, 1000])
@pytest.mark.parametrize("name", NIST)
def test_nist_sets_get_ten_digits_or_nearly_those_of_qr(real_stream, data_dir, name, chunk):
    X, y, intercept, _ = problem = load_nist(data_dir, name)
    if chunk == "fit":
        model = fit(X, y, intercept=intercept)
    else:
        real_stream.send("configure", intercept=intercept)
        for start in range(0, len(y), chunk):
            real_stream.model.push(X[start : start + chunk], y[start : start + chunk])
            model = real_stream.drain()
    qr = problem.digits(sm.OLS(y, problem.design).fit(method="qr").params)
    digits, wanted = problem.digits(model.theta["y"]), min(10, qr - 1.5)
    assert model.collinear == []
    assert digits >= wanted


def test_sgd_beats_the_best_peer_on_real_streams(real_stream, data_dir):
    ratios = {
        name: learned(real_stream, *load_stream(data_dir, name), mode="sgd").metrics.mae / peer
        for name, peer in BEST_PEER.items()
    }
    assert geometric_mean(ratios.values()) <= 0.70, ratios
    assert max(ratios.values()) <= 1.05, ratios


@online
@pytest.mark.parametrize("features", [1, 10, 40])
def test_one_pass_over_stationary_rows_ends_near_the_minimum(real_stream, mode, features):
    X, y = noisy_plane(100_000, features)
    X = (X + 5) * np.logspace(-3, 4, features)
    problem = X, y[:, None], np.ones(len(y))
    found = theta_of(learned(real_stream, X, y, mode=mode))
    assert cost(*problem, found) <= 1.05 * cost(*problem, least_squares(*problem))


@online
@pytest.mark.parametrize("loss", ["squared", "huber"])
@pytest.mark.parametrize("y_unit", [1e-9, 1e12])
def test_auto_does_not_depend_on_units(real_stream, mode, loss, y_unit):
    (X, y), units = noisy_plane(500, 3), np.array([1e-8, 3, 1e10])
    plain = learned(real_stream, X, y, mode=mode, loss=loss)
    scaled = learned(real_stream, X * units, y * y_unit, mode=mode, loss=loss)
    assert_allclose(theta_of(scaled) * np.r_[1, units] / y_unit, theta_of(plain), rtol=1e-6)
    assert scaled.metrics.mae / y_unit == approx(plain.metrics.mae)


@online
@pytest.mark.parametrize("trouble", ["spikes", "late feature", "timestamps", "heavy rows"])
def test_auto_never_diverges(real_stream, mode, trouble):
    X, y = noisy_plane(6000, 3)
    weights = np.ones(6000)
    if trouble == "spikes":
        X[100:1000:100, 0] *= 1e9
    elif trouble == "late feature":
        X[:1000, 0] *= 1e-12
    elif trouble == "timestamps":
        X[:, 0] = 1.8e12 + 1000 * np.arange(6000)
    else:
        weights[100:1000:100] = 1e4
    model = learned(real_stream, X, y, weights, mode=mode)
    assert np.abs(design(X[-500:]) @ model.theta["y"] - y[-500:]).mean() < 1.5 * y.std()


def test_metrics_score_each_row_before_it_is_learned(real_stream):
    X, y = noisy_plane(1500, 2)
    theta, errors = np.zeros(3), []
    for row, target in zip(design(X), y, strict=True):
        errors.append(row @ theta - target)
        theta -= 0.01 * errors[-1] * row
    baseline = np.r_[0, np.cumsum(y) / np.arange(1, 1501)][:-1] - y
    expected = {}
    for span, say in {"": None, "recent_": (1 - 1 / 500) ** np.arange(1500)[::-1]}.items():
        for who, each in {"": errors, "baseline_": baseline}.items():
            expected[f"{span}{who}mae"] = np.average(np.abs(each), weights=say)
            expected[f"{span}{who}rmse"] = np.average(np.square(each), weights=say) ** 0.5
    metrics = learned(real_stream, X, y, mode="sgd", alpha=0.01).metrics
    assert metrics.model_dump(include=set(expected)) == approx(expected)
