"""A backlog of one-row entries, validated, learned and committed."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
import redis
from threadpoolctl import threadpool_limits

from benchmarks.harness import Comparison, best_time, least_squares, linear_data, server
from benchmarks.peer_loops import river_loop, sklearn_loop
from thetastream import Client
from thetastream.store.keys import Keys
from thetastream.workers.worker import Worker

KEYS = Keys("backlog")


def compare(
    url: str, form: str, modes: list[str], rows: int, features: int, target: float
) -> Iterator[Comparison]:
    X, y = linear_data(rows, features)
    names = [*(f"x{j + 1}" for j in range(features)), "y"]
    raw = redis.Redis.from_url(url)
    raw.flushall()
    pipeline = raw.pipeline(transaction=False)
    for values in np.column_stack([X, y]).tolist():
        row = dict(zip(names, values, strict=True))
        pipeline.xadd("rows", {"_json": json.dumps(row)} if form == "JSON" else row)
    pipeline.execute()

    peers = {}
    for name, loop in (("River", river_loop), ("scikit-learn", sklearn_loop)):
        peers[name], learned = best_time(partial(loop, url, "rows", names), repeats=2)
        assert learned == rows
    fastest = min(peers, key=peers.__getitem__)

    for mode in modes:
        seconds = min(_drain(url, mode) for _ in range(3))
        snapshot = Client(url).model("backlog").current()
        assert snapshot.rows == rows
        tolerance = 1e-9 if mode == "batch" else 0.2
        assert np.abs(snapshot.theta["y"] - least_squares(X, y)).max() < tolerance
        work = f"backlog, {form}, `{mode}`"
        yield Comparison(work, seconds, f"{fastest} loop", peers[fastest], target, rows)


def _drain(url: str, mode: str) -> float:
    raw = redis.Redis.from_url(url)
    raw.delete(*KEYS.all)
    raw.xadd(KEYS.input, {"_command": "configure", "mode": mode})
    Worker(url).drain()
    raw.copy("rows", KEYS.input, replace=True)
    return best_time(Worker(url).drain, repeats=1)[0]


def run() -> Iterator[Comparison]:
    with server() as url, threadpool_limits(1):  # as in the worker's own process
        for form in ("fields", "JSON"):
            yield from compare(url, form, ["batch", "sgd", "minibatch"], 200_000, 10, target=3)
