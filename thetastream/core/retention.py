"""Two ways to keep the rows that J covers: as their summary alone, or whole."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.summary import Summary

_ROWS_TO_SETTLE = 100
_CHUNKS, _SMALLEST_CHUNK = 64, 256


def faded(examples: Examples, half_life: float | None) -> Examples:
    """The latest rows, weighted by their age."""
    if not half_life:
        return examples
    ages = np.arange(len(examples))[::-1]
    return replace(examples, weights=examples.each_weight() * np.exp2(-ages / half_life))


@dataclass(frozen=True)
class RunningSummary:
    settled: Summary
    latest: Examples  # each merge rounds, so rows join `settled` many at a time
    half_life: float | None = None

    def add(self, examples: Examples) -> "RunningSummary":
        if len(examples) >= _ROWS_TO_SETTLE:
            settled = self._merge(self.summary, examples)
        elif len(latest := Examples.join([self.latest, examples])) >= _ROWS_TO_SETTLE:
            settled = self._merge(self.settled, latest)
        else:
            return replace(self, latest=latest)
        return replace(self, settled=settled, latest=self.latest[np.arange(0)])

    def mapped(self, change: FeatureMap) -> "RunningSummary":
        settled = self.settled.mapped(change, self.latest.X.shape[1])
        return replace(self, settled=settled, latest=change.examples(self.latest))

    @cached_property
    def summary(self) -> Summary:
        return self._merge(self.settled, self.latest)

    def _merge(self, summary: Summary, examples: Examples) -> Summary:
        if self.half_life:
            summary = summary.faded(len(examples) / self.half_life)
        return summary.add(faded(examples, self.half_life))


@dataclass(frozen=True)
class Window:
    """The last rows. Their summary is made afresh, so a row that leaves leaves no trace."""

    size: int
    chunks: dict[int, Examples]  # they never change, so each is stored once, under its number
    tail: Examples  # the newest rows: less than a chunk
    inner: Summary  # of all chunks but the oldest, which is partly out

    @classmethod
    def of(cls, size: int, chunks: dict[int, Examples], tail: Examples) -> "Window":
        empty = Summary.empty(tail.X.shape[1] + tail.Y.shape[1])
        inner = Examples.join([*list(chunks.values())[1:], tail[:0]])
        return cls(size, chunks, tail, empty.add(inner))

    def add(self, examples: Examples) -> "Window":
        full, chunks = max(self.size // _CHUNKS, _SMALLEST_CHUNK), dict(self.chunks)
        tail = Examples.join([self.tail, examples[-self.size :]])
        while len(tail) >= full:
            chunks[max(chunks, default=-1) + 1], tail = tail[:full], tail[full:]
        tail = tail[-self.size :]
        while (len(chunks) - 1) * full + len(tail) >= self.size:
            del chunks[min(chunks)]
        return (
            replace(self, tail=tail) if chunks == self.chunks else self.of(self.size, chunks, tail)
        )

    def mapped(self, change: FeatureMap) -> "Window":
        chunks = {number: change.examples(chunk) for number, chunk in self.chunks.items()}
        return self.of(self.size, chunks, change.examples(self.tail))

    def examples(self) -> Examples:
        return Examples.join([*self.chunks.values(), self.tail])[-self.size :]

    @cached_property
    def summary(self) -> Summary:
        oldest, *inner = list(self.chunks.values()) or [self.tail[:0]]
        room = self.size - sum(map(len, inner)) - len(self.tail)
        return self.inner.add(Examples.join([oldest[max(0, len(oldest) - room) :], self.tail]))
