"""Stochastic and mini-batch descent by the textbook rule."""

from dataclasses import dataclass, replace

import numpy as np

from thetastream.core.compiled import IN_MATRIX, IN_VECTOR, INT, MATRIX, VECTOR, inlined, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective, gradient, shrink, tracked_threshold
from thetastream.core.rule import StepRule, rate_at

_RUNAWAY = 1e130  # a prediction this large means divergence; stopping here keeps θ finite


@inlined
def _add_row(sums: Array, target: int, amount: float, X: Array, i: int, intercept: bool) -> None:
    sums[target, 0] += amount if intercept else 0.0
    for j in range(X.shape[1]):
        sums[target, 1 + j] += amount * X[i, j]


@kernel(
    *(IN_MATRIX, IN_MATRIX, IN_VECTOR, MATRIX),
    *(MATRIX, MATRIX, MATRIX, VECTOR, IN_VECTOR),
    *(INT, StepRule(), Objective()),
)
def _descend(
    X: Array,
    Y: Array,
    weights: Array,
    H: Array,
    theta: Array,
    gathered: Array,
    velocity: Array,
    thresholds: Array,
    units: Array,
    seen: int,
    rule: StepRule,
    objective: Objective,
) -> int:
    """Step through the rows in place. Returns how many were learned before any divergence."""
    d, batch_size = X.shape[1], rule.batch_size
    steps, waiting = divmod(seen, batch_size)
    is_plain = batch_size == 1 and not (rule.momentum or objective.l1 or objective.l2)
    for i in range(len(X)):
        for target in range(len(theta)):
            h = theta[target, 0]
            for j in range(d):
                h += theta[target, 1 + j] * X[i, j]
            H[i, target] = h
            if not abs(h) < _RUNAWAY:
                return i
            if objective.tracks_threshold:
                thresholds[target] = tracked_threshold(
                    thresholds[target], h - Y[i, target], seen + i + 1
                )
            error = weights[i] * gradient(
                objective.loss_number, h, Y[i, target], thresholds[target]
            )
            if is_plain:  # θ ← θ − α δ x, with nothing to gather first
                _add_row(
                    theta, target, -rate_at(rule, seen + i + 1) * error, X, i, objective.intercept
                )
            else:
                _add_row(gathered, target, error, X, i, objective.intercept)
        waiting += 1
        if is_plain or waiting < batch_size:
            continue
        steps, waiting = steps + 1, 0
        rate = rate_at(rule, steps) / (1 if rule.summed else batch_size)
        for target in range(len(theta)):
            for j in range(d if objective.l2 else 0):
                gathered[target, 1 + j] += (
                    batch_size * objective.l2 * theta[target, 1 + j] / units[j] ** 2
                )
            for j in range(1 + d):
                velocity[target, j] = (
                    rule.momentum * velocity[target, j] - rate * gathered[target, j]
                )
                theta[target, j] += velocity[target, j]
                gathered[target, j] = 0.0
            for j in range(d if objective.l1 else 0):
                pull = rate * batch_size * objective.l1 / units[j] / (1 - rule.momentum)
                theta[target, 1 + j] = shrink(theta[target, 1 + j], pull)
    return len(X)


@dataclass(frozen=True)
class Textbook:
    """A descent under way. A part batch's gradient is `gathered`, so no rows need be kept."""

    theta: Array
    gathered: Array
    velocity: Array
    thresholds: Array
    units: Array  # as in `Cost`
    seen: int = 0
    diverged: bool = False

    @classmethod
    def start(cls, theta: Array, thresholds: Array) -> "Textbook":
        zeros = np.zeros(theta.shape)
        return cls(theta, zeros, zeros, thresholds, np.ones(theta.shape[1] - 1))

    def mapped(self, change: FeatureMap, centred: bool) -> "Textbook":
        theta, gathered, velocity = map(change.theta, (self.theta, self.gathered, self.velocity))
        units = np.ones(len(change.copies))
        return replace(self, theta=theta, gathered=gathered, velocity=velocity, units=units)

    def learn(
        self, rows: Examples, rule: StepRule, objective: Objective
    ) -> tuple["Textbook", Array]:
        """Learn the rows in order. Also returns each one's h from before, up to any divergence."""
        H = np.empty(rows.Y.shape)
        if self.diverged:
            return self, H[:0]
        theta, gathered, velocity, thresholds = (
            each.copy() for each in (self.theta, self.gathered, self.velocity, self.thresholds)
        )
        state = theta, gathered, velocity, thresholds, self.units
        learned = _descend(*rows.contiguous(), H, *state, self.seen, rule, objective)
        diverged = learned < len(rows) or not np.isfinite(theta).all()
        after = Textbook(
            np.nan_to_num(theta) if diverged else theta, *state[1:], self.seen + learned, diverged
        )
        return after, H[:learned]

    def learn_pass(self, rows: Examples, rule: StepRule, objective: Objective) -> "Textbook":
        """One pass over a whole dataset, whose last batch may be short and does not wait."""
        whole, short = divmod(len(rows), rule.batch_size)
        descent, _ = self.learn(rows[: whole * rule.batch_size], rule, objective)
        if not short:
            return descent
        steps = self.seen // rule.batch_size + whole  # so that the schedule goes on from this step
        descent, _ = replace(descent, seen=steps * short).learn(
            rows[-short:], rule._replace(batch_size=short), objective
        )
        return replace(descent, seen=(steps + 1) * rule.batch_size)
