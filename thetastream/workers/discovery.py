"""Which models there are: those on the list, those announced, and those that a slow scan finds."""

import threading
from collections.abc import Callable, Collection, Iterator

from thetastream.schemas.entries import START
from thetastream.store import listing
from thetastream.store.connection import Connection

_PAGES_OF_A_SMALL_DATABASE = 8


class Discovery:
    """Its methods are called from several threads."""

    def __init__(self, connection: Connection, on_change: Callable[[], None]) -> None:
        self.models: frozenset[str] = frozenset()
        self._connection, self._on_change = connection, on_change
        self._changing = threading.RLock()
        self._announced_to = START
        self._scan: Iterator[tuple[list[str], bool]] | None = None
        self._turns = 0  # of this scan

    def scan_all(self) -> None:
        for names, _ in listing.scan_models(self._connection):
            self._add(set(names) - self.models)

    def scan_a_little(self) -> None:
        """One full page; in a large database, only every other time."""
        self._turns = self._turns + 1 if self._scan else 1
        if self._turns > _PAGES_OF_A_SMALL_DATABASE and self._turns % 2:
            return
        scan, self._scan = self._scan or listing.scan_models(self._connection), None
        for names, has_more in scan:
            self._add(set(names) - self.models, announces=True)
            if has_more:
                self._scan = scan
                return

    def await_announcement(self, seconds: float) -> None:
        names, after = listing.announced(self._connection, self._announced_to, seconds)
        self._add(listing.existing(self._connection, names))
        self._announced_to = after

    def compare_with_list(self) -> None:
        """Another worker may have changed it, or Redis lost it."""
        with self._changing:
            listed = listing.listed(self._connection)
            self._keep(listed, doubted=self.models - listed)

    def drop(self, name: str) -> None:
        """It is looked for again once it is off the list, as it may just have been made again."""
        with self._changing:
            listing.set_listed(self._connection, [name], False)
            self._keep(self.models - {name}, doubted=[name])

    def _keep(self, models: Collection[str], doubted: Collection[str]) -> None:
        found = listing.existing(self._connection, doubted)
        listing.set_listed(self._connection, found, True)
        self._set(frozenset(models) | found)

    def _add(self, names: set[str], announces: bool = False) -> None:
        if names:
            with self._changing:
                self._set(self.models | names)
                listing.set_listed(self._connection, names, True)
        for name in names if announces else ():
            listing.announce(self._connection, name)

    def _set(self, models: frozenset[str]) -> None:
        if models != self.models:
            self.models = models
            self._on_change()
