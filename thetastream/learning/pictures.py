"""What a picture of descent is drawn from: a sample of the rows, and J over two parameters.

θ has a row for each target: the intercept, then the slopes. A parameter is a place in such a row.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from thetastream.core import losses
from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.row_cost import RowCost
from thetastream.errors import InputError, NoDataError
from thetastream.learning.dataset import Dataset
from thetastream.learning.rules import goal_of
from thetastream.schemas.options import Objective
from thetastream.tables.alignment import Aligned

SAMPLE_ROWS = 400
GRID_POINTS = 61

_MARGIN = 0.2
_RUNAWAY = 30  # a path leaves the picture once J is this many times what it began as

Pair = tuple[int, int]
Ranges = tuple[tuple[float, float], tuple[float, float]]


@dataclass
class Sampler:
    """A fair few of the rows that pass, from among those that are within `reach` of the last."""

    reach: float = math.inf
    parts: list[Aligned] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._seen, self._random = 0, np.random.default_rng(0)

    def add(self, rows: Aligned | None) -> None:
        if not rows:
            return
        self._seen += len(rows)
        recent = math.ceil(min(len(rows), self.reach))
        share = min(1.0, recent / min(self._seen, self.reach))
        taken = min(recent, math.ceil(SAMPLE_ROWS * share))
        self._thin_to(min(SAMPLE_ROWS, self.reach) - taken)
        chosen = np.sort(self._random.choice(recent, taken, replace=False))
        self.parts.append(rows.only(chosen + len(rows) - recent))

    def _thin_to(self, room: float) -> None:
        ends = np.cumsum([len(part) for part in self.parts], dtype=int)
        *masks, _ = np.split(self._random.permutation(ends.max(initial=0)) < room, ends)
        pairs = zip(self.parts, masks, strict=True)
        self.parts = [part if mask.all() else part.only(mask) for part, mask in pairs if mask.any()]


@dataclass(frozen=True)
class Scene:
    dataset: Dataset
    objective: Objective
    sample: Examples  # in the model's features; empty if no rows are at hand

    @classmethod
    def of(cls, dataset: Dataset, objective: Objective, sampler: Sampler) -> "Scene":
        if not dataset.rows:
            raise NoDataError("there is nothing to draw: no row has been learned")
        nothing = Examples(np.empty((0, len(dataset.slots))), np.empty((0, len(dataset.targets))))
        return cls(dataset, objective, dataset.as_examples(sampler.parts) or nothing)

    @property
    def features(self) -> list[str]:
        return self.dataset.features

    @property
    def targets(self) -> list[str]:
        return self.dataset.targets

    @property
    def parameters(self) -> list[str]:
        return ["(intercept)", *self.features]

    @property
    def has_surface(self) -> bool:
        """It takes two parameters, and rows unless the summary will do."""
        return bool(self.features) and (self.objective.loss == "squared" or len(self.sample) > 0)

    @cached_property
    def J(self) -> Cost:
        """Exact for squared loss, and otherwise over the sample."""
        goal = goal_of(self.objective)
        if goal.loss == losses.SQUARED:
            return self.dataset.squared_cost(goal)
        if not len(self.sample):
            raise NoDataError(f"{self.objective.loss} loss is drawn from rows, and none are kept")
        return RowCost.of(self.sample, goal)

    def thetas(self, path: Mapping[str, Sequence[Sequence[float]]]) -> Array:
        """A result's `path`, as one θ for each point."""
        return np.stack([np.array(path[target], float) for target in self.targets], axis=1)

    def predictions(self, theta: Array, X: Array) -> Array:
        return np.asarray(losses.response(self.J.goal.loss, predict(theta, X)))

    def in_view(self, thetas: Array) -> Array:
        """The start of a path: all of it, unless it runs away."""
        with np.errstate(all="ignore"):
            costs = np.array([self.J.cost(theta) for theta in thetas])
        gone = ~(costs <= _RUNAWAY * costs[0])
        return thetas[: gone.argmax() + 1] if gone[-1] else thetas

    def default_pair(self, thetas: Array, target: int = 0) -> Pair:
        """The two slopes whose travel changes the predictions most, or the intercept and one."""
        if len(self.features) < 2:
            return 0, 1
        effects = np.ptp(self._landmarks(thetas, target), axis=0) * self._spreads
        i, j = sorted(np.argsort(-effects[1:], kind="stable")[:2].tolist())
        return i + 1, j + 1

    def default_ranges(self, thetas: Array, target: int, pair: Pair) -> Ranges:
        """A view that holds the path and the minimum, and enough around them to show the bowl."""
        points = self._landmarks(thetas, target)[:, pair]
        low, high = points.min(axis=0), points.max(axis=0)
        spreads = self._spreads[list(pair)]
        # A parameter that hardly moved is still given room for J to change along it.
        effect = ((high - low) * spreads).max() or np.abs(high * spreads).max() or 1.0
        margin = _MARGIN * np.maximum(high - low, 0.5 * effect / spreads)
        (left, bottom), (right, top) = (low - margin).tolist(), (high + margin).tolist()
        return (left, right), (bottom, top)

    def surface(
        self, theta: Array, target: int, pair: Pair, ranges: Ranges, points: int = GRID_POINTS
    ) -> Array:
        """J as two of one target's parameters vary, with the others held at θ.

        Cell [r, c] has the first at `np.linspace(*ranges[0], points)[c]`, and the second at [r].
        """
        if pair[0] == pair[1] or not all(0 <= each <= len(self.features) for each in pair):
            raise InputError(f"choose two different parameters, from 0 to {len(self.features)}")
        X, Y, shares = self._rows
        goal, deltas = self.J.goal, self.J.deltas
        held = np.array(theta, float)
        held[target, list(pair)] = 0.0
        across, up = (np.linspace(low, high, points) for low, high in ranges)
        with np.errstate(all="ignore"):
            H = X @ held.T
            others = np.delete(shares @ losses.value(goal.loss, H, Y, deltas), target).sum()
            line = H[:, target] + np.outer(across, X[:, pair[0]])
            own = [
                losses.value(goal.loss, line + b * X[:, pair[1]], Y[:, target], deltas[target])
                @ shares
                for b in up
            ]
            first, second = (
                (goal.l1 * np.abs(values) + goal.l2 * values**2 / 2) * (place > 0)
                for place, values in zip(pair, (across, up), strict=True)
            )
            grid: Array = np.array(own) + others + self.J.penalty(held) + first + second[:, None]
        return grid

    @cached_property
    def _rows(self) -> tuple[Array, Array, Array]:
        """The rows that J is a sum over: [1, X], Y, and the share of each."""
        if self.objective.loss == "squared":
            X, Y = self.dataset.squared_cost(losses.Goal()).stand_ins
            return X, Y, np.ones(len(X))
        weights = self.sample.each_weight()
        X = np.column_stack([np.ones(len(weights)), self.sample.X])
        return X, self.sample.Y, weights / weights.sum()

    @cached_property
    def _spreads(self) -> Array:
        """How far the predictions move for a unit of each parameter."""
        spread = self.dataset.squared_cost(losses.Goal()).standardising.spread
        return np.concatenate([[1.0], spread])

    def _landmarks(self, thetas: Array, target: int) -> Array:
        return np.vstack([self.in_view(thetas)[:, target], self.J.minimum[target]])
