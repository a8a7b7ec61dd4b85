"""Each entry that the server retains affects the model once, whatever happens to the worker."""

import signal
import sys

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from tests.support.processes import eventually, run
from thetastream import NoDataError, StoreError
from thetastream.ingest.wire import outgoing
from thetastream.store.connection import Connection
from thetastream.store.log import Log
from thetastream.workers.worker import Worker

DIE_AT_COMMIT = """
import os, signal, sys
from thetastream.store.connection import Connection
from thetastream.workers.worker import Worker

url, moment = sys.argv[1:]
send = Connection.script

def script(self, name, *arguments):
    if name != "commit":
        return send(self, name, *arguments)
    if moment == "after":
        send(self, name, *arguments)
    os.kill(os.getpid(), signal.SIGKILL)

Connection.script = script
Worker(url).drain()
"""


def drain_with_first_commit(stream, meddle):
    """Run a worker whose first commit is left to `meddle`, which gets a way to send it."""
    connection, waiting = Connection.to(stream.server), [meddle]
    send = connection.script

    def script(name, *arguments):
        if name == "commit" and waiting:
            return waiting.pop()(lambda: send(name, *arguments))
        return send(name, *arguments)

    connection.script = script
    Worker(connection).drain()
    assert not waiting


def test_a_restart_continues_the_schedule(stream):
    stream.send("configure", mode="sgd", alpha=0.1, schedule="1/t")
    stream.learn(*A[:3])
    assert stream.learn(*A[3:]).theta["y"] == approx([0.78705325, 1.79855375], abs=1e-10)


@pytest.mark.parametrize(("moment", "committed"), [("before", 2), ("after", 3)])
def test_a_worker_killed_at_its_commit_neither_loses_nor_doubles_a_row(
    real_stream, moment, committed
):
    stream = real_stream
    stream.learn(*A[:2])
    stream.add(A[2])
    assert run(sys.executable, "-c", DIE_AT_COMMIT, stream.server, moment).returncode == (
        -signal.SIGKILL
    )
    assert stream.model.current().rows == committed

    last = stream.add(*A[3:])[-1]
    eventually(lambda: stream.drain().last_id == last)  # the dead worker's lease must run out
    model = stream.model.current()
    assert (model.rows, model.theta["y"]) == (5, approx(A_THETA))


def test_a_commit_that_arrives_twice_counts_once(real_stream):
    stream = real_stream
    stream.add(*A, {"y": 1})
    drain_with_first_commit(stream, lambda send: [send(), send()][0])
    assert [update["rows"] for update in stream.results("update")] == [5]
    assert len(stream.model.rejections()) == 1


def test_a_worker_that_stalls_and_is_replaced_cannot_commit(real_stream, monkeypatch):
    stream = real_stream
    # The stalled worker's thread still renews its lease, so the model might else stay its share.
    monkeypatch.setattr("thetastream.workers.membership.share_of", lambda me, others, every: every)

    def stall(send_stale):
        stream.add(*A[3:])
        stream.raw.hdel(stream.key("state"), "owner")  # as good as a lease that has run out
        # The stale commit lands between the successor's claim and its first commit.
        drain_with_first_commit(stream, lambda send: [send_stale(), send()][1])
        return send_stale()

    stream.add(*A[:3])
    drain_with_first_commit(stream, stall)
    assert [update["rows"] for update in stream.results("update")] == [5]
    assert stream.model.current().theta["y"] == approx(A_THETA)


def test_a_producers_repeats_are_harmless_even_after_a_restart(stream):
    sent = [row | {"_producer": "p", "_seq": seq} for seq, row in enumerate(A[:4])]
    stream.learn(*sent[:3], sent[2])
    model = stream.learn(*sent, A[4] | {"_producer": "q", "_seq": 0})
    assert (model.rows, model.rejected, model.theta["y"]) == (5, 0, approx(A_THETA))


def test_a_command_that_is_sent_again_is_not_repeated(stream):
    stream.send("configure", mode="manual")
    stream.add(*A)
    for _ in range(2):
        stream.send("train", alpha=0.01, iterations=1, initial="current", _producer="p", _seq=1)
    assert stream.drain().theta["y"] == approx([0.07, 0.252])


def test_rows_trimmed_before_they_were_read_are_counted_as_lost(real_stream):
    stream = real_stream
    stream.add(*A)
    stream.raw.xtrim(stream.key("input"), maxlen=3, approximate=False)
    model = stream.drain()
    assert (model.lost, model.rows, model.theta["y"]) == (2, 3, approx([10 / 3, 1.5]))


@pytest.mark.parametrize("in_one_read", [True, False])
def test_an_overtaken_entry_is_learned_and_true_repeats_are_counted(stream, in_one_read):
    for seq in (5, 1, 3, 3, 2, 5, 4, 1):
        stream.add(A[seq - 1] | {"_producer": "p", "_seq": seq})
        if not in_one_read:
            stream.drain()
    model = stream.drain()
    assert (model.rows, model.skipped, model.theta["y"]) == (5, 3, approx(A_THETA))


@pytest.mark.parametrize("got_through", [False, True])
def test_a_push_that_raised_goes_on_from_there(real_stream, monkeypatch, got_through):
    monkeypatch.setattr(outgoing, "CELLS_PER_ENTRY", 2)
    append, turns = Log.append, iter(range(99))

    def fail_at_the_third(log, fields):
        is_third = next(turns) == 2
        entry_id = append(log, fields) if got_through or not is_third else None
        if is_third:
            raise StoreError("the connection was lost")
        return entry_id

    monkeypatch.setattr(Log, "append", fail_at_the_third)
    with pytest.raises(StoreError):
        real_stream.model.push(A)
    real_stream.model.push(A)
    model = real_stream.drain()
    assert (model.rows, model.theta["y"]) == (5, approx(A_THETA))
    real_stream.model.push(A)  # this one is meant
    assert real_stream.drain().rows == 10


def test_an_id_with_its_target_is_learned_once(stream):
    entries = [row | {"_id": f"r{row['x']}"} for row in A]
    model = stream.learn(*entries, entries[0], {"_label": "r2", "y": 4})
    assert (model.rows, model.rejected, model.theta["y"]) == (5, 0, approx(A_THETA))


def test_a_label_may_come_just_before_its_prediction(stream):
    assert stream.learn(*A[:4], {"_label": "early", "y": 11}).rejected == 1
    model = stream.learn({"_id": "early", "x": 5})
    assert (model.rows, model.rejected, model.theta["y"]) == (5, 0, approx(A_THETA))


def test_a_prediction_that_met_an_empty_model_still_takes_its_label(stream):
    assert stream.ask("predict", _id="1", x=1)["status"] == "no_data"
    with pytest.raises(NoDataError):
        stream.model.predict({"x": 2}, id="2")
    model = stream.learn({"_label": "1", "y": 3}, {"_label": "2", "y": 4}, *A[2:])
    assert (model.rows, model.theta["y"]) == (5, approx(A_THETA))


def test_what_another_group_has_not_read_is_kept(real_stream):
    raw, key = real_stream.raw, real_stream.key("input")
    real_stream.ask("configure", keep=1000)
    raw.xgroup_create(key, "audit")
    for _ in range(4):
        model = real_stream.learn(*A * 100)
    assert (model.warning_codes, '"audit"' in model.warnings[0]) == (["held_by_group"], True)
    ((_, entries),) = raw.xreadgroup("audit", "me", {key: ">"})
    assert len(entries) == 2000

    real_stream.learn(*A)
    assert len(raw.xreadgroup("audit", "me", {key: "0"})[0][1][0][1]) == 2  # unacknowledged
    raw.xack(key, "audit", *(entry_id for entry_id, _ in entries))
    assert not real_stream.learn(*A).warnings
    assert raw.xlen(key) < 1000
