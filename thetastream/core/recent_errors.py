"""Intervals for a series: as wide as its latest errors say, whatever their distribution."""

import math
from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import FLOAT, IN_VECTOR, INT, VECTOR, inlined, kernel
from thetastream.core.examples import Array

KEPT = 500
REPORTED_LEVEL = 0.9  # whose coverage is followed


@inlined
def rank_at(level: float, count: int) -> int:
    """A new error is no larger than the one of this rank, from 0, with at least that chance."""
    return math.ceil(level * (count + 1) - 1e-9) - 1


@kernel(IN_VECTOR, VECTOR, INT, FLOAT)
def _follow(sizes: Array, margins: Array, delay: int, level: float) -> None:
    """For each of the last errors, the margin that those `delay` rows earlier gave, if any."""
    first = len(sizes) - len(margins)
    end = max(0, first - delay + 1)
    ordered, count = np.empty(KEPT + 1), min(end, KEPT)
    ordered[:count] = np.sort(sizes[end - count : end])
    for i in range(first, len(sizes)):
        rank = rank_at(level, count)
        margins[i - first] = ordered[rank] if rank < count else np.nan
        if (new := i - delay + 1) < 0:
            continue
        at = np.searchsorted(ordered[:count], sizes[new - KEPT]) if count == KEPT else count
        count = min(count + 1, KEPT)
        while at + 1 < count and ordered[at + 1] < sizes[new]:
            ordered[at], at = ordered[at + 1], at + 1
        while at > 0 and ordered[at - 1] > sizes[new]:
            ordered[at], at = ordered[at - 1], at - 1
        ordered[at] = sizes[new]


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
        margins = np.empty(errors.shape[::-1])
        for sizes, own in zip(np.abs(np.vstack([self.errors, errors])).T, margins, strict=True):
            _follow(np.ascontiguousarray(sizes), own, delay, level)
        return margins.T

    def add(self, errors: Array, delay: int) -> "RecentErrors":
        errors = errors[np.isfinite(errors).all(axis=1)]
        margins = self.margins_for(errors, delay, REPORTED_LEVEL)
        outcomes = np.array([np.abs(errors) <= margins, ~np.isnan(margins)]).mean(axis=2)
        fading = (1 - 1 / KEPT) ** np.arange(len(errors), -1, -1)
        return RecentErrors(
            np.vstack([self.errors, errors])[1 - KEPT - min(delay, 10 * KEPT) :],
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
