"""What a worker does beside its models, on threads that no model can hold up."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from thetastream.errors import StoreError, UnreachableError
from thetastream.store.connection import Connection
from thetastream.store.roster import report_hazard, unfitness
from thetastream.workers.discovery import Discovery
from thetastream.workers.membership import Membership

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 1.0
_LISTEN_SECONDS = 1.0
_TICKS_A_SURVEY = 8
_HAZARD_SECONDS = 6


@contextmanager
def joined(connection: Connection, membership: Membership, discovery: Discovery) -> Iterator[None]:
    """Hold a lease, look for models, and keep an eye on the server."""
    if reason := unfitness(connection):
        raise StoreError(reason)
    # A server that is still loading its data passes the check, but cannot be joined yet.
    with suppress(UnreachableError):
        membership.renew()
        discovery.compare_with_list()
    leaving, survey = threading.Event(), _Survey(connection, membership, discovery)
    chores = [
        (membership.renew, TICK_SECONDS, True),
        (survey.tick, TICK_SECONDS, False),
        (lambda: discovery.await_announcement(_LISTEN_SECONDS), 0.0, False),
    ]
    threads = [
        threading.Thread(target=_repeat, args=(*chore, leaving), daemon=True) for chore in chores
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        leaving.set()
        threads[0].join()
        with suppress(StoreError):
            membership.leave()


class _Survey:
    def __init__(
        self, connection: Connection, membership: Membership, discovery: Discovery
    ) -> None:
        self._connection, self._membership, self._discovery = connection, membership, discovery
        self._ticks, self._hazard = itertools.count(1), ""

    def tick(self) -> None:
        if not next(self._ticks) % _TICKS_A_SURVEY:
            self._discovery.compare_with_list()
            self._check_server()
        if self._membership.is_first:
            self._discovery.scan_a_little()

    def _check_server(self) -> None:
        earlier, self._hazard = self._hazard, unfitness(self._connection)
        if self._hazard and self._hazard != earlier:
            logger.error("%s", self._hazard)
        if self._hazard:
            report_hazard(self._connection, self._hazard, _HAZARD_SECONDS)


def _repeat(
    chore: Callable[[], None], seconds: float, tells_of_outages: bool, until: threading.Event
) -> None:
    pause, has_told = seconds, False
    while not until.wait(pause):
        try:
            chore()
            if has_told:
                logger.info("Redis answers again")
            pause, has_told = seconds, False
        except StoreError as error:
            if not has_told and (tells_of_outages or not isinstance(error, UnreachableError)):
                logger.warning("%s; retrying", error)
                has_told = True
            pause = min(2 * pause or TICK_SECONDS, _LONGEST_PAUSE_SECONDS)
