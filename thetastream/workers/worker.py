"""The worker's loop: take on the models that are its own, and serve whichever have work."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from thetastream.core.compiled import compile_kernels
from thetastream.errors import StoreError, UnreachableError
from thetastream.store.connection import Connection
from thetastream.store.doorbell import Doorbell
from thetastream.store.roster import check_server
from thetastream.workers.membership import Membership
from thetastream.workers.supervisor import Supervisor

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_JOB_POLL_SECONDS = 0.005
_LONGEST_BACKOFF_SECONDS = 2.0
_AUDITS_PER_TICK = 8


class Worker:
    def __init__(self, url: str | Connection | None = None) -> None:
        compile_kernels()
        self._connection = Connection.to(url)
        self._membership = Membership(self._connection)
        self._doorbell = Doorbell(self._connection)
        self._supervisors: dict[str, Supervisor] = {}
        self._audit_at = 0.0

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set. Redis must answer at the start; later it is waited for."""
        # A server that is still loading its data passes the check, but cannot be joined yet.
        with self._joined(UnreachableError):
            logger.info(
                "worker %s is serving %s", self._membership.worker, self._connection.address
            )
            backoff = 0.0
            while not stop.is_set():
                try:
                    self._turn(_TICK_SECONDS, stop)
                    if backoff:
                        logger.info("Redis answers again")
                    backoff = 0.0
                except StoreError as error:
                    if not backoff:
                        logger.warning("%s; retrying", error)
                    self._look_in_on(self._supervisors.values())
                    backoff = min(2 * backoff or 0.05, _LONGEST_BACKOFF_SECONDS)
                    stop.wait(backoff)

    def drain(self) -> None:
        """Serve until nothing is left to do."""
        with self._joined():
            while self._turn(0, threading.Event()):
                pass

    def _turn(self, patience: float, stop: threading.Event) -> bool:
        """Give each model that has work one step. Returns whether any had, or has a job running."""
        self._reassign()
        supervisors = self._supervisors.values()
        busy = any(each.has_work() for each in supervisors)
        training = any(each.job for each in supervisors)
        if not self._membership.has_lease():
            self._membership.renew()  # or fail, and so back off
        self._await_entries(0 if busy else _JOB_POLL_SECONDS if training else patience)
        self._audit()
        ready = [each for each in supervisors if each.has_work()]
        for each in ready:
            if stop.is_set():  # a turn of many busy models is too long to wait for
                break
            each.work()
        return bool(ready) or training

    def _reassign(self) -> None:
        mine = self._membership.my_models()
        for name in mine - self._supervisors.keys():
            self._supervisors[name] = Supervisor(name, self._connection, self._membership)
        for name in self._supervisors.keys() - mine:
            if self._supervisors[name].release():
                del self._supervisors[name]

    def _audit(self) -> None:
        """Take the quiet models in turn: a deleted stream or a lost state wakes no reader."""
        if time.monotonic() >= self._audit_at:
            self._audit_at = time.monotonic() + _TICK_SECONDS
            turn = {
                name: self._supervisors.pop(name)
                for name in list(self._supervisors)[:_AUDITS_PER_TICK]
            }
            self._supervisors |= turn
            self._look_in_on(turn.values())

    def _look_in_on(self, supervisors: Iterable[Supervisor]) -> None:
        for each in supervisors:
            if each.follower:
                each.follower.behind = True

    def _await_entries(self, seconds: float) -> None:
        quiet = {
            each.keys.input: each.follower
            for each in self._supervisors.values()
            if each.follower and not each.job and not each.follower.behind
        }
        if not quiet:
            time.sleep(min(seconds, 0.02))
            return
        positions = {key: follower.position.last_id for key, follower in quiet.items()}
        for key in self._doorbell.wait(positions, seconds):
            quiet[key].behind = True

    @contextmanager
    def _joined(self, *tolerated: type[StoreError]) -> Iterator[None]:
        """Hold a lease and look for models, on threads that a long step cannot hold up."""
        check_server(self._connection)
        membership, leaving = self._membership, threading.Event()
        chores = membership.renew, membership.discover
        with suppress(*tolerated):
            for chore in chores:
                chore()
        threads = [
            threading.Thread(target=_repeat, args=(chore, leaving), daemon=True) for chore in chores
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            leaving.set()
            for thread in threads:
                thread.join()
            for each in self._supervisors.values():
                if each.job:
                    each.job.abandon()
            self._supervisors.clear()
            with suppress(StoreError):
                membership.leave()


def _repeat(chore: Callable[[], None], until: threading.Event) -> None:
    pause = _TICK_SECONDS
    while not until.wait(pause):
        started = time.monotonic()
        try:
            chore()
            pause = min(max(_TICK_SECONDS, 50 * (time.monotonic() - started)), 1.0)
        except StoreError:  # the main loop reports it
            pause = min(2 * pause, 1.0)
