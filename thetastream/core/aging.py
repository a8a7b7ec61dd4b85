"""How rows age: by the rows that come after them, or by a clock that their own times drive."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thetastream.core.examples import Array, Examples

HALF_LIVES_THAT_MATTER = 64
NEVER = -1e18  # earlier than any time; infinity would make ages NaN
OPEN_ROWS = 16  # a row that is ahead of the clock waits for so many more, and then takes its time

_WITNESSES = 5
_FAR_HALF_LIVES, _FAR_STEPS = 4, 10


@dataclass(frozen=True)
class Aging:
    """By rows, or with no half-life not at all.

    Where an age is wanted, `later` is how many rows have come since, and `times` is when.
    """

    half_life: float | None = None

    @property
    def reach(self) -> float:
        """The age at which a row ceases to matter."""
        return HALF_LIVES_THAT_MATTER * (self.half_life or math.inf)

    @property
    def span(self) -> float:
        """About how many rows' worth of weight it keeps."""
        return (self.half_life or math.inf) / math.log(2)

    @property
    def reach_in_rows(self) -> float:
        return self.reach

    def rewound(self) -> "Aging":
        """As it was before any row."""
        return self

    def age(self, later: Any, times: Any) -> Any:
        return later

    def half_lives(self, later: Any, times: Any) -> Any:
        return self.age(later, times) / (self.half_life or math.inf)

    def faded(self, rows: Examples, later: int = 0) -> Examples:
        """Weighted by their age."""
        if not (self.half_life and len(rows)):
            return rows
        half_lives = self.half_lives(later + np.arange(len(rows))[::-1], rows.times)
        return replace(rows, weights=rows.each_weight() * np.exp2(-half_lives))

    def within_reach(self, rows: Examples) -> Examples:
        """Without those whose times are too old."""
        return rows

    def on_arrival(self, coming: Examples) -> Examples:
        """For a descent: each with the weight that it has as it comes, and the time by then."""
        return coming


@dataclass(frozen=True)
class Clock(Aging):
    """By seconds before `now`, the newest time that is to be believed.

    A time is believed unless it is far ahead of the median of the last five. So a leap counts from
    the third row that makes it, and one or two wild times move nothing. Until then a row is as
    old as if it were dated now, and if the clock does not catch up it is given the clock's time.
    """

    window: float | None = None  # if there is no half-life
    duration: str = ""  # either, as it was written
    now: float = NEVER  # until the third row
    began: float = NEVER  # the first `now`
    recent: tuple[float, ...] = (NEVER,) * (_WITNESSES - 1)  # the last rows' times
    arrivals: float = 0.0  # a count of the rows, which fades over `lifetime`

    @property
    def lifetime(self) -> float:
        """The mean time for which a row counts."""
        return self.window or super().span

    @property
    def reach(self) -> float:
        return self.window or super().reach

    @property
    def span(self) -> float:
        return max(1.0, self.arrivals)

    @property
    def reach_in_rows(self) -> float:
        """Generously, since rows come at no steady rate."""
        return 2 * self.span * self.reach / self.lifetime

    def rewound(self) -> "Clock":
        return Clock(self.half_life, self.window, self.duration)

    def age(self, later: Any, times: Any) -> Any:
        return np.maximum(self.now - times, 0.0)

    def reaches(self, times: Any) -> Any:
        return times > self.now - self.reach

    def within_reach(self, rows: Examples) -> Examples:
        return rows[self.reaches(rows.times)] if len(rows) else rows

    def on_arrival(self, coming: Examples) -> Examples:
        nows, times = self.nows(coming), times_of(coming)
        says = np.exp2(np.minimum(times - nows, 0.0) / (self.half_life or math.inf))
        weights = coming.each_weight() * says * (times > nows - self.reach)
        return replace(coming, weights=weights, times=nows)

    def after(self, held: Examples, coming: Examples) -> tuple["Clock", Examples]:
        """Also the two together, given that those held are the latest so far."""
        if not len(coming):
            return self, held
        nows = self.nows(coming)
        now = float(nows[-1])
        kept = self.arrivals * math.exp((self.now - now) / self.lifetime)
        clock = replace(
            self,
            now=now,
            began=float(nows[np.argmax(nows > NEVER)]) if self.began == NEVER else self.began,
            recent=(*self.recent, *times_of(coming)[-_WITNESSES:].tolist())[1 - _WITNESSES :],
            arrivals=kept + float(np.exp((nows - now) / self.lifetime).sum()),
        )
        return clock, dated(Examples.join([held, coming]), -len(held), nows)

    def dates(self, times: Array) -> Array:
        """The times that rows with these would end up with, had they been the first."""
        blank = np.empty((len(times), 0))
        rows = Examples(blank, blank, times=times)
        return times_of(dated(rows, 0, self.rewound().nows(rows)))

    def nows(self, coming: Examples) -> Array:
        """What it reads after each of these rows."""
        if not len(coming):
            return np.empty(0)
        times = np.concatenate([self.recent, times_of(coming)])
        last = np.sort(sliding_window_view(times, _WITNESSES), axis=1)
        lower, median = last[:, 1], last[:, 2]
        # Where times are sparse or shuffled, a long way ahead is nothing unusual.
        step = np.where(lower > NEVER, median - lower, 0.0)
        far = np.maximum(self.window or _FAR_HALF_LIVES * (self.half_life or 0), _FAR_STEPS * step)
        believed = last.max(axis=1, where=last <= (median + far)[:, None], initial=self.now)
        return np.maximum.accumulate(believed)


def dated(rows: Examples, first: int, nows: Array) -> Examples:
    """With those whose wait ends no later than the clock. `first` is their place in `nows`."""
    ends = first + OPEN_ROWS + np.arange(len(rows))
    is_due, times = (ends >= 0) & (ends < len(nows)), times_of(rows).copy()
    times[is_due] = np.minimum(times[is_due], nows[ends[is_due]])
    return replace(rows, times=times)


def times_of(rows: Examples) -> Array:
    assert rows.times is not None or not len(rows)
    return np.empty(0) if rows.times is None else rows.times
