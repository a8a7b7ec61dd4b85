"""One command, carried out on a thread of its own so that other models keep moving."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from thetastream.errors import InputError
from thetastream.schemas.documents import Snapshot
from thetastream.schemas.entries import command_of, sender
from thetastream.schemas.options import Cancellation
from thetastream.store.custody import FencedError
from thetastream.tables.entries import Reading
from thetastream.tables.page import Page
from thetastream.tables.records import Repeated
from thetastream.tables.table import Rows
from thetastream.workers.commands import Command, Fields
from thetastream.workers.follower import Follower

_PROGRESS_SECONDS = 0.1


class Job:
    """Has the follower to itself until `outcome` is set, and ends in exactly one reply."""

    def __init__(self, follower: Follower, command: Page) -> None:
        self._follower, self._page = follower, command
        self._options = command_of(command.entry(0)[1])
        self._name = self._options.pop("_command")
        self._request = self._searched_to = command.id(0)
        self._about: Fields = {"command": self._name[:40], "request": self._request}
        self._due = time.monotonic() + _PROGRESS_SECONDS
        self._before: Snapshot | None = None
        self._abandoned = threading.Event()
        self.outcome: Future[None] = Future()
        threading.Thread(target=self._run, name=f"job {follower.name}", daemon=True).start()

    def abandon(self) -> None:
        """Stop without a reply. The model's next owner runs the command again."""
        self._abandoned.set()

    def _run(self) -> None:
        try:
            try:
                fields = self._carry_out()
            except InputError as error:
                fields = {"status": "invalid", "message": str(error)}
            self._follower.commit(self._page, {"kind": "reply"} | self._about | fields)
            self.outcome.set_result(None)
        except Exception as error:
            self.outcome.set_exception(error)

    def _carry_out(self) -> Fields:
        if self._is_resent():
            return {"status": "ok", "message": "this command was sent before, and is not repeated"}
        names = [name.decode(errors="replace") for name in self._page.names(0)]
        if len(set(names)) < len(names):
            raise InputError(f'option "{Repeated(names).name:.80}" is given twice')
        command = Command(
            self._follower, self._page.entry(0), self._options, self._buffer, self._carry_on
        )
        return command.carry_out(self._name)

    def _is_resent(self) -> bool:
        if not (sent := _pop_sender(self._options)):
            return False
        self._about["sender"] = "{}:{}".format(*sent)
        return not self._follower.state.producers.admit(*sent)

    def _buffer(self) -> Iterator[Rows]:
        for rows in self._follower.buffer():
            self._stop_if_abandoned()
            yield rows

    def _carry_on(self, progress: Callable[[], Fields]) -> bool:
        if time.monotonic() < self._due:
            return True
        self._stop_if_abandoned()
        self._before = self._before or self._follower.snapshot()
        fields = {"kind": "progress"} | self._about | progress()
        self._follower.custody.publish_progress(self._follower.result(self._before, fields))
        cancelled = self._is_cancelled()
        self._due = time.monotonic() + _PROGRESS_SECONDS
        return not cancelled

    def _is_cancelled(self) -> bool:
        """Look ahead in the log, or a `cancel` would wait for the run that it is to stop."""
        follower = self._follower
        for page in follower.reader.pages(self._searched_to, follower.log.survey().last_id):
            self._searched_to = page.id(-1)
            for entry in Reading(page).commands:
                command = command_of(page.entry(entry)[1])
                if command.pop("_command") == "cancel" and self._is_named_by(command):
                    return True
        return False

    def _is_named_by(self, cancel: dict[str, str]) -> bool:
        """A cancel that will be refused, or was sent before, stops nothing."""
        try:
            sent, request = _pop_sender(cancel), Cancellation.parse(cancel).request
        except InputError:
            return False
        is_resent = sent and self._follower.state.producers.has_read(*sent)
        return not is_resent and request in (None, self._request)

    def _stop_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise FencedError("the worker gave the model up")


def _pop_sender(fields: dict[str, str]) -> tuple[str, int] | None:
    given = fields.pop("_producer", None), fields.pop("_seq", None)
    return None if given == (None, None) else sender(*given)
