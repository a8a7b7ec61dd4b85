"""What a model knows of its rows: their design, their counts, and as much of them as J needs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective
from thetastream.core.quadratic import Quadratic
from thetastream.core.retention import RunningSummary, Window, faded
from thetastream.core.summary import Summary
from thetastream.design.design import Design
from thetastream.schemas.documents import Rejection, RejectionCount

_HALF_LIVES_THAT_MATTER = 64
_REASONS_KEPT = 50


@dataclass(frozen=True)
class Tally:
    """Refused rows."""

    count: int = 0
    reasons: list[RejectionCount] = field(default_factory=list)  # the most recent last

    def counting(self, rejections: Sequence[Rejection]) -> "Tally":
        kinds = [rejection.kind for rejection in rejections]
        latest, counts = dict(zip(kinds, rejections, strict=True)), Counter(kinds)
        reasons = [RejectionCount(count=counts[kind], example=latest[kind]) for kind in counts]
        return Tally.sum([self, Tally(len(kinds), reasons)]) if kinds else self

    @classmethod
    def sum(cls, tallies: Sequence["Tally"]) -> "Tally":
        kinds: dict[tuple[str, str], RejectionCount] = {}
        every = [each for tally in tallies for each in tally.reasons]
        for each in sorted(every, key=lambda each: each.example.arrival()):
            earlier = kinds.pop(each.example.kind).count if each.example.kind in kinds else 0
            kinds[each.example.kind] = each.model_copy(update={"count": earlier + each.count})
        return cls(sum(tally.count for tally in tallies), list(kinds.values())[-_REASONS_KEPT:])


@dataclass(frozen=True, eq=False)
class Dataset:
    design: Design
    retained: RunningSummary | Window | None  # None where not even a summary is kept
    half_life: float | None = None
    window_size: int | None = None
    rows: int = 0
    departed: int = 0  # rows that had ceased to count when these were last learned afresh
    refused: Tally = field(default_factory=Tally)

    @classmethod
    def empty(cls, design: Design, half_life: float | None, window_size: int | None) -> "Dataset":
        none = design.no_examples
        summary = RunningSummary(Summary.empty(none.X.shape[1] + none.Y.shape[1]), none, half_life)
        retained = Window.of(window_size, {}, none) if window_size else summary
        return cls(design, retained, half_life, window_size)

    @property
    def targets(self) -> list[str]:
        return self.design.spec.targets

    @property
    def theta_shape(self) -> tuple[int, int]:
        return len(self.targets), 1 + len(self.design.features)

    @property
    def learned(self) -> int:
        return self.rows + self.departed

    @property
    def covered(self) -> int:
        """How many rows J covers."""
        return min(self.rows, self.window_size or self.rows)

    @property
    def reach(self) -> float:
        """How far back a row can be and still count."""
        fading = _HALF_LIVES_THAT_MATTER * (self.half_life or math.inf)
        return min(self.window_size or math.inf, fading)

    @property
    def summary(self) -> Summary | None:
        return self.retained.summary if self.retained and self.rows else None

    @property
    def published_design(self) -> Design:
        d = len(self.design.features)
        means: Array = self.summary.mean[:d] if self.summary else np.zeros(d)
        return self.design.published(means)

    def add(self, examples: Examples) -> "Dataset":
        retained = self.retained and self.retained.add(examples)
        return replace(self, retained=retained, rows=self.rows + len(examples))

    def redesigned(self, design: Design, change: FeatureMap | None) -> "Dataset":
        retained = self.retained
        if retained and change and self.rows:
            retained = retained.mapped(change)
        elif retained and change:
            retained = Dataset.empty(design, self.half_life, self.window_size).retained
        return replace(self, design=design, retained=retained)

    def weighed(self, latest: Examples) -> Examples:
        """The latest rows as J counts them."""
        return faded(latest[-(self.window_size or 0) :], self.half_life)

    def squared_cost(self, objective: Objective) -> Quadratic | None:
        """Each is kept, so that learning and reporting share one solve."""
        if (squared := objective.squared) not in self._costs and self.summary:
            self._costs[squared] = Quadratic.of(self.summary, len(self.design.features), squared)
        return self._costs.get(squared)

    @cached_property
    def _costs(self) -> dict[Objective, Quadratic]:
        return {}
