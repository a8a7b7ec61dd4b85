"""Whether the web service still answers while many commands wait on one long `train`."""

import math
import time
from contextlib import closing
from http.client import HTTPConnection

from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import numbers
from tests.support.answers import ENDLESS

_PATIENCE_SECONDS = 5


def while_commands_wait(rig: Rig, count: int = 45) -> list[Figure]:
    rig.worker()
    _, host = rig.web()
    rows = numbers(1200)
    busy, other = rig.learned("busy", rows), rig.learned("other", rows)
    body = f'{{"rows": {rows[:1].write_json()}}}'

    def ask(method: str, path: str, body: str | None = None) -> HTTPConnection:
        connection = rig.enter_context(closing(HTTPConnection(host, timeout=_PATIENCE_SECONDS)))
        connection.request(method, path, body)
        return connection

    def timed(method: str, path: str, body: str | None = None) -> Figure:
        started = time.perf_counter()
        try:
            assert ask(method, path, body).getresponse().status == 200
        except TimeoutError:
            return Figure(math.inf, f"no answer in {_PATIENCE_SECONDS} s")
        return Figure(time.perf_counter() - started)

    timed("POST", "/models/warm-up/rows", body)
    busy.submit("train", ENDLESS)
    waiting = [ask("POST", "/models/busy/save") for _ in range(count)]
    time.sleep(2)
    assert busy.backlog() > count / 2, "the commands are not waiting"
    figures = [
        timed("GET", "/readyz"),
        timed("POST", "/models/other/rows", body),
        timed("POST", "/models/busy/cancel"),
    ]
    busy.cancel()  # in case that one got no answer
    assert all(each.getresponse().status == 200 for each in waiting)
    assert other.sync().rows == len(rows) + 1
    return figures


CASES = [
    Case(
        "http-waits",
        while_commands_wait,
        [
            Goal(f"{route}, while 45 HTTP commands wait on one `train`", 1, "s")
            for route in ("`/readyz`", "Another model's `/rows`", "`/cancel`")
        ],
    )
]
