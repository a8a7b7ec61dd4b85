"""A model's input stream: the log that it is a function of."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from thetastream.store.connection import Connection
from thetastream.store.keys import Keys

START = "0-0"


def id_order(entry_id: str) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence or 0)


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

    def is_reached_by(self, entry_id: str) -> bool:
        return id_order(entry_id) >= id_order(self.last_id)


class Log:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._keys = connection, keys

    def append(self, fields: Mapping[str, bytes | str | int]) -> str:
        pairs = [item for pair in fields.items() for item in pair]
        return str(self._connection.call("XADD", self._keys.input, "*", *pairs).decode())

    def append_command(self, command: str, fields: Mapping[str, bytes | str | int]) -> str:
        pairs = [item for pair in fields.items() for item in pair]
        added = self._connection.script("command", [self._keys.input], "_command", command, *pairs)
        return str(added.decode())

    def survey(self, *new_mark: str) -> Survey:
        reply = self._connection.script("survey", self._keys.all, *new_mark)
        values: list[Any] = [v if isinstance(v, int) else (v or b"").decode() for v in reply]
        return Survey(*values)
