"""What a model knows of its rows: their columns, their count, their summary, and what fades."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Examples
from thetastream.core.losses import SQUARED, Goal
from thetastream.core.quadratic import Quadratic
from thetastream.core.summary import Summary
from thetastream.core.window import Window
from thetastream.schemas.documents import Rejection, RejectionCount
from thetastream.schemas.options import Dataset as DatasetOptions
from thetastream.schemas.options import Objective
from thetastream.tables.alignment import Aligned
from thetastream.tables.layout import Layout, Slot
from thetastream.tables.rules import Rules
from thetastream.tables.table import Rows
from thetastream.tables.trial import Trial

_HALF_LIVES_THAT_MATTER = 64
_ROWS_TO_SETTLE = 100
_REASONS_KEPT = 50


@dataclass
class Dataset:
    trial: Trial
    layout: Layout
    slots: list[Slot]  # the features that the summary has
    settled: Summary  # of the rows that are not in `latest`; of a `window`, as of the last read
    half_life: float | None = None
    window_size: int | None = None
    window: Window | None = None
    latest: Examples | None = None  # each merge rounds, so rows join `settled` many at a time
    rows: int = 0
    rejected: int = 0
    reasons: list[RejectionCount] = field(default_factory=list)  # the most recent last

    def __post_init__(self) -> None:
        self._cost: tuple[Summary, Quadratic] | None = None

    @classmethod
    def empty(
        cls, options: DatasetOptions, objective: Objective, trial: Trial | None = None
    ) -> "Dataset":
        """With the columns that `trial` has decided on so far."""
        trial = trial or Trial(Rules.of(options, objective), options.features)
        layout = Layout.of(trial.rules, trial.verdict())
        settled = Summary.empty(len(layout.slots) + len(options.targets))
        return cls(trial, layout, list(layout.slots), settled, options.half_life, options.window)

    @property
    def features(self) -> list[str]:
        return self.layout.features

    @property
    def targets(self) -> list[str]:
        return self.layout.rules.targets

    @property
    def theta_shape(self) -> tuple[int, int]:
        return len(self.targets), 1 + len(self.slots)

    @property
    def covered(self) -> int:
        """How many rows J covers."""
        return min(self.rows, self.window_size or self.rows)

    @property
    def reach(self) -> float:
        """How far back a row can be and still count."""
        return min(
            self.window_size or math.inf, _HALF_LIVES_THAT_MATTER * (self.half_life or math.inf)
        )

    def check(self, rows: Rows) -> tuple[Aligned | None, list[Rejection]]:
        """The usable rows, and the rejections, which are counted."""
        if self.trial.names is None:
            usable, rejections = None, self.trial.explain(rows)
        else:
            usable, rejections = self.layout.check(rows)
        if rejections:
            kinds = [(refusal.field, refusal.reason) for refusal in rejections]
            latest = dict(zip(kinds, rejections, strict=True))
            self.count_reasons(
                RejectionCount(count=count, example=latest[kind])
                for kind, count in Counter(kinds).items()
            )
            self.rejected += len(rejections)
        return usable, rejections

    def examples(
        self, rows: Aligned | None, stepwise: bool
    ) -> Iterator[tuple[Examples, list[int] | None]]:
        """The rows as examples to `add`. Where the features change, each one's former place too."""
        for examples in self.layout.examples(rows, stepwise) if rows else ():
            sources = None
            if self.layout.slots != self.slots:
                former = {slot: place for place, slot in enumerate(self.slots)}
                sources = [former.get(slot, -1) for slot in self.layout.slots]
                self.reshape(sources)
            yield examples, sources
        if self.window:  # for those who read the stored state without the window's pages
            self.settled = self.summary

    def reshape(self, sources: list[int]) -> None:
        """Take the layout's features from these places; -1 is one that has been 0 in every row."""
        targets = range(len(self.slots), len(self.slots) + len(self.targets))
        self.settled = self.settled.selected([*sources, *targets])
        self.latest = self.latest and self.latest.selected(sources)
        if self.window:
            self.window.select(sources)
        self.slots = list(self.layout.slots)
        self.__dict__.pop("summary", None)

    def add(self, examples: Examples) -> None:
        self.rows += len(examples)
        if self.window_size:
            self.window = self.window or Window(self.window_size, examples[:0])
            self.window.add(examples)
        elif len(examples) >= _ROWS_TO_SETTLE:
            self.settled, self.latest = self._merge(self.summary, examples), None
        else:
            self.latest = Examples.join([self.latest or examples[:0], examples])
            if len(self.latest) >= _ROWS_TO_SETTLE:
                self.settled, self.latest = self._merge(self.settled, self.latest), None
        self.__dict__.pop("summary", None)

    @cached_property
    def summary(self) -> Summary:
        if self.window:
            return self.window.summary()
        return self._merge(self.settled, self.latest) if self.latest else self.settled

    def weighed(self, latest: Examples) -> Examples:
        """The latest rows as J counts them."""
        latest = latest[-(self.window_size or 0) :]
        if not self.half_life:
            return latest
        ages = np.arange(len(latest))[::-1]
        return replace(latest, weights=latest.each_weight() * np.exp2(-ages / self.half_life))

    def as_examples(self, batches: Iterable[Aligned | None]) -> Examples:
        """Rows that were learned, under the features as they now are."""
        layout = copy.deepcopy(self.layout)
        for column in layout.columns:  # so that gaps are filled as they were the first time
            column.total, column.count = 0.0, 0
        parts = [
            Examples(layout.features_of(rows), rows.targets, rows.weights)
            for rows in batches
            if rows
        ]
        return Examples.join(parts or [Examples(np.empty((0, 0)), np.empty((0, 0)))])

    def squared_cost(self, goal: Goal) -> Quadratic:
        """Kept until the rows change, so that learning and reporting share one solve."""
        goal = goal._replace(loss=SQUARED, delta=0.0)
        if not self._cost or self._cost[0] is not self.summary or self._cost[1].goal != goal:
            self._cost = self.summary, Quadratic.of(self.summary, len(self.slots), goal)
        return self._cost[1]

    def _merge(self, summary: Summary, examples: Examples) -> Summary:
        if self.half_life:
            summary = summary.faded(len(examples) / self.half_life)
        return summary.add(self.weighed(examples))

    def count_reasons(self, more: Iterable[RejectionCount]) -> None:
        counts: dict[tuple[str, str], RejectionCount] = {}
        for each in (*self.reasons, *more):
            kind = each.example.field, each.example.reason
            earlier = counts.pop(kind).count if kind in counts else 0
            counts[kind] = RejectionCount(count=earlier + each.count, example=each.example)
        self.reasons = list(counts.values())[-_REASONS_KEPT:]
