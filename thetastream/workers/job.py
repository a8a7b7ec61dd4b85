"""One command, carried out or stopped. It ends in exactly one reply."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from thetastream.client.commands import to_wire
from thetastream.client.sending import stamp_of
from thetastream.client.waiting import Results
from thetastream.core.descent import StoppedError
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.page import Page
from thetastream.model.apply import Applied, Read, addressed, apply
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Reply, Unsent
from thetastream.schemas.entries import START, command_of, id_order
from thetastream.store.fence import FencedError
from thetastream.store.keys import Keys
from thetastream.store.log import Log
from thetastream.workers.cancels import Cancel
from thetastream.workers.follower import Follower

_LONG_COMMANDS = {"train", "configure", "forget"}
_LOOK_SECONDS = 0.1
_MOST_DEATHS = 2
_IN_PLAIN_SIGHT_MS = 2000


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
        self._stop = ""  # why it is to go no further
        if follower.fence.deaths >= _MOST_DEATHS:
            self._stop = (
                f"two workers died while running this {self._name}, so it is not run again; "
                "the model is as it was. See their logs, and their memory"
            )

    def run(self) -> None:
        if self._name in _LONG_COMMANDS:
            self._follower.fence.note_busy(starting=self._request)
        try:
            applied = self._apply()
            # However quick a run, a cancel that came before its end stops it.
            if self._name == "train" and not self._stop and self._should_stop(at_once=True):
                applied = self._apply()
        except MemoryError:
            self._stop = f"the worker has too little memory for this {self._name}"
            applied = self._apply()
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
        if self._should_stop():
            raise StoppedError(self._stop)

    def carry_on(self, progress: Callable[[], Unsent]) -> bool:
        if time.monotonic() < self._progress_at:
            return True
        model, reply = progress()
        self._follower.fence.publish_progress(Unsent(model, addressed(reply, self._page.entry(0))))
        self._progress_at = time.monotonic() + _LOOK_SECONDS
        return not self._should_stop()

    def ask(
        self, models: Sequence[str], command: str, options: Mapping[str, Any], step: int
    ) -> dict[str, Reply]:
        connection, producer = self._follower.context.connection, f"whole:{self._request}"
        fields = {name: to_wire(each) for name, each in options.items()} | stamp_of(producer, step)
        for name in models:
            self._look_from_now_on()
            Log(connection, Keys(name)).append_command(command, fields)
        return {name: self._reply_from(name, f"{producer}:{step}") for name in models}

    def _reply_from(self, model: str, sender: str) -> Reply:
        """From the start, as an earlier owner may have asked already."""
        results = Results(self._follower.context.connection, model, after=START)
        while True:
            self._stop_if_abandoned()
            for result in results.expect():
                if (result.kind, result.sender) == ("reply", sender):
                    return result

    def _apply(self) -> Applied:
        return apply(self._follower.model, self._read, self)

    def _look_from_now_on(self) -> None:
        self._look_at = 0.0 if self._look_at == math.inf else self._look_at

    def _should_stop(self, at_once: bool = False) -> bool:
        self._stop_if_abandoned()
        is_due = at_once or time.monotonic() >= self._look_at
        if is_due and not self._stop:
            if any(map(self._is_stopped_by, self._follower.cancels.after(self._request))):
                self._stop = f"this {self._name} was cancelled, and the model is as it was"
            self._look_at = time.monotonic() + _LOOK_SECONDS
        return bool(self._stop)

    def _is_stopped_by(self, cancel: Cancel) -> bool:
        """One that names no command is meant for runs, and for what was seen to be stuck."""
        if cancel.sender and self._follower.model.producers.has_read(*cancel.sender):
            return False
        if cancel.request:
            return cancel.request == self._request
        waited = id_order(cancel.entry)[0] - id_order(self._request)[0]
        is_stuck = self._follower.fence.deaths > 0 or waited >= _IN_PLAIN_SIGHT_MS
        return self._name == "train" or is_stuck

    def _stop_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise FencedError("the worker gave the model up")
