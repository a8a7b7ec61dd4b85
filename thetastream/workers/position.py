"""How far a model has read its log, what went missing on the way, and what may be trimmed."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thetastream.schemas.entries import Entry
from thetastream.store.log import START, Survey, id_order
from thetastream.tables.table import Places

_SPANS = 64  # the buffer is trimmed in steps of this fraction of `keep`


@dataclass
class Span:
    """A run of learned entries that is trimmed as one."""

    last_id: str
    size: int


@dataclass
class Position:
    last_id: str = START
    consumed: int = 0  # entries of this stream that were read or lost
    lost: int = 0
    mark: str = ""  # which stream this is, should one of the same name replace it
    fingerprint: int = 0  # of the entry at `last_id`
    spans: list[Span] = field(default_factory=list)

    def count_lost(self, entries: Sequence[Entry], survey: Survey) -> int:
        """Count entries that were removed unread, given a read and a survey made just after it.

        The count is exact when the read touches either end of the stream; else it can wait.
        """
        reached = entries[-1][0].decode() if entries else self.last_id
        if id_order(survey.last_id) <= id_order(reached):
            missing = survey.added - self.consumed - len(entries)
        elif entries and entries[0][0].decode() == survey.first_id:
            missing = survey.added - survey.length - self.consumed
        else:
            return 0
        missing = max(missing, 0)
        self.lost += missing
        self.consumed += missing
        return missing

    def advance(self, entries: Sequence[Entry], sizes: Places, keep: int) -> None:
        self.last_id, self.fingerprint = entries[-1][0].decode(), fingerprint(entries[-1])
        self.consumed += len(entries)
        full, totals, start = max(1, keep // _SPANS), np.cumsum(sizes), 0
        while start < len(entries):
            if not self.spans or self.spans[-1].size >= full:
                self.spans.append(Span(START, 0))
            span, before = self.spans[-1], int(totals[start] - sizes[start])
            end = min(int(totals.searchsorted(before + full - span.size)), len(entries) - 1)
            end = max(end, start)
            span.last_id = entries[end][0].decode()
            span.size += int(totals[end]) - before
            start = end + 1

    def trim(self, keep: int) -> str:
        """Drop the oldest spans beyond `keep` bytes. Returns the first id to keep, or ""."""
        excess, dropped = sum(span.size for span in self.spans) - keep, 0
        while excess > 0:
            excess -= self.spans[dropped].size
            dropped += 1
        if not dropped:
            return ""
        milliseconds, sequence = id_order(self.spans[dropped - 1].last_id)
        del self.spans[:dropped]
        return f"{milliseconds}-{min(sequence + 1, 2**64 - 1)}"


def fingerprint(entry: Entry) -> int:
    return zlib.crc32(b"\0".join(value[:256] for value in entry[1]))
