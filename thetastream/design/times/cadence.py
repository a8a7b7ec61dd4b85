"""How a series spaces its times, and so which come next."""

from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.times.clocks import (
    DAY,
    HOUR,
    WEEK,
    YEAR,
    Times,
    clocks_at,
    instants_at,
    month_starts,
)

_MONTH = YEAR / 12
_MOST = 0.75
_ROWS_USED = 2000
_GRID_SLACK, _EVENT_SLACK = 0.45, 4.0  # in steps
_ROUND_UNITS = DAY, HOUR, 300, 60, 5, 1, 0.1, 0.01, 0.001


@dataclass(frozen=True)
class Cadence:
    step: float = 0.0  # the usual spacing in seconds; 0 while fewer than two times are known
    slack: float = 0.0  # a value this near a wanted time stands for it
    by_clock: int = 0  # 1 if steps keep the wall clock across a clock change
    months: int = 0  # in a step, if it goes by the calendar
    day: int = 0  # of the month, if so; 31 is the last
    closes: list[float] = field(default_factory=list)  # when in the week each break begins
    closed_for: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, times: Times) -> "Cadence":
        """From a series' first rows, which may have gaps, repeats, late rows and wild times."""
        known = np.flatnonzero(np.isfinite(times.instants))
        firsts = np.sort(np.unique(times.instants[known], return_index=True)[1])[:_ROWS_USED]
        rows = known[firsts][times.instants[known[firsts]].argsort()]
        instants, clocks = times.instants[rows], times.clocks[rows]
        if not len(gaps := np.diff(instants)):
            return cls()
        if not (step := _grid_step(gaps)):
            step = float(np.median(gaps))
            return cls(step, _EVENT_SLACK * step)
        if step > 27 * DAY and (day := _day_of_month(clocks)):
            months = round(step / _MONTH)
            return cls(months * _MONTH, _GRID_SLACK * months * _MONTH, 1, months, day)
        # A clock change among the rows shows which is kept. Without one, days keep the clock.
        lead = int((np.diff(clocks) % step == 0).sum() - (gaps % step == 0).sum())
        by_clock = step > HOUR and (lead > 0 if lead else step % DAY == 0)
        daily = _breaks(clocks, step, DAY, 3)
        breaks = _breaks(clocks, step, WEEK, 2)
        breaks += [(start + day * DAY, length) for start, length in daily for day in range(7)]
        closes, closed_for = np.reshape(breaks, (-1, 2)).T.tolist()
        return cls(step, _GRID_SLACK * step, int(by_clock), 0, 0, closes, closed_for)

    def after(self, instant: float, clock: float, count: int, zone: str | None) -> Times:
        """The next times of the series. With no zone, the offset stays as it is."""
        tried = count
        while True:
            instants, clocks = self._stepped(instant, clock, np.arange(1.0, tried + 1), zone)
            is_closed = np.zeros(tried, bool)
            for start, length in zip(self.closes, self.closed_for, strict=True):
                is_closed |= (clocks - start) % WEEK < length
            if len(kept := np.flatnonzero(~is_closed)[:count]) == count:
                return Times(instants[kept], clocks[kept])
            tried *= 4

    def _stepped(self, instant: float, clock: float, steps: Array, zone: str | None) -> Times:
        if not self.by_clock:
            instants = instant + steps * self.step
            return Times(instants, clocks_at(instants, zone, round(clock - instant)))
        if self.months:
            months = _months_at(np.array(clock)) + steps * self.months
            clocks = _on_day(months, self.day) + clock % DAY
        else:
            clocks = clock + steps * self.step
        return Times(instants_at(clocks, zone, round(clock - instant)), clocks)


def _grid_step(gaps: Array) -> float:
    """The step that most gaps are about a multiple of, or 0 if there is none."""
    for guess in np.quantile(gaps, [0.5, 0.25], method="lower"):  # the second, if half are missing
        singles = gaps[abs(gaps / guess - 1) < 0.4]
        step = float(np.quantile(singles, 0.5, method="lower").round(6))
        if (abs(singles - step) < 1e-6).mean() <= 0.5:  # jitter, around what is likely a round step
            mean, doubt = singles.mean(), 2 * singles.std() / len(singles) ** 0.5
            rounded = (round(mean / unit) * unit for unit in _ROUND_UNITS)
            step = float(next((each for each in rounded if abs(each - mean) <= doubt), mean))
        if step and (abs(gaps / step - np.rint(gaps / step).clip(1)) < 0.25).mean() >= _MOST:
            return step
    return 0.0


def _breaks(clocks: Array, step: float, period: int, fewest: int) -> list[tuple[float, float]]:
    """The start and length of each part of the day or week that the series always passes over."""
    if not 1 <= step < period or period % step:
        return []
    gaps = np.diff(clocks)
    is_near = gaps < WEEK  # a wild time has no neighbour, and says nothing of the hours
    phases = np.unique(np.append(clocks[1:][is_near], clocks[:-1][is_near]) % period)
    lengths = np.diff(phases, append=phases[:1] + period) - step
    starts, lengths = phases[lengths > step / 2] + step / 2, lengths[lengths > step / 2]
    is_gap = gaps > 1.5 * step
    is_short = is_gap & (gaps < period)
    passes = ((starts[:, None] - clocks[:-1][is_short]) % period < gaps[is_short]).sum(axis=1)
    by_chance = is_gap.mean() ** (passes * lengths / step) * period / step
    is_clear = (passes >= fewest) & (by_chance < 0.02)
    return list(zip(starts[is_clear].tolist(), lengths[is_clear].tolist(), strict=True))


def _day_of_month(clocks: Array) -> int:
    """That which most of the times fall on, or 0."""
    months, midnights = _months_at(clocks), clocks // DAY * DAY
    shares = {day: (_on_day(months, day) == midnights).mean() for day in (31, *range(1, 31))}
    day = max(shares, key=shares.__getitem__)
    return day if shares[day] >= _MOST else 0


def _months_at(clocks: Array) -> Array:
    return np.floor(clocks).astype("M8[s]").astype("M8[M]").astype(float)


def _on_day(months: Array, day: int) -> Array:
    """Or on the last, in a month too short for it."""
    return np.minimum(month_starts(months) + (day - 1) * DAY, month_starts(months + 1) - DAY)
