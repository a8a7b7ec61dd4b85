"""The time that a wide model takes to learn."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, linear_data
from benchmarks.neighbours.case import Case, Figure, Goal
from benchmarks.neighbours.rig import Rig
from benchmarks.neighbours.rows import check_learned, levels, numbers
from thetastream import Client


def beside_lstsq(rig: Rig, workers: int, rows: int = 3000, features: int = 2500) -> list[Figure]:
    X, y = linear_data(rows, features)
    design = np.column_stack([np.ones(rows), X])
    with threadpool_limits(1):  # as a worker has
        peer, (theta, *_) = best_time(lambda: np.linalg.lstsq(design, y), 1)
    for _ in range(workers):
        rig.worker()
    rig.learned("warm-up", numbers(10))
    model, over = rig.client.model("m"), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        lost = thread.submit(_leases_lost, rig.client, workers, over)
        try:
            started = time.perf_counter()
            model.push(X, y)
            learned = model.sync()
            ours = time.perf_counter() - started
        finally:
            over.set()
    assert learned.rows == rows
    assert np.abs(theta - learned.theta["y"]).max() < 1e-6
    return [Figure(ours / peer, f"{ours:.1f} s against {peer:.1f} s"), Figure(lost.result())]


def growth(rig: Rig, counts: tuple[int, ...] = (500, 1000, 2000)) -> list[Figure]:
    """Each model has as many rows, so that only the number of levels differs."""
    rig.worker()
    options, times = {"mode": "sgd", "categorical": ["shop"]}, []
    rig.learned("warm-up", levels(100, 10), **options)
    for count in counts:
        rows, model = levels(max(counts), count), rig.client.model(f"m{count}")
        model.configure(**options)  # untimed: the wait to be found would flatten the curve
        started = time.perf_counter()
        model.push(rows)
        model.sync()
        times.append(time.perf_counter() - started)
        check_learned(model, rows)
        assert len(model.current().features) == count
        model.delete()  # or work that it has put off would count against the next
    # The steepest step, since fixed costs flatten a line fitted through them all.
    exponent = max(np.diff(np.log(times)) / np.diff(np.log(counts)))
    return [Figure(exponent, ", ".join(f"{seconds:.2f} s" for seconds in times))]


def _leases_lost(client: Client, workers: int, over: threading.Event) -> int:
    alive = [workers]
    while not over.wait(0.05):
        alive.append(client.workers())
    return sum(max(0, before - after) for before, after in pairwise(alive))


CASES = [
    *(
        Case(
            f"wide-{workers}",
            partial(beside_lstsq, workers=workers),
            [
                Goal(f"3,000 rows × 2,500 features with {who}, against `lstsq`", 2, "x"),
                Goal("Leases lost meanwhile", 0),
            ],
        )
        for workers, who in ((1, "one worker"), (2, "two workers"))
    ),
    Case(
        "new-levels",
        growth,
        [Goal("Exponent of the time for 500, 1,000 and 2,000 new levels in 2,000 `sgd` rows", 2)],
    ),
]
