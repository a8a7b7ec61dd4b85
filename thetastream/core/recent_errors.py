"""Intervals for a series: as wide as its latest errors say, whatever their distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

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

    def add(self, errors: Array, delay: int) -> "RecentErrors":
        errors = errors[np.isfinite(errors).all(axis=1)]
        every, sizes = np.vstack([self.errors, errors]), np.abs(errors)[..., None]
        known = len(self.errors) + 1 + np.arange(len(errors))  # had there been no delay
        earlier = _windows(every, delay)[len(self.errors) + 1 : len(every) + 1]
        counts = np.clip(known - delay, 0, KEPT)
        ranks = rank_at(REPORTED_LEVEL, counts)
        are_inside = np.count_nonzero(earlier < sizes, axis=2) <= ranks[:, None]
        outcomes = np.array([are_inside.mean(axis=1), np.ones(len(errors))]) * (ranks < counts)
        fading = (1 - 1 / KEPT) ** np.arange(len(errors), -1, -1)
        return RecentErrors(
            every[1 - KEPT - delay :],
            self.hits + outcomes.sum(axis=1),
            self.recent_hits * fading[0] + outcomes @ fading[1:],
        )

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


def margins_in_turn(errors: Array, known: NDArray[np.int64], level: float) -> Array:
    """For rows at whose times so many of the errors were known. NaN while those are too few."""
    margins, counts = np.full((len(known), errors.shape[1]), np.nan), known.clip(max=KEPT)
    earlier, ranks = _windows(errors, 0), rank_at(level, counts)
    for rows in np.array_split(np.flatnonzero(ranks < counts), 1 + len(known) // KEPT):
        margins[rows] = np.sort(earlier[known[rows]])[np.arange(len(rows)), :, ranks[rows]]
    return margins


def _windows(errors: Array, delay: int) -> Array:
    """Number n has the sizes of the last errors among the first n − delay, padded."""
    padding = np.full((KEPT + delay, errors.shape[1]), np.inf)
    return sliding_window_view(
        np.asfortranarray(np.vstack([padding, np.abs(errors)])), KEPT, axis=0
    )
