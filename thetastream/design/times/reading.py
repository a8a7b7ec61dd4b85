"""The time of each row, from one column or from several."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import nan

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.spelling import missing_words
from thetastream.design.times import clocks, numbers, text
from thetastream.design.times.clocks import DAY, EARLIEST, HOUR, LATEST, Times
from thetastream.design.times.text import AllWritten, Written
from thetastream.ingest.cells import numeral
from thetastream.ingest.names import plain
from thetastream.ingest.rows import Refusal
from thetastream.ingest.table import UNREADABLE, Mask, Text

Cells = tuple[Array, Text | None]  # a column's numbers, NaN where it has none, and its text

_MISSING = missing_words(())
_NOT_A_TIME = "expected a time of day such as 18:00, an hour from 0 to 24, or a fraction of a day"
_OUT_OF_RANGE = "expected a time in the years 1000 to 9999"


def read_times(
    columns: Sequence[Cells], names: Sequence[str], spelling: str, zone: str | None
) -> tuple[Times, list[Refusal]]:
    """`spelling` is that of the first column. No row's result depends on another row."""
    refusals: dict[int, Refusal] = {}
    first, *rest = (_Column(n, *cells, refusals) for n, cells in zip(names, columns, strict=True))
    with np.errstate(all="ignore"):
        if rest and (spelling == numbers.YEARS or len(rest) > 3):
            local, offsets = _from_calendar([first, *rest])
        else:
            local, offsets = first.moments(spelling)
            if rest:
                local, offsets = _with_time_of_day(local, offsets, rest)
    first.refuse(~((local >= EARLIEST) & (local < LATEST)), _OUT_OF_RANGE)
    local[list(refusals)] = nan

    is_exact = ~np.isnan(offsets)
    instants = np.where(is_exact, local - offsets, clocks.instants_at(local, zone, 0))
    if zone and is_exact.any():
        local = np.where(is_exact, clocks.clocks_at(instants, zone, 0), local)
    return Times(instants, local), sorted(refusals.values())


@dataclass
class _Column:
    name: str
    values: Array
    text: Text | None
    refusals: dict[int, Refusal]  # shared by the columns: the first reason against each row

    def moments(self, spelling: str) -> tuple[Array, Array]:
        """Wall clocks, and their offsets from UTC or else NaN."""
        order = spelling if spelling in text.ORDERS else ""
        local, offsets = self._words(
            lambda word: text.read_moment(word, order), lambda words: text.read_alike(words, order)
        )
        if (given := ~np.isnan(self.values)).any():
            local[given] = numbers.read_numbers(self.values[given], spelling)
            offsets[given] = 0 if spelling in numbers.PER_SECOND else nan
        self.refuse(np.isnan(local), numbers.EXPECTED.get(spelling, text.NOT_A_DATE))
        return local, offsets

    def times_of_day(self) -> tuple[Array, Array]:
        seconds, offsets = self._words(text.read_time_of_day)
        is_fraction = (self.values > 0) & (self.values < 1)
        hours = numbers.as_part(self.values, "an hour")
        seconds = np.where(
            is_fraction, numbers.from_days(self.values), np.fmax(seconds, hours * HOUR)
        )
        self.refuse(np.isnan(seconds), _NOT_A_TIME)
        return seconds, offsets

    def part(self, part: str) -> Array:
        values = self.values
        if part == "a month" and self.text:
            values = np.fmax(values, self._words(text.read_month)[0])
        values, (least, most) = numbers.as_part(values, part), numbers.PARTS[part]
        self.refuse(np.isnan(values), f"expected {part} from {least} to {most}")
        return values

    def refuse(self, rows: Mask, reason: str) -> None:
        for row in rows.nonzero()[0].tolist():
            self._refuse(row, reason)

    def _refuse(self, row: int, reason: str) -> None:
        if row in self.refusals:
            return
        value, code = self.values[row].item(), self.text.codes[row] if self.text else -1
        if value != value:
            value = self.text.strings[code] if self.text and code >= 0 else ""
            if code != UNREADABLE and plain(value) in _MISSING:
                reason, value = "the time is missing, and every row needs one", ""
        else:
            value = numeral(value)
        self.refusals[row] = Refusal(row, reason, self.name, value)

    def _words(
        self,
        read: Callable[[str], Written],
        read_all: Callable[[list[str]], AllWritten] | None = None,
    ) -> tuple[Array, Array]:
        """What `read` makes of the cells that hold text. The others are NaN."""
        seconds, offsets = np.full((2, len(self.values)), nan)
        if not self.text:
            return seconds, offsets
        rows = ((self.text.codes >= 0) & np.isnan(self.values)).nonzero()[0]
        words = list(map(self.text.strings.__getitem__, self.text.codes[rows].tolist()))
        if read_all and len(words) > 1:
            with suppress(ValueError):
                seconds[rows], offsets[rows] = read_all(words)
                return seconds, offsets
        for row, word in zip(rows.tolist(), words, strict=True):
            try:
                seconds[row], offsets[row] = read(word)
            except ValueError as error:
                self._refuse(row, str(error))
        return seconds, offsets


def _with_time_of_day(dates: Array, offsets: Array, columns: list[_Column]) -> tuple[Array, Array]:
    """A time of day or an hour, and perhaps a minute and a second."""
    seconds, own = columns[0].times_of_day()
    for column, (part, length) in zip(
        columns[1:], (("a minute", 60), ("a second", 1)), strict=False
    ):
        seconds = seconds + column.part(part) * length
    return dates // DAY * DAY + seconds, np.where(np.isnan(own), offsets, own)


def _from_calendar(columns: list[_Column]) -> tuple[Array, Array]:
    """A year and a month, and perhaps a day and its time."""
    dates = numbers.from_parts(list(map(_Column.part, columns[:3], numbers.PARTS)))
    columns[:3][-1].refuse(np.isnan(dates), text.NO_SUCH_DATE)
    offsets = np.full(len(dates), nan)
    return _with_time_of_day(dates, offsets, columns[3:]) if columns[3:] else (dates, offsets)
