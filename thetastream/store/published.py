"""Reading what the worker publishes for a model."""

import json
from typing import NamedTuple

from thetastream.schemas.documents import Rejection, Result, Saved, Snapshot
from thetastream.schemas.entries import START, VERSION_PART
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.pieces import joined


class Unparsed(NamedTuple):
    kind: bytes
    document: bytes

    def parse(self) -> Result:
        return Result.model_validate_json(self.document)


class Published:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._keys = connection, keys

    def exists(self) -> bool:
        return bool(self._connection.call("EXISTS", self._keys.input, self._keys.model))

    def snapshot(self) -> Snapshot | None:
        document = self._connection.call("GET", self._keys.model)
        return Snapshot.model_validate_json(document) if document else None

    def with_state(self) -> tuple[Snapshot, dict[str, bytes]] | None:
        """The model and the main parts of its stored state, all of one version."""
        while True:
            document, *pairs = self._connection.script("inspect", self._keys.all)
            fields = dict(zip(map(bytes.decode, pairs[::2]), pairs[1::2], strict=True))
            if not (document and fields["state"]):
                return None
            parts = {name: joined(field or b"", self._field) for name, field in fields.items()}
            if None not in parts.values() or all(self._field(n) == fields[n] for n in fields):
                return Snapshot.model_validate_json(document), {
                    name: part for name, part in parts.items() if part
                }

    def history(self) -> list[Saved]:
        """Oldest first."""
        cursor = None
        documents: dict[bytes, bytes] = {}
        while cursor != b"0":
            cursor, pairs = self._connection.call(
                "HSCAN", self._keys.state, cursor or 0, "MATCH", f"{VERSION_PART}*", "COUNT", 10_000
            )
            documents.update(zip(pairs[::2], pairs[1::2], strict=True))
        whole = filter(None, (joined(document, self._field) for document in documents.values()))
        return sorted(map(Saved.model_validate_json, whole), key=lambda saved: saved.version)

    def part(self, name: str) -> bytes | None:
        """One that never changes, but may go."""
        return (field := self._field(name)) and joined(field, self._field)

    def _field(self, name: str) -> bytes | None:
        field: bytes | None = self._connection.call("HGET", self._keys.state, name)
        return field

    def commit_times(self) -> tuple[int, float]:
        """How many commits were timed, and their seconds in all."""
        count, seconds = json.loads(self._field("commit_times") or b"[0, 0]")
        return count, seconds

    def fault(self) -> str:
        return str((self._connection.call("GET", self._keys.fault) or b"").decode())

    def latest_result_id(self) -> str:
        latest = self._connection.call("XREVRANGE", self._keys.results, "+", "-", "COUNT", 1)
        return str(latest[0][0].decode()) if latest else START

    def results(self, after: str, seconds: float) -> list[tuple[str, Result]]:
        """The results after this id, waiting up to `seconds` for the first."""
        return [(key, each.parse()) for key, each in self.unparsed_results(after, seconds)]

    def unparsed_results(self, after: str, seconds: float | None) -> list[tuple[str, Unparsed]]:
        """With no `seconds`, it does not wait."""
        key = self._keys.results
        block = [] if seconds is None else ["BLOCK", max(1, round(seconds * 1000))]
        reply = self._connection.call("XREAD", *block, "STREAMS", key, after, key=key)
        entries = reply[0][1] if reply else []
        return [(entry.decode(), Unparsed(fields[1], fields[3])) for entry, fields in entries]

    def rejections(self, count: int, since: str) -> list[Rejection]:
        oldest = since.partition("-")[0]  # an entry is refused no sooner than it is added
        entries = self._connection.call(
            "XREVRANGE", self._keys.rejected, "+", oldest, "COUNT", count
        )
        return [
            Rejection.model_validate(dict(zip(map(bytes.decode, f[::2]), f[1::2], strict=True)))
            for _, f in reversed(entries or [])
        ]

    def delete(self) -> bool:
        return bool(self._connection.call("UNLINK", *self._keys.all))


def commits_of(connection: Connection, models: list[str]) -> dict[str, str]:
    """Each model's latest commit, which changes whenever it does; "" if it has none."""
    keys = {name: Keys(name).state for name in models}
    replies = connection.call_many({key: ("HGET", key, "commit") for key in keys.values()})
    for key, reply in replies.items():
        if isinstance(reply, Exception):  # asked alone, it is redirected or fails in the usual way
            replies[key] = connection.call("HGET", key, "commit")
    return {name: (replies[key] or b"").decode() for name, key in keys.items()}
