"""Entries as one buffer and the places of their strings, so that a field costs no Python object."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thetastream.core.lazy import cached_property
from thetastream.ingest.table import Places
from thetastream.schemas.entries import Entry

Bytes = NDArray[np.uint8]


@dataclass(frozen=True)
class Page:
    data: Bytes
    spans: Places  # the start and end of each string
    heads: Places  # the span of each entry's id, which its names and values follow; then the end

    def __len__(self) -> int:
        return len(self.heads) - 1

    def first(self, count: int) -> "Page":
        return Page(self.data, self.spans, self.heads[: count + 1])

    def view(self, span: int) -> memoryview:
        start, end = self.spans[span].tolist()
        return self.data.data[start:end]

    def strings(self, spans: Places | slice) -> list[bytes]:
        data = self.data.data
        starts, ends = self.spans[spans].T.tolist()
        return [data[start:end].tobytes() for start, end in zip(starts, ends, strict=True)]

    def id(self, entry: int) -> str:
        return str(self.view(self.heads[entry % len(self)]), "ascii")

    def names(self, entry: int) -> list[bytes]:
        return self.strings(slice(self.heads[entry] + 1, self.heads[entry + 1], 2))

    def entry(self, entry: int) -> Entry:
        entry_id, *fields = self.strings(slice(self.heads[entry], self.heads[entry + 1]))
        return entry_id, fields

    @cached_property
    def sizes(self) -> Places:
        """The bytes that each entry takes in the buffer."""
        sizes: Places = self.spans[self.heads[1:] - 1, 1] - self.spans[self.heads[:-1], 0]
        return sizes
