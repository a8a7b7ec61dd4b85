"""What one column's early values say of its kind."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.spelling import look_of, names_a_date
from thetastream.design.terms import DATES, LeftOut, Number, Term, Time, Undecided
from thetastream.design.times import spelling_of
from thetastream.ingest.names import plain
from thetastream.ingest.table import UNREADABLE, Mask, Text
from thetastream.schemas.design import MISSING_LEVEL

DAY_NUMBERS = 10_000, 73_050  # a spreadsheet's, for 1927 to 2099

_FEWEST_IDS = 5
_ID_SHARE = 0.7  # text is an id, or free text, when more of its values than this are different
_CODE = re.compile(r"[A-Z]{2,5}")


@dataclass(frozen=True)
class Ballot:
    numbers: int = 0
    total: float = 0.0
    days: int = 0  # how many of the numbers could be day numbers
    looks: Counter[str] = field(default_factory=Counter)  # of its text
    words: frozenset[int] = frozenset()  # a checksum of each different one
    codes: int = 0  # how many of the words are a few capitals
    nas: int = 0  # how often NA stood, which among codes is one more
    cells: tuple[float | str, ...] = ()  # as they came, if the column dates the rows

    def counted(
        self, values: Array, text: Text | None, numbers: int, total: float, days: int
    ) -> "Ballot":
        """Given how many of the values are numbers, the new total, and how many could be days."""
        looks, words, codes, nas = self.looks, self.words, self.codes, self.nas
        if text:
            looks = looks + Counter(list=int((text.codes == UNREADABLE).sum()))
            found = Counter(text.codes[are_words(values, text)].tolist())
            for string, votes in ((text.strings[code].strip(), n) for code, n in found.items()):
                if string == "NA":
                    nas += votes
                    continue
                looks[look_of(plain(string))] += votes
                codes += votes * bool(_CODE.fullmatch(string))
            spelt = (plain(text.strings[code]) for code in found)
            words |= {zlib.crc32(word.encode()) for word in spelt if word != "na"}
        return Ballot(self.numbers + numbers, total, self.days + days, looks, words, codes, nas)

    def keeping(self, values: Array, text: Text | None, hours: Text | None) -> "Ballot":
        """A date is joined to any time of day, since a midnight shows which part is the day."""
        cells: list[float | str] = values.tolist()
        for row in np.flatnonzero(are_words(values, text)).tolist() if text else ():
            words = (
                each.strings[each.codes[row]]
                for each in (text, hours)
                if each and each.codes[row] >= 0
            )
            cells[row] = " ".join(words)
        return replace(self, cells=(*self.cells, *(each for each in cells if each == each)))

    def verdict(self, column: str, spec: RowSpec, rows: int, is_late: bool) -> Term:
        """A late column was empty in rows that are already learned, so it may stay empty."""
        if self.cells:
            return Time(column, spelling=spelling_of(self.cells))
        looks, fills = self.looks, spec.fills or is_late
        dressed = looks.get("number", 0)
        numbers, texts = self.numbers + dressed, sum(looks.values()) - dressed
        if not numbers + texts:
            return Undecided(column)
        are_ids = texts and len(self.words) >= max(_FEWEST_IDS, _ID_SHARE * texts)
        if are_ids and looks["numbered"] > (numbers + texts) / 10 and self.total.is_integer():
            return LeftOut(column, holds="ids or free text")  # some with letters, and some without
        if numbers >= texts:
            if self.days > 0.9 * numbers and not spec.features and names_a_date(column):
                return LeftOut(column, holds=DATES)
            has_gaps = fills and (is_late or numbers + texts < rows)
            return Number(column, fills, self.total / max(self.numbers, 1) if has_gaps else None)
        if looks["date"] > texts / 2:
            return LeftOut(column, holds=DATES)
        if looks["list"] > texts / 2:
            return LeftOut(column, holds="lists or objects")
        if are_ids or looks["prose"] > texts / 2:
            return LeftOut(column, holds="ids or free text")
        has_na = self.nas > 0 and self.codes == texts
        return Levels(column, fills, [MISSING_LEVEL] * is_late, has_na=has_na)


def are_words(values: Array, text: Text) -> Mask:
    return (text.codes >= 0) & np.isnan(values)
