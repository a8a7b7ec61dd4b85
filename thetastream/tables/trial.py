"""Deciding a model's columns. The first complete row names them; the first rows vote on kinds.

No single value can decide a kind, so the verdict may change while the trial lasts.
"""

import zlib
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from thetastream.core.examples import Array
from thetastream.schemas.documents import Rejection
from thetastream.schemas.limits import MAX_FEATURES, MAX_MAGNITUDE, MAX_NAME_LENGTH, TRIAL_ROWS
from thetastream.tables.alignment import Aligned, align
from thetastream.tables.columns import Column
from thetastream.tables.header import Wanted, find_columns
from thetastream.tables.layout import Layout
from thetastream.tables.rules import Rules
from thetastream.tables.spelling import look_of, plain
from thetastream.tables.table import Rows, Table, Text, rejection

_FEWEST_IDS = 5
_ID_SHARE = 0.7  # text is an id, or free text, when more of its values than this are different


@dataclass
class Ballot:
    """The votes of one column's first values."""

    numbers: int = 0
    total: float = 0.0
    gaps: bool = False
    looks: dict[str, int] = field(default_factory=dict)  # of its text
    words: set[int] = field(default_factory=set)  # a checksum of each different label

    def count(self, values: Array, text: Text | None) -> None:
        is_number = np.abs(values) <= MAX_MAGNITUDE
        voters = is_number | (text.codes >= 0) if text else is_number
        self.gaps |= not voters.all()
        chosen = np.flatnonzero(voters)[: TRIAL_ROWS - self.numbers - sum(self.looks.values())]
        numbers = values[chosen[is_number[chosen]]]
        self.numbers += len(numbers)
        # Added one at a time, so that how the rows were read cannot change the sum.
        self.total = float(np.append(self.total, numbers).cumsum()[-1])
        for code, votes in Counter(text.codes[chosen].tolist()).items() if text else ():
            if text and code >= 0:
                label = plain(text.labels[code])
                self.looks[look_of(label)] = self.looks.get(look_of(label), 0) + votes
                self.words.add(zlib.crc32(label.encode()))

    def verdict(self, name: str, rules: Rules) -> Column:
        numbers = self.numbers + self.looks.get("number", 0)
        texts = sum(self.looks.values()) - self.looks.get("number", 0)
        if rules.is_categorical(name):
            return Column(name, "text")
        if numbers >= texts:
            has_mean = rules.fills and self.gaps and self.numbers
            return Column(name, early_mean=self.total / self.numbers if has_mean else None)
        if self.looks.get("date", 0) > texts / 2:
            return Column(name, "left out", "dates or times")
        are_ids = len(self.words) >= max(_FEWEST_IDS, _ID_SHARE * texts)
        if are_ids or self.looks.get("prose", 0) > texts / 2:
            return Column(name, "left out", "ids or free text")
        return Column(name, "text")


@dataclass
class Trial:
    rules: Rules
    names: list[str] | None  # None until a row fixes them
    ballots: list[Ballot] = field(default_factory=list)
    rows: int = 0

    @property
    def is_open(self) -> bool:
        return self.rows < TRIAL_ROWS

    def verdict(self) -> list[Column]:
        names = self.names or []
        ballots = self.ballots or [Ballot() for _ in names]
        return [
            ballot.verdict(name, self.rules) for name, ballot in zip(names, ballots, strict=True)
        ]

    def hear(self, rows: Rows, most: int | None = TRIAL_ROWS) -> None:
        """Count the votes of these rows, up to `most` rows in all."""
        first = 0
        if self.names is None:
            firsts = [found for part in rows.parts if (found := self._first_complete(*part))]
            if not firsts:
                return
            first, self.names = min(firsts)
        names = tuple(self.names)
        self.ballots = self.ballots or [Ballot() for _ in names]
        aligned, _ = align(rows, Wanted(names, tuple(self.rules.targets), frozenset(names), True))
        start = first if aligned.places is None else int(aligned.places.searchsorted(first))
        voters = self.rules.interpret(aligned.only(slice(start, most and start + most - self.rows)))
        for j, ballot in enumerate(self.ballots):
            ballot.count(voters.inputs[:, j], voters.texts.get(j))
        self.rows += len(voters)

    def close(self) -> None:
        self.rows, self.ballots = TRIAL_ROWS, []

    def explain(self, rows: Rows) -> list[Rejection]:
        """Why none of these rows could fix the columns."""
        rejections = [refusal.model_copy() for refusal in rows.refused]
        for table, places in rows.parts:
            for refusal in self._check_alone(table)[1]:
                refusal.row = refusal.row if places is None else int(places[refusal.row - 1]) + 1
                rejections.append(refusal)
        return list(map(rows.locate, sorted(rejections, key=lambda refusal: refusal.row)))

    def _first_complete(
        self, table: Table, places: np.ndarray | None
    ) -> tuple[int, list[str]] | None:
        for candidates in (next(table.slices(64)), table):
            if usable := self._check_alone(candidates)[0]:
                row = int(usable.each_place()[0])
                order = tuple(map(str, table.order_of(row))) if table.order_of else table.names
                return row if places is None else int(places[row]), self._inputs_among(order)
        return None

    def _check_alone(self, table: Table) -> tuple[Aligned | None, list[Rejection]]:
        """Check a table against its own names, with any value allowed in a feature."""
        names = self._inputs_among(table.names)
        faults = [
            (f"a column's name has 1 to {MAX_NAME_LENGTH} characters", name)
            for name in names
            if not 1 <= len(name) <= MAX_NAME_LENGTH
        ]
        if len(names) > MAX_FEATURES:
            faults = [(f"a row has at most {MAX_FEATURES} features, and this has {len(names)}", "")]
        if not names:
            faults = [("the row has no features", "")]
        if faults:
            return None, [rejection(row, *faults[0]) for row in range(len(table))]
        columns = [Column(name, "on trial") for name in names]
        return Layout(self.rules, columns).check(Rows.of(table))

    def _inputs_among(self, names: tuple[str, ...]) -> list[str]:
        targets = find_columns(names, tuple(self.rules.targets))
        inputs = [
            n for place, n in enumerate(names) if place not in targets and not n.startswith("_")
        ]
        tidy = [name.strip() for name in inputs]
        return tidy if len({*tidy, *self.rules.targets}) == len(tidy) + len(targets) else inputs
