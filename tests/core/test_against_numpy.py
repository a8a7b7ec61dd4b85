"""The mathematics, on random problems, against answers worked out another way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.support.answers import RULES, cost, least_squares, problems, textbook, theta_of
from thetastream import fit

DESCENTS = ["batch", "sgd", "minibatch"]


def starts(X):
    size = 1 + X.shape[1]
    return st.lists(st.floats(-3, 3), min_size=size, max_size=size)


def in_odd_units(X, data):
    powers = st.lists(st.integers(-6, 6), min_size=X.shape[1], max_size=X.shape[1])
    return X * 10.0 ** np.array(data.draw(powers))


@given(problems(), st.data())
def test_a_batch_step_follows_the_finite_difference_gradient(problem, data):
    initial = data.draw(starts(problem[0]))
    theta = np.tile(initial, (problem[1].shape[1], 1))
    nudges = 1e-4 * np.eye(theta.size).reshape(-1, *theta.shape)
    slopes = [(cost(*problem, theta + h) - cost(*problem, theta - h)) / 2e-4 for h in nudges]

    run = fit(*problem, alpha=0.01, iterations=1, initial=initial)

    assert_allclose((theta - theta_of(run)).ravel() / 0.01, slopes, atol=1e-7)
    assert_allclose(run.history, [cost(*problem, theta), cost(*problem, theta_of(run))])


@pytest.mark.parametrize("method", DESCENTS)
@given(problem=problems(), rule=RULES, data=st.data())
def test_a_numeric_alpha_is_the_textbook_rule(method, problem, rule, data):
    extras = {
        "iterations": st.integers(1, 4),
        "scale": st.booleans(),
        "initial": st.none() | starts(problem[0]),
        "shuffle": st.booleans(),
        "seed": st.integers(0, 9),
    }
    options = {"method": method, **rule, **data.draw(st.fixed_dictionaries(extras))}

    run = fit(*problem, **options)

    assert run.iterations == options["iterations"]
    assert_allclose(theta_of(run), textbook(*problem, **options), rtol=1e-9, atol=1e-12)
    assert_allclose(run.J, cost(*problem, theta_of(run)))


@pytest.mark.parametrize("method", ["exact", "batch"])
@given(problem=problems(), intercept=st.booleans(), data=st.data())
def test_the_minimum_is_least_squares_in_any_units(method, problem, intercept, data):
    problem = in_odd_units(problem[0], data), *problem[1:]
    best = least_squares(*problem, intercept)

    run = fit(*problem, method=method, intercept=intercept)

    assert run.status == "converged"
    assert_allclose(theta_of(run), best, rtol=1e-8)
    assert_allclose([run.J, run.J_min], cost(*problem, best))


@pytest.mark.parametrize("method", ["sgd", "minibatch"])
@given(problem=problems(fewest_rows=20), intercept=st.booleans())
def test_sampled_steps_on_auto_reach_least_squares(method, problem, intercept):
    run = fit(*problem, method=method, intercept=intercept, batch_size=4)

    assert run.status == "converged"
    assert_allclose(theta_of(run), least_squares(*problem, intercept), atol=5e-3)


@given(problems(fewest_rows=20))
def test_the_textbook_rule_left_to_run_reaches_least_squares(problem):
    run = fit(*problem, alpha=0.3, scale=True)

    assert run.status == "converged"
    assert_allclose(theta_of(run), least_squares(*problem), atol=1e-7)


@pytest.mark.parametrize("method", DESCENTS)
@given(problem=problems(), intercept=st.booleans(), data=st.data())
def test_the_cost_never_rises_on_auto(method, problem, intercept, data):
    X, Y, weights = problem
    X = in_odd_units(X + data.draw(st.sampled_from([0, 1000])), data)

    run = fit(X, Y, weights, method=method, intercept=intercept, initial=data.draw(starts(X)))

    history = np.array(run.history)
    assert (history[1:] <= history[:-1] * (1 + 1e-12)).all()
    assert history[-1] < history[0]
