"""Rows through Redis to a committed θ, with a real worker process."""

import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import redis
from threadpoolctl import threadpool_limits

from benchmarks.harness import Comparison, best_time, check, linear_data, worker
from benchmarks.peer_loops import river_loop, sklearn_loop
from thetastream import Client
from thetastream.store.keys import Keys
from thetastream.workers.worker import Worker

MODES = ("batch", "sgd", "minibatch")
_LEVELS = ("north", "south", "east", "west", "centre")


@dataclass
class Backlog:
    """One-row entries that wait in Redis, the same for each model."""

    url: str
    form: str = "fields"
    rows: int = 200_000
    features: int = 10
    bad_share: float = 0.0
    text: bool = False
    models: int = 1

    def compare(
        self, label: str, target: float, modes: tuple[str, ...] = ("batch",)
    ) -> Iterator[Comparison]:
        X, y, good = self.fill()
        with threadpool_limits(1):  # as in the worker's own process
            peer_name, peer = self.fastest_peer(int(good.sum()))
            for mode in modes:
                ours = min(self._drain(mode) for _ in range(3))
                model = Client(self.url).model("m0").current()
                assert model.rows == good.sum()
                check(
                    model.theta["y"][: 1 + self.features],
                    X[good],
                    y[good],
                    1e-9 if mode == "batch" and not self.text else 0.2,
                )
                work = f"Backlog, {label}" + (f", `{mode}`" if len(modes) > 1 else "")
                yield Comparison(work, ours, peer_name, peer, target, self.rows * self.models)

    def fastest_peer(self, expected: int) -> tuple[str, float]:
        numbers = [*(f"x{j + 1}" for j in range(self.features)), "y"]
        times = {}
        for name, loop in (("River loop", river_loop), ("scikit-learn loop", sklearn_loop)):
            one = partial(loop, self.url, "rows", numbers, _LEVELS if self.text else ())
            times[name], learned = best_time(lambda one=one: [one() for _ in range(self.models)], 2)
            assert set(learned) == {expected}
        return min(times.items(), key=lambda timed: timed[1])

    def fill(self) -> tuple[Any, Any, Any]:
        X, y = linear_data(self.rows, self.features)
        random, names = np.random.default_rng(1), [f"x{j + 1}" for j in range(self.features)]
        good = random.random(self.rows) >= self.bad_share
        raw = redis.Redis.from_url(self.url)
        raw.flushall()
        pipeline = raw.pipeline(transaction=False)
        for i in range(self.rows):
            row: dict[Any, Any] = dict(zip(names, X[i].tolist(), strict=True)) | {"y": float(y[i])}
            if self.text:
                row["region"] = _LEVELS[i * 7 % 5]
            if not good[i]:
                row[random.choice(names)] = "oops"
            pipeline.xadd("rows", {"_json": json.dumps(row)} if self.form == "JSON" else row)
            if len(pipeline) * self.features > 100_000:
                pipeline.execute()
        pipeline.execute()
        return X, y, good

    def _drain(self, mode: str) -> float:
        raw, every = redis.Redis.from_url(self.url), [Keys(f"m{n}") for n in range(self.models)]
        for keys in every:
            raw.delete(*keys.all)
            raw.xadd(keys.input, {"_command": "configure", "mode": mode})
        Worker(self.url).drain()
        for keys in every:
            raw.copy("rows", keys.input, replace=True)
        return best_time(Worker(self.url).drain, repeats=1)[0]


def push(url: str, rows: int = 2_000_000, features: int = 10) -> Comparison:
    """The peer's rate is that of its loop over a backlog: sending its rows is not counted."""
    backlog = Backlog(url, rows=min(rows, 1_000_000 // features), features=features)
    backlog.fill()
    peer_name, peer = backlog.fastest_peer(backlog.rows)
    X, y = linear_data(rows, features)
    redis.Redis.from_url(url).flushall()
    times = []
    with worker(url), Client(url) as client:
        for attempt in range(3):
            model = client.model(f"pushed{attempt}")
            model.configure()
            seconds, learned = best_time(lambda model=model: model.push(X, y) and model.sync(), 1)
            check(learned.theta["y"], X, y, 1e-9)
            times.append(seconds)
            model.delete()
    return Comparison(
        "`push` then `sync`", min(times), peer_name, peer * rows / backlog.rows, 40, rows
    )


def latency(url: str) -> Comparison:
    raw, keys = redis.Redis.from_url(url), Keys("latency")
    raw.flushall()
    X, y = linear_data(1500, 10)
    times, position = [], "0-0"
    with worker(url):
        for x, target in zip(X.tolist(), y.tolist(), strict=True):
            row: dict[Any, Any] = {f"x{j}": value for j, value in enumerate(x)} | {"y": target}
            started = time.perf_counter()
            raw.xadd(keys.input, row)
            reply: Any = raw.xread({keys.results: position}, block=4000)
            times.append(time.perf_counter() - started)
            position = reply[0][1][-1][0]
            time.sleep(0.002)
        check(Client(url).model("latency").current().theta["y"], X, y, 1e-9)
    return Comparison(
        "`XADD` to its result, median", statistics.median(times), "the limit", 0.003, 1
    )


def train_by_size(url: str) -> Comparison:
    redis.Redis.from_url(url).flushall()
    times = []
    with worker(url), Client(url) as client:
        for rows in (10_000_000, 10_000):
            model, (X, y) = client.model(f"rows{rows}"), linear_data(rows, 10)
            model.configure(keep=0)
            model.push(X, y)
            model.sync()
            seconds, run = best_time(model.train, 30)
            assert (run.status, run.rows_used) == ("converged", rows)
            times.append(seconds)
    return Comparison("`train` by batch, 10M rows", times[0], "10k rows", times[1], 1 / 1.5)
