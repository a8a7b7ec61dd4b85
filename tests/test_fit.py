"""`fit`: known answers, how a run ends and is explained, and the shapes that data may take."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A, rows_of
from thetastream import InputError, fit

X, Y = [1, 2, 3, 4, 5], [3, 4, 8, 9, 11]


@pytest.mark.parametrize(
    ("options", "theta"),
    [
        ({}, [0.07, 0.252]),
        ({"reduction": "sum"}, [0.35, 1.26]),
        ({"method": "minibatch", "batch_size": 2}, [0.20920275, 0.80428875]),
        ({"method": "sgd"}, [0.2962152399, 1.0165573895]),
    ],
)
def test_one_pass_matches_the_sums_done_by_hand(options, theta):
    run = fit(A, alpha=0.01, epochs=1, **options)
    assert run.theta["y"] == approx(theta, abs=1e-10)
    assert run.history[0] == approx(29.1)
    assert run.status == "max_iterations"


def test_an_alpha_just_under_the_limit_converges():
    run = fit(A, alpha=0.16, iterations=1000)
    assert (run.status, run.iterations, run.J) == ("converged", 1000, approx(0.19))
    assert run.diagnosis.startswith("healthy")


@pytest.mark.parametrize("alpha", [0.17, 0.5])
def test_an_alpha_over_the_limit_diverges_and_names_the_limit(alpha):
    run = fit(A, alpha=alpha, iterations=1000)
    assert run.status == "diverged"
    assert "0.169" in run.message
    assert run.diagnosis.startswith("alpha too large")
    with pytest.raises(InputError, match="diverged"):
        run.predict([6])


def test_divergence_is_seen_while_the_cost_is_still_finite():
    assert fit(A, alpha=0.17, iterations=1000).history[-1] == approx(1.5e11, rel=0.05)


@pytest.mark.parametrize(
    ("options", "status", "diagnosis"),
    [
        ({"alpha": 1e-5, "iterations": 100}, "max_iterations", "alpha too small"),
        ({"alpha": 0.1, "iterations": 10}, "max_iterations", "more iterations needed"),
        ({"iterations": 1}, "max_iterations", "more iterations needed"),
        ({"alpha": 0.1, "tolerance": 0.01}, "stalled", "more iterations needed"),
        ({"method": "sgd", "alpha": 0.5, "epochs": 50}, "diverged", "alpha too large"),
        ({"method": "sgd", "alpha": 0.05, "epochs": 2000}, "max_iterations", "alpha too large to"),
    ],
)
def test_a_run_that_falls_short_says_why(options, status, diagnosis):
    run = fit(A, **options)
    assert run.status == status
    assert run.diagnosis.startswith(diagnosis)
    assert run.message


def test_tolerance_stops_at_the_first_small_fall():
    falls = -np.diff(fit(A, alpha=0.01, tolerance=1e-3).history)
    assert falls[-1] < 1e-3 <= falls[:-1].min()


def test_a_long_history_is_thinned_and_keeps_both_ends():
    run = fit(A, alpha=1e-5, iterations=10_000)
    assert len(run.history) == len(run.history_iterations) < 2500
    assert (run.history_iterations[0], run.history_iterations[-1]) == (0, 10_000)
    assert (run.history[0], run.history[-1]) == approx((29.1, run.J))


def test_the_food_truck_exercise(data_dir):
    x, y = np.loadtxt(data_dir / "ng_ex1/ex1data1.txt", delimiter=",").T
    run = fit(x, y, alpha=0.01, iterations=1500)
    assert run.history[0] == approx(32.072734)
    assert run.theta["y"] == approx([-3.630291, 1.166362])
    assert run.status == "max_iterations"
    assert fit(x, y).theta["y"] == approx([-3.895781, 1.193034])


def test_the_house_price_exercise(data_dir):
    data = np.loadtxt(data_dir / "ng_ex1/ex1data2.txt", delimiter=",")
    run = fit(data[:, :2], data[:, 2])
    assert run.theta["y"] == approx([89597.9095, 139.210674, -8738.01911], rel=1e-8)
    assert run.predict([1650, 3]) == approx([293081.4643], rel=1e-9)


def test_each_target_has_its_own_theta():
    run = fit([row | {"z": 1 - row["x"]} for row in A], targets=["y", "z"])
    assert run.theta == {"y": approx(A_THETA), "z": approx([1, -1])}
    assert run.predict([6]) == approx(np.array([[13.3, -5]]))


def test_predictions_are_not_clamped():
    assert fit(rows_of([(2, 10), (4, 20)])).predict([3, 100, -100]) == approx([15, 500, -500])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"alhpa": 0.1}, '"alhpa"; did you mean "alpha"'),
        ({"alpha": 0}, "alpha"),
        ({"alpha": float("nan")}, "alpha"),
        ({"method": "newton"}, "method"),
        ({"momentum": 0.5}, "momentum"),
        ({"iterations": 1, "epochs": 1}, "epochs"),
        ({"initial": [1, 2, 3]}, "initial"),
    ],
)
def test_a_bad_option_is_named(options, named):
    run = fit(A, **options)
    assert run.status == "invalid"
    assert named in run.message


def test_with_no_usable_row_there_is_no_data():
    assert fit([], []).status == "no_data"
    run = fit([{"x": 1, "price": 2}])
    assert run.status == "no_data"
    assert '"y"' in run.message


@pytest.mark.parametrize(
    ("data", "feature"),
    [
        ((X, Y), "x1"),
        ((np.array(X, np.float32)[:, None], np.array(Y)[:, None]), "x1"),
        (({"x": X, "y": Y},), "x"),
        ((A,), "x"),
        (([{"x": x} for x in X], Y), "x"),
        ((pd.DataFrame(A),), "x"),
        ((pd.DataFrame({"x": X}), pd.Series(Y)), "x"),
        ((pl.DataFrame(A),), "x"),
    ],
)
def test_data_may_come_in_any_common_shape(data, feature):
    run = fit(*data)
    assert (run.features, run.theta) == ([feature], {"y": approx(A_THETA)})


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ((X, Y[:4]), "differ in length"),
        (([[1, 2], [3]], [1, 2]), "not all of one length"),
        ((np.ones((2, 2, 2)), [1, 2]), "shape"),
    ],
)
def test_data_of_the_wrong_shape_is_refused(data, reason):
    with pytest.raises(InputError, match=reason):
        fit(*data)
