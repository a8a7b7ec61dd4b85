"""Stochastic and mini-batch descent by the textbook rule."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from thetastream.core import runaway
from thetastream.core.compiled import (
    BOOL,
    IN_MATRIX,
    IN_VECTOR,
    INT,
    MATRIX,
    VECTOR,
    inlined,
    kernel,
)
from thetastream.core.examples import Array, Examples
from thetastream.core.feature_map import FeatureMap
from thetastream.core.objective import Objective, gradient, shrink, tracked_threshold
from thetastream.core.rule import StepRule, rate_at
from thetastream.core.shrinkage import NO_SHRINKAGE, Shrinkage

_HOPELESS = 1e130  # stopping at a prediction this large keeps θ finite
_KEEP_EVERY = 16  # rows, after the first few: a copy of θ costs nearly what a step does


@inlined
def _predicted(theta: Array, target: int, X: Array, i: int) -> float:
    h: float = theta[target, 0]
    for j in range(X.shape[1]):
        h += theta[target, 1 + j] * X[i, j]
    return h


@inlined
def _length(X: Array, i: int, intercept: bool) -> float:
    length = 1.0 * intercept
    for j in range(X.shape[1]):
        length += X[i, j] ** 2
    return length


@inlined
def _add_row(sums: Array, target: int, amount: float, X: Array, i: int, intercept: bool) -> None:
    sums[target, 0] += amount if intercept else 0.0
    for j in range(X.shape[1]):
        sums[target, 1 + j] += amount * X[i, j]


@kernel(
    *(IN_MATRIX, IN_MATRIX, IN_VECTOR, MATRIX),
    *(MATRIX, MATRIX, MATRIX, VECTOR, MATRIX, MATRIX, IN_VECTOR, IN_VECTOR, IN_MATRIX),
    *(INT, StepRule(), Objective(), BOOL),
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
    sound: Array,
    watch: Array,
    units: Array,
    shrinkage: Array,
    anchors: Array,
    seen: int,
    rule: StepRule,
    objective: Objective,
    is_quadratic: bool,
) -> int:
    """Step through the rows in place. Returns how many were learned before all hope was lost."""
    d, batch_size = X.shape[1], rule.batch_size
    steps, waiting = divmod(seen, batch_size)
    has_ridge = objective.l2 > 0 or (shrinkage > 0).any()
    is_plain = batch_size == 1 and not (rule.momentum or objective.l1 or has_ridge)
    for i in range(len(X)):
        may_keep = (seen + i) & (_KEEP_EVERY - 1) == 0 or seen + i < 8 * _KEEP_EVERY
        for target in range(len(theta)):
            h = H[i, target] = _predicted(theta, target, X, i)
            if not may_keep and abs(h - Y[i, target]) <= watch[target, runaway.USUAL_BOUND]:
                pass
            elif not abs(h) < _HOPELESS:
                return i
            elif not runaway.is_sound(watch, target, h, Y[i, target]):
                rate = rate_at(rule, (seen + i) // batch_size + 1)
                rate *= batch_size if rule.summed else 1
                reach = rate * weights[i] * _length(X, i, objective.intercept) * is_quadratic
                limit = runaway.LIMIT if is_quadratic else runaway.LIMIT_OF_BOUNDED_STEPS
                runaway.note_unsound(watch, target, reach, limit)
                if is_plain:
                    runaway.note_step(watch, target, True)
                if watch[target, runaway.AWAY]:
                    H[i, target] = _predicted(sound, target, X, i)
            elif may_keep:
                for j in range(1 + d):
                    sound[target, j] = theta[target, j]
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
            for j in range(d if has_ridge else 0):
                slope = theta[target, 1 + j] / units[j]
                drawn = objective.l2 * slope + shrinkage[j] * (slope - anchors[target, j])
                gathered[target, 1 + j] += batch_size * drawn / units[j]
            beyond = 0.0  # below zero if this step more than undoes the last
            for j in range(1 + d):
                last = velocity[target, j]
                velocity[target, j] = rule.momentum * last - rate * gathered[target, j]
                theta[target, j] += velocity[target, j]
                beyond += last * (last + velocity[target, j])
                gathered[target, j] = 0.0
            runaway.note_step(watch, target, beyond < 0)
            for j in range(d if objective.l1 else 0):
                pull = rate * batch_size * objective.l1 / units[j] / (1 - rule.momentum)
                theta[target, 1 + j] = shrink(theta[target, 1 + j], pull)
    return len(X)


@dataclass(frozen=True)
class Textbook:
    """A descent under way. A part batch's gradient is `gathered`, so no rows need be kept."""

    latest: Array  # θ, as the rule has it
    gathered: Array
    velocity: Array
    thresholds: Array
    sound: Array  # the last θ that was
    watch: Array
    units: Array  # as in `Cost`
    seen: int = 0
    stopped: bool = False
    shrinkage: Shrinkage = NO_SHRINKAGE  # as in `Cost`, for a run

    @classmethod
    def start(cls, theta: Array, thresholds: Array) -> "Textbook":
        zeros, watch = np.zeros(theta.shape), runaway.new_watch(len(theta))
        return cls(theta, zeros, zeros, thresholds, theta, watch, np.ones(theta.shape[1] - 1))

    @property
    def diverged(self) -> bool:
        return self.stopped or bool(self.watch[:, runaway.AWAY].any())

    def is_unstable(self, rows: Examples, rule: StepRule) -> bool:
        """Whether a rise in these rows' errors may be the steps' own doing."""
        rate = rate_at(rule, self.seen // rule.batch_size + 1) * (
            rule.batch_size if rule.summed else 1
        )
        longest = 1 + float(np.einsum("ij,ij->i", rows.X, rows.X)[-rule.batch_size :].mean())
        return self.diverged or rate * longest > 2 * (1 + rule.momentum)

    @property
    def theta(self) -> Array:
        """To serve."""
        return np.where(self.watch[:, [runaway.AWAY]] + self.stopped, self.sound, self.latest)

    def mapped(self, change: FeatureMap, centred: bool) -> "Textbook":
        like_theta = ("latest", "gathered", "velocity", "sound")
        arrays: Any = {name: change.theta(getattr(self, name)) for name in like_theta}
        return replace(self, units=np.ones(len(change.copies)), **arrays)

    def learn(
        self, rows: Examples, rule: StepRule, objective: Objective
    ) -> tuple["Textbook", Array]:
        """Learn the rows in order. Also returns each one's h from before, up to any stop."""
        H = np.empty(rows.Y.shape)
        if self.stopped:
            return self, H[:0]
        *state, _, _, _ = (copy(each) for each in vars(self).values())
        amounts, anchors = self.shrinkage
        drawn = np.full(self.units.shape, amounts), np.full(self.latest[:, 1:].shape, anchors)
        settings: list[Any] = [*drawn, self.seen, rule, objective, objective.loss.is_quadratic]
        learned = _descend(*rows.contiguous(), H, *state, *settings)
        stopped = learned < len(rows) or not np.isfinite(state[0]).all()
        after = replace(Textbook(*state), seen=self.seen + learned, shrinkage=self.shrinkage)
        return replace(after, stopped=stopped), H[:learned]

    def learn_pass(
        self, blocks: Iterable[Examples], m: int, rule: StepRule, objective: Objective
    ) -> "Textbook":
        """One pass over all m rows. The last batch may be short, and does not wait."""
        whole, short = divmod(m, rule.batch_size)
        steps = self.seen // rule.batch_size + whole  # so that the schedule goes on from this step
        descent, left = self, m - short  # of the whole batches' rows
        for rows in blocks:
            if left > 0:
                descent, _ = descent.learn(rows[:left], rule, objective)
            if left < len(rows):
                descent, _ = replace(descent, seen=steps * short + max(0, -left)).learn(
                    rows[max(0, left) :], rule._replace(batch_size=short), objective
                )
            left -= len(rows)
        return replace(descent, seen=(steps + bool(short)) * rule.batch_size)
