"""Dates and times of day as people write them. A ValueError gives the reason against one."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import nan

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.times.clocks import DAY, EPOCH, HOUR
from thetastream.ingest.names import plain

Written = tuple[float, float]  # a wall clock, and its offset from UTC or else NaN

DAY_FIRST, MONTH_FIRST = "day first", "month first"
NOT_A_DATE = "expected a date or time, such as 2024-01-31 or 2024-01-31T18:00:00Z"
NOT_A_TIME = "expected a time of day such as 18:00, an hour from 0 to 24, or a fraction of a day"
NO_SUCH_DATE = "the calendar has no such date"

_NAMES = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)
}

_UTC_EPOCH, _NONE = EPOCH.replace(tzinfo=UTC), timedelta()
_DOTTED_HOUR = re.compile(r"\.(?<=[ T]\d\d\.)")  # to `fromisoformat`, 18.30 is 18:00:00.30
_BEFORE_TIME = re.compile(r"[ Tt:](?<=[\d,t].)(?<!:\d\d:) *(?=\d\d?(?:[:.]\d\d| ?[AaPp]\.?[Mm]))")
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|\b(of|at)\b")
_PART = r"(\d{1,4}(?!\d)|[a-z]++)[-/., ]*"
_DATE = re.compile(_PART * 2 + r"(\d{1,4})?", re.ASCII)
_TIME = re.compile(
    r"""(?P<hour>\d\d?) ([:.](?P<minute>[0-5]\d) ([:.](?P<second>([0-5]\d|60)([.,]\d+)?))?)?
    \ ?((?P<half>[ap])\.?m\.?)?
    \ ?(?P<utc>z|utc?|gmt)?
    \ ?((?P<sign>[-+]) (?P<hours>[01]?\d) :?(?P<minutes>[0-5]\d)? (\ \(.*\)|\ utc)?)?""",
    re.VERBOSE,
)


def read_iso(texts: list[str]) -> Array:
    """The quick way to what `read_moment` gives, if all have an offset or none has."""
    moments = list(map(datetime.fromisoformat, texts))
    if _DOTTED_HOUR.search("".join(texts)):
        raise ValueError(NOT_A_DATE)
    written = np.full((len(texts), 2), nan)
    epoch = _UTC_EPOCH if moments[0].tzinfo else EPOCH
    written[:, 0] = [(moment - epoch).total_seconds() for moment in moments]
    if epoch.tzinfo:
        written[:, 1] = [(moment.utcoffset() or _NONE).total_seconds() for moment in moments]
        written[:, 0] += written[:, 1]
    return written


def read_moment(text: str, order: str) -> Written:
    """A date, with or without a time of day."""
    if text[:4].isdigit() and not _DOTTED_HOUR.search(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if (offset := moment.utcoffset()) is None:
                return (moment - EPOCH).total_seconds(), nan
            ahead = offset.total_seconds()
            return (moment - _UTC_EPOCH).total_seconds() + ahead, ahead
    if not (gap := _BEFORE_TIME.search(text)):
        return _read_date(text, order), nan
    midnight = _read_date(text[: gap.start()], order)
    seconds, ahead = _read_time(text[gap.end() :])
    return midnight + seconds, ahead


def read_time_of_day(text: str) -> Written:
    """Spreadsheets and pandas may put a date of their own before it."""
    gap = _BEFORE_TIME.search(text, 6)
    return _read_time(text[gap.end() :] if gap else text)


@lru_cache(maxsize=4096)
def _read_date(text: str, order: str) -> float:
    if not (found := _DATE.fullmatch(_FILLER.sub("", plain(text)).strip(" ,."))):
        raise ValueError(NOT_A_DATE)
    year, month, day = _in_order(order, *found.groups(""))
    if len(year) not in (2, 4) or not (year + day).isdigit():
        raise ValueError(NOT_A_DATE)
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000  # as POSIX has it
    try:
        start = datetime(century + int(year), MONTH_NUMBERS.get(month) or int(month), int(day))
    except ValueError:
        raise ValueError(NO_SUCH_DATE if month.isdigit() else NOT_A_DATE) from None
    return (start - EPOCH).total_seconds()


def _in_order(order: str, a: str, b: str, c: str) -> tuple[str, str, str]:
    """The year, month and day."""
    if len(a) == 4 and a.isdigit():
        return a, b, c or "1"
    if not c:  # Jan 24 may be a day or a month
        return b if len(b) == 4 else "", a, "1"
    if not (a + b).isdigit():
        return (c, b, a) if a.isdigit() else (c, a, b)
    if not order and int(a) != int(b) and max(int(a), int(b)) <= 12:
        raise ValueError("the day and month are ambiguous: give date_order=dmy or date_order=mdy")
    is_day_first = order == DAY_FIRST if order else int(a) > 12
    day, month = (a, b) if is_day_first else (b, a)
    if int(month) > 12 >= int(day):
        raise ValueError(f"this column's dates are {order}: write it so, or as year-month-day")
    return c, month, day


@lru_cache(maxsize=4096)
def _read_time(text: str) -> Written:
    if not (found := _TIME.fullmatch(plain(text))):
        raise ValueError(NOT_A_TIME + "; a zone is written as Z, UTC or an offset such as +01:00")
    part = found.groupdict("0")
    hour = (
        int(part["hour"]) % 12 + 12 * (part["half"] == "p") if found["half"] else int(part["hour"])
    )
    seconds = hour * HOUR + int(part["minute"]) * 60 + float(part["second"].replace(",", "."))
    if seconds > DAY or (found["half"] and int(part["hour"]) > 12):
        raise ValueError("the clock has no such time")
    offset = int(part["sign"] + "1") * (int(part["hours"]) * HOUR + int(part["minutes"]) * 60)
    return seconds, offset if found["utc"] or found["sign"] else nan
