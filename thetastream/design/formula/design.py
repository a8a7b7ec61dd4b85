"""A design whose features are a formula's. Its terms only read the columns, as values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from thetastream.core.aging import times_of
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import ONE, FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.shrinkage import NO_SHRINKAGE, Shrinkage
from thetastream.design.alignment import Aligned
from thetastream.design.design import Design
from thetastream.design.formula import domains
from thetastream.design.formula.factors import Column, Inputs, LevelsOf
from thetastream.design.formula.layout import Layout
from thetastream.design.formula.mapping import Translation
from thetastream.design.formula.plan import Plan
from thetastream.design.formula.recent import Recent
from thetastream.design.formula.resolving import fitted, resolved
from thetastream.design.formula.spacing import Spacing
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.terms import Number, Term, Time, Unused
from thetastream.design.times import Times, unfolded
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import Refusal, Rows
from thetastream.ingest.table import Mask, Places
from thetastream.schemas.design import DesignDocument

_LONGEST_DELAY = 5000  # so many errors wait to count in the coverage, at most


class Seen(NamedTuple):
    rows: int = 0
    unlagged: int = 0
    levels: Mapping[str, list[int]] = {}  # by column, the rows that have had each

    def counting(self, codes: Mapping[str, Array], is_whole: Mask) -> "Seen":
        levels = {}
        for column, each in codes.items():
            earlier = np.array(self.levels.get(column, []), np.int64)
            counts = np.bincount(each.astype(np.int64), minlength=len(earlier))
            counts[: len(earlier)] += earlier
            levels[column] = counts.tolist()
        return Seen(self.rows + len(is_whole), self.unlagged + int((~is_whole).sum()), levels)


@dataclass(frozen=True, eq=False)
class FormulaDesign(Design):
    """Rows become features in two steps. Their values, between the two, depend on no plan.

    Values are examples whose X has each term's number or level, and then the row's clock.
    """

    layout: Layout = field(default_factory=lambda: Layout([]))
    recent: Recent = field(default_factory=Recent)
    seen: Seen = field(default_factory=Seen)

    @classmethod
    def beside(cls, columns: Design, document: DesignDocument | None = None) -> "FormulaDesign":
        design = cls(columns.spec, columns.terms, columns.features, columns.classes)
        if not document:
            return design.with_terms(design.terms)
        own, spec = document["formula"], design.spec
        products, plan = resolved(own["text"], design.terms, spec), Plan.of(own["plan"])
        layout = Layout(products, plan, spec.intercept, design.features, own["baselines"])
        recent, seen = Recent.of(own["recent"]), Seen(own["rows"], own["unlagged"], own["levels"])
        return replace(design, layout=layout, recent=recent, seen=seen)._keeping()

    def _document(self) -> dict[str, Any]:
        layout, state = self.layout, {**self.seen._asdict(), "recent": self.recent.document}
        own = {"text": layout.text, "plan": layout.plan.document, "baselines": layout.baselines}
        return super()._document() | {"formula": own | state}

    @property
    def formula(self) -> str:
        return self.layout.text

    @cached_property
    def names(self) -> list[str]:
        return self.layout.names(self.levels)

    @property
    def levels(self) -> dict[str, list[str]]:
        return {term.column: term.levels for term in self.terms if isinstance(term, Levels)}

    @property
    def groups(self) -> dict[str, Places]:
        return {name: places for name, (_, places) in self.layout.groups.items() if len(places)}

    @cached_property
    def shrinkage(self) -> Shrinkage:
        if not self.layout.is_shrunk:
            return NO_SHRINKAGE
        anchors = np.zeros((len(self.spec.predicted), len(self.features)))
        for product_id, target in self.layout.plan.anchors.items():
            anchors[target, self.groups.get(product_id, [])] = 1.0
        return Shrinkage(self.layout.shrinkage, anchors)

    @property
    def has_lags(self) -> bool:
        return bool(self.layout.lags)

    @cached_property
    def needs(self) -> list[str]:
        """The columns, apart from the time, of which a row's own value is used."""
        columns = (
            each.column if isinstance(each, LevelsOf) else each for each in self.layout.factors
        )
        return list(dict.fromkeys(each.name for each in columns if isinstance(each, Column)))

    @property
    def disorder(self) -> tuple[int, int]:
        wants_lags = self.spec.uses and self.spec.uses.has_lags
        return (self.recent.late, self.recent.repeats) if wants_lags else (0, 0)

    @property
    def passed_over(self) -> int:
        return self.seen.unlagged

    @property
    def inputs(self) -> list[str]:
        return [term.column for term in self.terms if term.parts or isinstance(term, Time)]

    @cached_property
    def places(self) -> dict[str, int]:
        d, alone = len(self.features), self.layout.alone
        return alone | {y: d + j for j, y in enumerate(self.spec.targets)}

    @property
    def spacing(self) -> Spacing:
        return Spacing(self.layout.plan.cadence, self.spec.horizon)

    @property
    def delay(self) -> int:
        return min(max(1, self.spacing.rows_in(self.spec.horizon)), _LONGEST_DELAY)

    @property
    def lag_rows(self) -> int:
        spans = [self.spacing.rows_in(lag.back) for lag in self.layout.lags]
        return max(spans) + self.delay - 1 if spans else 0

    @cached_property
    def for_predicting(self) -> "FormulaDesign":
        """A column may be left out if the row's own value of it is not used."""
        used = set(self.needs)
        needs_time = self.layout.lags or any(each.needs_time for each in self.layout.factors)
        terms = [
            term
            if term.column in used or (needs_time and isinstance(term, Time))
            else Unused(term.column)
            for term in self.terms
            if term.column in self.inputs
        ]
        return replace(self, terms=terms)

    def check(self, rows: Rows) -> tuple[Aligned, list[Refusal]]:
        usable, refusals = super().check(rows)
        is_auto = bool(self.spec.uses and not self.spec.uses.formula)
        names = [t.column if isinstance(t, Number) else "" for t in self.terms] + self.spec.targets
        more = domains.refusals(usable, names, self.layout, is_auto)
        return usable.without(more), refusals + more

    def read(self, rows: Aligned, grows: bool = True) -> tuple[Self, Examples]:
        """With any new levels, and the rows' values."""
        design, values = self._observed(rows, grows)
        return design, _as_values(rows, values)

    def values_of(self, rows: Aligned) -> tuple[Examples, list[str]]:
        """Of rows that are not learned, and any remarks on them."""
        values, notes = self._remarked(rows)
        return _as_values(rows, values), notes

    def inputs_of(self, values: Examples) -> Inputs:
        """With no lags. A column that was decided late is filled in the rows before that."""
        names, cells = [*self.columns, *self.spec.targets], [*values.X.T[:-1], *values.Y.T]
        columns = dict(zip(names, cells, strict=True))
        for term in (term for term in self.terms if term.fills):
            fill = (term.early_mean if isinstance(term, Number) else None) or 0.0
            columns[term.column] = np.nan_to_num(columns[term.column], nan=fill)
        shares = {t.column: t.unseen for t in self.terms if isinstance(t, Levels) and t.shares}
        return Inputs(len(values), columns, values.X[:, -1], shares=shares)

    def instants_of(self, values: Examples) -> Array:
        """With no `time`, rows are one apart."""
        if not self.spec.time:
            return self.seen.rows + np.arange(len(values), dtype=float)
        times = Times(times_of(values), values.X[:, -1])
        return unfolded(times, self.spec.timezone, [-np.inf, *self.recent.arrivals][-1])

    def lagged(self, values: Examples) -> tuple[Recent, Inputs, Mask]:
        """The recent values after these rows; their inputs; and which have all that they need."""
        inputs, recent, lags = self.inputs_of(values), self.recent, self.layout.lags
        if recent.depths or self.spec.time:
            instants = self.instants_of(values)
            recent, found = recent.observed(instants, inputs.columns, lags, self.spacing)
            if len(values) and self.spec.time:
                recent = replace(recent, offset=float(round(inputs.clocks[-1] - instants[-1])))
            inputs = inputs.with_lags(lags, found)
        return recent, inputs, domains.are_whole(inputs, self.layout)

    def expanded(self, values: Examples, grows: bool = True) -> tuple[Self, Examples]:
        """A row that lacks a lag gives no example."""
        recent, inputs, is_whole = self.lagged(values)
        seen = self.seen.counting({name: inputs.columns[name] for name in self.levels}, is_whole)
        if not is_whole.all():
            inputs, values = inputs.only(is_whole), values[is_whole]
        layout, X = self.layout.expand(inputs, grows)
        return replace(self, recent=recent, seen=seen).laid_out(layout), replace(values, X=X)

    def observe(self, rows: Aligned, grows: bool = True) -> tuple[Design, Iterator[Examples]]:
        design, values = self.read(rows, grows)
        design, examples = design.expanded(values, grows)
        return design, iter([examples] if len(examples) else [])

    def encode(self, rows: Aligned) -> tuple[Array, list[str]]:
        """For a formula with no lags."""
        values, notes = self.values_of(rows)
        return self.layout.matrix(self.inputs_of(values)), notes

    def in_turn(self, rows: Aligned) -> tuple[Array, Places]:
        _, inputs, is_whole = self.lagged(self.values_of(rows)[0])
        return self.layout.matrix(inputs.only(is_whole)), rows.places[is_whole]

    def examples_of(self, batches: Iterable[Aligned]) -> Iterator[Examples]:
        size = self.layout.rows_at_once
        starts = ((rows, at) for rows in batches for at in range(0, len(rows), size))
        return super().examples_of(rows.only(slice(at, at + size)) for rows, at in starts)

    def rewound(self) -> Self:
        return replace(
            super().rewound(), recent=Recent(began=self.recent.began), seen=Seen()
        )._keeping()

    def planned(self, plan: Plan) -> Self:
        """Ready for its rows' values again. It goes on keeping any column that a pin may need."""
        empty = replace(self, layout=Layout([], plan), recent=Recent(), seen=Seen())
        design = empty.with_terms(self.terms)
        earlier = self.recent.depths if design.has_lags else {}
        return replace(design, recent=design.recent.keeping(earlier))

    def published(self, means: Array) -> Self:
        terms = list(self.terms)
        for j, term in enumerate(terms):
            if isinstance(term, Levels) and (counts := self.seen.levels.get(term.column)):
                terms[j] = replace(term, shares=np.divide(counts, sum(counts)).tolist())
        return replace(self, terms=terms)

    def with_terms(self, terms: list[Term], spec: RowSpec | None = None) -> Self:
        spec, old = spec or self.spec, self.layout
        assert spec.uses
        text = spec.uses.formula.text if spec.uses.formula else old.plan.chosen or "."
        terms, products = fitted(text, spec.with_needed(terms), spec)
        layout = Layout.of(products, old.plan, spec.intercept).with_parts_of(old)
        return replace(self, spec=spec, terms=terms).laid_out(layout)._keeping()

    def map_from(self, old: Design) -> FeatureMap:
        blends = self.translation(old).blends()
        for term in (term for term in self.terms if isinstance(term, Number)):
            blends.setdefault((Column(term.column).id, 0), {ONE: term.early_mean or 0.0})
        return FeatureMap.of([blends.get(each, {}) for each in self.features])

    def translation(self, old: Design) -> Translation:
        pairs = zip(old.terms, find_columns(self.columns, old.columns), strict=True)
        levels = {
            term.column: list(map(own.level_of, term.levels))
            for term, j in pairs
            if isinstance(term, Levels)
            and j is not None
            and isinstance(own := self.terms[j], Levels)
        }
        return Translation(getattr(old, "layout", Layout([])), self.layout, levels)

    def _keeping(self) -> Self:
        """The values that its lags need."""
        start = Recent.start(self.layout.lags, self.spacing, self.spec.predicted)
        return replace(self, recent=self.recent.keeping(start.depths))

    def laid_out(self, layout: Layout) -> Self:
        return replace(self, layout=layout, features=layout.features)

    def admitting(self, newcomers: Sequence[tuple[int, int, str]]) -> Self:
        """Levels share one limit, as if each had a feature."""
        stand_ins = [("", 0)] * sum(map(len, self.levels.values()))
        terms = Design(self.spec, self.terms, stand_ins).admitting(newcomers).terms
        return replace(self, terms=terms) if newcomers else self


def _as_values(rows: Aligned, values: Mapping[int, Any]) -> Examples:
    X = np.empty((len(rows), rows.inputs.shape[1] + 1), order="F")
    X[:, :-1], X[:, -1] = rows.inputs, rows.times.clocks if rows.times else 0.0
    for j, each in values.items():
        X[:, j] = each
    return rows.examples(X)
