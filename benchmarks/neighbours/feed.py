"""Entries sent by plain XADD, one at a time, each timed until its result.

As a program, it sends model NAME a row every 20 ms until its input ends, and then prints how many
and the worst wait: python -m benchmarks.neighbours.feed URL NAME ROW
"""

import json
import select
import sys
import time
from typing import Any

import redis


def key(model: str, part: str) -> str:
    return f"theta:{{{model}}}:{part}"


class Feed:
    def __init__(self, raw: redis.Redis, model: str) -> None:
        self._raw, self._input, self._results = raw, key(model, "input"), key(model, "results")
        latest = raw.xrevrange(self._results, count=1)
        self._after = latest[0][0] if latest else "0"

    def send(self, entry: dict[str, Any]) -> float:
        """The seconds from XADD until a result covers the entry."""
        started = time.perf_counter()
        sent, read = self._raw.xadd(self._input, entry).decode(), None
        while read != sent:
            ((_, results),) = self._raw.xread({self._results: self._after}, block=0)
            self._after, fields = results[-1]
            read = json.loads(fields[b"json"])["last_id"]
        return time.perf_counter() - started


if __name__ == "__main__":
    url, name, row = sys.argv[1:]
    feed, waits = Feed(redis.Redis.from_url(url, protocol=2, socket_timeout=None), name), []
    print("ready", flush=True)
    while not select.select([sys.stdin], [], [], 0.02)[0]:
        waits.append(feed.send(json.loads(row)))
    print(len(waits), max(waits))
