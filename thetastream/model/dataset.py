"""What a model knows of its rows: their design, their counts, and as much of them as J needs."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thetastream.core.aging import OPEN_ROWS, Aging, Clock, dated
from thetastream.core.blocks import Blocks
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.lazy import cached_property
from thetastream.core.objective import Objective
from thetastream.core.outline import Outline
from thetastream.core.quadratic import Quadratic
from thetastream.core.retention import RunningSummary, Window
from thetastream.core.row_cost import RowCost
from thetastream.core.summary import Summary
from thetastream.core.timed_window import TimedWindow
from thetastream.design.design import Design
from thetastream.model.tally import Tally
from thetastream.model.traffic import Traffic

Retained = RunningSummary | Window | TimedWindow


@dataclass(frozen=True, eq=False)
class Suspect:
    """A row that is kept apart. In `retained` it has weight 0."""

    row: Examples
    at: int  # how many rows came before it
    column: str
    variance: float  # of that column, in the others
    gaps: int  # how many had been filled by then
    older: Summary | None  # of the rows before it, if they fade


@dataclass(frozen=True, eq=False)
class Dataset:
    design: Design
    retained: Retained | None  # None where not even a summary is kept
    aging: Aging = field(default_factory=Aging)
    window_size: int | None = None  # the most rows that are kept whole
    rows: int = 0
    departed: int = 0  # rows that had ceased to count when these were last learned afresh
    refused: Tally = field(default_factory=Tally)
    traffic: Traffic = field(default_factory=Traffic)
    suspects: list[Suspect] = field(default_factory=list)
    in_window: int | None = None  # how many rows count, if a clock decides

    @classmethod
    def empty(cls, design: Design, aging: Aging, window_size: int | None) -> "Dataset":
        none, aging = design.no_examples, aging.rewound()
        retained: Retained = RunningSummary(
            Summary.empty(none.Y.shape[1]), none, aging, is_rough=design.is_shrunk
        )
        if window_size and isinstance(aging, Clock):
            retained = TimedWindow.of(window_size, aging, {}, none)
        elif window_size:
            retained = Window.of(window_size, {}, none)
        return cls(design, retained, aging, window_size)

    @property
    def targets(self) -> list[str]:
        return self.design.spec.targets

    @property
    def theta_shape(self) -> tuple[int, int]:
        return len(self.targets), 1 + len(self.design.features)

    @property
    def learned(self) -> int:
        return self.rows + self.departed + self.design.passed_over

    @property
    def covered(self) -> int:
        """How many rows J covers."""
        most = (self.window_size or self.rows) if self.in_window is None else self.in_window
        return min(self.rows, most)

    @property
    def reach(self) -> float:
        """How many rows back one can be and still count. With a clock, this is an estimate."""
        return min(self.window_size or math.inf, self.aging.reach_in_rows)

    @cached_property
    def summary(self) -> Summary | None:
        if not (self.retained and self.covered):
            return None
        return self.retained.summary.add(self._apart) if self.suspects else self.retained.summary

    @cached_property
    def outline(self) -> Outline | Summary | None:
        """The means and variances, for less than the summary costs if the rows are wide."""
        outline = self.retained.outline if self.retained and self.covered else None
        if not isinstance(outline, Outline):
            return self.summary
        if self.suspects:
            return replace(outline, loose=Examples.join([outline.loose, self._apart]))
        return outline

    @property
    def _apart(self) -> Examples:
        rows = (replace(s.row, weights=s.row.each_weight() * self.say(s)) for s in self.suspects)
        return Examples.join(list(rows))

    def say(self, suspect: Suspect) -> float:
        """The share of its weight that it still has."""
        later, times = self.rows - 1 - suspect.at, suspect.row.times
        if self.window_size:
            return float(later < self.window_size and len(self.aging.within_reach(suspect.row)))
        return float(np.sum(0.5 ** self.aging.half_lives(later, times)))

    def window_rows(self) -> Examples | None:
        """As J counts them."""
        if not isinstance(self.retained, Window | TimedWindow):
            return None
        rows = self.retained.examples()[-self.retained.size :]
        if inside := [each for each in self.suspects if self.say(each)]:
            weights = rows.each_weight().copy()
            weights[[s.at - self.rows for s in inside]] = [s.row.each_weight()[0] for s in inside]
            rows = replace(rows, weights=weights)
        return self.aging.faded(self.aging.within_reach(rows))

    @property
    def published_design(self) -> Design:
        d = len(self.design.features)
        means: Array = self.outline.mean[:d] if self.outline else np.zeros(d)
        return self.design.published(means)

    def add(self, examples: Examples) -> "Dataset":
        examples = examples if examples.served is None else replace(examples, served=None)
        retained = self.retained and self.retained.add(examples)
        after = replace(self, retained=retained, rows=self.rows + len(examples))
        if not isinstance(clock := self.aging, Clock):
            return after
        suspects = self.suspects
        if any(self.rows <= s.at + OPEN_ROWS for s in suspects):
            nows = clock.nows(examples[:OPEN_ROWS])
            suspects = [replace(s, row=dated(s.row, s.at - self.rows, nows)) for s in suspects]
        if isinstance(retained, RunningSummary | TimedWindow):
            aging = retained.aging
        else:
            aging, _ = clock.after(examples[:0], examples)
        return replace(after, aging=aging, suspects=suspects, in_window=count_in(retained))

    def redesigned(self, design: Design, change: FeatureMap | None) -> "Dataset":
        retained = self.retained
        if retained and change and self.rows:
            retained = retained.mapped(change)
        elif retained and change:
            retained = Dataset.empty(design, self.aging, self.window_size).retained
        like, suspects = self.design.no_examples, self.suspects
        if change:
            suspects = [
                replace(
                    s, row=change.examples(s.row), older=s.older and s.older.following(change, like)
                )
                for s in suspects
            ]
        return replace(self, design=design, retained=retained, suspects=suspects)

    def noting(self, traffic: Traffic) -> "Dataset":
        after = replace(self, traffic=traffic)
        # What has been worked out is of the same rows.
        vars(after).update(
            {name: each for name, each in vars(self).items() if name not in vars(after)}
        )
        return after

    def squared_cost(self, objective: Objective) -> Quadratic | None:
        """Each is kept, so that learning and reporting share one solve."""
        if (squared := objective.squared) not in self._costs and self.summary:
            self._costs[squared] = Quadratic.of(
                self.summary, len(self.design.features), squared, self.design.shrinkage
            )
        return self._costs.get(squared)

    def window_cost(self, objective: Objective, guess: Array | None) -> RowCost | None:
        if objective not in self._costs and (rows := self.window_rows()):
            self._costs[objective] = RowCost.of(
                Blocks.of(rows), objective, guess, self.design.shrinkage
            )
        return self._costs.get(objective)

    @cached_property
    def _costs(self) -> dict[Objective, Any]:
        return {}


def count_in(retained: Retained | None) -> int | None:
    return retained.count if isinstance(retained, TimedWindow) else None
