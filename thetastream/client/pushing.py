"""A file's rows into a model, each once, however often the file is pushed."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetastream.client import Client, Model
from thetastream.client.partitions import set_up
from thetastream.errors import InputError
from thetastream.ingest.files import FileTables
from thetastream.ingest.files.opening import open_table
from thetastream.ingest.names import find_columns
from thetastream.ingest.table import Table
from thetastream.ingest.wire.outgoing import CELLS_PER_ENTRY
from thetastream.schemas.documents import Rejection, RejectionCount, Snapshot

Advance = Callable[[str, float, float | None], None]  # a label, the work done, and its total


@dataclass
class Pushed:
    model: Snapshot
    sent: int
    skipped: int  # rows that an earlier push had sent
    learned: int
    rejected: int
    reasons: list[RejectionCount]


class FilePush:
    """Making one opens the file and configures the model. Only `run` sends rows."""

    def __init__(
        self,
        client: Client,
        name: str,
        file: str,
        options: Mapping[str, Any],
        drop: Sequence[str] = (),
        partitions: int | None = None,
    ) -> None:
        self._client, self._model = client, client.model(name)
        before = self._model.sync() if self._model.exists() else None
        if before:
            options = {"targets": before.settings.targets, **options}
        self.tables, meaning = open_table(file, drop, options)
        changes = _changes(meaning, before) if before else meaning
        self._before = set_up(client, name, before, changes, partitions)

    def run(self, again: bool = False, advance: Advance = lambda *progress: None) -> Pushed:
        """Send the rows that the model has not read, and wait until it has learned them."""
        before, parts, lines = self._before, self._before.partitions, _FileLines()

        def send(producer: str) -> int:
            chunks = lines.counting(self.tables, advance)
            return self._model.push_tables(chunks, lines.record, producer=producer, through=parts)

        def show_progress(now: Snapshot) -> None:
            done = now.rows + now.rejected - before.rows - before.rejected
            advance(f"learned {done:,} of {sent:,} rows", done, sent)

        latest, following = _producers(self.tables, [self._model, *map(self._client.model, parts)])
        sent = send(latest)
        if again and not sent:
            sent = send(following)
        after = self._model.sync(on_progress=show_progress)

        skipped, reasons = lines.rows - sent, list(_new_reasons(before, after, lines))
        learned, rejected = after.rows - before.rows, after.rejected - before.rejected
        if skipped and not after.rows:  # the reasons are as they were the first time
            rejected, reasons = after.rejected, after.rejected_by_reason
        return Pushed(after, sent, skipped, learned, rejected, reasons)


def _producers(tables: FileTables, models: Iterable[Model]) -> tuple[str, str]:
    """The producer of this file's latest copy in the models, or of its first; and of the next."""
    digest = hashlib.sha256(repr((tables.identity(), CELLS_PER_ENTRY)).encode()).hexdigest()
    stem = f"file:{digest[:32]}."
    known = (name.removeprefix(stem) for m in models for name in m.producers() if stem in name)
    latest = max(map(int, filter(str.isdecimal, known)), default=1)
    return f"{stem}{latest}", f"{stem}{latest + 1}"


class _FileLines:
    """The file's line for each row of each entry. Lines step evenly, so they pack very small."""

    def __init__(self) -> None:
        self._steps: dict[str, bytes] = {}
        self.rows = 0  # in the file, sent or not

    def counting(self, tables: Iterable[Table], advance: Advance) -> Iterator[Table]:
        self.rows = 0
        for table in tables:
            self.rows += len(table)
            yield table
            advance(f"sent {self.rows:,} rows", self.rows, None)

    def record(self, entry: str, table: Table) -> None:
        if table.lines is not None:
            steps = np.diff(table.lines, prepend=0).astype(np.int64)
            self._steps[entry] = zlib.compress(steps.tobytes(), 1)

    def locate(self, rejection: Rejection) -> Rejection:
        if rejection.entry not in self._steps:  # another producer's
            return rejection
        steps = np.frombuffer(zlib.decompress(self._steps[rejection.entry]), np.int64)
        return rejection.model_copy(update={"line": int(steps[: rejection.row].sum())})


def _changes(meaning: dict[str, Any], model: Snapshot) -> dict[str, Any]:
    """The options that the model does not have already."""
    settings = model.settings.model_dump()
    changes = {name: value for name, value in meaning.items() if value != settings[name]}
    for name in ("targets", "features", "categorical"):
        if changes.get(name) and _same_columns(changes[name], settings[name] or []):
            del changes[name]
    if model.rows and "targets" in changes:
        old, new = (json.dumps(each["targets"], ensure_ascii=False) for each in (settings, changes))
        raise InputError(
            f'model "{model.model}" has learned to predict {old}, not {new}; '
            "push to a new model, or delete this one first"
        )
    return changes


def _same_columns(these: list[str], those: list[str]) -> bool:
    return len(these) == len(those) and None not in find_columns(tuple(these), tuple(those))


def _new_reasons(before: Snapshot, after: Snapshot, lines: _FileLines) -> Iterator[RejectionCount]:
    earlier = {each.example.kind: each.count for each in before.rejected_by_reason}
    for each in after.rejected_by_reason:
        if (count := each.count - earlier.get(each.example.kind, 0)) > 0:
            yield RejectionCount(count=count, example=lines.locate(each.example))
