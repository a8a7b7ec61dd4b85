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
    PER_SECOND,
    YEARS,
    from_digits,
)
from thetastream.design.times.text import DAY_FIRST, MONTH_FIRST

# The least and greatest value, and the longest usual step, by which each is told from seconds.
_RANGES = {
    YEARS: (1500, 2200, 10),
    DAY_NUMBERS: (10_000, 73_050, 366),
    ORDINALS: (693_596, 766_645, 366),
}
_MOST = 0.75
_ORDERS = DAY_FIRST, MONTH_FIRST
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
        starts_within = (
            within[:9].mean() > 0.5
        )  # as seconds from 0 do not, though they pass through
        if step <= longest and starts_within and within.mean() >= _MOST:
            return spelling
    years = 1970 + from_digits(numbers) / 31_556_952
    if ((years >= 1800) & (years <= 2200)).mean() >= _MOST:
        return DIGITS
    size = np.median(abs(numbers))  # 1e11 is the year 5138 in one unit, and 1973 in the next
    return list(PER_SECOND)[np.searchsorted([1e11, 1e14, 1e17], size, "right")]


def _order_of(written: list[tuple[str, str]]) -> str:
    """Given each date, and the time of day after it."""
    if not written:
        return ""
    dates, times = zip(*written, strict=True)
    a, b, year = np.fromstring(" ".join(dates).translate(_MARKS), int, sep=" ").reshape(-1, 3).T
    # Where each date stands under each order, were all months of 31 days.
    places = np.where([b <= 12, a <= 12], 372 * year + [31 * b + a, 31 * a + b], np.nan)

    alone = (np.isnan(places[::-1]) & ~np.isnan(places)).sum(axis=1)
    if alone.max() > max(3 * alone.min(), min(len(a) / 2, 3 + len(a) / 10)):
        return _ORDERS[alone.argmax()]

    starts = np.flatnonzero([True, *map(ne, dates, dates[1:])])
    if sum(map(ne, times, times[1:])) > 2 * len(starts):  # several times a day, so day follows day
        lasting = starts[np.diff(starts, append=len(a)) > 1]  # unlike a stray
        even, needed = (abs(np.diff(places[:, lasting])) == 1).sum(axis=1), 1
    else:  # twelve days look like twelve months, and only the step after them tells
        even = np.array([_commonest(steps) for steps in np.diff(places[:, starts])])
        needed = max(2, len(starts) // 2)
    return _ORDERS[even.argmax()] if even.max() >= max(needed, even.min() + 1) else ""


def _commonest(steps: Array) -> int:
    """How often the commonest step is taken."""
    return int(np.unique(steps[np.isfinite(steps)], return_counts=True)[1].max(initial=0))
