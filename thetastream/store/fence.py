"""A worker's hold on one model: claim it, commit behind the fence, and let it go."""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from thetastream.errors import NoDataError, StoreError
from thetastream.schemas.documents import Rejection, Result, Snapshot, Unsent
from thetastream.schemas.entries import ID_PART
from thetastream.schemas.limits import KEPT_REJECTIONS
from thetastream.store import pieces
from thetastream.store.connection import Connection
from thetastream.store.keys import Keys
from thetastream.store.log import StreamInfo

_RESULTS_BYTES = 32 * 2**20
_FEWEST_RESULTS, _MOST_RESULTS = 100, 1000
_NEWS_SECONDS, _OLD_RESULTS = 5, 32  # past that age, this many of each kind are kept
_FAULT_SECONDS = 15
_LARGE_BYTES, _BULKY_BYTES = 2**18, 4 * 2**20  # a value; a commit
_DOCUMENT_END = "document_end"  # the commit reads this part, so it stays whole

Value = bytes | str | int


class FencedError(StoreError):
    """The model changed hands, or its stored state is not the one that this worker read."""


@dataclass
class Change:
    """All that one commit writes."""

    parts: Mapping[str, bytes]  # the state, whole
    ids: Mapping[str, bytes]  # of its parts for pending ids, only those that changed; b"" deletes
    snapshot: Snapshot
    results: Sequence[Unsent]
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
        self._pieces: dict[str, list[str]] = {}  # of the stored parts that have any
        self.deaths = 0  # of workers that were running the command that comes next
        self._untidy, self._tidied_at, self._published_at = 0, time.monotonic(), 0.0

    def claim(
        self, newest_format: int, other_workers: Iterable[str], insist: bool = False
    ) -> dict[str, bytes] | None:
        """The parts of the stored state, or None if the model is still another's."""
        reply = self._connection.script(
            "claim", self._keys.all, self._token, newest_format, int(insist), *other_workers
        )
        if reply == 0:
            raise NoDataError("it has no input stream")
        if reply == 1:
            return None
        if isinstance(reply, bytes):
            return {"format": reply}
        # Outside the script, which would take far longer over a large state.
        reply = self._connection.call("HGETALL", self._keys.state)
        fields = {name.decode(): part for name, part in zip(reply[::2], reply[1::2], strict=True)}
        self._commit, self.deaths = fields.pop("commit", b"").decode(), int(fields.pop("deaths", 0))
        if fields.pop("owner", b"").decode() != self._token:
            raise FencedError("the model changed hands at once")
        fields.pop("progress", None)
        self._pieces = {name: own for name in fields if (own := pieces.named_in(fields[name]))}
        parts = pieces.whole_parts(fields)
        for stray in fields.keys() - parts.keys() - {*chain(*self._pieces.values())}:
            self._write_ahead(stray)
        self._stored = {name: part for name, part in parts.items() if not name.startswith(ID_PART)}
        self._untidy = _OLD_RESULTS * bool(parts)
        return parts

    def verify(self, info: StreamInfo) -> None:
        if (info.owner, info.commit) != (self._token, self._commit):
            raise FencedError("the stored state has changed")

    def commit(self, change: Change) -> None:
        """Store the parts that changed, publish, and trim, as one."""
        commit, snapshot = secrets.token_hex(8), change.snapshot
        document = snapshot.model_dump_json().encode()
        seam = document.rindex(b',"design":{')  # which is long, and seldom changes
        parts = {**change.parts, _DOCUMENT_END: document[seam:]}
        cap = min(max(_RESULTS_BYTES // len(document), _FEWEST_RESULTS), _MOST_RESULTS)
        results = [
            (
                reply.kind,
                "" if model is snapshot else model.model_dump_json(),
                reply.model_dump_json(exclude_none=True),
            )
            for model, reply in change.results
        ]
        rejections = [
            (each.entry, each.row, each.field, each.reason, each.value)
            for each in change.rejections[-KEPT_REJECTIONS:]
        ]
        writes = [*self._writes(parts), *change.ids.items()]
        values: list[Value] = [document[:seam], change.keep_from, cap, KEPT_REJECTIONS]
        values.append(int(change.restarts_journal))
        sections: list[Sequence[Sequence[Value]]] = [change.journal, writes, results, rejections]
        for records in sections:
            values += len(records), *chain.from_iterable(records)
        self._behind_fence("commit", commit, *_packed(values))
        self._commit, self._stored, self.deaths = commit, parts, 0
        self._untidy, self._published_at = self._untidy + len(results), time.monotonic()

    def tidy(self) -> None:
        """Thin out the old results, once enough have come."""
        now = time.monotonic()
        if self._untidy >= _OLD_RESULTS // 2 and now > self._tidied_at + _NEWS_SECONDS:
            self._connection.script("tidy", self._keys.all, _NEWS_SECONDS * 1000, _OLD_RESULTS)
            self._tidied_at = now
            if now > self._published_at + _NEWS_SECONDS + 1:  # none was spared for being news
                self._untidy = 0

    def note_busy(self, starting: str = "") -> None:
        """Given the id of a command, it counts against that if this worker now dies."""
        self._behind_fence("busy", starting)

    def publish_progress(self, progress: Unsent) -> None:
        self._behind_fence("busy", "", Result.of(*progress).to_json())

    def report_fault(self, message: str) -> None:
        """Tell waiting clients why this model is not moving."""
        self._connection.script("fault", self._keys.all, message, _FAULT_SECONDS)

    def clear_fault(self) -> None:
        self._connection.call("DEL", self._keys.fault)

    def release(self) -> None:
        self._connection.script("release", self._keys.all, self._worker)

    def _writes(self, parts: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
        """The fields to write, and with b"" those to delete. What is too much is sent ahead."""
        changed = {name: part for name, part in parts.items() if part != self._stored.get(name)}
        changed |= dict.fromkeys(self._stored.keys() - parts.keys(), b"")
        is_bulky = sum(map(len, changed.values())) > _BULKY_BYTES
        for name, part in changed.items():
            yield from ((piece, b"") for piece in self._pieces.pop(name, ()))
            field = part
            if is_bulky and len(part) >= _LARGE_BYTES and name != _DOCUMENT_END:
                field, own = pieces.cut(part)
                self._pieces[name] = list(own)
                for piece in own.items():
                    self._write_ahead(*piece)
            yield name, field

    def _write_ahead(self, name: str, *piece: memoryview) -> None:
        token = f"{self._worker}:{secrets.token_hex(8)}"
        self._behind_fence("ahead", token, name, *piece)
        self._token = token

    def _behind_fence(self, script: str, *arguments: Value | memoryview) -> None:
        fence = self._token, self._commit
        if not self._connection.script(script, self._keys.all, *fence, *arguments):
            raise FencedError("another worker owns the model, or has committed since")


def _packed(values: Iterable[Value]) -> list[Value]:
    """As commit.lua takes them."""
    raw = [value if isinstance(value, bytes) else str(value).encode() for value in values]
    lengths = " ".join(str(len(each)) if len(each) < _LARGE_BYTES else "-" for each in raw)
    small = b"".join(each for each in raw if len(each) < _LARGE_BYTES)
    return [lengths, small, *(each for each in raw if len(each) >= _LARGE_BYTES)]
