"""One read of the input stream, decoded."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.ingest.names import repeated
from thetastream.ingest.records import Reread, add_records, json_as_written, parse_json
from thetastream.ingest.rows import Origins, Refusal, Rows
from thetastream.ingest.table import Places, Table
from thetastream.ingest.wire.batch import Batch
from thetastream.ingest.wire.blocks import BLOCK_FIELDS, from_block
from thetastream.ingest.wire.groups import Group, groups_of
from thetastream.ingest.wire.late import LATE_FIELDS, LateEntry
from thetastream.ingest.wire.page import Page
from thetastream.ingest.wire.scanning import entry_ids
from thetastream.schemas.entries import Stamp, command_of, sender
from thetastream.schemas.limits import MAX_ENTRY_BYTES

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
        self._counts = np.ones(len(self.page), np.int64)  # of each entry's rows
        self._refusals: dict[int, Refusal] = {}  # of whole entries
        stamps = dict(sorted(self._stamps()))
        for index in np.flatnonzero(self.page.sizes > MAX_ENTRY_BYTES).tolist():
            self._refusals[index] = Refusal(0, _TOO_LARGE)
        wanted = np.ones(len(self.page), bool)
        wanted[list(self._refusals)] = False

        tables: list[tuple[Places | list[int], Table]] = []
        documents: list[tuple[list[int], list[Any], Reread]] = []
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
            elif b"_json" in group.names:
                documents.append(self._documents(group))
            elif BLOCK_FIELDS.intersection(group.names):
                tables += _joined(dict(self._blocks(group)))
            else:
                tables.append((group.entries, group.table()))

        counts, ids = self._counts, entry_ids(self.page.data, self.page.spans, self.page.heads)
        rows = Rows(Origins.of_entries(ids, counts))
        starts = rows.origins.starts
        for index in self._refusals.keys() - set(self.commands):
            rows.refused.append(self._refusals[index]._replace(place=starts[index]))
        for parsed, records, reread in documents:
            add_records(rows, records, _spread(starts[parsed], counts[parsed]), reread)
        for entries, table in tables:
            rows.add(table, _spread(starts[entries], counts[entries]))
        ends = (self.page.id(0), self.page.id(-1)) if self.page else ("", "")
        return Batch(rows, int(counts.sum()), stamps, dict(sorted(late.items())), *ends)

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

    def _documents(self, group: Group) -> tuple[list[int], list[Any], Reread]:
        """The entries that hold valid JSON, and their rows."""
        parsed, records = {}, []
        texts = group.page.strings(group.cells[:, 0])
        for index, text in zip(group.entries.tolist(), texts, strict=True):
            try:
                rows = _listed(parse_json(text))
            except InputError as error:
                self._refusals[index] = Refusal(0, str(error), "_json", text)
                continue
            parsed[index], self._counts[index] = text, len(rows)
            records += rows
        reread = cache(
            lambda: [r for text in parsed.values() for r in _listed(json_as_written(text))]
        )
        return list(parsed), records, reread

    def _blocks(self, group: Group) -> Iterator[tuple[int, Table]]:
        for index, cells in zip(group.entries.tolist(), group.cells.tolist(), strict=True):
            try:
                table = from_block(dict(zip(group.names, map(group.page.view, cells), strict=True)))
            except InputError as error:
                self._refusals[index] = Refusal(0, str(error), "_block")
                continue
            self._counts[index] = len(table)
            yield index, table


def _listed(document: Any) -> list[Any]:
    return document if type(document) is list else [document]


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


def _joined(blocks: dict[int, Table]) -> Iterator[tuple[list[int], Table]]:
    """Blocks with the same columns, as one table."""
    alike = defaultdict(list)
    for index, table in blocks.items():
        alike[index if table.refused else table.names].append(index)
    for indices in alike.values():
        yield indices, Table.join([blocks[index] for index in indices])


def _spread(starts: Places, counts: Places) -> Places:
    """The places start, start + 1, … of each entry's rows, end to end."""
    places = np.arange(int(counts.sum()), dtype=np.int64)
    places += np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return places
