"""One command, carried out or stopped. It ends in exactly one reply."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakSet

from thetastream.core.descent import StoppedError
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.page import Page
from thetastream.model.apply import Applied, Read, addressed, apply
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Reply, Unsent
from thetastream.schemas.entries import LONG_COMMANDS, command_of
from thetastream.store.fence import FencedError
from thetastream.workers.asking import ask_all
from thetastream.workers.cancels import Cancel
from thetastream.workers.follower import Follower

_LOOK_SECONDS = 0.1
_MOST_DEATHS = 2
_STUCK_SECONDS = 2.0
# However many commands are under way, about this many contend with other models for the GIL.
_AT_WORK, _STINT_SECONDS, _LONGEST_REST_SECONDS = 3, 0.01, 1.0
_under_way: "WeakSet[Job]" = WeakSet()


class Job:
    """It is the command's context: the follower's, but for stopping when it should."""

    def __init__(self, follower: Follower, command: Page, read: Read) -> None:
        self._follower, self._page, self._read = follower, command, read
        self.commits, self.datasets = follower.context.commits, follower.context.datasets
        self._request, self._name = command.id(0), command_of(command.entry(0)[1])["_command"]
        # To look for a cancel is to read all the backlog, so a quick configure does not.
        self._look_at = 0.0 if self._name == "train" or follower.fence.deaths else math.inf
        self._progress_at = time.monotonic() + _LOOK_SECONDS
        self._abandoned = threading.Event()
        self._started = self._rested_at = time.monotonic()
        self._earlier_cancels: list[Cancel] | None = None  # than its being stuck
        self._stop = ""  # why it is to go no further
        if follower.fence.deaths >= _MOST_DEATHS:
            self._stop = (
                f"two workers died while running this {self._name}, so it is not run again; "
                "the model is as it was. See their logs, and their memory"
            )

    def run(self) -> None:
        if self._name in LONG_COMMANDS:
            self._follower.fence.note_busy(starting=self._request)
        _under_way.add(self)
        try:
            applied = self._apply()
            # However quick a run, a cancel that came before its end stops it.
            if self._name == "train" and not self._stop and self._should_stop(at_once=True):
                applied = self._apply()
        except MemoryError:
            self._stop = f"the worker has too little memory for this {self._name}"
            applied = self._apply()
        finally:
            _under_way.discard(self)
        self._follower.commit(applied, self._page, self._page.sizes)

    def abandon(self) -> None:
        """Stop without a reply. The model's next owner runs the command again."""
        self._abandoned.set()

    def entries(self) -> Iterator[tuple[Batch, Journal]]:
        for entries in self._follower.context.entries():
            self._look_from_now_on()
            self.interrupt()
            yield entries

    def interrupt(self) -> None:
        self._rest()
        if self._should_stop():
            raise StoppedError(self._stop)

    def carry_on(self, progress: Callable[[], Unsent]) -> bool:
        self._rest()
        if time.monotonic() < self._progress_at:
            return True
        model, reply = progress()
        self._follower.fence.publish_progress(Unsent(model, addressed(reply, self._page.entry(0))))
        self._progress_at = time.monotonic() + _LOOK_SECONDS
        return not self._should_stop()

    def ask(
        self, models: Sequence[str], command: str, options: Mapping[str, Any], step: int
    ) -> dict[str, Reply]:
        if models:
            self._look_from_now_on()
        check = self._stop_if_abandoned if step else self.interrupt
        connection, sender = self._follower.context.connection, (f"whole:{self._request}", step)
        return ask_all(connection, models, command, options, sender, check)

    def _apply(self) -> Applied:
        return apply(self._follower.model, self._read, self)

    def _rest(self) -> None:
        if (worked := time.monotonic() - self._rested_at) > _STINT_SECONDS:
            rest = worked * (len(_under_way) / _AT_WORK - 1)
            self._abandoned.wait(min(rest, _LONGEST_REST_SECONDS))
            self._rested_at = time.monotonic()

    def _look_from_now_on(self) -> None:
        self._look_at = 0.0 if self._look_at == math.inf else self._look_at

    def _should_stop(self, at_once: bool = False) -> bool:
        self._stop_if_abandoned()
        is_due = at_once or time.monotonic() >= self._look_at
        if is_due and not self._stop:
            cancels = self._follower.cancels.after(self._request)
            if self._earlier_cancels is None or time.monotonic() < self._started + _STUCK_SECONDS:
                self._earlier_cancels = list(cancels)
            if any(map(self._is_stopped_by, cancels)):
                self._stop = f"this {self._name} was cancelled, and the model is as it was"
            self._look_at = time.monotonic() + _LOOK_SECONDS
        return bool(self._stop)

    def _is_stopped_by(self, cancel: Cancel) -> bool:
        """One that names no command is meant for runs, and for what was seen to be stuck."""
        if cancel.sender and self._follower.model.producers.has_read(*cancel.sender):
            return False
        if cancel.request:
            return cancel.request == self._request
        is_stuck = self._follower.fence.deaths > 0 or cancel not in (self._earlier_cancels or ())
        return self._name == "train" or is_stuck

    def _stop_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise FencedError("the worker gave the model up")
