"""One read of the input stream, decoded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.schemas.documents import Rejection
from thetastream.schemas.entries import command_of, sender
from thetastream.schemas.limits import MAX_ENTRY_BYTES
from thetastream.tables.blocks import BLOCK_FIELDS, from_block
from thetastream.tables.groups import Group, groups_of
from thetastream.tables.late import LATE_FIELDS, Late, Record
from thetastream.tables.page import Page
from thetastream.tables.records import Repeated, add_records, parse_json, rows_of
from thetastream.tables.table import Places, Rows, Table, rejection

Resolver = Callable[[list[Late]], Iterable[Record | Rejection | None]]

_SENDER_FIELDS = {b"_producer", b"_seq"}
_REMEMBERED_PRODUCERS = 1024
_TOO_LARGE = f"the entry is over the limit of {MAX_ENTRY_BYTES} bytes"


@dataclass
class Producers:
    """The last `_seq` of the most recent producers, oldest first."""

    last_seq: dict[str, int] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)  # apart, so that chatter cannot oust them
    at_reset: dict[str, int] = field(default_factory=dict)  # `last_seq`, as the last reset found it

    def admit(self, producer: str, seq: int) -> bool:
        """Whether this entry is new, and not sent again."""
        known = self._table_of(producer)
        last = known.pop(producer, -1)
        known[producer] = max(last, seq)
        if len(known) > _REMEMBERED_PRODUCERS:
            del known[next(iter(known))]
        return seq > last

    def has_read(self, producer: str, seq: int) -> bool:
        return seq <= self._table_of(producer).get(producer, -1)

    def reset(self) -> None:
        """A file may now be pushed again. Any other repeat is still a repeat."""
        self.files, self.at_reset = {}, dict(self.last_seq)

    def rewound(self) -> "Producers":
        """For reading the buffered entries again."""
        return Producers(dict(self.at_reset))

    def _table_of(self, producer: str) -> dict[str, int]:
        return self.files if producer.startswith("file:") else self.last_seq


class Reading:
    """A page of entries, in order."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self._groups = list(groups_of(page))
        self._starts = np.arange(len(page))
        self.commands = sorted(
            entry for g in self._groups if b"_command" in g.names for entry in g.entries.tolist()
        )

    def rows(self, producers: Producers, resolve_late: Resolver) -> Rows:
        """Decode the rows, leaving out commands and entries that were sent again."""
        counts = np.ones(len(self.page), dtype=np.int64)
        refusals: dict[int, Rejection] = {}
        self._screen(producers, counts, refusals)
        wanted = counts > 0
        wanted[list(refusals)] = False

        tables: list[tuple[Places | list[int], Table]] = []
        documents: list[tuple[Places, list[Any]]] = []
        late: list[int] = []
        for whole in self._groups:
            group = whole if wanted.all() else whole.only(wanted[whole.entries])
            group = group.without(_SENDER_FIELDS)
            if LATE_FIELDS.intersection(group.names):
                late += group.entries.tolist()
            elif b"_command" in group.names or not len(group.entries):
                counts[group.entries] = 0
            elif fault := _fault_in_names(whole.names):
                refusals.update(dict.fromkeys(group.entries.tolist(), fault))
            elif b"_json" in group.names:
                documents.append(_parse_documents(group, counts, refusals))
            elif BLOCK_FIELDS.intersection(group.names):
                tables += _joined(dict(_parse_blocks(group, counts, refusals)))
            else:
                tables.append((group.entries, group.table()))
        if late:
            labels, completed = self._resolve(sorted(late), resolve_late, counts, refusals)
            joined = rows_of(completed).parts
            tables += ((labels[places], replace(t, may_have_extras=True)) for t, places in joined)

        starts = self._starts = np.cumsum(counts) - counts
        rows = Rows(int(counts.sum()), locate=self._locate)
        for entry, refusal in refusals.items():
            rows.refuse(starts[entry], refusal.reason, refusal.field, refusal.value)
        for parsed, records in documents:
            add_records(rows, records, _spread(starts[parsed], counts[parsed]))
        for entries, table in tables:
            whole_page = len(table) == rows.count
            rows.add(table, None if whole_page else _spread(starts[entries], counts[entries]))
        return rows

    def _resolve(
        self, entries: list[int], resolve: Resolver, counts: Places, refusals: dict[int, Rejection]
    ) -> tuple[Places, list[Any]]:
        """The labels that complete a row, and those rows."""
        parsed, completed = {}, {}
        commands = set(self.commands)  # met only in a replay, and answered long ago
        for entry in entries:
            fields = self.page.entry(entry)
            try:
                if entry not in commands or command_of(fields[1])["_command"] == "predict":
                    parsed[entry] = Late.of(*fields)
            except InputError as error:
                refusals[entry] = rejection(0, str(error))
        for entry, outcome in zip(parsed, resolve(list(parsed.values())), strict=True):
            if isinstance(outcome, Rejection):
                refusals[entry] = outcome
            elif outcome:
                completed[entry] = outcome
        for entry in entries:
            if entry in commands:
                refusals.pop(entry, None)
            counts[entry] = entry in completed or entry in refusals
        return np.array(list(completed), dtype=np.int64), list(completed.values())

    def _locate(self, refusal: Rejection) -> Rejection:
        """A rejection of one of `rows()`, named by its entry and its place in it."""
        index = int(self._starts.searchsorted(refusal.row - 1, side="right")) - 1
        refusal.entry = self.page.id(index)
        refusal.row -= int(self._starts[index])
        return refusal

    def _screen(self, producers: Producers, counts: Places, refusals: dict[int, Rejection]) -> None:
        senders = [
            sent
            for group in self._groups
            if _SENDER_FIELDS.intersection(group.names)
            for sent in zip(
                group.entries.tolist(),
                group.column(b"_producer"),
                group.column(b"_seq"),
                strict=True,
            )
        ]
        for index, producer, seq in sorted(senders):
            try:
                counts[index] = producers.admit(*sender(producer, seq))
            except InputError as error:
                refusals[index] = rejection(0, str(error), "_seq", seq or "")
        too_large = (self.page.sizes > MAX_ENTRY_BYTES) & (counts > 0)
        for index in np.flatnonzero(too_large).tolist():
            refusals[index] = rejection(0, _TOO_LARGE)


def _fault_in_names(names: list[bytes]) -> Rejection | None:
    fields = set(names) - _SENDER_FIELDS
    try:
        text = [name.decode() for name in names]
    except UnicodeDecodeError as error:
        return rejection(0, "a field's name is not UTF-8", value=error.object)
    if len(set(text)) < len(text):
        return rejection(0, "the field is named twice", Repeated(text).name)
    if not fields:
        return rejection(0, "the entry holds no columns")
    form = {b"_json"} if b"_json" in fields else BLOCK_FIELDS if fields & BLOCK_FIELDS else fields
    for stray in sorted(fields - form):
        return rejection(0, "this field cannot stand beside _json or _block", stray.decode())
    return None


def _parse_documents(
    group: Group, counts: Places, refusals: dict[int, Rejection]
) -> tuple[Places, list[Any]]:
    """The entries that hold valid JSON, and their rows."""
    parsed, records = [], []
    texts = group.page.strings(group.cells[:, 0])
    for index, text in zip(group.entries.tolist(), texts, strict=True):
        try:
            document = parse_json(text)
        except InputError as error:
            refusals[index] = rejection(0, str(error), "_json", text)
            continue
        parsed.append(index)
        if type(document) is list:
            counts[index] = len(document)
            records += document
        else:
            records.append(document)
    return np.array(parsed, dtype=np.int64), records


def _parse_blocks(
    group: Group, counts: Places, refusals: dict[int, Rejection]
) -> Iterator[tuple[int, Table]]:
    for index, cells in zip(group.entries.tolist(), group.cells.tolist(), strict=True):
        values = map(group.page.view, cells)
        try:
            table = from_block(dict(zip(group.names, values, strict=True)))
        except InputError as error:
            refusals[index] = rejection(0, str(error), "_block")
            continue
        counts[index] = len(table)
        if len(table):
            yield index, table


def _joined(blocks: dict[int, Table]) -> Iterator[tuple[list[int], Table]]:
    """Blocks of numbers with the same columns, as one table."""
    alike = defaultdict(list)
    for index, table in blocks.items():
        alike[index if table.texts or table.refused else table.names].append(index)
    for indices in alike.values():
        table = blocks[indices[0]]
        if len(indices) > 1:
            table = Table(table.names, [np.concatenate([blocks[i].blocks[0] for i in indices])])
        yield indices, table


def _spread(starts: Places, counts: Places) -> Places:
    """The places start, start + 1, … of each entry's rows, end to end."""
    places = np.arange(int(counts.sum()), dtype=np.int64)
    places += np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return places
