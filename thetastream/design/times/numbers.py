"""Times that are written as numbers. One that stands for no time gives NaN."""

from collections.abc import Sequence

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.times.clocks import DAY, HOUR, month_starts

YEARS, DIGITS, DAY_NUMBERS, ORDINALS = "years", "digits", "day numbers", "ordinals"
PACKED = "packed"  # as 31012024 or 240131, which could be in any order
PER_SECOND = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
DAY_OF_1970 = {DAY_NUMBERS: 25_569, ORDINALS: 719_163}  # to a spreadsheet, and to Python
EXPECTED = {
    YEARS: "expected a year from 1000 to 9999, or a date such as 2024-01-31",
    DIGITS: "expected a date such as 20240131 or 2024-01-31",
    PACKED: "these seem to be dates run together in an unknown order: write 20240131 or 2024-01-31",
}
PARTS = {
    "a year": (1000, 9999),
    "a month": (1, 12),
    "a day": (1, 31),
    "an hour": (0, 24),
    "a minute": (0, 59),
    "a second": (0, 60),
}


def read_numbers(numbers: Array, spelling: str) -> Array:
    if spelling in PER_SECOND:
        return np.round(numbers / PER_SECOND[spelling], 6)
    if spelling in DAY_OF_1970:
        return from_days(numbers - DAY_OF_1970[spelling])
    if spelling == PACKED:
        return np.full(len(numbers), np.nan)
    if spelling == YEARS:
        return from_parts([as_part(numbers, "a year")])
    # Among dates in text, only a whole date such as 20240131 is plainly one more.
    return from_digits(numbers if spelling == DIGITS else np.where(numbers > 1e7, numbers, np.nan))


def from_days(days: Array) -> Array:
    """To the millisecond, or to the second where a fraction cut short may have missed it."""
    seconds = days * DAY
    return np.where(abs(seconds - np.rint(seconds)) < 0.05, np.rint(seconds), seconds.round(3))


def from_digits(numbers: Array) -> Array:
    """202401, 20240131, and so on to 20240131180000."""
    clocks = np.full(len(numbers), np.nan)
    lengths = np.searchsorted(10.0 ** np.arange(15), numbers, "right")
    for length in {6, 8, 10, 12, 14}.intersection(lengths.tolist()):
        rows = (lengths == length) & (numbers == np.floor(numbers))
        year, *rest = (numbers[rows] // 10**place for place in range(length - 4, -1, -2))
        parts = map(as_part, [year, *(part % 100 for part in rest)], PARTS)
        clocks[rows] = from_parts(list(parts))
    return clocks


def as_part(numbers: Array, part: str) -> Array:
    least, most = PARTS[part]
    is_whole = part == "a second" or numbers == np.floor(numbers)
    return np.where((least <= numbers) & (numbers <= most) & is_whole, numbers, np.nan)


def from_parts(parts: Sequence[Array]) -> Array:
    """A year, and as many of the smaller parts as there are."""
    filled: list[Array | int] = [*parts, *(1, 1, 1, 0, 0, 0)[len(parts) :]]
    year, month, day, hour, minute, second = filled
    months = np.asarray((year - 1970) * 12 + (month - 1))
    midnights = month_starts(months) + (day - 1) * DAY
    clocks = midnights + (hour * HOUR + minute * 60 + second)
    return np.where(midnights < month_starts(months + 1), clocks, np.nan)
