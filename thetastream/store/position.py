"""How far a model has read its log, what went missing on the way, and what may be trimmed."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from thetastream.ingest.table import Places
from thetastream.ingest.wire.page import Page
from thetastream.schemas.entries import START, id_order
from thetastream.store.log import StreamInfo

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
    mark: str = ""  # which stream this is, should one of the same name replace it
    fingerprint: int = 0  # of the entry at `last_id`
    spans: list[Span] = field(default_factory=list)

    def count_lost(self, page: Page, info: StreamInfo, has_more: bool) -> int:
        """Count entries that were removed unread, given a read and the info from just after it.

        The count is exact when the read touches either end of the stream; else it can wait.
        """
        if not has_more:
            missing = info.added - self.consumed - len(page)
        elif page and page.id(0) == info.first_id:
            missing = info.added - info.length - self.consumed
        else:
            return 0
        missing = max(missing, 0)
        self.consumed += missing
        return missing

    def advance(self, page: Page, sizes: Places, keep: int) -> None:
        self.last_id, self.fingerprint = page.id(-1), fingerprint(page)
        self.consumed += len(page)
        full, totals, start = max(1, keep // _SPANS), np.cumsum(sizes), 0
        while start < len(page):
            if not self.spans or self.spans[-1].size >= full:
                self.spans.append(Span(START, 0))
            span, before = self.spans[-1], int(totals[start] - sizes[start])
            end = min(int(totals.searchsorted(before + full - span.size)), len(page) - 1)
            end = max(end, start)
            span.last_id = page.id(end)
            span.size += int(totals[end]) - before
            start = end + 1

    def held_by(self, info: StreamInfo, keep: int, page: Page) -> str:
        """The consumer group, if any, that keeps the buffer, with this page, over `keep`."""
        if not info.slowest_group:
            return ""
        sizes = [span.size for span in self.spans if not info.is_done_with(span.last_id)]
        coming = int(page.sizes.sum()) if page and not info.is_done_with(page.id(-1)) else 0
        return info.slowest_group if sum(sizes) + coming > keep else ""

    def trim(self, keep: int, info: StreamInfo) -> str:
        """Drop the oldest spans beyond `keep` bytes. Returns the first id to keep, or ""."""
        excess, dropped = sum(span.size for span in self.spans) - keep, 0
        while excess > 0 and info.is_done_with(self.spans[dropped].last_id):
            excess -= self.spans[dropped].size
            dropped += 1
        if not dropped:
            return ""
        milliseconds, sequence = id_order(self.spans[dropped - 1].last_id)
        del self.spans[:dropped]
        return f"{milliseconds}-{min(sequence + 1, 2**64 - 1)}"


def fingerprint(page: Page) -> int:
    """Of the start of the page's last entry."""
    start = page.spans[page.heads[-2], 0]
    return zlib.crc32(page.data[start : start + min(page.sizes[-1], 1024)].data)
