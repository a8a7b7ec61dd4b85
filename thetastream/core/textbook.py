"""Stochastic and mini-batch descent by the textbook rule."""

from dataclasses import dataclass

import numpy as np

from thetastream.core.compiled import BOOL, FLOAT, IN_MATRIX, IN_VECTOR, INT, MATRIX, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.rule import Rule

_RUNAWAY = 1e130  # an error this large means divergence; stopping here keeps θ finite


@kernel(
    *(IN_MATRIX, IN_MATRIX, IN_VECTOR, MATRIX, MATRIX, MATRIX, MATRIX),
    *(INT, INT, FLOAT, FLOAT, FLOAT, BOOL, BOOL),
)
def _descend(
    X: Array,
    Y: Array,
    weights: Array,
    predictions: Array,
    theta: Array,
    gradient: Array,
    velocity: Array,
    seen: int,
    batch_size: int,
    alpha: float,
    decay: float,
    momentum: float,
    summed: bool,
    intercept: bool,
) -> int:
    """Step through the rows in place. Returns how many were learned before any divergence."""
    m, d = X.shape
    steps, waiting = divmod(seen, batch_size)
    for i in range(m):
        for target in range(len(theta)):
            h = theta[target, 0]
            for j in range(d):
                h += theta[target, 1 + j] * X[i, j]
            predictions[i, target] = h
            error = h - Y[i, target]
            if not abs(error) < _RUNAWAY:
                return i
            error *= weights[i]
            gradient[target, 0] += error if intercept else 0.0
            for j in range(d):
                gradient[target, 1 + j] += error * X[i, j]
        waiting += 1
        if waiting == batch_size:
            steps += 1
            rate = alpha / steps**decay if decay else alpha
            rate = rate if summed else rate / batch_size
            for target in range(len(theta)):
                for j in range(1 + d):
                    velocity[target, j] = (
                        momentum * velocity[target, j] - rate * gradient[target, j]
                    )
                    theta[target, j] += velocity[target, j]
                    gradient[target, j] = 0.0
            waiting = 0
    return len(X)


@dataclass
class Textbook:
    """A descent under way. A part batch waits in `gradient`, so no rows need be kept."""

    theta: Array
    gradient: Array
    velocity: Array
    seen: int = 0
    diverged: bool = False

    @classmethod
    def start(cls, theta: Array) -> "Textbook":
        return cls(theta.copy(), np.zeros(theta.shape), np.zeros(theta.shape))

    def learn(self, examples: Examples, rule: Rule, batch_size: int, intercept: bool) -> Array:
        """Learn the rows in order. Returns each one's prediction from just before."""
        predictions = np.empty(examples.Y.shape)
        if self.diverged:
            return predictions[:0]
        learned = _descend(
            *examples.contiguous(),
            predictions,
            self.theta,
            self.gradient,
            self.velocity,
            self.seen,
            batch_size,
            rule.alpha,
            rule.decay,
            rule.momentum,
            rule.summed,
            intercept,
        )
        self.seen += learned
        self.diverged = learned < len(examples) or not np.isfinite(self.theta).all()
        return predictions[:learned]

    def learn_pass(self, examples: Examples, rule: Rule, batch_size: int, intercept: bool) -> None:
        """One pass over a whole dataset, whose last batch may be short and does not wait."""
        steps = self.seen // batch_size
        whole, short = divmod(len(examples), batch_size)
        self.learn(examples[: whole * batch_size], rule, batch_size, intercept)
        if short:
            self.seen = (steps + whole) * short  # so that the schedule goes on from this step
            self.learn(examples[-short:], rule, short, intercept)
            self.seen = (steps + whole + 1) * batch_size
