"""Partitions are one thing with their model, even to a command that comes by XADD."""

import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, A
from tests.support.processes import eventually
from tests.support.streams import Stream
from thetastream.client.waiting import Results
from thetastream.store.fence import FencedError
from thetastream.workers.job import Job

PARTS = ["m.part-1", "m.part-2"]


@pytest.fixture
def stream(raw, redis_url):
    stream = Stream(raw, redis_url)
    stream.ask("configure", sources=PARTS, na=["-200"])
    for name, rows in zip(PARTS, (A[:2], A[2:]), strict=True):
        stream.sibling(name).add(*(row | {"z": 2 * row["y"]} for row in rows))
    stream.drain()
    assert stream.ask("configure", features=["x"])["theta"]["y"] == approx(A_THETA)
    return stream


def settings(stream, name):
    return [getattr(stream.sibling(each).model.current().settings, name) for each in ["m", *PARTS]]


def test_settings_reach_them(stream):
    assert settings(stream, "na") == [["-200"]] * 3
    reply = stream.ask("configure", keep=10**6, targets=["z"])
    assert reply["theta"] == {"z": approx([1.4, 4.2])}
    assert settings(stream, "keep") == [10**6] * 3


def test_other_sources_do_not_detach_them(stream):
    assert stream.ask("configure", sources=["other"])["settings"]["sources"] == ["other", *PARTS]
    reply = stream.ask("configure", sources=[])
    assert (reply["settings"]["sources"], reply["rows"]) == (PARTS, 5)


@pytest.mark.parametrize(
    ("command", "options"), [("configure", {"bounds": {"x": [2, 9]}}), ("forget", {"from_id": "0"})]
)
def test_what_one_refuses_none_does(stream, command, options):
    stream.raw.xtrim(stream.sibling(PARTS[1]).key("input"), 0, approximate=False)
    reply = stream.ask(command, **options)
    assert (reply["status"], reply["rows"]) == ("invalid", 5)
    assert reply["message"].startswith("m.part-2: ")
    assert settings(stream, "bounds") == [{}] * 3


def test_a_refusal_after_the_trial_is_undone(stream, monkeypatch):
    def ask(self, models, command, options, step, original=Job.ask):
        if step == 1:
            stream.sibling(PARTS[1]).add(A[0])  # which has no z
        return original(self, models, command, options, step)

    monkeypatch.setattr(Job, "ask", ask)
    assert stream.ask("configure", targets=["z"])["status"] == "invalid"
    assert settings(stream, "targets") == [["y"]] * 3


def test_rows_leave_them_all(stream):
    trial = stream.ask("configure", bounds={"x": [2, 4]}, apply=False)
    assert (trial["removed"], stream.model.current().rows) == (2, 5)
    forgotten = stream.ask("forget", from_id="0")
    assert (forgotten["removed"], forgotten["rows"]) == (5, 0)


def test_a_reset_reaches_them_once_though_it_is_run_again(stream, monkeypatch):
    def ask(self, models, *arguments, original=Job.ask):
        if not original(self, models, *arguments):  # a partition has none to ask
            return {}
        stream.sibling(PARTS[0]).add(*A[:2])
        monkeypatch.undo()
        raise FencedError("as if the worker had died here")

    monkeypatch.setattr(Job, "ask", ask)
    request = stream.send("reset")
    eventually(lambda: stream.drain() and stream.results("reply", request))
    assert [stream.sibling(name).model.current().rows for name in PARTS] == [2, 0]


def test_a_reply_that_was_pushed_out_unseen_is_asked_for_again(stream, monkeypatch):
    def fetch(self, *options, original=Results._fetch):
        results = original(self, *options)
        if not missed and any(b'"command":"reset"' in each.document for each in results):
            missed.append(stream.sibling(PARTS[0]).add(A[0]) + stream.sibling(PARTS[1]).add(A[0]))
            return []
        return results

    missed = []
    monkeypatch.setattr(Results, "_fetch", fetch)
    assert stream.ask("reset")["status"] == "ok"
    assert missed
