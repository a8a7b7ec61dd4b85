"""Workers come, go and stall, and the models carry on."""

import json
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from tests.faults.proxy import COMMIT
from tests.faults.site import kill
from tests.support.answers import A_THETA, A
from tests.support.processes import eventually
from thetastream.serving.predictor import Predictor
from thetastream.workers.membership import share_of


@pytest.mark.parametrize(("workers", "models"), [(1, 5), (3, 2), (3, 10), (7, 1000)])
def test_workers_agree_on_an_even_split(workers, models):
    everyone = frozenset(f"w{number}" for number in range(workers))
    names = frozenset(f"m{number}" for number in range(models))
    shares = [share_of(worker, everyone - {worker}, names) for worker in everyone]
    assert sorted(name for share in shares for name in share) == sorted(names)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.thorough
def test_models_follow_the_workers_as_they_join_leave_and_die(site):
    streams = [site.stream(f"m{number}") for number in range(12)]

    def learn(row, shares):
        for stream in streams:
            stream.add(row)
        eventually(lambda: list(Counter(site.owner(s.name) for s in streams).values()) == shares)
        return [stream.model.sync() for stream in streams]

    first = site.start_worker()
    learn(A[0], [12])
    second, _ = site.start_worker(), site.start_worker()
    learn(A[1], [4, 4, 4])

    first.terminate()
    assert first.wait() == 0
    assert site.client.workers() == 2  # it has left, so nobody waits for its lease
    learn(A[2], [6, 6])

    kill(second)
    learn(A[3], [12])
    for model in learn(A[4], [12]):
        assert (model.rows, model.theta["y"]) == (5, approx(A_THETA))


@pytest.mark.thorough
def test_a_worker_paused_past_its_lease_commits_nothing(site):
    stream, proxy = site.stream(), site.proxy()
    stream.add(*A[:3])
    trap, sleeper = proxy.hold(COMMIT), site.start_worker(proxy.url)
    assert trap.sprung.wait(60)
    sleeper.send_signal(signal.SIGSTOP)
    stream.add(A[3])
    successor = site.start_worker()
    eventually(lambda: stream.results("update"))

    trap.opened.set()
    assert trap.answered.wait(60)
    sleeper.send_signal(signal.SIGCONT)
    eventually(lambda: site.client.workers() == 2)
    successor.terminate()
    successor.wait()
    stream.add(A[4])
    assert stream.model.sync().theta["y"] == approx(A_THETA)
    assert [(each["version"], each["rows"]) for each in stream.results("update")] == [
        (1, 4),
        (2, 5),
    ]


def test_many_producers_and_workers_make_one_history_that_readers_see_whole(site):
    stream = site.stream()
    site.start_worker()
    site.start_worker()
    eventually(lambda: site.client.workers() == 2)
    model = stream.model
    model.configure(mode="sgd", alpha=0.01)
    model.push({"x": 1, "y": 3})
    model.sync()

    def produce(seed):
        for x, noise in np.random.default_rng(seed).normal(size=(50, 2)):
            model.push({"x": x, "y": 1 + 2 * x + noise})
            model.sync()

    predictions = set()
    with ThreadPoolExecutor(4) as threads:
        producers = [threads.submit(produce, seed) for seed in range(4)]
        while wait(producers, 0.002).not_done:
            current = model.current()
            predictions.add((current.version, Predictor(current).predict({"x": 7}).item()))
        for producer in producers:
            producer.result()

    thetas = {update["version"]: update["theta"]["y"] for update in stream.results("update")}
    assert len(predictions) > 1
    for version, prediction in predictions:
        assert prediction == approx(np.dot(thetas[version], [1, 7]), rel=1e-12)

    intercept = slope = 0.0
    for row in rows_in(stream):
        error = intercept + slope * row["x"] - row["y"]
        intercept, slope = intercept - 0.01 * error, slope - 0.01 * error * row["x"]
    final = model.sync()
    assert (final.rows, final.theta["y"]) == (201, approx([intercept, slope], rel=1e-12))


def rows_in(stream):
    for _, fields in stream.raw.xrange(stream.key("input")):
        if b"_json" in fields:
            yield from json.loads(fields[b"_json"])
