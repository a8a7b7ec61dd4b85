"""Takes one model's steps, and contains that model's failures."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

from thetastream.errors import NoDataError, StoreError, ThetastreamError, UnreachableError
from thetastream.model.stored.format2 import FORMAT
from thetastream.store.connection import Connection
from thetastream.store.fence import Fence, FencedError
from thetastream.store.keys import Keys
from thetastream.workers.follower import Follower
from thetastream.workers.job import Job
from thetastream.workers.membership import Membership

logger = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.05, 2.0
_HAND_OVER_SECONDS = 2.0
# A lost connection or fence usually passes by itself. It is a fault once it has gone on this long.
_PASSING_FAILURES, _PASSING_SECONDS = 3, 10.0


class Supervisor:
    def __init__(
        self, name: str, connection: Connection, membership: Membership, drop: Callable[[str], None]
    ) -> None:
        self.name, self.keys = name, Keys(name)
        self._connection, self._membership, self._drop = connection, membership, drop
        self.follower: Follower | None = None
        self.due_at = 0.0  # when it next wants a step, though no entry comes
        self.last_cost = math.inf  # the seconds of work in its last step that learned anything
        self.is_leaving = False
        self._job: Job | None = None
        self._failures, self._failing_since = 0, 0.0
        self._waiting_since: float | None = None
        self._fault = ""

    @property
    def is_in_command(self) -> bool:
        return self._job is not None

    def work(self) -> None:
        """Take one step. Whatever goes wrong, the way back is to load the stored state again."""
        started, before = time.thread_time(), self.follower and self.follower.model
        try:
            self._step()
        except Exception as error:
            self.follower = None
            self._back_off()
            self._report(error)
        if not self.follower or self.follower.model is not before:
            self.last_cost = time.thread_time() - started
        self._job = None

    def note_busy(self) -> None:
        """During a long step, from another thread."""
        if follower := self.follower:
            with suppress(StoreError):
                follower.fence.note_busy()

    def abandon(self) -> None:
        """Leave any command to the next owner, with no death counted against it."""
        if job := self._job:
            job.abandon()
            self.release()

    def release(self) -> None:
        try:
            self._fence().release()
        except StoreError as error:  # the next owner will insist
            logger.debug("model %s: %s", self.name, error)

    def _step(self) -> None:
        try:
            follower = self.follower = self.follower or self._claim()
        except NoDataError:
            self.release()
            self._drop(self.name)
            follower = None
        if follower is None:
            self.due_at = time.monotonic() + 2 * _FIRST_RETRY_SECONDS
            return
        if command := follower.step():
            self._job = Job(follower, *command)
            self._job.run()
        follower.fence.tidy()
        self._failures, self.due_at = 0, follower.due_at
        if self._fault:
            follower.fence.clear_fault()
            self._fault = ""

    def _claim(self) -> Follower | None:
        fence, now = self._fence(), time.monotonic()
        self._waiting_since = self._waiting_since or now
        insists = now - self._waiting_since > _HAND_OVER_SECONDS
        if (parts := fence.claim(FORMAT, self._membership.others, insists)) is None:
            return None
        self._waiting_since = None
        return Follower(self.name, parts, self._connection, fence)

    def _fence(self) -> Fence:
        return Fence(self._connection, self.keys, self._membership.worker)

    def _back_off(self) -> None:
        now = time.monotonic()
        if not (self._failures and self._membership.held_since < self._failing_since):
            self._failing_since = now  # an outage of the whole server is not this model's fault
        delay = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 10), _LONGEST_RETRY_SECONDS)
        self.due_at, self._failures = now + delay, self._failures + 1

    def _report(self, error: Exception) -> None:
        has_lasted = time.monotonic() - self._failing_since > _PASSING_SECONDS
        repeats = (
            has_lasted and self._failures >= _PASSING_FAILURES and self._membership.has_lease()
        )
        if isinstance(error, FencedError | UnreachableError) and not repeats:
            logger.debug("model %s: %s", self.name, error)
            return
        fault = str(error) or repr(error)
        if fault != self._fault:
            unexpected = not isinstance(error, ThetastreamError)
            logger.error("model %s is held up: %s", self.name, fault, exc_info=unexpected)
        self._fault = fault
        with suppress(StoreError):
            self._fence().report_fault(fault)
