"""Models share a worker and a server, and none is the worse for another."""

import logging
import threading
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.support.answers import A_THETA, ENDLESS, A
from tests.support.processes import eventually
from tests.support.streams import Stream, json_array
from tests.topologies.load import running
from thetastream import Client
from thetastream.core import least_squares
from thetastream.errors import UnreachableError
from thetastream.store import fence, listing
from thetastream.workers import discovery, job, supervisor, turns
from thetastream.workers.worker import Worker

pytestmark = pytest.mark.thorough


def test_a_model_learns_while_its_neighbour_is_deep_in_a_solve(worker, client, monkeypatch):
    entered, may_end, solve = threading.Event(), threading.Event(), least_squares.solve

    def slow_if_wide(factor, mean, d):
        if d > 1:
            entered.set()
            assert may_end.wait(60)
        return solve(factor, mean, d)

    monkeypatch.setattr(least_squares, "solve", slow_if_wide)
    client.model("wide").push(np.eye(3), [1, 2, 3])
    assert entered.wait(60)
    try:
        for row in A:
            client.model("healthy").push(row)
            healthy = client.model("healthy").sync(30)
    finally:
        may_end.set()
    assert (healthy.theta["y"], client.model("wide").sync().rows) == (approx(A_THETA), 3)


def test_old_results_are_thinned_and_a_reply_outlasts_updates(worker, raw, redis_url, monkeypatch):
    stream = Stream(raw, redis_url)
    request = stream.send("configure", mode="sgd")
    for row in A * 20:
        stream.add(row)
        last = stream.model.sync().version
    monkeypatch.setattr(fence, "_NEWS_SECONDS", 0)
    eventually(lambda: raw.xlen(stream.key("results")) == 33)
    assert [each["version"] for each in stream.results("update")] == [*range(last - 31, last + 1)]
    assert stream.results("reply", request)


def test_progress_takes_the_place_of_the_last(worker, raw, redis_url, monkeypatch):
    monkeypatch.setattr(job, "_LOOK_SECONDS", 0)
    stream = Stream(raw, redis_url)
    stream.add(*A)
    stream.model.sync()
    stream.send("train", **ENDLESS)
    eventually(lambda: raw.xinfo_stream(stream.key("results"))["entries-added"] > 1100)
    stream.model.cancel()
    assert stream.results("update")
    assert len(stream.results("progress")) == 1


def test_a_clients_models_are_found_and_listed_with_no_scan(
    redis_url, client, raw, web, monkeypatch, tmp_path
):
    def listed():
        return [each["model"] for each in httpx.get(f"{web}/models").json()]

    monkeypatch.setattr(listing, "scan_models", lambda connection: iter(()))
    raw.config_resetstat()
    client.model("before").push(A)
    assert listed() == ["before"]
    with running(Worker(redis_url).run):
        client.model("before").sync(30)
        client.model("before").backup(tmp_path / "file")
        client.model("restored").restore(tmp_path / "file")
        assert client.model("restored").train(timeout=30).rows == 5
        assert client.model("told").command("configure", {}, timeout=30).status == "ok"
        for _ in range(3):
            client.model("before").delete()
            assert listed() == ["restored", "told"]
            assert client.model("before").command("configure", {}, timeout=30).version == 1
        assert 'model="told"' in httpx.get(f"{web}/metrics").text
    assert "cmdstat_scan" not in raw.info("commandstats")


def test_a_large_database_is_scanned_a_page_at_a_time(client, raw):
    raw.mset(dict.fromkeys(range(20_000), ""))
    raw.xadd("theta:{bare}:input", A[0])
    finder = discovery.Discovery(client.connection, lambda: None)
    raw.config_resetstat()
    for _ in range(42):
        finder.scan_a_little()
    assert 20 <= raw.info("commandstats")["cmdstat_scan"]["calls"] <= 32
    assert finder.models == listing.listed(client.connection) == {"bare"}


def test_a_later_change_to_an_evicting_policy_shows_in_health(worker, client, raw, web, caplog):
    client.model("m").push(A)
    client.model("m").sync()
    raw.config_set("maxmemory-policy", "allkeys-lru")
    try:
        message = eventually(lambda: httpx.get(f"{web}/models").json()[0]["message"])
    finally:
        raw.config_set("maxmemory-policy", "noeviction")
    assert "allkeys-lru; set it to noeviction" in message
    assert caplog.text.count("allkeys-lru") == 1


def test_a_commit_that_keeps_failing_is_logged_and_shows_in_health(
    worker, client, web, monkeypatch, caplog
):
    def commit(self, change):
        raise UnreachableError("the commit timed out")

    monkeypatch.setattr(supervisor, "_PASSING_SECONDS", 0)
    monkeypatch.setattr(fence.Fence, "commit", commit)
    client.model("m").push(A)
    assert "timed out" in eventually(lambda: httpx.get(f"{web}/models").json()[0]["message"])
    assert [each.levelno for each in caplog.records if "timed out" in each.message] == [
        logging.ERROR
    ]
    monkeypatch.undo()
    eventually(lambda: httpx.get(f"{web}/models").json()[0]["health"] == "ok")


def test_many_rejections_get_past_a_limit_on_arguments(site):
    stream = site.stream()
    stream.add(json_array(A + [{"x": "bad", "y": ""}] * 900))
    Worker(site.proxy(most_arguments=3999).url).drain()
    assert (stream.model.current().rows, site.raw.xlen(stream.key("rejected"))) == (5, 900)


def test_a_commit_that_takes_longer_than_the_timeout_gets_through(site):
    X = np.random.default_rng(0).normal(size=(1100, 500))
    site.client.model("m").push(X, X[:, 0])
    slow = site.proxy(bytes_per_second=500_000)
    with Client(f"{slow.url}?socket_timeout=0.6") as client:
        Worker(client.connection).drain()
    assert site.client.model("m").current().rows == 1100
    assert slow.bytes > 1_000_000


def test_a_quick_model_goes_ahead_of_any_number_of_slow_ones(monkeypatch):
    monkeypatch.setattr(turns, "_SLICE_SECONDS", (1000, 1000))
    order, slow = turns.Turns(), [Mock(last_cost=np.inf, is_in_command=False) for _ in range(9)]
    for model in slow:
        order.add(model)
    assert (order.next(), order.next()) == (slow[0], None)
    order.add(quick := Mock(last_cost=0.001))
    assert order.next() is quick
