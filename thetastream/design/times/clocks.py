"""Instants, and what a wall clock shows at them. Both are seconds since 1970."""

from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from thetastream.core.examples import Array

HOUR, DAY, WEEK = 3600, 86_400, 604_800
YEAR = 365.2425 * DAY
EPOCH = datetime(1970, 1, 1)
# The last day is left out: it stands for "never" in many tables, and a zone could overflow it.
EARLIEST = (datetime(1000, 1, 1) - EPOCH).total_seconds()
LATEST = (datetime(9999, 12, 31) - EPOCH).total_seconds()


class Times(NamedTuple):
    instants: Array  # UTC, or the wall clock's where no offset or zone is known; NaN if refused
    clocks: Array  # the local wall clock, for calendar terms


def clocks_at(instants: Array, zone: str | None, offset: float) -> Array:
    """By the zone, or else a fixed offset."""
    if zone is None:
        return instants + offset
    place = ZoneInfo(zone)
    return instants + _offsets(instants, lambda at: datetime.fromtimestamp(at, place).utcoffset())


def instants_at(clocks: Array, zone: str | None, offset: float) -> Array:
    """A time that a clock change repeats or skips takes the offset from before the change."""
    if zone is None:
        return clocks - offset
    place = ZoneInfo(zone)
    return clocks - _offsets(clocks, lambda at: place.utcoffset(EPOCH + timedelta(0, at)))


def unfolded(times: Times, zone: str | None, before: float) -> Array:
    """The instants, where an hour that the clock repeats is told by the order of its rows.

    `before` is the instant of the row before these.
    """
    instants = np.append(before, times.instants)
    if zone:
        for i in np.flatnonzero(clocks_at(times.instants + HOUR, zone, 0) == times.clocks).tolist():
            instants[i + 1] += HOUR * (0 <= instants[i] - instants[i + 1] < HOUR)
    return instants[1:]


def month_starts(months: Array) -> Array:
    """Given months since January 1970."""
    return months.astype("M8[M]").astype("M8[s]").astype(float)


def spelt(times: Times, has_offset: bool) -> list[str]:
    """ISO text: only the dates, if all are midnight and there is no offset."""
    clocks = [EPOCH + timedelta(0, clock) for clock in times.clocks.tolist()]
    if has_offset:
        offsets = np.rint(times.clocks - times.instants).tolist()
        zones = (timezone(timedelta(0, offset)) for offset in offsets)
        clocks = [clock.replace(tzinfo=zone) for clock, zone in zip(clocks, zones, strict=True)]
    elif not (times.clocks % DAY).any():
        return [clock.date().isoformat() for clock in clocks]
    precision = "microseconds" if any(clock.microsecond for clock in clocks) else "seconds"
    return [clock.isoformat(timespec=precision) for clock in clocks]


def _offsets(times: Array, offset_at: Callable[[float], timedelta | None]) -> Array:
    """The zone is asked about each day, and about each time only on a day when it changes."""

    def ask(times: Array) -> Array:
        known = np.fmin(np.fmax(times, EARLIEST), LATEST).tolist()  # and none is NaN
        return np.array([(offset_at(at) or timedelta()).total_seconds() for at in known])

    if len(times) < 50:
        return ask(times)
    days, day_of = np.unique(np.floor(times / DAY) * DAY, return_inverse=True)
    at_start = ask(days)
    offsets, changes = at_start[day_of], (at_start != ask(days + DAY))[day_of]
    offsets[changes] = ask(times[changes])
    return offsets
