"""A number for each row of a file, which is the same however the file was saved.

A row alone cannot tell whether 01/02 is in January or February. It is hashed as if the day came
first, and again with its day and month changed over; the file's order says which to compare.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thetastream.design.spelling import look_of, missing_words
from thetastream.design.times import has_day_and_month, spelling_of
from thetastream.design.times.clocks import EPOCH
from thetastream.design.times.text import DAY_FIRST, MONTH_FIRST, read_moment, read_time_of_day
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.table import Table

Hashes = NDArray[np.uint64]

UNTOLD = "untold"  # the order of a file that may have either the day or the month first

_SPARE_BITS = 20  # of a fraction's 52, as spreadsheets round it
_MISSING = missing_words(())
_MOST = 0.75


class Fingerprints(NamedTuple):
    rows: Hashes
    swapped: Hashes  # were each day the month, where it could be
    days: Hashes  # the same for rows that have the same such dates; 0 for a row with none


def fingerprints(table: Table, targets: Sequence[str]) -> Fingerprints:
    """The columns' order makes no difference, nor does the spelling of a number, word or date.

    The lowest byte is of the first target alone.
    """
    rows = of_target = np.zeros((1, len(table)), np.uint64)
    days = np.zeros(len(table), np.uint64)
    (target,) = find_columns(table.names, tuple(targets[:1]))
    for j, name in enumerate(table.names):
        numbers = table.numbers([j])[:, 0] + 0.0
        bits = numbers.view(np.uint64)
        rounded = (bits + np.uint64(1 << _SPARE_BITS - 1)) >> _SPARE_BITS << _SPARE_BITS
        cells = np.where(numbers == np.rint(numbers), bits, rounded)
        if (gaps := np.isnan(numbers)).any():
            text = table.texts.get(j)
            words = [*map(_of_text, text.strings if text else ()), (0, 0, 0), (0, 0, 0)]
            own = np.array(words, np.uint64).T[:, text.codes if text else [-1]]
            cells = np.where(gaps, own[:2] + np.uint64(1), cells)  # or a gap would be a zero
            days += own[2]
        of_target = _mixed(cells) if j == target else of_target
        rows = rows + _mixed(cells ^ np.uint64(_of_text(f"column {name}")[0]))
    both = rows << np.uint64(8) | of_target >> np.uint64(56)
    return Fingerprints(both[0], both[-1], days)


def order_of(table: Table, so_far: str = "") -> str:
    """Of the day and month in a file, up to this table. Empty if no date is written as 01/02/24."""
    if so_far not in ("", UNTOLD):
        return so_far
    for text in table.texts.values():
        is_alike = text.where(has_day_and_month)
        is_dated = text.where(lambda s: has_day_and_month(s) and bool(_as_moment(s.strip())))
        if is_dated.sum() > _MOST * is_alike.sum():  # unlike times of day, such as 10.25.30
            if order := spelling_of([text.strings[i] for i in text.codes[is_dated].tolist()]):
                return order
            so_far = UNTOLD
    return so_far


def _mixed(cells: Hashes) -> Hashes:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        cells = (cells ^ cells >> np.uint64(31)) * np.uint64(factor)
    return cells ^ cells >> np.uint64(29)


def _of_text(text: str) -> tuple[int, int, int]:
    """Its share in each of the `Fingerprints`."""
    if (spelt := plain(text)) in _MISSING:
        return 0, 0, 0
    if look_of(spelt) == "date":
        if at := _as_moment(text.strip()):
            if at.day > 12 or at.day == at.month:
                return (own := _of_moment(at)), own, 0
            swapped = at.replace(month=at.day, day=at.month)
            return _of_moment(at), _of_moment(swapped), at.toordinal()
        with suppress(ValueError):
            spelt = f"{read_time_of_day(text.strip())[0]:.3f} s"
    return (own := _digest(spelt)), own, 0


def _as_moment(text: str) -> datetime | None:
    is_on_the_minute = len(text) <= 8 and text.endswith(".00")  # 08.10.00 is hardly a day in 2000
    for order in () if is_on_the_minute else (DAY_FIRST, MONTH_FIRST):
        with suppress(ValueError, OverflowError):
            clock, offset = read_moment(text, order)
            zone = UTC if isnan(offset) else timezone(timedelta(0, offset))
            return EPOCH.replace(tzinfo=zone) + timedelta(0, round(clock, 3))
    return None


def _of_moment(at: datetime) -> int:
    """A year may be saved again with two digits, and a time with another offset."""
    with suppress(OverflowError):
        at = at.astimezone(UTC)
    return _digest(f"{at.year % 100} {at.month} {at.day} {at.time()}")


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
