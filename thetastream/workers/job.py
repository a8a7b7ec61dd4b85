"""One command, carried out on a thread of its own so that other models keep moving."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from thetastream.errors import InputError
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.entries import Entries
from thetastream.ingest.wire.page import Page
from thetastream.model.apply import Read, addressed, apply
from thetastream.model.stored.format2 import Journal
from thetastream.schemas.documents import Result
from thetastream.schemas.entries import command_of, pop_sender
from thetastream.schemas.options import Cancellation
from thetastream.store.fence import FencedError
from thetastream.workers.follower import Follower

_PROGRESS_SECONDS = 0.1


class Job:
    """Has the follower to itself until `outcome` is set, and ends in exactly one reply.

    It is the command's context: the follower's, but for stopping when it should.
    """

    def __init__(self, follower: Follower, command: Page, read: Read) -> None:
        self._follower, self._page, self._read = follower, command, read
        self.commits, self.datasets = follower.context.commits, follower.context.datasets
        self._request = self._searched_to = command.id(0)
        self._due = time.monotonic() + _PROGRESS_SECONDS
        self._abandoned = threading.Event()
        self.outcome: Future[None] = Future()
        threading.Thread(target=self._run, name=f"job {follower.model.name}", daemon=True).start()

    def abandon(self) -> None:
        """Stop without a reply. The model's next owner runs the command again."""
        self._abandoned.set()

    def entries(self) -> Iterator[tuple[Batch, Journal]]:
        for entries in self._follower.context.entries():
            self._stop_if_abandoned()
            yield entries

    def carry_on(self, progress: Callable[[], Result]) -> bool:
        if time.monotonic() < self._due:
            return True
        self._stop_if_abandoned()
        self._follower.fence.publish_progress(addressed(progress(), self._page.entry(0)))
        cancelled = self._is_cancelled()
        self._due = time.monotonic() + _PROGRESS_SECONDS
        return not cancelled

    def _run(self) -> None:
        follower, read = self._follower, self._read
        try:
            follower.commit(apply(follower.model, read, self), self._page, self._page.sizes)
            self.outcome.set_result(None)
        except Exception as error:
            self.outcome.set_exception(error)

    def _is_cancelled(self) -> bool:
        """Look ahead in the log, or a `cancel` would wait for the run that it is to stop."""
        context = self._follower.context
        for page in context.reader.pages(self._searched_to, context.log.info().last_id):
            self._searched_to = page.id(-1)
            for entry in Entries(page).commands:
                command = command_of(page.entry(entry)[1])
                if command.pop("_command") == "cancel" and self._is_named_by(command):
                    return True
        return False

    def _is_named_by(self, cancel: dict[str, str]) -> bool:
        """A cancel that will be refused, or was sent before, stops nothing."""
        try:
            sent, request = pop_sender(cancel), Cancellation.parse(cancel).request
        except InputError:
            return False
        is_resent = sent and self._follower.model.producers.has_read(*sent)
        return not is_resent and request in (None, self._request)

    def _stop_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise FencedError("the worker gave the model up")
