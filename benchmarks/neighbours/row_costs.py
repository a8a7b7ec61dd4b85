"""What one more row costs: in bytes sent to Redis, and in the worker's CPU time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed
from benchmarks.neighbours.rig import Process, Rig
from benchmarks.neighbours.rows import check_learned, levels, numbers

Rows = Callable[[], pl.DataFrame]
_MORE = 40  # the last rows, which are sent singly


def bytes_sent(rig: Rig, make_rows: Rows, **options: Any) -> list[Figure]:
    worker, rows = rig.worker(), make_rows()
    model = rig.learned("m", rows[:-_MORE], **options)
    own_traffic, url = rig.proxy()
    raw = rig.connect(url)
    feed = Feed(raw, "m")

    def workers_bytes() -> int:
        worker.cpu_once_quiet()
        return raw.info("stats")["total_net_input_bytes"] - own_traffic.bytes

    before = workers_bytes()
    for row in rows[-_MORE:].to_dicts():
        feed.send(row)
    sent = workers_bytes() - before
    check_learned(model, rows)
    return [Figure(sent / _MORE)]


def cpu(rig: Rig, make_rows: Rows, **options: Any) -> list[Figure]:
    return [Figure(_cpu_per_row(rig, rig.worker(), "m", make_rows(), _MORE, **options))]


def cpu_beside_idle(rig: Rig, counts: tuple[int, int] = (150, 1500)) -> list[Figure]:
    worker, rows, times = rig.worker(), numbers(1700), []
    for count in counts:
        idle = [rig.client.model(f"idle{number}") for number in range(count)]
        for model in idle:
            if not model.exists():
                model.push(rows[:5])
        assert all(model.sync().rows == 5 for model in idle)
        times.append(_cpu_per_row(rig, worker, f"beside{count}", rows, 500))
    return [*map(Figure, times), Figure(times[1] / times[0])]


def _cpu_per_row(
    rig: Rig, worker: Process, name: str, rows: pl.DataFrame, more: int, **options: Any
) -> float:
    model, feed = rig.learned(name, rows[:-more], **options), Feed(rig.raw, name)
    before = worker.cpu_once_quiet()
    for row in rows[-more:].to_dicts():
        feed.send(row)
    spent = worker.cpu_once_quiet() - before
    check_learned(model, rows)
    return spent / more


def _bytes(name: str, what: str, most: float, rows: Rows, **options: Any) -> Case:
    goal = Goal(f"Bytes sent to Redis for one more row, at {what}", most, "kB")
    return Case(f"bytes-{name}", partial(bytes_sent, make_rows=rows, **options), [goal])


def _cpu(name: str, what: str, most: float, rows: Rows, **options: Any) -> Case:
    goal = Goal(f"CPU for one more row, with {what}", most, "ms")
    return Case(f"cpu-{name}", partial(cpu, make_rows=rows, **options), [goal])


_PAIR = ("shop", "till")
CASES = [
    _bytes("small", "3 features", 13, partial(numbers, 1200 + _MORE)),
    *(
        _bytes(
            f"700-{mode}",
            f"700 features in `{mode}`",
            200,
            partial(numbers, 1200 + _MORE, 700),
            mode=mode,
        )
        for mode in ("batch", "sgd")
    ),
    _bytes(
        "levels",
        "2,000 levels",
        570,  # in proportion to 200 kB at 700
        partial(levels, 4000 + _MORE, 2000),
        categorical=["shop"],
    ),
    *(
        _cpu(
            f"collinear-{mode}",
            f"2,000 collinear levels in `{mode}`",
            110,
            partial(levels, 4000 + _MORE, 1000, _PAIR),
            mode=mode,
            categorical=_PAIR,
        )
        for mode in ("sgd", "batch")
    ),
    _cpu(
        "huber",
        "`huber` in `batch`, on 100,000 rows × 10",
        15,
        partial(numbers, 100_000 + _MORE, 10),
        mode="batch",
        loss="huber",
    ),
    _cpu("l1", "`l1` at 500 features in `batch`", 10, partial(numbers, 2000 + _MORE, 500), l1=0.01),
    Case(
        "cpu-idle",
        cpu_beside_idle,
        [
            Goal("CPU for one row beside 150 idle models", 1, "ms"),
            Goal("CPU for one row beside 1,500 idle models", 1, "ms"),
            Goal("The second over the first", 1.25, "x", "flat: at most {}"),
        ],
    ),
]
