"""Which rows count, and how much: `half_life`, `window`, weights, and changes of settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A, least_squares, rows_of, theta_of
from tests.support.streams import block
from thetastream import InputError, fit

LINE = rows_of((x, 1 + 2 * x) for x in range(1, 6))


def drifting(rows):
    random = np.random.default_rng(0)
    X = random.normal(10, 2, (rows, 2))
    return X, np.linspace(0, 3, rows) * X[:, 0] - X[:, 1] + random.normal(size=rows)


def test_a_long_quiet_spell_does_not_blow_up(stream):
    stream.send("configure", half_life=7)
    stream.learn(*LINE)
    for _ in range(8):
        assert stream.learn(block(rows_of([(0, 1)] * 1000))).theta["y"][0] == approx(1)
    assert stream.learn(*LINE).theta["y"] == approx([1, 2])


@pytest.mark.parametrize(
    ("options", "rows", "theta"),
    [
        ({"half_life": 1}, LINE + rows_of((x, 10 - x) for x in range(1, 6)), [107 / 11, -10 / 11]),
        ({"window": 5}, [{"x": 3e9, "y": 7e9}, *A], A_THETA),
        ({"window": 3}, A, [10 / 3, 1.5]),
        ({}, [*A[:4], A[4] | {"_weight": 3}], [17 / 22, 227 / 110]),
        ({"l2": 1}, A, [2.8, 1.4]),
        ({"l1": 1}, A, [2.2, 1.6]),
    ],
)
def test_known_answers_by_stream_and_by_fit(stream, options, rows, theta):
    stream.send("configure", **options)
    assert stream.learn(*rows).theta["y"] == approx(theta, rel=1e-10)
    assert fit(rows, **options).theta["y"] == approx(theta, rel=1e-8)


@pytest.mark.parametrize("mode", ["batch", "sgd", "minibatch", "manual"])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.01}, {"window": 4}, {"half_life": 2}])
def test_a_row_of_no_weight_changes_nothing(stream, mode, options):
    plain = stream.sibling("plain")
    for each in (stream, plain):
        each.send("configure", mode=mode, batch_size=2, **options)
    model, expected = (
        stream.learn(*A[:3], {"x": 50, "y": -400, "_weight": 0}, *A[3:]),
        plain.learn(*A),
    )
    assert [*model.theta["y"], model.J] == approx([*expected.theta["y"], expected.J])


@pytest.mark.parametrize("options", [{"window": 700}, {"window": 40}, {"half_life": 150}])
def test_forgetting_is_weighted_least_squares_across_restarts(real_stream, options):
    X, y = drifting(3000)
    weights = np.random.default_rng(1).uniform(0.5, 2, 3000)
    real_stream.send("configure", keep=0, **options)
    for rows in np.split(np.arange(3000), [10, 256, 300, 1500, 1501, 2200]):
        real_stream.model.push(X[rows], y[rows], weights[rows])
        ages = rows[-1] - np.arange(3000)
        counted = (ages >= 0) & (ages < options.get("window", np.inf))
        say = weights * 0.5 ** (ages / options.get("half_life", np.inf))
        expected = least_squares(X[counted], y[counted, None], say[counted])
        assert_allclose(theta_of(real_stream.drain()), expected, rtol=1e-8)


@pytest.mark.parametrize("loss", ["huber", "logistic"])
def test_other_losses_start_in_sgd_and_follow_a_window_in_batch(stream, loss):
    X, y = drifting(600)
    y = (y > np.median(y)).astype(float) if loss == "logistic" else y
    objective = {"loss": loss, "huber_delta": 2, "l2": 0.01}
    assert stream.ask("configure", **objective)["settings"]["mode"] == "sgd"
    stream.send("configure", mode="batch", window=400)
    for rows in np.split(np.arange(600), 3):
        stream.model.push(X[rows], y[rows])
        model = stream.drain()
    assert model.theta["y"] == approx(fit(X[-400:], y[-400:], **objective).theta["y"], rel=1e-5)
    assert "400" in model.J_covers


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
@pytest.mark.parametrize(
    "options",
    [{"loss": "huber"}, {"loss": "logistic"}, {"half_life": 20}, {"window": 50, "l1": 0.01}],
)
def test_a_restart_does_not_change_online_steps(stream, mode, options):
    (X, y), whole = drifting(300), stream.sibling("whole")
    y = (y > np.median(y)).astype(float)
    for each in (stream, whole):
        each.send("configure", mode=mode, **options)
    whole.model.push(X, y)
    for rows in np.split(np.arange(300), [1, 45, 200]):
        stream.model.push(X[rows], y[rows])
        model = stream.drain()
    assert model.theta == whole.drain().theta


def test_new_settings_rebuild_the_model_from_the_buffered_rows(stream):
    stream.learn(*A)
    assert stream.ask("configure", window=3)["theta"]["y"] == approx([10 / 3, 1.5])
    assert stream.ask("configure", window=None)["theta"]["y"] == approx(A_THETA)
    assert stream.ask("configure", l2=1)["theta"]["y"] == approx([2.8, 1.4])
    assert stream.model.current().rows == 5


def test_new_settings_are_refused_when_the_rows_they_need_are_gone(real_stream):
    real_stream.send("configure", window=3)
    real_stream.learn(*A)
    real_stream.raw.xtrim(real_stream.key("input"), 2, approximate=False)
    reply = real_stream.ask("configure", window=5)
    assert (reply["status"], reply["settings"]["window"]) == ("invalid", 3)
    assert "buffered" in reply["message"]
    assert reply["theta"]["y"] == approx([10 / 3, 1.5])
    assert real_stream.ask("configure", window=2)["theta"]["y"] == approx([1, 2])


def test_intervals_cover_the_window_and_are_refused_under_a_half_life(stream):
    stream.send("configure", window=5)
    model = stream.learn({"x": 9, "y": -40}, *A)
    assert model.statistics["y"].standard_errors == approx([0.834666, 0.251661], abs=1e-6)
    interval = stream.model.predict_interval([{"x": 6}])
    assert np.ravel(interval) == approx([13.3, 9.629824, 16.970176])
    stream.ask("configure", window=None, half_life=5)
    with pytest.raises(InputError, match="half_life"):
        stream.model.predict_interval([{"x": 6}])
