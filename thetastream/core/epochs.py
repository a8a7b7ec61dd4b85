"""Passes of stochastic or mini-batch descent over a dataset that is all at hand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from thetastream.core.compiled import FLOAT, IN_MATRIX, IN_VECTOR, INT, INTS, VECTOR, kernel
from thetastream.core.cost import Cost
from thetastream.core.examples import Array, Examples, predict
from thetastream.core.objective import gradient, shrink
from thetastream.core.rule import StepRule
from thetastream.core.textbook import Textbook


@dataclass(frozen=True)
class Passes:
    examples: Examples
    batch_size: int
    shuffler: np.random.Generator | None

    def textbook_steps(self, J: Cost, theta: Array, rule: StepRule) -> Iterator[Array]:
        descent, m = replace(Textbook.start(theta, J.thresholds), units=J.units), len(self.examples)
        objective = J.objective._replace(tracks_threshold=False)  # they are J's, and stay put
        rule = rule._replace(batch_size=self.batch_size)
        while True:
            rows = self.examples[self.shuffler.permutation(m)] if self.shuffler else self.examples
            descent = descent.learn_pass(rows, rule, objective)
            yield np.full_like(theta, np.inf) if descent.stopped else descent.latest

    def stable_rate(self, J: Cost, rule: StepRule) -> float:
        """An α below which no step can overshoot its own rows."""
        X, weights = self.examples.X, self.examples.each_weight()
        longest = float((weights * (np.einsum("ij,ij->i", X, X) + J.objective.intercept)).max())
        curvature = J.objective.loss.steepest * longest + J.objective.l2
        rows = min(self.batch_size, len(X)) if rule.summed else 1
        return 2 * (1 - rule.momentum) / (curvature * rows or 1.0)

    def auto_steps(self, J: Cost, theta: Array) -> Iterator[Array]:
        """Variance-reduced steps (SVRG) on whitened features.

        Each step takes its rows' gradient, less what theirs was when the pass began, plus the
        whole gradient from then. The noise fades as θ settles, so the rate need not fall.
        """
        X, Y, weights = self.examples.contiguous()
        m, batch_size = len(X), min(self.batch_size, len(X))
        weights = weights * (m / weights.sum())
        quadratic, steepness = J.at_minimum
        rotation, flattest = _whitening(J)
        to_raw = quadratic.standardising.to_raw(rotation.T).T
        Z = quadratic.standardising.features(X) @ rotation[1:] + rotation[0]
        l1 = J.objective.l1 * np.abs(to_raw[1:]).sum(axis=0)
        l2 = J.objective.l2 * (to_raw[1:] ** 2).sum(axis=0)

        longest = J.objective.loss.steepest * (weights * np.einsum("ij,ij->i", Z, Z)).max()
        enough = 8 / (m * steepness * flattest)
        rate, gap = min(0.5 / (longest + batch_size * steepness), enough), J.gap(theta)
        while True:
            order = self.shuffler.permutation(m) if self.shuffler else np.arange(m)
            H, whole_gradient = predict(theta, X), J.gradient(theta) @ to_raw
            moves = np.zeros(whole_gradient.shape)
            for j, move in enumerate(moves):
                start = (
                    np.r_[0, theta[j, 1:] / to_raw.diagonal()[1:]] if J.objective.l1 else move * 0
                )
                rows = Z, H[:, j].copy(), Y[:, j].copy(), weights, order
                terms = whole_gradient[j], start, l1, l2, J.objective.loss_number, J.thresholds[j]
                _reduced_pass(*rows, move, *terms, rate, batch_size)
            moved = theta + moves @ to_raw.T
            if J.objective.l1:
                moved[np.abs(moved) <= 1e-15 * np.abs(theta)] = 0.0  # zero, but for rounding
            if (new_gap := J.gap(moved)) <= gap:
                rate = min(2 * rate, enough) if new_gap > gap / 2 else rate
                theta, gap = moved, new_gap
            else:
                rate /= 3
            yield theta


def _whitening(J: Cost) -> tuple[Array, float]:
    """Directions for standardised θ along which J curves alike, and the flattest one's curvature.

    The l1 penalty acts on each slope by itself, so with it the directions are only rescaled.
    """
    quadratic, _ = J.at_minimum
    d, spread = quadratic.d, quadratic.standardising.spread
    R = quadratic.ridged[:d, :d] / spread
    rank, flattest = quadratic.solution.rank, 1.0
    if J.objective.l1:
        lengths = np.maximum(np.linalg.norm(R, axis=0), 1.0)
        directions = np.diag(1 / lengths)
        flattest = float(np.linalg.svd(R / lengths, compute_uv=False)[:rank].min(initial=1)) ** 2
    else:
        _, lengths, Vt = np.linalg.svd(R)
        directions = Vt[:rank].T / lengths[:rank]
        if J.objective.l2:  # turned so that this penalty, too, acts on each direction by itself
            directions = directions @ np.linalg.svd(directions / spread[:, None])[2].T
    rotation = np.zeros((1 + d, 1 + directions.shape[1]))
    rotation[0, 0], rotation[1:, 1:] = J.objective.intercept, directions
    return rotation, flattest


@kernel(
    *(IN_MATRIX, IN_VECTOR, IN_VECTOR, IN_VECTOR, INTS, VECTOR),
    *(IN_VECTOR, IN_VECTOR, IN_VECTOR, IN_VECTOR, INT, FLOAT, FLOAT, INT),
)
def _reduced_pass(
    Z: Array,
    h: Array,
    y: Array,
    weights: Array,
    order: NDArray[np.int64],
    move: Array,
    whole_gradient: Array,
    start: Array,
    l1: Array,
    l2: Array,
    loss: int,
    threshold: float,
    rate: float,
    batch_size: int,
) -> None:
    """One pass for one target. `move` is the way from `start`, where the rows predicted h."""
    m, d = Z.shape
    gathered = np.zeros(d)
    for first in range(0, m, batch_size):
        size = min(batch_size, m - first)
        for place in range(first, first + size):
            i, change = order[place], 0.0
            for j in range(d):
                change += move[j] * Z[i, j]
            error = gradient(loss, h[i] + change, y[i], threshold) - gradient(
                loss, h[i], y[i], threshold
            )
            for j in range(d):
                gathered[j] += weights[i] * error * Z[i, j]
        for j in range(d):
            move[j] -= rate * (gathered[j] + size * (whole_gradient[j] + l2[j] * move[j]))
            move[j] = shrink(start[j] + move[j], rate * size * l1[j]) - start[j]
            gathered[j] = 0.0
