"""The worst wait of a healthy model's single rows, while a neighbour does something heavy."""

import json
import sys
import time
from collections.abc import Callable
from subprocess import PIPE, Popen

from benchmarks import terms
from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import check_learned, json_under, levels, numbers


def beside_levels(rig: Rig, count: int = 2000) -> list[Figure]:
    rig.worker()
    rows = levels(2 * count, count)
    wait = _worst_wait(rig, lambda: rig.learned("heavy", rows, mode="sgd", categorical=["shop"]))
    check_learned(rig.client.model("heavy"), rows)
    assert len(rig.client.model("heavy").current().features) == count
    return [wait]


def beside_width(rig: Rig, count: int = 3000, features: int = 2500) -> list[Figure]:
    rig.worker()
    rows = numbers(count, features)
    wait = _worst_wait(rig, lambda: rig.learned("heavy", rows))
    check_learned(rig.client.model("heavy"), rows)
    return [wait]


def beside_train(rig: Rig, count: int = 1_000_000, seconds: float = 10) -> list[Figure]:
    rig.worker()
    model = rig.learned("heavy", numbers(count, 10))

    def train() -> None:
        results = model.watch()
        request = model.submit("train", {"method": "sgd", "epochs": 10**9})
        time.sleep(seconds)
        model.cancel()
        reply = next(each for each in results if (each.kind, each.request) == ("reply", request))
        assert reply.status == "cancelled"
        assert reply.iterations

    return [_worst_wait(rig, train)]


def beside_json(rig: Rig, size: int = 64 * 2**20) -> list[Figure]:
    rig.worker()
    text, rows = json_under(size)
    wait = _worst_wait(rig, lambda: Feed(rig.raw, "heavy").send({"_json": text}))
    check_learned(rig.client.model("heavy"), rows)
    return [wait]


def beside_auto(rig: Rig, count: int = 100_000) -> list[Figure]:
    rig.worker()
    rows = terms.series(count)
    wait = _worst_wait(rig, lambda: rig.learned("heavy", rows, **terms.AUTO_IN_TIME))
    assert rig.client.model("heavy").current().rows == count
    return [wait]


def _worst_wait(rig: Rig, work: Callable[[], object]) -> Figure:
    rows = numbers(1200)
    healthy = rig.learned("healthy", rows)
    # In a process of its own, or it would also wait for this one's interpreter lock.
    command = sys.executable, "-m", Feed.__module__, rig.url, "healthy"
    feeder = rig.enter_context(
        Popen([*command, json.dumps(rows.row(0, named=True))], stdin=PIPE, stdout=PIPE)
    )
    rig.callback(feeder.kill)
    feeder.stdout.readline()
    work()
    time.sleep(2)  # for any work that was put off until after the answer
    count, worst = feeder.communicate()[0].split()
    assert healthy.sync().rows == len(rows) + int(count)
    return Figure(float(worst), f"of {int(count):,} rows")


CASES = [
    Case(f"wait-{name}", measure, [Goal(f"A healthy model's worst wait beside {what}", 0.25, "s")])
    for name, measure, what in (
        ("levels", beside_levels, "an `sgd` model taking 2,000 levels"),
        ("wide", beside_width, "3,000 rows × 2,500 features"),
        ("train", beside_train, "10 s of `train method=sgd` on 1M rows"),
        ("json", beside_json, "a 64 MiB JSON entry"),
        ("auto", beside_auto, "`terms=auto` learning 100,000 rows of a series"),
    )
]
