"""Which of a logistic target's values is 1, and which 0. Its early rows vote on that too."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.spelling import YES_NO
from thetastream.ingest.cells import numeral, parse_column
from thetastream.ingest.names import plain
from thetastream.ingest.table import Places, Text

NOT_A_CLASS, NOT_YES_OR_NO = "expected one of two values", "expected yes, no, or 0 to 1"

_YES = re.compile(r"y(es)?|t(rue)?|on|pos(itive)?|success|pass(ed)?|present|ja|oui|s[ií]|\+|>.*")
_NO = re.compile(r"no?|false|off|neg(ative)?|fail(ed|ure)?|absent|nein|non|-|<.*|(not?|non)[ _-].+")
_FRACTION = "0.5"  # stands for them all in a count
_BENEFIT_OF_THE_DOUBT = 4  # for 0 and 1, so that a few strays cannot outvote a rare class


@dataclass(frozen=True)
class Classes:
    """By default: 0 to 1, yes and no, or true and false."""

    yes: str = ""
    no: str = ""  # while only one of the two has been seen, any other value is the other
    doubt: str = ""  # why it cannot be told which is which
    is_open: bool = False  # no row has voted yet, so any value will do
    is_sure: bool = True  # each of the two has come more than once

    @classmethod
    def of(cls, counts: Counter[str], positive: str | None) -> "Classes":
        """From how often each value has come, as `values_of` spells them."""
        spellings, votes = dict[str, str](), Counter[str]()
        for value, count in counts.items():
            weight = _BENEFIT_OF_THE_DOUBT if _is_usual(value) else 1
            votes[spellings.setdefault(plain(value), value)] += weight * count
        pair = [value for value, _ in votes.most_common(2)]
        is_sure = len(pair) == 2 and counts[pair[1]] > 1
        if positive is not None:
            number = parse_column([positive])[0][0]
            yes = numeral(float(number)) if number == number else positive
            others = [value for value in pair if plain(value) != plain(yes)]
            if len(others) == 2 and plain(yes) not in spellings:
                doubt = f'positive is "{positive}", but they are "{pair[0]}" and "{pair[1]}"'
                return cls(doubt=doubt, is_sure=False)
            return cls(spellings.get(plain(yes), yes), [*others, ""][0], is_sure=is_sure)
        if all(map(_is_usual, pair)):
            return cls(is_sure=is_sure)
        no, yes = sorted([*pair, "1" if pair == ["-1"] else ""][:2], key=_lean)
        are_alike = _lean(no)[0] == _lean(yes)[0]
        if are_alike and _lean(no) < _lean(yes):
            return cls(yes, no, is_sure=is_sure)
        named = " or ".join(f'"{value}"' for value in pair)
        return cls(doubt=f"give positive, to say whether {named} is 1", is_sure=False)

    def read(self, numbers: Array, text: Text | None) -> Array:
        """NaN for a gap, and for a value that is neither."""
        if self.is_open:
            return np.where(np.isfinite(numbers) | (text.codes >= 0 if text else False), 0, np.nan)
        if self.yes or self.no or self.doubt:
            values, places = values_of(numbers, text, pools_fractions=False)
            return np.take([*map(self._meaning, values), np.nan], places)
        numbers = np.where((numbers >= 0) & (numbers <= 1), numbers, np.nan)
        if not text:
            return numbers
        meanings = np.array([YES_NO.get(plain(s), np.nan) for s in [*text.strings, "", ""]])
        return np.where(np.isnan(numbers), meanings[text.codes], numbers)

    @property
    def expected(self) -> str:
        if self.doubt or self.yes or self.no:
            return f"{NOT_A_CLASS}: " + (self.doubt or f'"{self.no}" or "{self.yes or "…"}"')
        return NOT_YES_OR_NO

    def _meaning(self, value: str) -> float:
        if self.doubt:
            return np.nan
        if plain(value) in (plain(self.yes), plain(self.no)):
            return float(plain(value) == plain(self.yes))
        return np.nan if self.yes and self.no else float(not self.yes)


def values_of(
    numbers: Array, text: Text | None, pools_fractions: bool = True
) -> tuple[list[str], Places]:
    """The different values, a number by its plain numeral; and each row's, or -1 for a gap."""
    is_number = np.isfinite(numbers)
    distinct, inverse = np.unique(numbers[is_number], return_inverse=True)
    values = [_FRACTION if pools_fractions and 0 < n < 1 else numeral(n) for n in distinct.tolist()]
    places = np.full(len(numbers), -1)
    if text:
        places[text.codes >= 0] = text.codes[text.codes >= 0] + len(values)
    places[is_number] = inverse
    return [*values, *(text.strings if text else ())], places


def _is_usual(value: str) -> bool:
    return value in ("0", "1", _FRACTION) or plain(value) in YES_NO


def _lean(value: str) -> tuple[bool, float]:
    """Whether it is a number, and how far it is towards yes."""
    if (number := parse_column([value])[0][0]) == number:
        return True, number
    word = plain(value)
    return False, 1 if _YES.fullmatch(word) else -1 if _NO.fullmatch(word) else 0
