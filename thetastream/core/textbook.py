"""Stochastic and mini-batch descent by the textbook rule."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import GOAL, IN_MATRIX, IN_VECTOR, INT, MATRIX, RULE, VECTOR, kernel
from thetastream.core.examples import Array, Examples, select_slopes
from thetastream.core.losses import HUBER, Goal, followed_delta, shrink, slope
from thetastream.core.rule import Rule, rate_at

_RUNAWAY = 1e130  # a prediction this large means divergence; stopping here keeps θ finite


@kernel(inline=True)
def _add_row(sums: Array, target: int, amount: float, X: Array, i: int, intercept: bool) -> None:
    sums[target, 0] += amount if intercept else 0.0
    for j in range(X.shape[1]):
        sums[target, 1 + j] += amount * X[i, j]


@kernel(
    *(IN_MATRIX, IN_MATRIX, IN_VECTOR, MATRIX),
    *(MATRIX, MATRIX, MATRIX, VECTOR, IN_VECTOR),
    *(INT, INT, RULE, GOAL),
)
def _descend(
    X: Array,
    Y: Array,
    weights: Array,
    H: Array,
    theta: Array,
    gradient: Array,
    velocity: Array,
    deltas: Array,
    units: Array,
    seen: int,
    batch_size: int,
    rule: Rule,
    goal: Goal,
) -> int:
    """Step through the rows in place. Returns how many were learned before any divergence."""
    d = X.shape[1]
    steps, waiting = divmod(seen, batch_size)
    is_plain = batch_size == 1 and not (rule.momentum or goal.l1 or goal.l2)
    for i in range(len(X)):
        for target in range(len(theta)):
            h = theta[target, 0]
            for j in range(d):
                h += theta[target, 1 + j] * X[i, j]
            H[i, target] = h
            if not abs(h) < _RUNAWAY:
                return i
            if goal.loss == HUBER and not goal.delta:
                deltas[target] = followed_delta(deltas[target], h - Y[i, target], seen + i + 1)
            error = weights[i] * slope(goal.loss, h, Y[i, target], deltas[target])
            if is_plain:  # θ ← θ − α δ x, with nothing to gather first
                _add_row(theta, target, -rate_at(rule, seen + i + 1) * error, X, i, goal.intercept)
            else:
                _add_row(gradient, target, error, X, i, goal.intercept)
        waiting += 1
        if is_plain or waiting < batch_size:
            continue
        steps, waiting = steps + 1, 0
        rate = rate_at(rule, steps) / (1 if rule.summed else batch_size)
        for target in range(len(theta)):
            for j in range(d if goal.l2 else 0):
                gradient[target, 1 + j] += (
                    batch_size * goal.l2 * theta[target, 1 + j] / units[j] ** 2
                )
            for j in range(1 + d):
                velocity[target, j] = (
                    rule.momentum * velocity[target, j] - rate * gradient[target, j]
                )
                theta[target, j] += velocity[target, j]
                gradient[target, j] = 0.0
            for j in range(d if goal.l1 else 0):
                pull = rate * batch_size * goal.l1 / units[j] / (1 - rule.momentum)
                theta[target, 1 + j] = shrink(theta[target, 1 + j], pull)
    return len(X)


@dataclass
class Textbook:
    """A descent under way. A part batch waits in `gradient`, so no rows need be kept."""

    theta: Array
    gradient: Array
    velocity: Array
    deltas: Array  # Huber's threshold for each target
    units: Array  # as in `Cost`
    seen: int = 0
    diverged: bool = False

    @classmethod
    def start(cls, theta: Array, deltas: Array, units: Array) -> "Textbook":
        return cls(theta.copy(), np.zeros(theta.shape), np.zeros(theta.shape), deltas.copy(), units)

    def select(self, sources: list[int]) -> None:
        self.theta, self.gradient, self.velocity = (
            select_slopes(array, sources) for array in (self.theta, self.gradient, self.velocity)
        )
        self.units = np.ones(len(sources))

    def learn(self, examples: Examples, rule: Rule, goal: Goal, batch_size: int) -> Array:
        """Learn the rows in order. Returns each one's h from just before."""
        H = np.empty(examples.Y.shape)
        if self.diverged:
            return H[:0]
        state = self.theta, self.gradient, self.velocity, self.deltas, self.units
        learned = _descend(*examples.contiguous(), H, *state, self.seen, batch_size, rule, goal)
        self.seen += learned
        self.diverged = learned < len(examples) or not np.isfinite(self.theta).all()
        return H[:learned]

    def learn_pass(self, examples: Examples, rule: Rule, goal: Goal, batch_size: int) -> None:
        """One pass over a whole dataset, whose last batch may be short and does not wait."""
        steps = self.seen // batch_size
        whole, short = divmod(len(examples), batch_size)
        self.learn(examples[: whole * batch_size], rule, goal, batch_size)
        if short:
            self.seen = (steps + whole) * short  # so that the schedule goes on from this step
            self.learn(examples[-short:], rule, goal, short)
            self.seen = (steps + whole + 1) * batch_size
