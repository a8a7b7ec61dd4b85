"""Dates and times of day as people write them. A ValueError gives the reason against one."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from math import isnan, nan

from thetastream.design.times.clocks import DAY, EPOCH, HOUR
from thetastream.ingest.names import plain

Written = tuple[float, float]  # a wall clock, and its offset from UTC or else NaN
AllWritten = tuple[list[float], list[float] | float]

ORDERS = DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"
NOT_A_DATE = "expected a date or time, such as 2024-01-31 or 2024-01-31T18:00:00Z"
NO_SUCH_DATE = "the calendar has no such date: check the day and the month"

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)
}

_LONGEST = 100  # or the caches could fill with padding
_DOTTED_HOUR = re.compile(r"\.(?<=[ T]\d\d\.)")  # to `fromisoformat`, 18.30 is 18:00:00.30
_BEFORE_TIME = re.compile(r"[ Tt:](?<=[\d,t].)(?<!:\d\d:) *(?=\d\d?(?:[:.h]\d\d| ?[AaPp]\.?[Mm]))")
_FILLER = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|\b(of|at)\b")
_PART = r"(\d{1,4}(?!\d)|[a-z]++)[-/., ]*"
_DATE = re.compile(_PART * 2 + r"(\d{1,4})?", re.ASCII)
_QUARTER = re.compile(r"(?P<year>\d{4})[-/ ]?q[1-4]|q[1-4][-/ ]?(?P<after>\d{4})", re.ASCII)
_TIME = re.compile(
    r"""(?P<hour>\d\d?) ([:.h](?P<minute>[0-5]\d) ([:.](?P<second>([0-5]\d|60)([.,]\d+)?))?)?
    \ ?((?P<half>[ap])\.?m\.?)?
    \ ?(?P<utc>z|utc?|gmt)?
    \ ?((?P<sign>[-+]) (?P<hours>[01]?\d) :?(?P<minutes>[0-5]\d)? (\ \(.*\)|\ utc)?)?""",
    re.VERBOSE,
)


def read_alike(texts: list[str], order: str) -> AllWritten:
    """The quick way to what `read_moment` gives, where all have one of the commonest forms."""
    if texts[0][:4].isdigit():
        return _read_iso(texts)
    halves = [text.partition(" ") for text in texts]
    midnights = {date: _read_date(date, order) for date in {half[0] for half in halves}}
    times = {time: _read_time(time) for time in {half[2] for half in halves}}
    if any(date[:4].isdigit() or not date[-1].isdigit() for date in midnights) or any(
        ":" not in time[:3] or not isnan(offset) for time, (_, offset) in times.items()
    ):
        raise ValueError(NOT_A_DATE)
    return [midnights[date] + times[time][0] for date, _, time in halves], nan


def _read_iso(texts: list[str]) -> AllWritten:
    moments = list(map(datetime.fromisoformat, texts))
    if _DOTTED_HOUR.search("".join(texts)):
        raise ValueError(NOT_A_DATE)
    zone = moments[0].tzinfo
    if all(moment.tzinfo is zone for moment in moments) and zone in (None, UTC):
        epoch = EPOCH.replace(tzinfo=zone)
        return [(moment - epoch).total_seconds() for moment in moments], 0 if zone else nan
    bare = map(datetime.combine, moments, map(datetime.time, moments))  # `replace` is slower
    offsets = (moment.tzinfo and moment.tzinfo.utcoffset(None) for moment in moments)
    return (
        [(moment - EPOCH).total_seconds() for moment in bare],
        [offset.total_seconds() if isinstance(offset, timedelta) else nan for offset in offsets],
    )


def read_moment(text: str, order: str) -> Written:
    """A date, with or without a time of day."""
    if text[:4].isdigit() and not _DOTTED_HOUR.search(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            clock, offset = moment.replace(tzinfo=None) - EPOCH, moment.utcoffset()
            return clock.total_seconds(), nan if offset is None else offset.total_seconds()
    if not (gap := _BEFORE_TIME.search(text)):
        return _read_date(text, order), nan
    midnight = _read_date(text[: gap.start()], order)
    seconds, ahead = _read_time(text[gap.end() :])
    return midnight + seconds, ahead


def read_time_of_day(text: str) -> Written:
    """Spreadsheets and pandas may put an ISO date of their own before it."""
    if text == "1900-01-01":  # a workbook's 24:00 is its day 1
        return DAY, nan
    has_date = text[:4].isdigit() and text[4:5] == "-"
    return _read_time(text[11:] if has_date else text)


def read_month(text: str) -> Written:
    return _MONTHS.get(plain(text).strip("."), nan), nan


@lru_cache(maxsize=4096)
def _read_date(text: str, order: str) -> float:
    text = _FILLER.sub("", plain(text)).strip(" ,.") if len(text) <= _LONGEST else ""
    if quarter := _QUARTER.fullmatch(text):
        text = f"{quarter['year'] or quarter['after']}-{3 * int(text[text.index('q') + 1]) - 2}"
    if not (found := _DATE.fullmatch(text)):
        raise ValueError(NOT_A_DATE)
    year, month, day = _in_order(order, *found.groups(""))
    if len(year) not in (2, 4) or not (year + day).isdigit() or month[2:].isdigit():
        raise ValueError(NOT_A_DATE)
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000  # as POSIX has it
    try:
        start = datetime(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        raise ValueError(NO_SUCH_DATE if month.isdigit() else NOT_A_DATE) from None
    return (start - EPOCH).total_seconds()


def _in_order(order: str, a: str, b: str, c: str) -> tuple[str, str, str]:
    """The year, month and day."""
    if a.isdigit() and (len(a) == 4 or (order == YEAR_FIRST and len(c) == 2)):
        return a, b, c or "1"
    if not c:  # Jan 24 may be a day or a month
        return b if len(b) == 4 else "", a, "1"
    if not (a + b).isdigit():
        return (c, b, a) if a.isdigit() else (c, a, b)
    order = "" if order == YEAR_FIRST else order
    if not order and int(a) != int(b) and max(int(a), int(b)) <= 12:
        raise ValueError("the day and month are ambiguous: give date_order=dmy or date_order=mdy")
    is_day_first = order == DAY_FIRST if order else int(a) > 12
    day, month = (a, b) if is_day_first else (b, a)
    if int(month) > 12 >= int(day):
        raise ValueError(f"this column's dates are {order}: write it so, or as year-month-day")
    return c, month, day


@lru_cache(maxsize=4096)
def _read_time(text: str) -> Written:
    if len(text) > _LONGEST or not (found := _TIME.fullmatch(plain(text))):
        raise ValueError("expected a time such as 18:00 or 6 PM, and any zone as UTC or +01:00")
    part = found.groupdict("0")
    hour = (
        int(part["hour"]) % 12 + 12 * (part["half"] == "p") if found["half"] else int(part["hour"])
    )
    seconds = hour * HOUR + int(part["minute"]) * 60 + float(part["second"].replace(",", "."))
    if seconds > DAY or (found["half"] and int(part["hour"]) > 12):
        raise ValueError("the clock has no such time: hours run to 24:00, or to 12 with AM or PM")
    offset = int(part["sign"] + "1") * (int(part["hours"]) * HOUR + int(part["minutes"]) * 60)
    return seconds, offset if found["utc"] or found["sign"] else nan
