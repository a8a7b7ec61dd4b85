"""R², standard errors and prediction intervals, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from tests.support.answers import A, design, problems
from thetastream import InputError, fit


def test_the_interval_and_errors_of_a_small_line():
    run = fit(A)
    assert np.ravel(run.predict_interval([{"x": 6}])) == approx([13.3, 9.629824, 16.970176])
    assert run.statistics["y"].standard_errors == approx([0.834666, 0.251661], abs=1e-6)


@given(problems(), st.booleans(), st.sampled_from([0.5, 0.95]))
def test_statistics_and_intervals_agree_with_weighted_least_squares(problem, intercept, level):
    X, Y, weights = problem
    first = int(not intercept)
    run = fit(X, Y, weights, intercept=intercept)
    interval = np.reshape(run.predict_interval(3 * X, level), (3, *Y.shape))
    for j, ours in enumerate(run.statistics.values()):
        peer = sm.WLS(Y[:, j], design(X)[:, first:], weights).fit()
        expected = [peer.rsquared, np.sqrt(peer.ssr / weights.sum()), np.sqrt(peer.scale)]
        assert [ours.r2, ours.rmse, ours.residual_std] == approx(expected)
        assert ours.standard_errors[first:] == approx(peer.bse)
        bounds = peer.get_prediction(design(3 * X)[:, first:], weights=1).conf_int(True, 1 - level)
        assert_allclose(interval[1:, :, j].T, bounds, rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        (A, {"l1": 0.1}, "penalty"),
        (A, {"l2": 0.1}, "penalty"),
        (A, {"half_life": 3}, "half_life"),
        (A, {"alpha": 0.01, "iterations": 3}, "least-squares"),
        (A[:2], {}, "more rows"),
    ],
)
def test_what_the_theory_does_not_cover_is_left_out(rows, options, reason):
    run = fit(rows, **options)
    statistics = run.statistics["y"]
    assert statistics.rmse is not None
    assert (statistics.residual_std, statistics.standard_errors) == (None, None)
    with pytest.raises(InputError, match=reason):
        run.predict_interval([{"x": 6}])


@pytest.mark.parametrize("level", [0, 1, 95, float("nan")])
def test_a_level_must_be_a_probability(level):
    with pytest.raises(InputError, match="level"):
        fit(A).predict_interval([{"x": 6}], level)
