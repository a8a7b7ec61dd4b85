"""A model's input stream: the log that it is a function of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from thetastream.store.connection import Connection
from thetastream.store.keys import Keys

if TYPE_CHECKING:
    from thetastream.schemas.entries import Entry

START = "0-0"
_READ_BYTES = 8 * 2**20
_FEWEST_ENTRIES, _MOST_ENTRIES = 8, 4096


def id_order(entry_id: str) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence or 0)


def next_count(entries: int, size: int) -> int:
    """How many entries to ask for after reading this many, of this size. COUNT bounds no bytes."""
    affordable = max(1, _READ_BYTES * entries // size) if size else _MOST_ENTRIES
    return min(max(4 * entries, _FEWEST_ENTRIES), affordable, _MOST_ENTRIES)


@dataclass(frozen=True)
class Survey:
    """The fence and the stream's counters, at one moment. `mark` is "" if there is no stream."""

    owner: str
    commit: str
    mark: str = ""
    added: int = 0
    length: int = 0
    first_id: str = START
    last_id: str = START
    consumed: str = ""

    @property
    def backlog(self) -> int:
        return max(0, min(self.length, self.added - int(self.consumed or 0)))


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._keys = connection, keys

    def append(self, fields: Mapping[str, bytes | str | int]) -> str:
        pairs = [item for pair in fields.items() for item in pair]
        return str(self._connection.call("XADD", self._keys.input, "*", *pairs).decode())

    def read(self, after: str, count: int, until: str = "+") -> list["Entry"]:
        entries: list[Entry] = self._connection.call(
            "XRANGE", self._keys.input, f"({after}", until, "COUNT", count
        )
        return entries

    def entry(self, entry_id: str) -> "Entry | None":
        found = self._connection.call("XRANGE", self._keys.input, entry_id, entry_id)
        return found[0] if found else None

    def pages(self, after: str = START, until: str = "+") -> Iterator[list["Entry"]]:
        count = _FEWEST_ENTRIES
        while after != until and (entries := self.read(after, count, until)):
            yield entries
            after, largest = (
                entries[-1][0].decode(),
                max(sum(map(len, e[1])) for e in entries[::-16]),
            )
            count = next_count(len(entries), largest * len(entries))

    def survey(self, *new_mark: str) -> Survey:
        reply = self._connection.script("survey", self._keys.all, *new_mark)
        values: list[Any] = [v if isinstance(v, int) else (v or b"").decode() for v in reply]
        return Survey(*values)


def await_entries(connection: Connection, positions: Mapping[str, str], seconds: float) -> set[str]:
    """Of the streams given with the id read so far, those that have more; waits for the first."""
    block = ["BLOCK", round(seconds * 1000)] if seconds >= 0.001 else []
    reply = connection.call("XREAD", "COUNT", 1, *block, "STREAMS", *positions, *positions.values())
    return {key.decode() for key, _ in reply or ()}
