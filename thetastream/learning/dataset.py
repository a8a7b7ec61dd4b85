"""What a model knows of its rows: their columns, their count, their summary, and what fades."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Examples
from thetastream.core.losses import Goal
from thetastream.core.quadratic import Quadratic
from thetastream.core.summary import Summary
from thetastream.core.window import Window
from thetastream.schemas.options import Dataset as DatasetOptions
from thetastream.tables.layout import Checked, Layout
from thetastream.tables.table import Rows

_HALF_LIVES_THAT_MATTER = 64
_ROWS_TO_SETTLE = 100


@dataclass
class Dataset:
    layout: Layout
    settled: Summary  # of the rows that are in neither `window` nor `latest`
    half_life: float | None = None
    window_size: int | None = None
    window: Window | None = None
    latest: Examples | None = None  # each merge rounds, so rows join `settled` many at a time
    rows: int = 0
    rejected: int = 0

    @classmethod
    def empty(cls, options: DatasetOptions, yes_no: bool) -> "Dataset":
        layout = Layout(options.targets, options.features, options.features is not None, yes_no)
        return cls(layout, Summary.empty(0), options.half_life, options.window)

    @property
    def features(self) -> list[str]:
        return self.layout.features or []

    @property
    def theta_shape(self) -> tuple[int, int]:
        return len(self.layout.targets), 1 + len(self.features)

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

    def check(self, rows: Rows) -> Checked:
        checked = self.layout.check(rows)
        self.rejected += len(checked.rejections)
        return checked

    def add(self, examples: Examples) -> None:
        if not self.rows:
            self.settled = Summary.empty(examples.X.shape[1] + examples.Y.shape[1])
        self.rows += len(examples)
        if self.window_size:
            self.window = self.window or Window(self.window_size, examples[:0])
            self.window.add(examples)
        elif len(examples) >= _ROWS_TO_SETTLE:
            self.settled, self.latest = self._merge(self.summary, examples), None
        else:
            self.latest = Examples.join([self.latest or examples[:0], examples])
            if len(self.latest) >= _ROWS_TO_SETTLE:
                self.settled, self.latest = self.summary, None
        self.__dict__.pop("summary", None)

    @cached_property
    def summary(self) -> Summary:
        if self.window:
            return self.window.summary()
        return self._merge(self.settled, self.latest) if self.latest else self.settled

    def _merge(self, summary: Summary, examples: Examples) -> Summary:
        if self.half_life:
            summary = summary.faded(len(examples) / self.half_life)
        return summary.add(self.weighed(examples))

    def weighed(self, latest: Examples) -> Examples:
        """The latest rows as J counts them."""
        latest = latest[-(self.window_size or 0) :]
        if not self.half_life:
            return latest
        ages = np.arange(len(latest))[::-1]
        return replace(latest, weights=latest.each_weight() * np.exp2(-ages / self.half_life))

    def squared_cost(self, goal: Goal) -> Quadratic:
        return Quadratic.of(self.summary, len(self.features), goal)
