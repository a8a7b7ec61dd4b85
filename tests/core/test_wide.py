"""The quicker ways that wide models take give the answers of the plain ones."""

import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from thetastream.core import collinear, triangles
from thetastream.core.aging import Aging
from thetastream.core.examples import Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.objective import Objective
from thetastream.core.quadratic import Quadratic
from thetastream.core.retention import RunningSummary, Window
from thetastream.core.summary import Summary


def cost_of(X, y, piece=None, **objective):
    summary, rows = Summary.empty(X.shape[1] + 1), Examples(X, y[:, None])
    for start in range(0, len(X), piece or len(X)):
        summary = summary.add(rows[start : start + (piece or len(X))])
    return Quadratic.of(summary, X.shape[1], Objective(**objective))


def blended(shape, random):
    X = random.normal(size=(300, 90)) * 10.0 ** random.integers(-3, 4, 90)
    if shape == "one blend":
        X[:, 7] = X[:, 2] / X[:, 2].std() - X[:, 5] / X[:, 5].std()
    elif shape == "twin levels":
        X = np.repeat(np.eye(45)[random.permutation(70) % 45], 2, axis=1)
    elif shape == "few rows":
        X = X[:25]
    return X - X.mean(axis=0), random.normal(size=len(X))


@pytest.mark.parametrize("piece", [None, 1, 7])
@pytest.mark.parametrize("shape", ["one blend", "twin levels", "few rows"])
def test_setting_blends_aside_finds_the_smallest_fit(shape, piece, monkeypatch):
    monkeypatch.delattr(collinear, "_by_singular_values")
    X, y = blended(shape, np.random.default_rng(0))
    solution, spread = cost_of(X, y, piece).solution, X.std(axis=0)
    inverse = np.linalg.pinv(X / spread, 1e-10)
    assert_allclose(solution.slopes[:, 0] * spread, inverse @ (y - y.mean()), atol=1e-9)
    assert solution.rank == np.linalg.matrix_rank(X / spread, 1e-8)
    assert list(solution.collinear) == list((inverse @ (X / spread)).diagonal() < 1 - 1e-9)
    whitener = solution.whitener * spread[:, None]
    assert_allclose(whitener @ whitener.T, len(X) * inverse @ inverse.T, atol=1e-7)


@pytest.mark.parametrize("l1", [1e-9, 1e-3, 0.05, 1e3])
@pytest.mark.parametrize("shape", ["plain", "one blend", "twin levels", "few rows"])
def test_the_lasso_meets_the_conditions_for_a_minimum_from_any_guess(shape, l1):
    random = np.random.default_rng(1)
    X, y = blended(shape, random)
    for guess in (None, random.normal(size=(1, 91)) * (random.random(91) < 0.5)):
        (theta,) = cost_of(X, y, l1=l1).minimum_near(guess)
        pulls, leeway = X.T @ (y - theta[0] - X @ theta[1:]) / len(X), 1e-10 * X.std(axis=0)
        assert (np.abs(pulls) <= l1 + leeway).all()
        assert (np.abs(pulls - l1 * np.sign(theta[1:])) <= leeway)[theta[1:] != 0].all()


@pytest.mark.parametrize(("half_life", "window"), [(None, None), (70, None), (None, 600)])
def test_an_outline_and_a_summary_follow_rows_and_new_features(half_life, window):
    random = np.random.default_rng(2)
    X, Y = 1e3 + random.normal(size=(1000, 140)), random.normal(size=(1000, 2))
    weights, theta = random.uniform(0.5, 2, 1000), random.normal(size=(2, 141))
    X[:950, 130:], X[:, 0] = 0, 0.1
    rows = Examples(X, Y, weights)
    narrow = Examples(X[:, :130], Y, weights)
    kept = RunningSummary(Summary.empty(2), narrow[:0], Aging(half_life))
    kept = (Window.of(window, {}, narrow[:0]) if window else kept).add(narrow[:930])
    assert kept.add(narrow[930:940]).summary.weight
    kept = kept.add(narrow[930:950]).mapped(FeatureMap.widening(130, 140))
    for start in range(950, 1000, 10):
        assert kept.summary.weight  # so that the next is merged from this one
        kept = kept.add(rows[start : start + 10])

    ages = np.arange(1000)[::-1]
    weights = weights * 0.5 ** (ages / (half_life or np.inf)) * (ages < (window or 1000))
    mean = np.average(np.c_[X, Y], 0, weights)
    for each in (kept.outline, kept.summary):
        assert_allclose(each.mean, mean, atol=1e-10)
        assert_allclose(
            each.variances, np.average((np.c_[X, Y] - mean) ** 2, 0, weights), 1e-9, 1e-25
        )
    errors = X @ theta[:, 1:].T + theta[:, 0] - Y
    assert_allclose(kept.outline.rmse(theta) ** 2, np.average(errors**2, 0, weights))


def test_lapack_lets_other_threads_run(monkeypatch):
    """Nothing but a call that lets go of the GIL can change threads here."""
    factor, rows = np.eye(700, order="F"), np.ones((700, 700), order="F")
    monkeypatch.setattr(triangles, "to_overwrite", lambda matrix: matrix)
    triangles.absorb(np.eye(2), np.eye(2))
    usual, ended = sys.getswitchinterval(), []
    sys.setswitchinterval(100)
    try:
        thread = threading.Thread(target=lambda: ended.append(triangles.absorb(factor, rows)))
        thread.start()
        had_ended = bool(ended)
    finally:
        sys.setswitchinterval(usual)
    thread.join()
    assert (had_ended, len(ended)) == (False, 1)


def test_one_cached_value_does_not_wait_for_anothers():
    both = threading.Barrier(2, timeout=10)

    class Slow:
        @cached_property
        def value(self):
            return both.wait()

    first, second = Slow(), Slow()
    threading.Thread(target=lambda: first.value).start()
    assert second.value in (0, 1)
