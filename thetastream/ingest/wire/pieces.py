"""A read's rows, in pieces that each take little memory. An ordinary read is one piece."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from thetastream.core.examples import Array, EntryIds
from thetastream.errors import InputError
from thetastream.ingest.long_json import (
    PIECE_BYTES,
    PIECE_VALUES,
    LongJson,
    check_row,
    is_array,
    trimmed,
)
from thetastream.ingest.records import Reread, add_records, json_as_written, parse_json
from thetastream.ingest.rows import Origins, Refusal, Rows
from thetastream.ingest.table import Places, Table
from thetastream.ingest.wire.batch import Piece
from thetastream.ingest.wire.blocks import BLOCK_FIELDS, Block, width_of
from thetastream.ingest.wire.groups import Group
from thetastream.ingest.wire.page import Page
from thetastream.ingest.wire.scanning import weigh_json

_SMALL_READ_BYTES = 2**15
_MOST_ROWS, _MOST_FIELDS, _MOST_BYTES = 2**16, 2**18, 2**23
_LONG_JSON_BYTES = 2 * PIECE_BYTES


@dataclass(frozen=True)
class Pieces:
    page: Page
    ids: EntryIds
    groups: list[Group]  # of the entries that hold rows
    refusals: dict[int, Refusal]  # of whole entries

    def each(self) -> Iterator[Piece]:
        if self.page.sizes.sum() <= _SMALL_READ_BYTES:
            yield from [self._whole(0, len(self.page))] if self.page else ()
            return
        shares, first = np.zeros(len(self.page)), 0
        for group in self.groups:
            shares[group.entries] = _shares(group, self.page.sizes[group.entries])
        ends = shares.cumsum()
        while first < len(shares):
            end = max(first + 1, int(ends.searchsorted(ends[first] - shares[first] + 1, "right")))
            yield from self._cut(first) if shares[first] > 1 else [self._whole(first, end)]
            first = end

    def _whole(self, first: int, end: int) -> Piece:
        counts = np.ones(len(self.page), np.int64)  # of each entry's rows
        refusals = {i: refusal for i, refusal in self.refusals.items() if first <= i < end}
        tables: list[tuple[Places | list[int], Table]] = []
        documents = []
        for group in self._between(first, end):
            if b"_json" in group.names:
                documents.append(_documents(group, counts, refusals))
            elif BLOCK_FIELDS.intersection(group.names):
                tables += _joined(dict(_blocks(group, counts, refusals)))
            else:
                tables.append((group.entries, group.table()))

        rows = Rows(Origins.of_entries(self.ids[first:end], counts[first:end]))
        starts = np.zeros_like(counts)
        starts[first:end] = rows.origins.starts
        rows.refused.extend(each._replace(place=starts[i]) for i, each in refusals.items())
        for parsed, records, reread in documents:
            add_records(rows, records, _spread(starts[parsed], counts[parsed]), reread)
        for entries, table in tables:
            rows.add(table, _spread(starts[entries], counts[entries]))
        return Piece(rows, int(counts[first:end].sum()), first)

    def _cut(self, index: int) -> Iterator[Piece]:
        """One entry. It is checked to its end before any of its rows is given."""
        [group] = self._between(index, index + 1)
        [fields] = group.views()
        text = trimmed(fields[b"_json"]) if b"_json" in fields else None
        try:
            if text is None:
                count = len(block := Block(fields))
            elif is_array(text):
                count = sum(map(len, (array := LongJson(text)).parsed()))
            else:
                check_row(text)
                count = 1
        except InputError as error:
            refusal = Refusal(
                0, str(error), *(("_json", bytes(text[:999])) if text else ["_block"])
            )
            yield replace(self, groups=[], refusals={index: refusal})._whole(index, index + 1)
            return

        def rows_after(earlier: int) -> Rows:
            origins = Origins.of_entries(self.ids[index : index + 1], np.array([count]))
            return Rows(replace(origins, numbers=origins.numbers + earlier))

        if count < 2:
            yield self._whole(index, index + 1)
        elif text is None:
            size = min(_MOST_ROWS, _MOST_BYTES // block.bytes_a_row or 1)
            for start in range(0, count, size):
                rows, table = rows_after(start), block.table(slice(start, start + size))
                rows.add(table, np.arange(len(table)))
                yield Piece(rows, len(table), index)
        else:
            start = 0
            for part in array.texts():
                rows, records = rows_after(start), parse_json(part)
                reread = cache(partial(json_as_written, part))
                add_records(rows, records, np.arange(len(records)), reread)
                yield Piece(rows, len(records), index)
                start += len(records)

    def _between(self, first: int, end: int) -> list[Group]:
        if end - first == len(self.page):
            return self.groups
        near = (g for g in self.groups if g.entries[0] < end and g.entries[-1] >= first)
        parts = (group.only(slice(*group.entries.searchsorted([first, end]))) for group in near)
        return [group for group in parts if len(group.entries)]


def _shares(group: Group, sizes: Places) -> Array:
    """How much of a piece each entry would fill."""
    shares = sizes / _MOST_BYTES
    if b"_json" in group.names:
        shares += sizes > _LONG_JSON_BYTES
        texts = [b"_json"]
    elif BLOCK_FIELDS.intersection(group.names):
        widths = np.array(list(map(cache(width_of), group.column(b"_columns"))))
        shares = np.maximum(shares, sizes / 8 / widths / _MOST_ROWS)
        texts = [b"_text", b"_refused"]
    else:
        return np.maximum(shares, len(group.names) / _MOST_FIELDS)
    for name in set(texts).intersection(group.names):
        cells = group.cells[:, group.names.index(name)].copy()
        weights = weigh_json(group.page.data, group.page.spans, cells)
        shares = np.maximum(shares, weights / PIECE_VALUES)
    return shares


def _documents(
    group: Group, counts: Places, refusals: dict[int, Refusal]
) -> tuple[list[int], list[Any], Reread]:
    """The entries that hold valid JSON, and their rows."""
    parsed, records = {}, []
    texts = group.page.strings(group.cells[:, 0])
    for index, text in zip(group.entries.tolist(), texts, strict=True):
        try:
            rows = _listed(parse_json(text))
        except InputError as error:
            refusals[index] = Refusal(0, str(error), "_json", text)
            continue
        parsed[index], counts[index] = text, len(rows)
        records += rows
    reread = cache(lambda: [r for text in parsed.values() for r in _listed(json_as_written(text))])
    return list(parsed), records, reread


def _listed(document: Any) -> list[Any]:
    return document if type(document) is list else [document]


def _blocks(
    group: Group, counts: Places, refusals: dict[int, Refusal]
) -> Iterator[tuple[int, Table]]:
    for index, fields in zip(group.entries.tolist(), group.views(), strict=True):
        try:
            table = Block(fields).table()
        except InputError as error:
            refusals[index] = Refusal(0, str(error), "_block")
            continue
        counts[index] = len(table)
        yield index, table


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
