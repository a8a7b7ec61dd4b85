"""Entries that name the same fields, in any order, handled together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from thetastream.ingest.cells import numeral, parse_column, parse_numerals, text_of
from thetastream.ingest.table import NOT_TEXT, Places, Table, Text
from thetastream.ingest.wire.page import Page
from thetastream.ingest.wire.scanning import hash_names, numerals_as_json, unfold_json

_FEW_CELLS = 200


@dataclass(frozen=True)
class Group:
    page: Page
    names: list[bytes]
    entries: Places
    cells: Places  # the span of each entry's value for each name

    def only(self, kept: Any) -> "Group":
        return replace(self, entries=self.entries[kept], cells=self.cells[kept])

    def without(self, unwanted: set[bytes]) -> "Group":
        kept = [j for j, name in enumerate(self.names) if name not in unwanted]
        if len(kept) == len(self.names):
            return self
        return replace(self, names=[self.names[j] for j in kept], cells=self.cells[:, kept])

    def column(self, name: bytes) -> Sequence[bytes | None]:
        if name not in self.names:
            return [None] * len(self.entries)
        return self.page.strings(self.cells[:, self.names.index(name)])

    def views(self) -> Iterator[dict[bytes, memoryview]]:
        """Each entry's fields, without a copy."""
        for cells in self.cells.tolist():
            yield dict(zip(self.names, map(self.page.view, cells), strict=True))

    def table(self) -> Table:
        """The entries as rows of plain fields."""
        array, other = numerals_as_json(self.page.data, self.page.spans, self.cells.ravel())
        numbers = parse_numerals(array.tobytes()).reshape(self.cells.shape)
        other, texts = other.reshape(self.cells.shape), {}
        for j in np.flatnonzero(other.any(axis=0)).tolist() if other.any() else ():
            rows = np.flatnonzero(other[:, j])
            numbers[rows, j], text = parse_column(self.page.strings(self.cells[rows, j]))
            if text:
                texts[j] = Text(np.full(len(numbers), NOT_TEXT, np.int32), text.strings)
                texts[j].codes[rows] = text.codes
        names = tuple(name.decode() for name in self.names)
        # For a few cells, seeing that they are spelt as usual costs less than keeping their text.
        is_usual = cache(
            lambda: (
                numbers.size < _FEW_CELLS + 2 * len(names)
                and self.page.strings(self.cells.ravel())
                == [numeral(n).encode() for n in numbers.ravel().tolist()]
            )
        )

        def as_written(j: int) -> Text | None:
            return None if is_usual() else text_of(self.page.strings(self.cells[:, j]))

        return Table(names, [numbers], texts, as_written, self._order_of)

    def _order_of(self, row: int) -> list[str]:
        return [name.decode() for name in self.page.names(self.entries[row])]


def groups_of(page: Page) -> Iterator[Group]:
    page = Page(page.data, *unfold_json(page.data, page.spans, page.heads))
    name_hashes, entry_hashes = hash_names(page.data, page.spans, page.heads)
    order = entry_hashes.argsort(kind="stable")
    edges = np.flatnonzero(np.diff(entry_hashes[order])) + 1
    for entries in np.split(order, edges) if len(page) else ():
        if (spans := _name_spans(page, entries, name_hashes)) is not None:
            yield Group(page, page.names(entries[0]), entries, spans + 1)
            continue
        for entry in entries:  # different names, whose hashes add up alike
            values = np.arange(page.heads[entry] + 2, page.heads[entry + 1], 2)
            yield Group(page, page.names(entry), entry[None], values[None])


def _name_spans(page: Page, entries: Places, name_hashes: Places) -> Places | None:
    """Each entry's names, in the order of the first's. None if they are not the same names."""
    heads = page.heads[entries]
    widths = page.heads[entries + 1] - heads
    if (widths != widths[0]).any():
        return None
    spans: Places = heads[:, None] + np.arange(1, widths[0], 2)
    hashes = name_hashes[spans]
    if (hashes == hashes[0]).all():
        return spans
    as_in_first = hashes.argsort(axis=1)[:, hashes[0].argsort().argsort()]
    spans = np.take_along_axis(spans, as_in_first, axis=1)
    return spans if (name_hashes[spans] == hashes[0]).all() else None
