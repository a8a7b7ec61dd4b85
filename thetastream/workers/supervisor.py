"""Runs one model's follower and commands, and contains that model's failures."""

import logging
import time
from concurrent import futures
from contextlib import suppress

from thetastream.errors import StoreError, ThetastreamError, UnreachableError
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
_QUICK_JOB_SECONDS = 0.005


class Supervisor:
    def __init__(self, name: str, connection: Connection, membership: Membership) -> None:
        self.name, self.keys = name, Keys(name)
        self._connection, self._membership = connection, membership
        self.follower: Follower | None = None
        self.job: Job | None = None
        self._retry_at, self._failures = 0.0, 0
        self._waiting_since: float | None = None
        self._fault = ""

    def has_work(self) -> bool:
        if self.job:
            return self.job.outcome.done()
        if self.follower:
            return self.follower.has_work()
        return time.monotonic() >= self._retry_at and self._membership.has_lease()

    def work(self) -> None:
        """Take one step. Whatever goes wrong, the way back is to load the stored state again."""
        try:
            self._step()
        except Exception as error:
            self.follower = None
            self._back_off()
            self._report(error)

    def release(self) -> bool:
        """Let the model go, once any command of its has ended. Returns whether it has."""
        if self.job and not self.job.outcome.done():
            return False
        self.follower = self.job = None
        try:
            self._fence().release()
        except StoreError as error:  # the next owner will insist
            logger.debug("model %s: %s", self.name, error)
        return True

    def _step(self) -> None:
        if self.job:
            job, self.job = self.job, None
            job.outcome.result()
            return
        self.follower = self.follower or self._claim()
        if self.follower is None:
            self._retry_at = time.monotonic() + 2 * _FIRST_RETRY_SECONDS
        elif command := self.follower.step():
            self.job = Job(self.follower, *command)
            futures.wait([self.job.outcome], _QUICK_JOB_SECONDS)
        else:
            self._failures = 0
            if self._fault:
                self.follower.fence.clear_fault()
                self._fault = ""

    def _claim(self) -> Follower | None:
        membership, fence, now = self._membership, self._fence(), time.monotonic()
        self._waiting_since = self._waiting_since or now
        parts = fence.claim(
            FORMAT, membership.others, now - self._waiting_since > _HAND_OVER_SECONDS
        )
        if parts is None:
            return None
        self._waiting_since = None
        return Follower(self.name, parts, self._connection, fence, membership.has_lease)

    def _fence(self) -> Fence:
        return Fence(self._connection, self.keys, self._membership.worker)

    def _back_off(self) -> None:
        delay = min(_FIRST_RETRY_SECONDS * 2 ** min(self._failures, 10), _LONGEST_RETRY_SECONDS)
        self._retry_at, self._failures = time.monotonic() + delay, self._failures + 1

    def _report(self, error: Exception) -> None:
        if isinstance(error, FencedError | UnreachableError):
            logger.debug("model %s: %s", self.name, error)
            return
        fault = str(error) or repr(error)
        if fault != self._fault:
            unexpected = not isinstance(error, ThetastreamError)
            logger.error("model %s is held up: %s", self.name, fault, exc_info=unexpected)
        self._fault = fault
        with suppress(StoreError):
            self._fence().report_fault(fault)
