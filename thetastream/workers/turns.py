"""Whose step comes next, and when.

Steps take turns, as two at once only contend for the GIL. But one that overruns is left to go on
beside the others, and a model that has used little time goes before those that have used much.
"""

import heapq
import itertools
import math
import time

from thetastream.workers.supervisor import Supervisor

_SLICE_SECONDS = 0.02  # it doubles with each step under way, which keeps them few


class Turns:
    def __init__(self) -> None:
        self.running: dict[Supervisor, float] = {}  # since when
        self._queue: list[tuple[float, int, Supervisor]] = []
        self._timers: list[tuple[float, int, Supervisor]] = []
        self._queued: set[Supervisor] = set()
        self._tickets = itertools.count()
        self._clock = 0.0  # in seconds of work, as each busy model has had them

    def __bool__(self) -> bool:
        return bool(self._queue or self.running)

    def add(self, model: Supervisor) -> None:
        if model not in self._queued and model not in self.running:
            self._queued.add(model)
            model.used = max(model.used, self._clock)
            heapq.heappush(self._queue, (model.used, next(self._tickets), model))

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
        if not self._queue or now < self.open_at():
            return None
        self._clock, _, model = heapq.heappop(self._queue)
        self._queued.remove(model)
        self.running[model] = now
        return model

    def open_at(self) -> float:
        """When the latest step's slice ends. A command may run for ever, so it lengthens none."""
        learning = sum(not model.is_in_command for model in self.running)
        latest = max(self.running.values(), default=-math.inf)
        return latest + _SLICE_SECONDS * 2.0 ** max(learning - 1, 0)

    def due_at(self) -> float:
        """When `next` may have one to give."""
        if self._queue:
            return self.open_at()
        return self._timers[0][0] if self._timers else math.inf
