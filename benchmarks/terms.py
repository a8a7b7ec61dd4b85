"""`terms=auto`, on a generated table and a generated series."""

import statistics
import time
from collections.abc import Iterator

import numpy as np
import polars as pl
import redis
from threadpoolctl import threadpool_limits

from benchmarks.harness import Comparison, best_time, worker
from thetastream import Client, fit
from thetastream.store.keys import Keys
from thetastream.workers.worker import Worker

AUTO_IN_TIME = {"terms": "auto", "time": "t"}

_PEER_ROWS = 200  # the last, whose lags the model still has
_NOISE = 1.0


def table(rows: int) -> pl.DataFrame:
    """Friedman's first function of ten columns, and a text column that changes one slope."""
    random = np.random.default_rng(0)
    X, region = random.random((rows, 10)), random.integers(8, size=rows)
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    y += (5 + region) * X[:, 4] + random.normal(0, _NOISE, rows)
    return pl.DataFrame(X).with_columns(region=pl.Series([f"r{n}" for n in region]), y=y)


def series(rows: int) -> pl.DataFrame:
    """Hourly demand: a shape for workdays and one for weekends, weather, and a memory of itself."""
    random, hours = np.random.default_rng(0), np.arange(rows)
    day, is_weekend = 2 * np.pi * hours / 24, hours // 24 % 7 >= 5
    temp = 15 + 10 * np.sin(day / 365) + 4 * np.sin(day) + random.normal(0, 2, rows)
    wind, price = random.gamma(2, 2, rows), random.normal(50, 10, rows)
    y = np.where(is_weekend, 5 * np.sin(day), 9 * np.sin(day) + 6 * np.sin(2 * day))
    y += (
        (temp - 18) ** 2 / 20 + wind * np.sin(day) / 2 - price / 10 + random.normal(0, _NOISE, rows)
    )
    for i in range(1, rows):
        y[i] += 0.6 * y[i - 1]
    times = (np.datetime64("2001-01-01T00:00") + hours.astype("m8[h]")).astype(str)
    return pl.DataFrame({"t": times, "temp": temp, "wind": wind, "price": price, "y": y})


def fits(rows: int = 20_000) -> Iterator[Comparison]:
    for name, data, options in (
        ("table", table, {"terms": "auto"}),
        ("series", series, AUTO_IN_TIME),
    ):
        frame = data(rows)
        seconds, run = best_time(lambda frame=frame, options=options: fit(frame, **options))
        assert run.statistics["y"].rmse < 1.1 * _NOISE
        work = f"`fit` with `terms=auto`, a {name} of {rows:,} rows"
        yield Comparison(work, seconds, "the limit", 2.0, 1)


def backlog(url: str, rows: int = 200_000) -> Comparison:
    """River is handed the features of our last plan, made beforehand, and reads nothing."""
    from benchmarks.peer_loops import river_model  # `make neighbours` has no River

    raw, keys, frame = redis.Redis.from_url(url), Keys("series"), series(rows)
    raw.flushall()
    raw.xadd(keys.input, {"_command": "configure", **AUTO_IN_TIME})
    for piece in frame.iter_slices(10_000):
        with raw.pipeline(transaction=False) as pipeline:
            for row in piece.iter_rows(named=True):
                pipeline.xadd(keys.input, row)
            pipeline.execute()
    raw.copy(keys.input, "rows")

    def drain() -> float:
        raw.delete(*keys.all)
        raw.copy("rows", keys.input)
        return best_time(Worker(url).drain, repeats=1)[0]

    with threadpool_limits(1):  # as in the worker's own process
        ours = min(drain() for _ in range(2))
    predictor, last = Client(url).model("series").predictor(), frame.tail(_PEER_ROWS)
    assert predictor.model.rows == rows
    assert predictor.model.metrics.recent_rmse < 1.1 * _NOISE
    names = predictor.model.features
    features = [dict(zip(names, x, strict=True)) for x in predictor.features_of(last).X.tolist()]

    def learn() -> None:
        model = river_model()
        for x, y in zip(features, last["y"], strict=True):
            model.learn_one(x, y)

    peer = best_time(learn, 20)[0] * rows / _PEER_ROWS
    work = f"Backlog, `terms=auto` with `time` ({len(names)} features)"
    return Comparison(work, ours, "River's `learn_one`", peer, 5, rows)


def latency(url: str, earlier: int = 5000, rows: int = 200) -> Comparison:
    raw, keys, frame = redis.Redis.from_url(url), Keys("series"), series(earlier + rows)
    raw.flushall()
    times = []
    with worker(url), Client(url) as client:
        (model := client.model("series")).configure(**AUTO_IN_TIME)
        model.push(frame.head(earlier))
        model.sync()
        for row in frame.tail(rows).iter_rows(named=True):
            position = raw.xrevrange(keys.results, count=1)[0][0]
            started = time.perf_counter()
            raw.xadd(keys.input, row)
            raw.xread({keys.results: position}, block=4000)
            times.append(time.perf_counter() - started)
        assert model.sync().rows == earlier + rows
    work = "`XADD` to its result, median, `terms=auto` with `time`"
    return Comparison(work, statistics.median(times), "the limit", 0.003, 1)
