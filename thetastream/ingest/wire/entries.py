"""One read of the input stream, sorted into commands, late entries, refused ones and rows."""

from collections.abc import Iterator

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.names import repeated
from thetastream.ingest.rows import Refusal
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.blocks import BLOCK_FIELDS
from thetastream.ingest.wire.groups import Group, groups_of
from thetastream.ingest.wire.late import LATE_FIELDS, LateEntry
from thetastream.ingest.wire.page import Page
from thetastream.ingest.wire.pieces import Pieces
from thetastream.ingest.wire.scanning import MOST_SPANS, entry_ids
from thetastream.schemas.entries import Stamp, command_of, sender
from thetastream.schemas.limits import MAX_ENTRY_BYTES, MAX_ROW_BYTES, ROW_LIMIT

_SENDER_FIELDS = {b"_producer", b"_seq"}
_TOO_LARGE = f"the entry is over the limit of {MAX_ENTRY_BYTES} bytes"


class Entries:
    def __init__(self, page: Page) -> None:
        self.page = page
        self._groups = list(groups_of(page))
        self.commands = sorted(
            entry for g in self._groups if b"_command" in g.names for entry in g.entries.tolist()
        )

    def decode(self) -> Batch:
        self._refusals: dict[int, Refusal] = {}  # of whole entries
        stamps = dict(sorted(self._stamps()))
        self._refusals.update(self._oversized())
        wanted = np.ones(len(self.page), bool)
        wanted[list(self._refusals)] = False

        with_rows: list[Group] = []
        late: dict[int, LateEntry] = {}
        for whole in self._groups:
            group = whole if wanted.all() else whole.only(wanted[whole.entries])
            group = group.without(_SENDER_FIELDS)
            if LATE_FIELDS.intersection(group.names):
                late.update(self._late(group))
            elif b"_command" in group.names or not len(group.entries):
                continue
            elif refusal := _refusal_of_names(whole.names):
                self._refusals.update(dict.fromkeys(group.entries.tolist(), refusal))
            else:
                with_rows.append(group)

        for index in self.commands:
            self._refusals.pop(index, None)
        ids = entry_ids(self.page.data, self.page.spans, self.page.heads)
        pieces = Pieces(self.page, ids, with_rows, self._refusals)
        ends = (self.page.id(0), self.page.id(-1)) if self.page else ("", "")
        return Batch(pieces.each, ids, stamps, dict(sorted(late.items())), *ends)

    def _oversized(self) -> Iterator[tuple[int, Refusal]]:
        heads, sizes = self.page.heads, self.page.sizes
        for index in np.flatnonzero(sizes > MOST_SPANS).tolist():
            if sizes[index] > MAX_ENTRY_BYTES:
                yield index, Refusal(0, _TOO_LARGE)
            elif heads[index + 1] - heads[index] > MOST_SPANS or (
                sizes[index] > MAX_ROW_BYTES and _is_one_row(self.page.names(index))
            ):
                yield index, Refusal(0, ROW_LIMIT)

    def _stamps(self) -> Iterator[tuple[int, Stamp]]:
        for group in (g for g in self._groups if _SENDER_FIELDS.intersection(g.names)):
            sent = group.entries.tolist(), group.column(b"_producer"), group.column(b"_seq")
            for index, producer, seq in zip(*sent, strict=True):
                try:
                    yield index, Stamp(self.page.id(index), *sender(producer, seq))
                except InputError as error:
                    self._refusals[index] = Refusal(0, str(error), "_seq", seq or "")

    def _late(self, group: Group) -> Iterator[tuple[int, LateEntry]]:
        for index in group.entries.tolist():
            entry_id, fields = self.page.entry(index)
            try:
                if b"_command" not in group.names or command_of(fields)["_command"] == "predict":
                    yield index, LateEntry.of(entry_id, fields)
            except InputError as error:
                self._refusals[index] = Refusal(0, str(error))


def _is_one_row(names: list[bytes]) -> bool:
    return bool(LATE_FIELDS.intersection(names)) or {b"_json", *BLOCK_FIELDS}.isdisjoint(names)


def _refusal_of_names(names: list[bytes]) -> Refusal | None:
    fields = set(names) - _SENDER_FIELDS
    try:
        twice = repeated([name.decode() for name in names])
    except UnicodeDecodeError as error:
        return Refusal(0, "a field's name is not UTF-8", value=error.object)
    if twice is not None:
        return Refusal(0, "the field is named twice", twice)
    if not fields:
        return Refusal(0, "the entry holds no columns")
    form = {b"_json"} if b"_json" in fields else BLOCK_FIELDS if fields & BLOCK_FIELDS else fields
    for stray in sorted(fields - form):
        return Refusal(0, "this field cannot stand beside _json or _block", stray.decode())
    return None
