"""A model is a function of its log: however that is read, and when it is read again."""

import pytest

from tests.support.answers import A_THETA, A
from tests.support.streams import json_array


def in_one_read_and_in_two(stream, settings, first, second):
    whole, split = stream.sibling("whole"), stream.sibling("split")
    whole.ask("configure", **settings)
    split.ask("configure", **settings)
    split.learn(json_array(first))
    return whole.learn(json_array(first + second)), split.learn(json_array(second))


def test_a_full_column_checks_its_rows_as_before(stream):
    towns = ["a", "b"] * 500 + [f"t{n}" for n in range(500)]
    rows = [{"x": n % 7, "town": town, "y": n % 5} for n, town in enumerate(towns)]
    long = {"x": 1, "town": "z" * 300, "y": 50}
    whole, split = in_one_read_and_in_two(stream, {"mode": "sgd"}, rows, [long])
    assert "levels_full" in whole.warning_codes
    assert (split.rows, split.theta) == (whole.rows, whole.theta)


@pytest.mark.parametrize("mode", ["sgd", "minibatch"])
def test_rows_after_a_divergence_do_not_move_the_scale(stream, mode):
    rows = [{"x": n * n % 11, "y": n % 5} for n in range(90)]
    settings = {"mode": mode, "batch_size": 3, "alpha": 1e9, "scale": True}
    whole, split = in_one_read_and_in_two(stream, settings, rows[:70], rows[70:])
    assert "diverged" in whole.warnings[0]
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


def test_a_cancel_that_is_sent_again_stops_no_later_train(stream):
    cancel = {"_command": "cancel", "_producer": "p", "_seq": 1}
    stream.add(*A, cancel)
    request = stream.send("train", alpha=0.001, iterations=3)
    stream.learn(cancel)
    assert stream.results("reply", request)[0]["status"] == "max_iterations"


def test_a_weightless_first_row_has_no_say(stream):
    first, second = [{"a": 1, "y": 1, "_weight": 0}], [{"a": 1, "b": 2, "y": 3}]
    whole, split = in_one_read_and_in_two(stream, {}, first, second)
    assert (whole.rejected, whole.features) == (split.rejected, split.features) == (0, ["a", "b"])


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


def test_a_label_keeps_its_row_after_the_prediction_is_trimmed(real_stream):
    stream = real_stream
    stream.send("configure", keep=20_000)
    stream.add(*({"_id": f"p{i}", "x": i} for i in range(50)))
    stream.add(*({"x": i % 7, "y": i % 7} for i in range(1500)))
    stream.learn(*({"_label": f"p{i}", "y": 100 + 3 * i} for i in range(50)))
    assert not any(b"_id" in fields for _, fields in stream.raw.xrange(stream.key("input")))
    assert stream.ask("configure", window=50)["theta"]["y"] == pytest.approx([100, 3])


def test_a_repeat_stays_one_after_the_original_is_trimmed(real_stream):
    wild = {"x": 9, "y": -100, "_producer": "p", "_seq": 1}
    real_stream.learn(wild, *A, wild)
    real_stream.raw.xtrim(real_stream.key("input"), 6, approximate=False)
    assert real_stream.ask("configure", window=5)["theta"]["y"] == pytest.approx(A_THETA)


@pytest.mark.parametrize(("first", "second", "rows"), [(60, 1, 6), (1, 60, 5)])
def test_a_new_id_lifetime_leaves_past_labels_as_they_were(stream, first, second, rows):
    entries = [{"_command": "configure", "id_lifetime": first}, *A, {"_id": "a", "x": 6}]
    for at, entry in [*enumerate(entries, 1), (5000, {"_label": "a", "y": 13.3})]:
        stream.raw.xadd(stream.key("input"), entry, id=f"{at}-0")
    stream.send("configure", id_lifetime=second)
    assert stream.ask("train", method="sgd")["rows_used"] == rows
    assert stream.ask("configure", window=100)["rows"] == rows


def test_the_journal_is_trimmed_with_the_input_and_goes_with_the_state(real_stream):
    stream, journal = real_stream, real_stream.key("journal")
    stream.learn(*A, {"_id": "a", "x": 6}, {"_label": "a", "y": 13.3})
    stream.raw.delete(stream.key("state"))
    assert (stream.drain().rows, stream.raw.xlen(journal)) == (6, 1)
    stream.ask("configure", keep=0)
    assert stream.raw.xlen(journal) == 0


def test_a_producer_that_trims_cannot_fix_a_columns_kind(real_stream):
    rows = [{"c": "7" if i < 40 or i % 5 == 0 else "abc"[i % 3], "y": i % 3} for i in range(800)]
    for start in range(0, 800, 20):
        for row in rows[start : start + 20]:
            real_stream.raw.xadd(real_stream.key("input"), row, maxlen=20, approximate=False)
        model = real_stream.drain()
    assert (model.rows, model.rejected, sorted(model.levels["c"])) == (800, 0, ["7", "a", "b", "c"])


@pytest.mark.parametrize("kinds", ["ttnnnnn", "nnttttt", "nntttnnnn"])
def test_across_commands_a_kind_is_as_if_known_from_the_start(stream, kinds):
    """Against the same log with the kind declared, or without the rows that it refuses."""
    rows = [{"c": "ab"[i % 2] if k == "t" else i, "y": i % 4} for i, k in enumerate(kinds)]
    is_text, known = kinds.count("t") > kinds.count("n"), stream.sibling("known")
    stream.send("configure", mode="sgd", alpha=0.01)
    known.send("configure", mode="sgd", alpha=0.01, categorical=["c"] * is_text)
    for i, row in enumerate(rows):
        stream.learn(row)
        known.add(*[row] * (is_text or kinds[i] == "n"))
        for each in (stream, known) if i == 2 else ():
            each.send("configure", alpha=0.03)
    assert stream.drain().theta == known.drain().theta
