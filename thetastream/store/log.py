"""A model's input stream: the log that it is a function of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from thetastream.schemas.entries import START, id_order
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.listing import announce

_FINGERPRINT_BYTES, _FINGERPRINT_ENTRIES = 2**28, 8192


@dataclass(frozen=True)
class StreamInfo:
    """The fence and the stream's counters, at one moment. `mark` is "" if there is no stream."""

    owner: str
    commit: str
    mark: str = ""
    added: int = 0
    length: int = 0
    consumed: int = 0
    first_id: str = ""  # known only if unread entries may have been removed
    slowest_group: str = ""  # of any other readers
    needed_after: str = ""  # that one has yet to finish with the entries after this id

    @property
    def backlog(self) -> int:
        return max(0, min(self.length, self.added - self.consumed))

    def is_done_with(self, entry_id: str) -> bool:
        return not self.slowest_group or id_order(entry_id) <= id_order(self.needed_after)


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._keys = connection, keys

    def append(self, fields: Mapping[str, bytes | str | int]) -> str:
        key, pairs = self._keys.input, [item for pair in fields.items() for item in pair]
        if not (added := self._connection.call("XADD", key, "NOMKSTREAM", "*", *pairs)):
            added = self._connection.call("XADD", key, "*", *pairs)
            announce(self._connection, self._keys.name)
        return str(added.decode())

    def append_command(self, command: str, fields: Mapping[str, bytes | str | int]) -> str:
        pairs = ["_command", command, *(item for pair in fields.items() for item in pair)]
        existed, added = self._connection.script("command", [self._keys.input], *pairs)
        if not existed:
            announce(self._connection, self._keys.name)
        return str(added.decode())

    def info(self, *new_mark: str) -> StreamInfo:
        reply = self._connection.script("info", self._keys.all, *new_mark)
        values: list[Any] = [
            v if isinstance(v, int) else (v or b"").decode(errors="replace") for v in reply
        ]
        return StreamInfo(*values)

    def has_entry_after(self, entry_id: str) -> bool:
        key = self._keys.input
        reply = self._connection.glimpse("XREAD", "COUNT", 1, "STREAMS", key, entry_id, key=key)
        return reply[0] == b"*1"

    def last_id(self) -> str:
        key = self._keys.input
        reply = self._connection.glimpse("XREVRANGE", key, "+", "-", "COUNT", 1, key=key)
        return reply[3].decode() if reply[0] == b"*1" else START

    def journal(self, first_id: str, last_id: str) -> Iterator[bytes]:
        """The records on these entries. Each has the id of the last entry that its commit read."""
        key, after, count = self._keys.journal, str(max(id_order(first_id)[0] - 1, 0)), 1
        while id_order(after) < id_order(last_id) and (
            reply := self._connection.call("XREAD", "COUNT", count, "STREAMS", key, after, key=key)
        ):
            yield from (fields[1] for _, fields in reply[0][1])
            after, count = reply[0][1][-1][0].decode(), min(2 * count, 1024)

    def note_fingerprints(self, producer: str, seq: int, rows: bytes) -> None:
        most = min(_FINGERPRINT_BYTES // len(rows), _FINGERPRINT_ENTRIES)
        fields = "producer", producer, "seq", seq, "rows", rows
        self._connection.call("XADD", self._keys.files, "MAXLEN", most, "*", *fields)

    def fingerprints(self) -> Iterator[tuple[str, int, bytes]]:
        """Of the rows in each entry that came from a file, oldest first."""
        key, after = self._keys.files, START
        while reply := self._connection.call("XREAD", "COUNT", 64, "STREAMS", key, after, key=key):
            yield from (
                (fields[1].decode(), int(fields[3]), fields[5]) for _, fields in reply[0][1]
            )
            after = reply[0][1][-1][0]
