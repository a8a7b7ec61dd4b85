"""A number for each row of a file, which is the same however the file was saved."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thetastream.design.spelling import MONTHS, look_of, missing_words
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.table import Table

Hashes = NDArray[np.uint64]

_SPARE_BITS = 20  # of a fraction's 52, as spreadsheets round it
_MISSING = missing_words(())
_DATE_PART = re.compile(rf"\d+|{'|'.join(MONTHS)}")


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
    if (text := plain(text)) in _MISSING:
        return 0
    if look_of(text) == "date":  # its parts in any order, with or without a century or a midnight
        parts = (
            int(p[-2:]) if p.isdecimal() else MONTHS.index(p) + 1 for p in _DATE_PART.findall(text)
        )
        text = str(sorted(filter(None, parts)))
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
