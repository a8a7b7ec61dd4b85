"""What finding models costs Redis, and how soon a new one is found."""

import time
from functools import partial
from urllib.request import urlopen

from benchmarks.harness import best_time
from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import numbers

_NEW_MODELS = 5  # each is made just as the last is found, which is the worst time for a poll


def large_database(rig: Rig, keys: int = 1_000_000, seconds: float = 10) -> list[Figure]:
    for start in range(0, keys, 10_000):
        rig.raw.mset({f"other:{number}": 1 for number in range(start, start + 10_000)})
    rig.worker()
    rows = numbers(5)
    rig.learned("idle", rows)
    time.sleep(5)

    def redis_cpu() -> float:
        info = rig.raw.info("cpu")
        return info["used_cpu_sys"] + info["used_cpu_user"]

    def make(name: str) -> None:
        rig.client.model(name).push(rows)
        assert rig.client.model(name).sync().rows == len(rows)

    before = redis_cpu()
    time.sleep(seconds)
    share = (redis_cpu() - before) / seconds
    waits = [best_time(partial(make, f"m{number}"), 1)[0] for number in range(_NEW_MODELS)]
    return [Figure(share), Figure(max(waits), f"worst of {_NEW_MODELS}")]


def bare_xadd(rig: Rig) -> list[Figure]:
    rig.worker()
    names = [f"m{number}" for number in range(_NEW_MODELS)]
    waits = [Feed(rig.raw, name).send({"x": 1, "y": 2}) for name in names]
    assert all(rig.client.model(name).current().rows == 1 for name in names)
    return [Figure(max(waits), f"worst of {_NEW_MODELS}")]


def listings(rig: Rig) -> list[Figure]:
    worker = rig.worker()
    rig.learned("listed", numbers(5))
    worker.stop()  # its own scans would be counted
    _, host = rig.web()

    def scans_for(route: str) -> int:
        rig.raw.config_resetstat()
        with urlopen(f"http://{host}/{route}") as response:
            assert b'"listed"' in response.read()
        return rig.raw.info("commandstats").get("cmdstat_scan", {"calls": 0})["calls"]

    return [Figure(scans_for("metrics")), Figure(scans_for("models"))]


CASES = [
    Case(
        "scan-large",
        large_database,
        [
            Goal("Redis's CPU under an idle worker, with 1M other keys", 1, "%"),
            Goal("First result of a model made there by `push`", 0.5, "s", "at once: at most {}"),
        ],
    ),
    Case(
        "scan-xadd",
        bare_xadd,
        [Goal("First result of a model made by a bare `XADD`, on a small database", 2, "s")],
    ),
    Case(
        "scan-routes",
        listings,
        [Goal("`SCAN` calls for `/metrics`", 0), Goal("`SCAN` calls for `/models`", 0)],
    ),
]
