"""What a model knows of its rows: their columns, their count, their summary, and what fades."""

import math
from dataclasses import dataclass, replace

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


@dataclass
class Dataset:
    layout: Layout
    summary: Summary
    half_life: float | None = None
    window_size: int | None = None
    window: Window | None = None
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
            self.summary = Summary.empty(examples.X.shape[1] + examples.Y.shape[1])
        self.rows += len(examples)
        if self.window_size:
            self.window = self.window or Window(self.window_size, examples[:0])
            self.window.add(examples)
            self.summary = self.window.summary()
        elif self.half_life:
            self.summary = self.summary.faded(len(examples) / self.half_life).add(
                self.weighed(examples)
            )
        else:
            self.summary = self.summary.add(examples)

    def weighed(self, latest: Examples) -> Examples:
        """The latest rows as J counts them."""
        latest = latest[-(self.window_size or 0) :]
        if not self.half_life:
            return latest
        ages = np.arange(len(latest))[::-1]
        return replace(latest, weights=latest.each_weight() * np.exp2(-ages / self.half_life))

    def squared_cost(self, goal: Goal) -> Quadratic:
        return Quadratic.of(self.summary, len(self.features), goal)
