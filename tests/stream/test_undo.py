"""`forget`, `bounds` and `na` give the model that the remaining rows would."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from tests.support.streams import block, json_array

ROWS = [{"x": n * n % 13, "kind": "abc"[n % 3], "y": n % 7 + n * n % 13} for n in range(60)]
BAD = [{"x": -999, "kind": "d", "y": 5}, {"x": -999, "kind": "a", "y": 6}]
SETTINGS = [{}, {"mode": "sgd"}, {"mode": "minibatch", "alpha": 1e-6}, {"window": 40}]


def assert_alike(found, expected):
    assert (found["rows"], found["features"]) == (expected.rows, expected.features)
    assert found["theta"]["y"] == approx(expected.theta["y"], rel=1e-9)


@pytest.mark.parametrize("settings", [*SETTINGS, {"loss": "huber", "mode": "batch"}])
@pytest.mark.parametrize("undo", ["forget", "bounds", "na"])
def test_it_is_as_if_the_rows_had_never_come(stream, settings, undo):
    clean = stream.sibling("clean")
    for each in (stream, clean):
        each.send("configure", **settings)
    first, last = stream.add(json_array(ROWS[:30]), *BAD, json_array(ROWS[30:]))[1:3]
    spoilt, expected = stream.drain(), clean.learn(json_array(ROWS))
    command, options = {
        "forget": ("forget", {"from_id": first, "to_id": last}),
        "bounds": ("configure", {"bounds": {"x": [0, None]}}),
        "na": ("configure", {"na": [-999]}),
    }[undo]

    trial = stream.ask(command, apply=False, **options)
    assert (trial["removed"], trial["applied"]) == (2, False)
    assert_alike(trial, expected)
    assert stream.model.current().theta == spoilt.theta

    assert stream.ask(command, **options)["removed"] == 2
    for each in (stream, clean):
        each.learn(json_array(ROWS[:9]))
        each.ask("configure", half_life=None if "window" in settings else 1e9)  # a replay
    assert_alike(stream.model.current().model_dump(), clean.model.current())


def test_bounds_refuse_later_rows_and_lifting_them_brings_the_rows_back(stream):
    stream.send("configure", bounds={"y": [None, 100]})
    model = stream.learn(*A, {"x": 6, "y": 101})
    assert (model.theta["y"], model.rejected) == (approx(A_THETA), 1)
    assert model.rejected_by_reason[0].example.value == "101"
    assert stream.ask("configure", bounds=None)["rows"] == 6
    assert 'did you mean "x"' in stream.ask("configure", bounds={"xx": [0, 1]})["message"]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("forget", {"from_id": "1"}),
        ("configure", {"bounds": {"x": [0, 5]}}),
        ("configure", {"na": [3]}),
    ],
)
def test_where_rows_are_trimmed_it_refuses_and_changes_nothing(real_stream, command, options):
    real_stream.send("configure", keep=1000)
    for _ in range(8):
        before = real_stream.learn(block([{"x": n % 9, "y": n % 4} for n in range(100)]))
    reply = real_stream.ask(command, **options)
    assert (reply["status"], "still buffered" in reply["message"]) == ("invalid", True)
    after = real_stream.model.current()
    assert (after.theta, after.rows, after.settings) == (before.theta, 800, before.settings)


def test_forget_needs_to_be_told_what(stream):
    stream.learn(*A)
    assert stream.ask("forget")["status"] == "invalid"
    assert stream.ask("forget", from_id="1", to_id="2")["removed"] == 0
    assert stream.model.current().rows == 5


def test_a_forgotten_entry_may_be_sent_again_and_a_forgotten_label_mended(stream):
    stamp = {"_producer": "p", "_seq": 1}
    stream.add(*A[:3], {"_id": "a", "x": 5})
    first, last = stream.add({"x": 4, "y": 90} | stamp, {"_label": "a", "y": 110})
    assert stream.ask("forget", from_id=first, to_id=last)["removed"] == 2
    model = stream.learn(A[3] | stamp, {"_label": "a", "y": 11})
    assert (model.rows, model.skipped, model.rejected) == (5, 0, 0)
    np.testing.assert_allclose(model.theta["y"], A_THETA)
