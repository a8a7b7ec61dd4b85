"""A number for each row of a file, which is the same however the file was saved."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from math import isnan

import numpy as np
from numpy.typing import NDArray

from thetastream.design.spelling import look_of, missing_words
from thetastream.design.times.clocks import EPOCH
from thetastream.design.times.text import DAY_FIRST, MONTH_FIRST, read_moment, read_time_of_day
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.table import Table

Hashes = NDArray[np.uint64]

_SPARE_BITS = 20  # of a fraction's 52, as spreadsheets round it
_MISSING = missing_words(())


def fingerprints(table: Table, targets: Sequence[str]) -> Hashes:
    """The columns' order makes no difference, nor does the spelling of a number, word or date.

    The lowest byte is of the first target alone.
    """
    rows = of_target = np.zeros(len(table), np.uint64)
    (target,) = find_columns(table.names, tuple(targets[:1]))
    for j, name in enumerate(table.names):
        numbers = table.numbers([j])[:, 0] + 0.0
        bits = numbers.view(np.uint64)
        rounded = (bits + np.uint64(1 << _SPARE_BITS - 1)) >> _SPARE_BITS << _SPARE_BITS
        cells = np.where(numbers == np.rint(numbers), bits, rounded)
        if (gaps := np.isnan(numbers)).any():
            text = table.texts.get(j)
            words = np.array([*map(_of_text, text.strings if text else ()), 0, 0], np.uint64)
            cells[gaps] = words[text.codes[gaps]] if text else words[-1]
            cells[gaps] += np.uint64(1)  # or a gap would be a zero
        of_target = _mixed(cells) if j == target else of_target
        rows = rows + _mixed(cells ^ np.uint64(_of_text(f"column {name}")))
    return rows << np.uint64(8) | of_target >> np.uint64(56)


def _mixed(cells: Hashes) -> Hashes:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        cells = (cells ^ cells >> np.uint64(31)) * np.uint64(factor)
    return cells ^ cells >> np.uint64(29)


def _of_text(text: str) -> int:
    if (spelt := plain(text)) in _MISSING:
        return 0
    text = (look_of(spelt) == "date" and _as_time(text.strip())) or spelt
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _as_time(text: str) -> str:
    """The same for every spelling of a time, and empty if the text is none.

    A row alone cannot tell whether 01/02 is in January or February, and either may be saved again
    as ISO. So a day and a month may change places, but no other parts may.
    """
    is_on_the_minute = len(text) <= 8 and text.endswith(".00")  # 08.10.00 is hardly a day in 2000
    for order in () if is_on_the_minute else (DAY_FIRST, MONTH_FIRST):
        with suppress(ValueError, OverflowError):
            clock, offset = read_moment(text, order)
            at = EPOCH + timedelta(0, round(clock if isnan(offset) else clock - offset, 3))
            return f"{at.year % 100} {sorted([at.month, at.day])} {at.time()}"
    with suppress(ValueError):
        return f"{read_time_of_day(text)[0]:.3f} s"
    return ""
