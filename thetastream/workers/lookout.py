"""Watching many quiet streams, at a cost for each entry that does not grow with their number."""

import math
import time
from collections.abc import Callable
from functools import partial

from thetastream.errors import StoreError
from thetastream.store.connection import Connection
from thetastream.store.doorbell import Doorbell
from thetastream.workers.crew import Crew, Report

_STREAMS_A_WATCH = 48
_ROUND_SECONDS = 2.0  # all watches end together, so that small ones are merged
_GATHERING_SECONDS = 0.01
_SPARE_WATCHES = 4  # past these, newly quiet streams share one brief watch until the round ends
_BRIEF_SECONDS = 0.02


class Lookout:
    """A watch is one blocking read. It ends when one of its streams rings, and is set again."""

    def __init__(self, connection: Connection, crew: Crew, ring: Callable[[str], None]) -> None:
        self._doorbell, self._crew, self._ring = Doorbell(connection), crew, ring
        self._quiet: dict[str, str] = {}  # each stream, and the id that it has been read to
        self._watched: set[str] = set()
        self._unwatched: set[str] = set()
        self._watches, self._has_brief, self._gathers_until = 0, False, 0.0

    def add(self, key: str, position: str) -> None:
        self._quiet[key] = position
        if key not in self._watched:
            self._unwatched.add(key)

    def remove(self, key: str, for_good: bool = False) -> None:
        self._quiet.pop(key, None)
        self._unwatched.discard(key)
        if for_good:
            self._doorbell.forget(key)

    @property
    def has_unwatched(self) -> bool:
        return bool(self._unwatched)

    def set_watches(self) -> float:
        """Returns when to set any that it has put off."""
        now = time.monotonic()
        while count := min(len(self._unwatched), _STREAMS_A_WATCH):
            is_crowded = self._watches > len(self._quiet) // _STREAMS_A_WATCH + _SPARE_WATCHES
            is_brief = is_crowded and count < _STREAMS_A_WATCH
            if count < _STREAMS_A_WATCH and now < self._gathers_until:
                return self._gathers_until
            if is_brief and self._has_brief:
                break
            positions = {(key := self._unwatched.pop()): self._quiet[key] for _ in range(count)}
            self._watched.update(positions)
            self._watches, self._has_brief = self._watches + 1, self._has_brief or is_brief
            self._crew.start(partial(self._watch, positions, is_brief))
        return math.inf

    def _watch(self, positions: dict[str, str], is_brief: bool) -> Report:
        now, rung = time.monotonic(), set[str]()
        end = now + (_BRIEF_SECONDS if is_brief else _ROUND_SECONDS - now % _ROUND_SECONDS)
        try:
            while not rung and (left := end - time.monotonic()) > 0:
                rung = self._doorbell.wait(positions, max(left, 0.001))
        except StoreError:  # each model finds out for itself, and backs off
            rung = set(positions)
        return partial(self._ended, positions, is_brief, rung)

    def _ended(self, positions: dict[str, str], is_brief: bool, rung: set[str]) -> None:
        self._watches, self._has_brief = self._watches - 1, self._has_brief and not is_brief
        if not (rung or is_brief):
            self._gathers_until = time.monotonic() + _GATHERING_SECONDS
        self._watched.difference_update(positions)
        self._unwatched.update(key for key in positions if key in self._quiet)
        for key in rung:
            if self._quiet.get(key) == positions[key]:  # or it has been read since
                self._ring(key)
