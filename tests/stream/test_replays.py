"""A model is a function of its log: however that is read, and when it is read again."""

import pytest

from tests.support.answers import A
from tests.support.streams import json_array


def in_one_read_and_in_two(stream, settings, first, second):
    whole, split = stream.sibling("whole"), stream.sibling("split")
    whole.ask("configure", **settings)
    split.ask("configure", **settings)
    split.learn(json_array(first))
    return whole.learn(json_array(first + second)), split.learn(json_array(second))


def test_a_crowded_column_checks_its_rows_as_before(stream):
    towns = ["a", "b"] * 500 + [f"t{n}" for n in range(500)]
    rows = [{"x": n % 7, "town": town, "y": n % 5} for n, town in enumerate(towns)]
    long = {"x": 1, "town": "z" * 300, "y": 50}
    whole, split = in_one_read_and_in_two(stream, {"mode": "sgd"}, rows, [long])
    assert "town" in whole.left_out
    assert (split.rows, split.theta) == (whole.rows, whole.theta)


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
def test_rows_after_a_divergence_do_not_move_the_scale(stream, mode):
    rows = [{"x": n * n % 11, "y": n % 5} for n in range(90)]
    settings = {"mode": mode, "batch_size": 3, "alpha": 1e9, "scale": True}
    whole, split = in_one_read_and_in_two(stream, settings, rows[:70], rows[70:])
    assert "diverged" in whole.warnings[-1]
    assert split.theta == whole.theta


def test_gaps_wait_for_a_mean_in_every_column(stream):
    empty = [{"a": None, "b": None, "y": 0}] * 1000
    staggered = [{"a": 1, "b": None, "y": 1}, {"a": None, "b": 2, "y": 2}, {"a": 3, "b": 5, "y": 3}]
    settings = {"mode": "sgd", "missing": "mean", "features": ["a", "b"]}
    whole, split = in_one_read_and_in_two(stream, settings, empty + staggered[:1], staggered[1:])
    assert (whole.rows, whole.theta) == (split.rows, split.theta)


def test_a_repeat_from_before_a_reset_stays_out_of_a_replay(stream):
    old = {"_producer": "p", "_seq": 1, "x": 9, "y": -100}
    stream.learn(old)
    stream.ask("reset")
    assert stream.learn(old, *A).rows == len(A)
    assert stream.ask("train", method="sgd")["rows_used"] == len(A)
    assert stream.ask("configure", half_life=1000)["rows"] == len(A)


def test_a_cancel_that_is_sent_again_stops_no_later_train(stream, monkeypatch):
    monkeypatch.setattr("thetastream.workers.job._PROGRESS_SECONDS", 0)
    cancel = {"_command": "cancel", "_producer": "p", "_seq": 1}
    stream.add(*A, cancel)
    request = stream.send("train", alpha=0.001, iterations=3)
    stream.learn(cancel)
    assert stream.results("reply", request)[0]["status"] == "max_iterations"


def test_a_weightless_first_row_is_judged_by_the_later_columns(stream):
    first, second = [{"a": 1, "y": 1, "_weight": 0}], [{"a": 1, "b": 2, "y": 3}]
    whole, split = in_one_read_and_in_two(stream, {}, first, second)
    assert whole.rejected == split.rejected == 1


def test_a_predict_is_never_replayed_as_a_label(stream):
    stream.learn(*A, {"_id": "a", "x": 7})
    reply = stream.ask("predict", _label="a", x=7, y=100)
    assert stream.ask("configure", half_life=1000)["rows"] == len(A)
    assert reply["status"] == "invalid"


def test_a_diverged_model_drops_a_feature_that_initial_still_counts(stream):
    stream.ask("configure", mode="sgd", alpha=1e9, initial=[0, 1, 1], keep=0)
    stream.learn(json_array([{"a": n, "b": n % 3, "y": 1} for n in range(40)]))
    reply = stream.ask("configure", features=["a"])
    assert (reply["status"], reply["features"], reply["theta"]) == ("ok", ["a"], {"y": [0, 0]})


def test_a_rebuild_in_manual_mode_drops_the_intercept_if_asked(stream):
    stream.ask("configure", mode="manual")
    stream.add(*A)
    stream.ask("train")
    assert stream.ask("configure", intercept=False, window=3)["theta"]["y"][0] == 0
