"""The server restarts, fills up or is unfit, and the network drops what it carries."""

import mmap
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.faults.proxy import COMMIT
from tests.faults.site import kill
from tests.support.answers import A_THETA, A
from tests.support.processes import THETASTREAM, eventually, run
from thetastream.errors import StoreError

MIB = 2**20


def noise(rows):
    numbers = np.random.default_rng(0).normal(size=(rows, 4))
    return numbers[:, :3], numbers[:, 3]


@pytest.mark.parametrize(("empty", "rows", "theta"), [(False, 5, A_THETA), (True, 2, [1, 2])])
def test_the_worker_outlives_a_restart(served, empty, rows, theta):
    stream = served.stream()
    stream.add(*A[:3])
    stream.model.sync()
    kill(served.server)
    served.start_server(empty=empty)
    stream.add(*A[3:])
    model = stream.model.sync()
    assert (model.rows, model.lost, model.theta["y"]) == (rows, 0, approx(theta))


def test_a_worker_that_starts_while_the_server_is_loading_waits_for_it(site):
    stream = site.stream()
    stream.add(*A)
    site.raw.mset({f"ballast{number}": os.urandom(1024) for number in range(3000)})
    site.raw.bgrewriteaof()
    eventually(lambda: not site.raw.info()["aof_rewrite_in_progress"])
    kill(site.server)
    slowly = "--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024
    site.start_server(*slowly, wait=False)
    worker = site.start_worker()
    eventually(lambda: "loading" in site.workers_log())
    site.raw.config_set("key-load-delay", 0)
    eventually(site.client.workers)
    assert stream.model.sync().theta["y"] == approx(A_THETA)
    assert worker.poll() is None


def test_the_worker_backs_off_while_the_server_is_down(served):
    stream, proxy = served.stream(), served.workers_proxy
    stream.add(*A[:3])
    stream.model.sync()
    before, started = proxy.connections, time.monotonic()
    kill(served.server)
    time.sleep(1.5)
    attempts_a_second = (proxy.connections - before) / (time.monotonic() - started)
    served.start_server()
    stream.add(*A[3:])
    assert stream.model.sync().theta["y"] == approx(A_THETA)
    assert 0 < attempts_a_second < 20


def test_dropped_connections_and_a_flushed_script_cache_cost_nothing(served):
    stream = served.stream()
    for row in A:
        stream.add(row)
        served.workers_proxy.cut()
        served.raw.script_flush()
        model = stream.model.sync()
    assert (model.version, model.theta["y"]) == (5, approx(A_THETA))


def test_a_commit_whose_reply_is_lost_counts_once(served):
    stream, trap = served.stream(), served.workers_proxy.lose_reply(COMMIT)
    stream.model.push(A[:3])
    assert trap.answered.wait(60)
    stream.model.push(A[3:])
    assert stream.model.sync().theta["y"] == approx(A_THETA)
    assert [update["rows"] for update in stream.results("update")] == [3, 5]


def test_a_commit_that_arrives_late_does_nothing(served):
    stream, trap = served.stream(), served.workers_proxy.delay(COMMIT)
    stream.model.push(A[:3])
    stream.model.sync()
    stream.model.push(A[3:])
    stream.model.sync()
    trap.opened.set()
    assert trap.answered.wait(60)
    assert [update["rows"] for update in stream.results("update")] == [3, 5]


def test_a_full_server_refuses_rows_and_still_drains(site):
    model, (X, y), sent = site.client.model("m"), noise(5000), 0
    for _ in range(30):
        sent += model.push(X, y)
    site.raw.config_set("maxmemory", site.raw.info()["used_memory"] - MIB)
    with pytest.raises(StoreError, match="is full: raise its maxmemory"):
        model.push(X, y)

    site.start_worker()
    eventually(site.client.workers)
    assert model.sync().rows == sent
    model.configure(keep=MIB // 4)
    sent += model.push(X, y)
    assert model.sync().rows == sent


def test_a_full_server_still_says_why_a_model_is_held_up(served):
    stream = served.stream()
    stream.add(*A[:3])
    stream.model.sync()
    with served.raw.pipeline() as at_once:
        at_once.set(stream.key("rejected"), "mine").xadd(stream.key("input"), A[3])
        at_once.config_set("maxmemory", 1).execute()
    with pytest.raises(StoreError, match="holds a string"):
        stream.model.sync(timeout=30)
    served.raw.delete(stream.key("rejected"))
    eventually(lambda: stream.model.current().rows == 4)


def test_a_server_that_may_evict_is_refused(site):
    site.raw.config_set("maxmemory-policy", "allkeys-lru")
    worker = run(*THETASTREAM, "worker", "--redis", site.url, timeout=60)
    assert worker.returncode == 1
    assert "allkeys-lru; set it to noeviction" in " ".join(worker.stderr.split())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the worker's size from /proc")
@pytest.mark.thorough
def test_memory_stays_bounded_on_an_endless_stream(served):
    model, (X, y) = served.client.model("m"), noise(30_000)
    model.configure(keep=2 * MIB)

    def sizes_after(pushes):
        for _ in range(pushes):
            model.push(X, y)
            model.sync()
        pages = Path(f"/proc/{served.worker.pid}/statm").read_text().split()[1]
        return np.array([served.raw.info()["used_memory"], int(pages) * mmap.PAGESIZE])

    early = sizes_after(20)
    growth = sizes_after(100) - early  # 92 MiB of rows
    assert model.current().rows == 120 * len(y)
    assert (growth < [8 * MIB, 24 * MIB]).all()
