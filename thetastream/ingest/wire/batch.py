"""Some entries, decoded."""

from dataclasses import dataclass

import numpy as np

from thetastream.ingest.rows import Origins, Rows
from thetastream.ingest.wire.late import LateEntry
from thetastream.schemas.entries import Stamp, id_order


@dataclass(frozen=True)
class Batch:
    """Their rows, and by each entry's index, what only a model can settle."""

    rows: Rows  # each late entry has a place in it, which is empty
    size: int  # how many places there are
    stamps: dict[int, Stamp]
    late: dict[int, LateEntry]
    first_id: str  # "" if there are no entries
    last_id: str

    @classmethod
    def of(cls, late: LateEntry) -> "Batch":
        ids = np.array([id_order(late.entry)], np.uint64)
        return cls(
            Rows(Origins.of_entries(ids, np.ones(1, np.int64))),
            1,
            {},
            {0: late},
            late.entry,
            late.entry,
        )
