"""Commits that are hard to deliver, or that a large entry may slow down."""

import math
from statistics import median

import polars as pl

from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed, key
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import block, check_learned, numbers


def slow_link(rig: Rig, features: int = 2100) -> list[Figure]:
    """The rows come as one entry, so one commit holds their summary, of 4·d² bytes or more."""
    link, url = rig.proxy(bytes_per_second=10_000_000 / 8)
    rig.worker(url)
    rows = numbers(features + 100, features)
    seconds = Feed(rig.raw, "m").send(block(rows))
    check_learned(rig.client.model("m"), rows)
    return [Figure(seconds, f"{link.bytes / 1e6:.1f} MB sent")]


def many_rejections(rig: Rig, count: int = 800) -> list[Figure]:
    rig.worker(rig.proxy(most_arguments=3999)[1])
    rows = numbers(1200)
    model = rig.learned("m", rows)
    seconds = Feed(rig.raw, "m").send(block(numbers(count).with_columns(y=math.nan)))
    check_learned(model, rows)
    assert model.current().rejected == rig.raw.xlen(key("m", "rejected")) == count
    return [Figure(seconds)]


def large_oldest_entry(rig: Rig, size: int = 30 * 2**20) -> list[Figure]:
    rig.worker()
    rows, singles = numbers(size // 32), 100

    def commit_seconds(name: str, oldest: pl.DataFrame) -> float:
        feed = Feed(rig.raw, name)
        feed.send(block(oldest))
        waits = [feed.send(row) for row in rows[:singles].to_dicts()]
        check_learned(rig.client.model(name), oldest, len(oldest) + singles)
        assert rig.raw.xlen(key(name, "input")) == 1 + singles, "the oldest entry was trimmed"
        return median(waits)

    usual, beside = commit_seconds("small", rows[:1200]), commit_seconds("large", rows)
    return [Figure(beside - usual, f"{beside * 1000:.1f} ms against {usual * 1000:.1f} ms")]


CASES = [
    Case(
        "commit-slow-link",
        slow_link,
        [Goal("A commit of 2,100 features at 10 Mbit/s", math.inf, "s", "it gets through")],
    ),
    Case(
        "commit-rejections",
        many_rejections,
        [Goal("800 rejections past a limit of 3,999 arguments", math.inf, "s", "they get through")],
        seconds=20,
    ),
    Case(
        "commit-oldest",
        large_oldest_entry,
        [Goal("What a 30 MiB oldest entry adds to a commit", 1, "ms", "nothing: at most {}")],
    ),
]
