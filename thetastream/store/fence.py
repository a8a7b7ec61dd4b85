"""A worker's hold on one model: claim it, commit behind the fence, and let it go."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from thetastream.errors import StoreError
from thetastream.schemas.documents import Rejection, Result, Snapshot
from thetastream.schemas.entries import ID_PART
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import StreamInfo

_RESULTS_BYTES = 32 * 2**20
_FEWEST_RESULTS, _MOST_RESULTS = 100, 1000
_REJECTIONS_CAP = 10_000
_FAULT_SECONDS = 15


class FencedError(StoreError):
    """The model changed hands, or its stored state is not the one that this worker read."""


@dataclass
class Change:
    """All that one commit writes."""

    parts: Mapping[str, bytes]  # the state, whole
    ids: Mapping[str, bytes]  # of its parts for pending ids, only those that changed; b"" deletes
    snapshot: Snapshot
    results: Sequence[Result]
    rejections: Sequence[Rejection]
    keep_from: str  # the input and its journal are trimmed up to this id, if any
    journal: Sequence[tuple[str, bytes]]  # new records, by id
    restarts_journal: bool


class Fence:
    def __init__(self, connection: Connection, keys: Keys, worker: str) -> None:
        self._connection, self._keys = connection, keys
        self._worker, self._token = worker, f"{worker}:{secrets.token_hex(8)}"
        self._commit = ""
        self._stored: dict[str, bytes] = {}

    def claim(
        self, newest_format: int, other_workers: Iterable[str], insist: bool = False
    ) -> dict[str, bytes] | None:
        """The parts of the stored state; None if the model is gone or is still another's."""
        reply = self._connection.script(
            "claim", self._keys.all, self._token, newest_format, int(insist), *other_workers
        )
        if reply is None:
            return None
        parts = {name.decode(): part for name, part in zip(reply[::2], reply[1::2], strict=True)}
        parts.pop("owner", None)
        self._commit = parts.pop("commit", b"").decode()
        self._stored = {name: part for name, part in parts.items() if not name.startswith(ID_PART)}
        return parts

    def verify(self, info: StreamInfo) -> None:
        if (info.owner, info.commit) != (self._token, self._commit):
            raise FencedError("the stored state has changed")

    def commit(self, change: Change) -> None:
        """Store the parts that changed, publish, and trim, as one."""
        commit, parts = secrets.token_hex(8), change.parts
        rejections = change.rejections[-_REJECTIONS_CAP:]
        writes: list[bytes | str | int] = [int(change.restarts_journal), len(change.journal)]
        for record in change.journal:
            writes += record
        writes.append(len(rejections))
        for refusal in rejections:
            writes += refusal.entry, refusal.row, refusal.field, refusal.reason, refusal.value
        for name in parts.keys() | self._stored.keys():
            if parts.get(name) != self._stored.get(name):
                writes += name, parts.get(name, b"")
        writes += chain.from_iterable(change.ids.items())
        self._publish(
            commit,
            change.results,
            change.snapshot.model_dump_json(),
            change.keep_from,
            _REJECTIONS_CAP,
            *writes,
        )
        self._commit, self._stored = commit, dict(parts)

    def publish_progress(self, result: Result) -> None:
        self._publish(self._commit, [result])

    def report_fault(self, message: str) -> None:
        """Tell waiting clients why this model is not moving."""
        self._connection.script("fault", self._keys.all, message, _FAULT_SECONDS)

    def clear_fault(self) -> None:
        self._connection.call("DEL", self._keys.fault)

    def release(self) -> None:
        self._connection.script("release", self._keys.all, self._worker)

    def _publish(self, commit: str, results: Sequence[Result], *rest: bytes | str | int) -> None:
        documents = [text for result in results for text in (result.kind, result.to_json())]
        size = len(documents[1]) if documents else 1
        cap = min(max(_RESULTS_BYTES // size, _FEWEST_RESULTS), _MOST_RESULTS)
        fence = self._token, self._commit, commit
        if not self._connection.script(
            "commit", self._keys.all, *fence, cap, len(results), *documents, *rest
        ):
            raise FencedError("another worker owns the model, or has committed since")
