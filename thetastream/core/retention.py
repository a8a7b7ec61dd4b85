"""Two ways to keep the rows that J covers: as their summary alone, or whole.

In both, what is old never changes, and so is stored once. It may lack the newest features.
"""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from thetastream.core.aging import NEVER, OPEN_ROWS, Aging, Clock
from thetastream.core.blocks import Blocks
from thetastream.core.examples import Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.outline import Outline
from thetastream.core.sparse import compact, dense, joined
from thetastream.core.summary import Summary

WIDE = 128  # from this many features on, work that costs d² or more is put off where it can be

_ROWS_TO_SETTLE = 100
_CHUNKS, _SMALLEST_CHUNK = 64, 256


def chunk_rows(window_size: int) -> int:
    return max(window_size // _CHUNKS, _SMALLEST_CHUNK)


def summary_of(rows: Examples) -> Summary:
    """They may be sparse."""
    empty = Summary.empty(rows.X.shape[1] + rows.Y.shape[1])
    return reduce(Summary.add, Blocks.of(rows).dense(), empty) if len(rows) else empty


@dataclass(frozen=True)
class RunningSummary:
    settled: Summary
    latest: Examples  # each merge rounds, and costs d² to store, so rows join many at a time
    aging: Aging = field(default_factory=Aging)
    settled_at: float = NEVER  # by a clock, the time that `settled` is weighted for
    is_rough: bool = False  # as in `Summary.add`
    _merged: tuple[Summary, int] | None = None  # with this many of the latest, if they are wide

    def add(self, examples: Examples) -> "RunningSummary":
        enough = max(_ROWS_TO_SETTLE, (d := examples.X.shape[1]) // 4)
        if isinstance(self.aging, Clock):
            return self._add_by(self.aging, examples, enough)
        if len(examples) >= enough:
            settled = self._merge(self.summary, examples)
        elif len(latest := Examples.join([self.latest, examples])) >= enough:
            settled = self._merge(self.settled, latest)
        elif d >= WIDE and "summary" in vars(self):
            return replace(self, latest=latest, _merged=(self.summary, len(self.latest)))
        else:
            return replace(self, latest=latest)
        return RunningSummary(
            settled, self.latest[np.arange(0)], self.aging, is_rough=self.is_rough
        )

    def mapped(self, change: FeatureMap) -> "RunningSummary":
        settled = self.settled.following(change, self.latest)
        merged = self._merged if settled is self.settled else None
        return replace(self, settled=settled, latest=change.examples(self.latest), _merged=merged)

    @cached_property
    def summary(self) -> Summary:
        summary, rows = self._merged or (self.settled, 0)
        return self._merge(summary, self.latest[rows:])

    @cached_property
    def outline(self) -> Outline | Summary:
        if self.latest.X.shape[1] < WIDE:
            return self.summary
        say = 0.5 ** self.aging.half_lives(len(self.latest), self.settled_at)
        return Outline(self.settled, say, self.aging.faded(self.latest))

    def _add_by(self, clock: Clock, examples: Examples, enough: int) -> "RunningSummary":
        """The last few rows stay loose, since their times may yet change."""
        clock, latest = clock.after(self.latest, examples)
        after = replace(self, latest=latest, aging=clock)
        if len(latest) < enough:
            return after
        settled = after._merge(self.settled, latest[:-OPEN_ROWS])
        return RunningSummary(
            settled, latest[np.arange(-OPEN_ROWS, 0)], clock, clock.now, self.is_rough
        )

    def _merge(self, summary: Summary, examples: Examples) -> Summary:
        half_lives = self.aging.half_lives(len(examples), self.settled_at)
        return (
            summary.widened(examples)
            .faded(half_lives)
            .add(self.aging.faded(examples), self.is_rough)
        )


@dataclass(frozen=True)
class Window:
    """The last rows. Their summary is made afresh, so a row that leaves leaves no trace."""

    size: int
    chunks: dict[int, Examples]  # by number; they may be sparse
    latest: Examples  # the newest rows: less than a chunk
    _inner: "_Inner"

    @classmethod
    def of(cls, size: int, chunks: dict[int, Examples], latest: Examples) -> "Window":
        inner = _Inner(list(chunks.values())[1:], latest.X.shape[1], latest.Y.shape[1])
        return cls(size, chunks, latest, inner)

    @property
    def settled(self) -> Summary:
        """Of all chunks but the oldest, which is partly out."""
        return self._inner.summary

    def add(self, examples: Examples) -> "Window":
        full, chunks, d = self._chunk_rows, dict(self.chunks), self.latest.X.shape[1]
        latest, coming = self.latest, examples[-self.size :]
        while len(coming):
            room = full - len(latest)
            latest, coming = Examples.join([latest, dense(coming[:room], d)]), coming[room:]
            if len(latest) == full:
                chunks[max(chunks, default=-1) + 1], latest = compact(latest), latest[np.arange(0)]
        latest = latest[-self.size :]
        while (len(chunks) - 1) * full + len(latest) >= self.size:
            del chunks[min(chunks)]
        if chunks == self.chunks:
            return replace(self, latest=latest)
        return self.of(self.size, chunks, latest)

    def holding(self, rows: Examples) -> "Window":
        """These in the place of its own."""
        return self.of(self.size, {}, self.latest[:0]).add(rows)

    def mapped(self, change: FeatureMap) -> "Window":
        d, latest = self.latest.X.shape[1], change.examples(self.latest)
        if change.only_widens(d):
            return replace(self, latest=latest)
        chunks = {n: compact(change.examples(dense(chunk, d))) for n, chunk in self.chunks.items()}
        return self.of(self.size, chunks, latest)

    def examples(self) -> Examples:
        """Also those that have left the oldest chunk."""
        return joined([*self.chunks.values(), self.latest], self.latest.X.shape[1])

    @cached_property
    def summary(self) -> Summary:
        return self.settled.widened(self.latest).add(self._loose)

    @cached_property
    def outline(self) -> Outline | Summary:
        is_wide = self.latest.X.shape[1] >= WIDE
        return Outline(self.settled, 1.0, self._loose) if is_wide else self.summary

    @property
    def loose_rows(self) -> int:
        """How many count, beside those that are settled."""
        chunks = len(self.chunks) * self._chunk_rows
        return min(self.size, chunks + len(self.latest)) - max(0, chunks - self._chunk_rows)

    @property
    def _chunk_rows(self) -> int:
        return chunk_rows(self.size)

    @property
    def _loose(self) -> Examples:
        if not self.chunks:
            return self.latest
        oldest = dense(self.chunks[min(self.chunks)], self.latest.X.shape[1])
        return Examples.join([oldest, self.latest])[-self.loose_rows :]


@dataclass(frozen=True)
class _Inner:
    chunks: list[Examples]
    d: int
    k: int

    @cached_property
    def summary(self) -> Summary:
        return summary_of(joined(self.chunks, self.d)) if self.chunks else Summary.empty(self.k)
