"""The term for a text column: an indicator for each level. A level is its text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.feature_map import ONE, Blend
from thetastream.core.lazy import cached_property
from thetastream.design.terms import Slots, Term
from thetastream.ingest.cells import numeral, parse_column
from thetastream.ingest.names import plain
from thetastream.ingest.rows import excerpt
from thetastream.ingest.table import NOT_TEXT, UNREADABLE, Mask, Places, Text
from thetastream.schemas.design import MISSING_LEVEL, OTHER_LEVEL
from thetastream.schemas.limits import MAX_LEVELS, MAX_MAGNITUDE, MAX_NAME_LENGTH

_SPELLINGS_KEPT = _UNSEEN_NAMED = 5
_WHOLE_DECIMAL = re.compile(r"(-?\d+)\.0*")


def level_name(text: str) -> str:
    """Stray spaces make no difference, and 7.0 is 7."""
    name = " ".join(text.split())
    return whole[1] if (whole := _WHOLE_DECIMAL.fullmatch(name)) else name


def level_key(text: str) -> str:
    return plain(level_name(text))


@dataclass(frozen=True)
class Levels(Term):
    kind = "levels"
    reads_text = True

    levels: list[str] = field(default_factory=list)  # in order of arrival, as first spelt
    limit: int = MAX_LEVELS
    is_full: bool = False  # later levels all count as OTHER_LEVEL
    merged: dict[str, list[str]] = field(default_factory=dict)  # a level's other spellings
    shares: list[float] = field(default_factory=list)  # of the rows' weight, once published
    has_na: bool = False  # as one code among others, and not as a gap
    by_value: int = 0  # this many were learned in format 1, which knew a numeral by its value

    @property
    def id(self) -> str:
        return f"levels({super().id})"

    @property
    def parts(self) -> Sequence[str]:
        return [f"={level}" for level in self.levels]

    @property
    def unseen(self) -> Array:
        """How much of each level stands for one that has not been seen."""
        if self.is_full:
            return np.eye(1, len(self.levels), self._numbers[OTHER_LEVEL]).ravel()
        return np.array(self.shares or [0.0] * len(self.levels))

    def find(self, text: str) -> int | None:
        found = self._numbers.get(text.casefold())
        found = self._numbers.get(level_key(text)) if found is None else found
        if found is None and self.by_value:
            found = self._numbers.get(numeral(float(parse_column([text])[0][0])), self.by_value)
            return found if found < self.by_value else None
        return found

    def unusable(self, numbers: Array, text: Text | None) -> Mask:
        unusable: Mask = (np.abs(numbers) > MAX_MAGNITUDE) | (np.isnan(numbers) & (not self.fills))
        if not text:
            return unusable
        is_long = text.where(lambda string: len(string) > MAX_NAME_LENGTH)
        return np.where(text.codes == NOT_TEXT, unusable, is_long | (text.codes == UNREADABLE))

    def read(self, numbers: Array, text: Text | None) -> Text:
        """With text for every cell, and in the order in which the strings first stand."""
        codes = text.codes.astype(np.int64) if text else np.full(len(numbers), NOT_TEXT)
        strings, bare = list(text.strings) if text else [], codes < 0
        if bare.any():
            values, inverse = np.unique(numbers[bare] + 0.0, return_inverse=True)
            codes[bare] = len(strings) + inverse
            strings += (MISSING_LEVEL if v != v else numeral(v) for v in values.tolist())
        firsts = np.full(len(strings), len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        order = firsts.argsort()
        used = order[: np.count_nonzero(firsts < len(codes))].tolist()
        return Text(order.argsort().astype(np.int32)[codes], [strings[code] for code in used])

    def newcomers(self, cells: Text) -> Iterator[tuple[int, str]]:
        new: dict[str, int] = {}
        for code, string in enumerate(() if self.is_full else cells.strings):
            if self.find(string) is None:
                new.setdefault(level_key(string), code)
        rows = np.maximum.accumulate(cells.codes).searchsorted(list(new.values())).tolist()
        return zip(rows, (level_name(cells.strings[code]) for code in new.values()), strict=True)

    def observed(self, cells: Text) -> tuple[Self, Places]:
        merged = dict(self.merged)
        for string in cells.strings:
            if (number := self.find(string)) is not None and string != self.levels[number]:
                others = merged.get(self.levels[number], [])
                if string not in others and len(others) < _SPELLINGS_KEPT:
                    merged[self.levels[number]] = [*others, string]
        return self if merged == self.merged else replace(self, merged=merged), self.values(cells)

    def values(self, cells: Text) -> Places:
        """Each cell's level, or -1 for one that has not been seen."""
        return np.array(list(map(self.level_of, cells.strings)), np.int64)[cells.codes]

    def write(self, X: Array, slots: Slots, values: Places) -> None:
        lit = np.append(slots, -1)[values]
        X[lit >= 0, lit[lit >= 0]] = 1.0
        if (values < 0).any():
            X[np.ix_(values < 0, slots[slots >= 0])] = self.unseen[slots >= 0]

    def remark(self, cells: Text) -> str | None:
        if not (names := [name for _, name in self.newcomers(cells)]):
            return None
        shown = ", ".join(f'"{excerpt(name)}"' for name in names[:_UNSEEN_NAMED])
        more = f" and {len(names) - _UNSEEN_NAMED} more" if len(names) > _UNSEEN_NAMED else ""
        unseen = f'column "{self.column}" has not seen {shown}{more}'
        return f"{unseen}: predicted as the average of its levels"

    def published(self, means: Array, slots: Slots) -> Self:
        shares = np.clip(np.append(means, 0.0)[slots], 0, 1)
        shares[slots < 0] = max(0.0, 1 - shares.sum())
        return replace(self, shares=shares.tolist())

    def pooled(self, others: Sequence[Self]) -> Self:
        """With no levels: the design admits them."""
        limit, has_na = max(each.limit for each in others), any(each.has_na for each in others)
        return type(self)(self.column, self.fills, limit=limit, has_na=has_na)

    def blends(self, old: Term | None, slots: Slots) -> list[Blend]:
        blends: list[Blend] = [defaultdict(float) for _ in range(len(self.levels) + 1)]
        if not isinstance(old, Levels):
            blends[self.level_of(MISSING_LEVEL)][ONE] = 1.0
            return blends[:-1]
        for level, slot in zip(old.levels, slots.tolist(), strict=True):
            # A level with no indicator holds when none of the others does.
            own = {slot: 1} if slot >= 0 else dict.fromkeys(slots.tolist(), -1) | {ONE: 1}
            for feature, amount in own.items():
                blends[self.level_of(level)][feature] += amount
        return blends[:-1]

    def level_of(self, text: str) -> int:
        found = self.find(text)
        if found is None and self.is_full:
            return self._numbers[OTHER_LEVEL]
        return -1 if found is None else found

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """Also by its own Unicode form, as format 1 may have learned two of them apart."""
        spellings = level_key, str.casefold
        return {spelt(level): n for spelt in spellings for n, level in enumerate(self.levels)}
