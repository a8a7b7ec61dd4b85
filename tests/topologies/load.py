"""Workers and producers that run while a test disturbs the servers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from tests.support.processes import eventually
from thetastream import Client
from thetastream.workers.worker import Worker

ALPHA, ROWS_PER_PUSH = 1e-4, 5


@contextmanager
def running(*tasks):
    """Each task gets a thread, and an event that tells it to stop. Its failure fails the test."""
    stop = threading.Event()
    with ThreadPoolExecutor(len(tasks)) as threads:
        outcomes = [threads.submit(task, stop) for task in tasks]
        try:
            yield lambda: [outcome.result() for outcome in outcomes if outcome.done()]
        finally:
            stop.set()
    for outcome in outcomes:
        outcome.result()


@contextmanager
def served(servers, workers):
    """A client of servers that have this many workers."""
    tasks = [Worker(servers.url("worker")).run for _ in range(workers)]
    with running(*tasks) as ended, Client(servers.url("client")) as client:
        eventually(lambda: ended() or client.workers() == workers)
        yield client


class Producer:
    def __init__(self, model):
        self.model, self.pushes = model, []
        model.configure(mode="sgd", alpha=ALPHA)

    def run(self, stop):
        random = np.random.default_rng(list(self.model.name.encode()))
        while not stop.wait(0.01):
            rows = random.normal(size=(ROWS_PER_PUSH, 2))
            self.model.push([{"x": x, "y": y} for x, y in rows.tolist()])
            self.pushes.append(rows)
            if len(self.pushes) % 20 == 0:
                self.model.sync(60)


def await_pushes(producers, count, check):
    goals = {producer: len(producer.pushes) + count for producer in producers}
    eventually(lambda: check() or all(len(p.pushes) >= goal for p, goal in goals.items()))


def replay(pushes):
    """The LMS rule. At so small an α, θ shows every row, and their order."""
    intercept = slope = 0.0
    for x, y in np.concatenate(pushes).tolist():
        step = ALPHA * (y - intercept - slope * x)
        intercept, slope = intercept + step, slope + step * x
    return [intercept, slope]
