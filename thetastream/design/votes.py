"""Inferring what kind a column is. Its early rows vote, so that no single value decides."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from thetastream.core.examples import Array
from thetastream.design.alignment import Aligned, Wanted, align
from thetastream.design.columns import Shape, columns_of, why_unfit, with_shapes_of
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.spelling import look_of
from thetastream.design.terms import LeftOut, Number, Term, Undecided
from thetastream.ingest.names import plain
from thetastream.ingest.rows import Refusal, Rows
from thetastream.ingest.table import Mask, Places, Text
from thetastream.schemas.design import MISSING_LEVEL
from thetastream.schemas.limits import (
    EARLY_ROWS,
    MAX_CATEGORICAL_LEVELS,
    MAX_MAGNITUDE,
    NAMING_ROWS,
)

_FEWEST_IDS = 5
_ID_SHARE = 0.7  # text is an id, or free text, when more of its values than this are different


@dataclass(frozen=True)
class Ballot:
    """The votes of one column's values."""

    numbers: int = 0
    total: float = 0.0
    looks: dict[str, int] = field(default_factory=dict)  # of its text
    words: frozenset[int] = frozenset()  # a checksum of each different one

    def counted(self, values: Array, text: Text | None, numbers: int, total: float) -> "Ballot":
        """Given how many of the values are numbers, and the new total."""
        looks, words = self.looks, self.words
        if text:
            codes = Counter(text.codes[_are_words(values, text)].tolist())
            found = [(plain(text.strings[code]), votes) for code, votes in codes.items()]
            looks = dict(looks)
            for word, votes in found:
                looks[look_of(word)] = looks.get(look_of(word), 0) + votes
            words |= {zlib.crc32(word.encode()) for word, _ in found}
        return Ballot(self.numbers + numbers, total, looks, words)

    def verdict(self, column: str, fills: bool, rows: int, is_late: bool) -> Term:
        """A late column was empty in rows that are already learned, so it may stay empty."""
        numbers = self.numbers + self.looks.get("number", 0)
        texts, fills = sum(self.looks.values()) - self.looks.get("number", 0), fills or is_late
        if not numbers + texts:
            return Undecided(column)
        if numbers >= texts:
            has_gaps = fills and (is_late or numbers + texts < rows)
            return Number(column, fills, self.total / max(self.numbers, 1) if has_gaps else None)
        if self.looks.get("date", 0) > texts / 2:
            return LeftOut(column, holds="dates or times")
        are_ids = len(self.words) >= max(_FEWEST_IDS, _ID_SHARE * texts)
        if are_ids or self.looks.get("prose", 0) > texts / 2:
            return LeftOut(column, holds="ids or free text")
        return Levels(column, fills, [MISSING_LEVEL] * is_late)


@dataclass(frozen=True, eq=False)
class Votes:
    """On what a design leaves open: its columns, if it has none, and undecided ones' kinds."""

    rows: int = 0
    shapes: list[Shape] = field(default_factory=list)
    ballots: dict[str, Ballot] = field(default_factory=dict)

    def voters(self, design: Design, rows: Rows) -> tuple[Places, list[Refusal]]:
        """The next rows that vote, and the refusals of any among them that no verdict could use."""
        usable, refusals = Design(design.spec).check(rows)
        places = usable.places
        is_first = _needs_names(design) and not self.shapes
        if is_first and any(why_unfit(table.names, design.spec) for table, _ in rows.parts):
            parts = [(why_unfit(t.names, design.spec), own) for t, own in rows.at(places).parts]
            first = min((own[0] for why, own in parts if not why), default=np.inf)
            refusals += (
                why._replace(place=p) for why, own in parts if why for p in own[own < first]
            )
            places = places[places >= first]
        places = places[: EARLY_ROWS - self.rows]
        last = places[-1] if self.rows + len(places) == EARLY_ROWS else np.inf
        return places, [refusal for refusal in refusals if refusal.place < last]

    def counted(self, design: Design, rows: Rows, voters: Places) -> "Votes":
        shapes, names = self.shapes, _undecided(design)
        if _needs_names(design):
            if self.rows < NAMING_ROWS:
                naming = rows.at(voters[: NAMING_ROWS - self.rows])
                shapes = with_shapes_of(naming, shapes, design.spec)
            names = list(dict.fromkeys(name for shape in shapes for name in shape.names))
        cells = _cells(design, rows.at(voters), names)
        earlier = [self.ballots.get(name) or Ballot() for name in names]
        is_number = np.abs(cells.inputs) <= MAX_MAGNITUDE
        # Added one at a time, so that how the rows were read cannot change a sum.
        totals = np.vstack([[each.total for each in earlier], np.where(is_number, cells.inputs, 0)])
        sums = zip(is_number.sum(axis=0).tolist(), totals.cumsum(axis=0)[-1].tolist(), strict=True)
        ballots = {
            name: earlier[j].counted(cells.inputs[:, j], cells.texts.get(j), *numbers)
            for j, (name, numbers) in enumerate(zip(names, sums, strict=True))
        }
        return Votes(self.rows + len(voters), shapes, ballots)

    @lru_cache(maxsize=8)  # noqa: B019  (it is asked for again at the next read)
    def verdict(self, design: Design, has_rows: bool) -> list[Term]:
        spec, terms = design.spec, design.terms
        if _needs_names(design):
            terms = first_terms(replace(spec, features=columns_of(self.shapes, spec.fills)))
        return [
            (self.ballots.get(term.column) or Ballot()).verdict(
                term.column, spec.fills, self.rows, has_rows
            )
            if isinstance(term, Undecided)
            else term
            for term in terms
        ]


def first_terms(spec: RowSpec) -> list[Term]:
    """Before any row has voted."""
    coded = set(map(plain, spec.categorical))
    return [
        Levels(name, spec.fills, limit=MAX_CATEGORICAL_LEVELS)
        if plain(name) in coded
        else Undecided(name)
        for name in spec.features or ()
    ]


def first_vote(design: Design, rows: Rows) -> float:
    """The place of the first row that has a say on anything that the design leaves open."""
    if _needs_names(design):
        return 0
    if not (names := _undecided(design)):
        return np.inf
    cells = _cells(design, rows.at(Design(design.spec).check(rows)[0].places), names)
    votes = (np.abs(cells.inputs) <= MAX_MAGNITUDE).any(axis=1)
    for j in cells.texts.keys() & range(len(names)):
        votes |= _are_words(cells.inputs[:, j], cells.texts[j])
    return int(cells.places[votes.argmax()]) if votes.any() else np.inf


def _needs_names(design: Design) -> bool:
    return not design.terms and design.spec.features is None


def _undecided(design: Design) -> list[str]:
    return [term.column for term in design.terms if isinstance(term, Undecided)]


def _cells(design: Design, rows: Rows, names: list[str]) -> Aligned:
    wanted = Wanted(tuple(names), tuple(design.spec.targets), frozenset(names))
    return design.spec.interpret(align(rows, wanted)[0])


def _are_words(values: Array, text: Text) -> Mask:
    are_words: Mask = (text.codes >= 0) & np.isnan(values)
    return are_words
