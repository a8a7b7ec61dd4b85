"""Some entries, whose rows are decoded a piece at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thetastream.core.examples import EntryIds
from thetastream.ingest.rows import Origins, Rows
from thetastream.ingest.wire.late import LateEntry
from thetastream.schemas.entries import Stamp, id_order


class Piece(NamedTuple):
    """The rows of some entries that follow one another, or some rows of one large entry."""

    rows: Rows  # each late entry has a place in it, which is empty
    size: int  # how many places there are
    first: int  # the index of its first entry


@dataclass(frozen=True)
class Batch:
    """Their rows, and by each entry's index, what only a model can settle."""

    pieces: Callable[[], Iterable[Piece]]
    ids: EntryIds
    stamps: dict[int, Stamp]
    late: dict[int, LateEntry]
    first_id: str  # "" if there are no entries
    last_id: str

    @property
    def size(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, late: LateEntry) -> "Batch":
        ids = np.array([id_order(late.entry)], np.uint64)
        piece = Piece(Rows(Origins.of_entries(ids, np.ones(1, np.int64))), 1, 0)
        return cls(lambda: [piece], ids, {}, {0: late}, late.entry, late.entry)
