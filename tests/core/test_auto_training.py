"""`fit` with nothing tuned, on data that is awkward for descent or has no single answer."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from benchmarks.streams import STREAMS, load_stream
from tests.support.answers import A, cost, least_squares, theta_of
from thetastream import fit


@pytest.mark.parametrize("method", ["sgd", "minibatch"])
@pytest.mark.parametrize("order", ["shuffled", "by feature", "by target"])
def test_auto_ends_within_a_hundredth_of_the_minimum(method, order):
    random = np.random.default_rng(0)
    Z = random.normal(size=(2000, 4)) + random.normal(size=(2000, 1))
    y = 50 + Z @ [3, -2, 1, 0] + random.normal(size=2000)
    X = Z * [1e-3, 1, 1e4, 7] + [0, 100, 1e6, -3]
    rows = np.argsort({"shuffled": y * 0, "by feature": X[:, 0], "by target": y}[order])
    problem = X[rows], y[rows, None], np.ones(2000)
    found = theta_of(fit(X[rows], y[rows], method=method))
    assert cost(*problem, found) <= 1.01 * cost(*problem, least_squares(*problem))


@pytest.mark.parametrize("method", ["sgd", "minibatch"])
@pytest.mark.parametrize("name", STREAMS)
def test_auto_does_as_well_on_real_rows_sorted_by_target(data_dir, name, method):
    X, y = load_stream(data_dir, name)
    problem = X, y[:, None], np.ones(len(y))
    found = theta_of(fit(X[y.argsort()], np.sort(y), method=method))
    assert cost(*problem, found) <= 1.01 * cost(*problem, least_squares(*problem))


@pytest.mark.parametrize("method", ["batch", "exact"])
@pytest.mark.parametrize("columns", [["x", "twice"], ["twice", "x"]])
def test_collinear_columns_are_named_and_still_predict(method, columns):
    run = fit([row | {"twice": 2 * row["x"]} for row in A], features=columns, method=method)
    assert approx(0.19) == run.J
    assert run.predict([{"x": 6, "twice": 12}]) == approx([13.3])
    assert run.collinear == columns
    assert any(", ".join(columns) in warning for warning in run.warnings)
    assert run.statistics["y"].standard_errors[1:] == [None, None]


def test_a_constant_column_is_named_and_the_others_keep_their_errors():
    run = fit([row | {"same": 12} for row in A])
    assert approx(0.19) == run.J
    assert run.predict([{"x": 6, "same": 12}]) == approx([13.3])
    assert run.collinear == ["same"]
    assert run.statistics["y"].standard_errors[1:] == [approx(0.251661, abs=1e-6), None]


def test_only_the_columns_involved_are_named():
    X = np.random.default_rng(0).normal(size=(50, 4))
    X[:, 3] = 1000 * X[:, 0] - X[:, 2] + 5
    assert fit(X, X[:, 1] ** 2).collinear == ["x1", "x3", "x4"]


@pytest.mark.parametrize("method", ["batch", "exact"])
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_fewer_rows_than_features_are_fitted_exactly(method, rows):
    random = np.random.default_rng(rows)
    X, y = random.normal(size=(rows, 8)), random.normal(size=rows)
    run = fit(X, y, method=method)
    assert run.predict(X) == approx(y)
    assert run.collinear == run.features
    assert run.statistics["y"].standard_errors is None
