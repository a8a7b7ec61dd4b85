"""What a picture of descent is drawn from: a sample of the rows, and J over two parameters.

θ has a row for each target: the intercept, then the slopes. A parameter is a place in such a row.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thetastream.core.blocks import Blocks
from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.lazy import cached_property
from thetastream.core.objective import Objective
from thetastream.core.quadratic import Quadratic
from thetastream.core.row_cost import RowCost
from thetastream.errors import InputError, NoDataError
from thetastream.model.dataset import Dataset
from thetastream.model.options import objective_of
from thetastream.pictures.sampler import Sampler
from thetastream.schemas.options import ObjectiveOptions

GRID_POINTS = 61

_MARGIN = 0.2
_RUNAWAY = 30  # a path leaves the picture once J is this many times what it began as

Pair = tuple[int, int]
Ranges = tuple[tuple[float, float], tuple[float, float]]


@dataclass(frozen=True)
class Scene:
    dataset: Dataset
    objective: Objective
    sampler: Sampler

    @classmethod
    def of(cls, dataset: Dataset, options: ObjectiveOptions, sampler: Sampler) -> "Scene":
        if not dataset.rows:
            raise NoDataError("there is nothing to draw: no row has been learned")
        return cls(dataset, objective_of(options), sampler)

    @cached_property
    def sample(self) -> Examples:
        """In the model's features; empty if no rows are at hand."""
        return self.sampler.examples(self.dataset.design)

    @property
    def features(self) -> list[str]:
        return self.dataset.design.names

    @property
    def targets(self) -> list[str]:
        return self.dataset.targets

    @property
    def parameters(self) -> list[str]:
        return ["(intercept)", *self.features]

    @property
    def is_exact(self) -> bool:
        """Whether J is over all the rows, and not over the sample."""
        return self.objective.loss.is_quadratic and self.dataset.summary is not None

    @property
    def has_surface(self) -> bool:
        """It takes two parameters, and rows unless the summary will do."""
        return bool(self.features) and (self.is_exact or len(self.sample) > 0)

    @cached_property
    def J(self) -> Cost:
        if not (self.is_exact or len(self.sample)):
            raise NoDataError(
                f"{self.objective.loss.name} loss is drawn from rows, and none are kept"
            )
        exact = self.dataset.squared_cost(self.objective) if self.is_exact else None
        if exact:
            return exact
        # Shrinkage weighs against the errors of all the rows, of which these are a part.
        part = len(self.sample) / max(1, self.dataset.covered)
        shrinkage = self.dataset.design.shrinkage.times(part)
        return RowCost.of(Blocks.of(self.sample), self.objective, shrinkage=shrinkage)

    def thetas(self, path: Mapping[str, Sequence[Sequence[float]]]) -> Array:
        """A result's `path`, as one θ for each point."""
        return np.stack([np.array(path[target], float) for target in self.targets], axis=1)

    def predictions(self, theta: Array, X: Array) -> Array:
        return np.asarray(self.objective.loss.link(predict(theta, X)))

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
        """A view that holds the path and the minimum, and enough around them to show the valley."""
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
        objective, thresholds = self.objective, self.J.thresholds
        held = np.array(theta, float)
        held[target, list(pair)] = 0.0
        across, up = (np.linspace(low, high, points) for low, high in ranges)
        with np.errstate(all="ignore"):
            H = X @ held.T
            others = np.delete(shares @ objective.loss.value(H, Y, thresholds), target).sum()
            line = H[:, target] + np.outer(across, X[:, pair[0]])
            own = [
                objective.loss.value(line + b * X[:, pair[1]], Y[:, target], thresholds[target])
                @ shares
                for b in up
            ]
            ridge, pull = self.J.ridge, np.broadcast_to(self.J.pull, held[:, 1:].shape)[target]
            first, second = (
                (
                    objective.l1 * np.abs(values)
                    + (ridge[place - 1] * values / 2 - pull[place - 1]) * values
                )
                * (place > 0)
                for place, values in zip(pair, (across, up), strict=True)
            )
            grid: Array = np.array(own) + others + self.J.penalty(held) + first + second[:, None]
        return grid

    @cached_property
    def _rows(self) -> tuple[Array, Array, Array]:
        """The rows that J is a sum over: [1, X], Y, and the share of each."""
        if self.is_exact:
            X, Y = self._plain.stand_ins
            return X, Y, np.ones(len(X))
        weights = self.sample.each_weight()
        X = np.column_stack([np.ones(len(weights)), self.sample.X])
        return X, self.sample.Y, weights / weights.sum()

    @cached_property
    def _spreads(self) -> Array:
        """How far the predictions move for a unit of each parameter."""
        return np.concatenate([[1.0], self._plain.standardising.spread])

    @property
    def _plain(self) -> Quadratic:
        return self.dataset.squared_cost(Objective()) or self.J.squared

    def _landmarks(self, thetas: Array, target: int) -> Array:
        return np.vstack([self.in_view(thetas)[:, target], self.J.minimum[target]])
