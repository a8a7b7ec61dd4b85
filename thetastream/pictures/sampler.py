"""A fair few of the rows that pass."""

import math
from typing import TYPE_CHECKING

import numpy as np

from thetastream.core.aging import Aging
from thetastream.core.examples import Examples
from thetastream.core.lazy import cached_property
from thetastream.design.alignment import Aligned
from thetastream.design.design import Design
from thetastream.ingest.rows import Rows
from thetastream.model.dataset import Dataset

if TYPE_CHECKING:  # plain models do without formulas
    from thetastream.design.formula.design import FormulaDesign
    from thetastream.design.formula.factors import Inputs

SAMPLE_ROWS = 400

_IN_A_RUN = 3000  # of a series: the sample is its last rows, and the others give them their lags


def _is_series(design: Design) -> bool:
    return design.has_lags or bool(design.formula and design.spec.time)


class Sampler:
    """It takes from among the rows that still count."""

    def __init__(self) -> None:
        self._aging, self._seen = Aging(), 0
        self._parts: list[Aligned] = []
        self._kinds: list[str] = []

    def add(self, dataset: Dataset, rows: Rows) -> None:
        """The dataset has learned these rows."""
        design, reach, self._aging = dataset.design, dataset.reach, dataset.aging
        if self._kinds != (kinds := [term.id for term in design.terms]):  # they read rows otherwise
            self._parts, self._kinds, self._seen = [], kinds, 0
        if not rows.parts:
            return
        places = rows.places
        if _is_series(design):
            self._keep_last(design.check(rows.at(places[-_IN_A_RUN:]))[0])
            return
        self._seen += len(places)
        recent = math.ceil(min(len(places), reach))
        taken = min(recent, math.ceil(SAMPLE_ROWS * min(1, recent / min(self._seen, reach))))
        if self._parts:
            self._thin_to(min(SAMPLE_ROWS, reach) - taken)
        places = places[-recent:]
        if taken < recent:
            places = places[np.sort(self._random.choice(recent, taken, replace=False))]
        usable, _ = design.check(rows.at(places))
        self._parts.append(usable.only(np.arange(len(usable))))  # a copy of the user's data

    def examples(self, design: Design) -> Examples:
        rows = Examples.join([*design.examples_of(self._parts)] or [design.no_examples])
        return self._aging.within_reach(rows[-SAMPLE_ROWS:] if _is_series(design) else rows)

    def inputs(self, design: "FormulaDesign") -> "Inputs | None":
        """What the formula's factors are made from, in order of arrival."""
        if not self._parts:
            return None
        values = Examples.join([design.values_of(part)[0] for part in self._parts])
        return design.rewound().lagged(values)[1]

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def _keep_last(self, rows: Aligned) -> None:
        self._parts.append(rows.only(np.arange(len(rows))))
        while sum(map(len, self._parts[1:])) >= _IN_A_RUN:
            del self._parts[0]

    def _thin_to(self, room: float) -> None:
        ends = np.cumsum([len(part) for part in self._parts], dtype=int)
        *masks, _ = np.split(self._random.permutation(ends.max(initial=0)) < room, ends)
        pairs = zip(self._parts, masks, strict=True)
        self._parts = [part.only(mask) for part, mask in pairs if mask.any()]
