"""The settings that say how rows are read."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from thetastream.core.examples import Array
from thetastream.core.lazy import cached_property
from thetastream.core.losses import LOSSES
from thetastream.design.alignment import Aligned
from thetastream.design.spelling import missing_words
from thetastream.design.terms import Term, Undecided, Unused
from thetastream.errors import suggestion
from thetastream.ingest.cells import numeral, parse_column
from thetastream.ingest.names import find_columns, plain
from thetastream.ingest.rows import Refusal, Rows
from thetastream.schemas.options import Settings

if TYPE_CHECKING:
    from thetastream.design.formula.uses import Uses

OUT_OF_BOUNDS = "the value is outside the bounds"


@dataclass(frozen=True)
class RowSpec:
    targets: list[str]
    features: list[str] | None
    categorical: list[str]
    na: list[str]
    bounds: dict[str, tuple[float | None, float | None]]
    fills: bool  # a missing feature is filled in
    yes_no: bool  # the targets are probabilities
    intercept: bool
    positive: str | None
    time: list[str] = field(default_factory=list)
    timezone: str | None = None
    date_order: str | None = None
    horizon: int | str | None = None
    uses: "Uses | None" = None  # of a formula
    dot: list[str] | None = None  # the columns that "." may stand for, if not all
    predicted: list[str] = field(default_factory=list)  # the targets, also where rows have none

    @classmethod
    def of(cls, settings: Settings) -> "RowSpec":
        """Raises InputError if `terms` cannot serve."""
        s, uses = settings, None
        features, coded = s.features, s.categorical
        if s.terms:
            from thetastream.design.formula.uses import uses_of  # its parser is slow to load

            uses = uses_of(s.terms, tuple(s.targets), tuple(s.time), tuple(coded), s.horizon)
            coded = [*coded, *uses.levels]
            features = features if uses.has_dot or uses.named or s.time else []
        yes_no, fills = LOSSES[s.loss].is_yes_no, s.missing == "mean"
        reading = s.na, s.bounds, fills, yes_no, s.intercept, s.positive
        timing = s.time, s.timezone, s.date_order, s.horizon
        spec = cls(s.targets, None, coded, *reading, *timing, uses, s.features, s.targets)
        if features is None:
            return spec
        return replace(spec, features=[*features, *spec.lacking(features)])

    @property
    def needed(self) -> list[str]:
        """The columns that the settings name, apart from `features`."""
        return [*(self.uses.named if self.uses else ()), *self.time]

    @property
    def wants_every_column(self) -> bool:
        return self.features is None and (not self.uses or self.uses.has_dot)

    def lacking(self, columns: Sequence[str]) -> list[str]:
        found = zip(self.needed, find_columns(columns, self.needed), strict=True)
        return [name for name, place in found if place is None]

    def with_needed(self, terms: list[Term]) -> list[Term]:
        """A column that early rows lack is still needed, or a slip in its name would go unseen."""
        columns = [term.column for term in terms]
        slips = (
            each for each in (self.uses.dropped if self.uses else ()) if _is_slip(each, columns)
        )
        return [*terms, *map(Undecided, [*self.lacking(columns), *slips])] if terms else terms

    def is_slip(self, term: Term, terms: Sequence[Term]) -> bool:
        """Whether it is a column to take away, which no row has, and is much like another."""
        others = [each.column for each in terms if each is not term]
        is_dropped = self.uses is not None and term.column in self.uses.dropped
        return is_dropped and isinstance(term, Undecided) and _is_slip(term.column, others)

    def dates_rows(self, column: str) -> bool:
        return bool(self.time) and plain(column) in map(plain, self.time)

    def is_in_dot(self, term: Term) -> bool:
        is_offered = self.dot is None or term.column in self.dot
        return is_offered and not (self.dates_rows(term.column) or isinstance(term, Unused))

    @cached_property
    def missing_words(self) -> frozenset[str]:
        return missing_words(self.na)

    @cached_property
    def missing_numbers(self) -> Array:
        """With what float32 makes of each, unless that is a number that someone might mean."""
        numbers = parse_column(self.na)[0]
        narrowed = numbers[np.abs(numbers) < 3e38].astype(np.float32).tolist()
        odd = [n for n in narrowed if float(f"{n:.10g}") != n]
        return np.unique(np.r_[numbers[np.isfinite(numbers)], odd])

    def within_bounds(self, rows: Rows) -> Rows:
        """With the others refused. That turns on no column's kind, so they have no vote either."""
        outside: dict[int, Refusal] = {}
        for table, places in rows.parts if self.bounds else ():
            found = find_columns(table.names, list(self.bounds))
            for (column, (low, high)), j in zip(self.bounds.items(), found, strict=True):
                values = np.empty(0) if j is None else table.numbers([j])[:, 0]
                is_out = (values < (-np.inf if low is None else low)) | (
                    values > (np.inf if high is None else high)
                )
                ends = ", ".join("null" if end is None else numeral(end) for end in (low, high))
                reason = f"{OUT_OF_BOUNDS} [{ends}]"
                for i in np.flatnonzero(is_out & ~np.isin(values, self.missing_numbers)).tolist():
                    outside.setdefault(
                        places[i], Refusal(places[i], reason, column, numeral(float(values[i])))
                    )
        if not outside:
            return rows
        inside = rows.at(list(outside), invert=True)
        return replace(inside, refused=[*inside.refused, *outside.values()])

    def interpret(
        self, rows: Aligned, coded: Container[int] = (), times: Container[int] = ()
    ) -> Aligned:
        """With every spelling of missing as an empty cell, but for NA in the `coded` inputs."""
        if not (rows.texts or self.na):
            return rows
        inputs, targets, texts = rows.inputs, rows.targets, {}
        for j, text in rows.texts.items():
            if j in times and not self.na:  # each is different, and one that is no time is refused
                texts[j] = text
                continue
            emptied = text.where(lambda string: plain(string) in self.missing_words)
            if j in coded:
                emptied &= ~text.where(lambda string: string.strip() == "NA")
            target = j - inputs.shape[1]
            if target < targets.shape[1]:
                numbers = inputs[:, j] if target < 0 else targets[:, target]
                emptied |= np.isin(numbers, self.missing_numbers)
            texts[j] = text.without(emptied)
        if len(self.missing_numbers):
            inputs, targets = (
                np.where(np.isin(part, self.missing_numbers), np.nan, part)
                for part in (inputs, targets)
            )
        return replace(rows, inputs=inputs, targets=targets, texts=texts)


def _is_slip(name: str, columns: Sequence[str]) -> bool:
    return find_columns(columns, [name]) == [None] and bool(suggestion(name, columns))
