"""Reading a model's input in bulk: the reply is kept as bytes, and indexed by compiled code."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from weakref import WeakSet

import numpy as np

from thetastream.core.compiled import IN_BYTES, inlined, kernel
from thetastream.ingest.table import Places
from thetastream.ingest.wire.page import Bytes, Page
from thetastream.schemas.entries import START
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.resp import TooLargeError

_FEWEST_BYTES, _MOST_BYTES = 4 * 2**20, 32 * 2**20
_FEWEST_ENTRIES, _MOST_ENTRIES = 8, 8192
_RETURN, _ZERO = b"\r0"

# A read that waits to be collected holds a connection, and its reply in Redis's memory.
_READING_AHEAD: "WeakSet[Reader]" = WeakSet()
_MOST_READING_AHEAD = 2


class Reader:
    """COUNT does not bound bytes, so each read is sized by the one before."""

    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._key = connection, keys.input
        self.was_full = False  # the last read, so that there may well be more
        self.columns = 0  # of the model's rows, which a block does not show
        self._count, self._budget = _FEWEST_ENTRIES, _FEWEST_BYTES
        self._ahead: tuple[str, Callable[[], Page]] | None = None

    def read(self, after: str) -> Page:
        """A small read of a long backlog is made again, larger: that costs less than a commit."""
        ahead, self._ahead = self._ahead, None
        _READING_AHEAD.discard(self)
        ask = partial(self._ask, f"({after}", "+")
        page = (ahead[1] if ahead and ahead[0] == after else ask(self._count))()
        while len(page) == self._count and 2 * len(page) <= (count := self._next_count(page)):
            if b"_command" in page.data.tobytes():  # only the entries before it can be used
                break
            self._count, page = count, ask(count)()
        self.was_full = len(page) == self._count
        return page

    def expect(self, page: Page, more: bool) -> None:
        """Note what was used of a read. With more to come, Redis prepares it while we learn."""
        self._count, self._ahead = self._next_count(page), None
        _READING_AHEAD.discard(self)
        if more and len(_READING_AHEAD) < _MOST_READING_AHEAD:
            _READING_AHEAD.add(self)
            self._ahead = page.id(-1), self._ask(f"({page.id(-1)}", "+", self._count)

    def entry(self, entry_id: str) -> Page:
        return self._ask(entry_id, entry_id, 1)()

    def pages(self, after: str = START, until: str = "+") -> Iterator[Page]:
        count = _FEWEST_ENTRIES
        while after != until and (page := self._ask(f"({after}", until, count)()):
            yield page
            after, count = page.id(-1), self._next_count(page)

    def _ask(self, start: str, end: str, count: int) -> Callable[[], Page]:
        most = 3 * self._budget if count > 1 else math.inf
        collect = self._connection.ask(
            "XRANGE", self._key, start, end, "COUNT", count, key=self._key, most_bytes=most
        )

        def page() -> Page:
            with suppress(TooLargeError):
                return page_of(collect())
            return self._ask(start, end, max(1, count // 16))()

        return page

    def _next_count(self, page: Page) -> int:
        """A large commit costs the square of the columns, so wide rows come in more bytes."""
        if not page:
            return _FEWEST_ENTRIES
        fields = int(page.heads[-1]) // len(page) // 2
        self._budget = min(max(_FEWEST_BYTES, 64 * fields**2, 8 * self.columns**2), _MOST_BYTES)
        affordable = self._budget * len(page) // int(page.sizes.sum())
        return max(1, min(16 * len(page), affordable, _MOST_ENTRIES))


def page_of(reply: bytes | bytearray) -> Page:
    data = np.frombuffer(reply, np.uint8)
    return Page(data, *_index(data))


@inlined
def _header(data: Bytes, at: int) -> tuple[int, int]:
    """The length in a line such as "*3" or "$12", and where the next line starts."""
    length = 0
    while data[np.uint64(at + 1)] != _RETURN:
        length, at = 10 * length + data[np.uint64(at + 1)] - _ZERO, at + 1
    return length, at + 3


@kernel(IN_BYTES)
def _index(data: Bytes) -> tuple[Places, Places]:
    """The spans and heads of a RESP2 array of [id, [name, value, …]]."""
    entries, at = _header(data, 0)
    spans, heads = np.empty((len(data) // 6, 2), np.int64), np.zeros(entries + 1, np.int64)
    for entry in range(entries):
        _, at = _header(data, at)
        span, strings = heads[entry], 1
        while strings:
            size, at = _header(data, at)
            spans[span, 0], spans[span, 1] = at, at + size
            at, strings = at + size + 2, strings - 1
            if span == heads[entry]:
                strings, at = _header(data, at)
            span += 1
        heads[entry + 1] = span
    return spans[: heads[-1]], heads
