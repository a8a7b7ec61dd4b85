"""Two ways to keep the rows that J covers: as their summary alone, or whole.

In both, what is old never changes, and so is stored once. It may lack the newest features.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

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


def faded(examples: Examples, half_life: float | None, later: int = 0) -> Examples:
    """Weighted by their age, given how many rows came after them."""
    if not half_life:
        return examples
    ages = later + np.arange(len(examples))[::-1]
    return replace(examples, weights=examples.each_weight() * np.exp2(-ages / half_life))


@dataclass(frozen=True)
class RunningSummary:
    settled: Summary
    latest: Examples  # each merge rounds, and costs d² to store, so rows join many at a time
    half_life: float | None = None
    _merged: tuple[Summary, int] | None = None  # with this many of the latest, if they are wide

    def add(self, examples: Examples) -> "RunningSummary":
        enough = max(_ROWS_TO_SETTLE, (d := examples.X.shape[1]) // 4)
        if len(examples) >= enough:
            settled = self._merge(self.summary, examples)
        elif len(latest := Examples.join([self.latest, examples])) >= enough:
            settled = self._merge(self.settled, latest)
        elif d >= WIDE and "summary" in vars(self):
            return replace(self, latest=latest, _merged=(self.summary, len(self.latest)))
        else:
            return replace(self, latest=latest)
        return RunningSummary(settled, self.latest[np.arange(0)], self.half_life)

    def mapped(self, change: FeatureMap) -> "RunningSummary":
        settled = self.settled.following(change, self.latest)
        merged = self._merged if settled is self.settled else None
        return RunningSummary(settled, change.examples(self.latest), self.half_life, merged)

    @cached_property
    def summary(self) -> Summary:
        summary, rows = self._merged or (self.settled, 0)
        return self._merge(summary, self.latest[rows:])

    @cached_property
    def outline(self) -> Outline | Summary:
        if self.latest.X.shape[1] < WIDE:
            return self.summary
        say = 0.5 ** (len(self.latest) / (self.half_life or np.inf))
        return Outline(self.settled, say, faded(self.latest, self.half_life))

    def _merge(self, summary: Summary, examples: Examples) -> Summary:
        summary = summary.widened(examples).faded(len(examples) / (self.half_life or np.inf))
        return summary.add(faded(examples, self.half_life))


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
        return max(self.size // _CHUNKS, _SMALLEST_CHUNK)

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
        if not self.chunks:
            return Summary.empty(self.k)
        blocks = Blocks.of(joined(self.chunks, self.d)).dense()
        return reduce(Summary.add, blocks, Summary.empty(self.d + self.k))
