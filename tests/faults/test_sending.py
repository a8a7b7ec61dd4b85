"""The client sends again when in doubt, and holds back when the worker is far behind."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from pytest import approx  # noqa: PT013

from tests.faults.proxy import COMMIT, PUSH
from tests.faults.site import kill
from tests.support.answers import A_THETA, A
from tests.support.processes import eventually
from thetastream import Client
from thetastream.client import sending, waiting
from thetastream.errors import NoWorkerError, StoreError


@pytest.fixture
def proxy(served):
    return served.proxy()


@pytest.fixture
def model(proxy):
    with Client(proxy.url) as client:
        yield client.model("m")


def test_a_push_whose_reply_is_lost_counts_once(served, proxy, model):
    model.push(A[:3])
    proxy.lose_reply(PUSH)
    model.push(A[3:])
    assert served.raw.xlen("theta:{m}:input") == 3
    assert (model.sync().rows, model.current().theta["y"]) == (5, approx(A_THETA))


def test_a_push_that_arrives_after_later_ones_counts_once(served, proxy, model):
    trap = proxy.delay(PUSH)
    model.push(A[:3])
    model.push(A[3:])
    trap.opened.set()
    assert trap.answered.wait(60)
    assert served.raw.xlen("theta:{m}:input") == 3
    assert (model.sync().rows, model.current().theta["y"]) == (5, approx(A_THETA))


def test_a_command_whose_reply_is_lost_runs_once(proxy, model):
    model.configure(mode="manual")
    model.push(A)
    trap = proxy.lose_reply(b"_command")
    run = model.train(alpha=0.01, iterations=1, initial="current")
    assert trap.answered.is_set()
    assert run.iterations == 1
    assert model.sync().theta["y"] == approx([0.07, 0.252])


def test_a_push_waits_out_a_restart(served, model):
    model.push(A[:3])
    kill(served.server)
    with ThreadPoolExecutor(1) as thread:
        pushing = thread.submit(model.push, A[3:])
        served.start_server()
        assert pushing.result() == 2
    assert model.sync().theta["y"] == approx(A_THETA)


@pytest.fixture
def impatient(monkeypatch):
    """Far behind is 20 entries, looked at after every 10."""
    monkeypatch.setattr(sending, "_CHECK_EVERY_ENTRIES", 10)
    monkeypatch.setattr(sending, "_FAR_BEHIND_ENTRIES", 20)


@pytest.mark.usefixtures("impatient")
def test_pushes_wait_while_the_worker_is_far_behind(served, model):
    trap = served.workers_proxy.hold(COMMIT)
    with ThreadPoolExecutor(1) as thread:
        pushing = thread.submit(lambda: sum(model.push(row) for row in A * 20))
        eventually(lambda: model.backlog() >= 30)
        wait([pushing], 0.5)
        backlog = model.backlog()
        trap.opened.set()
        assert (backlog, pushing.result()) == (30, 100)
    assert model.sync().rows == 100


@pytest.mark.usefixtures("impatient")
def test_pushes_do_not_wait_for_a_worker_that_is_not_there(site, monkeypatch):
    monkeypatch.setattr(waiting, "_WORKER_GRACE_SECONDS", 0.1)
    with pytest.raises(NoWorkerError):
        site.client.model("m").push_tables([row] for row in A * 20)
    assert site.client.model("m").backlog() == 30


def test_a_wait_ends_when_its_command_is_removed_unread(served, model):
    model.push(A[:3])
    model.sync()
    trap = served.workers_proxy.hold(COMMIT)
    model.push(A[3:])
    assert trap.sprung.wait(60)
    with ThreadPoolExecutor(1) as thread:
        training = thread.submit(model.train, timeout=20)
        eventually(lambda: model.backlog() == 2)
        served.raw.xtrim("theta:{m}:input", maxlen=0, approximate=False)
        trap.opened.set()
        with pytest.raises(StoreError, match="no longer in its stream"):
            training.result()
