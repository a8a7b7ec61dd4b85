"""The worker: take on the models that are its own, and give a step to those with work.

Planning never waits for Redis or for a model: the crew does.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from thetastream.core.compiled import compile_kernels
from thetastream.errors import StoreError
from thetastream.store.connection import Connection
from thetastream.workers.chores import TICK_SECONDS, joined
from thetastream.workers.crew import Crew, Report
from thetastream.workers.discovery import Discovery
from thetastream.workers.lookout import Lookout
from thetastream.workers.membership import Membership
from thetastream.workers.supervisor import Supervisor
from thetastream.workers.turns import Turns

logger = logging.getLogger(__name__)

_UNWATCHED_SECONDS = 0.01  # at most, while steps follow one another
_LONG_STEP_SECONDS = 0.5
_LAST_STEP_SECONDS = 2.0


class Worker:
    """It serves once."""

    def __init__(self, url: str | Connection | None = None) -> None:
        compile_kernels()
        self._connection, self._crew, self._turns = Connection.to(url), Crew(self._plan), Turns()
        self._membership = Membership(self._connection)
        self._discovery = Discovery(self._connection, self._crew.wake)
        self._lookout = Lookout(self._connection, self._crew, self._ring)
        self._supervisors: dict[str, Supervisor] = {}  # by input stream
        self._share: frozenset[str] = frozenset()
        self._audits: deque[str] = deque()
        self._audits_a_tick = 8
        self._tick_at = self._watch_at = 0.0
        self._is_over: Callable[[], bool] = bool

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set. Redis must answer at the start; later it is waited for."""
        with joined(self._connection, self._membership, self._discovery):
            logger.info(
                "worker %s is serving %s", self._membership.worker, self._connection.address
            )
            self._crew.start(self._scan_all)
            self._serve(until=stop.is_set)

    def drain(self) -> None:
        """Serve until nothing is left to do."""
        with joined(self._connection, self._membership, self._discovery):
            self._membership.renew()
            self._discovery.scan_all()
            self._reassign()
            self._audits_a_tick = 0  # or there might always be one more to do
            self._serve(until=lambda: not self._turns)

    @property
    def is_busy(self) -> bool:
        """Whether a step has outlasted the worker."""
        return bool(self._turns.running)

    def _scan_all(self) -> None:
        """For what was made while no worker ran. Should it fail, the slow scan will do."""
        with suppress(StoreError):
            self._discovery.scan_all()

    def _serve(self, until: Callable[[], bool]) -> None:
        self._is_over = until
        try:
            self._crew.oversee(until)
        finally:
            with self._crew.lock:
                self._is_over, under_way = lambda: True, list(self._turns.running)
            for model in under_way:
                model.abandon()
            with self._crew.lock:
                self._crew.lock.wait_for(lambda: not self._turns.running, _LAST_STEP_SECONDS)
            self._crew.dismiss()

    def _plan(self) -> float:
        """Start whatever is due. Returns when more may be."""
        now = time.monotonic()
        if self._is_over():
            return -math.inf
        self._reassign()
        if not self._membership.has_lease():
            return now + TICK_SECONDS / 5
        if now >= self._tick_at:
            self._tick(now)
        if model := self._turns.next():
            self._lookout.remove(model.keys.input)
            self._crew.start(partial(self._step, model))
        # A stream that has just rung is soon quiet again, and can then share its fellows' watch.
        if now >= min(self._turns.open_at(), self._watch_at) or not self._lookout.has_unwatched:
            self._watch_at = self._lookout.set_watches()
        else:
            self._watch_at = min(self._watch_at, now + _UNWATCHED_SECONDS)
        return min(self._tick_at, self._watch_at, self._turns.due_at())

    def _step(self, model: Supervisor) -> Report:
        model.release() if (is_leaving := model.is_leaving) else model.work()
        return partial(self._stepped, model, is_leaving)

    def _stepped(self, model: Supervisor, has_left: bool) -> None:
        self._turns.end(model)
        if has_left and model.is_leaving:
            model.due_at = math.inf
            del self._supervisors[model.keys.input]
            self._lookout.remove(model.keys.input, for_good=True)
        elif has_left or model.is_leaving:
            self._turns.add(model)
        else:
            self._turns.add_when_due(model)
            if model.follower and model.due_at:
                self._lookout.add(model.keys.input, model.follower.position.last_id)

    def _ring(self, key: str) -> None:
        self._turns.add(self._supervisors[key])

    def _reassign(self) -> None:
        if (share := self._membership.share(self._discovery.models)) is self._share:
            return
        for name in share ^ self._share:
            model = Supervisor(name, self._connection, self._membership, self._discovery.drop)
            model = self._supervisors.setdefault(model.keys.input, model)
            model.is_leaving = name not in share
            self._turns.add(model)
        self._share = share

    def _tick(self, now: float) -> None:
        """Quiet models are looked at in turn: a deleted stream or a lost state wakes no reader."""
        self._tick_at = now + TICK_SECONDS
        self._audits = self._audits or deque(self._supervisors)
        for _ in range(min(self._audits_a_tick, len(self._audits))):
            if (model := self._supervisors.get(self._audits.popleft())) and model.follower:
                self._turns.add(model)
        for model, since in self._turns.running.items():
            if now - since > _LONG_STEP_SECONDS:
                self._crew.start(model.note_busy)
