"""What a model knows of its rows: their columns, their count and their summary."""

from dataclasses import dataclass

from thetastream.core.examples import Examples
from thetastream.core.quadratic import Quadratic
from thetastream.core.summary import Summary
from thetastream.schemas.options import Dataset as DatasetOptions
from thetastream.schemas.options import Objective
from thetastream.tables.layout import Checked, Layout
from thetastream.tables.table import Rows


@dataclass
class Dataset:
    layout: Layout
    summary: Summary
    rows: int = 0
    rejected: int = 0

    @classmethod
    def empty(cls, options: DatasetOptions) -> "Dataset":
        layout = Layout(
            options.targets, options.features, ignores_others=options.features is not None
        )
        return cls(layout, Summary.empty(0))

    @property
    def features(self) -> list[str]:
        return self.layout.features or []

    @property
    def theta_shape(self) -> tuple[int, int]:
        return len(self.layout.targets), 1 + len(self.features)

    def check(self, rows: Rows) -> Checked:
        checked = self.layout.check(rows)
        self.rejected += len(checked.rejections)
        return checked

    def add(self, examples: Examples) -> None:
        if not self.rows:
            self.summary = Summary.empty(examples.X.shape[1] + examples.Y.shape[1])
        self.summary = self.summary.add(examples)
        self.rows += len(examples)

    def cost(self, objective: Objective) -> Quadratic:
        return Quadratic.of(self.summary, len(self.features), intercept=objective.intercept)
