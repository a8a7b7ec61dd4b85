"""Inferring what kind a column is. Its early rows vote, so that no single value decides."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from thetastream.design.alignment import Aligned, Wanted, align
from thetastream.design.ballot import DAY_NUMBERS, Ballot, are_words
from thetastream.design.classes import Classes, values_of
from thetastream.design.columns import Shape, columns_of, why_unfit, with_shapes_of
from thetastream.design.design import Design
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.terms import Term, Undecided
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.rows import Refusal, Rows
from thetastream.ingest.table import Places
from thetastream.schemas.limits import (
    EARLY_ROWS,
    MAX_CATEGORICAL_LEVELS,
    MAX_FEATURES,
    MAX_MAGNITUDE,
    NAMING_ROWS,
)

Verdict = tuple[list[Term], list[Classes]]

_BLANK = Ballot()
_MOST_CANDIDATES = 2 * MAX_FEATURES  # a later name that becomes a column is voted on afterwards


@dataclass(frozen=True, eq=False)
class Votes:
    """On what a design leaves open: its columns, if it has none, and undecided ones' kinds."""

    rows: int = 0
    shapes: list[Shape] = field(default_factory=list)
    ballots: dict[str, Ballot] = field(default_factory=dict)
    targets: list[Counter[str]] = field(default_factory=list)  # their values, if they are classes

    def voters(self, design: Design, rows: Rows) -> tuple[Places, list[Refusal]]:
        """The next rows that vote, and the refusals of any among them that no verdict could use."""
        usable, refusals = design.for_targets.check(rows)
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
            del names[_MOST_CANDIDATES:]
        cells = _cells(design, rows.at(voters), names, keeps_na=True)
        earlier = [self.ballots.get(name, _BLANK) for name in names]
        is_number = np.abs(cells.inputs) <= MAX_MAGNITUDE
        # Added one at a time, so that how the rows were read cannot change a sum.
        totals = np.vstack([[each.total for each in earlier], np.where(is_number, cells.inputs, 0)])
        is_day = (cells.inputs >= DAY_NUMBERS[0]) & (cells.inputs <= DAY_NUMBERS[1])
        counts = is_number.sum(axis=0), totals.cumsum(axis=0)[-1], is_day.sum(axis=0)
        sums = zip(*(each.tolist() for each in counts), strict=True)
        second = [*find_columns(names, design.spec.time), None, None][1]
        hours = None if second is None else cells.texts.get(second)
        hours = hours and hours.without(~np.isnan(cells.inputs[:, second]))
        ballots = {
            name: earlier[j].keeping(cells.inputs[:, j], cells.texts.get(j), hours)
            if design.spec.dates_rows(name)
            else earlier[j].counted(cells.inputs[:, j], cells.texts.get(j), *numbers)
            for j, (name, numbers) in enumerate(zip(names, sums, strict=True))
        }
        targets = []
        for j in range(len(design.classes) * _needs_classes(design)):
            values, places = values_of(cells.targets[:, j], cells.texts.get(len(names) + j))
            tally = self.targets[j] if self.targets else Counter[str]()
            targets.append(tally + Counter(values[place] for place in places.tolist()))
        return Votes(self.rows + len(voters), shapes, ballots, targets)

    @lru_cache(maxsize=8)  # noqa: B019  (it is asked for again at the next read)
    def verdict(self, design: Design, has_rows: bool) -> Verdict:
        spec, terms = design.spec, design.terms
        if _needs_names(design):
            terms = first_terms(replace(spec, features=columns_of(self.shapes, spec.fills)))
        terms = [
            self.ballots.get(term.column, _BLANK).verdict(term.column, spec, self.rows, has_rows)
            if isinstance(term, Undecided)
            else term
            for term in terms
        ]
        return terms, [Classes.of(each, spec.positive) for each in self.targets] or design.classes


def first_terms(spec: RowSpec) -> list[Term]:
    """Before any row has voted."""
    coded = set(map(plain, spec.categorical))
    return [
        Levels(name, spec.fills, limit=MAX_CATEGORICAL_LEVELS)
        if plain(name) in coded and not spec.dates_rows(name)
        else Undecided(name)
        for name in spec.features or ()
    ]


def first_vote(design: Design, rows: Rows) -> float:
    """The place of the first row that has a say on anything that the design leaves open."""
    if _needs_names(design) or _needs_classes(design):
        return 0
    if not (names := _undecided(design)):
        return np.inf
    cells = _cells(design, rows.at(design.for_targets.check(rows)[0].places), names)
    votes = (np.abs(cells.inputs) <= MAX_MAGNITUDE).any(axis=1)
    for j in cells.texts.keys() & range(len(names)):
        votes |= are_words(cells.inputs[:, j], cells.texts[j])
    return int(cells.places[votes.argmax()]) if votes.any() else np.inf


def _needs_names(design: Design) -> bool:
    return not design.terms and design.spec.features is None


def _undecided(design: Design) -> list[str]:
    return [term.column for term in design.terms if isinstance(term, Undecided)]


def _cells(design: Design, rows: Rows, names: list[str], keeps_na: bool = False) -> Aligned:
    wanted = Wanted(tuple(names), tuple(design.spec.targets), frozenset(names))
    keeps_na &= "na" not in map(plain, design.spec.na)
    return design.spec.interpret(align(rows, wanted)[0], range(len(names) * keeps_na))


def _needs_classes(design: Design) -> bool:
    return any(each.is_open for each in design.classes)
