"""The one value that says how a model's columns become its features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.shrinkage import NO_SHRINKAGE, Shrinkage
from thetastream.design import checking
from thetastream.design.alignment import Aligned, Wanted, align
from thetastream.design.classes import Classes
from thetastream.design.levels import Levels
from thetastream.design.spec import RowSpec
from thetastream.design.terms import LeftOut, Number, Slots, Term, Time, Undecided
from thetastream.ingest.names import find_columns
from thetastream.ingest.rows import Refusal, Rows
from thetastream.ingest.table import Places
from thetastream.schemas.design import OTHER_LEVEL, DesignDocument, Feature, quoted
from thetastream.schemas.limits import MAX_FEATURES

_EXPANDED_CELLS = 2**21  # indicators are made for this many cells at a time


@dataclass(frozen=True, eq=False)
class Design:
    """The features are the number columns, and then an indicator for each level as it arrives.

    A text column's first level has none: the intercept stands for it. With no intercept, one
    column's first level has one.
    """

    spec: RowSpec
    terms: list[Term] = field(default_factory=list)
    features: list[Feature] = field(default_factory=list)
    classes: list[Classes] = field(default_factory=list)  # of each target, under logistic loss

    @classmethod
    def open(cls, spec: RowSpec, terms: Sequence[Term] = ()) -> "Design":
        """Before any row has voted on the targets."""
        return cls._unvoted(spec, list(terms))._with_formula()

    @classmethod
    def of(cls, document: DesignDocument, spec: RowSpec) -> "Design":
        stated = document.get("classes") or [{}] * len(spec.targets)
        classes = [Classes(**each) for each in stated[: len(spec.targets) * spec.yes_no]]
        design = Design(spec, list(map(Term.of, document["terms"])), document["features"], classes)
        return design._with_formula(document) if "formula" in document else design

    @staticmethod
    def _unvoted(spec: RowSpec, terms: list[Term]) -> "Design":
        return Design(spec, terms, [], [Classes(is_open=True)] * len(spec.targets) * spec.yes_no)

    def _with_formula(self, document: DesignDocument | None = None) -> "Design":
        if not (document or self.spec.uses):
            return self
        from thetastream.design.formula.design import FormulaDesign  # only then is it loaded

        return FormulaDesign.beside(self, document)

    @cached_property
    def document(self) -> DesignDocument:
        return cast(DesignDocument, self._document())

    def _document(self) -> dict[str, Any]:
        terms, classes = [term.document for term in self.terms], list(map(vars, self.classes))
        return {"terms": terms, "features": self.features, "classes": classes}

    @cached_property
    def for_targets(self) -> "Design":
        """It refuses only the rows that no verdict could use."""
        return self._unvoted(self.spec, [])

    @cached_property
    def for_predicting(self) -> "Design":
        return replace(self, terms=[term for term in self.terms if term.parts])

    @property
    def inputs(self) -> list[str]:
        """The columns that features are made from."""
        return [term.column for term in self.terms if term.parts]

    @property
    def formula(self) -> str | None:
        return None

    @property
    def groups(self) -> dict[str, Places]:
        """The places of each term's features."""
        own = zip(self.terms, self.slots, strict=True)
        return {term.column: slots[slots >= 0] for term, slots in own if term.parts}

    @property
    def shrinkage(self) -> Shrinkage:
        """As it weighs against the sum of the rows' losses."""
        return NO_SHRINKAGE

    @property
    def is_shrunk(self) -> bool:
        return self.shrinkage.is_any

    @property
    def delay(self) -> int:
        """How many rows ahead it predicts."""
        return 1

    @property
    def has_lags(self) -> bool:
        return False

    @property
    def lag_rows(self) -> int:
        """About how far back its lags reach."""
        return 0

    @property
    def disorder(self) -> tuple[int, int]:
        """If lags depend on it: how many rows came late, and how many repeated a time."""
        return 0, 0

    @property
    def passed_over(self) -> int:
        """How many of the rows that it observed gave no example, for want of a lag."""
        return 0

    @cached_property
    def columns(self) -> list[str]:
        return [term.column for term in self.terms]

    @cached_property
    def slots(self) -> list[Slots]:
        slots = {term.id: [-1] * len(term.parts) for term in self.terms}
        for place, (term_id, part) in enumerate(self.features):
            slots[term_id][part] = place
        return [np.array(each, np.int64) for each in slots.values()]

    @cached_property
    def names(self) -> list[str]:
        """For people to read. Where two would be alike, an odd column's name is quoted."""
        terms = {term.id: (term.column, term.parts) for term in self.terms}
        pairs = [(terms[term_id][0], terms[term_id][1][part]) for term_id, part in self.features]
        uses = Counter(map("".join, pairs))
        return [(name if uses[name + part] == 1 else quoted(name)) + part for name, part in pairs]

    @cached_property
    def places(self) -> dict[str, int]:
        """Of each number column among the features, and then of each target after them."""
        numbers = {
            t.column: int(s[0])
            for t, s in zip(self.terms, self.slots, strict=True)
            if isinstance(t, Number)
        }
        return numbers | {y: len(self.features) + j for j, y in enumerate(self.spec.targets)}

    def check(self, rows: Rows) -> tuple[Aligned, list[Refusal]]:
        aligned, unfit = align(self.spec.within_bounds(rows), self._wanted)
        terms = self.terms
        if all(isinstance(term, Undecided) for term in terms):  # so there is nothing to learn from
            terms = [Number(column) for column in self.columns]
        aligned = self.spec.interpret(aligned, self._coded, self._timed)
        usable, refusals = checking.usable(aligned, terms, self.spec, self.classes)
        usable, untimed = checking.timed(usable, self.terms, self.spec)
        return usable, unfit + refusals + untimed

    def encode(self, rows: Aligned) -> tuple[Array, list[str]]:
        """Checked rows as features, and any remarks on them."""
        values, notes = self._remarked(rows)
        return self._matrix(rows.inputs, values), notes

    def observe(self, rows: Aligned, grows: bool = True) -> tuple["Design", Iterator[Examples]]:
        """The design after these rows, and the rows in its features. New ones come last."""
        design, values = self._observed(rows, grows)

        def examples() -> Iterator[Examples]:
            size = max(1000, _EXPANDED_CELLS // (len(design.features) + 1)) if values else len(rows)
            for start in range(0, len(rows), size or 1):
                part = rows.only(chosen := slice(start, start + size))
                own = {j: each[chosen] for j, each in values.items()}
                yield part.examples(design._matrix(part.inputs, own))

        return design, examples()

    def in_turn(self, rows: Aligned) -> tuple[Array, Places]:
        """As `encode`, for rows that follow those observed: a row's lags may be among them.

        Also gives the places of the rows that have features.
        """
        return self.encode(rows)[0], rows.places

    def examples_of(self, batches: Iterable[Aligned]) -> Iterator[Examples]:
        """Rows that were learned, oldest first, with their gaps filled as they were then."""
        design: Design = self.rewound()
        for rows in batches:
            design, examples = design.observe(rows, grows=False)
            yield from examples

    def rewound(self) -> Self:
        """Ready to observe its rows again."""
        return replace(self, terms=[term.rewound() for term in self.terms])

    @property
    def no_examples(self) -> Examples:
        return Examples(np.empty((0, len(self.features))), np.empty((0, len(self.spec.targets))))

    def published(self, means: Array) -> "Design":
        """Ready to predict, given the mean of each feature."""
        terms = list(self.terms)
        for j in self._indirect:
            terms[j] = terms[j].published(means, self.slots[j])
        return replace(self, terms=terms) if self._indirect else self

    def with_terms(self, terms: list[Term], spec: RowSpec | None = None) -> Self:
        """Of these terms, those that it has already keep their features."""
        spec = spec or self.spec
        terms = spec.with_needed(terms)
        texts = [term.id for term in terms if isinstance(term, Levels) and term.levels]
        numbers = [(term.id, 0) for term in terms if isinstance(term, Number)]
        is_text = set(texts).__contains__
        kept = [feature for feature in self.features if is_text(feature[0])]
        firsts = [f for f in kept if not f[1]] or [(term_id, 0) for term_id in texts[:1]]
        indicators = [*firsts * (not spec.intercept), *(f for f in kept if f[1])]
        return replace(self, spec=spec, terms=terms, features=numbers + indicators)

    def map_from(self, old: "Design") -> FeatureMap:
        """How these features follow from another design's. Columns are matched by name."""
        blends = {
            term.id: term.blends(None, np.arange(0))
            if j is None
            else term.blends(old.terms[j], old.slots[j])
            for term, j in zip(self.terms, find_columns(old.columns, self.columns), strict=True)
        }
        return FeatureMap.of([blends[term_id][part] for term_id, part in self.features])

    def _observed(self, rows: Aligned, grows: bool) -> tuple[Self, dict[int, Any]]:
        """Also the values of each term that is not its column as it stands."""
        cells, values = self._read(rows), {}
        newcomers = (
            (row, j, name) for j in cells for row, name in self.terms[j].newcomers(cells[j])
        )
        design = self.admitting(sorted(newcomers)) if grows else self
        terms = list(design.terms)
        for j in cells:
            terms[j], values[j] = terms[j].observed(cells[j])
        is_same = all(terms[j] is design.terms[j] for j in cells)
        return design if is_same else replace(design, terms=terms), values

    def _remarked(self, rows: Aligned) -> tuple[dict[int, Any], list[str]]:
        cells = self._read(rows)
        notes = [note for j, each in cells.items() if (note := self.terms[j].remark(each))]
        return {j: self.terms[j].values(each) for j, each in cells.items()}, notes

    def admitting(self, newcomers: Sequence[tuple[int, int, str]]) -> Self:
        """With these levels in turn. Past a limit, one more stands for all that come later."""
        if not newcomers:
            return self
        terms, features = list(self.terms), list(self.features)
        texts = {j: term for j, term in enumerate(terms) if isinstance(term, Levels)}
        levels = {j: list(term.levels) for j, term in texts.items()}
        growing = {j for j, term in texts.items() if not term.is_full}
        for _, j, name in newcomers:
            if j not in growing:
                continue
            has_room = len(features) + len(growing) < MAX_FEATURES or not levels[j]
            if len(levels[j]) >= texts[j].limit or not has_room:
                growing.remove(j)
                if (name := OTHER_LEVEL) in map(str.casefold, levels[j]):
                    continue
            features += [(texts[j].id, len(levels[j]))] * bool(levels[j])
            levels[j].append(name)
        for j, term in texts.items():
            terms[j] = replace(term, levels=levels[j], is_full=j not in growing)
        return replace(self, features=features).with_terms(terms)

    @cached_property
    def _wanted(self) -> Wanted:
        spec, terms = self.spec, self.terms
        # A name that was configured must be there, even with no value: it may be a slip.
        may_lack = (LeftOut, Undecided) if spec.features is None else LeftOut
        optional = {t.column for t in terms if spec.fills or t.fills or isinstance(t, may_lack)}
        named = {*spec.needed, *(spec.uses.dropped if spec.uses else ())}
        return Wanted(
            tuple(self.columns),
            tuple(spec.targets),
            frozenset(
                optional - {t.column for t in terms if isinstance(t, Undecided)}.intersection(named)
            ),
            frozenset(j for j, term in enumerate(terms) if term.reads_text),
            minds_slips=spec.fills and spec.wants_every_column,
            needs_one=True,
        )

    @cached_property
    def _coded(self) -> set[int]:
        return {j for j, term in enumerate(self.terms) if isinstance(term, Levels) and term.has_na}

    @cached_property
    def _timed(self) -> set[int]:
        return {j for j, term in enumerate(self.terms) if isinstance(term, Time)}

    @cached_property
    def _indirect(self) -> list[int]:
        terms = enumerate(self.terms)
        return [
            j for j, t in terms if not (t.is_direct or isinstance(t, LeftOut | Undecided | Time))
        ]

    def _read(self, rows: Aligned) -> dict[int, Any]:
        return {j: self.terms[j].read(rows.inputs[:, j], rows.texts.get(j)) for j in self._indirect}

    def _matrix(self, inputs: Array, values: dict[int, Any]) -> Array:
        direct = [j for j, term in enumerate(self.terms) if term.is_direct]
        if len(direct) == len(self.features):
            return inputs if len(direct) == len(self.terms) else inputs[:, direct]
        X = np.zeros((len(inputs), len(self.features)))
        X[:, [self.slots[j][0] for j in direct]] = inputs[:, direct]
        for j, each in values.items():
            self.terms[j].write(X, self.slots[j], each)
        return X
