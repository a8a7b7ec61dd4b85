"""The rows of a stretch of time, kept whole. They leave in another order than they came."""

from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.aging import OPEN_ROWS, Clock, times_of
from thetastream.core.examples import Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.outline import Outline
from thetastream.core.retention import WIDE, chunk_rows, summary_of
from thetastream.core.sparse import compact, dense, joined
from thetastream.core.summary import Summary


@dataclass(frozen=True)
class TimedWindow:
    """Of the last `size` rows, those that the clock reaches. One that leaves leaves no trace."""

    size: int
    aging: Clock
    chunks: dict[int, Examples]  # by number, in the order that they came; they may be sparse
    latest: Examples
    _older: "_Older"

    @classmethod
    def of(
        cls, size: int, clock: Clock, chunks: dict[int, Examples], latest: Examples
    ) -> "TimedWindow":
        return cls(size, clock, chunks, latest, _Older([*chunks.values()], latest[:0], size, clock))

    def add(self, examples: Examples) -> "TimedWindow":
        clock, latest = self.aging.after(self.latest, dense(examples, self.latest.X.shape[1]))
        return self._with(clock, dict(self.chunks), latest)

    def holding(self, rows: Examples) -> "TimedWindow":
        """These in the place of its own, at the same time."""
        return self._with(self.aging, {}, dense(rows, self.latest.X.shape[1]))

    def mapped(self, change: FeatureMap) -> "TimedWindow":
        d, latest = self.latest.X.shape[1], change.examples(self.latest)
        if change.only_widens(d):
            return replace(self, latest=latest)
        chunks = {n: compact(change.examples(dense(chunk, d))) for n, chunk in self.chunks.items()}
        return self.of(self.size, self.aging, chunks, latest)

    def examples(self) -> Examples:
        """Also some that have left."""
        return joined([*self.chunks.values(), self.latest], self.latest.X.shape[1])

    @cached_property
    def count(self) -> int:
        return int(self._older.is_settled.sum()) + len(self._loose)

    @cached_property
    def summary(self) -> Summary:
        return self._older.settled.widened(self.latest).add(self._loose)

    @cached_property
    def outline(self) -> Outline | Summary:
        is_wide = self.latest.X.shape[1] >= WIDE
        return Outline(self._older.settled, 1.0, self._loose) if is_wide else self.summary

    @cached_property
    def _loose(self) -> Examples:
        fringe, later = self._older.fringe
        fringe = dense(fringe[later + len(self.latest) < self.size], self.latest.X.shape[1])
        return self.aging.within_reach(Examples.join([fringe, self.latest[-self.size :]]))

    def _with(self, clock: Clock, chunks: dict[int, Examples], latest: Examples) -> "TimedWindow":
        held = sum(map(len, chunks.values())) + len(latest)
        full = chunk_rows(min(held, self.size))
        if closed := max(0, len(latest) - OPEN_ROWS) // full * full:
            for start in range(0, closed, full):
                chunk = compact(latest[np.arange(start, start + full)])
                chunks[max(chunks, default=-1) + 1] = chunk
            latest = latest[np.arange(closed, len(latest))]
        for number, oldest in list(chunks.items()):
            held -= len(oldest)
            if held < self.size and clock.reaches(oldest.times).any():
                break
            del chunks[number]
        if chunks == self.chunks and clock.reaches(self._older.earliest):
            return replace(self, aging=clock, latest=latest)
        return self.of(self.size, clock, chunks, latest)


@dataclass(frozen=True)
class _Older:
    """The chunks' rows: a fringe that is next to leave, and the rest, whose summary lasts."""

    chunks: list[Examples]
    none: Examples
    size: int
    clock: Clock

    @cached_property
    def is_settled(self) -> np.ndarray:
        times = self._times
        inside, few = times[self.clock.reaches(times)], chunk_rows(len(times))
        edge = np.partition(inside, few)[few] if len(inside) > few else np.inf
        has_room = self._later + chunk_rows(self.size) + OPEN_ROWS < self.size
        return np.asarray((times >= edge) & has_room)

    @cached_property
    def earliest(self) -> float:
        """Of those that are settled."""
        return float(self._times.min(where=self.is_settled, initial=np.inf))

    @cached_property
    def settled(self) -> Summary:
        return summary_of(self._only(self.is_settled))

    @cached_property
    def fringe(self) -> tuple[Examples, np.ndarray]:
        """With how many of the chunks' rows came after each."""
        chosen = self.clock.reaches(self._times) & ~self.is_settled
        return dense(self._only(chosen), self.none.X.shape[1]), self._later[chosen]

    @cached_property
    def _times(self) -> np.ndarray:
        return np.concatenate([*map(times_of, [self.none, *self.chunks])])

    @property
    def _later(self) -> np.ndarray:
        return np.arange(len(self._times))[::-1]

    def _only(self, chosen: np.ndarray) -> Examples:
        masks = np.split(chosen, np.cumsum([*map(len, self.chunks)], dtype=int))
        parts = [chunk[mask] for chunk, mask in zip(self.chunks, masks, strict=False) if mask.any()]
        return joined(parts or [self.none], self.none.X.shape[1])
