"""How a column spells its times, by the vote of its first values."""

import re
from collections.abc import Sequence
from itertools import islice
from operator import ne

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.times.numbers import (
    DAY_NUMBERS,
    DIGITS,
    ORDINALS,
    PACKED,
    PER_SECOND,
    YEARS,
    from_digits,
)
from thetastream.design.times.text import ORDERS, YEAR_FIRST

# The least and greatest value, and the longest usual step, by which each is told from seconds.
_RANGES = {
    YEARS: (1500, 2200, 10),
    DAY_NUMBERS: (10_000, 73_050, 366),
    ORDINALS: (693_596, 766_645, 366),
}
_MOST = 0.75
_DAY_AND_MONTH = re.compile(r"\n[A-Za-z, ]*(\d\d?[-/.]\d\d?[-/.]\d{2,4})(.*)", re.ASCII)
_DIGIT = re.compile(r"\d")
_MARKS = str.maketrans("-/.", "   ")


def spelling_of(cells: Sequence[float | str]) -> str:
    """From the values in order of arrival. Empty if none is needed, or it cannot be told yet."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    numbers = np.array([cell for cell in cells if not isinstance(cell, str)], float)
    numbers = numbers[np.isfinite(numbers)]
    dated = (text for text in texts if _DIGIT.search(text))  # and not a word for missing
    if len(numbers) > len(list(islice(dated, len(numbers)))):
        return _unit_of(numbers)
    return _order_of(_DAY_AND_MONTH.findall("\n".join(["", *texts])))


def has_day_and_month(text: str) -> bool:
    """Whether it starts as 01/02/2024 does, so that its meaning turns on their order."""
    return bool(_DAY_AND_MONTH.match(f"\n{text}"))


def _unit_of(numbers: Array) -> str:
    """Small numbers that are nothing else, such as a counter's, are seconds."""
    distinct = np.unique(numbers)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 0
    for spelling, (least, most, longest) in _RANGES.items():
        within = (least <= numbers) & (numbers <= most)
        starts_within = within[:9].mean() > 0.5  # unlike seconds from 0, which pass through
        if step <= longest and starts_within and within.mean() >= _MOST:
            return spelling
    years = 1970 + from_digits(numbers) / 31_556_952
    if ((years >= 1800) & (years <= 2200)).mean() >= _MOST:
        return DIGITS
    if len(distinct) >= 8 and _are_packed(distinct, step):
        return PACKED
    size = np.median(abs(numbers))  # 1e11 is the year 5138 in one unit, and 1973 in the next
    return list(PER_SECOND)[np.searchsorted([1e11, 1e14, 1e17], size, "right")]


def _are_packed(distinct: Array, step: float) -> bool:
    """Whether they are 31012024, 013124 or 240131, and too far apart to be counting."""

    def are_dates(day_and_month: Array) -> bool:
        low, high = np.sort(np.divmod(day_and_month, 100), axis=0)
        return bool(((low >= 1) & (low <= 12) & (high <= 31)).all())

    if distinct[-1] >= 1e6:
        years = distinct % 1e4
        return step >= 1e4 and are_dates(distinct // 1e4) and abs(years - 2000).max() < 100
    is_year_first = distinct[0] > 1e5 and np.ptp(distinct) > 31 and are_dates(distinct % 1e4)
    return is_year_first or (step >= 100 and are_dates(distinct // 100))


def _order_of(written: list[tuple[str, str]]) -> str:
    """Given each date, and the time of day after it."""
    if not written:
        return ""
    dates, times = zip(*written, strict=True)
    a, b, year = np.fromstring(" ".join(dates).translate(_MARKS), int, sep=" ").reshape(-1, 3).T
    starts = np.flatnonzero([True, *map(ne, dates, dates[1:])])
    is_within_days = sum(map(ne, times, times[1:])) > 2 * len(starts)  # several times in each
    # Where each date stands under an order, were all months of 31 days.
    is_near = abs(np.diff((372 * a + 31 * b + year)[starts])) <= 4
    if year.max() <= 31 and b.max() <= 12 and is_near.sum() > _MOST * len(is_near):
        turns_a_month = (is_near & (np.diff(b[starts]) != 0)).any()
        if turns_a_month or is_within_days:  # or else it may be the same day of each year
            return YEAR_FIRST
    places = np.where([b <= 12, a <= 12], 372 * year + [31 * b + a, 31 * a + b], np.nan)

    alone = (np.isnan(places[::-1]) & ~np.isnan(places)).sum(axis=1)
    if alone.max() > max(3 * alone.min(), min(len(a) / 2, 3 + len(a) / 10)):
        return ORDERS[alone.argmax()]

    if is_within_days:  # so day follows day
        lasting = starts[np.diff(starts, append=len(a)) > 1]  # unlike a stray
        even, needed = (abs(np.diff(places[:, lasting])) == 1).sum(axis=1), 1
    else:  # twelve days look like twelve months, and only the step after them tells
        even = np.array([_commonest(steps) for steps in np.diff(places[:, starts])])
        needed = max(2, len(starts) // 2)
    return ORDERS[even.argmax()] if even.max() >= max(needed, even.min() + 1) else ""


def _commonest(steps: Array) -> int:
    """How often the commonest step is taken."""
    return int(np.unique(steps[np.isfinite(steps)], return_counts=True)[1].max(initial=0))
