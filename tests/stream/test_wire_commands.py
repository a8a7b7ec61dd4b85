"""`train`, `configure` and `cancel` as stream entries, and the buffer of rows that they use."""

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, ENDLESS, A
from tests.support.streams import block


def test_a_command_sees_exactly_the_rows_before_it(stream):
    stream.add(*A[:2])
    request = stream.send("train", method="sgd")
    stream.learn(*A[2:])
    (reply,) = stream.results("reply", request)
    assert (reply["rows"], reply["rows_used"], reply["theta"]["y"]) == (2, 2, approx([2, 1]))


@pytest.mark.parametrize(
    ("command", "options", "status", "words"),
    [
        ("train", {"alpha": 0.17, "iterations": 1000}, "diverged", "0.169"),
        ("train", {"alpha": 0.5, "iterations": 1000}, "diverged", "0.169"),
        ("train", {"alpha": 1e50, "method": "sgd"}, "diverged", "lower"),
        ("train", {"iteratoins": 5}, "invalid", "iteratoins"),
        ("train", {"initial": "[1,"}, "invalid", "initial"),
        ("configure", {"mode": "sgd", "alpha": -1}, "invalid", "alpha"),
        ("configure", {"targets": ["price"]}, "invalid", "would be refused"),
        ("trian", {}, "invalid", 'did you mean "train"'),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(stream, command, options, status, words):
    before = stream.learn(*A)
    reply = stream.ask(command, **options)
    assert reply["status"] == status
    assert words in reply["message"]
    after = stream.model.current()
    assert (after.theta, after.settings) == (before.theta, before.settings)


def test_a_trained_theta_is_served_until_rows_move_it(stream):
    stream.add(*A)
    stream.ask("train", alpha=0.01, iterations=1)
    assert stream.drain().theta["y"] == approx([0.07, 0.252])
    assert stream.learn({"x": 6, "y": 13.3}).theta["y"] == approx(A_THETA)


def test_a_train_may_go_on_from_the_current_theta(stream):
    stream.add(*A)
    whole = stream.ask("train", alpha=0.01, iterations=5)
    stream.send("train", alpha=0.01, iterations=2)
    rest = stream.ask("train", alpha=0.01, iterations=3, initial="current")
    assert rest["history"] == approx(whole["history"][2:])


def test_cancel_stops_only_the_train_that_it_names(stream):
    stream.add(*A)
    named = stream.send("train", **ENDLESS)
    other = stream.send("train", alpha=0.1, iterations=50_000)
    assert stream.ask("cancel", request=named)["status"] == "ok"
    assert [reply["status"] for reply in stream.results("reply", named)] == ["cancelled"]
    assert [reply["status"] for reply in stream.results("reply", other)] == ["converged"]


def test_configure_keeps_the_settings_that_it_does_not_name(stream):
    stream.send("configure", mode="sgd", alpha=0.01, batch_size=4)
    settings = stream.ask("configure", batch_size=None)["settings"]
    assert (settings["mode"], settings["alpha"], settings["batch_size"]) == ("sgd", 0.01, 32)


def test_dropping_the_intercept_refits_at_once(stream):
    stream.add(*A)
    assert stream.ask("configure", intercept=False)["theta"]["y"] == approx([0, 126 / 55])


def test_naming_the_target_late_recovers_the_rejected_rows(stream):
    assert stream.learn(*({"x": row["x"], "price": row["y"]} for row in A)).rejected == 5
    reply = stream.ask("configure", targets="price")
    assert (reply["rows"], reply["rejected"], reply["theta"]) == (5, 0, {"price": approx(A_THETA)})


def test_new_features_are_learned_from_the_buffer(stream):
    stream.add(*(row | {"noise": row["x"] % 2} for row in A))
    reply = stream.ask("configure", features=["x"])
    assert (reply["features"], reply["theta"]["y"]) == (["x"], approx(A_THETA))


def test_old_rows_are_trimmed_once_read_and_batch_still_covers_them(real_stream):
    stream = real_stream
    stream.send("configure", keep=2000)
    model = stream.learn(*[block(A)] * 200)
    kept = stream.raw.xlen(stream.key("input"))

    assert (model.rows, model.lost) == (1000, 0)
    assert 1000 < kept * len(block(A)["_block"]) <= 2000
    assert stream.ask("train", method="sgd")["rows_used"] == 5 * kept
    reply = stream.ask("train")
    assert (reply["rows_used"], reply["theta"]["y"]) == (1000, approx(A_THETA))


@pytest.mark.parametrize(
    ("command", "options", "status"),
    [("train", {"method": "sgd"}, "no_data"), ("configure", {"half_life": 9}, "invalid")],
)
def test_a_command_that_needs_trimmed_rows_says_so(stream, command, options, status):
    stream.send("configure", keep=0)
    stream.learn(*A)
    reply = stream.ask(command, **options)
    assert (reply["status"], reply["theta"]["y"]) == (status, approx(A_THETA))
    assert "keep" in reply["message"]
