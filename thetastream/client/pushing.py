"""A file's rows into a model, each once, however often and in whatever form it is pushed."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetastream.client import Client
from thetastream.client.files import PushedFiles
from thetastream.client.partitions import set_up
from thetastream.design.spec import RowSpec
from thetastream.errors import InputError, NoDataError, StoreError
from thetastream.ingest.files.opening import open_table
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import Rows
from thetastream.ingest.table import WEIGHT, Mask, Table
from thetastream.ingest.wire.outgoing import CELLS_PER_ENTRY
from thetastream.model.tally import Tally
from thetastream.schemas.documents import RejectionCount, Snapshot
from thetastream.schemas.options import DataOptions, Settings

Advance = Callable[[str, float, float | None], None]  # a label, the work done, and its total

_REREADING = {"loss", *DataOptions.model_fields}


@dataclass
class Pushed:
    """The counts are of this file's rows alone."""

    model: Snapshot
    sent: int
    skipped: int  # rows that an earlier push had sent
    learned: int
    rejected: int
    reasons: list[RejectionCount]
    removed: int  # rows of the model that left it, to be replaced or under the new settings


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
            options = {"targets": before.settings.targets, "na": before.settings.na, **options}
        self.tables, meaning = open_table(file, drop, options)
        self._changes = _changes(meaning, before)
        _check_terms(self._changes, before, partitions)
        self._before = set_up(client, name, before, self._changes, partitions)
        self._removed = max(0, before.rows - self._before.rows) if before else 0
        self._rows = self._sent = 0  # of the file's

    def run(
        self, again: bool = False, replace: bool = False, advance: Advance = lambda *progress: None
    ) -> Pushed:
        """Send the rows that the model has not read, and wait until it has learned them."""
        if again and replace:
            raise InputError("give --again or --replace, not both")

        def note_sent(rows: int) -> None:
            self._sent += rows
            advance(f"sent {self._sent:,} rows", self._sent, None)

        def show_progress(now: Snapshot) -> None:
            done = now.rows + now.rejected - self._before.rows - self._before.rejected
            advance(f"learned {done:,} of {self._sent:,} rows", done, self._sent)

        files, known = self._files(), None
        stem = self._stem(None)
        copy = max(
            (int(name.removeprefix(stem)) for name in files.producers if stem in name), default=0
        )
        earlier = files.earlier()
        is_noted = any(each.is_whole and each.producer == f"{stem}1" for each in earlier)
        # A file with the same bytes is known by its entries' numbers alone.
        if (
            not again
            and (not copy or (copy == 1 and is_noted))
            and any(stem not in e.producer for e in earlier)
        ):
            files, known = self._recognised(files, replace)
        producer = f"{self._stem(known)}{copy or 1}"
        sent = files.send(self._tables(known), producer, note_sent)
        if again and not sent:
            sent = files.send(self._tables(None), producer := f"{stem}{copy + 1}", note_sent)

        cut_short = StoreError(
            f'model "{self._model.name}" was reset or deleted during the push, and so lacks part '
            f"of the file; push it again{' without --again' * again} to complete it"
        )
        try:
            after = self._model.sync(on_progress=show_progress)
        except NoDataError:
            raise cut_short from None
        now = self._files()
        relied_on = files.producers if known is not None else []
        if not all(now.has_read(producer, seq) for seq in range(max(sent, default=-1) + 1)) or (
            relied_on and set(now.producers).isdisjoint(relied_on)
        ):
            raise cut_short
        # New settings, or a first success, give the rows that were sent before another outcome.
        is_afresh = not self._before.rows or bool(self._changes.keys() & _REREADING)
        counts = self._count(
            files, after, None if is_afresh else known, None if is_afresh else sent
        )
        return Pushed(after, self._sent, self._rows - self._sent, *counts, self._removed)

    def _files(self) -> PushedFiles:
        partitions = list(map(self._client.model, self._before.partitions))
        return PushedFiles(self._model, partitions, self._before.settings.targets)

    def _stem(self, known: Mask | None) -> str:
        """How the producers start that send these bytes' rows, less any that are known."""
        digest = hashlib.sha256(repr((self.tables.identity(), CELLS_PER_ENTRY)).encode())
        digest.update(b"" if known is None else np.packbits(known).tobytes())
        return f"file:{digest.hexdigest()[:32]}."

    def _recognised(self, files: PushedFiles, replace: bool) -> tuple[PushedFiles, Mask | None]:
        found = files.recognise(self.tables)
        if replace and found.shrunk:
            reply = self._model.forget(producers=files.copies_of(found.shrunk))
            self._removed += reply.removed or 0
            found = (files := self._files()).recognise(self.tables)
        is_unsure = not all(each.is_whole for each in found.akin) and not found.known.all()
        if found.changed or is_unsure:
            changed = f"with {found.changed:,} of its rows changed"
            how = changed if found.changed else "too long ago to tell which rows"
            raise InputError(
                f'nothing was sent: model "{self._model.name}" has read {self.tables.label} '
                f"before, {how}; give --replace to forget the earlier copy, or --again to add this "
                "one as well"
            )
        return files, found.known if found.known.any() else None

    def _tables(self, known: Mask | None) -> Iterator[Table]:
        self._rows = 0
        for table in self.tables:
            start, self._rows = self._rows, self._rows + len(table)
            yield table if known is None else table.only(np.flatnonzero(~known[start : self._rows]))

    def _count(
        self,
        files: PushedFiles,
        after: Snapshot,
        known: Mask | None,
        entries: Collection[int] | None,
    ) -> tuple[int, int, list[RejectionCount]]:
        """How many rows were learned and refused, and why: the model's totals have others' too."""
        rows = self._rows if entries is None else self._sent
        earlier = [] if entries is None else self._before.rejected_by_reason
        is_clean = after.rejected_by_reason == earlier
        if not rows or (is_clean and WEIGHT not in self.tables.names and rows <= after.rows):
            return rows, 0, []
        if not after.rows and not after.design["terms"]:
            own = [each for each in after.rejected_by_reason if not each.example.field]
            if own:  # there are no columns to check a row against
                return 0, rows, own
        designs = {home: home.design() for home in files.homes}
        learned, refused = 0, Tally()
        for seq, home, _, table in files.dealt(self._tables(known)):
            if entries is None or seq in entries:
                checked = Rows.of(table, learned + refused.count)
                usable, refusals = designs[home].check(checked)
                learned += len(usable)
                refused = refused.counting(checked.origins.locate(refusals))
        if learned > after.rows:
            raise StoreError(
                f'model "{after.model}" refused rows of this file before, and no longer has them '
                "buffered to learn; reset it, and push the file again"
            )
        return learned, refused.count, refused.reasons


def _changes(given: dict[str, Any], model: Snapshot | None) -> dict[str, Any]:
    """The options that the model does not have already."""
    settings = model.settings.model_dump() if model else {}
    asked = Settings.parse(settings | given).model_dump(include=set(given))
    if not model:
        return asked
    changes = {name: value for name, value in asked.items() if value != settings[name]}
    if "loss" in changes and "mode" in asked:  # or it would follow the loss
        changes["mode"] = asked["mode"]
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


def _check_terms(changes: dict[str, Any], model: Snapshot | None, partitions: int | None) -> None:
    """Here, as the worker's refusal would leave an empty model behind."""
    settings = (model.settings.model_dump() if model else {}) | changes
    uses = RowSpec.of(Settings.parse(settings)).uses if settings.get("terms") else None
    if partitions and uses and (uses.is_tuned or uses.has_lags):
        raise InputError(
            "cannot use partitions with auto, curve, shrink or a lag: each would make them from "
            "its own rows, so they could not be pooled exactly; leave out --partitions"
        )


def _same_columns(these: list[str], those: list[str]) -> bool:
    return len(these) == len(those) and None not in find_columns(tuple(these), tuple(those))
