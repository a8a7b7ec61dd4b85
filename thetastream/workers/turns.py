"""Whose step comes next, and when.

Steps take turns, as two at once only contend for the GIL. But one that overruns is left to go on
beside the others. Models whose last step was quick have a lane of their own, and within a lane
the cheaper a model's steps, the more turns it gets.
"""

import heapq
import itertools
import math
import time

from thetastream.workers.supervisor import Supervisor

_QUICK_SECONDS = 0.02
# For each lane. A slice doubles with each step under way there, which keeps them few.
_SLICE_SECONDS = 0.05, 0.1
_LONGEST_DEBT_SECONDS = 1.0

Queue = list[tuple[float, int, Supervisor]]


class _Lane:
    def __init__(self, slice_seconds: float) -> None:
        self._slice = slice_seconds
        self.queue: Queue = []
        self.running: dict[Supervisor, float] = {}  # since when
        self.clock = 0.0  # in seconds of work, as each busy model has had them

    @property
    def open_at(self) -> float:
        """When the latest step's slice ends. A command may run for ever, so it lengthens none."""
        learning = sum(not model.is_in_command for model in self.running)
        latest = max(self.running.values(), default=-math.inf)
        return latest + self._slice * 2.0 ** max(learning - 1, 0)


class Turns:
    def __init__(self) -> None:
        self._lanes = self._quick, self._slow = [*map(_Lane, _SLICE_SECONDS)]
        self._timers: Queue = []
        self._taken: set[Supervisor] = set()  # queued or running
        self._tickets = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._taken)

    @property
    def running(self) -> dict[Supervisor, float]:
        return self._quick.running | self._slow.running

    def add(self, model: Supervisor) -> None:
        if model not in self._taken:
            self._taken.add(model)
            lane = self._quick if model.last_cost < _QUICK_SECONDS else self._slow
            heapq.heappush(
                lane.queue,
                (
                    lane.clock + min(model.last_cost, _LONGEST_DEBT_SECONDS),
                    next(self._tickets),
                    model,
                ),
            )

    def add_when_due(self, model: Supervisor) -> None:
        if model.due_at <= time.monotonic():
            self.add(model)
        elif model.due_at < math.inf:
            heapq.heappush(self._timers, (model.due_at, next(self._tickets), model))

    def next(self) -> Supervisor | None:
        """The model whose step is to start now, if any."""
        now = time.monotonic()
        while self._timers and self._timers[0][0] <= now:
            if (model := heapq.heappop(self._timers)[2]).due_at <= now:
                self.add(model)
        for lane in self._lanes:
            if lane.queue and now >= lane.open_at:
                lane.clock, _, model = heapq.heappop(lane.queue)
                lane.running[model] = now
                return model
        return None

    def end(self, model: Supervisor) -> None:
        self._taken.remove(model)
        for lane in self._lanes:
            lane.running.pop(model, None)

    def open_at(self) -> float:
        """When a quick model's step could start."""
        return self._quick.open_at

    def due_at(self) -> float:
        """When `next` may have one to give."""
        timer = self._timers[0][0] if self._timers else math.inf
        return min([timer, *(lane.open_at for lane in self._lanes if lane.queue)])
