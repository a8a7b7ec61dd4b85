"""Passes of stochastic or mini-batch descent over a dataset that is all at hand."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thetastream.core.compiled import FLOAT, IN_MATRIX, IN_VECTOR, INT, INTS, MATRIX, kernel
from thetastream.core.examples import Array, Examples
from thetastream.core.quadratic import Quadratic
from thetastream.core.rule import Rule, Scaling
from thetastream.core.textbook import Textbook


@dataclass(frozen=True)
class Passes:
    examples: Examples
    batch_size: int
    intercept: bool
    shuffler: np.random.Generator | None

    def textbook_steps(self, theta: Array, rule: Rule) -> Iterator[Array]:
        descent, m = Textbook.start(theta), len(self.examples)
        while True:
            rows = self.examples[self.shuffler.permutation(m)] if self.shuffler else self.examples
            descent.learn_pass(rows, rule, self.batch_size, self.intercept)
            yield np.full_like(theta, np.inf) if descent.diverged else descent.theta.copy()

    def stable_rate(self, rule: Rule) -> float:
        """An α below which no step can overshoot its own rows."""
        X, weights = self.examples.X, self.examples.each_weight()
        curvature = float((weights * (np.einsum("ij,ij->i", X, X) + self.intercept)).max())
        rows = min(self.batch_size, len(X)) if rule.summed else 1
        return 2 * (1 - rule.momentum) / (curvature * rows or 1.0)

    def auto_steps(self, J: Quadratic, theta: Array) -> Iterator[Array]:
        """Variance-reduced steps (SVRG) on whitened features.

        Each step takes its rows' gradient, less what theirs was when the pass began, plus the
        whole gradient from then. The noise fades as θ settles, so a constant rate converges.
        """
        m = len(self.examples)
        to_raw, Z = self._whitened(J)
        weights = self.examples.each_weight() * (m / self.examples.each_weight().sum())
        batch_size = min(self.batch_size, m)
        steepest_row = float((weights * np.einsum("ij,ij->i", Z, Z)).max())
        rate = min(0.5 / (steepest_row + batch_size), 8 / m)
        while True:
            order = self.shuffler.permutation(m) if self.shuffler else np.arange(m)
            move = np.zeros((len(theta), Z.shape[1]))
            _reduced_pass(Z, weights, order, J.gradient(theta) @ to_raw, move, rate, batch_size)
            moved = theta + move @ to_raw.T
            if J.cost(moved) <= J.cost(theta):
                theta = moved
            else:
                rate /= 2
            yield theta

    def _whitened(self, J: Quadratic) -> tuple[Array, Array]:
        """Coordinates in which J curves alike in every direction: the way back, and the rows."""
        scaling = Scaling(J.mean[: J.d], J.spread)
        _, steepness, Vt = np.linalg.svd(J.factor[: J.d, : J.d] / J.spread)
        rank = J.solution.rank
        rotation = np.zeros((1 + J.d, 1 + rank))
        rotation[0, 0], rotation[1:, 1:] = self.intercept, Vt[:rank].T / steepness[:rank]
        Z = scaling.features(self.examples.X) @ rotation[1:] + rotation[0]
        return scaling.to_raw(rotation.T).T, Z


@kernel(IN_MATRIX, IN_VECTOR, INTS, IN_MATRIX, MATRIX, FLOAT, INT)
def _reduced_pass(
    Z: Array,
    weights: Array,
    order: NDArray[np.int64],
    whole_gradient: Array,
    move: Array,
    rate: float,
    batch_size: int,
) -> None:
    m, d = Z.shape
    gradient = np.zeros(d)
    for target in range(len(move)):
        for start in range(0, m, batch_size):
            for i in order[start : start + batch_size]:
                change = 0.0
                for j in range(d):
                    change += move[target, j] * Z[i, j]
                for j in range(d):
                    gradient[j] += weights[i] * change * Z[i, j] + whole_gradient[target, j]
            for j in range(d):
                move[target, j] -= rate * gradient[j]
                gradient[j] = 0.0
