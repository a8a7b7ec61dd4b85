"""One read of the input stream, decoded. Entries with the same fields are handled together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import compress
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from thetastream.errors import InputError
from thetastream.schemas.documents import Rejection
from thetastream.schemas.entries import Entry, sender
from thetastream.schemas.limits import MAX_ENTRY_BYTES
from thetastream.tables.blocks import from_block
from thetastream.tables.cells import table_of
from thetastream.tables.records import Repeated, add_records, parse_json
from thetastream.tables.table import Places, Rows, Table, rejection

_SENDER_FIELDS = {b"_producer", b"_seq"}
_BLOCK_FIELDS = {b"_columns", b"_block"}
_REMEMBERED_PRODUCERS = 1024
_FEW_ORDERS = 8  # with more field orders than this in a read, rows are matched up by name


@dataclass
class Producers:
    """The last `_seq` of the most recent producers, oldest first."""

    last_seq: dict[str, int] = field(default_factory=dict)

    def admit(self, producer: str, seq: int) -> bool:
        """Whether this entry is new, and not sent again."""
        last = self.last_seq.pop(producer, -1)
        self.last_seq[producer] = max(last, seq)
        if len(self.last_seq) > _REMEMBERED_PRODUCERS:
            del self.last_seq[next(iter(self.last_seq))]
        return seq > last


@dataclass
class _Group:
    """Entries with the same field names in the same order, and their values by field."""

    names: tuple[bytes, ...]
    indices: Places
    columns: list[list[bytes]]

    def only(self, kept: Any) -> "_Group":
        columns = [list(compress(column, kept)) for column in self.columns]
        return _Group(self.names, self.indices[kept], columns)

    def column(self, name: bytes) -> Sequence[bytes | None]:
        present = name in self.names
        return self.columns[self.names.index(name)] if present else [None] * len(self.indices)


class Reading:
    """Entries from the stream, in order."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._groups = list(_group(list(map(itemgetter(1), entries))))
        commands = [int(g.indices[0]) for g in self._groups if b"_command" in g.names]
        self.first_command = min(commands, default=None)
        self.sizes = np.zeros(len(entries), dtype=np.int64)
        for group in self._groups:
            self.sizes[group.indices] = _sizes(group)
        self._starts = np.arange(len(entries))

    def rows(self, producers: Producers) -> Rows:
        """Decode the rows, leaving out commands and entries that were sent again."""
        counts = np.ones(len(self.entries), dtype=np.int64)
        refusals: dict[int, Rejection] = {}
        self._screen(producers, counts, refusals)
        wanted = counts > 0
        wanted[list(refusals)] = False

        plain: list[_Group] = []
        blocks: dict[int, Table] = {}
        documents: list[tuple[Places, list[Any]]] = []
        for whole in self._groups:
            group = whole if wanted[whole.indices].all() else whole.only(wanted[whole.indices])
            fields = set(group.names) - _SENDER_FIELDS
            if b"_command" in fields or not len(group.indices):
                counts[group.indices] = 0
            elif fault := _fault_in_names(group.names, fields):
                refusals.update(dict.fromkeys(group.indices.tolist(), fault))
            elif b"_json" in fields:
                documents.append(_parse_documents(group, counts, refusals))
            elif fields & _BLOCK_FIELDS:
                blocks.update(_parse_blocks(group, counts, refusals))
            else:
                plain.append(group)

        starts = self._starts = np.cumsum(counts) - counts
        rows = Rows(int(counts.sum()))
        for index, refusal in refusals.items():
            rows.refuse(starts[index], refusal.reason, refusal.field, refusal.value)
        for indices, records in documents:
            add_records(rows, records, _spread(starts[indices], counts[indices]))
        for members, table in _joined(blocks):
            rows.parts.append((table, _spread(starts[members], counts[members])))
        _add_plain(rows, plain, starts)
        return rows

    def locate(self, refusal: Rejection) -> Rejection:
        """A rejection of one of `rows()`, named by its entry and its place in it."""
        index = int(self._starts.searchsorted(refusal.row - 1, side="right")) - 1
        refusal.entry = self.entries[index][0].decode()
        refusal.row -= int(self._starts[index])
        return refusal

    def _screen(self, producers: Producers, counts: Places, refusals: dict[int, Rejection]) -> None:
        senders = [
            sent
            for group in self._groups
            if _SENDER_FIELDS.intersection(group.names)
            for sent in zip(
                group.indices.tolist(),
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
        for index in np.flatnonzero((self.sizes > MAX_ENTRY_BYTES) & (counts > 0)).tolist():
            refusals[index] = rejection(
                0, f"the entry is over the limit of {MAX_ENTRY_BYTES} bytes"
            )


def _group(entries: list[list[bytes]]) -> Iterator[_Group]:
    lengths = np.fromiter(map(len, entries), np.int64, len(entries))
    for length in set(lengths.tolist()):
        indices = np.flatnonzero(lengths == length)
        chosen = entries if len(indices) == len(entries) else [entries[i] for i in indices.tolist()]
        flat: list[bytes] = reduce(iadd, chosen, [])
        names = flat[:length:2]
        if flat[::2] == names * len(chosen):
            yield _Group(tuple(names), indices, [flat[j::length] for j in range(1, length, 2)])
            continue
        by_names = defaultdict(list)
        for index, fields in zip(indices.tolist(), chosen, strict=True):
            by_names[tuple(fields[::2])].append(index)
        for header, members in by_names.items():
            flat = reduce(iadd, (entries[index] for index in members), [])
            yield _Group(header, np.array(members), [flat[j::length] for j in range(1, length, 2)])


def _sizes(group: _Group) -> Any:
    """The bytes in each entry; rows of plain fields, which are alike, share their average."""
    names = sum(map(len, group.names))
    if b"_json" in group.names or b"_block" in group.names:
        return names + sum(np.fromiter(map(len, column), np.int64) for column in group.columns)
    return names + sum(len(b"".join(column)) for column in group.columns) // len(group.indices)


def _fault_in_names(names: tuple[bytes, ...], fields: set[bytes]) -> Rejection | None:
    try:
        text = [name.decode() for name in names]
    except UnicodeDecodeError as error:
        return rejection(0, "a field's name is not UTF-8", value=error.object)
    if len(set(text)) < len(text):
        return rejection(0, "the field is named twice", Repeated(text).name)
    if not fields:
        return rejection(0, "the entry holds no columns")
    form = {b"_json"} if b"_json" in fields else _BLOCK_FIELDS if fields & _BLOCK_FIELDS else fields
    for stray in sorted(fields - form):
        return rejection(0, "this field cannot stand beside _json or _block", stray.decode())
    return None


def _parse_documents(
    group: _Group, counts: Places, refusals: dict[int, Rejection]
) -> tuple[Places, list[Any]]:
    """The entries that hold valid JSON, and their rows."""
    parsed, records = [], []
    texts = group.columns[group.names.index(b"_json")]
    for index, text in zip(group.indices.tolist(), texts, strict=True):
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
    group: _Group, counts: Places, refusals: dict[int, Rejection]
) -> Iterator[tuple[int, Table]]:
    for index, *values in zip(group.indices.tolist(), *group.columns, strict=True):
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
        alike[index if table.texts else table.names].append(index)
    for indices in alike.values():
        table = blocks[indices[0]]
        if len(indices) > 1:
            table = Table(table.names, [np.concatenate([blocks[i].blocks[0] for i in indices])])
        yield indices, table


def _add_plain(rows: Rows, groups: list[_Group], starts: Places) -> None:
    records: list[dict[str, bytes]] = []
    for group in groups:
        wanted = [name not in _SENDER_FIELDS for name in group.names]
        names = [name.decode() for name in compress(group.names, wanted)]
        columns = list(compress(group.columns, wanted))
        if len(groups) <= _FEW_ORDERS:
            rows.parts.append((table_of(names, columns), starts[group.indices]))
        else:
            records += (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    if records:
        places = starts[np.concatenate([group.indices for group in groups])]
        order = places.argsort()
        add_records(rows, [records[index] for index in order.tolist()], places[order])


def _spread(starts: Places, counts: Places) -> Places:
    """The places start, start + 1, … of each entry's rows, end to end."""
    places = np.arange(int(counts.sum()), dtype=np.int64)
    places += np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return places
