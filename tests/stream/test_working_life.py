"""Late labels, trials, history, pinning, reset and drift."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from thetastream import NoDataError
from thetastream.core.drift import DriftWatch


def predict_by_client(stream, row_id, x):
    return stream.model.predict({"x": x}, id=row_id)[0]


def predict_by_stream(stream, row_id, x):
    return stream.ask("predict", _id=row_id, x=x)["predictions"][0]["y"]


@pytest.mark.parametrize("predict", [predict_by_client, predict_by_stream])
def test_a_late_label_is_learned_once_and_scored_against_what_was_served(real_stream, predict):
    stream = real_stream
    stream.learn(*A)
    assert [predict(stream, "p1", 6), predict(stream, "p2", 10)] == approx([13.3, 21.7])
    assert stream.drain().rows == 5
    stream.model.label("p2", 0)
    stream.drain()
    model = stream.learn(
        *({"_label": row_id, "y": y} for row_id, y in [("p1", 14), ("p1", 99), ("p9", 1)])
    )

    assert (model.rows, model.rejected, model.metrics.served_mae) == (7, 1, approx(11.2))
    assert model.theta["y"] == approx([7.577128, -0.130319], abs=1e-6)
    assert [refusal.value for refusal in stream.model.rejections()] == ["p9"]
    assert stream.ask("train", method="sgd")["rows_used"] == 7


def test_a_bad_label_can_be_sent_again_until_its_id_expires(stream):
    for at, entry in [
        (1, {"_command": "configure", "id_lifetime": 60}),
        (1_000, {"_id": "a", "x": 1}),
        (2_000, {"_id": "b", "x": 2}),
        (3_000, {"_label": "a", "y": "oops"}),
        (61_000, {"_label": "a", "y": 3}),
        (62_001, {"_label": "b", "y": 5}),
    ]:
        stream.raw.xadd(stream.key("input"), entry, id=f"{at}-0")
        model = stream.drain()
    assert (model.rows, [r.value for r in stream.model.rejections()]) == (1, ["oops", "b"])
    assert not [name for name in stream.raw.hkeys(stream.key("state")) if name.startswith(b"id:")]


def test_a_trial_leaves_the_served_theta_alone(stream):
    stream.learn(*A)
    trial = stream.ask("train", alpha=0.01, iterations=1, apply=False)
    assert (trial["theta"]["y"], trial["applied"]) == (approx([0.07, 0.252]), False)
    assert trial["path"]["y"] == [[0, 0], approx([0.07, 0.252])]
    assert (stream.model.current().theta["y"], stream.model.history()) == (approx(A_THETA), [])


def test_a_pinned_version_serves_while_learning_goes_on(stream):
    stream.learn(*A)
    interval = np.ravel(stream.model.predict_interval([6]))
    saved = stream.ask("save", name="good")
    stream.ask("pin", version="good")
    model = stream.learn({"x": 6, "y": 14}, {"x": 10, "y": 0})

    assert (model.pinned, model.rows, model.theta["y"]) == (saved["version"], 7, approx(A_THETA))
    assert approx((1.9 + 0.7**2 + 21.7**2) / 14) == model.J
    assert model.learning.theta["y"] == approx([7.577128, -0.130319], abs=1e-6)
    assert stream.model.predict([6]) == approx([13.3])
    assert stream.ask("configure", targets="z")["status"] == "invalid"
    assert np.ravel(stream.model.predict_interval([6])) == approx(interval)
    assert stream.ask("unpin")["theta"] == model.learning.theta


def test_the_history_keeps_named_and_pinned_versions_and_the_last_hundred(real_stream):
    real_stream.learn(*A)
    named = real_stream.ask("train", alpha=0.01, iterations=1, name="first")
    pinned = real_stream.ask("train", alpha=0.01, iterations=2)
    passing = real_stream.ask("train", alpha=0.01, iterations=3)
    real_stream.send("pin", version=pinned["version"])
    for run in range(4, 104):
        real_stream.send("train", alpha=0.01, iterations=run)
    real_stream.drain()
    versions = [saved.version for saved in real_stream.model.history()]
    assert (len(versions), versions[:2]) == (102, [named["version"], pinned["version"]])
    assert "no version" in real_stream.ask("pin", version=passing["version"])["message"]
    assert real_stream.ask("pin", version="first")["theta"] == named["theta"]


def test_the_theta_that_a_train_replaces_can_be_got_back(stream):
    before = stream.learn(*A)
    stream.ask("train", alpha=0.01, iterations=1)
    replaced, _ = stream.model.history()
    assert stream.ask("pin", version=replaced.version)["theta"] == before.theta


def test_reset_forgets_the_rows_and_keeps_the_settings(stream):
    stream.send("configure", window=50)
    stream.learn({"a": 1, "y": 9}, {"a": 2, "y": 0})
    assert stream.ask("reset")["rows"] == 0
    with pytest.raises(NoDataError):
        stream.model.predict([1])
    model = stream.learn(*A)
    assert (model.theta["y"], model.rejected, model.settings.window) == (approx(A_THETA), 0, 50)
    assert stream.ask("configure", window="null")["theta"]["y"] == approx(A_THETA)


@pytest.mark.parametrize("mode", ["batch", "sgd"])
def test_drift_is_published_soon_after_the_error_doubles(real_stream, mode):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 3))
    real_stream.send("configure", mode=mode)
    real_stream.model.push(X, X.sum(axis=1) + random.normal(size=6000) * np.repeat([1, 2], 3000))
    real_stream.drain()
    [drift] = [result["drift"] for result in real_stream.results("drift")]
    assert 3000 < drift["row"] <= 3200
    assert drift["rmse_since"] / drift["rmse_before"] == approx(2, rel=0.25)


@pytest.mark.parametrize("tails", [1000, 3])
def test_stationary_errors_raise_under_one_alarm_in_a_million(tails):
    watch, random, raised = DriftWatch.start(1), np.random.default_rng(tails), []
    for _ in range(10):
        watch, alarms = watch.watch(random.standard_t(tails, (10**6, 1)), np.zeros((10**6, 1)))
        raised += alarms
    assert len(raised) < 10


def test_a_column_that_the_prediction_ignored_does_not_cost_the_row(stream):
    stream.learn(*A)
    stream.model.predict({"x": 6, "note": "by the door"}, id="p")
    stream.model.label("p", 13.3)
    model = stream.drain()
    assert (model.rows, model.rejected, model.theta["y"]) == (6, 0, approx(A_THETA))
