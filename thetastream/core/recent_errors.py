"""Intervals for a series: as wide as its latest errors say, whatever their distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thetastream.core.examples import Array

KEPT = 500
REPORTED_LEVEL = 0.9  # whose coverage is followed


def rank_at(level: float, count: Any) -> Any:
    """A new error is no larger than the one of this rank, from 0, with at least that chance."""
    return np.ceil(level * (np.asarray(count) + 1) - 1e-9).astype(int) - 1


@dataclass(frozen=True, eq=False)
class RecentErrors:
    errors: Array  # rows × targets, oldest first: what happened, less what was predicted
    hits: Array  # how many fell within the reported interval, and how many had one
    recent_hits: Array  # the same, fading

    @classmethod
    def start(cls, targets: int) -> "RecentErrors":
        return cls(np.empty((0, targets)), np.zeros(2), np.zeros(2))

    def margins_for(self, errors: Array, delay: int, level: float) -> Array:
        """Had each of these rows been predicted `delay` rows ahead. NaN while too few are known."""
        earlier, counts = self._earlier(errors, delay)
        margins, ranks = np.full(errors.shape, np.nan), rank_at(level, counts)
        for rows in np.array_split(np.flatnonzero(ranks < counts), 1 + len(errors) // KEPT):
            margins[rows] = np.sort(earlier[rows])[np.arange(len(rows)), :, ranks[rows]]
        return margins

    def add(self, errors: Array, delay: int) -> "RecentErrors":
        errors = errors[np.isfinite(errors).all(axis=1)]
        (earlier, counts), sizes = self._earlier(errors, delay), np.abs(errors)[..., None]
        ranks = rank_at(REPORTED_LEVEL, counts)
        are_inside = np.count_nonzero(earlier < sizes, axis=2) <= ranks[:, None]
        outcomes = np.array([are_inside.mean(axis=1), np.ones(len(errors))]) * (ranks < counts)
        fading = (1 - 1 / KEPT) ** np.arange(len(errors), -1, -1)
        return RecentErrors(
            np.vstack([self.errors, errors])[1 - KEPT - delay :],
            self.hits + outcomes.sum(axis=1),
            self.recent_hits * fading[0] + outcomes @ fading[1:],
        )

    def _earlier(self, errors: Array, delay: int) -> tuple[Array, Array]:
        """For each of these, the sizes of the errors that were known, padded; and their count."""
        padding = np.full((KEPT + delay, errors.shape[1]), np.inf)
        sizes = np.asfortranarray(np.vstack([padding, np.abs(self.errors), np.abs(errors)]))
        starts = len(self.errors) + 1 + np.arange(len(errors))
        windows = sliding_window_view(sizes, KEPT, axis=0)[len(self.errors) + 1 :]
        return windows[: len(errors)], np.clip(starts - delay, 0, KEPT)

    @property
    def latest(self) -> Array:
        return self.errors[-KEPT:]

    @property
    def nbytes(self) -> int:
        return self.errors.nbytes


def margins_among(errors: Array, level: float) -> Array:
    """Along the first axis, which has enough of them."""
    rank = rank_at(level, len(errors))
    return np.asarray(np.partition(np.abs(errors), rank, axis=0)[rank])
