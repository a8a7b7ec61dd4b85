"""What the results stream keeps."""

import time

from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.feed import Feed, key
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import check_learned, numbers
from tests.support.answers import ENDLESS


def size_once_quiet(rig: Rig, updates: int = 1500, quiet_seconds: float = 15) -> list[Figure]:
    rig.worker()
    rows, feed = numbers(updates), Feed(rig.raw, "m")
    for row in rows.to_dicts():
        feed.send(row)
    time.sleep(quiet_seconds)
    size = rig.raw.memory_usage(key("m", "results"), samples=0)
    check_learned(rig.client.model("m"), rows)
    return [Figure(1000 * size, f"{rig.raw.xlen(key('m', 'results')):,} results each")]


def pushed_out_by_progress(rig: Rig, seconds: float = 120) -> list[Figure]:
    rig.worker()
    rows, results = numbers(100), key("m", "results")
    model, feed = rig.learned("m", rows), Feed(rig.raw, "m")
    for row in rows[:5].to_dicts():
        feed.send(row)
    earlier = dict(rig.raw.xrange(results))
    assert {fields[b"kind"] for fields in earlier.values()} >= {b"reply", b"update"}

    model.submit("train", ENDLESS)
    deadline, progress = time.monotonic() + seconds, 0
    for result in model.watch():
        assert result.kind == "progress", f"the run ended as {result.status}"
        progress += 1
        if time.monotonic() > deadline:
            break
    # By content, since a result that is kept might be written again under another id.
    kept = [fields for _, fields in rig.raw.xrange(results)]
    gone = sum(fields not in kept for fields in earlier.values())
    return [Figure(gone, f"of {len(earlier)}, after {progress:,} progress results")]


CASES = [
    Case(
        "results-size",
        size_once_quiet,
        [Goal("Results of 1,000 small models: one after 1,500 updates, times 1,000", 150, "MB")],
    ),
    Case(
        "results-progress",
        pushed_out_by_progress,
        [Goal("Earlier replies and updates pushed out by a run of 120 s", 0)],
        seconds=150,
    ),
]
