"""How far one command or one input raises a process's peak memory."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.request import urlopen

import polars as pl

from benchmarks import terms
from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed
from benchmarks.neighbours.rig import Process, Rig
from benchmarks.neighbours.rows import block, check_learned, json_under, levels, numbers

_PUSHES = 10  # of the same rows, so that this process need not hold them all


def typo(rig: Rig, count: int) -> list[Figure]:
    rows, model = numbers(count // _PUSHES), rig.client.model("m")

    def configure() -> None:
        reply = model.command("configure", {"features": ["x1", "x2", "x33"]})
        assert reply.status == "invalid"
        assert "x33" in reply.message

    extra = _worker_after_buffering(rig, rows).extra_peak_bytes(configure)
    check_learned(model, rows, count)
    return [Figure(extra)]


def train(rig: Rig, count: int) -> list[Figure]:
    rows, model = levels(count // _PUSHES, 400), rig.client.model("m")

    def run() -> None:
        reply = model.train(method="sgd", epochs=2)
        assert (reply.applied, reply.iterations, reply.rows_used) == (True, 2, count)

    worker = _worker_after_buffering(rig, rows, mode="manual", categorical=["shop"])
    extra = worker.extra_peak_bytes(run)
    check_learned(model, rows, count)
    return [Figure(extra)]


def series(rig: Rig, count: int) -> list[Figure]:
    rows, worker = terms.series(count), rig.worker()
    rig.learned("warm-up", rows.head(1200), **terms.AUTO_IN_TIME)
    extra = worker.extra_peak_bytes(lambda: rig.learned("m", rows, **terms.AUTO_IN_TIME))
    assert rig.client.model("m").current().rows == count
    return [Figure(extra)]


def refused_entry(rig: Rig, size: int = 16_000_000) -> list[Figure]:
    worker, rows = rig.worker(), numbers(1200, 1)
    model = rig.learned("m", rows)
    entry = block(numbers(size // 16, 1).with_columns(y=float("nan")))
    extra = worker.extra_peak_bytes(lambda: Feed(rig.raw, "m").send(entry))
    check_learned(model, rows)
    assert model.current().rejected == size // 16
    return [_multiple(extra, size)]


def json_entry(rig: Rig, size: int = 64 * 2**20) -> list[Figure]:
    worker, (text, rows) = rig.worker(), json_under(size)
    rig.learned("warm-up", rows.head(1200))
    extra = worker.extra_peak_bytes(lambda: Feed(rig.raw, "m").send({"_json": text}))
    check_learned(rig.client.model("m"), rows)
    return [_multiple(extra, len(text))]


def http_body(rig: Rig, size: int = 32 * 2**20) -> list[Figure]:
    rig.worker()
    (web, host), (text, rows) = rig.web(), json_under(size)

    def post(model: str, array: bytes) -> None:
        urlopen(f"http://{host}/models/{model}/rows", b'{"rows":%b}' % array).close()

    post("warm-up", rows.head(10).write_json().encode())
    extra = web.extra_peak_bytes(lambda: post("m", text))
    check_learned(rig.client.model("m"), rows)
    return [_multiple(extra, len(text))]


def _worker_after_buffering(rig: Rig, rows: pl.DataFrame, **options: Any) -> Process:
    """A new one, since the first could reuse, unseen, the memory in which it learned the rows."""
    first = rig.worker()
    model = rig.learned("m", rows, keep=2**40, **options)
    for _ in range(_PUSHES - 1):
        model.push(rows)
    model.sync()
    first.stop()
    second = rig.worker()
    model.configure()  # so that it has loaded the model
    return second


def _multiple(extra: int, size: int) -> Figure:
    return Figure(extra / size, f"{extra / 1e6:,.0f} MB")


def _command(name: str, measure: Callable[[Rig, int], list[Figure]], what: str, count: int) -> Case:
    goal = Goal(f"Extra memory for {what}, on {count:,} rows", 200, "MB")
    return Case(f"memory-{name}", partial(measure, count=count), [goal], seconds=300)


def _input(name: str, measure: Callable[[Rig], list[Figure]], what: str) -> Case:
    goal = Goal(f"Extra memory for {what}", 5, "x", "a small multiple: at most {}")
    return Case(f"memory-{name}", measure, [goal])


_TYPO, _TRAIN = "a typo in `configure features`", "`train method=sgd` with a 400-level column"
_SERIES = "learning a series with `terms=auto`"
CASES = [
    _command("typo-1x", typo, _TYPO, 2_000_000),
    _command("typo-10x", typo, _TYPO, 20_000_000),
    _command("train-1x", train, _TRAIN, 500_000),
    _command("train-10x", train, _TRAIN, 5_000_000),
    _command("series-1x", series, _SERIES, 100_000),
    _command("series-10x", series, _SERIES, 1_000_000),
    _input("refused", refused_entry, "a 16 MB entry of refused rows"),
    _input("json", json_entry, "a 64 MiB JSON entry"),
    _input("http", http_body, "a 32 MiB HTTP body, in `serve`"),
]
